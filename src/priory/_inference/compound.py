"""NUTS on some blocks, with Gibbs, Metropolis or slice updates of the others between trajectories.

A discrete block whose entries are independent given the rest can be summed out of the trajectory's
density, and drawn afresh straight after it: a partially collapsed Gibbs sampler (van Dyk and Park,
2008). The order matters, since no other update may see its old values.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from priory._backend import COMPILED, Backend
from priory._base.target import Evaluator, Target
from priory._base.types import Array, Floats, State
from priory._inference.blocks import MOST_SUMMED_VALUES, Block
from priory._inference.chain import Record, Sampler
from priory._inference.diagnostics import (
    PYMC_ADVICE,
    Advice,
    chosen_entries,
    mixing_troubles,
    varying_entries,
    without_ties,
)
from priory._inference.nuts import Nuts

_WATCHED_ENTRIES = 32  # of a discrete block; one for each row shows in the parameters above it
_MANY_ENTRIES = 64  # from which a table of every value repays the time to build it
_COUNTS = ("nstep_out", "nstep_in")  # the statistics that are integers


class Update(NamedTuple):
    """All that the loop needs for one block."""

    function: Evaluator  # gives the terms, from the whole position
    first: Array  # for each term, the first and last site that it may depend on
    last: Array
    period: int  # the number of colours
    has_table: bool  # whether the terms are (n_values, sites), for every value from `low` at once
    offset: int  # of the block in the position
    starts: Array  # the first entry of each site, and then the block's size
    low: Floats
    high: Floats
    is_whole: bool
    n_values: int
    gibbs_every: int
    repeats: int
    is_slice: bool
    tunes: bool


@dataclass
class Plan:
    """One thread's evaluators for a sweep. As an evaluator itself, it is the joint density."""

    joint: Evaluator
    updates: list[Update]
    conditional: Evaluator | None  # gives the gradient and the value for NUTS
    entries: Array  # that NUTS moves
    restarts: bool  # whether the updates change what NUTS has evaluated
    target_accept: float
    max_tree_depth: int

    @property
    def ndim(self) -> int:
        return self.joint.ndim

    def log_density(self, x: Floats) -> float:
        return self.joint.log_density(x)

    def value_and_gradient(self, x: Floats, rows: Array | None = None) -> tuple[float, Floats]:
        return self.joint.value_and_gradient(x, rows)

    def to_user_scale(self, x: Floats) -> tuple[Floats, float]:
        return self.joint.to_user_scale(x)


def _conditionals(target: Target, blocks: Sequence[Block]) -> Any:
    """Return the capability that `GraphTarget._conditionals` describes."""
    sizes = [(name, place.stop - place.start) for name, place in target._free_layout.slices.items()]
    discrete = getattr(target, "_discrete_names", None)
    is_same = sizes == [(block.name, block.size) for block in blocks]
    moving = [block for block in blocks if block.method != "fixed"]
    if not is_same or discrete is None or any(b.is_whole != (b.name in discrete) for b in moving):
        raise ValueError(
            "the trace was drawn from another target: it needs that of a priory.pymc model with "
            f"the variables {', '.join(block.name for block in blocks)}"
        )
    return target._conditionals()  # type: ignore[attr-defined]


def _cases(conditionals: Any, block: Block) -> Any:
    return conditionals.cases(block.name, block.each(block.low), block.n_values)


def _update(conditionals: Any, block: Block) -> Update:
    is_gibbs_alone = block.n_values > 0 and block.repeats(1) == 0
    is_worth_a_table = is_gibbs_alone and block.size >= _MANY_ENTRIES
    cases = _cases(conditionals, block) if block.method == "summed" or is_worth_a_table else None
    if cases is None:
        terms = conditionals.local_terms(block.name, block.sites)
        program = terms.program
        period = terms.period
        first, last = terms.first, terms.last
    else:
        program = conditionals.table(block.name, cases)
        period = 1
        first = last = np.tile(np.arange(block.size), block.n_values)
    return Update(
        function=conditionals.function(program),
        first=first,
        last=last,
        period=period,
        has_table=cases is not None,
        offset=conditionals.layout.slices[block.name].start,
        starts=block.starts,
        low=block.each(block.low),
        high=block.each(block.high),
        is_whole=block.is_whole,
        n_values=block.n_values,
        gibbs_every=block.gibbs_every,
        repeats=block.repeats(period),
        is_slice=block.method == "slice",
        tunes=block.tunes,
    )


