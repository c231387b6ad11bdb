"""Centres and scales that one wild value does not set."""

import numpy as np

from priory._base.types import Floats

_REACH = 3  # widths of the central 90% of a column, beyond it, that a tamed value is held to
_ISOLATION = 4  # how many times as far from the median as all the others a wild value is


def centre_and_scale(values: Floats, weights: Floats, tame: bool = True) -> tuple[Floats, Floats]:
    """Return each column's mean and standard deviation, which is 0 for a constant, ignoring NaN."""
    is_known = ~np.isnan(values)
    values = values / 16  # so that the sums below cannot overflow
    if tame:
        ordered, last = np.sort(values, axis=0), (is_known.sum(axis=0) - 1).clip(0)
        places = np.round(np.outer([0.05, 0.95], last)).astype(np.intp)
        low, high = np.take_along_axis(ordered, places, axis=0)
        reach = np.where(high > low, _REACH * (high - low), np.inf)
        values = values.clip(low - reach, high + reach)
    values = np.where(is_known, values, 0)
    size = np.abs(values).max(axis=0, initial=0)
    values /= np.where(size > 0, size, 1)  # so that squares neither overflow nor vanish
    shares = is_known * (weights / weights.max())[:, None]
    shares /= shares.sum(axis=0).clip(1e-300)
    centre = (shares * values).sum(axis=0)
    scale = np.sqrt((shares * (values - centre) ** 2).sum(axis=0))
    return 16 * size * centre, 16 * size * np.where(scale > 1e-14, scale, 0)


def has_isolated_values(values: Floats) -> bool:
    """Return whether a row or two, or up to one in 200, lie far beyond all the others."""
    distances = np.sort(np.abs(values - np.median(values)))[::-1]
    few = min(max(2, len(values) // 200), len(values) // 10)
    others = distances[1 : few + 1]
    return bool(np.any((distances[:few] > _ISOLATION * others) & (others > 0)))
