"""The sampler of the estimators: Hamiltonian trajectories between Gibbs updates of the prior.

The metric and the step size go on adapting after warm-up, by amounts that shrink to nothing, since
a network's curvature keeps turning as its chain moves. Every trajectory is accepted or rejected.
"""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from priory._base.target import Evaluator
from priory._base.types import Array, State
from priory._core.hmc import integrate
from priory._estimators import curvature
from priory._estimators.priors import Prior
from priory._estimators.problem import EstimatorNetwork, Problem
from priory._inference.chain import Record, Sampler
from priory._models.likelihoods import Student

_ACCEPTANCE = 0.7
_HELD = 0.25  # the share of warm-up for which the prior keeps its first guess


@dataclass(frozen=True)
class Hmc(Sampler):
    """A step is one trajectory. The first step also makes the warm start."""

    problem: Problem
    network: EstimatorNetwork
    prior: Prior
    dfs: tuple[int, ...]  # the degrees of freedom that the noise may have, in rising order
    n_leapfrogs: int
    effort: float

    name = "fit"
    stats: ClassVar = {"df": np.int64, "floor": np.float64, "acceptance_rate": np.float64}

    def blank_state(self) -> State:
        return {
            **super().blank_state(),
            **curvature.blank_entries(self.network),
            "precisions": self.prior.guess.copy(),
            "df": np.array(self.dfs[:1]),
            "floor": np.full(1, self.problem.rounding),
            "step_size": np.full(1, 0.05),
        }

    def begin(self, state: State, evaluator: Evaluator) -> None:
        pass

    def move(
        self,
        evaluator: Any,
        state: State,
        rng: np.random.Generator,
        n_steps: int,
        record: Record | None,
        halt: Array,
    ) -> None:
        x, first, network = state["position"], int(state["step"][0]), self.network
        precision, scales = state["precisions"][self.prior.group], np.empty(self.ndim)
        evaluator.precision = precision
        evaluator.df, evaluator.noise_std = state["df"][0], state["floor"][0]
        if first == 0:
            evaluator.df = 4  # at first nearly every row is an outlier
            x[:] = self.problem.warm_start(network, evaluator, self.effort, rng, halt)
        whitened, kept = curvature.whitened(state, network, evaluator, scales), 0
        for step in range(first, first + n_steps):
            if halt[0]:
                return
            late = step - self.warmup
            if step < 4 or step % (4 if late < 0 else 6) == 0:
                share = 1 / min(1 + step, 4 + max(0, late) / 6)
                if late < 0 and network.likelihood == "student":
                    evaluator.noise_std = self._lower_floor(state)
                curvature.learn(state, self.problem, network, precision, share, rng)
                whitened = curvature.whitened(state, network, evaluator, scales)
            if network.likelihood == "student" and step % 2 == 0:
                self._draw_df(evaluator, state, rng)
            curvature.step_scales(state, network, precision, scales)
            chance = self._glide(whitened, state, rng, halt)
            state["step_size"] *= math.exp((chance - _ACCEPTANCE) / math.sqrt(1 + step / 3))
            if step >= _HELD * self.warmup:
                state["precisions"][:] = self.prior.gibbs(x, state["precisions"], rng)
                precision[:] = state["precisions"][self.prior.group]
            if record is not None and (late + 1) % self.thin == 0:
                record.draws[kept], record.stats["acceptance_rate"][kept] = x, chance
                record.stats["df"][kept], record.stats["floor"][kept] = (
                    evaluator.df,
                    state["floor"][0],
                )
                kept += 1

    def _glide(self, whitened: Any, state: State, rng: np.random.Generator, halt: Array) -> float:
        """Accept or reject one trajectory, and return the chance that it had."""
        shift, momentum = np.zeros(self.ndim), rng.standard_normal(self.ndim)
        step = state["step_size"][0] * rng.uniform(0.6, 1.2)
        rise = integrate(whitened, shift, momentum, step, self.n_leapfrogs, halt)
        chance = math.exp(min(0, -rise))
        if rng.random() < chance:
            state["position"][:] = whitened.to_user_scale(shift)[0]
        return chance

    def _lower_floor(self, state: State) -> float:
        problem, floor = self.problem, state["floor"]
        if floor[0] > problem.noise_floor(np.zeros(1)):
            rows = problem.probe_rows
            mean = self.network.predict(state["position"], problem.X[rows], n_jobs=1)
            floor[0] = problem.noise_floor(problem.y[rows] - mean)
        return float(floor[0])

    def _draw_df(self, evaluator: Any, state: State, rng: np.random.Generator) -> None:
        """Draw the degrees of freedom, moving the noise's bias to keep the noise about as wide."""
        x = state["position"]
        bias = self.network.layers(x)[-1][1, :1]
        normal_bias = bias[0] + 0.85 / state["df"][0]

        def choose(df: int) -> None:
            bias[0], evaluator.df, state["df"][0] = normal_bias - 0.85 / df, df, df

        def log_density(df: int) -> float:
            choose(df)
            constant = self.problem.weights.sum() * Student.log_constant(df)
            return float(evaluator.log_density(x) + constant)

        odds = np.array([log_density(df) for df in self.dfs])
        choose(self.dfs[np.argmax(odds + rng.gumbel(size=len(odds)))])
