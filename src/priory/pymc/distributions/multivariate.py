"""PyMC's names and arguments for multivariate distributions."""

# Each distribution has arguments of its own.
# mypy: disable-error-code="override", no-implicit-reexport

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from priory._base.alerts import PrioryWarning, warn
from priory._base.validation import as_count
from priory._distributions import multivariate, shares, spatial, structured
from priory._distributions.base import Distribution, as_real
from priory._graph.array import Expression, Operand, as_expression
from priory._graph.functions import zeros
from priory.pymc._exports import distributions_in
from priory.pymc._model import Deterministic
from priory.pymc._random import Lengths
from priory.pymc.distributions._arguments import Option, one_of
from priory.pymc.distributions._covariance import *  # noqa: F403
from priory.pymc.distributions._nested import last_lengths
from priory.pymc.distributions.distribution import Continuous, Discrete

if not TYPE_CHECKING:  # a type checker exports what the module defines
    __all__ = distributions_in(__name__)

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
    """Shares of a whole, along the last axis.

    Support: K positive numbers that add up to 1. Density, of all but the last::

        f(x) = gamma(sum(a)) / prod(gamma(a)) * prod(x**(a - 1))

    Parameters
    ----------
    a : tensor_like of shape (..., K)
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

    Support: all real vectors of length K. Density::

        r = x - mu
        f(x) = exp(-r @ inv(cov) @ r / 2) / sqrt(det(2 * pi * cov))

    Parameters
    ----------
    mu : tensor_like of shape (..., K), or a number, default 0
        The mean.
    cov, tau : tensor_like of shape (..., K, K), optional
        The covariance, or its inverse. Where it is not positive definite the density is zero.
    chol : tensor_like of shape (..., K, K), optional
        The covariance's Cholesky factor: triangular, with no zero on its diagonal.
    lower : bool, default True
        Whether `chol` is the lower factor, and not the upper.
    method : {"cholesky", "svd", "eigh"}, default "cholesky"
        It is checked, and makes no difference. A singular covariance has draws with any of them.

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

    Support: all real vectors of length K. Density::

        r = x - mu
        power = (nu + len(x)) / 2
        norm = gamma(nu / 2) / gamma(power) * sqrt(det(pi * nu * scale))
        f(x) = (1 + r @ inv(scale) @ r / nu)**-power / norm

    Parameters
    ----------
    nu : tensor_like
        The degrees of freedom, which are positive. Fewer give heavier tails.
    Sigma : tensor_like of shape (..., K, K), optional
        Another name for `scale`.
    mu : tensor_like of shape (..., K), or a number, default 0
        The location.
    scale : tensor_like of shape (..., K, K), optional
        The scale matrix. For ``nu > 2``, the covariance is ``scale * nu / (nu - 2)``.
    tau : tensor_like of shape (..., K, K), optional
        The inverse of the scale matrix.
    chol : tensor_like of shape (..., K, K), optional
        The Cholesky factor of the scale matrix.
    lower : bool, default True
        Whether `chol` is the lower factor, and not the upper.
    cov : tensor_like of shape (..., K, K), optional
        Another name for `scale`. It is not the covariance.
    method : {"cholesky", "svd", "eigh"}, default "cholesky"
        It is checked, and makes no difference. A singular covariance has draws with any of them.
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

    Support: K counts that add up to `n`. Probability::

        f(x) = factorial(n) * prod(p**x / factorial(x))

    Parameters
    ----------
    n : tensor_like
        The number of trials.
    p : tensor_like of shape (..., K)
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
    """A `Multinomial` whose probabilities are a `Dirichlet`, which is integrated out.

    Support: K counts that add up to `n`. Probability::

        ways = factorial(n) / prod(factorial(x))
        f(x) = ways * gamma(sum(a)) / gamma(n + sum(a)) * prod(gamma(x + a) / gamma(a))

    Parameters
    ----------
    n : tensor_like
        The number of trials.
    a : tensor_like of shape (..., K)
        Positive concentrations. The smaller their sum, the more the counts vary.
    """

    @staticmethod
    def distribution_from(n: Operand, a: Operand) -> Distribution:
        return shares.DirichletMultinomial(as_real(n), as_real(a))


class OrderedMultinomial(Discrete):
    """How many of `n` draws of an `OrderedLogistic` fall in each of its K categories.

    Support: K counts that add up to `n`. Probability::

        p = diff([0, *sigmoid(cutpoints - eta), 1])
        f(x) = factorial(n) * prod(p**x / factorial(x))

    Parameters
    ----------
    eta : tensor_like
        The predictor. A larger one favours the later categories.
    cutpoints : tensor_like of shape (..., K - 1)
        Increasing thresholds. Give free ones the transform `ordered`, and an `initval`.
    n : tensor_like
        The number of trials.
    compute_p : bool, default True
        Whether a model records each category's probability, as the Deterministic ``NAME_probs``.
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
    """The pieces of a stick that is broken `K` times (Ishwaran and James, 2001).

    Each break takes a ``Beta(1, alpha)`` share of what is left, and the rest is the last piece.

    Support: K + 1 positive numbers that add up to 1. Density, of all but the last::

        left = [sum(x[k:]) for k in range(K)]
        f(x) = alpha**K * x[K]**(alpha - 1) / prod(left)

    Parameters
    ----------
    alpha : tensor_like
        The concentration, which is positive. A larger one spreads the weight over more pieces.
    K : int
        The number of breaks, at least 1.
    """

    @staticmethod
    def distribution_from(alpha: Operand, K: Operand) -> Distribution:
        n_breaks = as_expression(K)
        if n_breaks.ndim:
            raise ValueError(f"K must be one number, and has shape {n_breaks.node.shape}")
        return shares.StickBreakingWeights(as_real(alpha), zeros(n_breaks + 1))


