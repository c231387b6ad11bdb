"""One compiled iteration of an optimiser, which updates its own state from fresh noise."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from priory._base.types import Array, Floats
from priory._base.validation import as_finite
from priory._core.dispatch import kernel
from priory._graph.array import Expression, Source, as_expression
from priory._graph.errors import UnsupportedError
from priory._graph.lower.lowering import lower
from priory._graph.node import FLOAT, Node, Shape, constant, placeholder, replace
from priory._graph.ops.elementwise import cast
from priory._graph.ops.movement import along, broadcast, concatenate, flatten, reshape
from priory._graph.record import Record, data_changed, walk_records
from priory._graph.rewrite import for_kernel
from priory._graph.substitute import Substitution
from priory.pymc._minibatch import Batch, Picks

_NOISE_BLOCK = 2**15  # random numbers that are drawn at once; they stay in the cache
_WIDE_ROW = 8  # entries, which fill a cache line


class _Cell:
    """Holds an array that changes in place."""

    def __init__(self, array: Floats) -> None:
        self.array = array


def _contents(cell: _Cell) -> Node:
    return constant(cell.array)


class Parameter(Source):
    """An array that a fit changes. Every expression of it follows."""

    def __init__(self, value: ArrayLike, label: str = "parameter") -> None:
        self.cell = _Cell(np.array(value, float))
        self.label = label
        Expression.__init__(self, _contents, (self.cell,))
        self.follows_data = True

    def get_value(self, borrow: bool = False, return_internal_type: bool = False) -> Floats:
        """Return a copy of the value."""
        return self.cell.array.copy()

    def eval(self, inputs_to_values: Mapping[Any, Any] | None = None, **options: Any) -> Array:
        return super().eval(inputs_to_values) if inputs_to_values else self.get_value()

    def set_value(self, value: ArrayLike, borrow: bool = False) -> None:
        """Replace the value by another of its shape."""
        numbers = as_finite(self.label, value)
        if numbers.shape != self.cell.array.shape:
            raise ValueError(f"{self.label} is {self.cell.array.shape}, its value {numbers.shape}")
        self.cell.array[...] = numbers
        data_changed()

    def replace(self, held: Node) -> None:
        self.set_value(held.value)

    def __repr__(self) -> str:
        return self.label


class Window(Parameter):
    """The last few values of a vector, as rows in no order. An update replaces the oldest."""

    def __init__(self, n_rows: int, length: int) -> None:
        super().__init__(np.zeros((n_rows, length)))
        self.oldest = 0

    def push(self, row: Floats) -> None:
        self.cell.array[self.oldest] = row
        self.oldest = (self.oldest + 1) % len(self.cell.array)

    def set_value(self, value: ArrayLike, borrow: bool = False) -> None:
        self.push(as_finite(self.label, value))
        data_changed()


class _WideBatch(NamedTuple):
    """Rows that NumPy gathers. The kernel keeps a table by columns, so it would miss the cache."""

    leaf: Node
    table: Floats
    picks: Node


class Inputs:
    """Turns expressions into nodes, with a leaf for all that may change between iterations."""

    def __init__(self, varying: Iterable[Source]) -> None:
        self.sources: dict[Source, Node] = {}
        self.uniforms: list[Node] = []
        self.normals: list[Node] = []
        self.batches: list[_WideBatch] = []
        self.fixed: dict[Source, Node] = {}  # data that are compiled in
        self._new = Substitution({})
        for source in varying:
            self._vary(source)

    def _vary(self, source: Source) -> None:
        leaf = self.sources[source] = placeholder(source.node.shape, source.dtype)
        self._new.new[source] = as_expression(leaf)

    def _gather_if_wide(self, batch: Batch) -> None:
        table = self._new(batch.table).node
        if table.is_constant and table.size >= _WIDE_ROW * table.shape[0]:
            leaf = placeholder(batch.node.shape, table.dtype)
            rows = np.ascontiguousarray(table.value, float)
            self.batches.append(_WideBatch(leaf, rows, self._new(batch.picks).node))
            self._new.new[batch] = as_expression(leaf)

    def normal(self, shape: Shape) -> Expression:
        """Return standard normal numbers that are drawn again at each iteration."""
        self.normals.append(placeholder(shape))
        return as_expression(self.normals[-1])

    def nodes(self, expressions: Sequence[Expression]) -> list[Node]:
        for record in walk_records(expressions):
            if record in self._new.new:
                continue
            if isinstance(record, Picks):
                self.uniforms.append(placeholder(record.node.shape))
                self._new.new[record] = as_expression(self.uniforms[-1])
            elif isinstance(record, Batch):
                self._gather_if_wide(record)
            elif isinstance(record, Parameter):
                self._vary(record)
            elif isinstance(record, Source):
                self.fixed[record] = record.node
        return [self._new(expression).node for expression in expressions]


# Returns the loss, and the next value of each updated array.
Builder: TypeAlias = Callable[[Inputs], tuple[Node, Mapping[Source, Node]]]


class Step:
    """A program from one vector, of state and then data and then noise, to the next state.

    Parameters are views of that vector. Data are compiled in, until a callback changes them.
    """

    def __init__(self, build: Builder, updated: Iterable[Source], rng: np.random.Generator) -> None:
        self._build = build
        self._rng = rng
        self._updated = sorted(updated, key=lambda source: isinstance(source, Window))
        self._shared = [source for source in self._updated if not isinstance(source, Parameter)]
        self._varying: list[Source] = []
        self._compile()
        self._load()

    def _compile(self) -> None:
        inputs = self._inputs = Inputs([*self._updated, *self._varying])
        loss, following = self._build(inputs)
        noises = [*inputs.uniforms, *inputs.normals]
        leaves = [*inputs.sources.values(), *(batch.leaf for batch in inputs.batches), *noises]
        ends = np.cumsum([leaf.size for leaf in leaves]).tolist()
        self._places = {
            leaf: slice(end - leaf.size, end) for leaf, end in zip(leaves, ends, strict=True)
        }
        vector = placeholder((ends[-1],))
        parts = {
            leaf: cast(reshape(along(vector, 0, place), leaf.shape), leaf.dtype)
            for leaf, place in self._places.items()
        }
        results: list[Node] = []
        self._windows: list[tuple[Window, slice]] = []
        for source in self._updated:
            value = cast(following[source], FLOAT)
            start = sum(x.size for x in results)
            if isinstance(source, Window):
                self._windows.append((source, slice(start, start + value.size)))
            else:
                value = broadcast(value, source.node.shape)
            results.append(flatten(value))
        roots = for_kernel(replace([loss, concatenate(results)], parts))
        self._machine = kernel("graph").Machine(lower(vector, roots, may_share=False))

        self._vector = np.zeros(vector.size)
        self.state = self._vector[: self._windows[0][1].start if self._windows else roots[1].size]
        self._noise = self._vector[vector.size - sum(leaf.size for leaf in noises) :]
        self._noise_rows: Iterator[Floats] = iter(())
        self._batches = [
            (self._view(leaf), table, self._view(picks)) for leaf, table, picks in inputs.batches
        ]

    def _view(self, leaf: Node) -> Floats:
        return self._vector[self._places[leaf]].reshape(leaf.shape)

    def _load(self) -> None:
        for source, leaf in self._inputs.sources.items():
            view = self._view(leaf)
            view[...] = source.eval()
            if isinstance(source, Parameter):
                source.cell.array = view
        self._version = Record.version

    def catch_up(self) -> None:
        """Take in whatever data or parameters have been set since the last iteration."""
        if Record.version == self._version:
            return
        inputs = self._inputs
        changed = [source for source, node in inputs.fixed.items() if source.node is not node]
        is_resized = any(
            (source.node.shape, source.dtype) != (leaf.shape, leaf.dtype)
            for source, leaf in inputs.sources.items()
            if not isinstance(source, Parameter)
        )
        if changed or is_resized:
            earlier = self._varying
            self._varying = [*self._varying, *changed]
            try:
                self._compile()
            except UnsupportedError:  # a shape or a mask cannot be an input
                self._varying = earlier
                self._compile()
        self._load()

    def publish(self) -> None:
        """Make expressions of the updated arrays show their new values."""
        for source in self._shared:
            leaf = self._inputs.sources[source]
            source.replace(constant(self._view(leaf).astype(leaf.dtype)))
        data_changed()
        self._version = Record.version

    def _more_noise(self) -> Floats:
        count = max(1, _NOISE_BLOCK // max(1, len(self._noise)))
        n_uniform = sum(leaf.size for leaf in self._inputs.uniforms)
        uniform = self._rng.random((count, n_uniform))
        normal = self._rng.standard_normal((count, len(self._noise) - n_uniform))
        block = np.hstack([uniform, normal])
        self._noise_rows = iter(block[1:])
        return np.asarray(block[0])

    def __call__(self) -> float:
        """Take one step, and return the loss from before it."""
        noise = next(self._noise_rows, None)
        self._noise[:] = self._more_noise() if noise is None else noise
        for batch, table, picks in self._batches:
            table.take((picks * len(table)).astype(np.intp), axis=0, out=batch, mode="clip")
        loss, results = self._machine(self._vector)
        self.state[:] = results[: len(self.state)]
        for window, place in self._windows:
            window.push(results[place])
        return float(loss[0])
