"""The Hessian by central differences of the gradient."""

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport NAN, isfinite

from priory._core.arrays cimport doubles
from priory._core.target cimport Evaluator, as_native

import numpy as np


cdef int difference_row(
    Evaluator evaluator, double* x, Py_ssize_t i, double step, double* row, double* behind
) except -1 nogil:
    cdef double centre = x[i], high = centre + step, low = centre - step
    cdef Py_ssize_t j
    x[i] = high
    cdef bint inside = isfinite(evaluator.evaluate(x, row))
    x[i] = low
    inside = isfinite(evaluator.evaluate(x, behind)) and inside
    x[i] = centre
    for j in range(evaluator.ndim):
        # high - low is the step that was really taken, after rounding.
        row[j] = (row[j] - behind[j]) / (high - low) if inside else NAN
    return 0


def gradient_differences(evaluator, x, steps):
    """Return the matrix whose row i is the change in gradient per unit of x[i].

    A row is NaN where a step leaves the support.
    """
    cdef Evaluator native = as_native(evaluator)
    cdef Py_ssize_t i, ndim = native.ndim
    x, matrix, workspace = x.copy(), np.zeros((ndim, ndim)), np.zeros(ndim)
    cdef double* position = doubles(x, ndim)
    cdef const double* step = doubles(steps, ndim)
    cdef double* rows = doubles(matrix, ndim * ndim)
    cdef double* behind = doubles(workspace, ndim)
    for i in range(ndim):
        with nogil:
            difference_row(native, position, i, step[i], rows + i * ndim, behind)
        PyErr_CheckSignals()
    return matrix
