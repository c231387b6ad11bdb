"""Derivatives by central differences, with steps that suit each coordinate's scale."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from priory._backend import as_target, backend
from priory._base.limits import check_dense
from priory._base.target import Evaluator, Target, show
from priory._base.types import Array, Floats
from priory._base.validation import as_vector, first

_EPSILON = float(np.finfo(np.float64).eps)
_SINGLE_EPSILON = float(np.finfo(np.float32).eps)
_SINGLE_ROUNDINGS = 100  # of x, in the shortest step for a function that works in float32
_DOUBLE_ROUNDINGS = 4  # likewise, for any function
_LEAST_SIZE = 10.0  # that a log density's rounding is reckoned from, since its terms may cancel

# The search for a step whose second difference, its "bend", is well clear of rounding.
_BEND = 1e-2  # the goal, or else:
_RELATIVE_BEND = 1e-7  # this share of the log density, if that is more
_BEND_LEEWAY = 30  # the factor, either way, within which a bend meets the goal
_FIRST_STEP = 1e-3  # of the coordinate's size
_LONGEST_STEP = 1e8  # likewise
_MOST_PROBES = 60
_MOST_SHRINKING = 1e-3  # of the step, from one probe to the next
_SHRINKING_OUTSIDE = 1 / 8  # after a step that left the support
_FAINTEST_BEND = 1e-4  # of the goal, so that a step grows at most a hundredfold

# `check_gradient` measures each error against at least these, in log density over one width.
_LEAST_CHANGE = 0.05
_LEAST_SHARE = 1e-3  # of the largest entry


class NoDifferencesError(ValueError):
    """A small step leaves the support."""


def _noise(evaluator: Evaluator, x: Floats, widths: Floats) -> tuple[float, float]:
    """Return the relative and the absolute error of the log density near x.

    They are float32's if that type holds its values there, as it does those of JAX by default.
    """
    # Irrational offsets, so that the values are not round by chance.
    nearby = [x + share * widths for share in (0.01 * math.pi, -0.01 * math.e)]
    values = np.array([evaluator.log_density(point) for point in nearby])
    own = values - [evaluator.to_user_scale(point)[1] for point in nearby]
    is_single = (np.abs(own - own.astype(np.float32)) <= 4 * np.spacing(np.abs(values))).all()
    epsilon = _SINGLE_EPSILON if is_single else _EPSILON
    return epsilon, epsilon * max(_LEAST_SIZE, abs(evaluator.log_density(x)))


def _probe_width(log_density: Callable[[Floats], float], x: Floats, i: int, value: float) -> float:
    """Return about 1 / sqrt(curvature) along coordinate i, from a step that is seen to bend."""
    goal = max(_BEND, _RELATIVE_BEND * abs(value))
    size = max(1.0, abs(x[i]))
    step = _FIRST_STEP * size
    ceiling = _LONGEST_STEP * size
    moved = x.copy()
    for _ in range(_MOST_PROBES):
        moved[i] = x[i] + step
        ahead = log_density(moved)
        moved[i] = x[i] - step
        bend = abs(ahead + log_density(moved) - 2 * value)
        if not math.isfinite(bend):
            ceiling = step
            step *= _SHRINKING_OUTSIDE
        elif bend > _BEND_LEEWAY * goal:
            ceiling = step
            step *= max(math.sqrt(goal / bend), _MOST_SHRINKING)
        elif bend >= goal / _BEND_LEEWAY:
            return step / math.sqrt(bend)
        elif 4 * step < ceiling:
            step = min(step * math.sqrt(goal / max(bend, _FAINTEST_BEND * goal)), ceiling / 2)
        else:
            break
    return min(step, size)  # straight as far as the support, or the search, reaches


def widths(target: Target, evaluator: Evaluator, x: Floats) -> Floats:
    """Return the distance in each coordinate over which the log density changes shape."""
    scales = target._scales()
    if scales is not None:
        return scales * np.maximum(1, np.abs(x))
    return probed_widths(evaluator, x)


def probed_widths(evaluator: Evaluator, x: Floats) -> Floats:
    """As `widths`, by trial alone."""
    value = evaluator.log_density(x)
    return np.array([_probe_width(evaluator.log_density, x, i, value) for i in range(len(x))])


def _steps(x: Floats, widths: Floats, share: float, epsilon: float) -> Floats:
    """Steps are never so short that the rounding of x itself is felt."""
    shortest = _SINGLE_ROUNDINGS * epsilon * np.abs(x) if epsilon > _EPSILON else 0
    return np.maximum(
        np.maximum(share * widths, shortest), _DOUBLE_ROUNDINGS * np.spacing(np.abs(x))
    )


class Differenced:
    """Gives an evaluator a gradient, by central differences of its value."""

    def __init__(self, inner: Evaluator, x: Floats, widths: Floats, order: int = 1) -> None:
        """`order` is that of the derivative that is finally wanted, and sets the steps."""
        self.ndim = inner.ndim
        self.log_density = inner.log_density
        self.to_user_scale = inner.to_user_scale
        epsilon, noise = _noise(inner, x, widths)
        self.steps = _steps(x, widths, noise ** (1 / (order + 2)), epsilon)

    def value_and_gradient(self, x: Floats, rows: Array | None = None) -> tuple[float, Floats]:
        value = self.log_density(x)
        gradient = np.zeros(self.ndim)
        moved = x.copy()
        if not math.isfinite(value):
            return value, gradient
        for i in range(self.ndim):
            high, low = x[i] + self.steps[i], x[i] - self.steps[i]
            moved[i] = high
            ahead = self.log_density(moved)
            moved[i] = low
            gradient[i] = (ahead - self.log_density(moved)) / (high - low)
            moved[i] = x[i]
        return value, gradient


def differenced_hessian(target: Target, evaluator: Evaluator, x: Floats) -> Floats:
    """Return the symmetric Hessian of one of the target's evaluators."""
    with np.errstate(all="ignore"):
        scales = widths(target, evaluator, x)
        if target._has_gradient:
            epsilon = _EPSILON if target._scales() is not None else _noise(evaluator, x, scales)[0]
            steps = _steps(x, scales, epsilon ** (1 / 3), epsilon)
        else:
            evaluator = differenced = Differenced(evaluator, x, scales, order=2)
            steps = differenced.steps
        matrix = backend.get().gradient_differences(evaluator, x, steps)
    _check_finite(target, np.isfinite(matrix.diagonal()), "Hessian")
    _check_finite(target, np.asarray(np.isfinite(matrix).all(axis=1)), "Hessian")
    return 0.5 * (matrix + matrix.T)


