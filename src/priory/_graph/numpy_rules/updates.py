"""Copies of an array in which a part is set, or added to."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from priory._graph.errors import UnsupportedError
from priory._graph.node import BOOL, INT, Node, Shape, constant
from priory._graph.numpy_rules import aggregates, matrices, shapes
from priory._graph.numpy_rules.subscripts import Part, may_overlap, parsed, subscript
from priory._graph.ops import elementwise as el
from priory._graph.ops.indexing import scatter, take
from priory._graph.ops.movement import (
    ASSEMBLE,
    Key,
    as_slices,
    assemble,
    broadcast,
    concatenate,
    flatten,
    reshape,
    whole_key,
)


def updated(
    a: Node, key: Sequence[Part], values: Node, adds: bool, ignores_repeats: bool = False
) -> Node:
    """Return `a` with `values` at ``a[key]``, or added there. The dtype stays.

    A repeated position takes the last of its values. If it `adds`, it takes them all, unless it
    `ignores_repeats`, as NumPy's ``a[key] += values`` does.
    """
    key = [_with_known_ends(part) for part in key]
    if any(map(_has_random_length, key)):
        return _updated_where(a, key, values, adds)
    old = subscript(a, key)
    values = _spread(values, old.shape)
    if not old.size:
        return a
    if adds and (ignores_repeats or a.dtype == BOOL):
        values, adds = old + values, False
    values = el.cast(values, a.dtype)
    view, _, arrays = parsed(a, key)
    if not arrays:
        room = [len(part) for part in view if isinstance(part, range)]
        return _updated_view(a, tuple(view), reshape(values, room), adds)

    positions = flatten(subscript(_numbered(a), key))
    if positions.size == 1:
        is_there = el.equal(_numbered(a), reshape(positions, ()))
        value = reshape(values, ())
        return el.where(is_there, a + value if adds else value, a)
    if adds:
        return a + reshape(scatter(flatten(values), positions, a.size), a.shape)
    may_repeat = any(index.size > 1 for index in arrays.values())
    return reshape(_set_at(flatten(a), positions, flatten(values), may_repeat), a.shape)


def _numbered(a: Node) -> Node:
    return constant(np.arange(a.size).reshape(a.shape))


def _spread(values: Node, shape: Shape) -> Node:
    spare = max(0, values.ndim - len(shape))
    try:
        return broadcast(reshape(values, values.shape[spare:]), shape)
    except ValueError:
        raise ValueError(f"values of shape {values.shape} do not fit a part of {shape}") from None


def _updated_view(a: Node, key: Key, values: Node, adds: bool) -> Node:
    """A loop of these gives one assembly of all the parts, and no copy of the whole at each."""
    whole = whole_key(a.shape)
    parts = a.inputs if a.op is ASSEMBLE else (a,)
    keys = a.params[0] if a.op is ASSEMBLE else (whole,)
    kept = []
    for part, place in zip(parts, keys, strict=True):
        if part.is_constant and place == whole:
            rest = part.value.copy()
            if not adds:
                rest[as_slices(key)] = 0
            if rest.any():
                kept.append((constant(rest), whole))
        elif adds or not may_overlap(place, key):
            kept.append((part, place))
        elif place != key:
            is_there = np.zeros(a.shape, bool)
            is_there[as_slices(key)] = True
            return el.where(is_there, assemble([values], [key], a.shape), a)
    kept.append((values, key))
    return assemble([part for part, _ in kept], [place for _, place in kept], a.shape)


def _set_at(a: Node, positions: Node, values: Node, may_repeat: bool) -> Node:
    if positions.is_constant:
        source = np.arange(a.size)
        source[positions.value] = a.size + np.arange(values.size)
        return take(concatenate([a, values]), constant(source))
    if may_repeat:
        is_same = el.equal(shapes.expand_dims(positions, 1), positions)
        comes_again = aggregates.any(matrices.triu(is_same, 1), 1)
        values = el.where(comes_again, np.zeros((), values.dtype), values)
    hits = scatter(broadcast(constant(1), positions.shape), positions, a.size)
    return el.where(el.less(0, hits), scatter(values, positions, a.size), a)


# Parts whose length is random


def _with_known_ends(part: Part) -> Part:
    if not isinstance(part, slice):
        return part
    ends = (part.start, part.stop, part.step)
    return slice(*(x.value.item() if isinstance(x, Node) and x.is_constant else x for x in ends))


def _has_random_length(part: Part) -> bool:
    if isinstance(part, slice):
        return any(isinstance(end, Node) for end in (part.start, part.stop, part.step))
    return isinstance(part, Node) and part.dtype == BOOL and not part.is_constant


def _updated_where(a: Node, key: Sequence[Any], values: Node, adds: bool) -> Node:
    """Take the whole of an axis that a random mask or slice cuts, and choose entry by entry."""
    place = next(place for place, part in enumerate(key) if _has_random_length(part))
    before, part, after = key[:place], key[place], key[place + 1 :]
    is_plain = all(x == slice(None) for x in (*before, *after))
    n_axes = 1 if isinstance(part, slice) else part.ndim
    if not is_plain or values.size > 1 or getattr(part, "step", None) not in (None, 1):
        raise UnsupportedError(
            "setting a part of random length, unless along one axis and to one value,",
            "use pt.switch",
        )
    length = a.shape[place]
    is_there = within(part, shapes.arange(length), length) if isinstance(part, slice) else part
    if is_there.shape != a.shape[place : place + n_axes]:
        raise IndexError(f"a mask of shape {is_there.shape} cannot index shape {a.shape}")
    is_there = reshape(is_there, is_there.shape + (1,) * (a.ndim - place - n_axes))
    value = reshape(values, ())
    return el.where(is_there, el.cast(a + value if adds else value, a.dtype), a)


def within(part: slice, positions: Node, length: Node | int) -> Node:
    """Return which of the positions a slice takes, whose ends may be nodes."""

    def from_start(end: Any, default: Node | int) -> Node:
        end = el.cast(el.add(default if end is None else end, 0), INT)
        return el.where(el.less(end, 0), end + length, end)

    start, stop = from_start(part.start, 0), from_start(part.stop, length)
    return el.logical_and(el.less_equal(start, positions), el.less(positions, stop))
