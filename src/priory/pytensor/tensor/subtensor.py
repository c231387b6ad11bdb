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

    A position that is repeated takes its last value.

    Parameters
    ----------
    x : TensorVariable
        The part, written as ``whole[key]``.
    y : tensor_like
        It broadcasts to the part.
    inplace, tolerate_inplace_aliasing : bool, default False
        Accepted and ignored.

    Returns
    -------
    TensorVariable
        Of the shape and dtype of `whole`.

    Examples
    --------
    >>> import priory.pytensor.tensor as pt
    >>> pt.set_subtensor(pt.ones(3)[1:], 0).eval()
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

    Parameters
    ----------
    x : TensorVariable
        The part, written as ``whole[key]``.
    y : tensor_like
        It broadcasts to the part.
    inplace : bool, default False
        Accepted and ignored.
    set_instead_of_inc : bool, default False
        Whether to do as `set_subtensor` does.
    tolerate_inplace_aliasing : bool, default False
        Accepted and ignored.
    ignore_duplicates : bool, default False
        Whether a position that is repeated takes only the last of its values, and not all.

    Returns
    -------
    TensorVariable
        Of the shape and dtype of `whole`.

    Examples
    --------
    >>> import priory.pytensor.tensor as pt
    >>> pt.inc_subtensor(pt.zeros(3)[[0, 0, 2]], 1).eval()
    array([2., 0., 1.])
    """
    return updated(x, y, set_instead_of_inc=set_instead_of_inc, ignore_duplicates=ignore_duplicates)


def take(a: Operand, indices: Operand, axis: int | None = None, mode: str = "raise") -> Expression:
    """Return the entries at some positions along an axis.

    Parameters
    ----------
    a : tensor_like
    indices : tensor_like of int
        They may be random.
    axis : int, optional
        By default, the flattened array is used.
    mode : {"raise", "wrap", "clip"}, default "raise"
        What is done with a position that is out of range. Only data can raise at once.

    Returns
    -------
    TensorVariable
        With the axes of `indices` in the place of `axis`.

    Examples
    --------
    >>> import priory.pytensor.tensor as pt
    >>> pt.take([10, 20, 30], [2, 0]).eval()
    array([30, 10])
    """
    return as_expression(a).take(indices, axis, mode)


@recorded
def flip(arr: Node, axis: Axes | None = None) -> Node:
    """Reverse the order of the entries along some axes.

    Parameters
    ----------
    arr : tensor_like
    axis : int or tuple of int, optional
        By default, all of them.

    Returns
    -------
    TensorVariable
        Of the same shape.
    """
    return shapes.flip(arr, axis)


def slice_at_axis(sl: slice, axis: int) -> tuple[object, ...]:
    """Return the key that slices one axis, and leaves the others whole.

    Parameters
    ----------
    sl : slice
    axis : int
        A negative one counts from the end.

    Returns
    -------
    tuple
        To be used as ``x[key]``.
    """
    if axis >= 0:
        return (*[slice(None)] * axis, sl, ...)
    return (..., sl, *[slice(None)] * (-axis - 1))


__getattr__ = missing_from(__name__)
