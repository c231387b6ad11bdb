"""The No-U-Turn sampler (Hoffman and Gelman, 2014), recursively.

The draw is chosen by multinomial sampling, and the test for a U-turn uses the sum of the momenta
(Betancourt, 2017). After warm-up a rough step is taken again in parts, as in WALNUTS (Bou-Rabee,
Carpenter, Kleppe and Liu, 2025).

A transition draws the momentum's normals; then a uniform for each doubling's direction, and an
exponential for each merge. Momenta are in the metric's coordinates, where they are standard normal.
"""

import math
from typing import NamedTuple

import numpy as np

from priory._base.target import Evaluator
from priory._base.types import Array, Floats, State
from priory._inference.chain import Record
from priory._inference.metric import current_rank
from priory.reference._metropolis import draw_index, update_moments

# _core/samplers/trajectory.pxi has the same constants.
DIVERGENCE = 1000  # the rise in energy that counts as one, as in Hoffman and Gelman
ROUGH_STEP = 3  # the change in energy from which a step is refined
MOST_PARTS = 64  # of a refined step
WILD_STEPS = 10  # the first of a dual averaging, whose divergences say nothing of the target
T0, GAMMA, KAPPA = 10, 0.05, 0.75  # of dual averaging, with Hoffman and Gelman's names and values


class Point(NamedTuple):
    position: Floats
    momentum: Floats
    log_density: float
    gradient: Floats
    index_in_trajectory: int = 0  # how many steps it lies after the start

    @property
    def energy(self) -> float:
        energy = 0.5 * float(self.momentum @ self.momentum) - self.log_density
        return math.inf if math.isnan(energy) else energy


class Tree(NamedTuple):
    """A stretch of trajectory, in the order in which it was integrated."""

    first: Point
    last: Point
    momentum_sum: Floats
    draw: Point
    log_weight: float


def is_turning(old: Tree, new: Tree) -> bool:
    """Test the two together, and each with the neighbouring point of the other."""
    stretches = [
        (old.first, new.last, old.momentum_sum + new.momentum_sum),
        (old.first, new.first, old.momentum_sum + new.first.momentum),
        (old.last, new.last, old.last.momentum + new.momentum_sum),
    ]
    return not all(a.momentum @ total > 0 and b.momentum @ total > 0 for a, b, total in stretches)


class Transition:
    """One trajectory from the state's position."""

    def __init__(
        self, evaluator: Evaluator, state: State, rng: np.random.Generator, refines: bool
    ) -> None:
        self.evaluator = evaluator
        self.state = state
        self.rng = rng
        self.refines = refines
        momentum = rng.standard_normal(evaluator.ndim)
        self.start = Point(state["position"], momentum, state["log_density"][0], state["gradient"])
        self.n_steps = 0
        self.depth = 0
        self.acceptance_sum = 0.0
        self.diverging = False
        self.largest_error = 0.0
        self.step_size = float(state["step_size"][0])

    def rotate(self, vector: Floats) -> Floats:
        """Apply the part of the metric's factor that is not diagonal. It is symmetric."""
        state = self.state
        if state["rotated"][0]:
            return np.asarray(state["rotation"] @ vector)
        if rank := current_rank(state):
            axes = state["axes"][:rank]
            return np.asarray(vector + (state["excess"][:rank] * (axes @ vector)) @ axes)
        return vector

    def leapfrog(self, point: Point, step: float) -> Point:
        scales = self.state["scales"]
        momentum = point.momentum + 0.5 * step * self.rotate(scales * point.gradient)
        position = point.position + step * scales * self.rotate(momentum)
        value, gradient = self.evaluator.value_and_gradient(position)
        if math.isnan(value):
            self.state["nan"] += 1
        momentum = momentum + 0.5 * step * self.rotate(scales * gradient)
        return Point(position, momentum, value, gradient)

    def refined(self, start: Point, time: float, most_parts: int) -> tuple[Point, int]:
        """Return the end of a step in the fewest of 1, 2, 4... parts that keep it smooth."""
        n_parts = 1
        while True:
            end = start
            for _ in range(n_parts):
                end = self.leapfrog(end, time / n_parts)
                if not end.log_density > -math.inf:
                    break
            has_left = n_parts == 1 and end.log_density == -math.inf
            if abs(end.energy - start.energy) <= ROUGH_STEP or has_left or n_parts == most_parts:
                return end, n_parts
            n_parts *= 2

    def take_step(self, start: Point, step: float) -> tuple[Point, bool]:
        """Return the next point, and whether a step back from it would be refined as far."""
        end, n_parts = self.refined(start, step, MOST_PARTS if self.refines else 1)
        is_reversible = True
        if n_parts > 1 and end.energy < math.inf:
            is_reversible = self.refined(end, -step, n_parts)[1] == n_parts
        index = start.index_in_trajectory + (1 if step > 0 else -1)
        return end._replace(index_in_trajectory=index), is_reversible

    def merge(self, old: Tree, new: Tree, favour_new: bool) -> Tree:
        """Join two stretches, and choose between their draws by their weights.

        With `favour_new` this is biased progressive sampling, which moves further from the start.
        """
        log_weight = float(np.logaddexp(old.log_weight, new.log_weight))
        log_chance = new.log_weight - (old.log_weight if favour_new else log_weight)
        draw = new.draw if log_chance > -self.rng.standard_exponential() else old.draw
        return Tree(old.first, new.last, old.momentum_sum + new.momentum_sum, draw, log_weight)

    def build(self, end: Point, depth: int, step: float) -> Tree | None:
        """Return the 2**depth points after `end`, or None if they turn back or diverge."""
        if depth == 0:
            point, is_reversible = self.take_step(end, step)
            log_weight = self.start.energy - point.energy
            self.n_steps += 1
            self.acceptance_sum += math.exp(min(0.0, log_weight))
            self.largest_error = max(self.largest_error, -log_weight, key=abs)
            self.diverging = log_weight < -DIVERGENCE
            if self.diverging or not is_reversible:
                return None
            return Tree(point, point, point.momentum, point, log_weight)
        if (old := self.build(end, depth - 1, step)) is None:
            return None
        if (new := self.build(old.last, depth - 1, step)) is None:
            return None
        merged = self.merge(old, new, favour_new=False)
        return None if is_turning(old, new) else merged

    def run(self, max_depth: int) -> Point:
        """Double the trajectory until it turns back, and return the point chosen from it."""
        tree = Tree(self.start, self.start, self.start.momentum, self.start, 0.0)
        sign = 1
        while self.depth < max_depth:
            direction = 1 if self.rng.random() < 0.5 else -1
            if direction != sign:  # the tree grows at its `last` end, so turn it round
                tree = tree._replace(first=tree.last, last=tree.first)
                sign = direction
            new = self.build(tree.last, self.depth, sign * self.step_size)
            if new is None:
                break
            self.depth += 1
            old = tree
            tree = self.merge(old, new, favour_new=True)
            if is_turning(old, new):
                break
        return tree.draw


