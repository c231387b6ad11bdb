"""Functions that find positions, and those whose shape depends on the values."""

from typing import Any

import numpy as np

from priory._base.types import Array
from priory._graph.errors import UnsupportedError
from priory._graph.node import FLOAT, Node, constant
from priory._graph.numpy_rules import aggregates, arithmetic, shapes, subscripts
from priory._graph.ops import elementwise as el
from priory._graph.ops.indexing import take
from priory._graph.ops.movement import along, flatten


def data_of(x: Node, what: str, way_round: str = "") -> Array:
    """Return the numbers that a function needs while the model is written."""
    if not x.is_constant:
        raise UnsupportedError(f"{what} of anything but data", way_round)
    return x.value


def nonzero(a: Node) -> Node:
    """Return the positions, with a row for each axis."""
    if not a.ndim:
        raise ValueError("nonzero needs an array with an axis")
    return constant(np.stack(np.nonzero(data_of(a, "nonzero", "use pt.switch"))))


def flatnonzero(a: Node) -> Node:
    return along(nonzero(flatten(a)), 0, 0)


def compress(condition: Node, a: Node, axis: int | None = None) -> Node:
    return subscripts.take(a, flatnonzero(condition), axis)


def choose(a: Node, choices: Node, mode: str = "raise") -> Node:
    a = subscripts.in_range(a, choices.shape[0], mode)
    spread = shapes.broadcast_with(along(choices, 0, 0), [a])
    grids = map(constant, np.indices(spread.shape, sparse=True))
    padded = shapes.expand_dims(choices, range(1, spread.ndim - choices.ndim + 2))
    table = shapes.broadcast_to(padded, (choices.shape[0], *spread.shape))
    return subscripts.subscript(table, (a, *grids))


def searchsorted(a: Node, v: Node, side: Any = "left", sorter: Node | None = None) -> Node:
    if a.ndim != 1 or side not in ("left", "right"):
        raise ValueError(
            f"searchsorted needs a vector and side='left' or 'right', got {a.shape} and {side!r}"
        )
    if sorter is not None:
        a = subscripts.take(a, sorter)
    if a.is_constant and v.is_constant:
        return constant(np.searchsorted(a.value, v.value, side))
    is_before = el.less if side == "left" else el.less_equal
    return aggregates.sum(is_before(a, shapes.expand_dims(v, -1)), -1)


def interval_of(x: Node, knots: Node) -> Node:
    """Return the position of the knot that begins each point's interval, or the nearest one."""
    return searchsorted(along(knots, 0, slice(1, -1)), x, "right")


def on_lines(x: Node, knots: Node, values: Node) -> Node:
    """Interpolate linearly between rising knots, and carry the end lines on."""
    if knots.ndim != 1 or knots.shape != values.shape or not knots.size:
        raise ValueError(f"knots of shape {knots.shape} do not suit values of {values.shape}")
    if knots.size == 1:
        return shapes.broadcast_with(el.cast(along(values, 0, 0), FLOAT), [x])
    interval = interval_of(x, knots)
    slopes = aggregates.diff(values) / aggregates.diff(knots)
    return take(values, interval) + el.times(x - take(knots, interval), take(slopes, interval))


def interp(
    x: Node, xp: Node, fp: Node, left: Node | None = None, right: Node | None = None
) -> Node:
    inside = on_lines(x, xp, fp)
    below, above = el.less(x, along(xp, 0, 0)), arithmetic.greater(x, along(xp, 0, -1))
    outside = el.where(below, left or along(fp, 0, 0), right or along(fp, 0, -1))
    return el.where(el.logical_or(below, above), outside, inside)
