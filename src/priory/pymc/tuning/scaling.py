"""The curvature and the covariance of a model's posterior."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from priory._base.types import Array
from priory.pymc._context import current_model
from priory.pymc._minibatch import refuse_minibatches
from priory.pymc._model import Model
from priory.pymc.util import get_var_name, makeiter

__all__ = ["find_hessian", "guess_scaling", "trace_cov"]


def find_hessian(
    point: Mapping[Any, Any],
    vars: Any = None,
    model: Model | None = None,
    negate_output: bool = True,
) -> Array:
    """Return minus the Hessian of the log density, on the unconstrained scale with its Jacobian.

    For the curvature on the variables' own scale, pass the model that
    `pymc.model.transform.conditioning.remove_value_transforms` makes.

    Parameters
    ----------
    point : dict
        It has a value for each of the model's `value_vars`, as the result of `find_MAP` does.
    vars : list of variables, optional
        Those to differentiate by, each flattened; by default the continuous ones.
    model : Model, optional
    negate_output : bool
        With False, the Hessian itself.

    Returns
    -------
    ndarray of shape (n, n)
        A row and a column for each unconstrained entry of `vars`, in their order.

    Examples
    --------
    >>> import priory.pymc as pm
    >>> with pm.Model():
    ...     _ = pm.Normal("x", 0, 0.5)
    ...     print(pm.find_hessian(pm.find_MAP()))
    [[4.]]
    """
    model = current_model(model, "find_hessian")
    refuse_minibatches(model, "find_hessian")
    by_name = {get_var_name(key): value for key, value in point.items()}
    hessian: Array = model.compile_d2logp(vars, negate_output=negate_output)(by_name)
    return hessian


def guess_scaling(
    point: Mapping[Any, Any],
    vars: Any = None,
    model: Model | None = None,
    scaling_bound: float = 1e-8,
) -> Array:
    """Return a precision for each unconstrained entry: the size of the Hessian's diagonal.

    Parameters
    ----------
    point, vars, model
        As for `find_hessian`.
    scaling_bound : float
        The standard deviations that the precisions imply are kept between this and its inverse.

    Returns
    -------
    ndarray of shape (n,)
    """
    precisions = abs(np.diag(find_hessian(point, vars, model)))
    return np.clip(precisions, scaling_bound**2, scaling_bound**-2)


def trace_cov(trace: Any, vars: Any = None, model: Model | None = None) -> Array:
    """Return the covariance of some variables' draws, on the variables' own scale.

    Parameters
    ----------
    trace : Result or MultiTrace
        What `sample` returned.
    vars : list of variables or str, optional
        By default the model's free variables.
    model : Model, optional
        It is needed only without `vars`.

    Returns
    -------
    ndarray of shape (n, n)
        For the variables' entries, flattened and end to end. For a single entry it has no axes.
    """
    chosen = current_model(model, "trace_cov").free_RVs if vars is None else makeiter(vars)
    draws = [np.asarray(trace[get_var_name(x)]) for x in chosen]
    return np.cov(np.hstack([x.reshape(len(x), -1) for x in draws]), rowvar=False)
