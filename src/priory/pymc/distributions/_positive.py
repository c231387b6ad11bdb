"""PyMC's names and arguments for distributions on the positive numbers."""

# Each distribution has arguments of its own.
# mypy: disable-error-code="override"

from priory._distributions import continuous
from priory._distributions.base import Distribution, as_real
from priory._graph.array import Expression, Operand
from priory._graph.errors import UnsupportedError
from priory.pymc.distributions._arguments import Option, one_of, pair_from, required, scale_from
from priory.pymc.distributions.distribution import (
    BoundedContinuous,
    PositiveContinuous,
)


class HalfFlat(PositiveContinuous):
    """A constant density on the positive numbers. Nothing can be drawn from it."""

    @staticmethod
    def distribution_from() -> Distribution:
        return continuous.HalfFlat()


class HalfNormal(PositiveContinuous):
    """The size of a normal variable whose mean is 0.

    Parameters
    ----------
    name : str
    sigma : array_like, default 1
        That variable's standard deviation. `sd` is another name for it.
    tau : array_like, optional
        The precision ``1 / sigma**2``, in place of `sigma`.
    """

    @staticmethod
    def distribution_from(
        sigma: Option = None, tau: Option = None, sd: Option = None
    ) -> Distribution:
        return continuous.HalfNormal(scale_from(sigma=sigma, tau=tau, sd=sd))


class HalfStudentT(PositiveContinuous):
    """The size of a Student's t variable that is centred on 0.

    Parameters
    ----------
    name : str
    nu : array_like
        The degrees of freedom.
    sigma : array_like, default 1
        The scale. `sd` is another name for it.
    lam : array_like, optional
        ``1 / sigma**2``, in place of `sigma`.
    """

    @staticmethod
    def distribution_from(
        nu: Operand, sigma: Option = None, lam: Option = None, sd: Option = None
    ) -> Distribution:
        return continuous.HalfStudentT(scale_from(sigma=sigma, lam=lam, sd=sd), as_real(nu))


class HalfCauchy(PositiveContinuous):
    """The size of a Cauchy variable that is centred on 0.

    Parameters
    ----------
    name : str
    beta : array_like
        The scale, which is also the median.
    """

    @staticmethod
    def distribution_from(beta: Operand) -> Distribution:
        return continuous.HalfCauchy(as_real(beta))


class LogNormal(PositiveContinuous):
    """A variable whose logarithm is normal.

    Parameters
    ----------
    name : str
    mu : array_like, default 0
        The logarithm's mean.
    sigma : array_like, default 1
        The logarithm's standard deviation. `sd` is another name for it.
    tau : array_like, optional
        The precision ``1 / sigma**2``, in place of `sigma`.
    """

    @staticmethod
    def distribution_from(
        mu: Operand = 0, sigma: Option = None, tau: Option = None, sd: Option = None
    ) -> Distribution:
        return continuous.LogNormal(as_real(mu), scale_from(sigma=sigma, tau=tau, sd=sd))


class Exponential(PositiveContinuous):
    """The exponential distribution.

    Parameters
    ----------
    name : str
    lam : array_like, default 1
        The rate.
    scale : array_like, optional
        The mean ``1 / lam``, in place of `lam`.
    """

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


class Gamma(PositiveContinuous):
    """The gamma distribution.

    Parameters
    ----------
    name : str
    alpha, beta : array_like
        The shape and the rate.
    mu, sigma : array_like, optional
        The mean and standard deviation, in place of `alpha` and `beta`. `sd` stands for `sigma`.
    """

    @staticmethod
    def distribution_from(
        alpha: Option = None,
        beta: Option = None,
        mu: Option = None,
        sigma: Option = None,
        sd: Option = None,
    ) -> Distribution:
        return continuous.Gamma(*_shape_and_rate(alpha, beta, mu, sigma, sd))


class InverseGamma(PositiveContinuous):
    """The reciprocal of a gamma variable.

    Parameters
    ----------
    name : str
    alpha : array_like
        The shape.
    beta : array_like, default 1
        The scale.
    mu, sigma : array_like, optional
        The mean and standard deviation, in place of `alpha` and `beta`. `sd` stands for `sigma`.
    """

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
        return continuous.InverseGamma((shape + 2) * (shape > 0), (shape + 1) * as_real(mu))


class ChiSquared(PositiveContinuous):
    """The sum of the squares of standard normal variables.

    Parameters
    ----------
    name : str
    nu : array_like
        The degrees of freedom.
    """

    @staticmethod
    def distribution_from(nu: Operand) -> Distribution:
        return continuous.Gamma(as_real(nu) / 2, as_real(0.5))


class Weibull(PositiveContinuous):
    """The distribution whose survival function is ``exp(-(x / beta)**alpha)``.

    Parameters
    ----------
    name : str
    alpha, beta : array_like
        The shape and the scale.
    """

    @staticmethod
    def distribution_from(alpha: Operand, beta: Operand) -> Distribution:
        return continuous.Weibull(as_real(alpha), as_real(beta))


class Pareto(BoundedContinuous):
    """The distribution whose survival function is ``(m / x)**alpha``.

    Parameters
    ----------
    name : str
    alpha, m : array_like
        The tail's exponent, and the least value.
    """

    @staticmethod
    def distribution_from(alpha: Operand, m: Operand) -> Distribution:
        return continuous.Pareto(as_real(alpha), as_real(m))


class Wald(PositiveContinuous):
    """The inverse Gaussian distribution. Pass `mu` alone, or two of `mu`, `lam` and `phi`.

    Parameters
    ----------
    name : str
    mu : array_like
        The mean, before the shift.
    lam : array_like, default 1
        The shape; the variance is ``mu**3 / lam``.
    phi : array_like, optional
        ``lam / mu``.
    alpha : array_like, default 0
        A shift to the right.
    """

    @staticmethod
    def distribution_from(
        mu: Option = None, lam: Option = None, phi: Option = None, alpha: Operand = 0
    ) -> Distribution:
        if phi is None:
            mean, shape = required("mu", mu), as_real(1 if lam is None else lam)
        else:
            name, value = one_of(mu=mu, lam=lam)
            ratio = as_real(phi)
            mean, shape = (value, value * ratio) if name == "mu" else (value / ratio, value)
        return continuous.Wald(mean, shape, as_real(alpha))


class Rice(PositiveContinuous):
    """The distance from the origin of a point in the plane with normal coordinates.

    Parameters
    ----------
    name : str
    nu : array_like
        The distance of the point's mean.
    sigma : array_like, default 1
        The standard deviation of each coordinate.
    b : array_like, optional
        ``nu / sigma``, in place of `nu`.
    """

    @staticmethod
    def distribution_from(
        nu: Option = None, sigma: Option = None, b: Option = None
    ) -> Distribution:
        name, value = one_of(nu=nu, b=b)
        scale = scale_from(sigma=sigma)
        return continuous.Rice(value / scale if name == "nu" else value, scale)


class PolyaGamma(PositiveContinuous):
    """Left out, since PyMC's needs an add-on package. It raises `UnsupportedError`."""

    @staticmethod
    def distribution_from(h: Operand = 1, z: Operand = 0) -> Distribution:
        raise UnsupportedError(
            "PolyaGamma",
            "write the Bernoulli, Binomial or NegativeBinomial likelihood that it augments",
        )
