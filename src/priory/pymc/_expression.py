"""What a model's arithmetic records. It becomes a graph again whenever `set_data` has been used."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, ClassVar, NoReturn

import numpy as np

from priory._base.types import Array, Floats
from priory._base.validation import as_numbers, first, place
from priory._models import graph
from priory._models.graph import Value


class UnsupportedError(NotImplementedError, AttributeError):
    """PyMC has this, and `priory.pymc` does not."""

    def __init__(self, what: str) -> None:
        super().__init__(what)
        self.what = what

    def __str__(self) -> str:
        return f"{self.what} is not supported by priory.pymc"


def refuse(function: str, options: Mapping[str, Any]) -> None:
    """Refuse the keyword arguments that a function did not take."""
    for name in options:
        raise UnsupportedError(f"the argument {name}= of {function}")


class Length(int):
    """The length of an axis. As a `shape`, it follows later calls of `set_data`."""

    source: tuple["Expression", int]


def _binary(operation: str) -> tuple[Callable[..., "Expression"], Callable[..., "Expression"]]:
    return (lambda a, b: apply(operation, a, b)), (lambda a, b: apply(operation, b, a))


class Expression:
    """An array that may depend on a model's variables and data."""

    __pandas_priority__ = 10_000  # so that `column * expression` is left to this class
    version: ClassVar[int] = 0  # of all data
    by_numpy_name: ClassVar[dict[str, Callable[..., Any]]] = {}  # filled by priory.pymc.math
    name: str | None = None

    def __init__(
        self, build: Callable[..., Value], inputs: Sequence[Any] = (), operation: str = ""
    ) -> None:
        self.build, self.operation = build, operation
        self.inputs = tuple(map(as_expression, inputs))
        self.built: tuple[int, Any] = -1, None
        lower([self])

    def named_inputs(self) -> list[str]:
        below = graph.in_order(self.inputs, lambda node: () if node.name else node.inputs)
        return [node.name for node in below if node.name]

    def argument_of(self, operation: str) -> "Expression | None":
        """Return x if this is operation(x), whether or not it has been given a name."""
        node = self.inputs[0] if self.operation == "alias" else self
        return node.inputs[0] if node.operation == operation else None

    @property
    def value(self) -> Value:
        return lower([self])[0]

    @property
    def shape(self) -> tuple[int, ...]:
        lengths = tuple(map(Length, self.value.shape))
        for axis, length in enumerate(lengths):
            length.source = self, axis
        return lengths

    @property
    def ndim(self) -> int:
        return len(self.value.shape)

    @property
    def size(self) -> int:
        return self.value.size

    @property
    def T(self) -> "Expression":
        return moved(np.transpose, self)

    def eval(self) -> Floats:
        """Return the value of an expression of data alone."""
        if not self.value.is_constant:
            raise UnsupportedError("eval() of a random variable")
        return self.value.array.copy()

    def reshape(self, *shape: Any) -> "Expression":
        return moved(lambda places: places.reshape(*shape), self)

    def flatten(self) -> "Expression":
        return moved(np.ravel, self)

    ravel = flatten

    def sum(self, axis: Any = None, keepdims: bool = False) -> "Expression":
        return Expression(lambda value: graph.total(value, axis, keepdims), [self])

    def mean(self, axis: Any = None, keepdims: bool = False) -> "Expression":
        def build(value: Value) -> Value:
            total = graph.total(value, axis, keepdims)
            return graph.elementwise("divide", total, graph.constant(value.size / total.size))

        return Expression(build, [self])

    def dot(self, other: Any) -> "Expression":
        other = as_expression(other)
        return self @ other if self.ndim and other.ndim else self * other

    def __getitem__(self, key: Any) -> "Expression":
        parts = key if isinstance(key, tuple) else (key,)
        arrays = [part for part in parts if isinstance(part, Expression)]

        def build(value: Value, *known: Value) -> Value:
            if not all(array.is_constant for array in known):
                raise UnsupportedError("an index that is random")
            given = iter(known)
            index = tuple(
                _as_index(next(given).array if isinstance(part, Expression) else part)
                for part in parts
            )
            return graph.rearrange(lambda places: places[index], value)

        # The arrays are copied now, and not read again when the graph is rebuilt.
        parts = tuple(np.array(p) if hasattr(p, "__len__") else p for p in parts)
        return Expression(build, [self, *arrays])

    def __iter__(self) -> Iterator["Expression"]:
        if not self.ndim:
            raise TypeError(f"{self!r} is a scalar, and cannot be iterated over")
        return (self[i] for i in range(self.shape[0]))

    __add__, __radd__ = _binary("add")
    __sub__, __rsub__ = _binary("subtract")
    __mul__, __rmul__ = _binary("multiply")
    __truediv__, __rtruediv__ = _binary("divide")
    __pow__, __rpow__ = _binary("power")
    __lt__, __gt__ = _binary("less")
    __le__, __ge__ = _binary("less_equal")
    __hash__ = object.__hash__

    def __eq__(self, other: Any) -> "Expression":  # type: ignore[override]
        return apply("equal", self, other)

    def __ne__(self, other: Any) -> "Expression":  # type: ignore[override]
        return 1 - (self == other)

    def __and__(self, other: Any) -> "Expression":
        return apply("where", self, as_expression(other) != 0, 0)

    def __or__(self, other: Any) -> "Expression":
        return apply("where", self, 1, as_expression(other) != 0)

    __rand__, __ror__ = __and__, __or__

    def __invert__(self) -> "Expression":
        return self == 0

    def __neg__(self) -> "Expression":
        return -1 * self

    def __pos__(self) -> "Expression":
        return self

    def __abs__(self) -> "Expression":
        return apply("absolute", self)

    def __matmul__(self, other: Any) -> "Expression":
        return Expression(graph.matmul, [self, other])

    def __rmatmul__(self, other: Any) -> "Expression":
        return Expression(graph.matmul, [other, self])

    def __bool__(self) -> NoReturn:
        raise TypeError(
            f"{self!r} has no value while the model is written, so Python's if, max, float and "
            "math cannot use it; use pm.math.switch and the other functions of pm.math"
        )

    __float__ = __bool__

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        """Give an expression for each entry, which is how pandas multiplies by a matrix."""
        entries = np.empty(self.size, object)
        for i, entry in enumerate(self.flatten() if self.ndim else [self]):
            entries[i] = entry
        return entries.reshape(self.shape)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        if method != "__call__":
            raise UnsupportedError(f"numpy.{ufunc.__name__}.{method}")
        if "out" in options:
            raise TypeError("an array cannot hold a model's variable; write a = a + b, not a += b")
        return self.__array_function__(ufunc, (), inputs, options)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        if function.__name__ not in self.by_numpy_name:
            raise UnsupportedError(f"the function {function.__name__}, on a model's variable,")
        return self.by_numpy_name[function.__name__](*args, **options)

    def __repr__(self) -> str:
        return repr(self.name) if self.name else f"an expression of {self.named_inputs()}"


