"""The evidence by bridge sampling (Meng and Wong, 1996), and its error.

Draws of the posterior are compared with fresh draws of a mixture that is near it. Unlike a product
over the stages of tempering, this does not add up their errors.
"""

import math

import numpy as np

from priory._base.types import Floats
from priory._inference.mixture import Mixture, log_sum_exp
from priory._inference.moves import Evaluate, Population

_GOAL = 0.015  # the error in the log, at which no more is drawn
_MOST_BATCHES = 16  # of fresh draws, each as large as the population
_MOST_ITERATIONS = 1000  # of Meng and Wong's fixed-point scheme
_CONVERGED = 1e-6  # the change in the log at which that ends
# The posterior's draws still remember a little of those that the mixture was fitted to, which
# biases their side of the bridge. So they are trusted as this share of their number.
_TRUST = 0.05


def _bridge(of_posterior: Floats, of_mixture: Floats, inflation: float) -> tuple[float, float]:
    """Return the log evidence and its error, from each side's log(density / mixture).

    The error is Fruehwirth-Schnatter's (2004); `inflation` is the draws' correlation time.
    """
    log_odds = math.log(_TRUST * len(of_posterior) / len(of_mixture))
    log_evidence = float(np.median(of_posterior))
    for _ in range(_MOST_ITERATIONS):
        above = of_mixture - np.logaddexp(log_odds + of_mixture, log_evidence)
        below = -np.logaddexp(log_odds + of_posterior, log_evidence)
        means = [float(log_sum_exp(x)) - math.log(len(x)) for x in (above, below)]
        previous = log_evidence
        log_evidence = means[0] - means[1]
        if not abs(log_evidence - previous) > _CONVERGED:
            break
    variance = np.exp(above - means[0]).var() / len(above)
    variance += inflation * np.exp(below - means[1]).var() / len(below)
    return log_evidence, math.sqrt(variance)


def bridge_sampling(
    posterior: Population,
    correlation: float,
    mixture: Mixture,
    evaluate: Evaluate,
    rng: np.random.Generator,
) -> tuple[float, float]:
    """Return the log of the density's integral, and the standard error of that."""
    of_posterior = posterior.log_density(1) - mixture.log_density(posterior.positions)
    inflation = (1 + correlation) / max(1 - correlation, 1 / len(of_posterior))
    of_mixture = np.empty(0)
    for _ in range(_MOST_BATCHES):
        points = mixture.draw(len(of_posterior), rng)
        base, tempered = evaluate(points)
        of_mixture = np.append(of_mixture, base + tempered - mixture.log_density(points))
        log_evidence, error = _bridge(of_posterior, of_mixture, inflation)
        if error < _GOAL:
            break
    return (log_evidence, error) if math.isfinite(error) else (log_evidence, math.inf)
