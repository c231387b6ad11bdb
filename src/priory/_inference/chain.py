"""One chain: what a sampler must provide, and how its state is carried through a chunk of steps."""

import bisect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike

from priory._backend import backend
from priory._base.target import Evaluator, Target
from priory._base.threads import helped
from priory._base.types import Array, Floats, State
from priory._core.arrays import aligned_copy
from priory._inference.diagnostics import Advice, chosen_entries, mixing_troubles, varying_entries

_ANY_SEED = np.random.SeedSequence(0)  # for a generator whose state is about to be replaced
_RESTART_SHARE = 0.6  # of warm-up: most chains have arrived, and copies have time to part
_RUNAWAY_SCALE = 1e100  # a learnt scale from which the density is taken to be improper

SAMPLERS: dict[str, type["Sampler"]] = {}  # by the name in saved files; each class adds itself


class Record(NamedTuple):
    """Where a chunk puts its draws."""

    draws: Floats  # (kept, ndim)
    stats: dict[str, Array]  # each (kept,)
    thin: int
    until_first: int  # steps to take until the first of them


@dataclass(frozen=True)
class Sampler:
    """A sampler's settings and its rules. All that changes is in the chain's state.

    A subclass must define `name`, `stats` and `move`; `settings` if it has fields of its own; and
    `acceptance_rate` unless that is one of its `stats`.
    Defining `name` registers it, so that `priory.load` and `priory.resume` know its traces.
    """

    ndim: int  # of the scale that it moves on; a draw has as many entries as the target
    warmup: int
    thin: int
    # Whether warm-up's draws are recorded, before the others. It must be a multiple of `thin`.
    keeps_warmup: bool = field(default=False, kw_only=True)
    restarts: bool = field(default=False, kw_only=True)  # whether a hopeless chain is restarted

    name: ClassVar[str]  # saved files hold it, so it never changes
    takes_discrete: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "name" not in vars(cls):
            return
        earlier = SAMPLERS.get(cls.name, cls)
        # A module that is reloaded defines its sampler again.
        if (earlier.__module__, earlier.__qualname__) != (cls.__module__, cls.__qualname__):
            raise TypeError(f"the name {cls.name!r} is taken by {earlier.__qualname__}")
        SAMPLERS[cls.name] = cls

    @property
    def stats(self) -> Mapping[str, DTypeLike]:
        """What is recorded with each draw. A dtype with a shape gives the array more axes."""
        raise NotImplementedError

    @property
    def needs_gradient(self) -> bool:
        return False

    @property
    def advice(self) -> Advice:
        return Advice()

    @property
    def unrecorded(self) -> int:
        """How many steps come before those whose draws are kept."""
        return 0 if self.keeps_warmup else self.warmup

    @property
    def is_native(self) -> bool:
        """Whether it steps without the GIL."""
        return True

    @property
    def is_unconstrained(self) -> bool:
        """Whether it moves on the unconstrained scale."""
        return True

    @property
    def window_ends(self) -> Sequence[int]:
        """The steps, in order and ending with `warmup`, after which `adapt` is called."""
        return (self.warmup,)

    def settings(self) -> dict[str, Any]:
        """Return the plain values from which the class can be built again."""
        settings = {"ndim": self.ndim, "warmup": self.warmup, "thin": self.thin}
        if self.restarts:
            settings["restarts"] = True
        return settings

    def for_resume(self, proposal: Callable[..., object] | None) -> Self:
        """Return the sampler that continues a trace. A field `loops` gets the present call's."""
        if proposal is not None:
            raise ValueError(
                "proposal= is only for a trace that was drawn with a proposal function"
            )
        if not hasattr(self, "loops"):
            return self
        changes: dict[str, Any] = {"loops": backend.get()}
        return replace(self, **changes)

    def blank_state(self) -> State:
        """Return a state with every entry in its final shape."""
        state: State = {
            "step": np.zeros(1, np.int64),
            "rng": np.zeros(6, np.uint64),  # as `store_generator` writes it
            "position": np.zeros(self.ndim),
            "log_density": np.zeros(1),
            "nan": np.zeros(1, np.int64),  # proposals whose log density was NaN
        }
        if self.restarts:
            state["restarted"] = np.zeros(1, np.int64)
        return state

    def begin(self, state: State, evaluator: Evaluator) -> None:
        """Fill in a blank state whose position has been set."""
        state["log_density"][0] = evaluator.log_density(state["position"])

    def move(
        self,
        evaluator: Evaluator,
        state: State,
        rng: np.random.Generator,
        n_steps: int,
        record: Record | None,
        halt: Array,
    ) -> None:
        """Take steps in place, all in one window; fill `record`, and return if `halt` is set."""
        raise NotImplementedError

    def adapt(self, target: Target, evaluator: Evaluator, state: State) -> None:
        """Learn from the steps of the window that has just ended."""

    @property
    def restart_step(self) -> int:
        """The step at which chains are compared and hopeless ones restarted; 0 for never."""
        if not self.restarts:
            return 0
        step = int(_RESTART_SHARE * self.warmup)
        return step - step % self.thin if self.keeps_warmup else step

    def log_volume(self, state: State) -> float:
        """Return the log of the volume that warm-up has found about a chain, up to a constant."""
        return 0.0

    def acceptance_rate(self, states: Sequence[State], stats: Mapping[str, Array]) -> float:
        return float(stats["acceptance_rate"].mean())

    def troubles(self, stats: Mapping[str, Array]) -> list[str]:
        """Return this sampler's own reasons to distrust a run, each with its remedy."""
        return []

    def mixing_troubles(self, target: Target, draws: Floats, states: Sequence[State]) -> list[str]:
        """Return a sentence if the draws show that the chains have not mixed."""
        places = np.flatnonzero(varying_entries(target._bounds))
        return mixing_troubles(*chosen_entries(draws, target._layout, places), self.advice)

    def evaluator(self, target: Target) -> Evaluator:
        return target._free_evaluator() if self.is_unconstrained else target._evaluator()

    def in_own_coordinates(self, target: Target, evaluator: Evaluator, state: State) -> Evaluator:
        """Return what evaluates the state's position, if warm-up may change its coordinates."""
        return evaluator

    def kept(self, step: int) -> int:
        """Return how many draws have been kept after this many steps."""
        return max(0, step - self.unrecorded) // self.thin


