"""Linear algebra. Earlier axes are a batch, and a matrix that does not suit gives NaN."""

import math
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from priory._graph import special
from priory._graph.array import Expression, Operand, apply, as_expression
from priory._graph.node import FLOAT, Node, constant
from priory._graph.numpy_rules import aggregates, matrices, shapes
from priory._graph.numpy_rules.searching import data_of
from priory._graph.numpy_rules.shapes import Axes
from priory._graph.ops import elementwise as el
from priory._graph.ops import linalg
from priory._graph.ops.movement import along, assemble, broadcast, broadcast_shapes, reshape
from priory._graph.ops.movement import transpose as transposed_of
from priory.pytensor._recording import missing_from, recorded

__all__ = [
    "block_diag", "cho_solve", "cholesky", "det", "eigh", "eigvalsh", "expm", "inv", "kron",
    "lstsq", "matrix_dot", "matrix_inverse", "matrix_power", "norm", "pinv", "qr", "slogdet",
    "solve", "solve_continuous_lyapunov", "solve_discrete_lyapunov", "solve_sylvester",
    "solve_triangular", "svd", "tensorinv", "tensorsolve", "trace",
]  # fmt: skip

_PADE_DEGREE = 13  # the one that costs least for double precision (Higham, 2005)
_PADE_REACH = 5.37  # the norm up to which it is exact to rounding error
_LEAST_SINGULAR = 1e-8  # of the largest, below which a Cholesky factor of x.T @ x is rounding error
_SQUARINGS = 20  # of a matrix that is not data, which reach a norm of five million


@recorded
def cholesky(
    x: Node,
    lower: bool = True,
    *,
    check_finite: bool = True,
    overwrite_a: bool = False,
    on_error: str = "nan",
) -> Node:
    """Return the Cholesky factor of a positive definite matrix.

    Parameters
    ----------
    x : tensor_like, shape (..., n, n)
        Only the triangle that the factor fills is read.
    lower : bool, default True
        Whether to return the L for which ``L @ L.T == x``, or its transpose.
    check_finite, overwrite_a : optional
        Accepted and ignored.
    on_error : {"nan", "raise"}, default "nan"
        A matrix that has no factor gives NaN. With "raise", one of data raises ``LinAlgError``.

    Returns
    -------
    TensorVariable, shape (..., n, n)

    Examples
    --------
    >>> import priory.pytensor.tensor as pt
    >>> pt.linalg.cholesky([[4, 2], [2, 10]]).eval()
    array([[2., 0.],
           [1., 3.]])
    """
    factor = matrices.cholesky(x, upper=not lower)
    if on_error == "raise" and factor.is_constant and np.isnan(factor.value).any():
        raise np.linalg.LinAlgError("the matrix is not positive definite")
    return factor


def _as_columns(b: Node, b_ndim: int | None) -> tuple[Node, bool]:
    is_vector = (b_ndim or min(2, b.ndim)) == 1
    return shapes.expand_dims(b, -1) if is_vector else b, is_vector


def _symmetric(a: Node, lower: bool) -> Node:
    """Return the symmetric matrix that has one triangle of `a`."""
    is_read = np.tri(a.shape[-1], dtype=bool)
    return el.where(is_read if lower else is_read.T, a, transposed_of(a))


@recorded
def solve_triangular(
    a: Node,
    b: Node,
    *,
    trans: int | str = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    check_finite: bool = True,
    b_ndim: int | None = None,
) -> Node:
    """Return the x for which ``a @ x == b``, reading one triangle of `a`.

    Parameters
    ----------
    a : tensor_like, shape (..., n, n)
    b : tensor_like, shape (..., n) or (..., n, k)
        The right-hand sides.
    trans : int or str, default 0
        With anything but 0 or "N", the system is ``a.T @ x == b``.
    lower : bool, default False
        Whether the lower triangle is read, or the upper.
    unit_diagonal : bool, default False
        Whether the diagonal is taken to be ones, and not read.
    check_finite : bool, default True
        Accepted and ignored.
    b_ndim : {1, 2}, optional
        With 1, `b` is a batch of vectors. By default it is a vector only if it has one axis.

    Returns
    -------
    TensorVariable
        Of the shape of `b`, with the batches broadcast.

    Examples
    --------
    >>> import priory.pytensor.tensor as pt
    >>> pt.linalg.solve_triangular([[2, 0], [1, 1]], [2, 3], lower=True).eval()
    array([1., 2.])
    """
    columns, is_vector = _as_columns(b, b_ndim)
    if unit_diagonal:
        a = el.where(np.eye(a.shape[-1], dtype=bool), 1.0, a)
    if trans not in (0, "N"):
        a, lower = transposed_of(a), not lower
    x = linalg.solve_triangular(a, columns, lower)
    return along(x, -1, 0) if is_vector else x


