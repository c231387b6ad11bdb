# The two matrix products of a layer, in blocks that fit the CPU's registers (Goto and van de Geijn,
# 2008).
#
# Rows of data lie in the lanes. A *tile* holds TILE vectors of rows for each of its units, as
# tile[unit * TILE + vector]. Only the first n_vectors, a multiple of RUN, are in use.

from priory._core.arrays cimport checked_data
from priory._core.simd cimport LANES, REAL_BITS, VECTOR_BYTES, at_least, if_less, real, splat, vec

import numpy as np

from priory._core.arrays import aligned_zeros

cdef extern from *:
    """
    #define TILE (1280 / VECTOR_BYTES)
    #define TILE_ROWS (TILE * LANES)
    #define ROOMY (VECTOR_REGISTERS == 32)
    #define RUN (ROOMY ? 4 : 8)
    """
    enum:
        TILE
        TILE_ROWS
        ROOMY  # 32 registers, not 16
        RUN    # the most vectors in a block

cdef enum Finish:  # what happens to a sum on its way out of the registers
    KEEP
    RECTIFY
    RECTIFY_AND_PASS_ON
    TIMES_RELU_SLOPE
    TIMES_TANH_SLOPE

cdef struct Matrix:  # entry (unit, i) is values[unit * unit_stride + i * input_stride]
    const real* values
    Py_ssize_t n_units, n_inputs, unit_stride, input_stride

cdef struct Product:  # out[unit] = finish(sum over i of matrix[unit, i] * inputs[i])
    Matrix matrix
    const vec* inputs
    vec* out
    Py_ssize_t n_vectors
    const vec* activations  # where slopes are taken; it may be `out`
    # To pass on is to add outgoing[unit] * out[unit] to `next`. Then `out` may be NULL.
    const real* outgoing
    vec* next


cdef inline Product product_of(
    Matrix matrix, const vec* inputs, vec* out, Py_ssize_t n_vectors, const vec* activations
) noexcept nogil:
    return Product(matrix, inputs, out, n_vectors, activations, NULL, NULL)


cdef inline vec finished(
    vec total, const vec* activations, Py_ssize_t at, Finish finish
) noexcept nogil:
    if finish == RECTIFY or finish == RECTIFY_AND_PASS_ON:
        return at_least(total, splat(0))
    if finish == TIMES_RELU_SLOPE:
        return if_less(splat(0), activations[at], total, splat(0))
    if finish == TIMES_TANH_SLOPE:
        return total * (splat(1) - activations[at] * activations[at])
    return total


cdef inline void multiply_block(
    Product product, bint biased, Finish finish, Py_ssize_t first_unit, Py_ssize_t first_vector,
    int height, int width,
) noexcept nogil:
    """`height` units and `width` vectors of the product; both are constants."""
    cdef Matrix matrix = product.matrix
    cdef const real* values = matrix.values + first_unit * matrix.unit_stride
    cdef const vec* inputs = product.inputs + first_vector
    cdef Py_ssize_t i, corner = first_unit * TILE + first_vector
    cdef Py_ssize_t first_input = 1 if biased else 0
    cdef vec[6][8] total
    cdef vec weight, passed
    cdef int unit, vector
    for unit in range(height):
        for vector in range(width):
            total[unit][vector] = splat(values[unit * matrix.unit_stride] if biased else 0)
    for i in range(first_input, matrix.n_inputs):
        for unit in range(height):
            weight = splat(values[unit * matrix.unit_stride + i * matrix.input_stride])
            for vector in range(width):
                total[unit][vector] += weight * inputs[i * TILE + vector]
    for unit in range(height):
        for vector in range(width):
            total[unit][vector] = finished(
                total[unit][vector], product.activations, corner + unit * TILE + vector, finish
            )
    if finish != RECTIFY_AND_PASS_ON or product.out != NULL:
        for unit in range(height):
            for vector in range(width):
                product.out[corner + unit * TILE + vector] = total[unit][vector]
    if finish == RECTIFY_AND_PASS_ON:
        for vector in range(width):
            passed = product.next[first_vector + vector]
            for unit in range(height):
                passed += splat(product.outgoing[first_unit + unit]) * total[unit][vector]
            product.next[first_vector + vector] = passed


cdef inline void multiply_units(
    Product product, bint biased, Finish finish, Py_ssize_t unit, int height
) noexcept nogil:
    # The registers hold height * width sums, width inputs and a weight: at most 29 of 32, or 15 of
    # 16. A single unit reads its inputs from memory.
    cdef int width = 2
    if ROOMY or height == 2:
        width = 4
    elif height == 1:
        width = 8
    cdef Py_ssize_t vector = 0
    while vector < product.n_vectors:
        multiply_block(product, biased, finish, unit, vector, height, width)
        vector += width


