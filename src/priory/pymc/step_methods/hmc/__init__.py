"""Steps that follow the gradient."""

from priory.pymc.step_methods.hmc import quadpotential
from priory.pymc.step_methods.hmc.hmc import HamiltonianMC
from priory.pymc.step_methods.hmc.nuts import NUTS

__all__ = ["NUTS", "HamiltonianMC", "quadpotential"]
