"""Draws between bounds: by rejection while that pays, and then by inverting the cdf.

Devroye (1986), "Non-Uniform Random Variate Generation", sections II.2 and II.3.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator

from priory._base.types import Array
from priory._distributions.base import Distribution, as_real
from priory._distributions.composed import log_mass, on_entries
from priory._distributions.logs import LOG_2
from priory._graph.array import Expression, as_expression
from priory._graph.errors import UnsupportedError
from priory._graph.node import Shape, constant
from priory._graph.substitute import Substitution

# The share of accepted trials below which a quantile function is the quicker, and bisection.
_LEAST_FOR_QUANTILE = 0.1
_LEAST_FOR_BISECTION = 0.02
_FEWEST_TRIALS = 2048  # in a round; fewer would take as long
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


def _has_quantile(distribution: Distribution) -> bool:
    try:
        distribution.quantile(0.5)
    except UnsupportedError:
        return False
    return True


def _bisected(
    is_reached: Callable[[Array, Array], Array], low: Array, high: Array, is_discrete: bool
) -> Array:
    """Return the least point above `low` and up to `high` at which a rising test holds.

    The test is given a mask of the entries that are still open, and a point for each of those.
    """
    low = low.copy()
    high = high.copy()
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
        points = trial[is_open]
        holds = is_reached(is_open, points[None])[0]
        low[is_open] = np.where(holds, low[is_open], points)
        high[is_open] = np.where(holds, points, high[is_open])
        step *= _GROWTH
    return high


def _by_bisection(
    inner: Distribution, parameters: Sequence[Array], low: Array, high: Array, log_part: Array
) -> Array:
    """Cut off the probability `exp(log_part)`, from whichever bound is further out in a tail."""
    fixed = _with_values(inner, parameters)
    below, above = _numbers(fixed.log_cdf(low)), _numbers(fixed.log_survival(high))
    is_upper = np.broadcast_to(below > -LOG_2, log_part.shape)
    level = np.logaddexp(np.where(is_upper, above, below), log_part)

    def is_reached(mask: Array, x: Array) -> Array:
        own = _with_values(inner, on_entries(mask, parameters))
        if not is_upper[mask].any():
            return _numbers(own.log_cdf(x)) >= level[mask]
        by_survival = _numbers(own.log_survival(x)) <= level[mask]
        if is_upper[mask].all():
            return by_survival
        return np.where(is_upper[mask], by_survival, _numbers(own.log_cdf(x)) >= level[mask])

    least, greatest = map(_numbers, fixed.support.ends())
    low = np.maximum(low, least - 1 if fixed.is_discrete else least)
    low, high, _ = np.broadcast_arrays(low, np.minimum(high, greatest), level)
    return _bisected(is_reached, low, high, fixed.is_discrete)


def _inverted(inner: Distribution, shares: Array, parameters: Sequence[Array]) -> Array:
    *others, lower, upper = parameters
    fixed = _with_values(inner, others)
    low = lower
    if inner.is_discrete:
        lower, upper = np.ceil(lower), np.floor(upper)
        low = lower - 1
    mass = _numbers(log_mass(fixed, as_real(low), as_real(upper)))
    if not np.all(mass > -np.inf):
        raise TruncationError("the distribution has no probability between lower and upper")
    draws = np.empty(shares.shape)
    is_left = np.ones(shares.shape, bool)
    if _has_quantile(inner):
        levels = np.exp(_numbers(fixed.log_cdf(low))) + shares * np.exp(mass)
        draws[...] = np.clip(_numbers(fixed.quantile(np.minimum(levels, 1))), lower, upper)
        is_left &= mass < math.log(_LEAST_MASS)
    if is_left.any():
        *others, low, upper = on_entries(is_left, [*others, low, upper])
        log_part = (np.log1p(-shares) + mass)[is_left][None]
        draws[is_left] = _by_bisection(inner, others, low, upper, log_part)[0]
    return draws


def _by_inversion(
    inner: Distribution, rng: Generator, count: int, parameters: Sequence[Array]
) -> Array:
    draws = rng.random((1, count))
    for start in range(0, count, _CHUNK):
        chunk = np.s_[:, start : start + _CHUNK]
        own = [x if x.shape[1] == 1 else x[chunk] for x in parameters]
        draws[chunk] = _inverted(inner, draws[chunk], own)
    return draws[0]


def _tried(
    inner: Distribution, rng: Generator, size: Shape, parameters: Sequence[Array]
) -> tuple[Array, Array]:
    """Return draws, and whether each lies between the bounds."""
    *others, lower, upper = parameters
    trials = np.broadcast_to(inner.random(rng, size, *others), size)
    return trials, (lower <= trials) & (trials <= upper)


def draw_between(
    inner: Distribution, rng: Generator, size: Shape, parameters: Sequence[Array], max_n_steps: int
) -> Array:
    """Return draws of `inner`, from its parameters and then the lower and upper bounds."""
    first, is_kept = _tried(inner, rng, size, parameters)
    draws = first.flatten()
    waiting = np.flatnonzero(~is_kept)
    parameters = on_entries(~is_kept, parameters)
    least = _LEAST_FOR_QUANTILE if _has_quantile(inner) else _LEAST_FOR_BISECTION
    accepted = 1.0
    may_invert = True
    for step in range(1, max_n_steps + 1):
        if not (count := waiting.size):
            break
        if may_invert and (accepted < least or step == max_n_steps):
            try:
                draws[waiting] = _by_inversion(inner, rng, count, parameters)
                break
            except (UnsupportedError, ValueError):  # a user's cdf may insist on its own shapes
                may_invert = False
        if step == max_n_steps:
            raise TruncationError(
                f"Truncation did not converge in {max_n_steps} steps; raise max_n_steps, or give "
                "the distribution a logcdf"
            )
        copies = max(1, _FEWEST_TRIALS // count)
        repeated = [x if x.shape[1] == 1 else x.repeat(copies, axis=1) for x in parameters]
        trials, is_inside = _tried(inner, rng, (1, count * copies), repeated)
        is_inside = is_inside.reshape(count, copies)
        draws[waiting] = trials.reshape(count, copies)[np.arange(count), is_inside.argmax(axis=1)]
        is_left = np.asarray(~is_inside.any(axis=1))
        accepted = is_inside.mean()
        waiting = waiting[is_left]
        parameters = on_entries(is_left[None], parameters)
    return draws.reshape(size)
