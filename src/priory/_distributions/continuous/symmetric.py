"""Symmetric distributions on the real line, and their positive halves."""

# Each distribution draws from parameters of its own.
# mypy: disable-error-code="override"

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from priory._base.types import Array
from priory._core.samplers.noise import standard_normals
from priory._distributions.base import Distribution, TwoTailed, as_real
from priory._distributions.logs import (
    LOG_2,
    LOG_PI,
    LOG_ROOT_2PI,
    ROOT_HALF,
    Tails,
    log_beta_tails,
    ndtri,
)
from priory._distributions.supports import NONNEGATIVE, REAL
from priory._graph.array import Expression, apply
from priory._graph.functions import (
    arctan,
    arctan2,
    erf,
    exp,
    gammaln,
    log,
    log1p,
    log_ndtr,
    minimum,
    softplus,
    sqrt,
    square,
    where,
    zeros_like,
)
from priory._graph.node import Shape
from priory._graph.ops import elementwise as el
from priory._graph.special import betaincinv

_LINEAR_WITHIN = 1e-9  # of its centre, where a Student's cdf is a straight line to the last digit
_SERIES_BELOW = 1e-3  # the share under which three terms give a half normal's quantile


def placed(standard: Array, mu: Array, sigma: Array) -> Array:
    """Stretch and shift fresh draws in place, which beats NumPy's drawing with arrays."""
    standard *= sigma
    standard += mu
    return standard


@dataclass(eq=False)
class Flat(Distribution):
    def log_density(self, x: Expression) -> Expression:
        return zeros_like(x)

    def inner_log_cdf(self, x: Expression) -> Expression:
        return zeros_like(x) - LOG_2

    def support_point(self) -> Expression:
        return as_real(0)


class HalfFlat(Flat):
    support = NONNEGATIVE

    def inner_log_cdf(self, x: Expression) -> Expression:
        return zeros_like(x) - np.inf

    def support_point(self) -> Expression:
        return as_real(1)


@dataclass(eq=False)
class LocationScale(Distribution):
    """A shape that is shifted by `mu` and stretched by `sigma`."""

    mu: Expression
    sigma: Expression

    def standardised(self, x: Expression) -> Expression:
        return (x - self.mu) * (1 / self.sigma)

    def standard_quantile(self, share: Expression) -> Expression:
        return super().inner_quantile(share)

    def checks(self) -> list[Expression]:
        return [self.sigma > 0]

    def inner_quantile(self, share: Expression) -> Expression:
        return self.mu + self.sigma * self.standard_quantile(share)

    def support_point(self) -> Expression:
        return self.mu

    def location_and_scale(self) -> tuple[Expression, Expression, bool] | None:
        return (self.mu, self.sigma, False) if self.support is REAL else None


class Symmetric(LocationScale):
    """A subclass describes its left side, and the right is the mirror image."""

    def standard_log_cdf(self, z: Expression) -> Expression:
        raise NotImplementedError

    def left_quantile(self, share: Expression) -> Expression:
        """Return the standard quantile of a share up to a half."""
        raise NotImplementedError

    def inner_log_cdf(self, x: Expression) -> Expression:
        return self.standard_log_cdf(self.standardised(x))

    def inner_log_survival(self, x: Expression) -> Expression:
        return self.standard_log_cdf(-self.standardised(x))

    def standard_quantile(self, share: Expression) -> Expression:
        left = self.left_quantile(minimum(share, 1 - share))
        return where(share <= 0.5, left, -left)


class Normal(Symmetric):
    def log_density(self, x: Expression) -> Expression:
        return -0.5 * square(self.standardised(x)) - log(self.sigma) - LOG_ROOT_2PI

    def standard_log_cdf(self, z: Expression) -> Expression:
        return log_ndtr(z)

    def standard_quantile(self, share: Expression) -> Expression:
        return ndtri(share)

    def location_and_scale(self) -> tuple[Expression, Expression, bool]:
        """These also hold for the log of a `LogNormal`, and the logit of a `LogitNormal`."""
        return self.mu, self.sigma, True

    def random(self, rng: Generator, size: Shape, mu: Array, sigma: Array) -> Array:
        return placed(standard_normals(rng, size), mu, sigma)


def _student_size_tails(z: Expression, nu: Expression) -> Tails:
    """Return the logs of the chances that a standard Student's size is under and over that of z."""
    return log_beta_tails(0.5, nu / 2, 1 / (1 + nu / square(z)), nu / (nu + square(z)))


def _student_size_quantile(within: Expression, beyond: Expression, nu: Expression) -> Expression:
    """The two shares add up to 1. Invert whichever beta variable keeps more digits."""
    inner, outer = betaincinv(0.5, nu / 2, within), betaincinv(nu / 2, 0.5, beyond)
    is_central = (inner < 0.5) & (within < 0.5)
    return sqrt(nu * where(is_central, inner / (1 - inner), (1 - outer) / outer))


