"""The log density, log cdf and quantiles of a random variable, as expressions."""

from priory._graph.array import Expression, Operand
from priory.pymc._random import RandomVariable

__all__ = ["icdf", "logccdf", "logcdf", "logp"]


def logp(rv: RandomVariable, value: Operand) -> Expression:
    """Return the log density of each event of `value`."""
    return rv.whole_distribution().log_prob(value)


def logcdf(rv: RandomVariable, value: Operand) -> Expression:
    """Return the log of the probability of `value` or less."""
    return rv.whole_distribution().log_cdf(value)


def logccdf(rv: RandomVariable, value: Operand) -> Expression:
    """Return the log of the probability of more than `value`."""
    return rv.whole_distribution().log_survival(value)


def icdf(rv: RandomVariable, value: Operand) -> Expression:
    """Return the least point whose cdf reaches `value`."""
    return rv.whole_distribution().quantile(value)
