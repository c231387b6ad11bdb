"""Finds the distribution of an expression of draws, by undoing one operation at a time."""

import itertools
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import NoReturn

import numpy as np

from priory._distributions import arranged, mapped
from priory._distributions.base import Distribution, as_real
from priory._distributions.censored import Censored
from priory._distributions.composed import NoDensityError, has_atoms
from priory._distributions.custom import as_part
from priory._distributions.mapped import Function, Map, Monotone, is_joint
from priory._graph.array import Expression, apply, as_expression
from priory._graph.errors import UnsupportedError
from priory._graph.functions import exp, floor, log
from priory._graph.node import (
    FLOAT,
    Node,
    constant,
    dependents,
    in_order,
    scalar_of,
    variable,
    walk,
)
from priory._graph.numpy_rules import arithmetic
from priory._graph.ops import elementwise as el
from priory._graph.ops.indexing import TAKE
from priory._graph.ops.movement import (
    ARRANGE,
    ASSEMBLE,
    BROADCAST,
    RESHAPE,
    SLICE,
    is_join,
    unbroadcast,
    whole_key,
)
from priory._graph.ops.recurrence import RECURRENCE
from priory._graph.ops.reductions import largest
from priory._graph.record import Record, walk_records
from priory.pymc._random import RandomVariable
from priory.pytensor.scan._drawn import DrawnSteps

_MOVES = ARRANGE, BROADCAST, RESHAPE, SLICE, TAKE
_LONGEST_FORMULA = 30  # operations in any of those below


def _self_product(x: Node) -> Node:
    return x * x


def _odds(p: Node) -> Node:
    return p / (1 - p)


def _real_odds(p: Node) -> Node:
    return p / (1.0 - p)


# Each is a monotone map, or an operation whose result has the same distribution.
_FORMULAS: dict[Callable[[Node], Node], Map | Callable[[Node], Node]] = {
    _self_product: el.square,
    _odds: mapped.ODDS,
    _real_odds: mapped.ODDS,
    arithmetic.logit: mapped.LOGIT,
    arithmetic.erfinv: mapped.ERFINV,
    arithmetic.log1mexp: mapped.LOG1MEXP,
    arithmetic.round_half_away_from_zero: el.rint,
}


def _refuse(what: str) -> NoReturn:
    raise NoDensityError(f"deriving the density of {what}", "give pm.CustomDist a logp= function")


def _is_whole(node: Node) -> bool:
    if node.dtype != FLOAT or node.op in (el.as_float, el.floor, el.rint):
        return True
    return node.is_constant and bool(np.all(np.floor(node.value) == node.value))


def _check_independent(inner: Distribution, node: Node) -> None:
    if inner.event_shape or is_joint(inner):
        _refuse(f"{node.op.name} of entries that depend on each other")


def _folded(inner: Distribution, node: Node) -> Distribution:
    low = inner.support.ends()[0].node
    if low.is_constant and np.all(low.value >= 0):
        return inner
    _check_independent(inner, node)
    if has_atoms(inner):
        _refuse(f"{node.op.name} of a draw that has point masses")
    return mapped.Folded(inner)


def _reciprocal(inner: Distribution, node: Node) -> Distribution:
    if inner.event_shape:
        _refuse("the reciprocal of a multivariate draw")
    return mapped.Reciprocal(inner)


def _power(inner: Distribution, exponent: Node, node: Node) -> Distribution:
    """A negative number has a power only if the exponent is whole, as an unknown never is."""
    power = as_real(as_expression(exponent))
    number = scalar_of(unbroadcast(exponent))
    if number is not None and number % 2 == 1:
        odd = Monotone(inner, mapped.odd_power(abs(number)), lambda x: x ** abs(number))
        return odd if number > 0 else _reciprocal(odd, node)
    is_whole = np.floor(exponent.value) == exponent.value if exponent.is_constant else False
    if np.any(is_whole) or exponent.dtype != FLOAT:
        is_even = exponent.is_constant and np.all(exponent.value % 2 == 0)
        size = _folded(inner, node)
        if size is not inner and not is_even:
            _refuse("several whole powers of a draw that may be negative")
        inner = size
    return Monotone(inner, mapped.power(power), lambda x: x**power)


def _linear(node: Node, place: int) -> Map | None:
    if node.op is el.negative:
        return mapped.MAPS[el.negative]
    if node.op not in (el.add, el.subtract, el.multiply, el.times, el.divide):
        return None
    other = as_real(as_expression(node.inputs[1 - place]))
    if node.op is el.add:
        return mapped.shift(other)
    if node.op is el.subtract:
        return mapped.reflection(other) if place == 1 else mapped.shift(-other)
    if node.op is el.divide:
        return None if place == 1 else mapped.scaling(1 / other)
    return mapped.scaling(other)


def _forward(node: Node, place: int) -> Function:
    def forward(x: Expression) -> Expression:
        inputs = [x.node if i == place else other for i, other in enumerate(node.inputs)]
        return as_expression(node.with_inputs(inputs))

    return forward


