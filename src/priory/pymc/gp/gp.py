"""Gaussian processes that work with covariance matrices."""

from priory.pymc.gp._kronecker import LatentKron, MarginalKron
from priory.pymc.gp._latent import TP, Latent
from priory.pymc.gp._marginal import Marginal, MarginalApprox, MarginalSparse
from priory.pymc.gp._process import Base

__all__ = [
    "TP",
    "Base",
    "Latent",
    "LatentKron",
    "Marginal",
    "MarginalApprox",
    "MarginalKron",
    "MarginalSparse",
]
