"""Distributions of one whole number.

Only the names that other code shares are imported here. A new distribution needs no entry.
"""

from priory._distributions.discrete.base import Discrete
from priory._distributions.discrete.choices import Categorical, PointMass, chosen, draw_categories
from priory._distributions.discrete.counts import NegativeBinomial, Poisson
from priory._distributions.discrete.trials import Bernoulli, Binomial

__all__ = [
    "Bernoulli",
    "Binomial",
    "Categorical",
    "Discrete",
    "NegativeBinomial",
    "PointMass",
    "Poisson",
    "chosen",
    "draw_categories",
]