def _smooth(inner: Distribution, node: Node, place: int) -> Distribution:
    """Return the distribution of a function of a draw that has a density."""
    forward = _forward(node, place)
    if (change := _linear(node, place) or mapped.MAPS.get(node.op)) is not None:
        return Monotone(inner, change, forward)
    if node.op is el.reciprocal:
        return _reciprocal(inner, node)
    if node.op is el.cosh:
        return Monotone(_folded(inner, node), mapped.COSH, forward)
    if node.op is el.square:
        return _power(inner, constant(2), node)
    if node.op is el.power and place == 0:
        return _power(inner, node.inputs[1], node)
    other = as_real(as_expression(node.inputs[0]))
    if node.op is el.divide:
        return Monotone(_reciprocal(inner, node), mapped.scaling(other), lambda x: other * x)
    if node.op is el.power:
        exponent = Monotone(inner, mapped.scaling(log(other)), lambda x: log(other) * x)
        return Monotone(exponent, mapped.MAPS[el.exp], exp)
    if node.op in (el.floor, el.rint):
        _check_independent(inner, node)
        return mapped.Rounded(inner, 0.5 if node.op is el.rint else 0.0)
    _refuse(f"{node.op.name} of a draw")


def _compared(inner: Distribution, node: Node, place: int) -> Distribution:
    """``c < x`` and ``x <= c`` ask whether x exceeds c; the other two, whether it reaches c."""
    _check_independent(inner, node)
    threshold = as_real(as_expression(node.inputs[1 - place]))
    asks_if_exceeds = node.op is (el.less if place == 1 else el.less_equal)
    if not asks_if_exceeds:
        if has_atoms(inner):
            _refuse("a comparison of a draw that has point masses")
        if inner.is_discrete:
            threshold = -floor(-threshold) - 1
    return mapped.Exceeds(inner, threshold, outcome=place)


def _entrywise(inner: Distribution, node: Node, place: int) -> Distribution:
    others = [x for i, x in enumerate(node.inputs) if i != place]
    is_unit = node.op is el.divide and place == 0 and scalar_of(others[0]) == 1
    if node.op in (el.as_float, el.stop_gradient) or is_unit:
        return inner
    if inner.is_discrete and node.op in (el.as_int, el.floor, el.rint):
        return inner
    if node.op is el.absolute:
        return _folded(inner, node)
    if node.op in (el.less, el.less_equal):
        return _compared(inner, node, place)
    keeps_kind = not inner.is_discrete or all(map(_is_whole, others))
    if node.op in (el.maximum, el.minimum) and keeps_kind:
        _check_independent(inner, node)
        if has_atoms(inner) and not isinstance(inner, Censored):
            _refuse("a bound on a draw that has point masses")
        bound = as_expression(others[0])
        if node.op is el.maximum:
            return Censored(inner, lower=bound, upper=None)
        return Censored(inner, lower=None, upper=bound)
    if inner.is_discrete:
        change = _linear(node, place)
        if change is None or node.op is el.divide or not keeps_kind:
            _refuse(f"{node.op.name} of a discrete draw, which may not be whole,")
        return Monotone(inner, change, _forward(node, place))
    if has_atoms(inner):
        _refuse(f"{node.op.name} of a draw that has point masses")
    return _smooth(inner, node, place)


