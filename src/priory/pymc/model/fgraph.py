"""Copies a model."""

from typing import Any

from priory._graph.errors import UnsupportedError
from priory.pymc._model import Model
from priory.pymc._rebuilding import rebuilt

__all__ = ["clone_model"]


def clone_model(model: Model) -> Model:
    """Return an equal model, with variables, data and dimensions of its own.

    Parameters
    ----------
    model : Model

    Returns
    -------
    Model
        What `Model.copy` returns.
    """
    return rebuilt(model)


def __getattr__(name: str) -> Any:
    raise UnsupportedError(f"pymc.model.fgraph.{name}", "use pm.do, pm.observe or clone_model")
