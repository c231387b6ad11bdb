"""Keeps the mean right under a log link.

There the mean is set by the far tail, which the likelihood hardly weighs. A tail that is a little
too heavy, or Gaussian draws about a mode, can fit well and still put the mean a tenth too high.
"""

from dataclasses import replace

import numpy as np
from scipy import optimize

from priory._estimators.ensemble import Ensemble
from priory._estimators.training import TrainingData

_ROWS = 3000
_LARGEST_SHIFT = 0.5  # standard deviations of log y; more would mean that something else is wrong
# The mean prediction may be this share of y's mean from it, or these standard errors if more.
_SLACK = 0.015, 0.7


def with_calibrated_mean(ensemble: Ensemble, data: TrainingData) -> Ensemble:
    """Shift the location by the least that brings the mean prediction near the mean of y."""
    family, data = ensemble.family, data.head(_ROWS)
    if not family.has_log_link or data.observed.extras():
        return ensemble
    outputs, y = ensemble.outputs_on(data), data.observed.y
    locations = outputs[0].copy()
    slack = max(_SLACK[0] * data.mean(y), _SLACK[1] * data.standard_error(y))

    def error(shift: float) -> float:
        outputs[0] = locations + shift
        return data.mean(family.moments(outputs)[0].mean(axis=0) - y)

    if abs(unshifted := error(0)) <= slack:
        return ensemble
    side = np.sign(unshifted)
    if not side * error(-side * _LARGEST_SHIFT) < slack:
        return ensemble
    shift = optimize.brentq(lambda s: side * error(s) - slack, 0, -side * _LARGEST_SHIFT, xtol=1e-3)
    return replace(ensemble, shift=float(shift))
