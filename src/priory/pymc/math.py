"""The functions of ``pm.math``. Most of NumPy's own work on variables too."""

import typing as _typing

import numpy as _np
from numpy.typing import DTypeLike as _DTypeLike

from priory._base.types import Array as _Array
from priory._graph import functions as _functions
from priory._graph.array import Expression as _Expression
from priory._graph.array import Operand as _Operand
from priory._graph.array import Rule as _Rule
from priory._graph.array import as_expression as _as_expression
from priory._graph.array import holds_expression as _holds_expression
from priory._graph.array import lifted as _lifted
from priory._graph.errors import UnsupportedError as _UnsupportedError
from priory._graph.numpy_rules import aggregates as _aggregates
from priory._graph.numpy_rules import arithmetic as _arithmetic
from priory._graph.numpy_rules import matrices as _matrices
from priory._graph.numpy_rules import shapes as _shapes
from priory._graph.ops import elementwise as _elementwise

_Function: _typing.TypeAlias = _typing.Callable[..., _Expression]
_Order: _typing.TypeAlias = _typing.Literal["C", "F"]


def _unary(name: str) -> _Function:
    function = _lifted(_arithmetic.UFUNCS[name])
    return lambda x: function(x)


def _binary(name: str) -> _Function:
    function = _lifted(_arithmetic.UFUNCS[name])
    return lambda a, b: function(a, b)


exp, expm1, sqrt = map(_unary, ("exp", "expm1", "sqrt"))
log, log1p, log2, log10 = map(_unary, ("log", "log1p", "log2", "log10"))
sin, cos, tan = map(_unary, ("sin", "cos", "tan"))
arcsin, arccos, arctan = map(_unary, ("arcsin", "arccos", "arctan"))
sinh, cosh, tanh = map(_unary, ("sinh", "cosh", "tanh"))
erf, erfc, gammaln, invprobit = map(_unary, ("erf", "erfc", "gammaln", "ndtr"))
abs, sgn, floor, ceil = map(_unary, ("absolute", "sign", "floor", "ceil"))
sqr = square = _unary("square")
sigmoid = invlogit = expit = _unary("expit")
logit = _lifted(_arithmetic.logit)
lt, le, gt, ge = map(_binary, ("less", "less_equal", "greater", "greater_equal"))
eq, neq, and_, or_ = map(_binary, ("equal", "not_equal", "bitwise_and", "bitwise_or"))
maximum, minimum, power, logaddexp = map(_binary, ("maximum", "minimum", "power", "logaddexp"))
dot, matmul = _lifted(_matrices.dot), _lifted(_matrices.matmul)
stack, concatenate = _lifted(_shapes.stack), _lifted(_shapes.concatenate)
logsumexp, softmax, log_softmax = _functions.logsumexp, _functions.softmax, _functions.log_softmax
arange = _functions.arange
constant = _as_expression
pi = _np.pi


def _of_x(rule: _Rule) -> _Function:
    """NumPy calls the array `a`, and PyMC `x`."""
    function = _lifted(rule)
    return lambda x, *arguments, **options: function(x, *arguments, **options)


sum, prod, mean = map(_of_x, (_aggregates.sum, _aggregates.prod, _aggregates.mean))
max, min, cumsum = _of_x(_aggregates.max), _of_x(_aggregates.min), _of_x(_aggregates.cumsum)
flatten = _of_x(_shapes.ravel)
zeros_like, ones_like = _of_x(_shapes.zeros_like), _of_x(_shapes.ones_like)
softplus = log1pexp = _of_x(_elementwise.softplus)


def switch(condition: _Operand, if_true: _Operand, if_false: _Operand) -> _Expression:
    return _functions.where(condition, if_true, if_false)


where = switch


def clip(x: _Operand, low: _Operand, high: _Operand) -> _Expression:
    return minimum(maximum(x, low), high)


def zeros(
    shape: _shapes.Lengths, dtype: _DTypeLike = float, order: _Order = "C"
) -> _Expression | _Array:
    """As `numpy.zeros`. With a length that follows the data, it is an expression."""
    if _holds_expression(shape):
        return _functions.zeros(shape, dtype)
    return _np.zeros(shape, dtype, order)


def ones(
    shape: _shapes.Lengths, dtype: _DTypeLike = float, order: _Order = "C"
) -> _Expression | _Array:
    """As `numpy.ones`. With a length that follows the data, it is an expression."""
    if _holds_expression(shape):
        return _functions.ones(shape, dtype)
    return _np.ones(shape, dtype, order)


def __getattr__(name: str) -> _typing.NoReturn:
    raise _UnsupportedError(f"pm.math.{name}")
