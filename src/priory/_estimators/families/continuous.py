"""Families for one continuous y: Student t noise, and mixtures of normals."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import special

from priory._base.types import Array, Floats
from priory._core.dispatch import kernel
from priory._estimators.families.base import Family, Observations, Output, Predictive, Role
from priory._estimators.families.mixture import Mixture, Rounded, Warp
from priory._models.table_network import TileFunction

FARTHEST = 1e6  # standard deviations of y; the square of a residual must fit float32
FIRST_LOG_SCALE = -0.7  # a fit starts by taking a quarter of y's variance for noise
LOG_SCALE_STD = 1.2  # so that the noise vanishes only if the data insist
# Even, since then the t distribution function is algebraic. Above 40 it is as good as normal.
_DFS = (4, 6, 10, 40)
# The t that best fits given noise has a log scale of about a constant less this / df. So the scale
# moves with the degrees of freedom, and a chain can change them in one step.
_SCALE_BY_DF = 0.85
_LEAST_DIFFERENCE = 1e-10


@dataclass(frozen=True)
class Continuous(Family):
    centre: float  # these three are the Warp's
    scale: float
    knee: float | None
    floor: float  # of the noise's scale, on the warped scale
    ceiling: float
    is_rounded: bool = field(default=False, kw_only=True)  # it predicts whole numbers, as y's are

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
        return y == np.floor(y) if self.is_rounded else np.ones(len(y), bool)

    def mixture(self, outputs: Floats) -> Mixture:
        raise NotImplementedError

    def predictive(self, outputs: Floats) -> Predictive:
        mixture = self.mixture(outputs)
        return Rounded(mixture, 1 if self.is_positive else -np.inf) if self.is_rounded else mixture

    def moments(self, outputs: Floats) -> tuple[Floats, Floats]:
        outputs = np.ascontiguousarray(outputs)
        means, variances = kernel("predictive").moments(self.function, self.warp, outputs)
        return means, variances

    def log_density(self, outputs: Floats, observed: Observations) -> Floats:
        log_density = super().log_density(outputs, observed)
        if not self.is_rounded or observed.extras():
            return log_density
        cdf = self.predictive(outputs).cdf
        chance = cdf(observed.y) - cdf(observed.y - 1)
        # Far out, the difference has lost its digits, and the density is as good.
        is_clear = (chance > _LEAST_DIFFERENCE) & (log_density > -np.inf)
        return np.log(chance, out=log_density, where=is_clear)

    @property
    def has_log_link(self) -> bool:
        return self.knee is not None

    @property
    def is_positive(self) -> bool:
        return self.knee is not None and not self.function.has_zero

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
            Output(Role.SHAPE, FIRST_LOG_SCALE, LOG_SCALE_STD),
            Output(Role.TAILS, _DFS[0], 0),
        ]

    def tails(self) -> list[Floats]:
        return [
            np.array([0, FIRST_LOG_SCALE + _SCALE_BY_DF * (1 / _DFS[0] - 1 / df), df])
            for df in _DFS
        ]

    def mixture(self, outputs: Floats) -> Mixture:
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
        outputs.append(Output(Role.SHAPE, FIRST_LOG_SCALE, LOG_SCALE_STD))
        if self.n_components == 2:
            # The second starts to one side of the first, wider, and rarer.
            outputs += [
                Output(Role.SHAPE, 0.5 * self.skew, 1),
                Output(Role.SHAPE, 0.4, 1),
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
        return super().holds(y) & (y > 0 if self.is_positive else y >= 0)

    def log_jacobian(self, observed: Observations) -> Floats:
        log_slope = super().log_jacobian(observed)
        return log_slope if self.zero_logit is None else log_slope * (observed.y != 0)

    def mixture(self, outputs: Floats) -> Mixture:
        log_scale, *second = outputs[1 + self.function.has_zero :]
        if second:
            shift, widening, logit = second
            scales = self.function.scale(np.array([log_scale, log_scale + widening]))
            locations = np.array(
                [outputs[0], outputs[0] + scales[1] * np.sinh(shift.clip(-12, 12))]
            )
            weights = special.expit(np.array([-logit, logit]))
        else:
            locations, scales = outputs[:1], self.function.scale(log_scale[None])
            weights = np.ones_like(scales)
        zero = None
        if self.zero_logit is not None:
            zero = special.expit(outputs[1])
            weights *= special.expit(-outputs[1])
        dfs = np.zeros(len(log_scale), np.int64)
        return Mixture(self.warp, weights, locations, scales, dfs, zero)
