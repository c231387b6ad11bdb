"""Moves a population of points by Metropolis-Hastings, with proposals learnt from the population.

Each step is one of three moves, in shares that follow how far each has lately carried the points:

- an independent draw from a mixture that was fitted to the population;
- a local step about one of its components, which leaves the mixture unchanged. This is the
  preconditioned Crank-Nicolson step (Cotter et al., 2013), for a mixture of Student t's;
- differential evolution: a multiple of the difference of two archived points (ter Braak and Vrugt,
  2008). It needs no fit, so it serves where the mixture is poor.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from priory._base.types import Array, Floats, State
from priory._inference.mixture import Mixture

INDEPENDENT, LOCAL, EVOLUTION = range(3)  # as in _core/samplers/population.pxi
_N_MOVES = 3
_ARCHIVED = 512  # points, whose differences evolution draws from
_FIRST_SHARES = 0.8, 0.1, 0.1  # of the three moves, before any is tuned
_LEAST_SHARE = 0.05  # so that each move is still tried, and its reach still measured
_BEST_STEP = 2.38  # sds, over sqrt(ndim), for a normal target (Gelman, Roberts and Gilks, 1996)
_LONGEST_FIRST_LOCAL = 0.9  # a local step of length 1 is an independent draw from its component
_SHORTEST_MOVE = 1e-6
_TRIES_FOR_UNIT_GAIN = 20  # a length is changed by more when its rate comes from more tries
_MOST_GAIN = 2
_BEST_RATE = 0.3  # of acceptance, for the two moves that have a length
_KEPT_ESS_SHARE = (
    0.5  # a step in temperature leaves the population this share of its effective size
)
_LEAST_RISE = 1e-6  # of beta, in one step
_RISE_TOLERANCE = 0.01  # in the log of the rise, at which its bisection ends
_QUANTILE_POINTS = 500  # at most, from which the features get their centres and widths

# From (count, ndim) positions to the two parts of their log density, base + beta * tempered.
Evaluate = Callable[[Floats], tuple[Floats, Floats]]


class PopulationProposal(Protocol):
    """The `PopulationMoves` of a back end."""

    def propose(self, points: Floats) -> tuple[Array, ...]:
        """Return, for each row, a candidate, its log Hastings ratio and its kind of move."""


MakeProposal = Callable[[State, np.random.Generator], PopulationProposal]


class Population(NamedTuple):
    positions: Floats  # (count, ndim)
    base: Floats  # (count,)
    tempered: Floats  # (count,)

    @classmethod
    def joined(cls, parts: Sequence["Population"]) -> "Population":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def rows(self, chosen: Array) -> "Population":
        return Population(*(np.ascontiguousarray(part[chosen]) for part in self))

    def log_density(self, beta: float) -> Floats:
        return self.base + beta * self.tempered


class Mixing(NamedTuple):
    """How a spell of moves went."""

    sweeps: int
    correlation: float  # the largest that is left with the points at its start
    acceptance_rate: float


def first_tuning(ndim: int) -> State:
    """Return each move's share of the steps and its length, before any is tuned."""
    local = min(_LONGEST_FIRST_LOCAL, _BEST_STEP / math.sqrt(ndim))
    evolution = _BEST_STEP / math.sqrt(2 * ndim)  # a difference has twice the variance
    return {"move_shares": np.array(_FIRST_SHARES), "move_lengths": np.array([1, local, evolution])}


def move_entries(mixture: Mixture, positions: Floats, rng: np.random.Generator) -> State:
    """Return what the moves need in a state, apart from their tuning."""
    archive = positions[rng.permutation(len(positions))[:_ARCHIVED]]
    return mixture.entries() | {"archive": archive}


def normalised(log_weights: Floats) -> Floats:
    weights = np.exp(log_weights - log_weights.max())
    return np.asarray(weights / weights.sum())


def effective_size(log_weights: Floats) -> float:
    """Return how many equally weighted points these are worth (Kish, 1965)."""
    return float(1 / np.square(normalised(log_weights)).sum())


def outlier_threshold(values: Floats) -> float:
    """Return the value two sds above the middle, from quantiles that outliers cannot move."""
    middle, high = np.quantile(values, [0.5, 0.84])
    return float(middle + 2 * (high - middle))


def systematic_resample(log_weights: Floats, count: int, rng: np.random.Generator) -> Array:
    """Return the rows that systematic resampling (Kitagawa, 1996) chooses, in order."""
    totals = normalised(log_weights).cumsum()
    return np.searchsorted(totals, (np.arange(count) + rng.random()) * totals[-1] / count, "right")


