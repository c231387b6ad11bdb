"""Learns the metric for NUTS from a window's draws and gradients.

For a normal target the covariance of the gradients is the inverse of that of the draws, so the two
together give its shape exactly, from very few draws. The idea is nutpie's.
"""

import math

import numpy as np

from priory._base.types import Floats, State
from priory._inference.chain import check_spread, take_covariance

# Added to the diagonals of the scaled covariances, so that they stay positive definite.
_RIDGE = 1e-6
_RELATIVE_RIDGE = 1e-9
# A dense metric needs a window of this many draws for each parameter, and a few more.
_DRAWS_PER_PARAMETER = 1.2
_EXTRA_DRAWS = 5
# Sampling noise alone spreads the log eigenvalues by about 2 sqrt(ndim / count). A clear direction
# has one beyond this many.
_CLEAR_OF_NOISE = 2.5
# Once a chain has arrived, a coordinate's spread times its gradient's is 1 / sqrt(1 - R^2), with R
# its correlation with the rest. Far above this it is still falling, along too few directions.
STILL_FALLING = 1e4


def log_spectrum(draws: Floats, gradients: Floats) -> tuple[Floats, Floats]:
    """Return the log eigenvalues and eigenvectors of the M that solves M gradients M = draws."""
    ridge = np.diag(_RIDGE + _RELATIVE_RIDGE * draws.diagonal())
    values, vectors = np.linalg.eigh(gradients + ridge)
    roots = np.sqrt(np.maximum(values, _RIDGE))
    factor = vectors * roots
    products, directions = np.linalg.eigh(factor.T @ (draws + ridge) @ factor)
    half = (vectors / roots) @ (directions * np.maximum(products, 1e-300) ** 0.25)
    values, vectors = np.linalg.eigh(half @ half.T)
    return np.log(values.clip(_RIDGE**2, _RIDGE**-2)), vectors


def current_rank(state: State) -> int:
    """Return how many axes of a low-rank metric are in use, or 0 for another metric."""
    return int(state["rank"][0]) if "rank" in state else 0


def log_widths(state: State) -> Floats:
    """Return the log of the standard deviation that the metric expects of each coordinate."""
    widths = state["scales"]
    if state["rotated"][0]:
        widths = widths * np.sqrt(np.square(state["rotation"]).sum(axis=0))
    elif rank := current_rank(state):
        gains = (1 + state["excess"][:rank]) ** 2 - 1
        widths = widths * np.sqrt(np.maximum(1 + gains @ np.square(state["axes"][:rank]), _RIDGE))
    return np.log(widths)


def log_volume(state: State) -> float:
    """Return the log determinant of the metric's factor."""
    total = np.log(state["scales"]).sum()
    if state["rotated"][0]:
        total += np.linalg.slogdet(state["rotation"])[1]
    elif rank := current_rank(state):
        total += np.log1p(state["excess"][:rank]).sum()
    return float(total)


def is_falling(state: State) -> bool:
    """Whether the window's moments are those of a chain that is stuck or far from arriving."""
    spread, slope = (
        np.sqrt((x.diagonal() if x.ndim == 2 else x) / state["position_count"][0])
        for x in (state["position_scatter"], state["gradient_scatter"])
    )
    drift = np.maximum(slope, np.abs(state["gradient_mean"]))
    return not (spread.all() and (spread * drift).max() < STILL_FALLING)


def replace_moments(state: State, recent: Floats) -> None:
    """Make the running moments those of (draws, 2, ndim) positions and gradients."""
    for name, rows in zip(("position", "gradient"), recent.swapaxes(0, 1), strict=True):
        deviations = rows - rows.mean(axis=0)
        scatter = state[f"{name}_scatter"]
        state[f"{name}_count"][0] = len(rows)
        state[f"{name}_mean"][:] = rows.mean(axis=0)
        scatter[...] = deviations.T @ deviations if scatter.ndim == 2 else (deviations**2).sum(0)


def learn_metric(state: State, only_clear_directions: bool) -> None:
    """Set the state's `scales` and `rotation` from its running moments, and reset those."""
    count, draws = take_covariance(state, "position")
    _, gradients = take_covariance(state, "gradient")
    full = draws.ndim == 2
    spread, slope = np.sqrt([m.diagonal() if full else m for m in (draws, gradients)])
    scales = np.where(slope > 0, np.sqrt(spread / slope), spread)
    usable = (scales > 0) & (scales < math.inf)
    state["scales"][usable] = scales[usable]
    check_spread(state["scales"])

    state["rotated"][0] = 0
    ndim = len(scales)
    has_enough = count > _DRAWS_PER_PARAMETER * ndim + _EXTRA_DRAWS
    if not (full and ndim > 1 and has_enough and usable.all() and slope.all()):
        return
    outer = np.outer(scales, scales)
    draws, gradients = draws / outer, gradients * outer
    if not (np.abs(draws).max() < STILL_FALLING and np.isfinite(gradients).all()):
        return
    log_values, vectors = log_spectrum(draws, gradients)
    if only_clear_directions:
        log_values[np.abs(log_values) < _CLEAR_OF_NOISE * math.sqrt(ndim / count)] = 0
    state["rotated"][0] = log_values.any()
    rotation = (vectors * np.exp(0.5 * log_values)) @ vectors.T
    state["rotation"][...] = 0.5 * (rotation + rotation.T)
