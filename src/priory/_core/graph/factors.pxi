# Factorisations and solves (Golub and Van Loan 2013, "Matrix Computations", chapters 3 and 4).
#
# Each works directly on a *leaf* of a few rows or columns, and leaves the rest of its arithmetic to
# the matrix product. Rows are contiguous unless a function says otherwise.
#
# Needs lanes.pxi and products.pxi.

from libc.math cimport INFINITY, NAN, fabs, log, sqrt
from libc.string cimport memset

from priory._core.simd cimport LANES, splat, vec

cdef enum:
    LEAF = 8
    CHOLESKY_BAND = 96  # enough rows to repay the packing of a product's panels


cdef inline Py_ssize_t first_half(Py_ssize_t n) noexcept nogil:
    """About half of an n above LEAF, in whole leaves."""
    return (n + LEAF) // (2 * LEAF) * LEAF


cdef inline void substitute(
    double* b, Py_ssize_t stride, Matrix a, const double* reciprocals, Py_ssize_t n,
    Py_ssize_t n_columns, bint is_vector,
) noexcept nogil:
    """Forward substitution in a leaf, for the first LANES columns of b or fewer.

    The loops have constant bounds so that they unroll, and x stays in registers.
    """
    cdef vec[LEAF] x
    cdef int row, i
    for row in range(LEAF):
        x[row] = splat(0)
    for row in range(LEAF):
        if row == n:
            break
        x[row] = splat(b[row * stride]) if is_vector else load(b + row * stride)
        for i in range(LEAF):
            if i < row:
                x[row] -= splat(entry_at(a, row, i)[0]) * x[i]
        x[row] *= splat(reciprocals[row])
    for row in range(LEAF):
        if row == n:
            break
        if is_vector:
            b[row * stride] = first_lane(x[row])
        else:
            store_up_to(b + row * stride, x[row], n_columns)


cdef inline void solve_leaf(
    Matrix b, Matrix a, Py_ssize_t n, Py_ssize_t m, bint lower, bint unit_diagonal
) noexcept nogil:
    cdef double[LEAF] reciprocals
    cdef Py_ssize_t row, column
    if not lower:  # Read backwards, an upper triangle is a lower one.
        a = Matrix(entry_at(a, n - 1, n - 1), -a.row_stride, -a.column_stride)
        b = Matrix(entry_at(b, n - 1, 0), -b.row_stride, 1)
    for row in range(n):
        reciprocals[row] = 1 if unit_diagonal else 1 / entry_at(a, row, row)[0]
    if m == 1:
        substitute(b.entries, b.row_stride, a, reciprocals, n, 1, True)
    else:
        for column from 0 <= column < m by LANES:
            substitute(b.entries + column, b.row_stride, a, reciprocals, n, m - column, False)


cdef void solve_by_halves(
    Matrix b, Matrix a, Py_ssize_t n, Py_ssize_t m, bint lower, bint unit_diagonal
) noexcept nogil:
    """Solves for one half of the unknowns, takes them out of the other, and solves for that."""
    if n <= LEAF:
        solve_leaf(b, a, n, m, lower, unit_diagonal)
        return
    cdef Py_ssize_t half = first_half(n), rest = n - half
    cdef Matrix bottom = submatrix(b, half, 0), corner = submatrix(a, half, half)
    if lower:
        solve_by_halves(b, a, half, m, lower, unit_diagonal)
        subtract_product(bottom, submatrix(a, half, 0), b, rest, m, half)
        solve_by_halves(bottom, corner, rest, m, lower, unit_diagonal)
    else:
        solve_by_halves(bottom, corner, rest, m, lower, unit_diagonal)
        subtract_product(b, submatrix(a, 0, half), bottom, half, m, rest)
        solve_by_halves(b, a, half, m, lower, unit_diagonal)


cdef inline void solve_triangular(
    Matrix b, Matrix a, Py_ssize_t n, Py_ssize_t m, bint lower
) noexcept nogil:
    """b (n, m) becomes inverse(a) @ b. Reads one triangle of a, which has any strides."""
    solve_by_halves(b, a, n, m, lower, False)


