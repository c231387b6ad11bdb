"""Writes instructions. An operation's `emit` calls these, with places of any number of axes."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from priory._core.dispatch import kernel
from priory._graph.lower.constants import Constants
from priory._graph.lower.memory import Block, Instruction, Operand
from priory._graph.lower.places import Buffer, Place, lay_out
from priory._graph.node import Node, Shape, constant
from priory._graph.ops.movement import broadcast_shapes

_Loop = tuple[int, list[int]]  # an axis: its length, and its stride in each place


class Code:
    def __init__(self) -> None:
        self.codes = kernel("graph").Code.__members__
        self.constants = Constants()
        self.block = Block()
        self.is_for_value = True

    def loop(
        self,
        turns: int,
        arguments: Mapping[Node, Place],
        roots: Sequence[Node],
        destinations: Sequence[Place],
    ) -> None:
        """Compute a graph of its own in each turn, and write its roots to their destinations."""
        raise NotImplementedError

    @contextmanager
    def nested(self, block: Block) -> Iterator[None]:
        outer = self.block
        self.block = block
        yield
        self.block = outer
        if block.statements:
            outer.statements.append(block)

    def scratch(self, shape: Shape, lane: int) -> Place:
        strides, size = lay_out(shape, lane)
        return Place(Buffer(size, self.block), 0, shape, strides)

    def duplicate(self, source: Place, lane: int) -> Place:
        out = self.scratch(source.shape, lane)
        self.copy(out, source)
        return out

    def contiguous(self, source: Place, axis: int) -> Place:
        return source if source.is_contiguous(axis) else self.duplicate(source, axis)

    def flattened(self, source: Place) -> Place:
        if len(source.shape) == 1:
            return source
        flat = self.scratch((math.prod(source.shape),), 0)
        self.copy(flat.flat_as(source.shape), source)
        return flat

    def _in_lanes(self, source: Place, shape: Shape, lane: int) -> Place:
        """Broadcast a place, whose rows must be contiguous or one repeated number."""
        source = source.with_rank(len(shape))
        if shape and source.strides[lane] not in (0, 1):
            source = self.duplicate(source, lane)
        return source.broadcast(shape)

    def map(self, name: str, out: Place, *inputs: Place) -> None:
        # A tile that is one entry long shows no stride along its lane, and any unit axis will do.
        lane = _lane_of(out) if 1 in out.strides or not out.shape else out.shape.index(1)
        self.over_rows(name, [out, *(self._in_lanes(x, out.shape, lane) for x in inputs)], lane)

    def copy(self, out: Place, source: Place, accumulate: bool = False) -> None:
        places = [out._replace(accumulates=accumulate), source.broadcast(out.shape)]
        self.over_rows("copy", places, _lane_of(out))

    def clear(self, out: Place) -> None:
        self.copy(out, self.constants.whole(constant(0.0)))

    def reduce(self, name: str, out: Place, inputs: Sequence[Place], lane: int) -> None:
        """`out` has length 1 along the axes that are reduced."""
        shape = broadcast_shapes(*(x.shape for x in inputs))
        places = [out.broadcast(shape), *(self._in_lanes(x, shape, lane) for x in inputs)]
        outer = _merged(places, [axis for axis in range(len(shape)) if axis != lane])
        outer.sort(key=lambda loop: loop[1][0] == 0)  # one instruction reduces its rows
        if any(strides[0] == 0 for _, strides in outer[:-1]) and not out.accumulates:
            self.copy(out, self.constants.whole(constant(-float("inf") if name == "max" else 0.0)))
            places[0] = places[0]._replace(accumulates=True)
        self._over_loops(name, places, outer, _axis(places, lane), 1)

    def over_rows(self, name: str, places: Sequence[Place], lane: int, k: int = 1) -> None:
        """Add an instruction on places of one shape, whose `lane` axis is its columns."""
        others = [axis for axis in range(len(places[0].shape)) if axis != lane]
        outer = sorted(_merged(places, others), key=lambda loop: loop[0])
        self._over_loops(name, places, outer, _axis(places, lane), k)

    def indexed(self, name: str, out: Place, source: Place, index: Place, runs: Place) -> None:
        """Add a gather or a scatter, along the first axis."""
        table = source if name == "gather" else out
        outer = [
            (length, [*strides, 0, 0])
            for length, strides in _merged([out, source], range(1, len(out.shape)))
        ]
        places = [out, source, index, runs.with_rank(1)]
        columns = index.shape[0], [place.strides[0] for place in places]
        self._over_loops(name, places, outer, columns, table.shape[0])

    def _over_loops(
        self, name: str, places: Sequence[Place], outer: list[_Loop], columns: _Loop, k: int
    ) -> None:
        m, row_strides = outer.pop() if outer else (1, [0] * len(places))
        n, column_strides = columns
        if n == 1:
            column_strides = [1] * len(places)
        matrices = list(zip(row_strides, column_strides, strict=True))
        self._add(name, places, outer, matrices, (m, n, k))

    def over_matrices(self, name: str, places: Sequence[Place], sizes: Shape) -> None:
        """Add an instruction on the last two axes. The others broadcast to those of the result."""
        batch = places[0].shape[:-2]
        places = [place.broadcast(batch + place.shape[-2:]) for place in places]
        matrices = [
            tuple(1 if place.shape[axis] == 1 else place.strides[axis] for axis in (-2, -1))
            for place in places
        ]
        self._add(name, places, _merged(places, range(len(batch))), matrices, sizes)

    def _add(
        self,
        name: str,
        places: Sequence[Place],
        outer: list[_Loop],
        matrices: Sequence[tuple[int, ...]],
        sizes: Shape,
    ) -> None:
        """An instruction has one axis besides its matrices. For any more, it is repeated."""
        if name.upper() not in self.codes:
            raise NotImplementedError(f"the operation {name!r} has no kernel")
        count, batch_strides = outer.pop() if outer else (1, [0] * len(places))
        for index in itertools.product(*(range(length) for length, _ in outer)):
            operands = []
            for position, place in enumerate(places):
                offset = place.offset
                for i, (_, strides) in zip(index, outer, strict=True):
                    offset += i * strides[position]
                all_strides = batch_strides[position], *matrices[position]
                operands.append(Operand(place.buffer, offset, place.step, all_strides))
            code = self.codes[name.upper()]
            accumulates = places[0].accumulates
            is_map = code < self.codes["SUM"]
            self.block.statements.append(
                Instruction(code, self.is_for_value, accumulates, (count, *sizes), operands, is_map)
            )


def _lane_of(place: Place) -> int:
    """Return the axis with the smallest stride, other than zero."""
    strides = [abs(stride) or math.inf for stride in place.strides]
    return strides.index(min(strides)) if strides else -1


def _axis(places: Sequence[Place], axis: int) -> _Loop:
    if axis < 0:
        return 1, [0] * len(places)
    return places[0].shape[axis], [place.strides[axis] for place in places]


def _merged(places: Sequence[Place], axes: Sequence[int]) -> list[_Loop]:
    """Return the axes longer than 1, with neighbours joined where every place allows it."""
    loops: list[_Loop] = []
    for axis in axes:
        length, strides = _axis(places, axis)
        if length == 1:
            continue
        if loops and loops[-1][1] == [length * stride for stride in strides]:
            length *= loops.pop()[0]
        loops.append((length, strides))
    return loops
