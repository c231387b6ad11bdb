"""The loop of an ensemble of walkers, and its moves. Their twins are in priory/emcee/moves.py.

It takes random numbers exactly as the twins take them from a `numpy.random.RandomState`, so a seed
gives the same chain with either.
"""

cimport cython
from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.math cimport isfinite, isnan, log, sqrt
from libc.stdint cimport int64_t, uint32_t

from priory._core.arrays cimport copy, dot, doubles, integers, new_array
from priory._core.rng cimport Bits
from priory._core.target cimport Evaluator, as_native

import numpy as np


@cython.final
cdef class Stream:
    """The draws of a `RandomState`. `spare` is the second normal of a pair, if `has_spare`."""

    cdef object bit_generator
    cdef Bits* bits
    cdef public bint has_spare
    cdef public double spare

    def __init__(self, bit_generator):
        self.bit_generator = bit_generator
        self.bits = <Bits*>PyCapsule_GetPointer(bit_generator.capsule, "BitGenerator")

    cdef inline double uniform(self) noexcept nogil:
        return self.bits.next_double(self.bits.state)

    cdef inline Py_ssize_t below(self, Py_ssize_t count) noexcept nogil:
        """Return one of 0 to count - 1, by rejection under a mask."""
        cdef uint32_t largest = count - 1, mask = 0, value = 0
        while mask < largest:
            mask = 2 * mask + 1
        while largest:
            value = self.bits.next_uint32(self.bits.state) & mask
            if value <= largest:
                break
        return value

    cdef double normal(self) noexcept nogil:
        """By Marsaglia's polar method."""
        cdef double x = 0, y = 0, square = 0
        self.has_spare = not self.has_spare
        if not self.has_spare:
            x, self.spare = self.spare, 0
            return x
        while not 0 < square < 1:
            x = 2 * self.uniform() - 1
            y = 2 * self.uniform() - 1
            square = x * x + y * y
        square = sqrt(-2 * log(square) / square)
        self.spare = square * x
        return square * y


cdef struct Split:
    # The walkers that move, and the others, by which they are guided
    Py_ssize_t ndim, n_moving, n_others
    const double* positions
    int64_t* moving
    int64_t* others
    int64_t* group_ends  # among the others
    # What a move writes, for each walker that moves
    double* proposals
    double* log_factors
    # Room for a move's own use: a number for each walker, and (n_walkers + ndim + 2) vectors
    int64_t* picks
    double* room


cdef inline const double* own(Split* split, Py_ssize_t k) noexcept nogil:
    return split.positions + split.moving[k] * split.ndim


cdef inline const double* other(Split* split, Py_ssize_t k) noexcept nogil:
    return split.positions + split.others[k] * split.ndim


cdef class Move:
    cdef public Py_ssize_t n_splits
    cdef public bint shuffles

    cdef int propose(self, Split* split, Stream stream) except -1 nogil:
        return 0


include "ensemble_moves.pxi"


