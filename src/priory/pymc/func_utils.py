"""Chooses the parameters of a prior from an interval that it should mostly lie in."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from priory._base.types import Floats
from priory._base.validation import as_number, as_positive
from priory._graph.array import as_expression
from priory._graph.functions import exp
from priory._graph.gradient import gradient
from priory._graph.interpret import interpret
from priory._graph.node import variable

__all__ = ["find_constrained_prior"]

_MASS_TOLERANCE = 1e-4  # by how much the interval's probability may miss what was asked for
_SEARCH_TOLERANCE = 1e-14  # of a squared probability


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
    misses = [((low - below) ** 2).node, (high - low - mass).node]
    nodes = [*misses, *(gradient(miss, [leaf])[0] for miss in misses)]

    def part(index: int) -> Any:
        def at(x: Floats) -> Any:
            return np.array(interpret([nodes[index]], {"parameters": x})[0])

        return at

    x = start / units
    if len(x) > 1 and below > 0 and below + mass < 1:
        # Where a tail is empty its probability has no slope, but its logarithm has.
        logs = as_expression([prior.log_cdf(lower), prior.log_survival(upper)]).node
        wanted = np.log([below, 1 - mass - below])

        def log_misses(x: Floats) -> Floats:
            return np.arcsinh(interpret([logs], {"parameters": x})[0] - wanted)

        if np.isfinite(log_misses(x)).all():
            x = least_squares(log_misses, x).x
    constraint = {"type": "eq", "fun": part(1), "jac": part(3)}
    options = {"tol": _SEARCH_TOLERANCE} | options
    found = minimize(part(0), x, jac=part(2), constraints=constraint, **options)
    if not abs(miss := part(1)(found.x)) < _MASS_TOLERANCE:
        raise ValueError(
            f"Optimization of parameters failed: the interval's probability is {mass + miss:.4g}, "
            f"not {mass} ({found.message}); try another init_guess"
        )
    return dict(zip(names, (found.x * units).tolist(), strict=True)) | fixed
