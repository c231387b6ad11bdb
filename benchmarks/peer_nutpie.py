"""nutpie on a PyMC model, compiled by numba."""

import time

import nutpie
import pymc_models


def sample(compiled, names, low_rank, time_limit, seed):
    """Return the seconds, without the conversion to ArviZ, and (chains, draws, quantities)."""
    started = time.perf_counter()
    sampler = nutpie.sample(
        compiled,
        draws=1000,
        chains=4,
        cores=1,
        seed=seed,
        low_rank_modified_mass_matrix=low_rank,
        save_warmup=False,
        progress_bar=False,
        blocking=False,
    )
    try:
        sampler._sampler.wait(time_limit)  # the public `wait` also converts, in 40 ms or more
    except TimeoutError:
        sampler.cancel()
        raise
    seconds = time.perf_counter() - started
    return seconds, pymc_models.draws_of(sampler.wait(), names)
