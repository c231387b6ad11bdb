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

    The standard deviations that it implies are kept between `scaling_bound` and its inverse.
    """
    precisions = abs(np.diag(find_hessian(point, vars, model)))
    return np.clip(precisions, scaling_bound**2, scaling_bound**-2)


def trace_cov(trace: Any, vars: Any = None, model: Model | None = None) -> Array:
    """Return the covariance of the draws of `vars`, each flattened; by default, the free variables.

    `trace` is what `sample` returned. The draws are on the variables' own scale.
    """
    chosen = current_model(model, "trace_cov").free_RVs if vars is None else makeiter(vars)
    draws = [np.asarray(trace[get_var_name(x)]) for x in chosen]
    return np.cov(np.hstack([x.reshape(len(x), -1) for x in draws]), rowvar=False)
