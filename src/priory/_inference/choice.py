"""One call that chooses a sampler, and the chains that it runs where there is no gradient."""

import logging
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from priory._backend import COMPILED, Backend, as_target, backend
from priory._base.alerts import InterruptedWarning, warn
from priory._base.limits import MAX_CHAINS, check_dense
from priory._base.target import Evaluator, Target
from priory._base.types import Array, Floats, Seed, State
from priory._base.validation import as_count, private_generators
from priory._inference import sampling
from priory._inference.attempt import pop_record_option, try_recording
from priory._inference.blockwise import blockwise
from priory._inference.chain import (
    Record,
    Sampler,
    accepted_share,
    restore_generator,
    store_generator,
)
from priory._inference.diagnostics import R_HAT_LIMIT, Advice, r_hat_and_ess
from priory._inference.moves import first_tuning
from priory._inference.nuts import nuts_for
from priory._inference.pilot import Exploration, Pilot, free_log_densities, laplace_mixture
from priory._inference.progress import Progress
from priory._inference.starts import is_usable, starting_point
from priory._inference.trace import Trace

_WARMUP_DRAWS = 25  # a chain starts in the posterior, and needs only to part from the others
_STARTS = 4  # random points, from which to climb in search of modes
_MANY_STARTS = 8
_MANY_STARTS_UP_TO = 10  # parameters
_MOST_ARCHIVED = 10_000  # points that a file may claim to hold
_FEW_FOR_A_POPULATION = 30  # parameters; with more, its moves do no better than a troubled NUTS
_ENOUGH_TO_COMPARE = 100  # draws in each chain, from which their R-hat is trusted


@dataclass(frozen=True)
class PopulationChain(Sampler):
    """Metropolis-Hastings with the moves that a pilot population has learnt, which stay fixed."""

    n_components: int
    n_archived: int
    loops: Backend = field(default_factory=lambda: COMPILED)

    name = "population"
    stats: ClassVar = {"lp": np.float64}

    def __post_init__(self) -> None:
        check_dense(self.ndim, "sample, with no gradient,", "pass gradient=")
        as_count("n_components", self.n_components, maximum=MAX_CHAINS)
        as_count("n_archived", self.n_archived, 2, _MOST_ARCHIVED)

    @property
    def is_native(self) -> bool:
        return self.loops.is_native

    @property
    def advice(self) -> Advice:
        return Advice("Raise thin, declare bounds, or pass a gradient.")

    def settings(self) -> dict[str, Any]:
        own = {"n_components": self.n_components, "n_archived": self.n_archived}
        return super().settings() | own

    def blank_state(self) -> State:
        count = self.n_components
        ndim = self.ndim
        return {
            **super().blank_state(),
            **first_tuning(ndim),
            "accepted": np.zeros(1, np.int64),
            "centres": np.zeros((count, ndim)),
            "roots": np.zeros((count, ndim, ndim)),
            "inverse_roots": np.zeros((count, ndim, ndim)),
            "part_weights": np.zeros((count, 2)),
            "log_peaks": np.zeros((count, 2)),
            "archive": np.zeros((self.n_archived, ndim)),
        }

    def move(
        self,
        evaluator: Evaluator,
        state: State,
        rng: np.random.Generator,
        n_steps: int,
        record: Record | None,
        halt: Array,
    ) -> None:
        moves = self.loops.proposals["PopulationMoves"](state, rng)
        self.loops.metropolis_steps(evaluator, moves, state, n_steps, record, halt)

    def adapt(self, target: Target, evaluator: Evaluator, state: State) -> None:
        state["accepted"][0] = 0

    def acceptance_rate(self, states: Sequence[State], stats: Mapping[str, Array]) -> float:
        return accepted_share(states, self.warmup)


