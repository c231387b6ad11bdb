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
    """As `sample`, which takes the other keywords.

    `nuts_kwargs` may set ``max_tree_depth`` and ``dense_mass``. `keep_untransformed` adds the
    variables on their unconstrained scales to the result.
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
