# A linear change of a network's weights, layer by layer, under which its posterior is nearly round.

cdef struct Basis:  # of one layer. Its rows are padded with zeros to whole vectors.
    Py_ssize_t first, n_units, n_inputs, n_vectors
    const real* by_unit       # (n_units, n_units), or NULL for the identity
    const vec* by_input       # (n_inputs, n_vectors), or NULL for the identity
    const vec* by_input_back  # its transpose


cdef inline void mix_block(
    Matrix matrix, const vec* rows, vec* out, Py_ssize_t n_vectors, int height
) noexcept nogil:
    cdef vec[4] total
    cdef Py_ssize_t vector, i
    cdef int unit
    for vector in range(n_vectors):
        for unit in range(height):
            total[unit] = splat(0)
        for i in range(matrix.n_inputs):
            for unit in range(height):
                total[unit] += rows[i * n_vectors + vector] * splat(
                    matrix.values[unit * matrix.unit_stride + i * matrix.input_stride]
                )
        for unit in range(height):
            out[unit * n_vectors + vector] = total[unit]


cdef void mix(Matrix matrix, const vec* rows, vec* out, Py_ssize_t n_vectors) noexcept nogil:
    """out = matrix @ rows, where each row is `n_vectors` long."""
    cdef Py_ssize_t height
    while matrix.n_units:
        height = 4 if matrix.n_units >= 4 else 1
        if height == 4:
            mix_block(matrix, rows, out, n_vectors, 4)
        else:
            mix_block(matrix, rows, out, n_vectors, 1)
        matrix.values += height * matrix.unit_stride
        matrix.n_units -= height
        out += height * n_vectors


@cython.final
cdef class Whitened(Evaluator):
    """Evaluates at origin + by_unit @ (scales * z) @ by_input, in each layer.

    `bases` holds (n_units, n_inputs, by_unit, by_input) for each layer, with None for an identity.
    `origin` and `scales` are read at each call, so the caller may change them between calls.
    """

    cdef Evaluator inner
    cdef readonly Py_ssize_t n_rows
    cdef list owner
    cdef Basis* bases
    cdef Py_ssize_t n_layers
    cdef const double* origin
    cdef const double* scales
    cdef double* point
    cdef vec* here
    cdef vec* there

    def __init__(self, Evaluator inner not None, origin, scales, bases):
        self.inner, self.ndim, self.n_rows = inner, inner.ndim, inner.n_rows
        point = np.zeros(self.ndim)
        self.owner = [origin, scales, point]
        self.origin, self.scales = doubles(origin, self.ndim), doubles(scales, self.ndim)
        self.point, self.n_layers = doubles(point, self.ndim), len(bases)
        self.bases = <Basis*>new_vectors(
            self.owner, self.n_layers * sizeof(Basis) // VECTOR_BYTES + 1
        )
        cdef Py_ssize_t layer, first = 0, largest = 0, n_units, n_inputs, n_vectors
        for layer, (n_units, n_inputs, by_unit, by_input) in enumerate(bases):
            n_vectors = (n_inputs + LANES - 1) // LANES
            self.bases[layer] = Basis(
                first, n_units, n_inputs, n_vectors, self.padded(by_unit, n_units, n_units),
                <vec*>self.padded(by_input, n_inputs, n_vectors * LANES),
                <vec*>self.padded(by_input is None or by_input.T, n_inputs, n_vectors * LANES),
            )
            first += n_units * n_inputs
            largest = max(largest, n_units * n_vectors)
        if first != self.ndim:
            raise ValueError(f"the bases cover {first} of {self.ndim} weights")
        self.here, self.there = new_vectors(self.owner, largest), new_vectors(self.owner, largest)

    cdef real* padded(self, square, Py_ssize_t size, Py_ssize_t width) except? NULL:
        if not isinstance(square, np.ndarray):
            return NULL
        copy = aligned_zeros((size, width), f"float{REAL_BITS}")
        copy[:, :size] = square
        self.owner.append(copy)
        return reals(copy, size * width)

    cdef const real* turn(self, const Basis* basis, bint back) noexcept nogil:
        """Apply a basis, or its transpose, to the rows in `here`, and return the result."""
        cdef Py_ssize_t n = basis.n_units
        cdef vec* now = self.here
        cdef vec* spare = self.there
        if basis.by_input != NULL:
            mix(
                Matrix(<real*>now, n, basis.n_inputs, basis.n_vectors * LANES, 1),
                basis.by_input_back if back else basis.by_input, spare, basis.n_vectors,
            )
            now, spare = spare, now
        if basis.by_unit != NULL:
            mix(
                Matrix(basis.by_unit, n, n, 1 if back else n, n if back else 1),
                now, spare, basis.n_vectors,
            )
            now = spare
        return <real*>now

    cdef double constrain(self, const double* z, double* point) noexcept nogil:
        cdef Py_ssize_t layer, unit, i, at, width
        cdef Basis basis
        cdef real* rows = <real*>self.here
        cdef const real* turned
        for layer in range(self.n_layers):
            basis = self.bases[layer]
            width = basis.n_vectors * LANES
            for unit in range(basis.n_units):
                at = basis.first + unit * basis.n_inputs
                for i in range(basis.n_inputs):
                    rows[unit * width + i] = self.scales[at + i] * z[at + i]
            turned = self.turn(&basis, False)
            for unit in range(basis.n_units):
                at = basis.first + unit * basis.n_inputs
                for i in range(basis.n_inputs):
                    point[at + i] = self.origin[at + i] + turned[unit * width + i]
        return 0

    cdef double evaluate(self, const double* z, double* gradient) except? 1e308 nogil:
        cdef Py_ssize_t layer, unit, i, at, width
        cdef Basis basis
        cdef real* rows = <real*>self.here
        cdef const real* turned
        self.constrain(z, self.point)
        cdef double value = self.inner.evaluate(self.point, gradient)
        for layer in range(self.n_layers if gradient != NULL else 0):
            basis = self.bases[layer]
            width = basis.n_vectors * LANES
            for unit in range(basis.n_units):
                at = basis.first + unit * basis.n_inputs
                for i in range(basis.n_inputs):
                    rows[unit * width + i] = gradient[at + i]
            turned = self.turn(&basis, True)
            for unit in range(basis.n_units):
                at = basis.first + unit * basis.n_inputs
                for i in range(basis.n_inputs):
                    gradient[at + i] = self.scales[at + i] * turned[unit * width + i]
        return value

    cdef int select(self, const int64_t* rows, Py_ssize_t n_rows) except -1 nogil:
        return self.inner.select(rows, n_rows)
