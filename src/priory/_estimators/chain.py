"""The sampler of the estimators: Hamiltonian trajectories between Gibbs updates of the prior.

This is the scheme of Neal (1996). The metric and the step size adapt in warm-up, and not after.
"""

import math
from dataclasses import dataclass
from typing import ClassVar, cast

import numpy as np

from priory._base.target import Evaluator, Target
from priory._base.types import Array, Floats, State
from priory._core.dispatch import kernel
from priory._estimators.metric import Metric
from priory._estimators.protocols import Dynamics, Likelihood
from priory._estimators.recipe import RECIPE, Schedule
from priory._estimators.starts import Start
from priory._inference.chain import Record, Sampler

# Of the step size: no orbit resonates, and a stiffer place can still be left (Neal, 2011).
_JITTER = 0.5, 1.2

# These were tuned on benchmarks/validation.py.
_FIRST_STEP_SIZE = 0.05
_GAIN_DECAY = 3  # the step size adapts with a gain of 1 / sqrt(1 + step / this)
_AVERAGING_RATE = 0.2  # the newest log step size's share in the mean that warm-up ends with
_TAILS_PERIOD = 2  # steps between Gibbs updates of the degrees of freedom


@dataclass(frozen=True)
class NetworkChain(Sampler):
    """A kept step records `schedule.draws_per_step` draws."""

    metric: Metric
    schedule: Schedule
    tails: list[Floats]  # the offsets of the outputs that the chain may choose among
    initial_scale: float  # of the starting weights, as a share of the prior's spread
    past_draws: Floats | None = None  # of a fit that this chain continues

    name = "fit"
    stats: ClassVar = {"tails": np.int64, "acceptance_rate": np.float64}

    @property
    def is_fresh(self) -> bool:
        return self.past_draws is None

    def blank_state(self) -> State:
        return {
            **super().blank_state(),
            **self.metric.blank_entries(),
            "precisions": self.metric.prior.guess.copy(),
            "offsets": self.metric.family.offsets.copy(),
            "tails": np.zeros(1, np.int64),
            "step_size": np.full(1, _FIRST_STEP_SIZE),
            "mean_log_step": np.zeros(1),
        }

    def begin(self, state: State, evaluator: Evaluator) -> None:
        state["mean_log_step"][:] = np.log(state["step_size"])

    def evaluator(self, target: Target) -> Evaluator:
        return target._evaluator()

    def move(
        self,
        evaluator: Evaluator,
        state: State,
        rng: np.random.Generator,
        n_steps: int,
        record: Record | None,
        halt: Array,
    ) -> None:
        likelihood = cast(Likelihood, evaluator)
        likelihood.offsets[:] = state["offsets"]
        first = int(state["step"][0])
        dynamics: Dynamics | None = None
        kept = 0
        for step in range(first, first + n_steps):
            if step == 0 and self.is_fresh:
                self._start(likelihood, state, rng, halt)
            if halt[0]:
                return
            if self._metric_is_due(step):
                self._update_metric(state, step, rng)
                dynamics = None
            if dynamics is None:
                bases = self.metric.bases(state)
                dynamics = kernel("estimator", "float32").Dynamics(likelihood, bases)
            if step % _TAILS_PERIOD == 0:
                self._draw_tails(likelihood, state, rng)
            draws, acceptance = self._step(dynamics, state, step, rng, halt)
            if record is not None and (step + 1 - self.warmup) % self.thin == 0:
                record.draws[kept] = draws
                record.stats["acceptance_rate"][kept] = acceptance
                record.stats["tails"][kept] = state["tails"][0]
                kept += 1

    def adapt(self, target: Target, evaluator: Evaluator, state: State) -> None:
        state["step_size"][:] = RECIPE.final_step_share * np.exp(state["mean_log_step"])

    def _precision(self, state: State) -> Floats:
        """Return the prior's precision for each weight."""
        return np.asarray(state["precisions"][self.metric.prior.group])

    def _start(
        self, likelihood: Likelihood, state: State, rng: np.random.Generator, halt: Array
    ) -> None:
        """Fit the locations, with the noise held at its first guess; and then, perhaps, both."""
        metric = self.metric
        precision = self._precision(state)
        effort = self.schedule.adam_effort
        start = Start(
            metric.architecture,
            likelihood,
            metric.family,
            metric.data,
            precision,
            self.initial_scale,
            rng,
        )
        weak = start.weakened(precision)
        if self.schedule.may_start_straight and start.suits_a_straight_start():
            start.run_adam(start.linear_path, weak, RECIPE.adam_held_share * effort, halt)
        start.run_adam(start.locations, weak, RECIPE.adam_held_share * effort, halt)
        if start.may_free_the_noise(rng):
            rest = (1 - RECIPE.adam_held_share) * effort
            start.run_adam(np.ones(self.ndim), precision, rest, halt)
        state["position"][:] = start.x

    def _metric_is_due(self, step: int) -> bool:
        if step >= self.warmup:
            return False
        return step % RECIPE.metric_period == 0 or (self.is_fresh and step < RECIPE.metric_period)

    def _update_metric(self, state: State, step: int, rng: np.random.Generator) -> None:
        if step == 0 and self.past_draws is not None:
            self.metric.refill(state, self.past_draws, rng)
        else:
            # Early positions are soon forgotten. Later the metric must suit many, for it will stay.
            period = RECIPE.metric_period
            memory = min(1 + step, np.clip(step / period, period, RECIPE.metric_memory))
            self.metric.refresh(state, 1 / memory, rng)
        self.metric.learn(state, self._precision(state))

    def _step(
        self, dynamics: Dynamics, state: State, step: int, rng: np.random.Generator, halt: Array
    ) -> tuple[Floats, float]:
        """Spend a step's gradients. Return the last trajectory's draws and its acceptance."""
        n_trajectories, n_leapfrogs = self._plan_trajectories(state)
        for _ in range(n_trajectories):
            draws, acceptance = self._trajectory(dynamics, state, n_leapfrogs, rng, halt)
            if step >= RECIPE.held_steps or not self.is_fresh:
                precisions = state["precisions"]
                precisions[:] = self.metric.prior.gibbs(state["position"], precisions, rng)
            if step < self.warmup:
                self._adapt_step_size(state, step, acceptance)
        return draws, acceptance

    def _plan_trajectories(self, state: State) -> tuple[int, int]:
        """Return how many trajectories a step has, and how many leapfrog steps each of them has."""
        excess_rows = max(1, self.metric.data.n_rows / RECIPE.usual_rows)
        sharpness = math.sqrt(state["signal"][0] * excess_rows)
        share = np.clip(sharpness / RECIPE.sharp, self.schedule.least_share, 1)
        budget = math.ceil(self.schedule.gradients * share)
        integration_time = np.clip(RECIPE.time_per_sharpness * sharpness, *RECIPE.time_range)
        n_leapfrogs = min(budget, math.ceil(integration_time / state["step_size"][0]))
        return min(RECIPE.most_trajectories, budget // n_leapfrogs), n_leapfrogs

    def _adapt_step_size(self, state: State, step: int, acceptance: float) -> None:
        """Move the log step size by stochastic approximation (Robbins and Monro, 1951)."""
        age = step if self.is_fresh else RECIPE.schedule.warmup
        error = acceptance - RECIPE.target_acceptance
        state["step_size"] *= math.exp(error / math.sqrt(1 + age / _GAIN_DECAY))
        log_step = np.log(state["step_size"])
        state["mean_log_step"] += _AVERAGING_RATE * (log_step - state["mean_log_step"])

    def _trajectory(
        self,
        dynamics: Dynamics,
        state: State,
        n_leapfrogs: int,
        rng: np.random.Generator,
        halt: Array,
    ) -> tuple[Floats, float]:
        """Accept or reject evenly spaced points of one trajectory, and move to the last.

        Each, on its own, is a draw from the posterior (Nishimura and Dunson, 2020). Return them,
        and the last one's acceptance probability.
        """
        x = state["position"]
        precision = self._precision(state)
        scales = self.metric.scales(state, precision)
        momentum = rng.standard_normal(len(x))
        step_size = state["step_size"][0] * rng.uniform(*_JITTER)
        draws = np.empty((self.schedule.draws_per_step, len(x)))
        spacing = math.ceil(n_leapfrogs / len(draws))
        energy_errors = dynamics.trajectory(
            x, precision, scales, momentum, step_size, spacing, draws, halt
        )
        # Metropolis's test: minus the log of a uniform number is exponential.
        is_rejected = rng.standard_exponential(len(draws)) <= energy_errors
        draws[is_rejected] = x
        x[:] = draws[-1]
        return draws, math.exp(min(0, -energy_errors[-1]))

    def _draw_tails(self, likelihood: Likelihood, state: State, rng: np.random.Generator) -> None:
        """Draw the degrees of freedom given the weights, by the Gumbel-max trick."""
        log_likelihoods = np.zeros(len(self.tails))
        if len(self.tails) > 1:
            for index, offsets in enumerate(self.tails):
                likelihood.offsets[:] = offsets
                log_likelihoods[index] = likelihood.log_density(state["position"])
        chosen = np.argmax(log_likelihoods + rng.gumbel(size=len(self.tails)))
        state["tails"][0] = chosen
        state["offsets"][:] = self.tails[chosen]
        likelihood.offsets[:] = self.tails[chosen]
