"""PyMC's names and arguments for continuous distributions."""

# Each distribution has arguments of its own.
# mypy: disable-error-code="override"

import numpy as np

from priory._distributions import continuous
from priory._distributions.base import Distribution, as_real
from priory._graph.array import Expression, Operand
from priory.pymc._variable import Variable
from priory.pymc.distributions._arguments import Option, one_of, pair_from, scale_from

__all__ = [
    "Beta",
    "Cauchy",
    "Exponential",
    "Flat",
    "Gamma",
    "HalfCauchy",
    "HalfFlat",
    "HalfNormal",
    "HalfStudentT",
    "InverseGamma",
    "Laplace",
    "LogNormal",
    "Lognormal",
    "Normal",
    "StudentT",
    "TruncatedNormal",
    "Uniform",
]


class Flat(Variable):
    """A constant density on the real line."""

    @staticmethod
    def distribution_from() -> Distribution:
        return continuous.Flat()


class HalfFlat(Variable):
    """A constant density on the positive numbers."""

    @staticmethod
    def distribution_from() -> Distribution:
        return continuous.HalfFlat()


class Uniform(Variable):
    """Uniform(lower=0, upper=1)."""

    @staticmethod
    def distribution_from(lower: Operand = 0, upper: Operand = 1) -> Distribution:
        return continuous.Uniform(as_real(lower), as_real(upper))


class Normal(Variable):
    """Normal(mu=0, sigma=1); or `tau`, or `sd`."""

    @staticmethod
    def distribution_from(
        mu: Operand = 0, sigma: Option = None, tau: Option = None, sd: Option = None
    ) -> Distribution:
        return continuous.Normal(as_real(mu), scale_from(sigma=sigma, tau=tau, sd=sd))


class HalfNormal(Variable):
    """HalfNormal(sigma=1); or `tau`, or `sd`."""

    @staticmethod
    def distribution_from(
        sigma: Option = None, tau: Option = None, sd: Option = None
    ) -> Distribution:
        return continuous.HalfNormal(scale_from(sigma=sigma, tau=tau, sd=sd))


class LogNormal(Variable):
    """LogNormal(mu=0, sigma=1), of the logarithm; or `tau`, or `sd`."""

    @staticmethod
    def distribution_from(
        mu: Operand = 0, sigma: Option = None, tau: Option = None, sd: Option = None
    ) -> Distribution:
        return continuous.LogNormal(as_real(mu), scale_from(sigma=sigma, tau=tau, sd=sd))


class TruncatedNormal(Variable):
    """TruncatedNormal(mu=0, sigma=1, lower=None, upper=None)."""

    @staticmethod
    def distribution_from(
        mu: Operand = 0,
        sigma: Option = None,
        *,
        tau: Option = None,
        sd: Option = None,
        lower: Option = None,
        upper: Option = None,
    ) -> Distribution:
        return continuous.TruncatedNormal(
            as_real(mu),
            scale_from(sigma=sigma, tau=tau, sd=sd),
            as_real(-np.inf if lower is None else lower),
            as_real(np.inf if upper is None else upper),
        )


class StudentT(Variable):
    """StudentT(nu, mu=0, sigma=1); or `lam`, or `sd`."""

    @staticmethod
    def distribution_from(
        nu: Operand, mu: Operand = 0, sigma: Option = None, lam: Option = None, sd: Option = None
    ) -> Distribution:
        return continuous.StudentT(
            as_real(mu), scale_from(sigma=sigma, lam=lam, sd=sd), as_real(nu)
        )


class HalfStudentT(Variable):
    """HalfStudentT(nu, sigma=1); or `lam`, or `sd`."""

    @staticmethod
    def distribution_from(
        nu: Operand, sigma: Option = None, lam: Option = None, sd: Option = None
    ) -> Distribution:
        return continuous.HalfStudentT(scale_from(sigma=sigma, lam=lam, sd=sd), as_real(nu))


class Cauchy(Variable):
    """Cauchy(alpha, beta): a location and a scale."""

    @staticmethod
    def distribution_from(alpha: Operand, beta: Operand) -> Distribution:
        return continuous.Cauchy(as_real(alpha), as_real(beta))


class HalfCauchy(Variable):
    """HalfCauchy(beta): a scale."""

    @staticmethod
    def distribution_from(beta: Operand) -> Distribution:
        return continuous.HalfCauchy(as_real(beta))


class Laplace(Variable):
    """Laplace(mu, b): a location and a scale."""

    @staticmethod
    def distribution_from(mu: Operand, b: Operand) -> Distribution:
        return continuous.Laplace(as_real(mu), as_real(b))


class Exponential(Variable):
    """Exponential(lam=1): a rate; or `scale`."""

    @staticmethod
    def distribution_from(lam: Option = None, scale: Option = None) -> Distribution:
        name, value = one_of(1.0, lam=lam, scale=scale)
        return continuous.Exponential(1 / value if name == "scale" else value)


def _shape_and_rate(
    alpha: Option, beta: Option, mu: Option, sigma: Option, sd: Option
) -> tuple[Expression, Expression]:
    sigma = sigma if sd is None else scale_from(sigma=sigma, sd=sd)
    are_moments, a, b = pair_from((alpha, beta), (mu, sigma), "alpha and beta, or mu and sigma")
    # A negative sigma must fail the distribution's checks, as a shape of 0 does.
    return ((a / b) ** 2 * (b > 0), a / b**2) if are_moments else (a, b)


class Gamma(Variable):
    """Gamma(alpha, beta): a shape and a rate; or `mu` and `sigma`."""

    @staticmethod
    def distribution_from(
        alpha: Option = None,
        beta: Option = None,
        mu: Option = None,
        sigma: Option = None,
        sd: Option = None,
    ) -> Distribution:
        return continuous.Gamma(*_shape_and_rate(alpha, beta, mu, sigma, sd))


class InverseGamma(Variable):
    """InverseGamma(alpha, beta=1): a shape and a scale; or `mu` and `sigma`."""

    @staticmethod
    def distribution_from(
        alpha: Option = None,
        beta: Option = None,
        mu: Option = None,
        sigma: Option = None,
        sd: Option = None,
    ) -> Distribution:
        beta = 1 if beta is None and alpha is not None else beta
        shape, rate = _shape_and_rate(alpha, beta, mu, sigma, sd)
        if mu is None:
            return continuous.InverseGamma(shape, rate)
        return continuous.InverseGamma((shape + 2) * (shape > 0), (shape + 1) * mu)


class Beta(Variable):
    """Beta(alpha, beta); or `mu` with `sigma` or `nu`."""

    @staticmethod
    def distribution_from(
        alpha: Option = None,
        beta: Option = None,
        mu: Option = None,
        sigma: Option = None,
        nu: Option = None,
        sd: Option = None,
    ) -> Distribution:
        name, spread = one_of(1.0, sigma=sigma, nu=nu, sd=sd)
        names = "alpha and beta, or mu with sigma or nu"
        are_moments, a, b = pair_from((alpha, beta), (mu, spread if name else None), names)
        if not are_moments:
            return continuous.Beta(a, b)
        count = spread if name == "nu" else (a * (1 - a) / spread**2 - 1) * (spread > 0)
        return continuous.Beta(a * count, (1 - a) * count)


Lognormal = LogNormal