def _check_finite(target: Target, finite: Array, what: str) -> None:
    if not finite.all():
        layout = target._layout if len(finite) == target.ndim else target._free_layout
        name = layout.names[first(~finite)[0]]
        raise NoDifferencesError(
            f"the {what} cannot be found by differences: a small step in {name} gives a log "
            "density or gradient that is not finite. If the support ends there, pass bounds="
        )


def _point_of_support(target: Target, x: ArrayLike) -> Floats:
    point = as_vector("x", x, target.ndim)
    if not math.isfinite(target.log_density(point)):
        raise ValueError(f"the log density is -inf at x={show(point)}; pass a point of the support")
    return point


def hessian(target: Target | Callable[..., Any], x: ArrayLike, **density_options: Any) -> Floats:
    """Return the Hessian of the log density at a point.

    It comes from central differences of the gradient, or of the value if there is no gradient,
    always in float64. For a ReLU network each unit stays on or off as it is at `x`, since a
    difference across a kink means nothing.

    Parameters
    ----------
    target : Target or callable
        A plain function takes the options of `Density`.
    x : array_like of shape (ndim,)
        A point inside the support, on the user's scale.
    **density_options
        For a plain function, the keywords of `Density`.

    Returns
    -------
    ndarray of shape (ndim, ndim)
        Symmetric, and on the user's scale.

    Examples
    --------
    >>> hessian(lambda x: -2 * x[0] ** 2, [0.3]).round(6)
    array([[-4.]])
    """
    target = as_target(target, x, density_options)._precise()
    check_dense(target.ndim, "hessian", "use a smaller model")
    point = _point_of_support(target, x)
    return differenced_hessian(target, target._smooth_at(point)._evaluator(), point)


def check_gradient(
    target: Target | Callable[..., Any], x: ArrayLike, **density_options: Any
) -> float:
    """Return the largest relative error of the gradient at `x` against central differences.

    An entry too near zero for differences to resolve is measured against the size of the others.

    Parameters
    ----------
    target : Target or callable
        It needs a gradient: for a plain function, pass ``gradient=``.
    x : array_like of shape (ndim,)
        A point inside the support, on the user's scale.
    **density_options
        For a plain function, the keywords of `Density`.

    Returns
    -------
    float
        Under about 1e-5 means that the gradient is right.

    Examples
    --------
    >>> round(check_gradient(lambda x: -x[0] ** 2, [1.0], gradient=lambda x: -x), 3)
    0.5
    """
    target = as_target(target, x, density_options)._precise()
    point = _point_of_support(target, x)
    given = target.gradient(point)
    evaluator = target._smooth_at(point)._evaluator()
    with np.errstate(all="ignore"):
        scales = widths(target, evaluator, point)
        short, long = (
            Differenced(evaluator, point, k * scales).value_and_gradient(point)[1] for k in (1, 2)
        )
        numeric = (4 * short - long) / 3  # Richardson's extrapolation cancels the second order
    _check_finite(target, np.isfinite(numeric), "gradient")
    size = np.maximum(np.abs(given), np.abs(numeric)) * scales
    floor = max(_LEAST_CHANGE, _LEAST_SHARE * size.max())
    return float(np.max(np.abs(given - numeric) * scales / np.maximum(size, floor)))
