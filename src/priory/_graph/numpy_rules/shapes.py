"""Functions that make arrays, change their shapes, or join them."""

import math
import operator
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple
from numpy.typing import ArrayLike, DTypeLike

from priory._graph.errors import UnsupportedError
from priory._graph.node import Node, Shape, checked_size, constant
from priory._graph.numpy_rules.arithmetic import astype
from priory._graph.ops import movement
from priory._graph.ops.elementwise import cast
from priory._graph.ops.indexing import take
from priory._graph.ops.movement import along, arrange, broadcast, flatten

Axes: TypeAlias = int | Sequence[int]
Lengths: TypeAlias = int | Sequence[int]


def _integers(values: Any) -> tuple[int, ...]:
    return tuple(map(operator.index, values if np.iterable(values) else [values]))


def _as_shape(lengths: Lengths) -> Shape:
    shape = _integers(lengths)
    if min(shape, default=0) < 0:
        raise ValueError(f"the shape {shape} has a negative length")
    return shape


def length(a: Node, axis: int) -> Node:
    return constant(a.shape[axis])


def size(a: Node) -> Node:
    return constant(a.size)


# New arrays


def full(shape: Lengths, fill_value: Node, dtype: DTypeLike | None = None) -> Node:
    return broadcast(fill_value if dtype is None else astype(fill_value, dtype), _as_shape(shape))


def zeros(shape: Lengths, dtype: DTypeLike = float) -> Node:
    return full(shape, constant(0.0), dtype)


def ones(shape: Lengths, dtype: DTypeLike = float) -> Node:
    return full(shape, constant(1.0), dtype)


def full_like(a: Node, fill_value: Node, dtype: DTypeLike | None = None) -> Node:
    return full(a.shape, fill_value, a.dtype if dtype is None else dtype)


def zeros_like(a: Node, dtype: DTypeLike | None = None) -> Node:
    return full_like(a, constant(0), dtype)


def ones_like(a: Node, dtype: DTypeLike | None = None) -> Node:
    return full_like(a, constant(1), dtype)


def arange(
    start: float, stop: float | None = None, step: float = 1, dtype: DTypeLike | None = None
) -> Node:
    if stop is None:
        start, stop = 0, start
    if step == 0:
        raise ValueError("the step of arange must not be zero")
    checked_size((math.ceil((stop - start) / step),))
    return constant(np.arange(start, stop, step, dtype=dtype))


# Other shapes


def _check_order(order: str) -> None:
    if order not in ("C", "F"):
        raise UnsupportedError(f"order={order!r}")


