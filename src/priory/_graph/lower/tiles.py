"""Chooses the length of a region's tiles, and how to share them among threads."""

import math
from itertools import pairwise
from typing import NamedTuple

from priory._graph.lower.places import padded
from priory._graph.lower.schedule import Region, base_of, width
from priory._graph.ops.linalg import MATMUL

_NEAR_CACHE = 4096  # entries that a tile's live arrays may have: 32 KB, for the first-level cache
_FAR_CACHE = 32_768  # and its data, which the gradient reads again from the second level
_BLOCK = 32  # a tile in the lanes is a whole number of a matrix product's register blocks
_SHORTEST, _LONGEST = 128, 512  # below, starting instructions dominates; above, nothing is gained
_PART = 400_000  # additions, some 50 µs: less is not worth handing to another thread
_MOST_PARTS = 8  # each has instructions and totals of its own, however few cores there are
_PRODUCTS_PER_ADDITION = 2  # a matrix product's multiply-adds are quicker, being in registers
_TOTALS_SHARE = 50  # a part's own totals must cost this many times less than its work


class Span(NamedTuple):
    """Tiles of one length that follow each other."""

    start: int
    length: int
    n_tiles: int


def _most_live(region: Region) -> int:
    """Return the most entries that are in use at once, for each one along the tiled axis."""
    last_use = {}
    widths = {}
    for index, (node, axis) in enumerate(region.axes.items()):
        widths[node] = width(node, axis.output)
        last_use[node] = index
        for below, own in zip(node.inputs, axis.inputs, strict=True):
            base, own = base_of(below, own)
            if own is not None and not base.is_constant:
                widths.setdefault(base, width(base, own))
                last_use[base] = index
    live = set()
    most = 1
    for index, node in enumerate(region.axes):
        live |= {x for x in (node, *(base_of(below)[0] for below in node.inputs)) if x in widths}
        most = max(most, sum(widths[x] for x in live))
        live = {x for x in live if last_use[x] > index}
    return most


def _data_width(region: Region) -> int:
    """Return the entries of data for each one along the tiled axis."""
    data = {
        x: width(x, own)
        for node, axis in region.axes.items()
        for x, own in zip(node.inputs, axis.inputs, strict=True)
        if x.is_constant
    }
    return max(1, sum(data.values()))


def tile_length(region: Region) -> int:
    total = region.kind.length
    fitting = min(_NEAR_CACHE // _most_live(region), _FAR_CACHE // _data_width(region))
    if not region.kind.cuts_lanes:
        return min(total, max(1, fitting))
    count = math.ceil(total / min(_LONGEST, max(_SHORTEST, fitting)))
    if count == 1:
        return padded(total)
    return padded(math.ceil(total / count), _BLOCK)  # tiles of nearly equal length


def _cost(region: Region) -> int:
    """Return the work in additions, roughly."""
    cost = 0
    for node in region.axes:
        if node.op is MATMUL:
            cost += node.size * node.inputs[0].shape[-1] // _PRODUCTS_PER_ADDITION
        else:
            cost += node.op.cost * max(x.size for x in (node, *node.inputs))
    return cost


def count_parts(region: Region, tile: int) -> int:
    """The number depends on the work alone, and so results do not depend on the machine."""
    totals = sum(node.size for node, axis in region.axes.items() if axis.output is None)
    worthwhile = _cost(region) // max(_PART, _TOTALS_SHARE * totals)
    return max(1, min(_MOST_PARTS, worthwhile, region.kind.length // tile))


def parts(total: int, tile: int, n_parts: int) -> list[list[Span]]:
    """Share out the whole tiles evenly. A short last tile goes with the last of them."""
    n_tiles, rest = divmod(total, tile)
    ends = [n_tiles * part // n_parts for part in range(n_parts + 1)]
    found = [[Span(a * tile, tile, b - a)] if b > a else [] for a, b in pairwise(ends)]
    if rest:
        found[-1].append(Span(n_tiles * tile, rest, 1))
    return found
