"""Processes on a grid, whose covariance is a Kronecker product of one matrix for each axis."""

import math
import operator
from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any, NoReturn

from priory._base.types import Array
from priory._distributions.base import as_real
from priory._graph.array import Expression, Operand
from priory._graph.functions import maximum, sqrt
from priory.pymc import distributions
from priory.pymc._model import Model
from priory.pymc.gp import _matrices
from priory.pymc.gp._covariance import Covariance, Kron
from priory.pymc.gp._latent import named, sized
from priory.pymc.gp._marginal import gram, observations
from priory.pymc.gp._matrices import cholesky, grid, kron_apply, n_rows, plus_diagonal, solve_lower
from priory.pymc.gp._process import ZERO_MEAN, Base
from priory.pymc.gp.mean import Mean
from priory.pymc.gp.util import JITTER_DEFAULT, replace_with_values, stabilize


class _OnGrid(Base):
    def __init__(
        self, *, mean_func: Mean = ZERO_MEAN, cov_funcs: Covariance | Sequence[Covariance]
    ) -> None:
        self.cov_funcs = [cov_funcs] if isinstance(cov_funcs, Covariance) else list(cov_funcs)
        super().__init__(mean_func=mean_func, cov_func=Kron(self.cov_funcs))

    def __add__(self, other: Base) -> NoReturn:
        raise TypeError("the sum of Kronecker products is not one; use Latent or Marginal")

    def _covariances(self, Xs: Sequence[Operand]) -> list[Expression]:
        if len(Xs) != len(self.cov_funcs):
            raise ValueError(f"Xs has {len(Xs)} axes, and cov_funcs {len(self.cov_funcs)}")
        return [kernel(X) for kernel, X in zip(self.cov_funcs, Xs, strict=True)]


class LatentKron(_OnGrid):
    """`Latent` on a full grid, at the cost of factoring each axis alone (Saatçi, 2011).

    Parameters
    ----------
    mean_func : Mean, optional
        The prior mean, from `pm.gp.mean`; by default 0.
    cov_funcs : sequence of Covariance
        One for each axis of the grid. The process has their product.
    """

    _remembered = ("Xs", "f")

    def _factors(self, Xs: Sequence[Operand], jitter: float) -> list[Expression]:
        return [cholesky(stabilize(matrix, jitter)) for matrix in self._covariances(Xs)]

    def prior(
        self, name: str, Xs: Sequence[Operand], jitter: float = JITTER_DEFAULT, **kwargs: Any
    ) -> Expression:
        """Add the process's values on a grid to the model.

        Parameters
        ----------
        name : str
            What the result is called in the model.
        Xs : sequence of tensor_like
            The inputs along each axis, with a row for each. The grid has all n combinations of
            them, and its last axis changes fastest.
        jitter : float, default 1e-6
            Added to the diagonal of each covariance matrix, to keep it positive definite.
        **kwargs
            The keywords that all distributions share, such as `dims`.

        Returns
        -------
        Expression of shape (n,)
            A Deterministic of the standard normals ``NAME_rotated_``.
        """
        factors = self._factors(Xs, jitter)
        self.N = math.prod(map(n_rows, Xs))
        standard = distributions.Normal(f"{name}_rotated_", 0.0, 1.0, **sized(kwargs, self.N))
        values = self._mean_at(grid(Xs)) + kron_apply(operator.matmul, factors, standard)
        self.Xs = Xs
        self.f = named(name, values, kwargs)
        return self.f

    def conditional(
        self, name: str, Xnew: Operand, jitter: float = JITTER_DEFAULT, **kwargs: Any
    ) -> Expression:
        """Add the values at `Xnew` to the model, given those of `prior`.

        Parameters
        ----------
        name : str
            What the result is called in the model.
        Xnew : tensor_like of shape (m, columns)
            New inputs, with the columns of every axis. They need be no grid.
        jitter : float, default 1e-6
            Added to the diagonal of each covariance matrix, to keep it positive definite.
        **kwargs
            The keywords that all distributions share, such as `dims`.

        Returns
        -------
        MvNormal of shape (m,)
            Draw it with `sample_posterior_predictive`, after sampling the model.
        """
        _, (Xs, f) = self._recalled()
        X = grid(Xs)
        factors = self._factors(Xs, jitter)
        standard = kron_apply(solve_lower, factors, f - self._mean_at(X))
        weights = kron_apply(solve_lower, factors, self.cov_func(X, Xnew))
        mean = self._mean_at(Xnew) + standard @ weights
        covariance = stabilize(self.cov_func(Xnew) - gram(weights, diag=False), jitter)
        return distributions.MvNormal(name, mu=mean, cov=covariance, **kwargs)


