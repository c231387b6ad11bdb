"""Gaussian processes as linear models in a fixed basis of waves.

Solin and Särkkä (2020), "Hilbert space methods for reduced-rank Gaussian process regression";
Riutort-Mayol and others (2023), "Practical Hilbert space approximate Bayesian Gaussian processes".
"""

import math
import operator
import warnings
from collections.abc import Sequence
from functools import reduce
from typing import Any, NoReturn

import numpy as np

from priory._base.alerts import PrioryWarning, warn
from priory._base.types import Floats
from priory._base.validation import as_choice, as_count, as_positive
from priory._distributions.base import as_real
from priory._graph.array import Expression, Operand, apply
from priory._graph.functions import maximum, sqrt, where
from priory._graph.ops import elementwise as el
from priory.pymc import distributions
from priory.pymc._model import Deterministic
from priory.pymc.gp._covariance import Covariance
from priory.pymc.gp._process import ZERO_MEAN, Base
from priory.pymc.gp._stationary import Periodic
from priory.pymc.gp.mean import Mean

__all__ = [
    "HSGP",
    "HSGPPeriodic",
    "approx_hsgp_hyperparams",
    "approx_hsgp_periodic_m",
    "calc_basis_periodic",
    "calc_eigenvalues",
    "calc_eigenvectors",
    "set_boundary",
]

Boundary = str | Sequence[str]

# For the conditions at a box's two ends: the half waves in the first function, and its kind.
_WAVES = {
    "dirichlet": (1.0, el.sin),
    "neumann": (0.0, el.cos),
    "dirichlet-neumann": (0.5, el.sin),
    "neumann-dirichlet": (0.5, el.cos),
}
# Riutort-Mayol and others' rules: the box for the longest length scale, the waves for the shortest.
_RULES = {"expquad": (3.2, 1.75), "matern52": (4.1, 2.65), "matern32": (4.5, 3.42)}
_PERIODIC_RULE = 1.86  # their 3.72, for a length scale that is half of theirs
_LEAST_MARGIN = 1.2  # of the box over the inputs, below which the walls distort the process
_LEAST_VARIANCE = np.finfo(float).tiny  # so that a square root keeps a finite gradient


def _conditions(boundary: Boundary, n_dims: int) -> list[str]:
    conditions = [boundary] * n_dims if isinstance(boundary, str) else list(boundary)
    if len(conditions) != n_dims:
        raise ValueError(f"boundary has {len(conditions)} entries, for {n_dims} active columns")
    return [as_choice("boundary", condition, _WAVES) for condition in conditions]


def set_boundary(X: Operand, c: Operand) -> Floats:
    """Return the half widths of a box round the inputs.

    Parameters
    ----------
    X : tensor_like of shape (n, columns)
        A row for each input.
    c : float
        How many times wider the box is than the inputs' range.

    Returns
    -------
    ndarray of shape (columns,)
        For today's data. It does not follow `set_data`.
    """
    inputs = as_real(X)
    half_widths = ((inputs.max(axis=0) - inputs.min(axis=0)) / 2 * c).eval()
    if np.any(half_widths <= 0):
        raise ValueError(f"the box has half widths {half_widths}; X must vary, or else pass L")
    return half_widths


def calc_eigenvalues(L: Any, m: Sequence[int], boundary: Boundary = "dirichlet") -> Any:
    """Return the squared frequency of each basis function in each column.

    These are the eigenvalues of the Laplacian on the box, column by column.

    Parameters
    ----------
    L : tensor_like of shape (columns,)
        The box's half width in each column.
    m : sequence of int
        The number of waves along each column.
    boundary : str or sequence of str, default "dirichlet"
        The condition at the box's walls, as for `HSGP`.

    Returns
    -------
    ndarray or Expression of shape (prod(m), columns)
        An expression if `L` is one.
    """
    firsts = [_WAVES[condition][0] for condition in _conditions(boundary, len(m))]
    orders = np.meshgrid(*(first + np.arange(n) for first, n in zip(firsts, m, strict=True)))
    half_widths = L if isinstance(L, Expression) else np.asarray(L)
    return (np.stack(orders, axis=-1).reshape(-1, len(m)) * (math.pi / 2) / half_widths) ** 2


