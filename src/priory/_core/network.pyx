"""A network's log posterior and gradient. Built once for each instruction set and precision."""

cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY, isfinite
from libc.stdint cimport int64_t

from priory._core.arrays cimport checked_data, doubles
from priory._core.simd cimport (
    LANES, REAL_BITS, VECTOR_BYTES, at_least, at_most, bounded_exp, if_equal, if_less, lane_sum,
    positive_log, real, splat, vabs, vec, vexp, vtanh,
)
from priory._core.target cimport Evaluator

import numpy as np

from priory._core.memory import aligned_copy, aligned_zeros

cnp.import_array()

include "blocks.pxi"
include "passes.pxi"
include "likelihoods.pxi"
include "prediction.pxi"
include "whitening.pxi"

cdef enum:  # the units of a tile of data; the features follow the ones
    Y
    ROW_WEIGHT
    ONES


@cython.final
cdef class NetworkEvaluator(Evaluator):
    """Takes each tile through both passes and the likelihood while it is in the L1 cache."""

    cdef list owner
    cdef Shape shape
    cdef Likelihood likelihood
    cdef readonly Py_ssize_t n_rows
    cdef const vec* tiles        # (n_tiles, tile_size), packed by priory/_models/tiles.py
    cdef Py_ssize_t tile_size
    cdef bint weighted
    cdef double row_constant     # of the log-likelihood, for each unit of row weight
    cdef double total_weight
    cdef double prior_constant, prior_share

    # A sampler of the prior and the noise may set these. The constants are then left as they were.
    cdef public double noise_std, df
    cdef object precision_array
    cdef const double* precisions

    cdef real* weights
    cdef vec* units
    cdef vec* sums               # the gradient, one vector for each weight
    cdef const real* frozen_at   # NULL, or the weights whose ReLU pattern holds everywhere
    cdef vec* pattern
    cdef const int64_t* batch    # NULL, or the selected rows
    cdef Py_ssize_t batch_size
    cdef vec* gathered           # one tile of them

    def __init__(self, network, tiles, Py_ssize_t n_rows, terms, frozen_at=None):
        self.owner = [tiles]
        self.shape = shape_of(self.owner, network)
        self.likelihood = family_of(network).likelihood
        self.ndim, self.n_rows = self.shape.n_weights, n_rows
        self.tile_size = (ONES + 1 + self.shape.n_features) * TILE
        self.tiles = <vec*>reals(
            tiles, (n_rows + TILE_ROWS - 1) // TILE_ROWS * self.tile_size * LANES
        )
        self.weighted, self.total_weight = terms.weighted, terms.total_weight
        self.noise_std, self.row_constant = terms.noise_std, terms.row_constant
        self.df = 4
        self.precision = terms.precision
        self.prior_constant, self.prior_share = terms.prior_constant, terms.prior_share

        self.weights = <real*>new_vectors(self.owner, self.ndim // LANES + 1)
        self.units = new_units(self.owner, &self.shape)
        self.sums = new_vectors(self.owner, self.ndim)
        self.gathered = new_vectors(self.owner, self.tile_size)
        if frozen_at is not None and not self.shape.tanh:
            frozen_at = aligned_copy(frozen_at, f"float{REAL_BITS}")
            self.owner.append(frozen_at)
            self.frozen_at = reals(frozen_at, self.ndim)
            self.pattern = new_units(self.owner, &self.shape)

    @property
    def precision(self):
        return self.precision_array

    @precision.setter
    def precision(self, array):
        self.precisions = doubles(array, self.ndim)
        self.precision_array = array

    cdef int select(self, const int64_t* rows, Py_ssize_t n_rows) except -1 nogil:
        self.batch, self.batch_size = rows, n_rows
        return 0

    cdef double gather(self, const int64_t* rows, Py_ssize_t n_rows) noexcept nogil:
        """Copy the first of `n_rows` rows into `gathered`, and return their total row weight."""
        cdef real* tile = <real*>self.gathered
        cdef const real* data = <const real*>self.tiles
        cdef size_t[TILE_ROWS] source
        cdef size_t chosen
        cdef Py_ssize_t row, column, used = vectors_for(n_rows) * LANES
        cdef vec total = splat(0)
        for row in range(used):
            chosen = rows[min(row, n_rows - 1)]
            source[row] = chosen // TILE_ROWS * self.tile_size * LANES + chosen % TILE_ROWS
        for column in range(self.tile_size // TILE):
            if column == ONES or (column == ROW_WEIGHT and not self.weighted):
                for row in range(used):
                    tile[column * TILE_ROWS + row] = 1
            else:
                for row in range(used):
                    tile[column * TILE_ROWS + row] = data[source[row] + column * TILE_ROWS]
        for row in range(n_rows, used):
            tile[ROW_WEIGHT * TILE_ROWS + row] = 0
        for row in range(used // LANES):
            total += self.gathered[ROW_WEIGHT * TILE + row]
        return lane_sum(total)

    cdef inline void add_tile(
        self, const vec* tile, Py_ssize_t n_vectors, bint with_gradient, Tally* tally
    ) noexcept nogil:
        cdef const vec* features = tile + ONES * TILE
        cdef Observed rows = Observed(
            tile + Y * TILE, tile + ROW_WEIGHT * TILE, n_vectors, self.shape.n_outputs,
            self.weighted, self.noise_std, self.df,
        )
        if self.pattern != NULL:
            forward(&self.shape, self.frozen_at, features, self.pattern, NULL, n_vectors)
        forward(&self.shape, self.weights, features, self.units, self.pattern, n_vectors)
        self.likelihood(outputs_in(&self.shape, self.units), &rows, tally)
        if with_gradient:
            backward(
                &self.shape, self.weights, features, self.units, self.pattern, self.sums, n_vectors
            )

    cdef double evaluate(self, const double* x, double* gradient) except? 1e308 nogil:
        cdef Py_ssize_t i, first = 0
        cdef Py_ssize_t n_rows = self.n_rows if self.batch == NULL else self.batch_size
        cdef double value = 0, penalty = 0
        cdef double total_weight = self.total_weight if self.batch == NULL else 0
        cdef Tally tally = Tally(splat(0), splat(1))
        cdef const vec* tile = self.tiles if self.batch == NULL else self.gathered
        for i in range(self.ndim):
            self.weights[i] = x[i]
            penalty += self.precisions[i] * x[i] * x[i]

        while first < n_rows:
            if self.batch != NULL:
                total_weight += self.gather(self.batch + first, n_rows - first)
            self.add_tile(tile, vectors_for(n_rows - first), gradient != NULL, &tally)
            first += TILE_ROWS
            if first % (TALLIED * LANES) == 0 or first >= n_rows:
                value += carry(&tally)
            if self.batch == NULL:
                tile += self.tile_size

        # A batch carries its share of the prior, so that the batches add up to the whole.
        cdef double share = self.prior_share * n_rows / self.n_rows
        if gradient != NULL:
            for i in range(self.ndim):
                gradient[i] = lane_sum(self.sums[i]) - share * self.precisions[i] * x[i]
                self.sums[i] = splat(0)
        value += total_weight * self.row_constant + share * (self.prior_constant - 0.5 * penalty)
        # The data are finite, so anything else is an overflow, far from any weight worth having.
        return value if isfinite(value) else -INFINITY
