"""The array that users compute with. It records each step, and behaves as NumPy's does."""

import inspect
import operator
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any, NoReturn, TypeAlias, Union

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from priory._base.types import Array
from priory._base.validation import as_numbers, first, place
from priory._graph.errors import UnsupportedError, refuse
from priory._graph.length import Length, following, source_of
from priory._graph.node import DType, Node, Operation, Shape, checked_size, constant
from priory._graph.numpy_rules import aggregates, arithmetic, matrices, shapes, subscripts
from priory._graph.ops import elementwise as el
from priory._graph.record import Known, Record, data_changed, walk_records

Operand: TypeAlias = Union["Expression", ArrayLike, Sequence["Operand"]]
Rule: TypeAlias = Callable[..., Node]
Operator: TypeAlias = Callable[["Expression", Operand], "Expression"]


def _operator(rule: Rule) -> Operator:
    return lambda a, b: Expression(rule, (a, _operand(b)))


def _reflected(rule: Rule) -> Operator:
    return lambda a, b: Expression(rule, (_operand(b), a))


def _unary(rule: Rule) -> Callable[["Expression"], "Expression"]:
    return lambda a: Expression(rule, (a,))


def lifted(rule: Rule) -> Callable[..., "Expression"]:
    """Return a function of nodes as one of expressions, arrays and numbers."""

    def function(*arguments: Any, **options: Any) -> "Expression":
        return apply(rule, *arguments, **options)

    function.__name__ = function.__qualname__ = _name_of(rule)
    return function


def _name_of(rule: Rule) -> str:
    return rule.name if isinstance(rule, Operation) else rule.__name__


