"""Adds up an evaluator's parts on several threads.

Between evaluations the helpers watch a counter. A part goes to whoever asks first, so a helper that
gets no core holds nobody up.
"""

cimport cython

from priory._core.arrays cimport copy, doubles, integers
from priory._core.counters cimport atomic_add, atomic_read, atomic_write, wait_while
from priory._core.target cimport Evaluator

import numpy as np


@cython.final
cdef class ParallelSum(Evaluator):
    """The sum of compiled `parts` that cannot raise, always taken in their order.

    One thread evaluates. Any others may call `help`, which returns after `dismiss`.
    """

    cdef object keep
    cdef void** parts
    cdef double* x
    cdef double* results  # (parts, 1 + ndim): the value and the gradient
    cdef readonly int n_parts
    cdef int n_taken, n_done
    cdef int turn         # changes with each evaluation, and is negative after `dismiss`

    def __init__(self, parts):
        cdef Evaluator part
        self.n_parts = self.n_taken = len(parts)
        self.ndim = parts[0].ndim
        addresses = np.zeros(self.n_parts, np.int64)
        workspace = np.zeros((1 + self.n_parts, 1 + self.ndim))
        self.keep = tuple(parts), addresses, workspace
        self.parts = <void**>integers(addresses, self.n_parts)
        self.x = doubles(workspace, workspace.size)
        self.results = self.x + 1 + self.ndim
        for index, part in enumerate(parts):
            if part is None or part.ndim != self.ndim:
                raise ValueError("the parts of a sum must have the same number of parameters")
            self.parts[index] = <void*>part

    cdef void take_parts(self) noexcept nogil:
        cdef double* result
        cdef int index = atomic_add(&self.n_taken, 1)
        while index < self.n_parts:
            result = self.results + index * (1 + self.ndim)
            result[0] = (<Evaluator>self.parts[index]).evaluate(self.x, result + 1)
            atomic_add(&self.n_done, 1)
            index = atomic_add(&self.n_taken, 1)

    def help(self):
        cdef int turn = 0
        with nogil:
            while turn >= 0:
                wait_while(&self.turn, turn)
                turn = atomic_read(&self.turn)
                self.take_parts()

    def dismiss(self):
        atomic_write(&self.turn, -1)

    cdef double evaluate(self, const double* x, double* gradient) except? 1e308 nogil:
        cdef Py_ssize_t index, i
        cdef int n_done
        copy(self.x, x, self.ndim)
        atomic_write(&self.n_done, 0)
        atomic_write(&self.n_taken, 0)
        atomic_write(&self.turn, 1 + self.turn % 1000000)
        self.take_parts()
        for n_done in range(self.n_parts):
            wait_while(&self.n_done, n_done)
        for index in range(1, self.n_parts):
            for i in range(1 + self.ndim):
                self.results[i] += self.results[index * (1 + self.ndim) + i]
        if gradient != NULL:
            copy(gradient, self.results + 1, self.ndim)
        return self.results[0]
