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
_MOST_OPTIMISM = 0.7
_TRUNCATION_QUANTILE = 0.98  # at which a Laplace fit's importance weights are capped


def left_out_log_density(ensemble: Ensemble, data: TrainingData, block_rows: int) -> Floats:
    scores = np.empty(data.n_rows)
    mean_optimism = 0.0
    for start, stop in spans(data.n_rows, block_rows):
        part = data.take(np.arange(start, stop))
        outputs = ensemble.outputs_on(part)
        terms = ensemble.family.terms(outputs, part.observed)[0]
        log_weights = -part.weights * terms
        if ensemble.is_linearised:
            # A Gaussian has draws where the posterior has none, and they would get all the weight.
            cap = np.quantile(log_weights, _TRUNCATION_QUANTILE, axis=0)
            log_weights = np.minimum(log_weights, cap)
        log_weights -= logsumexp(log_weights, axis=0)
        in_sample = logsumexp(terms, axis=0, b=1 / len(terms))
        optimism = in_sample - logsumexp(log_weights + terms, axis=0)
        scores[start:stop] = ensemble.family.log_density(outputs, part.observed) - optimism
        mean_optimism += optimism.sum() / data.n_rows
    if mean_optimism > _MOST_OPTIMISM:
        warn(
            f"the fit leans so hard on single rows ({mean_optimism:.1f} nats each) that these "
            "scores may be off by half a nat; check them by cross-validation",
            ConvergenceWarning,
        )
    return scores
