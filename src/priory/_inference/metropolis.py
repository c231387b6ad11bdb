"""Metropolis-Hastings: the choice of proposal, and what it learns in warm-up.

The rule is that of Metropolis et al. (1953) and Hastings (1970). "adaptive" learns its step's
covariance from the chain (Haario, Saksman and Tamminen, 2001), here in warm-up alone. "laplace"
cycles through a random walk and an independence sampler (Tierney, 1994).
"""

import bisect
import math
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from priory._backend import COMPILED, Backend, as_target, backend
from priory._base.limits import check_dense
from priory._base.target import Evaluator, Target
from priory._base.types import Array, Floats, Seed, State
from priory._base.validation import (
    as_choice,
    as_count,
    as_generator,
    as_numbers,
    as_positive_vector,
    as_vector,
)
from priory._core.dispatch import kernel
from priory._core.target import Evaluator as Compiled
from priory._inference.chain import (
    Record,
    Sampler,
    accepted_share,
    check_spread,
    growing_windows,
    moment_entries,
    take_covariance,
)
from priory._inference.diagnostics import Advice
from priory._inference.laplace import unchecked_laplace
from priory._inference.sampling import check_size, initial_points, sample, start_chains
from priory._inference.trace import Trace

# The best step for a normal target is 2.38 standard deviations over sqrt(ndim). It is accepted 44%
# of the time in one dimension, and 23% in many (Gelman, Roberts and Gilks, 1996).
_BEST_STEP = 2.38
_BEST_RATE_IN_MANY = 0.234
_BEST_RATE_EXCESS = 0.206  # in one dimension; it is taken to fall as 1 / ndim

# Warm-up for "adaptive" first explores, in windows, one direction at a time. A sweep tries each.
_EXPLORING_SHARE = 0.85  # of warm-up; the rest tunes the scale of a step in all directions
_FIRST_WINDOW = 40  # sweeps
_WINDOW_GROWTH = 1.15
# The gains of a step's log length, summed over a window: for each direction, and for the scale.
_EXPLORING_GAIN = 30
_SCALE_GAIN = 15
_SHRINKAGE_SWEEPS = 4  # for each parameter: the weight with which correlations are drawn to zero
_MOST_NARROWING = 4  # the factor by which a variance may be less than its tuned length implies

# For "laplace", one step in each period is a random walk's. The more of the independent draws were
# accepted in warm-up, the longer the period after it.
_WARMUP_PERIOD = 2
_PERIODS_BY_RATE = (0.3, 16), (0.7, 64)


def _step_factors(gain: float, ndim: int) -> tuple[float, float]:
    """Return factors for a step's length, on acceptance and rejection, that balance at the best."""
    best_rate = _BEST_RATE_IN_MANY + _BEST_RATE_EXCESS / ndim
    return math.exp(gain * (1 - best_rate)), math.exp(-gain * best_rate)


def _checked_proposal(
    function: Callable[..., object], x: Floats, rng: np.random.Generator
) -> tuple[Floats, float]:
    result = function(x, rng)
    if not isinstance(result, tuple) or len(result) != 2:
        raise TypeError(
            f"proposal must return (x_new, log_hastings_ratio), but returned {result!r}"
        )
    log_hastings = as_numbers("the proposal's log_hastings_ratio", result[1])
    if log_hastings.size != 1 or not log_hastings < math.inf:
        raise ValueError(
            f"the proposal's log_hastings_ratio must be one number below +inf, got {result[1]!r}"
        )
    return as_vector("the proposal's x_new", result[0], len(x)), log_hastings.item()