cdef inline void multiply(Product product, bint biased, Finish finish) noexcept nogil:
    """If `biased`, input 0 is taken to be 1."""
    cdef Py_ssize_t unit = 0, left = product.matrix.n_units
    while left >= 6:
        multiply_units(product, biased, finish, unit, 6)
        unit += 6
        left -= 6
    if left == 5:
        multiply_units(product, biased, finish, unit, 5)
    elif left == 4:
        multiply_units(product, biased, finish, unit, 4)
    elif left == 3:
        multiply_units(product, biased, finish, unit, 3)
    elif left == 2:
        multiply_units(product, biased, finish, unit, 2)
    elif left == 1:
        multiply_units(product, biased, finish, unit, 1)


cdef struct Outer:  # sums[unit, i] += deltas[unit] * inputs[i], for each vector; input 0 is 1
    vec* sums
    vec* deltas
    const vec* inputs
    Py_ssize_t n_units, n_inputs, n_vectors
    # If not NULL, the deltas are first set to this one unit where `gates` are positive, else to 0.
    const vec* gated
    const vec* gates


cdef enum Column:  # what a block of an outer product starts with
    INPUT
    BIAS
    GATED_BIAS


cdef inline void accumulate_block(Outer outer, Column start, int height, int width) noexcept nogil:
    """The first `height` units and `width` inputs of the sums; both are constants."""
    cdef vec[5][8] total
    cdef vec[8] inputs
    cdef vec delta, gated
    cdef Py_ssize_t vector
    cdef int unit, i
    cdef int first_input = 0 if start == INPUT else 1  # a bias has no input to load
    for unit in range(height):
        for i in range(width):
            total[unit][i] = outer.sums[unit * outer.n_inputs + i]
    for vector in range(outer.n_vectors):
        for i in range(first_input, width):
            inputs[i] = outer.inputs[i * TILE + vector]
        if start == GATED_BIAS:
            gated = outer.gated[vector]
        for unit in range(height):
            if start == GATED_BIAS:
                delta = finished(gated, outer.gates, unit * TILE + vector, TIMES_RELU_SLOPE)
                outer.deltas[unit * TILE + vector] = delta
            else:
                delta = outer.deltas[unit * TILE + vector]
            if start != INPUT:
                total[unit][0] += delta
            for i in range(first_input, width):
                total[unit][i] += delta * inputs[i]
    for unit in range(height):
        for i in range(width):
            outer.sums[unit * outer.n_inputs + i] = total[unit][i]


cdef inline Py_ssize_t accumulate_inputs(
    Outer outer, Py_ssize_t first, Column start, int height
) noexcept nogil:
    """Take as many inputs from the `first` on as the registers hold, and return how many."""
    cdef Py_ssize_t left = outer.n_inputs - first
    outer.inputs += first * TILE
    outer.sums += first
    if height == 1 and left >= 8:
        accumulate_block(outer, start, height, 8)
        return 8
    if (ROOMY or height <= 2) and left >= 5:
        accumulate_block(outer, start, height, 5)
        return 5
    if (ROOMY or height <= 2) and left == 4:
        accumulate_block(outer, start, height, 4)
        return 4
    if left >= 3:
        accumulate_block(outer, start, height, 3)
        return 3
    if left == 2:
        accumulate_block(outer, start, height, 2)
        return 2
    accumulate_block(outer, start, height, 1)
    return 1


cdef inline void accumulate_units(Outer outer, Py_ssize_t unit, int height) noexcept nogil:
    cdef Py_ssize_t done
    outer.sums += unit * outer.n_inputs
    outer.deltas += unit * TILE
    if outer.gated == NULL:
        done = accumulate_inputs(outer, 0, BIAS, height)
    else:
        outer.gates += unit * TILE
        done = accumulate_inputs(outer, 0, GATED_BIAS, height)
    while done < outer.n_inputs:
        done += accumulate_inputs(outer, done, INPUT, height)


cdef void accumulate(const Outer* outer) noexcept nogil:
    cdef int tallest = 5 if ROOMY else 4
    cdef Py_ssize_t unit = 0, left = outer.n_units
    while left >= tallest:
        accumulate_units(outer[0], unit, tallest)
        unit += tallest
        left -= tallest
    if left == 4:
        accumulate_units(outer[0], unit, 4)
    elif left == 3:
        accumulate_units(outer[0], unit, 3)
    elif left == 2:
        accumulate_units(outer[0], unit, 2)
    elif left == 1:
        accumulate_units(outer[0], unit, 1)


cdef inline Py_ssize_t vectors_for(Py_ssize_t n_rows) noexcept nogil:
    """How many vectors of a tile to use when `n_rows` rows are left."""
    return min(<Py_ssize_t>TILE, (n_rows + RUN * LANES - 1) // (RUN * LANES) * RUN)


cdef real* reals(object array, Py_ssize_t size) except NULL:
    cdef void* data = checked_data(array, np.float64 if REAL_BITS == 64 else np.float32, size)
    if size and <size_t>data % VECTOR_BYTES:
        raise ValueError("a kernel needs an aligned array")
    return <real*>data


cdef vec* new_vectors(list owner, Py_ssize_t count) except NULL:
    """Return zeroed vectors that live as long as `owner`."""
    owner.append(aligned_zeros((count * LANES,), f"float{REAL_BITS}"))
    return <vec*>reals(owner[len(owner) - 1], count * LANES)
