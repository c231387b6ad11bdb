"""Distributions on an interval, or on a circle."""

# Each distribution draws from parameters of its own.
# mypy: disable-error-code="override"

import math
from dataclasses import dataclass
from functools import reduce

import numpy as np
from numpy.random import Generator

from priory._base.types import Array
from priory._distributions.base import Distribution, TwoTailed
from priory._distributions.continuous.positive import TwoPositive
from priory._distributions.continuous.symmetric import LocationScale, Normal
from priory._distributions.logs import (
    LOG_2,
    LOG_ROOT_2PI,
    NEGLIGIBLE,
    Tails,
    log_beta,
    log_beta_tails,
    log_cdf_from_hazard,
    log_integral,
    log_normal_mass,
    log_one_minus_exp,
    logaddexp,
    normal_quantile_of_log,
)
from priory._distributions.scalar_supports import CIRCLE
from priory._distributions.supports import (
    Interval,
    Support,
    is_fixed_at_one,
)
from priory._graph.array import Expression, apply
from priory._graph.functions import (
    exp,
    gammaln,
    log,
    log1p,
    log_ndtr,
    maximum,
    minimum,
    sigmoid,
    sqrt,
    times,
    where,
    zeros_like,
)
from priory._graph.node import Node, Shape, constant
from priory._graph.ops import elementwise as el
from priory._graph.special import betaincinv, log_bessel_i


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

    def inner_log_survival(self, x: Expression) -> Expression:
        return log(self.upper - x) - log(self.upper - self.lower)

    def inner_quantile(self, share: Expression) -> Expression:
        return self.lower + share * (self.upper - self.lower)

    def support_point(self) -> Expression:
        return (self.lower + self.upper) / 2

    def random(self, rng: Generator, size: Shape, lower: Array, upper: Array) -> Array:
        return rng.uniform(lower, upper, size)


def _log_triangle_tail(
    start: Expression, peak: Expression, end: Expression, x: Expression
) -> Expression:
    """Return the log of the mass from `start` up to `x`, as a sum of terms of one sign."""
    rising = 2 * log(x - start) - log(peak - start)
    falling = log(peak - start + (x - peak) * (1 + (end - x) / (end - peak)))
    return where(x < peak, rising, falling) - log(end - start)


@dataclass(eq=False)
class Triangular(TwoTailed):
    lower: Expression
    peak: Expression
    upper: Expression

    @property
    def support(self) -> Support:
        return Interval(self.lower, self.upper)

    def checks(self) -> list[Expression]:
        return [self.lower <= self.peak, self.peak <= self.upper, self.lower < self.upper]

    def log_density(self, x: Expression) -> Expression:
        is_rising = (x < self.peak) | (self.peak == self.upper)
        foot = where(is_rising, self.lower, self.upper)
        return log((x - foot) / (self.peak - foot)) - log(self.upper - self.lower) + LOG_2

    def log_tails(self, x: Expression) -> Tails:
        return (
            _log_triangle_tail(self.lower, self.peak, self.upper, x),
            _log_triangle_tail(-self.upper, -self.peak, -self.lower, -x),
        )

    def inner_quantile(self, share: Expression) -> Expression:
        width = self.upper - self.lower
        left = self.peak - self.lower
        rising = self.lower + sqrt(share * width * left)
        falling = self.upper - sqrt((1 - share) * width * (self.upper - self.peak))
        return where(share * width < left, rising, falling)

    def support_point(self) -> Expression:
        return (self.lower + self.peak + self.upper) / 3

    def random(self, rng: Generator, size: Shape, lower: Array, peak: Array, upper: Array) -> Array:
        return rng.triangular(lower, peak, upper, size)


def _is_open(end: Node) -> Node:
    return constant(end.is_constant and bool(np.isinf(end.value).all()))


@dataclass(eq=False)
class TruncatedNormal(TwoTailed, LocationScale):
    lower: Expression
    upper: Expression

    @property
    def support(self) -> Support:
        return Interval(self.lower, self.upper)

    def checks(self) -> list[Expression]:
        return [*super().checks(), self.lower < self.upper]

    def _standard_ends(self) -> tuple[Expression, Expression]:
        # An open end must not enter the arithmetic, where its derivative would be NaN.
        a, b = (where(abs(x) < np.inf, self.standardised(x), x) for x in (self.lower, self.upper))
        return a, b

    def _log_mass(self) -> Expression:
        """Which ends are open is known from the data, so the rewrites keep one branch."""
        a, b = self._standard_ends()
        with_upper = where(apply(_is_open, self.lower), log_ndtr(b), log_normal_mass(a, b))
        return where(apply(_is_open, self.upper), log_ndtr(-a), with_upper)

    def log_density(self, x: Expression) -> Expression:
        return Normal(self.mu, self.sigma).log_density(x) - self._log_mass()

    def log_tails(self, x: Expression) -> Tails:
        a, b = self._standard_ends()
        z = self.standardised(x)
        whole = self._log_mass()
        return log_normal_mass(a, z) - whole, log_normal_mass(z, b) - whole

    def inner_quantile(self, share: Expression) -> Expression:
        a, b = self._standard_ends()
        within, beyond = log(share), log1p(-share)
        below = logaddexp(beyond + log_ndtr(a), within + log_ndtr(b))
        above = logaddexp(beyond + log_ndtr(-a), within + log_ndtr(-b))
        left = normal_quantile_of_log(minimum(below, above))
        x = self.mu + self.sigma * where(above < below, -left, left)
        return x.clip(self.lower, self.upper)

    def support_point(self) -> Expression:
        no_low, no_high = self.lower == -np.inf, self.upper == np.inf
        with_low = where(no_high, self.lower + 1, (self.lower + self.upper) / 2)
        return where(no_low, where(no_high, self.mu, self.upper - 1), with_low)

    def random(
        self, rng: Generator, size: Shape, mu: Array, sigma: Array, lower: Array, upper: Array
    ) -> Array:
        from scipy import special

        share = rng.random(size)
        scale = np.where(lower > mu, -sigma, sigma)  # mirror the right tail into the left
        first, last = (special.log_ndtr((end - mu) / scale) for end in (lower, upper))
        z = special.ndtri_exp(np.logaddexp(np.log1p(-share) + first, np.log(share) + last))
        return np.clip(mu + scale * z, lower, upper)


