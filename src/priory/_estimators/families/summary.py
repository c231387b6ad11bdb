"""What the values of y say about its distribution, before any network is fitted."""

import math
from functools import cached_property

import numpy as np

from priory._base.types import Floats
from priory._estimators.families.base import Observations
from priory._estimators.scaling import has_isolated_values

LARGEST_COUNT = 1e6  # beyond which float32 blurs a count's log probability
_LARGE_COUNT = 1000  # a median above which whole numbers are as good as continuous
_MOST_SCORES = 20  # levels, for "auto"; more are as well served by a continuous family
_ROWS_PER_SCORE = 5  # on average; with fewer, that values repeat may be chance
_RARE_ONE_IN = 100  # rows; a value that fewer have is rare

_GRID_DECIMALS = 10  # values that agree this far, relative to the median's size, are one
_GRID_DISTINCT_SHARE = 0.8  # of the rows; with more distinct values, y is on no grid
_GRID_QUANTILE = 0.1  # of the distances between neighbouring values, that is taken for the step
_GRID_TOLERANCE = 1e-3  # within which a step counts as 1


class TargetSummary:
    """One column of y. Each family reads from it whether to offer itself, and at what scale."""

    def __init__(self, observed: Observations, weights: Floats) -> None:
        self.observed = observed
        self.y = observed.y
        self.weights = weights
        self.values = np.unique(self.y)
        self.lowest = float(self.values[0])
        self.highest = float(self.values[-1])
        self.is_constant = len(self.values) == 1
        self.is_binary = len(self.values) == 2
        self.is_whole = bool(np.all(self.values == np.floor(self.values)))

    def check_some_positive(self, likelihood: str) -> None:
        if self.highest <= 0:
            raise ValueError(f"likelihood={likelihood!r} needs some positive values of y")

    @cached_property
    def zero_share(self) -> float:
        """The share of the rows, by weight, in which y is 0."""
        return float(np.average(self.y == 0, weights=self.weights))

    @cached_property
    def grid_step(self) -> float | None:
        """The step that y was rounded to, or None if its values hardly repeat."""
        if self.is_binary:
            return self.highest - self.lowest
        size = np.quantile(np.abs(self.values), 0.5, method="higher") or 1
        nonzero = self.y[self.y != 0]
        values = np.unique((nonzero / size).round(_GRID_DECIMALS))
        if not 1 < len(values) < _GRID_DISTINCT_SHARE * len(nonzero):
            return None
        if self.zero_share and values[0] < 0 < values[-1]:  # zero is then a point of the grid
            values = np.union1d(values, 0)
        return float(size * np.quantile(np.diff(values), _GRID_QUANTILE))

    @cached_property
    def whole_scale(self) -> Floats | None:
        """All the whole numbers in y's range, if y is whole and they are few."""
        if self.is_whole and np.ptp(self.values) < _MOST_SCORES and 1 in np.diff(self.values):
            return np.arange(self.values[0], self.values[-1] + 1)
        return None

    @cached_property
    def has_rare_top(self) -> bool:
        """Whether so few rows have the largest y that a larger one would be no surprise."""
        n_top = np.count_nonzero(self.y == self.highest)
        return bool(n_top < max(_ROWS_PER_SCORE, len(self.y) / _RARE_ONE_IN))

    @cached_property
    def looks_like_counts(self) -> bool:
        """Whether y is whole, never negative and not large, with no outlier."""
        if self.is_constant or self.observed.extras():
            return False
        if not self.is_whole or self.lowest < 0 or self.highest > LARGEST_COUNT:
            return False
        return bool(np.median(self.y) <= _LARGE_COUNT) and not has_isolated_values(np.sqrt(self.y))

    @cached_property
    def looks_like_scores(self) -> bool:
        """Whether y has few values, and is unlikely to take others between them."""
        if self.is_constant or self.observed.extras():
            return False
        if len(self.values) > min(_MOST_SCORES, len(self.y) / _ROWS_PER_SCORE):
            return False
        counts = np.unique(self.y, return_counts=True)[1]
        return self.whole_scale is not None or bool(np.count_nonzero(counts == 1) <= 1)

    @cached_property
    def may_be_continuous(self) -> bool:
        """Whether a continuous family is worth a trial: for scores, only if the top is rare."""
        if not self.looks_like_scores:
            return True
        return self.has_rare_top and (self.looks_like_counts or not self.is_binary)

    @cached_property
    def needs_rounding(self) -> bool:
        """Whether a continuous family competes with a discrete one to predict whole numbers."""
        if not (self.looks_like_counts or self.looks_like_scores) or self.grid_step is None:
            return False
        return self.is_whole and math.isclose(self.grid_step, 1, rel_tol=_GRID_TOLERANCE)
