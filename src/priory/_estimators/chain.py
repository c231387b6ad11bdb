"""The sampler of the estimators: Hamiltonian trajectories between Gibbs updates of the prior.

This is the scheme of Neal (1996). The metric and the step size adapt in warm-up, and not after.
"""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from priory._base.target import Evaluator
from priory._base.types import Array, Floats, State
from priory._core.dispatch import kernel
from priory._estimators.metric import Metric
from priory._estimators.recipe import RECIPE, Schedule
from priory._estimators.starts import Start
from priory._inference.chain import Record, Sampler

_FIRST_STEP_SIZE = 0.05
_JITTER = 0.5, 1.2  # of the step size: no orbit resonates, and a stiffer place can still be left
_SETTLING = 0.2  # the share of the newest step size in the running mean that warm-up ends with


@dataclass(frozen=True)
class NetworkChain(Sampler):
    """A kept step records `schedule.points` draws."""

    metric: Metric
    schedule: Schedule
    tails: list[Floats]  # the offsets of the outputs that the chain may choose among
    first_share: float  # of the prior's spread, that the weights start with
    past_draws: Floats | None = None  # of a fit that this chain continues

    name = "fit"
    stats: ClassVar = {"tails": np.int64, "acceptance_rate": np.float64}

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

    def evaluator(self, target: Any) -> Evaluator:
        evaluator: Evaluator = target._evaluator()
        return evaluator

    def move(
        self,
        evaluator: Any,
        state: State,
        rng: np.random.Generator,
        n_steps: int,
        record: Record | None,
        halt: Array,
    ) -> None:
        evaluator.offsets[:] = state["offsets"]
        first, dynamics, kept = int(state["step"][0]), None, 0
        for step in range(first, first + n_steps):
            if step == 0 and self.past_draws is None:
                self._start(evaluator, state, rng, halt)
            if halt[0]:
                return
            if step < self.warmup and self._update_metric(state, step, rng):
                dynamics = None
            if dynamics is None:
                bases = self.metric.bases(state)
                dynamics = kernel("estimator", "float32").Dynamics(evaluator, bases)
            if step % 2 == 0:
                self._draw_tails(evaluator, state, rng)
            points, chance = self._step(dynamics, state, step, rng, halt)
            if record is not None and (step + 1 - self.warmup) % self.thin == 0:
                record.draws[kept], record.stats["acceptance_rate"][kept] = points, chance
                record.stats["tails"][kept] = state["tails"][0]
                kept += 1

    def adapt(self, target: Any, evaluator: Evaluator, state: State) -> None:
        state["step_size"][:] = RECIPE.final_step * np.exp(state["mean_log_step"])

    def _precision(self, state: State) -> Floats:
        return np.asarray(state["precisions"][self.metric.prior.group])

    def _start(self, evaluator: Any, state: State, rng: np.random.Generator, halt: Array) -> None:
        """Fit the locations, with the noise held at its first guess; and then, perhaps, both."""
        architecture, family, data = self.metric.architecture, self.metric.family, self.metric.data
        precision, effort = self._precision(state), self.schedule.adam
        start = Start(architecture, evaluator, family, data, precision, self.first_share, rng)
        weak = start.weakened(precision)
        start.descend(start.locations, weak, RECIPE.adam_held_share * effort, halt)
        if start.may_free_the_noise(rng):
            rest = (1 - RECIPE.adam_held_share) * effort
            start.descend(np.ones(self.ndim), precision, rest, halt)
        state["position"][:] = start.x

    def _update_metric(self, state: State, step: int, rng: np.random.Generator) -> bool:
        """Learn the metric again if it is due, and return whether it was."""
        period = RECIPE.metric_period
        if self.past_draws is not None and step == 0:
            self.metric.refill(state, self.past_draws, rng)
        elif step % period == 0 or (step < period and self.past_draws is None):
            # Early positions are soon forgotten. Later the metric must suit many, for it will stay.
            memory = min(1 + step, np.clip(step / period, period, RECIPE.metric_memory))
            self.metric.refresh(state, 1 / memory, rng)
        else:
            return False
        self.metric.learn(state, self._precision(state))
        return True

    def _step(
        self, dynamics: Any, state: State, step: int, rng: np.random.Generator, halt: Array
    ) -> tuple[Floats, float]:
        """Spend a step's gradients. Return the last trajectory's draws and its chance."""
        prior, budget = self.metric.prior, self.schedule.gradients
        sharpness = math.sqrt(
            state["signal"][0] * max(1, self.metric.data.n_rows / RECIPE.usual_rows)
        )
        budget = math.ceil(budget * np.clip(sharpness / RECIPE.sharp, self.schedule.least, 1))
        duration = np.clip(RECIPE.duration * sharpness, *RECIPE.durations)
        length = min(budget, math.ceil(duration / state["step_size"][0]))
        for _ in range(min(RECIPE.most_trajectories, budget // length)):
            points, chance = self._trajectory(dynamics, state, length, rng, halt)
            if step >= RECIPE.held_steps or self.past_draws is not None:
                state["precisions"][:] = prior.gibbs(state["position"], state["precisions"], rng)
            if step < self.warmup:
                age = step if self.past_draws is None else RECIPE.schedule.warmup
                state["step_size"] *= math.exp(
                    (chance - RECIPE.acceptance) / math.sqrt(1 + age / 3)
                )
                state["mean_log_step"] += _SETTLING * (
                    np.log(state["step_size"]) - state["mean_log_step"]
                )
        return points, chance

    def _trajectory(
        self, dynamics: Any, state: State, length: int, rng: np.random.Generator, halt: Array
    ) -> tuple[Floats, float]:
        """Accept or reject evenly spaced points of one trajectory, and move to the last.

        Each, on its own, is a draw from the posterior (Nishimura and Dunson, 2020).
        """
        x, precision = state["position"], self._precision(state)
        points = np.empty((self.schedule.points, len(x)))
        rises = dynamics.trajectory(
            x, precision, self.metric.scales(state, precision), rng.standard_normal(len(x)),
            state["step_size"][0] * rng.uniform(*_JITTER), math.ceil(length / len(points)), points,
            halt,
        )  # fmt: skip
        points[rng.standard_exponential(len(points)) <= rises] = x
        x[:] = points[-1]
        return points, math.exp(min(0, -rises[-1]))

    def _draw_tails(self, evaluator: Any, state: State, rng: np.random.Generator) -> None:
        odds = np.zeros(len(self.tails))
        if len(odds) > 1:
            for index, evaluator.offsets[:] in enumerate(self.tails):
                odds[index] = evaluator.log_density(state["position"])
        state["tails"][0] = chosen = np.argmax(odds + rng.gumbel(size=len(odds)))
        evaluator.offsets[:] = state["offsets"][:] = self.tails[chosen]
