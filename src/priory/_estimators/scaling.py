"""Centres and scales that one outlier does not set, and a transform for heavy-tailed columns."""

import math

import numpy as np
from sklearn.linear_model import RidgeCV

from priory._base.types import Floats
from priory._estimators.numerics import TINY

_HEADROOM = 16  # values are divided by it, exactly, so that sums of them cannot overflow
_CONSTANT = 1e-14  # a standard deviation below this share of the largest value is only rounding

# A winsorised value lies at most `_REACH` widths of this central range beyond that range.
_CENTRAL_RANGE = [0.05, 0.95]
_REACH = 3

_ISOLATION = 4  # how many times as far from the median as all the others an outlier is
# The outliers are two rows, or one in 200 if that is more, and never more than one in ten.
_FEW_OUTLIERS = 2
_RARE_ONE_IN = 200
_COMMON_ONE_IN = 10
_LONG_TAIL = 6  # times the distance that three quarters of the values lie within

_FARTHEST = 1e300  # that a distance counts as, so that one which overflows stays finite
_MAD_TO_STD = 1.48  # a normal's standard deviation over its median absolute deviation
# A column has heavy tails if this quantile of its distances from the median is beyond so many
# robust standard deviations.
_TAIL_QUANTILE = 0.99
_HEAVY = 5
_FEWEST_VALUES = 6  # in a column, for it to have tails
_SAMPLE = 1000  # rows from which tails are judged
_RIDGE_PENALTIES = np.logspace(-3, 4, 8)


def _quantiles(values: Floats, levels: list[float]) -> Floats:
    """Return quantiles of each column, ignoring NaN. NumPy's own loops over them in Python."""
    last = ((~np.isnan(values)).sum(axis=0) - 1).clip(0)
    places = np.outer(levels, last).round().astype(np.intp)
    return np.take_along_axis(np.sort(values, axis=0), places, axis=0)


def centre_and_scale(
    values: Floats, weights: Floats, winsorise: bool = True
) -> tuple[Floats, Floats]:
    """Return each column's mean and standard deviation, which is 0 for a constant, ignoring NaN."""
    is_known = ~np.isnan(values)
    values = values / _HEADROOM
    if winsorise:
        low, high = _quantiles(values, _CENTRAL_RANGE)
        reach = np.where(high > low, _REACH * (high - low), np.inf)
        values = values.clip(low - reach, high + reach)
    values = np.where(is_known, values, 0)
    size = np.abs(values).max(axis=0, initial=0)
    values /= np.where(size > 0, size, 1)  # so that squares neither overflow nor vanish
    shares = np.where(is_known, (weights / weights.max())[:, None], 0)
    shares /= shares.sum(axis=0).clip(TINY)
    centre = (shares * values).sum(axis=0)
    scale = np.sqrt((shares * (values - centre) ** 2).sum(axis=0))
    unit = _HEADROOM * size
    return unit * centre, unit * np.where(scale > _CONSTANT, scale, 0)


def has_isolated_values(values: Floats) -> bool:
    """Return whether a few rows lie far beyond the others.

    If the others have a long tail of their own, those rows are only its end.
    """
    distances = np.sort(np.abs(values - np.median(values)))[::-1]
    few = min(max(_FEW_OUTLIERS, len(values) // _RARE_ONE_IN), len(values) // _COMMON_ONE_IN)
    next_distances = distances[1 : few + 1]
    is_short = (next_distances > 0) & (next_distances < _LONG_TAIL * np.quantile(distances, 0.75))
    return bool(np.any((distances[:few] > _ISOLATION * next_distances) & is_short))


def arcsinh_transform(values: Floats, middle: Floats, width: Floats) -> Floats:
    """Return the arcsinh of each column whose `width` is not 0: straight, and then a log.

    See Burbidge, Magee and Robb (1988).
    """
    is_transformed = width > 0
    distance = (values - middle) / np.where(is_transformed, width, 1)
    return np.where(is_transformed, np.arcsinh(distance.clip(-_FARTHEST, _FARTHEST)), values)


def _standardised(values: Floats) -> Floats:
    centre, scale = centre_and_scale(values, np.ones(len(values)), winsorise=False)
    return np.nan_to_num((values - centre) / scale, posinf=0, neginf=0)


def _ridge_score(columns: Floats, y: Floats) -> float:
    """Return minus the leave-one-out squared error of the best ridge regression."""
    return float(
        RidgeCV(_RIDGE_PENALTIES).fit(_standardised(columns), _standardised(y)).best_score_
    )


def heavy_tails(values: Floats, y: Floats) -> tuple[Floats, Floats]:
    """Return the median and robust standard deviation of each heavy-tailed column; 0 for others.

    A few far values would squeeze the rest together, and a linear path would follow them far out.
    But y may be a straight line in them. So no column gets a width if a ridge regression predicts
    left-out rows better from the columns as they are.
    """
    stride = math.ceil(len(values) / _SAMPLE)
    values = values[::stride]
    y = y[::stride]
    middle = _quantiles(values, [0.5])[0]
    distances = np.abs(values - middle)
    width = _MAD_TO_STD * _quantiles(np.where(distances > 0, distances, np.nan), [0.5])[0]
    n_values = 1 + (np.diff(np.sort(values, axis=0), axis=0) > 0).sum(axis=0)
    tail = _quantiles(distances, [_TAIL_QUANTILE])[0]
    is_heavy = (tail > _HEAVY * width) & (n_values >= _FEWEST_VALUES)
    middle = np.where(is_heavy, middle, 0)
    width = np.where(is_heavy, width, 0)
    if is_heavy.any():
        transformed = arcsinh_transform(values, middle, width)
        if _ridge_score(values, y) > _ridge_score(transformed, y):
            width[:] = 0
    return middle, width
