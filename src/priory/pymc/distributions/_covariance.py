"""PyMC's names and arguments for the priors of correlation and covariance matrices."""

# Each distribution has arguments of its own.
# mypy: disable-error-code="override"

from typing import Any

from priory._distributions import covariance
from priory._distributions.array_bijections import as_order, correlation_matrix, unpacked
from priory._distributions.base import Distribution, as_real
from priory._distributions.multivariate import cholesky_factor
from priory._graph.array import Expression, Operand, as_of_today
from priory._graph.functions import sqrt, square
from priory.pymc._model import Deterministic
from priory.pymc._random import Lengths, RandomVariable
from priory.pymc.distributions._arguments import Option, one_of
from priory.pymc.distributions._nested import entries_distribution
from priory.pymc.distributions.distribution import Continuous


class _LKJCholeskyCov(Continuous):
    """The packed factor that `LKJCholeskyCov` adds to a model."""

    @staticmethod
    def distribution_from(
        n: int, eta: Operand, sd_dist: RandomVariable, shape: Lengths = None
    ) -> Distribution:
        scales = entries_distribution("sd_dist", sd_dist, shape)
        return covariance.LKJCholeskyCov(eta, as_order(n), scales)


class LKJCholeskyCov:
    """The Cholesky factor of a covariance whose correlations are LKJ, with any prior on its scales.

    The model's variable is the lower triangle, row by row: ``n * (n + 1) / 2`` entries.

    Parameters
    ----------
    name : str
    eta : float
        Positive. At 1 all correlation matrices are equally likely, and more favours the identity.
    n : int
        The number of rows.
    sd_dist : random variable
        The standard deviations' distribution, of scalars or of vectors, made by ``.dist()``.
    compute_corr : bool
        Whether to return ``(chol, corr, stds)`` in place of the packed variable.
    store_in_trace : bool
        Whether `corr` and `stds` are the Deterministics ``NAME_corr`` and ``NAME_stds``.
    **options
        Those of any variable, such as `dims` and `initval`, for the packed factor.

    Examples
    --------
    >>> import priory.pymc as pm
    >>> with pm.Model() as model:
    ...     chol, corr, stds = pm.LKJCholeskyCov("L", eta=2, n=3, sd_dist=pm.Exponential.dist(1))
    >>> chol.shape, list(model.named_vars)
    ((3, 3), ['L', 'L_corr', 'L_stds'])
    """

    def __new__(
        cls,
        name: str,
        eta: Operand,
        n: int,
        sd_dist: RandomVariable,
        *,
        compute_corr: bool = True,
        store_in_trace: bool = True,
        **options: Any,
    ) -> Any:
        packed = _LKJCholeskyCov(name, n, eta, sd_dist, **options)
        if not compute_corr:
            return packed
        chol, corr, stds = cls.helper_deterministics(n, packed)
        if store_in_trace:
            corr = Deterministic(f"{name}_corr", corr, options.get("model"))
            stds = Deterministic(f"{name}_stds", stds, options.get("model"))
        return chol, corr, stds

    @classmethod
    def dist(
        cls,
        eta: Operand,
        n: int,
        sd_dist: RandomVariable,
        *,
        compute_corr: bool = True,
        **options: Any,
    ) -> Any:
        """Return the same as the class does, with no name and in no model."""
        packed = _LKJCholeskyCov.dist(n, eta, sd_dist, **options)
        return cls.helper_deterministics(n, packed) if compute_corr else packed

    @classmethod
    def helper_deterministics(
        cls, n: int, packed_chol: Operand
    ) -> tuple[Expression, Expression, Expression]:
        """Return the factor, the correlations and the standard deviations of a packed factor."""
        chol = unpacked(as_real(packed_chol), as_order(n))
        stds = sqrt(square(chol).sum(axis=-1))
        directions = chol / stds[..., None]
        return chol, directions @ directions.mT, stds


class _LKJCorr(Continuous):
    """The variable that `LKJCorr` adds to a model."""

    @staticmethod
    def distribution_from(
        n: int, eta: Operand, is_packed: bool, shape: Lengths = None
    ) -> Distribution:
        n = as_order(n, 2)
        stated = tuple(map(as_of_today, shape or ()))
        if is_packed or (stated[-1:] == (n * (n - 1) // 2,) and stated[-2:] != (n, n)):
            return covariance.LKJCorrelations(eta, n)
        return covariance.LKJFactor(eta, n)


_LKJCorr.__name__ = "LKJCorr"  # as errors and a printed model name it


class LKJCorr:
    """The lower Cholesky factor of a correlation matrix R, of density ``det(R) ** (eta - 1)``.

    Parameters
    ----------
    name : str
    n : int
        The number of rows, at least 2.
    eta : float
        Positive. At 1 all correlation matrices are equally likely, and more favours the identity.
    return_matrix : bool, optional
        If it is given, the variable is PyMC 5's: the entries of R above the diagonal, row by row.
        So it is where the shape or the observations can only be theirs. True returns R itself.
    **options
        Those of any variable, such as `dims` and `initval`.

    Examples
    --------
    >>> import priory.pymc as pm
    >>> pm.LKJCorr.dist(4, eta=2).shape, pm.LKJCorr.dist(4, eta=2, return_matrix=False).shape
    ((4, 4), (6,))
    """

    def __new__(
        cls, name: str, n: int, eta: Operand, *, return_matrix: bool | None = None, **options: Any
    ) -> Any:
        variable = _LKJCorr(name, n, eta, return_matrix is not None, **options)
        return correlation_matrix(variable, as_order(n)) if return_matrix else variable

    @classmethod
    def dist(
        cls, n: int, eta: Operand, *, return_matrix: bool | None = None, **options: Any
    ) -> Any:
        """Return the same as the class does, with no name and in no model."""
        variable = _LKJCorr.dist(n, eta, return_matrix is not None, **options)
        return correlation_matrix(variable, as_order(n)) if return_matrix else variable


class Wishart(Continuous):
    """A symmetric, positive definite matrix, whose mean is ``nu * V``.

    Parameters
    ----------
    name : str
    nu : array_like
        The degrees of freedom, above K - 1.
    V, scale_chol : array_like of shape (..., K, K)
        The scale matrix, or its lower Cholesky factor. Pass one.
    """

    @staticmethod
    def distribution_from(
        nu: Operand, V: Option = None, *, scale_chol: Option = None
    ) -> Distribution:
        name, matrix = one_of(V=V, scale_chol=scale_chol)
        return covariance.Wishart(as_real(nu), cholesky_factor(matrix) if name == "V" else matrix)


def WishartBartlett(
    name: str,
    S: Operand,
    nu: Operand,
    is_cholesky: bool = False,
    return_cholesky: bool = False,
    initval: Option = None,
) -> Expression:
    """Add a `Wishart`, by its older spelling.

    Parameters
    ----------
    name : str
    S : array_like of shape (K, K)
        The scale matrix, or with `is_cholesky` its lower factor.
    nu : float
        The degrees of freedom.
    is_cholesky : bool
    return_cholesky : bool
        Whether `name` is the matrix's lower factor. The matrix is then ``_NAME_wishart``.
    initval : array_like of shape (K, K), optional
        The matrix at which to start.
    """
    options: dict[str, Any] = {"scale_chol" if is_cholesky else "V": S, "initval": initval}
    if not return_cholesky:
        return Wishart(name, nu, **options)
    return Deterministic(name, cholesky_factor(Wishart(f"_{name}_wishart", nu, **options)))