def calc_eigenvectors(
    Xs: Operand, L: Operand, eigvals: Operand, m: Sequence[int], boundary: Boundary = "dirichlet"
) -> Expression:
    """Return each basis function at each input.

    Parameters
    ----------
    Xs : tensor_like of shape (n, columns)
        The inputs, less the box's centre.
    L : tensor_like of shape (columns,)
        The box's half width in each column.
    eigvals : tensor_like of shape (prod(m), columns)
        What `calc_eigenvalues` returned.
    m : sequence of int
        The number of waves along each column.
    boundary : str or sequence of str, default "dirichlet"
        The condition at the box's walls, as for `HSGP`.

    Returns
    -------
    Expression of shape (n, prod(m))
        A column for each function. The functions are orthonormal on the box.
    """
    inputs = as_real(Xs)
    half_widths = as_real(L)
    frequencies = sqrt(eigvals)
    waves = []
    for column, condition in enumerate(_conditions(boundary, len(m))):
        half_width = half_widths[column]
        frequency = frequencies[:, column]
        height = 1 / sqrt(half_width * where(frequency == 0, 2.0, 1.0))
        angles = (inputs[:, column, None] + half_width) * frequency
        waves.append(height * apply(_WAVES[condition][1], angles))
    return reduce(operator.mul, waves)


def calc_basis_periodic(Xs: Any, period: Any, m: int, tl: Any = np) -> tuple[Any, Any]:
    """Return the cosines and sines of the first `m` harmonics.

    Parameters
    ----------
    Xs : ndarray or Expression of shape (n, 1)
        A column of inputs.
    period : float or Expression
        That of the first harmonic after the constant.
    m : int
        The number of harmonics, the constant included.
    tl : module, default numpy
        Whose `cos` and `sin` are used.

    Returns
    -------
    cosines, sines : ndarray or Expression of shape (n, m)
        A column for each harmonic.
    """
    angles = Xs * (2 * math.pi / period) * np.arange(m)
    return tl.cos(angles), tl.sin(angles)


def approx_hsgp_hyperparams(
    x_range: Sequence[float], lengthscale_range: Sequence[float], cov_func: str
) -> tuple[int, float]:
    """Return the least `m` and `c` that suit a one-dimensional `HSGP`.

    The rules are those of Riutort-Mayol and others (2023).

    Parameters
    ----------
    x_range : (low, high)
        Of all inputs, those of predictions included.
    lengthscale_range : (low, high)
        The length scales that the posterior may reach.
    cov_func : {"expquad", "matern52", "matern32"}
        The kernel's name, in either case.

    Returns
    -------
    m : int
        The number of waves that resolves the shortest length scale.
    c : float
        How many times wider than the inputs the box must be for the longest.

    Examples
    --------
    >>> approx_hsgp_hyperparams([0, 10], [1, 5], "expquad")
    (28, 3.2)
    """
    for name, (low, high) in (("x_range", x_range), ("lengthscale_range", lengthscale_range)):
        if not low < high:
            raise ValueError(f"{name} must rise, and goes from {low} to {high}")
    for_box, for_waves = _RULES[as_choice("cov_func", cov_func.lower(), _RULES)]
    half_width = (x_range[1] - x_range[0]) / 2
    shortest = as_positive("the start of lengthscale_range", lengthscale_range[0])
    c = max(for_box * (lengthscale_range[1] / half_width), _LEAST_MARGIN)
    return int(for_waves * c / (shortest / half_width)), c


def approx_hsgp_periodic_m(lengthscale_min: float) -> int:
    """Return the least `m` that suits an `HSGPPeriodic` (Riutort-Mayol and others, 2023).

    Parameters
    ----------
    lengthscale_min : float
        The shortest length scale that the posterior may reach.

    Returns
    -------
    int
        The number of harmonics, the constant included.
    """
    return math.ceil(_PERIODIC_RULE / as_positive("lengthscale_min", lengthscale_min)) + 1


