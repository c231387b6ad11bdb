"""PyMC's continuous distributions of one number."""

# mypy: no-implicit-reexport

from typing import TYPE_CHECKING

from priory._graph.array import Expression
from priory.pymc._exports import distributions_in
from priory.pymc.distributions._arguments import Option, one_of, scale_from
from priory.pymc.distributions._bounded import *  # noqa: F403
from priory.pymc.distributions._positive import *  # noqa: F403
from priory.pymc.distributions._real import *  # noqa: F403
from priory.pymc.distributions.distribution import BoundedContinuous as BoundedContinuous
from priory.pymc.distributions.distribution import CircularContinuous as CircularContinuous
from priory.pymc.distributions.distribution import Continuous as Continuous
from priory.pymc.distributions.distribution import Distribution as Distribution
from priory.pymc.distributions.distribution import PositiveContinuous as PositiveContinuous
from priory.pymc.distributions.distribution import UnitContinuous as UnitContinuous

if not TYPE_CHECKING:  # a type checker exports what the module defines
    __all__ = distributions_in(__name__)


def get_tau_sigma(tau: Option = None, sigma: Option = None) -> tuple[Expression, Expression]:
    """Return a precision and a standard deviation, from either.

    Parameters
    ----------
    tau, sigma : tensor_like, optional
        Pass at most one; by default both are 1. A negative one makes the other negative.

    Returns
    -------
    tau, sigma : Expression
        In the shape of the one that was passed.
    """
    name, value = one_of(1.0, tau=tau, sigma=sigma)
    if name == "tau":
        return value, value / abs(value) * scale_from(tau=abs(value))
    return 1 / (value * abs(value)), value
