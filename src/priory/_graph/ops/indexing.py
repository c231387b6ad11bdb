"""Takes rows by an index, and adds rows up by one. Each is the other's gradient.

An index that depends on the unknowns may leave its range. It then takes NaN, and adds nothing.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from priory._base.types import Array
from priory._graph.node import FLOAT, Axis, DType, Node, Operation, Sample, Shape, constant
from priory._graph.ops.elementwise import as_int, less, less_equal, logical_and, where
from priory._graph.ops.movement import (
    all_batched,
    along,
    batch_size,
    flatten,
    move_axis,
    reshape,
)

if TYPE_CHECKING:
    from priory._graph.lower.code import Code
    from priory._graph.lower.places import Place

# Adding this leaves a whole number in the low bits of a float, where the kernel reads it.
_INDEX_BIAS = 2.0**52
_SEGMENT = 6  # the mean length from which runs of one index are better taken whole
# For the tests: an index in no order, and one with long runs.
_SAMPLE_INDICES = ([3, 0, 3, 1, 4, 4, 0, 2, 3], [0] * 11 + [4] * 3 + [1] * 21)


def prepare_index(node: Node) -> Node:
    """Put the index of a take or a scatter into the kernel's form. It is the last rewrite.

    A third input then gives each entry the number of equal ones from it on, if that helps.
    """
    if node.op not in (TAKE, SCATTER) or len(node.inputs) == 3:
        return node
    source, index = node.inputs
    runs = constant(0.0)
    if index.is_constant:
        ends = np.append(np.flatnonzero(np.diff(index.value)) + 1, index.size)
        if index.size >= _SEGMENT * len(ends):
            lengths = np.diff(ends, prepend=0)
            runs = constant(np.repeat(ends, lengths) - np.arange(index.size) + _INDEX_BIAS)
    return node.with_inputs([source, index + _INDEX_BIAS, runs])


def _runs_axis(node: Node, axis: int | None) -> tuple[int | None, ...]:
    return tuple(axis if runs.shape else None for runs in node.inputs[2:])


def _in_one_table(index: Node, length: int) -> Node:
    """Return a batch of indices as one, for the batch's tables laid end to end."""
    starts = constant(length * np.arange(index.shape[0])[:, None])
    is_inside = logical_and(less_equal(0, index), less(index, length))
    return flatten(where(is_inside, index + starts, -1))


def _joined(x: Node) -> Node:
    return reshape(x, (x.shape[0] * x.shape[1], *x.shape[2:]))


class _Take(Operation):
    """table[index], for an index of one axis."""

    cost = 4  # its reads are scattered
    samples = (
        *(
            Sample(lambda x, index=index: take(x, constant(index)), (shape,))
            for index in _SAMPLE_INDICES
            for shape in [(5,), (5, 3), (5, 2, 40)]
        ),
        Sample(lambda x, k: take(x, as_int(k)), ((5, 2), (3, 4)), (0, 5)),
    )

    def infer(self, inputs: tuple[Node, ...], *params: Any) -> tuple[Shape, DType]:
        table, index = inputs[:2]
        return (index.size, *table.shape[1:]), table.dtype

    def twin(self, node: Node, *arrays: Array) -> Array:
        table, index = arrays
        rows = np.take(table, index, axis=0, mode="clip")
        is_outside = (index < 0) | (index >= len(table))
        if is_outside.any():
            if node.dtype != FLOAT:
                raise IndexError(f"index {index[is_outside][0]} is out of bounds for {len(table)}")
            rows[is_outside] = np.nan
        return rows

    def gradient(self, node: Node, adjoint: Node, wanted: Sequence[bool]) -> list[Node | None]:
        table, index = node.inputs
        return [scatter(adjoint, index, table.shape[0]), None]

    def batch(self, node: Node, inputs: Sequence[Node], is_batched: Sequence[bool]) -> Node:
        table, index = inputs
        if not is_batched[1]:
            return take(table, index, axis=1)
        if not is_batched[0]:
            return take(table, index)
        rows = TAKE.make((_joined(table), _in_one_table(index, table.shape[1])))
        return reshape(rows, (index.shape[0], *node.shape))

    def axes(self, node: Node) -> list[Axis]:
        return [Axis(node.shape[0], 0, (None, 0, *_runs_axis(node, 0)))] + [
            Axis(node.shape[axis], axis, (axis, None, *_runs_axis(node, None)))
            for axis in range(1, node.ndim)
        ]

    def emit(self, code: "Code", node: Node, out: "Place", *inputs: "Place") -> None:
        code.indexed("gather", out, *inputs)