def _cho_solve(factor: Node, lower: bool, b: Node, b_ndim: int | None) -> Node:
    columns, is_vector = _as_columns(b, b_ndim)
    factor = factor if lower else transposed_of(factor)
    halfway = linalg.solve_triangular(factor, columns, True)
    x = linalg.solve_triangular(transposed_of(factor), halfway, False)
    return along(x, -1, 0) if is_vector else x


def cho_solve(
    c_and_lower: tuple[Operand, bool],
    b: Operand,
    *,
    check_finite: bool = True,
    b_ndim: int | None = None,
) -> Expression:
    """Return the x for which ``a @ x == b``, from the Cholesky factor of ``a``.

    Parameters
    ----------
    c_and_lower : (tensor_like, bool)
        The factor, of shape (..., n, n), and whether it is the lower one.
    b : tensor_like, shape (..., n) or (..., n, k)
        The right-hand sides.
    check_finite : bool, default True
        Accepted and ignored.
    b_ndim : {1, 2}, optional
        With 1, `b` is a batch of vectors. By default it is a vector only if it has one axis.

    Returns
    -------
    TensorVariable
        Of the shape of `b`, with the batches broadcast.
    """
    return apply(_cho_solve, *c_and_lower, b, b_ndim)


@recorded
def solve(
    a: Node,
    b: Node,
    *,
    lower: bool = False,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    assume_a: str = "gen",
    transposed: bool = False,
    b_ndim: int | None = None,
) -> Node:
    """Return the x for which ``a @ x == b``. A singular matrix gives NaN or infinity.

    Parameters
    ----------
    a : tensor_like, shape (..., n, n)
    b : tensor_like, shape (..., n) or (..., n, k)
        The right-hand sides.
    lower : bool, default False
        Whether the lower triangle of a symmetric or positive definite `a` is read, or the upper.
    overwrite_a, overwrite_b, check_finite : optional
        Accepted and ignored.
    assume_a : str, default "gen"
        The kind of matrix, which decides the part that is read: "gen", "general" or "banded" for
        all of it; "sym", "symmetric", "her" or "hermitian"; "pos" or "positive definite", which is
        solved by its Cholesky factor; "lower triangular", "upper triangular", "diagonal" or
        "tridiagonal".
    transposed : bool, default False
        Whether the system is ``a.T @ x == b``.
    b_ndim : {1, 2}, optional
        With 1, `b` is a batch of vectors. By default it is a vector only if it has one axis.

    Returns
    -------
    TensorVariable
        Of the shape of `b`, with the batches broadcast.

    Examples
    --------
    >>> import priory.pytensor.tensor as pt
    >>> pt.linalg.solve([[2, 0], [0, 4]], [1, 1]).eval()
    array([0.5 , 0.25])
    """
    kind = assume_a.lower()
    if kind in ("pos", "positive definite"):
        return _cho_solve(matrices.cholesky(a, upper=not lower), lower, b, b_ndim)
    if kind in ("lower triangular", "upper triangular"):
        is_lower = kind.startswith("lower")
        return solve_triangular.rule(a, b, trans=int(transposed), lower=is_lower, b_ndim=b_ndim)
    if kind in ("sym", "her", "symmetric", "hermitian"):
        a = _symmetric(a, lower)
    elif kind in ("diagonal", "tridiagonal"):
        width = 0 if kind == "diagonal" else 1
        a = matrices.tril(matrices.triu(a, -width), width)
    elif kind not in ("gen", "general", "banded"):
        raise ValueError(f"assume_a must be a kind of matrix that SciPy knows, got {assume_a!r}")
    columns, is_vector = _as_columns(b, b_ndim)
    x = linalg.solve(transposed_of(a) if transposed else a, columns)
    return along(x, -1, 0) if is_vector else x


