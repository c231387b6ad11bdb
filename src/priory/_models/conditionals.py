"""The terms of a graph's log density that one block needs, given all the others."""

import math
import operator
import threading
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cached_property, reduce
from typing import Any, NamedTuple, TypeVar

import numpy as np

from priory._base.parameters import Layout
from priory._base.target import Evaluator
from priory._base.types import Array, Floats
from priory._core.dispatch import kernel
from priory._graph.gradient import gradient
from priory._graph.lower.lowering import Program, lower
from priory._graph.node import Node, constant, in_order, replace, variable
from priory._graph.ops import elementwise as el
from priory._graph.ops.movement import along, broadcast, concatenate, flatten, reshape, stack
from priory._graph.ops.reductions import logsumexp
from priory._graph.rewrite import for_kernel, rewrite_density, simplify
from priory._models.dependence import label_ranges
from priory._models.pointwise import (
    at_value,
    by_entry,
    collapsed,
    pointwise_terms,
    split_tests,
    sum_of,
)

_Built = TypeVar("_Built")
_building = threading.RLock()
_ZERO = constant(0.0)
_FEW_TERMS = 256  # so few that it does not matter how many of them a summed block reaches


class LocalTerms(NamedTuple):
    """Terms of the log density, and the first and last site of a block that each may depend on."""

    program: Program
    first: Array
    last: Array

    @property
    def period(self) -> int:
        """The distance at which two sites are sure to share no term."""
        return max(1, int((self.last - self.first).max()) + 1)


