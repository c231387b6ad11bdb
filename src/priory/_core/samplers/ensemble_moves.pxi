# The moves of ensemble.pyx. Each `check` refuses an ensemble for which it would read out of bounds.
#
# Needs ensemble.pyx.

cimport cython
from libc.math cimport INFINITY, exp, log, sqrt
from libc.stdint cimport int64_t

from priory._core.arrays cimport copy, dot, doubles, integers

import numpy as np


cdef int require(bint holds) except -1:
    if not holds:
        raise ValueError("the ensemble does not suit this move")
    return 0


cdef class SplitMove(Move):
    """Moves each group of walkers in turn, by the positions of the others."""

    def check(self, Py_ssize_t n_walkers, Py_ssize_t ndim):
        require(2 <= self.n_splits <= n_walkers < 2**31)
        require(n_walkers - (n_walkers + self.n_splits - 1) // self.n_splits >= self.fewest())

    def fewest(self):
        """Return how many others it needs."""
        return 1


@cython.final
cdef class Stretch(SplitMove):
    """The stretch move of Goodman and Weare (2010)."""

    cdef double a

    def __init__(self, double a):
        self.a = a

    cdef int propose(self, Split* split, Stream stream) except -1 nogil:
        cdef Py_ssize_t k, i, ndim = split.ndim
        cdef const double* pivot
        cdef double root, stretch
        for k in range(split.n_moving):
            root = (self.a - 1) * stream.uniform() + 1
            split.log_factors[k] = root * root / self.a
        for k in range(split.n_moving):
            pivot, stretch = other(split, stream.below(split.n_others)), split.log_factors[k]
            for i in range(ndim):
                split.proposals[k * ndim + i] = pivot[i] - (pivot[i] - own(split, k)[i]) * stretch
            split.log_factors[k] = (ndim - 1) * log(stretch)
        return 0


@cython.final
cdef class Differential(SplitMove):
    """Differential evolution (ter Braak, 2006)."""

    cdef double gamma, sigma

    def __init__(self, double gamma, double sigma):
        self.gamma, self.sigma = gamma, sigma

    def fewest(self):
        return 2

    cdef int propose(self, Split* split, Stream stream) except -1 nogil:
        cdef Py_ssize_t k, i, first, second, ndim = split.ndim, n = split.n_others
        cdef double gamma
        for k in range(split.n_moving):
            split.picks[k] = stream.below(n)
        for k in range(split.n_moving):
            first = split.picks[k]
            second = (first + 1 + stream.below(n - 1)) % n
            for i in range(ndim):
                split.proposals[k * ndim + i] = other(split, first)[i] - other(split, second)[i]
        for k in range(split.n_moving):
            gamma, split.log_factors[k] = self.gamma * (1 + self.sigma * stream.normal()), 0
            for i in range(ndim):
                split.proposals[k * ndim + i] = (
                    own(split, k)[i] + gamma * split.proposals[k * ndim + i]
                )
        return 0


@cython.final
cdef class Snooker(SplitMove):
    """The snooker update of ter Braak and Vrugt (2008)."""

    cdef double gamma

    def __init__(self, double gamma):
        self.gamma = gamma

    def check(self, Py_ssize_t n_walkers, Py_ssize_t ndim):
        require(self.n_splits == 4 <= n_walkers < 2**31)

    cdef int propose(self, Split* split, Stream stream) except -1 nogil:
        cdef Py_ssize_t k, i, j, start, ndim = split.ndim
        cdef const double* three[3]
        cdef double* line = split.room
        cdef double share
        for k in range(split.n_moving):
            start = 0
            for j in range(3):
                three[j] = other(split, start + stream.below(split.group_ends[j] - start))
                start = split.group_ends[j]
            for j in range(2, 0, -1):
                i = stream.below(j + 1)
                three[i], three[j] = three[j], three[i]
            share = 0
            for i in range(ndim):
                line[i] = own(split, k)[i] - three[0][i]
                share += line[i] * (three[1][i] - three[2][i])
            share = self.gamma * share / dot(line, line, ndim) if share else 0
            for i in range(ndim):
                split.proposals[k * ndim + i] = own(split, k)[i] + share * line[i]
            split.log_factors[k] = (ndim - 1) * log(abs(1 + share))
        return 0


@cython.final
cdef class Walk(SplitMove):
    """The walk move of Goodman and Weare (2010)."""

    cdef Py_ssize_t n_helpers  # or 0 for all the others

    def __init__(self, Py_ssize_t n_helpers):
        require(n_helpers == 0 or n_helpers > 1)
        self.n_helpers = n_helpers

    def fewest(self):
        return self.n_helpers or 2

    cdef int propose(self, Split* split, Stream stream) except -1 nogil:
        cdef Py_ssize_t k, i, j, pick, ndim = split.ndim, n = split.n_others
        cdef Py_ssize_t count = self.n_helpers or n
        cdef double* weights = split.room
        cdef double mean, weight
        for k in range(split.n_moving):
            for j in range(n):
                split.picks[j] = j
            if count < n:  # shuffle, and use the first `count`
                for j in range(n - 1, 0, -1):
                    pick = stream.below(j + 1)
                    split.picks[j], split.picks[pick] = split.picks[pick], split.picks[j]
            mean = split.log_factors[k] = 0
            for j in range(count):
                weights[j] = stream.normal()
                mean += weights[j] / count
            copy(split.proposals + k * ndim, own(split, k), ndim)
            for j in range(count):
                weight = (weights[j] - mean) / sqrt(count - 1)
                for i in range(ndim):
                    split.proposals[k * ndim + i] += weight * (
                        other(split, split.picks[j])[i] - other(split, split.picks[0])[i]
                    )
        return 0


cdef void whiten(const double* factor, double* x, Py_ssize_t ndim) noexcept nogil:
    """Solve with a lower triangular matrix, in place."""
    cdef Py_ssize_t i
    for i in range(ndim):
        x[i] = (x[i] - dot(factor + i * ndim, x, i)) / factor[i * ndim + i]


cdef double log_kernel_sum(
    const double* x, const double* centres, Py_ssize_t count, Py_ssize_t ndim
) noexcept nogil:
    cdef double top = -INFINITY, total = 0, term
    cdef Py_ssize_t j, i
    for j in range(count):
        term = 0
        for i in range(ndim):
            term -= 0.5 * (x[i] - centres[j * ndim + i]) ** 2
        if term > top:
            total, top = total * exp(top - term) + 1, term
        else:
            total += exp(term - top)
    return top + log(total)


@cython.final
cdef class KernelDensity(SplitMove):
    """Independent draws from a kernel density estimate of the other walkers."""

    cdef object kept_alive
    cdef const double* bandwidths  # for each number of others

    def __init__(self, bandwidths):
        self.kept_alive = bandwidths
        self.bandwidths = doubles(bandwidths, len(bandwidths))

    def fewest(self):
        return 2

    def check(self, Py_ssize_t n_walkers, Py_ssize_t ndim):
        SplitMove.check(self, n_walkers, ndim)
        require(len(self.kept_alive) >= n_walkers)

    cdef int factorise(self, Split* split, double* factor, double* centred) except -1 nogil:
        """Write the others less their mean, and the Cholesky factor of the kernel's covariance."""
        cdef Py_ssize_t i, j, k, ndim = split.ndim, n = split.n_others
        cdef double total, scale = self.bandwidths[n] ** 2 / (n - 1)
        cdef double* mean = centred + n * ndim
        for i in range(ndim):
            mean[i] = 0
            for k in range(n):
                mean[i] += other(split, k)[i] / n
            for k in range(n):
                centred[k * ndim + i] = other(split, k)[i] - mean[i]
            for j in range(i + 1):
                total = 0
                for k in range(n):
                    total += centred[k * ndim + i] * centred[k * ndim + j]
                total = scale * total - dot(factor + i * ndim, factor + j * ndim, j)
                if i == j and not total > 0:
                    with gil:
                        raise np.linalg.LinAlgError("the walkers of KDEMove lie in a subspace")
                factor[i * ndim + j] = sqrt(total) if i == j else total / factor[j * ndim + j]
        return 0

    cdef int propose(self, Split* split, Stream stream) except -1 nogil:
        cdef Py_ssize_t k, i, ndim = split.ndim, n = split.n_others
        cdef double* factor = split.room
        cdef double* centres = factor + ndim * ndim
        cdef double* mean = centres + n * ndim
        cdef double* point = mean + ndim
        self.factorise(split, factor, centres)
        for k in range(n):
            whiten(factor, centres + k * ndim, ndim)
        for k in range(split.n_moving):
            split.picks[k] = stream.below(n)
        for k in range(split.n_moving):
            for i in range(ndim):
                point[i] = own(split, k)[i] - mean[i]
            whiten(factor, point, ndim)
            split.log_factors[k] = log_kernel_sum(point, centres, n, ndim)
            for i in range(ndim):
                point[i] = centres[split.picks[k] * ndim + i] + stream.normal()
                split.proposals[k * ndim + i] = mean[i] + dot(factor + i * ndim, point, i + 1)
            split.log_factors[k] -= log_kernel_sum(point, centres, n, ndim)
        return 0


@cython.final
cdef class Gaussian(Move):
    """`root` holds standard deviations, or a square root of the covariance."""

    cdef object kept_alive
    cdef const double* root
    cdef int64_t* next_axis  # for the sequential mode; the Python move holds it
    cdef bint is_dense, is_random, is_sequential
    cdef double log_factor

    def __init__(self, root, str mode, double log_factor, next_axis):
        self.kept_alive, self.log_factor = (root, next_axis), log_factor
        self.root, self.next_axis = doubles(root, root.size), integers(next_axis, 1)
        self.is_dense, self.n_splits = root.ndim == 2, 1
        self.is_random, self.is_sequential = mode == "random", mode == "sequential"

    def check(self, Py_ssize_t n_walkers, Py_ssize_t ndim):
        require(self.kept_alive[0].size == ndim ** (1 + self.is_dense) and self.n_splits == 1)

    cdef int propose(self, Split* split, Stream stream) except -1 nogil:
        cdef Py_ssize_t k, i, ndim = split.ndim
        cdef double* noise = split.room
        cdef double scale = 1
        if self.log_factor:
            scale = exp(self.log_factor * (2 * stream.uniform() - 1))
        for k in range(split.n_moving):
            copy(split.proposals + k * ndim, own(split, k), ndim)
            split.log_factors[k] = 0
            split.picks[k] = stream.below(ndim) if self.is_random else self.next_axis[0] % ndim
        self.next_axis[0] += self.is_sequential
        for k in range(split.n_moving):
            if self.is_random or self.is_sequential:
                i = split.picks[k]
                split.proposals[k * ndim + i] += scale * self.root[i] * stream.normal()
                continue
            for i in range(ndim):
                noise[i] = stream.normal()
            for i in range(ndim):
                split.proposals[k * ndim + i] += scale * (
                    dot(self.root + i * ndim, noise, ndim)
                    if self.is_dense
                    else self.root[i] * noise[i]
                )
        return 0
