"""Write a model as in PyMC, and sample it with no compiler: ``import priory.pymc as pm``.

Examples
--------
>>> import priory.pymc as pm
>>> with pm.Model():
...     p = pm.Beta("p", alpha=1, beta=1)
...     _ = pm.Binomial("heads", n=98, p=p, observed=69)
...     trace = pm.sample(random_seed=0)
>>> print(trace["p"].mean().round(2))
0.7
"""

import importlib as _importlib
import typing as _typing

from priory._graph.errors import UnsupportedError
from priory.pymc import (
    _logprob,
    _math_api,
    _model_api,
    _results_api,
    _sampling_api,
    _variational_api,
    distributions,
    math,
)
from priory.pymc._logprob import *
from priory.pymc._math_api import *
from priory.pymc._model_api import *
from priory.pymc._results_api import *
from priory.pymc._sampling_api import *
from priory.pymc._variational_api import *
from priory.pymc.distributions import *

__all__ = ["UnsupportedError", "math"]
__all__ += _logprob.__all__
__all__ += _math_api.__all__
__all__ += _model_api.__all__
__all__ += _results_api.__all__
__all__ += _sampling_api.__all__
__all__ += _variational_api.__all__
__all__ += distributions.__all__

if not _typing.TYPE_CHECKING:

    def __getattr__(name: str) -> _typing.Any:
        """Import a submodule, or one of ArviZ's functions, when it is first used."""
        from importlib.util import find_spec

        if not name.startswith("_") and find_spec(f"{__name__}.{name}"):
            return _importlib.import_module(f"{__name__}.{name}")
        for part in (_results_api, _model_api, _math_api, _sampling_api, _variational_api):
            if name in getattr(part, "LAZY", ()):
                return getattr(part, name)
        raise UnsupportedError(f"pm.{name}")
