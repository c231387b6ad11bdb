"""Finds the mode of a target."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from priory._backend import as_target, backend
from priory._base.alerts import ConvergenceWarning, warn
from priory._base.limits import check_memory
from priory._base.target import Target
from priory._base.threads import helped, thread_count
from priory._base.types import Floats, Seed
from priory._base.validation import as_count, as_positive, private_generators
from priory._core.parallel_sum import ParallelSum
from priory._inference.bfgs import Climb, Objective, climb
from priory._inference.differences import Differenced, widths
from priory._inference.starts import starting_point

MAX_ITERATIONS = 10_000
_MOST_STARTS = 10_000
_TOLERANCE = 1e-6  # the rise in log density at which a climb ends
# The last thousandths of a nat are out of reach, and of no use, in a large model with kinks. So
# beyond this many parameters the tolerance grows with their square, up to the loosest.
_SMALL_MODEL = 20
_LOOSEST_TOLERANCE = 0.02
# Of several starts, each gets a rough climb, and only the best is finished.
_ROUGH_TOLERANCE = 0.05
_ROUGH_ITERATIONS = 500
_MOST_PROBINGS = 12  # of the widths, with a climb after each
_UNRESOLVED = 2**52  # from this size on, float64 holds no fraction of a nat
_JUDGED_PARTS = 10  # `gradient_ascent` compares the last two of this many parts of its history
_SETTLED_SHARE = 1e-6  # of the log density, by which they may differ where there is no noise


@dataclass(frozen=True, eq=False)
class Optimum:
    """Where an optimiser ended.

    `find_map` and `gradient_ascent` make these. The parameters are also its attributes.

    Parameters
    ----------
    x : ndarray of shape (ndim,)
        The point, on the user's scale.
    log_density : float
        At `x`.
    history : ndarray
        The log density after each epoch or iteration.
    converged : bool
        Whether the log density had stopped rising. The gradient is no guide: at a ReLU mode it does
        not vanish.
    """

    x: Floats
    log_density: float
    history: Floats = field(repr=False)
    converged: bool


def gradient_ascent(
    target: Target | Callable[..., Any],
    initial: ArrayLike | None = None,
    *,
    learning_rate: float = 1e-3,
    epochs: int = 500,
    batch_size: int | None = 250,
    rng: Seed = None,
    **density_options: Any,
) -> Optimum:
    """Climb the log density by mini-batch gradient steps of a fixed rate.

    This is the textbook method (Robbins and Monro, 1951, but with no decay of the rate). It ends
    near a mode, not on one; `find_map` is the better tool.

    Parameters
    ----------
    target : Target
        It needs a gradient. A bounded one is climbed on its unconstrained scale.
    initial : array_like of shape (ndim,), optional
        By default random; for a network, N(0, 0.1 I).
    learning_rate : float
        It multiplies the gradient of a batch's summed log-likelihood and its share of the prior.
    epochs : int
    batch_size : int or None
        The rows are reshuffled for each epoch, and the last batch may be short. With None, or a
        target without rows, an epoch is one step.
    rng : int or Generator, optional
    **density_options
        For a plain function, the keywords of `Density`, with ``gradient`` among them.

    Returns
    -------
    Optimum
        Its `history` has shape (epochs,).

    Examples
    --------
    >>> import priory
    >>> X, y = priory.datasets.make_clusters(rng=0)
    >>> gradient_ascent(priory.Network().posterior(X, y), epochs=20, rng=0).history.shape
    (20,)
    """
    target = as_target(target, initial, density_options)
    if not target._has_gradient:
        raise TypeError("gradient_ascent needs a gradient; pass gradient=, or use find_map")
    rate = as_positive("learning_rate", learning_rate)
    epochs = as_count("epochs", epochs)
    check_memory(8 * epochs, "the history", "ask for fewer epochs")
    batch_size = 0 if batch_size is None else as_count("batch_size", batch_size)
    (generator,) = private_generators(rng, 1)
    x = starting_point(target, initial, generator, True)
    evaluator = target._free_evaluator(jacobian=False)
    at_start = evaluator.log_density(x)
    with np.errstate(all="ignore"):
        history = backend.get().ascend(
            evaluator, x, rate, epochs, batch_size, target._n_rows, generator
        )
    if not math.isfinite(history[-1]):
        raise ValueError(
            f"gradient_ascent diverged in epoch {len(history)}; lower learning_rate from {rate:g}, "
            "or use find_map"
        )
    has_fallen = history[-1] < at_start - max(1.0, abs(at_start))
    if has_fallen:
        warn(
            f"gradient_ascent ended at log density {history[-1]:.4g}, far below its start; lower "
            f"learning_rate from {rate:g}, or use find_map",
            ConvergenceWarning,
        )
    converged = not has_fallen and _has_settled(history)
    return Optimum(target._bounds.to_user_scale(x), float(history[-1]), history, converged)


def _has_settled(history: Floats) -> bool:
    """Whether the last part of an ascent rose by no more than the batches' own noise."""
    span = max(2, len(history) // _JUDGED_PARTS)
    if len(history) < 2 * span:
        return False
    late, earlier = history[-span:], history[-2 * span : -span]
    noise = float(np.std(np.diff(late)))
    allowed = noise + _SETTLED_SHARE * max(1.0, abs(history[-1]))
    return bool(abs(late.mean() - earlier.mean()) <= allowed)


def _joined(history: list[float], more: list[float]) -> list[float]:
    """Join the histories of two climbs, the second of which starts where the first ended."""
    return history + more[1:] if history else more


@contextmanager
def shared_objective(target: Target, jacobian: bool, n_threads: int) -> Iterator[Objective]:
    """Give the target's value and gradient, with its parts shared among threads."""
    parts = target._parts(jacobian)
    evaluator = parts[0] if len(parts) == 1 else ParallelSum(parts)
    with helped(evaluator, n_threads):
        yield evaluator.value_and_gradient


def ascend_from(
    target: Target,
    x: Floats,
    jacobian: bool,
    n_threads: int,
    tolerance: float = _TOLERANCE,
    max_iterations: int = MAX_ITERATIONS,
) -> Climb:
    """Climb from a point of the unconstrained scale."""
    scales = target._scales()
    with np.errstate(all="ignore"), shared_objective(target, jacobian, n_threads) as objective:
        if scales is not None:
            return climb(objective, x, scales, tolerance, max_iterations)
        # Widths probed far from the mode may be far off, so probe again until they no longer help.
        whole = target._free_evaluator(jacobian)
        history: list[float] = []
        for _ in range(_MOST_PROBINGS):
            scales = widths(target, whole, x)
            if not target._has_gradient:
                objective = Differenced(whole, x, scales).value_and_gradient
            iterations = max_iterations // _MOST_PROBINGS
            x, values, converged = climb(objective, x, scales, tolerance, iterations)
            history = _joined(history, values)
            if values[-1] - values[0] < tolerance:
                return Climb(x, history, converged and abs(values[-1]) < _UNRESOLVED)
    return Climb(x, history, False)


def search(
    target: Target,
    initial: ArrayLike | None,
    rng: Seed,
    n_starts: int | None,
    jacobian: bool,
    n_threads: int,
) -> Climb:
    """Return the best climb from several starts, on the unconstrained scale; warn if unfinished."""
    if n_starts is None:
        n_starts = target._n_starts if initial is None else 1
    first, *others = private_generators(rng, as_count("n_starts", n_starts, maximum=_MOST_STARTS))
    starts = [starting_point(target, initial, first, target._has_gradient)]
    starts += [starting_point(target, None, each, target._has_gradient) for each in others]
    x = starts[0]
    history: list[float] = []
    if len(starts) > 1:
        rough = (
            ascend_from(target, start, jacobian, n_threads, _ROUGH_TOLERANCE, _ROUGH_ITERATIONS)
            for start in starts
        )
        x, history, _ = max(rough, key=lambda found: found.history[-1])
    tolerance = min(_TOLERANCE * max(1.0, target.ndim / _SMALL_MODEL) ** 2, _LOOSEST_TOLERANCE)
    x, values, converged = ascend_from(target, x, jacobian, n_threads, tolerance)
    if not converged:
        warn(
            "the search for the mode stopped while the log density was still rising; the density "
            "may have no maximum. Otherwise standardise the data, or go on from initial=",
            ConvergenceWarning,
        )
    return Climb(x, _joined(history, values), converged)


def find_map(
    target: Target | Callable[..., Any],
    initial: ArrayLike | None = None,
    *,
    n_starts: int | None = None,
    n_jobs: int | None = None,
    rng: Seed = None,
    **density_options: Any,
) -> Optimum:
    """Return the highest mode found of the log density, on the user's scale and with no Jacobian.

    Parameters
    ----------
    target : Target or callable
        A plain function needs `initial`, and takes the options of `Density`. Without a gradient,
        differences are used.
    initial : array_like of shape (ndim,), optional
    n_starts : int, optional
        How many starts to try, of which `initial` is the first. By default 8 for a network with
        hidden layers and no `initial`, and otherwise 1.
    n_jobs : int, optional
        Threads for a model with many rows; by default every core. The result does not depend on
        it.
    rng : int or Generator, optional
    **density_options
        For a plain function, the keywords of `Density`.

    Returns
    -------
    Optimum
        A `ConvergenceWarning` comes with one that has not `converged`.

    Examples
    --------
    >>> find_map(lambda x: -((x[0] - 3) ** 2), initial=[0.0]).x.round(6)
    array([3.])
    """
    target = as_target(target, initial, density_options)._precise()
    x, history, converged = search(target, initial, rng, n_starts, False, thread_count(n_jobs))
    return Optimum(target._bounds.to_user_scale(x), history[-1], np.array(history), converged)
