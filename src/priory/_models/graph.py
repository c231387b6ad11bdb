"""Arrays of known shape, as a graph of five kinds of node. Constants fold as it is built."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from priory._base.limits import MAX_GRAPH_ARRAY
from priory._base.types import Array, Floats
from priory._models.operations import ELEMENTWISE

Node = TypeVar("Node")


@dataclass(frozen=True, eq=False, repr=False, slots=True)
class Value:
    """`operation` is an elementwise one, or one of these, with its `detail`.

    constant   the entries, flat
    unknown    its name
    gather     for each entry, the input's entry that it copies
    scatter    for each input, the entry that each of its own is added to
    matvec     a constant matrix, which multiplies the input
    """

    operation: str
    shape: tuple[int, ...]
    inputs: tuple["Value", ...] = ()
    detail: Any = None

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_constant(self) -> bool:
        return self.operation == "constant"

    @property
    def array(self) -> Floats:
        return np.reshape(self.detail, self.shape)


def in_order(roots: Iterable[Node], inputs_of: Callable[[Node], Iterable[Node]]) -> list[Node]:
    """Return each node after its inputs. A long chain of sums must not exhaust the stack."""
    order, seen = [], set()
    stack = [(root, False) for root in reversed(list(roots))]
    while stack:
        node, is_ready = stack.pop()
        if is_ready:
            order.append(node)
        elif id(node) not in seen:
            seen.add(id(node))
            stack += [(node, True), *((below, False) for below in inputs_of(node))]
    return order


def _apply(value: Value, inputs: list[Floats]) -> Floats:
    """The inputs are (draws, size), where either may be 1."""
    if value.operation == "constant":
        return np.asarray(value.detail)[None]
    if value.operation == "gather":
        return np.take(inputs[0], value.detail, axis=1)
    if value.operation == "matvec":
        return np.asarray(inputs[0] @ value.detail.T)
    if value.operation == "scatter":
        total = np.zeros((max(map(len, inputs)), value.size))
        for part, index in zip(inputs, value.detail, strict=True):
            np.add.at(total.T, index, part.T)
        return total
    return np.asarray(ELEMENTWISE[value.operation](*inputs), float)


def evaluate(values: Sequence[Value], draws: Mapping[str, Floats], count: int) -> list[Floats]:
    """Return each value as (count, *shape), from such an array for each unknown, in NumPy."""
    order = in_order(values, lambda value: value.inputs)
    results = [np.empty((count, value.size)) for value in values]
    step = max(1, 2**24 // (1 + sum(value.size for value in order)))
    for start in range(0, count, step):
        known: dict[Value, Floats] = {}
        with np.errstate(all="ignore"):
            for value in order:
                if value.operation == "unknown":
                    known[value] = draws[value.detail][start : start + step].reshape(-1, value.size)
                else:
                    known[value] = _apply(value, [known[below] for below in value.inputs])
        for value, result in zip(values, results, strict=True):
            result[start : start + step] = known[value]
    return [result.reshape(count, *v.shape) for v, result in zip(values, results, strict=True)]


def constant(array: Any) -> Value:
    return Value("constant", np.shape(array), (), np.array(array, float).ravel())


def checked_size(shape: tuple[int, ...]) -> tuple[int, ...]:
    if not 0 < math.prod(shape) <= MAX_GRAPH_ARRAY:
        raise ValueError(f"an array of shape {shape} must have 1 to {MAX_GRAPH_ARRAY:,} entries")
    return shape


def _node(operation: str, shape: tuple[int, ...], inputs: Sequence[Value], detail: Any) -> Value:
    value = Value(operation, checked_size(shape), tuple(inputs), detail)
    if not all(below.is_constant for below in inputs):
        return value
    with np.errstate(all="ignore"):
        return constant(_apply(value, [below.detail[None] for below in inputs]).reshape(shape))


def positions(value: Value) -> Array:
    return np.arange(value.size).reshape(value.shape)


def gather(value: Value, index: Array) -> Value:
    if np.shape(index) == value.shape and np.array_equal(index, positions(value)):
        return value
    return _node("gather", np.shape(index), [value], np.ravel(index))


def scatter(parts: Sequence[Value], indices: Sequence[Array], shape: tuple[int, ...]) -> Value:
    return _node("scatter", shape, parts, [np.ravel(index) for index in indices])


def broadcast(value: Value, shape: tuple[int, ...]) -> Value:
    return gather(value, np.broadcast_to(positions(value), checked_size(shape)))


def elementwise(operation: str, *inputs: Value) -> Value:
    try:
        shape = np.broadcast_shapes(*(value.shape for value in inputs))
    except ValueError:
        shapes = " and ".join(str(value.shape) for value in inputs)
        raise ValueError(f"shapes {shapes} do not broadcast") from None
    if operation == "log" and inputs[0].operation == "exp":
        return inputs[0].inputs[0]
    last = inputs[-1]
    if operation == "power" and last.is_constant and not last.shape and last.detail[0] == 2:
        return elementwise("square", inputs[0])
    size = math.prod(shape)
    full = [value if value.size in (1, size) else broadcast(value, shape) for value in inputs]
    return _node(operation, shape, full, None)


def total(value: Value, axis: Any, keepdims: bool) -> Value:
    kept = positions(value).sum(axis, keepdims=True).shape
    index = np.broadcast_to(np.arange(math.prod(kept)).reshape(kept), value.shape)
    return scatter([value], [index], positions(value).sum(axis, keepdims=keepdims).shape)


def rearrange(function: Callable[..., Array], *parts: Value) -> Value:
    """Apply a NumPy function that only moves entries, by applying it to their positions."""
    ends = np.cumsum([part.size for part in parts]).tolist()
    places = [positions(part) + end - part.size for part, end in zip(parts, ends, strict=True)]
    joined = parts[0] if len(parts) == 1 else scatter(parts, places, (ends[-1],))
    return gather(joined, np.asarray(function(*places)))


def matmul(a: Value, b: Value) -> Value:
    if not (0 < len(a.shape) < 3 and 0 < len(b.shape) < 3):
        raise ValueError(f"a product takes vectors and matrices, not {a.shape} and {b.shape}")
    if a.shape[-1] != b.shape[0]:
        raise ValueError(f"shapes {a.shape} and {b.shape} cannot be multiplied")
    if a.is_constant and b.is_constant:
        return constant(a.array @ b.array)
    if b.is_constant:
        flipped = matmul(rearrange(np.transpose, b), rearrange(np.transpose, a))
        return rearrange(np.transpose, flipped)
    if a.is_constant and len(b.shape) == 1:
        return _node("matvec", a.shape[:-1], [b], np.atleast_2d(a.array))
    if a.is_constant:
        columns = [matmul(a, gather(b, column)) for column in positions(b).T]
        return rearrange(lambda *places: np.stack(places, axis=-1), *columns)
    left = a if len(b.shape) == 1 else gather(a, positions(a)[..., None])
    return total(elementwise("multiply", left, b), len(a.shape) - 1, False)
