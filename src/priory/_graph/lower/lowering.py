"""Walks a schedule, gives each node its place, and has its operation write the instructions."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np

from priory._base.limits import check_memory
from priory._base.types import Array, Floats
from priory._core.arrays import aligned_copy
from priory._graph.lower import tiles
from priory._graph.lower.code import Code
from priory._graph.lower.memory import Block, allocate, table_rows
from priory._graph.lower.places import Place
from priory._graph.lower.schedule import Region, axis_below, base_of, schedule
from priory._graph.node import FLOAT, VARIABLE, Node, in_order
from priory._graph.ops.elementwise import Elementwise
from priory._graph.ops.movement import flatten, with_entry
from priory._graph.ops.scan import SCAN


@dataclass
class Program:
    """What `Machine` in _core/graph/machine.pyx links and runs."""

    table: Array
    constants: Floats
    work_size: int
    input: tuple[int, int]  # its offset in the workspace, and its size
    outputs: tuple[tuple[int, int], ...]

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, constants=aligned_copy(state["constants"]))


class _Lowering(Code):
    def __init__(self, may_share: bool) -> None:
        super().__init__()
        self.may_share = may_share
        self.places: dict[Node, Place] = {}
        self.for_value: set[Node] | None = None  # None within a scan, which is needed as a whole

    def place(self, node: Node) -> Place:
        """Return where the whole of a node is."""
        if node in self.places:
            return self.places[node]
        if node.is_constant:
            return self.constants.whole(node)
        return node.op.view(node, self.place(node.inputs[0]))

    def _begin(self, node: Node) -> None:
        if self.for_value is not None:
            self.is_for_value = node in self.for_value

    def run(self, steps: Sequence[Node | Region], destinations: Mapping[Node, Place]) -> None:
        for step in steps:
            if isinstance(step, Region):
                self._run_region(step)
                continue
            if step.op is VARIABLE:
                raise ValueError(f"the graph needs {step.params[0]!r}, which is not its input")
            self._begin(step)
            out = destinations.get(step) or self.scratch(step.shape, step.op.lane(step))
            step.op.emit(self, step, out, *map(self.place, step.inputs))
            self.places[step] = out

    def _run_region(self, region: Region) -> None:
        tile = tiles.tile_length(region)
        n_parts = tiles.count_parts(region, tile) if self.may_share else 1
        parts = tiles.parts(region.kind.length, tile, n_parts)
        for node in region.axes:
            if node in region.kept:
                self.places[node] = self.scratch(node.shape, node.op.lane(node))
        summed = [node for node, axis in region.axes.items() if axis.output is None]
        totals = [{node: self.places[node] for node in summed}]
        totals += [{x: self.scratch(x.shape, x.op.lane(x)) for x in summed} for _ in parts[1:]]
        for own in totals:
            for node, total in own.items():
                self._begin(node)
                self.clear(total)

        with self.nested(Block(is_shared=True)) if n_parts > 1 else nullcontext():
            for spans, own in zip(parts, totals, strict=True):
                with self.nested(Block()) if n_parts > 1 and len(spans) > 1 else nullcontext():
                    for span in spans:
                        with self.nested(Block(span.n_tiles)):
                            self._run_tile(region, span, tile, own)

        for own in totals[1:]:
            for node, total in own.items():
                self._begin(node)
                self.copy(self.places[node], total, accumulate=True)

    def _run_tile(
        self, region: Region, span: tiles.Span, tile: int, totals: Mapping[Node, Place]
    ) -> None:
        pieces: dict[Node, Place] = {}

        def piece(node: Node, axis: int | None) -> Place:
            if axis is None:
                return self.place(node)
            if node in pieces:
                return pieces[node]
            if node.is_constant:
                return self.constants.tile(node, axis, span.start, span.length, tile)
            if base_of(node)[0] not in pieces:
                return self.place(node).tile(axis, span.start, span.length)
            below = piece(node.inputs[0], axis_below(node, axis))
            return node.op.view(node, below).with_length(axis, span.length)

        for node, axis in region.axes.items():
            self._begin(node)
            if axis.output is None:
                out = totals[node]._replace(accumulates=True)
            elif node in region.kept:
                out = self.places[node].tile(axis.output, span.start, span.length)
            else:
                room = self.scratch(with_entry(node.shape, axis.output, tile), node.op.lane(node))
                out = room.with_length(axis.output, span.length)
            node.op.emit(self, node, out, *map(piece, node.inputs, axis.inputs))
            pieces[node] = out

    def loop(
        self,
        turns: int,
        arguments: Mapping[Node, Place],
        roots: Sequence[Node],
        destinations: Sequence[Place],
    ) -> None:
        outer = self.places, self.for_value, self.may_share
        self.places = dict(arguments)
        self.for_value = None
        self.may_share = False
        steps = schedule(roots, arguments)
        has_loops = any(isinstance(step, Region) or step.op is SCAN for step in steps)
        with self.nested(Block(turns)):
            if has_loops:  # a place moves with the innermost loop alone
                for node, place in arguments.items():
                    if place.step:
                        self.places[node] = self.duplicate(place, node.op.lane(node))
            pairs = list(zip(roots, destinations, strict=True))
            direct = {
                root: out
                for root, out in pairs
                if root.size == 1 and isinstance(root.op, Elementwise) and not has_loops
            }
            self.run(steps, direct)
            for root, out in pairs:
                if direct.get(root) is not out:
                    self.copy(out, self.place(root))
        self.places, self.for_value, self.may_share = outer


def lower(x: Node, outputs: Sequence[Node], may_share: bool = True) -> Program:
    """Return the program from a vector to two arrays, of which it can leave out the second.

    The graph must be as `rewrite.for_kernel` leaves it.
    """
    code = _Lowering(may_share)
    roots = [flatten(output) for output in outputs]
    source = code.places[x] = code.scratch(x.shape, 0)
    code.for_value = set(in_order(roots[:1]))
    code.run(schedule(roots, [x]), {})
    results: list[Place] = []
    for root in roots:
        code.is_for_value = len(results) == 0  # the value is the first output
        place = code.place(root)
        is_computed = place.buffer.block is code.block and place.buffer is not source.buffer
        is_in_place = is_computed and place.is_contiguous(0)
        results.append(place if is_in_place else code.duplicate(place, 0))

    work_size, _ = allocate(code.block, (source.buffer,), tuple(place.buffer for place in results))
    check_memory(
        FLOAT.itemsize * (work_size + code.constants.size), "the model", "use a smaller one"
    )
    rows = table_rows(code.block, code.codes, {code.block: 0, None: 0})
    spans = [(place.buffer.offset + place.offset, place.shape[0]) for place in (source, *results)]
    table = np.array(rows, np.int64)
    return Program(table, code.constants.packed(), work_size, spans[0], tuple(spans[1:]))
