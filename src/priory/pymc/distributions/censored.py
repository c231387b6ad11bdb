"""PyMC's names and arguments for censored distributions."""

# Each distribution has arguments of its own.
# mypy: disable-error-code="override", no-implicit-reexport

from typing import TYPE_CHECKING

import numpy as np

from priory._distributions import censored
from priory._distributions.base import Distribution
from priory._graph.array import Expression
from priory._graph.errors import UnsupportedError
from priory.pymc._exports import distributions_in
from priory.pymc._random import Lengths
from priory.pymc._variable import Variable
from priory.pymc.distributions._arguments import Option
from priory.pymc.distributions._components import component_of

if not TYPE_CHECKING:  # a type checker exports what the module defines
    __all__ = distributions_in(__name__)


class Censored(Variable):
    """A draw of `dist`, recorded as `lower` if it is less, and as `upper` if it is more.

    Support: ``lower <= x <= upper``. Probability at each bound, and density between them::

        if x == lower:
            f(x) = cdf(dist, lower)
        elif x == upper:
            f(x) = 1 - cdf(dist, upper)
        else:
            f(x) = pdf(dist, x)

    For counts, `upper` also keeps the probability that `dist` gives it.

    Parameters
    ----------
    dist : random variable
        A distribution of scalars that has a cdf, made by ``.dist()``.
    lower, upper : tensor_like, optional
        None or an infinite entry is no bound. For counts they must be whole numbers.

    Examples
    --------
    >>> import priory.pymc as pm
    >>> lifetime = pm.Censored.dist(pm.Exponential.dist(0.5), upper=4)
    >>> pm.logp(lifetime, [4, 5]).eval()
    array([ -2., -inf])
    """

    @staticmethod
    def distribution_from(
        dist: Expression,
        lower: Option = -np.inf,
        upper: Option = np.inf,
        *,
        shape: Lengths = None,
        size: Lengths = None,
    ) -> Distribution:
        inner = component_of("dist", dist, shape, size)
        if inner.event_shape:
            raise UnsupportedError("censoring a multivariate distribution")
        distribution = censored.Censored(inner, lower, upper)
        for bound in distribution.own_parameters:
            if inner.is_discrete and bound.node.is_constant:
                values = bound.node.value
                if (fractions := values[np.floor(values) != values]).size:
                    raise ValueError(
                        f"the bounds of a discrete distribution must be whole, got {fractions[0]}"
                    )
        return distribution
