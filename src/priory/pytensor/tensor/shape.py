"""Shapes, and axes of length 1."""

import math
from collections.abc import Sequence
from typing import Any

from numpy.lib.array_utils import normalize_axis_index

from priory._graph.array import Expression, Operand, apply, as_expression
from priory._graph.node import Node
from priory._graph.numpy_rules import shapes
from priory._graph.numpy_rules.shapes import Lengths
from priory._graph.ops import movement
from priory.pytensor._recording import recorded

__all__ = [
    "join_dims", "reshape", "shape", "shape_padaxis", "shape_padleft", "shape_padright",
    "specify_broadcastable", "specify_shape", "split_dims",
]  # fmt: skip


def shape(x: Operand) -> tuple[int, ...]:
    """Return the lengths."""
    return as_expression(x).shape


@recorded
def reshape(x: Node, newshape: Lengths, *, ndim: int | None = None) -> Node:
    """As `numpy.reshape`."""
    return shapes.reshape(x, newshape)


@recorded
def shape_padleft(t: Node, n_ones: int = 1) -> Node:
    """Add axes of length 1 in front."""
    return movement.reshape(t, (1,) * n_ones + t.shape)


@recorded
def shape_padright(t: Node, n_ones: int = 1) -> Node:
    """Add axes of length 1 at the end."""
    return movement.reshape(t, t.shape + (1,) * n_ones)


@recorded
def shape_padaxis(t: Node, axis: int) -> Node:
    """Add an axis of length 1."""
    return shapes.expand_dims(t, axis)


@recorded
def specify_shape(x: Node, shape: Any) -> Node:
    """Return `x`, having checked its lengths against those of `shape` that are not None."""
    stated = tuple(shape) if hasattr(shape, "__len__") else (shape,)
    if len(stated) != x.ndim or any(
        n not in (None, m) for n, m in zip(stated, x.shape, strict=True)
    ):
        raise ValueError(f"an array of shape {x.shape} was specified to have shape {stated}")
    return x


def _with_unit_axes(x: Node, axes: Sequence[int]) -> Node:
    if any(x.shape[axis] != 1 for axis in axes):
        raise ValueError(f"the axes {axes} of shape {x.shape} were specified to have length 1")
    return x


def specify_broadcastable(x: Operand, *axes: int) -> Expression:
    """Return `x`, having checked that the `axes` have length 1."""
    return apply(_with_unit_axes, x, axes)


@recorded
def join_dims(x: Node, start_axis: int = 0, n_axes: int | None = None) -> Node:
    """Make one axis of `n_axes` that follow each other; by default, of all from `start_axis`."""
    start = start_axis + x.ndim if start_axis < 0 else start_axis
    stop = x.ndim if n_axes is None else start + n_axes
    if not 0 <= start <= stop <= x.ndim:
        raise ValueError(f"shape {x.shape} has no {n_axes} axes from axis {start_axis}")
    return movement.reshape(x, (*x.shape[:start], math.prod(x.shape[start:stop]), *x.shape[stop:]))


@recorded
def split_dims(x: Node, shape: Any, axis: int = 0) -> Node:
    """Make several axes of one."""
    axis = normalize_axis_index(axis, x.ndim)
    lengths = tuple(shape) if hasattr(shape, "__len__") else (shape,)
    return shapes.reshape(x, (*x.shape[:axis], *lengths, *x.shape[axis + 1 :]))
