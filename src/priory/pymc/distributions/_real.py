"""PyMC's names and arguments for distributions on the real line."""

# Each distribution has arguments of its own.
# mypy: disable-error-code="override"

from priory._distributions import continuous
from priory._distributions.base import Distribution, as_real
from priory._graph.array import Operand
from priory._graph.functions import sqrt
from priory.pymc.distributions._arguments import Option, one_of, required, scale_from
from priory.pymc.distributions.distribution import (
    Continuous,
)


class Flat(Continuous):
    """A constant density on the real line. It is improper, so nothing can be drawn from it."""

    @staticmethod
    def distribution_from() -> Distribution:
        return continuous.Flat()


class Normal(Continuous):
    """The normal distribution.

    Parameters
    ----------
    name : str
    mu : array_like, default 0
        The mean.
    sigma : array_like, default 1
        The standard deviation. `sd` is another name for it.
    tau : array_like, optional
        The precision ``1 / sigma**2``, in place of `sigma`.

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
        return continuous.Normal(as_real(mu), scale_from(sigma=sigma, tau=tau, sd=sd))


class StudentT(Continuous):
    """Student's t distribution, shifted and scaled.

    Parameters
    ----------
    name : str
    nu : array_like
        The degrees of freedom.
    mu : array_like, default 0
        The location.
    sigma : array_like, default 1
        The scale. `sd` is another name for it.
    lam : array_like, optional
        ``1 / sigma**2``, in place of `sigma`.
    """

    @staticmethod
    def distribution_from(
        nu: Operand, mu: Operand = 0, sigma: Option = None, lam: Option = None, sd: Option = None
    ) -> Distribution:
        return continuous.StudentT(
            as_real(mu), scale_from(sigma=sigma, lam=lam, sd=sd), as_real(nu)
        )


class Cauchy(Continuous):
    """The Cauchy distribution.

    Parameters
    ----------
    name : str
    alpha, beta : array_like
        The location and the scale.
    """

    @staticmethod
    def distribution_from(alpha: Operand, beta: Operand) -> Distribution:
        return continuous.Cauchy(as_real(alpha), as_real(beta))


class Laplace(Continuous):
    """The double exponential distribution.

    Parameters
    ----------
    name : str
    mu, b : array_like
        The location and the scale.
    """

    @staticmethod
    def distribution_from(mu: Operand, b: Operand) -> Distribution:
        return continuous.Laplace(as_real(mu), as_real(b))


class Logistic(Continuous):
    """The distribution whose cdf is ``sigmoid((x - mu) / s)``.

    Parameters
    ----------
    name : str
    mu : array_like, default 0
        The location.
    s : array_like, default 1
        The scale.
    """

    @staticmethod
    def distribution_from(mu: Operand = 0, s: Operand = 1) -> Distribution:
        return continuous.Logistic(as_real(mu), as_real(s))


class Gumbel(Continuous):
    """The distribution of a maximum, whose cdf is ``exp(-exp(-(x - mu) / beta))``.

    Parameters
    ----------
    name : str
    mu, beta : array_like
        The mode and the scale.
    """

    @staticmethod
    def distribution_from(mu: Operand, beta: Operand) -> Distribution:
        return continuous.Gumbel(as_real(mu), as_real(beta))


class Moyal(Continuous):
    """Moyal's approximation to Landau's distribution of energy loss.

    Parameters
    ----------
    name : str
    mu : array_like, default 0
        The mode.
    sigma : array_like, default 1
        The scale.
    """

    @staticmethod
    def distribution_from(mu: Operand = 0, sigma: Operand = 1) -> Distribution:
        return continuous.Moyal(as_real(mu), as_real(sigma))


class AsymmetricLaplace(Continuous):
    """Exponential tails, with the rate ``b / kappa`` on the left and ``b * kappa`` on the right.

    Parameters
    ----------
    name : str
    kappa : array_like
        The asymmetry; above 1, the left tail is the longer.
    mu, b : array_like
        The mode, and the rate.
    q : array_like, optional
        The share of the mass below `mu`, in place of `kappa`, as in quantile regression.
    """

    @staticmethod
    def distribution_from(
        kappa: Option = None, mu: Option = None, b: Option = None, q: Option = None
    ) -> Distribution:
        name, value = one_of(kappa=kappa, q=q)
        asymmetry = sqrt(value / (1 - value)) if name == "q" else value
        return continuous.AsymmetricLaplace(required("b", b), asymmetry, required("mu", mu))


class ExGaussian(Continuous):
    """The sum of a normal and an exponential variable.

    Parameters
    ----------
    name : str
    mu : array_like, default 0
        The normal's mean.
    sigma : array_like, default 1
        The normal's standard deviation.
    nu : array_like
        The exponential's mean. The density is exact however small this is.
    """

    @staticmethod
    def distribution_from(mu: Operand = 0, sigma: Operand = 1, *, nu: Operand) -> Distribution:
        return continuous.ExGaussian(as_real(mu), as_real(sigma), as_real(nu))


class SkewNormal(Continuous):
    """A normal density times ``2 * Phi(alpha * (x - mu) / sigma)``.

    Parameters
    ----------
    name : str
    alpha : array_like, default 1
        The slant; above 0, the right tail is the longer.
    mu : array_like, default 0
        The location.
    sigma : array_like, default 1
        The scale. `sd` is another name for it.
    tau : array_like, optional
        ``1 / sigma**2``, in place of `sigma`.
    """

    @staticmethod
    def distribution_from(
        alpha: Operand = 1,
        mu: Operand = 0,
        sigma: Option = None,
        tau: Option = None,
        sd: Option = None,
    ) -> Distribution:
        return continuous.SkewNormal(
            as_real(mu), scale_from(sigma=sigma, tau=tau, sd=sd), as_real(alpha)
        )


class SkewStudentT(Continuous):
    """Jones and Faddy's skew t distribution.

    Parameters
    ----------
    name : str
    a, b : array_like
        Half the degrees of freedom of the left tail, and of the right.
    mu : array_like, default 0
        The location.
    sigma : array_like, default 1
        The scale. `sd` is another name for it.
    lam : array_like, optional
        ``1 / sigma**2``, in place of `sigma`.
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
        return continuous.SkewStudentT(
            as_real(mu), scale_from(sigma=sigma, lam=lam, sd=sd), as_real(a), as_real(b)
        )
