"""Distributions of one whole number."""

from priory._distributions.discrete.base import Discrete
from priory._distributions.discrete.choices import (
    Categorical,
    DiscreteUniform,
    PointMass,
    chosen,
    draw_categories,
)
from priory._distributions.discrete.counts import (
    DiscreteWeibull,
    Geometric,
    NegativeBinomial,
    Poisson,
)
from priory._distributions.discrete.trials import Bernoulli, BetaBinomial, Binomial, HyperGeometric

__all__ = [
    "Bernoulli",
    "BetaBinomial",
    "Binomial",
    "Categorical",
    "Discrete",
    "DiscreteUniform",
    "DiscreteWeibull",
    "Geometric",
    "HyperGeometric",
    "NegativeBinomial",
    "PointMass",
    "Poisson",
    "chosen",
    "draw_categories",
]
