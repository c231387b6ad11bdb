"""Covariance functions of the difference between two inputs.

The formulas and spectral densities are in Rasmussen and Williams (2006), section 4.2.
"""

import math
from typing import Any

import numpy as np

from priory._distributions.base import as_real
from priory._graph.array import Expression, Operand, apply
from priory._graph.functions import exp, gammaln, log, logsumexp, maximum, sqrt, where
from priory._graph.ops import elementwise as el
from priory.pymc.gp._covariance import Covariance, Dims
from priory.pymc.gp._matrices import filled, n_rows, root, square_distances, square_sines

# The integrand of a Bessel function is followed until it falls by exp(-40), below a float's digits.
_BESSEL_DROP = 40.0
_BESSEL_POINTS = 160  # they keep twelve digits for any argument above 1e-8


class Stationary(Covariance):
    """A function of distance in length scales. A subclass defines `full_from_distance` or `full`.

    Parameters
    ----------
    input_dim : int
        The number of columns that the inputs have.
    ls, ls_inv : tensor_like
        The length scale or its inverse: a number, or one for each active column. Pass one.
    active_dims : sequence of int, optional
        The columns that are used; by default, all.
    """

    def __init__(
        self,
        input_dim: int,
        ls: Operand | None = None,
        ls_inv: Operand | None = None,
        active_dims: Dims = None,
    ) -> None:
        super().__init__(input_dim, active_dims)
        if ls is not None and ls_inv is None:
            self.ls = as_real(ls)
        elif ls is None and ls_inv is not None:
            self.ls = 1.0 / as_real(ls_inv)
        else:
            raise ValueError(f"{type(self).__name__} needs exactly one of ls and ls_inv")

    def square_dist(self, X: Operand, Xs: Operand | None = None) -> Expression:
        """Return the squared distances between inputs, in length scales.

        Parameters
        ----------
        X : tensor_like of shape (n, n_dims)
            Inputs, with the active columns alone.
        Xs : tensor_like of shape (m, n_dims), optional
            Other such inputs; by default, `X`.

        Returns
        -------
        Expression of shape (n, m)
            From each row of `X` to each of `Xs`.
        """
        return square_distances(X, Xs, self.ls)

    def euclidean_dist(self, X: Operand, Xs: Operand | None = None) -> Expression:
        """Return the distances between inputs, in length scales.

        A distance of 0 comes out as 1e-6, so that the square root has a finite gradient.

        Parameters
        ----------
        X : tensor_like of shape (n, n_dims)
            Inputs, with the active columns alone.
        Xs : tensor_like of shape (m, n_dims), optional
            Other such inputs; by default, `X`.

        Returns
        -------
        Expression of shape (n, m)
            From each row of `X` to each of `Xs`.
        """
        return self._sqrt(self.square_dist(X, Xs))

    def _sqrt(self, r2: Operand) -> Expression:
        return root(r2)

    def _distance(self, dist: Operand, squared: bool) -> Expression:
        return self._sqrt(dist) if squared else as_real(dist)

    def diag(self, X: Operand) -> Expression:
        return filled(1.0, n_rows(X))

    def full(self, X: Operand, Xs: Operand | None = None) -> Expression:
        return self.full_from_distance(self.square_dist(*self._slice(X, Xs)), squared=True)

    def full_from_distance(self, dist: Operand, squared: bool = False) -> Expression:
        """Return the covariance at given distances.

        Parameters
        ----------
        dist : tensor_like
            Distances in length scales.
        squared : bool, default False
            Whether `dist` holds their squares.

        Returns
        -------
        Expression
            In the shape of `dist`.
        """
        raise NotImplementedError(f"{type(self).__name__} does not define full_from_distance")

    def power_spectral_density(self, omega: Operand) -> Expression:
        raise NotImplementedError(
            f"{type(self).__name__} has no spectral density; ExpQuad, RatQuad and the Matérns do"
        )

    def _scaled_frequencies(self, omega: Operand) -> tuple[Expression, Expression]:
        """Return each squared frequency, times the length scales, and those scales' product."""
        scales = filled(self.ls, self.n_dims)
        return as_real(omega) ** 2 @ scales**2, scales.prod()

    def _matern_spectrum(self, omega: Operand, order: float) -> Expression:
        squares, volume = self._scaled_frequencies(omega)
        power = order + self.n_dims / 2
        height = (4 * math.pi) ** (self.n_dims / 2) * (2 * order) ** order
        height *= math.gamma(power) / math.gamma(order)
        return height * volume * (2 * order + squares) ** -power


def _squared(dist: Operand, squared: bool) -> Expression:
    return as_real(dist) if squared else as_real(dist) ** 2


class ExpQuad(Stationary):
    """The squared exponential kernel, ``exp(-r**2 / 2)`` at a distance of r length scales.

    Its functions have derivatives of every order.

    Examples
    --------
    >>> import priory.pymc as pm
    >>> (4 * pm.gp.cov.ExpQuad(1, ls=2))([[0], [2]]).eval().round(3)
    array([[4.   , 2.426],
           [2.426, 4.   ]])
    """

    def full_from_distance(self, dist: Operand, squared: bool = False) -> Expression:
        return exp(-0.5 * _squared(dist, squared))

    def power_spectral_density(self, omega: Operand) -> Expression:
        squares, volume = self._scaled_frequencies(omega)
        return (2 * math.pi) ** (self.n_dims / 2) * volume * exp(-0.5 * squares)


