# Copies and products of matrices of float64.
#
# A product is summed in blocks that fit the CPU's registers, and a large one is first cut to fit
# its caches (Goto and van de Geijn 2008, "Anatomy of high-performance matrix multiplication").
# Up to LANES - 1 entries past the end of a row may be read, but never reach a result.
#
# Needs lanes.pxi.

from priory._core.simd cimport LANES, splat, transpose, vec

cdef extern from "simd.h" nogil:
    vec pair_sums(vec a, vec b)

cdef extern from *:
    """
    #define BLOCK_WIDTH (VECTOR_REGISTERS == 32 ? 4 : 2)
    #define PANEL_WIDTH (VECTOR_BYTES == 64 ? 32 : 16)
    #define PANEL_VECTORS (32768 / VECTOR_BYTES)
    #define PANEL_DEPTH (PANEL_VECTORS * LANES / PANEL_WIDTH)
    """
    enum:
        BLOCK_WIDTH    # a block's sums take 24 of 32 registers, or 12 of 16
        PANEL_WIDTH    # the columns of b that are packed at a time
        PANEL_DEPTH    # and the rows
        PANEL_VECTORS  # 32 KB, for the first-level cache
    void prefetch "__builtin_prefetch"(const void* address) nogil

cdef enum:
    BLOCK_HEIGHT = 6
    PANEL_HEIGHT = 384  # the rows of a that stay in the second-level cache while panels pass
    ROWS_TO_PACK = 24   # with fewer rows in a, packing b costs more than it saves
    STREAMS = 16        # the rows of an unpacked b that the CPU can fetch ahead in at once

cdef struct Matrix:  # entry (row, column) is entries[row * row_stride + column * column_stride]
    double* entries
    Py_ssize_t row_stride, column_stride

cdef enum Update:  # what a product does to `out`
    OVERWRITE
    INCREASE
    DECREASE

cdef struct MatrixProduct:  # of a (m, k) and b (k, n)
    Matrix out, a, b
    Py_ssize_t m, n, k
    Update update


cdef inline double* entry_at(Matrix a, Py_ssize_t row, Py_ssize_t column) noexcept nogil:
    return a.entries + row * a.row_stride + column * a.column_stride


cdef inline Matrix submatrix(Matrix a, Py_ssize_t row, Py_ssize_t column) noexcept nogil:
    return Matrix(entry_at(a, row, column), a.row_stride, a.column_stride)


cdef inline Matrix transposed(Matrix a) noexcept nogil:
    return Matrix(a.entries, a.column_stride, a.row_stride)


cdef inline void store_up_to(double* address, vec x, Py_ssize_t count) noexcept nogil:
    if count >= LANES:
        store(address, x)
    else:
        store_first(address, x, count)


cdef inline void put_lanes(double* out, vec x, Py_ssize_t count, bint accumulate) noexcept nogil:
    store_up_to(out, load(out) + x if accumulate else x, count)


cdef inline void copy_transposed_block(
    Matrix out, Matrix a, Py_ssize_t m, Py_ssize_t n, bint accumulate
) noexcept nogil:
    """At most LANES rows and columns, from contiguous columns to contiguous rows."""
    cdef vec[LANES] block
    cdef int i
    for i in range(LANES):
        block[i] = load(a.entries + i * a.column_stride) if i < n else splat(0)
    transpose(block)
    for i in range(LANES):
        if i < m:
            put_lanes(out.entries + i * out.row_stride, block[i], n, accumulate)


cdef inline void copy_row(double* out, Matrix a, Py_ssize_t n, bint accumulate) noexcept nogil:
    """From a row whose stride is 0 or 1."""
    cdef Py_ssize_t column = 0
    cdef vec first = splat(a.entries[0])
    cdef bint is_fill = a.column_stride == 0
    while column + LANES <= n:
        put_lanes(out + column, first if is_fill else load(a.entries + column), LANES, accumulate)
        column += LANES
    if column < n:
        put_lanes(
            out + column, first if is_fill else load(a.entries + column), n - column, accumulate
        )


cdef inline void copy_entries(
    Matrix out, Matrix a, Py_ssize_t m, Py_ssize_t n, bint accumulate
) noexcept nogil:
    cdef Py_ssize_t row, column
    for row in range(m):
        for column in range(n):
            if accumulate:
                entry_at(out, row, column)[0] += entry_at(a, row, column)[0]
            else:
                entry_at(out, row, column)[0] = entry_at(a, row, column)[0]