@dataclass(frozen=True)
class Metropolis(Sampler):
    """A step is one proposal, which is accepted or rejected."""

    proposal: str  # "adaptive", "laplace", "width" or "custom"
    function: Callable[..., Any] | None = None
    loops: Backend = field(default_factory=lambda: COMPILED)

    name = "metropolis"
    stats: ClassVar = {"lp": np.float64}

    def __post_init__(self) -> None:
        as_choice("proposal", self.proposal, ("adaptive", "laplace", "width", "custom"))

    @property
    def is_native(self) -> bool:
        return self.loops.is_native and self.proposal != "custom"

    @property
    def is_unconstrained(self) -> bool:
        return self.proposal in ("adaptive", "laplace")

    def log_volume(self, state: State) -> float:
        return float(np.log(np.abs(state["directions"].diagonal())).sum())

    @property
    def advice(self) -> Advice:
        if self.proposal == "laplace":
            return Advice('The Laplace fit may not suit: use priory.sample or proposal="adaptive".')
        if self.proposal == "adaptive":
            return Advice("Use a longer warmup, another initial point, or priory.sample.")
        return Advice('Use a smaller proposal or proposal="adaptive", or another initial point.')

    @cached_property
    def window_ends(self) -> Sequence[int]:
        """For "adaptive", the ends of the exploring windows; what is left tunes the scale."""
        if self.proposal != "adaptive":
            return (self.warmup,)
        sweeps = int(_EXPLORING_SHARE * self.warmup) // self.ndim
        ends = growing_windows(sweeps, _FIRST_WINDOW, _WINDOW_GROWTH)
        return (*(end * self.ndim for end in ends), self.warmup)

    def settings(self) -> dict[str, Any]:
        return {**super().settings(), "proposal": self.proposal}

    def for_resume(self, proposal: Callable[..., object] | None) -> Self:
        """A file cannot hold a proposal function, so a loaded trace is given it again."""
        if self.proposal != "custom":
            return super().for_resume(proposal)
        function = proposal or self.function
        if not callable(function):
            raise ValueError("the trace was drawn with a proposal function; pass it as proposal=")
        return replace(self, function=function, loops=backend.get())

    def blank_state(self) -> State:
        ndim = self.ndim
        counter = partial(np.zeros, 1, np.int64)
        state = {**super().blank_state(), "accepted": counter()}
        if self.proposal == "width":
            state["width"] = np.ones(ndim)
        if self.is_unconstrained:
            scale = np.full(1, _BEST_STEP / math.sqrt(ndim))
            state |= {"directions": np.eye(ndim), "scale": scale, "turn": counter()}
        if self.proposal == "adaptive":
            state |= {"lengths": np.full(ndim, _BEST_STEP), "offset": np.zeros(ndim)}
            state |= moment_entries("offset", ndim, full=True)
        if self.proposal == "laplace":
            state |= {"centre": np.zeros(ndim), "standard": np.zeros(ndim), "jumps": counter()}
            state["period"] = np.full(1, _WARMUP_PERIOD, np.int64)
        return state

    def begin(self, state: State, evaluator: Evaluator) -> None:
        super().begin(state, evaluator)
        if self.proposal == "laplace":
            offset = state["position"] - state["centre"]
            state["standard"][:] = np.linalg.solve(state["directions"].T, offset)

    def _proposal(self, state: State, rng: np.random.Generator) -> Any:
        kinds = self.loops.proposals
        step = int(state["step"][0])
        if self.proposal == "width":
            return kinds["FixedWidth"](state, rng)
        if self.proposal == "custom":
            assert self.function is not None
            return kinds["Custom"](state, rng, partial(_checked_proposal, self.function))
        kind = kinds["Independent" if self.proposal == "laplace" else "Correlated"]
        if step >= self.warmup:
            return kind(state, rng)
        window = bisect.bisect_right(self.window_ends, step)
        start = self.window_ends[window - 1] if window > 0 else 0
        length = self.window_ends[window] - start
        if window == len(self.window_ends) - 1:
            return kind(state, rng, *_step_factors(min(1.0, _SCALE_GAIN / length), self.ndim))
        # The first, short windows can change a length a million-fold; later ones refine it.
        return kinds["Exploring"](
            state, rng, *_step_factors(_EXPLORING_GAIN * self.ndim / length, 1)
        )

    def move(
        self,
        evaluator: Evaluator,
        state: State,
        rng: np.random.Generator,
        n_steps: int,
        record: Record | None,
        halt: Array,
    ) -> None:
        if record is not None and (block := self._prefetching(evaluator, state, rng)):
            block.run(state, n_steps, record, halt)
        else:
            proposal = self._proposal(state, rng)
            self.loops.metropolis_steps(evaluator, proposal, state, n_steps, record, halt)

    def _prefetching(self, evaluator: Evaluator, state: State, rng: np.random.Generator) -> Any:
        """Return the loop that takes the same steps in batches (Brockwell, 2006), or None."""
        is_frozen = self.is_native and state["step"][0] >= self.warmup
        if not (is_frozen and isinstance(evaluator, Compiled) and evaluator.prepare_batches()):
            return None
        loops = kernel("prefetch")
        if self.proposal == "laplace":
            return loops.Independent(evaluator, state, rng)
        if self.proposal == "width":
            return loops.RandomWalk(evaluator, state, rng, np.diag(state["width"]), 1.0)
        return loops.RandomWalk(evaluator, state, rng, state["directions"], state["scale"][0])

    def adapt(self, target: Target, evaluator: Evaluator, state: State) -> None:
        if state["step"][0] < self.warmup:
            self._learn_directions(state)
            return
        state["accepted"][0] = 0
        if self.proposal == "laplace":
            for rate, period in _PERIODS_BY_RATE:
                if state["jumps"][0] > rate * self.warmup / _WARMUP_PERIOD:
                    state["period"][0] = period

    def _learn_directions(self, state: State) -> None:
        """Turn the directions so that the last window's draws would be standard normal in them.

        Working in the old directions keeps the matrix well conditioned whatever the target's
        scales, and shrinking it to its diagonal keeps what earlier windows learnt.
        """
        sweeps, covariance = take_covariance(state, "offset")
        implied = (state["lengths"] / _BEST_STEP) ** 2
        variances = np.maximum(covariance.diagonal(), implied / _MOST_NARROWING)
        covariance *= sweeps / (sweeps + _SHRINKAGE_SWEEPS * self.ndim)
        np.fill_diagonal(covariance, variances)
        directions = covariance
        if np.isfinite(covariance).all():
            directions = np.linalg.cholesky(covariance).T @ state["directions"]
        check_spread(directions)
        state["directions"][...] = directions
        state["lengths"][:] = _BEST_STEP
        state["offset"][:] = 0

    def acceptance_rate(self, states: Sequence[State], stats: Mapping[str, Array]) -> float:
        return accepted_share(states, self.warmup)


