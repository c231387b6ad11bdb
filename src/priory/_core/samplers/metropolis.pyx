"""The Metropolis-Hastings accept/reject loop (Metropolis et al., 1953; Hastings, 1970)."""

from libc.math cimport isnan

from priory._core.arrays cimport copy, doubles, flag
from priory._core.rng cimport Bits, next_word, standard_exponential, uniform
from priory._core.target cimport Evaluator, as_native

from priory._core.arrays import aligned_zeros

include "ziggurat.pxi"
include "proposals.pxi"
include "population.pxi"

ctypedef fused AnyProposal:  # the loop is compiled for each, with its methods inlined
    FixedWidth
    Custom
    Correlated
    Exploring
    Independent
    PopulationMoves


def metropolis_steps(evaluator, AnyProposal proposal, state, Py_ssize_t n_steps, record, halt):
    """Take `n_steps` steps, updating `state` in place; stop early if `halt` is set.

    `record` is None, or a `Record` with room for the draws that these steps complete.
    """
    cdef Evaluator native = as_native(evaluator)
    cdef Py_ssize_t ndim = native.ndim
    if proposal.ndim != ndim:
        raise ValueError(f"the chain has {proposal.ndim} coordinates and the target {ndim}")
    workspace = aligned_zeros((2, ndim))
    cdef double* points = doubles(workspace, 2 * ndim)  # the chain's, `here`, and the candidate
    cdef double[2] values
    cdef Py_ssize_t here = 0
    copy(points, doubles(state["position"], ndim), ndim)
    values[here] = state["log_density"][0]
    cdef volatile unsigned char* halted = flag(halt)

    cdef Py_ssize_t thin = 0, until_kept = -1, room = 0, kept = 0
    cdef Py_ssize_t width = native.point_size
    cdef double* draws = NULL
    cdef double* lp = NULL
    if record is not None:
        thin, until_kept, room = record.thin, record.until_first, len(record.draws)
        draws, lp = doubles(record.draws, room * width), doubles(record.stats["lp"], room)

    cdef double value, log_uniform, log_hastings, log_jacobian
    cdef Py_ssize_t n_accepted = 0, n_nan = 0
    cdef bint accepted
    with nogil:
        while n_steps > 0 and not halted[0]:
            n_steps -= 1
            log_uniform = -standard_exponential(proposal.bits)
            log_hastings = proposal.draw(points + here * ndim, points + (1 - here) * ndim)
            values[1 - here] = value = native.evaluate(points + (1 - here) * ndim, NULL)
            n_nan += isnan(value) != 0
            accepted = value > values[here] - log_hastings + log_uniform  # False for NaN
            # The CPU cannot guess a branch on this. With none, it draws the next step's random
            # numbers while this step's density is still on its way.
            here ^= accepted
            n_accepted += accepted
            proposal.observe(accepted)

            # After a rejection the current point is recorded again.
            until_kept -= 1
            if until_kept == 0 and kept < room:
                log_jacobian = native.constrain(points + here * ndim, draws + kept * width)
                lp[kept] = values[here] - log_jacobian
                kept += 1
                until_kept = thin
    state["position"][:], state["log_density"][0] = workspace[here], values[here]
    state["accepted"] += n_accepted
    state["nan"] += n_nan
