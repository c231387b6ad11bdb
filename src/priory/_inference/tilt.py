"""Gives a population more points where it has too few to learn from.

The points then follow the density times a tilt, and each has the weight 1 / tilt. This is umbrella
sampling (Torrie and Valleau, 1977). Any tilt is valid; it changes only where the effort goes.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from priory._base.types import Floats
from priory._inference.mixture import Mixture, log_sum_exp
from priory._inference.moves import Population, normalised, outlier_threshold

_HIGHEST_CEILING = 20.0  # of the log tilt toward places that the mixture misses
_CEILINGS_TRIED = 64  # evenly spaced up to that


@dataclass(frozen=True)
class Tilt:
    """A factor for each of a mixture's components, and one for places that the mixture misses.

    The second grows with density / mixture from `threshold`, by `ceiling` at most; all in logs.
    """

    mixture: Mixture  # with the components' true weights
    beta: float
    log_factors: Floats
    threshold: float = math.inf
    ceiling: float = 0.0

    @classmethod
    def none(cls, mixture: Mixture, beta: float) -> "Tilt":
        return cls(mixture, beta, np.zeros(len(mixture.weights)))

    @property
    def proposal(self) -> Mixture:
        """The mixture that the tilted points follow."""
        weights = normalised(np.log(self.mixture.weights) + self.log_factors)
        return replace(self.mixture, weights=weights)

    def __call__(self, population: Population) -> Floats:
        """Return the log of the tilt at each point."""
        if self.ceiling == 0 and not self.log_factors.any():
            return np.zeros(len(population.base))
        terms = self.mixture.log_terms(self.mixture.squared_distances(population.positions))
        log_mixture = log_sum_exp(terms)
        excess = population.log_density(self.beta) - log_mixture - self.threshold
        by_component = log_sum_exp(terms + self.log_factors[:, None]) - log_mixture
        return np.asarray(by_component + np.nan_to_num(excess).clip(0, self.ceiling))

    def toward_light_components(self, least_share: float, lightest: float) -> "Tilt":
        """Return the tilt that gives this share of the points to any component above `lightest`."""
        weights = self.mixture.weights
        factors = np.where(weights > lightest, np.maximum(1, least_share / weights), 1)
        return replace(self, log_factors=np.log(factors))

    def excess(self, population: Population) -> Floats:
        log_mixture = self.mixture.log_density(population.positions)
        return population.log_density(self.beta) - log_mixture - self.threshold

    def toward_outliers(
        self, usual: Population, points: Population, weights: Floats, margin: float, share: float
    ) -> "Tilt":
        """Return the tilt that adds up to `share` to weighted points, where the mixture misses.

        There, log(density / mixture) is more than `margin` above its range among the `usual` ones.
        """
        log_ratios = replace(self, threshold=0.0).excess
        threshold = outlier_threshold(log_ratios(usual)) + margin
        excess = log_ratios(points) - threshold
        weights = weights[excess > 0]
        excess = excess[excess > 0]
        ceilings = np.linspace(0, _HIGHEST_CEILING, _CEILINGS_TRIED)
        added = np.expm1(np.minimum.outer(ceilings, excess)) @ weights
        # Points may move on to where the excess is greater, so the ceiling is held near theirs.
        ceiling = min(ceilings[added <= share].max(), excess.max(initial=-1) + 1)
        return replace(self, threshold=threshold, ceiling=float(ceiling))