cdef void mirror_lower(Matrix a, Py_ssize_t n) noexcept nogil:
    """Copies the lower triangle to the upper. Any strides."""
    cdef Py_ssize_t first, end, row, column
    for first from 0 <= first < n by LEAF:
        end = min(first + LEAF, n)
        for row in range(first, end):
            for column in range(first, row):
                entry_at(a, column, row)[0] = entry_at(a, row, column)[0]
        if end < n:
            copy_matrix(
                submatrix(a, first, end), transposed(submatrix(a, end, first)), LEAF, n - end, False
            )


cdef inline bint cholesky_leaf(Matrix u, Py_ssize_t n) noexcept nogil:
    """The upper triangle becomes the U of U.T @ U. Returns whether it was positive definite.

    Whole rows are updated, which leaves nothing of use below the diagonal.
    """
    cdef double[LEAF][LEAF] rows  # a copy, as a load is slow after a store to only some lanes
    cdef Py_ssize_t row, i
    cdef int column
    cdef double pivot
    cdef vec factor
    for row in range(n):
        for column from 0 <= column < LEAF by LANES:
            store(&rows[row][column], load(entry_at(u, row, column)) if column < n else splat(0))
    for i in range(n):
        pivot = rows[i][i]
        if not 0 < pivot < INFINITY:
            return False
        for row in range(i + 1, n):  # The next pivot need not wait for the square root.
            factor = splat(rows[i][row] / pivot)
            for column from 0 <= column < LEAF by LANES:
                store(
                    &rows[row][column], load(&rows[row][column]) - factor * load(&rows[i][column])
                )
        factor = splat(sqrt(pivot))
        for column from 0 <= column < n by LANES:
            store_up_to(entry_at(u, i, column), load(&rows[i][column]) / factor, n - column)
    return True


cdef inline void subtract_rows_above(
    Matrix u, Py_ssize_t n, Py_ssize_t start, Py_ssize_t row, Py_ssize_t height
) noexcept nogil:
    """Takes what U[start:row] adds to U.T @ U from `height` rows, from their diagonal on."""
    cdef Matrix above = submatrix(u, start, row)
    if row > start:
        subtract_product(
            submatrix(u, row, row), transposed(above), above, height, n - row, row - start
        )


cdef void cholesky(Matrix a, Py_ssize_t n) noexcept nogil:
    """The lower triangle becomes the L of L @ L.T, and the upper zero; all NaN if there is no L.

    The work is done on U = L.T, in the upper triangle, where it runs along contiguous rows.
    """
    cdef Py_ssize_t band, row, height
    cdef Matrix corner
    mirror_lower(a, n)
    for band from 0 <= band < n by CHOLESKY_BAND:
        subtract_rows_above(a, n, 0, band, min(n - band, <Py_ssize_t>CHOLESKY_BAND))
        for row from band <= row < min(band + CHOLESKY_BAND, n) by LEAF:
            height = min(n - row, <Py_ssize_t>LEAF)
            corner = submatrix(a, row, row)
            subtract_rows_above(a, n, band, row, height)
            if not cholesky_leaf(corner, height):
                fill_matrix(a, NAN, n, n)
                return
            if row + LEAF < n:
                solve_triangular(
                    submatrix(corner, 0, LEAF), transposed(corner), LEAF, n - row - LEAF, True
                )
    mirror_lower(transposed(a), n)
    for row in range(n - 1):
        memset(entry_at(a, row, row + 1), 0, (n - row - 1) * sizeof(double))


cdef void invert_from_cholesky(
    Matrix out, Matrix factor, Matrix scratch, Py_ssize_t n
) noexcept nogil:
    """out = inverse(factor @ factor.T) = W.T @ W, where W = inverse(factor) is put in `scratch`.

    W is lower triangular too, and is found in strips of columns so as to skip its zeros.
    """
    # Narrow strips skip more zeros, and wide ones make faster products.
    cdef Py_ssize_t strip_width = 96
    if n <= 128:
        strip_width = 16
    elif n <= 512:
        strip_width = 32
    cdef Py_ssize_t i, width, first = 0
    cdef Matrix strip
    while first < n:
        width = min(n - first, strip_width)
        strip = submatrix(scratch, first, first)
        fill_matrix(strip, 0, n - first, width)
        for i in range(width):
            entry_at(strip, i, i)[0] = 1
        solve_triangular(strip, submatrix(factor, first, first), n - first, width, True)
        multiply_matrices(
            submatrix(out, first, 0), transposed(strip), submatrix(scratch, first, 0),
            width, first + width, n - first, False,
        )
        first += width
    mirror_lower(out, n)


