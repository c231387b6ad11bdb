"""The Metropolis-Hastings accept/reject loop."""

cimport cython
cimport numpy as cnp
from libc.math cimport copysign, exp, fabs, isnan, log, sqrt
from libc.stdint cimport int64_t, uint64_t

from priory._core.arrays cimport copy, doubles, flag, integers, new_array
from priory._core.moments cimport Moments, add_point, moments_of
from priory._core.rng cimport bitgen_t, bits_of, standard_exponential, uniform
from priory._core.target cimport Evaluator, as_native

from priory._core.memory import aligned_zeros
from priory._core.ziggurat import EDGES

cnp.import_array()

include "ziggurat.pxi"
include "proposals.pxi"

ctypedef fused AnyProposal:  # the loop is compiled for each, with its methods inlined
    FixedWidth
    Custom
    Correlated
    Exploring
    Independent


def walk(evaluator, AnyProposal proposal, state, Py_ssize_t n_steps, record, halt):
    """Take `n_steps` steps, updating `state` in place; stop early if `halt` is set.

    `record` is None, or a `Record` with room for the draws that these steps complete.
    """
    cdef Evaluator native = as_native(evaluator)
    cdef Py_ssize_t ndim = native.ndim
    if proposal.ndim != ndim:
        raise ValueError(f"the chain has {proposal.ndim} coordinates and the target {ndim}")
    workspace = aligned_zeros((3, ndim))
    cdef double* x = doubles(workspace, 3 * ndim)
    cdef double* candidate = x + ndim
    cdef double* point = candidate + ndim
    copy(x, doubles(state["position"], ndim), ndim)
    cdef double current = state["log_density"][0]
    cdef volatile unsigned char* halted = flag(halt)

    cdef Py_ssize_t thin = 0, until_kept = -1, room = 0, kept = 0
    cdef double* draws = NULL
    cdef double* lp = NULL
    if record is not None:
        thin, until_kept, room = record.thin, record.until_first, len(record.draws)
        draws, lp = doubles(record.draws, room * ndim), doubles(record.stats["lp"], room)

    cdef double[BLOCK] log_uniform
    cdef double value, log_hastings, log_jacobian = 0
    cdef Py_ssize_t slot, block, n_accepted = 0, n_nan = 0
    cdef bint accepted, moved = True
    with nogil:
        while n_steps > 0 and not halted[0]:
            # Random numbers drawn ahead are ready when the CPU has guessed a step's fate wrongly.
            block = min(n_steps, proposal.block)
            n_steps -= block
            for slot in range(block):
                log_uniform[slot] = -standard_exponential(proposal.bits)
                proposal.prepare(slot)

            for slot in range(block):
                if halted[0]:
                    break
                log_hastings = proposal.draw(slot, x, candidate)
                value = native.evaluate(candidate, NULL)
                n_nan += isnan(value) != 0
                accepted = value - current + log_hastings > log_uniform[slot]  # False for NaN
                if accepted:
                    x, candidate = candidate, x
                    current, moved = value, True
                    n_accepted += 1
                proposal.observe(slot, accepted)

                # After a rejection the current point is recorded again.
                until_kept -= 1
                if until_kept == 0 and kept < room:
                    if moved:
                        log_jacobian, moved = native.constrain(x, point), False
                    copy(draws + kept * ndim, point, ndim)
                    lp[kept] = current - log_jacobian
                    kept += 1
                    until_kept = thin
    state["position"][:] = new_array(x, ndim)
    state["log_density"][0] = current
    state["accepted"] += n_accepted
    state["nan"] += n_nan
