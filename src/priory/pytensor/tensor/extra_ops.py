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
    """Return the sum of each entry and those before it.

    Parameters
    ----------
    x : tensor_like
    axis : int, optional
        By default, the flattened array is used.
    dtype : dtype, optional
        What the entries are converted to first.

    Returns
    -------
    TensorVariable
        Of the same shape; or a vector, with no `axis`.

    Examples
    --------
    >>> import priory.pytensor.tensor as pt
    >>> pt.cumsum([1, 2, 3]).eval()
    array([1, 3, 6])
    """
    return aggregates.cumsum(x, axis, dtype)


@recorded
def cumprod(x: Node, axis: int | None = None) -> Node:
    """Return the product of each entry and those before it.

    Parameters
    ----------
    x : tensor_like
    axis : int, optional
        By default, the flattened array is used.

    Returns
    -------
    TensorVariable
        Of the same shape; or a vector, with no `axis`.
    """
    return aggregates.cumprod(x, axis)


@recorded
def diff(x: Node, n: int = 1, axis: int = -1) -> Node:
    """Return each entry less the one before it. For booleans, return whether they differ.

    Parameters
    ----------
    x : tensor_like
    n : int, default 1
        How many times to do so.
    axis : int, default -1
        The axis along which entries follow each other.

    Returns
    -------
    TensorVariable
        Shorter by `n` along that axis.

    Examples
    --------
    >>> import priory.pytensor.tensor as pt
    >>> pt.diff([1, 4, 9]).eval()
    array([3, 5])
    """
    return aggregates.diff(x, n, axis)


@recorded
def squeeze(x: Node, axis: Axes | None = None) -> Node:
    """Drop axes of length 1.

    Parameters
    ----------
    x : tensor_like
    axis : int or tuple of int, optional
        Those to drop; by default, all that have length 1.

    Returns
    -------
    TensorVariable
    """
    return shapes.squeeze(x, axis)


@recorded
def repeat(a: Node, repeats: ArrayLike, axis: int | None = None) -> Node:
    """Follow each entry along an axis with copies of itself.

    Parameters
    ----------
    a : tensor_like
    repeats : int or array_like of int
        How often every entry appears, or each one. It must be data.
    axis : int, optional
        By default, the flattened array is used.

    Returns
    -------
    TensorVariable

    Examples
    --------
    >>> import priory.pytensor.tensor as pt
    >>> pt.repeat([1, 2], 2).eval()
    array([1, 1, 2, 2])
    """
    return shapes.repeat(a, repeats, axis)


@recorded
def broadcast_to(x: Node, shape: Lengths) -> Node:
    """Stretch an array's axes of length 1, and add axes in front, to reach a shape.

    Parameters
    ----------
    x : tensor_like
    shape : int or sequence of int

    Returns
    -------
    TensorVariable
    """
    return shapes.broadcast_to(x, shape)


def broadcast_arrays(*args: Operand) -> tuple[Expression, ...]:
    """Broadcast arrays to the one shape that suits them all.

    Parameters
    ----------
    *args : tensor_like

    Returns
    -------
    tuple of TensorVariable
        One for each, with its own dtype.
    """
    return tuple(apply(shapes.broadcast_with, x, args) for x in args)


def broadcast_shape(*arrays: Any, arrays_are_shapes: bool = False) -> tuple[int, ...]:
    """Return the shape that arrays, or shapes, broadcast to.

    Parameters
    ----------
    *arrays : tensor_like or sequence of int
    arrays_are_shapes : bool, default False
        Whether each is a shape, and not an array.

    Returns
    -------
    tuple of int
    """
    wholes = [apply(shapes.zeros, x) for x in arrays] if arrays_are_shapes else arrays
    return apply(shapes.broadcast_with, 0, wholes).shape


@recorded
def concat_with_broadcast(tensor_list: Sequence[Node], axis: int = 0) -> Node:
    """Join arrays along an axis, having broadcast their other axes.

    Parameters
    ----------
    tensor_list : sequence of tensor_like
        They must have as many axes.
    axis : int, default 0
        The axis along which they are put end to end.

    Returns
    -------
    TensorVariable
    """
    axis %= tensor_list[0].ndim
    joint = movement.broadcast_shapes(*(movement.with_entry(x.shape, axis, 1) for x in tensor_list))
    parts = [
        movement.broadcast(x, movement.with_entry(joint, axis, x.shape[axis])) for x in tensor_list
    ]
    return shapes.concatenate(parts, axis)


