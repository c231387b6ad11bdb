"""Leaves out the parts of a model that its observations do not need."""

from typing import NoReturn

from priory._graph.errors import UnsupportedError
from priory._graph.record import walk_records
from priory.pymc._model import Model
from priory.pymc._rebuilding import rebuilt

__all__ = ["prune_vars_detached_from_observed", "remove_minibatched_nodes"]


def prune_vars_detached_from_observed(model: Model) -> Model:
    """Return a model of only the observed variables, the potentials, and what they depend on.

    Parameters
    ----------
    model : Model

    Returns
    -------
    Model
        A new one.
    """
    needed = set(walk_records([*model.observed_RVs, *model.potentials]))
    return rebuilt(model, order=[x for x in model.named_vars.values() if x in needed])


def remove_minibatched_nodes(model: Model) -> NoReturn:
    """Raise `UnsupportedError`: write the model again with all of the data instead.

    Parameters
    ----------
    model : Model
        It is not read.
    """
    raise UnsupportedError("remove_minibatched_nodes", "write the model again with all of the data")