class _Derivation:
    """Holds which nodes of a graph depend on the sources, whose distributions are known."""

    def __init__(self, root: Node, sources: Mapping[Node, Distribution]) -> None:
        self.sources = sources
        self.random = dependents(in_order([root]), sources)

    def _below(self, node: Node) -> list[Node]:
        """Return the random nodes that one is made from, down to the sources."""

        def inputs(x: Node) -> list[Node]:
            return [] if x in self.sources else [y for y in x.inputs if y in self.random]

        return walk([node], inputs) if node in self.random else []

    def _share_a_draw(self, parts: Sequence[Node]) -> bool:
        used = [x for part in parts for x in self._below(part) if x in self.sources]
        return len(set(used)) < len(used)

    def _is_constrained(self, node: Node) -> bool:
        """A simplex, say, has fewer dimensions than entries, and so another Jacobian."""
        sources = (self.sources[x] for x in self._below(node) if x in self.sources)
        return any(source.support.bijection() is not None for source in sources)

    def law(self, node: Node) -> Distribution:
        if node in self.sources:
            return self.sources[node]
        if node not in self.random:
            return arranged.Fixed(node)
        places = [i for i, x in enumerate(node.inputs) if x in self.random]
        if node.op is ASSEMBLE and is_join(node):
            return self._joined(node)
        if node.op is el.where and places[0] > 0:
            return self._switched(node)
        if len(places) > 1 or node.op is el.where:
            return self._composite(node)
        (place,) = places
        source = node.inputs[place]
        inner = self.law(source)
        if node.op in _MOVES and place == 0:
            return self._moved(inner, node)
        if node.op is largest and not has_atoms(inner):
            _check_independent(inner, node)
            return arranged.Largest(inner, source.shape, node.params[0])
        if source.size < node.size:
            _refuse("a draw that is broadcast, so that entries share it,")
        if inner.event_shape and self._is_constrained(source):
            _refuse(f"{node.op.name} of a draw whose entries are bound by a constraint")
        is_running_sum = node.op is RECURRENCE and place > 0
        if is_running_sum and (not inner.is_discrete or _is_whole(node.inputs[0])):
            factor = as_expression(node.inputs[0])
            return arranged.Accumulated(inner, node.shape, factor, *node.params)
        if isinstance(node.op, el.Elementwise):
            return _entrywise(inner, node, place)
        _refuse(f"{node.op.name} of a draw")

    def _composite(self, node: Node) -> Distribution:
        """Recognise a function that is written with several uses of its argument."""
        candidates = self._below(node)[-_LONGEST_FORMULA:-1]
        for x, rule in itertools.product(reversed(candidates), _FORMULAS):
            if rule(x) is not node:
                continue
            inner = self.law(x)
            equivalent = _FORMULAS[rule]
            if not isinstance(equivalent, Map):
                return _entrywise(inner, equivalent(x), 0)
            if not (inner.is_discrete or has_atoms(inner)):
                return Monotone(inner, equivalent, partial(apply, rule))
        _refuse(f"{node.op.name} of several draws, or of one draw twice,")

    def _moved(self, inner: Distribution, node: Node) -> Distribution:
        source = node.inputs[0]
        numbered = constant(np.arange(source.size).reshape(source.shape))
        positions = node.with_inputs([numbered, *node.inputs[1:]])
        n_taken = len(np.unique(positions.value)) if positions.is_constant else 1
        if n_taken < node.size:
            _refuse("a draw that is broadcast or indexed, so that entries may share it,")
        if inner.event_shape or (is_joint(inner) and n_taken < source.size):
            _refuse("a part or another order of entries that depend on each other")
        return arranged.Selected(inner, source.shape, positions)

    def _joined(self, node: Node) -> Distribution:
        if self._share_a_draw(node.inputs):
            _refuse("an array whose parts share a draw")
        parts = [self.law(x) for x in node.inputs]
        keys = node.params[0]
        event = parts[0].event_shape
        is_uncut = all(key[len(key) - len(event) :] == whole_key(event) for key in keys)
        fits = is_uncut and node.shape[node.ndim - len(event) :] == event
        if not fits or any(part.event_shape != event for part in parts):
            _refuse("multivariate draws that are joined along an event's axis")
        return arranged.Joined(parts, keys, node.shape)

    def _switched(self, node: Node) -> Distribution:
        condition, *branches = node.inputs
        if any(x in self.random and x.size < node.size for x in branches):
            _refuse("a draw that is broadcast, so that entries share it,")
        steps = [x for branch in branches for x in self._below(branch) if x not in self.sources]
        if self._share_a_draw(branches) and not all(
            isinstance(x.op, el.Elementwise) for x in steps
        ):
            _refuse("a switch between entries of one draw")
        parts = [self.law(x) for x in branches]
        for part in parts:
            _check_independent(part, node)
        return arranged.Switched(as_expression(condition), parts)


class _Path(mapped.Law):
    """An output of a scan that draws in its step, with a term for each step."""

    def __init__(self, steps: DrawnSteps, leaves: Collection[Node]) -> None:
        super().__init__(law_of(steps.loop.outputs[steps.which], steps.draws))
        self.steps = steps
        self.leaves = leaves
        self.has_atoms = has_atoms(self.inner)
        self.is_joint = True

    def log_density(self, x: Expression) -> Expression:
        try:
            terms = self.steps.log_density(
                x, lambda step, x, draws: law_of(step, draws).log_prob(x)
            )
        except UnsupportedError as error:
            raise NoDensityError(error.what, error.way_round) from None
        if any(node in self.leaves for node in in_order([terms.node])):
            _refuse("a scan whose inputs are drawn with it")
        return terms


def _paths(expression: Expression, leaves: Collection[Node]) -> dict[Node, Distribution]:
    order = walk_records([expression], lambda x: isinstance(x, DrawnSteps | RandomVariable))
    paths = {x.node: x for x in order if isinstance(x, DrawnSteps)}
    draws = [draw for path in paths.values() for draw in path.draws]
    if len(set(draws)) < len(draws):
        _refuse("several outputs of one scan")
    is_drawn = dependents(in_order(paths), leaves).__contains__
    return {node: _Path(path, leaves) for node, path in paths.items() if is_drawn(node)}


def law_of(expression: Expression, draws: Sequence[Record]) -> Distribution:
    """Return the distribution of an expression, for today's data, given all but the `draws`."""
    leaves = {variable(rv.key, rv.node.shape): rv for rv in draws if isinstance(rv, RandomVariable)}
    sources = _paths(expression, leaves)
    for node in walk([expression.node], lambda x: () if x in sources else x.inputs):
        if node in leaves:
            sources[node] = as_part(leaves[node].whole_distribution())
    if not sources:
        _refuse("an expression that holds no draw")
    parameters = in_order(x.node for source in sources.values() for x in source.parameters)
    if not leaves.keys().isdisjoint(parameters):
        _refuse("a draw whose parameters are drawn with it")
    return _Derivation(expression.node, sources).law(expression.node)
