# Hamiltonian trajectories and Adam, in whitened coordinates.
#
# The weights are origin + basis(scales * z), and their prior is normal about zero.
#
# Needs blocks.pxi, likelihood.pxi and metric.pxi.

cimport cython
from libc.math cimport INFINITY, isfinite, sqrt

from priory._core.arrays cimport doubles, flag
from priory._core.simd cimport LANES, lane_sum, real, splat, vec

import numpy as np


cdef double squared_norm(const vec* values, const vec* weights, Py_ssize_t count) noexcept nogil:
    """Return the weighted sum of squares, in double precision. NULL weights are all 1."""
    cdef double total = 0
    cdef Py_ssize_t i
    for i in range(count):
        total += lane_sum(values[i] * values[i] * (splat(1) if weights == NULL else weights[i]))
    return total


@cython.final
cdef class Dynamics:
    """Moves the weights of a Likelihood, given a Basis for each of its blocks."""

    cdef list owner
    cdef Likelihood likelihood
    cdef Basis* bases
    cdef Py_ssize_t size
    # Padded, like the weights:
    cdef vec* origin
    cdef vec* precision
    cdef vec* scales
    cdef vec* z
    cdef vec* momentum
    cdef vec* force  # the gradient of the log posterior by z
    # For one block:
    cdef vec* values
    cdef vec* spare
    cdef vec* thin

    def __init__(self, Likelihood likelihood not None, bases):
        self.owner, self.likelihood, self.size = [], likelihood, likelihood.n_vectors
        self.bases = <Basis*>new_vectors(self.owner, likelihood.n_blocks * sizeof(Basis))
        for index in range(likelihood.n_blocks):
            self.bases[index] = basis_of(self.owner, bases[index], likelihood.blocks[index])
        self.origin = new_vectors(self.owner, 9 * self.size)
        self.precision = self.origin + self.size
        self.scales = self.precision + self.size
        self.z = self.scales + self.size
        self.momentum = self.z + self.size
        self.force = self.momentum + self.size
        self.values = self.force + self.size
        self.spare = self.values + self.size
        self.thin = self.spare + self.size

    cdef int start(self, x, precision, scales) except -1:
        cdef Py_ssize_t i, ndim = self.likelihood.ndim
        self.likelihood.pad(doubles(x, ndim), self.origin)
        self.likelihood.pad(doubles(precision, ndim), self.precision)
        self.likelihood.pad(doubles(scales, ndim), self.scales)
        for i in range(self.size):
            self.z[i] = self.momentum[i] = splat(0)
        return 0

    cdef void place_weights(self) noexcept nogil:
        cdef Py_ssize_t index, i, at
        cdef Block block
        cdef const vec* shift
        cdef vec* weights = self.likelihood.weights
        for index in range(self.likelihood.n_blocks):
            block = self.likelihood.blocks[index]
            at = block.first_vector
            for i in range(block.n_rows * block.n_vectors):
                self.values[i] = self.scales[at + i] * self.z[at + i]
            shift = change_basis(
                self.bases + index, block, self.values, self.spare, self.thin, False
            )
            for i in range(block.n_rows * block.n_vectors):
                weights[at + i] = self.origin[at + i] + shift[i]

    cdef double evaluate(self, Py_ssize_t start, Py_ssize_t stop, bint with_value) noexcept nogil:
        """Fill `force` at z from some tiles and their share of the prior.

        Return the log posterior if it is wanted.
        """
        cdef Py_ssize_t index, i, at, n_rows = self.likelihood.n_rows
        cdef Block block
        cdef const vec* turned
        cdef const vec* weights = self.likelihood.weights
        cdef const vec* gradient = self.likelihood.gradient
        cdef vec share = splat(<double>(min(stop * TILE_ROWS, n_rows) - start * TILE_ROWS) / n_rows)
        self.place_weights()
        cdef double value = self.likelihood.over_tiles(start, stop, with_value, True)
        for index in range(self.likelihood.n_blocks):
            block = self.likelihood.blocks[index]
            at = block.first_vector
            for i in range(block.n_rows * block.n_vectors):
                self.values[i] = gradient[at + i] - share * self.precision[at + i] * weights[at + i]
            turned = change_basis(
                self.bases + index, block, self.values, self.spare, self.thin, True
            )
            for i in range(block.n_rows * block.n_vectors):
                self.force[at + i] = self.scales[at + i] * turned[i]
        if with_value:
            value -= 0.5 * squared_norm(weights, self.precision, self.size)
        return value

    cdef double leapfrog(
        self, double step, Py_ssize_t n_steps, volatile unsigned char* halted
    ) noexcept nogil:
        """Take steps from a point whose force is known, and return the energy at the end."""
        cdef Py_ssize_t taken, i
        cdef double value = 0
        cdef vec kick, zero_if_finite
        for taken in range(n_steps):
            kick, zero_if_finite = splat(step if taken else 0.5 * step), splat(0)
            for i in range(self.size):
                self.momentum[i] += kick * self.force[i]
                self.z[i] += splat(step) * self.momentum[i]
                zero_if_finite += self.z[i] - self.z[i]
            if halted[0] or lane_sum(zero_if_finite) != 0:
                return INFINITY
            value = self.evaluate(0, self.likelihood.n_tiles, taken == n_steps - 1)
        for i in range(self.size):
            self.momentum[i] += splat(0.5 * step) * self.force[i]
        return 0.5 * squared_norm(self.momentum, NULL, self.size) - value

    def trajectory(
        self, x, precision, scales, momentum, double step, Py_ssize_t n_steps, points, halt
    ):
        """Fill each of `points` after another `n_steps` leapfrog steps from x.

        Return the rise in energy up to each. It is infinite after an overflow, or once `halt` is
        set. `momentum` is replaced by that at the end.
        """
        cdef Py_ssize_t point, n_points = len(points), ndim = self.likelihood.ndim
        self.start(x, precision, scales)
        cdef double* velocity = doubles(momentum, ndim)
        cdef double* reached = doubles(points, n_points * ndim)
        cdef volatile unsigned char* halted = flag(halt)
        result = np.full(n_points, np.inf)
        cdef double* rises = doubles(result, n_points)
        cdef double before, rise
        with nogil:
            self.likelihood.pad(velocity, self.momentum)
            before = 0.5 * squared_norm(self.momentum, NULL, self.size)
            before -= self.evaluate(0, self.likelihood.n_tiles, True)
            for point in range(n_points):
                rise = self.leapfrog(step, n_steps, halted) - before
                if not isfinite(rise):
                    break
                rises[point] = rise
                self.likelihood.flatten(self.likelihood.weights, reached + point * ndim)
            self.likelihood.flatten(self.momentum, velocity)
        return result

    def adam(self, x, precision, scales, rates, halt):
        """Move x in place by Adam (Kingma and Ba, 2015), for one epoch at each of the `rates`.

        A batch is a tile, so the rows should be in random order. A weight whose scale is 0 stays.
        """
        cdef Py_ssize_t epoch, tile, i, n_epochs = len(rates)
        self.start(x, precision, scales)
        cdef double* position = doubles(x, self.likelihood.ndim)
        cdef const double* rate = doubles(rates, n_epochs)
        cdef volatile unsigned char* halted = flag(halt)
        cdef list workspace = []
        cdef real* square = <real*>new_vectors(workspace, self.size)
        cdef real* mean = <real*>self.momentum
        cdef real* z = <real*>self.z
        cdef const real* force = <real*>self.force
        cdef double mean_share = 0, square_share = 0  # these undo the start from zero
        cdef real mean_rate = 0.1     # 1 - beta_1 of Kingma and Ba (2015)
        cdef real square_rate = 0.01  # 1 - beta_2; their 0.001 averages over 1,000 steps
        cdef real tiny = 1e-12        # keeps a weight with no gradient from dividing by zero
        cdef real step
        with nogil:
            for epoch in range(n_epochs):
                for tile in range(self.likelihood.n_tiles):
                    self.evaluate(tile, tile + 1, False)
                    if halted[0] or not isfinite(squared_norm(self.force, NULL, self.size)):
                        break
                    mean_share += mean_rate * (1 - mean_share)
                    square_share += square_rate * (1 - square_share)
                    step = rate[epoch] * sqrt(square_share) / mean_share
                    for i in range(self.size * LANES):
                        mean[i] += mean_rate * (force[i] - mean[i])
                        square[i] += square_rate * (force[i] * force[i] - square[i])
                        z[i] += step * mean[i] / <real>sqrt(square[i] + tiny)
                if halted[0]:
                    break
            self.place_weights()
            self.likelihood.flatten(self.likelihood.weights, position)
