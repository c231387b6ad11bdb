"""A length that follows the data, and the numbers and arrays that are computed from one."""

import math
import operator
from collections.abc import Callable
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import DTypeLike

from priory._base.types import Array
from priory._graph.errors import UnsupportedError
from priory._graph.record import Record

if TYPE_CHECKING:
    from priory._graph.array import Expression

is_writing_model = ContextVar("is_writing_model", default=False)


def following(value: Any, source: Record) -> Any:
    """Return what is `value` to Python, and is `source`, which follows the data, in a model."""
    result: Length | LengthArray
    if type(value) is np.ndarray and value.dtype.kind in "biuf":
        result = value.view(LengthArray)
        result.value = value.copy()
    elif isinstance(value, float):
        result = _Float(value)
        result.value = value
    elif isinstance(value, int | np.integer) and not isinstance(value, bool):
        result = _PassesForInt() if is_writing_model.get() else _Int(value)
        result.value = value
    else:
        return value
    result.source = source
    return result


def source_of(operand: Any) -> Record | None:
    """Return the expression that a number or an array stands for, if it stands for one."""
    if isinstance(operand, Length):
        return operand.source
    if type(operand) is LengthArray and operand.source is not None:
        was_written_to = not np.array_equal(np.asarray(operand), operand.value)
        return None if was_written_to else operand.source
    return None


def _as_value(operand: Any) -> Any:
    if isinstance(operand, Length):
        return operand.value
    return np.asarray(operand) if type(operand) is LengthArray else operand


def _as_source(operand: Any) -> Any:
    source = source_of(operand)
    return _as_value(operand) if source is None else source


def _each(convert: Callable[[Any], Any], argument: Any) -> Any:
    if isinstance(argument, list | tuple):
        parts = [_each(convert, part) for part in argument]
        return parts if isinstance(argument, list) else tuple(parts)
    if type(argument) is dict:
        return {key: _each(convert, part) for key, part in argument.items()}
    return convert(argument)


def _followed(function: Callable[..., Any], /, *operands: Any, **options: Any) -> Any:
    """Call a function on today's values and then, if expressions can do it, on the sources."""
    if any(isinstance(operand, Record) for operand in operands):
        return function(*_each(_as_source, operands), **options)
    value = function(*_each(_as_value, operands), **_each(_as_value, options))
    if "out" in options or not isinstance(value, int | float | np.integer | np.ndarray):
        return value
    try:
        source = function(*_each(_as_source, operands), **_each(_as_source, options))
    except (UnsupportedError, TypeError, ValueError, IndexError):
        return value
    return following(value, source) if isinstance(source, Record) else value


