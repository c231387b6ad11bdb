"""Finds the free variables whose prior has an unknown scale: the levels of a hierarchy."""

from typing import TYPE_CHECKING

from priory._models.hierarchy import Level
from priory.pymc._coordinates import Coordinates, Untransformed

if TYPE_CHECKING:
    from priory.pymc._variable import Variable

_LONGEST_VECTOR = 8  # a vector's entries are placed one by one, each from all before it


def level_of(variable: "Variable") -> Level | None:
    """Return the variable's prior on its unconstrained scale, if it could make a funnel."""
    found = variable.distribution.location_and_scale()
    usual = Untransformed if variable.support.bijection() is None else Coordinates
    if found is None or type(variable.coordinates) is not usual or not variable.node.size:
        return None
    location, scale, is_normal = found
    is_vector = variable.event_ndim > 0
    if scale.node.is_constant or (is_vector and variable.node.shape[-1] > _LONGEST_VECTOR):
        return None
    log_density = None if is_normal else variable.log_density.node
    return Level(location.node, scale.node, is_vector, log_density)
