"""The functions of ``pm.math``. Most of NumPy's own work on variables too."""

import functools as _functools
import inspect as _inspect
import typing as _typing

import numpy as _np
from numpy.typing import ArrayLike as _ArrayLike
from numpy.typing import DTypeLike as _DTypeLike

from priory._base.types import Array as _Array
from priory._graph.array import Expression as _Expression
from priory._graph.array import Operand as _Operand
from priory._graph.array import apply as _apply
from priory._graph.array import as_expression as _as_expression
from priory._graph.array import as_of_today as _as_of_today
from priory._graph.array import holds_expression as _holds_expression
from priory._graph.errors import UnsupportedError as _UnsupportedError
from priory._graph.numpy_rules import arithmetic as _arithmetic
from priory._graph.numpy_rules import shapes as _shapes
from priory._graph.plain import PlainArray as _PlainArray
from priory.pymc import _matrices
from priory.pytensor import tensor as _pt
from priory.pytensor.tensor import (
    abs,
    all,
    and_,
    any,
    arange,
    arccos,
    arccosh,
    arcsin,
    arcsinh,
    arctan,
    arctan2,
    arctanh,
    argmax,
    argmin,
    argsort,
    as_tensor,
    betainc,
    broadcast_arrays,
    broadcast_to,
    ceil,
    clip,
    constant,
    cos,
    cosh,
    cumprod,
    cumsum,
    diag,
    diff,
    digamma,
    eq,
    erf,
    erfc,
    erfcinv,
    erfinv,
    exp,
    expand_dims,
    expit,
    expm1,
    eye,
    flatten,
    floor,
    full,
    full_like,
    gamma,
    gammainc,
    gammaincc,
    gammaln,
    ge,
    gt,
    i0,
    i1,
    iv,
    kv,
    le,
    linspace,
    log,
    log1p,
    log1pexp,
    log2,
    log10,
    logsumexp,
    lt,
    max,
    maximum,
    min,
    minimum,
    moveaxis,
    neq,
    or_,
    pi,
    polygamma,
    repeat,
    reshape,
    round,
    sigmoid,
    sin,
    sinh,
    softplus,
    sort,
    sqr,
    sqrt,
    square,
    squeeze,
    std,
    swapaxes,
    switch,
    take,
    tan,
    tanh,
    tile,
    trace,
    transpose,
    tril,
    triu,
    unique,
    var,
)
from priory.pytensor.tensor.linalg import (
    block_diag,
    cho_solve,
    cholesky,
    det,
    eigh,
    matrix_inverse,
    norm,
    slogdet,
    solve,
    solve_triangular,
)

__all__ = [
    "abs", "all", "and_", "any", "arange", "arccos", "arccosh", "arcsin", "arcsinh", "arctan",
    "arctan2", "arctanh", "argmax", "argmin", "argsort", "as_tensor", "batched_diag", "betainc",
    "block_diag", "block_diagonal", "broadcast_arrays", "broadcast_to", "cartesian", "ceil",
    "cho_solve", "cholesky", "clip", "concatenate", "constant", "cos", "cosh", "cumprod", "cumsum",
    "det", "diag", "diff", "digamma", "dot", "eigh", "eq", "erf", "erfc", "erfcinv", "erfinv",
    "exp", "expand_dims", "expand_packed_triangular", "expit", "expm1", "eye", "flat_outer",
    "flatten", "flatten_list", "floor", "full", "full_like", "gamma", "gammainc", "gammaincc",
    "gammaln", "ge", "gt", "i0", "i1", "invlogit", "invprobit", "iv", "kron", "kron_diag",
    "kron_dot", "kron_solve_lower", "kron_solve_upper", "kronecker", "kv", "le", "linspace", "log",
    "log1mexp", "log1p", "log1pexp", "log2", "log10", "log_softmax", "logaddexp", "logbern",
    "logdet", "logdiffexp", "logit", "logsumexp", "lt", "matmul", "matrix_inverse", "max",
    "maximum", "mean", "min", "minimum", "moveaxis", "neq", "norm", "ones", "ones_like", "or_",
    "pi", "polygamma", "power", "probit", "prod", "repeat", "reshape", "round", "sgn", "sigmoid",
    "sin", "sinh", "slogdet", "softmax", "softplus", "solve", "solve_triangular", "sort", "sqr",
    "sqrt", "square", "squeeze", "stack", "std", "sum", "swapaxes", "switch", "take", "tan", "tanh",
    "tile", "trace", "transpose", "tril", "triu", "unique", "var", "where", "zeros", "zeros_like",
]  # fmt: skip

