# Moves that are learnt from a population of points.
#
# priory/_inference/moves.py describes them, and makes their entries in a chain's state.
#
# Needs proposals.pxi and ziggurat.pxi.

cimport cython
from libc.math cimport INFINITY, exp, log, log1p, sqrt
from libc.stdint cimport int64_t

from priory._core.arrays cimport dot, doubles, integers
from priory._core.rng cimport standard_gamma, uniform

import numpy as np

from priory._core.arrays import aligned_zeros

cdef enum Move:
    INDEPENDENT
    LOCAL
    EVOLUTION
    N_MOVES

cdef double FULL_JUMP_SHARE = 0.1  # of differential-evolution moves, which can then change modes
cdef double LOG_LENGTH_SD = 0.7    # the others vary in length, to suit narrow places and wide


cdef inline Py_ssize_t choose(const double* shares, Py_ssize_t count, double mark) noexcept nogil:
    """Return the index at which the running total of the shares passes `mark`."""
    cdef Py_ssize_t index
    for index in range(count - 1):
        mark -= shares[index]
        if mark < 0:
            return index
    return count - 1


@cython.final
cdef class PopulationMoves(Proposal):
    """Each component of the mixture has two parts: a normal, and then a Student t with 4 df."""

    cdef Py_ssize_t n_components, n_archived
    cdef const double* centres        # (n_components, ndim)
    cdef const double* roots          # (n_components, ndim, ndim): x = centre + z @ root
    cdef const double* inverse_roots  # upper triangular, as the roots are
    cdef const double* part_weights   # (n_components, 2)
    cdef const double* log_peaks      # (n_components, 2): each part's weighted log density at z = 0
    cdef const double* archive        # (n_archived, ndim)
    cdef const double* shares         # (N_MOVES,)
    cdef const double* lengths        # (N_MOVES,)
    cdef object workspace
    cdef double* standard             # (n_components, ndim): z for the point last measured
    cdef double* chances              # (n_components, 2): that it came from each part
    cdef double* noise                # (ndim,)
    cdef Py_ssize_t move              # the last one drawn

    def __init__(self, state, rng):
        Proposal.__init__(self, state, rng)
        cdef Py_ssize_t ndim = self.ndim, count = len(state["centres"])
        self.n_components, self.n_archived = count, len(state["archive"])
        if count < 1 or self.n_archived < 2:
            raise ValueError("population moves need a component and two archived points")
        self.centres = doubles(state["centres"], count * ndim)
        self.roots = doubles(state["roots"], count * ndim * ndim)
        self.inverse_roots = doubles(state["inverse_roots"], count * ndim * ndim)
        self.part_weights = doubles(state["part_weights"], 2 * count)
        self.log_peaks = doubles(state["log_peaks"], 2 * count)
        self.archive = doubles(state["archive"], self.n_archived * ndim)
        self.shares = doubles(state["move_shares"], N_MOVES)
        self.lengths = doubles(state["move_lengths"], N_MOVES)
        self.workspace = aligned_zeros((count * (ndim + 2) + ndim,))
        self.standard = doubles(self.workspace, self.workspace.size)
        self.chances = self.standard + count * ndim
        self.noise = self.chances + 2 * count

    cdef inline void times_upper(
        self, double* out, const double* row, const double* matrix
    ) noexcept nogil:
        """out = row @ matrix, for an upper triangular matrix."""
        cdef Py_ssize_t i, j
        for j in range(self.ndim):
            out[j] = 0
        for i in range(self.ndim):
            for j in range(i, self.ndim):
                out[j] += row[i] * matrix[i * self.ndim + j]

    cdef double measure(self, const double* x, double* offset) noexcept nogil:
        """Return the mixture's log density, and set `standard` and `chances`. `offset` is room."""
        cdef Py_ssize_t k, i, ndim = self.ndim
        cdef double* z
        cdef double* terms = self.chances
        cdef double squared, largest = -INFINITY, total = 0
        for k in range(self.n_components):
            for i in range(ndim):
                offset[i] = x[i] - self.centres[k * ndim + i]
            z = self.standard + k * ndim
            self.times_upper(z, offset, self.inverse_roots + k * ndim * ndim)
            squared = dot(z, z, ndim)
            terms[2 * k] = self.log_peaks[2 * k] - 0.5 * squared
            terms[2 * k + 1] = self.log_peaks[2 * k + 1] - 0.5 * (4 + ndim) * log1p(squared / 4)
            largest = max(largest, terms[2 * k], terms[2 * k + 1])
        for k in range(2 * self.n_components):
            terms[k] = exp(terms[k] - largest)
            total += terms[k]
        for k in range(2 * self.n_components):
            terms[k] /= total
        return largest + log(total)

    cdef void evolve(self, const double* x, double* candidate) noexcept nogil:
        """Add a multiple of the difference of two archived points (ter Braak and Vrugt, 2008)."""
        cdef Py_ssize_t i, count = self.n_archived
        cdef Py_ssize_t first = <Py_ssize_t>(uniform(self.bits) * count)
        cdef Py_ssize_t gap = 1 + <Py_ssize_t>(uniform(self.bits) * (count - 1))
        cdef const double* head = self.archive + first * self.ndim
        cdef const double* tail = self.archive + (first + gap) % count * self.ndim
        cdef double length = 1
        if uniform(self.bits) >= FULL_JUMP_SHARE:
            length = self.lengths[<int>EVOLUTION] * exp(LOG_LENGTH_SD * normal(self.bits))
        for i in range(self.ndim):
            candidate[i] = x[i] + length * (head[i] - tail[i])

    cdef double draw(self, const double* x, double* candidate) noexcept nogil:
        self.move = choose(self.shares, N_MOVES, uniform(self.bits))
        if self.move == EVOLUTION:
            self.evolve(x, candidate)
            return 0

        # Both other moves leave the mixture unchanged. A local one takes its part, and a Student
        # part's scale, from their distribution given x, and then keeps some of x's offset.
        cdef double log_before = self.measure(x, self.noise)
        cdef bint is_local = self.move == LOCAL
        cdef const double* weights = self.part_weights
        if is_local:
            weights = self.chances
        cdef Py_ssize_t part = choose(weights, 2 * self.n_components, uniform(self.bits))
        cdef Py_ssize_t i, k = part // 2, ndim = self.ndim
        cdef const double* z = self.standard + k * ndim
        cdef double stretch = 1, squared = 0, shape = 2, length = 1
        if is_local:
            squared = dot(z, z, ndim)
            shape += 0.5 * ndim
            length = self.lengths[<int>LOCAL]
        if part % 2 == 1:
            stretch = sqrt((2 + 0.5 * squared) / standard_gamma(self.bits, shape))
        cdef double kept = sqrt(1 - length * length)
        for i in range(ndim):
            self.noise[i] = kept * z[i] + length * stretch * normal(self.bits)
        self.times_upper(candidate, self.noise, self.roots + k * ndim * ndim)
        for i in range(ndim):
            candidate[i] += self.centres[k * ndim + i]
        return log_before - self.measure(candidate, self.noise)

    cdef inline void observe(self, bint accepted) noexcept nogil:
        pass

    def propose(self, points):
        """Return, for each row of `points`, a candidate, its Hastings term and its kind of move."""
        cdef Py_ssize_t row, count = len(points), ndim = self.ndim
        results = np.empty((count, ndim)), np.empty(count), np.empty(count, np.int64)
        cdef const double* x = doubles(points, count * ndim)
        cdef double* candidates = doubles(results[0], count * ndim)
        cdef double* log_hastings = doubles(results[1], count)
        cdef int64_t* moves = integers(results[2], count)
        with nogil:
            for row in range(count):
                log_hastings[row] = self.draw(x + row * ndim, candidates + row * ndim)
                moves[row] = self.move
        return results
