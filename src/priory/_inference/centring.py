"""Learns in warm-up how far to centre each variable of a hierarchy.

_models/hierarchy.py gives the coordinates. What is learnt here is the precision and the pull of
each entry's likelihood, from a window's draws and gradients. Papaspiliopoulos, Roberts and Sköld
(2007) describe the centred and non-centred forms that these lie between.
"""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from priory._base.target import Evaluator, Target
from priory._base.types import Array, Floats, State

# Recentring costs a little time in each step, so it is left off unless one of two things is seen.
# The centred form would be this many times too sure of a scale, given the entries that it governs:
_OVERCONFIDENCE = 1.6
# Or the log of an entry's conditional sd has this sd, so that no one step size suits it:
_VARYING_WIDTH = 0.25
_REWEIGHTINGS = 3  # rounds of `_fit`, whose weights depend on its own result


class Priors(Protocol):
    """Each is (draws, entries). The score is the derivative of an entry's log prior."""

    location: Floats
    scale: Floats
    score: Floats


def in_own_coordinates(target: Target, evaluator: Evaluator, state: State) -> Evaluator:
    """Return the evaluator on the scale of the state's position."""
    if not state["is_recentred"][0]:
        return evaluator
    hierarchy = target._hierarchy()
    if hierarchy is None or len(hierarchy.entries) != state["centring"].shape[1]:
        raise ValueError("the trace was drawn from another target, with another hierarchy")
    recentred: Evaluator = hierarchy.evaluator(evaluator, state["centring"])
    return recentred


def _mean_and_sd(priors: Priors, centring: Floats) -> tuple[Floats, Floats]:
    precision, pull = centring
    sd = priors.scale / np.sqrt(1 + precision * priors.scale**2)
    return priors.location + sd**2 * (pull - precision * priors.location), sd


def _fit(x: Floats, slopes: Floats, priors: Priors) -> Floats:
    """Return the precisions and pulls of the lines that the likelihood's slopes follow.

    A ratio of spreads is used, as for the metric, since a regression could give the wrong sign.
    Each draw counts by its conditional variance, so that the huge slopes in a neck do not rule.
    """
    weights = np.ones_like(x)
    for _ in range(_REWEIGHTINGS):
        weights /= weights.sum(axis=0)
        x_mean, slope_mean = ((weights * each).sum(axis=0) for each in (x, slopes))
        spread = (weights * (x - x_mean) ** 2).sum(axis=0)
        precision = np.sqrt((weights * (slopes - slope_mean) ** 2).sum(axis=0) / spread)
        weights = 1 / (precision + priors.scale**-2)
    return np.array([precision, slope_mean + precision * x_mean])


def _has_funnel(groups: Sequence[Array], priors: Priors, sd: Floats) -> bool:
    # An entry tells of its scale by the square of the data's share in its conditional precision.
    information = np.square(1 - (sd / priors.scale) ** 2).mean(axis=0)
    ends = np.cumsum([len(group) for group in groups])
    least = min(part.mean() for part in np.split(information, ends[:-1]))
    return bool(least * _OVERCONFIDENCE < 1 or np.log(sd).std(axis=0).max() > _VARYING_WIDTH)


def learn_centring(target: Target, evaluator: Evaluator, state: State, recent: Floats) -> bool:
    """Choose the state's coordinates, and return whether they changed.

    `recent` is (draws, 2, ndim), with the chain's own point last. It is rewritten in the new ones.
    """
    hierarchy = target._hierarchy()
    assert hierarchy is not None
    entries = hierarchy.entries
    was_recentred = bool(state["is_recentred"][0])
    positions, gradients = recent[:, 0], recent[:, 1, entries]
    if was_recentred:
        old: Any = in_own_coordinates(target, evaluator, state)
        positions = np.array([old.to_inner_scale(z) for z in positions])
    priors = hierarchy.priors(positions)
    x = positions[:, entries]
    if was_recentred:
        gradients = gradients / _mean_and_sd(priors, state["centring"])[1]
    centring = _fit(x, gradients - priors.score, priors)
    if not np.isfinite(centring).all():  # the chain has not moved
        return False
    mean, sd = _mean_and_sd(priors, centring)
    is_recentred = _has_funnel(hierarchy.groups, priors, sd)
    if not (is_recentred or was_recentred):
        return False

    moved = recent.copy()
    new = evaluator
    moved[:, 0] = positions
    if is_recentred:
        moved[:, 0, entries] = (x - mean) / sd
        new = hierarchy.evaluator(evaluator, centring)
    for draw in moved:
        value, draw[1] = new.value_and_gradient(draw[0])
    if not (np.isfinite(value) and np.isfinite(moved).all()):
        return False
    recent[...] = moved
    state["centring"][...] = centring
    state["is_recentred"][0] = is_recentred
    state["position"][:], state["gradient"][:] = moved[-1]
    state["log_density"][0] = value
    return True