_Function: _typing.TypeAlias = _typing.Callable[..., _Expression]
_Order: _typing.TypeAlias = _typing.Literal["C", "F"]


def _also_named(function: _Function, *names: str) -> _Function:
    """Let the first arguments be passed by these names too."""

    @_functools.wraps(function)
    def call(*arguments: _typing.Any, **options: _typing.Any) -> _Expression:
        renamed = [options.pop(name) for name in names if name in options]
        return function(*arguments, *renamed, **options)

    summary, _, rest = (_inspect.getdoc(function) or "").partition("\n\n")
    spelt = ", ".join(f"``{name}=``" for name in names)
    note = f"Its leading arguments may also be passed by these names: {spelt}."
    call.__doc__ = f"{summary}\n\n{note}\n\n{rest}"
    return call


sum, prod, mean = (_also_named(f, "x") for f in (_pt.sum, _pt.prod, _pt.mean))
zeros_like, ones_like = (_also_named(f, "x") for f in (_pt.zeros_like, _pt.ones_like))
softmax, log_softmax = (_also_named(f, "x") for f in (_pt.special.softmax, _pt.special.log_softmax))
stack, concatenate = (_also_named(f, "arrays") for f in (_pt.stack, _pt.concatenate))
dot, matmul = (_also_named(f, "a", "b") for f in (_pt.dot, _pt.matmul))
power, logaddexp = (_also_named(f, "a", "b") for f in (_pt.power, _pt.logaddexp))
sgn = _also_named(_pt.sgn, "x")
where = _also_named(_pt.where, "condition", "if_true", "if_false")
invlogit = sigmoid


def zeros(
    shape: _shapes.Lengths, dtype: _DTypeLike | None = None, order: _Order = "C"
) -> _Expression | _Array:
    """Return an array of zeros, which serves both as a NumPy array and as a tensor.

    Parameters
    ----------
    shape : int, tensor or tuple of them
    dtype : dtype, optional
        By default float64.
    order : {"C", "F"}
        The array's layout in memory.

    Returns
    -------
    ndarray or tensor
        If a length is a tensor, the result is only a tensor, and follows it.
    """
    if _holds_expression(shape):
        return _pt.zeros(shape, dtype)
    return _np.zeros(shape, dtype, order).view(_PlainArray)


def ones(
    shape: _shapes.Lengths, dtype: _DTypeLike | None = None, order: _Order = "C"
) -> _Expression | _Array:
    """Return an array of ones, which serves both as a NumPy array and as a tensor.

    Parameters
    ----------
    shape : int, tensor or tuple of them
    dtype : dtype, optional
        By default float64.
    order : {"C", "F"}
        The array's layout in memory.

    Returns
    -------
    ndarray or tensor
        If a length is a tensor, the result is only a tensor, and follows it.
    """
    if _holds_expression(shape):
        return _pt.ones(shape, dtype)
    return _np.ones(shape, dtype, order).view(_PlainArray)


def logit(p: _Operand) -> _Expression:
    """Return the log of the odds, ``log(p / (1 - p))``.

    Parameters
    ----------
    p : tensor_like
        Probabilities.

    Returns
    -------
    tensor
        Of the shape of `p`.

    Examples
    --------
    >>> print(logit([0.5, 0.75]).eval().round(3))
    [0.    1.099]
    """
    return _apply(_arithmetic.logit, p)


def probit(p: _Operand) -> _Expression:
    """Return the quantile of a standard normal distribution.

    Parameters
    ----------
    p : tensor_like
        Probabilities.

    Returns
    -------
    tensor
        Of the shape of `p`.

    Examples
    --------
    >>> print(probit(0.975).eval().round(2))
    1.96
    """
    return _apply(_arithmetic.UFUNCS["ndtri"], p)


