"""PyMC's names and arguments for distributions on the real line."""

# Each distribution has arguments of its own.
# mypy: disable-error-code="override", no-implicit-reexport

from priory._distributions.base import Distribution, as_real
from priory._distributions.continuous import skewed, symmetric
from priory._graph.array import Operand
from priory._graph.functions import sqrt
from priory.pymc.distributions._arguments import Option, one_of, required, scale_from
from priory.pymc.distributions.distribution import (
    Continuous,
)


class Flat(Continuous):
    """A constant density on the real line. It is improper, so nothing can be drawn from it.

    Support: all real numbers. Density::

        f(x) = 1
    """

    @staticmethod
    def distribution_from() -> Distribution:
        return symmetric.Flat()


class Normal(Continuous):
    """The normal, or Gaussian, distribution.

    Support: all real numbers. Density::

        z = (x - mu) / sigma
        f(x) = exp(-z**2 / 2) / (sigma * sqrt(2 * pi))

    Parameters
    ----------
    mu : tensor_like, default 0
        The mean.
    sigma : tensor_like, default 1
        The standard deviation, which is positive.
    tau : tensor_like, optional
        The precision ``1 / sigma**2``, in place of `sigma`.
    sd : tensor_like, optional
        Another name for `sigma`.

    Examples
    --------
    >>> import priory.pymc as pm
    >>> print(pm.icdf(pm.Normal.dist(10, tau=0.25), 0.975).eval().round(2))
    13.92
    """

    @staticmethod
    def distribution_from(
        mu: Operand = 0, sigma: Option = None, tau: Option = None, sd: Option = None
    ) -> Distribution:
        return symmetric.Normal(as_real(mu), scale_from(sigma=sigma, tau=tau, sd=sd))


class StudentT(Continuous):
    """Student's t distribution, shifted and scaled.

    Support: all real numbers. Density::

        z = (x - mu) / sigma
        f(x) = (1 + z**2 / nu)**(-(nu + 1) / 2) / (sigma * sqrt(nu) * B(1 / 2, nu / 2))

    B is the beta function.

    Parameters
    ----------
    nu : tensor_like
        The degrees of freedom, which are positive. Fewer give heavier tails.
    mu : tensor_like, default 0
        The location.
    sigma : tensor_like, default 1
        The scale. For ``nu > 2``, the variance is ``sigma**2 * nu / (nu - 2)``.
    lam : tensor_like, optional
        ``1 / sigma**2``, in place of `sigma`.
    sd : tensor_like, optional
        Another name for `sigma`.

    Examples
    --------
    >>> import priory.pymc as pm
    >>> print(pm.icdf(pm.StudentT.dist(nu=4), 0.975).eval().round(3))
    2.776
    """

    @staticmethod
    def distribution_from(
        nu: Operand, mu: Operand = 0, sigma: Option = None, lam: Option = None, sd: Option = None
    ) -> Distribution:
        return symmetric.StudentT(as_real(mu), scale_from(sigma=sigma, lam=lam, sd=sd), as_real(nu))


class Cauchy(Continuous):
    """The Cauchy distribution, whose tails are so heavy that it has no mean.

    Support: all real numbers. Density::

        z = (x - alpha) / beta
        f(x) = 1 / (pi * beta * (1 + z**2))

    Parameters
    ----------
    alpha : tensor_like
        The median.
    beta : tensor_like
        The scale, which is the distance from the median to either quartile.
    """

    @staticmethod
    def distribution_from(alpha: Operand, beta: Operand) -> Distribution:
        return symmetric.Cauchy(as_real(alpha), as_real(beta))


class Laplace(Continuous):
    """The double exponential distribution.

    Support: all real numbers. Density::

        f(x) = exp(-abs(x - mu) / b) / (2 * b)

    Parameters
    ----------
    mu : tensor_like
        The mean.
    b : tensor_like
        The scale, which is the mean distance from `mu`.
    """

    @staticmethod
    def distribution_from(mu: Operand, b: Operand) -> Distribution:
        return symmetric.Laplace(as_real(mu), as_real(b))


class Logistic(Continuous):
    """The distribution whose cdf is ``sigmoid((x - mu) / s)``.

    Support: all real numbers. Density::

        z = (x - mu) / s
        f(x) = exp(-z) / (s * (1 + exp(-z))**2)

    Parameters
    ----------
    mu : tensor_like, default 0
        The mean.
    s : tensor_like, default 1
        The scale. The standard deviation is ``s * pi / sqrt(3)``.
    """

    @staticmethod
    def distribution_from(mu: Operand = 0, s: Operand = 1) -> Distribution:
        return symmetric.Logistic(as_real(mu), as_real(s))


class Gumbel(Continuous):
    """The limiting distribution of the largest of many draws that have light tails.

    Support: all real numbers. Density::

        z = (x - mu) / beta
        f(x) = exp(-z - exp(-z)) / beta

    Parameters
    ----------
    mu : tensor_like
        The mode.
    beta : tensor_like
        The scale, which is positive.
    """

    @staticmethod
    def distribution_from(mu: Operand, beta: Operand) -> Distribution:
        return skewed.Gumbel(as_real(mu), as_real(beta))


