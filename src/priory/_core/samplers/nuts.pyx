"""A chain of the No-U-Turn sampler over all of a target's entries."""

from priory._core.arrays cimport copy, doubles
from priory._core.target cimport Evaluator

include "trajectory.pxi"


def nuts_transitions(
    evaluator, state, rng, Py_ssize_t n_steps, int max_depth, target_accept, record, halt
):
    """Make `n_steps` transitions, updating `state` in place; stop early if `halt` is set.

    With a `target_accept`, also adapt the step size and gather the moments for the metric.
    `record` is None, or a `Record` with room for the draws that these steps complete.
    """
    cdef Transitions chain = Transitions(
        evaluator, state, rng, max_depth, target_accept, record, halt
    )
    cdef Evaluator density = chain.system.evaluator
    cdef Point* current = &chain.current
    cdef Py_ssize_t ndim = density.ndim
    cdef double* position = doubles(state["position"], ndim)
    cdef double* gradient = doubles(state["gradient"], ndim)
    cdef double* log_density = doubles(state["log_density"], 1)
    copy(<double*>current.position, position, ndim)
    copy(<double*>current.gradient, gradient, ndim)
    current.log_density = log_density[0]

    cdef Py_ssize_t thin = 0, until_kept = -1, room = 0, kept = 0
    cdef Py_ssize_t width = density.point_size
    cdef double* draws = NULL
    cdef double* lp = NULL
    if record is not None:
        thin, until_kept, room = record.thin, record.until_first, len(record.draws)
        draws, lp = doubles(record.draws, room * width), doubles(record.stats["lp"], room)

    with nogil:
        for _ in range(n_steps):
            if chain.advance() == HALTED:
                break
            until_kept -= 1
            if until_kept == 0 and kept < room:
                lp[kept] = current.log_density - density.constrain(
                    <double*>current.position, draws + kept * width
                )
                chain.keep(kept)
                kept += 1
                until_kept = thin
    copy(position, <double*>current.position, ndim)
    copy(gradient, <double*>current.gradient, ndim)
    log_density[0] = current.log_density
