"""Sums of products, in Einstein's notation."""

from typing import Any

from priory._graph.array import Expression, Operand, apply
from priory._graph.numpy_rules.einsum import einsum as _rule

__all__ = ["einsum"]


def einsum(subscripts: str, *operands: Operand, optimize: Any = None) -> Expression:
    """As `numpy.einsum`."""
    return apply(_rule, subscripts, operands)
