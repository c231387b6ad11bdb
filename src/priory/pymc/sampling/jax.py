"""PyMC's calls for the samplers of JAX. They run priory's NUTS, and need no JAX."""

from collections.abc import Mapping
from typing import Any

from priory.pymc._sampling import sample

__all__ = ["sample_blackjax_nuts", "sample_jax_nuts", "sample_numpyro_nuts"]


def sample_jax_nuts(
    draws: int = 1000,
    tune: int = 1000,
    chains: int = 4,
    target_accept: float = 0.8,
    *,
    jitter: bool = True,
    nuts_kwargs: Mapping[str, Any] | None = None,
    keep_untransformed: bool = False,
    idata_kwargs: Mapping[str, Any] | None = None,
    progress_bar: bool = True,
    chain_method: str = "parallel",
    postprocessing_backend: str | None = None,
    postprocessing_vectorize: str | None = None,
    postprocessing_chunks: int | None = None,
    **options: Any,
) -> Any:
    """Call `sample`, with the arguments of PyMC's samplers for JAX. It needs no JAX.

    Parameters
    ----------
    draws, tune : int
        The draws to keep from each chain, and the steps of warm-up before them.
    chains : int
    target_accept : float
        The mean acceptance probability that warm-up aims for.
    jitter : bool
        Whether each chain starts up to 1 from the initial point, on the unconstrained scale.
    nuts_kwargs : dict, optional
        ``max_tree_depth`` and ``dense_mass`` count, and the rest have no effect.
    keep_untransformed : bool
        Whether the result also has the variables on their unconstrained scales.
    idata_kwargs : dict, optional
        As for `sample`.
    progress_bar : bool
        The `progressbar` of `sample`.
    chain_method, postprocessing_backend, postprocessing_vectorize, postprocessing_chunks
        They have no effect.
    **options
        Those of `sample`, such as `random_seed` and `model`.

    Returns
    -------
    Result
    """
    if keep_untransformed:
        idata_kwargs = {**(idata_kwargs or {}), "include_transformed": True}
    return sample(
        draws,
        tune=tune,
        chains=chains,
        init="auto" if jitter else "adapt_diag",
        nuts_sampler_kwargs={"target_accept": target_accept, **(nuts_kwargs or {})},
        idata_kwargs=idata_kwargs,
        **{"progressbar": progress_bar, **options},
    )


sample_numpyro_nuts = sample_blackjax_nuts = sample_jax_nuts
