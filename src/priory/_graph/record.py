"""How an array was computed, kept so that its node can be made again from new data."""

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self
from weakref import WeakValueDictionary

from priory._graph.errors import UnsupportedError
from priory._graph.node import Node, walk

_versions = itertools.count(1)


class Known(NamedTuple):
    """Marks an argument, such as a length, that a function takes as numbers and not as a node."""

    record: "Record"


class Record:
    """A module-level function that returns a node, and its arguments.

    The function is given a node for each record among them, within tuples and slices too.
    """

    version: ClassVar[int] = 0  # of all data
    name: str | None = None
    is_random = False  # whether it is itself a draw from a distribution

    def __init__(
        self,
        function: Callable[..., Node],
        arguments: tuple[Any, ...] = (),
        options: Mapping[str, Any] | None = None,
    ) -> None:
        self.function = function
        self.arguments = arguments
        self.options = options or {}
        self.inputs: list[Record] = []
        _gather((*arguments, *self.options.values()), self.inputs)
        self.follows_data: bool = any(below.follows_data for below in self.inputs)
        self._cached: tuple[int, Node] | None = Record.version, self.run(_node_of)

    @property
    def node(self) -> Node:
        """The graph for today's data."""
        if self._is_stale():
            version = Record.version
            for record in walk([self], _stale_inputs):
                record._cached = version, record.run(_cached_node_of)
        return _cached_node_of(self)

    def _is_stale(self) -> bool:
        return self._cached is None or (self.follows_data and self._cached[0] != Record.version)

    def run(self, node_of: Callable[["Record"], Node]) -> Node:
        """Call the recorded function, and name the arrays involved if they do not suit it.

        Parameters
        ----------
        node_of : callable
            Gives the node to pass for each input.

        Returns
        -------
        Node
            The graph of the result. For its numbers, users call ``eval``.
        """
        arguments = [resolved(argument, node_of) for argument in self.arguments]
        options = {key: resolved(value, node_of) for key, value in self.options.items()}
        try:
            return self.function(*arguments, **options)
        except (ValueError, IndexError) as error:
            if self.name or not (names := self.named_inputs()):
                raise
            kind = IndexError if isinstance(error, IndexError) else ValueError
            raise kind(f"{error}, in an expression of {', '.join(map(repr, names))}") from None

    def named_inputs(self) -> list[str]:
        """Return the names of the nearest named expressions from which this was computed.

        Returns
        -------
        list of str
        """
        below = walk(self.inputs, lambda record: () if record.name else record.inputs)
        return [record.name for record in below if record.name]

    def substituted(self, new: Callable[[Any], Any]) -> "Record":
        """Return the same computation, with no name, on the inputs that `new` gives."""
        copy = object.__new__(type(self))
        Record.__init__(copy, self.function, new(self.arguments), new(dict(self.options)))
        return copy

    def __copy__(self) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        batch = _batches.get(id(self))
        if batch is None:
            batch = _Batch(walk([self], _inputs_in_no_batch))
            _batches.update((id(member), batch) for member in batch.members)
        return _blank, (type(self),), batch

    def __setstate__(self, batch: "_Batch") -> None:
        """The batch fills in all of its members."""


def walk_records(
    roots: Iterable[Record], stop: Callable[[Record], bool] | None = None
) -> list[Record]:
    """Return each record after its inputs, leaving out those behind a record that stops it."""
    return walk(roots, lambda record: () if stop and stop(record) else record.inputs)


def data_changed() -> None:
    """Make every record that follows data stale."""
    Record.version = next(_versions)


def replay(
    order: Sequence[Record], stand_in: Callable[[Record, Mapping[Record, Node]], Node | None]
) -> dict[Record, Node]:
    """Return a node for each record, where `stand_in` may give its own from those so far."""
    nodes: dict[Record, Node] = {}
    for record in order:
        node = stand_in(record, nodes)
        nodes[record] = record.run(nodes.__getitem__) if node is None else node
    return nodes


def _node_of(record: Record) -> Node:
    return record.node


def _cached_node_of(record: Record) -> Node:
    assert record._cached is not None
    return record._cached[1]


def _stale_inputs(record: Record) -> list[Record]:
    return [below for below in record.inputs if below._is_stale()]


def _gather(arguments: Iterable[Any], found: list[Record]) -> None:
    for argument in arguments:
        if isinstance(argument, Record):
            found.append(argument)
        elif isinstance(argument, tuple):
            _gather(argument, found)
        elif isinstance(argument, slice):
            _gather((argument.start, argument.stop, argument.step), found)


def resolved(argument: Any, node_of: Callable[[Record], Node]) -> Any:
    if isinstance(argument, Record):
        return node_of(argument)
    kind = type(argument)
    if kind is tuple:
        return tuple(resolved(part, node_of) for part in argument)
    if kind is slice:
        return slice(*resolved((argument.start, argument.stop, argument.step), node_of))
    if kind is Known:
        node = node_of(argument.record)
        if not node.is_constant:
            raise UnsupportedError("a shape, an axis, a count or a slice that is random")
        return node.value if node.shape else node.value.item()
    return argument


class _Batch:
    """Records that pickle side by side, since one within another would exhaust the stack.

    All are first made blank, and then filled. The pickler keeps a batch alive until it is done, so
    records that share inputs still share them when they are loaded.
    """

    def __init__(self, members: list[Record]) -> None:
        self.members = members

    def __getstate__(self) -> tuple[list[Record], list[dict[str, Any]]]:
        return self.members, [vars(member) | {"_cached": None} for member in self.members]

    def __setstate__(self, state: tuple[list[Record], list[dict[str, Any]]]) -> None:
        for member, fields in zip(*state, strict=True):
            vars(member).update(fields)


_batches: WeakValueDictionary[int, _Batch] = WeakValueDictionary()  # by the id of each member


def _inputs_in_no_batch(record: Record) -> list[Record]:
    return [below for below in record.inputs if id(below) not in _batches]


def _blank(kind: type[Record]) -> Record:
    return object.__new__(kind)
