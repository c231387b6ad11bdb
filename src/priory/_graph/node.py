"""The nodes of a graph, and the record that describes an operation."""

import itertools
import math
import threading
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, TypeVar
from weakref import WeakValueDictionary

import numpy as np

from priory._base.limits import MAX_GRAPH_ARRAY
from priory._base.types import Array

if TYPE_CHECKING:
    from priory._graph.lower.code import Code
    from priory._graph.lower.places import Place

Shape: TypeAlias = tuple[int, ...]
DType: TypeAlias = np.dtype[Any]
Item = TypeVar("Item", bound=Hashable)

BOOL, INT, FLOAT = np.dtype(bool), np.dtype(np.int64), np.dtype(np.float64)
OPERATIONS: dict[str, "Operation"] = {}


class Node:
    """One array of a graph. It never changes, and equal nodes are the same object.

    So ``==`` and hashing go by identity, and a subexpression that is written twice runs once. This
    is hash-consing (Filliâtre and Conchon, 2006).
    """

    __slots__ = ("__weakref__", "dtype", "inputs", "op", "params", "shape", "size", "value")
    __array_ufunc__ = None  # so that `array * node` is left to this class

    op: "Operation"
    inputs: tuple["Node", ...]
    params: tuple[Any, ...]
    shape: Shape
    size: int
    dtype: DType  # BOOL, INT or FLOAT
    value: Array  # of a constant alone; read-only

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def is_constant(self) -> bool:
        return self.op is CONSTANT

    def with_inputs(self, inputs: Sequence["Node"]) -> "Node":
        """Return the same operation on other inputs."""
        inputs = tuple(inputs)
        return self if inputs == self.inputs else self.op.make(inputs, *self.params)

    def __add__(self, other: Any) -> "Node":
        return OPERATIONS["add"].make((self, as_node(other)))

    def __radd__(self, other: Any) -> "Node":
        return as_node(other) + self

    def __sub__(self, other: Any) -> "Node":
        return OPERATIONS["subtract"].make((self, as_node(other)))

    def __rsub__(self, other: Any) -> "Node":
        return as_node(other) - self

    def __mul__(self, other: Any) -> "Node":
        return OPERATIONS["multiply"].make((self, as_node(other)))

    def __rmul__(self, other: Any) -> "Node":
        return as_node(other) * self

    def __truediv__(self, other: Any) -> "Node":
        return OPERATIONS["divide"].make((self, as_node(other)))

    def __rtruediv__(self, other: Any) -> "Node":
        return as_node(other) / self

    def __neg__(self) -> "Node":
        return OPERATIONS["negative"].make((self,))

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the graph as a flat list, since a deep one would exhaust the stack."""
        order = in_order([self])
        number = {node: index for index, node in enumerate(order)}
        return _unpickle, (
            [
                (node.op.name, (), (node.value,))
                if node.is_constant
                else (node.op.name, [number[below] for below in node.inputs], node.params)
                for node in order
            ],
        )

    def __repr__(self) -> str:
        return f"<{self.op.name} {self.dtype}{list(self.shape)}>"


def _unpickle(records: list[tuple[str, list[int], tuple[Any, ...]]]) -> Node:
    nodes: list[Node] = []
    for name, inputs, params in records:
        nodes.append(OPERATIONS[name].make(tuple(nodes[index] for index in inputs), *params))
    return nodes[-1]


class Axis(NamedTuple):
    """An axis along which an operation can be done a piece at a time."""

    length: int
    output: int | None  # the result's axis, or None if the pieces' results add up
    inputs: tuple[int | None, ...]  # each input's axis, or None if every piece takes it whole


class Sample(NamedTuple):
    """A use of an operation, from which the tests generate their cases."""

    build: Callable[..., Node]
    shapes: tuple[Shape, ...]  # of its arguments
    domain: tuple[float, float] = (-2, 2)


class Operation:
    """All that is known of one operation. Making an instance registers it under its name.

    It runs in one of three ways: as a `view` of its input, through the instructions that it
    `emit`s, or as the other operations that it `expand`s to once gradients have been taken.
    """

    samples: Sequence[Sample] = ()
    cost = 1  # for each entry, in additions; it decides only whether work is worth sharing

    def __init__(self, name: str) -> None:
        self.name = name
        OPERATIONS[name] = self

    def make(self, inputs: tuple[Node, ...], *params: Any) -> Node:
        """Return the node of this operation; a constant, if its inputs all are."""
        key = (self, inputs, params)
        if (node := _nodes.get(key)) is not None:
            return node
        shape, dtype = self.infer(inputs, *params)
        node = _new_node(self, inputs, params, shape, dtype)
        if node.size == 0:
            return constant(np.empty(shape, dtype))
        if inputs and all(below.op is CONSTANT for below in inputs):
            with np.errstate(all="ignore"):
                return frozen(self.evaluate(node, [below.value for below in inputs]))
        with _lock:
            return _nodes.setdefault(key, node)

    def evaluate(self, node: Node, arrays: Sequence[Array]) -> Array:
        """Return the node's value, from those of its inputs."""
        return np.asarray(self.twin(node, *arrays), node.dtype)

    def infer(self, inputs: tuple[Node, ...], *params: Any) -> tuple[Shape, DType]:
        """Return the result's shape and dtype, or say why the inputs do not fit."""
        raise NotImplementedError

    def twin(self, node: Node, *arrays: Array) -> Any:
        """Compute the result with NumPy."""
        raise NotImplementedError

    def gradient(self, node: Node, adjoint: Node, wanted: Sequence[bool]) -> Sequence[Node | None]:
        """Return the adjoint of each input that is wanted, from that of the result.

        None stands for zero. That of an input which was broadcast may keep the larger shape.
        """
        raise NotImplementedError

    def batch(self, node: Node, inputs: Sequence[Node], is_batched: Sequence[bool]) -> Node:
        """Return the result for a batch, whose axis comes first in the inputs that have it."""
        raise NotImplementedError

    def axes(self, node: Node) -> list[Axis]:
        """Return the axes along which the work can be split."""
        return []

    def resized(self, node: Node, axis: Axis, length: int) -> tuple[Any, ...]:
        """Return the parameters for inputs that have another length along one of those axes."""
        return node.params

    def expand(self, node: Node) -> Node:
        """Return the node in terms of operations that have a kernel."""
        return node

    def is_view(self, node: Node) -> bool:
        return False

    def view(self, node: Node, source: "Place") -> "Place":
        """Return where the result lies within its input, or within a tile of it."""
        raise NotImplementedError

    def lane(self, node: Node) -> int:
        """Return the result's axis that is contiguous in memory, and so fills a vector's lanes."""
        return longest_axis(node.shape)

    def emit(self, code: "Code", node: Node, out: "Place", *inputs: "Place") -> None:
        """Add the instructions that write the result, or a tile of it, to `out`."""
        raise NotImplementedError(f"the operation {self.name!r} has no kernel")

    def __reduce__(self) -> tuple[Any, ...]:
        return _operation_named, (self.name,)

    def __repr__(self) -> str:
        return f"<operation {self.name}>"


