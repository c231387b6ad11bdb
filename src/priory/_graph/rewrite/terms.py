"""A log density as a list of weighted sums, and of the tests that a point must pass.

The rewrites that remove work each look at one term. Splitting the sum also removes work itself:
what is the same in every row is computed once, and multiplied by the number of rows.
"""

import math
from collections.abc import Iterator, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from priory._base.types import Floats
from priory._graph.node import BOOL, Node, Shape, constant, count_uses, frozen, in_order, scalar_of
from priory._graph.ops import elementwise as el
from priory._graph.ops.indexing import TAKE
from priory._graph.ops.movement import (
    ARRANGE,
    ASSEMBLE,
    BROADCAST,
    RESHAPE,
    as_slices,
    reshape,
    unbroadcast,
)
from priory._graph.ops.reductions import total
from priory._graph.rewrite.algebra import scale_and_core
from priory._graph.rewrite.ranges import always_holds

ONE = constant(1.0)
_SMALLEST_WEIGHT = 1e-200  # a smaller square may underflow, and the one that it weighs overflow


class Term(NamedTuple):
    """factor * sum(weights * node). An entry whose weight is zero does not count, even if NaN."""

    factor: Node  # a scalar
    weights: Floats  # one number, or an array of the node's shape
    node: Node

    def summed(self) -> Node:
        return self.factor * total(el.times(frozen(np.asarray(self.weights)), self.node))


