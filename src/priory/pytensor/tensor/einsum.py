"""Sums of products, in Einstein's notation."""

from typing import Any

from priory._graph.array import Expression, Operand, apply
from priory._graph.numpy_rules.einsum import einsum as _rule

__all__ = ["einsum"]


def einsum(subscripts: str, *operands: Operand, optimize: Any = None) -> Expression:
    """Return a sum of products, written in Einstein's notation.

    Parameters
    ----------
    subscripts : str
        A letter for each axis of each operand, such as ``"ij,jk->ik"``. Letters that are not after
        the arrow are summed over, and ``...`` stands for axes that broadcast. With no arrow, the
        result has the letters that appear once, in alphabetical order.
    *operands : tensor_like
    optimize : object, optional
        Accepted and ignored. The operands are multiplied from left to right.

    Returns
    -------
    TensorVariable

    Examples
    --------
    >>> import priory.pytensor.tensor as pt
    >>> pt.einsum("ij,j->i", [[1, 2], [3, 4]], [1, 10]).eval()
    array([21, 43])
    """
    return apply(_rule, subscripts, operands)
