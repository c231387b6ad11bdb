"""The functions of ``pm.math``. Most of NumPy's own work on variables too."""

import functools as _functools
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
from priory.pytensor._recording import unary as _unary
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

    return call


sum, prod, mean = (_also_named(f, "x") for f in (_pt.sum, _pt.prod, _pt.mean))
zeros_like, ones_like = (_also_named(f, "x") for f in (_pt.zeros_like, _pt.ones_like))
softmax, log_softmax = (_also_named(f, "x") for f in (_pt.special.softmax, _pt.special.log_softmax))
stack, concatenate = (_also_named(f, "arrays") for f in (_pt.stack, _pt.concatenate))
dot, matmul = (_also_named(f, "a", "b") for f in (_pt.dot, _pt.matmul))
power, logaddexp = (_also_named(f, "a", "b") for f in (_pt.power, _pt.logaddexp))
sgn = _also_named(_pt.sgn, "x")
where = _also_named(_pt.where, "condition", "if_true", "if_false")
invlogit, invprobit = sigmoid, _unary("ndtr")


def zeros(
    shape: _shapes.Lengths, dtype: _DTypeLike | None = None, order: _Order = "C"
) -> _Expression | _Array:
    """As `numpy.zeros`, and also a tensor. With a length that follows data, it is only that."""
    if _holds_expression(shape):
        return _pt.zeros(shape, dtype)
    return _np.zeros(shape, dtype, order).view(_PlainArray)


def ones(
    shape: _shapes.Lengths, dtype: _DTypeLike | None = None, order: _Order = "C"
) -> _Expression | _Array:
    """As `numpy.ones`, and also a tensor. With a length that follows data, it is only that."""
    if _holds_expression(shape):
        return _pt.ones(shape, dtype)
    return _np.ones(shape, dtype, order).view(_PlainArray)


def logit(p: _Operand) -> _Expression:
    """Return the log of the odds."""
    return _apply(_arithmetic.logit, p)


def probit(p: _Operand) -> _Expression:
    """Return the quantile of a standard normal distribution."""
    return _apply(_arithmetic.UFUNCS["ndtri"], p)


def log1mexp(x: _Operand, *, negative_input: bool = True) -> _Expression:
    """Return ``log(1 - exp(x))``, for `x` below 0."""
    if not negative_input:
        raise ValueError("log1mexp no longer takes negative_input=False; pass -x")
    return _pt.log1mexp(x)


def logdiffexp(a: _Operand, b: _Operand) -> _Expression:
    """Return ``log(exp(a) - exp(b))``, without overflow."""
    return switch(_pt.isneginf(b), a, _pt.log1mexp(_pt.sub(b, a)) + a)


def logbern(log_p: float, rng: _np.random.Generator | None = None) -> bool:
    """Return True with the chance ``exp(log_p)``."""
    if _np.isnan(log_p):
        raise FloatingPointError("log_p is NaN")
    return bool((rng or _np.random).random() < _np.exp(_np.minimum(log_p, 0)))


def logdet(x: _Operand) -> _Expression:
    """Return the log of the size of the determinant."""
    return slogdet(x)[1]


def flatten_list(tensors: _typing.Sequence[_Operand]) -> _Expression:
    """Return all the entries of several arrays, in one vector."""
    return _pt.concatenate(tensors, None)


def flat_outer(a: _Operand, b: _Operand) -> _Expression:
    """Return the outer product, as a vector."""
    return _pt.outer(a, b).ravel()


def cartesian(*arrays: _ArrayLike) -> _Array:
    """Return a row for each combination of the arrays' rows, the last array's changing fastest."""
    tables = [_np.column_stack([_as_of_today(x)]) for x in arrays]
    rows = _np.indices([len(x) for x in tables]).reshape(len(tables), -1)
    return _np.hstack([table[index] for table, index in zip(tables, rows, strict=True)])


def kronecker(*Ks: _Operand) -> _Expression:
    """Return the Kronecker product of several matrices."""
    return _functools.reduce(_pt.linalg.kron, map(_as_expression, Ks))


kron = kronecker


def kron_diag(*diags: _Operand) -> _Expression:
    """Return the diagonal of the Kronecker product, from those of the matrices."""
    return _functools.reduce(flat_outer, map(_as_expression, diags))


def kron_dot(krons: _typing.Sequence[_Operand], m: _Operand) -> _Expression:
    """Return ``kronecker(*krons) @ m``, without forming the product. A vector gives a column."""
    return _apply(_matrices.by_factors, krons, m, None)


def kron_solve_lower(krons: _typing.Sequence[_Operand], m: _Operand) -> _Expression:
    """Solve ``kronecker(*krons) @ x == m``, for lower triangular matrices."""
    return _apply(_matrices.by_factors, krons, m, True)


def kron_solve_upper(krons: _typing.Sequence[_Operand], m: _Operand) -> _Expression:
    """Solve ``kronecker(*krons) @ x == m``, for upper triangular matrices."""
    return _apply(_matrices.by_factors, krons, m, False)


def expand_packed_triangular(
    n: int, packed: _Operand, lower: bool = True, diagonal_only: bool = False
) -> _Expression:
    """Return the n by n triangular matrix whose entries, row by row, are `packed`.

    Examples
    --------
    >>> expand_packed_triangular(2, [1, 2, 3]).eval()
    array([[1., 0.],
           [2., 3.]])
    """
    return _apply(_matrices.unpacked, n, packed, lower, diagonal_only)


def batched_diag(C: _Operand) -> _Expression:
    """Turn the rows of a matrix into diagonal matrices, or a stack of matrices into diagonals."""
    return _apply(_matrices.batched_diag, C)


def block_diagonal(
    matrices: _typing.Sequence[_Operand], sparse: bool = False, format: str = "csr"
) -> _Expression:
    """As `block_diag`, of a list. The result is always dense."""
    return block_diag(*matrices)


def __getattr__(name: str) -> _typing.NoReturn:
    raise _UnsupportedError(f"pm.math.{name}")
