"""Processes that are observed with normal noise, so that their values can be integrated out."""

import math
import warnings
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple, Self

from priory._base.types import Array
from priory._distributions.base import as_real
from priory._graph.array import Expression, Operand
from priory._graph.functions import log, maximum
from priory.pymc import distributions
from priory.pymc._model import Model, Potential
from priory.pymc.gp import _matrices
from priory.pymc.gp._covariance import BaseCovariance, WhiteNoise
from priory.pymc.gp._matrices import cholesky, filled, n_rows, plus_diagonal, solve_lower
from priory.pymc.gp._process import ZERO_COVARIANCE, ZERO_MEAN, Base, Given
from priory.pymc.gp.mean import Mean
from priory.pymc.gp.util import JITTER_DEFAULT, replace_with_values, stabilize

Noise = Operand | BaseCovariance


def _chosen_noise(sigma: Noise | None, noise: Noise | None) -> Noise:
    if sigma is not None and noise is None:
        return sigma
    if sigma is None and noise is not None:
        return noise
    raise ValueError("marginal_likelihood needs sigma=, or its former name noise=, and not both")


def _as_kernel(noise: Noise) -> BaseCovariance:
    return noise if isinstance(noise, BaseCovariance) else WhiteNoise(noise)


def observations(y: Operand, count: int, is_observed: bool) -> Operand | None:
    """Return what to pass as `observed`."""
    if not is_observed:
        warnings.warn(
            "is_observed= is deprecated; use a latent process", FutureWarning, stacklevel=3
        )
        return None
    shape = y.node.shape if isinstance(y, Expression) else getattr(y, "shape", None)
    if shape is not None and tuple(shape[-1:]) != (count,):
        raise ValueError(f"y has shape {shape}, and its last axis must have the {count} inputs")
    return y