def invprobit(x: _Operand, *, name: str | None = None) -> _Expression:
    """Return the distribution function of a standard normal, which undoes `probit`.

    Parameters
    ----------
    x : tensor_like
    name : str, optional
        A name for the result, to print it by.

    Returns
    -------
    tensor
        Probabilities, in the shape of `x`.

    Examples
    --------
    >>> print(invprobit(0.0).eval())
    0.5
    """
    probability = _apply(_arithmetic.UFUNCS["ndtr"], x)
    return probability if name is None else probability.copy(name)


def log1mexp(x: _Operand, *, negative_input: bool = True) -> _Expression:
    """Return ``log(1 - exp(x))``, for `x` below 0.

    Parameters
    ----------
    x : tensor_like
        Logs of probabilities.
    negative_input : bool
        False is refused; pass ``-x`` instead.

    Returns
    -------
    tensor
        The logs of the complementary probabilities, in the shape of `x`.
    """
    if not negative_input:
        raise ValueError("log1mexp no longer takes negative_input=False; pass -x")
    return _pt.log1mexp(x)


def logdiffexp(a: _Operand, b: _Operand) -> _Expression:
    """Return ``log(exp(a) - exp(b))``, without overflow.

    Parameters
    ----------
    a, b : tensor_like
        `a` is the larger. `b` may be ``-inf``.

    Returns
    -------
    tensor
        Of the shape that they broadcast to.
    """
    return switch(_pt.isneginf(b), a, _pt.log1mexp(_pt.sub(b, a)) + a)


def logbern(log_p: float, rng: _np.random.Generator | None = None) -> bool:
    """Return True with the chance ``exp(log_p)``.

    Parameters
    ----------
    log_p : float
        A number, and not a tensor. From 0 up the result is always True.
    rng : Generator, optional
        By default NumPy's global one.

    Returns
    -------
    bool
    """
    if _np.isnan(log_p):
        raise FloatingPointError("log_p is NaN")
    return bool((rng or _np.random).random() < _np.exp(_np.minimum(log_p, 0)))


def logdet(x: _Operand) -> _Expression:
    """Return the log of the absolute value of the determinant.

    Parameters
    ----------
    x : tensor_like of shape (n, n)

    Returns
    -------
    tensor
        A scalar.
    """
    return slogdet(x)[1]


def flatten_list(tensors: _typing.Sequence[_Operand]) -> _Expression:
    """Return all the entries of several arrays, in one vector.

    Parameters
    ----------
    tensors : sequence of tensor_like
        Of any shapes. Each is read row by row.

    Returns
    -------
    tensor
        A vector.
    """
    return _pt.concatenate(tensors, None)


def flat_outer(a: _Operand, b: _Operand) -> _Expression:
    """Return the outer product, as a vector.

    Parameters
    ----------
    a : tensor_like of shape (m,)
    b : tensor_like of shape (n,)

    Returns
    -------
    tensor of shape (m * n,)
        The entries of `b` change fastest.
    """
    return _pt.outer(a, b).ravel()


def cartesian(*arrays: _ArrayLike) -> _Array:
    """Return a row for each combination of the arrays' rows, the last array's changing fastest.

    Parameters
    ----------
    *arrays : array_like
        Numbers of shape (n,) or (n, d). A vector counts as one column.

    Returns
    -------
    ndarray
        Its rows number the product of the arrays' rows, and its columns the sum of their columns.

    Examples
    --------
    >>> cartesian([0, 1], [5, 6]).tolist()
    [[0, 5], [0, 6], [1, 5], [1, 6]]
    """
    tables = [_np.column_stack([_as_of_today(x)]) for x in arrays]
    rows = _np.indices([len(x) for x in tables]).reshape(len(tables), -1)
    return _np.hstack([table[index] for table, index in zip(tables, rows, strict=True)])