def _as_index(part: Any) -> Any:
    if not isinstance(part, np.ndarray) or part.dtype.kind in "biu":
        return part
    numbers = as_numbers("an index", part)
    if not np.array_equal(numbers, numbers.clip(-(2**62), 2**62).round()):
        raise IndexError("an index must be whole numbers")
    return numbers.astype(np.int64)


def as_expression(value: Any) -> Expression:
    if isinstance(value, Expression):
        return value
    if isinstance(value, list | tuple) and any(isinstance(v, Expression | list) for v in value):
        return moved(lambda *places: np.stack(places), *value)
    if getattr(value, "dtype", None) == np.dtype(object):
        entries = np.asarray(value)
        if any(isinstance(entry, Expression) for entry in entries.flat):
            return as_expression(list(entries.flat)).reshape(entries.shape)
    array = as_numbers("an array in the model", value)
    if np.isnan(array).any():
        raise ValueError(f"an array in the model has NaN{place(first(np.isnan(array)), value)}")
    fixed = graph.constant(array.reshape(graph.checked_size(array.shape)))
    return Expression(lambda: fixed)


def apply(operation: str, *inputs: Any) -> Expression:
    return Expression(partial(graph.elementwise, operation), inputs, operation)


def moved(function: Callable[..., Array], *inputs: Any) -> Expression:
    return Expression(partial(graph.rearrange, function), inputs)


_versions = itertools.count(1)


def data_changed() -> None:
    Expression.version = next(_versions)


def lower(roots: Sequence[Expression], given: Mapping[Any, Value] | None = None) -> list[Value]:
    """Return the graphs of expressions, with the `given` values in place of some."""
    version, known = Expression.version, {id(key): value for key, value in (given or {}).items()}

    def is_ready(node: Expression) -> bool:
        if given is None and node.built[0] == version:
            known[id(node)] = node.built[1]
        return id(node) in known

    for node in graph.in_order(roots, lambda node: () if is_ready(node) else node.inputs):
        if id(node) not in known:
            try:
                known[id(node)] = node.build(*(known[id(below)] for below in node.inputs))
            except (ValueError, IndexError) as error:
                if not (names := node.named_inputs()):
                    raise
                kind = IndexError if isinstance(error, IndexError) else ValueError
                raise kind(f"{error}, in an expression of {', '.join(map(repr, names))}") from None
            if given is None:
                node.built = version, known[id(node)]
    return [known[id(root)] for root in roots]
