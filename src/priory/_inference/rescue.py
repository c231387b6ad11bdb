"""Helps a chain that warm-up alone would leave far from the posterior."""

from collections.abc import Sequence

import numpy as np

from priory._base.target import Evaluator
from priory._base.types import Floats, State
from priory._inference.bfgs import climb
from priory._inference.differences import probed_widths

# A typical draw lies ndim / 2 below the mode. Only a rise of many times that shows that a chain
# had not arrived, since a hierarchy's density also rises, without end, into its funnel's neck.
_CLEAR_RISE = 100  # for each parameter
_SLOW_RISE = 5  # for each parameter, over the iterations by which `climb` judges its progress
_CLIMBS = 6  # at most
_ITERATIONS = 100  # in each
_STEEP = 10  # the factor by which halving the way must shrink a negative log density
# A chain is hopeless if the mass about it is less than another's by a log factor of this, and of
# this more for each parameter, which covers the error of judging mass from one point.
_HOPELESS = 25
_HOPELESS_EACH = 2


def shrink_toward_centre(evaluator: Evaluator, x: Floats, centre: Floats) -> Floats:
    """Halve the way from `centre` to x, for as long as the log density rises clearly.

    An exponential makes the density at a random start so low that gradients say nothing of how far
    there is to go.
    """
    value = evaluator.log_density(x)
    while True:
        nearer = 0.5 * (x + centre)
        higher = evaluator.log_density(nearer)
        if not (higher > value + _CLEAR_RISE * len(x) and higher > value / _STEEP):
            return x
        x = nearer
        value = higher


def climb_to_typical_set(
    evaluator: Evaluator, x: Floats, centre: Floats
) -> tuple[Floats, Floats] | None:
    """Return a point near the typical set and the widths there, unless x is already one."""
    before = evaluator.log_density(x)
    x = shrink_toward_centre(evaluator, x, centre)
    for _ in range(_CLIMBS):  # widths change on the way, and so are probed again
        widths = probed_widths(evaluator, x)
        tolerance = _SLOW_RISE * len(x)
        x, values, _ = climb(evaluator.value_and_gradient, x, widths, tolerance, _ITERATIONS)
        if values[-1] - values[0] < _CLEAR_RISE * len(x):
            break
    if not values[-1] - before > _CLEAR_RISE * len(x):
        return None
    return x, probed_widths(evaluator, x)


def restart_hopeless(states: Sequence[State], log_volumes: Sequence[float]) -> list[State]:
    """Return the states, with a copy of the best in the place of each that is hopeless.

    Such a chain is far below the best in both density and mass, so no mode that matters is lost.
    """
    densities = np.array([state["log_density"][0] for state in states])
    masses = densities + log_volumes
    best = int(np.argmax(masses))
    gaps = np.minimum(densities[best] - densities, masses[best] - masses)
    limit = _HOPELESS + _HOPELESS_EACH * len(states[0]["position"])
    return [
        _restarted(state, states[best]) if gap > limit else state
        for state, gap in zip(states, gaps, strict=True)
    ]


def _restarted(state: State, best: State) -> State:
    own = {"rng": state["rng"], "nan": state["nan"], "restarted": np.ones(1, np.int64)}
    return {name: value.copy() for name, value in best.items()} | own
