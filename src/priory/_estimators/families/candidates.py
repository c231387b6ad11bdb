"""Which families suit a y, judged by its values alone, and how each is scaled to it."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special, stats

from priory._base.limits import MAX_SCORES
from priory._base.types import Floats
from priory._estimators.families.base import Family, Observations
from priory._estimators.families.continuous import Continuous, NormalMixture, Student
from priory._estimators.families.counts import NegativeBinomial
from priory._estimators.families.levels import Ordinal
from priory._estimators.families.mixture import Warp
from priory._estimators.scaling import centre_and_scale, has_isolated_values

LIKELIHOODS = ("auto", "normal", "student", "mixture", "positive", "hurdle", "count", "ordinal")

_LOWEST_NOISE = 1e-4  # of y's standard deviation; below it float32 would blur the residuals
_WIDEST_NOISE = 3.0  # of the same, unless a hundredth of the rows lie further out
_MOST_SCORES = 20  # levels, for "auto"; more are as well served by a continuous family
_ROWS_FOR_A_SCORE = 5  # on average; with fewer, that values repeat may be chance
_LARGE_COUNT = 1000  # a median above which whole numbers are as good as continuous
_LARGEST_COUNT = 1e6  # beyond which float32 blurs a count's log probability
_LEAST_LOG_RANGE = 3.0  # of largest to smallest y; within it a logarithm is nearly straight
_LOW_KNEE = 1e-3, 0.5  # its range, in standard deviations of y
_WIDER = 1.5  # the ratio of two scales for y beyond which both are tried


class Candidates:
    """Makes families for one column of y. Each list starts with the plainest."""

    def __init__(self, observed: Observations, weights: Floats) -> None:
        self.observed, self.y, self.weights = observed, observed.y, weights
        self.values = np.unique(self.y)
        self.is_whole = bool(np.all(self.values == np.floor(self.values)))

    @cached_property
    def grid_step(self) -> float:
        """The step that y was rounded to, or 0 if its values hardly repeat."""
        size = np.quantile(np.abs(self.values), 0.5, method="higher") or 1
        values = np.unique((self.y[self.y != 0] / size).round(10))
        if len(self.values) == 2:
            return float(np.ptp(self.values))
        if not 1 < len(values) < 0.8 * np.count_nonzero(self.y):
            return 0.0
        return float(size * np.quantile(np.diff(values), 0.1))

    def _scaled(self, knee: float | None, tame: bool) -> dict[str, Any]:
        """Return the settings of a continuous family."""
        rows = self.y > 0 if knee else slice(None)
        y, weights = self.y[rows], self.weights[rows]
        warped = Warp(0, 1, knee).forward(y)
        centre, scale = (part.item() for part in centre_and_scale(warped[:, None], weights, tame))
        warp = Warp(centre, scale or abs(centre) or 1.0, knee)
        # Without a floor at the noise of rounding, density would pile up on the grid's values.
        slope = math.exp(warp.log_slope(np.array(np.quantile(y, 0.25))))
        floor = max(_LOWEST_NOISE, slope * self.grid_step / math.sqrt(12))
        ceiling = max(_WIDEST_NOISE, np.quantile(np.abs(warp.forward(y)), 0.99, method="lower"))
        return {**warp._asdict(), "floor": floor, "ceiling": float(ceiling)}

    def student(self) -> list[Continuous]:
        """Far values may be outliers, which must not set the scale, or a group, which must."""
        tamed, plain = (Student(**self._scaled(None, tame)) for tame in (True, False))
        return [tamed, plain] if plain.scale > _WIDER * tamed.scale else [plain]

    def normal(self, knee: float | None = None, n_components: int = 1) -> NormalMixture:
        family = NormalMixture(**self._scaled(knee, tame=False), n_components=n_components)
        if knee and self.values[0] == 0:
            share = np.average(self.y == 0, weights=self.weights)
            family = replace(family, zero_logit=float(special.logit(share)))
        if n_components > 1:
            warped = family.warp.forward(self.y[self.y > 0] if knee else self.y)
            family = replace(family, skew=math.copysign(1, np.sum(warped**3)))
        return family

    def amounts(self) -> list[NormalMixture]:
        """Noise that multiplies; and noise that adds, with a logarithm only below the data."""
        positive = self.y[self.y > 0]
        spread = positive.std() or positive.max()
        knees = [np.clip(positive.min(), spread * _LOW_KNEE[0], spread * _LOW_KNEE[1])]
        if positive.max() > _LEAST_LOG_RANGE * positive.min():
            knees.insert(0, positive.max())
        return [self.normal(float(knee), 2) for knee in knees]

    def counts(self) -> list[Family]:
        mean = max(np.average(self.y, weights=self.weights), 0.5 / self.weights.sum())
        variance = np.average((self.y - mean) ** 2, weights=self.weights)
        excess = max(variance - mean, 0.1 * mean) / mean**2
        spread = min(1.0, max(math.sqrt(math.log1p(variance / mean**2)), 1e-3))
        knee = math.log(self.values[-1] + 1)
        family = NegativeBinomial(math.log(mean), spread, knee, math.log(min(excess, 4) / 2))
        zeros = np.average(self.y == 0, weights=self.weights)
        if zeros < 0.05:  # too few for a second source of them to matter
            return [family]
        return [family, replace(family, zero_logit=float(special.logit(zeros / 3)))]

    @cached_property
    def _whole_scale(self) -> Floats | None:
        """All the whole numbers in y's range, if y is whole and they are few."""
        if self.is_whole and np.ptp(self.values) < _MOST_SCORES and 1 in np.diff(self.values):
            return np.arange(self.values[0], self.values[-1] + 1)
        return None

    @cached_property
    def has_rare_top(self) -> bool:
        """Whether so few rows have the largest y that a larger one would be no surprise."""
        return bool(np.sum(self.y == self.values[-1]) < max(_ROWS_FOR_A_SCORE, len(self.y) / 100))

    def _looks_like_scores(self) -> bool:
        """Return whether y has few values, and is unlikely to take others between them."""
        counts = np.unique(self.y, return_counts=True)[1]
        is_few = len(counts) <= min(_MOST_SCORES, len(self.y) / _ROWS_FOR_A_SCORE)
        return is_few and (self._whole_scale is not None or np.sum(counts == 1) <= 1)

    def ordinal(self) -> Ordinal:
        values = self.values if self._whole_scale is None else self._whole_scale
        counts = 0.5 + np.bincount(np.searchsorted(values, self.y), self.weights, len(values))
        cuts = stats.logistic.ppf(counts.cumsum()[:-1] / counts.sum()) / stats.logistic.std()
        return Ordinal(tuple(values.tolist()), tuple(cuts.tolist()))

    def automatic(self) -> Sequence[Family]:
        """Return every family worth a trial."""
        y, lowest = self.y, self.values[0]
        if len(self.values) == 1:
            return self.student()
        is_exact = self.observed.y_std is None
        families: list[Family] = []
        if is_exact and self.observed.censored is None:
            is_count = self.is_whole and lowest >= 0 and self.values[-1] <= _LARGEST_COUNT
            if is_count and np.median(y) <= _LARGE_COUNT and not has_isolated_values(np.sqrt(y)):
                families += self.counts()
            if self._looks_like_scores():
                if len(self.values) == 2 and not (families and self.has_rare_top):
                    return [self.ordinal()]
                families.append(self.ordinal())
                if not self.has_rare_top:
                    return families
        light_tailed = self.amounts() if lowest >= 0 and is_exact else [self.normal(None, 2)]
        continuous = self.student() + [f for f in light_tailed if not self._is_upset(f)]
        if families and self.is_whole and math.isclose(self.grid_step, 1, rel_tol=1e-3):
            continuous = [replace(family, is_rounded=True) for family in continuous]
        return [*families, *continuous]

    def _is_upset(self, family: NormalMixture) -> bool:
        """Return whether a lone wild y would drag a family that has no heavy tails."""
        y = self.y[self.y > 0] if family.knee else self.y
        return has_isolated_values(family.warp.forward(y))

    def named(self, name: str) -> Sequence[Family]:
        """Return the forms of a likelihood, or say why y cannot have it."""
        if name == "auto":
            return self.automatic()
        families = self._forms(name)
        families[0].check_extras(self.observed)
        outside = self.y <= 0 if name == "positive" else ~families[0].holds(self.y)
        if outside.any():
            advice = "use 'hurdle' or 'auto'" if self.values[0] == 0 else "use 'auto'"
            raise ValueError(
                f"y has {self.y[outside][0]:g}, which likelihood={name!r} cannot give; {advice}"
            )
        return families

    def _forms(self, name: str) -> Sequence[Family]:
        if name == "student":
            return self.student()
        if name in ("normal", "mixture"):
            return [self.normal(None, 1 if name == "normal" else 2)]
        if name == "ordinal":
            if not 2 <= len(self.values) <= MAX_SCORES:
                raise ValueError(
                    f"likelihood='ordinal' needs 2 to {MAX_SCORES} distinct values of y, and there "
                    f"are {len(self.values)}"
                )
            return [self.ordinal()]
        if self.values[-1] <= 0:
            raise ValueError(f"likelihood={name!r} needs some positive values of y")
        if name == "count":
            if self.values[-1] > _LARGEST_COUNT:
                raise ValueError(
                    f"y reaches {self.values[-1]:g}, and likelihood='count' stops at "
                    f"{_LARGEST_COUNT:g}; use 'positive' or 'hurdle'"
                )
            return self.counts()
        families = self.amounts()
        if name == "hurdle" and self.values[0] != 0:
            rare = -math.log(2 * self.weights.sum() + 1)  # half a row
            return [replace(family, zero_logit=rare) for family in families]
        return families
