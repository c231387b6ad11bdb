"""Taking parts of an array, and copies in which a part has changed."""

from priory._graph.array import Expression, Operand, as_expression, updated
from priory._graph.node import Node
from priory._graph.numpy_rules import shapes
from priory._graph.numpy_rules.shapes import Axes
from priory.pytensor._recording import missing_from, recorded

__all__ = ["flip", "inc_subtensor", "set_subtensor", "slice_at_axis", "take"]


def set_subtensor(
    x: Expression, y: Operand, inplace: bool = False, tolerate_inplace_aliasing: bool = False
) -> Expression:
    """For `x` written as ``whole[key]``, return a copy of `whole` with `y` there.

    The copy keeps the dtype of `whole`. A position that is repeated takes its last value.

    Examples
    --------
    >>> set_subtensor(as_expression([1.0, 2.0, 3.0])[1:], 0).eval()
    array([1., 0., 0.])
    """
    return updated(x, y, set_instead_of_inc=True)


def inc_subtensor(
    x: Expression,
    y: Operand,
    inplace: bool = False,
    set_instead_of_inc: bool = False,
    tolerate_inplace_aliasing: bool = False,
    ignore_duplicates: bool = False,
) -> Expression:
    """For `x` written as ``whole[key]``, return a copy of `whole` with `y` added there.

    A position that is repeated takes all of its values, or with `ignore_duplicates` the last.
    """
    return updated(x, y, set_instead_of_inc=set_instead_of_inc, ignore_duplicates=ignore_duplicates)


def take(a: Operand, indices: Operand, axis: int | None = None, mode: str = "raise") -> Expression:
    """As `numpy.take`."""
    return as_expression(a).take(indices, axis, mode)


@recorded
def flip(arr: Node, axis: Axes | None = None) -> Node:
    """As `numpy.flip`."""
    return shapes.flip(arr, axis)


def slice_at_axis(sl: slice, axis: int) -> tuple[object, ...]:
    """Return the key that slices one axis."""
    if axis >= 0:
        return (*[slice(None)] * axis, sl, ...)
    return (..., sl, *[slice(None)] * (-axis - 1))


__getattr__ = missing_from(__name__)
