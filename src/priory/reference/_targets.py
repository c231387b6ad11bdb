"""The normal model, a user's density, and the change to an unconstrained scale."""

import math

import numpy as np

from priory._base.parameters import Bounds
from priory._base.target import Evaluator
from priory._base.types import Array, Floats
from priory._graph.gradient import gradient
from priory._graph.interpret import interpret
from priory._graph.node import Node
from priory._models import density, normal
from priory._models.callbacks import Callback


class PythonEvaluator:
    """An evaluator needs only `ndim` and `value_and_gradient`."""

    ndim: int

    def value_and_gradient(self, x: Floats, rows: Array | None = None) -> tuple[float, Floats]:
        raise NotImplementedError

    def log_density(self, x: Floats) -> float:
        return self.value_and_gradient(x)[0]

    def to_user_scale(self, x: Floats) -> tuple[Floats, float]:
        return x.copy(), 0.0


class Unconstrained(PythonEvaluator):
    def __init__(self, inner: Evaluator, lower: Floats, upper: Floats, jacobian: bool) -> None:
        self.inner = inner
        self.ndim = inner.ndim
        self.bounds = Bounds(lower, upper)
        self.jacobian = jacobian

    def slopes(self, x: Floats) -> tuple[Floats, Floats]:
        """Return d point / dx, and the derivative of its log."""
        low, high = self.bounds.lower, self.bounds.upper
        kinds = [np.isinf(low) & np.isinf(high), np.isinf(high), np.isinf(low)]
        with np.errstate(all="ignore"):
            between = (high - low) / (2 * np.cosh(x / 2)) ** 2
            slope = np.select(kinds, [1.0, np.exp(x), -np.exp(x)], between)
        return slope, np.select(kinds, [0.0, 1.0, 1.0], -np.tanh(x / 2))

    def to_user_scale(self, x: Floats) -> tuple[Floats, float]:
        with np.errstate(all="ignore"):
            log_jacobian = np.log(np.abs(self.slopes(x)[0])).sum() if self.jacobian else 0.0
        return self.bounds.to_user_scale(x), float(log_jacobian)

    def is_inside(self, point: Floats) -> bool:
        return bool(np.all((self.bounds.lower < point) & (point < self.bounds.upper)))

    def log_density(self, x: Floats) -> float:
        point, log_jacobian = self.to_user_scale(x)
        return self.inner.log_density(point) + log_jacobian if self.is_inside(point) else -math.inf

    def value_and_gradient(self, x: Floats, rows: Array | None = None) -> tuple[float, Floats]:
        point, log_jacobian = self.to_user_scale(x)
        if not self.is_inside(point):
            return -math.inf, np.zeros(self.ndim)
        value, gradient = self.inner.value_and_gradient(point)
        slope, jacobian_slope = self.slopes(x)
        gradient = gradient * slope
        if self.jacobian:
            gradient += jacobian_slope
        return value + log_jacobian, gradient


class NormalEvaluator(PythonEvaluator):
    ndim = 2

    def __init__(self, summary: normal.Summary) -> None:
        self.summary = summary

    def value_and_gradient(self, x: Floats, rows: Array | None = None) -> tuple[float, Floats]:
        mean, std = x.tolist()
        if not std > 1e-300:
            return -math.inf, np.zeros(2)
        n, centre, spread, (mean_at, mean_scale), (std_at, std_scale), constant = self.summary
        # The sum of (data - mean)**2 is n * (spread**2 + (centre - mean)**2).
        offset = (centre - mean) / std
        spread = spread / std
        misfit = n * (spread * spread + offset * offset)
        z_mean, z_std = (mean - mean_at) / mean_scale, (std - std_at) / std_scale
        value = constant - n * math.log(std) - 0.5 * (misfit + z_mean * z_mean + z_std * z_std)
        by_mean = n * offset / std - z_mean / mean_scale
        by_std = (misfit - n) / std - z_std / std_scale
        return value, np.array([by_mean, by_std])


class DensityEvaluator(PythonEvaluator):
    def __init__(self, function: Callback, gradient: Callback | None, bounds: Bounds) -> None:
        self.function = function
        self.gradient = gradient
        self.bounds = bounds
        self.ndim = len(bounds.lower)

    def log_density(self, x: Floats) -> float:
        inside = np.all((self.bounds.lower <= x) & (x <= self.bounds.upper) & np.isfinite(x))
        result = self.function(x) if inside else None
        if result is not None and result[0] == math.inf:
            raise self.function.infinite(x)
        return -math.inf if result is None else float(result[0])

    def value_and_gradient(self, x: Floats, rows: Array | None = None) -> tuple[float, Floats]:
        assert self.gradient is not None
        value = self.log_density(x)
        gradient = self.gradient(x) if math.isfinite(value) else np.zeros(self.ndim)
        return (-math.inf, np.zeros(self.ndim)) if gradient is None else (value, gradient.copy())


class RecordedEvaluator(PythonEvaluator):
    """Runs a recorded graph with NumPy, as it was written."""

    def __init__(self, value: Node, x: Node) -> None:
        self.roots = [value, *gradient(value, [x])]
        self.name = x.params[0]
        self.ndim = x.size

    def value_and_gradient(self, x: Floats, rows: Array | None = None) -> tuple[float, Floats]:
        value, slopes = interpret(self.roots, {self.name: x})
        return math.nan if value == math.inf else float(value), slopes.copy()


class NormalPosterior(normal.NormalPosterior):
    """`priory.NormalPosterior`, evaluated in Python.

    Parameters
    ----------
    data, mean_prior, std_prior
        As for `priory.NormalPosterior`.
    """

    _is_native = False
    _unconstrained = Unconstrained

    def _evaluator(self) -> Evaluator:
        return NormalEvaluator(self._summary)


class Density(density.Density):
    """`priory.Density`, evaluated in Python.

    Parameters
    ----------
    function, ndim, gradient, names, bounds, args, record
        As for `priory.Density`. A recording is run by NumPy.
    """

    _is_native = False
    _unconstrained = Unconstrained

    def _evaluator(self) -> Evaluator:
        if self._recording is not None:
            return RecordedEvaluator(self._recording.value, self._recording.x)
        return DensityEvaluator(self._function, self._gradient, self._bounds)
