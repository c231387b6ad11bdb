"""PyMC's names and arguments for distributions on an interval."""

# Each distribution has arguments of its own.
# mypy: disable-error-code="override"

import numpy as np

from priory._base.types import Floats
from priory._base.validation import as_vector
from priory._distributions import continuous
from priory._distributions.base import Distribution, as_real
from priory._graph.array import Expression, Operand
from priory.pymc.distributions._arguments import Option, one_of, pair_from, scale_from
from priory.pymc.distributions.distribution import (
    BoundedContinuous,
    CircularContinuous,
    UnitContinuous,
)


class Uniform(BoundedContinuous):
    """A constant density between two ends.

    Parameters
    ----------
    name : str
    lower, upper : array_like, default 0 and 1
        The ends, which may be random.
    """

    @staticmethod
    def distribution_from(lower: Operand = 0, upper: Operand = 1) -> Distribution:
        return continuous.Uniform(as_real(lower), as_real(upper))


class Triangular(BoundedContinuous):
    """A density that rises in a straight line to its mode, and falls in another.

    Parameters
    ----------
    name : str
    lower, upper : array_like, default 0 and 1
        The ends.
    c : array_like, default 0.5
        The mode.
    """

    @staticmethod
    def distribution_from(lower: Operand = 0, upper: Operand = 1, c: Operand = 0.5) -> Distribution:
        return continuous.Triangular(as_real(lower), as_real(c), as_real(upper))


class TruncatedNormal(BoundedContinuous):
    """A normal distribution that is restricted to an interval.

    Parameters
    ----------
    name : str
    mu : array_like, default 0
        The mean before truncation.
    sigma : array_like, default 1
        The standard deviation before truncation. `sd` is another name for it.
    tau : array_like, optional
        The precision ``1 / sigma**2``, in place of `sigma`.
    lower, upper : array_like, optional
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
        return continuous.TruncatedNormal(
            as_real(mu),
            scale_from(sigma=sigma, tau=tau, sd=sd),
            as_real(-np.inf if lower is None else lower),
            as_real(np.inf if upper is None else upper),
        )


class Beta(UnitContinuous):
    """The beta distribution.

    Parameters
    ----------
    name : str
    alpha, beta : array_like
        The two shapes.
    mu : array_like, optional
        The mean. With `sigma` or `nu`, it takes the place of the shapes.
    sigma : array_like, optional
        The standard deviation. `sd` is another name for it.
    nu : array_like, optional
        The concentration ``alpha + beta``.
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
            return continuous.Beta(a, b)
        count = spread if name == "nu" else (a * (1 - a) / spread**2 - 1) * (spread > 0)
        return continuous.Beta(a * count, (1 - a) * count)


class Kumaraswamy(UnitContinuous):
    """The distribution on the unit interval whose survival function is ``(1 - x**a)**b``.

    Parameters
    ----------
    name : str
    a, b : array_like
        The two shapes.
    """

    @staticmethod
    def distribution_from(a: Operand, b: Operand) -> Distribution:
        return continuous.Kumaraswamy(as_real(a), as_real(b))


class LogitNormal(UnitContinuous):
    """A variable whose logit is normal.

    Parameters
    ----------
    name : str
    mu : array_like, default 0
        The logit's mean.
    sigma : array_like, default 1
        The logit's standard deviation. `sd` is another name for it.
    tau : array_like, optional
        The precision ``1 / sigma**2``, in place of `sigma`.
    """

    @staticmethod
    def distribution_from(
        mu: Operand = 0, sigma: Option = None, tau: Option = None, sd: Option = None
    ) -> Distribution:
        return continuous.LogitNormal(as_real(mu), scale_from(sigma=sigma, tau=tau, sd=sd))


class VonMises(CircularContinuous):
    """An angle from -pi to pi, whose log density is ``kappa * cos(x - mu)`` and a constant.

    Parameters
    ----------
    name : str
    mu : array_like, default 0
        The mean direction.
    kappa : array_like, default 1
        The concentration.
    """

    @staticmethod
    def distribution_from(mu: Operand = 0, kappa: Operand = 1) -> Distribution:
        return continuous.VonMises(as_real(mu), as_real(kappa))


def _fixed_vector(name: str, value: Operand) -> Floats:
    if isinstance(value, Expression):
        if value.follows_data or not value.node.is_constant:
            raise TypeError(f"{name} must be plain numbers, but is {value!r}")
        value = value.eval()
    return as_vector(name, value).copy()


class Interpolated(BoundedContinuous):
    """A density that is linear between given points, and zero beyond them.

    Parameters
    ----------
    name : str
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
        points, heights = (
            _fixed_vector("x_points", x_points),
            _fixed_vector("pdf_points", pdf_points),
        )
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
        return continuous.Interpolated(points, heights)
