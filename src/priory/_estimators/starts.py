"""Where a network's fit starts: near the data, by Adam (Kingma and Ba, 2015) from a prior draw."""

import math

import numpy as np

from priory._base.types import Array, Floats
from priory._core.dispatch import kernel
from priory._estimators.families import Family, Role
from priory._estimators.metric import Basis
from priory._estimators.protocols import Dynamics, Likelihood
from priory._estimators.recipe import RECIPE, row_sufficiency
from priory._estimators.training import TrainingData
from priory._models.table_network import FIRST_LAYER, LINEAR_PATH, Architecture
from priory._models.tiles import TILE_ROWS

# These were tuned on benchmarks/validation.py.
_LEARNING_RATE = 0.01
# The rate's factor falls in a line between these, capped at 1: so it is flat for two thirds.
_RATE_FACTORS = 3, 0.02
_TILES_PER_STEP = 2  # as `Recipe.adam_steps` counts them; the kernel's batch is one tile
_OUTPUT_SCALE = 0.1  # of the other weights' first spread, for those into the outputs

_WIDEST_WHITENING = 130  # dense inputs; more would cost too much
_WHITENING_ROWS = 1500
_FARTHEST_INPUT = 10  # standard deviations that an input counts as, at most, in the whitening
_RIDGE_ROWS = 10  # directions in which the inputs vary less than so many rows can show stay small

_NEARLY_STRAIGHT = 0.1  # of y's variance, that least squares leaves when a trend is most of y
_STRAIGHTNESS_ROWS = 1500  # enough to judge that


def _whitening(data: TrainingData) -> Floats | None:
    """Return a change of the first layer's weights that undoes the dense inputs' correlation.

    It is the symmetric, or ZCA, whitening (Kessy, Lewin and Strimmer, 2018), with a ridge.
    """
    inputs = data.inputs.dense[:_WHITENING_ROWS].clip(-_FARTHEST_INPUT, _FARTHEST_INPUT)
    if inputs.shape[1] >= _WIDEST_WHITENING:
        return None
    values, vectors = np.linalg.eigh(inputs.T @ inputs / len(inputs))
    matrix = np.eye(1 + inputs.shape[1])
    matrix[1:, 1:] = vectors / np.sqrt(values.clip(0) + _RIDGE_ROWS / data.n_rows) @ vectors.T
    return matrix


class Start:
    """Weights that begin small, and that Adam moves a part at a time."""

    def __init__(
        self,
        architecture: Architecture,
        likelihood: Likelihood,
        family: Family,
        data: TrainingData,
        precision: Floats,
        initial_scale: float,
        rng: np.random.Generator,
    ) -> None:
        self.architecture = architecture
        self.family = family
        self.data = data
        self.x = initial_scale * rng.standard_normal(len(precision)) / np.sqrt(precision)
        self._keep_locations_only(self.x, _OUTPUT_SCALE)

        # Masks of the weights that set the locations: all of them, and those in the linear path.
        self.locations = np.ones(len(precision))
        self._keep_locations_only(self.locations, 1)
        self.linear_path = np.zeros(len(precision))
        n_locations = family.count(Role.LOCATION)
        _, linear, *_, sparse = architecture.blocks(self.linear_path)
        linear[:n_locations] = 1
        sparse[:, architecture.n_first : architecture.n_first + n_locations] = 1

        bases = [Basis()] * len(architecture.shapes)
        bases[FIRST_LAYER] = bases[LINEAR_PATH] = Basis(right=_whitening(data))
        self.dynamics: Dynamics = kernel("estimator", "float32").Dynamics(likelihood, bases)

    def _keep_locations_only(self, weights: Floats, factor: float) -> None:
        """Scale the weights into the locations, and zero those into the other outputs."""
        n_locations = self.family.count(Role.LOCATION)
        _, linear, *layers, constants, sparse = self.architecture.blocks(weights)
        into_outputs = [linear, sparse[:, self.architecture.n_first :].T]
        if layers:
            into_outputs.append(layers[-1])
        for block in into_outputs:
            block[:n_locations] *= factor
            block[n_locations:] = 0
        constants[:] = 0

    def weakened(self, precision: Floats) -> Floats:
        """Return the prior under which held noise acts as less, if the rows are enough for that."""
        if self.family.count(Role.SHAPE) == 0:
            return precision
        return precision * RECIPE.adam_weakening ** row_sufficiency(self.data)

    def suits_a_straight_start(self) -> bool:
        """Return whether the linear path should be fitted before the hidden layers.

        A trend that starts in them is slow to leave, and levels off beyond the data. But a straight
        start overshoots under a log link or with scarce rows, and it is no help to a curve.
        """
        if self.family.has_log_link or self.family.is_discrete:
            return False
        if not self.architecture.hidden or row_sufficiency(self.data) < 1:
            return False
        rows = self.data.head(_STRAIGHTNESS_ROWS)
        y = self.family.columns(rows.observed)[0]
        inputs = np.column_stack([np.ones(rows.n_rows), rows.inputs.dense])
        residuals = y - inputs @ np.linalg.lstsq(inputs, y)[0]
        return bool(residuals.var() < _NEARLY_STRAIGHT * y.var())

    def may_free_the_noise(self, rng: np.random.Generator) -> bool:
        """Return whether Adam should go on, with every weight.

        At a mode, free noise shrinks around the rows that happen to be fitted, and a chain takes
        long to undo that. It is worth it only with far more rows than weights, or little noise.
        """
        data = self.data
        if data.n_rows > RECIPE.rows_per_weight_for_free_noise * len(self.x):
            return True
        if data.n_rows < RECIPE.rows_per_input_for_free_noise * len(data.variables):
            return False
        return self._relative_noise(rng) < RECIPE.little_noise

    def _relative_noise(self, rng: np.random.Generator) -> float:
        """Return the residuals' variance, as a share of what the noise's first guess expects."""
        data = self.data
        outputs = self.architecture.forward(self.x, data.inputs, self.family.offsets)[0][:, None]
        _, gradients = self.family.terms(outputs, data.observed)
        expected = self.family.simulated_gradients(outputs, data.observed, rng)
        return float(np.mean(gradients[0] ** 2) / np.mean(expected[0] ** 2))

    def run_adam(self, mask: Floats, precision: Floats, effort: float, halt: Array) -> None:
        """Move the weights of a mask, for `effort` times the usual number of steps."""
        steps_per_epoch = math.ceil(self.data.n_rows / (_TILES_PER_STEP * TILE_ROWS))
        epochs = math.ceil(effort * max(RECIPE.adam_epochs, RECIPE.adam_steps / steps_per_epoch))
        rates = _LEARNING_RATE * np.linspace(*_RATE_FACTORS, epochs).clip(max=1)
        self.dynamics.adam(self.x, precision, mask, rates, halt)
