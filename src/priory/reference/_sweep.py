"""A sweep of the compound sampler: a trajectory, and then each other block's update.

The sites of a colour share no term of the log density, so each is judged by its own terms, and one
evaluation serves them all (Gonzalez, Low, Gretton and Guestrin, 2011).
"""

import math
from collections.abc import Generator as Coroutine

import numpy as np

from priory._base.target import Evaluator
from priory._base.types import Array, Floats, State
from priory._inference.chain import Record
from priory._inference.compound import Plan, Update
from priory.reference import _nuts
from priory.reference._metropolis import draw_index

# _core/samplers/sites.pxi has the same constants.
BEST_RATE = 0.44  # of acceptance, in one dimension (Gelman, Roberts and Gilks, 1996)
NARROWEST_WHOLE = 0.5  # width of an integer's steps, so that one of 2 stays possible
WIDEST = 1e15  # beyond this, floats no longer hold every whole number
PAIR_SHARE = 0.75  # of an event's proposals, which keep its sum
SLICE_WIDTHS = 3  # the bracket that suits a slice, in mean moves
MOST_STEPS_OUT = 64  # of a slice's bracket


class Sites:
    """One sweep of a block. `x` and `widths` are its views of the chain's state."""

    def __init__(
        self, update: Update, state: State, rng: np.random.Generator, step: int, is_warming: bool
    ) -> None:
        own = slice(update.offset, update.offset + len(update.low))
        self.update = update
        self.rng = rng
        self.step = step
        self.is_tuning = is_warming and update.tunes
        self.gain = 2 / math.sqrt(4 + step)  # of the widths: 1 at first, and then falling
        self.position = state["position"]
        self.x = self.position[own]
        self.widths = state["widths"][own]
        # Gibbs and Metropolis: the sum of the chances, and the moves made. Slice: the steps out,
        # and the steps in.
        self.counts = np.zeros(2)

    def local(self, sites: range) -> Floats:
        """Return the sum of each site's terms, or -inf for one that is not finite."""
        terms, _ = self.update.function.to_user_scale(self.position)
        first, last = self.update.first, self.update.last
        sums = np.array([terms[(first <= site) & (site <= last)].sum() for site in sites])
        return np.where(np.isfinite(sums), sums, -np.inf)

    def gibbs(self, sites: range) -> None:
        """Try every value, counting round from the present one, and draw by their weights."""
        low = self.update.low[sites]
        origin = self.x[sites]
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
        start = self.update.starts[site]
        size = np.diff(self.update.starts)[site]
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
        update = self.update
        old = self.x.copy()
        before = self.local(sites)
        proposals = [self.proposal(site) for site in sites]
        is_inside = []
        for entries, new in proposals:
            is_inside.append(np.all((update.low[entries] <= new) & (new <= update.high[entries])))
            self.x[entries] = new if is_inside[-1] else old[entries]
        chances = np.where(is_inside, np.exp(np.minimum(0, self.local(sites) - before)), 0)
        for site, (entries, _), chance in zip(sites, proposals, chances, strict=True):
            is_accepted = self.rng.random() < chance
            self.counts[0] += chance
            if is_accepted:
                self.counts[1] += 1
            else:
                self.x[entries] = old[entries]
            if self.is_tuning and (len(entries) == 2 or np.diff(update.starts)[site] == 1):
                width = self.widths[entries[0]] * (1 + self.gain * (chance - BEST_RATE))
                least = NARROWEST_WHOLE if update.is_whole else 0
                self.widths[entries[0]] = min(max(width, least), WIDEST)

    def slice_of(self, site: int, log_density: float) -> Coroutine[float, float, None]:
        """Neal's (2003) update. It yields each value to try, and is sent the log density there."""
        rng = self.rng
        origin = self.x[site]
        width = self.widths[site]
        level = log_density - rng.standard_exponential()
        left = origin - width * rng.random()
        right = left + width
        steps_left = int(MOST_STEPS_OUT * rng.random())
        steps_right = MOST_STEPS_OUT - 1 - steps_left
        while (yield left) > level and steps_left:
            left = left - width
            steps_left = steps_left - 1
            self.counts[0] += 1
        while (yield right) > level and steps_right:
            right = right + width
            steps_right = steps_right - 1
            self.counts[0] += 1
        while True:
            trial = left + (right - left) * rng.random()
            if (yield trial) > level or trial == origin:
                break
            left, right = (trial, right) if trial < origin else (left, trial)
            self.counts[1] += 1
        if self.is_tuning:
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

    def sweep(self) -> tuple[float, ...]:
        """Update every site, and return the two statistics and the mean width."""
        update = self.update
        n_sites = len(self.update.starts) - 1
        for colour in range(update.period):
            sites = range(colour, n_sites, update.period)
            if update.n_values and self.step % update.gibbs_every == 0:
                self.gibbs(sites)
            for _ in range(update.repeats):
                if update.is_slice:
                    self.slice(sites)
                else:
                    self.metropolis(sites)
        tries = 1 if update.is_slice else n_sites * max(1, update.repeats)
        return *(self.counts / tries), self.widths.mean()


class Conditional:
    """The density of some entries of a position, given the others."""

    def __init__(self, function: Evaluator, position: Floats, entries: Array) -> None:
        self.function = function
        self.position = position.copy()
        self.entries = entries
        self.ndim = len(entries)

    def value_and_gradient(self, x: Floats, rows: Array | None = None) -> tuple[float, Floats]:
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
        index = None if record is None else draw_index(record, taken + 1)
        if plan.conditional is not None:
            conditional = Conditional(plan.conditional, position, plan.entries)
            value, gradient = conditional.value_and_gradient(position[plan.entries])
            own = {"position": position[plan.entries], "gradient": gradient}
            part = state | own | {"log_density": np.array([value])}
            goal = plan.target_accept if is_warming else None
            stats = _nuts.advance(conditional, part, rng, plan.max_tree_depth, goal)
            position[plan.entries] = part["position"]
            if record is not None:
                _nuts.keep(state, stats, record, index)
        reported = [Sites(update, state, rng, step, is_warming).sweep() for update in plan.updates]
        state["log_density"][0] = plan.log_density(position)
        if record is not None and reports is not None and index is not None:
            record.draws[index], log_jacobian = plan.to_user_scale(position)
            record.stats["lp"][index] = state["log_density"][0] - log_jacobian
            reports[index] = np.reshape(reported, (-1, 3))