@cython.final
cdef class Ensemble:
    """Walkers and their moves. `if_nan` gives the log density wherever the evaluator has none."""

    cdef Evaluator evaluator
    cdef Stream stream
    cdef list moves
    cdef object if_nan, kept_alive
    cdef Py_ssize_t n_walkers, ndim
    cdef const double* cumulative_weights
    cdef int64_t* groups
    cdef int64_t* is_accepted
    cdef Split split
    cdef readonly Py_ssize_t n_done  # rows that the last call has filled, even if it raised

    def __init__(self, evaluator, Py_ssize_t n_walkers, moves, weights, Stream stream, if_nan):
        self.evaluator, self.stream, self.if_nan = as_native(evaluator), stream, if_nan
        self.moves, self.n_walkers, self.ndim = list(moves), n_walkers, self.evaluator.ndim
        cdef Py_ssize_t n = n_walkers, ndim = self.ndim
        cdef Move move
        for move in self.moves:
            move.check(n, ndim)
        cumulative = np.cumsum(weights, dtype=float)
        cumulative /= cumulative[len(self.moves) - 1]
        whole, real = np.zeros(6 * n, np.int64), np.zeros(n + (2 * n + ndim + 2) * ndim)
        self.kept_alive = cumulative, whole, real
        self.cumulative_weights = doubles(cumulative, len(self.moves))
        self.groups = integers(whole, whole.size)
        self.is_accepted, self.split.picks = self.groups + n, self.groups + 2 * n
        self.split.moving, self.split.others = self.groups + 3 * n, self.groups + 4 * n
        self.split.group_ends = self.groups + 5 * n
        self.split.ndim = ndim
        self.split.log_factors = doubles(real, real.size)
        self.split.proposals = self.split.log_factors + n
        self.split.room = self.split.proposals + n * ndim

    cdef void divide(self, Py_ssize_t n_splits, Py_ssize_t group) noexcept nogil:
        cdef Split* split = &self.split
        cdef Py_ssize_t each, walker
        split.n_moving = split.n_others = 0
        for each in range(n_splits):
            for walker in range(self.n_walkers):
                if self.groups[walker] == each == group:
                    split.moving[split.n_moving] = walker
                    split.n_moving += 1
                elif self.groups[walker] == each:
                    split.others[split.n_others] = walker
                    split.n_others += 1
            if each != group:
                split.group_ends[each - (each > group)] = split.n_others

    cdef double log_density(self, const double* x) except? 1e308 nogil:
        cdef double value = self.evaluator.evaluate(x, NULL)
        if isnan(value) or not isfinite(dot(x, x, self.ndim)):
            with gil:
                return self.if_nan(new_array(x, self.ndim))
        return value

    cdef int step(self, Move move, double* positions, double* log_probs) except -1 nogil:
        cdef Split* split = &self.split
        cdef Py_ssize_t k, j, group, walker
        cdef double value
        for k in range(self.n_walkers):
            self.groups[k] = k % move.n_splits
        if move.shuffles:
            for k in range(self.n_walkers - 1, 0, -1):
                j = self.stream.below(k + 1)
                self.groups[k], self.groups[j] = self.groups[j], self.groups[k]
        split.positions = positions
        for group in range(move.n_splits):
            self.divide(move.n_splits, group)
            move.propose(split, self.stream)
            for k in range(split.n_moving):
                walker = split.moving[k]
                value = self.log_density(split.proposals + k * self.ndim)
                self.is_accepted[walker] = (
                    split.log_factors[k] + value - log_probs[walker] > log(self.stream.uniform())
                )
                if self.is_accepted[walker]:
                    copy(positions + walker * self.ndim, split.proposals + k * self.ndim, self.ndim)
                    log_probs[walker] = value
        return 0

    def advance(self, coords, log_prob, Py_ssize_t thin, chain, log_probs, accepted):
        """Move the walkers in place, and fill a row of the last three after every `thin` steps."""
        cdef Py_ssize_t n = self.n_walkers, size = n * self.ndim, n_rows = len(chain), k
        cdef Py_ssize_t n_moves = len(self.moves), chosen
        cdef double* positions = doubles(coords, size)
        cdef double* values = doubles(log_prob, n)
        cdef double* position_rows = doubles(chain, n_rows * size)
        cdef double* value_rows = doubles(log_probs, n_rows * n)
        cdef int64_t* accepted_rows = integers(accepted, n_rows * n)
        addresses = np.array([id(move) for move in self.moves], np.int64)
        cdef const int64_t* moves = integers(addresses, n_moves)
        cdef double draw
        self.n_done = 0
        with nogil:
            while self.n_done < n_rows:
                for _ in range(thin):
                    draw, chosen = self.stream.uniform(), 0
                    while chosen < n_moves - 1 and self.cumulative_weights[chosen] <= draw:
                        chosen += 1
                    self.step(<Move><void*>moves[chosen], positions, values)
                copy(position_rows + self.n_done * size, positions, size)
                copy(value_rows + self.n_done * n, values, n)
                for k in range(n):
                    accepted_rows[self.n_done * n + k] = self.is_accepted[k]
                self.n_done += 1
