"""A length that follows the data, and the numbers that are computed from one."""

import numbers
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from priory._base.types import Array
from priory._graph.record import Record


def _value(operand: Any) -> Any:
    return operand.value if type(operand) is Length else operand


def _source(operand: Any) -> Any:
    return operand.source if type(operand) is Length else operand


def _combined(function: Callable[..., Any], *operands: Any) -> Any:
    """Return a `Length` from numbers, a truth from comparing them, or an expression from arrays."""
    if all(isinstance(operand, numbers.Real) for operand in operands):
        value = function(*map(_value, operands))
        value = value.item() if isinstance(value, np.generic) else value
        if isinstance(value, bool):
            return value
        return Length(value, function(*map(_source, operands)))
    if all(isinstance(x, numbers.Real) or hasattr(x, "__array__") for x in operands):
        return function(*map(_source, operands))
    return NotImplemented


def _operator(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *operands: _combined(function, *operands)


def _reflected(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda self, other: _combined(function, other, self)


class Length:
    """To Python it is the number `value`. In an expression it is `source`, which follows the data.

    It passes for an int without being a subclass of it, because ``0.5 * n`` would then be a plain
    float, which would silently keep the old length.
    """

    __slots__ = ("source", "value")
    __pandas_priority__ = 10_000

    def __init__(self, value: Any, source: Record) -> None:
        self.value, self.source = value, source

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self.value)

    __add__, __radd__ = _operator(operator.add), _reflected(operator.add)
    __sub__, __rsub__ = _operator(operator.sub), _reflected(operator.sub)
    __mul__, __rmul__ = _operator(operator.mul), _reflected(operator.mul)
    __truediv__, __rtruediv__ = _operator(operator.truediv), _reflected(operator.truediv)
    __floordiv__, __rfloordiv__ = _operator(operator.floordiv), _reflected(operator.floordiv)
    __mod__, __rmod__ = _operator(operator.mod), _reflected(operator.mod)
    __pow__, __rpow__ = _operator(operator.pow), _reflected(operator.pow)
    __neg__, __pos__, __abs__ = _operator(operator.neg), _operator(operator.pos), _operator(abs)
    __lt__, __le__, __eq__ = map(_operator, (operator.lt, operator.le, operator.eq))
    __gt__, __ge__, __ne__ = map(_operator, (operator.gt, operator.ge, operator.ne))

    def __divmod__(self, other: Any) -> tuple[Any, Any]:
        return self // other, self % other

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method != "__call__" or options:
            return getattr(ufunc, method)(*map(_value, inputs), **options)
        return _combined(ufunc, *(np.array(x) if isinstance(x, list) else x for x in inputs))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.value, dtype)

    def __index__(self) -> int:
        return operator.index(self.value)

    def __int__(self) -> int:
        return int(self.value)

    def __float__(self) -> float:
        return float(self.value)

    def __round__(self, digits: int | None = None) -> Any:
        return round(self.value, digits)

    def __bool__(self) -> bool:
        return bool(self.value)

    def __hash__(self) -> int:
        return hash(self.value)

    def __format__(self, specification: str) -> str:
        return format(self.value, specification)

    def __repr__(self) -> str:
        return repr(self.value)

    def __reduce__(self) -> tuple[Any, ...]:
        return Length, (self.value, self.source)