class Conditionals:
    """Functions of the whole unconstrained vector. Each is built when it is first needed.

    A function is an evaluator whose `to_user_scale` gives a vector and a scalar.

    Parameters
    ----------
    value : Node
        The log density.
    leaves : dict of str to Node
        The variable for each block of the vector, in order.
    """

    def __init__(self, value: Node, leaves: Mapping[str, Node]) -> None:
        self.leaves = dict(leaves)
        self.terms = pointwise_terms(value)
        self.layout = Layout({name: leaf.shape for name, leaf in leaves.items()})
        self.vector = variable("whole", (self.layout.ndim,))
        self.built: dict[Hashable, Any] = {}

        self.users = {
            name: [k for k, term in enumerate(self.terms) if self._bits[term] & self._bits[leaf]]
            for name, leaf in leaves.items()
        }

    @cached_property
    def _bits(self) -> dict[Node, int]:
        """The blocks that each node depends on, as the bits of an integer."""
        bits = {leaf: 1 << index for index, leaf in enumerate(self.leaves.values())}
        for node in in_order(self.terms):
            if node not in bits:
                bits[node] = reduce(operator.or_, (bits[below] for below in node.inputs), 0)
        return bits

    def _trimmed(self, index: int, names: Sequence[str]) -> tuple[Node, list[Node]]:
        """A chain is always inside the support, so it need test only what an update changes."""
        own = sum(self._bits[self.leaves[name]] for name in names)
        return split_tests(self.terms[index], lambda test: bool(self._bits[test] & own))

    def _once(self, key: Hashable, build: Callable[[], _Built]) -> _Built:
        with _building:
            if key not in self.built:
                self.built[key] = build()
            result: _Built = self.built[key]
        return result

    def _lowered(self, scalar: Node, vector: Node) -> Program:
        return lower(self.vector, for_kernel([scalar, vector]), may_share=False)

    def _of_vector(self, nodes: Sequence[Node]) -> list[Node]:
        parts = (along(self.vector, 0, place) for place in self.layout.slices.values())
        pairs = zip(self.leaves.values(), parts, strict=True)
        return replace(nodes, {leaf: reshape(part, leaf.shape) for leaf, part in pairs})

    def function(self, program: Program) -> Evaluator:
        """Return a new evaluator, which runs the program in the place of a transform."""
        flat = self._once("flat", lambda: self._lowered(_ZERO, broadcast(_ZERO, self.vector.shape)))
        evaluator: Evaluator = kernel("graph").GraphEvaluator(flat, program)
        return evaluator

    def local_terms(self, name: str, site_sizes: tuple[int, ...]) -> LocalTerms:
        """Return the terms that depend on a block, whose sites have these numbers of entries."""
        return self._once((name, site_sizes), lambda: self._local_terms(name, site_sizes))

    def _local_terms(self, name: str, site_sizes: tuple[int, ...]) -> LocalTerms:
        leaf = self.leaves[name]
        n_sites = len(site_sizes)
        terms = [self._trimmed(k, [name])[0] for k in self.users[name]]
        labels = np.repeat(np.arange(n_sites), site_sizes).reshape(leaf.shape)
        ranges = label_ranges(terms, leaf, labels) if n_sites > 1 else []
        widest = max((int((last - first).max()) + 1 for first, last in ranges), default=n_sites)
        if 2 * widest > n_sites:  # little to share, and the rewrites make one sum much cheaper
            inside, is_inside = rewrite_density(*self._of_vector([sum_of(terms)]))
            whole = reshape(el.where(is_inside, inside, -math.inf), (1,))
            return LocalTerms(self._lowered(_ZERO, whole), np.array([0]), np.array([n_sites - 1]))

        alike: dict[Hashable, tuple[Node, Array, Array]] = {}  # added up before they are read
        for each, ends in zip(terms, ranges, strict=True):
            term, first, last = collapsed(each, *ends)
            key = first.shape, first.tobytes(), last.tobytes()
            if key in alike:
                term = alike[key][0] + term
            alike[key] = term, first, last
        sums, firsts, lasts = zip(*alike.values(), strict=True)
        (joined,) = simplify(self._of_vector([concatenate(list(map(flatten, sums)))]))
        first, last = (np.concatenate(ends, axis=None) for ends in (firsts, lasts))
        return LocalTerms(self._lowered(_ZERO, joined), first, last)

    def cases(self, name: str, low: Floats, n_values: int) -> Node | None:
        """Return each entry's terms at each of its values from `low`, as (n_values, entries).

        That is exact when no term depends on two entries, and cheap when most depend on one.
        Otherwise the result is None. There may be one more column, for terms that depend on none.
        """
        key = ("cases", name, low.tobytes(), n_values)
        return self._once(key, lambda: self._cases(name, low, n_values))

    def _cases(self, name: str, low: Floats, n_values: int) -> Node | None:
        leaf = self.leaves[name]
        terms = [self._trimmed(k, [name])[0] for k in self.users[name]]
        ranges = label_ranges(terms, leaf, np.arange(leaf.size).reshape(leaf.shape))
        if not terms or any((last > first).any() for first, last in ranges):
            return None
        n_terms = sum(term.size for term in terms)
        n_reached = sum(np.count_nonzero(last >= 0) for _, last in ranges)
        if n_terms > max(_FEW_TERMS, 2 * n_reached):
            return None
        size = leaf.size + 1 if n_reached < n_terms else leaf.size
        start = broadcast(constant(low.reshape(leaf.shape) if np.ptp(low) else low[0]), leaf.shape)
        cases = []
        for shift in range(n_values):
            try:
                known = at_value(terms, leaf, start + shift)
            except IndexError:  # a value that the model cannot take
                return None
            parts = []
            for term, ends in zip(known, ranges, strict=True):
                term, _, owners = collapsed(split_tests(term, lambda test: True)[0], *ends)
                parts.append(by_entry(term, np.where(owners < 0, leaf.size, owners).ravel(), size))
            case = reduce(el.add, parts)
            cases.append(el.where(el.less(-math.inf, case), case, -math.inf))  # and not NaN
        return stack(cases)

    def table(self, name: str, cases: Node) -> Program:
        """Return the program for a block's `cases`."""
        own = along(cases, 1, slice(self.leaves[name].size))
        return self._once(
            (name, cases), lambda: self._lowered(_ZERO, *simplify(self._of_vector([own])))
        )

    def value_and_gradient(self, names: tuple[str, ...], summed: Mapping[str, Node]) -> Program:
        """Return the log density of some blocks, and its gradient for their entries in turn.

        `summed` has the `cases` of other blocks, no two of which share a term, to be summed out.
        """
        key = ("gradient", names, tuple(summed))
        return self._once(key, lambda: self._value_and_gradient(names, summed))

    def _value_and_gradient(self, names: tuple[str, ...], summed: Mapping[str, Node]) -> Program:
        used = {k for name in names for k in self.users[name]}
        used -= {k for name in summed for k in self.users[name]}
        terms = [self._trimmed(k, names)[0] for k in sorted(used)]
        for name, cases in summed.items():
            terms.append(logsumexp(cases, [0]))
            terms += [test for k in self.users[name] for test in self._trimmed(k, [name])[1]]
        value = sum_of(terms)

        own = Layout({name: self.leaves[name].shape for name in names})
        moving = variable("moving", (own.ndim,))
        parts = {
            self.leaves[name]: reshape(along(moving, 0, place), own.shapes[name])
            for name, place in own.slices.items()
        }
        inside, is_inside = rewrite_density(*self._of_vector(replace([value], parts)))
        roots = [el.where(is_inside, inside, -math.inf), *gradient(inside, [moving])]
        entries = concatenate([along(self.vector, 0, self.layout.slices[name]) for name in names])
        return self._lowered(*replace(roots, {moving: entries}))