@dataclass(frozen=True)
class Undecided(Sampler):
    """A run that has not finished its pilot. Each state has a chain's seed, and its start."""

    chosen: tuple[str, ...] = ()  # which of warmup, thin and initial the user gave

    name = "undecided"
    stats: ClassVar = {"lp": np.float64}

    def settings(self) -> dict[str, Any]:
        return super().settings() | {"chosen": list(self.chosen)}

    def start_over(
        self, target: Target, states: Sequence[State], draws: int, **options: Any
    ) -> Trace:
        """Run the pilot and then the chains. `options` are n_jobs, executor and progress."""
        generators = list(map(restore_generator, states))
        try:
            pilot = self._pilot(target, states, private_generators(generators[0], 1)[0], **options)
        except KeyboardInterrupt:
            warn(
                f"interrupted during warm-up, with 0 of {draws} draws in each chain; "
                "priory.resume(trace, target) starts it again",
                InterruptedWarning,
            )
            no_draws = np.empty((len(states), 0, target.ndim))
            return Trace(no_draws, {"lp": no_draws[..., 0]}, target._layout, self, states)

        thin = self.thin if "thin" in self.chosen else pilot.thin
        warmup = self.warmup if "warmup" in self.chosen else _WARMUP_DRAWS * pilot.thin
        sizes = len(pilot.entries["centres"]), len(pilot.entries["archive"])
        sampler = PopulationChain(self.ndim, warmup, thin, *sizes, backend.get())
        sampling.check_size(sampler, target, len(states), draws)
        states = [
            sampling.new_state(sampler, target, rng.choice(pilot.positions), rng, **pilot.entries)
            for rng in generators
        ]
        states[0]["nan"] += pilot.n_nan
        method = "population moves, since the Laplace proposal does not fit"
        if pilot.laplace_fits:
            method = "Metropolis with the Laplace proposal, which fits"
        run = partial(sampling.sample, sampler, target, states, draws, **options)
        return announced(method, run)

    def _pilot(
        self,
        target: Target,
        states: Sequence[State],
        rng: np.random.Generator,
        n_jobs: int | None,
        executor: Executor | None,
        progress: bool | None,
    ) -> Pilot:
        if "initial" in self.chosen:
            starts = list(np.unique([state["position"] for state in states], axis=0))
        else:
            count = _MANY_STARTS if self.ndim <= _MANY_STARTS_UP_TO else _STARTS
            starts = [starting_point(target, None, rng, False) for _ in range(count)]
        bar = Progress(progress, None, "pilot")
        function = partial(free_log_densities, target)
        try:
            with blockwise(function, target._is_native, n_jobs, executor) as log_density:
                first = laplace_mixture(target, starts)
                moves = backend.get().proposals["PopulationMoves"]
                return Exploration(log_density, first, moves, rng, partial(bar.add, 1)).run()
        finally:
            bar.close()


def announced(method: str, run: Callable[[], Trace]) -> Trace:
    """Log the method, and name it in the trace that `run` returns."""
    logging.getLogger("priory").info("sampling by %s", method)
    trace = run()
    trace._method = method
    return trace


def _undecided_states(
    sampler: Undecided, target: Target, points: Sequence[Floats | None], rng: Seed
) -> list[State]:
    states = []
    for point, generator in zip(points, private_generators(rng, len(points)), strict=True):
        state = sampler.blank_state()
        if point is not None:
            state["position"][:] = starting_point(target, point, generator, False)
        store_generator(state, generator)
        states.append(state)
    return states