@recorded
def compress(condition: Node, x: Node, axis: int | None = None) -> Node:
    """Return the entries along an axis at which a condition is true.

    Parameters
    ----------
    condition : tensor_like, shape (n,)
        It must be data.
    x : tensor_like
    axis : int, optional
        By default, the flattened array is used.

    Returns
    -------
    TensorVariable
        As long along that axis as there are true entries.
    """
    return searching.compress(condition, x, axis)


@recorded
def searchsorted(x: Node, v: Node, side: str = "left", sorter: Node | None = None) -> Node:
    """Return how many entries of a rising vector come before each of some values.

    Unless both are data, every value is compared with every entry.

    Parameters
    ----------
    x : tensor_like, shape (n,)
        In rising order, unless there is a `sorter`.
    v : tensor_like
        The values to place.
    side : {"left", "right"}, default "left"
        With "right", equal entries count as before.
    sorter : tensor_like of int, optional
        The positions that put `x` in order.

    Returns
    -------
    TensorVariable
        Integers, of the shape of `v`.

    Examples
    --------
    >>> import priory.pytensor.tensor as pt
    >>> pt.searchsorted([1, 3, 5], [0, 3, 4]).eval()
    array([0, 1, 2])
    """
    return searching.searchsorted(x, v, side, sorter)


@recorded
def bincount(
    x: Node, weights: Node | None = None, minlength: int | None = None, assert_nonneg: bool = False
) -> Node:
    """Count how often each whole number occurs, or add up a weight for each time.

    Parameters
    ----------
    x : tensor_like of int, shape (n,)
        It must be data, with no negative entry.
    weights : tensor_like, shape (n,), optional
        They may be random. By default each is 1.
    minlength : int, optional
        The least length of the result.
    assert_nonneg : bool, default False
        Accepted and ignored, since a negative entry is always refused.

    Returns
    -------
    TensorVariable
        A vector with an entry for each number from 0 to the largest.

    Examples
    --------
    >>> import priory.pytensor.tensor as pt
    >>> pt.bincount([0, 2, 2], weights=[1.0, 2.0, 3.0]).eval()
    array([1., 0., 5.])
    """
    positions = data_of(x, "bincount", "write pt.zeros(n)[x].inc(weights)")
    if x.ndim != 1 or positions.min(initial=0) < 0:
        raise ValueError("bincount takes a vector with no negative entry")
    length = max(int(positions.max(initial=-1)) + 1, minlength or 0)
    weights = weights or constant(1)
    return updates.updated(shapes.zeros(length, weights.dtype), (x,), weights, adds=True)


@recorded
def to_one_hot(y: Node, nb_class: int, dtype: DTypeLike | None = None) -> Node:
    """Return a row for each entry of `y`, which is 1 at that position and otherwise 0.

    Parameters
    ----------
    y : tensor_like of int
        The classes. A negative one counts from the end.
    nb_class : int
        The number of classes.
    dtype : dtype, optional
        Widened to bool, int64 or float64; by default, float64.

    Returns
    -------
    TensorVariable
        The axes of `y`, and then one of length `nb_class`.
    """
    if y.is_constant and y.size and not -nb_class <= y.value.min() <= y.value.max() < nb_class:
        raise IndexError(f"to_one_hot has {nb_class} classes, and y has others")
    positions = shapes.expand_dims(el.where(el.less(y, 0), y + nb_class, y), -1)
    return arithmetic.astype(el.equal(positions, shapes.arange(nb_class)), dtype or FLOAT)


@recorded
def fill_diagonal(a: Node, val: Node) -> Node:
    """Return a copy with `val` on the main diagonal, where all indices are equal.

    Parameters
    ----------
    a : tensor_like
        With two or more axes.
    val : tensor_like
        A scalar, or a value for each entry of the diagonal.

    Returns
    -------
    TensorVariable
        Of the shape and dtype of `a`.
    """
    if a.ndim < 2:
        raise ValueError(f"an array of shape {a.shape} has no diagonal")
    return updates.updated(a, (shapes.arange(min(a.shape)),) * a.ndim, val, adds=False)


