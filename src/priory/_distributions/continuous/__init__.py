"""Distributions of one real number.

The densities are in their textbook forms. The graph's rewrites make their tails exact.
Only the names that other code shares are imported here. A new distribution needs no entry.
"""

from priory._distributions.continuous.bounded import Uniform
from priory._distributions.continuous.symmetric import Normal
from priory._distributions.logs import LOG_ROOT_2PI

__all__ = ["LOG_ROOT_2PI", "Normal", "Uniform"]