class _InBasis(Base):
    """The first inputs fix the basis, so that new data leave the coefficients' meaning alone."""

    cov_func: Covariance
    _X_center: Floats | None = None
    _weights: Expression | None = None  # of the basis functions, once `prior` has made them

    def __add__(self, other: Base) -> NoReturn:
        raise NotImplementedError("HSGPs cannot be added; add their kernels, or their values")

    def _centred(self, X: Operand) -> Expression:
        columns, _ = self.cov_func._slice(X)
        if self._X_center is None:
            self._X_center = (columns.max(axis=0) + columns.min(axis=0)).eval() / 2
        return columns - self._X_center

    def _basis(self, X: Operand) -> Expression:
        raise NotImplementedError

    def conditional(self, name: str, Xnew: Operand, dims: Any = None) -> Expression:
        """Add the values at `Xnew` to the model, from the coefficients of `prior`.

        Parameters
        ----------
        name : str
            What the result is called in the model.
        Xnew : tensor_like of shape (m, columns)
            A row for each new input.
        dims : str or sequence of str, optional
            The name of the result's axis.

        Returns
        -------
        Expression of shape (m,)
            A Deterministic, since the coefficients fix the whole function.
        """
        if self._weights is None:
            raise ValueError("the process has no coefficients yet; call prior(name, X) first")
        values = self._mean_at(Xnew) + self._basis(Xnew) @ self._weights
        return Deterministic(name, values, dims=dims)


def _coefficients(name: str, count: int, dims: Any, sigma: Operand = 1.0) -> Expression:
    return distributions.Normal(name, 0.0, sigma, shape=count, dims=dims)


