"""What distributions of whole numbers share."""

from priory._distributions.base import Distribution
from priory._graph.array import Expression
from priory._graph.functions import (
    floor,
)

ROUNDING = 1e-14  # by which a share may pass a step of a cdf, and still count as on it


class Discrete(Distribution):
    is_discrete = True


def step_reaching(position: Expression) -> Expression:
    """Round up, unless the position is past a whole number by rounding alone."""
    return -floor(-position * (1 - ROUNDING))
