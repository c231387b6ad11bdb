"""Differential equations can be imported, and not solved."""

from priory.pytensor._recording import missing_from as _missing_from
from priory.pytensor._recording import refused as _refused

__all__ = ["DifferentialEquation"]

_WAY_ROUND = (
    "write fixed steps of the equation with pytensor.scan, or call a solver in a function and "
    "sample that with priory.Density"
)

DifferentialEquation = _refused(
    "pm.ode.DifferentialEquation", _WAY_ROUND, module=__name__, takes=["func", "times"]
)
__getattr__ = _missing_from(__name__, _WAY_ROUND)
