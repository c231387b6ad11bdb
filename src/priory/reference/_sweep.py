"""A sweep of the compound sampler: a trajectory, and then each other block's update.

The sites of a colour share no term of the log density, so each is judged by its own terms, and one
evaluation serves them all.
"""

import math
from collections.abc import Generator as Coroutine
from typing import Any

import numpy as np

from priory._base.target import Evaluator
from priory._base.types import Array, Floats, State
from priory._inference.chain import Record
from priory._inference.compound import Plan, Update
from priory.reference import _glide
from priory.reference._walk import slot

# The reasons for these are in _core/sites.pxi.
BEST_RATE, NARROWEST_WHOLE, WIDEST = 0.44, 0.5, 1e15
PAIR_SHARE, SLICE_WIDTHS, MOST_STEPS_OUT = 0.75, 3, 64


class Sites:
    """One sweep of a block. `x` and `widths` are its views of the chain's state."""

    def __init__(self, update: Update, state: State, rng: np.random.Generator, gain: float) -> None:
        own = slice(update.offset, update.offset + len(update.low))
        self.update, self.rng, self.gain = update, rng, gain
        self.position = state["position"]
        self.x, self.widths = self.position[own], state["widths"][own]
        self.counts = np.zeros(2)

    def local(self, sites: range) -> Floats:
        """Return the sum of each site's terms, or -inf for one that is not finite."""
        terms, _ = self.update.function.to_user_scale(self.position)
        first, last = self.update.first, self.update.last
        sums = np.array([terms[(first <= site) & (site <= last)].sum() for site in sites])
        return np.where(np.isfinite(sums), sums, -np.inf)

    def gibbs(self, sites: range) -> None:
        """Try every value, counting round from the present one, and draw by their weights."""
        low, origin = self.update.low[sites], self.x[sites]
        counts = self.update.high[sites] - low + 1
        shifts = np.arange(self.update.n_values)[:, None]
        if self.update.has_table:  # which counts from the lowest
            values = low + shifts
            logs = self.update.function.to_user_scale(self.position)[0].reshape(values.shape)
        else:
            values = low + (origin - low + shifts) % counts
            logs = np.empty(values.shape)
            for shift, row in enumerate(values):
                self.x[sites] = row
                logs[shift] = self.local(sites)
        possible = np.where((shifts < counts) & np.isfinite(logs), logs, -np.inf)
        cumulative = np.exp(possible - possible.max(axis=0)).cumsum(axis=0)
        chosen = (self.rng.random(len(sites)) * cumulative[-1] >= cumulative).sum(axis=0)
        self.x[sites] = values[chosen, range(len(sites))]
        if not self.update.repeats:
            self.counts += np.count_nonzero(self.x[sites] != origin)

    def proposal(self, site: int) -> tuple[list[int], Floats]:
        """Return one entry or two, and their new values. Two of an event keep its sum."""
        start, size = self.update.starts[site], np.diff(self.update.starts)[site]
        entries = [start]
        if size > 1:
            entries = [start + int(self.rng.random() * size)]
            if self.rng.random() < PAIR_SHARE:
                others = [entry for entry in range(start, start + size) if entry != entries[0]]
                entries.append(others[int(self.rng.random() * (size - 1))])
        step = self.widths[entries[0]] * self.rng.standard_normal()
        if self.update.is_whole:
            step = math.floor(step) + (1 if step >= 0 else 0)
        return entries, self.x[entries] + np.array([step, -step])[: len(entries)]

    def metropolis(self, sites: range) -> None:
        update, old, before = self.update, self.x.copy(), self.local(sites)
        proposals, is_inside = [self.proposal(site) for site in sites], []
        for entries, new in proposals:
            is_inside.append(np.all((update.low[entries] <= new) & (new <= update.high[entries])))
            self.x[entries] = new if is_inside[-1] else old[entries]
        chances = np.where(is_inside, np.exp(np.minimum(0, self.local(sites) - before)), 0)
        for site, (entries, _), chance in zip(sites, proposals, chances, strict=True):
            is_accepted = self.rng.random() < chance
            self.counts += chance, is_accepted
            if not is_accepted:
                self.x[entries] = old[entries]
            if self.gain and (len(entries) == 2 or np.diff(update.starts)[site] == 1):
                width = self.widths[entries[0]] * (1 + self.gain * (chance - BEST_RATE))
                least = NARROWEST_WHOLE if update.is_whole else 0
                self.widths[entries[0]] = min(max(width, least), WIDEST)

    def slice_of(self, site: int, log_density: float) -> Coroutine[float, float, None]:
        """Neal's (2003) update. It yields each value to try, and is sent the log density there."""
        rng, origin, width = self.rng, self.x[site], self.widths[site]
        level = log_density - rng.standard_exponential()
        left = origin - width * rng.random()
        right, steps_left = left + width, int(MOST_STEPS_OUT * rng.random())
        steps_right = MOST_STEPS_OUT - 1 - steps_left
        while (yield left) > level and steps_left:
            left, steps_left = left - width, steps_left - 1
            self.counts[0] += 1
        while (yield right) > level and steps_right:
            right, steps_right = right + width, steps_right - 1
            self.counts[0] += 1
        while True:
            trial = left + (right - left) * rng.random()
            if (yield trial) > level or trial == origin:
                break
            left, right = (trial, right) if trial < origin else (left, trial)
            self.counts[1] += 1
        width += 0.5 * self.gain * (SLICE_WIDTHS * abs(trial - origin) - width)
        self.widths[site] = min(width, WIDEST)

    def slice(self, sites: range) -> None:
        running = dict(zip(sites, map(self.slice_of, sites, self.local(sites)), strict=True))
        self.x[sites] = [next(each) for each in running.values()]
        while running:
            for site, log_density in zip(sites, self.local(sites), strict=True):
                if site in running:
                    try:
                        self.x[site] = running[site].send(log_density)
                    except StopIteration:
                        del running[site]

    def sweep(self, step: int) -> tuple[float, ...]:
        """Update every site, and return the two statistics and the mean width."""
        update, n_sites = self.update, len(self.update.starts) - 1
        for colour in range(update.period):
            sites = range(colour, n_sites, update.period)
            if update.n_values and step % update.gibbs_every == 0:
                self.gibbs(sites)
            for _ in range(update.repeats):
                (self.slice if update.is_slice else self.metropolis)(sites)
        tries = 1 if update.is_slice else n_sites * max(1, update.repeats)
        return *(self.counts / tries), self.widths.mean()


