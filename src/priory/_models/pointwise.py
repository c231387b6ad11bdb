"""Takes a log density apart into arrays of terms, and trims those for one block's use."""

import math
from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np

from priory._base.types import Array
from priory._graph.node import FLOAT, Node, constant, in_order, scalar_of
from priory._graph.ops import elementwise as el
from priory._graph.ops.indexing import TAKE, scatter
from priory._graph.ops.movement import BROADCAST, along, broadcast, flatten, unbroadcast
from priory._graph.ops.reductions import total


def _is_sum(node: Node) -> bool:
    return node.op is total or (not node.shape and node.op in (el.add, el.subtract))


def pointwise_terms(value: Node) -> list[Node]:
    """Return arrays whose entries all add up to a scalar."""
    terms = []
    waiting = [(value, list[Node]())]
    while waiting:
        node, factors = waiting.pop()
        if _is_sum(node) and node.op is el.subtract:
            waiting += [(node.inputs[1], [*factors, constant(-1.0)]), (node.inputs[0], factors)]
        elif _is_sum(node) or node.op is el.as_float:
            waiting += [(below, factors) for below in reversed(node.inputs)]
        elif not node.shape and node.op is el.negative:
            waiting.append((node.inputs[0], [*factors, constant(-1.0)]))
        elif not node.shape and node.op is el.multiply and _is_finitely_scaled(node):
            factor, core = sorted(node.inputs, key=_is_sum)
            waiting.append((core, [*factors, factor]))
        elif not node.is_constant or factors:
            terms.append(reduce(el.multiply, factors, el.cast(node, FLOAT)))
    return terms


def _is_finitely_scaled(node: Node) -> bool:
    factor, core = sorted(node.inputs, key=_is_sum)
    return _is_sum(core) and not (factor.is_constant and np.isinf(factor.value))


def sum_of(terms: Sequence[Node]) -> Node:
    return reduce(el.add, map(total, terms), constant(0.0))


def at_value(terms: Sequence[Node], leaf: Node, value: Node) -> list[Node]:
    """Return the terms with a known value for a leaf. An index of one value becomes a view."""
    new = {leaf: value}
    for node in in_order(terms):
        if node in new:
            continue
        inputs = [new[below] for below in node.inputs]
        if node.op is TAKE and inputs[1].is_constant and not np.ptp(rows := inputs[1].value):
            if not 0 <= rows[0] < inputs[0].shape[0]:
                raise IndexError(f"index {rows[0]} is out of bounds")
            new[node] = broadcast(along(inputs[0], 0, int(rows[0])), node.shape)
        else:
            new[node] = node.with_inputs(inputs)
    return [new[term] for term in terms]


def by_entry(term: Node, owners: Array, size: int) -> Node:
    """Add up a term by the entry that each of its own belongs to."""
    if np.array_equal(owners, np.arange(size)):
        return flatten(term)
    return scatter(flatten(term), constant(owners), size)


def collapsed(term: Node, first: Array, last: Array) -> tuple[Node, Array, Array]:
    """Add a term up along the axes on which its range of dependence does not change."""
    axes = tuple(
        k for k in range(term.ndim) if not (np.ptp(first, k).any() or np.ptp(last, k).any())
    )
    return total(term, axes), np.asarray(first.min(axes)), np.asarray(last.min(axes))


def _conjuncts(test: Node) -> list[Node]:
    found = []
    waiting = [test]
    while waiting:
        test = waiting.pop()
        if test.op in (el.logical_and, BROADCAST):
            waiting += reversed(test.inputs)
        elif not (test.is_constant and test.value.all()):
            found.append(test)
    return found


def split_tests(term: Node, is_needed: Callable[[Node], bool]) -> tuple[Node, list[Node]]:
    """Return a term with only the needed tests of its support, and terms that make the others."""
    if term.op is not el.where or scalar_of(unbroadcast(term.inputs[2])) != -math.inf:
        return term, []
    tests = _conjuncts(term.inputs[0])
    inner = term.inputs[1]
    if needed := [test for test in tests if is_needed(test)]:
        needed.sort(key=lambda test: test.size)  # so that the small ones are joined while small
        inner = el.where(reduce(el.logical_and, needed), inner, -math.inf)
    others = [el.where(test, 0.0, -math.inf) for test in tests if not is_needed(test)]
    return broadcast(el.cast(inner, FLOAT), term.shape), others
