# Arithmetic on vectors that are aligned, and padded with zeros to a multiple of eight entries.
#
# A sum is always taken in eight lanes, in one order, so every instruction set rounds it alike.

from libc.string cimport memcpy

from priory._core.simd cimport LANES, splat, vec

cdef extern from *:
    """
    #define PER_EIGHT (8 / LANES)
    """
    enum:
        PER_EIGHT  # vecs in eight entries

cdef struct Sum:
    vec[4] parts  # of which PER_EIGHT are used


cdef inline Sum new_sum() noexcept nogil:
    cdef Sum total
    cdef int part
    for part in range(PER_EIGHT):
        total.parts[part] = splat(0)
    return total


cdef inline double finish(Sum total) noexcept nogil:
    cdef double[8] x
    cdef int part
    for part in range(PER_EIGHT):
        memcpy(x + part * LANES, &total.parts[part], sizeof(vec))
    return ((x[0] + x[4]) + (x[2] + x[6])) + ((x[1] + x[5]) + (x[3] + x[7]))


cdef inline void assign(vec* out, const vec* x, Py_ssize_t n_vecs) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n_vecs):
        out[i] = x[i] + splat(0)  # a plain copy would become a call, which short vectors feel


cdef inline double inner_product(const vec* x, const vec* y, Py_ssize_t n_vecs) noexcept nogil:
    cdef Sum total = new_sum()
    cdef Py_ssize_t eight, part, i
    for eight in range(n_vecs // PER_EIGHT):
        for part in range(PER_EIGHT):
            i = eight * PER_EIGHT + part
            total.parts[part] += x[i] * y[i]
    return finish(total)


cdef inline double squared_length(const vec* x, Py_ssize_t n_vecs) noexcept nogil:
    return inner_product(x, x, n_vecs)


cdef inline void combine_block(
    vec* out, const vec* rows, const double* weights, Py_ssize_t n_rows, Py_ssize_t n_vecs,
    int width,
) noexcept nogil:
    cdef vec[8] totals
    cdef Py_ssize_t row
    cdef int i
    for i in range(width):
        totals[i] = splat(0)
    for row in range(n_rows):
        for i in range(width):
            totals[i] += splat(weights[row]) * rows[row * n_vecs + i]
    for i in range(width):
        out[i] = totals[i]


cdef void combine_rows(
    vec* out, const vec* rows, const double* weights, Py_ssize_t n_rows, Py_ssize_t n_vecs
) noexcept nogil:
    """out = weights @ rows, in blocks of columns whose totals stay in registers."""
    cdef Py_ssize_t i = 0
    while n_vecs - i >= 8:
        combine_block(out + i, rows + i, weights, n_rows, n_vecs, 8)
        i += 8
    if n_vecs - i >= 4:
        combine_block(out + i, rows + i, weights, n_rows, n_vecs, 4)
        i += 4
    if n_vecs - i == 3:
        combine_block(out + i, rows + i, weights, n_rows, n_vecs, 3)
    elif n_vecs - i == 2:
        combine_block(out + i, rows + i, weights, n_rows, n_vecs, 2)
    elif n_vecs - i == 1:
        combine_block(out + i, rows + i, weights, n_rows, n_vecs, 1)
