"""The family for several columns of y: normal noise that they may share."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from priory._base.types import Array, Floats
from priory._estimators.families.base import LOCATION_STD, Family, Observations, Output, Role
from priory._estimators.families.continuous import FIRST_LOG_SCALE, LOG_SCALE_STD, NormalMixture
from priory._estimators.families.mixture import Mixture
from priory._estimators.families.registry import register
from priory._estimators.protocols import Header
from priory._models.table_network import TileFunction

_TRIANGLE_STD = 3  # of the prior on each entry of the triangle that sets the correlation


class Joint(NamedTuple):
    """The predictive distribution of several columns. Its `cdf` and `quantile` are marginal."""

    margins: list[Mixture]
    root: Floats  # (draws, columns, columns): times its transpose, the noise's correlation

    def moments(self) -> tuple[Floats, Floats]:
        means, variances = np.stack([margin.moments() for margin in self.margins], axis=-1)
        return means, variances

    def sample(self, rng: np.random.Generator) -> Floats:
        shape = *self.margins[0].scales.shape[1:], len(self.margins)
        noise = rng.standard_normal(shape) @ self.root.transpose(0, 2, 1)
        columns = [
            margin.warp.inverse(margin.locations[0] + margin.scales[0] * noise[..., j])
            for j, margin in enumerate(self.margins)
        ]
        return np.stack(columns, axis=-1)

    def cdf(self, y: Floats) -> Floats:
        return np.column_stack([margin.cdf(y[:, j]) for j, margin in enumerate(self.margins)])

    def quantile(self, probability: float) -> Floats:
        return np.column_stack([margin.quantile(probability) for margin in self.margins])


@register("correlated_normal")
@dataclass(frozen=True)
class CorrelatedNormal(Family):
    """Each column has its own warp, location and scale. The correlation is the same in every row.

    A unit lower triangle turns the scaled residuals into independent ones (Pourahmadi, 1999), so
    any values of its entries give a valid covariance.
    """

    margins: tuple[NormalMixture, ...]  # of one component each

    name = "normal"

    @cached_property
    def function(self) -> TileFunction:
        floor = min(margin.floor for margin in self.margins)
        ceiling = max(margin.ceiling for margin in self.margins)
        return TileFunction("correlated_normal", len(self.margins), floor=floor, ceiling=ceiling)

    @property
    def outputs(self) -> list[Output]:
        n = len(self.margins)
        return [
            *[Output(Role.LOCATION, 0, LOCATION_STD)] * n,
            *[Output(Role.SHAPE, FIRST_LOG_SCALE, LOG_SCALE_STD)] * n,
            *[Output(Role.CONSTANT, 0, _TRIANGLE_STD)] * (n * (n - 1) // 2),
        ]

    def _by_column(self, y: Floats) -> list[tuple[NormalMixture, Observations]]:
        return [(margin, Observations(y[..., j])) for j, margin in enumerate(self.margins)]

    def columns(self, observed: Observations) -> Floats:
        return np.array([margin.columns(own)[0] for margin, own in self._by_column(observed.y)])

    def in_support(self, y: Floats) -> Array:
        return np.all([margin.in_support(own.y) for margin, own in self._by_column(y)], axis=0)

    def log_jacobian(self, observed: Observations) -> Floats:
        return np.sum(
            [margin.log_jacobian(own) for margin, own in self._by_column(observed.y)], axis=0
        )

    def predictive(self, outputs: Floats) -> Joint:
        n = len(self.margins)
        n_draws = outputs.shape[1]
        triangle = np.tile(np.eye(n), (n_draws, 1, 1))
        triangle[:, *np.tril_indices(n, -1)] = outputs[2 * n :, :, 0].T
        root = np.linalg.inv(triangle)
        widening = np.linalg.norm(root, axis=2)
        scales = self.function.scale(outputs[n : 2 * n]) * widening.T[..., None]
        weights = np.ones_like(scales[:1])
        dfs = np.zeros(n_draws, np.int64)
        margins = [
            Mixture(margin.warp, weights, outputs[j : j + 1], scales[j : j + 1], dfs)
            for j, margin in enumerate(self.margins)
        ]
        return Joint(margins, root / widening[..., None])

    def correlation(self, outputs: Floats) -> Floats:
        """Return the noise's correlation on the warped scales, averaged over the draws."""
        root = self.predictive(outputs).root
        return np.asarray((root @ root.transpose(0, 2, 1)).mean(axis=0))

    def can_fit(self, observed: Observations) -> bool:
        return observed.y.shape[1:] == (len(self.margins),) and bool(
            self.in_support(observed.y).all()
        )

    def mean_slopes(self, outputs: Floats, n_varying: int) -> Floats:
        """Use a random contrast of the columns for each row, the same in every draw."""
        slopes = np.zeros_like(outputs)
        n = len(self.margins)
        slopes[:n] = np.random.default_rng(0).choice([-1.0, 1.0], (n, 1, outputs.shape[2]))
        return slopes

    @classmethod
    def restore(cls, entry: Header) -> Self:
        return cls(tuple(map(NormalMixture.restore, entry["margins"])))