class Moyal(Continuous):
    """An approximation to Landau's distribution of energy loss (Moyal, 1955).

    Support: all real numbers. Density::

        z = (x - mu) / sigma
        f(x) = exp(-(z + exp(-z)) / 2) / (sigma * sqrt(2 * pi))

    Parameters
    ----------
    mu : tensor_like, default 0
        The mode.
    sigma : tensor_like, default 1
        The scale, which is positive.
    """

    @staticmethod
    def distribution_from(mu: Operand = 0, sigma: Operand = 1) -> Distribution:
        return skewed.Moyal(as_real(mu), as_real(sigma))


class AsymmetricLaplace(Continuous):
    """Two exponential tails, which fall from the mode at different rates.

    Support: all real numbers. Density::

        rate = b / kappa if x < mu else b * kappa
        f(x) = exp(-rate * abs(x - mu)) * b / (kappa + 1 / kappa)

    Parameters
    ----------
    kappa : tensor_like
        The asymmetry, which is positive. Above 1, the left tail is the longer.
    mu : tensor_like
        The mode. It must be passed.
    b : tensor_like
        The geometric mean of the two rates. It must be passed.
    q : tensor_like, optional
        The share of the mass below `mu`, in place of `kappa`, as in quantile regression (Yu and
        Moyeed, 2001).
    """

    @staticmethod
    def distribution_from(
        kappa: Option = None, mu: Option = None, b: Option = None, q: Option = None
    ) -> Distribution:
        name, value = one_of(kappa=kappa, q=q)
        asymmetry = sqrt(value / (1 - value)) if name == "q" else value
        return skewed.AsymmetricLaplace(required("b", b), asymmetry, required("mu", mu))


class ExGaussian(Continuous):
    """The sum of a normal and an exponential variable.

    Support: all real numbers. Density::

        z = (x - mu) / sigma
        rate = sigma / nu
        f(x) = exp(rate**2 / 2 - rate * z) * Phi(z - rate) / nu

    Phi is the standard normal cdf.

    Parameters
    ----------
    mu : tensor_like, default 0
        The normal's mean.
    sigma : tensor_like, default 1
        The normal's standard deviation.
    nu : tensor_like
        The exponential's mean. The density is exact however small this is.
    """

    @staticmethod
    def distribution_from(mu: Operand = 0, sigma: Operand = 1, *, nu: Operand) -> Distribution:
        return skewed.ExGaussian(as_real(mu), as_real(sigma), as_real(nu))


class SkewNormal(Continuous):
    """A normal distribution that leans to one side (Azzalini, 1985).

    Support: all real numbers. Density::

        z = (x - mu) / sigma
        f(x) = 2 * Phi(alpha * z) * exp(-z**2 / 2) / (sigma * sqrt(2 * pi))

    Phi is the standard normal cdf.

    Parameters
    ----------
    alpha : tensor_like, default 1
        The slant. At 0 the distribution is normal, and above 0 the right tail is the longer.
    mu : tensor_like, default 0
        The location.
    sigma : tensor_like, default 1
        The scale, which is positive.
    tau : tensor_like, optional
        The precision ``1 / sigma**2``, in place of `sigma`.
    sd : tensor_like, optional
        Another name for `sigma`.
    """

    @staticmethod
    def distribution_from(
        alpha: Operand = 1,
        mu: Operand = 0,
        sigma: Option = None,
        tau: Option = None,
        sd: Option = None,
    ) -> Distribution:
        return skewed.SkewNormal(
            as_real(mu), scale_from(sigma=sigma, tau=tau, sd=sd), as_real(alpha)
        )


class SkewStudentT(Continuous):
    """A t distribution with its own weight for each tail (Jones and Faddy, 2003).

    Support: all real numbers. Density::

        z = (x - mu) / sigma
        t = z / sqrt(a + b + z**2)
        norm = 2**(a + b - 1) * B(a, b) * sqrt(a + b) * sigma
        f(x) = (1 + t)**(a + 1 / 2) * (1 - t)**(b + 1 / 2) / norm

    B is the beta function.

    Parameters
    ----------
    a, b : tensor_like
        Half the degrees of freedom of the left tail, and of the right.
    mu : tensor_like, default 0
        The location.
    sigma : tensor_like, default 1
        The scale, which is positive.
    lam : tensor_like, optional
        ``1 / sigma**2``, in place of `sigma`.
    sd : tensor_like, optional
        Another name for `sigma`.
    """

    @staticmethod
    def distribution_from(
        a: Operand,
        b: Operand,
        *,
        mu: Operand = 0,
        sigma: Option = None,
        lam: Option = None,
        sd: Option = None,
    ) -> Distribution:
        return skewed.SkewStudentT(
            as_real(mu), scale_from(sigma=sigma, lam=lam, sd=sd), as_real(a), as_real(b)
        )
