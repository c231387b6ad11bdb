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
import importlib.util as _importlib_util
import typing as _typing

from priory._graph.errors import UnsupportedError as UnsupportedError
from priory.pymc import _exports

# The version of PyMC whose meanings are followed, since scripts compare it with one of PyMC's.
__version__ = "6.5.0+priory"

if _typing.TYPE_CHECKING:  # the everyday names, for editors
    from priory.pymc._data import *
    from priory.pymc._model import *
    from priory.pymc._named import *
    from priory.pymc._pointwise import *
    from priory.pymc._predictive import *
    from priory.pymc._reports import *
    from priory.pymc._result import *
    from priory.pymc._sampling import *
    from priory.pymc.distributions import *
    from priory.pymc.logprob import *
    from priory.pymc.step_methods import *
    from priory.pymc.tuning import *
else:
    __all__ = ["UnsupportedError", "math", *_exports.HOMES]


def __getattr__(name: str) -> _typing.Any:
    if name in _exports.HOMES:
        globals()[name] = getattr(_importlib.import_module(_exports.HOMES[name]), name)
        return globals()[name]
    if name in _exports.OF_ARVIZ:
        return _importlib.import_module(f"{__name__}._reports").of_arviz(name)
    if name.isidentifier() and _importlib_util.find_spec(f"{__name__}.{name}"):
        return _importlib.import_module(f"{__name__}.{name}")
    raise UnsupportedError(f"pm.{name}", _exports.WAYS_ROUND.get(name, ""))


def __dir__() -> list[str]:
    return sorted({*globals(), *_exports.HOMES, "math", "gp"})
