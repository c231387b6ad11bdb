"""Metropolis-Hastings. Each step draws one exponential, and then its proposal's numbers."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from priory._base.target import Evaluator
from priory._base.types import Array, Floats, State
from priory._core.ziggurat import EDGES
from priory._inference.chain import Record
from priory._inference.moves import EVOLUTION, LOCAL


def normal(rng: np.random.Generator) -> float:
    """Pick a point in a random layer of the ziggurat, until one is under the density."""
    while True:
        word = int(rng.bit_generator.random_raw())
        outer, inner = EDGES[word % 256 :][:2].tolist()
        z = ((word >> 11) - 2**52) * 2**-52 * outer
        if abs(z) < inner:
            return z
        if word % 256 == 0:
            while True:
                beyond = rng.standard_exponential() / inner
                if beyond * beyond < 2 * rng.standard_exponential():
                    return math.copysign(inner + beyond, z)
        low, high = math.exp(-0.5 * outer * outer), math.exp(-0.5 * inner * inner)
        if low + rng.random() * (high - low) < math.exp(-0.5 * z * z):
            return z


def normals(rng: np.random.Generator, count: int) -> Floats:
    return np.array([normal(rng) for _ in range(count)])


def add_point(state: State, name: str, x: Floats) -> None:
    """Update a running mean and scatter by Welford's method."""
    count, mean, scatter = (state[f"{name}_{entry}"] for entry in ("count", "mean", "scatter"))
    count += 1
    deviation, share = x - mean, 1 / count[0]
    mean += share * deviation
    weighted = (1 - share) * deviation
    scatter += np.outer(weighted, deviation) if scatter.ndim == 2 else weighted * deviation


def slot(record: Record, step: int) -> int | None:
    """Return where the draw after this step of a chunk, counted from 1, goes, if it is kept."""
    index, remainder = divmod(step - record.until_first, record.thin)
    return index if index >= 0 and remainder == 0 else None


@dataclass
class Proposal:
    state: State
    rng: np.random.Generator

    def draw(self, x: Floats) -> tuple[Floats, float]:
        """Return a candidate and log q(x | candidate) - log q(candidate | x)."""
        raise NotImplementedError

    def observe(self, accepted: bool) -> None:
        """Learn the fate of the last candidate."""


class FixedWidth(Proposal):
    def draw(self, x: Floats) -> tuple[Floats, float]:
        return x + self.state["width"] * normals(self.rng, len(x)), 0.0


@dataclass
class Custom(Proposal):
    function: Callable[[Floats, np.random.Generator], tuple[Floats, float]]

    def draw(self, x: Floats) -> tuple[Floats, float]:
        return self.function(x.copy(), self.rng)


@dataclass
class Correlated(Proposal):
    """A normal step with the learnt covariance."""

    grow: float = 1.0
    shrink: float = 1.0

    def draw(self, x: Floats) -> tuple[Floats, float]:
        noise = self.state["scale"] * normals(self.rng, len(x))
        return x + noise @ self.state["directions"], 0.0

    def observe(self, accepted: bool) -> None:
        self.state["scale"] *= self.grow if accepted else self.shrink


class Exploring(Correlated):
    """For warm-up: a step along each direction in turn, each with a length of its own."""

    def draw(self, x: Floats) -> tuple[Floats, float]:
        turn = self.state["turn"][0]
        self.move = self.state["lengths"][turn] * normal(self.rng)
        return x + self.move * self.state["directions"][turn], 0.0

    def observe(self, accepted: bool) -> None:
        state, turn = self.state, self.state["turn"][0]
        state["offset"][turn] += self.move * accepted
        state["lengths"][turn] *= self.grow if accepted else self.shrink
        state["turn"][0] = (turn + 1) % len(state["offset"])
        if state["turn"][0] == 0:
            add_point(state, "offset", state["offset"])


