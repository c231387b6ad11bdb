"""Mixtures: of a batch of distributions of one kind, or of a list of any kinds."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import TypeVar

import numpy as np
from numpy.random import Generator

from priory._base.types import Array
from priory._distributions import bijections
from priory._distributions.base import Distribution, as_real
from priory._distributions.composed import NoDensityError, Walled, has_atoms, unchecked_log_prob
from priory._distributions.discrete import draw_categories
from priory._distributions.logs import logaddexp
from priory._distributions.supports import NONNEGATIVE, REAL, Integers, Interval, Simplex, Support
from priory._distributions.weights import are_probabilities
from priory._graph.array import Expression, Operand
from priory._graph.functions import arange, log, logsumexp, maximum, minimum, where
from priory._graph.node import Shape

Item = TypeVar("Item")
Score = Callable[[Distribution, Expression], Expression]


def _have_same_ends(supports: Sequence[Support]) -> bool:
    """Ends that are equal today may part when the data change, unless they are the same."""
    first, *others = (support.ends() for support in supports)
    return all(
        a is b or (a.node is b.node and not (a.follows_data or b.follows_data))
        for ends in others
        for a, b in zip(first, ends, strict=True)
    )


class _Mixture(Distribution):
    """The last axis of the weights runs over the components.

    A value outside one component's support still has the density that the others give it.
    """

    weights: Expression

    @property
    def kinds(self) -> Sequence[Distribution]:
        """The distributions that hold the components."""
        raise NotImplementedError

    def _mixed(self, score: Score, x: Expression) -> Expression:
        """Return the log of the weighted sum of the exponentials of the components' scores."""
        raise NotImplementedError

    def _mean_point(self, weights: Expression) -> Expression:
        """Return the weighted sum of the components' support points."""
        raise NotImplementedError

    def _ends(self) -> tuple[Expression, Expression]:
        """Return the least and greatest value of any component, for scalar events."""
        raise NotImplementedError

    @property
    def is_discrete(self) -> bool:  # type: ignore[override]
        return self.kinds[0].is_discrete

    @property
    def has_atoms(self) -> bool:
        return any(map(has_atoms, self.kinds))

    @property
    def parameters(self) -> tuple[Expression, ...]:
        return self.weights, *(x for kind in self.kinds for x in kind.parameters)

    @property
    def printed(self) -> tuple[Expression | Distribution, ...]:
        return self.weights, *self.kinds

    @property
    def support(self) -> Support:
        """It has a transform only if the components share one."""
        supports = [kind.support for kind in self.kinds]
        maps = {type(support.bijection()) for support in supports}
        is_scalar = not self.event_shape
        if self.is_discrete:
            return Integers(*self._ends()) if is_scalar else REAL
        if all(type(support) is Support for support in supports):
            return REAL
        if maps == {bijections.Log}:
            return NONNEGATIVE if is_scalar else supports[0]
        if maps == {bijections.LogOdds} and is_scalar:
            return Interval(0, 1)
        if maps == {bijections.Simplex}:
            return Simplex()
        if len(maps) > 1 or maps == {type(None)} or not _have_same_ends(supports):
            return Walled(*self._ends()) if is_scalar else REAL
        return Interval(*self._ends()) if maps == {bijections.Interval} else supports[0]

    def log_density(self, x: Expression) -> Expression:
        return self._mixed(unchecked_log_prob, x)

    def inner_log_cdf(self, x: Expression) -> Expression:
        return self._mixed(lambda kind, x: kind.log_cdf(x), x)

    def inner_log_survival(self, x: Expression) -> Expression:
        return self._mixed(lambda kind, x: kind.log_survival(x), x)

    def support_point(self) -> Expression:
        """The mean of the components' points; where that is impossible, the heaviest one's."""
        mean = self._mean_point(self.weights)
        point = mean.round() if self.is_discrete else mean
        if all(type(kind.support) is Support for kind in self.kinds) and not self.is_discrete:
            return point
        try:
            is_possible = self.log_density(point) > -np.inf
        except NoDensityError:
            return point
        is_heaviest = self.weights.argmax(axis=-1)[..., None] == arange(self.weights.shape[-1])
        of_heaviest = self._mean_point(where(is_heaviest, 1.0, 0.0))
        return where(is_possible[..., *self._event_axes], point, of_heaviest)

    @property
    def _event_axes(self) -> tuple[None, ...]:
        return (None,) * len(self.event_shape)


