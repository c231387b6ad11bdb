"""Scores each training row as if the fit had not seen it, from the draws alone.

Importance weights (Vehtari et al., 2017) fail on a network, whose every row can move it far. So
each row's pull is taken out of the draws themselves, as it would be from a normal posterior: the
cavity distribution of Opper and Winther (2000).
"""

import numpy as np

from priory._base.types import Floats
from priory._estimators.ensemble import Ensemble
from priory._estimators.training import TrainingData

_MOST_LEVERAGE = 0.9  # the share of an output's precision that one row is taken to have given


def left_out_log_density(ensemble: Ensemble, data: TrainingData) -> Floats:
    family, outputs = ensemble.family, ensemble.outputs_on(data)
    slopes = family.terms(outputs, data.observed)[1] * data.weights
    n_varying = ensemble.members[0].architecture.n_varying
    by_member = n_varying, len(ensemble.members), -1, data.n_rows
    varying, slopes = (part[:n_varying].reshape(by_member) for part in (outputs, slopes))
    deviations = varying - varying.mean(axis=2, keepdims=True)
    variance = (deviations**2).mean(axis=2, keepdims=True)
    # By Stein's lemma, this covariance is the row's curvature times the variance.
    leverage = -(deviations * slopes).mean(axis=2, keepdims=True)
    rest = 1 - leverage.clip(0, _MOST_LEVERAGE)
    varying += deviations * (rest**-0.5 - 1) - slopes.mean(axis=2, keepdims=True) * variance / rest
    outputs[:n_varying] = varying.reshape(n_varying, -1, data.n_rows)
    return family.log_density(outputs, data.observed)
