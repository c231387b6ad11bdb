"""Judges a fit by its predictions on training rows: whether it has settled, and what matters."""

import math

import numpy as np
from scipy.sparse import csr_array

from priory._base.types import Array, Floats
from priory._estimators.ensemble import Ensemble
from priory._estimators.training import TrainingData
from priory._models.table_network import FIRST_LAYER, LINEAR_PATH

_ROWS = 256  # that are looked at
_MOST_GAIN = 0.1  # nats for each value of y, from the first half of the draws to the second
_MOST_ERROR = 0.5  # the Monte Carlo error of a prediction, as a share of one chain's spread
_LEAST_MOVES = 0.1  # the share of a chain's draws that differ from the one before
_RELEVANCE_DRAWS = 4  # of each chain
_FARTHEST_INPUT = 5  # standard deviations that a cell counts as, at most, in the relevance


def troubles(ensemble: Ensemble, data: TrainingData) -> list[str]:
    """Return each reason to think that longer chains would predict differently."""
    n_rows = data.n_rows
    data, family, n_chains = data.head(_ROWS), ensemble.family, len(ensemble.members)
    outputs = ensemble.outputs_on(data)
    found = []

    moves = [np.diff(member.draws, axis=0).any(axis=1).mean() for member in ensemble.members]
    if np.median(moves) < _LEAST_MOVES:
        found.append("most chains were stuck")

    halves = outputs.reshape(len(outputs), n_chains, 2, -1, data.n_rows).swapaxes(1, 2)
    early, late = (
        family.log_density(halves[:, half].reshape(len(outputs), -1, data.n_rows), data.observed)
        for half in range(2)
    )
    gain = data.mean(late - early)
    error = data.standard_error(late - early)
    if not gain < _MOST_GAIN * data.observed.y[0].size + max(2 * error, 2 / math.sqrt(n_rows)):
        found.append("the fit was still improving")

    # As in R-hat, the chains' means are set against the spread within a chain.
    means, variances = (
        part.reshape(n_chains, -1, data.n_rows, math.prod(part.shape[2:]))
        for part in family.moments(outputs)
    )
    between = means.mean(axis=1).var(axis=0, ddof=1)
    within = variances.mean(axis=(0, 1)) + means.var(axis=1).mean(axis=0)
    if family.name == "classes":
        between, within = between.sum(axis=1), within.sum(axis=1)
    if not math.sqrt(np.mean(between / within.clip(1e-300)) / n_chains) < _MOST_ERROR:
        found.append("the chains disagree")
    return found


def relevance(ensemble: Ensemble, data: TrainingData, source: Array, n_columns: int) -> Floats:
    """Return each column's share in the variation of the mean prediction.

    That is the root mean square, over rows, of the prediction's slope times the input's distance
    from its mean. Slopes are averaged over draws first, so that those from the prior cancel.
    """
    inputs = data.head(_ROWS).inputs
    entries = inputs.sparse.tocoo()
    by_dense, by_sparse = np.zeros(inputs.dense.shape), np.zeros(entries.nnz)
    for member in ensemble.members:
        architecture = member.architecture
        every = math.ceil(len(member.draws) / _RELEVANCE_DRAWS)
        points = member.draws[::every] if member.mode is None else member.mode[None]
        points = points.astype(np.float32)
        passes = [architecture.forward(x, inputs, member.offsets[-1]) for x in points]
        outputs = np.stack([outputs for outputs, _ in passes], axis=1)
        slopes = ensemble.family.mean_slopes(outputs, architecture.n_varying)
        for draw, (x, (_, activations)) in enumerate(zip(points, passes, strict=True)):
            blocks = architecture.blocks(x)
            deltas = np.vstack(architecture.backward(x, activations, slopes[:, draw])[:2]).T
            by_dense += deltas @ np.vstack([blocks[FIRST_LAYER], blocks[LINEAR_PATH]])[:, 1:]
            by_sparse += np.einsum("eu,eu->e", deltas[entries.row], blocks[-1][entries.col])
    n_rows, n_dense = inputs.dense.shape
    effects = np.concatenate(
        [
            (by_dense * inputs.dense.clip(-_FARTHEST_INPUT, _FARTHEST_INPUT)).ravel(),
            by_sparse * entries.data.clip(-_FARTHEST_INPUT, _FARTHEST_INPUT),
        ]
    )
    rows = np.concatenate([np.arange(n_rows).repeat(n_dense), entries.row])
    columns = source[np.concatenate([np.tile(np.arange(n_dense), n_rows), n_dense + entries.col])]
    by_cell = csr_array((effects, (rows, columns)), shape=(n_rows, n_columns))  # adds up levels
    sizes = np.sqrt(by_cell.power(2).sum(axis=0))
    return sizes / sizes.sum() if sizes.any() else np.full(n_columns, 1 / n_columns)
