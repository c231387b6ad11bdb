"""The normal model: an unknown mean and standard deviation, each with a normal prior."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from priory._base.parameters import Bounds, Layout
from priory._base.target import Evaluator, Target
from priory._base.types import Floats
from priory._base.validation import as_vector
from priory._core.dispatch import kernel

_ERFC_LIMIT = -30  # the z down to which erfc is used, well before it underflows
_START_SPREAD = 4  # of a random start, in about the posterior's sds


class Summary(NamedTuple):
    """All that the posterior depends on. Centring keeps the digits of data far from zero."""

    n: int
    centre: float
    spread: float  # the root mean square about the centre
    mean_prior: tuple[float, float]
    std_prior: tuple[float, float]
    constant: float


def as_prior(name: str, value: ArrayLike) -> tuple[float, float]:
    location, scale = as_vector(name, value, 2, "of location and scale").tolist()
    if not scale > 1e-300:
        raise ValueError(f"{name} has scale {scale:g}; it must be positive")
    return location, scale


def _log_normal_cdf(z: float) -> float:
    if z > _ERFC_LIMIT:
        return math.log(0.5 * math.erfc(-z / math.sqrt(2)))
    from scipy.special import log_ndtr  # slow to import, and needed only where erfc underflows

    return float(log_ndtr(z))


class NormalPosterior(Target):
    """The posterior of the mean and standard deviation of normal data.

    Parameters
    ----------
    data : array_like of shape (n,)
        The observations. The cost of an evaluation does not depend on `n`.
    mean_prior, std_prior : (location, scale)
        Normal priors; a scale is a standard deviation. The second is truncated to positive values
        and normalised.

    Examples
    --------
    >>> target = NormalPosterior([0.8, 1.9, 1.2])
    >>> target.names
    ('mean', 'std')
    >>> target.log_density([1.0, -0.5])
    -inf
    """

    _layout = Layout({"mean": (), "std": ()})
    _bounds = Bounds(np.array([-np.inf, 0.0]), np.array([np.inf, np.inf]))

    def __init__(
        self, data: ArrayLike, mean_prior: ArrayLike = (1, 2), std_prior: ArrayLike = (1, 2)
    ) -> None:
        values = as_vector("data", data)
        on_mean, on_std = as_prior("mean_prior", mean_prior), as_prior("std_prior", std_prior)
        with np.errstate(all="ignore"):
            centre, spread = float(values.mean()), float(values.std())
        if not math.isfinite(spread):
            raise ValueError("data is so large that its variance overflows; rescale it")
        if len(values) > 1 and values.min() == values.max():
            raise ValueError(
                f"data is {centre:g} in every row, so the posterior has infinite mass at std = 0"
            )
        constant = (
            -0.5 * (len(values) + 2) * math.log(2 * math.pi)
            - math.log(on_mean[1])
            - math.log(on_std[1])
            - _log_normal_cdf(on_std[0] / on_std[1])
        )
        self._summary = Summary(len(values), centre, spread, on_mean, on_std, constant)

    def _evaluator(self) -> Evaluator:
        evaluator: Evaluator = kernel("normal").NormalEvaluator(self._summary)
        return evaluator

    def _free_evaluator(self, jacobian: bool = True) -> Evaluator:
        if jacobian and self._is_native:
            evaluator: Evaluator = kernel("normal").LogStdEvaluator(self._summary)
            return evaluator
        return super()._free_evaluator(jacobian)

    @property
    def _spread(self) -> float:
        return self._summary.spread or self._summary.std_prior[1]

    @cached_property
    def _centre(self) -> Floats:
        return np.array([self._summary.centre, math.log(self._spread)])

    def _start(self, rng: np.random.Generator) -> Floats:
        jitter = rng.uniform(-_START_SPREAD, _START_SPREAD, 2) / math.sqrt(self._summary.n + 3)
        return self._centre + jitter * np.array([self._spread, 1])