@recorded
def inv(x: Node) -> Node:
    """Return the inverse. To multiply by it, `solve` is quicker and more accurate.

    Parameters
    ----------
    x : tensor_like, shape (..., n, n)

    Returns
    -------
    TensorVariable, shape (..., n, n)
    """
    return linalg.inverse(x)


matrix_inverse = inv


@recorded
def det(x: Node) -> Node:
    """Return the determinant. Where it may overflow or underflow, use `slogdet`.

    Parameters
    ----------
    x : tensor_like, shape (..., n, n)

    Returns
    -------
    TensorVariable, shape (...)
    """
    return matrices.det(x)


def slogdet(x: Operand) -> tuple[Expression, Expression]:
    """Return the determinant's sign, and the log of its size.

    Parameters
    ----------
    x : tensor_like, shape (..., n, n)

    Returns
    -------
    sign : TensorVariable, shape (...)
        -1 or 1; or 0 for a singular matrix.
    log_size : TensorVariable, shape (...)
    """
    return apply(matrices.determinant_sign, x), apply(matrices.log_abs_determinant, x)


@recorded
def trace(X: Node) -> Node:
    """Return the sum of the main diagonal.

    Parameters
    ----------
    X : tensor_like, shape (m, n, ...)
        Here the matrix is in the first two axes.

    Returns
    -------
    TensorVariable, shape (...)
    """
    return matrices.trace(X)


def matrix_dot(*args: Operand) -> Expression:
    """Return the product of several matrices, taken from left to right.

    Parameters
    ----------
    *args : tensor_like

    Returns
    -------
    TensorVariable
    """
    return reduce(Expression.dot, map(as_expression, args))


@recorded
def matrix_power(M: Node, n: int) -> Node:
    """Multiply a matrix by itself, by repeated squaring.

    Parameters
    ----------
    M : tensor_like, shape (..., n, n)
    n : int
        The exponent, which cannot be random. A negative one gives a power of the inverse.

    Returns
    -------
    TensorVariable
        Of the shape of `M`.
    """
    return matrices.matrix_power(M, n)


@recorded
def kron(a: Node, b: Node) -> Node:
    """Return the Kronecker product: a block for each entry of `a`, which is that times `b`.

    Parameters
    ----------
    a, b : tensor_like

    Returns
    -------
    TensorVariable
        Each length is the product of theirs, along every axis.
    """
    return matrices.kron(a, b)


def _block_diag(blocks: Sequence[Node]) -> Node:
    blocks = list(map(shapes.atleast_2d, blocks))
    batch = broadcast_shapes(*(x.shape[:-2] for x in blocks))
    keys = []
    row = 0
    column = 0
    for *_, height, width in (x.shape for x in blocks):
        keys.append((*map(range, batch), range(row, row + height), range(column, column + width)))
        row, column = row + height, column + width
    return assemble(
        [broadcast(x, batch + x.shape[-2:]) for x in blocks], keys, (*batch, row, column)
    )


def block_diag(*matrices: Operand) -> Expression:
    """Put matrices along the diagonal of a matrix of zeros.

    Parameters
    ----------
    *matrices : tensor_like
        A vector counts as one row. Axes before the last two broadcast.

    Returns
    -------
    TensorVariable
        With as many rows, and as many columns, as they have together.

    Examples
    --------
    >>> import priory.pytensor.tensor as pt
    >>> pt.linalg.block_diag([[1]], [[2, 3]]).eval()
    array([[1, 0, 0],
           [0, 2, 3]])
    """
    return apply(_block_diag, matrices)


