"""Proves, from a graph, which entries of one variable each entry of an array can depend on.

The variable's entries are labelled with numbers. An entry of any other node then has a least and a
greatest label that may reach it. The range may be too wide, and is never too narrow.
"""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from priory._base.types import Array
from priory._graph.node import Node, in_order
from priory._graph.ops import elementwise as el
from priory._graph.ops.indexing import SCATTER, TAKE
from priory._graph.ops.movement import ARRANGE, ASSEMBLE, BROADCAST, RESHAPE, SLICE, as_slices

_UNREACHED = np.array(np.iinfo(np.int64).max)
_WIDEST_WINDOW = 64  # rows that a random index is followed to; beyond that it may take any
_Range = tuple[Array, Array]


def _along_axes(node: Node, position: int, least: Array) -> Array:
    """An input's entry may reach any of the result's, save along the axes that split the work."""
    pairs = {
        own: axis.output
        for axis in node.op.axes(node)
        if axis.output is not None and (own := axis.inputs[position]) is not None
    }
    kept = sorted(pairs, key=pairs.__getitem__)
    others = [axis for axis in range(least.ndim) if axis not in pairs]
    reduced = least.transpose(kept + others).min(axis=tuple(range(len(kept), least.ndim)))
    return np.expand_dims(reduced, [k for k in range(node.ndim) if k not in pairs.values()])


def _range_of(node: Node, ranges: Sequence[_Range]) -> _Range:
    """Interval arithmetic, for the operations that indices are made of."""
    lows, highs = [low for low, _ in ranges], [high for _, high in ranges]
    if node.is_constant:
        return node.value.astype(float), node.value.astype(float)
    if node.op in (el.add, el.maximum, el.minimum):
        function = getattr(np, node.op.name)
        return function(*lows), function(*highs)
    if node.op in (ARRANGE, BROADCAST, RESHAPE, SLICE):
        low, high = (np.broadcast_to(end, node.inputs[0].shape) for end in ranges[0])
        return node.op.twin(node, low), node.op.twin(node, high)
    if node.op is el.as_int:
        return np.trunc(lows[0]), np.trunc(highs[0])
    if node.op is el.as_float:
        return ranges[0]
    if node.op is el.less:
        return np.asarray(highs[0] < lows[1], float), np.asarray(~(lows[0] >= highs[1]), float)
    if node.op is el.where:
        is_true, is_false = lows[0] > 0, (lows[0] == 0) & (highs[0] == 0)
        low = np.where(is_true, lows[1], np.where(is_false, lows[2], np.minimum(*lows[1:])))
        return low, np.where(
            is_true, highs[1], np.where(is_false, highs[2], np.maximum(*highs[1:]))
        )
    return np.array(-np.inf), np.array(np.inf)


def _rows_within_reach(index: Node, n_rows: int) -> _Range:
    """Return the first and the last row that each entry of a random index can take."""
    while (
        index.op is el.where and index.inputs[2].is_constant and (index.inputs[2].value < 0).all()
    ):
        index = index.inputs[1]  # a negative index takes no row
    ranges: dict[Node, _Range] = {}
    with np.errstate(invalid="ignore"):
        for node in in_order([index]):
            ranges[node] = _range_of(node, [ranges[below] for below in node.inputs])
    low, high = ranges[index]
    low, high = np.nan_to_num(low, nan=0), np.nan_to_num(high, nan=n_rows)
    return low.clip(0, n_rows - 1).astype(int), high.clip(0, n_rows - 1).astype(int)


def _taken(node: Node, table: Array) -> Array:
    """Return the least label in the rows of the table that each entry of the index can take."""
    index = node.inputs[1]
    if index.is_constant:
        return np.take(table, index.value, axis=0, mode="clip")
    low, high = _rows_within_reach(index, len(table))
    if (width := int((high - low).max()) + 1) > _WIDEST_WINDOW:
        return np.asarray(table.min(axis=0))
    rows = (np.broadcast_to(np.minimum(low + shift, high), index.shape) for shift in range(width))
    return reduce(np.minimum, (table[row] for row in rows))


def _through(node: Node, position: int, least: Array) -> Array:
    """Return the least label that comes through one input. It broadcasts to the node's shape."""
    if node.op in (RESHAPE, SLICE):
        return np.asarray(node.op.twin(node, least))
    if node.op is TAKE and position == 0:
        return _taken(node, least)
    if node.op is SCATTER and (index := node.inputs[1]).is_constant:
        result = np.full(node.shape, _UNREACHED)
        is_inside = (index.value >= 0) & (index.value < len(result))
        np.minimum.at(result, index.value[is_inside], least[is_inside])
        return result
    if node.op is el.where and node.inputs[0].is_constant:
        is_chosen = (node.inputs[0].value != 0) == (position == 1)
        return np.where(is_chosen, least, _UNREACHED)
    return _along_axes(node, position, least)


def _least_labels(roots: Sequence[Node], leaf: Node, labels: Array) -> list[Array]:
    least = {leaf: labels}
    for node in in_order(roots):
        reached = [(k, least[below]) for k, below in enumerate(node.inputs) if below in least]
        if not reached:
            continue
        if node.op is ASSEMBLE:
            least[node] = np.full(node.shape, _UNREACHED)
            for position, own in reached:
                key = as_slices(node.params[0][position])
                least[node][key] = np.minimum(least[node][key], own)
        else:
            arrivals = [_through(node, position, own) for position, own in reached]
            least[node] = np.broadcast_to(reduce(np.minimum, arrivals), node.shape)
    return [np.broadcast_to(least.get(root, _UNREACHED), root.shape) for root in roots]


def label_ranges(roots: Sequence[Node], leaf: Node, labels: Array) -> list[_Range]:
    """Return, for each root, the least and the greatest label that may reach each of its entries.

    `labels` are integers from 0, in the shape of the variable `leaf`. Where none reaches an entry
    they are 0 and -1.
    """
    pairs = zip(
        _least_labels(roots, leaf, labels), _least_labels(roots, leaf, -labels), strict=True
    )
    return [
        (np.where(first == _UNREACHED, 0, first), np.where(first == _UNREACHED, -1, -negated))
        for first, negated in pairs
    ]
