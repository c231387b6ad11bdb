"""Distributions on the numbers above zero, or above a threshold."""

# Each distribution draws from parameters of its own.
# mypy: disable-error-code="override"

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from priory._base.types import Array
from priory._distributions.base import Distribution, TwoTailed
from priory._distributions.continuous.symmetric import Normal
from priory._distributions.logs import (
    LOG_2,
    LOG_ROOT_2PI,
    ROOT_HALF,
    Tails,
    erfcx,
    log_cdf_from_hazard,
    log_integral,
    log_one_minus_exp,
    logaddexp,
    tail_width,
    tails_from_one,
)
from priory._distributions.scalar_supports import Shifted
from priory._distributions.supports import (
    NONNEGATIVE,
    POSITIVE,
    Interval,
    Support,
    is_fixed_at_one,
)
from priory._graph.array import Expression
from priory._graph.functions import (
    exp,
    gammaln,
    log,
    log1p,
    log_ndtr,
    maximum,
    minimum,
    sqrt,
    square,
    times,
    where,
)
from priory._graph.node import Shape
from priory._graph.special import gammaincinv, log_bessel_i, log_gammainc, log_gammaincc

_LARGEST_LOG_SHIFT = 50  # of a start from the scale, where the mean would overflow


class LogNormal(Normal):
    support = POSITIVE

    def log_density(self, x: Expression) -> Expression:
        return super().log_density(log(x)) - log(x)

    def inner_log_cdf(self, x: Expression) -> Expression:
        return super().inner_log_cdf(log(x))

    def inner_log_survival(self, x: Expression) -> Expression:
        return super().inner_log_survival(log(x))

    def inner_quantile(self, share: Expression) -> Expression:
        return exp(super().inner_quantile(share))

    def support_point(self) -> Expression:
        return exp(self.mu + minimum(square(self.sigma) / 2, _LARGEST_LOG_SHIFT))

    def random(self, rng: Generator, size: Shape, mu: Array, sigma: Array) -> Array:
        return np.exp(super().random(rng, size, mu, sigma))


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

    def inner_log_survival(self, x: Expression) -> Expression:
        return -self.rate * x

    def inner_quantile(self, share: Expression) -> Expression:
        return -log1p(-share) / self.rate

    def support_point(self) -> Expression:
        return 1 / self.rate

    def random(self, rng: Generator, size: Shape, rate: Array) -> Array:
        return rng.standard_exponential(size) / rate


@dataclass(eq=False)
class TwoPositive(Distribution):
    alpha: Expression
    beta: Expression

    def checks(self) -> list[Expression]:
        return [self.alpha > 0, self.beta > 0]


class Gamma(TwoPositive):
    """A shape and a rate."""

    @property
    def support(self) -> Support:
        return Interval(0, includes_low=is_fixed_at_one(self.alpha))

    def log_density(self, x: Expression) -> Expression:
        constant = self.alpha * log(self.beta) - gammaln(self.alpha)
        return times(self.alpha - 1, log(x)) - self.beta * x + constant

    def inner_log_cdf(self, x: Expression) -> Expression:
        return log_gammainc(self.alpha, self.beta * x)

    def inner_log_survival(self, x: Expression) -> Expression:
        return log_gammaincc(self.alpha, self.beta * x)

    def inner_quantile(self, share: Expression) -> Expression:
        return gammaincinv(self.alpha, share) / self.beta

    def support_point(self) -> Expression:
        return self.alpha / self.beta

    def random(self, rng: Generator, size: Shape, alpha: Array, beta: Array) -> Array:
        return rng.standard_gamma(alpha, size) / beta


class InverseGamma(TwoPositive):
    """A shape and a scale."""

    support = POSITIVE

    def log_density(self, x: Expression) -> Expression:
        constant = self.alpha * log(self.beta) - gammaln(self.alpha)
        return -(self.alpha + 1) * log(x) - self.beta / x + constant

    def inner_log_cdf(self, x: Expression) -> Expression:
        return log_gammaincc(self.alpha, self.beta / x)

    def inner_log_survival(self, x: Expression) -> Expression:
        return log_gammainc(self.alpha, self.beta / x)

    def inner_quantile(self, share: Expression) -> Expression:
        return self.beta / gammaincinv(self.alpha, 1 - share)

    def support_point(self) -> Expression:
        """The mean if there is one, and otherwise the mode."""
        return self.beta / where(self.alpha > 1, self.alpha - 1, self.alpha + 1)

    def random(self, rng: Generator, size: Shape, alpha: Array, beta: Array) -> Array:
        return beta / rng.standard_gamma(alpha, size)


