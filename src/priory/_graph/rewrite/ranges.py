"""Bounds on a node's entries that follow from the operations alone.

They are those of exact arithmetic, in which an exponential is never 0 and a sigmoid never 1.
"""

import math

from priory._graph.node import BOOL, Node
from priory._graph.ops import elementwise as el
from priory._graph.ops.indexing import TAKE
from priory._graph.ops.movement import ARRANGE, BROADCAST, RESHAPE, SLICE, is_join, unbroadcast
from priory._graph.ops.reductions import largest, total

Range = tuple[float, float]
MOVES = ARRANGE, BROADCAST, RESHAPE, SLICE, TAKE  # each entry is one of the first input's

_ANY: Range = -math.inf, math.inf
_TINY, _NEARLY_ONE = math.ulp(0.0), math.nextafter(1.0, 0.0)
_DEPTH = 6  # operations to look through; a range that lies deeper is not worth finding
_FIXED: dict[object, Range] = {
    **dict.fromkeys([el.exp, el.softplus, el.erfc, el.erfcx, el.cosh], (_TINY, math.inf)),
    **dict.fromkeys([el.sigmoid, el.ndtr], (_TINY, _NEARLY_ONE)),
    **dict.fromkeys([el.square, el.absolute], (0.0, math.inf)),
    **dict.fromkeys([el.sin, el.cos, el.tanh, el.erf, el.sign], (-1.0, 1.0)),
}


def range_of(node: Node, depth: int = _DEPTH) -> Range:
    if node.is_constant:
        values = unbroadcast(node).value.astype(float, copy=False)
        low, high = float(values.min(initial=math.inf)), float(values.max(initial=-math.inf))
        return (low, high) if low <= high else _ANY
    if node.dtype == BOOL:
        return 0.0, 1.0
    if node.op in _FIXED:
        return _FIXED[node.op]
    if depth == 0:
        return _ANY
    if node.op in MOVES or node.op in (largest, el.as_float):
        return range_of(node.inputs[0], depth - 1)
    if node.op is el.where or is_join(node):
        choices = node.inputs[1:] if node.op is el.where else node.inputs
        lows, highs = zip(*(range_of(x, depth - 1) for x in choices), strict=True)
        return min(lows), max(highs)
    if node.op in (el.add, el.subtract, el.negative, el.maximum, el.minimum):
        return _of_sum(node, [range_of(x, depth - 1) for x in node.inputs])
    if node.op in (el.multiply, el.times, el.divide, el.reciprocal, el.sqrt, el.power, total):
        return _of_product(node, [range_of(x, depth - 1) for x in node.inputs])
    return _ANY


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
        return _ANY
    high = math.inf
    if node.op in (el.multiply, el.times) and all(0 < top < math.inf for _, top in ranges):
        high = max(_TINY, ranges[0][1] * ranges[1][1])
    return (_TINY if lowest > 0 else 0.0), high


def is_nonnegative(node: Node) -> bool:
    return range_of(node)[0] >= 0


def always_holds(test: Node) -> bool:
    """Whether the ranges prove a comparison for every entry."""
    if test.is_constant:
        return bool(test.value.all())
    if test.op not in (el.less, el.less_equal):
        return False
    high, low = range_of(test.inputs[0])[1], range_of(test.inputs[1])[0]
    return high < low if test.op is el.less else high <= low
