"""Distributions on the real line whose two tails differ."""

# Each distribution draws from parameters of its own.
# mypy: disable-error-code="override"

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from priory._base.types import Array
from priory._distributions.base import TwoTailed
from priory._distributions.continuous.symmetric import LocationScale, normal_size_quantile
from priory._distributions.logs import (
    LOG_2,
    LOG_ROOT_2PI,
    NEGLIGIBLE,
    ROOT_HALF,
    Tails,
    erfcx,
    log_beta,
    log_beta_tails,
    log_cdf_from_hazard,
    log_difference,
    log_integral,
    log_one_minus_exp,
    logaddexp,
    tail_width,
    tails_from_one,
)
from priory._graph.array import Expression, apply
from priory._graph.functions import (
    erf,
    exp,
    log,
    log1p,
    log_ndtr,
    sigmoid,
    softplus,
    sqrt,
    square,
    where,
)
from priory._graph.node import Shape
from priory._graph.ops import elementwise as el
from priory._graph.special import betaincinv


class Gumbel(LocationScale):
    def log_density(self, x: Expression) -> Expression:
        z = self.standardised(x)
        return -z - exp(-z) - log(self.sigma)

    def inner_log_cdf(self, x: Expression) -> Expression:
        return -exp(-self.standardised(x))

    def inner_log_survival(self, x: Expression) -> Expression:
        return log_cdf_from_hazard(-self.standardised(x))

    def standard_quantile(self, share: Expression) -> Expression:
        return -log(-log(share))

    def support_point(self) -> Expression:
        return self.mu + self.sigma * np.euler_gamma

    def random(self, rng: Generator, size: Shape, mu: Array, sigma: Array) -> Array:
        return rng.gumbel(mu, sigma, size)


class Moyal(TwoTailed, LocationScale):
    """Minus the log of a standard normal's square."""

    def log_density(self, x: Expression) -> Expression:
        z = self.standardised(x)
        return -0.5 * (z + exp(-z)) - log(self.sigma) - LOG_ROOT_2PI

    def log_tails(self, x: Expression) -> Tails:
        log_size = -0.5 * self.standardised(x)
        far = log_size + (LOG_2 - LOG_ROOT_2PI)
        upper = where(log_size < NEGLIGIBLE, far, log(erf(exp(log_size) * ROOT_HALF)))
        return log_ndtr(-exp(log_size)) + LOG_2, upper

    def standard_quantile(self, share: Expression) -> Expression:
        return -2 * log(normal_size_quantile(1 - share, share))

    def support_point(self) -> Expression:
        return self.mu + self.sigma * (np.euler_gamma + LOG_2)

    def random(self, rng: Generator, size: Shape, mu: Array, sigma: Array) -> Array:
        return mu - 2 * sigma * np.log(np.abs(rng.standard_normal(size)))


@dataclass(eq=False)
class AsymmetricLaplace(TwoTailed):
    """The density falls at the rate `b / kappa` left of `mu`, and `b * kappa` right of it."""

    b: Expression
    kappa: Expression
    mu: Expression

    def checks(self) -> list[Expression]:
        return [self.b > 0, self.kappa > 0]

    def _fall(self, x: Expression) -> Expression:
        gap = x - self.mu
        return gap * where(gap < 0, -self.b / self.kappa, self.b * self.kappa)

    def _log_sides(self) -> Tails:
        log_odds = 2 * log(self.kappa)
        return -softplus(-log_odds), -softplus(log_odds)

    def log_density(self, x: Expression) -> Expression:
        return log(self.b) - log(self.kappa + 1 / self.kappa) - self._fall(x)

    def log_tails(self, x: Expression) -> Tails:
        is_left = x < self.mu
        return tails_from_one(where(is_left, *self._log_sides()) - self._fall(x), is_left)

    def inner_quantile(self, share: Expression) -> Expression:
        left, right = self._log_sides()
        below, above = (log(share) - left) * self.kappa, (right - log1p(-share)) / self.kappa
        return self.mu + where(below < 0, below, above) / self.b

    def support_point(self) -> Expression:
        return self.mu + (1 / self.kappa - self.kappa) / self.b

    def random(self, rng: Generator, size: Shape, b: Array, kappa: Array, mu: Array) -> Array:
        right, left = rng.standard_exponential((2, *size))
        return mu + (right / kappa - left * kappa) / b