@recorded
def fill_diagonal_offset(a: Node, val: Node, offset: int) -> Node:
    """Return a copy of a matrix with `val` on one of its diagonals.

    Parameters
    ----------
    a : tensor_like, shape (m, n)
    val : tensor_like
        A scalar.
    offset : int
        How far the diagonal lies above the main one; below, if negative.

    Returns
    -------
    TensorVariable, shape (m, n)
    """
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
    """Return the distinct entries of data, in rising order.

    Parameters
    ----------
    ar : tensor_like
        It must be data.
    return_index : bool, default False
        Whether to return where each first occurs, too.
    return_inverse : bool, default False
        Whether to return, as a vector, which of them each entry of `ar` is.
    return_counts : bool, default False
        Whether to return how often each occurs.
    axis : int, optional
        The axis along which whole slices are compared. By default, single entries are.

    Returns
    -------
    TensorVariable or list of them
        The distinct entries; or a list of those and what else was asked for, in the order above.
    """
    wanted = (True, return_index, return_inverse, return_counts)
    parts = [apply(_unique, ar, axis, which) for which in range(4) if wanted[which]]
    return [parts[0], *(x.ravel() for x in parts[1:])] if parts[1:] else parts[0]


def unravel_index(indices: Operand, dims: Any, order: str = "C") -> tuple[Expression, ...]:
    """Turn positions in a flattened array into an index for each axis.

    Parameters
    ----------
    indices : tensor_like of int
        They may be random. One that is out of range wraps around.
    dims : sequence of int
        The shape of the array.
    order : {"C", "F"}, default "C"
        Whether the last index changes fastest, or the first.

    Returns
    -------
    tuple of TensorVariable
        One for each axis, of the shape of `indices`.
    """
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
    """Turn an index for each axis into positions in the flattened array.

    Parameters
    ----------
    multi_index : sequence of tensor_like
        Integers for each axis. They must be data.
    dims : sequence of int
        The shape of the array.
    mode : {"raise", "wrap", "clip"}, default "raise"
        What is done with an index that is out of range.
    order : {"C", "F"}, default "C"
        Whether the last index changes fastest, or the first.

    Returns
    -------
    TensorVariable
        Integers, of the shape to which the indices broadcast.
    """
    positions = [data_of(x, "ravel_multi_index", "write row * n + column") for x in multi_index]
    return constant(np.ravel_multi_index(positions, dims, mode, order))


@recorded
def bartlett(M: int) -> Node:
    """Return a triangular window, which rises from 0 at either end towards 1 in the middle.

    Parameters
    ----------
    M : int
        The number of points.

    Returns
    -------
    TensorVariable, shape (M,)
    """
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
    """Return evenly spaced points between two ends.

    Parameters
    ----------
    start, stop : tensor_like
        The ends. They broadcast together, and may be random.
    num : int, default 50
        The number of points. It cannot be random.
    endpoint : bool, default True
        Whether the last point is at `stop`, or one step short of it.
    retstep : bool, default False
        Whether to return `step` too.
    dtype : dtype, optional
        Widened to bool, int64 or float64; by default, float64.
    axis : int, default 0
        Where the axis of the points comes among those of the ends.

    Returns
    -------
    points : TensorVariable
        Of the shape of the ends, with one more axis of length `num`.
    step : TensorVariable
        The gap between neighbours, if `retstep`.

    Examples
    --------
    >>> import priory.pytensor.tensor as pt
    >>> pt.linspace(0, 1, 3).eval()
    array([0. , 0.5, 1. ])
    """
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
    """Return the powers of a base at evenly spaced exponents.

    Parameters
    ----------
    start, stop : tensor_like
        The first and last exponents. They may be random.
    num : int, default 50
        The number of points. It cannot be random.
    base : tensor_like, default 10.0
        It broadcasts with those.
    endpoint : bool, default True
        Whether the last point is at `stop`, or one step short of it.
    dtype : dtype, optional
        Widened to bool, int64 or float64; by default, float64.
    axis : int, default 0
        Where the axis of the points comes among those of the ends.

    Returns
    -------
    TensorVariable
        Of the shape of the ends, with one more axis of length `num`.
    """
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
    """Return points between two ends, with one ratio between all neighbours.

    Parameters
    ----------
    start, stop : tensor_like
        The ends, which must have the same sign. They may be random.
    num : int, default 50
        The number of points. It cannot be random.
    base : tensor_like, default 10.0
        Accepted and ignored.
    endpoint : bool, default True
        Whether the last point is at `stop`, or one step short of it.
    dtype : dtype, optional
        Widened to bool, int64 or float64; by default, float64.
    axis : int, default 0
        Where the axis of the points comes among those of the ends.

    Returns
    -------
    TensorVariable
        Of the shape of the ends, with one more axis of length `num`.
    """
    ratios = apply(_spaced, 0.0, (as_expression(stop) / start).log(), num, endpoint, 0).exp()
    return apply(shapes.moveaxis, ratios * start, 0, axis).astype(dtype or FLOAT)


__getattr__ = missing_from(__name__)
