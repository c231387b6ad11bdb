"""Effective draws a second on one core, beside two metrics of nutpie and two of CmdStan."""

import gc
import sys
import time
from functools import partial

import numpy as np
import posteriors
import pymc_models
from timing import chosen, effective, geometric_mean, means_agree, ratio

import priory.pymc as pm

SAMPLERS = {
    "priory": "priory",
    "nutpie_diag": "nutpie, diagonal",
    "nutpie_low_rank": "nutpie, low rank",
    "stan_diag": "CmdStan, `diag_e`",
    "stan_dense": "CmdStan, `dense_e`",
}
SEEDS = (1, 2, 3)
TIME_LIMIT = 20  # seconds for a peer's four chains; one that passes it gets no further seeds


def with_priory(name, data, seed):
    started = time.perf_counter()
    model, names = posteriors.build(pm, name, data)
    trace = pm.sample(model=model, cores=1, random_seed=seed, progressbar=False)
    return time.perf_counter() - started, pymc_models.draws_of(trace, names)


def prepare(name, data, samplers):
    """Compile, and return for each sampler a call from a seed to (seconds, draws)."""
    calls = {"priory": partial(with_priory, name, data)}
    if "priory" in samplers:  # imports what it needs
        model, _ = posteriors.build(pm, name, data)
        pm.sample(10, tune=10, model=model, cores=1, random_seed=0, progressbar=False)
    if samplers != ["priory"]:
        import pymc

        model, names = posteriors.build(pymc, name, data)
    if any(sampler.startswith("nutpie") for sampler in samplers):
        import nutpie
        import peer_nutpie

        sample = partial(peer_nutpie.sample, nutpie.compile_pymc_model(model), names)
        calls["nutpie_diag"] = partial(sample, False, TIME_LIMIT)
        calls["nutpie_low_rank"] = partial(sample, True, TIME_LIMIT)
    if any(sampler.startswith("stan") for sampler in samplers):
        import peer_stan

        sample = partial(peer_stan.sample, peer_stan.compiled(name), data, names)
        calls["stan_diag"] = partial(sample, "diag_e", TIME_LIMIT)
        calls["stan_dense"] = partial(sample, "dense_e", TIME_LIMIT)
    return {sampler: calls[sampler] for sampler in samplers}


def measure(name, calls):
    """Return each finished sampler's median rate, and whether the means of all runs agree."""
    rates, runs = {sampler: [] for sampler in calls}, []
    for seed in SEEDS:
        for sampler in list(rates):
            gc.collect()  # so that no run pays for another's garbage, or shares its nodes
            try:
                seconds, draws = calls[sampler](seed)
            except TimeoutError:
                print(f"  {name}, {sampler}, seed {seed}: stopped", file=sys.stderr)
                del rates[sampler]
                continue
            size = effective(draws)
            rates[sampler].append(size / seconds)
            runs.append((f"{name}, {sampler}, seed {seed}", draws, size))
            print(f"  {runs[-1][0]}: {size:,.0f} effective in {seconds:.3f} s", file=sys.stderr)

    agree = True
    for run, draws, size in runs:
        best_run, best_draws, best_size = max(runs, key=lambda entry: entry[2])
        if not means_agree(draws, size, best_draws, best_size):
            print(f"  MEANS DIFFER: {run} from {best_run}", file=sys.stderr)
            agree = False
    return {sampler: np.median(values) for sampler, values in rates.items()}, agree


def study(options):
    samplers, ratios = chosen(SAMPLERS, options.samplers), []
    yield "Posterior", *map(SAMPLERS.get, samplers), "Times the best peer"
    for name in chosen(posteriors.NAMES, options.cases):
        data = posteriors.data_of(name, options.data)
        rates, agree = measure(name, prepare(name, data, samplers))
        cells = [f"{rates[s]:,.0f}" if s in rates else "stopped" for s in samplers]
        ours, lead = rates.pop("priory", None), ""
        if ours and rates:
            ratios.append(ours / max(rates.values()))
            lead = ratio(ratios[-1])
        # A disagreement goes in the table, so that it does not cost the rest of a long run.
        yield posteriors.label(name) + ("" if agree else " (**means differ**)"), *cells, lead
    if ratios:
        blanks = [""] * len(samplers)
        yield f"Geometric mean of {len(ratios)}", *blanks, ratio(geometric_mean(ratios))