def moment_entries(name: str, ndim: int, full: bool) -> State:
    """Return the entries of a state that _core/samplers/moments.pxd updates."""
    return {
        f"{name}_count": np.zeros(1, np.int64),
        f"{name}_mean": np.zeros(ndim),
        f"{name}_scatter": np.zeros((ndim, ndim) if full else ndim),
    }


def take_covariance(state: State, name: str) -> tuple[int, Floats]:
    """Return the count and covariance (or variances) of running moments, and reset them."""
    count = int(state[f"{name}_count"][0])
    covariance = state[f"{name}_scatter"] / max(1, count - 1)
    for entry in ("count", "mean", "scatter"):
        state[f"{name}_{entry}"][...] = 0
    return count, covariance


def accepted_share(states: Sequence[State], warmup: int) -> float:
    """Return the share of steps since warm-up that were accepted, for chains that count them."""
    steps = int(states[0]["step"][0]) - warmup
    return sum(int(state["accepted"][0]) for state in states) / (steps * len(states))


def check_spread(scales: Floats) -> None:
    """Stop a warm-up whose learnt scales grow without end."""
    if not np.abs(scales).max() < _RUNAWAY_SCALE:
        raise ValueError(
            "the chain ran off to infinity in warm-up: the density does not seem to have a finite "
            "integral. Add a prior, or pass bounds="
        )


def growing_windows(total: int, first: int, growth: float) -> list[int]:
    """Return the ends of windows that grow in length; the last takes what is left of `total`."""
    ends = [0]
    size = float(first)
    while ends[-1] + size * (1 + growth) <= total:
        ends.append(ends[-1] + int(size))
        size *= growth
    return [*ends[1:], total] if total >= first else []


def store_generator(state: State, rng: np.random.Generator) -> None:
    inner = rng.bit_generator.state
    state["rng"][:4] = inner["state"]["state"]
    state["rng"][4:] = inner["has_uint32"], inner["uinteger"]


def restore_generator(state: State) -> np.random.Generator:
    bits = np.random.SFC64(_ANY_SEED)
    words = state["rng"]
    bits.state = {
        "bit_generator": "SFC64",
        "state": {"state": words[:4]},
        "has_uint32": int(words[4]),
        "uinteger": int(words[5]),
    }
    return np.random.Generator(bits)


def advance(
    sampler: Sampler,
    target: Target,
    state: State,
    stop: int,
    record: Record | None = None,
    halt: Array | None = None,
    n_threads: int = 1,
) -> tuple[State, Record]:
    """Take a chain on to step `stop`, and return its new state and its draws.

    The old state is left as it was. Without a `record`, as in another process, one is made. Once
    `halt` is set the result is worthless.
    """
    state = {name: aligned_copy(value) for name, value in state.items()}
    step = int(state["step"][0])
    rng = restore_generator(state)
    evaluator = sampler.evaluator(target)
    if record is None:
        room = sampler.kept(stop) - sampler.kept(step)
        stats = {name: np.empty(room, dtype) for name, dtype in sampler.stats.items()}
        record = record_from(sampler, step, np.empty((room, target.ndim)), stats)
    halt = np.zeros(1, bool) if halt is None else halt
    window_ends = sampler.window_ends
    n_earlier = sampler.kept(step)
    # NaN and overflow in a user's function are rejections, which the runner reports once.
    with np.errstate(all="ignore"), helped(evaluator, n_threads):
        while step < stop and not halt[0]:
            window_end = None
            end = stop
            if step < sampler.warmup:
                window_end = window_ends[bisect.bisect_right(window_ends, step)]
                end = min(stop, window_end)
            room_left = None
            if step >= sampler.unrecorded:
                rest = slice(sampler.kept(step) - n_earlier, sampler.kept(end) - n_earlier)
                stats = {name: values[rest] for name, values in record.stats.items()}
                room_left = record_from(sampler, step, record.draws[rest], stats)
            own = sampler.in_own_coordinates(target, evaluator, state)
            sampler.move(own, state, rng, end - step, room_left, halt)
            state["step"][0] = step = end
            if step == window_end and not halt[0]:
                sampler.adapt(target, evaluator, state)
    store_generator(state, rng)
    return state, record


def record_from(sampler: Sampler, step: int, draws: Floats, stats: dict[str, Array]) -> Record:
    """Return the record for a chunk that starts at `step`."""
    since_last = max(0, step - sampler.unrecorded) % sampler.thin
    return Record(draws, stats, sampler.thin, sampler.thin - since_last)