def _operation_named(name: str) -> Operation:
    return OPERATIONS[name]


def longest_axis(shape: Shape) -> int:
    """Return the last of the longest axes, or -1 for a scalar."""
    return max(range(len(shape)), key=lambda axis: (shape[axis], axis), default=-1)


def checked_size(shape: Shape) -> int:
    """Return the number of entries, unless there are too many."""
    size = math.prod(shape)
    if size > MAX_GRAPH_ARRAY:
        raise ValueError(
            f"an array of shape {shape} has {size:,} entries, and the limit is {MAX_GRAPH_ARRAY:,}"
        )
    return size


_nodes: WeakValueDictionary[Hashable, Node] = WeakValueDictionary()
_lock = threading.RLock()


def _new_node(
    op: Operation, inputs: tuple[Node, ...], params: tuple[Any, ...], shape: Shape, dtype: DType
) -> Node:
    node = Node()
    node.op = op
    node.inputs = inputs
    node.params = params
    node.shape = shape
    node.size = checked_size(shape)
    node.dtype = dtype
    return node


class _Constant(Operation):
    def make(self, inputs: tuple[Node, ...], *params: Any) -> Node:
        return constant(*params)

    def twin(self, node: Node, *arrays: Array) -> Array:
        return node.value


class _Variable(Operation):
    def infer(self, inputs: tuple[Node, ...], *params: Any) -> tuple[Shape, DType]:
        _, shape, dtype = params
        return shape, dtype


