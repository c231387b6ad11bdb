"""The Metropolis-Hastings accept/reject loop."""

cimport cython
cimport numpy as cnp
from libc.math cimport isnan, log, sqrt
from libc.stdint cimport int64_t

from priory._core.arrays cimport copy, doubles, flag, integers, new_array
from priory._core.moments cimport Moments, add_point, moments_of
from priory._core.rng cimport bitgen_t, bits_of, standard_exponential, standard_normal
from priory._core.target cimport Evaluator, as_native

from priory._core.memory import aligned_zeros

cnp.import_array()

include "proposals.pxi"


cdef inline bint accept(double log_ratio, bitgen_t* bits) noexcept nogil:
    # The log of a uniform is minus an exponential, which is cheaper to draw. NaN is rejected.
    return log_ratio > -standard_exponential(bits)


def walk(evaluator, Proposal proposal not None, state, Py_ssize_t n_steps, record, halt):
    """Take `n_steps` steps, updating `state` in place; stop early if `halt` is set.

    `record` is None, or a `Record` with room for the draws that these steps complete.
    """
    cdef Evaluator native = as_native(evaluator)
    cdef Py_ssize_t ndim = native.ndim
    if proposal.ndim != ndim:
        raise ValueError(f"the chain has {proposal.ndim} coordinates and the target {ndim}")
    workspace = aligned_zeros((2, ndim))
    cdef double* candidate = doubles(workspace, 2 * ndim)
    cdef double* point = candidate + ndim
    cdef double* x = doubles(state["position"], ndim)
    cdef double* log_density = doubles(state["log_density"], 1)
    cdef int64_t* n_accepted = integers(state["accepted"], 1)
    cdef int64_t* n_nan = integers(state["nan"], 1)
    cdef volatile unsigned char* halted = flag(halt)

    cdef Py_ssize_t thin = 0, until_kept = -1, room = 0, kept = 0
    cdef double* draws = NULL
    cdef double* lp = NULL
    if record is not None:
        thin, until_kept, room = record.thin, record.until_first, len(record.draws)
        draws, lp = doubles(record.draws, room * ndim), doubles(record.stats["lp"], room)

    cdef double value, log_hastings, log_jacobian = 0
    cdef bint accepted, moved = True
    with nogil:
        for _ in range(n_steps):
            if halted[0]:
                break
            log_hastings = proposal.draw(x, candidate)
            value = native.evaluate(candidate, NULL)
            n_nan[0] += isnan(value) != 0
            accepted = accept(value - log_density[0] + log_hastings, proposal.bits)
            if accepted:
                copy(x, candidate, ndim)
                log_density[0] = value
                n_accepted[0] += 1
                moved = True
            proposal.observe(accepted)

            # After a rejection the current point is recorded again.
            until_kept -= 1
            if until_kept == 0 and kept < room:
                if moved:
                    log_jacobian = native.constrain(x, point)
                    moved = False
                copy(draws + kept * ndim, point, ndim)
                lp[kept] = log_density[0] - log_jacobian
                kept += 1
                until_kept = thin