def _operator(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *operands: _followed(function, *operands)


def _operators(function: Callable[..., Any]) -> tuple[Callable[..., Any], Callable[..., Any]]:
    return _operator(function), lambda self, other: _followed(function, other, self)


def _on_value(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda self, *arguments: function(self.value, *arguments)


def _call_ufunc(self: Any, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
    return _followed(getattr(ufunc, method), *inputs, **options)


class Length:
    """To Python it is the number `value`. In an expression it is `source`."""

    value: Any
    source: Record

    __add__, __radd__ = _operators(operator.add)
    __sub__, __rsub__ = _operators(operator.sub)
    __mul__, __rmul__ = _operators(operator.mul)
    __truediv__, __rtruediv__ = _operators(operator.truediv)
    __floordiv__, __rfloordiv__ = _operators(operator.floordiv)
    __mod__, __rmod__ = _operators(operator.mod)
    __divmod__, __rdivmod__ = _operators(lambda a, b: (a // b, a % b))
    __pow__, __rpow__ = _operators(pow)
    __and__, __rand__ = _operators(operator.and_)
    __or__, __ror__ = _operators(operator.or_)
    __xor__, __rxor__ = _operators(operator.xor)
    __lshift__, __rlshift__ = _operators(operator.lshift)
    __rshift__, __rrshift__ = _operators(operator.rshift)
    __neg__, __pos__ = _operator(operator.neg), _operator(operator.pos)
    __abs__, __invert__ = _operator(abs), _operator(operator.invert)
    __lt__, __le__, __eq__ = map(_operator, (operator.lt, operator.le, operator.eq))
    __gt__, __ge__, __ne__ = map(_operator, (operator.gt, operator.ge, operator.ne))
    __hash__, __repr__ = _on_value(hash), _on_value(repr)
    __str__, __format__ = _on_value(str), _on_value(format)
    __array_ufunc__ = _call_ufunc

    def eval(self, *values: Any, **options: Any) -> Array:
        return cast("Expression", self.source).eval(*values, **options)

    def astype(self, dtype: DTypeLike) -> Any:
        value = np.asarray(self.value).astype(dtype)[()]
        return following(value, cast("Expression", self.source).astype(dtype))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.value, name)

    def __reduce__(self) -> tuple[Any, ...]:
        return following, (self.value, self.source)


class _Float(Length, float):
    pass


class _Int(Length, int):
    """It serves wherever an int does, but Python makes a plain float of ``0.5 * n``."""


class _PassesForInt(Length):
    """No subclass of int, so that ``0.5 * n`` follows the data. Some compiled code refuses it."""

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self.value)

    __index__, __int__ = _on_value(operator.index), _on_value(int)
    __float__, __bool__ = _on_value(float), _on_value(bool)
    __round__, __trunc__ = _on_value(round), _on_value(math.trunc)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.value, dtype)


def _as_expression(lengths: Any) -> "Expression":
    from priory._graph.array import as_expression

    return as_expression(lengths).astype(int)


class FixedLength(int):
    """An int that also has what PyTensor's lengths are asked for."""

    __slots__ = ()

    def eval(self, *values: Any, **options: Any) -> Array:
        return np.array(int(self))

    def astype(self, dtype: DTypeLike) -> "Expression":
        return _as_expression(self).astype(dtype)


class Lengths(tuple[Any, ...]):
    """A shape: a tuple that also has what PyTensor's shapes are asked for."""

    __slots__ = ()

    def eval(self, *values: Any, **options: Any) -> Array:
        return _as_expression(self).eval(*values, **options)

    def astype(self, dtype: DTypeLike) -> "Expression":
        return _as_expression(self).astype(dtype)

    def prod(self, **options: Any) -> Any:
        """NumPy's `prod` comes here too, with options, and is given a number."""
        return np.prod(tuple(self), **options) if options else _as_expression(self).prod()

    def __getitem__(self, key: Any) -> Any:
        part = super().__getitem__(key)
        return Lengths(part) if isinstance(key, slice) else part


def _method(name: str) -> Callable[..., Any]:
    def call(array: Any, /, *arguments: Any, **options: Any) -> Any:
        return getattr(array, name)(*arguments, **options)

    return lambda *operands, **options: _followed(call, *operands, **options)


class LengthArray(np.ndarray):
    """An array such as ``weights / n``. In an expression it is `source`, until it is written to."""

    value: Array  # a copy of the entries that `source` gave
    source: Record | None = None

    __array_ufunc__ = _call_ufunc
    reshape, flatten, ravel, astype = map(_method, ("reshape", "flatten", "ravel", "astype"))
    sum, prod, mean, std, var = map(_method, ("sum", "prod", "mean", "std", "var"))
    min, max, cumsum, dot, copy = map(_method, ("min", "max", "cumsum", "dot", "copy"))
    transpose = _method("transpose")
    T = property(transpose)

    def eval(self, *values: Any, **options: Any) -> Array:
        source = cast("Expression | None", source_of(self))
        return np.array(self) if source is None else source.eval(*values, **options)

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        if not all(issubclass(kind, np.ndarray) for kind in types):
            return NotImplemented
        return _followed(function, *arguments, **options)

    def __getitem__(self, key: Any) -> Any:
        if not is_writing_model.get() and not np.ndim(entry := np.asarray(self)[key]):
            return entry  # following it takes a pass over the array
        return _followed(operator.getitem, self, key)

    def __iter__(self) -> Any:
        return super().__iter__() if is_writing_model.get() else iter(np.asarray(self))

    def __repr__(self) -> str:
        return repr(np.asarray(self))

    def __str__(self) -> str:
        return str(np.asarray(self))