def reshape(a: Node, shape: Lengths, order: str = "C") -> Node:
    _check_order(order)
    lengths = _integers(shape)
    others = math.prod(n for n in lengths if n != -1)
    if lengths.count(-1) == 1 and others > 0 and a.size % others == 0:
        lengths = tuple(a.size // others if n == -1 else n for n in lengths)
    if order == "F":
        return transpose(movement.reshape(transpose(a), lengths[::-1]))
    return movement.reshape(a, lengths)


def ravel(a: Node, order: str = "C") -> Node:
    return reshape(a, a.size, order)


def transpose(a: Node, axes: Axes | None = None) -> Node:
    order = range(a.ndim)[::-1] if axes is None else normalize_axis_tuple(_integers(axes), a.ndim)
    if len(order) != a.ndim:
        raise ValueError(f"the axes {axes} are no order of those of shape {a.shape}")
    return arrange(a, order)


def dimshuffle(a: Node, pattern: Sequence[int | str]) -> Node:
    """Reorder the axes, with a new one for each "x". Those left out must have length 1."""
    order = [None if axis == "x" else normalize_axis_index(int(axis), a.ndim) for axis in pattern]
    kept = [axis for axis in order if axis is not None]
    dropped = [n for axis, n in enumerate(a.shape) if axis not in kept]
    if len(set(kept)) < len(kept) or any(n != 1 for n in dropped):
        raise ValueError(f"the pattern {tuple(pattern)} does not suit shape {a.shape}")
    return arrange(a, order)


def flatten_to(a: Node, ndim: int) -> Node:
    """Join the last axes, so that `ndim` are left."""
    if not 1 <= ndim <= max(a.ndim, 1):
        raise ValueError(f"an array of shape {a.shape} cannot be flattened to {ndim} axes")
    return movement.reshape(a, (*a.shape[: ndim - 1], math.prod(a.shape[ndim - 1 :])))


def swapaxes(a: Node, axis1: int, axis2: int) -> Node:
    first, second = (normalize_axis_index(axis, a.ndim) for axis in (axis1, axis2))
    order = list(range(a.ndim))
    order[first], order[second] = second, first
    return arrange(a, order)


def matrix_transpose(x: Node) -> Node:
    return swapaxes(x, -1, -2)


def moveaxis(a: Node, source: Axes, destination: Axes) -> Node:
    old, new = (normalize_axis_tuple(_integers(axes), a.ndim) for axes in (source, destination))
    moved = dict(zip(new, old, strict=True))
    others = (axis for axis in range(a.ndim) if axis not in old)
    return arrange(a, [moved[axis] if axis in moved else next(others) for axis in range(a.ndim)])


def expand_dims(a: Node, axis: Axes) -> Node:
    ndim = a.ndim + len(_integers(axis))
    added = normalize_axis_tuple(_integers(axis), ndim)
    old = iter(range(a.ndim))
    return arrange(a, [None if new in added else next(old) for new in range(ndim)])


def squeeze(a: Node, axis: Axes | None = None) -> Node:
    if axis is None:
        return movement.reshape(a, [n for n in a.shape if n != 1])
    dropped = normalize_axis_tuple(_integers(axis), a.ndim)
    return arrange(a, [kept for kept in range(a.ndim) if kept not in dropped])


def _with_ndim(a: Node, ndim: int) -> Node:
    return movement.reshape(a, (1,) * (ndim - a.ndim) + a.shape)


def atleast_1d(a: Node) -> Node:
    return _with_ndim(a, 1)


def atleast_2d(a: Node) -> Node:
    return _with_ndim(a, 2)


def atleast_3d(a: Node) -> Node:
    return a if a.ndim > 2 else expand_dims(atleast_2d(a), -1)


def broadcast_to(array: Node, shape: Lengths) -> Node:
    return broadcast(array, _as_shape(shape))


def broadcast_with(a: Node, others: Sequence[Node]) -> Node:
    return broadcast(a, movement.broadcast_shapes(a.shape, *(x.shape for x in others)))


# Other orders


def flip(m: Node, axis: Axes | None = None) -> Node:
    axes = range(m.ndim) if axis is None else normalize_axis_tuple(_integers(axis), m.ndim)
    for each in axes:
        m = along(m, each, slice(None, None, -1))
    return m


def roll(a: Node, shift: Axes, axis: Axes | None = None) -> Node:
    if axis is None:
        return movement.reshape(roll(flatten(a), shift, 0), a.shape)
    for steps, each in np.broadcast(_integers(shift), _integers(axis)):
        each = normalize_axis_index(each, a.ndim)
        cut = -int(steps) % max(1, a.shape[each])
        a = concatenate([along(a, each, slice(cut, None)), along(a, each, slice(cut))], each)
    return a


def repeat(a: Node, repeats: ArrayLike, axis: int | None = None) -> Node:
    if axis is None:
        a, axis = flatten(a), 0
    axis = normalize_axis_index(axis, a.ndim)
    counts = np.asarray(repeats)
    before = a.shape[:axis]
    after = a.shape[axis + 1 :]
    if counts.ndim:
        checked_size((int(counts.sum()),))
        return take(a, constant(np.repeat(np.arange(a.shape[axis]), counts)), axis)
    copies = _as_shape((*before, a.shape[axis], counts.item(), *after))
    return movement.reshape(
        broadcast(expand_dims(a, axis + 1), copies),
        (*before, a.shape[axis] * counts.item(), *after),
    )


def tile(A: Node, reps: Lengths) -> Node:
    counts = _as_shape(reps)
    a = _with_ndim(A, len(counts))
    pairs = list(zip((1,) * (a.ndim - len(counts)) + counts, a.shape, strict=True))
    spread = expand_dims(a, range(0, 2 * a.ndim, 2))
    copies = broadcast(spread, [n for pair in pairs for n in pair])
    return movement.reshape(copies, [count * n for count, n in pairs])


# Joining


def _of_one_dtype(arrays: Sequence[Node]) -> list[Node]:
    if not arrays:
        raise ValueError("there are no arrays to join")
    dtype = np.result_type(*{x.dtype for x in arrays})
    return [cast(x, dtype) for x in arrays]


def concatenate(arrays: Sequence[Node], axis: int | None = 0) -> Node:
    parts = _of_one_dtype(arrays)
    if axis is None:
        parts, axis = list(map(flatten, parts)), 0
    if len({x.ndim for x in parts}) > 1 or not parts[0].ndim:
        raise ValueError(f"shapes {' and '.join(str(x.shape) for x in parts)} cannot be joined")
    axis = normalize_axis_index(axis, parts[0].ndim)
    return movement.concatenate([x for x in parts if x.shape[axis]] or parts, axis)


def stack(arrays: Sequence[Node], axis: int = 0) -> Node:
    parts = _of_one_dtype(arrays)
    return movement.stack(parts, normalize_axis_index(axis, parts[0].ndim + 1))


def hstack(tup: Sequence[Node]) -> Node:
    parts = list(map(atleast_1d, tup))
    return concatenate(parts, 1 if parts and parts[0].ndim > 1 else 0)


def vstack(tup: Sequence[Node]) -> Node:
    return concatenate(list(map(atleast_2d, tup)))


def column_stack(tup: Sequence[Node]) -> Node:
    return concatenate([x if x.ndim > 1 else movement.reshape(x, (x.size, 1)) for x in tup], 1)


def pad(array: Node, pad_width: Any, mode: str = "constant", constant_values: Any = 0) -> Node:
    widths = np.broadcast_to(pad_width, (array.ndim, 2))
    if mode not in ("constant", "edge", "wrap", "reflect", "symmetric"):
        raise UnsupportedError(f"pad with mode={mode!r}")
    for axis, ends in enumerate(np.broadcast_to(constant_values, (array.ndim, 2))):
        if mode == "constant":
            before, after = (
                full(movement.with_entry(array.shape, axis, n), constant(end), array.dtype)
                for n, end in zip(widths[axis], ends, strict=True)
            )
            array = concatenate([before, array, after], axis)
        else:
            index = np.pad(np.arange(array.shape[axis]), widths[axis], mode)  # type: ignore[call-overload]
            array = take(array, constant(index), axis)
    return array


def append(arr: Node, values: Node, axis: int | None = None) -> Node:
    return concatenate([arr, values], axis)
