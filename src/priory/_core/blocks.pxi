# The two matrix products of a layer, in blocks that fit the CPU's registers.
#
# Rows of data lie in the lanes. A *tile* holds TILE vectors of rows for each of its units, as
# tile[unit * TILE + vector]. Only the first n_vectors, a multiple of RUN, are in use.

cdef extern from *:
    """
    #define TILE (384 / VECTOR_BYTES)
    #define TILE_ROWS (TILE * LANES)
    """
    enum:
        TILE
        TILE_ROWS

cdef enum:
    RUN = 6

cdef enum Finish:  # what happens to a sum on its way out of the registers
    KEEP
    RECTIFY
    TIMES_RELU_SLOPE
    TIMES_TANH_SLOPE

cdef struct Matrix:  # entry (unit, i) is values[unit * unit_stride + i * input_stride]
    const real* values
    Py_ssize_t n_units, n_inputs, unit_stride, input_stride


cdef inline vec finished(vec total, const vec* activation, Finish finish) noexcept nogil:
    if finish == RECTIFY:
        return at_least(total, splat(0))
    if finish == TIMES_RELU_SLOPE:
        return if_less(splat(0), activation[0], total, splat(0))
    if finish == TIMES_TANH_SLOPE:
        return total * (splat(1) - activation[0] * activation[0])
    return total


cdef inline void multiply_block(
    Matrix matrix, bint biased, const vec* inputs, vec* out, const vec* activations,
    Finish finish, int height, int width,
) noexcept nogil:
    """The first `height` units and `width` vectors of the product; both are constants."""
    cdef vec[4][RUN] total
    cdef vec weight
    cdef Py_ssize_t i
    cdef int unit, vector
    for unit in range(height):
        for vector in range(width):
            total[unit][vector] = splat(matrix.values[unit * matrix.unit_stride] if biased else 0)
    for i in range(biased, matrix.n_inputs):
        for unit in range(height):
            weight = splat(matrix.values[unit * matrix.unit_stride + i * matrix.input_stride])
            for vector in range(width):
                total[unit][vector] += weight * inputs[i * TILE + vector]
    for unit in range(height):
        for vector in range(width):
            out[unit * TILE + vector] = finished(
                total[unit][vector], activations + unit * TILE + vector, finish
            )


cdef inline void multiply_units(
    Matrix matrix, bint biased, const vec* inputs, vec* out, const vec* activations,
    Finish finish, Py_ssize_t n_vectors, Py_ssize_t unit, int height, int width,
) noexcept nogil:
    cdef Py_ssize_t vector = 0, at
    matrix.values += unit * matrix.unit_stride
    while vector < n_vectors:
        at = unit * TILE + vector
        multiply_block(
            matrix, biased, inputs + vector, out + at, activations + at, finish, height, width
        )
        vector += width


cdef inline void multiply(
    Matrix matrix, bint biased, const vec* inputs, vec* out, const vec* activations,
    Finish finish, Py_ssize_t n_vectors,
) noexcept nogil:
    """out[unit] = finish(sum over i of matrix[unit, i] * inputs[i]).

    If `biased`, input 0 is taken to be 1. Slopes are those at `activations`, which may be `out`.
    """
    cdef Py_ssize_t unit = 0, left = matrix.n_units
    while left >= 4:
        multiply_units(matrix, biased, inputs, out, activations, finish, n_vectors, unit, 4, 3)
        unit += 4
        left -= 4
    if left == 3:
        multiply_units(matrix, biased, inputs, out, activations, finish, n_vectors, unit, 3, 3)
    elif left == 2:
        multiply_units(matrix, biased, inputs, out, activations, finish, n_vectors, unit, 2, 6)
    elif left == 1:
        multiply_units(matrix, biased, inputs, out, activations, finish, n_vectors, unit, 1, 6)


cdef inline void accumulate_block(
    const vec* deltas, const vec* inputs, vec* sums, Py_ssize_t n_inputs, Py_ssize_t n_vectors,
    int height, int width,
) noexcept nogil:
    """The first `height` units and `width` inputs of the sums; both are constants."""
    cdef vec[4][RUN] total
    cdef Py_ssize_t vector
    cdef int unit, i
    for unit in range(height):
        for i in range(width):
            total[unit][i] = sums[unit * n_inputs + i]
    for vector in range(n_vectors):
        for unit in range(height):
            for i in range(width):
                total[unit][i] += deltas[unit * TILE + vector] * inputs[i * TILE + vector]
    for unit in range(height):
        for i in range(width):
            sums[unit * n_inputs + i] = total[unit][i]


cdef inline void accumulate_units(
    const vec* deltas, const vec* inputs, vec* sums, Py_ssize_t n_inputs, Py_ssize_t n_vectors,
    int height,
) noexcept nogil:
    cdef Py_ssize_t i = 0
    while height <= 2 and i + 6 <= n_inputs:
        accumulate_block(deltas, inputs + i * TILE, sums + i, n_inputs, n_vectors, height, 6)
        i += 6
    while i + 3 <= n_inputs:
        accumulate_block(deltas, inputs + i * TILE, sums + i, n_inputs, n_vectors, height, 3)
        i += 3
    if n_inputs - i == 2:
        accumulate_block(deltas, inputs + i * TILE, sums + i, n_inputs, n_vectors, height, 2)
    elif n_inputs - i == 1:
        accumulate_block(deltas, inputs + i * TILE, sums + i, n_inputs, n_vectors, height, 1)


cdef void accumulate(
    const vec* deltas, const vec* inputs, vec* sums, Py_ssize_t n_units, Py_ssize_t n_inputs,
    Py_ssize_t n_vectors,
) noexcept nogil:
    """sums[unit, i] += deltas[unit] * inputs[i], summed over vectors but not yet over lanes."""
    while n_units >= 4:
        accumulate_units(deltas, inputs, sums, n_inputs, n_vectors, 4)
        deltas += 4 * TILE
        sums += 4 * n_inputs
        n_units -= 4
    if n_units == 3:
        accumulate_units(deltas, inputs, sums, n_inputs, n_vectors, 3)
    elif n_units == 2:
        accumulate_units(deltas, inputs, sums, n_inputs, n_vectors, 2)
    elif n_units == 1:
        accumulate_units(deltas, inputs, sums, n_inputs, n_vectors, 1)


cdef inline Py_ssize_t vectors_for(Py_ssize_t n_rows) noexcept nogil:
    """How many vectors of a tile to use when `n_rows` rows are left."""
    return min(<Py_ssize_t>TILE, (n_rows + RUN * LANES - 1) // (RUN * LANES) * RUN)


cdef real* reals(object array, Py_ssize_t size) except NULL:
    cdef void* data = checked_data(
        array, cnp.NPY_FLOAT64 if REAL_BITS == 64 else cnp.NPY_FLOAT32, size
    )
    if size and <size_t>data % VECTOR_BYTES:
        raise ValueError("a kernel needs an aligned array")
    return <real*>data


cdef vec* new_vectors(list owner, Py_ssize_t count) except NULL:
    """Return zeroed vectors that live as long as `owner`."""
    owner.append(aligned_zeros((count * LANES,), f"float{REAL_BITS}"))
    return <vec*>reals(owner[len(owner) - 1], count * LANES)
