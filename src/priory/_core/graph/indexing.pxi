# Gathers and scatters.
#
# An index is a float to which 2^52 has been added, which leaves the whole number in its low bits.
# Each is checked as it is used. Where `runs` is a row and not one repeated number, it says for how
# many entries the index stays the same, and such a segment is done in vectors.
#
# Needs lanes.pxi and products.pxi.

from libc cimport math as libm
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from priory._core.simd cimport LANES, lane_sum, splat, vec


cdef inline uint64_t index_at(Matrix index, Py_ssize_t column) noexcept nogil:
    """A negative index, or NaN, comes out too large for any table."""
    cdef uint64_t bits = 0
    memcpy(&bits, entry_at(index, 0, column), sizeof(bits))
    return bits - 0x4330000000000000ULL


cdef inline Py_ssize_t run_at(Matrix runs, Py_ssize_t column, Py_ssize_t n) noexcept nogil:
    return 1 + min(index_at(runs, column) - 1, <uint64_t>(n - column - 1))


cdef inline double looked_up(Matrix table, uint64_t position, uint64_t length) noexcept nogil:
    return entry_at(table, 0, position)[0] if position < length else libm.NAN


cdef void gather(const Matrix* x, Py_ssize_t m, Py_ssize_t n, uint64_t length) noexcept nogil:
    cdef Matrix out, table, index = x[2], runs = x[3]
    cdef Py_ssize_t row, column, end
    cdef vec entry
    for row in range(m):
        out, table = submatrix(x[0], row, 0), submatrix(x[1], row, 0)
        if runs.column_stride == 0 or out.column_stride != 1:
            for column in range(n):
                entry_at(out, 0, column)[0] = looked_up(table, index_at(index, column), length)
            continue
        end = 0
        while end < n:
            column = end
            end += run_at(runs, column, n)
            entry = splat(looked_up(table, index_at(index, column), length))
            while column < end:  # the next segment overwrites what spills into it
                store_up_to(out.entries + column, entry, n - column)
                column += LANES


cdef void scatter(const Matrix* x, Py_ssize_t m, Py_ssize_t n, uint64_t length) noexcept nogil:
    cdef Matrix table, values, index = x[2], runs = x[3]
    cdef Py_ssize_t row, column, end
    cdef uint64_t position
    cdef vec total
    for row in range(m):
        table, values = submatrix(x[0], row, 0), submatrix(x[1], row, 0)
        if runs.column_stride == 0 or values.column_stride != 1:
            for column in range(n):
                position = index_at(index, column)
                if position < length:
                    entry_at(table, 0, position)[0] += entry_at(values, 0, column)[0]
            continue
        end = 0
        while end < n:
            column, total = end, splat(0)
            position = index_at(index, column)
            end += run_at(runs, column, n)
            while column + LANES < end:
                total += load(values.entries + column)
                column += LANES
            total += keep_first(load(values.entries + column), end - column, splat(0))
            if position < length:
                entry_at(table, 0, position)[0] += lane_sum(total)
