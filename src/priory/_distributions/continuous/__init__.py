"""Distributions of one real number.

The densities are in their textbook forms. The graph's rewrites make their tails exact.
"""

from priory._distributions.continuous.bounded import (
    Beta,
    Kumaraswamy,
    LogitNormal,
    Triangular,
    TruncatedNormal,
    Uniform,
    VonMises,
)
from priory._distributions.continuous.interpolated import Interpolated
from priory._distributions.continuous.positive import (
    Exponential,
    Gamma,
    InverseGamma,
    LogNormal,
    Pareto,
    Rice,
    Wald,
    Weibull,
)
from priory._distributions.continuous.skewed import (
    AsymmetricLaplace,
    ExGaussian,
    Gumbel,
    Moyal,
    SkewNormal,
    SkewStudentT,
)
from priory._distributions.continuous.symmetric import (
    Cauchy,
    Flat,
    HalfCauchy,
    HalfFlat,
    HalfNormal,
    HalfStudentT,
    Laplace,
    Logistic,
    Normal,
    StudentT,
)
from priory._distributions.logs import LOG_2, LOG_PI, LOG_ROOT_2PI, log_one_minus_exp

__all__ = [
    "LOG_2",
    "LOG_PI",
    "LOG_ROOT_2PI",
    "AsymmetricLaplace",
    "Beta",
    "Cauchy",
    "ExGaussian",
    "Exponential",
    "Flat",
    "Gamma",
    "Gumbel",
    "HalfCauchy",
    "HalfFlat",
    "HalfNormal",
    "HalfStudentT",
    "Interpolated",
    "InverseGamma",
    "Kumaraswamy",
    "Laplace",
    "LogNormal",
    "Logistic",
    "LogitNormal",
    "Moyal",
    "Normal",
    "Pareto",
    "Rice",
    "SkewNormal",
    "SkewStudentT",
    "StudentT",
    "Triangular",
    "TruncatedNormal",
    "Uniform",
    "VonMises",
    "Wald",
    "Weibull",
    "log_one_minus_exp",
]
