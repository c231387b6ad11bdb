"""Functions that run along an axis, count, repeat or space entries."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from priory._graph.array import Expression, Operand, apply, as_expression
from priory._graph.node import FLOAT, Node, constant
from priory._graph.numpy_rules import aggregates, arithmetic, searching, shapes, updates
from priory._graph.numpy_rules.searching import data_of
from priory._graph.numpy_rules.shapes import Axes, Lengths
from priory._graph.ops import elementwise as el
from priory._graph.ops import movement
from priory.pytensor._recording import missing_from, recorded

__all__ = [
    "bartlett", "bincount", "broadcast_arrays", "broadcast_shape", "broadcast_to", "compress",
    "concat_with_broadcast", "cumprod", "cumsum", "diff", "fill_diagonal", "fill_diagonal_offset",
    "geomspace", "linspace", "logspace", "ravel_multi_index", "repeat", "searchsorted", "squeeze",
    "unique", "unravel_index",
]  # fmt: skip


@recorded
def cumsum(x: Node, axis: int | None = None, dtype: DTypeLike | None = None) -> Node:
    """As `numpy.cumsum`."""
    return aggregates.cumsum(x, axis, dtype)


@recorded
def cumprod(x: Node, axis: int | None = None) -> Node:
    """As `numpy.cumprod`."""
    return aggregates.cumprod(x, axis)


@recorded
def diff(x: Node, n: int = 1, axis: int = -1) -> Node:
    """As `numpy.diff`."""
    return aggregates.diff(x, n, axis)


@recorded
def squeeze(x: Node, axis: Axes | None = None) -> Node:
    """As `numpy.squeeze`."""
    return shapes.squeeze(x, axis)


@recorded
def repeat(a: Node, repeats: ArrayLike, axis: int | None = None) -> Node:
    """As `numpy.repeat`."""
    return shapes.repeat(a, repeats, axis)


@recorded
def broadcast_to(x: Node, shape: Lengths) -> Node:
    """As `numpy.broadcast_to`."""
    return shapes.broadcast_to(x, shape)


def broadcast_arrays(*args: Operand) -> tuple[Expression, ...]:
    """As `numpy.broadcast_arrays`."""
    return tuple(apply(shapes.broadcast_with, x, args) for x in args)


def broadcast_shape(*arrays: Any, arrays_are_shapes: bool = False) -> tuple[int, ...]:
    """Return the shape that arrays, or shapes, broadcast to."""
    wholes = [apply(shapes.zeros, x) for x in arrays] if arrays_are_shapes else arrays
    return apply(shapes.broadcast_with, 0, wholes).shape


@recorded
def concat_with_broadcast(tensor_list: Sequence[Node], axis: int = 0) -> Node:
    """Concatenate, having broadcast the other axes."""
    axis %= tensor_list[0].ndim
    joint = movement.broadcast_shapes(*(movement.with_entry(x.shape, axis, 1) for x in tensor_list))
    parts = [
        movement.broadcast(x, movement.with_entry(joint, axis, x.shape[axis])) for x in tensor_list
    ]
    return shapes.concatenate(parts, axis)


@recorded
def compress(condition: Node, x: Node, axis: int | None = None) -> Node:
    """As `numpy.compress`, for a condition of data."""
    return searching.compress(condition, x, axis)


@recorded
def searchsorted(x: Node, v: Node, side: str = "left", sorter: Node | None = None) -> Node:
    """As `numpy.searchsorted`."""
    return searching.searchsorted(x, v, side, sorter)


@recorded
def bincount(
    x: Node, weights: Node | None = None, minlength: int | None = None, assert_nonneg: bool = False
) -> Node:
    """As `numpy.bincount`. The positions must be data, and the weights need not."""
    positions = data_of(x, "bincount", "write pt.zeros(n)[x].inc(weights)")
    if x.ndim != 1 or positions.min(initial=0) < 0:
        raise ValueError("bincount takes a vector with no negative entry")
    length = max(int(positions.max(initial=-1)) + 1, minlength or 0)
    weights = weights or constant(1)
    return updates.updated(shapes.zeros(length, weights.dtype), (x,), weights, adds=True)


@recorded
def to_one_hot(y: Node, nb_class: int, dtype: DTypeLike | None = None) -> Node:
    """Return a row for each entry of `y`, which is 1 at that position and otherwise 0."""
    if y.is_constant and y.size and not -nb_class <= y.value.min() <= y.value.max() < nb_class:
        raise IndexError(f"to_one_hot has {nb_class} classes, and y has others")
    positions = shapes.expand_dims(el.where(el.less(y, 0), y + nb_class, y), -1)
    return arithmetic.astype(el.equal(positions, shapes.arange(nb_class)), dtype or FLOAT)


@recorded
def fill_diagonal(a: Node, val: Node) -> Node:
    """Return a copy with `val` on the main diagonal."""
    if a.ndim < 2:
        raise ValueError(f"an array of shape {a.shape} has no diagonal")
    return updates.updated(a, (shapes.arange(min(a.shape)),) * a.ndim, val, adds=False)


@recorded
def fill_diagonal_offset(a: Node, val: Node, offset: int) -> Node:
    """Return a copy of a matrix with `val` on the diagonal that is `offset` above the main one."""
    rows, columns = a.shape
    return el.where(np.eye(rows, columns, offset, bool), el.cast(val, a.dtype), a)


def _unique(ar: Node, axis: int | None, which: int) -> Node:
    return constant(np.unique(data_of(ar, "unique"), True, True, True, axis)[which])


def unique(
    ar: Operand,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
) -> Any:
    """As `numpy.unique`, of data. The inverse is a vector."""
    wanted = (True, return_index, return_inverse, return_counts)
    parts = [apply(_unique, ar, axis, which) for which in range(4) if wanted[which]]
    return [parts[0], *(x.ravel() for x in parts[1:])] if parts[1:] else parts[0]


def unravel_index(indices: Operand, dims: Any, order: str = "C") -> tuple[Expression, ...]:
    """As `numpy.unravel_index`."""
    rest = as_expression(indices)
    positions = []
    for length in list(dims)[:: -1 if order == "C" else 1]:
        rest, position = divmod(rest, length)
        positions.append(position)
    return tuple(positions[:: -1 if order == "C" else 1])


@recorded
def ravel_multi_index(
    multi_index: Sequence[Node], dims: Sequence[int], mode: Any = "raise", order: Any = "C"
) -> Node:
    """As `numpy.ravel_multi_index`, of data."""
    positions = [data_of(x, "ravel_multi_index", "write row * n + column") for x in multi_index]
    return constant(np.ravel_multi_index(positions, dims, mode, order))


@recorded
def bartlett(M: int) -> Node:
    """As `numpy.bartlett`."""
    return constant(np.bartlett(M))


def _spaced(start: Node, stop: Node, num: int, endpoint: bool, axis: int) -> Node:
    ndim = max(start.ndim, stop.ndim)
    steps = np.arange(num).reshape(num, *(1,) * ndim)
    last = max(1, num - 1 if endpoint else num)
    points = el.where(steps == last, stop, start + (stop - start) / last * steps)
    return shapes.moveaxis(points, 0, axis)


def linspace(
    start: Operand,
    stop: Operand,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DTypeLike | None = None,
    axis: int = 0,
) -> Any:
    """As `numpy.linspace`. The ends may be random."""
    points = apply(_spaced, start, stop, num, endpoint, axis).astype(dtype or FLOAT)
    if not retstep:
        return points
    return points, (as_expression(stop) - start) / (num - 1 if endpoint else num)


def logspace(
    start: Operand,
    stop: Operand,
    num: int = 50,
    base: Operand = 10.0,
    endpoint: bool = True,
    dtype: DTypeLike | None = None,
    axis: int = 0,
) -> Expression:
    """As `numpy.logspace`."""
    start, stop, base = broadcast_arrays(start, stop, base)
    powers = base ** apply(_spaced, start, stop, num, endpoint, 0)
    return apply(shapes.moveaxis, powers, 0, axis).astype(dtype or FLOAT)


def geomspace(
    start: Operand,
    stop: Operand,
    num: int = 50,
    base: Operand = 10.0,
    endpoint: bool = True,
    dtype: DTypeLike | None = None,
    axis: int = 0,
) -> Expression:
    """As `numpy.geomspace`."""
    ratios = apply(_spaced, 0.0, (as_expression(stop) / start).log(), num, endpoint, 0).exp()
    return apply(shapes.moveaxis, ratios * start, 0, axis).astype(dtype or FLOAT)


__getattr__ = missing_from(__name__)
