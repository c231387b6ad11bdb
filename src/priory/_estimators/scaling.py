"""Centres and scales that one wild value does not set, and tails that are drawn in."""

import math

import numpy as np
from sklearn.linear_model import RidgeCV

from priory._base.types import Floats

_REACH = 3  # widths of the central 90% of a column, beyond it, that a tamed value is held to
_ISOLATION = 4  # how many times as far from the median as all the others a wild value is
_LONG_TAIL = 6  # times the distance that three quarters of the values lie within
_HEAVY = 5  # robust standard deviations from the median, beyond which a hundredth of the cells lie
_FEWEST_VALUES = 6  # in a column, for it to have tails
_SAMPLE = 1000  # rows from which tails are judged


def _quantiles(values: Floats, levels: list[float]) -> Floats:
    """Return quantiles of each column, ignoring NaN. NumPy's own loops over them in Python."""
    last = ((~np.isnan(values)).sum(axis=0) - 1).clip(0)
    places = np.outer(levels, last).round().astype(np.intp)
    return np.take_along_axis(np.sort(values, axis=0), places, axis=0)


def centre_and_scale(values: Floats, weights: Floats, tame: bool = True) -> tuple[Floats, Floats]:
    """Return each column's mean and standard deviation, which is 0 for a constant, ignoring NaN."""
    is_known = ~np.isnan(values)
    values = values / 16  # so that the sums below cannot overflow
    if tame:
        low, high = _quantiles(values, [0.05, 0.95])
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
    """Return whether a row or two, or up to one in 200, lie far beyond the others.

    If the others have a long tail of their own, those rows are only its end.
    """
    distances = np.sort(np.abs(values - np.median(values)))[::-1]
    few = min(max(2, len(values) // 200), len(values) // 10)
    others = distances[1 : few + 1]
    is_short = (others > 0) & (others < _LONG_TAIL * np.quantile(distances, 0.75))
    return bool(np.any((distances[:few] > _ISOLATION * others) & is_short))


def drawn_in(values: Floats, middle: Floats, width: Floats) -> Floats:
    """Return the arcsinh of each column that has a `width`: straight, and then a log."""
    distance = ((values - middle) / np.where(width > 0, width, 1)).clip(-1e300, 1e300)
    return np.where(width > 0, np.arcsinh(distance), values)


def heavy_tails(values: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Return each column's median, and for one with heavy tails its robust standard deviation.

    A few far cells would squeeze the rest together, and a linear path would follow them far out.
    But y may be a straight line in them. So no column gets a width if a ridge regression predicts
    left-out rows better from the columns as they are.
    """
    values, y = (part[:: math.ceil(len(values) / _SAMPLE)] for part in (values, y))
    middle = _quantiles(values, [0.5])[0]
    distances = np.abs(values - middle)
    width = 1.48 * _quantiles(np.where(distances > 0, distances, np.nan), [0.5])[0]
    n_values = 1 + (np.diff(np.sort(values, axis=0), axis=0) > 0).sum(axis=0)
    is_heavy = (_quantiles(distances, [0.99])[0] > _HEAVY * width) & (n_values >= _FEWEST_VALUES)
    middle, width = np.where(is_heavy, middle, 0), np.where(is_heavy, width, 0)

    def ridge_score(columns: Floats, targets: Floats) -> float:
        standard = []
        for part in (columns, targets):
            centre, scale = centre_and_scale(part, np.ones(len(part)), tame=False)
            standard.append(np.nan_to_num((part - centre) / scale, posinf=0, neginf=0))
        return float(RidgeCV(np.logspace(-3, 4, 8)).fit(*standard).best_score_)

    if is_heavy.any() and ridge_score(values, y) > ridge_score(drawn_in(values, middle, width), y):
        width[:] = 0
    return middle, width