def _log_bessel_k(order: Expression, z: Expression) -> Expression:
    """Return the log of half the integral of ``exp(order t - z cosh t)``, by trapezoids.

    For such an integrand their error falls geometrically (Trefethen and Weideman, 2014).
    """
    order = abs(order)
    curvature = sqrt(z**2 + order**2)
    peak = apply(el.arcsinh, order / z)
    above = apply(el.arccosh, 1 + _BESSEL_DROP / curvature)
    below = apply(el.arccosh, 1 + _BESSEL_DROP * (curvature + order) / z**2)
    by_slope = _BESSEL_DROP / order + sqrt(2 * _BESSEL_DROP / order)
    below = where(by_slope < below, by_slope, below)
    step = (below + above) / (_BESSEL_POINTS - 1)
    t = (peak - below)[..., None] + step[..., None] * np.arange(_BESSEL_POINTS)
    return logsumexp(order * t - z[..., None] * apply(el.cosh, t), -1) + log(step / 2)


class RatQuad(Stationary):
    """The rational quadratic kernel, a mixture of `ExpQuad` over length scales.

    At a distance of r length scales it is ``(1 + r**2 / (2 * alpha))**-alpha``.

    Parameters
    ----------
    input_dim : int
        The number of columns that the inputs have.
    alpha : tensor_like
        Positive. The larger it is, the nearer the kernel is to `ExpQuad`.
    ls, ls_inv : tensor_like
        The length scale or its inverse: a number, or one for each active column. Pass one.
    active_dims : sequence of int, optional
        The columns that are used; by default, all.
    """

    def __init__(
        self,
        input_dim: int,
        alpha: Operand,
        ls: Operand | None = None,
        ls_inv: Operand | None = None,
        active_dims: Dims = None,
    ) -> None:
        super().__init__(input_dim, ls, ls_inv, active_dims)
        self.alpha = alpha

    def full_from_distance(self, dist: Operand, squared: bool = False) -> Expression:
        alpha = as_real(self.alpha)
        return exp(-alpha * apply(el.log1p, _squared(dist, squared) * (0.5 / alpha)))

    def power_spectral_density(self, omega: Operand) -> Expression:
        squares, volume = self._scaled_frequencies(omega)
        alpha = as_real(self.alpha)
        order = alpha - self.n_dims / 2
        z = sqrt(2 * alpha * where(squares > 0, squares, 1.0))
        at_zero = where(order > 0, gammaln(order), np.inf)
        elsewhere = math.log(2) + order * log(z / 2) + _log_bessel_k(order, z)
        log_height = self.n_dims / 2 * log(2 * math.pi * alpha) - gammaln(alpha)
        return volume * exp(log_height + where(squares > 0, elsewhere, at_zero))


class Matern52(Stationary):
    """The Matérn kernel of order 5/2, whose functions have two derivatives.

    At a distance of r length scales it is ``(1 + s + s**2 / 3) * exp(-s)``, where
    ``s = sqrt(5) * r``.
    """

    def full_from_distance(self, dist: Operand, squared: bool = False) -> Expression:
        s = math.sqrt(5) * self._distance(dist, squared)
        return (1 + s * (1 + s * (1 / 3))) * exp(-s)

    def power_spectral_density(self, omega: Operand) -> Expression:
        return self._matern_spectrum(omega, 2.5)


class Matern32(Stationary):
    """The Matérn kernel of order 3/2, whose functions have one derivative.

    At a distance of r length scales it is ``(1 + s) * exp(-s)``, where ``s = sqrt(3) * r``.
    """

    def full_from_distance(self, dist: Operand, squared: bool = False) -> Expression:
        s = math.sqrt(3) * self._distance(dist, squared)
        return (1 + s) * exp(-s)

    def power_spectral_density(self, omega: Operand) -> Expression:
        return self._matern_spectrum(omega, 1.5)


class Matern12(Stationary):
    """The Matérn kernel of order 1/2, ``exp(-r)`` at a distance of r length scales.

    Its functions are continuous, and have no derivative.
    """

    def full_from_distance(self, dist: Operand, squared: bool = False) -> Expression:
        return exp(-self._distance(dist, squared))

    def power_spectral_density(self, omega: Operand) -> Expression:
        return self._matern_spectrum(omega, 0.5)


class Exponential(Stationary):
    """The kernel ``exp(-r / 2)`` at a distance of r length scales: `Matern12` with twice `ls`."""

    def full_from_distance(self, dist: Operand, squared: bool = False) -> Expression:
        return exp(-0.5 * self._distance(dist, squared))


