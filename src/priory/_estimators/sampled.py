"""``method="mcmc"``: a few unlike networks, each with a short chain."""

import numpy as np

from priory._base.limits import MAX_WEIGHTS, check_memory
from priory._base.types import State
from priory._estimators.chain import NetworkChain
from priory._estimators.ensemble import Member
from priory._estimators.metric import Metric
from priory._estimators.priors import Prior
from priory._estimators.recipe import RECIPE, Schedule, Settings
from priory._estimators.task import Task
from priory._inference.runner import Chain, Run
from priory._inference.sampling import new_state
from priory._models.table_network import Architecture, TableLikelihood

_OUTLIER = 5  # standard deviations of y; light tails could not stand a row so far out
_PAST_DRAWS = 3  # of a continued chain, at which its metric is learnt again
# A rough bound on a chain's memory: its draws, and this many more vectors of weights.
_WORKING_VECTORS = 30
_BYTES_PER_WEIGHT = 16


def _check_size(architecture: Architecture, n_chains: int, n_draws: int) -> None:
    ndim = architecture.n_weights
    if ndim > MAX_WEIGHTS:
        raise ValueError(f"the network has {ndim:,} weights, and the limit is {MAX_WEIGHTS:,}")
    size = _BYTES_PER_WEIGHT * ndim * (n_draws + _WORKING_VECTORS)
    check_memory(n_chains * size, "the chains", "use fewer units or columns")


def _sampler(task: Task, architecture: Architecture, schedule: Schedule, thin: int) -> NetworkChain:
    design, family, data = task.design, task.family, task.data
    prior = Prior.of(architecture, design, family, data)
    tails = family.tail_offsets()
    if design.is_strict and np.abs(family.columns(data.observed)[0]).max() < _OUTLIER:
        tails = tails[-1:]
    past_draws = None
    if task.past is not None:
        evenly_spaced = np.linspace(0, len(task.past.draws) - 1, _PAST_DRAWS).astype(int)
        past_draws = task.past.draws[evenly_spaced]
    return NetworkChain(
        ndim=architecture.n_weights,
        warmup=schedule.warmup,
        thin=thin,
        metric=Metric(architecture, family, data, prior),
        schedule=schedule,
        tails=tails,
        initial_scale=design.initial_scale,
        past_draws=past_draws,
    )


def _first_state(task: Task, sampler: NetworkChain, target: TableLikelihood) -> State:
    if task.past is None:
        return new_state(sampler, target, np.zeros(sampler.ndim), task.rng)
    return new_state(
        sampler,
        target,
        task.past.draws[-1],
        task.rng,
        precisions=task.past.precisions,
        offsets=task.past.offsets[-1],
        step_size=np.full(1, task.past.step_size),
    )


def _member(sampler: NetworkChain, chain: Chain, state: State) -> Member:
    tails_of_draws = chain.stats["tails"].repeat(sampler.schedule.draws_per_step)
    return Member(
        architecture=sampler.metric.architecture,
        draws=chain.draws.reshape(-1, sampler.ndim),
        offsets=np.array(sampler.tails)[tails_of_draws],
        precisions=state["precisions"],
        step_size=float(state["step_size"][0]),
    )


def run_chains(tasks: list[Task], schedule: Schedule, settings: Settings) -> list[Member]:
    """Run a chain for each task, and return their draws."""
    thin = max(1, round(schedule.kept * schedule.draws_per_step / RECIPE.most_draws))
    n_kept = schedule.kept // thin // 2 * 2  # even, since the checks compare a chain's halves
    samplers, chains, states = [], [], []
    for task in tasks:
        family = task.family
        architecture = settings.architecture(task.design, task.data, family)
        _check_size(architecture, len(tasks), n_kept * schedule.draws_per_step)
        sampler = _sampler(task, architecture, schedule, thin)
        target = TableLikelihood(
            architecture, family.function, family.offsets, task.rows, "float32"
        )
        draws = np.empty((n_kept, schedule.draws_per_step, sampler.ndim))
        stats = {name: np.empty(n_kept, dtype) for name, dtype in sampler.stats.items()}
        samplers.append(sampler)
        chains.append(Chain(sampler, target, draws, stats))
        states.append(_first_state(task, sampler, target))
    run = Run(chains, states, schedule.warmup + n_kept * thin)
    run.finish(settings.n_threads, None, settings.progress, NetworkChain.name)
    return [_member(*parts) for parts in zip(samplers, chains, run.checkpoint, strict=True)]
