"""One run of sequential Monte Carlo (Del Moral, Doucet and Jasra, 2006), a stage at a time.

A population of draws from the prior is carried to the posterior through the densities
prior * likelihood**beta. Each stage raises beta, resamples, and moves the points until they have
forgotten where they were. Once beta is 1, further stages each give a population of draws.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Protocol

import numpy as np

from priory._base.parameters import Layout
from priory._base.types import Floats, State
from priory._inference.chain import restore_generator, store_generator
from priory._inference.clustering import fit_mixture
from priory._inference.evidence import bridge_sampling
from priory._inference.leads import find_leads, with_lost_modes
from priory._inference.mixture import Mixture
from priory._inference.moves import (
    MakeProposal,
    Mixing,
    Population,
    PopulationKernel,
    effective_size,
    first_tuning,
    move_entries,
    next_beta,
    normalised,
    systematic_resample,
)
from priory._inference.tilt import Tilt

STARTING, TEMPERING, SETTLING, WEIGHING, DRAWING = range(5)
_PRIOR_BATCHES = 200  # at most, to find points at which the likelihood is not zero
_FORGOTTEN = 0.3  # the correlation with a stage's start at which it ends
INDEPENDENT_ENOUGH = 0.08  # likewise, between populations of draws
_MOST_SWEEPS = 100  # in a stage of tempering
_MOST_FINAL_SWEEPS = 300  # between populations of draws
# A mode that is light at one temperature may be heavy at the next. So components are given points
# beyond their weight: up to this share of them each, and this in all.
_RESERVE_EACH = 0.15
_RESERVE = 0.4
_LIGHTEST = 1e-9  # the weight below which a component is let go
_WEIGHING_ESS = 50  # effective draws, from which components are weighed by importance sampling
_LEAST_PROPOSED = 0.03  # the share of proposals that is spread evenly over the components
_SAME_WEIGHTS = 0.04  # the change in them, beyond which the points need time to follow


class TemperedModel(Protocol):
    """A prior and a likelihood, over (count, free_ndim) positions on an unconstrained scale."""

    layout: Layout  # of a point on the user's scale
    free_ndim: int
    is_native: bool

    def draw_prior(self, count: int, rng: np.random.Generator) -> Floats:
        """The draws need not be exact, and may hold rows that are not finite."""

    def log_prior(self, positions: Floats) -> Floats:
        """With the Jacobian."""

    @property
    def log_likelihood(self) -> Callable[[Floats], Floats]:
        """A function of positions that pickles."""

    def to_user_scale(self, positions: Floats) -> tuple[Floats, Floats]:
        """Return the points and their log Jacobians."""


def blank_state(ndim: int, rng: np.random.Generator) -> State:
    state = {
        "rng": np.zeros(6, np.uint64),
        "phase": np.full(1, STARTING, np.int64),
        "calls": np.zeros(1, np.int64),
        "nan": np.zeros(1, np.int64),
        "stages": np.zeros((0, 4)),  # beta, and the stage's `Mixing`
        "leads": np.zeros((0, 1 + ndim)),
        "evidence": np.zeros(2),  # its log, and the error of that
        **first_tuning(ndim),
    }
    store_generator(state, rng)
    return state


def beta_of(state: State) -> float:
    return float(state["stages"][-1, 0]) if len(state["stages"]) else 0.0


def last_mixing(state: State) -> Mixing:
    return Mixing(*state["stages"][-1, 1:])


def population_of(state: State) -> Population:
    return Population(*(state[name] for name in Population._fields))


class Stage:
    """Takes a run one stage on. The state that it is given is left as it was."""

    def __init__(
        self,
        problem: TemperedModel,
        log_likelihood: Callable[[Floats], Floats],
        proposal: MakeProposal,
        size: int,
        state: State,
    ) -> None:
        self.problem = problem
        self.log_likelihood = log_likelihood
        self.proposal = proposal
        self.size = size
        self.rng = restore_generator(state)
        self.state = {name: value.copy() for name, value in state.items()}

    def run(self) -> State:
        phases = {  # each returns the phase of the next stage
            STARTING: self._start,
            TEMPERING: self._temper,
            SETTLING: self._settle,
            WEIGHING: self._weigh,
            DRAWING: self._draw,
        }
        take_stage = phases[int(self.state["phase"][0])]
        self.state["phase"][0] = take_stage()
        store_generator(self.state, self.rng)
        return self.state

    def evaluate(self, positions: Floats) -> tuple[Floats, Floats]:
        """The likelihood is not called where the prior is zero."""
        log_priors = self.problem.log_prior(positions)
        is_possible = np.isfinite(log_priors)
        values = np.full(len(positions), -math.inf)
        values[is_possible] = self.log_likelihood(positions[is_possible])
        self.state["calls"] += is_possible.sum()
        self.state["nan"] += np.isnan(values).sum()
        values[np.isnan(values)] = -math.inf
        return np.where(is_possible, log_priors, -math.inf), values

    def _start(self) -> int:
        """Draw the first population from the prior."""
        found: list[Population] = []
        while len(found) < _PRIOR_BATCHES and sum(len(x.base) for x in found) < self.size / 2:
            positions = self.problem.draw_prior(self.size, self.rng)
            batch = Population(positions, *self.evaluate(positions))
            found.append(batch.rows(np.isfinite(batch.tempered)))
        population = Population.joined(found)
        if (count := len(population.base)) < 2 * (self.problem.free_ndim + 2):
            raise ValueError(
                f"the log-likelihood is finite at only {count} of {len(found) * self.size:,} draws "
                "from the prior; check it, or narrow the prior to where it is finite"
            )
        self.state |= population._asdict() | {"log_tilts": np.zeros(count)}
        return TEMPERING

    def _temper(self) -> int:
        """Raise beta, reweigh, resample and move."""
        state = self.state
        population = population_of(self.state)
        old_beta = beta_of(self.state)
        beta = next_beta(population.tempered, old_beta)
        log_gains = (beta - old_beta) * population.tempered
        log_weights = log_gains - state["log_tilts"]
        mixture = self._fitted(normalised(log_gains))

        tilt = Tilt.none(mixture.reweighed(population.positions, normalised(log_weights)), beta)
        if beta < 1:
            least_share = min(_RESERVE_EACH, _RESERVE / len(mixture.weights))
            tilt = tilt.toward_light_components(least_share, _LIGHTEST)

        population = population.rows(
            systematic_resample(log_weights + tilt(population), self.size, self.rng)
        )
        state |= move_entries(tilt.proposal, population.positions, self.rng)
        self._mix(population, beta, _FORGOTTEN, _MOST_SWEEPS, tilt)
        state["log_tilts"] = tilt(population_of(state))
        leads = find_leads(population_of(state), beta, tilt.mixture)
        state["leads"] = np.vstack([state["leads"], leads])
        return TEMPERING if beta < 1 else SETTLING

    def _fitted(self, weights: Floats) -> Mixture:
        state = self.state
        if not len(state["stages"]):
            return fit_mixture(state["positions"], weights, None)
        independence = 1 / (1 + last_mixing(state).correlation)
        return fit_mixture(state["positions"], weights, Mixture.of_state(state), independence)

    def _mix(
        self, population: Population, beta: float, goal: float, most: int, tilt: Tilt | None = None
    ) -> None:
        kernel = PopulationKernel(self.evaluate, self.proposal, self.state, self.rng, beta, tilt)
        population, mixing = kernel.mix(population, goal, most)
        self.state |= population._asdict()
        self.state["stages"] = np.vstack([self.state["stages"], [beta, *mixing]])

    def _settle(self) -> int:
        """Fit the mixture that the rest of the run keeps, and move on from the points it saw.

        If it weighs the modes otherwise than the points do, they move and it is fitted again.
        """
        state = self.state
        fitted = self._fitted(np.ones(self.size))
        mixture = with_lost_modes(fitted, state["leads"], self.evaluate)
        n_leads = len(state["leads"])
        state["leads"] = state["leads"][:0]
        if len(mixture.weights) > 1:
            mixture = self._reweighed(mixture)
        state |= move_entries(mixture, state["positions"], self.rng)
        self._draw()
        before = np.zeros(len(mixture.weights))
        before[: len(fitted.weights)] = fitted.weights
        is_changed = np.abs(mixture.weights - before).sum() / 2 > _SAME_WEIGHTS
        if is_changed:
            self._draw()
        return SETTLING if is_changed and n_leads else WEIGHING

    def _reweighed(self, mixture: Mixture) -> Mixture:
        """Return the mixture with the weights that importance sampling gives its components."""
        even = np.full(len(mixture.weights), 1 / len(mixture.weights))
        proposal = replace(mixture, weights=(mixture.weights + even) / 2)
        points = proposal.draw(self.size, self.rng)
        log_weights = np.add(*self.evaluate(points)) - proposal.log_density(points)
        if not effective_size(log_weights) > _WEIGHING_ESS:
            return mixture
        weights = mixture.reweighed(points, normalised(log_weights)).weights
        return replace(mixture, weights=weights + _LEAST_PROPOSED * (even - weights))

    def _weigh(self) -> int:
        """Estimate the evidence."""
        population = population_of(self.state)
        mixture = Mixture.of_state(self.state)
        correlation = last_mixing(self.state).correlation
        self.state["evidence"][:] = bridge_sampling(
            population, correlation, mixture, self.evaluate, self.rng
        )
        return DRAWING

    def _draw(self) -> int:
        """Move the population at beta = 1, until it is nearly independent of the last."""
        self._mix(population_of(self.state), 1.0, INDEPENDENT_ENOUGH, _MOST_FINAL_SWEEPS)
        return DRAWING
