# Sums and maxima along the rows or the columns, and recurrences. Needs maps.pxi.

from priory._core.simd cimport lane_sum


cdef inline vec neutral(Code code) noexcept nogil:
    return splat(-libm.INFINITY if code == MAX else 0)


cdef inline vec take_in(Code code, vec total, vec a, vec b) noexcept nogil:
    if code == MAX:
        return larger(total, a)
    elif code == SUM_PRODUCTS:
        return total + a * b
    elif code == SUM_TIMES:
        return total + times(a, b)
    return total + a


cdef inline double largest_lane(vec x) noexcept nogil:
    cdef double[LANES] lanes
    cdef int lane
    store(lanes, x)
    for lane in range(1, LANES):
        if lanes[lane] > lanes[0] or libm.isnan(lanes[lane]):
            lanes[0] = lanes[lane]
    return lanes[0]


cdef inline double reduce_block(
    Code code, Matrix a, Matrix b, Py_ssize_t m, Py_ssize_t n
) noexcept nogil:
    """Reduce every entry. There are four running totals, so that no addition waits on the last."""
    cdef vec[4] totals
    cdef vec repeated_a, repeated_b, last
    cdef Stream from_a, from_b
    cdef Py_ssize_t row, left
    cdef int i
    for i in range(4):
        totals[i] = neutral(code)
    for row in range(m):
        from_a, from_b = row_stream(a, row, &repeated_a), row_stream(b, row, &repeated_b)
        left = n
        while left > 4 * LANES:
            for i in range(4):
                totals[i] = take_in(code, totals[i], advance(&from_a), advance(&from_b))
            left -= 4 * LANES
        for i in range(3):
            if left > LANES:
                totals[i] = take_in(code, totals[i], advance(&from_a), advance(&from_b))
                left -= LANES
        last = take_in(code, totals[3], advance(&from_a), advance(&from_b))
        totals[3] = keep_first(last, left, totals[3])
    if code == MAX:
        return largest_lane(larger(larger(totals[0], totals[1]), larger(totals[2], totals[3])))
    return lane_sum((totals[0] + totals[1]) + (totals[2] + totals[3]))


cdef inline vec vector_at(Matrix a, Py_ssize_t row, Py_ssize_t column) noexcept nogil:
    if a.column_stride == 0:
        return splat(entry_at(a, row, 0)[0])
    return load(a.entries + row * a.row_stride + column)


cdef inline void reduce_rows(
    Code code, double* out, Matrix a, Matrix b, Py_ssize_t m, Py_ssize_t n, bint accumulate
) noexcept nogil:
    """Reduce each column."""
    cdef vec total
    cdef Py_ssize_t row, column = 0
    while column < n:
        total = load(out + column) if accumulate else neutral(code)
        for row in range(m):
            total = take_in(code, total, vector_at(a, row, column), vector_at(b, row, column))
        store_up_to(out + column, total, n - column)
        column += LANES


cdef inline void reduce_as(
    Code code, const Matrix* x, Py_ssize_t m, Py_ssize_t n, bint accumulate
) noexcept nogil:
    cdef Py_ssize_t row, height = m if x[0].row_stride == 0 else 1
    cdef Matrix a, b
    cdef double* out
    cdef double total
    for row in range(1 if x[0].row_stride == 0 else m):
        out, a, b = entry_at(x[0], row, 0), submatrix(x[1], row, 0), submatrix(x[2], row, 0)
        if x[0].column_stride != 0:
            reduce_rows(code, out, a, b, height, n, accumulate)
            continue
        # The two products differ only where the plain one is NaN, so that is tried first.
        total = reduce_block(SUM_PRODUCTS if code == SUM_TIMES else code, a, b, height, n)
        if code == SUM_TIMES and libm.isnan(total):
            total = reduce_block(SUM_TIMES, a, b, height, n)
        if not accumulate:
            out[0] = total
        elif code != MAX:
            out[0] += total
        elif total > out[0] or libm.isnan(total):
            out[0] = total


cdef void reduce_matrices(
    Code code, const Matrix* x, Py_ssize_t m, Py_ssize_t n, bint accumulate
) noexcept nogil:
    if code == SUM:
        reduce_as(SUM, x, m, n, accumulate)
    elif code == MAX:
        reduce_as(MAX, x, m, n, accumulate)
    elif code == SUM_PRODUCTS:
        reduce_as(SUM_PRODUCTS, x, m, n, accumulate)
    else:
        reduce_as(SUM_TIMES, x, m, n, accumulate)


cdef inline void running_sums(Matrix out, Matrix b, Py_ssize_t n) noexcept nogil:
    """Along the first row. Four entries are added up apart, and only then to the running total."""
    cdef double total = 0, part
    cdef Py_ssize_t i, column = 0
    while column + 4 <= n:
        part = 0
        for i in range(column, column + 4):
            part += entry_at(b, 0, i)[0]
            entry_at(out, 0, i)[0] = total + part
        total += part
        column += 4
    for i in range(column, n):
        total += entry_at(b, 0, i)[0]
        entry_at(out, 0, i)[0] = total


cdef void recur(Matrix out, Matrix a, Matrix b, Py_ssize_t m, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t row, column
    cdef double state, factor, offset, following
    for row in range(m):
        if a.column_stride == 0 and entry_at(a, row, 0)[0] == 1:
            running_sums(submatrix(out, row, 0), submatrix(b, row, 0), n)
            continue
        state = entry_at(b, row, 0)[0]
        entry_at(out, row, 0)[0] = state
        for column in range(1, n):
            factor, offset = entry_at(a, row, column)[0], entry_at(b, row, column)[0]
            following = factor * state + offset
            if libm.isnan(following):
                following = scalar_times(factor, state) + offset
            state = following
            entry_at(out, row, column)[0] = state