def adapt_step_size(state: State, shortfall: float) -> None:
    """Dual averaging (Hoffman and Gelman, 2014)."""
    count, anchor, mean_error, mean_log_step = state["averaging"]
    count += 1
    mean_error += (shortfall - mean_error) / (count + T0)
    log_step = anchor - mean_error * math.sqrt(count) / GAMMA
    mean_log_step += (log_step - mean_log_step) * count**-KAPPA
    state["averaging"][:] = count, anchor, mean_error, mean_log_step
    state["step_size"][0] = np.exp(log_step)


def advance(
    evaluator: Evaluator,
    state: State,
    rng: np.random.Generator,
    max_depth: int,
    target_accept: float | None,
) -> dict[str, float]:
    """Move the state on by one trajectory, and return its statistics.

    `target_accept` is None after warm-up.
    """
    refines = "roughness" in state and target_accept is None
    transition = Transition(evaluator, state, rng, refines)
    initial_energy = transition.start.energy
    draw = transition.run(max_depth)
    state["position"][:] = draw.position
    state["gradient"][:] = draw.gradient
    state["log_density"][0] = draw.log_density
    acceptance = transition.acceptance_sum / transition.n_steps
    if target_accept is not None:
        if transition.diverging and "roughness" in state and state["averaging"][0] >= WILD_STEPS:
            state["roughness"][0] += 1
        adapt_step_size(state, target_accept - acceptance)
        if (ring := state.get("recent")) is not None:
            ring[state["position_count"][0] % len(ring)] = draw.position, draw.gradient
        update_moments(state, "position", draw.position)
        update_moments(state, "gradient", draw.gradient)
    return {
        "energy": draw.energy,
        "acceptance_rate": acceptance,
        "n_steps": transition.n_steps,
        "tree_depth": transition.depth,
        "diverging": transition.diverging,
        "energy_error": draw.energy - initial_energy,
        "max_energy_error": transition.largest_error,
        "index_in_trajectory": draw.index_in_trajectory,
        "step_size": transition.step_size,
    }


def keep(state: State, stats: dict[str, float], record: Record, index: int | None) -> None:
    """Record a trajectory, if its draw is kept. A divergence waits for the next that is."""
    if stats["diverging"]:
        state["diverged"][0] = 1
    if index is not None:
        for name in stats.keys() & record.stats.keys():
            record.stats[name][index] = stats[name]
        record.stats["diverging"][index] = state["diverged"][0]
        state["diverged"][0] = 0


def nuts_transitions(
    evaluator: Evaluator,
    state: State,
    rng: np.random.Generator,
    n_steps: int,
    max_depth: int,
    target_accept: float | None,
    record: Record | None,
    halt: Array,
) -> None:
    """Make `n_steps` transitions, updating `state` in place; with a `target_accept`, adapt."""
    for step in range(1, n_steps + 1):
        if halt[0]:
            return
        stats = advance(evaluator, state, rng, max_depth, target_accept)
        if record is None:
            continue
        index = draw_index(record, step)
        keep(state, stats, record, index)
        if index is not None:
            record.draws[index], log_jacobian = evaluator.to_user_scale(state["position"])
            record.stats["lp"][index] = state["log_density"][0] - log_jacobian
