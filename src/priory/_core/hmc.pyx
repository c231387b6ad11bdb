"""One trajectory of Hamiltonian Monte Carlo, with unit mass."""

cimport numpy as cnp
from libc.math cimport INFINITY, isfinite

from priory._core.arrays cimport dot, doubles, flag
from priory._core.target cimport Evaluator, as_native

import numpy as np

cnp.import_array()


def integrate(evaluator, x, momentum, double step, Py_ssize_t n_steps, halt):
    """Move `x` and `momentum` in place by leapfrog steps, and return the rise in energy.

    That is infinite if the trajectory meets a point of zero density, or if `halt` is set.
    """
    cdef Evaluator native = as_native(evaluator)
    cdef Py_ssize_t i, taken, ndim = native.ndim
    workspace = np.zeros(ndim)
    cdef double* position = doubles(x, ndim)
    cdef double* velocity = doubles(momentum, ndim)
    cdef double* force = doubles(workspace, ndim)
    cdef volatile unsigned char* halted = flag(halt)
    cdef double value, before, rise, kick
    with nogil:
        value = native.evaluate(position, force)
        before = 0.5 * dot(velocity, velocity, ndim) - value
        for taken in range(n_steps):
            if halted[0] or not isfinite(value):
                value = -INFINITY
                break
            kick = step if taken else 0.5 * step
            for i in range(ndim):
                velocity[i] += kick * force[i]
                position[i] += step * velocity[i]
            value = native.evaluate(position, force)
        for i in range(ndim):
            velocity[i] += 0.5 * step * force[i]
        rise = 0.5 * dot(velocity, velocity, ndim) - value - before
    return rise if isfinite(rise) else INFINITY
