# The log-likelihood of a table network and its gradient, a tile at a time.
#
# In here, weights are *padded*: each row of each block is filled with zeros to whole vectors.
#
# Needs blocks.pxi, families.pxi and sparse.pxi.

cimport cython
from libc.math cimport INFINITY, isfinite

from priory._core.arrays cimport doubles, integers
from priory._core.simd cimport (
    LANES, at_least, if_less, lane_sum, lane_sums, real, splat, vec, vtanh,
)
from priory._core.target cimport Evaluator

import numpy as np

cdef struct Block:  # a matrix of weights
    Py_ssize_t n_rows, n_columns
    Py_ssize_t n_vectors     # in a padded row
    Py_ssize_t first_weight  # in the flat weights
    Py_ssize_t first_vector  # in the padded ones

cdef enum:  # the first blocks of an Architecture. Later layers follow, then constants and sparse.
    FIRST_LAYER
    LINEAR_PATH
    SECOND_LAYER

cdef enum:  # the units of a tile of data, as priory/_models/tiles.py packs them
    ROW_WEIGHT = 1
    ONES = 2  # the dense inputs follow, and then the columns of y


cdef inline Matrix matrix_of(Block block, const vec* weights) noexcept nogil:
    return Matrix(
        <const real*>(weights + block.first_vector), block.n_rows, block.n_columns,
        block.n_vectors * LANES, 1,
    )


cdef void layer_sums(
    Matrix matrix, const vec* inputs, vec* sums, Py_ssize_t n_vectors
) noexcept nogil:
    multiply(product_of(matrix, inputs, sums, n_vectors, NULL), True, KEEP)


cdef void activate(vec* units, Py_ssize_t n_units, Py_ssize_t n_vectors, bint tanh) noexcept nogil:
    cdef Py_ssize_t unit, at
    for unit in range(n_units):
        if tanh:
            for at in range(unit * TILE, unit * TILE + n_vectors):
                units[at] = vtanh(units[at])
        else:
            for at in range(unit * TILE, unit * TILE + n_vectors):
                units[at] = at_least(units[at], splat(0))


cdef void propagate(
    Matrix matrix, const vec* deltas, vec* before, Py_ssize_t n_vectors, bint tanh
) noexcept nogil:
    """Replace the activations of the layer before by the derivatives by its sums."""
    cdef Product back = product_of(
        Matrix(matrix.values + 1, matrix.n_inputs - 1, matrix.n_units, 1, matrix.unit_stride),
        deltas, before, n_vectors, before,
    )
    if tanh:
        multiply(back, False, TIMES_TANH_SLOPE)
    else:
        multiply(back, False, TIMES_RELU_SLOPE)