def eigh(
    a: Operand,
    b: Operand | str | None = None,
    lower: bool = True,
    UPLO: str | None = None,
    driver: str = "evr",
) -> tuple[Expression, Expression]:
    """Return a symmetric matrix's eigenvalues and eigenvectors.

    Parameters
    ----------
    a : tensor_like, shape (..., n, n)
    b : tensor_like, shape (..., n, n), optional
        A positive definite matrix, for the problem ``a @ v == w * b @ v``. A string here is taken
        as `UPLO`.
    lower : bool, default True
        Whether the lower triangles are read, or the upper.
    UPLO : {"L", "U"}, optional
        NumPy's way to say the same. It overrides `lower`.
    driver : str, default "evr"
        Accepted and ignored.

    Returns
    -------
    values : TensorVariable, shape (..., n)
        In rising order.
    vectors : TensorVariable, shape (..., n, n)
        As columns. With no `b`, each has length 1, and its largest entry is positive.
    """
    if isinstance(b, str):
        b, UPLO = None, b
    lower = lower if UPLO is None else UPLO == "L"
    if b is None:
        return special.eigh(a if lower else as_expression(a).mT)
    factor = cholesky(apply(_symmetric, b, lower))
    half = solve_triangular(factor, apply(_symmetric, a, lower), lower=True)
    values, vectors = special.eigh(solve_triangular(factor, half.mT, lower=True))
    return values, solve_triangular(factor, vectors, lower=True, trans=1)


def eigvalsh(a: Operand, b: Operand | None = None, lower: bool = True) -> Expression:
    """Return a symmetric matrix's eigenvalues, in rising order.

    Parameters
    ----------
    a : tensor_like, shape (..., n, n)
    b : tensor_like, shape (..., n, n), optional
        A positive definite matrix, for the problem ``a @ v == w * b @ v``.
    lower : bool, default True
        Whether the lower triangles are read, or the upper.

    Returns
    -------
    TensorVariable, shape (..., n)
    """
    return eigh(a, b, lower)[0]


@recorded
def norm(
    x: Node, ord: float | str | None = None, axis: Axes | None = None, keepdims: bool = False
) -> Node:
    """Return the norm of vectors along one axis, or of matrices along two.

    Parameters
    ----------
    x : tensor_like
    ord : float, "fro" or "nuc", optional
        By default, the root of the sum of squares. For vectors, the p of a p-norm, where 0 counts
        the entries that are not zero. For matrices, 1 or ``inf`` for the largest sum of sizes in a
        column or a row, 2 for the largest singular value, their negatives for the smallest, "nuc"
        for the sum of the singular values, and "fro" for the default.
    axis : int or tuple of int, optional
        The axes to reduce; by default, all of them.
    keepdims : bool, default False
        Whether each reduced axis stays, with length 1.

    Returns
    -------
    TensorVariable
        Without the reduced axes, unless they are kept.

    Examples
    --------
    >>> import priory.pytensor.tensor as pt
    >>> pt.linalg.norm([3, 4]).eval()
    array(5.)
    """
    return matrices.norm(x, ord, axis, keepdims)


@recorded
def expm(A: Node) -> Node:
    """Return the matrix exponential, by scaling, a Padé approximant and squaring (Higham, 2005).

    Parameters
    ----------
    A : tensor_like, shape (..., n, n)
        Unless it is data, a norm above about five million gives NaN.

    Returns
    -------
    TensorVariable, shape (..., n, n)
    """
    size = aggregates.max(aggregates.sum(el.absolute(A), -2, keepdims=True), -1, keepdims=True)
    halvings = -el.floor(-el.log(el.maximum(size / _PADE_REACH, 1.0)) / math.log(2))
    scaled = A * el.power(0.5, halvings)
    square = linalg.matmul(scaled, scaled)
    unit = constant(np.eye(A.shape[-1]))
    weights = [
        math.comb(_PADE_DEGREE, k) / math.perm(2 * _PADE_DEGREE, k) for k in range(_PADE_DEGREE + 1)
    ]
    even = weights[0] * unit
    odd = weights[1] * unit
    power = square
    for k in range(2, _PADE_DEGREE, 2):
        even, odd = even + weights[k] * power, odd + weights[k + 1] * power
        power = linalg.matmul(power, square)
    odd = linalg.matmul(scaled, odd)
    result = linalg.solve(even - odd, even + odd)
    most = int(np.nan_to_num(halvings.value, posinf=0).max()) if A.is_constant else _SQUARINGS
    for done in range(most):
        result = el.where(el.less(done, halvings), linalg.matmul(result, result), result)
    return el.where(el.less_equal(halvings, most), result, math.nan)


