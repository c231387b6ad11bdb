"""The family for counts: negative binomial, perhaps with extra zeros."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from priory._base.types import Array, Floats
from priory._estimators.families.base import Family, Observations, Output, Role
from priory._models.table_network import TileFunction

# The variance is mean + dispersion * mean². At the floor, counts into the thousands are Poisson.
_DISPERSIONS = 1e-6, 100.0
_LONGEST_TABLE = 400  # counts to add up one by one; about where a search gets cheaper
_MOST_ITERATIONS = 200


class Counts(NamedTuple):
    """Each is (draws, rows)."""

    mean: Floats  # of the negative binomial part
    size: Floats
    zero: Floats  # the chance of an extra zero

    def _of_rows(self, rows: Array) -> "Counts":
        return Counts(*(part[:, rows] for part in self))

    def moments(self) -> tuple[Floats, Floats]:
        mean = (1 - self.zero) * self.mean
        return mean, mean * (1 + self.mean * (1 / self.size + self.zero))

    def sample(self, rng: np.random.Generator) -> Floats:
        rates = rng.gamma(self.size, self.mean / self.size).clip(max=1e18)  # NumPy's limit
        return rng.poisson(rates) * (rng.random(rates.shape) >= self.zero).astype(float)

    def cdf(self, y: Floats) -> Floats:
        below = special.betainc(self.size, np.floor(y).clip(0) + 1, 1 / (1 + self.mean / self.size))
        return (self.zero + (1 - self.zero) * below).mean(axis=0) * (y >= 0)

    def quantile(self, probability: float) -> Floats:
        means, variances = self.moments()
        mean, variance = means.mean(axis=0), variances.mean(axis=0) + means.var(axis=0)
        # Start from the gamma distribution of equal mean and variance.
        guess = special.gammaincinv(mean**2 / variance, probability) * variance / mean
        result = np.full(len(mean), np.nan)
        small = np.flatnonzero((guess < _LONGEST_TABLE) & (self.mean.max(axis=0) < _LONGEST_TABLE))
        result[small] = self._of_rows(small)._add_up(probability)
        large = np.flatnonzero(np.isnan(result))
        result[large] = self._of_rows(large)._search(probability, np.floor(guess[large]))
        return result

    def _add_up(self, probability: float) -> Floats:
        """Return quantiles by the recursion for the probabilities; NaN beyond the longest table."""
        result, rows = np.full(self.mean.shape[1], np.nan), np.arange(self.mean.shape[1])
        size, ratio = self.size, self.mean / (self.mean + self.size)
        chance = (1 - self.zero) * np.exp(-size * np.log1p(self.mean / size))
        below = self.zero.mean(axis=0)
        for count in range(_LONGEST_TABLE):
            below = below + chance.mean(axis=0)
            going = below < probability
            if not going.all():
                result[rows[~going]] = count
                rows, below = rows[going], below[going]
                size, ratio, chance = size[:, going], ratio[:, going], chance[:, going]
            if not len(rows):
                break
            chance *= (size + count) * ratio / (count + 1)
        return result

    def _search(self, probability: float, guess: Floats) -> Floats:
        """Return quantiles by strides that double away from a guess, and then by bisection."""
        too_low, enough = np.full(len(guess), -1.0), np.full(len(guess), np.inf)
        rows, stride = np.arange(len(guess)), np.ceil(guess / 200).clip(1)
        for _ in range(_MOST_ITERATIONS):
            if not len(rows):
                break
            reached = self._of_rows(rows).cdf(guess) >= probability
            enough[rows[reached]], too_low[rows[~reached]] = guess[reached], guess[~reached]
            low, high = too_low[rows], enough[rows]
            guess = np.where(reached, guess - stride, guess + stride)
            guess = np.where((low < guess) & (guess < high), guess, np.floor((low + high) / 2))
            going = (low < guess) & (guess < high)
            rows, guess, stride = rows[going], guess[going], 2 * stride[going]
        return enough


@dataclass(frozen=True)
class NegativeBinomial(Family):
    """The log of the mean is centre + spread * location. Above `knee` the mean grows linearly."""

    centre: float
    spread: float
    knee: float
    log_dispersion: float  # the first guess
    zero_logit: float | None = None  # of extra zeros (Lambert, 1992)

    name = "count"
    is_discrete = True
    has_log_link = True

    @cached_property
    def function(self) -> TileFunction:
        has_zero = self.zero_logit is not None
        link = self.centre, self.spread, self.knee
        return TileFunction("negative_binomial", 1, has_zero, *_DISPERSIONS, *link)

    @property
    def outputs(self) -> list[Output]:
        zero = [] if self.zero_logit is None else [Output(Role.LOCATION, self.zero_logit, 2)]
        return [Output(Role.LOCATION, 0, 2), *zero, Output(Role.SHAPE, self.log_dispersion, 2.5)]

    def columns(self, observed: Observations) -> Floats:
        y = observed.y.clip(0)
        return np.array([y, special.xlogy(y, y) - y - special.gammaln(y + 1)])

    def holds(self, y: Floats) -> Array:
        return (y >= 0) & (y == np.floor(y))

    def predictive(self, outputs: Floats) -> Counts:
        log_mean = self.centre + self.spread * outputs[0]
        mean = np.exp(np.maximum(np.minimum(log_mean, self.knee), -40))
        mean *= 1 + np.maximum(log_mean - self.knee, 0)
        zero = np.zeros_like(mean) if self.zero_logit is None else special.expit(outputs[1])
        return Counts(mean, 1 / self.function.scale(outputs[-1]), zero)
