"""The recipe of ``method="mcmc"``: a few unlike networks, each with a short chain."""

import math
from typing import Any, NamedTuple

import numpy as np

from priory._base.limits import check_memory
from priory._estimators.ensemble import Member
from priory._estimators.hmc import Hmc
from priory._estimators.priors import Prior, Scales
from priory._estimators.problem import Problem
from priory._inference.runner import Chain, Run
from priory._inference.sampling import new_state

_TRAJECTORIES, _LEAPFROGS, _DRAWS = 130, 90, 40  # of a chain, at effort 1
_ANY_TAILS, _LIGHT_TAILS = (4, 6, 10, 40), (40,)


class Design(NamedTuple):
    hidden: tuple[int, ...]
    scales: Scales
    dfs: tuple[int, ...] = _ANY_TAILS
    activation: str = "tanh"


# Smooth and sharp first guesses find different functions. A chain with heavy tails and free noise
# gives the best densities but neglects hard rows; one without them keeps the mean accurate there.
_REGRESSION = (
    Design((32, 8), Scales(4)),
    Design((16, 16), Scales(3, noise=0.3, learn_noise=False), _LIGHT_TAILS),
    Design((32, 8), Scales(1.5)),
)
_CLASSIFICATION = (
    Design((32, 8), Scales(1.5)),
    Design((16, 16), Scales(1.5)),
    Design((32, 8), Scales(1), activation="relu"),
)


def _hidden(design: Design, problem: Problem) -> tuple[int, ...]:
    """Widen a network as the rows grow, up to a limit; it needs room for every class."""
    growth = min(2.0, max(1.0, len(problem.y) / 5000) ** 0.5)
    *early, last = (8 * round(width * growth / 8) for width in design.hidden)
    return *early, max(last, min(2 * problem.n_classes, 32))


def fit(
    problem: Problem,
    hidden: Any,
    activation: str | None,
    effort: float,
    n_jobs: int | None,
    progress: bool | None,
    generators: list[np.random.Generator],
) -> list[Member]:
    """Run a chain for each generator."""
    steps = max(10, round(_TRAJECTORIES * math.sqrt(effort)))
    leapfrogs = max(3, round(_LEAPFROGS * _TRAJECTORIES * effort / steps))
    thin = max(1, round(0.6 * steps / _DRAWS))
    draws = round(0.6 * steps / thin / 2) * 2
    designs = _CLASSIFICATION if problem.n_classes else _REGRESSION
    chains, states, networks = [], [], []
    for index, rng in enumerate(generators):
        design = designs[index % len(designs)]
        widths = _hidden(design, problem) if hidden is None else hidden
        network = problem.network(widths, activation or design.activation, "student")
        ndim = network.n_weights
        check_memory(len(generators) * 16 * ndim * (draws + 30), "the chains", "use fewer units")
        prior = Prior.of(network, problem.source, design.scales)
        dfs = _ANY_TAILS if problem.has_wild_rows else design.dfs
        sampler = Hmc(
            ndim, steps - draws * thin, thin, problem, network, prior, dfs, leapfrogs, effort
        )
        target = problem.posterior(network, np.ones(ndim), 1.0, "float32")
        stats = {name: np.empty(draws, dtype) for name, dtype in sampler.stats.items()}
        chains.append(Chain(sampler, target, np.empty((draws, ndim)), stats))
        states.append(new_state(sampler, target, np.zeros(ndim), rng))
        networks.append(network)
    Run(chains, states, steps).finish(n_jobs, None, progress, Hmc.name)
    return [
        Member(network, chain.draws, chain.stats["df"], float(chain.stats["floor"][0]))
        for network, chain in zip(networks, chains, strict=True)
    ]
