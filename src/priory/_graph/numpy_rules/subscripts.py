"""NumPy's indexing, as views where it can be and otherwise as one `take`."""

import math
from collections.abc import Sequence
from functools import reduce
from types import EllipsisType
from typing import TypeAlias

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from priory._graph.errors import UnsupportedError
from priory._graph.node import BOOL, FLOAT, INT, Node, Shape, constant
from priory._graph.ops import elementwise as el
from priory._graph.ops import indexing
from priory._graph.ops.movement import (
    ASSEMBLE,
    Key,
    along,
    arrange,
    as_slices,
    broadcast_shapes,
    flatten,
    part_of,
    reshape,
)

Part: TypeAlias = Node | int | slice | EllipsisType | None
_RECENT_PARTS = 16  # the longest lag at which a loop is expected to read what it has set
_LARGEST_INDEX = 2**62  # a float up to this size, and so not infinity, converts safely to int64


def _position(index: int, length: int, axis: int) -> int:
    if not -length <= index < length:
        raise IndexError(f"index {index} is out of bounds for axis {axis} with size {length}")
    return index % length


def _positions(index: Node, length: int, axis: int) -> Node:
    """Return an index as integers that count from the start. One of data is checked."""
    if not index.is_constant:
        if index.dtype == FLOAT:
            raise UnsupportedError("an index that is random, unless its dtype is an integer,")
        return el.where(el.less(index, 0), index + length, el.cast(index, INT))
    values = index.value
    if index.dtype == FLOAT:
        whole = values.clip(-_LARGEST_INDEX, _LARGEST_INDEX).round()
        if not np.array_equal(values, whole):
            raise IndexError("an index must be whole numbers")
    if not index.size:
        return el.cast(index, INT)
    lowest = int(values.min())
    for end in (int(values.max()), lowest):
        _position(end, length, axis)
    return el.cast(index if lowest >= 0 else el.remainder(index, length), INT)


def _is_mask(part: Part) -> bool:
    return isinstance(part, Node) and part.dtype == BOOL


def _axes_used(part: Part) -> int:
    if isinstance(part, Node) and part.dtype == BOOL:
        return part.ndim
    return 0 if part is None or part is Ellipsis else 1


def _mask_positions(mask: Node, lengths: Sequence[int]) -> list[Node]:
    if not mask.is_constant:
        raise UnsupportedError("an index that is random and boolean (use pm.math.switch)")
    if mask.shape != tuple(lengths):
        raise IndexError(f"a mask of shape {mask.shape} cannot index axes of {tuple(lengths)}")
    return [constant(positions) for positions in np.nonzero(np.atleast_1d(mask.value))]


def _are_adjacent(key: Sequence[Part]) -> bool:
    """Whether the index arrays, among which integers count, stand side by side."""
    places = [place for place, part in enumerate(key) if isinstance(part, Node | int)]
    return places[-1] - places[0] == len(places) - 1


def parsed(a: Node, key: Sequence[Part]) -> tuple[list[range | int], list[bool], dict[int, Node]]:
    """Return a key's view of `a`, which of its axes are new, and the index arrays by axis."""
    spare = a.ndim - sum(map(_axes_used, key))
    if spare < 0:
        raise IndexError(f"too many indices for an array of shape {a.shape}")
    if sum(part is Ellipsis for part in key) > 1:
        raise IndexError("an index can have only one ellipsis")

    # Take the view that the slices, integers and Nones give, with the other axes left whole.
    view: list[range | int] = []
    is_new: list[bool] = []  # for each axis of the view
    arrays: dict[int, Node] = {}  # by axis of the view
    for part in key if Ellipsis in key else (*key, Ellipsis):
        axis = len(view)
        if part is None:
            is_new.append(True)
        elif isinstance(part, EllipsisType):
            view += map(range, a.shape[axis : axis + spare])
            is_new += [False] * spare
        elif isinstance(part, slice):
            view.append(range(a.shape[axis])[part] or range(0))
            is_new.append(False)
        elif isinstance(part, int):
            view.append(_position(part, a.shape[axis], axis))
        else:
            lengths = a.shape[axis : axis + _axes_used(part)]
            if _is_mask(part):
                found = _mask_positions(part, lengths)
            else:
                found = [_positions(part, lengths[0], axis)]
            arrays |= dict(enumerate(found, len(is_new)))
            view += map(range, lengths)
            if lengths:
                is_new += [False] * len(lengths)
            else:  # a single truth indexes a new axis
                is_new.append(True)
    return view, is_new, arrays


