"""PyMC's names and arguments for distributions on an interval."""

# Each distribution has arguments of its own.
# mypy: disable-error-code="override", no-implicit-reexport

import numpy as np

from priory._base.types import Floats
from priory._base.validation import as_vector
from priory._distributions.base import Distribution, as_real
from priory._distributions.continuous import bounded, interpolated
from priory._graph.array import Expression, Operand
from priory._graph.functions import where
from priory.pymc.distributions._arguments import Option, one_of, pair_from, scale_from
from priory.pymc.distributions.distribution import (
    BoundedContinuous,
    CircularContinuous,
    UnitContinuous,
)


class Uniform(BoundedContinuous):
    """A constant density between two ends.

    Support: ``lower <= x <= upper``. Density::

        f(x) = 1 / (upper - lower)

    Parameters
    ----------
    lower, upper : tensor_like, default 0 and 1
        The ends, which may be random.

    Examples
    --------
    >>> import priory.pymc as pm
    >>> print(pm.icdf(pm.Uniform.dist(2, 6), 0.25).eval())
    3.0
    """

    @staticmethod
    def distribution_from(lower: Operand = 0, upper: Operand = 1) -> Distribution:
        return bounded.Uniform(as_real(lower), as_real(upper))


class Triangular(BoundedContinuous):
    """A density that rises in a straight line to its mode, and falls in another.

    Support: ``lower <= x <= upper``. Density::

        foot = lower if x < c else upper
        f(x) = 2 / (upper - lower) * (x - foot) / (c - foot)

    Parameters
    ----------
    lower, upper : tensor_like, default 0 and 1
        The ends.
    c : tensor_like, default 0.5
        The mode, which lies between the ends or on one.
    """

    @staticmethod
    def distribution_from(lower: Operand = 0, upper: Operand = 1, c: Operand = 0.5) -> Distribution:
        return bounded.Triangular(as_real(lower), as_real(c), as_real(upper))


class TruncatedNormal(BoundedContinuous):
    """A normal distribution that is restricted to an interval.

    Support: ``lower <= x <= upper``. Density::

        z = (x - mu) / sigma
        mass = Phi((upper - mu) / sigma) - Phi((lower - mu) / sigma)
        f(x) = exp(-z**2 / 2) / (sigma * sqrt(2 * pi) * mass)

    Phi is the standard normal cdf.

    Parameters
    ----------
    mu : tensor_like, default 0
        The mean before truncation.
    sigma : tensor_like, default 1
        The standard deviation before truncation.
    tau : tensor_like, optional
        The precision ``1 / sigma**2``, in place of `sigma`.
    sd : tensor_like, optional
        Another name for `sigma`.
    lower, upper : tensor_like, optional
        The ends. None or an infinity leaves one open.
    """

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
        return bounded.TruncatedNormal(
            as_real(mu),
            scale_from(sigma=sigma, tau=tau, sd=sd),
            as_real(-np.inf if lower is None else lower),
            as_real(np.inf if upper is None else upper),
        )


class Beta(UnitContinuous):
    """The beta distribution of a proportion, whose mean is ``alpha / (alpha + beta)``.

    Support: ``0 < x < 1``, and also an end whose shape is fixed at 1. Density::

        f(x) = x**(alpha - 1) * (1 - x)**(beta - 1) / B(alpha, beta)

    B is the beta function.

    Parameters
    ----------
    alpha, beta : tensor_like
        The two shapes, which are positive.
    mu : tensor_like, optional
        The mean. With `sigma` or `nu`, it takes the place of the shapes.
    sigma : tensor_like, optional
        The standard deviation, which is below ``sqrt(mu * (1 - mu))``.
    nu : tensor_like, optional
        The concentration ``alpha + beta``.
    sd : tensor_like, optional
        Another name for `sigma`.

    Examples
    --------
    >>> import priory.pymc as pm
    >>> print(pm.icdf(pm.Beta.dist(2, 1), 0.25).eval().round(3))
    0.5
    """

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
            return bounded.Beta(a, b)
        count = spread
        if name != "nu":  # a negative sigma must fail the distribution's checks, as shapes of 0 do
            count = where(spread > 0, a * (1 - a) / spread**2 - 1, 0.0)
        return bounded.Beta(a * count, (1 - a) * count)