class Independent(Correlated):
    """Draws from a Student t (4 degrees of freedom) about the mode; every period, a step walks."""

    def draw(self, x: Floats) -> tuple[Floats, float]:
        state, rng, old = self.state, self.rng, self.state["standard"]
        if state["turn"][0] == 0:
            self.new, log_hastings = old + state["scale"] * normals(rng, len(x)), 0.0
        else:
            chi_squared = 2 * rng.standard_exponential(2).sum()
            self.new = math.sqrt(4 / chi_squared) * normals(rng, len(x))
            log_hastings = (4 + len(x)) / 2 * math.log((4 + self.new @ self.new) / (4 + old @ old))
        return state["centre"] + self.new @ state["directions"], log_hastings

    def observe(self, accepted: bool) -> None:
        state = self.state
        if accepted:
            state["standard"][:] = self.new
        if state["turn"][0] == 0:
            super().observe(accepted)
        else:
            state["jumps"] += accepted
        state["turn"][0] = (state["turn"][0] + 1) % state["period"][0]


class PopulationMoves(Proposal):
    """An independent draw from a mixture, a step about one of its parts, or a difference."""

    def measure(self, x: Floats) -> tuple[float, Floats, Floats]:
        """Return the mixture's log density, x in each component's units, and the parts' chances."""
        state = self.state
        standard = np.einsum("ki,kij->kj", x - state["centres"], state["inverse_roots"])
        squared = np.square(standard).sum(axis=1)
        shapes = -0.5 * squared, -0.5 * (4 + len(x)) * np.log1p(squared / 4)
        terms = (state["log_peaks"] + np.column_stack(shapes)).ravel()
        log_density = float(np.logaddexp.reduce(terms))
        return log_density, standard, np.exp(terms - log_density)

    def choose(self, shares: Floats) -> int:
        return int(np.searchsorted(np.cumsum(shares)[:-1], self.rng.random(), side="right"))

    def evolve(self, x: Floats) -> Floats:
        archive, rng = self.state["archive"], self.rng
        first = int(rng.random() * len(archive))
        second = (first + 1 + int(rng.random() * (len(archive) - 1))) % len(archive)
        length = 1.0
        if rng.random() >= 0.1:
            length = self.state["move_lengths"][EVOLUTION] * math.exp(0.7 * normal(rng))
        return np.asarray(x + length * (archive[first] - archive[second]))

    def draw(self, x: Floats) -> tuple[Floats, float]:
        state, rng = self.state, self.rng
        self.move = self.choose(state["move_shares"])
        if self.move == EVOLUTION:
            return self.evolve(x), 0.0
        log_before, standard, chances = self.measure(x)
        if self.move == LOCAL:
            component, is_student = divmod(self.choose(chances), 2)
            length = state["move_lengths"][LOCAL]
            shape, rate = 2 + len(x) / 2, 2 + standard[component] @ standard[component] / 2
        else:
            component, is_student = divmod(self.choose(state["part_weights"].ravel()), 2)
            length, shape, rate = 1.0, 2.0, 2.0
        stretch = math.sqrt(rate / rng.standard_gamma(shape)) if is_student else 1.0
        z = math.sqrt(1 - length**2) * standard[component] + length * stretch * normals(rng, len(x))
        candidate = state["centres"][component] + z @ state["roots"][component]
        return candidate, log_before - self.measure(candidate)[0]

    def propose(self, points: Floats) -> tuple[Array, ...]:
        """Return, for each row of `points`, a candidate, its Hastings term and its kind of move."""
        rows = [(*self.draw(x), self.move) for x in points]
        return tuple(map(np.array, zip(*rows, strict=True)))


def walk(
    evaluator: Evaluator,
    proposal: Proposal,
    state: State,
    n_steps: int,
    record: Record | None,
    halt: Array,
) -> None:
    """Take `n_steps` steps, updating `state` in place."""
    x, log_density = state["position"], state["log_density"]
    for step in range(1, n_steps + 1):
        if halt[0]:
            return
        log_uniform = -proposal.rng.standard_exponential()
        candidate, log_hastings = proposal.draw(x)
        value = evaluator.log_density(candidate)
        state["nan"] += math.isnan(value)
        accepted = value - log_density[0] + log_hastings > log_uniform  # False for NaN
        if accepted:
            x[:], log_density[0] = candidate, value
            state["accepted"] += 1
        proposal.observe(accepted)
        # After a rejection the current point is recorded again.
        if record is not None and (index := slot(record, step)) is not None:
            record.draws[index], log_jacobian = evaluator.to_user_scale(x)
            record.stats["lp"][index] = log_density[0] - log_jacobian