def subscript(a: Node, key: Sequence[Part]) -> Node:
    """Return ``a[key]``."""
    view, is_new, arrays = parsed(a, key)
    a = _sliced(a, view)
    if any(is_new):
        old = iter(range(a.ndim))
        a = arrange(a, [None if new else next(old) for new in is_new])
    if not arrays:
        return a
    destination = min(arrays) if _are_adjacent(key) else 0
    return _gathered(a, arrays, destination)


def _sliced(a: Node, view: Sequence[range | int]) -> Node:
    shape = [len(part) for part in view if isinstance(part, range)]
    if 0 in shape:
        return constant(np.empty(shape, a.dtype))
    # Reading what was just set gives that part itself, so a loop that fills an array is a chain.
    if a.op is ASSEMBLE and (key := tuple(view)) in a.params[0][-_RECENT_PARTS:]:
        there = [
            (part, place)
            for part, place in zip(a.inputs, a.params[0], strict=True)
            if may_overlap(place, key) and not _is_zero_at(part, a.shape, key)
        ]
        if len(there) == 1 and there[0][1] == key:
            return el.cast(there[0][0], a.dtype)
    return part_of(a, view)


def _is_zero_at(part: Node, shape: Shape, key: Key) -> bool:
    return part.is_constant and part.shape == shape and not part.value[as_slices(key)].any()


def may_overlap(first: Key, second: Key) -> bool:
    return all(_may_meet(a, b) for a, b in zip(first, second, strict=True))


def _may_meet(a: range | int, b: range | int) -> bool:
    """Whether two parts of an axis may share a position. Ranges are judged by their ends."""
    if isinstance(a, int):
        return a == b if isinstance(b, int) else a in b
    if isinstance(b, int):
        return b in a
    return min(b[0], b[-1]) <= max(a[0], a[-1]) and min(a[0], a[-1]) <= max(b[0], b[-1])


def _gathered(a: Node, arrays: dict[int, Node], destination: int) -> Node:
    """Index some axes by arrays that broadcast together; their shape goes at `destination`."""
    try:
        broadcast_shapes(*(index.shape for index in arrays.values()))
    except ValueError as error:
        raise IndexError(f"the index arrays' {error}") from None
    others = [axis for axis in range(a.ndim) if axis not in arrays]
    before, after = others[:destination], others[destination:]
    lengths = [a.shape[axis] for axis in arrays]
    table = reshape(
        arrange(a, [*before, *arrays, *after]),
        [*(a.shape[k] for k in before), math.prod(lengths), *(a.shape[k] for k in after)],
    )
    return indexing.take(table, _flat_index(list(arrays.values()), lengths), destination)


def _flat_index(indices: Sequence[Node], lengths: Sequence[int]) -> Node:
    flat = indices[0]
    for index, length in zip(indices[1:], lengths[1:], strict=True):
        flat = flat * length + index
    # A random index that left its own axis would land in another row.
    tests = [
        el.logical_and(el.less_equal(0, index), el.less(index, length))
        for index, length in zip(indices, lengths, strict=True)
        if not index.is_constant
    ]
    if not tests or len(indices) == 1:
        return flat
    return el.where(reduce(el.logical_and, tests), flat, -1)


def entry(a: Node, position: int, length: int) -> Node:
    """Return ``a[position]``, for a Python loop that took `length` entries."""
    if a.shape[0] != length:
        raise ValueError(
            f"an array that was taken entry by entry had {length} entries and now has "
            f"{a.shape[0]}; compute with the whole array, so that set_data can change its length"
        )
    return along(a, 0, position)


def in_range(indices: Node, length: int, mode: str) -> Node:
    if mode not in ("raise", "wrap", "clip"):
        raise ValueError(f"mode must be 'raise', 'wrap' or 'clip', got {mode!r}")
    if mode == "clip":
        return el.minimum(el.maximum(indices, 0), length - 1)
    return el.remainder(indices, length) if mode == "wrap" else indices


def take(a: Node, indices: Node, axis: int | None = None, *, mode: str = "raise") -> Node:
    if axis is None:
        a, axis = flatten(a), 0
    axis = normalize_axis_index(axis, a.ndim)
    length = a.shape[axis]
    return indexing.take(a, _positions(in_range(indices, length, mode), length, axis), axis)


def take_along_axis(arr: Node, indices: Node, axis: int | None = -1) -> Node:
    if axis is None:
        arr, axis = flatten(arr), 0
    if arr.ndim != indices.ndim:
        raise ValueError(f"shapes {arr.shape} and {indices.shape} must have as many axes")
    axis = normalize_axis_index(axis, arr.ndim)
    grids = map(constant, np.indices(arr.shape, sparse=True))
    arrays = dict(enumerate(grids)) | {axis: _positions(indices, arr.shape[axis], axis)}
    return _gathered(arr, arrays, 0)
