"""Metropolis-Hastings (Metropolis et al., 1953; Hastings, 1970), and its proposals.

Each step draws one exponential, and then its proposal's numbers.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from priory._base.target import Evaluator
from priory._base.types import Array, Floats, State
from priory._core.samplers.ziggurat import EDGES
from priory._inference.chain import Record
from priory._inference.moves import EVOLUTION, LOCAL

N_LAYERS = 256  # of the ziggurat
DF = 4  # of every Student t here. A chi-squared of 4 is twice the sum of two exponentials.
# _core/samplers/population.pxi has the same two.
FULL_JUMP_SHARE = 0.1  # of differential-evolution moves, which can then change modes
LOG_LENGTH_SD = 0.7  # the others vary in length, to suit narrow places and wide


def normal(rng: np.random.Generator) -> float:
    """Pick a point in a random layer of the ziggurat, until one is under the density.

    The method is Marsaglia and Tsang's (2000). Layer 0 also holds the tail.
    """
    while True:
        word = int(rng.bit_generator.random_raw())
        layer = word % N_LAYERS
        outer, inner = EDGES[layer : layer + 2].tolist()
        uniform = ((word >> 11) - 2**52) * 2**-52  # from -1 to 1, out of the top 53 bits
        z = uniform * outer
        if abs(z) < inner:
            return z
        if layer == 0:
            while True:
                beyond = rng.standard_exponential() / inner
                if beyond * beyond < 2 * rng.standard_exponential():
                    return math.copysign(inner + beyond, z)
        low, high = math.exp(-0.5 * outer * outer), math.exp(-0.5 * inner * inner)
        if low + rng.random() * (high - low) < math.exp(-0.5 * z * z):
            return z


def normals(rng: np.random.Generator, count: int) -> Floats:
    return np.array([normal(rng) for _ in range(count)])


def update_moments(state: State, name: str, x: Floats) -> None:
    """Update a running mean and scatter by Welford's (1962) method."""
    count, mean, scatter = (state[f"{name}_{entry}"] for entry in ("count", "mean", "scatter"))
    count += 1
    deviation = x - mean
    share = 1 / count[0]
    mean += share * deviation
    weighted = (1 - share) * deviation
    scatter += np.outer(weighted, deviation) if scatter.ndim == 2 else weighted * deviation


def draw_index(record: Record, step: int) -> int | None:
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
    """A normal step with a given standard deviation in each coordinate."""

    def draw(self, x: Floats) -> tuple[Floats, float]:
        return x + self.state["width"] * normals(self.rng, len(x)), 0.0


@dataclass
class Custom(Proposal):
    """The user's own."""

    function: Callable[[Floats, np.random.Generator], tuple[Floats, float]]

    def draw(self, x: Floats) -> tuple[Floats, float]:
        return self.function(x.copy(), self.rng)


@dataclass
class Correlated(Proposal):
    """A normal step with the learnt covariance. In warm-up its scale grows and shrinks."""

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
        state = self.state
        turn = self.state["turn"][0]
        if accepted:
            state["offset"][turn] += self.move
        state["lengths"][turn] *= self.grow if accepted else self.shrink
        state["turn"][0] = (turn + 1) % len(state["offset"])
        if state["turn"][0] == 0:
            update_moments(state, "offset", state["offset"])


class Independent(Correlated):
    """Independent draws from a Student t about the mode, with a random-walk step in each period."""

    def draw(self, x: Floats) -> tuple[Floats, float]:
        state = self.state
        rng = self.rng
        old = self.state["standard"]
        if state["turn"][0] == 0:
            self.new = old + state["scale"] * normals(rng, len(x))
            log_hastings = 0.0
        else:
            chi_squared = 2 * rng.standard_exponential(2).sum()
            self.new = math.sqrt(DF / chi_squared) * normals(rng, len(x))
            ratio = (DF + self.new @ self.new) / (DF + old @ old)
            log_hastings = (DF + len(x)) / 2 * math.log(ratio)
        return state["centre"] + self.new @ state["directions"], log_hastings

    def observe(self, accepted: bool) -> None:
        state = self.state
        if accepted:
            state["standard"][:] = self.new
        if state["turn"][0] == 0:
            super().observe(accepted)
        elif accepted:
            state["jumps"] += 1
        state["turn"][0] = (state["turn"][0] + 1) % state["period"][0]


