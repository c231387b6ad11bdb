"""PyMC's names and arguments for distributions on the positive numbers."""

# Each distribution has arguments of its own.
# mypy: disable-error-code="override", no-implicit-reexport

from priory._distributions.base import Distribution, as_real
from priory._distributions.continuous import positive, symmetric
from priory._graph.array import Expression, Operand
from priory._graph.errors import UnsupportedError
from priory._graph.functions import where
from priory.pymc.distributions._arguments import Option, one_of, pair_from, required, scale_from
from priory.pymc.distributions.distribution import (
    BoundedContinuous,
    PositiveContinuous,
)


class HalfFlat(PositiveContinuous):
    """A constant density on the positive numbers. It is improper, so it has no draws.

    Support: ``x >= 0``. Density::

        f(x) = 1
    """

    @staticmethod
    def distribution_from() -> Distribution:
        return symmetric.HalfFlat()


class HalfNormal(PositiveContinuous):
    """The absolute value of a normal variable whose mean is 0.

    Support: ``x >= 0``. Density::

        f(x) = 2 * exp(-(x / sigma)**2 / 2) / (sigma * sqrt(2 * pi))

    Parameters
    ----------
    sigma : tensor_like, default 1
        That variable's standard deviation.
    tau : tensor_like, optional
        The precision ``1 / sigma**2``, in place of `sigma`.
    sd : tensor_like, optional
        Another name for `sigma`.

    Examples
    --------
    >>> import priory.pymc as pm
    >>> print(pm.icdf(pm.HalfNormal.dist(sigma=10), 0.95).eval().round(1))
    19.6
    """

    @staticmethod
    def distribution_from(
        sigma: Option = None, tau: Option = None, sd: Option = None
    ) -> Distribution:
        return symmetric.HalfNormal(scale_from(sigma=sigma, tau=tau, sd=sd))


class HalfStudentT(PositiveContinuous):
    """The absolute value of a Student's t variable that is centred on 0.

    Support: ``x >= 0``. Density::

        z = x / sigma
        f(x) = 2 * (1 + z**2 / nu)**(-(nu + 1) / 2) / (sigma * sqrt(nu) * B(1 / 2, nu / 2))

    B is the beta function.

    Parameters
    ----------
    nu : tensor_like
        The degrees of freedom, which are positive. Fewer give heavier tails.
    sigma : tensor_like, default 1
        The scale, which is positive.
    lam : tensor_like, optional
        ``1 / sigma**2``, in place of `sigma`.
    sd : tensor_like, optional
        Another name for `sigma`.
    """

    @staticmethod
    def distribution_from(
        nu: Operand, sigma: Option = None, lam: Option = None, sd: Option = None
    ) -> Distribution:
        return symmetric.HalfStudentT(scale_from(sigma=sigma, lam=lam, sd=sd), as_real(nu))


class HalfCauchy(PositiveContinuous):
    """The absolute value of a Cauchy variable that is centred on 0.

    Support: ``x >= 0``. Density::

        f(x) = 2 / (pi * beta * (1 + (x / beta)**2))

    Parameters
    ----------
    beta : tensor_like
        The scale, which is also the median.
    """

    @staticmethod
    def distribution_from(beta: Operand) -> Distribution:
        return symmetric.HalfCauchy(as_real(beta))


class LogNormal(PositiveContinuous):
    """A variable whose logarithm is normal.

    Support: ``x > 0``. Density::

        z = (log(x) - mu) / sigma
        f(x) = exp(-z**2 / 2) / (x * sigma * sqrt(2 * pi))

    Parameters
    ----------
    mu : tensor_like, default 0
        The logarithm's mean.
    sigma : tensor_like, default 1
        The logarithm's standard deviation.
    tau : tensor_like, optional
        The precision ``1 / sigma**2``, in place of `sigma`.
    sd : tensor_like, optional
        Another name for `sigma`.
    """

    @staticmethod
    def distribution_from(
        mu: Operand = 0, sigma: Option = None, tau: Option = None, sd: Option = None
    ) -> Distribution:
        return positive.LogNormal(as_real(mu), scale_from(sigma=sigma, tau=tau, sd=sd))


