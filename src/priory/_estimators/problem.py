"""A table ready for fitting, and what every recipe does with it first."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from priory._base.types import Array, Floats
from priory._core.ascent import adam
from priory._core.dispatch import kernel
from priory._models.likelihoods import LIKELIHOODS, Student
from priory._models.network import Network
from priory._models.network_posterior import NetworkPosterior
from priory._models.tiles import Tiles

WIDEST_BASIS = 130  # inputs or units; a wider layer is not rotated, which would cost too much
LOWEST_NOISE = 1e-4  # of y's standard deviation; below it float32 would blur the residuals
WILD = 5  # standard deviations of y
_BATCH = 192


def likelihood_for(n_classes: int, noise: str) -> str:
    return "categorical" if n_classes > 2 else "bernoulli" if n_classes else noise


class EstimatorNetwork(Network):
    """A network that may also have the Student likelihood."""

    _likelihoods = LIKELIHOODS | {"student": Student}

    def layers(self, vector: Array) -> list[Array]:
        """Return a view of shape (units, 1 + inputs) for each layer."""
        return [self._layout.select(vector, name) for name in self._layout.shapes]


@dataclass(frozen=True, eq=False)
class Problem:
    X: Floats  # standardised
    y: Floats  # standardised, or class numbers
    weights: Floats  # positive
    source: Array  # the table's column for each input
    n_classes: int  # 0 for regression
    resolution: float = 0.0  # the step of a grid that y lies on

    @property
    def rounding(self) -> float:
        """The noise that rounding y to its grid would add."""
        return max(LOWEST_NOISE, self.resolution / math.sqrt(12))

    def noise_floor(self, residuals: Floats) -> float:
        """Return the least noise to allow: without a floor, density piles up on a grid's values.

        A fine grid that a smooth function meets almost exactly has not come from rounding.
        """
        is_exact = self.resolution < 0.15 and np.sqrt(np.mean(residuals**2)) < self.rounding / 2
        return LOWEST_NOISE if is_exact else self.rounding

    def network(self, hidden: Any, activation: str, noise: str) -> EstimatorNetwork:
        likelihood = likelihood_for(self.n_classes, noise)
        n_classes = self.n_classes if self.n_classes > 2 else None
        return EstimatorNetwork(self.X.shape[1], hidden, activation, likelihood, n_classes)

    @cached_property
    def has_wild_rows(self) -> bool:
        """Whether any y is so far out that noise with light tails could not stand it."""
        return not self.n_classes and bool(np.abs(self.y).max() > WILD)

    @cached_property
    def tiles(self) -> Tiles:
        return Tiles(self.X, self.y, self.weights)

    def posterior(
        self, network: Network, precision: Floats, noise_std: float, dtype: str
    ) -> NetworkPosterior:
        return NetworkPosterior(network, self.tiles, precision, noise_std, dtype)

    @cached_property
    def probe_rows(self) -> Array:
        """Rows on which to judge a fit: all of them, or a fixed sample."""
        return np.sort(np.random.default_rng(0).permutation(len(self.y))[:1500])

    @cached_property
    def _sphering(self) -> Floats | None:
        """A change of the first layer's weights that undoes the inputs' correlation."""
        n_rows, n_inputs = self.X.shape
        if n_inputs >= WIDEST_BASIS:
            return None
        inputs = self.X[self.probe_rows].clip(-10, 10)
        values, vectors = np.linalg.eigh(inputs.T @ inputs / len(inputs))
        matrix = np.eye(1 + n_inputs)
        matrix[1:, 1:] = vectors / np.sqrt(values.clip(0) + 10 / n_rows) @ vectors.T
        return matrix

    def warm_start(
        self,
        network: EstimatorNetwork,
        evaluator: Any,
        effort: float,
        rng: np.random.Generator,
        halt: Array,
    ) -> Floats:
        """Return weights that Adam has brought from a draw of the prior to near the data."""
        x = 0.7 * rng.standard_normal(network.n_weights) / np.sqrt(evaluator.precision)
        network.layers(x)[-1] *= 0.1
        bases: list[Any] = [(*layer.shape, None, None) for layer in network.layers(x)]
        bases[0] = (*bases[0][:3], self._sphering)
        whitened = kernel("network", "float32").Whitened(evaluator, x, np.ones(len(x)), bases)
        epochs = math.ceil(effort * max(100, 600 / max(1, len(self.y) // _BATCH)))
        shift = np.zeros(len(x))
        adam(whitened, shift, 0.01 * np.linspace(3, 0.02, epochs).clip(max=1), _BATCH, rng, halt)
        return np.asarray(whitened.to_user_scale(shift)[0])