class _Request(NamedTuple):
    """The arguments of `sample`, for whichever sampler takes them."""

    points: Sequence[Floats | None]
    draws: int
    warmup: int | None
    thin: int | None
    rng: Seed
    running: dict[str, Any]

    def run(self, target: Target) -> Trace:
        recording = target._recording
        if not target._has_gradient or (recording and not self._suits_gradients(target)):
            return self._without_gradient(target)
        sampler = nuts_for(target, self.warmup, self.thin)
        sampling.check_size(sampler, target, len(self.points), self.draws)
        states = sampling.start_chains(sampler, target, self.points, self.rng)
        run = partial(sampling.run_chains, sampler, target, states, self.draws, **self.running)
        trace = announced("NUTS, since the target has a gradient", run)
        if trace.draws.shape[1] < self.draws:
            return trace
        if recording and _needs_population(trace, recording.has_walls):
            return self._without_gradient(target)
        sampling.report(trace, target)
        return trace

    def _suits_gradients(self, target: Target) -> bool:
        """A recording always has a gradient, but it may be of no use."""
        evaluator = target._free_evaluator()
        given = [x for x in self.points if x is not None]
        starts = [target._bounds.to_free_scale(target._moved_inside(x)) for x in given]
        is_finite = all(is_usable(evaluator, start, True) for start in starts)
        return is_finite and not target._recording.has_jumps()

    def _without_gradient(self, target: Target) -> Trace:
        check_dense(target._free_ndim, "sample, with no gradient,", "pass gradient=")
        given = {"warmup": self.warmup, "thin": self.thin, "initial": self.points[0]}
        sampler = Undecided(
            target._free_ndim,
            0 if self.warmup is None else as_count("warmup", self.warmup, 0),
            1 if self.thin is None else as_count("thin", self.thin),
            tuple(name for name, value in given.items() if value is not None),
        )
        sampling.check_size(sampler, target, len(self.points), self.draws)
        states = _undecided_states(sampler, target, self.points, self.rng)
        return sampler.start_over(target, states, self.draws, **self.running)


def _needs_population(trace: Trace, has_walls: bool) -> bool:
    """Whether NUTS ran into walls or left its chains in separate modes, which a population takes.

    Divergences with no wall to blame are a sign of a funnel, and are better reported than hidden.
    """
    _, draws, ndim = trace.draws.shape
    if ndim > _FEW_FOR_A_POPULATION:
        return False
    if trace.stats["diverging"].any():
        return has_walls
    if draws < _ENOUGH_TO_COMPARE:
        return False
    r_hat, _, _ = r_hat_and_ess(trace.draws)
    return bool(r_hat.max() > R_HAT_LIMIT)


def sample(
    target: Target | Callable[..., Any],
    initial: ArrayLike | None = None,
    *,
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
    """Draw from a target with the sampler that suits it. ``trace.method`` says which, and why.

    A plain function is recorded if it can be, which makes it native and gives it a gradient. With a
    gradient the sampler is `nuts`, unless a recording has jumps, or walls or separate modes that
    trouble it. Without one, Metropolis-Hastings proposes from the Laplace fit if importance weights
    show that it is close. If not, a population explores the target, and the chains use moves that
    are learnt from it: a mixture of normals, and differential evolution.

    Parameters
    ----------
    target : Target or callable
        A plain function needs `initial`, and takes the options of `Density`.
    initial : array_like of shape (ndim,) or (chains, ndim), optional
        By default, random points. With no gradient, each mode that a climb from one of them
        reaches gets its right weight.
    draws : int
        How many to keep from each chain.
    warmup : int, optional
        Steps that each chain takes, and discards, first.
    thin : int, optional
        Steps for each draw that is kept. By default, enough to make them nearly independent.
    chains : int
    n_jobs : int, optional
        Threads. By default one for each chain, or just one for a Python function.
    executor : concurrent.futures.Executor, optional
        Run the chains there instead. The target must pickle.
    progress : bool, optional
        By default a bar appears on a terminal or in a notebook after a second.
    rng : int or Generator, optional
    **density_options
        For a plain function, the keywords of `Density`. ``record=False`` keeps it in Python, and
        ``record=True`` raises `RecordingError` where the default would go on in Python.

    Returns
    -------
    Trace
        After Ctrl-C it holds what was drawn until then.

    Examples
    --------
    >>> trace = sample(lambda x: -0.5 * (x[0] - 3) ** 2, initial=[0.0], names=["mu"], rng=0)
    >>> trace.method, round(trace["mu"].mean())
    ('NUTS, since the target has a gradient; the function was recorded', 3)
    """
    record = pop_record_option(target, density_options)
    target = as_target(target, initial, density_options)
    points = sampling.initial_points(initial, chains, target.ndim)
    running = {"n_jobs": n_jobs, "executor": executor, "progress": progress}
    request = _Request(points, as_count("draws", draws), warmup, thin, rng, running)
    return try_recording(target, record, lambda: points).run(request.run)
