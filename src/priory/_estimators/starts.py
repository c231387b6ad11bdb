"""Where a network's fit starts: near the data, by Adam from a draw of the prior."""

import math
from typing import Any

import numpy as np

from priory._base.types import Array, Floats
from priory._core.dispatch import kernel
from priory._estimators.families import Family, Role
from priory._estimators.metric import Basis
from priory._estimators.recipe import RECIPE, plenty
from priory._estimators.training import TrainingData
from priory._models.table_network import FIRST_LAYER, LINEAR_PATH, Architecture
from priory._models.tiles import TILE_ROWS

_RATE = 0.01  # Adam's, for the first two thirds of the epochs; then it falls to nothing
_LAST_SHARE = 0.1  # of the other weights' first spread, for those into the outputs
_WIDEST_SPHERING = 130  # dense inputs; more would cost too much
_SPHERING_ROWS = 1500
_FREE_ROWS = 10  # directions in which the inputs vary less than so many rows can show stay small


def _sphering(data: TrainingData) -> Floats | None:
    """Return a change of the first layer's weights that undoes the dense inputs' correlation."""
    inputs = data.inputs.dense[:_SPHERING_ROWS].clip(-10, 10)
    if inputs.shape[1] >= _WIDEST_SPHERING:
        return None
    values, vectors = np.linalg.eigh(inputs.T @ inputs / len(inputs))
    matrix = np.eye(1 + inputs.shape[1])
    matrix[1:, 1:] = vectors / np.sqrt(values.clip(0) + _FREE_ROWS / data.n_rows) @ vectors.T
    return matrix


class Start:
    """Weights that begin small, and that Adam moves a part at a time."""

    def __init__(
        self,
        architecture: Architecture,
        likelihood: Any,
        family: Family,
        data: TrainingData,
        precision: Floats,
        first_share: float,
        rng: np.random.Generator,
    ) -> None:
        self.architecture, self.family, self.data = architecture, family, data
        n_locations = family.count(Role.LOCATION)
        # Masks of the weights that set the locations: in the linear path, and all of them.
        self.linear_path, self.locations = np.zeros(len(precision)), np.ones(len(precision))
        _, linear, *_, sparse = architecture.blocks(self.linear_path)
        linear[:n_locations] = sparse[:, architecture.n_first :][:, :n_locations] = 1
        self.x = first_share * rng.standard_normal(len(precision)) / np.sqrt(precision)
        for vector, factor in ((self.x, _LAST_SHARE), (self.locations, 1)):
            _, linear, *layers, constants, sparse = architecture.blocks(vector)
            for block in (linear, *layers[-1:], sparse[:, architecture.n_first :].T):
                block[:n_locations] *= factor
                block[n_locations:] = 0
            constants[:] = 0
        bases = [Basis()] * len(architecture.shapes)
        bases[FIRST_LAYER] = bases[LINEAR_PATH] = Basis(right=_sphering(data))
        self.dynamics = kernel("estimator", "float32").Dynamics(likelihood, bases)

    def weakened(self, precision: Floats) -> Floats:
        """Return the prior under which held noise acts as less, if the rows are enough for that."""
        has_noise = self.family.count(Role.SHAPE) > 0
        return precision * RECIPE.adam_weakening ** plenty(self.data) if has_noise else precision

    def may_free_the_noise(self, rng: np.random.Generator) -> bool:
        """Return whether Adam should go on, with every weight.

        At a mode, free noise shrinks around the rows that happen to be fitted, and a chain takes
        long to undo that. It is worth it only with far more rows than weights, or little noise.
        """
        data = self.data
        if data.n_rows > RECIPE.rows_a_weight_for_free_noise * len(self.x):
            return True
        if data.n_rows < RECIPE.rows_an_input_for_free_noise * len(data.variables):
            return False
        return self.misfit(rng) < RECIPE.little_noise

    def misfit(self, rng: np.random.Generator) -> float:
        """Return the residuals' variance, as a share of what the noise's first guess expects."""
        data = self.data
        outputs = self.architecture.forward(self.x, data.inputs, self.family.offsets)[0][:, None]
        seen = self.family.terms(outputs, data.observed)[1][0]
        expected = self.family.probes(outputs, data.observed, rng)[0]
        return float(np.mean(seen**2) / np.mean(expected**2))

    def descend(self, moving: Floats, precision: Floats, effort: float, halt: Array) -> None:
        """Move the weights of a mask, for `effort` times the usual number of steps."""
        n_batches = math.ceil(self.data.n_rows / (2 * TILE_ROWS))
        epochs = math.ceil(effort * max(RECIPE.adam_epochs, RECIPE.adam_steps / n_batches))
        rates = _RATE * np.linspace(3, 0.02, epochs).clip(max=1)
        self.dynamics.adam(self.x, precision, moving, rates, halt)
