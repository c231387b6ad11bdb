"""A model, and the calls that go with one."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from priory._base.types import Array
from priory._graph.array import Expression, as_of_today
from priory.pymc._context import current_model, modelcontext
from priory.pymc._data import set_data
from priory.pymc._model import Model
from priory.pymc._named import Deterministic, Potential
from priory.pymc._point_functions import ValueGradFunction
from priory.pymc.util import get_var_name

BaseModel = Model

__all__ = [
    "BaseModel",
    "Deterministic",
    "Model",
    "Point",
    "Potential",
    "ValueGradFunction",
    "compile_fn",
    "modelcontext",
    "set_data",
]


def Point(
    *args: Any, filter_model_vars: bool = False, model: Model | None = None, **entries: Any
) -> dict[str, Array]:
    """Return a dict of arrays by name, from what `dict` takes.

    Parameters
    ----------
    *args
        A dict, or pairs. A key may be a variable, which stands for its name.
    filter_model_vars : bool
        Whether to keep only the names of the model's value variables.
    model : Model, optional
        It is needed only for that. By default it is the one whose `with` block is running.
    **entries
        More values, by name.

    Returns
    -------
    dict of str to ndarray
        The arrays are copies.
    """
    given = dict(*args, **entries)
    point = {get_var_name(key): np.array(as_of_today(value)) for key, value in given.items()}
    if not filter_model_vars:
        return point
    kept = {x.name for x in current_model(model, "Point").value_vars}
    return {name: value for name, value in point.items() if name in kept}


def compile_fn(
    outs: Any,
    *,
    inputs: Sequence[Expression] | None = None,
    point_fn: bool = True,
    model: Model | None = None,
    **options: Any,
) -> Any:
    """Return `Model.compile_fn` of the current model.

    Parameters
    ----------
    outs : tensor or list of tensors
    inputs : list of tensors, optional
        By default, the value variables and other inputs that `outs` use.
    point_fn : bool
        Whether the function takes a dict of the inputs by name, and not an argument for each.
    model : Model, optional
        By default, the one whose `with` block is running.
    **options
        Those of `pm.compile`, such as `random_seed`.

    Returns
    -------
    callable
        It returns an array, or a list with one for each of `outs`.
    """
    model = current_model(model, "compile_fn")
    return model.compile_fn(outs, inputs=inputs, point_fn=point_fn, **options)
