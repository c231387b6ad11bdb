"""Families for one continuous y: Student t noise, and mixtures of normals."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from priory._base.types import Array, Floats
from priory._estimators.families.base import Family, Observations, Output, Role
from priory._estimators.families.mixture import Mixture, Warp
from priory._models.table_network import TileFunction

FARTHEST = 1e6  # standard deviations of y; the square of a residual must fit float32
FIRST_LOG_SCALE = -0.7  # a fit starts by taking a quarter of y's variance for noise
# Even, since then the t distribution function is algebraic. Above 40 it is as good as normal.
_DFS = (4, 6, 10, 40)
# The t that best fits given noise has a log scale of about a constant less this / df. So the scale
# moves with the degrees of freedom, and a chain can change them in one step.
_SCALE_BY_DF = 0.85


@dataclass(frozen=True)
class Continuous(Family):
    centre: float  # these three are the Warp's
    scale: float
    knee: float | None
    floor: float  # of the noise's scale, on the warped scale
    ceiling: float

    @cached_property
    def warp(self) -> Warp:
        return Warp(self.centre, self.scale, self.knee)

    def columns(self, observed: Observations) -> Floats:
        columns = np.zeros((3, *observed.y.shape))
        columns[0] = self.warp.forward(observed.y).clip(-FARTHEST, FARTHEST)
        if observed.y_std is not None:
            columns[1] = (observed.y_std / self.scale).clip(max=FARTHEST) ** 2
        if observed.censored is not None:
            columns[2] = observed.censored
        return columns

    def extras(self) -> tuple[str, ...]:
        return ("y_std", "censored") if self.knee is None else ("censored",)

    def holds(self, y: Floats) -> Array:
        return np.ones(len(y), bool)

    def log_jacobian(self, observed: Observations) -> Floats:
        log_slope = self.warp.log_slope(observed.y)
        return log_slope if observed.censored is None else log_slope * ~observed.censored


@dataclass(frozen=True)
class Student(Continuous):
    """Symmetric noise, whose tails may be heavy."""

    name = "student"

    @cached_property
    def function(self) -> TileFunction:
        return TileFunction("student", floor=self.floor, ceiling=self.ceiling)

    @property
    def outputs(self) -> list[Output]:
        return [
            Output(Role.LOCATION, 0, 2),
            Output(Role.SHAPE, FIRST_LOG_SCALE, 3),
            Output(Role.TAILS, _DFS[0], 0),
        ]

    def tails(self) -> list[Floats]:
        return [
            np.array([0, FIRST_LOG_SCALE + _SCALE_BY_DF * (1 / _DFS[0] - 1 / df), df])
            for df in _DFS
        ]

    def predictive(self, outputs: Floats) -> Mixture:
        scales, dfs = self.function.scale(outputs[1:2]), outputs[2, :, 0].astype(np.int64)
        return Mixture(self.warp, np.ones_like(scales), outputs[:1], scales, dfs)


@dataclass(frozen=True)
class NormalMixture(Continuous):
    """Noise of any shape, from normal components; for amounts, on a log scale.

    With a `zero_logit` it is a hurdle model (Cragg, 1971): y is 0, or else a positive amount.
    """

    n_components: int = 1
    skew: float = 1.0  # the side on which the second component starts
    zero_logit: float | None = None

    @property
    def name(self) -> str:
        if self.knee is None:
            return "normal" if self.n_components == 1 else "mixture"
        return "positive" if self.zero_logit is None else "hurdle"

    @cached_property
    def function(self) -> TileFunction:
        has_zero = self.zero_logit is not None
        return TileFunction("normal_mixture", self.n_components, has_zero, self.floor, self.ceiling)

    @property
    def outputs(self) -> list[Output]:
        outputs = [Output(Role.LOCATION, 0, 2)]
        if self.zero_logit is not None:
            outputs.append(Output(Role.LOCATION, self.zero_logit, 2))
        outputs.append(Output(Role.SHAPE, FIRST_LOG_SCALE, 3))
        for k in range(1, self.n_components):
            # A further component starts rarer and wider than the first, and to one side of it.
            outputs += [
                Output(Role.SHAPE, 0.3 * self.skew * (-1) ** (k + 1), 1),
                Output(Role.SHAPE, 0.3, 1),
                Output(Role.SHAPE, -1, 1.5),
            ]
        return outputs

    def columns(self, observed: Observations) -> Floats:
        columns = super().columns(observed)
        if self.zero_logit is None:
            return columns
        is_zero = (observed.y == 0) & (columns[2] == 0)
        columns[0][is_zero] = 0
        return np.concatenate([columns, [is_zero]])

    def holds(self, y: Floats) -> Array:
        if self.knee is None:
            return super().holds(y)
        return y > 0 if self.zero_logit is None else y >= 0

    def log_jacobian(self, observed: Observations) -> Floats:
        log_slope = super().log_jacobian(observed)
        return log_slope if self.zero_logit is None else log_slope * (observed.y != 0)

    def predictive(self, outputs: Floats) -> Mixture:
        log_scale, *_ = noise = outputs[1 + self.function.has_zero :]
        shifts = np.zeros((self.n_components, 3, *log_scale.shape))
        shifts[1:] = noise[1:].reshape(shifts[1:].shape)
        weights = np.exp(shifts[:, 2] - shifts[:, 2].max(axis=0))
        weights /= weights.sum(axis=0)
        zero = None
        if self.zero_logit is not None:
            zero = special.expit(outputs[1])
            weights *= special.expit(-outputs[1])
        locations, scales = outputs[0] + shifts[:, 0], self.function.scale(log_scale + shifts[:, 1])
        dfs = np.zeros(len(log_scale), np.int64)
        return Mixture(self.warp, weights, locations, scales, dfs, zero)