class Conditional:
    """The density of some entries of a position, given the others."""

    def __init__(self, function: Evaluator, position: Floats, entries: Array) -> None:
        self.function, self.position, self.entries = function, position.copy(), entries
        self.ndim = len(entries)

    def value_and_gradient(self, x: Floats, rows: Any = None) -> tuple[float, Floats]:
        self.position[self.entries] = x
        gradient, value = self.function.to_user_scale(self.position)
        return -math.inf if value == math.inf else value, gradient

    def log_density(self, x: Floats) -> float:
        return self.value_and_gradient(x)[0]

    def to_user_scale(self, x: Floats) -> tuple[Floats, float]:
        return x, 0.0


def sweep(
    plan: Plan,
    state: State,
    rng: np.random.Generator,
    n_steps: int,
    is_warming: bool,
    record: Record | None,
    reports: Floats | None,
    halt: Array,
) -> None:
    """Make `n_steps` sweeps, updating `state` in place."""
    position = state["position"]
    for taken in range(n_steps):
        if halt[0]:
            return
        step = int(state["step"][0]) + taken
        index = None if record is None else slot(record, taken + 1)
        if plan.conditional is not None:
            conditional = Conditional(plan.conditional, position, plan.entries)
            value, gradient = conditional.value_and_gradient(position[plan.entries])
            own = {"position": position[plan.entries], "gradient": gradient}
            part = state | own | {"log_density": np.array([value])}
            goal = plan.target_accept if is_warming else None
            stats = _glide.advance(conditional, part, rng, plan.max_tree_depth, goal)
            position[plan.entries] = part["position"]
            if record is not None:
                _glide.keep(state, stats, record, index)
        gain = 2 / math.sqrt(4 + step) if is_warming else 0
        reported = [Sites(u, state, rng, gain if u.tunes else 0).sweep(step) for u in plan.updates]
        state["log_density"][0] = plan.log_density(position)
        if record is not None and reports is not None and index is not None:
            record.draws[index], log_jacobian = plan.to_user_scale(position)
            record.stats["lp"][index] = state["log_density"][0] - log_jacobian
            reports[index] = np.reshape(reported, (-1, 3))
