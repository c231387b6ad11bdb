"""Reductions, and functions that run along an axis."""

import math

from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple
from numpy.typing import DTypeLike

from priory._graph.node import BOOL, FLOAT, INT, Node
from priory._graph.numpy_rules import arithmetic, shapes
from priory._graph.numpy_rules.arithmetic import without_overflow
from priory._graph.numpy_rules.shapes import Axes
from priory._graph.ops import elementwise as el
from priory._graph.ops import recurrence, reductions
from priory._graph.ops.movement import along, broadcast, flatten, reshape, with_entry


def _axes(a: Node, axis: Axes | None) -> tuple[int, ...]:
    if axis is None:
        return tuple(range(a.ndim))
    return normalize_axis_tuple(axis, a.ndim)


def _count(a: Node, axis: Axes | None) -> int:
    return math.prod(a.shape[each] for each in _axes(a, axis))


def _numbers(a: Node, dtype: DTypeLike | None = None) -> Node:
    a = a if dtype is None else arithmetic.astype(a, dtype)
    return el.cast(a, INT) if a.dtype == BOOL else a


def sum(
    a: Node, axis: Axes | None = None, keepdims: bool = False, *, dtype: DTypeLike | None = None
) -> Node:
    axes = _axes(a, axis)
    return without_overflow(lambda x: reductions.total(x, axes, keepdims), _numbers(a, dtype))


def prod(
    a: Node, axis: Axes | None = None, keepdims: bool = False, *, dtype: DTypeLike | None = None
) -> Node:
    axes = _axes(a, axis)
    return without_overflow(lambda x: reductions.product(x, axes, keepdims), _numbers(a, dtype))


def mean(a: Node, axis: Axes | None = None, keepdims: bool = False) -> Node:
    return sum(a, axis, keepdims, dtype=FLOAT) / float(_count(a, axis))


def average(
    a: Node, axis: Axes | None = None, weights: Node | None = None, *, keepdims: bool = False
) -> Node:
    if weights is None:
        return mean(a, axis, keepdims)
    if weights.shape != a.shape:
        axes = _axes(a, axis)
        if axis is None or len(axes) != 1 or weights.shape != (a.shape[axes[0]],):
            raise ValueError(f"weights of shape {weights.shape} do not suit shape {a.shape}")
        weights = broadcast(
            reshape(weights, with_entry((1,) * a.ndim, axes[0], weights.size)), a.shape
        )
    return sum(a * weights, axis, keepdims) / sum(weights, axis, keepdims)


def var(a: Node, axis: Axes | None = None, *, ddof: float = 0, keepdims: bool = False) -> Node:
    squares = el.square(a - mean(a, axis, keepdims=True))
    return sum(squares, axis, keepdims) / el.maximum(float(_count(a, axis) - ddof), 0.0)


def std(a: Node, axis: Axes | None = None, *, ddof: float = 0, keepdims: bool = False) -> Node:
    return el.sqrt(var(a, axis, ddof=ddof, keepdims=keepdims))


def max(a: Node, axis: Axes | None = None, keepdims: bool = False) -> Node:
    return reductions.largest(a, _axes(a, axis), keepdims)


def min(a: Node, axis: Axes | None = None, keepdims: bool = False) -> Node:
    return el.cast(-max(-a, axis, keepdims), a.dtype)


def ptp(a: Node, axis: Axes | None = None, keepdims: bool = False) -> Node:
    return max(a, axis, keepdims) - min(a, axis, keepdims)


def argmax(a: Node, axis: int | None = None, *, keepdims: bool = False) -> Node:
    if axis is None:
        return reshape(argmax(flatten(a), 0), (1,) * a.ndim if keepdims else ())
    axis = normalize_axis_index(axis, a.ndim)
    length = a.shape[axis]
    positions = reshape(shapes.arange(length), with_entry((1,) * a.ndim, axis, length))
    is_top = el.logical_or(el.equal(a, max(a, axis, keepdims=True)), arithmetic.isnan(a))
    return min(el.where(is_top, positions, length), axis, keepdims)


def argmin(a: Node, axis: int | None = None, *, keepdims: bool = False) -> Node:
    return argmax(-a, axis, keepdims=keepdims)


def count_nonzero(a: Node, axis: Axes | None = None, keepdims: bool = False) -> Node:
    return sum(arithmetic.truth(a), axis, keepdims)


def any(a: Node, axis: Axes | None = None, keepdims: bool = False) -> Node:
    return el.less(0, count_nonzero(a, axis, keepdims))


def all(a: Node, axis: Axes | None = None, keepdims: bool = False) -> Node:
    return el.equal(sum(arithmetic.logical_not(a), axis, keepdims), 0)


def logsumexp(a: Node, axis: Axes | None = None, keepdims: bool = False) -> Node:
    return reductions.logsumexp(el.cast(a, FLOAT), _axes(a, axis), keepdims)


def log_softmax(x: Node, axis: Axes | None = None) -> Node:
    return x - logsumexp(x, axis, keepdims=True)


def softmax(x: Node, axis: Axes | None = None) -> Node:
    return el.exp(log_softmax(x, axis))


def _along_one_axis(a: Node, axis: int | None) -> tuple[Node, int]:
    if axis is None or not a.ndim:
        return flatten(a), normalize_axis_index(axis or 0, 1)
    return a, normalize_axis_index(axis, a.ndim)


def cumsum(a: Node, axis: int | None = None, dtype: DTypeLike | None = None) -> Node:
    a, along_axis = _along_one_axis(_numbers(a, dtype), axis)
    return without_overflow(lambda x: recurrence.cumsum(x, along_axis), a)


def cumprod(a: Node, axis: int | None = None, dtype: DTypeLike | None = None) -> Node:
    a, along_axis = _along_one_axis(_numbers(a, dtype), axis)
    return without_overflow(lambda x: recurrence.cumprod(x, along_axis), a)


def diff(
    a: Node, n: int = 1, axis: int = -1, prepend: Node | None = None, append: Node | None = None
) -> Node:
    if n < 0:
        raise ValueError(f"the order of a difference must be 0 or more, not {n}")
    axis = normalize_axis_index(axis, a.ndim)
    if n == 0:
        return a
    edge = with_entry(a.shape, axis, 1)
    parts = [x if x.ndim else broadcast(x, edge) for x in (prepend, a, append) if x is not None]
    a = shapes.concatenate(parts, axis)
    difference = el.not_equal if a.dtype == BOOL else el.subtract
    for _ in range(n):
        a = difference(along(a, axis, slice(1, None)), along(a, axis, slice(-1)))
    return a