class Marginal(Base):
    """A Gaussian process plus normal noise (Rasmussen and Williams, 2006, algorithm 2.1).

    The process's values are integrated out, so only the hyperparameters are sampled.

    Parameters
    ----------
    mean_func : Mean, optional
        The prior mean, from `pm.gp.mean`; by default 0.
    cov_func : covariance function, optional
        The prior covariance, from `pm.gp.cov`; by default 0.

    Examples
    --------
    >>> import priory.pymc as pm
    >>> with pm.Model():
    ...     gp = pm.gp.Marginal(cov_func=pm.gp.cov.ExpQuad(1, ls=1))
    ...     _ = gp.marginal_likelihood("y", X=[[0.0]], y=[2.0], sigma=1)
    ...     mean, variance = gp.predict([[0.0], [9.0]], diag=True)
    >>> mean.round(2), variance.round(2)
    (array([1., 0.]), array([0.5, 1. ]))
    """

    _remembered: ClassVar[tuple[str, ...]] = ("X", "y", "sigma")
    _set_by = "marginal_likelihood"

    def marginal_likelihood(
        self,
        name: str,
        X: Operand,
        y: Operand,
        sigma: Noise | None = None,
        jitter: float = JITTER_DEFAULT,
        is_observed: bool = True,
        *,
        noise: Noise | None = None,
        **kwargs: Any,
    ) -> Expression:
        """Add the observations to the model, as a multivariate normal.

        Parameters
        ----------
        name : str
            What the result is called in the model.
        X : tensor_like of shape (n, columns)
            A row for each input.
        y : tensor_like of shape (n,)
            The observation at each input.
        sigma : tensor_like or covariance function
            The noise's standard deviation, or its covariance.
        jitter : float, default 1e-6
            Added to the diagonal of each covariance matrix, to keep it positive definite.
        is_observed : bool, default True
            If False, which is deprecated, the variable is free and does not hold `y`.
        noise : tensor_like or covariance function, optional
            The former name of `sigma`.
        **kwargs
            The keywords that all distributions share, such as `dims`.

        Returns
        -------
        MvNormal
            The observed variable, in the shape of `y`.
        """
        noise_func = _as_kernel(_chosen_noise(sigma, noise))
        covariance = self.cov_func(X) + stabilize(noise_func(X), jitter)
        observed = observations(y, n_rows(X), is_observed)
        self.X = X
        self.y = y
        self.sigma: Noise = noise_func
        mean = self._mean_at(X)
        return distributions.MvNormal(name, mu=mean, cov=covariance, observed=observed, **kwargs)

    def _explained(
        self, Xnew: Operand, diag: bool, given: Given, jitter: float
    ) -> tuple[Expression, Expression, Noise]:
        """Return what the data add to the mean and take from the covariance, and the noise."""
        whole, (X, y, noise) = self._recalled(given)
        factor = cholesky(whole.cov_func(X) + stabilize(_as_kernel(noise)(X), jitter))
        weights = solve_lower(factor, self.cov_func(X, Xnew))
        standard = solve_lower(factor, (as_real(y) - whole.mean_func(X)).T)
        return standard.T @ weights, gram(weights, diag), noise

    def _predict_at(
        self,
        Xnew: Operand,
        diag: bool = False,
        pred_noise: bool = False,
        given: Given = None,
        jitter: float = JITTER_DEFAULT,
    ) -> tuple[Expression, Expression]:
        """Return what `predict` does, as expressions."""
        shift, explained, noise = self._explained(Xnew, diag, given, jitter)
        spread = self.cov_func(Xnew, diag=diag) - explained
        if pred_noise:
            spread = spread + _as_kernel(noise)(Xnew, diag=diag)
        elif not diag:
            spread = stabilize(spread, jitter)
        return self._mean_at(Xnew) + shift, spread

    def conditional(
        self,
        name: str,
        Xnew: Operand,
        pred_noise: bool = False,
        given: Given = None,
        jitter: float = JITTER_DEFAULT,
        **kwargs: Any,
    ) -> Expression:
        """Add the values at `Xnew` to the model, given the observations.

        Parameters
        ----------
        name : str
            What the result is called in the model.
        Xnew : tensor_like of shape (m, columns)
            A row for each new input.
        pred_noise : bool, default False
            Whether the new values include the noise, as new observations would.
        given : mapping, optional
            What to condition on, in place of what `marginal_likelihood` was passed: its ``"X"``,
            ``"y"`` and ``"sigma"``, and ``"Xu"`` if it has one. For one term of a sum, ``"gp"`` is
            the sum.
        jitter : float, default 1e-6
            Added to the diagonal of each covariance matrix, to keep it positive definite.
        **kwargs
            The keywords that all distributions share, such as `dims`.

        Returns
        -------
        MvNormal of shape (m,)
            Draw it with `sample_posterior_predictive`, after sampling the model.
        """
        mean, covariance = self._predict_at(Xnew, False, pred_noise, given, jitter)
        return distributions.MvNormal(name, mu=mean, cov=covariance, **kwargs)

    def predict(
        self,
        Xnew: Operand,
        point: Mapping[str, Any] | None = None,
        diag: bool = False,
        pred_noise: bool = False,
        given: Given = None,
        jitter: float = JITTER_DEFAULT,
        model: Model | None = None,
    ) -> list[Array]:
        """Return the mean and covariance of `conditional`, as arrays, at one `point`.

        Parameters
        ----------
        Xnew : tensor_like of shape (m, columns)
            A row for each new input.
        point : mapping, optional
            The value of each free variable by name, as `find_MAP` returns them.
        diag : bool, default False
            Whether to return only the variances.
        pred_noise : bool, default False
            Whether the new values include the noise, as new observations would.
        given : mapping, optional
            What to condition on, in place of what `marginal_likelihood` was passed: its ``"X"``,
            ``"y"`` and ``"sigma"``, and ``"Xu"`` if it has one. For one term of a sum, ``"gp"`` is
            the sum.
        jitter : float, default 1e-6
            Added to the diagonal of each covariance matrix, to keep it positive definite.
        model : Model, optional
            Ignored, since expressions know their variables.

        Returns
        -------
        mean : ndarray of shape (m,)
            At each new input.
        covariance : ndarray of shape (m, m), or (m,) with `diag`
            Between the new inputs.
        """
        moments = self._predict_at(Xnew, diag, pred_noise, given, jitter)
        return replace_with_values(moments, point, model)


def gram(columns: Expression, diag: bool) -> Expression:
    """Return the dot products of a matrix's columns, or only of each with itself."""
    return (columns**2).sum(axis=0) if diag else columns.T @ columns


class _Projection(NamedTuple):
    """The data, seen through the process's standardised values at the inducing points."""

    inducing_factor: Expression  # of the covariance of the values themselves
    precision_factor: Expression  # of the standardised values' posterior precision
    evidence: Expression  # their posterior mean, times that factor's transpose
    residuals: Expression
    variances: Expression  # of each observation, given the inducing values
    unexplained: Expression  # the process's variance at each input, given them


