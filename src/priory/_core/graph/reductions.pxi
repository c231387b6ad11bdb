# Sums and maxima along the rows or the columns, and recurrences.
#
# Needs instruction.pxi, lanes.pxi, logarithm.pxi, maps.pxi and products.pxi.

from libc cimport math as libm

from priory._core.simd cimport LANES, at_least, lane_sum, splat, vec

cdef enum:
    MOST_STATES = 8
    MOST_FACTORS = 64  # in a product that stands for a sum of logs; each adds a rounding error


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


cdef inline vec joined(Code code, vec a, vec b) noexcept nogil:
    return larger(a, b) if code == MAX else a + b


cdef inline double largest_lane(vec x) noexcept nogil:
    cdef double[LANES] lanes
    cdef int lane
    store(lanes, x)
    for lane in range(1, LANES):
        if lanes[lane] > lanes[0] or libm.isnan(lanes[lane]):
            lanes[0] = lanes[lane]
    return lanes[0]


cdef inline Row row_of(Matrix a, Py_ssize_t row) noexcept nogil:
    return Row(entry_at(a, row, 0), a.column_stride == 0)


cdef inline vec reduce_row(Code code, vec total, Row a, Row b, Py_ssize_t n) noexcept nogil:
    """Take a row into the lanes of a total. A long one has four, so that no addition waits."""
    cdef vec[4] totals
    cdef Py_ssize_t i, column = 0
    if n > 4 * LANES:
        for i in range(4):
            totals[i] = neutral(code)
        while n - column > 4 * LANES:
            for i in range(4):
                totals[i] = take_in(code, totals[i], vector_at(a, column), vector_at(b, column))
                column += LANES
        totals[0] = joined(code, totals[0], totals[1])
        total = joined(code, total, joined(code, totals[0], joined(code, totals[2], totals[3])))
    while n - column > LANES:
        total = take_in(code, total, vector_at(a, column), vector_at(b, column))
        column += LANES
    totals[0] = take_in(code, total, vector_at(a, column), vector_at(b, column))
    return keep_first(totals[0], n - column, total)


cdef inline double reduce_block(
    Code code, Matrix a, Matrix b, Py_ssize_t m, Py_ssize_t n
) noexcept nogil:
    cdef vec total = neutral(code)
    cdef Py_ssize_t row
    for row in range(m):
        total = reduce_row(code, total, row_of(a, row), row_of(b, row), n)
    return largest_lane(total) if code == MAX else lane_sum(total)


cdef double sum_times(Matrix a, Matrix b, Py_ssize_t m, Py_ssize_t n) noexcept nogil:
    return reduce_block(SUM_TIMES, a, b, m, n)


cdef double sum_softplus(Matrix x, Matrix decayed, Py_ssize_t m, Py_ssize_t n) noexcept nogil:
    """Add up max(x, 0) + log(1 + e), with one logarithm for a whole product of the 1 + e.

    The product is held less 1, so that small terms keep their digits.
    """
    cdef vec zero = splat(0), total = zero, excess = zero, e, ramp
    cdef Py_ssize_t row, column, n_factors = 0
    for row in range(m):
        column = 0
        while column < n:
            ramp = at_least(vector_at(row_of(x, row), column), zero)
            e = vector_at(row_of(decayed, row), column)
            if n - column < LANES:
                ramp, e = keep_first(ramp, n - column, zero), keep_first(e, n - column, zero)
            if n_factors == MOST_FACTORS:
                total += vlog1p(excess)
                excess, n_factors = zero, 0
            total += ramp
            excess = excess * (splat(1) + e) + e
            column += LANES
            n_factors += 1
    return lane_sum(total + vlog1p(excess))


cdef inline void reduce_to_number(
    Code code, double* out, Matrix a, Matrix b, Py_ssize_t m, Py_ssize_t n, bint accumulate
) noexcept nogil:
    cdef double total
    if code == MAX:
        total = reduce_block(MAX, a, b, m, n)
        if not accumulate or total > out[0] or libm.isnan(total):
            out[0] = total
        return
    if code == SUM:
        total = reduce_block(SUM, a, b, m, n)
    elif code == SUM_SOFTPLUS:
        total = sum_softplus(a, b, m, n)
    else:  # the two products differ only where the plain one is NaN, so that is tried first
        total = reduce_block(SUM_PRODUCTS, a, b, m, n)
        if code == SUM_TIMES and libm.isnan(total):
            total = sum_times(a, b, m, n)
    out[0] = out[0] + total if accumulate else total


cdef inline void reduce_columns(
    Code code, double* out, Matrix a, Matrix b, Py_ssize_t m, Py_ssize_t n, bint accumulate
) noexcept nogil:
    cdef vec total
    cdef Py_ssize_t row, column = 0
    while column < n:
        total = load(out + column) if accumulate else neutral(code)
        for row in range(m):
            total = take_in(
                code, total, vector_at(row_of(a, row), column), vector_at(row_of(b, row), column)
            )
        store_up_to(out + column, total, n - column)
        column += LANES


cdef void reduce_matrices(
    Code code, const Matrix* x, Py_ssize_t m, Py_ssize_t n, bint accumulate
) noexcept nogil:
    cdef Py_ssize_t row, n_rows_out = m, height = 1
    cdef Matrix a, b
    cdef double* out
    if x[0].row_stride == 0:  # all the rows reduce to one
        n_rows_out = 1
        height = m
    for row in range(n_rows_out):
        out = entry_at(x[0], row, 0)
        a, b = submatrix(x[1], row, 0), submatrix(x[2], row, 0)
        if x[0].column_stride == 0 or n == 1:
            reduce_to_number(code, out, a, b, height, n, accumulate)
        elif code == SUM:
            reduce_columns(SUM, out, a, b, height, n, accumulate)
        elif code == MAX:
            reduce_columns(MAX, out, a, b, height, n, accumulate)
        elif code == SUM_PRODUCTS:
            reduce_columns(SUM_PRODUCTS, out, a, b, height, n, accumulate)
        else:
            reduce_columns(SUM_TIMES, out, a, b, height, n, accumulate)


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


cdef inline void recur_states(Matrix out, Matrix a, Matrix b, int m, Py_ssize_t n) noexcept nogil:
    cdef double[MOST_STATES] states, following
    cdef Py_ssize_t column
    cdef int i, j
    for i in range(m):
        states[i] = entry_at(b, i, 0)[0]
        entry_at(out, i, 0)[0] = states[i]
    for column in range(1, n):
        for i in range(m):
            following[i] = entry_at(b, i, column)[0]
            for j in range(m):
                following[i] += scalar_times(entry_at(a, i * m + j, column)[0], states[j])
        for i in range(m):
            states[i] = following[i]
            entry_at(out, i, column)[0] = states[i]


cdef void recur_coupled(Matrix out, Matrix a, Matrix b, int m, Py_ssize_t n) noexcept nogil:
    """With a constant number of states, they stay in registers."""
    if m == 2:
        recur_states(out, a, b, 2, n)
    elif m == 3:
        recur_states(out, a, b, 3, n)
    else:
        recur_states(out, a, b, m, n)