class ZeroSumNormal(Continuous):
    """Independent normals of mean 0, given that they add up to zero along the last axes.

    Support: the arrays whose sums along each of those axes are 0. Density, on that subspace::

        freedom = prod([length - 1 for length in support_shape])
        f(x) = exp(-sum(x**2) / (2 * sigma**2)) / (sigma * sqrt(2 * pi))**freedom

    Parameters
    ----------
    sigma : tensor_like, default 1
        Their standard deviation before the constraint. It cannot vary along those axes.
    n_zerosum_axes : int, default 1
        How many last axes add up to zero.
    support_shape : tuple of int, optional
        Their lengths, if `shape`, `dims` and `observed` do not give them.
    zerosum_axes : int, optional
        An older name for `n_zerosum_axes`.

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

    Support: all real matrices of M rows and N columns. Density::

        M, N = x.shape
        r = x - mu
        norm = sqrt((2 * pi)**(M * N) * det(rowcov)**N * det(colcov)**M)
        f(x) = exp(-trace(inv(colcov) @ r.T @ inv(rowcov) @ r) / 2) / norm

    Parameters
    ----------
    mu : tensor_like
        The mean, which broadcasts to (..., M, N).
    rowcov, rowchol : tensor_like of shape (..., M, M)
        The covariance among rows, or its lower Cholesky factor. Pass one.
    colcov, colchol : tensor_like of shape (..., N, N)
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

    The product is never formed (Saatçi, 2011).

    Support: all real vectors whose length N is the product of the matrices' sizes. Density::

        cov = kron(*covs) + sigma**2 * eye(len(x))
        r = x - mu
        f(x) = exp(-r @ inv(cov) @ r / 2) / sqrt(det(2 * pi * cov))

    Parameters
    ----------
    mu : tensor_like of shape (..., N), or a number
        The mean.
    covs, chols, evds : list
        The product's matrices, their lower Cholesky factors, or a pair of eigenvalues and
        eigenvectors for each. Pass one.
    sigma : tensor_like, default 0
        The standard deviation of the noise.
    method : {"cholesky", "svd", "eigh"}, default "cholesky"
        It is checked, and makes no difference. A singular covariance has draws with any of them.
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
    """A conditional autoregression, in which each area leans to its neighbours (Besag, 1974).

    Support: all real vectors of length N. Density, up to a constant that depends on `W` alone::

        precision = tau * (diag(W.sum(axis=0)) - alpha * W)
        r = x - mu
        f(x) = sqrt(det(precision)) * exp(-r @ precision @ r / 2)

    Parameters
    ----------
    mu : tensor_like of shape (..., N), or a number
        The mean.
    W : array_like or sparse matrix of shape (N, N)
        The weight of each pair of neighbours. It is symmetric, is not random, and gives every area
        a neighbour.
    alpha : tensor_like
        The strength of the dependence, strictly between -1 and 1.
    tau : tensor_like
        The factor of the precision, which is positive.
    """

    @staticmethod
    def distribution_from(mu: Operand, W: Operand, alpha: Operand, tau: Operand) -> Distribution:
        neighbours = spatial.as_adjacency(W, is_intrinsic=False)
        return spatial.CAR(as_real(mu), neighbours, as_real(alpha), as_real(tau))


class ICAR(Continuous):
    """An intrinsic conditional autoregression: a penalty on the differences between neighbours.

    A narrow normal holds the entries' mean near 0 (Morris and others, 2019). It has no draws.

    Support: all real vectors of length N. Density, up to a constant::

        roughness = x @ (diag(W.sum(axis=0)) - W) @ x
        f(x) = exp(-roughness / (2 * sigma**2) - mean(x)**2 / (2 * zero_sum_stdev**2))

    Parameters
    ----------
    W : array_like or sparse matrix of shape (N, N)
        Symmetric, with 1 for each pair of neighbours and 0 elsewhere.
    sigma : tensor_like, default 1
        The scale of the differences. As in PyMC, the density is not normalised in it, so for an
        unknown scale multiply an ICAR of ``sigma=1``.
    zero_sum_stdev : tensor_like, default 0.001
        The standard deviation of the entries' mean.
    """

    @staticmethod
    def distribution_from(
        W: Operand, sigma: Operand = 1, zero_sum_stdev: Operand = 0.001
    ) -> Distribution:
        neighbours = spatial.as_adjacency(W, is_intrinsic=True)
        return spatial.ICAR(neighbours, as_real(sigma), as_real(zero_sum_stdev))
