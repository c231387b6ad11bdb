"""A metric for many parameters: a scale for each, and a stretch along a few axes.

In the right metric a normal target's draws and gradients cancel. The directions in which they fail
to most are those whose stretch lowers the Fisher divergence most, whether they are too wide or too
narrow, so those are the axes.
"""

import math

import numpy as np

from priory._base.types import Floats, State
from priory._inference.metric import STILL_FALLING, log_spectrum

MAX_RANK = 32  # axes, each of which adds to the cost of every leapfrog step
FEWEST_DRAWS = 24  # in a window from which axes are learnt
_DIRECTIONS_PER_AXIS = 3  # that the draws span; the others measure the noise
_LEAST_MISFIT = 3.0  # the variance of draw + gradient along an axis: an sd that is wrong by 2.2
_ABOVE_NOISE = 4.0  # times the largest that chance would give
_PASSES = 3  # of learning the axes, and then the scales, in turn


def _misfit_axes(draws: Floats, gradients: Floats, max_rank: int) -> Floats:
    """Return orthonormal rows along which the sum of draws and gradients clearly varies."""
    count, ndim = draws.shape
    misfit = (draws + gradients) / math.sqrt(count)
    products = misfit @ misfit.T
    squared = products @ products
    if np.linalg.norm(squared @ squared) < _LEAST_MISFIT**4:  # it bounds the largest eigenvalue
        return misfit[:0]
    values, vectors = np.linalg.eigh(products)
    rank = min(max_rank, min(count, ndim) // _DIRECTIONS_PER_AXIS)
    if not rank:
        return misfit[:0]
    # The edge of Marchenko and Pastur's (1967) law, for the variance of the other directions.
    rest = values[:-rank].sum() / ((1 - rank / count) * (ndim - rank))
    noise = rest * (1 + math.sqrt(ndim / count)) ** 2
    chosen = np.flatnonzero(values > max(_LEAST_MISFIT, _ABOVE_NOISE * noise))[-rank:]
    return np.asarray((vectors[:, chosen] / np.sqrt(values[chosen])).T @ misfit)


def _stretched(rows: Floats, axes: Floats, stretches: Floats) -> Floats:
    return np.asarray(rows + (rows @ axes.T * (stretches - 1)) @ axes)


def learn_axes(state: State, recent: Floats) -> None:
    """Set the state's `axes`, `excess` and `rank`, and refine its `scales` to go with them."""
    state["rank"][0] = 0
    deviations = recent - recent.mean(axis=0)
    scales = state["scales"].copy()
    for remaining in reversed(range(_PASSES)):
        draws, gradients = deviations[:, 0] / scales, deviations[:, 1] * scales
        if not max(np.abs(draws).max(), np.abs(gradients).max()) < STILL_FALLING:
            return
        axes = _misfit_axes(draws, gradients, len(state["axes"]))
        rank = len(axes)
        if rank == 0:
            return
        along = draws @ axes.T, gradients @ axes.T
        log_variances, turn = log_spectrum(*(x.T @ x / len(x) for x in along))
        axes = turn.T @ axes
        stretches = np.exp(0.5 * log_variances)
        state["scales"][:] = scales
        state["rank"][0] = rank
        state["axes"][:rank] = axes
        state["excess"][:rank] = stretches - 1
        if remaining > 0:  # the first scales were misled by these very directions
            spread = _stretched(draws, axes, 1 / stretches).std(axis=0)
            scales = scales * np.sqrt(spread / _stretched(gradients, axes, stretches).std(axis=0))