class _TwoShapes(TwoTailed, TwoPositive):
    @property
    def support(self) -> Support:
        return Interval(0, 1, is_fixed_at_one(self.alpha), is_fixed_at_one(self.beta))


class Beta(_TwoShapes):
    def log_density(self, x: Expression) -> Expression:
        alpha, beta = self.alpha, self.beta
        constant = gammaln(alpha + beta) - gammaln(alpha) - gammaln(beta)
        return times(alpha - 1, log(x)) + times(beta - 1, log1p(-x)) + constant

    def log_tails(self, x: Expression) -> Tails:
        return log_beta_tails(self.alpha, self.beta, x, 1 - x)

    def inner_quantile(self, share: Expression) -> Expression:
        return betaincinv(self.alpha, self.beta, share)

    def support_point(self) -> Expression:
        return self.alpha / (self.alpha + self.beta)

    def random(self, rng: Generator, size: Shape, alpha: Array, beta: Array) -> Array:
        return rng.beta(alpha, beta, size)


class Kumaraswamy(_TwoShapes):
    """The survival function is (1 - x**alpha)**beta."""

    def log_density(self, x: Expression) -> Expression:
        alpha, beta = self.alpha, self.beta
        log_rest = log_one_minus_exp(alpha * log(x))
        return times(alpha - 1, log(x)) + times(beta - 1, log_rest) + log(alpha) + log(beta)

    def log_tails(self, x: Expression) -> Tails:
        log_power = self.alpha * log(x)
        log_rest = log_one_minus_exp(log_power)
        log_hazard = log(self.beta) + where(log_power < NEGLIGIBLE, log_power, log(-log_rest))
        return log_cdf_from_hazard(log_hazard), self.beta * log_rest

    def inner_quantile(self, share: Expression) -> Expression:
        return exp(log_one_minus_exp(log1p(-share) / self.beta) / self.alpha)

    def support_point(self) -> Expression:
        return self.beta * exp(log_beta(1 + 1 / self.alpha, self.beta))

    def random(self, rng: Generator, size: Shape, alpha: Array, beta: Array) -> Array:
        return (-np.expm1(-rng.standard_exponential(size) / beta)) ** (1 / alpha)


def _logit(x: Expression) -> Expression:
    return log(x) - log1p(-x)


class LogitNormal(Normal):
    support = Interval(0, 1, includes_low=False, includes_high=False)

    def log_density(self, x: Expression) -> Expression:
        return super().log_density(_logit(x)) - log(x) - log1p(-x)

    def inner_log_cdf(self, x: Expression) -> Expression:
        return super().inner_log_cdf(_logit(x))

    def inner_log_survival(self, x: Expression) -> Expression:
        return super().inner_log_survival(_logit(x))

    def inner_quantile(self, share: Expression) -> Expression:
        return sigmoid(super().inner_quantile(share))

    def support_point(self) -> Expression:
        return sigmoid(self.mu)

    def random(self, rng: Generator, size: Shape, mu: Array, sigma: Array) -> Array:
        return 1 / (1 + np.exp(-super().random(rng, size, mu, sigma)))


@dataclass(eq=False)
class VonMises(TwoTailed):
    mu: Expression
    kappa: Expression

    support = CIRCLE

    def checks(self) -> list[Expression]:
        return [self.kappa > 0]

    def _log_density_at(self, angle: Expression) -> Expression:
        """The angle is measured from the mode."""
        return self.kappa * apply(el.cos, angle) - log_bessel_i(0, self.kappa) - 2 * LOG_ROOT_2PI

    def log_density(self, x: Expression) -> Expression:
        return self._log_density_at(x - self.mu)

    def _log_mass(self, start: Expression, end: Expression) -> Expression:
        """Integrate between two angles from the mode, half a turn at a time."""
        parts = []
        for mode, side in ((-2 * math.pi, 1), (0, -1), (0, 1), (2 * math.pi, -1)):
            if side > 0:
                near, far = start - mode, end - mode
            else:
                near, far = mode - end, mode - start
            near, far = maximum(near, 0), minimum(far, math.pi)
            last = maximum(apply(el.cos, near) + NEGLIGIBLE / self.kappa, -1)
            far = minimum(far, apply(el.stop_gradient, apply(el.arccos, last)))
            part = log_integral(self._log_density_at, near, far - near)
            parts.append(where(near < far, part, -np.inf))
        return reduce(logaddexp, parts)

    def log_tails(self, x: Expression) -> Tails:
        mode = self.support_point()
        return self._log_mass(-math.pi - mode, x - mode), self._log_mass(x - mode, math.pi - mode)

    def support_point(self) -> Expression:
        return self.mu - 2 * math.pi * (self.mu / (2 * math.pi)).round()

    def random(self, rng: Generator, size: Shape, mu: Array, kappa: Array) -> Array:
        return rng.vonmises(mu, kappa, size)
