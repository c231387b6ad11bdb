"""What all public samplers do around the runner: start, allocate, report."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from priory._backend import as_any_target, as_target
from priory._base.alerts import ConvergenceWarning, InterruptedWarning, NaNDensityWarning, warn
from priory._base.limits import MAX_CHAINS, MAX_COUNT, check_memory
from priory._base.target import Target
from priory._base.types import Array, Floats, Seed, State
from priory._base.validation import as_count, as_finite, private_generators
from priory._inference.attempt import RecordingAttempt, pop_record_to_resume, try_recording
from priory._inference.chain import Sampler, store_generator
from priory._inference.runner import Chain, Run, Watcher
from priory._inference.starts import starting_point
from priory._inference.trace import Trace


def initial_points(initial: ArrayLike | None, chains: int, ndim: int) -> list[Floats | None]:
    """Return `initial` as one point, or None, for each chain."""
    chains = as_count("chains", chains, maximum=MAX_CHAINS)
    if initial is None:
        return [None] * chains
    points = np.atleast_1d(as_finite("initial", initial))
    if points.shape not in ((ndim,), (chains, ndim)):
        raise ValueError(
            f"initial must have shape ({ndim},) or, with chains={chains}, ({chains}, {ndim}); "
            f"it has {points.shape}"
        )
    return list(np.broadcast_to(points, (chains, ndim)))


def new_state(
    sampler: Sampler, target: Target, position: Floats, rng: np.random.Generator, **entries: Array
) -> State:
    """Return the state of a chain that is about to take its first step."""
    state = sampler.blank_state()
    for name, value in {"position": position, **entries}.items():
        state[name][...] = value
    with np.errstate(all="ignore"):
        sampler.begin(state, sampler.evaluator(target))
    store_generator(state, rng)
    return state


def start_chains(
    sampler: Sampler, target: Target, points: Sequence[Floats | None], rng: Seed, **entries: Array
) -> list[State]:
    """Return a state for each chain, at its given point or a random one."""
    states = []
    for point, generator in zip(points, private_generators(rng, len(points)), strict=True):
        position = starting_point(target, point, generator, sampler.needs_gradient)
        if not sampler.is_unconstrained:
            position = target._bounds.to_user_scale(position) if point is None else point
        states.append(new_state(sampler, target, position, generator, **entries))
    return states


def check_size(sampler: Sampler, target: Target, chains: int, draws: int) -> None:
    """Refuse a trace that cannot fit in memory, or a run that could never end."""
    recorded = draws + sampler.kept(sampler.warmup)
    per_draw = 8 * target.ndim + sum(np.dtype(kind).itemsize for kind in sampler.stats.values())
    check_memory(
        chains * recorded * per_draw,
        f"a trace of {chains} chains, {draws:,} draws and {target.ndim:,} parameters",
        "ask for fewer draws and a larger thin, which takes as many steps and keeps fewer",
    )
    as_count("warmup + draws * thin", sampler.warmup + draws * sampler.thin, 0, MAX_COUNT)


def run_chains(
    sampler: Sampler,
    target: Target,
    states: Sequence[State],
    draws: int,
    n_jobs: int | None,
    executor: Executor | None,
    progress: bool | None,
    earlier: Trace | None = None,
    watch: Watcher | None = None,
) -> Trace:
    """Run chains until they have `draws` draws, counting those of an `earlier` trace.

    The trace has fewer if Ctrl-C came first, and more if the sampler keeps its warm-up.
    """
    total = sampler.warmup + draws * sampler.thin
    shape = len(states), sampler.kept(total)
    values = np.empty((*shape, target.ndim))
    stats = {name: np.empty(shape, dtype) for name, dtype in sampler.stats.items()}
    if earlier is not None:
        n_earlier = earlier.draws.shape[1]
        values[:, :n_earlier] = earlier.draws
        for name, column in stats.items():
            column[:, :n_earlier] = earlier.stats[name]
    chains = [
        Chain(sampler, target, values[index], {name: stats[name][index] for name in stats})
        for index in range(len(states))
    ]
    run = Run(chains, states, total, watch)
    try:
        run.finish(n_jobs, executor, progress, sampler.name)
    except KeyboardInterrupt:
        recorded = sampler.kept(int(run.checkpoint[0]["step"][0]))
        kept = max(0, recorded - sampler.kept(sampler.warmup))
        warn(
            f"interrupted {'' if kept else 'during warm-up, '}with {kept} of {draws} draws in each "
            "chain; they have not been checked. priory.resume(trace, target) goes on from here",
            InterruptedWarning,
        )
        values = values[:, :recorded]
        stats = {name: column[:, :recorded] for name, column in stats.items()}
    return Trace(values, stats, target._layout, sampler, run.checkpoint)


def split_warmup(trace: Trace) -> tuple[tuple[Floats, dict[str, Array]], Trace]:
    """Return the draws and statistics that a trace kept of its warm-up, and the trace without."""
    n = trace._sampler.kept(trace.warmup)
    early = trace.draws[:, :n], {name: values[:, :n] for name, values in trace.stats.items()}
    stats = {name: values[:, n:].copy() for name, values in trace.stats.items()}
    sampler = replace(trace._sampler, keeps_warmup=False)
    return early, Trace(trace.draws[:, n:].copy(), stats, trace._layout, sampler, trace._states)


def report_nan(trace: Trace, earlier: Trace | None) -> None:
    if n_nan := trace.n_nan - (earlier.n_nan if earlier is not None else 0):
        warn(
            f"the log density was NaN at {n_nan:,} proposed points, which were rejected. If they "
            "are outside the support, return -inf there or pass bounds=",
            NaNDensityWarning,
        )


def report(
    trace: Trace, target: Target, earlier: Trace | None = None, check_mixing: bool = True
) -> None:
    """Warn of any reason to distrust a run that has finished."""
    target._confirm(trace.draws)
    report_nan(trace, earlier)
    sampler = trace._sampler
    troubles = []
    if check_mixing:
        troubles = sampler.mixing_troubles(target, trace.draws, trace._states)
    troubles += sampler.troubles(trace.stats)
    if troubles:
        warn(
            "these draws may not represent the posterior: " + " ".join(troubles), ConvergenceWarning
        )


def sample(
    sampler: Sampler,
    target: Target,
    states: Sequence[State],
    draws: int,
    n_jobs: int | None,
    executor: Executor | None,
    progress: bool | None,
    earlier: Trace | None = None,
    check_mixing: bool = True,
) -> Trace:
    """Run chains as `run_chains` does, and check them if they finish."""
    trace = run_chains(sampler, target, states, draws, n_jobs, executor, progress, earlier)
    if trace.draws.shape[1] == draws:
        report(trace, target, earlier, check_mixing)
    return trace


def _check_same_size(trace: Trace, sampler: Sampler, target: Target) -> None:
    if target.ndim != (ndim := trace._layout.ndim):
        raise ValueError(f"the trace has {ndim} parameters and the target {target.ndim}")
    if target._free_ndim != sampler.ndim:
        raise ValueError(
            f"the trace has {sampler.ndim} free coordinates and the target {target._free_ndim}"
        )


def _check_same_target(trace: Trace, sampler: Sampler, target: Target) -> None:
    _check_same_size(trace, sampler, target)
    evaluator = sampler.evaluator(target)
    for state in trace._states:
        then = state["log_density"][0]
        now = sampler.in_own_coordinates(target, evaluator, state).log_density(state["position"])
        # Loose enough for float32 on another instruction set.
        if not math.isclose(then, now, rel_tol=1e-5, abs_tol=1e-6):
            raise ValueError(
                "the trace was drawn from another target: where a chain stopped, the log density "
                f"was {then:.8g} and is now {now:.8g}. Pass the same model, data and bounds"
            )


def _target_of(trace: Trace, target: object, options: dict[str, Any]) -> RecordingAttempt:
    """A plain function is recorded again if it was for the trace, whose states suit its bounds."""
    record = pop_record_to_resume(target, trace, options)
    read = as_any_target if trace._sampler.takes_discrete else as_target
    given = read(target, np.zeros(trace._sampler.ndim), options)
    return try_recording(given, record, lambda: trace.draws[:, -1:])


def resume(
    trace: Trace,
    target: Target | Callable[..., Any],
    draws: int = 1000,
    *,
    proposal: Callable[..., Any] | None = None,
    n_jobs: int | None = None,
    executor: Executor | None = None,
    progress: bool | None = None,
    **density_options: Any,
) -> Trace:
    """Return a trace with `draws` more draws in each chain: those of an unbroken run.

    Parameters
    ----------
    trace : Trace
        Finished, interrupted or loaded. It is left as it is.
    target : Target or callable
        The one that the trace was drawn from; for a trace from `smc`, the log-likelihood.
    draws : int
        How many to add to each chain.
    proposal : callable, optional
        A file cannot hold a proposal function, so a loaded trace needs it again.
    n_jobs, executor, progress
        As for `metropolis`.
    **density_options
        Those that a plain function was given. A trace from `smc` also takes `prior`, which it needs
        if it was loaded and its prior is not made of SciPy's own distributions.

    Returns
    -------
    Trace
        A new one, with the old draws first. A result of `priory.pymc` gives another such result.

    Examples
    --------
    >>> import priory
    >>> target = priory.NormalPosterior([0.8, 1.9, 1.2, 2.4, 1.1])
    >>> resume(priory.metropolis(target, rng=0), target, draws=500).draws.shape
    (4, 1500, 2)
    """
    options: dict[str, Any] = {"n_jobs": n_jobs, "executor": executor, "progress": progress}
    if finish := getattr(type(trace), "_resume", None):  # from `smc`, or a result of priory.pymc
        if proposal is not None:
            raise TypeError("proposal= is only for a trace that was drawn with a proposal function")
        if density_options and not isinstance(trace, Trace):
            raise TypeError("the options of Density do not go with a model's result")
        result: Trace = finish(trace, target, draws, **options, **density_options)
        return result
    if not isinstance(trace, Trace):
        if hasattr(trace, "posterior"):
            raise TypeError(
                f"this {type(trace).__name__} has draws but not its chains' states, which netCDF "
                "does not hold, so it cannot be resumed; pass what the sampler returned. To resume "
                "in another process, pickle that, or save its Trace with result.trace.save(path)"
            )
        raise TypeError(f"trace must be a Trace, got {type(trace).__name__}")
    sampler: Any = trace._sampler
    if hasattr(sampler, "start_over"):  # `sample` was stopped before it had chosen
        tried = _target_of(trace, target, density_options)
        _check_same_size(trace, sampler, tried.given)
        draws = as_count("draws", draws)
        result = tried.run(lambda each: sampler.start_over(each, trace._states, draws, **options))
        result._layout = trace._layout
        return result
    sampler = trace._sampler.for_resume(proposal)
    tried = _target_of(trace, target, density_options)
    target = tried.recorded or tried.given
    if sampler.needs_gradient and not target._has_gradient:
        raise TypeError(f"a trace from {sampler.name} needs a target with a gradient")
    total = trace.draws.shape[1] + as_count("draws", draws)
    check_size(sampler, target, len(trace._states), total)
    _check_same_target(trace, sampler, target)
    resumed = sample(sampler, target, trace._states, total, n_jobs, executor, progress, trace)
    resumed._layout = trace._layout
    resumed._method = trace._method
    return resumed