class MarginalApprox(Marginal):
    """`Marginal` through m inducing points, which costs ``n * m**2`` and not ``n**3``.

    Parameters
    ----------
    approx : {"VFE", "FITC", "DTC"}, default "VFE"
        The variational bound (Titsias, 2009), or the fully independent or the deterministic
        training conditional (Quiñonero-Candela and Rasmussen, 2005).
    mean_func : Mean, optional
        The prior mean, from `pm.gp.mean`; by default 0.
    cov_func : covariance function, optional
        The prior covariance, from `pm.gp.cov`; by default 0.
    """

    _remembered = ("X", "Xu", "y", "sigma")
    _available_approx = ("FITC", "VFE", "DTC")

    def __init__(
        self,
        approx: str = "VFE",
        *,
        mean_func: Mean = ZERO_MEAN,
        cov_func: BaseCovariance = ZERO_COVARIANCE,
    ) -> None:
        if approx not in self._available_approx:
            raise NotImplementedError(f"approx is {approx!r}; choose from {self._available_approx}")
        super().__init__(mean_func=mean_func, cov_func=cov_func)
        self.approx = approx

    def __add__(self, other: Base) -> Self:
        if isinstance(other, MarginalApprox) and other.approx != self.approx:
            raise TypeError(f"a {self.approx} process cannot be added to a {other.approx} one")
        return super().__add__(other)

    def _projected(
        self, whole: Base, X: Operand, Xu: Operand, y: Operand, sigma: Noise, jitter: float
    ) -> _Projection:
        if isinstance(sigma, BaseCovariance):
            raise TypeError("sigma of MarginalApprox must be a standard deviation, not a kernel")
        residuals = as_real(y) - whole.mean_func(X)
        if residuals.node.shape != (n_rows(X),):
            raise ValueError(f"y has shape {as_real(y).node.shape}, for {n_rows(X)} inputs")
        inducing_factor = cholesky(stabilize(whole.cov_func(Xu), jitter))
        loadings = solve_lower(inducing_factor, whole.cov_func(Xu, X))
        unexplained = whole.cov_func(X, diag=True) - gram(loadings, diag=True)
        variances = filled(as_real(sigma) ** 2, n_rows(X))
        if self.approx == "FITC":
            variances = variances + maximum(unexplained, 0.0)
        scaled = loadings * variances**-0.5
        precision_factor = cholesky(plus_diagonal(scaled @ scaled.T, 1.0))
        evidence = solve_lower(precision_factor, loadings @ (residuals / variances))
        return _Projection(
            inducing_factor, precision_factor, evidence, residuals, variances, unexplained
        )

    def marginal_likelihood(  # type: ignore[override]
        self,
        name: str,
        X: Operand,
        Xu: Operand,
        y: Operand,
        sigma: Operand | None = None,
        jitter: float = JITTER_DEFAULT,
        *,
        noise: Operand | None = None,
        **kwargs: Any,
    ) -> Expression:
        """Add the approximate log likelihood of the observations to the model.

        Parameters
        ----------
        name : str
            The potential is called ``marginalapprox_loglik_NAME``.
        X : tensor_like of shape (n, columns)
            A row for each input.
        Xu : tensor_like of shape (inducing, columns)
            The inducing points, which may be a variable.
        y : tensor_like of shape (n,)
            The observation at each input.
        sigma : tensor_like
            The noise's standard deviation. It cannot be a covariance function.
        jitter : float, default 1e-6
            Added to the diagonal of each covariance matrix, to keep it positive definite.
        noise : tensor_like, optional
            The former name of `sigma`.
        **kwargs
            Passed to `Potential`.

        Returns
        -------
        Expression
            The potential, which is a scalar.
        """
        chosen = _chosen_noise(sigma, noise)
        _, factor, evidence, residuals, variances, unexplained = self._projected(
            self, X, Xu, y, chosen, jitter
        )
        rows = log(2 * math.pi * variances) + residuals**2 / variances
        if self.approx == "VFE":
            rows = rows + unexplained / variances
        shared = 0.5 * (evidence**2).sum() - log(_matrices.diag(factor)).sum()
        self.X = X
        self.Xu = Xu
        self.y = y
        self.sigma = chosen
        return Potential(f"marginalapprox_loglik_{name}", shared - 0.5 * rows.sum(), **kwargs)

    def _explained(
        self, Xnew: Operand, diag: bool, given: Given, jitter: float
    ) -> tuple[Expression, Expression, Noise]:
        whole, (X, Xu, y, sigma) = self._recalled(given)
        projection = self._projected(whole, X, Xu, y, sigma, jitter)
        loadings = solve_lower(projection.inducing_factor, self.cov_func(Xu, Xnew))
        uncertain = solve_lower(projection.precision_factor, loadings)
        return projection.evidence @ uncertain, gram(loadings, diag) - gram(uncertain, diag), sigma


class MarginalSparse(MarginalApprox):
    """The former name of `MarginalApprox`, which warns.

    Parameters
    ----------
    approx : {"VFE", "FITC", "DTC"}, default "VFE"
        The variational bound (Titsias, 2009), or the fully independent or the deterministic
        training conditional (Quiñonero-Candela and Rasmussen, 2005).
    mean_func : Mean, optional
        The prior mean, from `pm.gp.mean`; by default 0.
    cov_func : covariance function, optional
        The prior covariance, from `pm.gp.cov`; by default 0.
    """

    def __init__(
        self,
        approx: str = "VFE",
        *,
        mean_func: Mean = ZERO_MEAN,
        cov_func: BaseCovariance = ZERO_COVARIANCE,
    ) -> None:
        warnings.warn("MarginalSparse is now MarginalApprox", FutureWarning, stacklevel=2)
        super().__init__(approx, mean_func=mean_func, cov_func=cov_func)
