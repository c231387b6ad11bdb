"""A distribution whose values beyond a bound are recorded as that bound."""

import numpy as np
from numpy.random import Generator

from priory._base.types import Array
from priory._distributions.base import Distribution
from priory._distributions.composed import (
    Bounded,
    Walled,
    first_inside,
    point_between,
    unchecked_log_prob,
)
from priory._distributions.piecewise import piecewise
from priory._distributions.supports import Integers, Support
from priory._graph.array import Expression, Operand
from priory._graph.functions import floor, maximum, minimum, where
from priory._graph.node import Shape


class Censored(Bounded):
    """Each bound has the probability of the whole tail beyond it (Tobin, 1958)."""

    has_atoms = True

    def __init__(self, inner: Distribution, lower: Operand | None, upper: Operand | None) -> None:
        super().__init__(inner, lower, upper)
        if isinstance(inner, Censored):  # its atoms may lie on these bounds
            lower, upper = self._clipped(inner.lower), self._clipped(inner.upper)
            super().__init__(inner.inner, lower, upper)

    def _clipped(self, x: Expression) -> Expression:
        raised = maximum(x, self.lower) if self.has_lower else x
        return minimum(raised, self.upper) if self.has_upper else raised

    @property
    def support(self) -> Support:
        if self.is_discrete:
            return Integers(*map(self._clipped, self.inner.support.ends()))
        return Walled(
            self.lower if self.has_lower else None, self.upper if self.has_upper else None
        )

    def checks(self) -> list[Expression]:
        if not self.is_discrete:
            return super().checks()
        return [*super().checks(), *(floor(bound) == bound for bound in self.own_parameters)]

    def log_density(self, x: Expression) -> Expression:
        cases = []
        if self.has_lower:
            below = self.inner.log_cdf(self.lower)
            if self.has_upper:
                below = where(self.lower < self.upper, below, 0.0)
            cases.append((x == self.lower, below))
        if self.has_upper:
            cases.append((x == self.upper, self.inner.log_survival(self.just_below(self.upper))))
        return piecewise(cases, unchecked_log_prob(self.inner, x))

    def inner_log_cdf(self, x: Expression) -> Expression:
        return where(x < self.lower, -np.inf, self.inner.log_cdf(x))

    def inner_log_survival(self, x: Expression) -> Expression:
        return where(x < self.lower, 0.0, self.inner.log_survival(x))

    def inner_quantile(self, share: Expression) -> Expression:
        return self._clipped(self.inner.quantile(share))

    def support_point(self) -> Expression:
        low, high = map(self._clipped, self.inner.support.ends())
        points = point_between(self.lower, self.upper), self.inner.support_point()
        point = first_inside(points, low, high)
        return floor(point) if self.is_discrete else point

    def random(self, rng: Generator, size: Shape, *parameters: Array) -> Array:
        *others, lower, upper = parameters
        draws = self.inner.random(rng, size, *others)
        clipped = np.clip(draws, lower, upper)
        return clipped.astype(draws.dtype) if self.is_discrete else clipped
