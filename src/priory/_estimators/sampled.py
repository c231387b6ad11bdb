"""``method="mcmc"``: a few unlike networks, each with a short chain."""

import numpy as np

from priory._base.limits import MAX_WEIGHTS, check_memory
from priory._estimators.chain import NetworkChain
from priory._estimators.ensemble import Member
from priory._estimators.metric import Metric
from priory._estimators.priors import Prior
from priory._estimators.recipe import RECIPE, Schedule, Settings
from priory._estimators.task import Task
from priory._inference.runner import Chain, Run
from priory._inference.sampling import new_state
from priory._models.table_network import TableLikelihood

_WILD = 5  # standard deviations of y; light tails could not stand a row so far out
_PAST_DRAWS = 3  # of a continued chain, at which its metric is learnt again


def run_chains(tasks: list[Task], schedule: Schedule, settings: Settings) -> list[Member]:
    """Run a chain for each task, and return their draws."""
    thin = max(1, round(schedule.kept * schedule.points / RECIPE.most_draws))
    n_kept = schedule.kept // thin // 2 * 2
    samplers, chains, states = [], [], []
    for design, family, data, rows, rng, past in tasks:
        architecture = settings.architecture(design, data, family)
        ndim = architecture.n_weights
        if ndim > MAX_WEIGHTS:
            raise ValueError(f"the network has {ndim:,} weights, and the limit is {MAX_WEIGHTS:,}")
        size = 16 * ndim * (n_kept * schedule.points + 30)
        check_memory(len(tasks) * size, "the chains", "use fewer units or columns")
        metric = Metric(architecture, family, data, Prior.of(architecture, design, family, data))
        tails = family.tails()
        if design.is_strict and np.abs(family.columns(data.observed)[0]).max() < _WILD:
            tails = tails[-1:]
        position, carried, past_draws = np.zeros(ndim), {}, None
        if past is not None:
            position = past.draws[-1]
            past_draws = past.draws[np.linspace(0, len(past.draws) - 1, _PAST_DRAWS).astype(int)]
            carried = {"precisions": past.precisions, "offsets": past.offsets[-1]}
            carried["step_size"] = np.full(1, past.step_size)
        sampler = NetworkChain(
            ndim, schedule.warmup, thin, metric, schedule, tails, design.start, past_draws
        )
        target = TableLikelihood(architecture, family.function, family.offsets, rows, "float32")
        stats = {name: np.empty(n_kept, dtype) for name, dtype in sampler.stats.items()}
        chains.append(Chain(sampler, target, np.empty((n_kept, schedule.points, ndim)), stats))
        samplers.append(sampler)
        states.append(new_state(sampler, target, position, rng, **carried))
    run = Run(chains, states, schedule.warmup + n_kept * thin)
    run.finish(settings.n_threads, None, settings.progress, NetworkChain.name)
    members = []
    for sampler, (_, _, draws, stats), state in zip(samplers, chains, run.checkpoint, strict=True):
        offsets = np.array(sampler.tails)[stats["tails"].repeat(schedule.points)]
        members.append(
            Member(
                sampler.metric.architecture,
                draws.reshape(-1, sampler.ndim),
                offsets,
                state["precisions"],
                float(state["step_size"][0]),
            )
        )
    return members
