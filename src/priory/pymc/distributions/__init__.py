"""PyMC's distributions, in PyMC's modules. Each is also an attribute of `priory.pymc`."""

import importlib as _importlib
import importlib.util as _importlib_util
import typing as _typing

from priory._graph.errors import UnsupportedError as _UnsupportedError
from priory.pymc._exports import DISTRIBUTIONS as _HOMES

if _typing.TYPE_CHECKING:
    from priory.pymc.distributions.censored import *
    from priory.pymc.distributions.continuous import *
    from priory.pymc.distributions.custom import *
    from priory.pymc.distributions.discrete import *
    from priory.pymc.distributions.mixture import *
    from priory.pymc.distributions.multivariate import *
    from priory.pymc.distributions.timeseries import *
    from priory.pymc.distributions.truncated import *
else:
    __all__ = ["transforms", *_HOMES]


def __getattr__(name: str) -> _typing.Any:
    if name in _HOMES:
        return getattr(_importlib.import_module(_HOMES[name]), name)
    if name.isidentifier() and _importlib_util.find_spec(f"{__name__}.{name}"):
        return _importlib.import_module(f"{__name__}.{name}")
    raise _UnsupportedError(f"pm.distributions.{name}")
