"""Chooses the parameters of a prior from an interval that it should mostly lie in."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from priory._base.types import Floats
from priory._base.validation import as_number, as_positive
from priory._graph.array import as_expression
from priory._graph.functions import exp
from priory._graph.gradient import gradient
from priory._graph.interpret import interpret
from priory._graph.node import Node, variable

__all__ = ["find_constrained_prior"]

_MASS_TOLERANCE = 1e-4  # by how much the interval's probability may miss what was asked for
_SEARCH_TOLERANCE = 1e-14  # of a squared probability


_OfParameters = Callable[[Floats], Floats]


def _value_at(node: Node, x: Floats) -> Floats:
    return np.array(interpret([node], {"parameters": x})[0])


def _with_gradient(node: Node, leaf: Node) -> tuple[_OfParameters, _OfParameters]:
    """Return a scalar and its gradient, as functions of the parameters."""
    (slopes,) = gradient(node, [leaf])
    return partial(_value_at, node), partial(_value_at, slopes)


def find_constrained_prior(
    distribution: Any,
    lower: float,
    upper: float,
    init_guess: Mapping[str, float],
    mass: float = 0.95,
    fixed_params: Mapping[str, float] | None = None,
    mass_below_lower: float | None = None,
    **options: Any,
) -> dict[str, float]:
    """Return parameters with which a distribution has probability `mass` between two bounds.

    Parameters
    ----------
    distribution : class
        One with scalar parameters and a cdf, such as `pm.Gamma`.
    lower, upper : float
    init_guess : dict
        A start for each parameter that is to be found.
    mass : float
    fixed_params : dict, optional
        The other parameters, which the result holds too.
    mass_below_lower : float, optional
        The probability to leave below `lower`, as nearly as can be; by default half of the rest.
    **options
        For `scipy.optimize.minimize`.

    Returns
    -------
    dict of str to float
        The parameters that were found, and the fixed ones.

    Raises
    ------
    ValueError
        If the search ends with another probability between the bounds.

    Examples
    --------
    >>> import priory.pymc as pm
    >>> found = pm.find_constrained_prior(pm.Normal, -1.96, 1.96, {"mu": 1, "sigma": 2})
    >>> round(found["sigma"], 3)
    1.0
    """
    from scipy.optimize import least_squares, minimize

    mass = as_positive("mass", mass, below=1)
    below = (1 - mass) / 2 if mass_below_lower is None else mass_below_lower
    if not lower < upper:
        raise ValueError(f"lower must be less than upper, got {lower} and {upper}")
    fixed = dict(fixed_params or {})
    names = [name for name in init_guess if name not in fixed]
    start = np.array([as_number(f"init_guess[{name!r}]", init_guess[name]) for name in names])
    units = np.where(start == 0, 1, abs(start))  # so that the search sees numbers near 1
    leaf = variable("parameters", start.shape)
    guessed = dict(zip(names, as_expression(leaf) * units, strict=True))
    prior = distribution.dist(**guessed, **fixed).distribution
    low, high = (exp(prior.log_cdf(end)) for end in (lower, upper))
    tail_miss, tail_slopes = _with_gradient(((low - below) ** 2).node, leaf)
    mass_miss, mass_slopes = _with_gradient((high - low - mass).node, leaf)

    x = start / units
    if len(x) > 1 and below > 0 and below + mass < 1:
        # Where a tail is empty its probability has no slope, but its logarithm has.
        logs = as_expression([prior.log_cdf(lower), prior.log_survival(upper)]).node
        wanted = np.log([below, 1 - mass - below])

        def log_misses(x: Floats) -> Floats:
            return np.arcsinh(_value_at(logs, x) - wanted)

        if np.isfinite(log_misses(x)).all():
            x = least_squares(log_misses, x).x
    constraint = {"type": "eq", "fun": mass_miss, "jac": mass_slopes}
    options = {"tol": _SEARCH_TOLERANCE} | options
    found = minimize(tail_miss, x, jac=tail_slopes, constraints=constraint, **options)
    if not abs(miss := mass_miss(found.x)) < _MASS_TOLERANCE:
        raise ValueError(
            f"Optimization of parameters failed: the interval's probability is {mass + miss:.4g}, "
            f"not {mass} ({found.message}); try another init_guess"
        )
    return dict(zip(names, (found.x * units).tolist(), strict=True)) | fixed
