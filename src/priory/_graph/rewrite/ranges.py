"""Bounds on a node's entries that follow from the operations, by interval arithmetic (Moore, 1966).

They are those of exact arithmetic, in which an exponential is never 0 and a sigmoid never 1.
"""

import math
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from priory._graph.node import BOOL, Node, constant, scalar_of, walk
from priory._graph.ops import elementwise as el
from priory._graph.ops.indexing import TAKE
from priory._graph.ops.linalg import MATMUL
from priory._graph.ops.movement import (
    ARRANGE,
    ASSEMBLE,
    BROADCAST,
    RESHAPE,
    SLICE,
    is_join,
    unbroadcast,
)
from priory._graph.ops.reductions import largest, product, total

Range = tuple[float, float]
MOVES = ARRANGE, BROADCAST, RESHAPE, SLICE, TAKE  # each entry is one of the first input's

_ANY: Range = -math.inf, math.inf
_TINY, _NEARLY_ONE = math.ulp(0.0), math.nextafter(1.0, 0.0)
_FIXED: dict[object, Range] = {
    **dict.fromkeys([el.exp, el.softplus, el.erfc, el.erfcx, el.cosh], (_TINY, math.inf)),
    **dict.fromkeys([el.sigmoid, el.ndtr], (_TINY, _NEARLY_ONE)),
    el.absolute: (0.0, math.inf),
    **dict.fromkeys([el.sin, el.cos, el.tanh, el.erf, el.sign], (-1.0, 1.0)),
}
_COPIES = *MOVES, largest, el.as_float
_SUMS = el.add, el.subtract, el.negative, el.maximum, el.minimum
_PRODUCTS = el.multiply, el.times, el.square, el.divide, el.reciprocal, el.sqrt, el.power
_PRODUCTS_OR_SUMS = *_PRODUCTS, total, product, MATMUL
_FOLLOWED = {*_COPIES, *_SUMS, *_PRODUCTS_OR_SUMS, el.where, ASSEMBLE}
_known: WeakKeyDictionary[Node, Range] = WeakKeyDictionary()


class Share(NamedTuple):
    """weight * value"""

    weight: Node
    value: Node


def are_opposite(a: Node, b: Node) -> bool:
    return any(x.op is el.negative and x.inputs[0] is y for x, y in ((a, b), (b, a)))


def _add_up_to_one(a: Node, b: Node) -> bool:
    if a.is_constant and b.is_constant:
        with np.errstate(all="ignore"):
            return bool(np.all(a.value + b.value.astype(float) == 1))
    if a.op is b.op and a.op in (el.sigmoid, el.ndtr):
        return are_opposite(a.inputs[0], b.inputs[0])
    return any(
        x.op is el.subtract and scalar_of(x.inputs[0]) == 1 and x.inputs[1] is y
        for x, y in ((a, b), (b, a))
    )


def _as_shares(node: Node) -> list[Share]:
    factors = [node.inputs, node.inputs[::-1]] if node.op is el.multiply else []
    return [*(Share(*pair) for pair in factors), Share(node, constant(1.0))]


def as_mixture(node: Node) -> tuple[Share, Share] | None:
    """Read a node as w * p + (1 - w) * q, where p or q may be 1."""
    if node.op is not el.add:
        return None
    firsts, seconds = map(_as_shares, node.inputs)
    pairs = ((a, b) for a in firsts for b in seconds if _add_up_to_one(a.weight, b.weight))
    return next(pairs, None)


def range_of(node: Node) -> Range:
    if node not in _known:
        for x in walk([node], lambda x: x.inputs if x.op in _FOLLOWED and x not in _known else ()):
            if x not in _known:
                _known[x] = _from_inputs(x)
    return _known[node]


def _from_inputs(node: Node) -> Range:
    if node.is_constant:
        values = unbroadcast(node).value.astype(float, copy=False)
        low, high = float(values.min(initial=math.inf)), float(values.max(initial=-math.inf))
        return (low, high) if low <= high else _ANY
    if node.dtype == BOOL:
        return 0.0, 1.0
    if node.op in _COPIES:
        return range_of(node.inputs[0])
    if node.op is el.where or is_join(node):
        return _of_any(node.inputs[1:] if node.op is el.where else node.inputs)
    if (shares := as_mixture(node)) and all(is_nonnegative(share.weight) for share in shares):
        return _of_any(tuple(share.value for share in shares))
    if node.op in _SUMS:
        return _of_sum(node, list(map(range_of, node.inputs)))
    if node.op in _PRODUCTS_OR_SUMS:
        return _of_product(node, list(map(range_of, node.inputs)))
    return _FIXED.get(node.op, _ANY)


def _of_any(choices: tuple[Node, ...]) -> Range:
    lows, highs = zip(*map(range_of, choices), strict=True)
    return min(lows), max(highs)


def _of_sum(node: Node, ranges: list[Range]) -> Range:
    (a_low, a_high), (b_low, b_high) = ranges[0], ranges[-1]
    if node.op is el.negative:
        return -a_high, -a_low
    if node.op in (el.maximum, el.minimum):
        choose = max if node.op is el.maximum else min
        return choose(a_low, b_low), choose(a_high, b_high)
    if node.op is el.subtract:
        b_low, b_high = -b_high, -b_low
    low, high = a_low + b_low, a_high + b_high
    return (low, high) if low <= high else _ANY


def _of_product(node: Node, ranges: list[Range]) -> Range:
    """Only of factors that are not negative."""
    if node.op is el.power:
        ranges = ranges[:1]
    lowest = min(low for low, _ in ranges)
    if lowest < 0:
        return (0.0, math.inf) if node.op is el.square else _ANY
    high = math.inf
    is_bounded = all(0 < top < math.inf for _, top in ranges)
    if node.op in (el.multiply, el.times, el.square) and is_bounded:
        high = max(_TINY, ranges[0][1] * ranges[-1][1])
    return (_TINY if lowest > 0 else 0.0), high


def is_nonnegative(node: Node) -> bool:
    return range_of(node)[0] >= 0


def is_probability(node: Node) -> bool:
    low, high = range_of(node)
    return low >= 0 and high <= 1


def always_holds(test: Node) -> bool:
    """Whether the ranges prove a comparison for every entry."""
    if test.is_constant:
        return bool(test.value.all())
    if test.op not in (el.less, el.less_equal):
        return False
    high, low = range_of(test.inputs[0])[1], range_of(test.inputs[1])[0]
    return high < low if test.op is el.less else high <= low