class Mixture(_Mixture):
    """The last axis of the components' batch runs over them."""

    def __init__(self, weights: Operand, components: Distribution) -> None:
        self.weights = as_real(weights)
        self.components = components

    @property
    def kinds(self) -> Sequence[Distribution]:
        return (self.components,)

    @property
    def core_ndims(self) -> tuple[int, ...]:
        return 1, *(core + 1 for core in self.components.core_ndims)

    def batch_shapes_for(self, shapes: Sequence[Shape]) -> list[Shape]:
        return [shape[:-1] for shape in (shapes[0], *self.components.batch_shapes_for(shapes[1:]))]

    def event_shape_for(self, shapes: Sequence[Shape]) -> Shape:
        weights = shapes[0]
        batches = self.components.batch_shapes_for(shapes[1:])
        if not weights:
            raise ValueError("the weights need a last axis, with an entry for each component")
        for batch in batches:
            if batch[-1:] not in ((), (1,), weights[-1:]):
                raise ValueError(
                    f"the weights have shape {weights} and the components {batch}; the last axis "
                    "of both must run over the components"
                )
        return self.components.event_shape_for(shapes[1:])

    def checks(self) -> list[Expression]:
        each = [test.all(axis=-1) if test.ndim else test for test in self.components.checks()]
        return [are_probabilities(self.weights), *each]

    def _ends(self) -> tuple[Expression, Expression]:
        low, high = self.components.support.ends()
        return low.min(axis=-1) if low.ndim else low, high.max(axis=-1) if high.ndim else high

    def _mixed(self, score: Score, x: Expression) -> Expression:
        event = (slice(None),) * len(self.event_shape)
        return logsumexp(log(self.weights) + score(self.components, x[..., None, *event]), axis=-1)

    def _mean_point(self, weights: Expression) -> Expression:
        axes = self._event_axes
        return (weights[..., *axes] * self.components.support_point()).sum(axis=-1 - len(axes))

    def random(self, rng: Generator, size: Shape, *parameters: Array) -> Array:
        weights, *others = parameters
        rows = np.indices(size, sparse=True)
        chosen = draw_categories(rng, size, weights)
        own = [
            x.squeeze(len(size))
            if x.shape[len(size)] == 1
            else np.broadcast_to(x, size + x.shape[len(size) :])[*rows, chosen]
            for x in others
        ]
        return self.components.random(rng, size, *own)


class ListMixture(_Mixture):
    """Each component is a distribution of its own. Their batches broadcast."""

    def __init__(self, weights: Operand, components: Sequence[Distribution]) -> None:
        if len({each.is_discrete for each in components}) > 1:
            raise ValueError(
                "the components must be all discrete or all continuous; for a point mass among "
                "densities, give DiracDelta a float, or use a hurdle distribution"
            )
        self.weights = as_real(weights)
        self.components = tuple(components)

    @property
    def kinds(self) -> Sequence[Distribution]:
        return self.components

    def _shared_out(self, items: Sequence[Item]) -> Iterator[tuple[Distribution, list[Item]]]:
        """Yield each component with its part of a list that has an item for each parameter."""
        rest = iter(items[1:])
        for each in self.components:
            yield each, list(itertools.islice(rest, len(each.parameters)))

    @property
    def core_ndims(self) -> tuple[int, ...]:
        return 1, *(core for each in self.components for core in each.core_ndims)

    def batch_shapes_for(self, shapes: Sequence[Shape]) -> list[Shape]:
        batches = (each.batch_shapes_for(own) for each, own in self._shared_out(shapes))
        return [shapes[0][:-1], *itertools.chain(*batches)]

    def event_shape_for(self, shapes: Sequence[Shape]) -> Shape:
        if shapes[0][-1:] != (len(self.components),):
            raise ValueError(
                f"the weights have shape {shapes[0]}, and their last axis must run over the "
                f"{len(self.components)} components"
            )
        events = {each.event_shape_for(own) for each, own in self._shared_out(shapes)}
        if len(events) > 1:
            raise ValueError(
                "the components must have the same support dimensionality, and their events have "
                f"shapes {' and '.join(map(str, sorted(events)))}"
            )
        return events.pop()

    def checks(self) -> list[Expression]:
        each = (test for component in self.components for test in component.checks())
        return [are_probabilities(self.weights), *each]

    def _ends(self) -> tuple[Expression, Expression]:
        lows, highs = zip(*(each.support.ends() for each in self.components), strict=True)
        return reduce(minimum, dict.fromkeys(lows)), reduce(maximum, dict.fromkeys(highs))

    def _mixed(self, score: Score, x: Expression) -> Expression:
        logs = log(self.weights)
        terms = [logs[..., k] + score(each, x) for k, each in enumerate(self.components)]
        return reduce(logaddexp, terms)

    def _mean_point(self, weights: Expression) -> Expression:
        terms = [
            weights[..., k, *self._event_axes] * each.support_point()
            for k, each in enumerate(self.components)
        ]
        return sum(terms[1:], terms[0])

    def random(self, rng: Generator, size: Shape, *parameters: Array) -> Array:
        chosen = draw_categories(rng, size, parameters[0])[..., *self._event_axes]
        draws = (each.random(rng, size, *own) for each, own in self._shared_out(parameters))
        mixed = next(draws)
        for k, own in enumerate(draws, 1):
            mixed = np.where(chosen == k, own, mixed)
        return mixed
