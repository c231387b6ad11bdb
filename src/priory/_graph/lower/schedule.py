"""Orders a graph's nodes, and gathers those that can run together a tile at a time into regions.

A region's nodes all run along one long axis, usually a table's rows. What passes between them never
exists whole, so it stays in the cache, and a gradient is in the same region as its value.
This is loop fusion, and tiling for locality (Wolf and Lam, 1991).
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from priory._graph.node import Axis, Node, in_order, longest_axis
from priory._graph.ops.elementwise import Elementwise
from priory._graph.ops.movement import broadcast_shapes
from priory._graph.ops.reductions import Reduction

_LONG = 400  # entries, from which an axis is cut into tiles that fill the lanes
_WIDE = 128  # entries across that axis, beyond which such a tile would outgrow the cache
_SLENDER = 4  # a wider array is still cut that way, if it is this many times as long as it is wide
_LARGE = 4096  # entries, from which an array with no such axis is cut between its rows


class Kind(NamedTuple):
    """What the nodes of a region have in common."""

    length: int
    cuts_lanes: bool


@dataclass
class Region:
    kind: Kind
    axes: dict[Node, Axis] = field(default_factory=dict)  # of its nodes, in their order
    kept: set[Node] = field(default_factory=set)  # those that are needed whole, afterwards


def width(node: Node, axis: int | None) -> int:
    """Return the number of entries for each one along an axis."""
    return 0 if axis is None else node.size // node.shape[axis]


def _tiling(node: Node) -> tuple[Kind, Axis] | None:
    if max(x.size for x in (node, *node.inputs)) < _LONG or not (axes := node.op.axes(node)):
        return None
    longest = max(reversed(axes), key=lambda axis: axis.length)
    pairs = zip((node, *node.inputs), (longest.output, *longest.inputs), strict=True)
    widest = max((width(x, axis) for x, axis in pairs if not x.is_constant), default=0)
    if longest.length >= _LONG and widest <= max(_WIDE, longest.length // _SLENDER):
        return Kind(longest.length, True), longest
    if isinstance(node.op, Elementwise | Reduction):
        shape = broadcast_shapes(*(x.shape for x in node.inputs))
        rows = [n > 1 and axis != longest_axis(shape) for axis, n in enumerate(shape)]
        if math.prod(shape) >= _LARGE and any(rows) and len(axes) == len(shape):
            first = axes[rows.index(True)]
            return Kind(first.length, False), first
    return None


def base_of(node: Node, axis: int | None = None) -> tuple[Node, int | None]:
    """Return the node whose memory a view shows, and its axis that runs along the view's."""
    while node.op.is_view(node):
        axis = None if axis is None else axis_below(node, axis)
        node = node.inputs[0]
    return node, axis


def axis_below(view: Node, axis: int) -> int | None:
    return next((found.inputs[0] for found in view.op.axes(view) if found.output == axis), None)


def schedule(roots: Sequence[Node], given: Collection[Node]) -> list[Node | Region]:
    """Return the work in order. Views, constants and the `given` nodes need none.

    All that is ready outside regions goes first, and then the shortest region, so that a long one
    begins as late as it can and takes in all that it can.
    """
    order = in_order(roots)
    work = [x for x in order if not (x.is_constant or x in given or x.op.is_view(x))]
    position = {node: index for index, node in enumerate(work)}
    tilings = {node: found for node in work if (found := _tiling(node)) is not None}
    if not tilings:
        return list(work)

    # For each node, those that read it, and whether a tile of it is all that they need at a time.
    readers: dict[Node, list[tuple[Node, bool]]] = {node: [] for node in work}
    n_missing = dict.fromkeys(work, 0)
    for node in work:
        kind, axis = tilings.get(node, (None, None))
        for index, below in enumerate(node.inputs):
            base, own = base_of(below, None if axis is None else axis.inputs[index])
            if base in readers:
                fits = own is not None and base in tilings and tilings[base][0] == kind
                readers[base].append((node, fits and tilings[base][1].output == own))
                n_missing[node] += 1

    steps: list[Node | Region] = []
    ready: dict[Kind | None, list[Node]] = {}

    def supply(node: Node) -> None:
        n_missing[node] -= 1
        if n_missing[node] <= 0:
            ready.setdefault(tilings[node][0] if node in tilings else None, []).append(node)

    for node in reversed(work):
        if n_missing[node] == 0:
            supply(node)
    results = {base_of(root)[0] for root in roots}
    while ready:
        kind = None if None in ready else min(key for key in ready if key is not None)
        members, postponed = [], []
        while ready[kind]:
            members.append(ready[kind].pop())
            for reader, is_fused in readers[members[-1]]:
                if kind is None or is_fused:
                    supply(reader)
                else:
                    postponed.append(reader)
        del ready[kind]
        for reader in postponed:
            supply(reader)
        members.sort(key=position.__getitem__)
        if kind is None:
            steps += members
            continue
        region = Region(kind, {node: tilings[node][1] for node in members})
        region.kept = {
            node
            for node, axis in region.axes.items()
            if node in results
            or axis.output is None
            or any(reader not in region.axes for reader, _ in readers[node])
        }
        steps.append(region)
    return steps
