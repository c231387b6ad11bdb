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
        The prior mean, from `pm.gp.mean`; by default 0.
    cov_func : covariance function, optional
        The prior covariance, from `pm.gp.cov`; by default 0.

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
        """Add the process's values at `X` to the model.

        Parameters
        ----------
        name : str
            What the result is called in the model.
        X : tensor_like of shape (n, columns)
            A row for each input.
        n_outputs : int, default 1
            The number of independent functions, which share the mean and the covariance.
        reparameterize : bool, default True
            Whether the unknowns are standard normals, ``NAME_rotated_``, and not the values.
        jitter : float, default 1e-6
            Added to the diagonal of each covariance matrix, to keep it positive definite.
        **kwargs
            The keywords that all distributions share, such as `dims`.

        Returns
        -------
        Expression of shape (n,), or (n_outputs, n) for several
            A Deterministic with `reparameterize`, and otherwise an `MvNormal`.
        """
        mean = self._mean_at(X)
        covariance = stabilize(self.cov_func(X), jitter)
        shape = (n_outputs, n_rows(X)) if n_outputs > 1 else (n_rows(X),)
        f: Expression
        if reparameterize:
            standard = distributions.Normal(f"{name}_rotated_", 0.0, 1.0, **sized(kwargs, *shape))
            f = named(name, mean + (cholesky(covariance) @ standard.T).T, kwargs)
        else:
            f = distributions.MvNormal(name, mu=filled(mean, *shape), cov=covariance, **kwargs)
        self.X = X
        self.f = f
        self.n_outputs = n_outputs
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
        """Add the values at `Xnew` to the model, given those of `prior`.

        Parameters
        ----------
        name : str
            What the result is called in the model.
        Xnew : tensor_like of shape (m, columns)
            A row for each new input.
        given : mapping, optional
            The inputs ``"X"`` and values ``"f"`` to condition on, in place of those of `prior`. For
            one term of a sum, ``"gp"`` is the sum.
        jitter : float, default 1e-6
            Added to the diagonal of each covariance matrix, to keep it positive definite.
        **kwargs
            The keywords that all distributions share, such as `dims`.

        Returns
        -------
        MvNormal of shape (m,), or (n_outputs, m) for several
            Draw it with `sample_posterior_predictive`, after sampling the model.
        """
        mean, covariance, _ = self._conditioned(Xnew, given, jitter)
        return distributions.MvNormal(name, mu=mean, cov=covariance, **kwargs)


class TP(Latent):
    """A Student's t process (Shah, Wilson and Ghahramani, 2014).

    Parameters
    ----------
    mean_func : Mean, optional
        The prior mean, from `pm.gp.mean`; by default 0.
    scale_func : covariance function, optional
        It gives the scale matrix; by default 0.
    cov_func : covariance function, optional
        The former name of `scale_func`, which warns.
    nu : tensor_like
        The degrees of freedom. They must be passed.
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
        """Add the process's values at `X` to the model.

        Parameters
        ----------
        name : str
            What the result is called in the model.
        X : tensor_like of shape (n, columns)
            A row for each input.
        reparameterize : bool, default True
            If True, the values mix independent t variables, ``NAME_rotated_``, as in PyMC. If False
            they are one multivariate t, whose entries share a scale.
        jitter : float, default 1e-6
            Added to the diagonal of each covariance matrix, to keep it positive definite.
        **kwargs
            The keywords that all distributions share, such as `dims`.

        Returns
        -------
        Expression of shape (n,)
            A Deterministic with `reparameterize`, and otherwise an `MvStudentT`.
        """
        mean = self._mean_at(X)
        scale = stabilize(self.cov_func(X), jitter)
        f: Expression
        if reparameterize:
            options = sized(kwargs, n_rows(X))
            standard = distributions.StudentT(f"{name}_rotated_", nu=self.nu, sigma=1.0, **options)
            f = named(name, mean + cholesky(scale) @ standard, kwargs)
        else:
            f = distributions.MvStudentT(name, nu=self.nu, mu=mean, scale=scale, **kwargs)
        self.X = X
        self.f = f
        return f

    def conditional(  # type: ignore[override]
        self, name: str, Xnew: Operand, jitter: float = JITTER_DEFAULT, **kwargs: Any
    ) -> Expression:
        """Add the values at `Xnew` to the model, given those of `prior`.

        Parameters
        ----------
        name : str
            What the result is called in the model.
        Xnew : tensor_like of shape (m, columns)
            A row for each new input.
        jitter : float, default 1e-6
            Added to the diagonal of each covariance matrix, to keep it positive definite.
        **kwargs
            The keywords that all distributions share, such as `dims`.

        Returns
        -------
        MvStudentT of shape (m,)
            It has ``nu + n`` degrees of freedom, for the n inputs of `prior`.
        """
        mean, covariance, standard = self._conditioned(Xnew, None, jitter)
        nu = as_real(self.nu)
        later_nu = nu + n_rows(self.X)
        # The conditional of a t process (Shah, Wilson and Ghahramani, 2014).
        widening = (nu + (standard**2).sum() - 2) / (later_nu - 2)
        scale = widening * covariance
        return distributions.MvStudentT(name, nu=later_nu, mu=mean, scale=scale, **kwargs)