class Expression(Record):
    """An array that may depend on a model's variables and data. It never changes."""

    __pandas_priority__ = 10_000  # so that `column * expression` is left to this class

    @property
    def shape(self) -> Shape:
        """The lengths. In an expression, those that come from data follow `set_data`."""
        shape = self.node.shape
        if not self.follows_data:
            return shape
        sources = (Expression(shapes.length, (self, axis)) for axis in range(len(shape)))
        return tuple(map(following, shape, sources))

    @property
    def size(self) -> int:
        if not self.follows_data:
            return self.node.size
        size: int = following(self.node.size, Expression(shapes.size, (self,)))
        return size

    @property
    def ndim(self) -> int:
        return self.node.ndim

    @property
    def dtype(self) -> DType:
        """One of bool, int64 and float64."""
        return self.node.dtype

    @property
    def T(self) -> "Expression":
        return Expression(shapes.transpose, (self,))

    @property
    def mT(self) -> "Expression":
        return Expression(shapes.matrix_transpose, (self,))

    def eval(self) -> Array:
        """Return the value of an expression of data, or one draw of a random one."""
        if self.node.is_constant:
            return self.node.value.copy()
        random: Any = next((x for x in walk_records([self]) if x.is_random), None)
        if random is None:
            raise ValueError(f"{self!r} has an input with no value, and so cannot be evaluated")
        draw: Array = random.simulated(self)
        return draw

    def astype(self, dtype: DTypeLike, copy: bool = True) -> "Expression":
        return Expression(arithmetic.astype, (self, arithmetic.as_dtype(dtype)))

    def reshape(self, *shape: Any, order: str = "C") -> "Expression":
        return apply(shapes.reshape, self, shape[0] if len(shape) == 1 else shape, order)

    def transpose(self, *axes: Any) -> "Expression":
        return apply(shapes.transpose, self, axes[0] if len(axes) == 1 else axes or None)

    def dot(self, other: Operand) -> "Expression":
        return apply(matrices.dot, self, other)

    def copy(self) -> "Expression":
        return self

    flatten = ravel = lifted(shapes.ravel)
    squeeze, swapaxes = lifted(shapes.squeeze), lifted(shapes.swapaxes)
    repeat, take = lifted(shapes.repeat), lifted(subscripts.take)
    clip, round = lifted(arithmetic.clip), lifted(arithmetic.round)
    sum, prod, mean = map(lifted, (aggregates.sum, aggregates.prod, aggregates.mean))
    var, std = map(lifted, (aggregates.var, aggregates.std))
    max, argmax = map(lifted, (aggregates.max, aggregates.argmax))
    min, argmin = map(lifted, (aggregates.min, aggregates.argmin))
    all, any = map(lifted, (aggregates.all, aggregates.any))
    cumsum, cumprod = map(lifted, (aggregates.cumsum, aggregates.cumprod))
    diagonal, trace = lifted(matrices.diagonal), lifted(matrices.trace)

    __add__, __radd__ = _operator(arithmetic.add), _reflected(arithmetic.add)
    __sub__, __rsub__ = _operator(arithmetic.subtract), _reflected(arithmetic.subtract)
    __mul__, __rmul__ = _operator(arithmetic.multiply), _reflected(arithmetic.multiply)
    __truediv__, __rtruediv__ = _operator(el.divide), _reflected(el.divide)
    __floordiv__ = _operator(arithmetic.floor_divide)
    __rfloordiv__ = _reflected(arithmetic.floor_divide)
    __mod__, __rmod__ = _operator(el.remainder), _reflected(el.remainder)
    __pow__, __rpow__ = _operator(arithmetic.power), _reflected(arithmetic.power)
    __matmul__, __rmatmul__ = _operator(matrices.matmul), _reflected(matrices.matmul)
    __and__, __rand__ = _operator(arithmetic.bitwise_and), _reflected(arithmetic.bitwise_and)
    __or__, __ror__ = _operator(arithmetic.bitwise_or), _reflected(arithmetic.bitwise_or)
    __xor__, __rxor__ = _operator(arithmetic.bitwise_xor), _reflected(arithmetic.bitwise_xor)
    __lt__, __gt__ = _operator(el.less), _reflected(el.less)
    __le__, __ge__ = _operator(el.less_equal), _reflected(el.less_equal)
    __neg__, __pos__ = _unary(el.negative), _unary(arithmetic.identity)
    __abs__, __invert__ = _unary(arithmetic.absolute), _unary(arithmetic.invert)
    __hash__ = object.__hash__

    def __eq__(self, other: Any) -> "Expression":  # type: ignore[override]
        return Expression(el.equal, (self, _operand(other)))

    def __ne__(self, other: Any) -> "Expression":  # type: ignore[override]
        return Expression(el.not_equal, (self, _operand(other)))

    def __divmod__(self, other: Operand) -> tuple["Expression", "Expression"]:
        return self // other, self % other

    def __getitem__(self, key: Any) -> "Expression":
        parts = key if isinstance(key, tuple) else (key,)
        return Expression(subscripts.subscript, (self, tuple(map(_index, parts))))

    def __setitem__(self, key: Any, value: Operand) -> NoReturn:
        raise TypeError(f"{self!r} cannot be assigned to; use np.where or np.concatenate")

    def __iter__(self) -> Iterator["Expression"]:
        if not self.ndim:
            raise TypeError(f"{self!r} is a scalar, and cannot be iterated over")
        length = self.node.shape[0]
        return (Expression(subscripts.entry, (self, i, length)) for i in range(length))

    def __len__(self) -> int:
        if not self.ndim:
            raise TypeError(f"{self!r} is a scalar, and has no length")
        if self.follows_data:
            raise TypeError(f"len() of {self!r} could not follow set_data; use .shape[0]")
        return self.node.shape[0]

    def __bool__(self) -> NoReturn:
        raise TypeError(
            f"{self!r} has no value while the model is written, so Python's if, max, float and "
            "math cannot use it; use pm.math.switch and the other functions of pm.math"
        )

    __float__ = __int__ = __bool__

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        """Give an expression for each entry, which is how pandas multiplies by a matrix."""
        entries = np.empty(self.node.size, object)
        for i, entry in enumerate(self.flatten() if self.ndim else [self]):
            entries[i] = entry
        return entries.reshape(self.node.shape)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        from priory._graph.dispatch import call_ufunc

        return call_ufunc(ufunc, method, inputs, options)

    def __array_function__(
        self, function: Callable[..., Any], types: Any, arguments: Any, options: dict[str, Any]
    ) -> Any:
        from priory._graph.dispatch import call_function

        return call_function(function, arguments, options)

    def __repr__(self) -> str:
        return repr(self.name) if self.name else f"an expression of {self.named_inputs()}"


class Source(Expression):
    """Data that can be replaced. Every expression of them follows."""

    def __init__(self, held: Node) -> None:
        super().__init__(arithmetic.identity, (held,))
        self.follows_data = True

    def replace(self, held: Node) -> None:
        self.arguments = (held,)
        data_changed()