cdef void copy_in_lanes(
    Matrix out, Matrix a, Py_ssize_t m, Py_ssize_t n, bint accumulate
) noexcept nogil:
    cdef Py_ssize_t row, column
    cdef Matrix to, source
    if n == 1 or (m > 1 and out.column_stride != 1):
        out, a = transposed(out), transposed(a)
        m, n = n, m
    if out.row_stride == n * out.column_stride and a.row_stride == n * a.column_stride:
        m, n = 1, m * n
    if out.column_stride == 1 and 0 <= a.column_stride <= 1:
        for row in range(m):
            copy_row(entry_at(out, row, 0), submatrix(a, row, 0), n, accumulate)
    elif out.column_stride == 1 and a.row_stride == 1 and m > 1:
        for row from 0 <= row < m by LANES:
            for column from 0 <= column < n by LANES:
                to, source = submatrix(out, row, column), submatrix(a, row, column)
                if row + LANES <= m and column + LANES <= n:
                    copy_transposed_block(to, source, LANES, LANES, accumulate)
                else:
                    copy_transposed_block(to, source, m - row, n - column, accumulate)
    else:
        copy_entries(out, a, m, n, accumulate)


cdef inline void copy_matrix(
    Matrix out, Matrix a, Py_ssize_t m, Py_ssize_t n, bint accumulate
) noexcept nogil:
    """out (m, n) = a, or += a. Any strides."""
    if m == 1 and n <= 4:
        copy_entries(out, a, 1, n, accumulate)
    else:
        copy_in_lanes(out, a, m, n, accumulate)


cdef inline void fill_matrix(Matrix out, double value, Py_ssize_t m, Py_ssize_t n) noexcept nogil:
    copy_in_lanes(out, Matrix(&value, 0, 0), m, n, False)


cdef inline void broadcast_block(
    const MatrixProduct* product, Py_ssize_t first_row, Py_ssize_t column, int height, int width
) noexcept nogil:
    """`height` rows and `width` vectors of the product, with rows of b in the lanes."""
    cdef Matrix a = submatrix(product.a, first_row, 0)
    cdef const double* b = product.b.entries + column
    cdef Py_ssize_t _, stride = product.out.row_stride
    cdef Py_ssize_t in_last = product.n - column - (width - 1) * LANES
    cdef double* out = product.out.entries + first_row * stride + column
    cdef vec[BLOCK_HEIGHT][8] total
    cdef vec factor
    cdef int row, vector
    for row in range(height):
        for vector in range(width):
            total[row][vector] = splat(0)
    if product.k == PANEL_DEPTH:  # In a large product, `out` is far from the caches.
        for row in range(height):
            for vector in range(width):
                prefetch(out + row * stride + vector * LANES)
    for _ in range(product.k):
        for row in range(height):
            factor = splat(a.entries[row * a.row_stride])
            for vector in range(width):
                total[row][vector] += factor * load(b + vector * LANES)
        a.entries += a.column_stride
        b += product.b.row_stride
    if product.update != OVERWRITE:
        factor = splat(1 if product.update == INCREASE else -1)
        for row in range(height):
            for vector in range(width):
                total[row][vector] = (
                    load(out + row * stride + vector * LANES) + factor * total[row][vector]
                )
    for row in range(height):
        for vector in range(width - 1):
            store(out + row * stride + vector * LANES, total[row][vector])
        store_up_to(out + row * stride + (width - 1) * LANES, total[row][width - 1], in_last)


