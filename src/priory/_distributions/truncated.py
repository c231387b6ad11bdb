"""A distribution given that its value lies between bounds."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from priory._base.types import Array
from priory._distributions import bijections
from priory._distributions.base import Distribution, restricted
from priory._distributions.composed import (
    Bounded,
    first_inside,
    log_mass,
    point_between,
    unchecked_log_prob,
)
from priory._distributions.supports import Integers, Interval, Support
from priory._distributions.truncated_draws import draw_between
from priory._graph.array import Expression, Operand
from priory._graph.functions import floor, maximum, minimum, where
from priory._graph.node import Shape

MAX_REJECTIONS = 10_000  # PyMC's default


@dataclass(frozen=True, eq=False)
class _Cut(Interval):
    """Samplers keep to what the bounds leave of a support. PyMC's scale knows only the bounds."""

    bounds: tuple[Expression | None, Expression | None] = (None, None)

    def bijection(self) -> bijections.Bijection:
        return bijections.Interval(*self.bounds)


class Truncated(Bounded):
    """Both bounds are included. `max_n_steps` limits rejection, where there is no cdf."""

    def __init__(
        self,
        inner: Distribution,
        lower: Operand | None,
        upper: Operand | None,
        max_n_steps: int = MAX_REJECTIONS,
    ) -> None:
        super().__init__(inner, lower, upper)
        self.max_n_steps = max_n_steps

    @property
    def support(self) -> Support:
        low, high = self.inner.support.ends()
        if self.has_lower:
            low = maximum(low, self.lower)
        if self.has_upper:
            high = minimum(high, self.upper)
        if self.is_discrete:
            return Integers(-floor(-low), floor(high))
        bounds = self.lower if self.has_lower else None, self.upper if self.has_upper else None
        return _Cut(low, high, bounds=bounds)

    @property
    def _below(self) -> Expression | None:
        return self.just_below(self.lower) if self.has_lower else None

    @property
    def _top(self) -> Expression | None:
        return self.upper if self.has_upper else None

    def _normalised(self, log_prob: Expression) -> Expression:
        kept = log_mass(self.inner, self._below, self._top)
        return restricted(log_prob - kept, [kept > -np.inf])

    def log_density(self, x: Expression) -> Expression:
        return self._normalised(unchecked_log_prob(self.inner, x))

    def inner_log_cdf(self, x: Expression) -> Expression:
        return self._normalised(log_mass(self.inner, self._below, x))

    def inner_log_survival(self, x: Expression) -> Expression:
        return self._normalised(log_mass(self.inner, x, self._top))

    def support_point(self) -> Expression:
        low, high = self.support.ends()
        own = self.inner.support_point()
        point = first_inside([own, point_between(self.lower, self.upper)], low, high)
        return where((low <= own) & (own <= high), own, floor(point)) if self.is_discrete else point

    def random(self, rng: Generator, size: Shape, *parameters: Array) -> Array:
        return draw_between(self.inner, rng, size, parameters, self.max_n_steps)
