"""PyMC's names and arguments for multivariate distributions."""

# Each distribution has arguments of its own.
# mypy: disable-error-code="override"

from collections.abc import Sequence
from typing import Any

import numpy as np

from priory._base.alerts import PrioryWarning, warn
from priory._base.validation import as_count
from priory._distributions import multivariate, shares, spatial, structured
from priory._distributions.base import Distribution, as_real
from priory._graph.array import Expression, Operand, as_expression
from priory._graph.functions import zeros
from priory.pymc._model import Deterministic
from priory.pymc._random import Lengths
from priory.pymc.distributions._arguments import Option, one_of
from priory.pymc.distributions._covariance import LKJCholeskyCov, LKJCorr, Wishart, WishartBartlett
from priory.pymc.distributions._nested import last_lengths
from priory.pymc.distributions.distribution import Continuous, Discrete

__all__ = [
    "CAR",
    "ICAR",
    "Dirichlet",
    "DirichletMultinomial",
    "KroneckerNormal",
    "LKJCholeskyCov",
    "LKJCorr",
    "MatrixNormal",
    "Multinomial",
    "MvNormal",
    "MvStudentT",
    "OrderedMultinomial",
    "StickBreakingWeights",
    "Wishart",
    "WishartBartlett",
    "ZeroSumNormal",
]

_METHODS = ("cholesky", "svd", "eigh")


def _check_method(method: str) -> None:
    if method not in _METHODS:
        raise ValueError(f"method must be one of {_METHODS}, got {method!r}")


def _normal(mu: Operand, lower: bool, method: str, **matrices: Option) -> multivariate.MvNormal:
    _check_method(method)
    name, matrix = one_of(**matrices)
    multivariate.check_square(name, matrix.node.shape)
    if name == "chol":
        return multivariate.MvNormal(as_real(mu), matrix if lower else matrix.mT)
    if name == "tau":
        return multivariate.PrecisionMvNormal(as_real(mu), multivariate.cholesky_factor(matrix))
    return multivariate.CovarianceMvNormal(as_real(mu), multivariate.as_covariance(matrix))


class Dirichlet(Continuous):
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


class MvNormal(Continuous):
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
    method : {"cholesky", "svd", "eigh"}
        It makes no difference: draws use an eigendecomposition where the covariance is singular.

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
        method: str = "cholesky",
    ) -> Distribution:
        return _normal(mu, lower, method, cov=cov, tau=tau, chol=chol)


class MvStudentT(Continuous):
    """A Student t vector along the last axis. Pass one of `scale`, `tau` and `chol`.

    Parameters
    ----------
    name : str
    nu : array_like
        The degrees of freedom.
    mu : array_like of shape (..., K), or a number
    scale, Sigma, cov : array_like of shape (..., K, K)
        Three names for the scale matrix. The covariance is ``scale * nu / (nu - 2)``.
    tau, chol, lower, method
        As for `MvNormal`.
    """

    @staticmethod
    def distribution_from(
        nu: Operand,
        *,
        Sigma: Option = None,
        mu: Operand = 0,
        scale: Option = None,
        tau: Option = None,
        chol: Option = None,
        lower: bool = True,
        cov: Option = None,
        method: str = "cholesky",
    ) -> Distribution:
        normal = _normal(mu, lower, method, scale=scale, Sigma=Sigma, cov=cov, tau=tau, chol=chol)
        return multivariate.MvStudentT(nu, normal)


class Multinomial(Discrete):
    """How many of `n` trials fall in each of K categories, along the last axis.

    Parameters
    ----------
    name : str
    n : array_like
    p : array_like of shape (..., K)
        Probabilities. Plain numbers that do not add up to 1 are rescaled, with a warning.

    Examples
    --------
    >>> import priory.pymc as pm
    >>> print(pm.math.exp(pm.logp(pm.Multinomial.dist(2, [0.5, 0.5]), [1, 1])).eval().round(3))
    0.5
    """

    @staticmethod
    def distribution_from(n: Operand, p: Operand) -> Distribution:
        p = as_real(p)
        if p.ndim and p.node.is_constant and not p.follows_data:
            numbers = p.eval()
            totals = numbers.sum(axis=-1, keepdims=True)
            if (numbers < 0).any() or not totals.all():
                raise ValueError(f"p must be probabilities, got {numbers}")
            if not np.allclose(totals, 1):
                warn("a Multinomial's p does not add up to 1, and was rescaled", PrioryWarning)
                p = p / totals
        return shares.Multinomial(as_real(n), p)