class MarginalKron(_OnGrid):
    """`Marginal` on a full grid, at the cost of decomposing each axis alone (Saatçi, 2011).

    The noise must be white, with one standard deviation.

    Parameters
    ----------
    mean_func : Mean, optional
        The prior mean, from `pm.gp.mean`; by default 0.
    cov_funcs : sequence of Covariance
        One for each axis of the grid. The process has their product.
    """

    _remembered = ("Xs", "y", "sigma")
    _set_by = "marginal_likelihood"

    def marginal_likelihood(
        self,
        name: str,
        Xs: Sequence[Operand],
        y: Operand,
        sigma: Operand | None,
        is_observed: bool = True,
        **kwargs: Any,
    ) -> Expression:
        """Add observations on a grid to the model.

        Parameters
        ----------
        name : str
            What the result is called in the model.
        Xs : sequence of tensor_like
            The inputs along each axis, with a row for each. The grid has all n combinations of
            them, and its last axis changes fastest.
        y : tensor_like of shape (n,)
            The observation at each point of the grid.
        sigma : tensor_like or None
            The noise's standard deviation. None is no noise.
        is_observed : bool, default True
            If False, which is deprecated, the variable is free and does not hold `y`.
        **kwargs
            The keywords that all distributions share, such as `dims`.

        Returns
        -------
        KroneckerNormal
            The observed variable, in the shape of `y`.
        """
        covariances = self._covariances(Xs)
        self.Xs = Xs
        self.X = grid(Xs)
        self.y = y
        self.sigma = sigma
        observed = observations(y, n_rows(self.X), is_observed)
        return distributions.KroneckerNormal(
            name,
            mu=self._mean_at(self.X),
            covs=covariances,
            sigma=sigma,
            observed=observed,
            **kwargs,
        )

    def _predict_at(
        self, Xnew: Operand, diag: bool = False, pred_noise: bool = False
    ) -> tuple[Expression, Expression]:
        from priory._graph.special import eigh

        _, (Xs, y, sigma) = self._recalled()
        X = grid(Xs)
        noise = as_real(0.0 if sigma is None else sigma) ** 2
        spectra, bases = zip(*map(eigh, self._covariances(Xs)), strict=True)
        variances = reduce(lambda a, b: (a[:, None] * b).ravel(), spectra)
        scales = sqrt(maximum(variances, 0.0) + noise)
        rotations = [basis.T for basis in bases]
        standard = kron_apply(operator.matmul, rotations, as_real(y) - self._mean_at(X)) / scales
        weights = kron_apply(operator.matmul, rotations, self.cov_func(X, Xnew)) / scales[:, None]
        spread = self.cov_func(Xnew, diag=diag) - gram(weights, diag)
        if pred_noise:
            spread = spread + noise if diag else plus_diagonal(spread, noise)
        return self._mean_at(Xnew) + standard @ weights, spread

    def conditional(
        self, name: str, Xnew: Operand, pred_noise: bool = False, diag: bool = False, **kwargs: Any
    ) -> Expression:
        """Add the values at `Xnew` to the model, given the observations.

        Parameters
        ----------
        name : str
            What the result is called in the model.
        Xnew : tensor_like of shape (m, columns)
            New inputs, with the columns of every axis. They need be no grid.
        pred_noise : bool, default False
            Whether the new values include the noise, as new observations would.
        diag : bool, default False
            Whether to take the new values as independent, each with its own variance.
        **kwargs
            The keywords that all distributions share, such as `dims`.

        Returns
        -------
        MvNormal of shape (m,)
            Draw it with `sample_posterior_predictive`, after sampling the model.
        """
        mean, spread = self._predict_at(Xnew, diag, pred_noise)
        covariance = _matrices.diag(spread) if diag else spread
        if not pred_noise:
            covariance = stabilize(covariance)
        return distributions.MvNormal(name, mu=mean, cov=covariance, **kwargs)

    def predict(
        self,
        Xnew: Operand,
        point: Mapping[str, Any] | None = None,
        diag: bool = False,
        pred_noise: bool = False,
        model: Model | None = None,
    ) -> list[Array]:
        """Return the mean and covariance of `conditional`, as arrays, at one `point`.

        Parameters
        ----------
        Xnew : tensor_like of shape (m, columns)
            New inputs, with the columns of every axis. They need be no grid.
        point : mapping, optional
            The value of each free variable by name, as `find_MAP` returns them.
        diag : bool, default False
            Whether to return only the variances.
        pred_noise : bool, default False
            Whether the new values include the noise, as new observations would.
        model : Model, optional
            Ignored, since expressions know their variables.

        Returns
        -------
        mean : ndarray of shape (m,)
            At each new input.
        covariance : ndarray of shape (m, m), or (m,) with `diag`
            Between the new inputs.
        """
        return replace_with_values(self._predict_at(Xnew, diag, pred_noise), point, model)
