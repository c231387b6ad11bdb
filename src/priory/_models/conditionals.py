"""The terms of a graph's log density that one block needs, given all the others."""

import math
import threading
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import reduce
from typing import Any, NamedTuple, TypeVar

import numpy as np

from priory._base.parameters import Layout
from priory._base.target import Evaluator
from priory._base.types import Array, Floats
from priory._core.dispatch import kernel
from priory._graph.gradient import gradient
from priory._graph.lower.lowering import Program, lower
from priory._graph.node import FLOAT, Node, constant, in_order, replace, variable
from priory._graph.ops import elementwise as el
from priory._graph.ops.indexing import TAKE, scatter
from priory._graph.ops.movement import along, broadcast, concatenate, flatten, reshape, stack
from priory._graph.ops.reductions import logsumexp, total
from priory._graph.rewrite import for_kernel, rewrite_density, simplify
from priory._models.dependence import label_ranges

_Built = TypeVar("_Built")
_building = threading.RLock()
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


def _is_sum(node: Node) -> bool:
    return node.op is total or (not node.shape and node.op in (el.add, el.subtract))


def pointwise_terms(value: Node) -> list[Node]:
    """Return arrays whose entries all add up to a scalar."""
    terms, waiting = [], [(value, list[Node]())]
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


def _sum(terms: Sequence[Node]) -> Node:
    return reduce(el.add, map(total, terms), constant(0.0))


def _at_value(terms: Sequence[Node], leaf: Node, value: Node) -> list[Node]:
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


def _by_entry(term: Node, owners: Array, size: int) -> Node:
    """Add up a term by the entry that each of its own belongs to."""
    if size == 1:
        return reshape(total(term), (1,))
    if np.array_equal(owners, np.arange(size)):
        return flatten(term)
    return scatter(flatten(term), constant(owners), size)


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
        self.leaves, self.terms = dict(leaves), pointwise_terms(value)
        self.layout = Layout({name: leaf.shape for name, leaf in leaves.items()})
        self.vector = variable("whole", (self.layout.ndim,))
        self.built: dict[Hashable, Any] = {}

        # Each node's blocks, as the bits of an integer.
        bits = {leaf: 1 << index for index, leaf in enumerate(leaves.values())}
        for node in in_order(self.terms):
            if node not in bits:
                bits[node] = reduce(int.__or__, (bits[below] for below in node.inputs), 0)
        self.users = {
            name: [k for k, term in enumerate(self.terms) if bits[term] >> index & 1]
            for index, name in enumerate(leaves)
        }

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
        zero = constant(0.0)
        flat = self._once("flat", lambda: self._lowered(zero, broadcast(zero, self.vector.shape)))
        evaluator: Evaluator = kernel("graph").GraphEvaluator(flat, program)
        return evaluator

    def local_terms(self, name: str, site_sizes: tuple[int, ...]) -> LocalTerms:
        """Return the terms that depend on a block, whose sites have these numbers of entries."""
        return self._once((name, site_sizes), lambda: self._local_terms(name, site_sizes))

    def _local_terms(self, name: str, site_sizes: tuple[int, ...]) -> LocalTerms:
        leaf, n_sites = self.leaves[name], len(site_sizes)
        terms = [self.terms[k] for k in self.users[name]]
        labels = np.repeat(np.arange(n_sites), site_sizes).reshape(leaf.shape)
        ranges = label_ranges(terms, leaf, labels) if n_sites > 1 else []
        widest = max((int((last - first).max()) + 1 for first, last in ranges), default=n_sites)
        if 2 * widest > n_sites:  # little to share, and the rewrites make one sum much cheaper
            inside, is_inside = rewrite_density(*self._of_vector([_sum(terms)]))
            whole = reshape(el.where(is_inside, inside, -math.inf), (1,))
            ends = np.array([0]), np.array([n_sites - 1])
            return LocalTerms(self._lowered(constant(0.0), whole), *ends)

        alike: dict[Hashable, tuple[Node, Array, Array]] = {}  # added up before they are read
        for term, (first, last) in zip(terms, ranges, strict=True):
            key = first.shape, first.tobytes(), last.tobytes()
            alike[key] = (alike[key][0] + term if key in alike else term), first, last
        sums, firsts, lasts = zip(*alike.values(), strict=True)
        (joined,) = simplify(self._of_vector([concatenate(list(map(flatten, sums)))]))
        first, last = (np.concatenate(ends, axis=None) for ends in (firsts, lasts))
        return LocalTerms(self._lowered(constant(0.0), joined), first, last)

    def summed_out(self, name: str, low: Floats, n_values: int) -> Node | None:
        """Return the block's terms, summed over each entry's values from `low`, if that is cheap.

        It is when no term depends on two entries, and most depend on one.
        """
        key = ("summed", name, low.tobytes(), n_values)
        return self._once(key, lambda: self._summed_out(name, low, n_values))

    def _summed_out(self, name: str, low: Floats, n_values: int) -> Node | None:
        leaf, terms = self.leaves[name], [self.terms[k] for k in self.users[name]]
        ranges = label_ranges(terms, leaf, np.arange(leaf.size).reshape(leaf.shape))
        if not terms or any((last > first).any() for first, last in ranges):
            return None
        n_terms = sum(term.size for term in terms)
        n_reached = sum(np.count_nonzero(last >= 0) for _, last in ranges)
        if n_terms > max(_FEW_TERMS, 2 * n_reached):
            return None
        # Terms that no entry reaches go to a spare one, and so only add a constant.
        size = leaf.size + 1 if n_reached < n_terms else leaf.size
        owners = [np.where(last < 0, leaf.size, last).ravel() for _, last in ranges]
        start = broadcast(constant(low.reshape(leaf.shape) if np.ptp(low) else low[0]), leaf.shape)
        cases = []
        for shift in range(n_values):
            try:
                known = _at_value(terms, leaf, start + shift)
            except IndexError:  # a value that the model cannot take
                return None
            case = reduce(el.add, map(_by_entry, known, owners, [size] * len(terms)))
            cases.append(el.where(el.less(-math.inf, case), case, -math.inf))
        return total(logsumexp(stack(cases), [0]))

    def value_and_gradient(self, names: tuple[str, ...], summed: Mapping[str, Node]) -> Program:
        """Return the log density of some blocks, and its gradient for their entries in turn.

        `summed` has what `summed_out` gave for other blocks, no two of which share a term.
        """
        key = ("gradient", names, tuple(summed))
        return self._once(key, lambda: self._value_and_gradient(names, summed))

    def _value_and_gradient(self, names: tuple[str, ...], summed: Mapping[str, Node]) -> Program:
        used = {k for name in names for k in self.users[name]}
        used -= {k for name in summed for k in self.users[name]}
        value = _sum([*(self.terms[k] for k in sorted(used)), *summed.values()])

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
