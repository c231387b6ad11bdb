"""Takes draws of a model's free variables to their unconstrained scale, and back."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from priory._graph.array import Expression, as_expression
from priory._graph.interpret import interpret_draws
from priory._graph.node import variable
from priory._graph.substitute import Substitution
from priory.pymc._context import current_model
from priory.pymc._model import Model
from priory.pymc._values import free_value
from priory.pymc.exceptions import ShapeError

if TYPE_CHECKING:
    from xarray import Dataset

__all__ = ["constrain_values", "unconstrain_values"]


def _mapped(
    draws: "Dataset", steps: Mapping[Expression, tuple[str, Expression]], sample_dims: Sequence[str]
) -> "Dataset":
    """`steps` has, for each input, the name and the expression of what it becomes."""
    from xarray import Dataset

    lengths = tuple(draws.sizes[dim] for dim in sample_dims)
    inputs = {x: draws[x.name].transpose(*sample_dims, ...) for x in steps}
    for x, array in inputs.items():
        if array.shape[len(lengths) :] != x.node.shape:
            raise ShapeError(f"{x.name!r} has shape {x.node.shape}, and its draws {array.shape}")
    new = Substitution({x: as_expression(variable(x.name, x.node.shape, x.dtype)) for x in steps})
    flat: Any = {x.name: array.values.reshape(-1, *x.node.shape) for x, array in inputs.items()}
    results = interpret_draws([new(x).node for _, x in steps.values()], flat, math.prod(lengths))
    arrays = {}
    for array, (name, x), result in zip(inputs.values(), steps.values(), results, strict=True):
        old = dict(enumerate(array.dims[len(lengths) :]))
        dims = [
            old[axis] if axis in old and array.sizes[old[axis]] == n else f"{name}_dim_{axis}"
            for axis, n in enumerate(x.node.shape)
        ]
        arrays[name] = (*sample_dims, *dims), result.reshape(lengths + x.node.shape)
    used = {dim for dims, _ in arrays.values() for dim in dims}
    return Dataset(arrays, {dim: draws[dim] for dim in used if dim in draws.coords})


def unconstrain_values(
    values: "Dataset",
    *,
    model: Model | None = None,
    sample_dims: Sequence[str] = ("chain", "draw"),
    compile_kwargs: Mapping[str, Any] | None = None,
) -> "Dataset":
    """Return draws of every free variable on its unconstrained scale, under its name there.

    Parameters
    ----------
    values : xarray.Dataset
        Draws of every free variable on its own scale, such as a posterior.
    model : Model, optional
        By default, the one whose `with` block is running.
    sample_dims : sequence of str
        The dimensions that run over draws.
    compile_kwargs : dict, optional
        It has no effect.

    Returns
    -------
    xarray.Dataset
        With names such as ``sigma_log__``. An axis whose length changes gets a new dimension.
    """
    model = current_model(model, "unconstrain_values")
    steps: Any = {x: (model._value(x).name, free_value(x)) for x in model.free_RVs}
    return _mapped(values, steps, sample_dims)


def constrain_values(
    values: "Dataset",
    *,
    model: Model | None = None,
    sample_dims: Sequence[str] = ("chain", "draw"),
    compile_kwargs: Mapping[str, Any] | None = None,
) -> "Dataset":
    """Return draws of every free variable on its own scale: the inverse of `unconstrain_values`.

    Parameters
    ----------
    values : xarray.Dataset
        Draws of each of the model's `value_vars`, under names such as ``sigma_log__``.
    model : Model, optional
        By default, the one whose `with` block is running.
    sample_dims : sequence of str
        The dimensions that run over draws.
    compile_kwargs : dict, optional
        It has no effect.

    Returns
    -------
    xarray.Dataset
        With the variables' own names. An axis whose length changes gets a new dimension.
    """
    model = current_model(model, "constrain_values")
    pairs = zip(model.free_RVs, model.replace_rvs_by_values(model.free_RVs), strict=True)
    steps: Any = {model._value(x): (x.name, of_values) for x, of_values in pairs}
    return _mapped(values, steps, sample_dims)