CONSTANT, VARIABLE = _Constant("constant"), _Variable("variable")
_FINGERPRINT = 64  # entries of a constant that are hashed; a match is then compared in full


def frozen(array: Array) -> Node:
    """Return the constant for an array of one of the three dtypes, which nobody will change."""
    is_repeated = tuple(stride == 0 for stride in array.strides)
    is_small = array.size <= _FINGERPRINT
    entries = array if is_small else array.flat[:: array.size // _FINGERPRINT]
    key: Hashable = (array.shape, array.dtype, is_repeated, entries.tobytes())
    with _lock:
        if not is_small and key in _nodes and not _holds(_nodes.get(key), array):
            key = (key, hash(array.tobytes()))
        node = _nodes.get(key)
        if node is None or not (is_small or _holds(node, array)):
            node = _nodes[key] = _new_node(CONSTANT, (), (), array.shape, array.dtype)
            node.value = array.view()
            node.value.flags.writeable = False
        return node


def _holds(node: Node | None, array: Array) -> bool:
    """Whether a constant has the array's very bits, so that NaN equals NaN and 0 is not -0."""
    if node is None:
        return False
    if node.value.ctypes.data == array.ctypes.data and node.value.strides == array.strides:
        return True
    bits = f"u{array.itemsize}"
    return np.array_equal(node.value.view(bits), array.view(bits))


def constant(value: Any) -> Node:
    """Return the constant for a copy of numbers of any real dtype."""
    array = np.asarray(value)
    dtype = {"b": BOOL, "i": INT, "u": INT}.get(array.dtype.kind, FLOAT)
    return frozen(np.array(array, dtype, order="C"))


def as_node(value: Any) -> Node:
    return value if isinstance(value, Node) else constant(value)


def variable(name: Hashable, shape: Shape, dtype: DType = FLOAT) -> Node:
    """Return a leaf whose value is given when the graph runs."""
    return VARIABLE.make((), name, tuple(shape), dtype)


_serials = itertools.count()


def placeholder(shape: Shape, dtype: DType = FLOAT) -> Node:
    """Return a variable unlike any other, to be replaced before the graph runs."""
    return variable(("placeholder", next(_serials)), shape, dtype)


def scalar_of(node: Node) -> float | None:
    """Return the number that a constant of no axes holds."""
    return float(node.value) if node.op is CONSTANT and not node.shape else None


def walk(roots: Iterable[Item], inputs_of: Callable[[Item], Sequence[Item]]) -> list[Item]:
    """Return each item after its inputs, without recursion: a graph may be very deep."""
    order: list[Item] = []
    seen: set[Item] = set()
    stack = [(root, False) for root in reversed(list(roots))]
    while stack:
        item, is_ready = stack.pop()
        if is_ready:
            order.append(item)
        elif item not in seen:
            seen.add(item)
            stack.append((item, True))
            stack += [(below, False) for below in reversed(inputs_of(item)) if below not in seen]
    return order


def in_order(roots: Iterable[Node]) -> list[Node]:
    """Return the roots and all that they depend on, each node after its inputs."""
    return walk(roots, lambda node: node.inputs)


def dependents(order: Sequence[Node], sources: Iterable[Node]) -> set[Node]:
    """Return the sources, and the nodes of `order` that depend on any of them."""
    found = set(sources)
    for node in order:
        if not found.isdisjoint(node.inputs):
            found.add(node)
    return found


def count_uses(order: Sequence[Node]) -> dict[Node, int]:
    """Return how many times each node is an input."""
    uses = dict.fromkeys(order, 0)
    for node in order:
        for below in node.inputs:
            uses[below] += 1
    return uses


def replace(roots: Sequence[Node], given: Mapping[Node, Node]) -> list[Node]:
    """Return the roots with the given nodes replaced by others of their shapes."""
    new = dict(given)
    for node in walk(roots, lambda node: () if node in given else node.inputs):
        if node not in new:
            new[node] = node.with_inputs([new[below] for below in node.inputs])
    return [new[root] for root in roots]
