"""Families for a y with a few values: ordered scores, and classes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from priory._base.types import Array, Floats
from priory._estimators.families.base import Family, Observations, Output, Role
from priory._models.table_network import TileFunction

# A class that is sure has almost no information, but a wall lies a few logits away. So the metric
# takes this share of the probability to be spread evenly.
_DOUBT = 0.02


class Scores(NamedTuple):
    values: Floats
    below: Floats  # (levels - 1, draws, rows): the chance of at most each level but the last

    def moments(self) -> tuple[Floats, Floats]:
        # Summed by parts, from the top level down.
        drops, shape = self.values[-1] - self.values, self.below.shape[1:]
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


@dataclass(frozen=True)
class Ordinal(Family):
    """A hidden logistic variable is cut into levels (McCullagh, 1980)."""

    values: tuple[float, ...]
    cuts: tuple[float, ...]  # the first guess

    name = "ordinal"
    is_discrete = True

    @cached_property
    def function(self) -> TileFunction:
        return TileFunction("ordinal", len(self.values), False, 0.01, 10.0, self.cuts[0])

    @property
    def outputs(self) -> list[Output]:
        gaps = [Output(Role.CONSTANT, np.log(gap), 0.5) for gap in np.diff(self.cuts)]
        return [Output(Role.LOCATION, 0, 2), Output(Role.SHAPE, -0.9, 1.5), *gaps]

    def _levels(self, y: Floats) -> Array:
        """Return the nearest level of each y."""
        values = np.array(self.values)
        return np.searchsorted((values[1:] + values[:-1]) / 2, y)

    def columns(self, observed: Observations) -> Floats:
        return self._levels(observed.y)[None].astype(float)

    def holds(self, y: Floats) -> Array:
        error = np.abs(np.array(self.values)[self._levels(y)] - y)
        return np.asarray(error <= 1e-4 * np.diff(self.values).min())  # float32's 0.1 is 0.1

    def predictive(self, outputs: Floats) -> Scores:
        gaps = np.exp(outputs[1:].clip(-40, 40))
        gaps[0] = self.cuts[0]
        below = special.expit((gaps.cumsum(axis=0) - outputs[0]) / self.function.scale(outputs[1]))
        return Scores(np.array(self.values), below)


class Probabilities(NamedTuple):
    """To the checks of a fit, a class is the vector that is 1 in its place and 0 elsewhere."""

    chances: Floats  # (draws, rows, classes)

    def moments(self) -> tuple[Floats, Floats]:
        return self.chances, (self.chances * (1 - self.chances)) + _DOUBT / self.chances.shape[-1]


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
        return [Output(Role.LOCATION, 0, 2)] * (1 if self.n_classes == 2 else self.n_classes)

    def holds(self, y: Floats) -> Array:
        return y >= 0

    def _chances(self, outputs: Floats) -> Floats:
        """Return (classes, ...), with the class of a single logit first."""
        if self.n_classes == 2:
            return np.asarray(special.expit(np.concatenate([outputs, -outputs])))
        return np.asarray(special.softmax(outputs, axis=0))

    def predictive(self, outputs: Floats) -> Any:
        chances = self._chances(outputs)
        return Probabilities(np.moveaxis(chances[::-1] if self.n_classes == 2 else chances, 0, -1))

    def probes(self, outputs: Floats, observed: Observations, rng: np.random.Generator) -> Floats:
        chances = (1 - _DOUBT) * self._chances(outputs) + _DOUBT / self.n_classes
        probes = np.sqrt(chances) * rng.choice([-1.0, 1.0], chances.shape)
        return (probes - chances * probes.sum(axis=0))[: len(outputs)]

    def information(
        self, outputs: Floats, observed: Observations, rng: np.random.Generator
    ) -> Floats:
        chances = self._chances(outputs)[: len(outputs), 0].T
        return chances[:, :, None] * (np.eye(len(outputs)) - chances[:, None])

    def mean_slopes(self, outputs: Floats, n_varying: int) -> Floats:
        """Use a random contrast of the classes for each row, the same in every draw."""
        signs = np.random.default_rng(0).choice([-1.0, 1.0], (self.n_classes, 1, outputs.shape[2]))
        chances = self._chances(outputs)
        probes = np.sqrt(chances) * signs
        return (probes - chances * probes.sum(axis=0))[: len(outputs)]