@dataclass(eq=False)
class StudentT(Symmetric):
    nu: Expression

    def checks(self) -> list[Expression]:
        return [*super().checks(), self.nu > 0]

    def _log_peak(self) -> Expression:
        return gammaln((self.nu + 1) / 2) - gammaln(self.nu / 2) - (log(self.nu) + LOG_PI) / 2

    def log_density(self, x: Expression) -> Expression:
        kernel = log1p(square(self.standardised(x)) * (1 / self.nu))
        return -(self.nu + 1) / 2 * kernel - log(self.sigma) + self._log_peak()

    def standard_log_cdf(self, z: Expression) -> Expression:
        tail = _student_size_tails(z, self.nu)[1] - LOG_2
        central = 2 * exp(self._log_peak()) * z - LOG_2  # z's square would lose the slope at 0
        return where(abs(z) < _LINEAR_WITHIN, central, where(z < 0, tail, log1p(-exp(tail))))

    def left_quantile(self, share: Expression) -> Expression:
        return -_student_size_quantile(1 - 2 * share, 2 * share, self.nu)

    def random(self, rng: Generator, size: Shape, mu: Array, sigma: Array, nu: Array) -> Array:
        return placed(rng.standard_t(nu, size), mu, sigma)


def _tangent(part: Expression, rest: Expression) -> Expression:
    """Return the tangent of a part of a right angle, given also 1 less that part."""
    return apply(el.sin, part * (math.pi / 2)) / apply(el.sin, rest * (math.pi / 2))


class Cauchy(Symmetric):
    def log_density(self, x: Expression) -> Expression:
        return -log1p(square(self.standardised(x))) - log(self.sigma) - LOG_PI

    def standard_log_cdf(self, z: Expression) -> Expression:
        return where(z < 0, log(arctan2(1, -z) / math.pi), log1p(-arctan2(1, z) / math.pi))

    def left_quantile(self, share: Expression) -> Expression:
        return -_tangent(1 - 2 * share, 2 * share)

    def random(self, rng: Generator, size: Shape, mu: Array, sigma: Array) -> Array:
        return placed(rng.standard_cauchy(size), mu, sigma)


class Laplace(Symmetric):
    def log_density(self, x: Expression) -> Expression:
        return abs(x - self.mu) * (-1 / self.sigma) - log(self.sigma) - LOG_2

    def standard_log_cdf(self, z: Expression) -> Expression:
        return where(z < 0, z - LOG_2, log1p(-0.5 * exp(-z)))

    def left_quantile(self, share: Expression) -> Expression:
        return log(2 * share)

    def random(self, rng: Generator, size: Shape, mu: Array, sigma: Array) -> Array:
        return placed(rng.laplace(size=size), mu, sigma)


class Logistic(Symmetric):
    def log_density(self, x: Expression) -> Expression:
        size = abs(self.standardised(x))
        return -size - 2 * softplus(-size) - log(self.sigma)

    def standard_log_cdf(self, z: Expression) -> Expression:
        return -softplus(-z)

    def standard_quantile(self, share: Expression) -> Expression:
        return log(share) - log1p(-share)

    def random(self, rng: Generator, size: Shape, mu: Array, sigma: Array) -> Array:
        return placed(rng.logistic(size=size), mu, sigma)


class Half(TwoTailed):
    """The size of a value from a distribution that is symmetric about a `mu` of zero."""

    support = NONNEGATIVE

    def __init__(self, whole: Symmetric) -> None:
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


def normal_size_quantile(within: Expression, beyond: Expression) -> Expression:
    """Return the size of a standard normal that has these shares, which add up to 1, each side."""
    first = within * math.sqrt(math.pi / 2)
    # The first three terms of the Maclaurin series of sqrt(2) erfinv(within).
    series = first * (1 + square(first) * (1 / 6 + square(first) * (7 / 120)))
    return where(within < _SERIES_BELOW, series, -ndtri(beyond / 2))


class HalfNormal(Half):
    def __init__(self, sigma: Expression) -> None:
        super().__init__(Normal(as_real(0), sigma))

    def log_tails(self, x: Expression) -> Tails:
        z = self.whole.standardised(x)
        return log(erf(z * ROOT_HALF)), log_ndtr(-z) + LOG_2

    def inner_quantile(self, share: Expression) -> Expression:
        return self.whole.sigma * normal_size_quantile(share, 1 - share)


class HalfStudentT(Half):
    whole: StudentT

    def __init__(self, sigma: Expression, nu: Expression) -> None:
        super().__init__(StudentT(as_real(0), sigma, nu))

    def log_tails(self, x: Expression) -> Tails:
        return _student_size_tails(self.whole.standardised(x), self.whole.nu)

    def inner_quantile(self, share: Expression) -> Expression:
        return self.whole.sigma * _student_size_quantile(share, 1 - share, self.whole.nu)


class HalfCauchy(Half):
    def __init__(self, sigma: Expression) -> None:
        super().__init__(Cauchy(as_real(0), sigma))

    def log_tails(self, x: Expression) -> Tails:
        z = self.whole.standardised(x)
        return log(arctan(z) * (2 / math.pi)), log(arctan2(1, z) * (2 / math.pi))

    def inner_quantile(self, share: Expression) -> Expression:
        return self.whole.sigma * _tangent(share, 1 - share)
