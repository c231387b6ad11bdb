"""The functions of ``pm.math``. NumPy's functions of the same names work on variables too."""

import functools as _functools
import typing as _typing

import numpy as _np

from priory.pymc._expression import Expression as _Expression
from priory.pymc._expression import UnsupportedError as _UnsupportedError
from priory.pymc._expression import apply as _apply
from priory.pymc._expression import as_expression as _as_expression
from priory.pymc._expression import moved as _moved

_Any: _typing.TypeAlias = _typing.Any
_Function: _typing.TypeAlias = _typing.Callable[..., _Expression]


def _unary(operation: str) -> _Function:
    return lambda x: _apply(operation, x)


def _binary(operation: str) -> _Function:
    return lambda a, b: _apply(operation, a, b)


exp, log, log1p, expm1, sqrt = map(_unary, ("exp", "log", "log1p", "expm1", "sqrt"))
sin, cos, tanh, arctan, arcsin = map(_unary, ("sin", "cos", "tanh", "arctan", "arcsin"))
erf, erfc, gammaln, floor = map(_unary, ("erf", "erfc", "gammaln", "floor"))
abs = _unary("absolute")
sqr = square = _unary("square")
sigmoid = invlogit = expit = _unary("sigmoid")
softplus = log1pexp = _unary("softplus")
lt, le, eq, maximum, power = map(_binary, ("less", "less_equal", "equal", "maximum", "power"))
pi = _np.pi


def switch(condition: _Any, if_true: _Any, if_false: _Any) -> _Expression:
    return _apply("where", condition, if_true, if_false)


where = switch
gt: _Function = lambda a, b: lt(b, a)
ge: _Function = lambda a, b: le(b, a)
neq: _Function = lambda a, b: 1 - eq(a, b)
and_: _Function = lambda a, b: _as_expression(a) & b
or_: _Function = lambda a, b: _as_expression(a) | b
minimum: _Function = lambda a, b: -maximum(-_as_expression(a), -_as_expression(b))
clip: _Function = lambda x, low, high: minimum(maximum(x, low), high)
sgn: _Function = lambda x: gt(x, 0) - lt(x, 0)
ceil: _Function = lambda x: -floor(-_as_expression(x))
tan: _Function = lambda x: sin(x) / cos(x)
arccos: _Function = lambda x: pi / 2 - arcsin(x)
sinh: _Function = lambda x: (expm1(x) - expm1(-_as_expression(x))) / 2
cosh: _Function = lambda x: (exp(x) + exp(-_as_expression(x))) / 2
log2: _Function = lambda x: log(x) / _np.log(2)
log10: _Function = lambda x: log(x) / _np.log(10)
logit: _Function = lambda p: log(p) - log1p(-_as_expression(p))
invprobit: _Function = lambda x: erfc(_as_expression(x) / -_np.sqrt(2)) / 2
dot: _Function = lambda a, b: _as_expression(a).dot(b)
matmul: _Function = lambda a, b: _as_expression(a) @ b
flatten: _Function = lambda x: _as_expression(x).flatten()
constant = _as_expression
ones, zeros = _np.ones, _np.zeros
zeros_like: _Function = lambda x: _apply("times", 0, x)
ones_like: _Function = lambda x: 1 + zeros_like(x)


def logaddexp(a: _Any, b: _Any) -> _Expression:
    a, b = _as_expression(a), _as_expression(b)
    high, low = switch(a < b, b, a), switch(a < b, a, b)
    return high + switch(low == -_np.inf, 0, softplus(low - high))


def sum(x: _Any, axis: _Any = None, keepdims: bool = False) -> _Expression:
    return _as_expression(x).sum(axis, keepdims)


def mean(x: _Any, axis: _Any = None, keepdims: bool = False) -> _Expression:
    return _as_expression(x).mean(axis, keepdims)


def stack(arrays: _Any, axis: int = 0) -> _Expression:
    return _moved(lambda *places: _np.stack(places, axis), *arrays)


def concatenate(arrays: _Any, axis: int = 0) -> _Expression:
    return _moved(lambda *places: _np.concatenate(places, axis), *arrays)


def _leading(x: _Any, axis: int | None) -> _Expression:
    """Bring the axis to the front. Its length is then fixed, whatever `set_data` does."""
    x = flatten(x) if axis is None else _moved(lambda places: _np.moveaxis(places, axis, 0), x)
    length = x.shape[0]
    return _moved(lambda places: places.reshape(length, *places.shape[1:]), x)


def _reduce(
    pair: _Function, x: _Any, axis: int | None = None, keepdims: bool = False
) -> _Expression:
    """Combine the halves of an axis until one entry is left."""
    rest = _leading(x, axis)
    while (half := rest.shape[0] // 2) > 0:
        pairs = pair(rest[:half], rest[half : 2 * half])
        rest = concatenate([pairs, rest[-1:]]) if rest.shape[0] % 2 else pairs
    kept = range(_as_expression(x).ndim) if axis is None else [axis]
    return _moved(lambda places: _np.expand_dims(places[0], tuple(kept) if keepdims else ()), rest)


max, min = _functools.partial(_reduce, maximum), _functools.partial(_reduce, minimum)
prod = _functools.partial(_reduce, _binary("multiply"))


def logsumexp(x: _Any, axis: int | None = None, keepdims: bool = True) -> _Expression:
    """As in PyMC, the axis is kept by default."""
    return _reduce(logaddexp, x, axis, keepdims)


def softmax(x: _Any, axis: int | None = None) -> _Expression:
    return exp(x - logsumexp(x, axis))


def cumsum(x: _Any, axis: int | None = None) -> _Expression:
    sums, shift = _leading(x, axis), 1
    while shift < sums.shape[0]:
        sums, shift = concatenate([sums[:shift], sums[shift:] + sums[:-shift]]), 2 * shift
    return _moved(lambda places: _np.moveaxis(places, 0, axis or 0), sums)


_Expression.by_numpy_name |= {
    **{name: value for name, value in globals().items() if name[0] != "_" and callable(value)},
    **{name: _binary(name) for name in ("add", "subtract", "multiply", "divide")},
    **{"less": lt, "less_equal": le, "greater": gt, "greater_equal": ge, "equal": eq},
    **{"not_equal": neq, "absolute": abs, "fabs": abs, "sign": sgn, "ravel": flatten},
    **{"logical_and": and_, "bitwise_and": and_, "logical_or": or_, "bitwise_or": or_},
    **{"negative": _Expression.__neg__, "reshape": _Expression.reshape},
    "reciprocal": lambda x: 1 / x,
    "transpose": lambda x: x.T,
    "ndim": lambda x: x.ndim,
    "shape": lambda x: x.shape,
}


def __getattr__(name: str) -> _typing.NoReturn:
    raise _UnsupportedError(f"pm.math.{name}")