class DirichletMultinomial(Discrete):
    """A `Multinomial` of `n` trials, whose probabilities are a `Dirichlet` of `a`."""

    @staticmethod
    def distribution_from(n: Operand, a: Operand) -> Distribution:
        return shares.DirichletMultinomial(as_real(n), as_real(a))


class OrderedMultinomial(Discrete):
    """The counts of `n` draws of an ordered logistic variable.

    Parameters
    ----------
    name : str
    eta : array_like
        The predictor.
    cutpoints : array_like of shape (..., K - 1)
        The boundaries between the categories, in ascending order.
    n : array_like
    compute_p : bool
        Whether the categories' probabilities are the Deterministic ``NAME_probs``.
    """

    def __init__(self, name: str, *args: Any, compute_p: bool = True, **options: Any) -> None:
        super().__init__(name, *args, **options)
        if compute_p:
            probabilities = self.distribution.parameters[1]
            if self.dims is not None:
                probabilities = probabilities + zeros(self.shape)
            Deterministic(f"{name}_probs", probabilities, options.get("model"), self.dims)

    @staticmethod
    def distribution_from(
        eta: Operand, cutpoints: Operand, n: Operand, *, compute_p: bool = True
    ) -> Distribution:
        p = shares.ordinal_probabilities(as_real(eta), as_real(cutpoints))
        return shares.Multinomial(as_real(n), p)


class StickBreakingWeights(Continuous):
    """The K + 1 pieces of a stick, of which each of K breaks takes a Beta(1, `alpha`) share."""

    @staticmethod
    def distribution_from(alpha: Operand, K: Operand) -> Distribution:
        n_breaks = as_expression(K)
        if n_breaks.ndim:
            raise ValueError(f"K must be one number, and has shape {n_breaks.node.shape}")
        return shares.StickBreakingWeights(as_real(alpha), zeros(n_breaks + 1))


class ZeroSumNormal(Continuous):
    """Independent normals of mean 0, given that they add up to zero along each of the last axes.

    Parameters
    ----------
    name : str
    sigma : array_like
        Their standard deviation before the constraint. It cannot vary along those axes.
    n_zerosum_axes : int, optional
        How many last axes add up to zero; by default 1.
    support_shape : tuple of int, optional
        Their lengths, if `shape`, `dims` and `observed` do not give them.

    Examples
    --------
    >>> import priory.pymc as pm
    >>> draws = pm.draw(pm.ZeroSumNormal.dist(shape=(3, 4), n_zerosum_axes=2), random_seed=0)
    >>> bool(abs(draws.sum(axis=0)).max() < 1e-12)
    True
    """

    @staticmethod
    def distribution_from(
        sigma: Operand = 1.0,
        n_zerosum_axes: int | None = None,
        support_shape: Any = None,
        *,
        zerosum_axes: int | None = None,
        shape: Lengths = None,
    ) -> Distribution:
        if zerosum_axes is not None and n_zerosum_axes is not None:
            raise ValueError("zerosum_axes is an older name for n_zerosum_axes; pass one")
        given = zerosum_axes if n_zerosum_axes is None else n_zerosum_axes
        n_axes = 1 if given is None else as_count("n_zerosum_axes", given)
        if support_shape is None:
            support_shape = last_lengths(shape, n_axes, "support_shape")
        event = zeros(support_shape)
        if event.ndim != n_axes:
            raise ValueError(f"support_shape is {event.node.shape}, and n_zerosum_axes {n_axes}")
        return structured.ZeroSumNormal(as_real(sigma), event)


def _factor(**matrices: Option) -> Expression:
    name, matrix = one_of(**matrices)
    multivariate.check_square(name, matrix.node.shape)
    return multivariate.cholesky_factor(matrix) if name.endswith("cov") else matrix


