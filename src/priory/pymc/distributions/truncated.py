"""PyMC's names and arguments for truncated distributions."""

# Each distribution has arguments of its own.
# mypy: disable-error-code="override", no-implicit-reexport

from typing import TYPE_CHECKING, NoReturn

from priory._base.validation import as_count
from priory._distributions import truncated
from priory._distributions.base import Distribution
from priory._distributions.composed import has_atoms, unexpanded
from priory._distributions.continuous import Normal
from priory._distributions.expanded import Expanded
from priory._graph.array import Expression
from priory._graph.errors import UnsupportedError
from priory.pymc._exports import distributions_in
from priory.pymc._random import Lengths
from priory.pymc._variable import Variable
from priory.pymc.distributions._arguments import Option
from priory.pymc.distributions._components import component_of
from priory.pymc.distributions.continuous import TruncatedNormal

if not TYPE_CHECKING:  # a type checker exports what the module defines
    __all__ = distributions_in(__name__)


class Truncated(Variable):
    """A draw of `dist`, given that it lies from `lower` to `upper`.

    Support: the values of `dist` for which ``lower <= x <= upper``. Density::

        f(x) = pdf(dist, x) / (cdf(dist, upper) - cdf(dist, lower))

    For counts, the cdf that is taken away is that of ``lower - 1``.

    Parameters
    ----------
    dist : random variable
        A distribution of scalars, made by ``.dist()``.
    lower, upper : tensor_like, optional
        Both are included. None or an infinite entry is no bound, but one must be passed.
    max_n_steps : int, default 10000
        The most rounds of rejection in a draw. It matters only if `dist` has no cdf.

    Examples
    --------
    >>> import priory.pymc as pm
    >>> late = pm.Truncated.dist(pm.Exponential.dist(1), lower=1000)
    >>> pm.logp(late, [999, 1002]).eval()
    array([-inf,  -2.])
    """

    @staticmethod
    def distribution_from(
        dist: Expression,
        lower: Option = None,
        upper: Option = None,
        max_n_steps: int = truncated.MAX_REJECTIONS,
        *,
        shape: Lengths = None,
        size: Lengths = None,
    ) -> Distribution:
        inner = component_of("dist", dist, shape, size)
        if inner.event_shape:
            raise UnsupportedError("truncating a multivariate distribution")
        if has_atoms(inner):
            raise UnsupportedError(
                "truncating a distribution with both point masses and a density",
                "truncate its continuous part first",
            )
        if lower is None and upper is None:
            raise ValueError("lower and upper cannot both be None")
        max_n_steps = as_count("max_n_steps", max_n_steps, 1)
        if type(normal := unexpanded(inner)) is not Normal:
            return truncated.Truncated(inner, lower, upper, max_n_steps)
        cut = TruncatedNormal.distribution_from(normal.mu, normal.sigma, lower=lower, upper=upper)
        return Expanded(cut, inner.zeros) if isinstance(inner, Expanded) else cut


def Bound(name: object = None, dist: object = None, *args: object, **options: object) -> NoReturn:
    """Refuse PyMC 4's `Bound`, which left a density unnormalised.

    Parameters
    ----------
    name, dist, *args, **options
        None is read. Pass them to `Truncated` instead.

    Raises
    ------
    UnsupportedError
        Always.
    """
    raise UnsupportedError(
        "pm.Bound, which PyMC has removed,", "use pm.Truncated(name, dist, lower, upper)"
    )
