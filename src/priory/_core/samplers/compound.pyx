"""A chain that takes NUTS on some entries, and Gibbs, Metropolis or slice updates of the rest."""

cimport cython
from cpython.ref cimport PyObject
from libc.math cimport INFINITY
from libc.stdint cimport int64_t

from priory._core.arrays cimport checked_data, doubles, flag, integers
from priory._core.target cimport Evaluator, as_native

import numpy as np

include "trajectory.pxi"
include "sites.pxi"


@cython.final
cdef class Conditional(Evaluator):
    """The density of some entries of a position, given what the others hold at the moment."""

    cdef Evaluator function  # from the whole position to the value and those entries' gradient
    cdef object keep
    cdef double* position
    cdef int64_t* entries

    def __init__(self, function, position, entries):
        self.function, self.keep = as_native(function), (position, entries)
        self.ndim = self.function.point_size
        self.position = doubles(position, self.function.ndim)
        self.entries = integers(entries, self.ndim)
        if entries.min() < 0 or entries.max() >= self.function.ndim:
            raise ValueError("the entries lie outside the position")

    cdef inline void place(self, const double* x) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.ndim):
            self.position[self.entries[i]] = x[i]

    cdef double evaluate(self, const double* x, double* gradient) except? 1e308 nogil:
        if gradient == NULL:
            raise NotImplementedError("a conditional density always comes with its gradient")
        self.place(x)
        cdef double value = self.function.constrain(self.position, gradient)
        return -INFINITY if value == INFINITY else value

    cdef inline void restart(self, Point* point) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.ndim):
            (<double*>point.position)[i] = self.position[self.entries[i]]
        point.log_density = self.function.constrain(self.position, <double*>point.gradient)


def sweep(plan, state, rng, Py_ssize_t n_steps, bint is_warming, record, reports, halt):
    """Make `n_steps` sweeps, updating `state` in place; stop early if `halt` is set.

    `plan` is a `Plan` of priory/_inference/compound.py. `record` is None, or a `Record` with room
    for the draws that these steps complete, and then `reports` is (draws, updates, 3).
    """
    cdef Evaluator joint = as_native(plan.joint)
    cdef double* position = doubles(state["position"], joint.ndim)
    cdef double* log_density = doubles(state["log_density"], 1)
    cdef int64_t step = state["step"][0]
    cdef volatile unsigned char* halted = flag(halt)

    cdef Conditional conditional = None
    cdef Transitions chain = None
    if plan.conditional is not None:
        conditional = Conditional(plan.conditional, state["position"], plan.entries)
        goal = plan.target_accept if is_warming else None
        chain = Transitions(conditional, state, rng, plan.max_tree_depth, goal, record, halt)
    cdef bint has_nuts = chain is not None, is_stale = True, restarts = plan.restarts

    workspaces = [Sites(update, state, rng, halt) for update in plan.updates]
    cdef Py_ssize_t index, n_updates = len(workspaces)
    addresses = np.empty(n_updates, np.uintp)  # a list cannot be read without the GIL
    cdef PyObject** updates = <PyObject**>checked_data(addresses, np.uintp, n_updates)
    for index, each in enumerate(workspaces):
        updates[index] = <PyObject*>each

    cdef Py_ssize_t thin = 0, until_kept = -1, room = 0, kept = 0, width = joint.point_size
    cdef double* draws = NULL
    cdef double* lp = NULL
    cdef double* table = NULL
    if record is not None:
        thin, until_kept, room = record.thin, record.until_first, len(record.draws)
        draws, lp = doubles(record.draws, room * width), doubles(record.stats["lp"], room)
        table = doubles(reports, room * n_updates * 3)

    with nogil:
        for _ in range(n_steps):
            if has_nuts:
                if is_stale:
                    conditional.restart(&chain.current)
                chain.advance()
                conditional.place(<double*>chain.current.position)
                is_stale = restarts
            for index in range(n_updates):
                (<Sites>updates[index]).sweep(step, is_warming)
            if halted[0]:
                break
            step += 1
            until_kept -= 1
            if until_kept == 0 and kept < room:
                lp[kept] = joint.evaluate(position, NULL)
                lp[kept] -= joint.constrain(position, draws + kept * width)
                if has_nuts:
                    chain.keep(kept)
                for index in range(n_updates):
                    (<Sites>updates[index]).report(table + 3 * (kept * n_updates + index))
                kept += 1
                until_kept = thin
        log_density[0] = joint.evaluate(position, NULL)
