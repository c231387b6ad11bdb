"""A choice between whole arrays."""

from collections.abc import Sequence

from priory._graph.array import Expression, Operand, apply
from priory._graph.node import Node
from priory._graph.numpy_rules import arithmetic


def _chosen(condition: Node, if_true: Node, if_false: Node) -> Node:
    if condition.ndim:
        raise TypeError(f"ifelse needs a scalar condition, not shape {condition.shape}; use switch")
    if condition.is_constant:
        return if_true if condition.value else if_false
    if if_true.shape != if_false.shape:
        raise ValueError(f"the branches of ifelse have shapes {if_true.shape} and {if_false.shape}")
    return arithmetic.where(condition, if_true, if_false)


def ifelse(
    condition: Operand, then_branch: Operand, else_branch: Operand, name: str | None = None
) -> Expression | tuple[Expression, ...]:
    """Choose between whole arrays. Both are computed, unless the condition is data.

    Parameters
    ----------
    condition : tensor_like
        A scalar. To choose entry by entry, use ``pt.switch``.
    then_branch, else_branch : tensor_like or list of them
        A list is several arrays, of which both must have as many. Unless the condition is data, the
        shapes must match.
    name : str, optional
        Accepted and ignored.

    Returns
    -------
    TensorVariable or tuple of them

    Examples
    --------
    >>> from priory import pytensor
    >>> import priory.pytensor.tensor as pt
    >>> x = pt.scalar("x")
    >>> pytensor.ifelse(x > 0, pt.ones(2), pt.zeros(2)).eval({x: 3})
    array([1., 1.])
    """
    firsts, seconds = (x if isinstance(x, Sequence) else [x] for x in (then_branch, else_branch))
    if len(firsts) != len(seconds):
        raise ValueError(f"the branches of ifelse have {len(firsts)} and {len(seconds)} arrays")
    chosen = tuple(apply(_chosen, condition, a, b) for a, b in zip(firsts, seconds, strict=True))
    return chosen[0] if len(chosen) == 1 else chosen