def kronecker(*Ks: _Operand) -> _Expression:
    """Return the Kronecker product of several matrices.

    Parameters
    ----------
    *Ks : tensor_like
        The factors, from left to right.

    Returns
    -------
    tensor
        Each of its lengths is the product of the factors'.
    """
    return _functools.reduce(_pt.linalg.kron, map(_as_expression, Ks))


kron = kronecker


def kron_diag(*diags: _Operand) -> _Expression:
    """Return the diagonal of the Kronecker product, from those of the matrices.

    Parameters
    ----------
    *diags : tensor_like
        The diagonal of each factor, as a vector.

    Returns
    -------
    tensor
        A vector, whose length is the product of theirs.
    """
    return _functools.reduce(flat_outer, map(_as_expression, diags))


def kron_dot(krons: _typing.Sequence[_Operand], m: _Operand) -> _Expression:
    """Return ``kronecker(*krons) @ m``, without forming the product (Saatçi, 2011).

    Parameters
    ----------
    krons : sequence of tensor_like
        Matrices, whose numbers of columns multiply to n.
    m : tensor_like of shape (n,) or (n, k)

    Returns
    -------
    tensor
        A matrix of k columns. A vector gives one column.
    """
    return _apply(_matrices.by_factors, krons, m, None)


def kron_solve_lower(krons: _typing.Sequence[_Operand], m: _Operand) -> _Expression:
    """Solve ``kronecker(*krons) @ x == m``, for lower triangular matrices.

    Parameters
    ----------
    krons : sequence of tensor_like
        Lower triangular matrices, whose sizes multiply to n. Their product is not formed.
    m : tensor_like of shape (n,) or (n, k)

    Returns
    -------
    tensor of shape (n, k)
        A vector gives one column.
    """
    return _apply(_matrices.by_factors, krons, m, True)


def kron_solve_upper(krons: _typing.Sequence[_Operand], m: _Operand) -> _Expression:
    """Solve ``kronecker(*krons) @ x == m``, for upper triangular matrices.

    Parameters
    ----------
    krons : sequence of tensor_like
        Upper triangular matrices, whose sizes multiply to n. Their product is not formed.
    m : tensor_like of shape (n,) or (n, k)

    Returns
    -------
    tensor of shape (n, k)
        A vector gives one column.
    """
    return _apply(_matrices.by_factors, krons, m, False)


def expand_packed_triangular(
    n: int, packed: _Operand, lower: bool = True, diagonal_only: bool = False
) -> _Expression:
    """Return the n by n triangular matrix whose entries, row by row, are `packed`.

    Parameters
    ----------
    n : int
    packed : tensor_like of shape (n * (n + 1) / 2,)
        Such as a draw of `LKJCholeskyCov` with ``compute_corr=False``.
    lower : bool
        Whether the triangle is the lower one.
    diagonal_only : bool
        Whether to return just the diagonal.

    Returns
    -------
    tensor of shape (n, n) or (n,)

    Examples
    --------
    >>> expand_packed_triangular(2, [1, 2, 3]).eval()
    array([[1., 0.],
           [2., 3.]])
    """
    return _apply(_matrices.unpacked, n, packed, lower, diagonal_only)


def batched_diag(C: _Operand) -> _Expression:
    """Turn the rows of a matrix into diagonal matrices, or a stack of matrices into diagonals.

    Parameters
    ----------
    C : tensor_like of shape (k, n) or (k, n, n)

    Returns
    -------
    tensor of shape (k, n, n) or (k, n)
    """
    return _apply(_matrices.batched_diag, C)


def block_diagonal(
    matrices: _typing.Sequence[_Operand], sparse: bool = False, format: str = "csr"
) -> _Expression:
    """Return the matrix that has some matrices along its diagonal, and zeros elsewhere.

    Parameters
    ----------
    matrices : sequence of tensor_like
    sparse, format
        They have no effect: the result is always dense.

    Returns
    -------
    tensor
        Each of its two lengths is the sum of the matrices'.
    """
    return block_diag(*matrices)


def __getattr__(name: str) -> _typing.NoReturn:
    raise _UnsupportedError(f"pm.math.{name}")
