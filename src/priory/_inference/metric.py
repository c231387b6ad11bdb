"""Learns the metric for NUTS from a window's draws and gradients.

For a normal target the covariance of the gradients is the inverse of that of the draws, so the two
together give its shape exactly, from very few draws. The idea is nutpie's.
"""

import math

import numpy as np

from priory._base.types import Floats, State
from priory._inference.chain import check_spread, take_covariance

_RIDGE = 1e-6
# Once a chain has arrived, a coordinate's spread times its gradient's is 1 / sqrt(1 - R^2), with R
# its correlation with the rest. Far above this it is still falling, along too few directions.
_STILL_FALLING = 1e4


def _log_spectrum(draws: Floats, gradients: Floats) -> tuple[Floats, Floats]:
    """Return the log eigenvalues and eigenvectors of the M that solves M gradients M = draws."""
    ridge = np.diag(_RIDGE + 1e-9 * draws.diagonal())
    values, vectors = np.linalg.eigh(gradients + ridge)
    roots = np.sqrt(np.maximum(values, _RIDGE))
    factor = vectors * roots
    products, directions = np.linalg.eigh(factor.T @ (draws + ridge) @ factor)
    half = (vectors / roots) @ (directions * np.maximum(products, 1e-300) ** 0.25)
    values, vectors = np.linalg.eigh(half @ half.T)
    return np.log(values.clip(_RIDGE**2, _RIDGE**-2)), vectors


def log_widths(state: State) -> Floats:
    """Return the log of the standard deviation that the metric expects of each coordinate."""
    widths = state["scales"]
    if state["rotated"][0]:
        widths = widths * np.sqrt(np.square(state["rotation"]).sum(axis=0))
    return np.log(widths)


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
    if not (full and ndim > 1 and count > 1.2 * ndim + 5 and usable.all() and slope.all()):
        return
    outer = np.outer(scales, scales)
    draws, gradients = draws / outer, gradients * outer
    if not (np.abs(draws).max() < _STILL_FALLING and np.isfinite(gradients).all()):
        return
    log_values, vectors = _log_spectrum(draws, gradients)
    if only_clear_directions:
        # Sampling noise alone spreads the log eigenvalues by about 2 sqrt(ndim / count).
        log_values[np.abs(log_values) < 2.5 * math.sqrt(ndim / count)] = 0
    state["rotated"][0] = log_values.any()
    rotation = (vectors * np.exp(0.5 * log_values)) @ vectors.T
    state["rotation"][...] = 0.5 * (rotation + rotation.T)