class Cosine(Stationary):
    """The kernel ``cos(2 * pi * r)`` at a distance of r length scales, so `ls` is the period."""

    def full_from_distance(self, dist: Operand, squared: bool = False) -> Expression:
        return apply(el.cos, 2 * math.pi * self._distance(dist, squared))


class Periodic(Stationary):
    """The kernel ``exp(-sin(pi * (x - x') / period)**2 / (2 * ls**2))`` (MacKay, 1998).

    Its length scale is half of that in the common form, which has ``2 / ls**2``.

    Parameters
    ----------
    input_dim : int
        The number of columns that the inputs have.
    period : tensor_like
        After which the function repeats: a number, or one for each active column.
    ls, ls_inv : tensor_like
        The length scale or its inverse: a number, or one for each active column. Pass one.
    active_dims : sequence of int, optional
        The columns that are used; by default, all.
    """

    def __init__(
        self,
        input_dim: int,
        period: Operand,
        ls: Operand | None = None,
        ls_inv: Operand | None = None,
        active_dims: Dims = None,
    ) -> None:
        super().__init__(input_dim, ls, ls_inv, active_dims)
        self.period = period

    def full(self, X: Operand, Xs: Operand | None = None) -> Expression:
        sines = square_sines(*self._slice(X, Xs), self.period, self.ls)
        return self.full_from_distance(sines, squared=True)

    def full_from_distance(self, dist: Operand, squared: bool = False) -> Expression:
        return exp(-0.5 * _squared(dist, squared))

    def power_spectral_density_approx(self, J: Operand) -> Expression:
        """Return the variance of each harmonic in the kernel's cosine series.

        The series is that of Solin and Särkkä (2014). All its variances add up to 1.

        Parameters
        ----------
        J : tensor_like of int
            The numbers of the harmonics, of which 0 is the constant.

        Returns
        -------
        Expression
            In the shape of `J`.
        """
        from priory._graph.special import log_bessel_i

        harmonics = as_real(J)
        concentration = 0.25 / self.ls**2
        scaled = exp(log_bessel_i(harmonics, concentration) - concentration)
        return where(harmonics > 0, 2.0, 1.0) * scaled


class WrappedPeriodic(Covariance):
    """A stationary kernel made periodic, as `Periodic` is made from `ExpQuad`.

    Parameters
    ----------
    cov_func : Stationary
        It gives the columns, the length scales, and the covariance at each distance.
    period : tensor_like
        After which the function repeats: a number, or one for each active column.
    """

    def __init__(self, cov_func: Stationary, period: Operand) -> None:
        if not isinstance(cov_func, Stationary):
            raise TypeError(f"cov_func must be a Stationary kernel, got {type(cov_func).__name__}")
        super().__init__(cov_func.input_dim, cov_func.active_dims)
        self.cov_func = cov_func
        self.period = period

    def diag(self, X: Operand) -> Expression:
        return filled(1.0, n_rows(X))

    def full(self, X: Operand, Xs: Operand | None = None) -> Expression:
        sines = square_sines(*self._slice(X, Xs), self.period, self.cov_func.ls)
        return self.cov_func.full_from_distance(sines, squared=True)


class Circular(Covariance):
    """A kernel on a circle (Padonou and Roustant, 2016).

    It is ``(1 + tau * t) * (1 - t)**tau``, where t is the distance round in half periods.

    Parameters
    ----------
    input_dim : int
        The number of columns that the inputs have.
    period : tensor_like
        The circle's circumference.
    tau : tensor_like, default 4
        At least 4. The larger it is, the faster the covariance falls.
    active_dims : sequence of int, optional
        The one column that is used. It is needed if there are several.
    """

    def __init__(
        self, input_dim: int, period: Operand, tau: Operand = 4, active_dims: Dims = None
    ) -> None:
        super().__init__(input_dim, active_dims)
        if self.n_dims != 1:
            raise ValueError(f"Circular takes one active column, not {self.n_dims}")
        self.c = as_real(period) / 2
        self.tau = tau

    def dist(self, X: Operand, Xs: Any = None) -> Expression:
        """Return the shorter way round the circle between each pair of inputs.

        Parameters
        ----------
        X : tensor_like of shape (n, 1)
            Places on the circle.
        Xs : tensor_like of shape (m, 1), optional
            Other places; by default, `X`.

        Returns
        -------
        Expression of shape (n, m)
            From 0 to half the period.
        """
        gaps = as_real(X) - as_real(X if Xs is None else Xs).T
        return abs((gaps + self.c) % (2 * self.c) - self.c)

    def weinland(self, t: Operand) -> Expression:
        """Return the covariance at distances round the circle, which is a Wendland function.

        Parameters
        ----------
        t : tensor_like
            Distances, in the units of the inputs.

        Returns
        -------
        Expression
            In the shape of `t`.
        """
        share = as_real(t) / self.c
        return (1 + share * self.tau) * maximum(1 - share, 0.0) ** self.tau

    def diag(self, X: Operand) -> Expression:
        return filled(1.0, n_rows(X))

    def full(self, X: Operand, Xs: Operand | None = None) -> Expression:
        return self.weinland(self.dist(*self._slice(X, Xs)))
