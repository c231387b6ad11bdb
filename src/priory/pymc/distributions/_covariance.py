"""PyMC's names and arguments for the priors of correlation and covariance matrices."""

# Each distribution has arguments of its own.
# mypy: disable-error-code="override", no-implicit-reexport

from typing import Any, TypeVar

from priory._distributions import covariance
from priory._distributions.array_bijections import as_order, correlation_matrix, unpacked
from priory._distributions.base import Distribution, as_real
from priory._distributions.docstrings import sections_of
from priory._distributions.multivariate import cholesky_factor
from priory._graph.array import Expression, Operand, as_of_today
from priory._graph.functions import sqrt, square
from priory.pymc._model import Deterministic
from priory.pymc._random import Lengths, RandomVariable
from priory.pymc._variable import SHARED_KEYWORDS
from priory.pymc.distributions._arguments import Option, one_of
from priory.pymc.distributions._nested import entries_distribution
from priory.pymc.distributions._signatures import document_class, document_dist, named_parameters
from priory.pymc.distributions.distribution import Continuous

_Kind = TypeVar("_Kind", bound=type)


def _with_shared_keywords(kind: _Kind) -> _Kind:
    """Spell out the ``**options`` of a class that passes them on to a variable."""
    document_class(kind, named_parameters(kind.__new__), SHARED_KEYWORDS)
    dist = vars(kind)["dist"].__func__
    document_dist(dist, named_parameters(dist), sections_of(dist.__doc__))
    return kind


class _LKJCholeskyCov(Continuous):
    """The packed factor that `LKJCholeskyCov` adds to a model."""

    @staticmethod
    def distribution_from(
        n: int, eta: Operand, sd_dist: RandomVariable, shape: Lengths = None
    ) -> Distribution:
        scales = entries_distribution("sd_dist", sd_dist, shape)
        return covariance.LKJCholeskyCov(eta, as_order(n), scales)


@_with_shared_keywords
class LKJCholeskyCov:
    """The Cholesky factor of a covariance whose correlations are `LKJCorr`, with any scales.

    The model's variable is the lower triangle, row by row: ``n * (n + 1) / 2`` entries. The
    keywords that all distributions share apply to that.

    Support: such triangles with a positive diagonal. Density, up to a constant::

        L = expand_packed_triangular(n, x)
        stds = sqrt(diag(L @ L.T))
        row = arange(n)
        f(x) = prod((diag(L) / stds)**(2 * eta + n - 2 - row) / stds**row * pdf(sd_dist, stds))

    Parameters
    ----------
    eta : tensor_like
        Positive. At 1 all correlation matrices are equally likely, and more favours the identity.
    n : int
        The number of rows.
    sd_dist : random variable
        The standard deviations' distribution, of scalars or of vectors, made by ``.dist()``.
    compute_corr : bool, default True
        Whether to return ``(chol, corr, stds)`` in place of the packed variable.
    store_in_trace : bool, default True
        Whether `corr` and `stds` are the Deterministics ``NAME_corr`` and ``NAME_stds``.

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
        """Return the same as the class does, with no name and in no model.

        Parameters
        ----------
        eta : tensor_like
            Positive. At 1 all correlation matrices are equally likely, and more favours the
            identity.
        n : int
            The number of rows.
        sd_dist : random variable
            The standard deviations' distribution, of scalars or of vectors, made by ``.dist()``.
        compute_corr : bool, default True
            Whether to return ``(chol, corr, stds)`` in place of the packed variable.

        Returns
        -------
        tuple of Expression, or RandomVariable
            ``(chol, corr, stds)`` with `compute_corr`, and otherwise the packed factor.
        """
        packed = _LKJCholeskyCov.dist(n, eta, sd_dist, **options)
        return cls.helper_deterministics(n, packed) if compute_corr else packed

    @classmethod
    def helper_deterministics(
        cls, n: int, packed_chol: Operand
    ) -> tuple[Expression, Expression, Expression]:
        """Return the factor, the correlations and the standard deviations of a packed factor.

        Parameters
        ----------
        n : int
            The number of rows.
        packed_chol : tensor_like of shape (..., n * (n + 1) / 2)
            The lower triangle, row by row.

        Returns
        -------
        chol, corr : Expression of shape (..., n, n)
            The covariance's lower Cholesky factor, and the correlation matrix.
        stds : Expression of shape (..., n)
            The standard deviations.
        """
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


@_with_shared_keywords
class LKJCorr:
    """The Cholesky factor of a correlation matrix (Lewandowski, Kurowicka and Joe, 2009).

    The matrix R itself has a density in proportion to ``det(R)**(eta - 1)``.

    Support: lower triangular matrices with a positive diagonal, and rows of length 1. Density, of
    the entries below the diagonal and up to a constant::

        R = x @ x.T
        f(x) = det(R)**(eta - 1) * prod(diag(x)**(n - 1 - arange(n)))

    Parameters
    ----------
    n : int
        The number of rows, at least 2.
    eta : tensor_like
        Positive. At 1 all correlation matrices are equally likely, and more favours the identity.
    return_matrix : bool, optional
        If it is given, the variable is PyMC 5's: the entries of R above the diagonal, row by row.
        So it is where the shape or the observations can only be theirs. True returns R itself.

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
        """Return the same as the class does, with no name and in no model.

        Parameters
        ----------
        n : int
            The number of rows, at least 2.
        eta : tensor_like
            Positive. At 1 all correlation matrices are equally likely, and more favours the
            identity.
        return_matrix : bool, optional
            If it is given, the variable is PyMC 5's: the entries of R above the diagonal, row by
            row. So it is where the shape or the observations can only be theirs. True returns R
            itself.

        Returns
        -------
        Expression
            The factor or R, of shape (..., n, n), or else the entries of R above the diagonal.
        """
        variable = _LKJCorr.dist(n, eta, return_matrix is not None, **options)
        return correlation_matrix(variable, as_order(n)) if return_matrix else variable


class Wishart(Continuous):
    """The sum of the outer products of `nu` normal vectors. Its mean is ``nu * V``.

    Support: symmetric, positive definite matrices of K rows. Density::

        K = len(x)
        norm = det(2 * V)**(nu / 2) * multigamma(nu / 2, K)
        f(x) = det(x)**((nu - K - 1) / 2) * exp(-trace(inv(V) @ x) / 2) / norm

    Parameters
    ----------
    nu : tensor_like
        The degrees of freedom, above K - 1.
    V, scale_chol : tensor_like of shape (..., K, K)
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
    """Add a `Wishart` to the model, by its older spelling.

    Parameters
    ----------
    name : str
        What the result is called in the model.
    S : tensor_like of shape (K, K)
        The scale matrix.
    nu : tensor_like
        The degrees of freedom, above K - 1.
    is_cholesky : bool, default False
        Whether `S` is the lower Cholesky factor of the scale matrix.
    return_cholesky : bool, default False
        Whether `name` is the matrix's lower factor. The matrix is then ``_NAME_wishart``.
    initval : array_like of shape (K, K), optional
        The matrix at which to start.

    Returns
    -------
    Expression of shape (K, K)
        The matrix, or its factor.
    """
    options: dict[str, Any] = {"scale_chol" if is_cholesky else "V": S, "initval": initval}
    if not return_cholesky:
        return Wishart(name, nu, **options)
    return Deterministic(name, cholesky_factor(Wishart(f"_{name}_wishart", nu, **options)))
