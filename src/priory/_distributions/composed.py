"""What the distributions that are made from others have in common."""

import math
from collections.abc import Sequence

import numpy as np

from priory._base.types import Array
from priory._distributions.base import Distribution, as_real, restricted
from priory._distributions.discrete import Binomial, NegativeBinomial, Poisson
from priory._distributions.expanded import Expanded
from priory._distributions.logs import LOG_2, log_difference, log_one_minus_exp
from priory._distributions.supports import Interval
from priory._graph.array import Expression, Operand
from priory._graph.errors import UnsupportedError
from priory._graph.functions import floor, where
from priory._graph.node import Shape


class NoDensityError(UnsupportedError):
    """A distribution's density is not known, though it may still be drawn from."""


class Walled(Interval):
    """An interval with no transform, whose lower end may have a probability of its own."""

    def ends(self) -> tuple[Expression, Expression]:
        """The cdf is taken to be zero at a continuous distribution's lower end."""
        return as_real(-np.inf), super().ends()[1]

    def bijection(self) -> None:
        return None


def unexpanded(distribution: Distribution) -> Distribution:
    """Return the distribution of which this one is copies, or else itself."""
    while isinstance(distribution, Expanded):
        distribution = distribution.inner
    return distribution


def has_atoms(distribution: Distribution) -> bool:
    """Whether it is of real numbers, some of which have a probability and not a density."""
    return not distribution.is_discrete and getattr(unexpanded(distribution), "has_atoms", False)


def is_fixed_at(x: Expression, value: float) -> bool:
    """Whether every entry has one value, whatever the unknowns and the data are."""
    return x.node.is_constant and not x.follows_data and bool(np.all(x.node.value == value))


def unchecked_log_prob(distribution: Distribution, x: Expression) -> Expression:
    """Return `log_prob` for parameters that are in range."""
    return restricted(distribution.log_density(x), distribution.support.tests(x))


def _log_survival(distribution: Distribution, x: Expression) -> Expression:
    """For the usual counts, 1 less the probability of zero is as exact and far quicker."""
    is_usual = isinstance(unexpanded(distribution), Poisson | NegativeBinomial | Binomial)
    if is_usual and is_fixed_at(x, 0):
        return restricted(log_one_minus_exp(distribution.log_density(x)), distribution.checks())
    return distribution.log_survival(x)


def log_mass(distribution: Distribution, low: Operand | None, high: Operand | None) -> Expression:
    """Return the log probability of more than `low` and at most `high`. None is no bound.

    It is measured in the nearer tail, where it keeps its digits.
    """
    if low is None:
        return as_real(0) if high is None else distribution.log_cdf(high)
    above = _log_survival(distribution, as_real(low))
    if high is None:
        return above
    is_upper = above < -LOG_2
    return log_difference(
        where(is_upper, above, distribution.log_cdf(high)),
        where(is_upper, distribution.log_survival(high), distribution.log_cdf(low)),
    )


def point_between(low: Expression, high: Expression) -> Expression:
    """Return the middle of an interval, or a point 1 from its only end."""
    no_low, no_high = low == -np.inf, high == np.inf
    with_low = where(no_high, low + 1, (low + high) / 2)
    return where(no_low, where(no_high, 0.0, high - 1), with_low)


def first_inside(points: Sequence[Expression], low: Expression, high: Expression) -> Expression:
    """Return the first point that lies strictly between the ends, or else another that does."""
    found = point_between(low, high)
    for point in reversed(points):
        found = where((low < point) & (point < high), point, found)
    return found


def on_entries(mask: Array, parameters: Sequence[Array]) -> list[Array]:
    """Return what `random` takes for the size (1, n), from the n entries that a mask keeps."""
    kept = []
    for values in parameters:
        core = values.shape[mask.ndim :]
        if values.size == math.prod(core):
            kept.append(values.reshape(1, 1, *core))
        else:
            kept.append(np.broadcast_to(values, mask.shape + core)[mask][None])
    return kept


class Modified(Distribution):
    """A scalar distribution `inner`, changed by scalar parameters that come after its own."""

    inner: Distribution

    @property
    def own_parameters(self) -> tuple[Expression, ...]:
        raise NotImplementedError

    @property
    def is_discrete(self) -> bool:  # type: ignore[override]
        return self.inner.is_discrete

    @property
    def parameters(self) -> tuple[Expression, ...]:
        return *self.inner.parameters, *self.own_parameters

    @property
    def core_ndims(self) -> tuple[int, ...]:
        return *self.inner.core_ndims, *(0 for _ in self.own_parameters)

    def batch_shapes_for(self, shapes: Sequence[Shape]) -> list[Shape]:
        count = len(self.inner.parameters)
        return [*self.inner.batch_shapes_for(shapes[:count]), *shapes[count:]]


class Bounded(Modified):
    """A distribution that is confined to the values from `lower` to `upper`. None is no bound."""

    def __init__(self, inner: Distribution, lower: Operand | None, upper: Operand | None) -> None:
        self.inner = inner
        self.lower = as_real(-np.inf if lower is None else lower)
        self.upper = as_real(np.inf if upper is None else upper)
        self.has_lower = not is_fixed_at(self.lower, -np.inf)
        self.has_upper = not is_fixed_at(self.upper, np.inf)

    @property
    def own_parameters(self) -> tuple[Expression, ...]:
        return self.lower, self.upper

    @property
    def printed(self) -> tuple[Expression | Distribution, ...]:
        return self.inner, self.lower, self.upper

    def checks(self) -> list[Expression]:
        if self.has_lower and self.has_upper:
            return [*self.inner.checks(), self.lower <= self.upper]
        return self.inner.checks()

    def just_below(self, x: Expression) -> Expression:
        """Return the point that a value exceeds if, and only if, it is `x` or more."""
        return -floor(-x) - 1 if self.is_discrete else x
