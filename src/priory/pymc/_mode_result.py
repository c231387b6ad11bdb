"""A mode as a result: a posterior of one draw, with a normal approximation around it."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np

from priory._base.alerts import PrioryWarning, warn
from priory._base.types import Array
from priory.pymc._groups import Group
from priory.pymc._mode import ModeSearch
from priory.pymc._posterior import checked_request, result_of_points
from priory.pymc._result import Result


def _entry_names(search: ModeSearch) -> list[str]:
    """Return a name such as ``beta[north]`` for each continuous entry."""
    model = search.model
    names = []
    for value in search.continuous:
        shape = value.node.shape
        variable = model._free_variable(value)
        dims = model._dims.get(str(variable.name), ())
        axes: list[Any] = [range(length) for length in shape]
        if len(dims) == len(shape):
            for axis, dim in enumerate(dims):
                if len(model.coords.get(dim, ())) == shape[axis]:
                    axes[axis] = model.coords[dim]
        for labels in itertools.product(*axes):
            names.append(f"{value.name}[{','.join(map(str, labels))}]" if shape else value.name)
    return list(map(str, names))


def _covariance(precision: Array) -> Array:
    curvatures, axes = np.linalg.eigh((precision + precision.T) / 2)
    # A curvature below this is lost in the rounding of the largest.
    least = max(abs(curvatures).max() * len(axes) * np.finfo(float).eps, np.finfo(float).tiny)
    if curvatures.min() < least:
        warn(
            "the log density does not curve downwards in every direction at this point, so "
            "covariance_matrix is vast along some; the point may be a saddle, or on a ridge",
            PrioryWarning,
        )
    covariance: Array = axes / np.maximum(curvatures, least) @ axes.T
    return covariance


def mode_as_result(
    search: ModeSearch, method: Any, compute_hessian: bool, idata_kwargs: Mapping[str, Any] | None
) -> Result:
    """Return the groups of `sample` for the mode, with "fit" and "optimizer_result"."""
    model = search.model
    point = search.point
    request = checked_request(model, 1, 1, idata_kwargs=idata_kwargs)
    vector = model._start(point)[None, None]
    result = result_of_points(model, model._target(point), vector, request=request)

    names = _entry_names(search)
    fit = Group({}, {}, {"rows": names})
    fit.arrays["mean_vector"] = np.asarray(search.details.get("x", ()), float)
    fit.dims["mean_vector"] = ("rows",)
    if compute_hessian:
        fit.arrays["covariance_matrix"] = _covariance(-search.density.hessian(point))
        fit.dims["covariance_matrix"] = ("rows", "columns")
        fit.coords["columns"] = names
    result._put("fit", fit)

    details = Group({}, {}, {"variables": names})
    for key, value in (search.details | {"method": str(method)}).items():
        if key in ("x", "jac") or np.isscalar(value):
            details.arrays[key] = np.asarray(value)
            details.dims[key] = ("variables",) * np.ndim(value)
    result._put("optimizer_result", details)
    return result
