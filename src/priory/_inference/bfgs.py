"""Quasi-Newton ascent that copes with kinks and with points of zero density.

SciPy's line searches ask for the strong Wolfe conditions, which cannot be met at a ReLU kink, and
give up at minus infinity. This one bisects for the weak conditions (Lewis and Overton, 2013).
"""

import math
from collections import deque
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from priory._base.types import Floats

Objective: TypeAlias = Callable[[Floats], tuple[float, Floats]]

_DENSE_UP_TO = 128  # parameters; above this an update of the whole inverse costs too much
_MEMORY = 12  # steps that L-BFGS keeps
_PATIENCE = 20  # iterations over which progress is judged

# The line search. The first two are Wolfe's c1 and c2, at the values that Nocedal and Wright (2006)
# give for quasi-Newton methods.
_SUFFICIENT_RISE = 1e-4
_FLATTENED_SLOPE = 0.9
_MOST_TRIALS = 100
_BRACKET_FACTOR = 4  # by which a step grows or shrinks until the best is bracketed
_NARROW_BRACKET = 1e-3  # of the step, at which bisection ends
_ROUNDING = 1e-16  # of the value: a smaller rise cannot be seen in float64


class Climb(NamedTuple):
    """Where an ascent ended."""

    x: Floats
    history: list[float]  # the value at the start and after each iteration
    converged: bool


class _DenseInverse:
    """The BFGS estimate of the inverse of minus the Hessian (Nocedal and Wright, 2006)."""

    def __init__(self, variances: Floats) -> None:
        self.matrix = np.diag(variances)
        self.is_guess = True

    def update(self, step: Floats, change: Floats, curvature: float) -> None:
        if self.is_guess:
            self.matrix *= curvature / (change @ self.matrix @ change)
            self.is_guess = False
        pulled = self.matrix @ change / curvature
        half = np.outer(step, (1 + change @ pulled) / (2 * curvature) * step - pulled)
        self.matrix += half + half.T

    def times(self, gradient: Floats) -> Floats:
        return self.matrix @ gradient


class _LimitedInverse:
    """L-BFGS: the same from the last few steps only, by the two-loop recursion (Nocedal, 1980)."""

    def __init__(self, variances: Floats) -> None:
        self.variances = variances
        self.is_guess = True
        self.pairs: deque[tuple[Floats, Floats, float]] = deque(maxlen=_MEMORY)

    def update(self, step: Floats, change: Floats, curvature: float) -> None:
        self.pairs.append((step, change, curvature))
        self.variances = self.variances * (curvature / (change @ (self.variances * change)))
        self.is_guess = False

    def times(self, gradient: Floats) -> Floats:
        result = gradient.copy()
        shares = []
        for step, change, curvature in reversed(self.pairs):
            shares.append(step.dot(result) / curvature)
            result -= shares[-1] * change
        result *= self.variances
        for step, change, curvature in self.pairs:
            result += (shares.pop() - change.dot(result) / curvature) * step
        return result


def _line_search(
    objective: Objective, x: Floats, value: float, direction: Floats, slope: float, length: float
) -> tuple[Floats, float, Floats] | None:
    """Return a higher point with its value and gradient, or None if there is none."""
    low = 0.0
    high = math.inf
    best = None
    for _ in range(_MOST_TRIALS):
        point = x + length * direction
        new_value, gradient = objective(point)
        new_slope = gradient.dot(direction)
        if new_value > value + _SUFFICIENT_RISE * length * slope and math.isfinite(new_slope):
            best = (point, new_value, gradient)
            low = length
            if new_slope < _FLATTENED_SLOPE * slope:
                break
        else:
            high = length
        if (high - low) * slope < _ROUNDING * abs(value) or high - low < _NARROW_BRACKET * low:
            break
        if high == math.inf:
            length = _BRACKET_FACTOR * low
        elif low == 0:
            length = high / _BRACKET_FACTOR
        else:
            length = (low + high) / 2
    return best


def climb(
    objective: Objective, x: Floats, scales: Floats, tolerance: float, max_iterations: int
) -> Climb:
    """Maximise until `_PATIENCE` iterations gain less than `tolerance`, or a step gains nothing."""
    kind = _DenseInverse if len(x) <= _DENSE_UP_TO else _LimitedInverse
    inverse = kind(scales**2)
    value, gradient = objective(x)
    history = [value]
    for _ in range(max_iterations):
        direction = inverse.times(gradient)
        slope = float(gradient.dot(direction))
        found = None
        if 0 < slope < math.inf:
            length = min(1.0, 1 / math.sqrt(slope)) if inverse.is_guess else 1.0
            found = _line_search(objective, x, value, direction, slope, length)
        if found is None:
            if inverse.is_guess:
                return Climb(x, history, math.isfinite(slope))
            inverse = kind(scales**2)
            continue
        new_x, _, new_gradient = found
        step = new_x - x
        change = gradient - new_gradient
        if (curvature := float(step.dot(change))) > 0:
            inverse.update(step, change, curvature)
        x, value, gradient = found
        history.append(value)
        if len(history) > _PATIENCE and value - history[-1 - _PATIENCE] < tolerance:
            return Climb(x, history, True)
    return Climb(x, history, False)
