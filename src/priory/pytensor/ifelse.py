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
    """Return one branch, each an array or a list of arrays. Both are computed."""
    firsts, seconds = (x if isinstance(x, Sequence) else [x] for x in (then_branch, else_branch))
    if len(firsts) != len(seconds):
        raise ValueError(f"the branches of ifelse have {len(firsts)} and {len(seconds)} arrays")
    chosen = tuple(apply(_chosen, condition, a, b) for a, b in zip(firsts, seconds, strict=True))
    return chosen[0] if len(chosen) == 1 else chosen