@cython.final
cdef class Likelihood(Evaluator):
    """One thread's workspace for a TableLikelihood. `offsets` may be changed in place."""

    cdef list owner
    cdef Block* blocks
    cdef Py_ssize_t n_blocks
    cdef Py_ssize_t n_vectors  # in the padded weights
    cdef Block first           # the first layer and the linear path, as one matrix
    cdef Py_ssize_t n_varying
    cdef bint tanh

    cdef Term term
    cdef Settings family
    cdef readonly object offsets
    cdef const double* output_offsets

    cdef readonly Py_ssize_t n_rows, n_tiles
    cdef const vec* tiles
    cdef Py_ssize_t tile_size
    cdef Sparse sparse

    cdef vec** units    # for each block of a layer, a tile of its units
    cdef vec* outputs
    cdef vec* sums      # the gradient of the dense blocks, one vector for each flat weight
    cdef vec* weights   # padded
    cdef vec* gradient  # padded

    def __init__(self, architecture, function, offsets, tiles, starts, inputs, values):
        self.owner = [tiles, starts, inputs, values]
        self.term = term_of(function, &self.family)
        self.offsets = np.array(offsets, float)
        self.output_offsets = doubles(self.offsets, self.family.n_outputs)
        self.tanh, self.n_varying = architecture.activation == "tanh", architecture.n_varying
        if self.n_varying + architecture.n_constant > self.family.n_outputs:
            raise ValueError("the network has more outputs than its family")
        self.lay_out(architecture.shapes)

        self.n_rows = len(starts) - 1
        self.n_tiles = (self.n_rows + TILE_ROWS - 1) // TILE_ROWS
        self.tile_size = (ONES + self.first.n_columns + self.family.n_columns) * TILE
        self.tiles = <vec*>reals(tiles, self.n_tiles * self.tile_size * LANES)
        if self.family.may_be_censored:
            self.family.may_be_censored = tiles[:, ONES + self.first.n_columns + IS_CENSORED].any()
        cdef Block sparse = self.blocks[self.n_blocks - 1]
        if starts[0] or starts.max() > len(inputs) or (inputs.view("u8") >= sparse.n_rows).any():
            raise ValueError("a sparse input does not exist")
        self.sparse = Sparse(
            integers(starts, self.n_rows + 1), integers(inputs, len(inputs)),
            reals(values, len(inputs)), sparse.n_columns, sparse.n_vectors,
            new_vectors(self.owner, sparse.n_vectors * LANES),
        )
        self.sums = new_vectors(self.owner, sparse.first_weight + LANES)
        self.weights = new_vectors(self.owner, self.n_vectors)
        self.gradient = new_vectors(self.owner, self.n_vectors)

    cdef int lay_out(self, shapes) except -1:
        cdef Py_ssize_t index, n_rows, n_columns, n_vectors
        self.n_blocks = len(shapes)
        self.blocks = <Block*>new_vectors(self.owner, self.n_blocks * sizeof(Block))
        for index, (n_rows, n_columns) in enumerate(shapes):
            n_vectors = (n_columns + LANES - 1) // LANES
            self.blocks[index] = Block(n_rows, n_columns, n_vectors, self.ndim, self.n_vectors)
            self.ndim += n_rows * n_columns
            self.n_vectors += n_rows * n_vectors
        self.first = self.blocks[FIRST_LAYER]
        self.first.n_rows += self.blocks[LINEAR_PATH].n_rows

        # A tile of units starts one unit in, as the next layer takes its input 0 to be the bias's.
        self.units = <vec**>new_vectors(self.owner, self.n_blocks)
        self.units[FIRST_LAYER] = new_vectors(self.owner, (1 + self.first.n_rows) * TILE) + TILE
        self.units[LINEAR_PATH] = self.units[FIRST_LAYER] + self.blocks[FIRST_LAYER].n_rows * TILE
        for index in range(SECOND_LAYER, self.n_blocks - 3):
            self.units[index] = new_vectors(self.owner, (1 + shapes[index][0]) * TILE) + TILE
        self.outputs = new_vectors(self.owner, self.family.n_outputs * TILE)
        if self.has_hidden_layers():
            self.units[self.n_blocks - 3] = self.outputs
        return 0

    cdef inline bint has_hidden_layers(self) noexcept nogil:
        return self.n_blocks > 4

    cdef inline vec* units_before(self, Py_ssize_t layer) noexcept nogil:
        return self.units[FIRST_LAYER if layer == SECOND_LAYER else layer - 1]

    cdef void pad(self, const double* flat, vec* padded) noexcept nogil:
        cdef Py_ssize_t index, row, column
        cdef Block block
        cdef real* values
        for index in range(self.n_blocks):
            block = self.blocks[index]
            for row in range(block.n_rows):
                values = <real*>(padded + block.first_vector + row * block.n_vectors)
                for column in range(block.n_columns):
                    values[column] = flat[column]
                flat += block.n_columns

    cdef void flatten(self, const vec* padded, double* flat) noexcept nogil:
        cdef Py_ssize_t index, row, column
        cdef Block block
        cdef const real* values
        for index in range(self.n_blocks):
            block = self.blocks[index]
            for row in range(block.n_rows):
                values = <const real*>(padded + block.first_vector + row * block.n_vectors)
                for column in range(block.n_columns):
                    flat[column] = values[column]
                flat += block.n_columns

    cdef void forward(self, const vec* data, Py_ssize_t first_row, Py_ssize_t n) noexcept nogil:
        """Fill the units and the outputs for a tile of `n` rows."""
        cdef Py_ssize_t layer, k, at, n_vectors = vectors_for(n)
        cdef Block constants = self.blocks[self.n_blocks - 2]
        cdef Block sparse = self.blocks[self.n_blocks - 1]
        cdef vec* first = self.units[FIRST_LAYER]
        layer_sums(matrix_of(self.first, self.weights), data + ONES * TILE, first, n_vectors)
        if sparse.n_rows:
            add_sparse_sums(self.sparse, self.weights + sparse.first_vector, first, first_row, n)
        for layer in range(SECOND_LAYER, self.n_blocks - 2):
            activate(
                self.units_before(layer), self.blocks[layer].n_columns - 1, n_vectors, self.tanh
            )
            layer_sums(
                matrix_of(self.blocks[layer], self.weights), self.units_before(layer) - TILE,
                self.units[layer], n_vectors,
            )
        cdef double offset
        cdef vec total
        cdef vec* outputs
        cdef const vec* linear = self.units[LINEAR_PATH]
        for k in range(self.family.n_outputs):
            offset = self.output_offsets[k]
            if 0 <= k - self.n_varying < constants.n_columns:
                offset += (<real*>(self.weights + constants.first_vector))[k - self.n_varying]
            outputs, total = self.outputs + k * TILE, splat(offset)
            if k < self.n_varying and self.has_hidden_layers():
                for at in range(n_vectors):
                    outputs[at] += total
            else:
                for at in range(n_vectors):
                    outputs[at] = total
            if k < self.blocks[LINEAR_PATH].n_rows:
                for at in range(n_vectors):
                    outputs[at] += linear[k * TILE + at]

    cdef void backward(self, const vec* data, Py_ssize_t first_row, Py_ssize_t n) noexcept nogil:
        """Add a tile's gradient, once its outputs have been replaced by the derivatives by them."""
        cdef Py_ssize_t layer, k, at, n_vectors = vectors_for(n)
        cdef Block block, constants = self.blocks[self.n_blocks - 2]
        cdef Block sparse = self.blocks[self.n_blocks - 1]
        cdef Outer outer
        for k in range(self.blocks[LINEAR_PATH].n_rows):
            for at in range(k * TILE, k * TILE + n_vectors):
                self.units[LINEAR_PATH][at] = self.outputs[at]
        for k in range(constants.n_columns):
            for at in range(n_vectors):
                self.sums[constants.first_weight + k] += self.outputs[
                    (self.n_varying + k) * TILE + at
                ]
        for layer in range(self.n_blocks - 3, LINEAR_PATH, -1):
            block = self.blocks[layer]
            outer = Outer(
                self.sums + block.first_weight, self.units[layer], self.units_before(layer) - TILE,
                block.n_rows, block.n_columns, n_vectors, NULL, NULL,
            )
            accumulate(&outer)
            propagate(
                matrix_of(block, self.weights), self.units[layer], self.units_before(layer),
                n_vectors, self.tanh,
            )
        outer = Outer(
            self.sums, self.units[FIRST_LAYER], data + ONES * TILE, self.first.n_rows,
            self.first.n_columns, n_vectors, NULL, NULL,
        )
        accumulate(&outer)
        if sparse.n_rows:
            add_sparse_gradient(
                self.sparse, self.gradient + sparse.first_vector, self.units[FIRST_LAYER],
                first_row, n,
            )

    cdef double add_tile(self, Py_ssize_t tile, bint with_gradient) noexcept nogil:
        cdef const vec* data = self.tiles + tile * self.tile_size
        cdef const vec* y = data + (ONES + self.first.n_columns) * TILE
        cdef Py_ssize_t first_row = tile * TILE_ROWS, vector, k
        cdef Py_ssize_t n = min(self.n_rows - first_row, <Py_ssize_t>TILE_ROWS)
        cdef const vec* weights = data + ROW_WEIGHT * TILE
        cdef vec* outputs = self.outputs
        cdef vec value = splat(0)
        self.forward(data, first_row, n)
        for vector in range((n + LANES - 1) // LANES):
            value += weights[vector] * self.term(outputs + vector, y + vector, &self.family)
        for k in range(self.family.n_outputs):
            for vector in range(vectors_for(n)):
                outputs[k * TILE + vector] *= weights[vector]
        if with_gradient:
            self.backward(data, first_row, n)
        return lane_sum(value)

    cdef void collect(self) noexcept nogil:
        """Add up the lanes of `sums` into the padded gradient, and clear them."""
        cdef Py_ssize_t index, row, vector, column
        cdef Block block
        cdef vec* sums = self.sums
        cdef vec* gradient = self.gradient
        cdef vec lanes = splat(0)
        for column in range(LANES):
            (<real*>&lanes)[column] = column
        for index in range(self.n_blocks - 1):
            block = self.blocks[index]
            for row in range(block.n_rows):
                for vector in range(block.n_vectors):
                    gradient[vector] = if_less(
                        lanes, splat(block.n_columns - vector * LANES),
                        lane_sums(sums + vector * LANES), splat(0),
                    )
                for column in range(block.n_columns):
                    sums[column] = splat(0)
                sums += block.n_columns
                gradient += block.n_vectors

    cdef double over_tiles(
        self, Py_ssize_t start, Py_ssize_t stop, bint with_value, bint with_gradient
    ) noexcept nogil:
        """Return the log-likelihood of some tiles at `weights`, and fill `gradient`."""
        cdef Py_ssize_t tile, vector
        cdef double value = 0
        self.family.with_value = with_value
        if with_gradient:
            for vector in range(self.blocks[self.n_blocks - 1].first_vector, self.n_vectors):
                self.gradient[vector] = splat(0)
        for tile in range(start, stop):
            value += self.add_tile(tile, with_gradient)
        if with_gradient:
            self.collect()
        # The data are finite, so anything else is an overflow, far from any weight worth having.
        return value if isfinite(value) else -INFINITY

    cdef double evaluate(self, const double* x, double* gradient) except? 1e308 nogil:
        self.pad(x, self.weights)
        cdef double value = self.over_tiles(0, self.n_tiles, True, gradient != NULL)
        if gradient != NULL:
            self.flatten(self.gradient, gradient)
        return value