class Kumaraswamy(UnitContinuous):
    """A proportion whose survival function is ``(1 - x**a)**b`` (Kumaraswamy, 1980).

    Support: ``0 < x < 1``, and also an end whose shape is fixed at 1. Density::

        f(x) = a * b * x**(a - 1) * (1 - x**a)**(b - 1)

    Parameters
    ----------
    a, b : tensor_like
        The shapes near 0 and near 1, which are positive.
    """

    @staticmethod
    def distribution_from(a: Operand, b: Operand) -> Distribution:
        return bounded.Kumaraswamy(as_real(a), as_real(b))


class LogitNormal(UnitContinuous):
    """A proportion whose logit is normal.

    Support: ``0 < x < 1``. Density::

        z = (log(x / (1 - x)) - mu) / sigma
        f(x) = exp(-z**2 / 2) / (x * (1 - x) * sigma * sqrt(2 * pi))

    Parameters
    ----------
    mu : tensor_like, default 0
        The logit's mean.
    sigma : tensor_like, default 1
        The logit's standard deviation.
    tau : tensor_like, optional
        The precision ``1 / sigma**2``, in place of `sigma`.
    sd : tensor_like, optional
        Another name for `sigma`.
    """

    @staticmethod
    def distribution_from(
        mu: Operand = 0, sigma: Option = None, tau: Option = None, sd: Option = None
    ) -> Distribution:
        return bounded.LogitNormal(as_real(mu), scale_from(sigma=sigma, tau=tau, sd=sd))


class VonMises(CircularContinuous):
    """An angle in radians, which clusters round one direction.

    Support: ``-pi <= x <= pi``. Density::

        f(x) = exp(kappa * cos(x - mu)) / (2 * pi * I0(kappa))

    I0 is the modified Bessel function of order 0.

    Parameters
    ----------
    mu : tensor_like, default 0
        The mean direction.
    kappa : tensor_like, default 1
        The concentration, which is positive. A large one acts as a normal's precision.
    """

    @staticmethod
    def distribution_from(mu: Operand = 0, kappa: Operand = 1) -> Distribution:
        return bounded.VonMises(as_real(mu), as_real(kappa))


def _fixed_vector(name: str, value: Operand) -> Floats:
    if isinstance(value, Expression):
        if value.follows_data or not value.node.is_constant:
            raise TypeError(f"{name} must be plain numbers, but is {value!r}")
        value = value.eval()
    return as_vector(name, value).copy()


class Interpolated(BoundedContinuous):
    """A density that is linear between given points, and zero beyond them.

    Support: from the first of `x_points` to the last. Density::

        f(x) = interp(x, x_points, pdf_points) / trapezoid(pdf_points, x_points)

    Parameters
    ----------
    x_points : array_like of shape (n,)
        Increasing numbers, which are neither random nor `Data`.
    pdf_points : array_like of shape (n,)
        The density at each, up to a constant factor.

    Examples
    --------
    >>> import priory.pymc as pm
    >>> print(pm.icdf(pm.Interpolated.dist([0, 1, 3], [0, 5, 0]), 5 / 6).eval().round(3))
    2.0
    """

    @staticmethod
    def distribution_from(x_points: Operand, pdf_points: Operand) -> Distribution:
        points = _fixed_vector("x_points", x_points)
        heights = _fixed_vector("pdf_points", pdf_points)
        if points.size != heights.size:
            raise ValueError(f"x_points has {points.size} values, and pdf_points {heights.size}")
        if points.size < 2 or (np.diff(points) <= 0).any():
            raise ValueError(
                "x_points must be two or more increasing numbers; sort them, with no tie"
            )
        if heights.min() < 0 or not heights.any():
            raise ValueError(
                f"pdf_points runs from {heights.min():g} to {heights.max():g}; "
                "none may be negative, and one must be positive"
            )
        return interpolated.Interpolated(points, heights)
