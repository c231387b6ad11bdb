# A network's outputs and their Jacobian for new rows, which are packed one tile at a time.
#
# Needs blocks.pxi, likelihoods.pxi and passes.pxi.

cimport cython

from priory._core.arrays cimport doubles
from priory._core.simd cimport lane_sum, real, splat, vec

cdef enum:
    GROUP = 24  # weight vectors that share one pass over a Jacobian tile


cdef extern from * nogil:
    void prefetch "__builtin_prefetch"(const void* address, int to_write)


cdef void spread(
    const vec* tile, Py_ssize_t n_units, Py_ssize_t n_rows, double* out, Py_ssize_t stride
) noexcept nogil:
    """Copy a tile's first `n_rows` rows to out[unit * stride + row]."""
    cdef Py_ssize_t unit, row
    for unit in range(n_units):
        for row in range(min(n_rows, <Py_ssize_t>TILE_ROWS)):
            out[unit * stride + row] = (<const real*>tile)[unit * TILE_ROWS + row]


@cython.final
cdef class Predictor:
    """One thread's workspace for prediction."""

    cdef list owner
    cdef Shape shape
    cdef Response response
    cdef vec* features
    cdef vec* units
    cdef vec* deltas
    cdef vec* jacobians  # (outputs, weights, TILE); large, so made when first needed

    def __init__(self, network):
        self.owner = []
        self.shape = shape_of(self.owner, network)
        self.response = family_of(network).response
        self.features = new_vectors(self.owner, (1 + self.shape.n_features) * TILE)
        self.units = new_units(self.owner, &self.shape)
        self.deltas = new_units(self.owner, &self.shape)

    cdef int make_jacobians(self) except -1:
        cdef Py_ssize_t n_lines = self.shape.n_outputs * self.shape.n_weights
        if self.jacobians == NULL:
            self.jacobians = new_vectors(self.owner, n_lines * TILE)
        return 0

    cdef Py_ssize_t pack(self, const double* X, Py_ssize_t n_rows) noexcept nogil:
        """Fill `features` from the first of `n_rows` rows, and return how many vectors that is."""
        cdef real* tile = <real*>self.features
        cdef Py_ssize_t row, feature, n_features = self.shape.n_features
        for row in range(min(n_rows, <Py_ssize_t>TILE_ROWS)):
            tile[row] = 1
            for feature in range(n_features):
                tile[(1 + feature) * TILE_ROWS + row] = X[row * n_features + feature]
        return vectors_for(n_rows)

    cdef bint unpack(
        self, vec* outputs, bint respond, double* out, Py_ssize_t width, Py_ssize_t n_rows
    ) noexcept nogil:
        """Write the first `width` outputs as (rows, width); return whether none overflowed."""
        cdef Py_ssize_t row, column, vector, n_vectors = vectors_for(n_rows)
        cdef const real* tile = <const real*>outputs
        cdef vec zero_if_finite = splat(0)
        for column in range(self.shape.n_outputs):
            for vector in range(column * TILE, column * TILE + n_vectors):
                zero_if_finite += outputs[vector] - outputs[vector]
        if respond:
            self.response(outputs, self.shape.n_outputs, n_vectors)
        if width == 1:
            spread(outputs, 1, n_rows, out, 0)
        else:
            for column in range(width):
                for row in range(min(n_rows, <Py_ssize_t>TILE_ROWS)):
                    out[row * width + column] = tile[column * TILE_ROWS + row]
        return lane_sum(zero_if_finite) == 0

    def predict(self, weights, X, out, Py_ssize_t first, Py_ssize_t last, bint respond, mode=None):
        """Fill out[:, first:last], of shape (draws, rows, width); return whether all is finite.

        With a `mode`, the network is linearised there and `weights` holds the shifts from it.
        """
        cdef const Shape* shape = &self.shape
        cdef Py_ssize_t n_draws, n_rows, width, n_weights = shape.n_weights
        n_draws, n_rows, width = out.shape
        if not (0 <= first <= last <= n_rows and width <= shape.n_outputs):
            raise ValueError("the rows or outputs asked for do not exist")
        cdef const real* stack = reals(weights, n_draws * n_weights)
        cdef const double* rows = doubles(X, n_rows * shape.n_features)
        cdef double* results = doubles(out, n_draws * n_rows * width)

        cdef list workspace = []
        cdef const real* origin = NULL
        cdef vec* changes = NULL  # (outputs, GROUP, TILE)
        if mode is not None:
            origin = reals(mode, n_weights)
            self.make_jacobians()
            changes = new_vectors(workspace, shape.n_outputs * GROUP * TILE)

        cdef Py_ssize_t draw, line, n_vectors
        cdef double* ahead
        cdef vec* outputs
        cdef bint finite = True
        with nogil:
            while first < last:
                n_vectors = self.pack(rows + first * shape.n_features, last - first)
                if origin != NULL:
                    self.linearise(origin, n_vectors)
                for draw in range(n_draws):
                    # Each draw's results lie far from the last one's, where the CPU does not look.
                    ahead = results + (draw * n_rows + first) * width
                    for line in range(min(last - first, <Py_ssize_t>TILE_ROWS) * width // 8):
                        prefetch(ahead + 8 * line, True)
                    if origin == NULL:
                        outputs = forward(
                            shape, stack + draw * n_weights, self.features, self.units, NULL,
                            False, n_vectors,
                        )
                    else:
                        if draw % GROUP == 0:
                            self.extrapolate(
                                stack + draw * n_weights, min(<Py_ssize_t>GROUP, n_draws - draw),
                                changes, n_vectors,
                            )
                        outputs = self.shifted(changes + draw % GROUP * TILE, n_vectors)
                    finite &= self.unpack(
                        outputs, respond, results + (draw * n_rows + first) * width, width,
                        last - first,
                    )
                first += TILE_ROWS
        return finite

    cdef void linearise(self, const real* weights, Py_ssize_t n) noexcept nogil:
        cdef Py_ssize_t output
        forward(&self.shape, weights, self.features, self.units, NULL, True, n)
        for output in range(self.shape.n_outputs):
            differentiate(
                &self.shape, weights, self.features, self.units, self.deltas, output,
                self.jacobians + output * self.shape.n_weights * TILE, n,
            )

    cdef void extrapolate(
        self, const real* shifts, Py_ssize_t n_shifts, vec* changes, Py_ssize_t n_vectors
    ) noexcept nogil:
        """changes[output] = shifts @ jacobians[output]."""
        cdef Py_ssize_t output, n_weights = self.shape.n_weights
        cdef Product change
        for output in range(self.shape.n_outputs):
            change = product_of(
                Matrix(shifts, n_shifts, n_weights, n_weights, 1),
                self.jacobians + output * n_weights * TILE, changes + output * GROUP * TILE,
                n_vectors, NULL,
            )
            multiply(change, False, KEEP)

    cdef vec* shifted(self, const vec* change, Py_ssize_t n_vectors) noexcept nogil:
        """Return the outputs at the mode plus one draw's change."""
        cdef const vec* at_mode = outputs_in(&self.shape, self.units)
        cdef vec* outputs = outputs_in(&self.shape, self.deltas)
        cdef Py_ssize_t output, vector
        for output in range(self.shape.n_outputs):
            for vector in range(n_vectors):
                outputs[output * TILE + vector] = (
                    at_mode[output * TILE + vector] + change[output * GROUP * TILE + vector]
                )
        return outputs

    def jacobian(self, weights, X, out):
        """Fill `out`, (outputs, weights, rows), with the outputs' derivatives by the weights."""
        cdef const Shape* shape = &self.shape
        cdef Py_ssize_t first = 0, n_rows = len(X), n_lines = shape.n_outputs * shape.n_weights
        cdef double* results = doubles(out, n_lines * n_rows)
        cdef const real* origin = reals(weights, shape.n_weights)
        cdef const double* rows = doubles(X, n_rows * shape.n_features)
        self.make_jacobians()
        with nogil:
            while first < n_rows:
                self.linearise(origin, self.pack(rows + first * shape.n_features, n_rows - first))
                spread(self.jacobians, n_lines, n_rows - first, results + first, n_rows)
                first += TILE_ROWS
