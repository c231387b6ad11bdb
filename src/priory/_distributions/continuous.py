"""Distributions of one real number.

The densities are in their textbook forms. The graph's rewrites make their tails exact.
"""

# Each distribution draws from parameters of its own.
# mypy: disable-error-code="override"

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from priory._base.types import Array
from priory._distributions.base import Distribution, as_real
from priory._distributions.supports import (
    NONNEGATIVE,
    POSITIVE,
    Interval,
    Support,
    is_fixed_at_one,
)
from priory._graph.array import Expression
from priory._graph.functions import (
    arctan,
    arctan2,
    erf,
    exp,
    expm1,
    gammaln,
    log,
    log1p,
    log_ndtr,
    minimum,
    square,
    times,
    where,
    zeros_like,
)
from priory._graph.node import Shape

LOG_2, LOG_PI = math.log(2), math.log(math.pi)
LOG_ROOT_2PI = (LOG_2 + LOG_PI) / 2
_LARGEST_LOG_SHIFT = 50  # of a lognormal's start from its median, where the mean would overflow


@dataclass(eq=False)
class Flat(Distribution):
    def log_density(self, x: Expression) -> Expression:
        return zeros_like(x)

    def support_point(self) -> Expression:
        return as_real(0)


class HalfFlat(Flat):
    support = NONNEGATIVE

    def support_point(self) -> Expression:
        return as_real(1)


@dataclass(eq=False)
class Uniform(Distribution):
    lower: Expression
    upper: Expression

    @property
    def support(self) -> Support:
        return Interval(self.lower, self.upper)

    def checks(self) -> list[Expression]:
        return [self.lower < self.upper]

    def log_density(self, x: Expression) -> Expression:
        return zeros_like(x) - log(self.upper - self.lower)

    def inner_log_cdf(self, x: Expression) -> Expression:
        return log(x - self.lower) - log(self.upper - self.lower)

    def support_point(self) -> Expression:
        return (self.lower + self.upper) / 2

    def random(self, rng: Generator, size: Shape, lower: Array, upper: Array) -> Array:
        return rng.uniform(lower, upper, size)


@dataclass(eq=False)
class LocationScale(Distribution):
    """A shape that is shifted by `mu` and stretched by `sigma`."""

    mu: Expression
    sigma: Expression

    def standardised(self, x: Expression) -> Expression:
        return (x - self.mu) * (1 / self.sigma)

    def checks(self) -> list[Expression]:
        return [self.sigma > 0]

    def support_point(self) -> Expression:
        return self.mu


class Normal(LocationScale):
    def log_density(self, x: Expression) -> Expression:
        return -0.5 * square(self.standardised(x)) - log(self.sigma) - LOG_ROOT_2PI

    def inner_log_cdf(self, x: Expression) -> Expression:
        return log_ndtr(self.standardised(x))

    def random(self, rng: Generator, size: Shape, mu: Array, sigma: Array) -> Array:
        return rng.normal(mu, sigma, size)


class LogNormal(Normal):
    support = POSITIVE

    def log_density(self, x: Expression) -> Expression:
        return super().log_density(log(x)) - log(x)

    def inner_log_cdf(self, x: Expression) -> Expression:
        return super().inner_log_cdf(log(x))

    def support_point(self) -> Expression:
        return exp(self.mu + minimum(square(self.sigma) / 2, _LARGEST_LOG_SHIFT))

    def random(self, rng: Generator, size: Shape, mu: Array, sigma: Array) -> Array:
        return rng.lognormal(mu, sigma, size)


@dataclass(eq=False)
class TruncatedNormal(Normal):
    lower: Expression
    upper: Expression

    @property
    def support(self) -> Support:
        return Interval(self.lower, self.upper)

    def checks(self) -> list[Expression]:
        return [*super().checks(), self.lower < self.upper]

    def _log_mass_up_to(self, end: Expression) -> Expression:
        """Measure the mass from `lower` in the left tail, where it keeps its digits."""
        # An open end must not enter the arithmetic, where its derivative would be NaN.
        a, b = (where(abs(x) < np.inf, self.standardised(x), x) for x in (self.lower, end))
        near, far = log_ndtr(where(a > 0, -a, b)), log_ndtr(where(a > 0, -b, a))
        return near + log1p(-exp(far - near))

    def log_density(self, x: Expression) -> Expression:
        return super().log_density(x) - self._log_mass_up_to(self.upper)

    def inner_log_cdf(self, x: Expression) -> Expression:
        return self._log_mass_up_to(x) - self._log_mass_up_to(self.upper)

    def support_point(self) -> Expression:
        no_low, no_high = self.lower == -np.inf, self.upper == np.inf
        with_low = where(no_high, self.lower + 1, (self.lower + self.upper) / 2)
        return where(no_low, where(no_high, self.mu, self.upper - 1), with_low)

    def random(
        self, rng: Generator, size: Shape, mu: Array, sigma: Array, lower: Array, upper: Array
    ) -> Array:
        from scipy.stats import truncnorm

        a, b = (lower - mu) / sigma, (upper - mu) / sigma
        return truncnorm.ppf(rng.random(size), a, b, mu, sigma)


@dataclass(eq=False)
class StudentT(LocationScale):
    nu: Expression

    def checks(self) -> list[Expression]:
        return [*super().checks(), self.nu > 0]

    def log_density(self, x: Expression) -> Expression:
        nu = self.nu
        constant = gammaln((nu + 1) / 2) - gammaln(nu / 2) - (log(nu) + LOG_PI) / 2
        kernel = log1p(square(self.standardised(x)) * (1 / nu))
        return -(nu + 1) / 2 * kernel - log(self.sigma) + constant

    def random(self, rng: Generator, size: Shape, mu: Array, sigma: Array, nu: Array) -> Array:
        return mu + sigma * rng.standard_t(nu, size)