cdef inline int add_pairs(vec* x, int count) noexcept nogil:
    """Adds neighbouring lanes of `count` vectors, and returns how many the sums fill."""
    cdef int i
    for i in range((count + 1) // 2):
        x[i] = pair_sums(x[2 * i], x[min(2 * i + 1, count - 1)])
    return (count + 1) // 2


cdef inline void dot_block(
    const MatrixProduct* product, Py_ssize_t first_row, Py_ssize_t first_column, int height,
    int width,
) noexcept nogil:
    """`height` rows and `width` columns of the product, with the summed index in the lanes."""
    cdef const double* a = entry_at(product.a, first_row, 0)
    cdef const double* b = entry_at(product.b, 0, first_column)
    cdef Py_ssize_t a_stride = product.a.row_stride, b_stride = product.b.column_stride
    cdef Py_ssize_t i, last = (product.k - 1) // LANES * LANES, stride = product.out.row_stride
    cdef double* out = product.out.entries + first_row * stride + first_column
    cdef vec[BLOCK_HEIGHT * BLOCK_WIDTH] total  # total[row * width + column]
    cdef double[BLOCK_HEIGHT * BLOCK_WIDTH] sums
    cdef double sign = -1 if product.update == DECREASE else 1
    cdef int row, column, count
    for row in range(height):  # The last vector, which may not be full, starts the sums.
        for column in range(width):
            total[row * width + column] = (
                keep_first(load(a + row * a_stride + last), product.k - last, splat(0))
                * keep_first(load(b + column * b_stride + last), product.k - last, splat(0))
            )
    for i from 0 <= i < last by LANES:
        for row in range(height):
            for column in range(width):
                total[row * width + column] += (
                    load(a + row * a_stride + i) * load(b + column * b_stride + i)
                )
    count = add_pairs(total, height * width)
    if LANES >= 4:
        count = add_pairs(total, count)
    if LANES == 8:
        count = add_pairs(total, count)
    for i in range(count):
        store(sums + i * LANES, total[i])
    if product.update != OVERWRITE:
        for row in range(height):
            for column in range(width):
                i = row * width + column
                sums[i] = out[row * stride + column] + sign * sums[i]
    for row in range(height):
        for column in range(width):
            out[row * stride + column] = sums[row * width + column]


cdef inline void multiply_rows(
    const MatrixProduct* product, Py_ssize_t row, int height, bint by_dots
) noexcept nogil:
    """`height` rows of the product in the widest blocks that fit. The last two are constants."""
    cdef Py_ssize_t column = 0, n = product.n
    cdef int widest = BLOCK_WIDTH
    if height <= 2:
        widest = 8 // height  # eight sums at once hide the latency of a multiply-add
    if by_dots:
        while n - column >= BLOCK_WIDTH:
            dot_block(product, row, column, height, BLOCK_WIDTH)
            column += BLOCK_WIDTH
        while column < n:
            dot_block(product, row, column, height, 1)
            column += 1
        return
    while n - column > (widest - 1) * LANES:
        broadcast_block(product, row, column, height, widest)
        column += widest * LANES
    if widest > 4 and n - column > 3 * LANES:
        broadcast_block(product, row, column, height, 4)
        column += 4 * LANES
    if widest > 2 and n - column > 2 * LANES:
        broadcast_block(product, row, column, height, 3)
    elif widest > 2 and n - column > LANES:
        broadcast_block(product, row, column, height, 2)
    elif n > column:
        broadcast_block(product, row, column, height, 1)


cdef inline void multiply_band(
    const MatrixProduct* product, Py_ssize_t row, Py_ssize_t height, bint by_dots
) noexcept nogil:
    """Turns the height into a constant."""
    if height == 1:
        multiply_rows(product, row, 1, by_dots)
    elif height == 2:
        multiply_rows(product, row, 2, by_dots)
    elif height == 3:
        multiply_rows(product, row, 3, by_dots)
    elif height == 4:
        multiply_rows(product, row, 4, by_dots)
    elif height == 5:
        multiply_rows(product, row, 5, by_dots)
    else:
        multiply_rows(product, row, BLOCK_HEIGHT, by_dots)


cdef void broadcast_band(
    const MatrixProduct* product, Py_ssize_t row, Py_ssize_t height
) noexcept nogil:
    multiply_band(product, row, height, False)


cdef void dot_band(const MatrixProduct* product, Py_ssize_t row, Py_ssize_t height) noexcept nogil:
    multiply_band(product, row, height, True)


cdef inline void multiply_in_bands(const MatrixProduct* product, bint by_dots) noexcept nogil:
    cdef Py_ssize_t height, row = 0
    while row < product.m:
        height = product.m - row
        if height > BLOCK_HEIGHT:  # The last two bands share their rows: a thin one is slow.
            height = min(height // 2, <Py_ssize_t>BLOCK_HEIGHT)
        if by_dots:
            dot_band(product, row, height)
        else:
            broadcast_band(product, row, height)
        row += height


cdef void multiply_in_panels(const MatrixProduct* whole) noexcept nogil:
    """Copies b, a panel at a time, to contiguous rows, and multiplies many rows of a by each."""
    cdef vec[PANEL_VECTORS] panel
    cdef MatrixProduct part
    cdef Py_ssize_t row, column, i, j
    part.b = Matrix(<double*>panel, PANEL_WIDTH, 1)
    for row from 0 <= row < whole.m by PANEL_HEIGHT:
        part.m = min(whole.m - row, <Py_ssize_t>PANEL_HEIGHT)
        for i from 0 <= i < whole.k by PANEL_DEPTH:
            part.k = min(whole.k - i, <Py_ssize_t>PANEL_DEPTH)
            part.a = submatrix(whole.a, row, i)
            part.update = INCREASE if i > 0 and whole.update == OVERWRITE else whole.update
            for column from 0 <= column < whole.n by PANEL_WIDTH:
                part.n = min(whole.n - column, <Py_ssize_t>PANEL_WIDTH)
                part.out = submatrix(whole.out, row, column)
                if part.n % LANES:  # What was on the stack may be subnormal, which is slow.
                    for j in range(part.k):
                        panel[(j * PANEL_WIDTH + part.n) // LANES] = splat(0)
                copy_in_lanes(part.b, submatrix(whole.b, i, column), part.k, part.n, False)
                multiply_in_bands(&part, False)


cdef void multiply_in_streams(const MatrixProduct* whole) noexcept nogil:
    """Reads a large b along its rows, a few at a time."""
    cdef MatrixProduct part = whole[0]
    cdef Py_ssize_t i
    for i from 0 <= i < whole.k by STREAMS:
        part.k = min(whole.k - i, <Py_ssize_t>STREAMS)
        part.a = submatrix(whole.a, 0, i)
        part.b = submatrix(whole.b, i, 0)
        multiply_in_bands(&part, False)
        if part.update == OVERWRITE:
            part.update = INCREASE


cdef void run_product(MatrixProduct* p) noexcept nogil:
    """Chooses a method from the sizes and strides. May leave `p` transposed."""
    cdef bint by_dots = (
        p.a.column_stride == 1 and p.b.row_stride == 1 and (p.n == 1 or p.b.column_stride != 1)
    )
    cdef bint has_contiguous_columns = p.a.row_stride == 1 and p.out.row_stride == 1
    cdef Py_ssize_t size_of_b
    # Dot products share more loads down a column of `out`, and broadcasts fill lanes along a row.
    if (by_dots and p.m == 1) or (not by_dots and p.n == 1 and has_contiguous_columns):
        p.out, p.a, p.b = transposed(p.out), transposed(p.b), transposed(p.a)
        p.m, p.n = p.n, p.m
    size_of_b = p.k * p.n
    if by_dots:
        if p.m >= ROWS_TO_PACK and p.n >= 2 * LANES:
            multiply_in_panels(p)
        else:
            multiply_in_bands(p, True)
    elif p.m >= ROWS_TO_PACK and p.k > STREAMS and size_of_b > PANEL_DEPTH * PANEL_WIDTH:
        multiply_in_panels(p)
    elif size_of_b > PANEL_DEPTH * PANEL_HEIGHT and p.n > PANEL_WIDTH:
        multiply_in_streams(p)
    else:
        multiply_in_bands(p, False)


cdef inline void multiply_matrices(
    Matrix out, Matrix a, Matrix b, Py_ssize_t m, Py_ssize_t n, Py_ssize_t k, bint accumulate
) noexcept nogil:
    """out (m, n) = a (m, k) @ b (k, n), or += it.

    Unless n is 1, the rows of `out` are contiguous, and so are either the rows of b, or both the
    rows of a and the columns of b.
    """
    cdef Update update = INCREASE if accumulate else OVERWRITE
    cdef MatrixProduct product = MatrixProduct(out, a, b, m, n, k, update)
    run_product(&product)


cdef inline void subtract_product(
    Matrix out, Matrix a, Matrix b, Py_ssize_t m, Py_ssize_t n, Py_ssize_t k
) noexcept nogil:
    """out -= a @ b, laid out as for multiply_matrices."""
    cdef MatrixProduct product = MatrixProduct(out, a, b, m, n, k, DECREASE)
    run_product(&product)