class HSGP(_InBasis):
    """A stationary Gaussian process, as waves in a box round the inputs (Solin and Särkkä, 2020).

    The first inputs that it is given fix the box. `approx_hsgp_hyperparams` suggests `m` and `c`.

    Parameters
    ----------
    m : sequence of int
        The number of waves along each active column. The basis has their product.
    L : sequence of float, optional
        The box's half width in each active column.
    c : float, optional
        In place of `L`: how many times wider the box is than the first inputs.
    drop_first : bool, default False
        Whether to leave out the first wave, which is much like an intercept. It is deprecated. A
        string here is read as `parametrization`.
    parametrization : {"noncentered", "centered"}, default "noncentered"
        Whether the coefficients, ``NAME_hsgp_coeffs``, are standard normals or the waves' weights.
    boundary : str or sequence of str, default "dirichlet"
        At the box's walls the function is 0 ("dirichlet"), is flat ("neumann"), or is one at the
        lower wall and the other at the upper ("dirichlet-neumann", "neumann-dirichlet").
    mean_func : Mean, optional
        The prior mean, from `pm.gp.mean`; by default 0.
    cov_func : Covariance
        One that has a `power_spectral_density`.

    Examples
    --------
    >>> import priory.pymc as pm
    >>> gp = pm.gp.HSGP(m=[30], c=4, cov_func=pm.gp.cov.ExpQuad(1, ls=1))
    >>> basis, scales = gp.prior_linearized([[0], [2]])
    >>> ((basis * scales**2) @ basis.T).eval().round(3)
    array([[1.   , 0.135],
           [0.135, 1.   ]])
    """

    def __init__(
        self,
        m: Sequence[int],
        L: Sequence[float] | None = None,
        c: Operand | None = None,
        drop_first: bool | str = False,
        parametrization: str = "noncentered",
        *,
        boundary: Boundary = "dirichlet",
        mean_func: Mean = ZERO_MEAN,
        cov_func: Covariance,
    ) -> None:
        if not isinstance(cov_func, Covariance):
            raise TypeError(f"cov_func must be a stationary kernel, got {type(cov_func).__name__}")
        super().__init__(mean_func=mean_func, cov_func=cov_func)
        if (L is None) == (c is None):
            raise ValueError("HSGP needs exactly one of L and c")
        for name, value in (("m", m), ("L", L)):
            if value is not None and as_real(value).node.shape != (cov_func.n_dims,):
                raise ValueError(
                    f"{name} must be a sequence with an entry for each of the kernel's "
                    f"{cov_func.n_dims} active columns, got {value!r}"
                )
        if c is not None and np.any(as_real(c).eval() < _LEAST_MARGIN):
            warn(
                f"c={c} puts the box close to the inputs; use {_LEAST_MARGIN} or more",
                PrioryWarning,
            )
        if isinstance(drop_first, str):  # PyMC 6 has `parametrization` in this place
            parametrization = drop_first
            drop_first = False
        if drop_first:
            warnings.warn("drop_first= is deprecated in PyMC", DeprecationWarning, stacklevel=2)
        spelt = str(parametrization).lower().replace("-", "").replace("_", "")
        self._parametrization = as_choice("parametrization", spelt, ("noncentered", "centered"))
        self._boundary = _conditions(boundary, cov_func.n_dims)
        self._m = tuple(as_count("an entry of m", count) for count in m)
        self._m_star = self.n_basis_vectors = math.prod(self._m)
        self._kept = slice(1, None) if drop_first else slice(0, None)
        self._c = c
        self._L: Floats | None = None
        if L is not None:
            self.L = L

    @property
    def L(self) -> Expression:
        """The box's half width in each active column."""
        if self._L is None:
            raise RuntimeError("L follows from c and the inputs; call prior(name, X) first")
        return as_real(self._L)

    @L.setter
    def L(self, value: Operand) -> None:
        half_widths = as_real(value).eval()
        if np.any(half_widths <= 0):
            raise ValueError(f"L must be positive, got {half_widths}")
        self._L = half_widths

    def _eigenvalues(self) -> Expression:
        return as_real(calc_eigenvalues(self.L, self._m, self._boundary))

    def _basis(self, X: Operand) -> Expression:
        inputs = self._centred(X)
        if self._L is None and self._c is not None:
            self.L = set_boundary(inputs, self._c)
        if inputs.node.is_constant and np.any(abs(inputs.eval()) > self.L.eval()):
            warn(
                f"some inputs lie outside the HSGP's box, {self._X_center} ± {self._L}, where it "
                "only mirrors the inside; raise c or L",
                PrioryWarning,
            )
        basis = calc_eigenvectors(inputs, self.L, self._eigenvalues(), self._m, self._boundary)
        return basis[:, self._kept]

    def prior_linearized(self, X: Operand) -> tuple[Expression, Expression]:
        """Return the process as a linear model, and add nothing to the model.

        With standard normal `beta`, the process less its mean is ``basis @ (beta * scales)``.

        Parameters
        ----------
        X : tensor_like of shape (n, columns)
            A row for each input.

        Returns
        -------
        basis : Expression of shape (n, waves)
            Each wave at each input.
        scales : Expression of shape (waves,)
            The standard deviation of each wave's weight: the root of the spectral density.
        """
        basis = self._basis(X)
        variances = self.cov_func.power_spectral_density(sqrt(self._eigenvalues()))
        return basis, sqrt(maximum(variances, _LEAST_VARIANCE))[self._kept]

    def prior(
        self, name: str, X: Operand, dims: Any = None, hsgp_coeffs_dims: Any = None
    ) -> Expression:
        """Add the coefficients, ``NAME_hsgp_coeffs``, and the values at `X` to the model.

        Parameters
        ----------
        name : str
            What the result is called in the model.
        X : tensor_like of shape (n, columns)
            A row for each input.
        dims : str or sequence of str, optional
            The name of the result's axis.
        hsgp_coeffs_dims : str or sequence of str, optional
            The name of the coefficients' axis.

        Returns
        -------
        Expression of shape (n,)
            The process's values at `X`, as a Deterministic.
        """
        basis, scales = self.prior_linearized(X)
        label = f"{name}_hsgp_coeffs"
        count = scales.node.size
        if self._parametrization == "centered":
            self._beta = self._weights = _coefficients(label, count, hsgp_coeffs_dims, scales)
        else:
            self._beta = _coefficients(label, count, hsgp_coeffs_dims)
            self._weights = self._beta * scales
        self._sqrt_psd = scales
        self.f = Deterministic(name, self._mean_at(X) + basis @ self._weights, dims=dims)
        return self.f


