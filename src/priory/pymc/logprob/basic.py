"""The log density, log cdf and quantiles of a random variable, as expressions."""

from collections.abc import Mapping

import numpy as np

from priory._base.alerts import PrioryWarning, warn
from priory._base.validation import as_numbers
from priory._distributions.base import Distribution
from priory._distributions.custom import Custom
from priory._graph.array import Expression, Operand, as_expression, holds_expression
from priory._graph.node import INT, constant
from priory._graph.substitute import Substitution
from priory.pymc._random import RandomVariable
from priory.pymc.logprob._generated import distribution_of, own_draws
from priory.pymc.logprob.utils import ParameterValueError

__all__ = ["conditional_logp", "icdf", "logccdf", "logcdf", "logp"]


def _distribution(rv: Expression) -> Distribution:
    if not isinstance(rv, Expression):
        raise TypeError(f"rv must be a random variable, such as pm.Normal.dist(0, 1); got {rv!r}")
    for draw in own_draws(rv):
        known = [x.node for x in draw.checks if x.node.is_constant and not x.follows_data]
        if not all(holds.value.all() for holds in known):
            raise ParameterValueError(
                f"a parameter of {draw.label} is out of its range, such as a scale that is not "
                "positive, or probabilities that do not add up to 1"
            )
    if not isinstance(rv, RandomVariable):
        return distribution_of(rv)
    # A user's log density has the shape that the user gives it, and may be one sum.
    is_users = isinstance(rv.distribution, Custom) and rv.distribution.functions.logp
    return rv.distribution if is_users else rv.whole_distribution()


def _points(value: Operand) -> Expression:
    """NaN is allowed here, unlike in a model's data, since such rows are often masked later."""
    if holds_expression(value) or np.asarray(value).dtype == object:
        return as_expression(value)
    return as_expression(constant(as_numbers("value", value)))


def logp(rv: Expression, value: Operand, warn_rvs: bool = True) -> Expression:
    """Return the log density, or log probability, of each event of `value`.

    Parameters
    ----------
    rv : random variable, or an expression of one
        From ``.dist()`` or a model. The distribution of an expression is derived, where it can be.
    value : tensor_like
        It broadcasts with `rv`. Numbers given for a discrete variable are cut to whole ones.
    warn_rvs : bool, default True
        Has no effect: other variables stay themselves in the result, and are never copied.

    Returns
    -------
    Expression
        In the shape to which `rv` and `value` broadcast, without the axes of one event. It is -inf
        outside the support.

    Raises
    ------
    ParameterValueError
        If a fixed parameter is out of range. One that is random or data gives -inf instead.

    Examples
    --------
    >>> import priory.pymc as pm
    >>> pm.logp(pm.Exponential.dist(1), [2, -1]).eval()
    array([ -2., -inf])
    >>> pm.logp(3 + pm.Exponential.dist(1), 5).eval()
    array(-2.)
    """
    distribution = _distribution(rv)
    x = _points(value)
    if x.ndim < len(distribution.event_shape):
        raise ValueError(
            f"value has shape {x.node.shape}, and one event of {rv!r} {distribution.event_shape}"
        )
    if rv.dtype == INT and x.node.is_constant and not holds_expression(value):
        whole = np.trunc(x.node.value)
        if not np.array_equal(whole, x.node.value, equal_nan=True):
            warn(f"{rv!r} is discrete, so the fractions in value are cut off", PrioryWarning)
            x = as_expression(constant(whole))
    return distribution.log_prob(x)


def conditional_logp(
    rv_values: Mapping[Expression, Operand], warn_rvs: bool = True
) -> dict[Operand, Expression]:
    """Return the log density of each variable, given the values of the others.

    Parameters
    ----------
    rv_values : mapping
        The value of each random variable. The values become keys, so they must be hashable, as
        expressions are.
    warn_rvs : bool, default True
        Has no effect: other variables stay themselves in the result, and are never copied.

    Returns
    -------
    dict
        Under each value, the `logp` of its variable.
    """
    values = {rv: as_expression(value) for rv, value in rv_values.items()}
    terms = {}
    for rv, value in rv_values.items():
        given = Substitution({other: x for other, x in values.items() if other is not rv})
        terms[value] = logp(given(rv), values[rv])
    return terms


def logcdf(rv: Expression, value: Operand, warn_rvs: bool = True) -> Expression:
    """Return the log of the probability of `value` or less.

    Parameters
    ----------
    rv : random variable, or an expression of one
        From ``.dist()`` or a model. The distribution of an expression is derived, where it can be.
    value : tensor_like
        The points, which broadcast with `rv`.
    warn_rvs : bool, default True
        Has no effect: other variables stay themselves in the result, and are never copied.

    Returns
    -------
    Expression
        In the shape to which `rv` and `value` broadcast.

    Raises
    ------
    ParameterValueError
        If a fixed parameter is out of range. One that is random or data gives -inf instead.

    Examples
    --------
    >>> import priory.pymc as pm
    >>> pm.math.exp(pm.logcdf(pm.Uniform.dist(0, 4), [1, 5])).eval()
    array([0.25, 1.  ])
    """
    return _distribution(rv).log_cdf(_points(value))


def logccdf(rv: Expression, value: Operand, warn_rvs: bool = True) -> Expression:
    """Return the log of the probability of more than `value`.

    Parameters
    ----------
    rv : random variable, or an expression of one
        From ``.dist()`` or a model. The distribution of an expression is derived, where it can be.
    value : tensor_like
        The points, which broadcast with `rv`.
    warn_rvs : bool, default True
        Has no effect: other variables stay themselves in the result, and are never copied.

    Returns
    -------
    Expression
        In the shape to which `rv` and `value` broadcast.

    Raises
    ------
    ParameterValueError
        If a fixed parameter is out of range. One that is random or data gives -inf instead.

    Examples
    --------
    >>> import priory.pymc as pm
    >>> print(pm.logccdf(pm.Exponential.dist(1), 1000).eval())
    -1000.0
    """
    return _distribution(rv).log_survival(_points(value))


def icdf(rv: Expression, value: Operand, warn_rvs: bool = True) -> Expression:
    """Return the least point whose cdf reaches `value`: the quantile function.

    Parameters
    ----------
    rv : random variable, or an expression of one
        From ``.dist()`` or a model. The distribution of an expression is derived, where it can be.
    value : tensor_like
        Probabilities, which broadcast with `rv`.
    warn_rvs : bool, default True
        Has no effect: other variables stay themselves in the result, and are never copied.

    Returns
    -------
    Expression
        In the shape to which `rv` and `value` broadcast. It is NaN outside 0 to 1.

    Raises
    ------
    ParameterValueError
        If a fixed parameter is out of range. One that is random or data gives NaN instead.

    Examples
    --------
    >>> import priory.pymc as pm
    >>> pm.icdf(pm.Normal.dist(), [0.025, 0.975]).eval().round(2)
    array([-1.96,  1.96])
    """
    return _distribution(rv).quantile(_points(value))
