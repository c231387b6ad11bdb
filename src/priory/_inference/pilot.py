"""Learns proposals for a target with no gradient: Laplace's if it fits, or else a population's."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from priory._base.target import Evaluator, Target
from priory._base.types import Floats, State
from priory._core.target import log_densities
from priory._inference.chain import check_spread
from priory._inference.clustering import fit_mixture
from priory._inference.differences import NoDifferencesError, differenced_hessian, widths
from priory._inference.laplace import VALUE_HESSIAN_ERROR, covariance_root
from priory._inference.mixture import Mixture, log_sum_exp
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
from priory._inference.optimize import ascend_from
from priory._inference.rescue import shrink_toward_centre
from priory._inference.tilt import Tilt

_ROUGH_MODE = 0.01  # the rise in log density at which a climb ends
_CLIMB_ITERATIONS = 2400  # at most
_HALVINGS = 50  # of a step from a mode, which take it to about the rounding of float64
_SAME_MODE = 1.0  # the squared distance, in sds, within which two climbs found one mode
_LEAST_MODE_SHARE = 0.2  # of an equal share, since Laplace's method may misjudge a mode's mass
_NEGLIGIBLE_MODE = 25  # the log of the factor by which its mass is below the largest
_GOOD_FIT = 0.6  # the share of their number that draws of the Laplace proposal must be worth
_FITTING_SHARES = 0.9, 0.05, 0.05  # of the three moves if so: nearly all are independent draws
_LEAST_POINTS = 300  # in the population
_POINTS_PER_PARAMETER = 30
_FORGOTTEN = 0.3  # the correlation with its start at which a round of moves ends
_MOST_SWEEPS = 30  # in a round
_FIRST_BATCHES = 20  # that may miss the support, before the first proposal is narrowed
_NARROWING = 10  # the factor by which it then is
_MOST_STAGES = 200  # of tempering

# A round of spreading.
_FRONTIER_SWEEPS = 3  # and half as many more as there are parameters
_MOST_ROUNDS = 50
_POOLED_ROUNDS = 6  # at most, whose points the mixture is fitted to
_POOLED_INDEPENDENCE = 0.4  # of an independent point, since each round remembers the last
_RESERVE = 0.7  # the share of points that is spread evenly over the components
_LIGHTEST = 1e-5  # the weight below which a component gets none of those
_SCOUT_TAILS = 0.9  # the share of scouts that come from the Student t parts
# Scouts spread over this many times a component's volume, and at least this many of its widths. A
# smaller volume left more of the tails of Rosenbrock's banana unfound, and took more calls.
_SCOUTED_VOLUME = 30
_LEAST_REACH = 1.3
_OUTLYING = 0.3  # the log ratio to the mixture, beyond its usual range, at which the tilt starts
_FRONTIER = 0.4  # the most points that it adds, as a share of the others
_MISSED = 1.0  # the log ratio beyond that, at which a place counts as missed
_CALM = 0.005  # the spreading ends when so little of the mass is missed,
_CALM_ROUNDS = 3  # so often in a row
_DRIFT = 3.0  # in standard errors, beyond which the population is still spreading
_DRIFT_MARGIN = 0.5  # above the largest error that chance gives, where that is more

_THINNED_CORRELATION = 0.2  # between a chain's kept draws, which sets its thinning
_USUAL_DRAWS = 4000  # of `sample`, over all its chains


class Pilot(NamedTuple):
    """What the chains start with."""

    entries: State  # of their moves
    positions: Floats  # (count, ndim), spread as the target is
    thin: int
    laplace_fits: bool
    n_nan: int


def free_log_densities(target: Target, positions: Floats) -> Floats:
    return log_densities(target._free_evaluator(), positions)


def _reach(evaluator: Evaluator, mode: Floats, axis: int) -> float:
    """Return how far one coordinate can go, in its better direction, for a fall of a half."""
    lowest = evaluator.log_density(mode) - 0.5
    unit = np.eye(1, len(mode), axis)[0]
    for step in max(1.0, abs(mode[axis])) * 0.5 ** np.arange(_HALVINGS):
        if any(evaluator.log_density(mode + side * step * unit) > lowest for side in (1, -1)):
            return float(step)
    return 0.0


def _root_at(target: Target, mode: Floats) -> Floats:
    """Return the root of the Laplace covariance, or of a diagonal one where there is none."""
    evaluator = target._free_evaluator()
    try:
        root = covariance_root(-differenced_hessian(target, evaluator, mode), VALUE_HESSIAN_ERROR)
    except NoDifferencesError:  # the mode is at the edge of the support
        root = None
    if root is not None:
        return root
    # Against a wall, a width that is probed on both sides is only the gap to the wall.
    reaches = [_reach(evaluator, mode, axis) for axis in range(len(mode))]
    return np.diag(np.maximum(widths(target, evaluator, mode), reaches))


def laplace_mixture(target: Target, starts: Sequence[Floats]) -> Mixture:
    """Return a Gaussian at each mode that a climb from one of the starts finds."""
    evaluator = target._free_evaluator()
    starts = [shrink_toward_centre(evaluator, start, target._centre) for start in starts]
    climbs = [ascend_from(target, x, True, 1, _ROUGH_MODE, _CLIMB_ITERATIONS) for x in starts]
    modes: list[tuple[Floats, Floats, float]] = []
    for x, history, _ in sorted(climbs, key=lambda climb: -climb.history[-1]):
        offsets = (np.linalg.solve(root.T, x - centre) for centre, root, _ in modes)
        if all(z @ z > _SAME_MODE for z in offsets):
            root = _root_at(target, x)
            modes.append((x, root, history[-1] + np.log(root.diagonal()).sum()))
    centres, roots, log_masses = map(np.array, zip(*modes, strict=True))
    check_spread(roots)
    is_kept = log_masses > log_masses.max() - _NEGLIGIBLE_MODE - len(x)
    weights = np.maximum(normalised(log_masses[is_kept]), _LEAST_MODE_SHARE / is_kept.sum())
    return Mixture(weights / weights.sum(), centres[is_kept], roots[is_kept])


class Exploration:
    """A population that is tempered from a first proposal to the target, and spreads over it."""

    def __init__(
        self,
        log_density: Callable[[Floats], Floats],
        first: Mixture,
        proposal: MakeProposal,
        rng: np.random.Generator,
        tick: Callable[[], None],
    ) -> None:
        self.log_density = log_density
        self.first = first
        self.proposal = proposal
        self.rng = rng
        self.ndim = first.centres.shape[1]
        self.tick = tick
        self.n_nan = 0
        self.n_calls = 0
        self.size = _LEAST_POINTS + _POINTS_PER_PARAMETER * self.ndim
        self.state = first_tuning(self.ndim)

    def evaluate(self, positions: Floats) -> tuple[Floats, Floats]:
        values = self.log_density(positions)
        base = self.first.log_density(positions)
        self.n_calls += len(values)
        self.n_nan += int(np.isnan(values).sum())
        return base, np.where(np.isnan(values), -math.inf, values - base)

    def run(self) -> Pilot:
        population, n_drawn = self._first_population()
        weights = normalised(population.tempered)
        fitted = self.first.with_best_tails(population.positions, weights)
        # The mean of density / proposal over the target is the proposal's loss of effective size.
        log_ratios = population.log_density(1) - fitted.log_density(population.positions)
        loss = weights @ np.exp(log_ratios - population.tempered.max())
        loss /= np.exp(population.tempered - population.tempered.max()).sum() / n_drawn
        if 1 / loss > _GOOD_FIT and effective_size(population.tempered) > _GOOD_FIT * self.size / 2:
            population = population.rows(
                systematic_resample(population.tempered, self.size, self.rng)
            )
            self.state["move_shares"] = np.array(_FITTING_SHARES)
            return self._finished(population, fitted, laplace_fits=True)
        population, mixture = self._tempered(population)
        population, mixture = self._spread(population, mixture)
        return self._finished(population, mixture, laplace_fits=False)

    def _first_population(self) -> tuple[Population, int]:
        """Return the first proposal's draws that lie in the support, and how many were made."""
        found: list[Population] = []
        while sum(len(x.base) for x in found) < self.size / 2:
            if len(found) >= _FIRST_BATCHES:  # the support is far narrower than the proposal
                self.first = replace(self.first, roots=self.first.roots / _NARROWING)
                found = []
                check_spread(1 / self.first.roots.diagonal(axis1=1, axis2=2))
            positions = self.first.draw(self.size, self.rng)
            batch = Population(positions, *self.evaluate(positions))
            found.append(batch.rows(np.isfinite(batch.tempered)))
        return Population.joined(found), len(found) * self.size

    def _mixed(
        self,
        population: Population,
        mixture: Mixture,
        goal: float,
        beta: float,
        tilt: Tilt | None = None,
    ) -> tuple[Population, Mixing]:
        check_spread(population.positions)
        self.state |= move_entries(mixture, population.positions, self.rng)
        self.tick()
        kernel = PopulationKernel(self.evaluate, self.proposal, self.state, self.rng, beta, tilt)
        # The frontier's points are held there by the tilt, so more sweeps would not free them.
        most = _FRONTIER_SWEEPS + self.ndim // 2 if tilt else _MOST_SWEEPS
        return kernel.mix(population, goal, most)

    def _tempered(self, population: Population) -> tuple[Population, Mixture]:
        beta = 0.0
        mixture = self.first
        for stage in range(1, _MOST_STAGES + 1):
            old = beta
            beta = next_beta(population.tempered, beta) if stage < _MOST_STAGES else 1.0
            log_weights = (beta - old) * population.tempered
            mixture = fit_mixture(population.positions, normalised(log_weights), mixture)
            population = population.rows(systematic_resample(log_weights, self.size, self.rng))
            population, _ = self._mixed(population, mixture, _FORGOTTEN, beta)
            if beta == 1:
                break
        return population, mixture

    def _spread(self, population: Population, mixture: Mixture) -> tuple[Population, Mixture]:
        """Refit and move until the points stop spreading, and the mixture misses little.

        The points are tilted toward what it does miss, which drives them to the target's corners.
        """
        pooled = [population.positions]
        rounds = [population]
        log_tilts = np.zeros(self.size)
        n_calm = 0
        while True:
            n_pooled = min(_POOLED_ROUNDS, len(pooled) // 2 + 1)  # the later half
            positions = np.concatenate(pooled[-n_pooled:])
            mixture = fit_mixture(positions, np.ones(len(positions)), mixture, _POOLED_INDEPENDENCE)
            weights = normalised(-log_tilts)
            tilt = Tilt.none(mixture.reweighed(population.positions, weights), 1.0)
            tilt = tilt.toward_light_components(_RESERVE / len(mixture.weights), _LIGHTEST)
            if n_calm >= _CALM_ROUNDS or len(rounds) >= _MOST_ROUNDS:
                return rounds[-1], tilt.proposal

            scouts, log_weights = self._scouts(mixture)
            joined = Population.joined([population, scouts])
            weights = np.concatenate([weights, normalised(log_weights)]) / 2
            tilt = tilt.toward_outliers(population, joined, weights, _OUTLYING, _FRONTIER)
            missed = weights @ (tilt.excess(joined) > _MISSED)
            population = joined.rows(
                systematic_resample(np.log(weights) + tilt(joined), self.size, self.rng)
            )
            population, _ = self._mixed(population, tilt.proposal, _FORGOTTEN, 1.0, tilt)

            log_tilts = tilt(population)
            pooled.append(population.positions)
            rounds.append(population.rows(systematic_resample(-log_tilts, self.size, self.rng)))
            n_calm = n_calm + 1 if missed < _CALM and not _drifts(rounds) else 0

    def _scouts(self, mixture: Mixture) -> tuple[Population, Floats]:
        """Return draws that reach beyond the mixture, and their log importance weights.

        A move finds a missed place as often as a draw does, but gives it no more than one point.
        """
        count = len(mixture.weights)
        even = np.full(count, 1 / count)
        reach = max(_LEAST_REACH, _SCOUTED_VOLUME ** (1 / self.ndim))
        wide = Mixture(even, mixture.centres, reach * mixture.roots, _SCOUT_TAILS)
        positions = wide.draw(self.size, self.rng)
        scouts = Population(positions, *self.evaluate(positions))
        log_weights = scouts.log_density(1) - wide.log_density(positions)
        # No few of them may take over the population (Ionides, 2008).
        cap = log_sum_exp(log_weights) - 0.5 * math.log(self.size)
        return scouts, np.minimum(log_weights, cap)

    def _finished(self, population: Population, mixture: Mixture, laplace_fits: bool) -> Pilot:
        population, mixing = self._mixed(population, mixture, _THINNED_CORRELATION, 1.0)
        thin = mixing.sweeps
        if not laplace_fits:
            # Rare visits to a hard target's tails last longer than its correlation shows. So its
            # chains take at least as many steps as the pilot did.
            thin = max(thin, self.n_calls // _USUAL_DRAWS)
        return Pilot(self.state, population.positions, thin, laplace_fits, self.n_nan)


def _drifts(rounds: Sequence[Population]) -> bool:
    """Whether the last population differs from the one halfway, in place, spread or density."""
    pair = rounds[(len(rounds) - 1) // 2], rounds[-1]
    values = np.array([np.column_stack([x.positions, x.log_density(1)]) for x in pair])
    values = np.concatenate([values, np.abs(values - np.median(values[0], axis=0))], axis=2)
    errors = np.sqrt(values.var(axis=1).sum(axis=0) / values.shape[1])
    limit = max(_DRIFT, _DRIFT_MARGIN + math.sqrt(2 * math.log(values.shape[2])))
    return bool((np.abs(np.diff(values.mean(axis=1), axis=0)) > limit * errors).any())
