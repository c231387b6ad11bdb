"""The path that `sampling.jax` had in PyMC 4."""

from priory.pymc.sampling.jax import sample_blackjax_nuts, sample_numpyro_nuts

__all__ = ["sample_blackjax_nuts", "sample_numpyro_nuts"]