@recorded
def solve_sylvester(A: Node, B: Node, Q: Node) -> Node:
    """Return the X for which ``A @ X + X @ B == Q``.

    All entries of X are the unknowns of one linear system, so it suits small matrices.

    Parameters
    ----------
    A : tensor_like, shape (m, m)
    B : tensor_like, shape (n, n)
    Q : tensor_like, shape (m, n)

    Returns
    -------
    TensorVariable, shape (m, n)
    """
    rows, columns = (constant(np.eye(n)) for n in Q.shape)
    system = matrices.kron(A, columns) + matrices.kron(rows, transposed_of(B))
    return reshape(linalg.solve(system, shapes.ravel(Q)), Q.shape)


@recorded
def solve_continuous_lyapunov(A: Node, Q: Node) -> Node:
    """Return the X for which ``A @ X + X @ A.T == Q``, by `solve_sylvester`.

    Parameters
    ----------
    A, Q : tensor_like, shape (n, n)

    Returns
    -------
    TensorVariable, shape (n, n)
    """
    return solve_sylvester.rule(A, transposed_of(A), Q)


@recorded
def solve_discrete_lyapunov(A: Node, Q: Node, method: str = "bilinear") -> Node:
    """Return the X for which ``A @ X @ A.T + Q == X``.

    All entries of X are the unknowns of one linear system, so it suits small matrices.

    Parameters
    ----------
    A, Q : tensor_like, shape (n, n)
    method : str, default "bilinear"
        Accepted and ignored.

    Returns
    -------
    TensorVariable, shape (n, n)
    """
    system = np.eye(Q.size) - matrices.kron(A, A)
    return reshape(linalg.solve(system, shapes.ravel(Q)), Q.shape)


@recorded
def tensorinv(a: Node, ind: int = 2) -> Node:
    """Invert an array as a matrix whose rows are its first axes, and whose columns are the rest.

    Parameters
    ----------
    a : tensor_like
        The two groups of axes must have as many entries.
    ind : int, default 2
        How many axes make the rows.

    Returns
    -------
    TensorVariable
        Of shape ``a.shape[ind:] + a.shape[:ind]``.
    """
    matrix = shapes.reshape(a, (math.prod(a.shape[:ind]), -1))
    return reshape(linalg.inverse(matrix), a.shape[ind:] + a.shape[:ind])


@recorded
def tensorsolve(a: Node, b: Node, axes: Sequence[int] | None = None) -> Node:
    """Return the x for which ``tensordot(a, x, x.ndim) == b``.

    Parameters
    ----------
    a : tensor_like
        The axes of `b`, and then those of x, which must have as many entries.
    b : tensor_like
    axes : sequence of int, optional
        Axes of `a` to move to its end first.

    Returns
    -------
    TensorVariable
        Of the shape of the last axes of `a`.
    """
    if axes is not None:
        a = shapes.moveaxis(a, axes, range(-len(axes), 0))
    x = linalg.solve(shapes.reshape(a, (b.size, -1)), shapes.ravel(b))
    return reshape(x, a.shape[b.ndim :])


# Mostly of data alone


def _by_numpy(
    name: str, arrays: Sequence[Node], settings: Sequence[Any], which: int | None
) -> Node:
    values = [data_of(el.cast(x, FLOAT), name, "use solve, cholesky or eigh") for x in arrays]
    result = getattr(np.linalg, name)(*values, *settings)
    return constant(result if which is None else result[which])


