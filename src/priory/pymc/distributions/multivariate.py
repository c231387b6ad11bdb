"""PyMC's names and arguments for multivariate distributions."""

# Each distribution has arguments of its own.
# mypy: disable-error-code="override"

from priory._distributions import multivariate
from priory._distributions.base import Distribution, as_real
from priory._graph.array import Operand
from priory.pymc._variable import Variable
from priory.pymc.distributions._arguments import Option, one_of

__all__ = ["Dirichlet", "MvNormal"]


class Dirichlet(Variable):
    """K positive shares that add up to 1 along the last axis.

    Parameters
    ----------
    name : str
    a : array_like of shape (..., K)
        Positive concentrations. The mean is ``a / a.sum()``.

    Examples
    --------
    >>> import priory.pymc as pm
    >>> with pm.Model() as model:
    ...     _ = pm.Dirichlet("p", [1, 1, 1])
    >>> model.target().names, round(model.target().log_density([0.2, 0.3, 0.5]), 4)
    (('p[0]', 'p[1]', 'p[2]'), 0.6931)
    """

    @staticmethod
    def distribution_from(a: Operand) -> Distribution:
        return multivariate.Dirichlet(as_real(a))


class MvNormal(Variable):
    """A normal vector along the last axis. Pass one of `cov`, `tau` and `chol`.

    Parameters
    ----------
    name : str
    mu : array_like of shape (..., K), or a number
    cov, tau : array_like of shape (..., K, K)
        The covariance, or its inverse. Where it is not positive definite the density is zero.
    chol : array_like of shape (..., K, K)
        The covariance's Cholesky factor: triangular, with no zero on its diagonal.
    lower : bool
        Whether `chol` is the lower factor.

    Examples
    --------
    >>> import priory.pymc as pm
    >>> with pm.Model():
    ...     mu = pm.Flat("mu", shape=2)
    ...     _ = pm.MvNormal("y", mu, cov=[[1, 0.5], [0.5, 2]], observed=[[0, 1], [2, 5]])
    ...     print(pm.find_MAP()["mu"].round(3))
    [1. 3.]
    """

    @staticmethod
    def distribution_from(
        mu: Operand = 0,
        cov: Option = None,
        *,
        tau: Option = None,
        chol: Option = None,
        lower: bool = True,
    ) -> Distribution:
        name, matrix = one_of(cov=cov, tau=tau, chol=chol)
        if name == "chol":
            return multivariate.MvNormal(as_real(mu), matrix if lower else matrix.mT)
        kind = multivariate.MvNormal if name == "cov" else multivariate.PrecisionMvNormal
        return kind(as_real(mu), multivariate.cholesky_factor(matrix))