class MatrixNormal(Continuous):
    """A normal matrix whose covariance is the Kronecker product of its rows' and its columns'.

    Parameters
    ----------
    name : str
    mu : array_like
        It broadcasts to (..., M, N).
    rowcov, rowchol : array_like of shape (..., M, M)
        The covariance among rows, or its lower Cholesky factor. Pass one.
    colcov, colchol : array_like of shape (..., N, N)
        The same among columns.
    """

    @staticmethod
    def distribution_from(
        mu: Operand,
        rowcov: Option = None,
        rowchol: Option = None,
        colcov: Option = None,
        colchol: Option = None,
    ) -> Distribution:
        rows = _factor(rowcov=rowcov, rowchol=rowchol)
        return structured.MatrixNormal(as_real(mu), rows, _factor(colcov=colcov, colchol=colchol))


class KroneckerNormal(Continuous):
    """A normal vector whose covariance is a Kronecker product, plus noise.

    Parameters
    ----------
    name : str
    mu : array_like of shape (..., N), or a number
    covs, chols, evds : list
        The product's matrices, their lower Cholesky factors, or a pair of eigenvalues and
        eigenvectors for each. Pass one.
    sigma : float
        The standard deviation of the noise.
    method : str
        As for `MvNormal`.
    """

    @staticmethod
    def distribution_from(
        mu: Operand,
        covs: Sequence[Operand] | None = None,
        chols: Sequence[Operand] | None = None,
        evds: Sequence[tuple[Operand, Operand]] | None = None,
        sigma: Option = 0.0,
        *,
        method: str = "cholesky",
    ) -> Distribution:
        _check_method(method)
        if sum(given is not None for given in (covs, chols, evds)) != 1:
            raise ValueError("pass exactly one of covs, chols, evds")
        if chols is not None:
            covs = [factor @ factor.mT for factor in map(as_real, chols)]
        elif evds is not None:
            pairs = [(as_real(values), as_real(vectors)) for values, vectors in evds]
            covs = [(vectors * values[..., None, :]) @ vectors.mT for values, vectors in pairs]
        covariances = [] if covs is None else list(map(multivariate.as_covariance, covs))
        if not covariances:
            raise ValueError("the Kronecker product needs at least one matrix")
        return structured.KroneckerNormal(mu, 0.0 if sigma is None else sigma, covariances)


class CAR(Continuous):
    """A conditional autoregression: a normal vector of precision ``tau * (D - alpha * W)``.

    As in PyMC, the log density leaves out the terms that depend on `W` alone.

    Parameters
    ----------
    name : str
    mu : array_like of shape (..., N), or a number
    W : array_like or sparse matrix of shape (N, N)
        Which areas are neighbours. It is symmetric, and D is the diagonal of its rows' sums.
    alpha : float
        The strength of the dependence, between -1 and 1.
    tau : float
        Positive.
    """

    @staticmethod
    def distribution_from(mu: Operand, W: Operand, alpha: Operand, tau: Operand) -> Distribution:
        neighbours = spatial.as_adjacency(W, is_intrinsic=False)
        return spatial.CAR(as_real(mu), neighbours, as_real(alpha), as_real(tau))


class ICAR(Continuous):
    """An intrinsic conditional autoregression: a penalty on the differences between neighbours.

    It has no draws.

    Parameters
    ----------
    name : str
    W : array_like or sparse matrix of shape (N, N)
        Symmetric, with 1 for each pair of neighbours and 0 elsewhere.
    sigma : float
        The scale of the differences. As in PyMC, the density is not normalised in it, so for an
        unknown scale multiply an ICAR of ``sigma=1``.
    zero_sum_stdev : float
        The standard deviation of the entries' mean.
    """

    @staticmethod
    def distribution_from(
        W: Operand, sigma: Operand = 1, zero_sum_stdev: Operand = 0.001
    ) -> Distribution:
        neighbours = spatial.as_adjacency(W, is_intrinsic=True)
        return spatial.ICAR(neighbours, as_real(sigma), as_real(zero_sum_stdev))
