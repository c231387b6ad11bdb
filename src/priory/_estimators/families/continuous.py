"""Families for one continuous y: Student t noise, and mixtures of normals."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import special

from priory._base.types import Array, Floats
from priory._core.dispatch import kernel
from priory._estimators.families.base import (
    LOCATION_STD,
    Family,
    Observations,
    Output,
    Predictive,
    Role,
)
from priory._estimators.families.mixture import Mixture, Rounded, Warp
from priory._estimators.families.registry import register
from priory._estimators.families.summary import TargetSummary
from priory._estimators.scaling import centre_and_scale, has_isolated_values
from priory._models.table_network import TileFunction

FARTHEST = 1e6  # standard deviations of y; the square of a residual must fit float32
FIRST_LOG_SCALE = -0.7  # a fit starts by taking a quarter of y's variance for noise
LOG_SCALE_STD = 1.2  # so that the noise vanishes only if the data insist
# Even, since then the t distribution function is algebraic. Above 40 it is as good as normal.
_DFS = (4, 6, 10, 40)
# The t that best fits given noise has a log scale of about a constant less this / df. So the scale
# moves with the degrees of freedom, and a chain can change them in one step.
_SCALE_BY_DF = 0.85
_LEAST_DIFFERENCE = 1e-10  # of two values of a distribution function, that still has its digits

# Bounds on the noise's scale, in standard deviations of y.
_LOWEST_NOISE = 1e-4  # below it float32 would blur the residuals
_WIDEST_NOISE = 3.0  # unless this quantile of the rows lies further out
_WIDEST_NOISE_QUANTILE = 0.99
_ROUNDING_QUANTILE = 0.25  # of y, at which the noise of rounding is taken to the warped scale

_LEAST_LOG_RANGE = 3.0  # of largest to smallest y; within it a logarithm is nearly straight
_LOW_KNEE_RANGE = 1e-3, 0.5  # in standard deviations of y
_WIDER = 1.5  # the ratio of two scales for y beyond which both are tried

# A mixture's second component starts to one side of the first, wider, and rarer. These priors were
# tuned on benchmarks/validation.py.
_SECOND_SHIFT = Output(Role.SHAPE, offset=0.5, std=1)  # the arcsinh of it, in its own scales
_SECOND_WIDENING = Output(Role.SHAPE, offset=0.4, std=1)  # added to the log of the scale
_SECOND_LOGIT = Output(Role.SHAPE, offset=-1, std=1.5)
_LARGEST_SHIFT = 12  # that the first of them counts as, under sinh

_VALUE, _KNOWN_VARIANCE, _IS_CENSORED = range(3)  # the columns that the tile functions read


@dataclass(frozen=True)
class Continuous(Family):
    """What the two share. Its `moments` calls a kernel that knows these two alone."""

    centre: float  # these three are the Warp's
    scale: float
    knee: float | None
    floor: float  # of the noise's scale, on the warped scale
    ceiling: float
    is_rounded: bool = field(default=False, kw_only=True)  # it predicts whole numbers, as y's are

    @classmethod
    def scaled_to(cls, target: TargetSummary, knee: float | None, winsorise: bool) -> Self:
        """Return the family whose warp standardises y; under a knee, its positive values."""
        rows = slice(None) if knee is None else target.y > 0
        y = target.y[rows]
        unscaled = Warp(0, 1, knee).forward(y)
        centres, scales = centre_and_scale(unscaled[:, None], target.weights[rows], winsorise)
        centre = centres.item()
        scale = scales.item() or abs(centre) or 1.0  # a constant y has no scale of its own
        warp = Warp(centre, scale, knee)

        floor = _LOWEST_NOISE
        if target.grid_step is not None:
            # Without a floor at the noise of rounding, density would pile up on the grid's values.
            # That noise is uniform over a step, and so has a twelfth of its square as variance.
            slope = math.exp(warp.log_slope(np.array(np.quantile(y, _ROUNDING_QUANTILE))))
            floor = max(floor, slope * target.grid_step / math.sqrt(12))
        far = np.quantile(np.abs(warp.forward(y)), _WIDEST_NOISE_QUANTILE, method="lower")
        return cls(centre, scale, knee, floor, ceiling=max(_WIDEST_NOISE, float(far)))

    @cached_property
    def warp(self) -> Warp:
        return Warp(self.centre, self.scale, self.knee)

    def columns(self, observed: Observations) -> Floats:
        columns = np.zeros((3, *observed.y.shape))
        columns[_VALUE] = self.warp.forward(observed.y).clip(-FARTHEST, FARTHEST)
        if observed.y_std is not None:
            columns[_KNOWN_VARIANCE] = (observed.y_std / self.scale).clip(max=FARTHEST) ** 2
        if observed.censored is not None:
            columns[_IS_CENSORED] = observed.censored
        return columns

    def allowed_extras(self) -> tuple[str, ...]:
        return ("y_std", "censored") if self.knee is None else ("censored",)

    def in_support(self, y: Floats) -> Array:
        return y == np.floor(y) if self.is_rounded else np.ones(len(y), bool)

    def mixture(self, outputs: Floats) -> Mixture:
        raise NotImplementedError

    def predictive(self, outputs: Floats) -> Predictive:
        mixture = self.mixture(outputs)
        if not self.is_rounded:
            return mixture
        return Rounded(mixture, lowest=1 if self.is_positive else -np.inf)

    def moments(self, outputs: Floats) -> tuple[Floats, Floats]:
        outputs = np.ascontiguousarray(outputs)
        means, variances = kernel("predictive").moments(self.function, self.warp, outputs)
        return means, variances

    def log_density(self, outputs: Floats, observed: Observations) -> Floats:
        log_density = super().log_density(outputs, observed)
        if not self.is_rounded or observed.extras():
            return log_density
        cdf = self.predictive(outputs).cdf
        probability = cdf(observed.y) - cdf(observed.y - 1)
        # Far out, the difference has lost its digits, and the density is as good.
        is_clear = (probability > _LEAST_DIFFERENCE) & (log_density > -np.inf)
        return np.log(probability, out=log_density, where=is_clear)

    @property
    def has_log_link(self) -> bool:
        return self.knee is not None

    @property
    def is_positive(self) -> bool:
        return self.knee is not None and not self.function.has_zero

    def log_jacobian(self, observed: Observations) -> Floats:
        log_slope = self.warp.log_slope(observed.y)
        if observed.censored is None:
            return log_slope
        return np.where(observed.censored, 0, log_slope)  # a probability needs no Jacobian


@register("student")
@dataclass(frozen=True)
class Student(Continuous):
    """Symmetric noise, whose tails may be heavy (Lange, Little and Taylor, 1989)."""

    name = "student"
    likelihoods = ("student",)
    complexity = 30

    @classmethod
    def named_forms(cls, target: TargetSummary, likelihood: str) -> Sequence[Self]:
        """Far values may be outliers, which must not set the scale, or a group, which must."""
        robust = cls.scaled_to(target, None, winsorise=True)
        plain = cls.scaled_to(target, None, winsorise=False)
        return [robust, plain] if plain.scale > _WIDER * robust.scale else [plain]

    @classmethod
    def automatic_forms(cls, target: TargetSummary) -> Sequence[Self]:
        if not target.may_be_continuous:
            return []
        forms = cls.named_forms(target, "student")
        return [replace(form, is_rounded=target.needs_rounding) for form in forms]

    @cached_property
    def function(self) -> TileFunction:
        return TileFunction("student", floor=self.floor, ceiling=self.ceiling)

    @property
    def outputs(self) -> list[Output]:
        return [
            Output(Role.LOCATION, 0, LOCATION_STD),
            Output(Role.SHAPE, FIRST_LOG_SCALE, LOG_SCALE_STD),
            Output(Role.TAILS, _DFS[0], 0),
        ]

    def tail_offsets(self) -> list[Floats]:
        return [
            np.array([0, FIRST_LOG_SCALE + _SCALE_BY_DF * (1 / _DFS[0] - 1 / df), df])
            for df in _DFS
        ]

    def mixture(self, outputs: Floats) -> Mixture:
        scales = self.function.scale(outputs[1:2])
        dfs = outputs[2, :, 0].astype(np.int64)
        return Mixture(self.warp, np.ones_like(scales), outputs[:1], scales, dfs)


@register("normal_mixture")
@dataclass(frozen=True)
class NormalMixture(Continuous):
    """Noise of any shape, from normal components (Bishop, 1994); for amounts, on a log scale.

    With a `zero_logit` it is a hurdle model (Cragg, 1971): y is 0, or else a positive amount.
    """

    n_components: int = 1
    skew: float = 1.0  # the side on which the second component starts
    zero_logit: float | None = None

    likelihoods = ("normal", "mixture", "positive", "hurdle")
    complexity = 40

    @classmethod
    def for_target(
        cls, target: TargetSummary, knee: float | None = None, n_components: int = 1
    ) -> Self:
        """Return the family scaled to y. Under a knee it has a hurdle if y has zeros."""
        family = cls.scaled_to(target, knee, winsorise=False)
        if knee is not None and target.lowest == 0:
            family = replace(family, zero_logit=float(special.logit(target.zero_share)))
        if n_components > 1:
            skew = math.copysign(1, np.sum(family._warped(target) ** 3))
            family = replace(family, n_components=n_components, skew=skew)
        return family

    @classmethod
    def _for_amounts(cls, target: TargetSummary) -> list[Self]:
        """Return noise that multiplies; and noise that adds, with a log only below the data."""
        positive = target.y[target.y > 0]
        spread = positive.std() or positive.max()
        low, high = _LOW_KNEE_RANGE
        knees = [np.clip(positive.min(), spread * low, spread * high)]
        if positive.max() > _LEAST_LOG_RANGE * positive.min():
            knees.insert(0, positive.max())
        return [cls.for_target(target, float(knee), n_components=2) for knee in knees]

    @classmethod
    def named_forms(cls, target: TargetSummary, likelihood: str) -> Sequence[Self]:
        if likelihood == "normal":
            return [cls.for_target(target)]
        if likelihood == "mixture":
            return [cls.for_target(target, n_components=2)]
        target.check_some_positive(likelihood)
        forms = cls._for_amounts(target)
        if likelihood == "positive":
            return [replace(form, zero_logit=None) for form in forms]
        if target.lowest == 0:
            return forms
        half_a_row = -math.log(2 * target.weights.sum() + 1)  # as a logit
        return [replace(form, zero_logit=half_a_row) for form in forms]

    @classmethod
    def automatic_forms(cls, target: TargetSummary) -> Sequence[Self]:
        if target.is_constant or not target.may_be_continuous:
            return []
        if target.lowest >= 0 and target.observed.y_std is None:
            forms = cls._for_amounts(target)
        else:
            forms = [cls.for_target(target, n_components=2)]
        # With no heavy tails, a form would be dragged by a lone outlier.
        forms = [form for form in forms if not has_isolated_values(form._warped(target))]
        return [replace(form, is_rounded=target.needs_rounding) for form in forms]

    def _warped(self, target: TargetSummary) -> Floats:
        """Return the values of y that the components describe, on their scale."""
        return self.warp.forward(target.y if self.knee is None else target.y[target.y > 0])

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
        outputs = [Output(Role.LOCATION, 0, LOCATION_STD)]
        if self.zero_logit is not None:
            outputs.append(Output(Role.LOCATION, self.zero_logit, LOCATION_STD))
        outputs.append(Output(Role.SHAPE, FIRST_LOG_SCALE, LOG_SCALE_STD))
        if self.n_components == 2:
            shift = _SECOND_SHIFT._replace(offset=_SECOND_SHIFT.offset * self.skew)
            outputs += [shift, _SECOND_WIDENING, _SECOND_LOGIT]
        return outputs

    def columns(self, observed: Observations) -> Floats:
        columns = super().columns(observed)
        if self.zero_logit is None:
            return columns
        is_zero = (observed.y == 0) & (columns[_IS_CENSORED] == 0)
        columns[_VALUE][is_zero] = 0
        return np.concatenate([columns, [is_zero]])

    def in_support(self, y: Floats) -> Array:
        if self.knee is None:
            return super().in_support(y)
        return super().in_support(y) & (y > 0 if self.is_positive else y >= 0)

    def log_jacobian(self, observed: Observations) -> Floats:
        log_slope = super().log_jacobian(observed)
        if self.zero_logit is None:
            return log_slope
        return np.where(observed.y == 0, 0, log_slope)

    def mixture(self, outputs: Floats) -> Mixture:
        n_locations = 1 if self.zero_logit is None else 2
        log_scale, *second = outputs[n_locations:]
        if second:
            shift, widening, logit = second
            scales = self.function.scale(np.array([log_scale, log_scale + widening]))
            distance = scales[1] * np.sinh(shift.clip(-_LARGEST_SHIFT, _LARGEST_SHIFT))
            locations = np.array([outputs[0], outputs[0] + distance])
            weights = special.expit(np.array([-logit, logit]))
        else:
            locations = outputs[:1]
            scales = self.function.scale(log_scale[None])
            weights = np.ones_like(scales)
        zero = None
        if self.zero_logit is not None:
            zero = special.expit(outputs[1])
            weights *= special.expit(-outputs[1])
        dfs = np.zeros(len(log_scale), np.int64)
        return Mixture(self.warp, weights, locations, scales, dfs, zero)
