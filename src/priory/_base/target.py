"""The contract between models and inference: a log density over a flat vector."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from priory._base.alerts import NaNDensityWarning, warn
from priory._base.parameters import Bounds, Layout
from priory._base.types import Array, Floats
from priory._base.validation import as_vector, first
from priory._core.bounds import Unconstrained
from priory._core.target import all_finite, is_point

_START_RADIUS = 2  # of random starts on the unconstrained scale, as in Stan


class Evaluator(Protocol):
    """One thread's workspace for a target. Compiled ones also follow _core/target.pxd.

    Evaluators check no values: x is a contiguous float64 vector, and NaN may come back.
    """

    @property
    def ndim(self) -> int:
        """The length of x. On the unconstrained scale it may be less than the target's."""

    def log_density(self, x: Floats) -> float: ...

    def value_and_gradient(self, x: Floats, rows: Array | None = None) -> tuple[float, Floats]: ...

    def to_user_scale(self, x: Floats) -> tuple[Floats, float]:
        """Return the point that x stands for, and the log Jacobian in the log density."""


def show(x: Floats) -> str:
    """Return a point as it appears in messages."""
    return np.array2string(x, precision=6, separator=", ", threshold=12, max_line_width=999)


class Target:
    """A log density over a flat vector, perhaps with a gradient.

    This is what `Network.posterior`, `NormalPosterior` and `Density` give, and what the optimisers
    and samplers take. To make one of your own, use `Density`. A target never changes, pickles, and
    may be used from several threads at once.
    """

    # A model sets `_layout` and defines `_evaluator`. The rest are capabilities, with defaults.
    _layout: Layout
    _has_gradient = True
    _is_native = True  # evaluates without the GIL, and so is safe and useful on threads
    _is_interpreted = False  # a Python function, which would gain by being recorded
    _recording: Any = None  # the `Recording` of _models/recording.py, if it has been
    _n_rows = 0  # rows that an evaluator can take subsets of
    _n_starts = 1  # how many starts a search for the mode deserves
    _fisher: Callable[[Floats, int], Floats] | None = None  # (x, threads) -> Fisher curvature
    _unconstrained: Callable[[Evaluator, Floats, Floats, bool], Evaluator] = Unconstrained

    def _evaluator(self) -> Evaluator:
        """Return a new evaluator on the user's scale."""
        raise NotImplementedError("to make a target of your own, use priory.Density")

    @cached_property
    def _bounds(self) -> Bounds:
        return Bounds.from_pairs(None, self.ndim)

    @property
    def _free_layout(self) -> Layout:
        """The blocks of the unconstrained scale, where a simplex has one entry less."""
        return self._layout

    @property
    def _free_ndim(self) -> int:
        return self._free_layout.ndim

    def _free_evaluator(self, jacobian: bool = True) -> Evaluator:
        """Return a new evaluator on the unconstrained scale."""
        if self._bounds.is_open:
            return self._evaluator()
        lower, upper = self._bounds.lower, self._bounds.upper
        return self._unconstrained(self._evaluator(), lower, upper, jacobian)

    def _parts(self, jacobian: bool) -> list[Evaluator]:
        """Return evaluators that add up to `_free_evaluator`. Several must all be compiled."""
        return [self._free_evaluator(jacobian)]

    def _start(self, rng: np.random.Generator) -> Floats:
        """Return a random starting point on the unconstrained scale."""
        return rng.uniform(-_START_RADIUS, _START_RADIUS, self._free_ndim)

    @cached_property
    def _centre(self) -> Floats:
        """A point on the unconstrained scale about which the random starts lie."""
        return np.zeros(self._free_ndim)

    def _hierarchy(self) -> Any:
        """Return the `Hierarchy` (_models/hierarchy.py) of priors with unknown scales, or None."""
        return None

    def _scales(self) -> Floats | None:
        """Return how far each coordinate moves before much changes, or None to have it probed."""
        return None

    def _precise(self) -> "Target":
        """Return this target in float64."""
        return self

    def _smooth_at(self, x: Floats) -> "Target":
        """Return a float64 target that agrees with this one near x and has no kinks."""
        return self._precise()

    def _recorded(self, near: Floats | None, may_roam: bool = True) -> "Target":
        """Return a recorded copy, which has been compared with the function at and near rows."""
        raise NotImplementedError("only a function can be recorded")

    def _confirm(self, draws: Floats | None = None) -> None:
        """Raise if it no longer stands for what it was made from: before a run, or at its draws."""

    def _moved_inside(self, x: Floats) -> Floats:
        """Return a starting point, off any bound that the user did not declare."""
        return x

    def _explain_zero(self, x: Floats) -> str:
        """Return a clause that says why the density is zero at x, if the model knows."""
        return ""

    @property
    def ndim(self) -> int:
        """The number of parameters."""
        return self._layout.ndim

    @property
    def names(self) -> tuple[str, ...]:
        """A name for each parameter."""
        return self._layout.names

    def log_density(self, x: ArrayLike) -> float:
        """Return the log density at a point.

        Parameters
        ----------
        x : array_like of shape (ndim,)
            Finite values, on the user's scale.

        Returns
        -------
        float
            Minus infinity outside the support. NaN counts as that too, with a
            `NaNDensityWarning`.
        """
        point: Any = x if is_point(x, self._layout.ndim) else as_vector("x", x, self.ndim)
        evaluator = self._borrow()
        value = evaluator.log_density(point)
        self._idle.append(evaluator)
        return value if math.isfinite(value) else _rejected(value, point)

    def value_and_gradient(self, x: ArrayLike) -> tuple[float, Floats]:
        """Return the log density and its gradient at a point.

        Parameters
        ----------
        x : array_like of shape (ndim,)
            Finite values, on the user's scale.

        Returns
        -------
        value : float
            As `log_density` gives it.
        gradient : ndarray of shape (ndim,)
            Zero outside the support.

        Raises
        ------
        TypeError
            If the target has no gradient.
        ValueError
            If the log density is finite and its gradient is not.
        """
        if not self._has_gradient:
            raise TypeError("this target has no gradient; pass one as Density(..., gradient=...)")
        point = as_vector("x", x, self.ndim)
        evaluator = self._borrow()
        value, gradient = evaluator.value_and_gradient(point)
        self._idle.append(evaluator)
        if not math.isfinite(value):
            return _rejected(value, point), np.zeros(self.ndim)
        if not all_finite(gradient):
            (i,) = first(~np.isfinite(gradient))
            raise ValueError(f"the gradient for {self.names[i]} is {gradient[i]} at {show(point)}")
        return value, gradient

    def gradient(self, x: ArrayLike) -> Floats:
        """Return the gradient of the log density at a point.

        Parameters
        ----------
        x : array_like of shape (ndim,)
            Finite values, on the user's scale.

        Returns
        -------
        ndarray of shape (ndim,)
            The second result of `value_and_gradient`.
        """
        return self.value_and_gradient(x)[1]

    @cached_property
    def _idle(self) -> list[Evaluator]:
        """Evaluators for the calls above. A thread takes one out while it uses it."""
        return []

    def _borrow(self) -> Evaluator:
        try:
            return self._idle.pop()
        except IndexError:
            return self._evaluator()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_idle"}


def _rejected(value: float, x: Floats) -> float:
    if math.isnan(value):
        warn(f"the log density is NaN at {show(x)}; it counts as -inf", NaNDensityWarning)
    return -math.inf
