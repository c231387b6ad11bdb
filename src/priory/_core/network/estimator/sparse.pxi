# The first layer's sparse inputs, which cost what their non-zeros cost.
#
# An input's weights lie side by side, with the units in the lanes. So a vector of rows is worked on
# in squares[j * LANES + row], whose lanes are the j-th vector of units, and then transposed.
#
# Needs blocks.pxi.

from libc.stdint cimport int64_t

from priory._core.simd cimport LANES, real, splat, transpose, vec

cdef struct Sparse:  # compressed rows
    const int64_t* starts
    const int64_t* inputs
    const real* values
    Py_ssize_t n_units, n_unit_vectors
    vec* squares


cdef void add_sparse_sums(
    Sparse sparse, const vec* weights, vec* sums, Py_ssize_t first_row, Py_ssize_t n_rows
) noexcept nogil:
    """Add the sparse inputs' share to a tile of the first layer's sums."""
    cdef Py_ssize_t vector, lane, entry, j, n_lanes, width = sparse.n_unit_vectors
    cdef const int64_t* starts
    cdef vec* square = sparse.squares  # one at a time, so that a sum stays in a register
    cdef vec total
    for vector in range((n_rows + LANES - 1) // LANES):
        starts = sparse.starts + first_row + vector * LANES
        n_lanes = min(<Py_ssize_t>LANES, n_rows - vector * LANES)
        for j in range(width):
            for lane in range(LANES):
                total = splat(0)
                if lane < n_lanes:
                    for entry in range(starts[lane], starts[lane + 1]):
                        total += (
                            splat(sparse.values[entry]) * weights[sparse.inputs[entry] * width + j]
                        )
                square[lane] = total
            transpose(square)
            for lane in range(min(<Py_ssize_t>LANES, sparse.n_units - j * LANES)):
                sums[(j * LANES + lane) * TILE + vector] += square[lane]


cdef void add_sparse_gradient(
    Sparse sparse, vec* gradient, const vec* deltas, Py_ssize_t first_row, Py_ssize_t n_rows
) noexcept nogil:
    """From a tile of derivatives by the first layer's sums, add to those by the weights."""
    cdef Py_ssize_t vector, lane, entry, j, unit, width = sparse.n_unit_vectors
    cdef const int64_t* starts
    cdef vec* squares = sparse.squares
    cdef vec* own
    cdef vec value
    for vector in range((n_rows + LANES - 1) // LANES):
        starts = sparse.starts + first_row + vector * LANES
        for unit in range(width * LANES):
            squares[unit] = deltas[unit * TILE + vector] if unit < sparse.n_units else splat(0)
        for j in range(width):
            transpose(squares + j * LANES)
        for lane in range(min(<Py_ssize_t>LANES, n_rows - vector * LANES)):
            for entry in range(starts[lane], starts[lane + 1]):
                own, value = gradient + sparse.inputs[entry] * width, splat(sparse.values[entry])
                for j in range(width):
                    own[j] += value * squares[j * LANES + lane]
