"""Write a model as in PyMC, and sample it with no compiler: ``import priory.pymc as pm``.

Examples
--------
>>> import priory.pymc as pm
>>> with pm.Model():
...     p = pm.Beta("p", alpha=1, beta=1)
...     _ = pm.Binomial("heads", n=98, p=p, observed=69)
...     trace = pm.sample(random_seed=0)
>>> print(trace["p"].mean().round(2))
0.7
"""

import typing as _typing

from priory._graph.errors import UnsupportedError
from priory.pymc import math
from priory.pymc._distributions import (
    Bernoulli,
    Beta,
    Binomial,
    Categorical,
    Cauchy,
    Dirichlet,
    Exponential,
    Flat,
    Gamma,
    HalfCauchy,
    HalfFlat,
    HalfNormal,
    HalfStudentT,
    InverseGamma,
    Laplace,
    LogNormal,
    MvNormal,
    NegativeBinomial,
    Normal,
    NormalMixture,
    Poisson,
    StudentT,
    TruncatedNormal,
    Uniform,
)
from priory.pymc._model import Data, Deterministic, Model, Potential, set_data
from priory.pymc._predictive import sample_posterior_predictive, sample_prior_predictive
from priory.pymc._result import Result, plot_posterior, plot_trace, summary
from priory.pymc._sampling import NUTS, Metropolis, find_MAP, sample
from priory.pymc.math import invlogit, logit

# The spellings of earlier versions of PyMC.
Lognormal, MutableData, ConstantData, traceplot = LogNormal, Data, Data, plot_trace

__all__ = [
    "NUTS",
    "Bernoulli",
    "Beta",
    "Binomial",
    "Categorical",
    "Cauchy",
    "Data",
    "Deterministic",
    "Dirichlet",
    "Exponential",
    "Flat",
    "Gamma",
    "HalfCauchy",
    "HalfFlat",
    "HalfNormal",
    "HalfStudentT",
    "InverseGamma",
    "Laplace",
    "LogNormal",
    "Metropolis",
    "Model",
    "MvNormal",
    "NegativeBinomial",
    "Normal",
    "NormalMixture",
    "Poisson",
    "Potential",
    "Result",
    "StudentT",
    "TruncatedNormal",
    "Uniform",
    "UnsupportedError",
    "find_MAP",
    "invlogit",
    "logit",
    "math",
    "plot_posterior",
    "plot_trace",
    "sample",
    "sample_posterior_predictive",
    "sample_prior_predictive",
    "set_data",
    "summary",
]

if not _typing.TYPE_CHECKING:

    def __getattr__(name: str) -> _typing.NoReturn:
        raise UnsupportedError(f"pm.{name}")
