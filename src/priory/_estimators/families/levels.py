"""Families for a y with a few values: ordered scores, and classes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import special, stats

from priory._base.limits import MAX_SCORES
from priory._base.types import Array, Floats
from priory._estimators.families.base import LOCATION_STD, Family, Observations, Output, Role
from priory._estimators.families.registry import register
from priory._estimators.families.summary import TargetSummary
from priory._estimators.numerics import LARGEST_EXPONENT
from priory._models.table_network import TileFunction

# A class that is sure has almost no information, but a wall lies a few logits away. So the metric
# takes this share of the probability to be spread evenly.
_SMOOTHING = 0.02

_PSEUDO_COUNT = 0.5  # added to each level's rows, so that a level with none has a width
_LEVEL_TOLERANCE = 1e-4  # of the least step between levels, so that float32's 0.1 is 0.1
# The ordinal prior, on a hidden variable of unit variance. Tuned on benchmarks/validation.py.
_NOISE_RANGE = 0.01, 10.0
_LOG_NOISE = Output(Role.SHAPE, offset=-0.9, std=1.5)
_LOG_GAP_STD = 0.5  # of each gap between cut points


class Scores(NamedTuple):
    values: Floats
    below: Floats  # (levels - 1, draws, rows): the probability of at most each level but the last

    def moments(self) -> tuple[Floats, Floats]:
        # Summed by parts, from the top level down.
        drops = self.values[-1] - self.values
        shape = self.below.shape[1:]
        steps = np.array([drops[:-1] - drops[1:], drops[:-1] ** 2 - drops[1:] ** 2])
        first, second = np.einsum("pl,ln->pn", steps, self.below.reshape(len(self.below), -1))
        variance = np.maximum(second - first**2, 0)
        return (self.values[-1] - first).reshape(shape), variance.reshape(shape)

    def sample(self, rng: np.random.Generator) -> Floats:
        return self.values[(self.below < rng.random(self.below.shape[1:])).sum(axis=0)]

    def cdf(self, y: Floats) -> Floats:
        table = np.pad(self.below.mean(axis=1), [(1, 1), (0, 0)], constant_values=(0, 1))
        return table[np.searchsorted(self.values, y, side="right"), np.arange(len(y))]

    def quantile(self, probability: float) -> Floats:
        return self.values[(self.below.mean(axis=1) < probability).sum(axis=0)]


@register("ordinal")
@dataclass(frozen=True)
class Ordinal(Family):
    """A hidden logistic variable is cut into levels (McCullagh, 1980)."""

    values: tuple[float, ...]
    cuts: tuple[float, ...]  # the first guess

    name = "ordinal"
    likelihoods = ("ordinal",)
    complexity = 20
    is_discrete = True

    @classmethod
    def named_forms(cls, target: TargetSummary, likelihood: str) -> Sequence[Self]:
        """Guess the cut points that give each level its share of the rows."""
        if not 2 <= len(target.values) <= MAX_SCORES:
            raise ValueError(
                f"likelihood='ordinal' needs 2 to {MAX_SCORES} distinct values of y, and there "
                f"are {len(target.values)}"
            )
        values = target.values if target.whole_scale is None else target.whole_scale
        levels = np.searchsorted(values, target.y)
        counts = _PSEUDO_COUNT + np.bincount(levels, target.weights, len(values))
        cuts = stats.logistic.ppf(counts.cumsum()[:-1] / counts.sum()) / stats.logistic.std()
        return [cls(tuple(values.tolist()), tuple(cuts.tolist()))]

    @classmethod
    def automatic_forms(cls, target: TargetSummary) -> Sequence[Self]:
        return cls.named_forms(target, "ordinal") if target.looks_like_scores else []

    @cached_property
    def function(self) -> TileFunction:
        floor, ceiling = _NOISE_RANGE
        return TileFunction(
            "ordinal", len(self.values), floor=floor, ceiling=ceiling, centre=self.cuts[0]
        )

    @property
    def outputs(self) -> list[Output]:
        gaps = [Output(Role.CONSTANT, np.log(gap), _LOG_GAP_STD) for gap in np.diff(self.cuts)]
        return [Output(Role.LOCATION, 0, LOCATION_STD), _LOG_NOISE, *gaps]

    def _levels(self, y: Floats) -> Array:
        """Return the nearest level of each y."""
        values = np.array(self.values)
        return np.searchsorted((values[1:] + values[:-1]) / 2, y)

    def columns(self, observed: Observations) -> Floats:
        return self._levels(observed.y)[None].astype(float)

    def in_support(self, y: Floats) -> Array:
        error = np.abs(np.array(self.values)[self._levels(y)] - y)
        return np.asarray(error <= _LEVEL_TOLERANCE * np.diff(self.values).min())

    def predictive(self, outputs: Floats) -> Scores:
        gaps = np.exp(outputs[1:].clip(-LARGEST_EXPONENT, LARGEST_EXPONENT))
        gaps[0] = self.cuts[0]
        below = special.expit((gaps.cumsum(axis=0) - outputs[0]) / self.function.scale(outputs[1]))
        return Scores(np.array(self.values), below)


class Probabilities(NamedTuple):
    """To the checks of a fit, a class is the vector that is 1 in its place and 0 elsewhere."""

    chances: Floats  # (draws, rows, classes)

    def moments(self) -> tuple[Floats, Floats]:
        variances = self.chances * (1 - self.chances)
        return self.chances, variances + _SMOOTHING / self.chances.shape[-1]


@register("classes")
@dataclass(frozen=True)
class Classes(Family):
    """y is a class's number. Two classes have one logit, and more have one each."""

    n_classes: int

    name = "classes"
    is_discrete = True
    location_spread = 3.0

    @cached_property
    def function(self) -> TileFunction:
        return TileFunction("bernoulli" if self.n_classes == 2 else "categorical", self.n_classes)

    @property
    def outputs(self) -> list[Output]:
        n_logits = 1 if self.n_classes == 2 else self.n_classes
        return [Output(Role.LOCATION, 0, LOCATION_STD)] * n_logits

    def in_support(self, y: Floats) -> Array:
        return y >= 0

    def _probabilities(self, outputs: Floats) -> Floats:
        """Return (classes, ...), with the class of a single logit first."""
        if self.n_classes == 2:
            return np.asarray(special.expit(np.concatenate([outputs, -outputs])))
        return np.asarray(special.softmax(outputs, axis=0))

    def predictive(self, outputs: Floats) -> Probabilities:  # type: ignore[override]
        """Classes have no order, and so this has only the moments of a `Predictive`."""
        probabilities = self._probabilities(outputs)
        if self.n_classes == 2:
            probabilities = probabilities[::-1]
        return Probabilities(np.moveaxis(probabilities, 0, -1))

    def simulated_gradients(
        self, outputs: Floats, observed: Observations, rng: np.random.Generator
    ) -> Floats:
        smoothed = (1 - _SMOOTHING) * self._probabilities(outputs) + _SMOOTHING / self.n_classes
        signs = rng.choice([-1.0, 1.0], smoothed.shape)
        return _times_fisher_root(smoothed, signs)[: len(outputs)]

    def fisher_information(
        self, outputs: Floats, observed: Observations, rng: np.random.Generator
    ) -> Floats:
        probabilities = self._probabilities(outputs)[: len(outputs), 0].T
        return probabilities[:, :, None] * (np.eye(len(outputs)) - probabilities[:, None])

    def mean_slopes(self, outputs: Floats, n_varying: int) -> Floats:
        """Use a random contrast of the classes for each row, the same in every draw."""
        signs = np.random.default_rng(0).choice([-1.0, 1.0], (self.n_classes, 1, outputs.shape[2]))
        return _times_fisher_root(self._probabilities(outputs), signs)[: len(outputs)]


def _times_fisher_root(probabilities: Floats, signs: Floats) -> Floats:
    """Turn independent signs into vectors of covariance diag(p) - p p', with classes first."""
    scaled = np.sqrt(probabilities) * signs
    return scaled - probabilities * scaled.sum(axis=0)