Lognormal = LogNormal


class Exponential(PositiveContinuous):
    """The time until an event that comes at a constant rate.

    Support: ``x >= 0``. Density::

        f(x) = lam * exp(-lam * x)

    Parameters
    ----------
    lam : tensor_like, default 1
        The rate, which is positive.
    scale : tensor_like, optional
        The mean ``1 / lam``, in place of `lam`.

    Examples
    --------
    >>> import priory.pymc as pm
    >>> print(pm.logccdf(pm.Exponential.dist(scale=2), 6).eval())
    -3.0
    """

    @staticmethod
    def distribution_from(lam: Option = None, scale: Option = None) -> Distribution:
        name, value = one_of(1.0, lam=lam, scale=scale)
        return positive.Exponential(1 / value if name == "scale" else value)


def _shape_and_rate(
    alpha: Option, beta: Option, mu: Option, sigma: Option, sd: Option
) -> tuple[Expression, Expression]:
    sigma = sigma if sd is None else scale_from(sigma=sigma, sd=sd)
    are_moments, a, b = pair_from((alpha, beta), (mu, sigma), "alpha and beta, or mu and sigma")
    if not are_moments:
        return a, b
    # A negative sigma must fail the distribution's checks, as a shape of 0 does.
    return where(b > 0, (a / b) ** 2, 0.0), a / b**2


class Gamma(PositiveContinuous):
    """The gamma distribution, whose mean is ``alpha / beta``.

    Support: ``x > 0``, and 0 too if `alpha` is fixed at 1. Density::

        f(x) = beta**alpha * x**(alpha - 1) * exp(-beta * x) / gamma(alpha)

    Parameters
    ----------
    alpha, beta : tensor_like
        The shape and the rate, which are positive.
    mu, sigma : tensor_like, optional
        The mean and the standard deviation, in place of `alpha` and `beta`.
    sd : tensor_like, optional
        Another name for `sigma`.

    Examples
    --------
    >>> import priory.pymc as pm
    >>> print(pm.icdf(pm.Gamma.dist(mu=10, sigma=2), [0.05, 0.95]).eval().round(1))
    [ 7.  13.5]
    """

    @staticmethod
    def distribution_from(
        alpha: Option = None,
        beta: Option = None,
        mu: Option = None,
        sigma: Option = None,
        sd: Option = None,
    ) -> Distribution:
        return positive.Gamma(*_shape_and_rate(alpha, beta, mu, sigma, sd))


