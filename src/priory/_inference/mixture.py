"""A mixture of normals with heavy tails, which serves as a proposal.

The tails make it a defensive mixture (Hesterberg, 1995).
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from priory._base.types import Floats, State

_DF = 4  # of the Student t parts; _core/samplers/population.pxi has the same
_HEAVY_SHARES = 0.1, 0.3, 0.6, 0.9  # never none, so that a tail which the fit missed is still tried


def log_sum_exp(terms: Floats, axis: int = 0) -> Floats:
    """SciPy's would have to be imported, and is slower."""
    largest = np.nan_to_num(terms.max(axis=axis, keepdims=True))
    return np.asarray(np.log(np.exp(terms - largest).sum(axis=axis)) + largest.squeeze(axis))


@dataclass(frozen=True, eq=False)
class Mixture:
    """Each component is a normal and, with the share `heavy`, a Student t of the same shape."""

    weights: Floats  # (components,)
    centres: Floats  # (components, ndim)
    roots: Floats  # (components, ndim, ndim), upper triangular: x = centre + z @ root
    heavy: float = 0.5

    @cached_property
    def inverse_roots(self) -> Floats:
        return np.ascontiguousarray(np.triu(np.linalg.inv(self.roots)))

    @cached_property
    def _log_peaks(self) -> Floats:
        """(components, 2): the log density of each part at its centre, times its share."""
        half = self.centres.shape[1] / 2
        normal = math.log1p(-self.heavy) - half * math.log(2 * math.pi)
        student = math.lgamma(_DF / 2 + half) - math.lgamma(_DF / 2)
        student += math.log(self.heavy) - half * math.log(_DF * math.pi)
        log_volumes = np.log(self.roots.diagonal(axis1=1, axis2=2)).sum(axis=1)
        return np.asarray(np.array([normal, student]) - log_volumes[:, None])

    def squared_distances(self, points: Floats) -> Floats:
        """Return (components, points)."""
        pairs = zip(self.centres, self.inverse_roots, strict=True)
        standard = ((points - centre) @ inverse for centre, inverse in pairs)
        return np.array([np.einsum("ij,ij->i", z, z) for z in standard])

    def log_terms(self, squared_distances: Floats) -> Floats:
        """Return the log of each component's weighted density, as (components, points)."""
        power = (_DF + self.centres.shape[1]) / 2
        normal = self._log_peaks[:, :1] - 0.5 * squared_distances
        student = self._log_peaks[:, 1:] - power * np.log1p(squared_distances / _DF)
        return np.asarray(np.logaddexp(normal, student) + np.log(self.weights)[:, None])

    def log_density(self, points: Floats) -> Floats:
        return log_sum_exp(self.log_terms(self.squared_distances(points)))

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        """Return (count, ndim) independent draws."""
        components = rng.choice(len(self.weights), count, p=self.weights)
        stretches = np.sqrt(_DF / rng.chisquare(_DF, count))
        points = rng.standard_normal((count, self.centres.shape[1]))
        points *= np.where(rng.random(count) < self.heavy, stretches, 1)[:, None]
        for index, (centre, root) in enumerate(zip(self.centres, self.roots, strict=True)):
            is_own = components == index
            points[is_own] = centre + points[is_own] @ root
        return points

    def shares(self, points: Floats) -> Floats:
        """Return the chance that each point came from each component, as (components, points)."""
        terms = self.log_terms(self.squared_distances(points))
        return np.exp(terms - log_sum_exp(terms))

    def reweighed(self, points: Floats, weights: Floats) -> "Mixture":
        """Return the mixture in which each component has its share of these weighted points."""
        own = np.maximum(self.shares(points) @ weights, 1e-300)
        return replace(self, weights=own / own.sum())

    def with_best_tails(self, points: Floats, weights: Floats) -> "Mixture":
        """Return the mixture with the share of heavy tails that suits weighted points best."""
        distances = self.squared_distances(points[weights > 0])
        choices = [replace(self, heavy=share) for share in _HEAVY_SHARES]
        scores = [log_sum_exp(each.log_terms(distances)) @ weights[weights > 0] for each in choices]
        return choices[int(np.argmax(scores))]

    def entries(self) -> State:
        """Return its part of a state, as `PopulationMoves` reads it."""
        return {
            "centres": self.centres,
            "roots": self.roots,
            "inverse_roots": self.inverse_roots,
            "part_weights": np.outer(self.weights, [1 - self.heavy, self.heavy]),
            "log_peaks": self._log_peaks + np.log(self.weights)[:, None],
        }

    @classmethod
    def of_state(cls, state: State) -> "Mixture":
        parts = state["part_weights"]
        return cls(parts.sum(axis=1), state["centres"], state["roots"], float(parts[:, 1].sum()))