def next_beta(tempered: Floats, beta: float) -> float:
    """Return the largest power, up to 1, whose weights leave enough of an effective size.

    This is the adaptive tempering of Jasra et al. (2011).
    """
    goal = _KEPT_ESS_SHARE * len(tempered)
    if effective_size((1 - beta) * tempered) >= goal:
        return 1.0
    # Bisect for the log of the rise.
    low = math.log(max(1e-300, _LEAST_RISE * beta))
    high = math.log1p(-beta)
    while high - low > _RISE_TOLERANCE:
        middle = (low + high) / 2
        if effective_size(math.exp(middle) * tempered) >= goal:
            low = middle
        else:
            high = middle
    return beta + math.exp(low)


class _Features:
    """Each coordinate and the log density, squashed so that no tail rules a correlation."""

    def __init__(self, positions: Floats, log_densities: Floats) -> None:
        values = np.column_stack([positions, log_densities])
        some = values[:: 1 + len(values) // _QUANTILE_POINTS]
        low, self.middle, high = np.quantile(some, [0.1, 0.5, 0.9], axis=0)
        self.width = np.where(high > low, high - low, math.inf) / 2
        self.first = self(positions, log_densities)

    def __call__(self, positions: Floats, log_densities: Floats) -> Floats:
        z = (np.column_stack([positions, log_densities]) - self.middle) / self.width
        return np.asarray(z / np.sqrt(1 + z * z))

    def correlation(self, now: Floats) -> float:
        first, now = self.first - self.first.mean(axis=0), now - now.mean(axis=0)
        pairs = (first, now), (first, first), (now, now)
        products = [np.einsum("ij,ij->j", a, b) for a, b in pairs]
        return float(np.nan_to_num(products[0] / np.sqrt(products[1] * products[2])).max())


def _tune(state: State, moves: Array, accepted: Array, jumps: Floats) -> None:
    """Favour the moves that went furthest, and bring their rates of acceptance to the best."""
    tried = np.maximum(np.bincount(moves, minlength=_N_MOVES), 1)
    rates = np.bincount(moves, accepted, _N_MOVES) / tried
    reach = np.bincount(moves, jumps, _N_MOVES) / tried  # the mean squared jump
    gains = np.minimum(tried / _TRIES_FOR_UNIT_GAIN, _MOST_GAIN)
    lengths = state["move_lengths"] * np.exp(gains * (rates - _BEST_RATE))
    lengths[INDEPENDENT] = 1
    state["move_lengths"] = lengths.clip(_SHORTEST_MOVE, 1)
    if reach.any():
        shares = reach**2 / (reach @ reach)
        shares = _LEAST_SHARE + (1 - _N_MOVES * _LEAST_SHARE) * shares
        state["move_shares"] = (state["move_shares"] + shares) / 2


class PopulationKernel(NamedTuple):
    """Sweeps a population with the moves in `state`, whose tuning it replaces as it goes."""

    evaluate: Evaluate
    proposal: MakeProposal
    state: State
    rng: np.random.Generator
    beta: float = 1.0
    log_tilt: Callable[[Population], Floats] | None = None  # a further factor of the density

    def log_density(self, population: Population) -> Floats:
        values = population.log_density(self.beta)
        return values + self.log_tilt(population) if self.log_tilt else values

    def sweep(self, population: Population, values: Floats) -> tuple[Array, Array]:
        """Step each point in place, with its log density in `values`. Return moves and fates."""
        state = self.state | {"position": population.positions[0]}
        candidates, log_hastings, moves = self.proposal(state, self.rng).propose(
            population.positions
        )
        offered = Population(candidates, *self.evaluate(candidates))
        new_values = self.log_density(offered)
        log_uniforms = -self.rng.standard_exponential(len(values))
        accepted = new_values - values + log_hastings > log_uniforms  # False for NaN
        for old, new in zip((*population, values), (*offered, new_values), strict=True):
            old[accepted] = new[accepted]
        return moves, accepted

    def mix(self, population: Population, goal: float, most: int) -> tuple[Population, Mixing]:
        """Sweep until the correlation with the start is below `goal`, or `most` times."""
        population = Population(*(part.copy() for part in population))
        values = self.log_density(population)
        features = _Features(population.positions, values)
        before = features.first
        rates = []
        # The largest of many correlations is this far above zero by chance.
        chance = math.sqrt(2 * math.log(before.shape[1]) / len(before))
        while True:
            moves, accepted = self.sweep(population, values)
            now = features(population.positions, values)
            _tune(self.state, moves, accepted, np.square(now - before).sum(axis=1))
            before = now
            correlation = max(0.0, features.correlation(now) - chance)
            rates.append(accepted.mean())
            if correlation < goal or len(rates) >= most:
                return population, Mixing(len(rates), correlation, float(np.mean(rates)))