class PopulationMoves(Proposal):
    """An independent draw from a mixture, a step about one of its parts, or a difference."""

    def measure(self, x: Floats) -> tuple[float, Floats, Floats]:
        """Return the mixture's log density, x in each component's units, and the parts' chances."""
        state = self.state
        standard = np.einsum("ki,kij->kj", x - state["centres"], state["inverse_roots"])
        squared = np.square(standard).sum(axis=1)
        shapes = -0.5 * squared, -0.5 * (DF + len(x)) * np.log1p(squared / DF)
        terms = (state["log_peaks"] + np.column_stack(shapes)).ravel()
        log_density = float(np.logaddexp.reduce(terms))
        return log_density, standard, np.exp(terms - log_density)

    def choose(self, shares: Floats) -> int:
        return int(np.searchsorted(np.cumsum(shares)[:-1], self.rng.random(), side="right"))

    def evolve(self, x: Floats) -> Floats:
        """Add a multiple of the difference of two archived points (ter Braak and Vrugt, 2008)."""
        archive = self.state["archive"]
        rng = self.rng
        first = int(rng.random() * len(archive))
        second = (first + 1 + int(rng.random() * (len(archive) - 1))) % len(archive)
        length = 1.0
        if rng.random() >= FULL_JUMP_SHARE:
            length = self.state["move_lengths"][EVOLUTION] * math.exp(LOG_LENGTH_SD * normal(rng))
        return np.asarray(x + length * (archive[first] - archive[second]))

    def draw(self, x: Floats) -> tuple[Floats, float]:
        state = self.state
        rng = self.rng
        self.move = self.choose(state["move_shares"])
        if self.move == EVOLUTION:
            return self.evolve(x), 0.0
        log_before, standard, chances = self.measure(x)
        # A Student t is a normal whose precision is a gamma variable, of this shape and rate.
        if self.move == LOCAL:  # preconditioned Crank-Nicolson (Cotter et al., 2013)
            component, is_student = divmod(self.choose(chances), 2)
            length = state["move_lengths"][LOCAL]
            shape, rate = (
                DF / 2 + len(x) / 2,
                DF / 2 + standard[component] @ standard[component] / 2,
            )
        else:
            component, is_student = divmod(self.choose(state["part_weights"].ravel()), 2)
            length = 1.0
            shape = DF / 2
            rate = DF / 2
        stretch = math.sqrt(rate / rng.standard_gamma(shape)) if is_student else 1.0
        z = math.sqrt(1 - length**2) * standard[component] + length * stretch * normals(rng, len(x))
        candidate = state["centres"][component] + z @ state["roots"][component]
        return candidate, log_before - self.measure(candidate)[0]

    def propose(self, points: Floats) -> tuple[Array, ...]:
        """Return, for each row of `points`, a candidate, its Hastings term and its kind of move."""
        rows = [(*self.draw(x), self.move) for x in points]
        return tuple(map(np.array, zip(*rows, strict=True)))


def metropolis_steps(
    evaluator: Evaluator,
    proposal: Proposal,
    state: State,
    n_steps: int,
    record: Record | None,
    halt: Array,
) -> None:
    """Take `n_steps` steps, updating `state` in place."""
    x = state["position"]
    log_density = state["log_density"]
    for step in range(1, n_steps + 1):
        if halt[0]:
            return
        log_uniform = -proposal.rng.standard_exponential()
        candidate, log_hastings = proposal.draw(x)
        value = evaluator.log_density(candidate)
        if math.isnan(value):
            state["nan"] += 1
        accepted = value - log_density[0] + log_hastings > log_uniform  # False for NaN
        if accepted:
            x[:] = candidate
            log_density[0] = value
            state["accepted"] += 1
        proposal.observe(accepted)
        # After a rejection the current point is recorded again.
        if record is not None and (index := draw_index(record, step)) is not None:
            record.draws[index], log_jacobian = evaluator.to_user_scale(x)
            record.stats["lp"][index] = log_density[0] - log_jacobian