class Cauchy(LocationScale):
    def log_density(self, x: Expression) -> Expression:
        return -log1p(square(self.standardised(x))) - log(self.sigma) - LOG_PI

    def inner_log_cdf(self, x: Expression) -> Expression:
        z = self.standardised(x)
        return where(z < 0, log(arctan2(1, -z) / math.pi), log1p(-arctan2(1, z) / math.pi))

    def random(self, rng: Generator, size: Shape, mu: Array, sigma: Array) -> Array:
        return mu + sigma * rng.standard_cauchy(size)


class Laplace(LocationScale):
    def log_density(self, x: Expression) -> Expression:
        return abs(x - self.mu) * (-1 / self.sigma) - log(self.sigma) - LOG_2

    def inner_log_cdf(self, x: Expression) -> Expression:
        z = self.standardised(x)
        return where(z < 0, z - LOG_2, log1p(-0.5 * exp(-z)))

    def random(self, rng: Generator, size: Shape, mu: Array, sigma: Array) -> Array:
        return rng.laplace(mu, sigma, size)


class Half(Distribution):
    """The size of a value from a distribution that is symmetric about a `mu` of zero."""

    support = NONNEGATIVE

    def __init__(self, whole: LocationScale) -> None:
        self.whole = whole

    @property
    def parameters(self) -> tuple[Expression, ...]:
        return self.whole.parameters

    def checks(self) -> list[Expression]:
        return self.whole.checks()

    def log_density(self, x: Expression) -> Expression:
        return self.whole.log_density(x) + LOG_2

    def support_point(self) -> Expression:
        return self.whole.sigma

    def random(self, rng: Generator, size: Shape, *parameters: Array) -> Array:
        return np.abs(self.whole.random(rng, size, *parameters))


class HalfNormal(Half):
    def __init__(self, sigma: Expression) -> None:
        super().__init__(Normal(as_real(0), sigma))

    def inner_log_cdf(self, x: Expression) -> Expression:
        return log(erf(self.whole.standardised(x) * math.sqrt(0.5)))


class HalfStudentT(Half):
    def __init__(self, sigma: Expression, nu: Expression) -> None:
        super().__init__(StudentT(as_real(0), sigma, nu))


class HalfCauchy(Half):
    def __init__(self, sigma: Expression) -> None:
        super().__init__(Cauchy(as_real(0), sigma))

    def inner_log_cdf(self, x: Expression) -> Expression:
        return log(arctan(self.whole.standardised(x)) * (2 / math.pi))


@dataclass(eq=False)
class Exponential(Distribution):
    rate: Expression

    support = NONNEGATIVE

    def checks(self) -> list[Expression]:
        return [self.rate > 0]

    def log_density(self, x: Expression) -> Expression:
        return log(self.rate) - self.rate * x

    def inner_log_cdf(self, x: Expression) -> Expression:
        return log_one_minus_exp(-self.rate * x)

    def support_point(self) -> Expression:
        return 1 / self.rate

    def random(self, rng: Generator, size: Shape, rate: Array) -> Array:
        return rng.exponential(1 / rate, size)


def log_one_minus_exp(x: Expression) -> Expression:
    """Mächler (2012), "Accurately computing log(1 - exp(-|a|))"."""
    return where(x > -LOG_2, log(-expm1(x)), log1p(-exp(x)))


@dataclass(eq=False)
class _TwoPositive(Distribution):
    alpha: Expression
    beta: Expression

    def checks(self) -> list[Expression]:
        return [self.alpha > 0, self.beta > 0]


class Gamma(_TwoPositive):
    """A shape and a rate."""

    @property
    def support(self) -> Support:
        return Interval(0, includes_low=is_fixed_at_one(self.alpha))

    def log_density(self, x: Expression) -> Expression:
        constant = self.alpha * log(self.beta) - gammaln(self.alpha)
        return times(self.alpha - 1, log(x)) - self.beta * x + constant

    def support_point(self) -> Expression:
        return self.alpha / self.beta

    def random(self, rng: Generator, size: Shape, alpha: Array, beta: Array) -> Array:
        return rng.gamma(alpha, 1 / beta, size)


class InverseGamma(_TwoPositive):
    """A shape and a scale."""

    support = POSITIVE

    def log_density(self, x: Expression) -> Expression:
        constant = self.alpha * log(self.beta) - gammaln(self.alpha)
        return -(self.alpha + 1) * log(x) - self.beta / x + constant

    def support_point(self) -> Expression:
        """The mean if there is one, and otherwise the mode."""
        return self.beta / where(self.alpha > 1, self.alpha - 1, self.alpha + 1)

    def random(self, rng: Generator, size: Shape, alpha: Array, beta: Array) -> Array:
        return beta / rng.gamma(alpha, size=size)


class Beta(_TwoPositive):
    @property
    def support(self) -> Support:
        return Interval(0, 1, is_fixed_at_one(self.alpha), is_fixed_at_one(self.beta))

    def log_density(self, x: Expression) -> Expression:
        alpha, beta = self.alpha, self.beta
        constant = gammaln(alpha + beta) - gammaln(alpha) - gammaln(beta)
        return times(alpha - 1, log(x)) + times(beta - 1, log1p(-x)) + constant

    def support_point(self) -> Expression:
        return self.alpha / (self.alpha + self.beta)

    def random(self, rng: Generator, size: Shape, alpha: Array, beta: Array) -> Array:
        return rng.beta(alpha, beta, size)
