"""Steps, which tell `sample` how to update chosen variables."""

from priory.pymc.step_methods import arraystep, compound, hmc, metropolis, slicer
from priory.pymc.step_methods.compound import BlockedStep, CompoundStep
from priory.pymc.step_methods.hmc import NUTS, HamiltonianMC
from priory.pymc.step_methods.metropolis import *
from priory.pymc.step_methods.slicer import Slice

__all__ = ["NUTS", "BlockedStep", "CompoundStep", "HamiltonianMC", "Slice"]
__all__ += ["arraystep", "compound", "hmc", "metropolis", "slicer"]
__all__ += metropolis.__all__
