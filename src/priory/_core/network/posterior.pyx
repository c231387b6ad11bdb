"""A network's log posterior and gradient. Built once for each instruction set and precision."""

cimport cython
from libc.math cimport INFINITY, isfinite
from libc.stdint cimport int64_t

from priory._core.arrays cimport dot, doubles
from priory._core.simd cimport LANES, VECTOR_BYTES, lane_sum, real, vec
from priory._core.target cimport Evaluator

from priory._core.arrays import aligned_copy

include "blocks.pxi"
include "passes.pxi"
include "softmax.pxi"
include "likelihoods.pxi"
include "prediction.pxi"

cdef enum:  # the units of a tile of data; the features follow the ones
    Y
    ROW_WEIGHT
    ONES


cdef inline void pick(
    real* out, const real* column, const size_t* places, Py_ssize_t n_rows
) noexcept nogil:
    """out = column[places], for whole vectors of rows."""
    cdef Py_ssize_t vector, lane
    for vector in range(n_rows // LANES):
        for lane in range(LANES):
            out[vector * LANES + lane] = column[places[vector * LANES + lane]]


@cython.final
cdef class NetworkEvaluator(Evaluator):
    """Takes each tile through both passes and the likelihood while it is in the cache."""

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
    cdef double noise_std
    cdef const double* precisions

    cdef real* weights
    cdef double* pull            # of the prior: precision times weight
    cdef vec* units
    cdef vec* sums               # the gradient, one vector for each weight
    cdef real* slopes            # and summed over the lanes
    cdef const real* frozen_at   # NULL, or the weights whose ReLU pattern holds everywhere
    cdef vec* pattern
    cdef const int64_t* batch    # NULL, or the selected rows
    cdef Py_ssize_t batch_size
    cdef vec* gathered           # one tile of them, without the ones, which no pass reads

    def __init__(self, network, tiles, Py_ssize_t n_rows, terms, frozen_at=None):
        self.owner = [tiles, terms]
        self.shape = shape_of(self.owner, network)
        self.likelihood = family_of(network).likelihood
        self.ndim, self.n_rows = self.shape.n_weights, n_rows
        self.tile_size = (ONES + 1 + self.shape.n_features) * TILE
        self.tiles = <vec*>reals(
            tiles, (n_rows + TILE_ROWS - 1) // TILE_ROWS * self.tile_size * LANES
        )
        self.weighted, self.total_weight = terms.weighted, terms.total_weight
        self.noise_std, self.row_constant = terms.noise_std, terms.row_constant
        self.precisions = doubles(terms.precision, self.ndim)
        self.prior_constant, self.prior_share = terms.prior_constant, terms.prior_share

        self.weights = <real*>new_vectors(self.owner, self.ndim // LANES + 1)
        self.pull = <double*>new_vectors(self.owner, self.ndim * 8 // VECTOR_BYTES + 1)
        self.units = new_units(self.owner, &self.shape)
        self.sums = new_vectors(self.owner, self.ndim + LANES)
        self.slopes = <real*>new_vectors(self.owner, self.ndim // LANES + 1)
        self.gathered = new_vectors(self.owner, self.tile_size)
        if frozen_at is not None and not self.shape.tanh:
            frozen_at = aligned_copy(frozen_at, f"float{REAL_BITS}")
            self.owner.append(frozen_at)
            self.frozen_at = reals(frozen_at, self.ndim)
            self.pattern = new_units(self.owner, &self.shape)

    cdef int select(self, const int64_t* rows, Py_ssize_t n_rows) except -1 nogil:
        self.batch, self.batch_size = rows, n_rows
        return 0

    cdef double gather(self, const int64_t* rows, Py_ssize_t n_rows) noexcept nogil:
        """Copy some rows into `gathered`, and return their total row weight."""
        cdef real* tile = <real*>self.gathered
        cdef const real* data = <const real*>self.tiles
        cdef size_t[TILE_ROWS] places  # of each row's first column in `data`
        cdef size_t chosen, skipped = self.tile_size * LANES - TILE_ROWS
        cdef Py_ssize_t row, column, used = vectors_for(n_rows) * LANES
        cdef double total = 0 if self.weighted else n_rows
        for row in range(n_rows):
            chosen = rows[row]
            places[row] = chosen + chosen // TILE_ROWS * skipped
        for row in range(n_rows, used):
            places[row] = places[0]
        pick(tile + Y * TILE_ROWS, data + Y * TILE_ROWS, places, used)
        for column in range(ONES + 1, ONES + 1 + self.shape.n_features):
            pick(tile + column * TILE_ROWS, data + column * TILE_ROWS, places, used)
        if self.weighted:
            pick(tile + ROW_WEIGHT * TILE_ROWS, data + ROW_WEIGHT * TILE_ROWS, places, used)
        else:
            for row in range(n_rows):
                tile[ROW_WEIGHT * TILE_ROWS + row] = 1
        for row in range(n_rows, used):
            tile[ROW_WEIGHT * TILE_ROWS + row] = 0
        if self.weighted:
            for row in range(n_rows):
                total += tile[ROW_WEIGHT * TILE_ROWS + row]
        return total

    cdef inline double add_tile(
        self, const vec* tile, Py_ssize_t n_rows, bint with_gradient
    ) noexcept nogil:
        """Return the log-likelihood of a tile, and add its gradient to `sums`."""
        cdef const vec* features = tile + ONES * TILE
        cdef Py_ssize_t n_vectors = vectors_for(n_rows)
        cdef Observed rows = Observed(
            tile + Y * TILE, tile + ROW_WEIGHT * TILE, n_vectors, self.shape.n_outputs,
            0 if self.weighted else n_rows // LANES, with_gradient, self.noise_std,
        )
        if self.pattern != NULL:
            forward(&self.shape, self.frozen_at, features, self.pattern, NULL, True, n_vectors)
        cdef vec* outputs = forward(
            &self.shape, self.weights, features, self.units, self.pattern, with_gradient, n_vectors
        )
        cdef vec value = self.likelihood(outputs, &rows)
        if with_gradient:
            backward(
                &self.shape, self.weights, features, self.units, self.pattern, self.sums, n_vectors
            )
        return lane_sum(value)

    cdef double evaluate(self, const double* x, double* gradient) except? 1e308 nogil:
        cdef Py_ssize_t i, count, first = 0
        cdef Py_ssize_t n_rows = self.n_rows if self.batch == NULL else self.batch_size
        cdef double value = 0, total_weight = self.total_weight if self.batch == NULL else 0
        cdef const vec* tile = self.tiles if self.batch == NULL else self.gathered
        for i in range(self.ndim):
            self.weights[i] = x[i]
            self.pull[i] = self.precisions[i] * x[i]

        while first < n_rows:
            count = min(n_rows - first, <Py_ssize_t>TILE_ROWS)
            if self.batch != NULL:
                total_weight += self.gather(self.batch + first, count)
            value += self.add_tile(tile, count, gradient != NULL)
            first += count
            if self.batch == NULL:
                tile += self.tile_size

        # A batch carries its share of the prior, so that the batches add up to the whole.
        cdef double share = self.prior_share * n_rows / self.n_rows
        if gradient != NULL:
            collect(&self.shape, self.weights, self.sums, self.slopes)
            for i in range(self.ndim):
                gradient[i] = self.slopes[i] - share * self.pull[i]
        value += total_weight * self.row_constant
        value += share * (self.prior_constant - 0.5 * dot(self.pull, x, self.ndim))
        # The data are finite, so anything else is an overflow, far from any weight worth having.
        return value if isfinite(value) else -INFINITY