class HSGPPeriodic(_InBasis):
    """A process with a `Periodic` kernel, as a Fourier series (Solin and Särkkä, 2014).

    Parameters
    ----------
    m : int
        The number of harmonics, the constant included. `approx_hsgp_periodic_m` suggests it.
    scale : tensor_like, default 1
        The process's standard deviation.
    mean_func : Mean, optional
        The prior mean, from `pm.gp.mean`; by default 0.
    cov_func : Periodic
        Of one active column, and not multiplied by anything.
    """

    cov_func: Periodic

    def __init__(
        self, m: int, scale: Operand = 1.0, *, mean_func: Mean = ZERO_MEAN, cov_func: Periodic
    ) -> None:
        if not isinstance(m, int | np.integer) or m < 1:
            raise ValueError(f"m must be one positive integer, got {m!r}")
        if not isinstance(cov_func, Periodic) or cov_func.n_dims != 1:
            raise ValueError(
                "cov_func must be a Periodic kernel of one column, with no factor; pass the "
                "process's standard deviation as scale="
            )
        super().__init__(mean_func=mean_func, cov_func=cov_func)
        self._m = int(m)
        self.scale = scale

    def _waves(self, X: Operand) -> tuple[Expression, Expression]:
        return calc_basis_periodic(self._centred(X), as_real(self.cov_func.period), self._m)

    def _basis(self, X: Operand) -> Expression:
        cosines, sines = self._waves(X)
        return as_real(np.concatenate([cosines, sines[:, 1:]], axis=1))

    def _scales(self) -> Expression:
        variances = self.cov_func.power_spectral_density_approx(np.arange(self._m))
        return sqrt(maximum(variances, _LEAST_VARIANCE)) * self.scale

    def prior_linearized(self, X: Operand) -> tuple[tuple[Expression, Expression], Expression]:
        """Return the process as a linear model, and add nothing to the model.

        Parameters
        ----------
        X : tensor_like of shape (n, columns)
            A row for each input.

        Returns
        -------
        waves : tuple of two Expressions of shape (n, m)
            The cosine and the sine of each harmonic at each input.
        scales : Expression of shape (m,)
            The standard deviation of the weight of each harmonic's cosine, and of its sine.
        """
        return self._waves(X), self._scales()

    def prior(
        self, name: str, X: Operand, dims: Any = None, hsgp_coeffs_dims: Any = None
    ) -> Expression:
        """Add the coefficients, ``NAME_hsgp_coeffs_``, and the values at `X` to the model.

        There are ``2 * m - 1``: those of the cosines, and then of the sines after the first.

        Parameters
        ----------
        name : str
            What the result is called in the model.
        X : tensor_like of shape (n, columns)
            A row for each input.
        dims : str or sequence of str, optional
            The name of the result's axis.
        hsgp_coeffs_dims : str or sequence of str, optional
            The name of the coefficients' axis.

        Returns
        -------
        Expression of shape (n,)
            The process's values at `X`, as a Deterministic.
        """
        harmonics = np.r_[: self._m, 1 : self._m]  # the cosines, and then the sines but sin(0)
        basis = self._basis(X)
        self._beta = _coefficients(f"{name}_hsgp_coeffs_", len(harmonics), hsgp_coeffs_dims)
        self._weights = self._beta * self._scales()[harmonics]
        self.f = Deterministic(name, self._mean_at(X) + basis @ self._weights, dims=dims)
        return self.f
