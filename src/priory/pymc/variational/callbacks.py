"""What a fit calls after each iteration, as ``callback(approx, losses, iteration)``.

A callback ends the fit by raising StopIteration.
"""

import inspect
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from priory._base.types import Floats
from priory._base.validation import as_count

__all__ = ["Callback", "CheckParametersConvergence", "Tracker"]


class Callback:
    """A subclass defines ``__call__(approx, loss, i)``, where `i` counts from 1."""

    def __call__(self, approx: Any, loss: Floats | None, i: int) -> None:
        raise NotImplementedError


def relative(current: Floats, prev: Floats, eps: float = 1e-6) -> Floats:
    """Return each entry's change, as a share of its earlier size."""
    return np.asarray((absolute(current, prev) + eps) / (abs(prev) + eps))


def absolute(current: Floats, prev: Floats) -> Floats:
    """Return the size of each entry's change."""
    return np.asarray(abs(current - prev))


_CHANGES: dict[str, Callable[[Floats, Floats], Floats]] = {
    "relative": relative,
    "absolute": absolute,
}


class CheckParametersConvergence(Callback):
    """Ends a fit once the approximation's parameters have stopped moving.

    Parameters
    ----------
    every : int
        The number of iterations between comparisons.
    tolerance : float
        The change below which the fit ends.
    diff : {"relative", "absolute"}
    ord : float
        The order of the norm that makes one number of the changes.
    """

    def __init__(
        self, every: int = 100, tolerance: float = 1e-3, diff: str = "relative", ord: Any = np.inf
    ) -> None:
        if diff not in _CHANGES:
            raise KeyError(f"diff is {diff!r}; choose from {list(_CHANGES)}")
        self.every = as_count("every", every)
        self.tolerance = tolerance
        self.ord = ord
        self._change = _CHANGES[diff]
        self.prev: Floats | None = None

    def __call__(self, approx: Any, loss: Floats | None, i: int) -> None:
        is_due = i != 0 and i % self.every == 0
        if self.prev is not None and not is_due:
            return
        earlier = self.prev
        self.prev = self.flatten_shared(approx.params)
        if earlier is None:
            return
        if np.linalg.norm(self._change(self.prev, earlier), self.ord) < self.tolerance:
            raise StopIteration(f"the parameters converged at iteration {i}")

    @staticmethod
    def flatten_shared(shared_list: Iterable[Any]) -> Floats:
        """Return the parameters' values as one vector.

        Parameters
        ----------
        shared_list : iterable of shared arrays
            Such as an approximation's `params`.

        Returns
        -------
        ndarray of shape (n,)
        """
        return np.concatenate([np.ravel(shared.get_value()) for shared in shared_list])


def _needs_arguments(function: Callable[..., Any]) -> bool:
    try:
        inspect.signature(function).bind()
    except TypeError:
        return True
    except ValueError:  # a built-in with no signature
        return False
    return False


class Tracker(Callback):
    """Records what functions return at each iteration; ``tracker[name]`` is a list of that.

    Parameters
    ----------
    **kwargs : callable
        Each is a function of nothing, or of ``(approx, losses, iteration)``.

    Examples
    --------
    >>> import numpy as np
    >>> import priory.pymc as pm
    >>> with pm.Model():
    ...     _ = pm.Normal("x", shape=2)
    ...     advi = pm.ADVI()
    >>> tracker = Tracker(mean=advi.approx.mean.eval)
    >>> _ = advi.fit(5, callbacks=[tracker])
    >>> np.shape(tracker["mean"])
    (5, 2)
    """

    def __init__(self, **kwargs: Callable[..., Any]) -> None:
        for name, function in kwargs.items():
            if not callable(function):
                raise TypeError(f"{name} must be a function, such as approx.mean.eval")
        self._watched = [(name, f, _needs_arguments(f)) for name, f in kwargs.items()]
        self.clear()

    def record(self, approx: Any, hist: Floats | None, i: int) -> None:
        """Call each function, and keep its result.

        Parameters
        ----------
        approx : Approximation
        hist : ndarray or None
            The losses so far, if the fit keeps them.
        i : int
            The iteration, counted from 1.
        """
        for name, function, needs_arguments in self._watched:
            self.hist[name].append(function(approx, hist, i) if needs_arguments else function())

    def __call__(self, approx: Any, loss: Floats | None, i: int) -> None:
        self.record(approx, loss, i)

    def clear(self) -> None:
        """Forget what was recorded."""
        self.hist: dict[str, list[Any]] = defaultdict(list)

    def __getitem__(self, item: str) -> list[Any]:
        return self.hist[item]
