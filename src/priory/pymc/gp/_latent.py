"""Processes whose values at the inputs are unknowns of the model."""

import warnings
from typing import Any, NoReturn

from priory._distributions.base import as_real
from priory._graph.array import Expression, Operand
from priory.pymc import distributions
from priory.pymc._model import Deterministic
from priory.pymc.gp._covariance import BaseCovariance
from priory.pymc.gp._matrices import cholesky, filled, n_rows, solve_lower
from priory.pymc.gp._process import ZERO_COVARIANCE, ZERO_MEAN, Base, Given
from priory.pymc.gp.mean import Mean
from priory.pymc.gp.util import JITTER_DEFAULT, stabilize


def sized(options: dict[str, Any], *shape: int) -> dict[str, Any]:
    """Return a variable's keywords, with a shape unless they state one."""
    is_stated = any(options.get(key) is not None for key in ("dims", "shape", "size"))
    return options if is_stated else options | {"shape": shape}


def named(name: str, value: Expression, options: dict[str, Any]) -> Expression:
    """Record a process's values, with the dims and the model of its standardised variable."""
    return Deterministic(name, value, model=options.get("model"), dims=options.get("dims"))


class Latent(Base):
    """A Gaussian process whose values can enter any likelihood.

    Parameters
    ----------
    mean_func : Mean, optional
    cov_func : covariance function

    Examples
    --------
    >>> import numpy as np
    >>> import priory.pymc as pm
    >>> with pm.Model() as model:
    ...     gp = pm.gp.Latent(cov_func=pm.gp.cov.Matern52(1, ls=pm.Gamma("ls", 2, 1)))
    ...     f = gp.prior("f", X=np.arange(4.0)[:, None])
    ...     _ = pm.Bernoulli("y", logit_p=f, observed=[0, 0, 1, 1])
    >>> [variable.name for variable in model.free_RVs]
    ['ls', 'f_rotated_']
    """

    _remembered = ("X", "f")

    def prior(
        self,
        name: str,
        X: Operand,
        n_outputs: int = 1,
        reparameterize: bool = True,
        jitter: float = JITTER_DEFAULT,
        **kwargs: Any,
    ) -> Expression:
        """Add the process's values at `X` to the model, and return them.

        Parameters
        ----------
        name : str
        X : array_like of shape (inputs, columns)
        n_outputs : int
            Above 1, the result has a row for each of that many independent functions.
        reparameterize : bool
            Whether the unknowns are standard normals, ``NAME_rotated_``, and not the values.
        jitter : float
            Added to the covariance's diagonal.
        **kwargs
            The variable's own keywords, such as `dims`.
        """
        mean, covariance = self._mean_at(X), stabilize(self.cov_func(X), jitter)
        shape = (n_outputs, n_rows(X)) if n_outputs > 1 else (n_rows(X),)
        f: Expression
        if reparameterize:
            standard = distributions.Normal(f"{name}_rotated_", 0.0, 1.0, **sized(kwargs, *shape))
            f = named(name, mean + (cholesky(covariance) @ standard.T).T, kwargs)
        else:
            f = distributions.MvNormal(name, mu=filled(mean, *shape), cov=covariance, **kwargs)
        self.X, self.f, self.n_outputs = X, f, n_outputs
        return f

    def _conditioned(
        self, Xnew: Operand, given: Given, jitter: float
    ) -> tuple[Expression, Expression, Expression]:
        """Return the mean and covariance at new inputs, and the standardised known values."""
        whole, (X, f) = self._recalled(given)
        factor = cholesky(stabilize(whole.cov_func(X), jitter))
        weights = solve_lower(factor, self.cov_func(X, Xnew))
        standard = solve_lower(factor, (as_real(f) - whole.mean_func(X)).T)
        covariance = stabilize(self.cov_func(Xnew) - weights.T @ weights, jitter)
        return self._mean_at(Xnew) + standard.T @ weights, covariance, standard

    def conditional(
        self,
        name: str,
        Xnew: Operand,
        given: Given = None,
        jitter: float = JITTER_DEFAULT,
        **kwargs: Any,
    ) -> Expression:
        """Add the values at `Xnew`, given those of `prior`, for `sample_posterior_predictive`.

        For one term of a sum, `given` holds the sum as ``"gp"``, and its ``"X"`` and ``"f"``.
        """
        mean, covariance, _ = self._conditioned(Xnew, given, jitter)
        return distributions.MvNormal(name, mu=mean, cov=covariance, **kwargs)


class TP(Latent):
    """A Student's t process (Shah, Wilson and Ghahramani 2014).

    Parameters
    ----------
    mean_func : Mean, optional
    scale_func : covariance function
        `cov_func` is its former name.
    nu : float or variable
        The degrees of freedom.
    """

    def __init__(
        self,
        *,
        mean_func: Mean = ZERO_MEAN,
        scale_func: BaseCovariance = ZERO_COVARIANCE,
        cov_func: BaseCovariance | None = None,
        nu: Operand | None = None,
    ) -> None:
        if nu is None:
            raise ValueError("TP needs nu, its degrees of freedom")
        if cov_func is not None:
            warnings.warn("cov_func= of TP is now scale_func=", FutureWarning, stacklevel=2)
        super().__init__(mean_func=mean_func, cov_func=scale_func if cov_func is None else cov_func)
        self.nu = nu

    def __add__(self, other: Base) -> NoReturn:
        raise TypeError("the sum of two t processes is not one; add their values instead")

    def prior(  # type: ignore[override]
        self,
        name: str,
        X: Operand,
        reparameterize: bool = True,
        jitter: float = JITTER_DEFAULT,
        **kwargs: Any,
    ) -> Expression:
        """Add the process's values at `X` to the model, and return them.

        With `reparameterize` they mix independent t variables, ``NAME_rotated_``, as in PyMC.
        Without it they are one multivariate t, whose entries share a scale.
        """
        mean, scale = self._mean_at(X), stabilize(self.cov_func(X), jitter)
        f: Expression
        if reparameterize:
            options = sized(kwargs, n_rows(X))
            standard = distributions.StudentT(f"{name}_rotated_", nu=self.nu, sigma=1.0, **options)
            f = named(name, mean + cholesky(scale) @ standard, kwargs)
        else:
            f = distributions.MvStudentT(name, nu=self.nu, mu=mean, scale=scale, **kwargs)
        self.X, self.f = X, f
        return f

    def conditional(  # type: ignore[override]
        self, name: str, Xnew: Operand, jitter: float = JITTER_DEFAULT, **kwargs: Any
    ) -> Expression:
        """Add the values at `Xnew`, given those of `prior`, for `sample_posterior_predictive`."""
        mean, covariance, standard = self._conditioned(Xnew, None, jitter)
        nu = as_real(self.nu)
        later_nu = nu + n_rows(self.X)
        widening = (nu + (standard**2).sum() - 2) / (later_nu - 2)
        scale = widening * covariance
        return distributions.MvStudentT(name, nu=later_nu, mu=mean, scale=scale, **kwargs)
