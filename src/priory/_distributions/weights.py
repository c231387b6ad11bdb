"""Tests that the weights of categories or components are probabilities."""

from typing import NamedTuple

from priory._graph.array import Expression, apply
from priory._graph.node import VARIABLE, Node, constant
from priory._graph.numpy_rules import aggregates, arithmetic
from priory._graph.ops import elementwise as el
from priory._graph.ops.indexing import TAKE
from priory._graph.ops.movement import ARRANGE, BROADCAST, RESHAPE, SLICE


class OnSimplex(NamedTuple):
    """The name of a variable whose last axis adds up to 1."""

    name: str


def _keeps_rows(node: Node) -> bool:
    """Whether each row along the node's last axis is a whole row of its input."""
    if not node.inputs or node.inputs[0].shape[-1:] != node.shape[-1:]:
        return False
    if node.op is ARRANGE:
        return bool(node.params[0][-1] == node.inputs[0].ndim - 1)
    if node.op is SLICE:
        return isinstance(node.params[0][-1], range)
    return node.op in (BROADCAST, RESHAPE) or (node.op is TAKE and node.ndim > 1)


def _is_normalised(weights: Node) -> bool:
    """Whether the graph alone shows it: for a Dirichlet's value or a softmax, or rows of one."""
    while _keeps_rows(weights):
        weights = weights.inputs[0]
    if weights.op is VARIABLE:
        return isinstance(weights.params[0], OnSimplex)
    if weights.op is not el.exp or weights.inputs[0].op is not el.subtract:
        return False
    logits = weights.inputs[0].inputs[0]
    return bool(logits.ndim) and weights is aggregates.softmax(logits, -1)


def _are_probabilities(weights: Node) -> Node:
    if _is_normalised(weights):
        return constant(True)
    adds_up = arithmetic.isclose(aggregates.sum(weights, -1), constant(1.0))
    return el.logical_and(aggregates.all(el.less_equal(0, weights), -1), adds_up)


def are_probabilities(weights: Expression) -> Expression:
    """Return whether each row along the last axis is non-negative and adds up to 1."""
    return apply(_are_probabilities, weights)