cdef struct Elimination:  # a (n, n) becomes L and U; the rows of b (n, m) are swapped with its own
    Matrix a, b
    Py_ssize_t n, m
    double sign  # of the permutation


cdef inline void swap_rows(Matrix a, Py_ssize_t i, Py_ssize_t j, Py_ssize_t n) noexcept nogil:
    cdef double* first = entry_at(a, i, 0)
    cdef double* second = entry_at(a, j, 0)
    cdef Py_ssize_t column
    for column in range(n):
        first[column], second[column] = second[column], first[column]


cdef inline void eliminate_column(
    Elimination* system, Py_ssize_t column, Py_ssize_t end
) noexcept nogil:
    """One step of Gaussian elimination, which goes no further to the right than `end`."""
    cdef Matrix a = system.a
    cdef Py_ssize_t row, i, pivot_row = column, n = system.n
    cdef double multiplier, pivot, largest = 0
    cdef double* entries
    cdef const double* pivots = entry_at(a, column, 0)
    for row in range(column, n):
        if fabs(entry_at(a, row, column)[0]) > largest:
            largest = fabs(entry_at(a, row, column)[0])
            pivot_row = row
    if pivot_row != column:
        swap_rows(a, column, pivot_row, n)
        swap_rows(system.b, column, pivot_row, system.m)
        system.sign = -system.sign
    # Below a pivot of zero there are only zeros, which must stay so, and NaN, which must spread.
    pivot = pivots[column] if pivots[column] != 0 else 1
    for row in range(column + 1, n):
        entries = entry_at(a, row, 0)
        multiplier = entries[column] / pivot
        entries[column] = multiplier
        for i from column + 1 <= i < end by LANES:
            store_up_to(
                entries + i, load(entries + i) - splat(multiplier) * load(pivots + i), end - i
            )


cdef void eliminate(Elimination* system, Py_ssize_t first, Py_ssize_t end) noexcept nogil:
    """LU with partial pivoting of the columns from `first` to `end`, by halves (Toledo 1997)."""
    cdef Py_ssize_t column
    if end - first <= LEAF:
        for column in range(first, end):
            eliminate_column(system, column, end)
        return
    cdef Matrix a = system.a
    cdef Py_ssize_t half = first_half(end - first), middle = first + half
    cdef Matrix right = submatrix(a, first, middle)
    eliminate(system, first, middle)
    solve_by_halves(right, submatrix(a, first, first), half, end - middle, True, True)
    subtract_product(
        submatrix(a, middle, middle), submatrix(a, middle, first), right,
        system.n - middle, end - middle, half,
    )
    eliminate(system, middle, end)


cdef void solve_general(Matrix b, Matrix a, Py_ssize_t n, Py_ssize_t m) noexcept nogil:
    """b (n, m) becomes inverse(a) @ b, with inf or NaN if a is singular. Destroys a."""
    cdef Elimination system = Elimination(a, b, n, m, 1)
    eliminate(&system, 0, n)
    solve_by_halves(b, a, n, m, True, True)
    solve_by_halves(b, a, n, m, False, False)


cdef double log_determinant(Matrix a, Py_ssize_t n, double* sign) noexcept nogil:
    """Returns log |det(a)| and sets `sign`: -inf and 0 if a is singular. Destroys a."""
    cdef Elimination system = Elimination(a, a, n, 0, 1)
    cdef double pivot, total = 0
    cdef Py_ssize_t i
    eliminate(&system, 0, n)
    for i in range(n):
        pivot = entry_at(a, i, i)[0]
        total += log(fabs(pivot))
        if pivot < 0:
            system.sign = -system.sign
    sign[0] = 0 if total == -INFINITY else system.sign
    return total