def _summed_to(weights: Floats, whole: Shape, shape: Shape) -> Floats:
    """Return the weights for an array that is broadcast to `whole`."""
    if weights.ndim == 0:
        return np.asarray(weights * (math.prod(whole) // math.prod(shape)))
    padded = (1,) * (len(whole) - len(shape)) + shape
    axes = tuple(axis for axis, length in enumerate(padded) if length == 1)
    return np.asarray(np.broadcast_to(weights, whole).sum(axes)).reshape(shape)


def _is_finite(node: Node) -> bool:
    return node.is_constant and bool(np.isfinite(node.value).all())


def _scaled(term: Term, scale: Node, core: Node) -> list[Term] | None:
    """Return the term for scale * core, if the scale can leave the sum."""
    whole = term.node.shape
    if _is_finite(scale):
        weights = np.asarray(term.weights * scale.value)
        return [Term(term.factor, _summed_to(weights, whole, core.shape), core)]
    if scale.size == 1 and core.size > 1 and not scale.is_constant:
        factor = reshape(scale, ()) if term.factor is ONE else term.factor * reshape(scale, ())
        return [Term(factor, _summed_to(term.weights, whole, core.shape), core)]
    return None


def _through_arithmetic(term: Term) -> list[Term] | None:
    factor, weights, node = term

    def part(x: Node, own: Floats) -> Term:
        return Term(factor, _summed_to(np.asarray(own), node.shape, x.shape), x)

    if node.op in (el.add, el.as_float, BROADCAST):
        return [part(x, weights) for x in node.inputs]
    if node.op is el.subtract:
        return [part(node.inputs[0], weights), part(node.inputs[1], -weights)]
    if node.op is el.negative:
        return [part(node.inputs[0], -weights)]
    if node.op is el.multiply or (node.op is el.times and scale_and_core(node)[0].is_constant):
        return _scaled(term, *scale_and_core(node))
    if node.op is el.divide and (node.inputs[1].is_constant or node.inputs[1].size == 1):
        return _scaled(term, el.reciprocal(node.inputs[1]), node.inputs[0])
    if node.op is el.where and node.inputs[0].is_constant:
        test, a, b = node.inputs
        takes_first = np.where(test.value != 0, 1.0, 0.0)
        return [part(a, weights * takes_first), part(b, weights * (1.0 - takes_first))]
    return None


def _through_movement(term: Term) -> list[Term] | None:
    factor, weights, node = term
    if node.op is ASSEMBLE:
        return [
            Term(factor, np.asarray(weights[as_slices(key)]) if weights.ndim else weights, part)
            for part, key in zip(node.inputs, node.params[0], strict=True)
        ]
    if node.op in (total, ARRANGE, RESHAPE) or (node.op is TAKE and node.inputs[1].is_constant):
        if weights.ndim or node.op is TAKE:  # they move as an adjoint does
            adjoint = frozen(np.broadcast_to(weights, node.shape))
            moved = node.op.gradient(node, adjoint, [True, False])[0]
            assert moved is not None
            weights = moved.value
        return [Term(factor, weights, node.inputs[0])]
    return None


def _scale_out_of_square(term: Term) -> Term:
    """sum((d * s) ** 2) is s ** 2 * sum(d ** 2) for a number s, which leaves d free of it."""
    while term.node.op is el.square and term.node.size > 1:
        (x,) = term.node.inputs
        if x.op is el.multiply:
            scale, core = scale_and_core(x)
        elif x.op is el.divide:
            scale = el.reciprocal(x.inputs[1])
            core = x.inputs[0]
        else:
            break
        squared = el.square(scale)
        if squared.is_constant and np.any((squared.value < _SMALLEST_WEIGHT) & (scale.value != 0)):
            break
        if (found := _scaled(term, squared, el.square(core))) is None:
            break
        (term,) = found
    return term


def _takes_every_row(node: Node) -> bool:
    if node.op is not TAKE or not node.inputs[1].is_constant:
        return False
    table, index = node.inputs
    return bool(np.isin(np.arange(table.shape[0]), index.value, kind="table").all())


def _single_tests(test: Node) -> Iterator[Node]:
    """Yield the simplest tests that together hold for every entry exactly when this one does."""
    stack = [test]
    while stack:
        test = stack.pop()
        if test.op is el.logical_and:
            stack += test.inputs
        elif test.op in (ARRANGE, RESHAPE, BROADCAST) or _takes_every_row(test):
            stack.append(test.inputs[0])
        elif not always_holds(test):
            yield el.cast(test, BOOL)


def _is_support(term: Term) -> bool:
    """Whether the term is -inf as soon as one entry fails a test."""
    factor, weights, node = term
    is_choice = node.op is el.where and scalar_of(unbroadcast(node.inputs[2])) == -math.inf
    return is_choice and factor is ONE and bool(np.all(weights > 0))


def split(value: Node) -> tuple[list[Term], list[Node]]:
    """Return the terms of a scalar, and tests of which any false entry makes it -inf.

    A node that is needed for anything else stays whole, since splitting it would save nothing.
    """
    order = in_order([value])
    n_other_uses = count_uses(order)
    waiting: dict[Node, dict[Node, Floats]] = {value: {ONE: np.ones(())}}
    terms: list[Term] = []
    tests: dict[Node, None] = {}
    for node in reversed(order):
        if node not in waiting:
            continue
        is_split = True
        for factor, weights in waiting.pop(node).items():
            term = Term(factor, weights, node)
            if _is_support(term):
                tests |= dict.fromkeys(_single_tests(node.inputs[0]))
                inner = node.inputs[1]
                parts = [Term(factor, _summed_to(weights, node.shape, inner.shape), inner)]
            elif n_other_uses[node] == 0 or node.op is TAKE:
                parts = _through_arithmetic(term) or _through_movement(term) or []
            else:
                parts = []
            if not parts:
                terms.append(_scale_out_of_square(term))
                is_split = False
            for part in parts:
                known = waiting.setdefault(part.node, {})
                known[part.factor] = np.asarray(known.get(part.factor, 0) + part.weights)
        if is_split and n_other_uses[node] == 0:
            for below in node.inputs:
                n_other_uses[below] -= 1
    return [term for term in reversed(terms) if term.weights.any()], list(tests)


def add_up(terms: Sequence[Term]) -> Node:
    sums = [term.summed() for term in terms]
    fixed = sum((float(x.value) for x in sums if x.is_constant), 0.0)
    return reduce(el.add, [x for x in sums if not x.is_constant], constant(fixed))