class InverseGamma(PositiveContinuous):
    """The reciprocal of a gamma variable.

    Support: ``x > 0``. Density::

        f(x) = beta**alpha * x**(-alpha - 1) * exp(-beta / x) / gamma(alpha)

    Parameters
    ----------
    alpha : tensor_like
        The shape, which is positive.
    beta : tensor_like, default 1
        The scale, which is the gamma variable's rate.
    mu, sigma : tensor_like, optional
        The mean and the standard deviation, in place of `alpha` and `beta`.
    sd : tensor_like, optional
        Another name for `sigma`.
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
            return positive.InverseGamma(shape, rate)
        return positive.InverseGamma(where(shape > 0, shape + 2, 0.0), (shape + 1) * as_real(mu))


class ChiSquared(PositiveContinuous):
    """The sum of the squares of `nu` standard normal variables.

    Support: ``x > 0``, and 0 too if `nu` is fixed at 2. Density::

        f(x) = x**(nu / 2 - 1) * exp(-x / 2) / (2**(nu / 2) * gamma(nu / 2))

    Parameters
    ----------
    nu : tensor_like
        The degrees of freedom, which are positive and need not be whole.
    """

    @staticmethod
    def distribution_from(nu: Operand) -> Distribution:
        return positive.Gamma(as_real(nu) / 2, as_real(0.5))


class Weibull(PositiveContinuous):
    """A lifetime whose survival function is ``exp(-(x / beta)**alpha)``.

    Support: ``x > 0``, and 0 too if `alpha` is fixed at 1. Density::

        f(x) = alpha / beta * (x / beta)**(alpha - 1) * exp(-(x / beta)**alpha)

    Parameters
    ----------
    alpha : tensor_like
        The shape, which is positive. Above 1, the hazard rises with age.
    beta : tensor_like
        The scale, which is positive.
    """

    @staticmethod
    def distribution_from(alpha: Operand, beta: Operand) -> Distribution:
        return positive.Weibull(as_real(alpha), as_real(beta))


class Pareto(BoundedContinuous):
    """A power law, whose survival function is ``(m / x)**alpha``.

    Support: ``x >= m``. Density::

        f(x) = alpha * m**alpha / x**(alpha + 1)

    Parameters
    ----------
    alpha : tensor_like
        The tail's exponent, which is positive.
    m : tensor_like
        The least value, which is positive.
    """

    @staticmethod
    def distribution_from(alpha: Operand, m: Operand) -> Distribution:
        return positive.Pareto(as_real(alpha), as_real(m))


class Wald(PositiveContinuous):
    """The inverse Gaussian distribution. Pass `mu` alone, or two of `mu`, `lam` and `phi`.

    Support: ``x > alpha``. Density::

        t = x - alpha
        f(x) = sqrt(lam / (2 * pi * t**3)) * exp(-lam * (t - mu)**2 / (2 * mu**2 * t))

    Parameters
    ----------
    mu : tensor_like
        The mean, before the shift.
    lam : tensor_like, default 1
        The shape. The variance is ``mu**3 / lam``.
    phi : tensor_like, optional
        ``lam / mu``, in place of either.
    alpha : tensor_like, default 0
        A shift to the right, which is not negative.
    """

    @staticmethod
    def distribution_from(
        mu: Option = None, lam: Option = None, phi: Option = None, alpha: Operand = 0
    ) -> Distribution:
        if phi is None:
            mean = required("mu", mu)
            shape = as_real(1 if lam is None else lam)
        else:
            name, value = one_of(mu=mu, lam=lam)
            ratio = as_real(phi)
            mean = value if name == "mu" else value / ratio
            shape = value * ratio if name == "mu" else value
        return positive.Wald(mean, shape, as_real(alpha))


class Rice(PositiveContinuous):
    """The distance from the origin of a point in the plane with normal coordinates.

    Support: ``x > 0``. Density::

        f(x) = x / sigma**2 * exp(-(x**2 + nu**2) / (2 * sigma**2)) * I0(x * nu / sigma**2)

    I0 is the modified Bessel function of order 0.

    Parameters
    ----------
    nu : tensor_like
        The distance of the point's mean from the origin.
    sigma : tensor_like, default 1
        The standard deviation of each coordinate.
    b : tensor_like, optional
        ``nu / sigma``, in place of `nu`.
    """

    @staticmethod
    def distribution_from(
        nu: Option = None, sigma: Option = None, b: Option = None
    ) -> Distribution:
        name, value = one_of(nu=nu, b=b)
        scale = scale_from(sigma=sigma)
        return positive.Rice(value / scale if name == "nu" else value, scale)


class PolyaGamma(PositiveContinuous):
    """Refuse the Pólya-gamma distribution (Polson, Scott and Windle, 2013).

    Every call raises `UnsupportedError`. Write the likelihood that the variable augments.

    Parameters
    ----------
    h, z : tensor_like, optional
        The shape and the tilt. Neither is read.
    """

    @staticmethod
    def distribution_from(h: Operand = 1, z: Operand = 0) -> Distribution:
        raise UnsupportedError(
            "PolyaGamma",
            "write the Bernoulli, Binomial or NegativeBinomial likelihood that it augments",
        )
