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
    """As `numpy.sort`."""
    return as_expression(a).sort(axis)


def argsort(
    a: Operand,
    axis: int | None = -1,
    kind: str | None = None,
    order: None = None,
    stable: bool | None = None,
) -> Expression:
    """As `numpy.argsort`."""
    return as_expression(a).argsort(axis)
