"""Judges a fit by its predictions on training rows: whether it has settled, and what matters."""

import math

import numpy as np
from scipy.sparse import csr_array

from priory._base.types import Array, Floats
from priory._estimators.ensemble import Ensemble
from priory._estimators.families import Classes, Family
from priory._estimators.numerics import TINY
from priory._estimators.training import TrainingData
from priory._models.table_network import FIRST_LAYER, LINEAR_PATH, SPARSE

_ROWS = 256  # that are looked at
_MOST_GAIN = 0.1  # nats for each value of y, from the first half of the draws to the second
_GAIN_ERRORS = 2  # standard errors that the gain may have besides
_MOST_ERROR = 0.5  # the Monte Carlo error of a prediction, as a share of one chain's spread
_LEAST_MOVES = 0.1  # the share of a chain's draws that differ from the one before
_RELEVANCE_DRAWS = 4  # of each chain
_FARTHEST_INPUT = 5  # standard deviations that an input counts as, at most, in the relevance


def troubles(ensemble: Ensemble, data: TrainingData) -> list[str]:
    """Return each reason to think that longer chains would predict differently."""
    sample = data.head(_ROWS)
    outputs = ensemble.outputs_on(sample)
    n_chains = len(ensemble.members)
    found = []
    if _are_stuck(ensemble):
        found.append("most chains were stuck")
    if not _has_settled(ensemble.family, outputs, n_chains, sample, data.n_rows):
        found.append("the fit was still improving")
    if not _chains_agree(ensemble.family, outputs, n_chains):
        found.append("the chains disagree")
    return found


def _are_stuck(ensemble: Ensemble) -> bool:
    moves = [np.diff(member.draws, axis=0).any(axis=1).mean() for member in ensemble.members]
    return bool(np.median(moves) < _LEAST_MOVES)


def _has_settled(
    family: Family, outputs: Floats, n_chains: int, sample: TrainingData, n_training_rows: int
) -> bool:
    """Return whether the chains' second halves fit the rows no better than their first halves."""
    n_outputs, _, n_rows = outputs.shape
    halves = outputs.reshape(n_outputs, n_chains, 2, -1, n_rows)
    early = family.log_density(halves[:, :, 0].reshape(n_outputs, -1, n_rows), sample.observed)
    late = family.log_density(halves[:, :, 1].reshape(n_outputs, -1, n_rows), sample.observed)
    error = max(sample.standard_error(late - early), 1 / math.sqrt(n_training_rows))
    n_columns = sample.observed.y[0].size
    return sample.mean(late - early) < _MOST_GAIN * n_columns + _GAIN_ERRORS * error


def _chains_agree(family: Family, outputs: Floats, n_chains: int) -> bool:
    """Set the chains' means against the spread within one, as R-hat does (Gelman and Rubin, 1992).

    That spread includes the noise in y.
    """
    means, variances = family.moments(outputs)
    shape = n_chains, -1, outputs.shape[2], math.prod(means.shape[2:])  # last, columns or classes
    means = means.reshape(shape)
    variances = variances.reshape(shape)
    between = means.mean(axis=1).var(axis=0, ddof=1)
    within = variances.mean(axis=(0, 1)) + means.var(axis=1).mean(axis=0)
    if isinstance(family, Classes):
        between = between.sum(axis=1)
        within = within.sum(axis=1)
    return math.sqrt(np.mean(between / within.clip(TINY)) / n_chains) < _MOST_ERROR


def relevance(ensemble: Ensemble, data: TrainingData, source: Array, n_columns: int) -> Floats:
    """Return each column's share in the variation of the mean prediction.

    That is the root mean square, over rows, of the prediction's slope times the input's distance
    from its mean ("gradient times input"; Shrikumar et al., 2017). Slopes are averaged over draws
    first, so that those from the prior cancel.
    """
    inputs = data.head(_ROWS).inputs
    entries = inputs.sparse.tocoo()
    by_dense = np.zeros(inputs.dense.shape)
    by_sparse = np.zeros(entries.nnz)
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
            by_sparse += np.einsum("eu,eu->e", deltas[entries.row], blocks[SPARSE][entries.col])
    n_rows, n_dense = inputs.dense.shape
    effects = np.concatenate(
        [
            (by_dense * inputs.dense.clip(-_FARTHEST_INPUT, _FARTHEST_INPUT)).ravel(),
            by_sparse * entries.data.clip(-_FARTHEST_INPUT, _FARTHEST_INPUT),
        ]
    )
    rows = np.concatenate([np.arange(n_rows).repeat(n_dense), entries.row])
    columns = source[np.concatenate([np.tile(np.arange(n_dense), n_rows), n_dense + entries.col])]
    by_column = csr_array((effects, (rows, columns)), shape=(n_rows, n_columns))  # adds up levels
    sizes = np.sqrt(by_column.power(2).sum(axis=0))
    return sizes / sizes.sum() if sizes.any() else np.full(n_columns, 1 / n_columns)
