"""Looks for modes that tempering has lost.

A narrow mode holds little of the mass until beta is nearly 1, so its few points die out on the way.
While they live they lie far from every component of the mixture. Such a point is kept as a lead,
and climbed from at the end.
"""

import math

import numpy as np

from priory._base.types import Floats
from priory._inference.bfgs import climb
from priory._inference.laplace import covariance_root
from priory._inference.mixture import Mixture
from priory._inference.moves import Evaluate, Population, outlier_threshold

_LEADS_EACH_STAGE = 2  # the points that stand out most
_MARGIN = 1.0  # in log(density / mixture), beyond two sds above its median
_MOST_CLIMBS = 12  # in a run, from the leads that stand out most
_ITERATIONS = 100  # at most, in a climb
_TOLERANCE = 0.05  # the rise in log density at which it ends
_COVERED_SDS = 4  # above the mean of a chi-squared distance, within which a component covers x
_STEP = 1e-2  # of a difference, in the known modes' conditional sds


class _KnownModeError(Exception):
    """A climb has reached a part of the posterior that the mixture covers."""


def find_leads(population: Population, beta: float, mixture: Mixture) -> Floats:
    """Return a few rows, each with how far a point stands out and then the point."""
    log_ratios = population.log_density(beta) - mixture.log_density(population.positions)
    excess, rows = np.unique(log_ratios - outlier_threshold(log_ratios), return_index=True)
    leads = np.column_stack([excess, population.positions[rows]])[-_LEADS_EACH_STAGE:]
    return leads[leads[:, 0] > _MARGIN]


class _Search:
    def __init__(self, evaluate: Evaluate, mixture: Mixture) -> None:
        self.evaluate = evaluate
        self.mixture = mixture
        ndim = mixture.centres.shape[1]
        self.heaviest = int(mixture.weights.argmax())
        self.widths = 1 / np.linalg.norm(mixture.inverse_roots[self.heaviest], axis=1)
        self.steps = np.diag(_STEP * self.widths)
        self.reach = ndim + _COVERED_SDS * math.sqrt(2 * ndim)  # a squared distance

    def value_and_gradient(self, x: Floats) -> tuple[float, Floats]:
        values = np.add(*self.evaluate(np.vstack([x + self.steps, x - self.steps, x])))
        ahead, behind = values[:-1].reshape(2, -1)
        return float(values[-1]), (ahead - behind) / (2 * self.steps.diagonal())

    def objective(self, x: Floats) -> tuple[float, Floats]:
        if self.mixture.squared_distances(x[None]).min() < self.reach:
            raise _KnownModeError
        return self.value_and_gradient(x)

    def follow(self, lead: Floats) -> None:
        """Give the mixture a component at the mode that a climb reaches, if it has none there."""
        try:
            mode = climb(self.objective, lead, self.widths, _TOLERANCE, _ITERATIONS).x
        except _KnownModeError:
            return
        ahead, behind = (
            np.array([self.value_and_gradient(x)[1] for x in mode + sign * self.steps])
            for sign in (1, -1)
        )
        curvature = (behind - ahead) / (2 * self.steps.diagonal()[:, None])
        root = covariance_root(0.5 * (curvature + curvature.T))
        old = self.mixture
        count = len(old.weights) + 1
        self.mixture = Mixture(
            np.append(old.weights * (count - 1), 1) / count,
            np.vstack([old.centres, mode]),
            np.concatenate([old.roots, [old.roots[self.heaviest] if root is None else root]]),
            old.heavy,
        )


def with_lost_modes(mixture: Mixture, leads: Floats, evaluate: Evaluate) -> Mixture:
    """Return the mixture with a component for each new mode. Its weights are still to be found."""
    search = _Search(evaluate, mixture)
    for lead in leads[np.argsort(-leads[:, 0])[:_MOST_CLIMBS], 1:]:
        search.follow(lead)
    return search.mixture
