# A linear change of each block of padded weights, under which the posterior is nearly round.
# priory/_estimators/metric.py learns it.
#
# Needs blocks.pxi and likelihood.pxi.

from priory._core.simd cimport LANES, real, splat, vec

from priory._core.arrays import aligned_zeros

cdef struct Factor:  # a matrix with padded rows, and its transpose; NULL stands for the identity
    const vec* forth
    const vec* back

cdef struct Basis:  # shift = left @ (z @ right - z @ narrow @ wide) * spread
    Factor left, right, narrow, wide
    Py_ssize_t rank  # the columns of `narrow`, which with `wide` serves for a large `right`
    const vec* spread


cdef inline Py_ssize_t vectors_in(Py_ssize_t n_values) noexcept nogil:
    return (n_values + LANES - 1) // LANES


cdef inline void mix_block(
    const real* values, Py_ssize_t n_inputs, const vec* rows, vec* out, Py_ssize_t n_vectors,
    int height, int width,
) noexcept nogil:
    """`height` rows and `width` vectors of the product; both are constants."""
    cdef vec[8][2] total
    cdef vec value
    cdef Py_ssize_t i, stride = vectors_in(n_inputs) * LANES
    cdef int unit, vector
    for unit in range(height):
        for vector in range(width):
            total[unit][vector] = splat(0)
    for i in range(n_inputs):
        for unit in range(height):
            value = splat(values[unit * stride + i])
            for vector in range(width):
                total[unit][vector] += rows[i * n_vectors + vector] * value
    for unit in range(height):
        for vector in range(width):
            out[unit * n_vectors + vector] = total[unit][vector]


cdef inline int mix_rows(
    const vec* left, const vec* right, vec* out, Py_ssize_t n_inner, Py_ssize_t n_vectors,
    int height,
) noexcept nogil:
    """Make `height` rows of the product, and return that number."""
    cdef const real* values = <const real*>left
    cdef Py_ssize_t vector = 0
    while (ROOMY or height <= 4) and vector + 2 <= n_vectors:
        mix_block(values, n_inner, right + vector, out + vector, n_vectors, height, 2)
        vector += 2
    while vector < n_vectors:
        mix_block(values, n_inner, right + vector, out + vector, n_vectors, height, 1)
        vector += 1
    return height


cdef void mix(
    const vec* left, const vec* right, vec* out, Py_ssize_t n_rows, Py_ssize_t n_inner,
    Py_ssize_t n_vectors,
) noexcept nogil:
    """out = left @ right, for padded matrices. A row of `out` is `n_vectors` long."""
    cdef int done
    while n_rows:
        if n_rows >= 8:
            done = mix_rows(left, right, out, n_inner, n_vectors, 8)
        elif n_rows == 7:  # a first layer with the linear path is a multiple of 8
            done = mix_rows(left, right, out, n_inner, n_vectors, 7)
        elif n_rows >= 4:
            done = mix_rows(left, right, out, n_inner, n_vectors, 4)
        elif n_rows >= 2:
            done = mix_rows(left, right, out, n_inner, n_vectors, 2)
        else:
            done = mix_rows(left, right, out, n_inner, n_vectors, 1)
        left += done * vectors_in(n_inner)
        out += done * n_vectors
        n_rows -= done


cdef const vec* padded_matrix(list owner, matrix, shape) except? NULL:
    if matrix is None:
        return NULL
    n_rows, n_columns = shape
    padded = aligned_zeros((n_rows, vectors_in(n_columns) * LANES), f"float{REAL_BITS}")
    padded[:, :n_columns] = matrix
    owner.append(padded)
    return <vec*>reals(padded, padded.size)


cdef Factor factor_of(list owner, matrix, shape) except *:
    if matrix is None:
        return Factor(NULL, NULL)
    return Factor(padded_matrix(owner, matrix, shape), padded_matrix(owner, matrix.T, shape[::-1]))


cdef Basis basis_of(list owner, basis, Block block) except *:
    n_rows, n_columns = block.n_rows, block.n_columns
    rank = 0 if basis.narrow is None else len(basis.wide)
    if rank > n_columns:
        raise ValueError("a basis has more reflections than columns")
    return Basis(
        factor_of(owner, basis.left, (n_rows, n_rows)),
        factor_of(owner, basis.right, (n_columns, n_columns)),
        factor_of(owner, basis.narrow, (n_columns, rank)),
        factor_of(owner, basis.wide, (rank, n_columns)),
        rank,
        padded_matrix(owner, basis.spread, (1, n_columns)),
    )


cdef void stretch_columns(vec* values, Block block, const vec* spread) noexcept nogil:
    cdef Py_ssize_t row, vector
    for row in range(block.n_rows):
        for vector in range(block.n_vectors):
            values[row * block.n_vectors + vector] *= spread[vector]


cdef vec* change_basis(
    const Basis* basis, Block block, vec* values, vec* spare, vec* thin, bint back
) noexcept nogil:
    """Apply a basis, or its transpose, to one block. The result is in `values` or in `spare`."""
    cdef Py_ssize_t i, n = block.n_rows
    if basis.spread != NULL and back:
        stretch_columns(values, block, basis.spread)
    if basis.rank:
        mix(
            values, basis.wide.back if back else basis.narrow.forth, thin, n, block.n_columns,
            vectors_in(basis.rank),
        )
        mix(
            thin, basis.narrow.back if back else basis.wide.forth, spare, n, basis.rank,
            block.n_vectors,
        )
        for i in range(n * block.n_vectors):
            values[i] -= spare[i]
    elif basis.right.forth != NULL:
        mix(
            values, basis.right.back if back else basis.right.forth, spare, n, block.n_columns,
            block.n_vectors,
        )
        values, spare = spare, values
    if basis.spread != NULL and not back:
        stretch_columns(values, block, basis.spread)
    if basis.left.forth == NULL:
        return values
    mix(basis.left.back if back else basis.left.forth, values, spare, n, n, block.n_vectors)
    return spare
