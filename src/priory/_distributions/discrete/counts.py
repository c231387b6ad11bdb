"""Counts with no upper end."""

# Each distribution draws from parameters of its own.
# mypy: disable-error-code="override"

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from priory._base.types import Array
from priory._distributions.base import TwoTailed
from priory._distributions.discrete.base import Discrete, step_reaching
from priory._distributions.logs import (
    LOG_2,
    Tails,
    log_beta_tails,
    log_chances,
    log_one_minus_exp,
    log_rising_ratio,
)
from priory._distributions.supports import (
    COUNTS,
    Integers,
)
from priory._graph.array import Expression
from priory._graph.functions import (
    gammaln,
    log,
    log1p,
    maximum,
    minimum,
    softplus,
    times,
    where,
)
from priory._graph.node import INT, Shape
from priory._graph.special import log_gammainc, log_gammaincc

_POISSON_FROM = 1e100  # a negative binomial with this alpha is a Poisson to the last digit
_POISSON_TAILS_FROM = 1e10  # above this alpha, rounding its p costs more than taking that limit
_LARGEST_DRAW = 2.0**62  # so that it fits an integer


@dataclass(eq=False)
class Poisson(Discrete):
    mu: Expression

    support = COUNTS

    def checks(self) -> list[Expression]:
        return [self.mu >= 0]

    def log_density(self, x: Expression) -> Expression:
        return times(x, log(self.mu)) - self.mu - gammaln(x + 1)

    def inner_log_cdf(self, x: Expression) -> Expression:
        return log_gammaincc(x + 1, self.mu)

    def inner_log_survival(self, x: Expression) -> Expression:
        return log_gammainc(x + 1, self.mu)

    def support_point(self) -> Expression:
        return self.mu.astype(INT)

    def random(self, rng: Generator, size: Shape, mu: Array) -> Array:
        return rng.poisson(mu, size)


@dataclass(eq=False)
class NegativeBinomial(TwoTailed, Poisson):
    """A Poisson whose rate is gamma, with mean `mu` and shape `alpha`."""

    alpha: Expression

    def checks(self) -> list[Expression]:
        return [*super().checks(), self.alpha > 0]

    def log_density(self, x: Expression) -> Expression:
        alpha = minimum(self.alpha, _POISSON_FROM)
        log_mu = log(self.mu)
        log_decay = (x + alpha) * softplus(log_mu - log(alpha))
        return times(x, log_mu) - log_decay + log_rising_ratio(alpha, x) - gammaln(x + 1)

    def log_tails(self, x: Expression) -> Tails:
        alpha = minimum(self.alpha, _POISSON_TAILS_FROM)
        limit = Poisson(self.mu)
        total = alpha + self.mu
        is_finite = self.alpha < _POISSON_TAILS_FROM
        lower, upper = log_beta_tails(alpha, x + 1, alpha / total, self.mu / total)
        return (
            where(is_finite, lower, limit.inner_log_cdf(x)),
            where(is_finite, upper, limit.inner_log_survival(x)),
        )

    def random(self, rng: Generator, size: Shape, mu: Array, alpha: Array) -> Array:
        alpha = np.minimum(alpha, _POISSON_FROM)
        return rng.poisson(rng.gamma(alpha, mu / alpha, size))


@dataclass(eq=False)
class Geometric(Discrete):
    """The number of the first trial that succeeds."""

    p: Expression

    support = Integers(1)

    def checks(self) -> list[Expression]:
        return [self.p > 0, self.p <= 1]

    def log_density(self, x: Expression) -> Expression:
        success, failure = log_chances(self.p)
        return success + times(x - 1, failure)

    def inner_log_cdf(self, x: Expression) -> Expression:
        return log_one_minus_exp(self.inner_log_survival(x))

    def inner_log_survival(self, x: Expression) -> Expression:
        return times(x, log_chances(self.p)[1])

    def inner_quantile(self, share: Expression) -> Expression:
        trials = times(log1p(-share), 1 / log_chances(self.p)[1])
        return maximum(step_reaching(trials), 1)

    def support_point(self) -> Expression:
        return (1 / self.p).round().astype(INT)

    def random(self, rng: Generator, size: Shape, p: Array) -> Array:
        return rng.geometric(p, size)


@dataclass(eq=False)
class DiscreteWeibull(Discrete):
    """Nakagawa and Osaki (1975): the chance of `x` or more is q**(x**beta)."""

    q: Expression
    beta: Expression

    support = COUNTS

    def checks(self) -> list[Expression]:
        return [self.q > 0, self.q < 1, self.beta > 0]

    def log_density(self, x: Expression) -> Expression:
        reached, passed = self.inner_log_survival(x - 1), self.inner_log_survival(x)
        return reached + log_one_minus_exp(passed - reached)

    def inner_log_cdf(self, x: Expression) -> Expression:
        return log_one_minus_exp(self.inner_log_survival(x))

    def inner_log_survival(self, x: Expression) -> Expression:
        return log(self.q) * (x + 1) ** self.beta

    def inner_quantile(self, share: Expression) -> Expression:
        return maximum(step_reaching((log1p(-share) / log(self.q)) ** (1 / self.beta)) - 1, 0)

    def support_point(self) -> Expression:
        return maximum((-LOG_2 / log(self.q)) ** (1 / self.beta) - 1, 0).astype(INT)

    def random(self, rng: Generator, size: Shape, q: Array, beta: Array) -> Array:
        time = (rng.standard_exponential(size) / -np.log(q)) ** (1 / beta)
        return np.minimum(time, _LARGEST_DRAW).astype(INT)
