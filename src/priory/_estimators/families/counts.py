"""The family for counts: negative binomial, perhaps with extra zeros."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from priory._base.types import Array, Floats
from priory._estimators.families.base import LOCATION_STD, Family, Observations, Output, Role
from priory._estimators.families.registry import register
from priory._estimators.families.summary import LARGEST_COUNT, TargetSummary
from priory._estimators.numerics import LARGEST_EXPONENT
from priory._models.table_network import TileFunction

# The variance is mean + dispersion * mean². At the floor, counts into the thousands are Poisson.
_DISPERSIONS = 1e-6, 100.0
_LONGEST_TABLE = 400  # counts to add up one by one; about where a search gets cheaper
_MOST_ITERATIONS = 200  # of the search
_FIRST_STRIDES = 200  # the search's first stride is the guess over this
_LARGEST_RATE = 1e18  # that NumPy draws a Poisson count from

_LEAST_TOTAL = 0.5  # that the counts are taken to add up to, so that their mean has a logarithm
_LEAST_ZERO_SHARE = 0.05  # of the rows; fewer zeros are too few for a second source to matter
# The prior and its first guesses. These were tuned on benchmarks/validation.py.
_SPREAD_RANGE = 1e-3, 1.0  # of the log of the mean among the rows
_LEAST_EXCESS = 0.1  # of y's variance over its mean, as a share of the mean
_LARGEST_DISPERSION = 4  # that y as a whole is taken to have
_NOISE_SHARE = 0.5  # of that dispersion, which is put down to noise and not to the inputs
_LOG_DISPERSION_STD = 2.5
_ZEROS_PER_EXTRA_ZERO = 3


class Counts(NamedTuple):
    """Each is (draws, rows)."""

    mean: Floats  # of the negative binomial part
    size: Floats
    zero: Floats  # the probability of an extra zero

    def _of_rows(self, rows: Array) -> "Counts":
        return Counts(*(part[:, rows] for part in self))

    def moments(self) -> tuple[Floats, Floats]:
        mean = (1 - self.zero) * self.mean
        return mean, mean * (1 + self.mean * (1 / self.size + self.zero))

    def sample(self, rng: np.random.Generator) -> Floats:
        rates = rng.gamma(self.size, self.mean / self.size).clip(max=_LARGEST_RATE)
        counts = rng.poisson(rates)
        return np.where(rng.random(rates.shape) >= self.zero, counts, 0.0)

    def cdf(self, y: Floats) -> Floats:
        below = special.betainc(self.size, np.floor(y).clip(0) + 1, 1 / (1 + self.mean / self.size))
        return np.where(y >= 0, (self.zero + (1 - self.zero) * below).mean(axis=0), 0)

    def quantile(self, probability: float) -> Floats:
        means, variances = self.moments()
        mean = means.mean(axis=0)
        variance = variances.mean(axis=0) + means.var(axis=0)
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
        result = np.full(self.mean.shape[1], np.nan)
        rows = np.arange(self.mean.shape[1])
        size = self.size
        ratio = self.mean / (self.mean + self.size)
        mass = (1 - self.zero) * np.exp(-size * np.log1p(self.mean / size))
        below = self.zero.mean(axis=0)
        for count in range(_LONGEST_TABLE):
            below = below + mass.mean(axis=0)
            is_open = below < probability
            if not is_open.all():
                result[rows[~is_open]] = count
                rows = rows[is_open]
                below = below[is_open]
                size = size[:, is_open]
                ratio = ratio[:, is_open]
                mass = mass[:, is_open]
            if not len(rows):
                break
            mass *= (size + count) * ratio / (count + 1)
        return result

    def _search(self, probability: float, guess: Floats) -> Floats:
        """Return quantiles by strides that double away from a guess, and then by bisection."""
        too_low = np.full(len(guess), -1.0)
        enough = np.full(len(guess), np.inf)
        rows = np.arange(len(guess))
        stride = np.ceil(guess / _FIRST_STRIDES).clip(1)
        for _ in range(_MOST_ITERATIONS):
            if not len(rows):
                break
            reached = self._of_rows(rows).cdf(guess) >= probability
            enough[rows[reached]] = guess[reached]
            too_low[rows[~reached]] = guess[~reached]
            low, high = too_low[rows], enough[rows]
            guess = np.where(reached, guess - stride, guess + stride)
            guess = np.where((low < guess) & (guess < high), guess, np.floor((low + high) / 2))
            is_open = (low < guess) & (guess < high)
            rows = rows[is_open]
            guess = guess[is_open]
            stride = 2 * stride[is_open]
        return enough


@register("negative_binomial")
@dataclass(frozen=True)
class NegativeBinomial(Family):
    """The log of the mean is centre + spread * location. Above `knee` the mean grows linearly."""

    centre: float
    spread: float
    knee: float
    log_dispersion: float  # the first guess
    zero_logit: float | None = None  # of extra zeros (Lambert, 1992)

    name = "count"
    likelihoods = ("count",)
    complexity = 10
    is_discrete = True
    has_log_link = True

    @classmethod
    def named_forms(cls, target: TargetSummary, likelihood: str) -> Sequence[Self]:
        """Take the first guesses from y's moments. With many zeros, also try extra ones."""
        target.check_some_positive(likelihood)
        if target.highest > LARGEST_COUNT:
            raise ValueError(
                f"y reaches {target.highest:g}, and likelihood='count' stops at "
                f"{LARGEST_COUNT:g}; use 'positive' or 'hurdle'"
            )
        y, weights = target.y, target.weights
        mean = max(np.average(y, weights=weights), _LEAST_TOTAL / weights.sum())
        variance = np.average((y - mean) ** 2, weights=weights)
        dispersion = max(variance - mean, _LEAST_EXCESS * mean) / mean**2
        lognormal_std = math.sqrt(math.log1p(variance / mean**2))
        family = cls(
            centre=math.log(mean),
            spread=float(np.clip(lognormal_std, *_SPREAD_RANGE)),
            knee=math.log(target.highest + 1),
            log_dispersion=math.log(_NOISE_SHARE * min(dispersion, _LARGEST_DISPERSION)),
        )
        if target.zero_share < _LEAST_ZERO_SHARE:
            return [family]
        zero_logit = float(special.logit(target.zero_share / _ZEROS_PER_EXTRA_ZERO))
        return [family, replace(family, zero_logit=zero_logit)]

    @classmethod
    def automatic_forms(cls, target: TargetSummary) -> Sequence[Self]:
        is_yes_or_no = target.is_binary and target.looks_like_scores and not target.has_rare_top
        if is_yes_or_no or not target.looks_like_counts:
            return []
        return cls.named_forms(target, "count")

    @cached_property
    def function(self) -> TileFunction:
        floor, ceiling = _DISPERSIONS
        return TileFunction(
            "negative_binomial",
            has_zero=self.zero_logit is not None,
            floor=floor,
            ceiling=ceiling,
            centre=self.centre,
            spread=self.spread,
            knee=self.knee,
        )

    @property
    def outputs(self) -> list[Output]:
        outputs = [Output(Role.LOCATION, 0, LOCATION_STD)]
        if self.zero_logit is not None:
            outputs.append(Output(Role.LOCATION, self.zero_logit, LOCATION_STD))
        return [*outputs, Output(Role.SHAPE, self.log_dispersion, _LOG_DISPERSION_STD)]

    def columns(self, observed: Observations) -> Floats:
        y = observed.y.clip(0)
        return np.array([y, special.xlogy(y, y) - y - special.gammaln(y + 1)])

    def in_support(self, y: Floats) -> Array:
        return (y >= 0) & (y == np.floor(y))

    def predictive(self, outputs: Floats) -> Counts:
        log_mean = self.centre + self.spread * outputs[0]
        mean = np.exp(np.maximum(np.minimum(log_mean, self.knee), -LARGEST_EXPONENT))
        mean *= 1 + np.maximum(log_mean - self.knee, 0)
        zero = np.zeros_like(mean) if self.zero_logit is None else special.expit(outputs[1])
        return Counts(mean, 1 / self.function.scale(outputs[-1]), zero)
