"""The No-U-Turn sampler (Hoffman and Gelman, 2014): its settings and its warm-up.

A draw is chosen from its trajectory by multinomial sampling (Betancourt, 2017). Warm-up is cut into
windows that grow. Dual averaging tunes the step size within each, and the metric is learnt at its
end. reference/_nuts.py has the transition itself.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from priory._backend import COMPILED, Backend, as_target, backend
from priory._base.alerts import RecordingError
from priory._base.limits import MAX_TREE_DEPTH, check_dense
from priory._base.target import Evaluator, Target
from priory._base.types import Array, Floats, Seed, State
from priory._base.validation import as_choice, as_count, as_positive
from priory._inference import low_rank
from priory._inference import metric as metrics
from priory._inference.attempt import pop_record_option, try_recording
from priory._inference.centring import in_own_coordinates, learn_centring
from priory._inference.chain import (
    Record,
    Sampler,
    growing_windows,
    moment_entries,
    take_covariance,
)
from priory._inference.diagnostics import PYMC_ADVICE, Advice
from priory._inference.rescue import climb_to_typical_set
from priory._inference.sampling import check_size, initial_points, sample, start_chains
from priory._inference.trace import Trace

_WITHOUT_ONE = "pass gradient=, or use metropolis, which needs none"
_AUTO_DENSE_UP_TO = 150  # parameters; above this, warm-up has too few draws for a dense metric
_METRIC_SHARE = 0.8  # of warm-up; the rest settles the step size
_FIRST_WINDOW = 6  # steps; with their gradients, very few draws give a first scale
_WINDOW_GROWTH = 1.4
# The usual warm-up, in steps.
_SHORTEST_WARMUP = 500
_WARMUP_PER_PARAMETER = 10
_LONGEST_WARMUP = 1000  # unless a dense metric needs more:
_DENSE_WARMUP_PER_PARAMETER = 6
# Dual averaging that starts afresh swings widely, and so ends on a step that is smaller than the
# target asks for. That margin averts divergences where the curvature varies. Such a target
# seldom gives two windows the same metric, to this share. When they do, the averaging goes on.
_SETTLED = 0.03
_FIRST_STEP_SIZE = 0.25  # in the metric's units
_LARGEST_LOG_STEP = 230  # about 1e100, so that neither the step nor its square overflows
# A new metric has absorbed the target's scale, so a step near 1 may then do. Its log is held to:
_LOG_STEP_RANGE = -6, 0.5
_ANCHOR_ABOVE = 1  # a fresh dual averaging shrinks toward this much more than the last log step
_COUNT, _ANCHOR, _MEAN_ERROR, _MEAN_LOG_STEP = range(4)  # the entries of state["averaging"]
_RECENT_DRAWS = 128  # of a window, that are kept whole for the low-rank metric and for centring
_RECENT_ENTRIES = 2**20  # at most, in those draws
_ARRIVED_BY = 20  # steps, after which a chain that is still falling gets help
_FUNNEL_CHECKS = 60, 200  # the windows that hold these steps are searched for a funnel
_AXES_CHECK = 120  # and that which holds this, for correlations
_SMALLEST_STEP = 1e-12  # of a coordinate's size, so that rounding does not swallow it
_ROUGH = 0.013  # a target that diverges in this share of warm-up's steps is rough,
_ROUGH_ACCEPT = 0.95  # and is tuned for this acceptance instead
_COUNTED_FROM = 0.2  # the share of warm-up from which divergences are counted
_JUDGED_FROM = 0.4  # and from which their count is judged
_N_DIVERGED, _IS_ROUGH = range(2)  # the entries of state["roughness"]
_OFTEN_SATURATED = 0.05  # the share of draws at the greatest depth, above which it is reported
METRICS = ("auto", "diagonal", "dense", "low_rank")

_STATS = {
    "lp": np.float64,
    "energy": np.float64,
    "acceptance_rate": np.float64,
    "n_steps": np.int32,
    "tree_depth": np.int8,
    "diverging": np.bool_,
}
_DETAILS = {
    "energy_error": np.float64,
    "max_energy_error": np.float64,
    "index_in_trajectory": np.int64,
    "step_size": np.float64,
}


def usual_warmup(ndim: int, metric: str) -> int:
    """Return the steps in which a metric of this size is learnt."""
    steps = min(_LONGEST_WARMUP, _SHORTEST_WARMUP + _WARMUP_PER_PARAMETER * ndim)
    if metric == "dense":
        return max(steps, _DENSE_WARMUP_PER_PARAMETER * ndim)
    return steps


def usual_rank(ndim: int, metric: str) -> int:
    """Return the most axes that a low-rank metric may have, or 0 for another metric."""
    is_wanted = metric == "low_rank" or (metric == "auto" and ndim > _AUTO_DENSE_UP_TO)
    has_room = _RECENT_ENTRIES // ndim >= low_rank.FEWEST_DRAWS
    return min(low_rank.MAX_RANK, ndim) if is_wanted and has_room else 0


def count_hierarchical(target: Target) -> int:
    """Return how many of the target's coordinates warm-up may recentre."""
    hierarchy = target._hierarchy()
    has_room = _RECENT_ENTRIES // target._free_ndim >= low_rank.FEWEST_DRAWS
    return len(hierarchy.entries) if hierarchy is not None and has_room else 0


