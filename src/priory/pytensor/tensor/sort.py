"""Putting entries in order. Ties always keep theirs."""

from priory._graph.array import Expression, Operand, as_expression

__all__ = ["argsort", "sort"]


def sort(
    a: Operand,
    axis: int | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    stable: bool | None = None,
) -> Expression:
    """Return the entries in rising order along an axis.

    Parameters
    ----------
    a : tensor_like
    axis : int or None, default -1
        With None, the flattened array is sorted.
    kind, order, stable : optional
        Accepted and ignored.

    Returns
    -------
    TensorVariable
        Of the same shape; or a vector, with ``axis=None``.

    Examples
    --------
    >>> import priory.pytensor.tensor as pt
    >>> pt.sort([3, 1, 2]).eval()
    array([1, 2, 3])
    """
    return as_expression(a).sort(axis)


def argsort(
    a: Operand,
    axis: int | None = -1,
    kind: str | None = None,
    order: None = None,
    stable: bool | None = None,
) -> Expression:
    """Return the positions that put the entries in rising order. Ties keep theirs.

    Parameters
    ----------
    a : tensor_like
    axis : int or None, default -1
        With None, the flattened array is sorted.
    kind, order, stable : optional
        Accepted and ignored.

    Returns
    -------
    TensorVariable
        Integers of the same shape; or a vector, with ``axis=None``.

    Examples
    --------
    >>> import priory.pytensor.tensor as pt
    >>> pt.argsort([3, 1, 2]).eval()
    array([1, 2, 0])
    """
    return as_expression(a).argsort(axis)
