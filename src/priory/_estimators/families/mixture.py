"""The predictive distribution of a continuous y: a mixture, on a scale that may be warped."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from priory._base.types import Array, Floats
from priory._core.dispatch import kernel
from priory._estimators.numerics import TINY

_MOST_ITERATIONS = 200  # enough for bisection alone to reach the last digit
_LOWEST_LOG = -690  # about the logarithm of TINY
_FARTHEST = 1e100  # on the warped scale, so that a square does not overflow
_BELOW_ONE = 1 - 1e-16  # the largest float that is
# A quantile's probability may be off by this share of its tail's, and by this much besides.
_RELATIVE_TOLERANCE = 1e-9
_ABSOLUTE_TOLERANCE = 1e-15


class Warp(NamedTuple):
    """Takes y to the scale that the network works on, where it is standardised.

    With a `knee`, that scale is log y below the knee and goes on as a straight line above it. So y
    stays positive, and yet a trend or a wide tail beyond the data is not raised to a power. The
    density of y then has the warp's Jacobian (Snelson, Rasmussen and Ghahramani, 2004).
    """

    centre: float
    scale: float
    knee: float | None = None

    def forward(self, y: Floats) -> Floats:
        if self.knee is not None:
            ratio = y / self.knee
            y = np.log(ratio.clip(TINY, 1)) + (ratio - 1).clip(0)
        return (y - self.centre) / self.scale

    def inverse(self, warped: Floats) -> Floats:
        y = self.centre + self.scale * warped
        if self.knee is None:
            return y
        return self.knee * (np.exp(y.clip(_LOWEST_LOG, 0)) + y.clip(0))

    def log_slope(self, y: Floats) -> Floats:
        if self.knee is None:
            return np.full(np.shape(y), -math.log(self.scale))
        return -math.log(self.scale) - np.log(np.clip(y, TINY, self.knee))

    def moments(self, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
        """Return y's mean and variance from the warped ones. Under a knee they are a normal's."""
        mean = self.centre + self.scale * mean
        variance = self.scale**2 * variance
        if self.knee is None:
            return mean, variance
        # y / knee is exp(u) for negative u, and 1 + u for positive.
        std = np.sqrt(variance)
        z = mean / std
        above = special.ndtr(z)
        edge = std * np.exp(-0.5 * z * z) / math.sqrt(2 * math.pi)
        first = np.exp(np.minimum(mean + variance / 2 + special.log_ndtr(-z - std), 0))
        first += (1 + mean) * above + edge
        second = np.exp(np.minimum(2 * (mean + variance) + special.log_ndtr(-z - 2 * std), 0))
        second += ((1 + mean) ** 2 + variance) * above + (2 + mean) * edge
        return self.knee * first, self.knee**2 * (second - first * first).clip(0)


def solve_increasing(
    error_and_slope: Callable[[Floats, Array], Floats],
    start: Floats,
    low: Floats,
    high: Floats,
    tolerance: float,
) -> Floats:
    """Find each row's root by Newton's method, bisecting when it leaves the bracket.

    The function is given the points of the rows that are still open, and those rows.
    """
    y = start.copy()
    rows = np.arange(len(start))
    for _ in range(_MOST_ITERATIONS):
        at = y[rows]
        error, slope = error_and_slope(at, rows)
        low, high = np.where(error < 0, at, low), np.where(error > 0, at, high)
        with np.errstate(all="ignore"):
            guess = at - error / slope
        guess = np.where((low < guess) & (guess < high), guess, (low + high) / 2)
        is_open = (np.abs(error) > tolerance) & (guess != at)
        if not is_open.any():
            break
        rows = rows[is_open]
        low = low[is_open]
        high = high[is_open]
        y[rows] = guess[is_open]
    return y


class Mixture(NamedTuple):
    """Normal or Student t components on the warped scale, and perhaps a mass at y = 0."""

    warp: Warp
    weights: Floats  # (components, draws, rows); with `zero` they add up to 1 in each draw
    locations: Floats
    scales: Floats
    dfs: Array  # (draws,), even; all 0 for normal components
    zero: Floats | None = None  # (draws, rows)

    @property
    def is_student(self) -> bool:
        return bool(self.dfs[0] > 0)

    def moments(self) -> tuple[Floats, Floats]:
        variances = self.scales**2
        if self.is_student:
            variances *= (self.dfs / (self.dfs - 2))[:, None]
        means, variances = self.warp.moments(self.locations, variances)
        if len(means) == 1 and self.zero is None:
            return means[0], variances[0]
        mean = (self.weights * means).sum(axis=0)
        variance = (self.weights * (variances + (means - mean) ** 2)).sum(axis=0)
        if self.zero is not None:
            variance += self.zero * mean**2
        return mean, variance

    def sample(self, rng: np.random.Generator) -> Floats:
        _, n_draws, n_rows = self.locations.shape
        shape = n_rows, n_draws
        noise = rng.standard_t(self.dfs, shape) if self.is_student else rng.standard_normal(shape)
        values = self.warp.inverse(self.locations + self.scales * noise.T)
        if len(values) == 1 and self.zero is None:
            return values[0]
        chosen = (self.weights.cumsum(axis=0) < rng.random(shape).T).sum(axis=0, keepdims=True)
        beyond = values[-1:] if self.zero is None else np.zeros_like(values[-1:])
        return np.take_along_axis(np.concatenate([values, beyond]), chosen, axis=0)[0]

    def _pooled(self) -> tuple[list[Floats], Array]:
        """Return the components of all draws as the kernel takes them, and their dfs."""
        n_components, n_draws, n_rows = self.locations.shape
        parts = self.weights / n_draws, self.locations, self.scales
        flat = [np.ascontiguousarray(part).reshape(-1, n_rows) for part in parts]
        return flat, np.tile(self.dfs, n_components)

    def cdf(self, y: Floats) -> Floats:
        parts, dfs = self._pooled()
        warped = self.warp.forward(y).clip(-_FARTHEST, _FARTHEST)
        below = kernel("predictive").distribution(*parts, dfs, warped)[0]
        if self.warp.knee is not None:
            below[y <= 0] = 0
        if self.zero is not None:
            below += np.where(y >= 0, self.zero.mean(axis=0), 0)
        return np.asarray(below.clip(0, 1))

    def quantile(self, probability: float) -> Floats:
        parts, dfs = self._pooled()
        weights, locations, scales = parts
        mass = weights.sum(axis=0).clip(TINY)
        wanted = np.full(len(mass), probability)  # of the components, after the mass at zero
        if self.zero is not None:
            wanted -= self.zero.mean(axis=0)
        is_zero = wanted <= 0
        wanted = np.where(is_zero, mass / 2, wanted)  # any that has a solution will do
        # The answer lies among the components' own quantiles.
        distinct_dfs, which = np.unique(np.where(dfs > 0, dfs, np.inf), return_inverse=True)
        level = np.array([probability]) if self.zero is None else wanted / mass
        standard = special.stdtrit(distinct_dfs[:, None], level.clip(max=_BELOW_ONE))
        own = locations + scales * standard[which]

        def error_and_slope(at: Floats, rows: Array) -> Floats:
            chosen = parts if len(rows) == len(mass) else [p.take(rows, axis=1) for p in parts]
            result = kernel("predictive").distribution(*chosen, dfs, at)
            result[0] -= wanted[rows]
            return np.asarray(result)

        warped = solve_increasing(
            error_and_slope,
            (weights * own).sum(axis=0) / mass,
            own.min(axis=0),
            own.max(axis=0),
            _RELATIVE_TOLERANCE * min(probability, 1 - probability) + _ABSOLUTE_TOLERANCE,
        )
        return np.where(is_zero, 0.0, self.warp.inverse(warped))


class Rounded(NamedTuple):
    """A mixture's values, each taken to the nearest whole number from `lowest` up."""

    mixture: Mixture
    lowest: float

    def moments(self) -> tuple[Floats, Floats]:
        return self.mixture.moments()  # it was fitted to the rounded values, and so has theirs

    def sample(self, rng: np.random.Generator) -> Floats:
        return np.rint(self.mixture.sample(rng)).clip(self.lowest) + 0.0  # turns -0 into 0

    def cdf(self, y: Floats) -> Floats:
        return np.where(y >= self.lowest, self.mixture.cdf(np.floor(y) + 0.5), 0)

    def quantile(self, probability: float) -> Floats:
        return np.ceil(self.mixture.quantile(probability) - 0.5).clip(self.lowest) + 0.0
