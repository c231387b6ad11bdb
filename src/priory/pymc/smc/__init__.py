"""Sequential Monte Carlo."""

from priory.pymc.smc.kernels import IMH, MH
from priory.pymc.smc.sampling import sample_smc

__all__ = ["IMH", "MH", "sample_smc"]
