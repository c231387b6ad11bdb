"""Keeps the mean right under a log link.

There the mean is set by the far tail, which the likelihood hardly weighs. A tail that is a little
too heavy, or Gaussian draws about a mode, can fit well and still put the mean a tenth too high.
"""

from dataclasses import replace

import numpy as np
from scipy import optimize

from priory._estimators.ensemble import Ensemble
from priory._estimators.training import TrainingData

_ROWS = 3000  # over which the means are compared
_LARGEST_SHIFT = 0.5  # standard deviations of log y; more would mean that something else is wrong
_SHIFT_TOLERANCE = 1e-3  # of Brent's (1973) method, in the same units
# The mean prediction may be this share of y's mean from it, or these standard errors if more. They
# were tuned on benchmarks/validation.py.
_SLACK_SHARE = 0.015
_SLACK_ERRORS = 0.7


def with_calibrated_mean(ensemble: Ensemble, data: TrainingData) -> Ensemble:
    """Shift the location by the least that brings the mean prediction near the mean of y."""
    family = ensemble.family
    data = data.head(_ROWS)
    if not family.has_log_link or data.observed.extras():
        return ensemble
    outputs = ensemble.outputs_on(data)
    y = data.observed.y
    locations = outputs[0].copy()
    slack = max(_SLACK_SHARE * data.mean(y), _SLACK_ERRORS * data.standard_error(y))

    def error(shift: float) -> float:
        outputs[0] = locations + shift
        return data.mean(family.moments(outputs)[0].mean(axis=0) - y)

    unshifted = error(0)
    if abs(unshifted) <= slack:
        return ensemble
    side = np.sign(unshifted)
    farthest = -side * _LARGEST_SHIFT
    if not side * error(farthest) < slack:
        return ensemble
    shift = optimize.brentq(lambda s: side * error(s) - slack, 0, farthest, xtol=_SHIFT_TOLERANCE)
    return replace(ensemble, shift=float(shift))
