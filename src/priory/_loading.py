"""Opens any saved file."""

import importlib
import pkgutil
from typing import Any

from priory import _inference
from priory._base import storage
from priory._base.types import FilePath
from priory._inference.chain import SAMPLERS, Sampler
from priory._inference.laplace import LaplaceFit
from priory._inference.smc import SmcTrace
from priory._inference.trace import Trace


def _every_sampler() -> dict[str, type[Sampler]]:
    """Import all of `_inference`, since a sampler registers itself when its class is defined."""
    for module in pkgutil.iter_modules(_inference.__path__):
        importlib.import_module(f"{_inference.__name__}.{module.name}")
    return SAMPLERS


def _restore(archive: storage.Archive) -> Any:
    kind = archive.header["kind"]
    if kind == "trace":
        return Trace._restore(archive, _every_sampler())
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

    The file holds no pickle, so opening it runs no code.

    Parameters
    ----------
    path : str or path
        The whole name of the file; no suffix is added.

    Returns
    -------
    Trace, SmcTrace, LaplaceFit, BayesianMLPClassifier or BayesianMLPRegressor
        Of the kind that was saved.

    Raises
    ------
    ValueError
        If the file is damaged, or a newer version of priory wrote it.
    """
    archive = storage.read(path)
    try:
        return _restore(archive)
    except KeyError as error:
        raise ValueError(f"{path} is damaged: it has no entry {error}") from error
    except (ValueError, TypeError, IndexError, AttributeError) as error:
        raise ValueError(f"{path} is damaged: {error}") from error