def as_constant(name: str, value: Any) -> Node:
    """Return the node for a copy of numbers. Booleans and integers stay so."""
    if type(value) is not np.ndarray or value.dtype.kind not in "bi":
        numbers = as_numbers(name, value)
        checked_size(numbers.shape)
        if np.isnan(numbers).any():
            raise ValueError(f"{name} has NaN{place(first(np.isnan(numbers)), value)}")
        value = np.asarray(value)
        if value.dtype == object:
            value = np.array(value.tolist())
        if value.dtype.kind not in "biu" or (
            numbers.max(initial=0) > 2**62 and value.dtype.kind == "u"
        ):
            value = numbers
    checked_size(value.shape)
    return constant(value)


def as_of_today(value: Any) -> Any:
    """Return the numbers of an expression of data, and anything else as it is."""
    return value.eval() if isinstance(value, Expression) and value.node.is_constant else value


def holds_expression(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(map(holds_expression, value))
    return isinstance(value, Expression) or source_of(value) is not None


def _operand(value: Any) -> Record | Node:
    kind = type(value)
    if (kind is float and value == value) or (kind is int and abs(value) < 2**63):
        return constant(value)
    if isinstance(value, Expression | Node):
        return value
    if (source := source_of(value)) is not None:
        return source
    if holds_expression(value):
        return Expression(shapes.stack, (tuple(map(_operand, value)),))
    if getattr(value, "dtype", None) == np.dtype(object) or hasattr(value, "columns"):
        entries = np.asarray(value)
        if entries.dtype == object and holds_expression(listed := list(entries.flat)):
            return as_expression(listed).reshape(entries.shape)
    return as_constant("an array in the model", value)


def as_expression(value: Operand | Node) -> Expression:
    """Return numbers, or nested lists of numbers and expressions, as one expression."""
    operand = _operand(value)
    if isinstance(operand, Expression):
        return operand
    return Expression(arithmetic.identity, (operand,))


def _operands(values: Any) -> tuple[Record | Node, ...]:
    return tuple(map(_operand, values))


def _optional_operand(value: Any) -> Record | Node | None:
    return None if value is None else _operand(value)


def setting(value: Any) -> Any:
    """Return a copy of an argument that is no operand, with what follows data marked."""
    if (source := source_of(value)) is not None:
        return Known(source)
    if isinstance(value, Expression):
        return Known(value)
    if isinstance(value, list | tuple):
        return tuple(map(setting, value))
    if isinstance(value, slice):
        return slice(*setting((value.start, value.stop, value.step)))
    if hasattr(value, "__array__") and not isinstance(value, np.generic | type):
        return np.array(value)
    return value


def _index(part: Any) -> Any:
    if part is None or part is Ellipsis or type(part) is int:
        return part
    if isinstance(part, slice) or (isinstance(part, Length) and isinstance(part, int)):
        return setting(part)
    return operator.index(part) if isinstance(part, np.integer) else _operand(part)


_CONVERSIONS: dict[Any, Callable[[Any], Any]] = {
    Node: _operand,
    Node | None: _optional_operand,
    Sequence[Node]: _operands,
}


@cache
def _conversions(rule: Rule) -> dict[str, Callable[[Any], Any]]:
    """Return what each parameter is passed through, which its annotation decides."""
    parameters = inspect.signature(rule).parameters
    return {name: _CONVERSIONS.get(p.annotation, setting) for name, p in parameters.items()}


def apply(rule: Rule, /, *arguments: Any, **options: Any) -> Expression:
    """Record a call of a module-level function of nodes, or of an elementwise operation."""
    if isinstance(rule, Operation):
        refuse(rule.name, options)
        return Expression(rule, _operands(arguments))
    conversions = _conversions(rule)
    if len(arguments) > len(conversions):
        raise UnsupportedError(f"{rule.__name__} with {len(arguments)} arguments")
    refuse(rule.__name__, [k for k in options if k not in conversions and options[k] is not None])
    return Expression(
        rule,
        tuple(convert(x) for convert, x in zip(conversions.values(), arguments, strict=False)),
        {key: conversions[key](x) for key, x in options.items() if key in conversions},
    )
