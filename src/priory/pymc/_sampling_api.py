"""What `priory.pymc` offers for sampling."""

from priory.pymc._sampling import init_nuts, sample
from priory.pymc.step_methods import (
    NUTS,
    BinaryGibbsMetropolis,
    BinaryMetropolis,
    BlockedStep,
    CategoricalGibbsMetropolis,
    CauchyProposal,
    CompoundStep,
    DEMetropolis,
    DEMetropolisZ,
    HamiltonianMC,
    LaplaceProposal,
    Metropolis,
    MultivariateNormalProposal,
    NormalProposal,
    PoissonProposal,
    Slice,
    UniformProposal,
)

__all__ = [
    "NUTS",
    "BinaryGibbsMetropolis",
    "BinaryMetropolis",
    "BlockedStep",
    "CategoricalGibbsMetropolis",
    "CauchyProposal",
    "CompoundStep",
    "DEMetropolis",
    "DEMetropolisZ",
    "HamiltonianMC",
    "LaplaceProposal",
    "Metropolis",
    "MultivariateNormalProposal",
    "NormalProposal",
    "PoissonProposal",
    "Slice",
    "UniformProposal",
    "init_nuts",
    "sample",
]
