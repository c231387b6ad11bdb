"""PyMC's distributions, in PyMC's modules. Each is also an attribute of `priory.pymc`."""

from priory.pymc.distributions import (
    censored,
    continuous,
    custom,
    discrete,
    mixture,
    multivariate,
    shape_utils,
    timeseries,
    transforms,
    truncated,
)
from priory.pymc.distributions.censored import *
from priory.pymc.distributions.continuous import *
from priory.pymc.distributions.custom import *
from priory.pymc.distributions.discrete import *
from priory.pymc.distributions.mixture import *
from priory.pymc.distributions.multivariate import *
from priory.pymc.distributions.timeseries import *
from priory.pymc.distributions.truncated import *

__all__ = ["transforms"]
__all__ += censored.__all__
__all__ += continuous.__all__
__all__ += custom.__all__
__all__ += discrete.__all__
__all__ += mixture.__all__
__all__ += multivariate.__all__
__all__ += timeseries.__all__
__all__ += truncated.__all__
