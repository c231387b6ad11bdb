"""Draws between bounds: by rejection while that pays, and then by inverting the cdf.

Devroye (1986), "Non-Uniform Random Variate Generation", sections II.2 and II.3.
"""

import contextlib
import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator

from priory._base.types import Array
from priory._distributions.base import Distribution, as_real
from priory._distributions.composed import log_mass, on_entries
from priory._graph.array import Expression, as_expression
from priory._graph.errors import UnsupportedError
from priory._graph.node import Shape, constant
from priory._graph.substitute import Substitution

_LEAST_ACCEPTED = 0.1  # share of a round's draws, below which inversion is the quicker
_LEAST_MASS = 1e-5  # between the bounds, for which a cdf near 1 still resolves 1e11 points
_CHUNK = 2**18  # entries inverted at once, since every step of a cdf is kept until it is done
_GROWTH = 4.0  # of the step by which a bracket looks for its open end
_RESOLUTION = 1e-13  # of a bracket, relative to its ends
_MOST_STEPS = 2200  # of bisection, which would cross the whole range of floats


class TruncationError(RuntimeError):
    """No draw was found between a truncated distribution's bounds."""


def _numbers(expression: Expression) -> Array:
    if not expression.node.is_constant:
        raise UnsupportedError("a cdf that depends on more than its parameters")
    return expression.node.value


def _with_values(distribution: Distribution, parameters: Sequence[Array]) -> Distribution:
    values = (as_expression(constant(x)) for x in parameters)
    fixed: Distribution = Substitution(dict(zip(distribution.parameters, values, strict=True)))(
        distribution
    )
    return fixed


def _bisected(
    is_reached: Callable[[Array], Array], low: Array, high: Array, is_discrete: bool
) -> Array:
    """Return the least point above `low` and up to `high` at which a rising test holds."""
    step = 1.0
    for _ in range(_MOST_STEPS):
        no_low, no_high = np.isinf(low), np.isinf(high)
        from_high = np.where(no_high, 0.0, high - step)
        trial = np.where(no_low, from_high, np.where(no_high, low + step, low / 2 + high / 2))
        if is_discrete:
            trial = np.floor(trial)
        is_wide = high - low > _RESOLUTION * np.minimum(np.abs(low), np.abs(high))
        is_open = (low < trial) & (trial < high) & (is_wide | is_discrete | no_low | no_high)
        if not is_open.any():
            break
        holds = is_reached(trial)
        low, high = np.where(is_open & ~holds, trial, low), np.where(is_open & holds, trial, high)
        step *= _GROWTH
    return high


def _by_bisection(fixed: Distribution, low: Array, high: Array, log_part: Array) -> Array:
    """Cut off the probability `exp(log_part)`, from whichever bound is further out in a tail."""
    below, above = _numbers(fixed.log_cdf(low)), _numbers(fixed.log_survival(high))
    is_upper = below > -math.log(2)
    level = np.logaddexp(np.where(is_upper, above, below), log_part)

    def is_reached(x: Array) -> Array:
        point = as_expression(constant(x))
        by_survival = is_upper.any() and _numbers(fixed.log_survival(point)) <= level
        by_cdf = is_upper.all() or _numbers(fixed.log_cdf(point)) >= level
        return np.where(is_upper, by_survival, by_cdf)

    least, greatest = map(_numbers, fixed.support.ends())
    low = np.maximum(low, least - 1 if fixed.is_discrete else least)
    low, high, _ = np.broadcast_arrays(low, np.minimum(high, greatest), level)
    return _bisected(is_reached, low, high, fixed.is_discrete)


def _inverted(inner: Distribution, shares: Array, parameters: Sequence[Array]) -> Array:
    *others, lower, upper = parameters
    fixed, low = _with_values(inner, others), lower
    if inner.is_discrete:
        lower, upper = np.ceil(lower), np.floor(upper)
        low = lower - 1
    mass = _numbers(log_mass(fixed, as_real(low), as_real(upper)))
    if not np.all(mass > -np.inf):
        raise TruncationError("the distribution has no probability between lower and upper")
    if np.all(mass > math.log(_LEAST_MASS)):
        levels = np.exp(_numbers(fixed.log_cdf(low))) + shares * np.exp(mass)
        with contextlib.suppress(UnsupportedError):
            return np.clip(_numbers(fixed.quantile(np.minimum(levels, 1))), lower, upper)
    return _by_bisection(fixed, low, upper, np.log1p(-shares) + mass)


def _by_inversion(
    inner: Distribution, rng: Generator, count: int, parameters: Sequence[Array]
) -> Array:
    draws = rng.random((1, count))
    for start in range(0, count, _CHUNK):
        chunk = np.s_[:, start : start + _CHUNK]
        own = [x if x.shape[1] == 1 else x[chunk] for x in parameters]
        draws[chunk] = _inverted(inner, draws[chunk], own)
    return draws[0]


def draw_between(
    inner: Distribution, rng: Generator, size: Shape, parameters: Sequence[Array], max_n_steps: int
) -> Array:
    """Return draws of `inner`, from its parameters and then the lower and upper bounds."""
    draws = np.empty(math.prod(size), int if inner.is_discrete else float)
    waiting = np.arange(draws.size)
    shape, may_invert = size, True
    for step in range(1, max_n_steps + 1):
        *others, lower, upper = parameters
        trial = np.broadcast_to(inner.random(rng, size, *others), size)
        is_rejected = ~((lower <= trial) & (trial <= upper))
        draws[waiting] = trial.ravel()
        waiting = waiting[is_rejected.ravel()]
        if not waiting.size:
            return draws.reshape(shape)
        parameters, size = on_entries(is_rejected, parameters), (1, waiting.size)
        if may_invert and (is_rejected.mean() > 1 - _LEAST_ACCEPTED or step == max_n_steps):
            try:
                draws[waiting] = _by_inversion(inner, rng, waiting.size, parameters)
                return draws.reshape(shape)
            except (UnsupportedError, ValueError):  # a user's cdf may insist on its own shapes
                may_invert = False
    raise TruncationError(
        f"Truncation did not converge in {max_n_steps} steps; raise max_n_steps, or give the "
        "distribution a logcdf"
    )