def usual_lengths(proposal: str, ndim: int) -> tuple[int, int]:
    """Return the warm-up and thinning that make 4,000 draws worth about 2,500.

    A random walk needs steps in proportion to ndim for each independent draw (Roberts, Gelman and
    Gilks, 1997), and a covariance needs draws in proportion to ndim.
    """
    if proposal == "laplace":
        warmup = 500 + 50 * ndim
        thin = ndim
    else:
        sweeps = 1500 + 150 * ndim if proposal == "adaptive" else 500
        warmup = sweeps * ndim
        thin = 4 * ndim
    return warmup, thin


def metropolis(
    target: Target | Callable[..., Any],
    initial: ArrayLike | None = None,
    *,
    proposal: str | ArrayLike | Callable[..., Any] = "adaptive",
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
    """Draw from a target by Metropolis-Hastings. It needs no gradient.

    Parameters
    ----------
    target : Target or callable
        A plain function needs `initial`, and takes the options of `Density`.
    initial : array_like of shape (ndim,) or (chains, ndim), optional
        By default each chain starts at a random point.
    proposal : "adaptive", "laplace", float, array_like of shape (ndim,), or callable
        ``"adaptive"`` learns a normal step's covariance in warm-up and then freezes it.
        ``"laplace"`` mixes independent Student t draws about the mode with such steps, and is best
        for a posterior that is near normal. A number is the standard deviation of a fixed step.
        A function ``f(x, rng)`` returns ``(x_new, log q(x | x_new) - log q(x_new | x))``. The last
        two work on the user's scale.
    draws : int
        How many to keep from each chain.
    warmup : int, optional
        Steps to take, and discard, first. By default chosen from the number of parameters.
    thin : int, optional
        Steps for each draw that is kept. By default chosen likewise.
    chains : int
    n_jobs : int, optional
        Threads. By default one for each chain, up to the number of cores, or just one if a Python
        function is involved. The draws do not depend on it.
    executor : concurrent.futures.Executor, optional
        Run the chains there instead. The target must pickle.
    progress : bool, optional
        By default a bar appears on a terminal or in a notebook after a second.
    rng : int or Generator, optional
    **density_options
        For a plain function, the keywords of `Density`.

    Returns
    -------
    Trace
        After Ctrl-C it holds what was drawn until then.

    Examples
    --------
    >>> trace = metropolis(lambda x: -0.5 * (x[0] - 3) ** 2, initial=[0.0], names=["mu"], rng=0)
    >>> trace.draws.shape, round(trace["mu"].mean())
    ((4, 1000, 1), 3)
    """
    target = as_target(target, initial, density_options)
    points = initial_points(initial, chains, target.ndim)
    ndim = target._free_ndim
    entries = {}
    function = None
    if isinstance(proposal, str):
        kind = as_choice("proposal", proposal, ("adaptive", "laplace"))
        check_dense(ndim, f'proposal="{kind}"', "use nuts, or a fixed width")
    elif ndim != target.ndim:
        raise ValueError(
            "a fixed width or a proposal function moves on the user's scale, and would leave this "
            'target\'s simplex; use proposal="adaptive" or "laplace"'
        )
    elif callable(proposal):
        kind = "custom"
        function = proposal
    else:
        kind = "width"
        entries = {"width": as_positive_vector("proposal", proposal, ndim)}
    usual_warmup, usual_thin = usual_lengths(kind, ndim)
    warmup = usual_warmup if warmup is None else as_count("warmup", warmup, 0)
    thin = usual_thin if thin is None else as_count("thin", thin)
    restarts = isinstance(proposal, str)
    sampler = Metropolis(ndim, warmup, thin, kind, function, backend.get(), restarts=restarts)
    draws = as_count("draws", draws)
    check_size(sampler, target, len(points), draws)

    if kind == "laplace":
        rng = as_generator(rng)
        fit = unchecked_laplace(target, points[0], "auto", None, n_jobs, rng)
        entries = {"centre": fit.mean, "directions": fit._root}
    states = start_chains(sampler, target, points, rng, **entries)
    return sample(sampler, target, states, draws, n_jobs, executor, progress)