def recent_draws(state: State) -> Floats:
    """Return the window's last positions and gradients in order, as (draws, 2, ndim)."""
    ring = state["recent"]
    count = state["position_count"][0]
    return ring[:count] if count <= len(ring) else np.roll(ring, -count, axis=0)


def _restart_averaging(state: State, log_step: float, anchor: float, count: int = 0) -> None:
    """Set dual averaging going from a step size. A `count` above 0 makes its first moves gentle."""
    averaging = state["averaging"]
    averaging[_COUNT] = count
    averaging[_ANCHOR] = anchor
    averaging[_MEAN_ERROR] = 0
    averaging[_MEAN_LOG_STEP] = log_step


def _window_holds(state: State, steps: Sequence[int]) -> bool:
    """Whether any of these steps is in the window that has just ended."""
    end = state["step"][0]
    return any(end - state["position_count"][0] < step <= end for step in steps)


@dataclass(frozen=True)
class Nuts(Sampler):
    """A step is one trajectory."""

    target_accept: float
    max_tree_depth: int
    metric: str
    loops: Backend = field(default_factory=lambda: COMPILED)
    is_detailed: bool = False  # whether it records all that PyMC does of a trajectory
    max_rank: int = 0  # of a low-rank metric
    n_hierarchical: int = 0
    refines: bool = False  # whether a rough step is taken in parts; a version 1 file's are not

    name = "nuts"
    needs_gradient = True

    def __post_init__(self) -> None:
        as_choice("metric", self.metric, METRICS)
        as_count("max_rank", self.max_rank, 0, self.ndim)
        as_count("n_hierarchical", self.n_hierarchical, 0, self.ndim)
        as_positive("target_accept", self.target_accept, below=1)
        as_count("max_tree_depth", self.max_tree_depth, maximum=MAX_TREE_DEPTH)
        if self.metric == "dense":
            check_dense(self.ndim, 'metric="dense"', 'use metric="diagonal"')

    @property
    def is_native(self) -> bool:
        return self.loops.is_native

    @property
    def stats(self) -> Mapping[str, DTypeLike]:
        return {**_STATS, **_DETAILS} if self.is_detailed else _STATS

    def log_volume(self, state: State) -> float:
        return metrics.log_volume(state)

    @property
    def advice(self) -> Advice:
        if self.is_detailed:
            return PYMC_ADVICE
        return Advice("Try priory.check_gradient there, another initial point, or a longer warmup.")

    @cached_property
    def window_ends(self) -> Sequence[int]:
        ends = growing_windows(int(_METRIC_SHARE * self.warmup), _FIRST_WINDOW, _WINDOW_GROWTH)
        return (*ends, self.warmup)

    @property
    def _last_metric_step(self) -> int:
        """The end of the last window from which a metric is learnt, or else of warm-up."""
        return self.window_ends[-2] if len(self.window_ends) > 1 else self.warmup

    def settings(self) -> dict[str, Any]:
        own: tuple[str, ...] = ("target_accept", "max_tree_depth", "metric")
        optional = "is_detailed", "max_rank", "n_hierarchical", "refines"
        own += tuple(name for name in optional if getattr(self, name))
        return super().settings() | {name: getattr(self, name) for name in own}

    def blank_state(self) -> State:
        ndim = self.ndim
        full = self.metric == "dense" or (self.metric == "auto" and ndim <= _AUTO_DENSE_UP_TO)
        state = {
            **super().blank_state(),
            "gradient": np.zeros(ndim),
            "step_size": np.full(1, _FIRST_STEP_SIZE),
            "averaging": np.zeros(4),
            "scales": np.ones(ndim),
            "rotation": np.eye(ndim if full else 0),
            "rotated": np.zeros(1, np.int64),
            "diverged": np.zeros(1, np.int64),
            **moment_entries("position", ndim, full),
            **moment_entries("gradient", ndim, full),
        }
        if self.refines:
            state["roughness"] = np.zeros(2, np.int64)
        if self.max_rank:
            state["axes"] = np.zeros((self.max_rank, ndim))
            state["excess"] = np.zeros(self.max_rank)
            state["rank"] = np.zeros(1, np.int64)
        if self.n_hierarchical:
            state["centring"] = np.zeros((2, self.n_hierarchical))
            state["is_recentred"] = np.zeros(1, np.int64)
        if self.max_rank or self.n_hierarchical:
            state["recent"] = np.zeros((min(_RECENT_DRAWS, _RECENT_ENTRIES // ndim), 2, ndim))
        return state

    def in_own_coordinates(self, target: Target, evaluator: Evaluator, state: State) -> Evaluator:
        return in_own_coordinates(target, evaluator, state) if self.n_hierarchical else evaluator

    def begin(self, state: State, evaluator: Evaluator) -> None:
        state["log_density"][0], state["gradient"][:] = evaluator.value_and_gradient(
            state["position"]
        )
        self.guess_scales(state, state["position"])

    def guess_scales(self, state: State, position: Floats) -> None:
        """Right for a normal target whose mode is a unit away. The first windows correct it."""
        scales = 1 / np.sqrt(np.maximum(1, np.abs(state["gradient"])))
        state["scales"][:] = np.maximum(scales, _SMALLEST_STEP * np.abs(position))
        state["averaging"][[_ANCHOR, _MEAN_LOG_STEP]] = math.log(state["step_size"][0])

    def acceptance_target(self, state: State) -> float:
        """Return the acceptance statistic that the step size is tuned for."""
        is_rough = self.refines and state["roughness"][_IS_ROUGH]
        return max(self.target_accept, _ROUGH_ACCEPT) if is_rough else self.target_accept

    def move(
        self,
        evaluator: Evaluator,
        state: State,
        rng: np.random.Generator,
        n_steps: int,
        record: Record | None,
        halt: Array,
    ) -> None:
        # With no target for the acceptance, the loop adapts nothing.
        target_accept = self.acceptance_target(state) if state["step"][0] < self.warmup else None
        self.loops.nuts_transitions(
            evaluator, state, rng, n_steps, self.max_tree_depth, target_accept, record, halt
        )

    def adapt(self, target: Target, evaluator: Evaluator, state: State) -> None:
        if _ARRIVED_BY <= state["step"][0] <= self.restart_step and metrics.is_falling(state):
            own = self.in_own_coordinates(target, evaluator, state)
            if (found := climb_to_typical_set(own, state["position"], target._centre)) is not None:
                self._begin_again(state, own, *found)
                return
        recent = None
        if self._is_time_to_centre(state):
            recent = recent_draws(state)
            was_centred = not state["is_recentred"][0]
            if learn_centring(target, evaluator, state, recent):
                metrics.replace_moments(state, recent)
                if was_centred and self.refines:
                    state["roughness"][:] = 0  # the funnel's, which is gone
        self.tune(state, recent)

    def _begin_again(
        self, state: State, evaluator: Evaluator, position: Floats, widths: Floats
    ) -> None:
        for name in ("position", "gradient"):
            take_covariance(state, name)
        state["position"][:] = position
        state["scales"][:] = widths
        state["log_density"][0], state["gradient"][:] = evaluator.value_and_gradient(position)
        state["rotated"][0] = 0
        if self.max_rank:
            state["rank"][0] = 0
        state["step_size"][0] = _FIRST_STEP_SIZE
        _restart_averaging(state, math.log(_FIRST_STEP_SIZE), anchor=math.log(_FIRST_STEP_SIZE))

    def _is_time_to_centre(self, state: State) -> bool:
        """The last window keeps its coordinates, so that the metric is learnt in them."""
        if not self.n_hierarchical or state["step"][0] >= self._last_metric_step:
            return False
        return bool(state["is_recentred"][0]) or _window_holds(state, _FUNNEL_CHECKS)

    def _is_time_for_axes(self, state: State) -> bool:
        """Until some are found, only two windows are searched."""
        if not self.max_rank or state["position_count"][0] < low_rank.FEWEST_DRAWS:
            return False
        return bool(state["rank"][0]) or _window_holds(state, (_AXES_CHECK, self._last_metric_step))

    def _judge_roughness(self, state: State) -> None:
        step = state["step"][0]
        roughness = state["roughness"]
        if step < _COUNTED_FROM * self.warmup:
            roughness[_N_DIVERGED] = 0
        elif step > _JUDGED_FROM * self.warmup:
            n_counted = step - _COUNTED_FROM * self.warmup
            if roughness[_N_DIVERGED] > 1 + _ROUGH * n_counted:
                roughness[_IS_ROUGH] = 1

    def tune(self, state: State, recent: Floats | None = None) -> None:
        """Learn the metric from a window, and set the step size for the next."""
        step = state["step"][0]
        log_step = np.clip(
            state["averaging"][_MEAN_LOG_STEP], -_LARGEST_LOG_STEP, _LARGEST_LOG_STEP
        )
        goal = self.acceptance_target(state)
        if self.refines:
            self._judge_roughness(state)
        if step < self.warmup:
            before = metrics.log_widths(state)
            learns_axes = self._is_time_for_axes(state)
            if learns_axes and recent is None:
                recent = recent_draws(state)
            metrics.learn_metric(state, only_clear_directions=self.metric == "auto")
            if learns_axes and recent is not None:
                low_rank.learn_axes(state, recent)
            change = np.abs(metrics.log_widths(state) - before).max()
            log_step = np.clip(log_step, *_LOG_STEP_RANGE)
            if change < _SETTLED and self.acceptance_target(state) == goal:
                _restart_averaging(state, log_step, anchor=log_step, count=step)
            else:
                _restart_averaging(state, log_step, anchor=log_step + _ANCHOR_ABOVE)
        else:
            state.pop("recent", None)
        state["step_size"][0] = math.exp(log_step)

    def troubles(self, stats: Mapping[str, Array]) -> list[str]:
        found = []
        total = stats["diverging"].size
        depth = "max_treedepth" if self.is_detailed else "max_tree_depth"
        if diverged := np.count_nonzero(stats["diverging"]):
            found.append(
                f"There were divergences in {diverged} of {total} draws; raise target_accept from "
                f"{self.target_accept}, or reparametrise (non-centre a hierarchy, declare bounds)."
            )
        saturated = np.count_nonzero(stats["tree_depth"] >= self.max_tree_depth)
        if saturated > _OFTEN_SATURATED * total:
            found.append(
                f"{saturated} of {total} draws reached the maximum tree depth; raise "
                f"{depth} from {self.max_tree_depth}, or reparametrise."
            )
        return found


def nuts_for(
    target: Target,
    warmup: int | None,
    thin: int | None,
    target_accept: float = 0.8,
    max_tree_depth: int = 10,
    metric: str = "auto",
) -> Nuts:
    """Return the sampler for the arguments of `nuts`."""
    ndim = target._free_ndim
    return Nuts(
        ndim,
        usual_warmup(ndim, metric) if warmup is None else as_count("warmup", warmup, 0),
        1 if thin is None else as_count("thin", thin),
        as_positive("target_accept", target_accept, below=1),
        as_count("max_tree_depth", max_tree_depth),
        metric,
        backend.get(),
        max_rank=usual_rank(ndim, metric),
        n_hierarchical=count_hierarchical(target),
        refines=True,
        restarts=True,
    )


def nuts(
    target: Target | Callable[..., Any],
    initial: ArrayLike | None = None,
    *,
    target_accept: float = 0.8,
    max_tree_depth: int = 10,
    metric: str = "auto",
    draws: int = 1000,
    warmup: int | None = None,
    thin: int | None = None,
    chains: int = 4,
    n_jobs: int | None = None,
    executor: Executor | None = None,
    progress: bool | None = None,
    rng: Seed = None,
    **density_options: Any,
) -> Trace:
    """Draw from a target with the No-U-Turn sampler. It needs a gradient.

    A plain function with no `gradient` is recorded, which gives it one. If it cannot be, the
    `RecordingError` says why.

    Parameters
    ----------
    target : Target or callable
        A plain function needs `initial`, and takes the options of `Density`.
    initial : array_like of shape (ndim,) or (chains, ndim), optional
        By default each chain starts at a random point.
    target_accept : float
        The mean acceptance statistic that the step size is tuned for. Warm-up raises it to 0.95 if
        it meets many divergences.
    max_tree_depth : int
        A trajectory has fewer than ``2**max_tree_depth`` leapfrog steps.
    metric : {"auto", "diagonal", "dense", "low_rank"}
        ``"auto"`` is diagonal, and also corrects the directions in which warm-up shows clear
        correlation: all of them up to 150 parameters, and beyond that, as ``"low_rank"`` does, the
        strongest 32.
    draws : int
        How many to keep from each chain.
    warmup : int, optional
        Trajectories that tune the sampler, and are discarded. By default 500 and 10 for each
        parameter, up to 1,000; for ``"dense"``, at least 6 for each parameter.
    thin : int, optional
        Trajectories for each draw that is kept. By default each is kept.
    chains, n_jobs, executor, progress, rng
        As for `metropolis`.
    **density_options
        For a plain function, the keywords of `Density`.

    Returns
    -------
    Trace
        Its `stats` describe each trajectory. After Ctrl-C it holds what was drawn until then.

    Examples
    --------
    >>> trace = nuts(lambda x: -0.5 * x @ x, initial=[1.0, 1.0], gradient=lambda x: -x, rng=0)
    >>> trace["x"].shape, round(trace["x"].std())
    ((4000, 2), 1)
    """
    record = pop_record_option(target, density_options)
    target = as_target(target, initial, density_options)
    points = initial_points(initial, chains, target.ndim)
    try:
        tried = try_recording(target, record is not False, lambda: points)
    except RecordingError as error:
        reason = f"{error.reason}. nuts needs a gradient; {_WITHOUT_ONE}"
        raise RecordingError(reason, error.file, error.line) from None
    if not (tried.recorded or target)._has_gradient:
        raise TypeError(f"nuts needs a gradient; set record=True, {_WITHOUT_ONE}")
    draws = as_count("draws", draws)

    def run(target: Target) -> Trace:
        sampler = nuts_for(target, warmup, thin, target_accept, max_tree_depth, metric)
        check_size(sampler, target, len(points), draws)
        states = start_chains(sampler, target, points, rng)
        return sample(sampler, target, states, draws, n_jobs, executor, progress)

    return tried.run(run)
