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
    """Return the length of each axis.

    Parameters
    ----------
    x : tensor_like

    Returns
    -------
    tuple of int
        In an expression, those that come from data follow `set_data`. Those of a symbolic input are
        expressions themselves.
    """
    return as_expression(x).shape


@recorded
def reshape(x: Node, newshape: Lengths, *, ndim: int | None = None) -> Node:
    """Return the same entries in another shape, with the last index changing fastest.

    Parameters
    ----------
    x : tensor_like
    newshape : int or sequence of int
        One length may be -1, for whatever is left.
    ndim : int, optional
        Accepted and ignored.

    Returns
    -------
    TensorVariable

    Examples
    --------
    >>> import priory.pytensor.tensor as pt
    >>> pt.reshape(pt.arange(4), (2, -1)).eval()
    array([[0, 1],
           [2, 3]])
    """
    return shapes.reshape(x, newshape)


@recorded
def shape_padleft(t: Node, n_ones: int = 1) -> Node:
    """Add axes of length 1 in front.

    Parameters
    ----------
    t : tensor_like
    n_ones : int, default 1
        How many to add.

    Returns
    -------
    TensorVariable
    """
    return movement.reshape(t, (1,) * n_ones + t.shape)


@recorded
def shape_padright(t: Node, n_ones: int = 1) -> Node:
    """Add axes of length 1 at the end.

    Parameters
    ----------
    t : tensor_like
    n_ones : int, default 1
        How many to add.

    Returns
    -------
    TensorVariable
    """
    return movement.reshape(t, t.shape + (1,) * n_ones)


@recorded
def shape_padaxis(t: Node, axis: int) -> Node:
    """Add an axis of length 1.

    Parameters
    ----------
    t : tensor_like
    axis : int
        Where it is in the result.

    Returns
    -------
    TensorVariable
    """
    return shapes.expand_dims(t, axis)


@recorded
def specify_shape(x: Node, shape: Any) -> Node:
    """Return `x`, having checked its shape. One that differs raises ``ValueError``.

    Parameters
    ----------
    x : tensor_like
    shape : int or sequence of int or None
        The length of each axis, or None where any will do.

    Returns
    -------
    TensorVariable
        Of the same shape.
    """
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
    """Return `x`, having checked that some axes have length 1.

    Parameters
    ----------
    x : tensor_like
    *axes : int
        If one has another length, ``ValueError`` is raised.

    Returns
    -------
    TensorVariable
        Of the same shape.
    """
    return apply(_with_unit_axes, x, axes)


@recorded
def join_dims(x: Node, start_axis: int = 0, n_axes: int | None = None) -> Node:
    """Make one axis of several that follow each other.

    Parameters
    ----------
    x : tensor_like
    start_axis : int, default 0
        The first of them.
    n_axes : int, optional
        How many there are; by default, all from that one on.

    Returns
    -------
    TensorVariable
    """
    start = start_axis + x.ndim if start_axis < 0 else start_axis
    stop = x.ndim if n_axes is None else start + n_axes
    if not 0 <= start <= stop <= x.ndim:
        raise ValueError(f"shape {x.shape} has no {n_axes} axes from axis {start_axis}")
    return movement.reshape(x, (*x.shape[:start], math.prod(x.shape[start:stop]), *x.shape[stop:]))


@recorded
def split_dims(x: Node, shape: Any, axis: int = 0) -> Node:
    """Make several axes of one.

    Parameters
    ----------
    x : tensor_like
    shape : int or sequence of int
        Their lengths, whose product is that of the axis. One may be -1.
    axis : int, default 0
        The axis to split.

    Returns
    -------
    TensorVariable
    """
    axis = normalize_axis_index(axis, x.ndim)
    lengths = tuple(shape) if hasattr(shape, "__len__") else (shape,)
    return shapes.reshape(x, (*x.shape[:axis], *lengths, *x.shape[axis + 1 :]))
