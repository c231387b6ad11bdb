"""Variational inference: fit a simple distribution to a posterior, by stochastic gradients."""

from priory.pymc.variational import approximations, callbacks, inference, opvi, updates
from priory.pymc.variational.approximations import Empirical, FullRank, MeanField, sample_approx
from priory.pymc.variational.inference import (
    ADVI,
    ASVGD,
    SVGD,
    FullRankADVI,
    ImplicitGradient,
    Inference,
    KLqp,
    fit,
)
from priory.pymc.variational.opvi import Approximation, Group
from priory.pymc.variational.updates import *

__all__ = [
    "ADVI",
    "ASVGD",
    "SVGD",
    "Approximation",
    "Empirical",
    "FullRank",
    "FullRankADVI",
    "Group",
    "ImplicitGradient",
    "Inference",
    "KLqp",
    "MeanField",
    "approximations",
    "callbacks",
    "fit",
    "inference",
    "opvi",
    "sample_approx",
    "updates",
]
__all__ += updates.__all__
