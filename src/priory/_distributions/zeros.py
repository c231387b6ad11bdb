"""Distributions with a probability of zero that is modelled apart from the other values."""

import numpy as np
from numpy.random import Generator

from priory._base.types import Array
from priory._distributions.base import Distribution, as_real
from priory._distributions.composed import (
    Modified,
    Walled,
    log_mass,
    on_entries,
    unchecked_log_prob,
)
from priory._distributions.logs import logaddexp
from priory._distributions.piecewise import piecewise
from priory._distributions.supports import Support
from priory._distributions.truncated import MAX_REJECTIONS
from priory._distributions.truncated_draws import draw_between
from priory._graph.array import Expression, Operand
from priory._graph.functions import log, log1p, where
from priory._graph.node import Shape

_INNER_COUNT = 2  # the support point of positive counts: 1 from their end, as for any truncation


class _WithZeros(Modified):
    """With probability `psi` a value comes from `inner`, which has no negative ones."""

    def __init__(self, psi: Operand, inner: Distribution) -> None:
        self.psi = as_real(psi)
        self.inner = inner

    @property
    def own_parameters(self) -> tuple[Expression, ...]:
        return (self.psi,)

    @property
    def printed(self) -> tuple[Expression, ...]:
        return self.psi, *self.inner.parameters

    @property
    def support(self) -> Support:
        return self.inner.support if self.is_discrete else Walled(0)

    def checks(self) -> list[Expression]:
        return [*self.inner.checks(), self.psi >= 0, self.psi <= 1]

    def _or_zero(self, log_prob: Expression) -> Expression:
        """Return the log probability of an event that holds for zero, from that under `inner`."""
        return logaddexp(log1p(-self.psi), log(self.psi) + log_prob)


class ZeroInflated(_WithZeros):
    """Lambert (1992), "Zero-inflated Poisson regression". The counts may be zero too."""

    def log_density(self, x: Expression) -> Expression:
        at_zero = self._or_zero(self.inner.log_density(as_real(0)))
        return piecewise([(x == 0, at_zero)], log(self.psi) + self.inner.log_density(x))

    def inner_log_cdf(self, x: Expression) -> Expression:
        return self._or_zero(self.inner.log_cdf(x))

    def inner_log_survival(self, x: Expression) -> Expression:
        return log(self.psi) + self.inner.log_survival(x)

    def support_point(self) -> Expression:
        return (self.psi * self.inner.support_point()).round()

    def random(self, rng: Generator, size: Shape, *parameters: Array) -> Array:
        *others, psi = parameters
        return np.where(rng.random(size) < psi, self.inner.random(rng, size, *others), 0)


class Hurdle(_WithZeros):
    """Cragg (1971), "Some statistical models for limited dependent variables".

    `psi` is the probability of a positive value, so counts are truncated at 1.
    """

    has_atoms = True

    def __init__(
        self, psi: Operand, inner: Distribution, max_n_steps: int = MAX_REJECTIONS
    ) -> None:
        super().__init__(psi, inner)
        self.max_n_steps = max_n_steps

    def _given_positive(self, log_prob: Expression) -> Expression:
        return log_prob - log_mass(self.inner, 0, None) if self.is_discrete else log_prob

    def log_density(self, x: Expression) -> Expression:
        positive = self._given_positive(unchecked_log_prob(self.inner, x))
        return piecewise([(x == 0, log1p(-self.psi))], log(self.psi) + positive)

    def inner_log_cdf(self, x: Expression) -> Expression:
        between = log_mass(self.inner, 0 if self.is_discrete else None, x)
        return where(x < 0, -np.inf, self._or_zero(self._given_positive(between)))

    def inner_log_survival(self, x: Expression) -> Expression:
        return where(x < 0, 0.0, log(self.psi) + self._given_positive(self.inner.log_survival(x)))

    def support_point(self) -> Expression:
        point = self.inner.support_point()
        if not self.is_discrete:
            return self.psi * point
        return (self.psi * where(point >= 1, point, _INNER_COUNT)).round()

    def random(self, rng: Generator, size: Shape, *parameters: Array) -> Array:
        *others, psi = parameters
        is_positive = rng.random(size) < psi
        if not self.is_discrete:
            return np.where(is_positive, self.inner.random(rng, size, *others), 0.0)
        bounded = *on_entries(is_positive, others), np.ones((1, 1)), np.full((1, 1), np.inf)
        draws = np.zeros(size, int)
        own_size = (1, int(is_positive.sum()))
        draws[is_positive] = draw_between(self.inner, rng, own_size, bounded, self.max_n_steps)[0]
        return draws