class Weibull(TwoPositive):
    """A shape and a scale."""

    @property
    def support(self) -> Support:
        return Interval(0, includes_low=is_fixed_at_one(self.alpha))

    def _log_hazard(self, x: Expression) -> Expression:
        return self.alpha * (log(x) - log(self.beta))

    def log_density(self, x: Expression) -> Expression:
        constant = log(self.alpha) - self.alpha * log(self.beta)
        return times(self.alpha - 1, log(x)) - exp(self._log_hazard(x)) + constant

    def inner_log_cdf(self, x: Expression) -> Expression:
        return log_cdf_from_hazard(self._log_hazard(x))

    def inner_log_survival(self, x: Expression) -> Expression:
        return -exp(self._log_hazard(x))

    def inner_quantile(self, share: Expression) -> Expression:
        return self.beta * (-log1p(-share)) ** (1 / self.alpha)

    def support_point(self) -> Expression:
        return self.beta * exp(minimum(gammaln(1 + 1 / self.alpha), _LARGEST_LOG_SHIFT))

    def random(self, rng: Generator, size: Shape, alpha: Array, beta: Array) -> Array:
        return beta * rng.standard_exponential(size) ** (1 / alpha)


@dataclass(eq=False)
class Pareto(Distribution):
    alpha: Expression
    m: Expression

    @property
    def support(self) -> Support:
        return Interval(self.m)

    def checks(self) -> list[Expression]:
        return [self.alpha > 0, self.m > 0]

    def log_density(self, x: Expression) -> Expression:
        return log(self.alpha) + self.alpha * log(self.m) - (self.alpha + 1) * log(x)

    def inner_log_cdf(self, x: Expression) -> Expression:
        return log_one_minus_exp(self.inner_log_survival(x))

    def inner_log_survival(self, x: Expression) -> Expression:
        return -self.alpha * log1p((x - self.m) / self.m)

    def inner_quantile(self, share: Expression) -> Expression:
        return self.m * exp(-log1p(-share) / self.alpha)

    def support_point(self) -> Expression:
        return self.m * exp(LOG_2 / self.alpha)

    def random(self, rng: Generator, size: Shape, alpha: Array, m: Array) -> Array:
        return m * np.exp(rng.standard_exponential(size) / alpha)


@dataclass(eq=False)
class Wald(TwoTailed):
    """The inverse Gaussian with mean `mu` and shape `lam`, plus `shift`."""

    mu: Expression
    lam: Expression
    shift: Expression

    @property
    def support(self) -> Support:
        return Shifted(self.shift, includes_low=False)

    def checks(self) -> list[Expression]:
        return [self.mu > 0, self.lam > 0, self.shift >= 0]

    def log_density(self, x: Expression) -> Expression:
        x = x - self.shift
        misfit = square(x * (1 / self.mu) - 1) / x
        return 0.5 * log(self.lam) - 1.5 * log(x) - 0.5 * self.lam * misfit - LOG_ROOT_2PI

    def log_tails(self, x: Expression) -> Tails:
        """Shuster (1968), with the factor exp(-near**2) taken out of both of its terms."""
        x = x - self.shift
        root = sqrt(self.lam / (2 * x))
        near, far = root * (x / self.mu - 1), root * (x / self.mu + 1)
        shared = -square(near) - LOG_2
        lower = logaddexp(log_ndtr(near / ROOT_HALF), shared + log(erfcx(far)))
        return lower, shared + log(erfcx(near) - erfcx(far))

    def support_point(self) -> Expression:
        return self.mu + self.shift

    def random(self, rng: Generator, size: Shape, mu: Array, lam: Array, shift: Array) -> Array:
        return rng.wald(mu, lam, size) + shift


@dataclass(eq=False)
class Rice(TwoTailed):
    """The length of a normal vector in the plane, whose mean is `b` scales from the origin."""

    b: Expression
    sigma: Expression

    support = POSITIVE

    def checks(self) -> list[Expression]:
        return [self.b >= 0, self.sigma > 0]

    def _standard_log_density(self, z: Expression) -> Expression:
        scaled_bessel = log_bessel_i(0, z * self.b) - z * self.b
        return log(z) - 0.5 * square(z - self.b) + scaled_bessel

    def log_density(self, x: Expression) -> Expression:
        return self._standard_log_density(x * (1 / self.sigma)) - log(self.sigma)

    def log_tails(self, x: Expression) -> Tails:
        z = x / self.sigma
        is_lower = square(z) < square(self.b) + 1
        width = tail_width(abs(z - self.b), 1)
        width = where(is_lower, minimum(width, z), width)
        tail = log_integral(self._standard_log_density, where(is_lower, z - width, z), width)
        return tails_from_one(tail, is_lower)

    def support_point(self) -> Expression:
        return maximum(self.b, 1) * self.sigma

    def random(self, rng: Generator, size: Shape, b: Array, sigma: Array) -> Array:
        along, across = rng.standard_normal((2, *size))
        return sigma * np.hypot(along + b, across)
