"""Opens any saved file."""

import importlib
from typing import Any

from priory._base import storage
from priory._base.types import FilePath
from priory._inference.choice import PopulationChain, Undecided
from priory._inference.compound import Compound
from priory._inference.laplace import LaplaceFit
from priory._inference.metropolis import Metropolis
from priory._inference.nuts import Nuts
from priory._inference.smc import SmcTrace
from priory._inference.trace import Trace

_SAMPLERS = Metropolis, Nuts, Compound, PopulationChain, Undecided


def _restore(archive: storage.Archive) -> Any:
    kind = archive.header["kind"]
    if kind == "trace":
        return Trace._restore(archive, {sampler.name: sampler for sampler in _SAMPLERS})
    if kind == "smc":
        return SmcTrace._restore_runs(archive)
    if kind == "laplace":
        return LaplaceFit._restore(archive)
    if kind in ("classifier", "regressor"):
        module = importlib.import_module(f"priory._estimators.{kind}")  # scikit-learn is slow
        return getattr(module, f"BayesianMLP{kind.title()}")._restore(archive)
    raise ValueError(f"it holds an unknown kind of object, {kind!r}")


def load(path: FilePath) -> Any:
    """Return the trace, Laplace fit or estimator that its `save` method wrote to `path`.

    The file holds no pickle, so opening it runs no code. One that is damaged, or that a newer
    version wrote, raises ValueError.
    """
    archive = storage.read(path)
    try:
        return _restore(archive)
    except KeyError as error:
        raise ValueError(f"{path} is damaged: it has no entry {error}") from error
    except (ValueError, TypeError, IndexError, AttributeError) as error:
        raise ValueError(f"{path} is damaged: {error}") from error
