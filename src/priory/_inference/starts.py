"""Finds a usable starting point, or says why there is none."""

import math

import numpy as np
from numpy.typing import ArrayLike

from priory._base.target import Evaluator, Target, show
from priory._base.types import Floats
from priory._base.validation import as_vector, first

_TRIES = 100  # random starts
# The search far from the origin tries four sizes in each decade, each with all signs alike and with
# a few random ones. Each coordinate is stretched at random, up to about the next size.
_FAR_SIZES = 10 ** np.arange(0.5, 9, 0.25)
_RANDOM_SIGNS = 4
_TO_NEXT_SIZE = 1.8


def _evaluated(evaluator: Evaluator, free: Floats, with_gradient: bool) -> tuple[float, Floats]:
    with np.errstate(all="ignore"):
        if with_gradient:
            return evaluator.value_and_gradient(free)
        return evaluator.log_density(free), np.zeros(1)


def is_usable(evaluator: Evaluator, free: Floats, with_gradient: bool) -> bool:
    """Whether a chain can start at a point of the unconstrained scale."""
    value, gradient = _evaluated(evaluator, free, with_gradient)
    return math.isfinite(value) and bool(np.isfinite(gradient).all())


def fault_at(target: Target, evaluator: Evaluator, free: Floats, with_gradient: bool) -> str | None:
    """Return what is wrong at a point of the unconstrained scale, if anything."""
    value, gradient = _evaluated(evaluator, free, with_gradient)
    if not math.isfinite(value):
        reason = target._explain_zero(target._bounds.to_user_scale(free))
        return f"the log density is {'NaN' if math.isnan(value) else '-inf'}{reason}"
    if not np.isfinite(gradient).all():
        (i,) = first(~np.isfinite(gradient))
        kind = "NaN" if np.isnan(gradient[i]) else "infinite"
        name = target._free_layout.names[i]
        return f"the log density is finite but its gradient for {name} is {kind}"
    return None


def _far_support(target: Target, evaluator: Evaluator, rng: np.random.Generator) -> Floats | None:
    """Look far from the origin for a point of finite density, only to give better advice."""
    if not target._bounds.is_open:
        return None
    for size in _FAR_SIZES:
        for signs in (1, -1, *rng.choice([-1, 1], (_RANDOM_SIGNS, target.ndim))):
            point = size * signs * rng.uniform(1, _TO_NEXT_SIZE, target.ndim)
            if is_usable(evaluator, point, False):
                return point
    return None


def starting_point(
    target: Target, initial: ArrayLike | None, rng: np.random.Generator, with_gradient: bool
) -> Floats:
    """Return `initial`, or else a random start, on the unconstrained scale."""
    evaluator = target._free_evaluator()
    if initial is not None:
        x = target._moved_inside(as_vector("initial", initial, target.ndim))
        target._bounds.check_inside("initial", x, target._layout)
        free = target._bounds.to_free_scale(x)
        if fault := fault_at(target, evaluator, free, with_gradient):
            raise ValueError(f"{fault} at initial={show(x)}; pass an initial= where it is finite")
        return free

    faults = []
    for _ in range(_TRIES):
        free = target._start(rng)
        if (fault := fault_at(target, evaluator, free, with_gradient)) is None:
            return free
        faults.append(fault)
    if bad_gradient := next((fault for fault in faults if "its gradient" in fault), None):
        raise ValueError(
            f"{bad_gradient}, and none of {_TRIES} random starts did better; correct the "
            "gradient, pass an initial= where it is finite, or use metropolis, which needs none"
        )
    if (point := _far_support(target, evaluator, rng)) is not None:
        raise ValueError(
            f"{faults[0]} at all {_TRIES} random starts near the origin, but it is finite at "
            f"{show(point)}; pass initial= inside the support, or bounds="
        )
    raise ValueError(
        f"{faults[0]} everywhere it was tried; check the model, or pass an initial= where it is "
        "finite"
    )
