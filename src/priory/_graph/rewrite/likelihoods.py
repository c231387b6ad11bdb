"""Rewrites of the terms of two common likelihoods: the Bernoulli and the multivariate normal."""

from collections.abc import Sequence

import numpy as np

from priory._graph.node import Node
from priory._graph.ops import elementwise as el
from priory._graph.ops.indexing import diagonal
from priory._graph.ops.linalg import (
    CHOLESKY,
    SOLVE,
    cholesky_inverse,
    from_symmetric,
    matmul,
    solve_triangular,
)
from priory._graph.ops.movement import ARRANGE, RESHAPE, SLICE, transpose
from priory._graph.ops.reductions import total
from priory._graph.ops.shortcut import with_slopes
from priory._graph.rewrite.linear import as_one_product
from priory._graph.rewrite.terms import Term


def join_outcomes(terms: Sequence[Term]) -> list[Term]:
    """Where each row counts f(x) or f(-x) and never both, evaluate f once, on a signed x."""
    joined = list(terms)
    place = {(term.factor, term.node): index for index, term in enumerate(terms)}
    dropped, paired = set(), set()
    for index, (factor, weights, node) in enumerate(terms):
        if node.op not in (el.softplus, el.log_ndtr) or index in paired:
            continue
        (x,) = node.inputs
        mirrors = [x.inputs[0]] if x.op is el.negative else []
        if x.op is el.multiply and x.inputs[0].is_constant:
            mirrors.append(x.with_inputs([-x.inputs[0], x.inputs[1]]))
        for mirror in mirrors:
            other = place.get((factor, node.with_inputs([mirror])))
            if other is None or other in paired or np.any(weights * terms[other].weights):
                continue
            signs = np.where(weights != 0, -1.0, np.where(terms[other].weights != 0, 1.0, 0.0))
            signed = node.with_inputs([as_one_product(signs * mirror)])
            both = weights + terms[other].weights
            if np.ptp(both) == 0:  # one weight serves all rows
                both = np.asarray(both.flat[0])
            joined[index] = Term(factor, both, signed)
            dropped.add(other)
            paired |= {index, other}
    return [term for index, term in enumerate(joined) if index not in dropped]


def _unmoved(node: Node) -> Node:
    """Look through operations that keep every entry."""
    while node.op in (ARRANGE, RESHAPE, SLICE) and node.size == node.inputs[0].size:
        node = node.inputs[0]
    return node


def multinormal_gradient(term: Term) -> Term:
    """Differentiate a log determinant and a quadratic form by the matrix, and not by its factor.

    That takes a third of n^3 multiply-adds, where going back through the factor takes 2 n^3
    (Rasmussen and Williams, 2006, equation 5.9).
    """
    factor, weights, node = term
    if weights.ndim or node.op not in (el.log, el.square):
        return term
    inner = _unmoved(node.inputs[0])
    if node.op is el.log and inner.op is SLICE:
        root = _unmoved(inner.inputs[0])
        if root.op is CHOLESKY and inner is _unmoved(diagonal(root)):
            slope = from_symmetric(cholesky_inverse(root)) * 0.5
            return Term(factor, weights, with_slopes(total(node), (root.inputs[0], slope)))
    if node.op is el.square and inner.op is SOLVE and inner.params == ("lower",):
        root, residuals = inner.inputs
        if root.op is CHOLESKY:
            solved = solve_triangular(transpose(root), inner, lower=False)
            by_matrix = root.inputs[0], from_symmetric(matmul(-solved, transpose(solved)))
            return Term(
                factor, weights, with_slopes(total(node), by_matrix, (residuals, 2.0 * solved))
            )
    return term