class _Scatter(Operation):
    """Adds each row to the row of zeros that its index names."""

    cost = 6  # it reads as a take does, and also writes
    samples = tuple(
        Sample(lambda x, index=index: scatter(x, constant(index), 6), ((len(index), *rest),))
        for index in _SAMPLE_INDICES
        for rest in [(), (3,), (2, 40)]
    )

    def infer(self, inputs: tuple[Node, ...], *params: Any) -> tuple[Shape, DType]:
        rows, index = inputs[:2]
        if rows.shape[:1] != index.shape:
            raise ValueError(f"an index of shape {index.shape} cannot place {rows.shape}")
        return (params[0], *rows.shape[1:]), rows.dtype

    def twin(self, node: Node, *arrays: Array) -> Array:
        rows, index = arrays
        total = np.zeros(node.shape, node.dtype)
        is_inside = (index >= 0) & (index < len(total))
        np.add.at(total, index[is_inside], rows[is_inside])
        return total

    def gradient(self, node: Node, adjoint: Node, wanted: Sequence[bool]) -> list[Node | None]:
        return [TAKE.make((adjoint, node.inputs[1])), None]

    def batch(self, node: Node, inputs: Sequence[Node], is_batched: Sequence[bool]) -> Node:
        (length,) = node.params
        size = batch_size(inputs, is_batched)
        if not is_batched[1]:
            return move_axis(scatter(move_axis(inputs[0], 0, 1), inputs[1], length), 1, 0)
        rows, index = all_batched(inputs, is_batched)
        joined = scatter(_joined(rows), _in_one_table(index, length), size * length)
        return reshape(joined, (size, *node.shape))

    def axes(self, node: Node) -> list[Axis]:
        return [Axis(node.inputs[1].size, None, (0, 0, *_runs_axis(node, 0)))] + [
            Axis(node.shape[axis], axis, (axis, None, *_runs_axis(node, None)))
            for axis in range(1, node.ndim)
        ]

    def emit(self, code: "Code", node: Node, out: "Place", *inputs: "Place") -> None:
        if not out.accumulates:
            code.clear(out)
        code.indexed("scatter", out, *inputs)


TAKE, SCATTER = _Take("take"), _Scatter("scatter")


def take(table: Node, index: Node, axis: int = 0) -> Node:
    """As `numpy.take`, for an index of whole numbers from 0."""
    axis %= table.ndim
    flat = flatten(index)
    if flat.is_constant and (steps := _as_slice(flat.value, table.shape[axis])) is not None:
        rows = along(table, axis, steps)
    else:
        rows = move_axis(TAKE.make((move_axis(table, axis, 0), flat)), 0, axis)
    return reshape(rows, (*table.shape[:axis], *index.shape, *table.shape[axis + 1 :]))


def _as_slice(index: Array, length: int) -> slice | None:
    """Return the slice that does what an index does, if there is one."""
    if index.size == 0:
        return slice(0)
    if not 0 <= index.min() <= index.max() < length:
        return None
    step = int(index[1] - index[0]) if index.size > 1 else 1
    if step <= 0 or np.any(np.diff(index) != step):
        return None
    return slice(int(index[0]), int(index[-1]) + 1, step)


def scatter(rows: Node, index: Node, length: int) -> Node:
    return SCATTER.make((rows, index), length)


def diagonal(x: Node) -> Node:
    """Return the diagonals of the square matrices in the last two axes."""
    n = x.shape[-1]
    return along(reshape(x, (*x.shape[:-2], n * n)), -1, slice(None, None, n + 1))
