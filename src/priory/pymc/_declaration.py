"""What a call such as ``pm.Normal("x", ...)`` asks for, before the variable is made."""

from typing import Any, NamedTuple

from priory._distributions.base import Distribution
from priory._graph.substitute import Substitution
from priory.pymc._random import Lengths
from priory.pymc.util import UNSET

# The fields that a user gives as keywords, whatever the distribution.
KEYWORDS = ("dims", "observed", "initval", "transform", "default_transform", "total_size")


class Declaration(NamedTuple):
    """All that defines a variable, apart from its name and its model."""

    kind: str
    distribution: Distribution
    lengths: Lengths = None
    is_size: bool = False
    dims: Any = None
    observed: Any = None
    initval: Any = None
    transform: Any = UNSET
    default_transform: Any = UNSET
    total_size: Any = None

    def substituted(self, new: Substitution) -> "Declaration":
        return Declaration(*map(new, self))
