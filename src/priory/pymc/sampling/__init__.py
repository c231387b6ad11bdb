"""The sampling functions, under the paths that PyMC gives them."""

from priory.pymc.sampling import deterministic, forward, jax, mcmc
from priory.pymc.sampling.deterministic import *
from priory.pymc.sampling.forward import *
from priory.pymc.sampling.mcmc import *

__all__ = ["deterministic", "forward", "jax", "mcmc"]
__all__ += deterministic.__all__
__all__ += forward.__all__
__all__ += mcmc.__all__
