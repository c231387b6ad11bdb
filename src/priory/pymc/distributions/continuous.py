"""PyMC's continuous distributions of one number."""

from priory._graph.array import Expression
from priory.pymc.distributions._arguments import Option, one_of, scale_from
from priory.pymc.distributions._bounded import (
    Beta,
    Interpolated,
    Kumaraswamy,
    LogitNormal,
    Triangular,
    TruncatedNormal,
    Uniform,
    VonMises,
)
from priory.pymc.distributions._positive import (
    ChiSquared,
    Exponential,
    Gamma,
    HalfCauchy,
    HalfFlat,
    HalfNormal,
    HalfStudentT,
    InverseGamma,
    LogNormal,
    Pareto,
    PolyaGamma,
    Rice,
    Wald,
    Weibull,
)
from priory.pymc.distributions._real import (
    AsymmetricLaplace,
    Cauchy,
    ExGaussian,
    Flat,
    Gumbel,
    Laplace,
    Logistic,
    Moyal,
    Normal,
    SkewNormal,
    SkewStudentT,
    StudentT,
)
from priory.pymc.distributions.distribution import BoundedContinuous as BoundedContinuous
from priory.pymc.distributions.distribution import CircularContinuous as CircularContinuous
from priory.pymc.distributions.distribution import Continuous, Distribution
from priory.pymc.distributions.distribution import PositiveContinuous as PositiveContinuous
from priory.pymc.distributions.distribution import UnitContinuous as UnitContinuous

__all__ = [
    "AsymmetricLaplace",
    "Beta",
    "Cauchy",
    "ChiSquared",
    "Continuous",
    "Distribution",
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
    "Lognormal",
    "Moyal",
    "Normal",
    "Pareto",
    "PolyaGamma",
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
]

Lognormal = LogNormal


def get_tau_sigma(tau: Option = None, sigma: Option = None) -> tuple[Expression, Expression]:
    """Return a precision and a standard deviation, from either. A negative one stays negative."""
    name, value = one_of(1.0, tau=tau, sigma=sigma)
    if name == "tau":
        return value, value / abs(value) * scale_from(tau=abs(value))
    return 1 / (value * abs(value)), value
