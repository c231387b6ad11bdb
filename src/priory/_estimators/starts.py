"""Where a network's fit starts: near the data, by Adam from a draw of the prior."""

from typing import Any

import numpy as np

from priory._base.types import Array, Floats
from priory._core.dispatch import kernel
from priory._estimators.metric import Basis
from priory._estimators.training import TrainingData
from priory._models.table_network import FIRST_LAYER, LINEAR_PATH, Architecture

_RATE = 0.01  # Adam's, for the first two thirds of the epochs; then it falls to nothing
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


def start_by_adam(
    architecture: Architecture,
    likelihood: Any,
    data: TrainingData,
    precision: Floats,
    n_locations: int,
    epochs: int,
    rng: np.random.Generator,
    halt: Array,
) -> Floats:
    """Return weights that fit the locations.

    The noise keeps its first guess. Were it free it would soon explain away the hard rows, and on
    a small table shrink to nothing.
    """
    x = 0.7 * rng.standard_normal(len(precision)) / np.sqrt(precision)
    scales = np.ones(len(x))
    for vector, factor in ((x, 0.1), (scales, 1)):
        _, linear, *layers, constants, sparse = architecture.blocks(vector)
        for block in (linear, *layers[-1:], sparse[:, architecture.n_first :].T):
            block[:n_locations] *= factor
            block[n_locations:] = 0
        constants[:] = 0
    bases = [Basis()] * len(architecture.shapes)
    bases[FIRST_LAYER] = bases[LINEAR_PATH] = Basis(right=_sphering(data))
    rates = _RATE * np.linspace(3, 0.02, epochs).clip(max=1)
    kernel("estimator", "float32").Dynamics(likelihood, bases).adam(
        x, precision, scales, rates, halt
    )
    return x