@dataclass(eq=False)
class ExGaussian(TwoTailed, LocationScale):
    """A normal plus an exponential whose mean is `nu`."""

    nu: Expression

    def checks(self) -> list[Expression]:
        return [*super().checks(), self.nu > 0]

    def _log_crossing(self, z: Expression) -> Expression:
        """The chance that the normal is under z and the sum over it: `nu` times the density."""
        rate = self.sigma / self.nu
        left = log(erfcx((rate - z) * ROOT_HALF)) - 0.5 * square(z) - LOG_2
        return where(z < rate, left, rate * (rate / 2 - z) + log_ndtr(z - rate))

    def log_density(self, x: Expression) -> Expression:
        return self._log_crossing(self.standardised(x)) - log(self.nu)

    def log_tails(self, x: Expression) -> Tails:
        z = self.standardised(x)
        crossing = self._log_crossing(z)
        # Far to the left both logs are huge, so take their difference before it is lost.
        ratio = erfcx((self.sigma / self.nu - z) * ROOT_HALF) / erfcx(-z * ROOT_HALF)
        kept = where(z < 0, log1p(-ratio), log_one_minus_exp(crossing - log_ndtr(z)))
        return log_ndtr(z) + kept, logaddexp(log_ndtr(-z), crossing)

    def support_point(self) -> Expression:
        return self.mu + self.nu

    def random(self, rng: Generator, size: Shape, mu: Array, sigma: Array, nu: Array) -> Array:
        return rng.normal(mu, sigma, size) + rng.exponential(nu, size)


def _standard_skew_normal(z: Expression, alpha: Expression) -> Expression:
    return log_ndtr(alpha * z) - 0.5 * square(z) + (LOG_2 - LOG_ROOT_2PI)


@dataclass(eq=False)
class SkewNormal(TwoTailed, LocationScale):
    """Azzalini (1985), "A class of distributions which includes the normal ones"."""

    alpha: Expression

    def log_density(self, x: Expression) -> Expression:
        return _standard_skew_normal(self.standardised(x), self.alpha) - log(self.sigma)

    def log_tails(self, x: Expression) -> Tails:
        """Owen's T function would cancel in the light tail, so that one is integrated."""
        z = self.standardised(x)
        leans_right = self.alpha >= 0
        is_left = z < 0
        size = where(is_left, -z, z)
        slant = where(leans_right, self.alpha, -self.alpha)
        width = tail_width(size * (1 + square(slant)), 1 + square(slant) * (2 / math.pi))
        light = log_integral(lambda t: _standard_skew_normal(t, -slant), size, width)
        heavy = log_difference(log_ndtr(-size) + LOG_2, light)
        all_but_heavy = logaddexp(log(erf(size * ROOT_HALF)), light)
        all_but_heavy = where(size > 0, all_but_heavy, log_one_minus_exp(heavy))  # for the slope
        is_light = is_left == leans_right
        own = where(is_light, light, heavy)
        other = where(is_light, log_one_minus_exp(light), all_but_heavy)
        return where(is_left, own, other), where(is_left, other, own)

    def support_point(self) -> Expression:
        lean = self.alpha / sqrt(1 + square(self.alpha))
        return self.mu + self.sigma * lean * math.sqrt(2 / math.pi)

    def random(self, rng: Generator, size: Shape, mu: Array, sigma: Array, alpha: Array) -> Array:
        folded, plain = rng.standard_normal((2, *size))
        return mu + sigma * (alpha * np.abs(folded) + plain) / np.hypot(1, alpha)


@dataclass(eq=False)
class SkewStudentT(TwoTailed, LocationScale):
    """Jones and Faddy (2003), "A skew extension of the t-distribution, with applications".

    The standard value is sqrt(a + b) sinh(u / 2), where u is the logit of a Beta(a, b).
    """

    a: Expression
    b: Expression

    def checks(self) -> list[Expression]:
        return [*super().checks(), self.a > 0, self.b > 0]

    def _logit(self, x: Expression) -> Expression:
        return 2 * apply(el.arcsinh, self.standardised(x) / sqrt(self.a + self.b))

    def log_density(self, x: Expression) -> Expression:
        a = self.a
        b = self.b
        u = self._logit(x)
        constant = 2 * LOG_2 - log_beta(a, b) - 0.5 * log(a + b) - log(self.sigma)
        return constant - (a + 0.5) * softplus(-u) - (b + 0.5) * softplus(u)

    def log_tails(self, x: Expression) -> Tails:
        u = self._logit(x)
        return log_beta_tails(self.a, self.b, sigmoid(u), sigmoid(-u))

    def standard_quantile(self, share: Expression) -> Expression:
        part = betaincinv(self.a, self.b, share)
        rest = where(part < 0.5, 1 - part, betaincinv(self.b, self.a, 1 - share))
        return sqrt(self.a + self.b) * (part - rest) / (2 * sqrt(part * rest))

    def random(
        self, rng: Generator, size: Shape, mu: Array, sigma: Array, a: Array, b: Array
    ) -> Array:
        root_odds = np.sqrt(rng.gamma(a, size=size) / rng.gamma(b, size=size))
        return mu + sigma * np.sqrt(a + b) * (root_odds - 1 / root_odds) / 2