def with_sums(target: Target, blocks: Sequence[Block], candidates: Sequence[str]) -> list[Block]:
    """Return the blocks, with those candidates summed out for which that is exact and helps."""
    conditionals = _conditionals(target, blocks)
    smooth = {k for b in blocks if b.method == "nuts" for k in conditionals.users[b.name]}
    taken: set[int] = set()
    chosen = set()
    for block in sorted(blocks, key=lambda block: -block.size):
        terms = set(conditionals.users[block.name])
        is_small = block.name in candidates and 1 < block.n_values <= MOST_SUMMED_VALUES
        if not is_small or terms & taken or not terms & smooth:
            continue
        if _cases(conditionals, block) is not None:
            taken |= terms
            chosen.add(block.name)
    return [replace(b, method="summed") if b.name in chosen else b for b in blocks]


@dataclass(frozen=True)
class Compound(Sampler):
    """A step is one sweep: a trajectory of NUTS, and then an update of each other block."""

    blocks: tuple[Block, ...]  # in the order of the target's
    target_accept: float
    max_tree_depth: int
    metric: str
    loops: Backend = field(default_factory=lambda: COMPILED)
    max_rank: int = 0

    name = "compound"
    takes_discrete = True

    def __post_init__(self) -> None:
        blocks = tuple(b if isinstance(b, Block) else Block(**b) for b in self.blocks)
        object.__setattr__(self, "blocks", blocks)
        if sum(block.size for block in blocks) != self.ndim:
            raise ValueError(f"the blocks do not have {self.ndim} entries in all")
        _ = self.nuts  # which checks its settings

    @cached_property
    def entries(self) -> Array:
        is_smooth = [block.method == "nuts" for block in self.blocks]
        return np.flatnonzero(np.repeat(is_smooth, [block.size for block in self.blocks]))

    @cached_property
    def nuts(self) -> Nuts | None:
        """The sampler of the trajectory's entries, whose adaptation shares the state."""
        if not len(self.entries):
            return None
        return Nuts(
            ndim=len(self.entries),
            warmup=self.warmup,
            thin=self.thin,
            target_accept=self.target_accept,
            max_tree_depth=self.max_tree_depth,
            metric=self.metric,
            is_detailed=True,
            max_rank=self.max_rank,
            refines=True,
        )

    @cached_property
    def updated(self) -> list[Block]:
        """The other blocks, in the order of a sweep."""
        others = (block for block in self.blocks if block.method not in ("nuts", "fixed"))
        return sorted(others, key=lambda block: block.method != "summed")

    @cached_property
    def _reported(self) -> dict[str, list[tuple[int, int]]]:
        """For each statistic of the updates, which of them report it, and in which place."""
        places: dict[str, list[tuple[int, int]]] = {}
        for index, block in enumerate(self.updated):
            for column, name in enumerate(block.stats):
                if name is not None:
                    places.setdefault(name, []).append((index, column))
        return places

    @property
    def stats(self) -> Mapping[str, DTypeLike]:
        """A statistic that several updates report has a last axis for them."""
        stats: dict[str, DTypeLike] = dict(self.nuts.stats) if self.nuts else {"lp": np.float64}
        for name, places in self._reported.items():
            kind = np.int64 if name in _COUNTS else np.float64
            stats[name] = np.dtype((kind, (len(places),))) if len(places) > 1 else kind
        return stats

    @property
    def needs_gradient(self) -> bool:
        return self.nuts is not None

    @property
    def is_native(self) -> bool:
        return self.loops.is_native

    @property
    def window_ends(self) -> Sequence[int]:
        return self.nuts.window_ends if self.nuts else super().window_ends

    def settings(self) -> dict[str, Any]:
        names = "target_accept", "max_tree_depth", "metric", "max_rank"
        own = {name: getattr(self, name) for name in names}
        return super().settings() | own | {"blocks": [block.settings() for block in self.blocks]}

    def blank_state(self) -> State:
        widths = np.concatenate([block.each(block.widths) for block in self.blocks])
        smooth = self.nuts.blank_state() if self.nuts else {}
        return smooth | super().blank_state() | {"widths": widths}

    def evaluator(self, target: Target) -> Plan:
        conditionals = _conditionals(target, self.blocks)
        conditional = None
        updates = [_update(conditionals, block) for block in self.updated]
        summed = {b.name: _cases(conditionals, b) for b in self.updated if b.method == "summed"}
        if any(cases is None for cases in summed.values()):
            raise ValueError("the trace was drawn from another target, of another structure")
        if self.nuts:
            names = tuple(block.name for block in self.blocks if block.method == "nuts")
            conditional = conditionals.function(conditionals.value_and_gradient(names, summed))
        return Plan(
            joint=target._free_evaluator(),
            updates=updates,
            conditional=conditional,
            entries=self.entries,
            restarts=len(summed) < len(updates),
            target_accept=self.target_accept,
            max_tree_depth=self.max_tree_depth,
        )

    def begin(self, state: State, evaluator: Evaluator) -> None:
        assert isinstance(evaluator, Plan)
        super().begin(state, evaluator)
        if self.nuts and evaluator.conditional:
            state["gradient"][:], _ = evaluator.conditional.to_user_scale(state["position"])
            self.nuts.guess_scales(state, state["position"][self.entries])

    def move(
        self,
        evaluator: Evaluator,
        state: State,
        rng: np.random.Generator,
        n_steps: int,
        record: Record | None,
        halt: Array,
    ) -> None:
        is_warming = bool(state["step"][0] < self.warmup)
        if self.nuts and isinstance(evaluator, Plan):
            evaluator.target_accept = self.nuts.acceptance_target(state)
        reports = None if record is None else np.zeros((len(record.draws), len(self.updated), 3))
        self.loops.sweep(evaluator, state, rng, n_steps, is_warming, record, reports, halt)
        if record is not None and reports is not None:
            for name, places in self._reported.items():
                updates, columns = zip(*places, strict=True)
                own = record.stats[name]
                own[...] = reports[:, updates, columns].reshape(own.shape)

    def adapt(self, target: Target, evaluator: Evaluator, state: State) -> None:
        if self.nuts:
            self.nuts.tune(state)

    def log_volume(self, state: State) -> float:
        return self.nuts.log_volume(state) if self.nuts else 0.0

    @property
    def advice(self) -> Advice:
        return PYMC_ADVICE

    def acceptance_rate(self, states: Sequence[State], stats: Mapping[str, Array]) -> float:
        rates = stats.get("acceptance_rate", stats.get("accept"))
        return float("nan") if rates is None else float(rates.mean())

    def troubles(self, stats: Mapping[str, Array]) -> list[str]:
        return self.nuts.troubles(stats) if self.nuts else []

    def mixing_troubles(self, target: Target, draws: Floats, states: Sequence[State]) -> list[str]:
        layout = target._layout
        is_watched = varying_entries(target._bounds)
        is_whole = np.zeros(layout.ndim, bool)
        for block in self.blocks:
            own = layout.slices[block.name]
            is_whole[own] = block.is_whole
            if block.method == "fixed":
                is_watched[own] = False
            elif block.is_whole:
                stride = math.ceil(block.size / _WATCHED_ENTRIES)
                is_watched[own] = np.arange(block.size) % stride == 0
        chosen, names = chosen_entries(draws, layout, np.flatnonzero(is_watched))
        chosen = without_ties(chosen, is_whole[is_watched])
        locked = self._locked(target, draws, states[0])
        return locked or mixing_troubles(chosen, names, self.advice)

    def _locked(self, target: Target, draws: Floats, state: State) -> list[str]:
        """Look for discrete blocks that never moved because each entry holds the others."""
        evaluator = target._free_evaluator()
        locked = []
        for block in self.updated:
            if not block.is_whole or block.size > _WATCHED_ENTRIES or max(block.site_sizes) > 1:
                continue
            if np.ptp(draws[..., target._layout.slices[block.name]], axis=(0, 1)).any():
                continue
            steps = np.eye(block.size, self.ndim, target._free_layout.slices[block.name].start)
            neighbours = state["position"] + np.concatenate([steps, -steps])
            if not np.isfinite([evaluator.log_density(x) for x in neighbours]).any():
                locked.append(block)
        if sum(block.size for block in locked) < 2:
            return []
        return [
            f"No entry of {', '.join(block.name for block in locked)} ever moved, since each "
            "change of one alone has zero density. If they can change together, sample fewer "
            "variables and derive the others with a Deterministic."
        ]
