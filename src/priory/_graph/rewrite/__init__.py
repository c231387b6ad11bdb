"""Rewrites of a graph that give the same numbers with less work, or keep more of their digits."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from priory._graph.node import FLOAT, OPERATIONS, Node, constant
from priory._graph.ops import elementwise as el
from priory._graph.ops.indexing import SCATTER, TAKE, prepare_index
from priory._graph.rewrite import algebra, tails
from priory._graph.rewrite.fusion import fuse_products
from priory._graph.rewrite.likelihoods import join_outcomes, multinormal_gradient
from priory._graph.rewrite.loops import roll_loops
from priory._graph.rewrite.multinormal import fewer_vectors
from priory._graph.rewrite.normal import sufficient_statistics
from priory._graph.rewrite.rows import count_equal_rows
from priory._graph.rewrite.rules import Rewriter, Rules, merged
from priory._graph.rewrite.terms import ONE, Term, add_up, split

_INDICES: Rules = {TAKE: [prepare_index], SCATTER: [prepare_index]}
_LATE = merged(algebra.RULES, algebra.LATE_RULES)
_EXACT = merged(algebra.RULES, tails.RULES)


def simplify(roots: Sequence[Node]) -> list[Node]:
    """Return the same arrays, with exact tails and no needless operation."""
    return Rewriter(_EXACT)(roots)


def rewrite_density(value: Node, *, as_written: bool = False) -> tuple[Node, Node]:
    """Return a log density as it is inside its support, and the test of being inside.

    One that must stay `as_written` keeps its tails, and has had its loops rolled.
    """
    (value,) = Rewriter(algebra.RULES)([value]) if as_written else simplify([roll_loops(value)])
    terms, tests = split(value)
    shorter = []
    for term in terms:
        shorter += sufficient_statistics(term) or [count_equal_rows(fewer_vectors(term))]
    inside = add_up([multinormal_gradient(term) for term in join_outcomes(shorter)])

    passed = [count_equal_rows(Term(ONE, np.ones(()), test)).summed() for test in tests]
    is_inside = el.equal(reduce(el.add, passed, constant(0)), sum(test.size for test in tests))
    return Rewriter(_LATE)([el.cast(inside, FLOAT)])[0], is_inside


def for_kernel(roots: Sequence[Node], rewrites: bool = True) -> list[Node]:
    """Return the roots in the operations that have a kernel. No gradient can be taken of these."""
    expansions: Rules = {operation: [operation.expand] for operation in OPERATIONS.values()}
    roots = Rewriter(expansions, keeps_dtypes=False)(roots)
    if rewrites:
        roots = fuse_products(Rewriter(_LATE, keeps_dtypes=False)(roots))
    return Rewriter(_INDICES, keeps_dtypes=False)(roots)
