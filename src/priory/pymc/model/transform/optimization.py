"""Fixes a model's data and the lengths of its dimensions."""

from collections.abc import Sequence

from priory._graph.record import walk_records
from priory.pymc._model import Model
from priory.pymc._rebuilding import rebuilt

__all__ = ["freeze_dims_and_data", "freeze_model"]


def freeze_dims_and_data(
    model: Model, dims: Sequence[str] | None = None, data: Sequence[str] | None = None
) -> Model:
    """Return a copy in which `dims` cannot be resized nor `data` set; by default, none can.

    It runs no faster than the model, whose data are constants to the compiled program already.

    Parameters
    ----------
    model : Model
    dims : list of str, optional
        By default every dimension.
    data : list of str, optional
        By default every `Data` variable.

    Returns
    -------
    Model
    """
    model.shape_from_dims(dims or ())
    chosen = set(model.data_vars if data is None else map(model._member, data))
    return rebuilt(model, frozen_dims=model.coords if dims is None else dims, frozen_data=chosen)


def freeze_model(model: Model) -> Model:
    """Return a copy in which the dimensions and data that free variables use are frozen.

    Parameters
    ----------
    model : Model

    Returns
    -------
    Model
        Data that only observed variables, Deterministics or potentials use can still be set.
    """
    used = set(walk_records(model.free_RVs))
    dims = [dim for dim, length in model._lengths.items() if length in used]
    return freeze_dims_and_data(model, dims, [str(x.name) for x in model.data_vars if x in used])