@recorded
def pinv(x: Node, hermitian: bool = False) -> Node:
    """Return the Moore-Penrose pseudoinverse.

    Parameters
    ----------
    x : tensor_like, shape (..., m, n)
        Unless it is data, a matrix that lacks full rank gives NaN.
    hermitian : bool, default False
        Whether it is symmetric, so that only its lower triangle is read.

    Returns
    -------
    TensorVariable, shape (..., n, m)
    """
    if x.is_constant:
        return _by_numpy("pinv", [x], (None, hermitian), None)
    x = _symmetric(x, True) if hermitian else x
    if x.shape[-2] < x.shape[-1]:
        return transposed_of(pinv.rule(transposed_of(x)))
    # Cholesky QR, twice over, which restores the digits that squaring loses (Fukaya et al., 2014).
    q = transposed_of(x)
    factors = []
    for _ in range(2):
        factors.append(linalg.cholesky(linalg.matmul(q, transposed_of(q))))
        q = linalg.solve_triangular(factors[-1], q, True)
    sizes = matrices.singular_values(x)
    has_rank = el.less(_LEAST_SINGULAR * along(sizes, -1, 0), along(sizes, -1, -1))
    inverse = linalg.solve_triangular(transposed_of(linalg.matmul(*factors)), q, False)
    return el.where(shapes.expand_dims(has_rank, (-2, -1)), inverse, math.nan)


def svd(a: Operand, full_matrices: bool = True, compute_uv: bool = True) -> Any:
    """Return the singular value decomposition, for which ``(U * S) @ Vh == a``.

    Parameters
    ----------
    a : tensor_like, shape (..., m, n)
        It must be data, unless only `S` is wanted.
    full_matrices : bool, default True
        Whether `U` and `Vh` are square, or have only k = min(m, n) vectors each.
    compute_uv : bool, default True
        Whether to return the list of all three, or `S` alone.

    Returns
    -------
    U : TensorVariable, shape (..., m, m) or (..., m, k)
    S : TensorVariable, shape (..., k)
        In falling order.
    Vh : TensorVariable, shape (..., n, n) or (..., k, n)
    """
    if not compute_uv:
        return apply(matrices.singular_values, a)
    return [apply(_by_numpy, "svd", [a], (full_matrices,), which) for which in range(3)]


def qr(A: Operand, mode: str = "full", overwrite_a: bool = False) -> Any:
    """Factor data into orthonormal columns `Q` and an upper triangular `R`.

    Parameters
    ----------
    A : tensor_like, shape (..., m, n)
        It must be data.
    mode : {"full", "economic", "r"}, default "full"
        With "economic", `Q` has only k = min(m, n) columns. With "r", the full `R` is returned
        alone. NumPy's "complete" and "reduced" are the first two.
    overwrite_a : bool, default False
        Accepted and ignored.

    Returns
    -------
    Q : TensorVariable, shape (..., m, m) or (..., m, k)
    R : TensorVariable, shape (..., m, n) or (..., k, n)
    """
    kind = {"economic": "reduced", "full": "complete", "r": "complete"}.get(mode, mode)  # NumPy's
    q, r = (apply(_by_numpy, "qr", [A], (kind,), which) for which in range(2))
    return r if mode == "r" else [q, r]


def lstsq(x: Operand, y: Operand, rcond: float | None = None) -> list[Expression]:
    """Return the coefficients that bring ``x @ coefficients`` closest to `y`, for data.

    Parameters
    ----------
    x : tensor_like, shape (m, n)
        It must be data.
    y : tensor_like, shape (m,) or (m, k)
        It must be data.
    rcond : float, optional
        Singular values below this share of the largest count as zero; by default, NumPy's share.

    Returns
    -------
    list of TensorVariable
        The coefficients, the sums of squared residuals, the rank of `x` and its singular values, as
        `numpy.linalg.lstsq` finds them.
    """
    return [apply(_by_numpy, "lstsq", [x, y], (rcond,), which) for which in range(4)]


__getattr__ = missing_from(__name__)
