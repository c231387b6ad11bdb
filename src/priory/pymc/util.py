"""The names of transformed variables, and the other small helpers of PyMC's that scripts import."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from priory._base.types import Array

if TYPE_CHECKING:
    from priory._graph.array import Expression
    from priory.pymc._model import Model

__all__ = [
    "UNSET",
    "RandomGenerator",
    "RandomSeed",
    "RandomState",
    "chains_and_samples",
    "drop_warning_stat",
    "get_default_varnames",
    "get_transformed_name",
    "get_untransformed_name",
    "get_value_vars_from_user_vars",
    "get_var_name",
    "is_transformed_name",
    "makeiter",
]

RandomSeed: TypeAlias = int | Sequence[int] | Array | None
RandomState: TypeAlias = "RandomSeed | np.random.RandomState | np.random.Generator"
RandomGenerator: TypeAlias = "RandomSeed | np.random.Generator | np.random.BitGenerator"

UNSET: Any = Ellipsis  # the default of an argument for which None has a meaning


def get_var_name(var: Any) -> str:
    """Return a variable's name, or a name as it is.

    Parameters
    ----------
    var : variable or str

    Returns
    -------
    str
    """
    return str(getattr(var, "name", var))


def get_transformed_name(name: str, transform: Any) -> str:
    """Return a variable's name on its unconstrained scale, such as ``sigma_log__``.

    Parameters
    ----------
    name : str
    transform : Transform
        Its `name` goes in the suffix.

    Returns
    -------
    str
    """
    return f"{name}_{transform.name}__"


def is_transformed_name(name: str) -> bool:
    """Whether a name has the form that `get_transformed_name` gives.

    Parameters
    ----------
    name : str

    Returns
    -------
    bool
    """
    return name.endswith("__") and "_" in name.removesuffix("__")


def get_untransformed_name(name: str) -> str:
    """Undo `get_transformed_name`.

    Parameters
    ----------
    name : str
        Such as ``sigma_log__``. A name of another form is refused.

    Returns
    -------
    str
    """
    if not is_transformed_name(name):
        raise ValueError(f"{name!r} is not the name of a transformed variable")
    return name.removesuffix("__").rpartition("_")[0]


def get_default_varnames(var_iterator: Iterable[Any], include_transformed: bool) -> list[Any]:
    """Return the variables or names, with or without the transformed ones.

    Parameters
    ----------
    var_iterator : iterable of variables or str
    include_transformed : bool
        Whether to keep those with names such as ``sigma_log__``.

    Returns
    -------
    list
    """
    return [
        x for x in var_iterator if include_transformed or not is_transformed_name(get_var_name(x))
    ]


def get_value_vars_from_user_vars(vars: Any, model: "Model") -> "list[Expression]":
    """Return the value variable of each free variable.

    Parameters
    ----------
    vars : variable or list of variables
        A name, or a value variable, may stand for one.
    model : Model

    Returns
    -------
    list of tensors
    """
    return [model._value(model._free_variable(x)) for x in makeiter(vars)]


def makeiter(a: Any) -> Sequence[Any]:
    """Return a list or tuple as it is, and anything else in a list.

    Parameters
    ----------
    a : object

    Returns
    -------
    list or tuple
    """
    return a if isinstance(a, list | tuple) else [a]


def chains_and_samples(data: Any) -> tuple[int, int]:
    """Return the numbers of chains and draws of a result's posterior, or of a dataset.

    Parameters
    ----------
    data : Result, InferenceData, DataTree or Dataset

    Returns
    -------
    chains, draws : int
    """
    sizes = getattr(data, "posterior", data).sizes
    return sizes["chain"], sizes["draw"]


def drop_warning_stat(idata: Any) -> Any:
    """Return a copy of a result, without the statistic "warning" that PyMC's samplers may add.

    Parameters
    ----------
    idata : Result, InferenceData or DataTree
        Priory's own samplers never add that statistic.

    Returns
    -------
    Result, InferenceData or DataTree
    """
    copy = idata.copy()
    for name in ("sample_stats", "warmup_sample_stats"):
        if "warning" in getattr(copy, name, ()):
            del getattr(copy, name)["warning"]
    return copy
