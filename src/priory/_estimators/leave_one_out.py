"""Scores each training row as if the fit had not seen it, from the draws alone.

Each draw is weighted by one over its likelihood of the row (Gelfand, Dey and Chang, 1992). The
weights are not smoothed: with a network's few draws, that would hide more than it steadied.
"""

import numpy as np
from scipy.special import logsumexp

from priory._base.alerts import ConvergenceWarning, warn
from priory._base.threads import spans
from priory._base.types import Floats
from priory._estimators.ensemble import Ensemble
from priory._estimators.training import TrainingData

# Nats by which the average row's score may fall when it is left out. Beyond this, few draws lie
# where the fit would be without the row.
_MOST_FALL = 0.7
_TRUSTED = 0.98  # the share of a Laplace fit's draws whose weights stand


def left_out_log_density(ensemble: Ensemble, data: TrainingData, block_rows: int) -> Floats:
    scores, fall = np.empty(data.n_rows), 0.0
    for start, stop in spans(data.n_rows, block_rows):
        part = data.take(np.arange(start, stop))
        outputs = ensemble.outputs_on(part)
        terms = ensemble.family.terms(outputs, part.observed)[0]
        log_weights = -part.weights * terms
        if ensemble.is_linearised:
            # A Gaussian has draws where the posterior has none, and they would get all the weight.
            log_weights = np.minimum(log_weights, np.quantile(log_weights, _TRUSTED, axis=0))
        log_weights -= logsumexp(log_weights, axis=0)
        falls = logsumexp(terms, axis=0, b=1 / len(terms)) - logsumexp(log_weights + terms, axis=0)
        scores[start:stop] = ensemble.family.log_density(outputs, part.observed) - falls
        fall += falls.sum() / data.n_rows
    if fall > _MOST_FALL:
        warn(
            f"the fit leans so hard on single rows ({fall:.1f} nats each) that these scores may be "
            "off by half a nat; check them by cross-validation",
            ConvergenceWarning,
        )
    return scores
