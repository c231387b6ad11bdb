"""Gathers a trace and dicts of draws into one result."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from priory._base.types import Array
from priory.pymc._containers import put_group
from priory.pymc._draws import labels_of, read_draws, with_unlisted
from priory.pymc._grouped import Groups, groups_of
from priory.pymc._groups import SAMPLE_DIMS, Coords, Dims, Group, Labels, as_group, names_in
from priory.pymc._model import Model, current_model
from priory.pymc._model_data import constant_data, observed_data
from priory.pymc._multitrace import MultiTrace
from priory.pymc._pointwise import Names, log_densities, variables_for
from priory.pymc._posterior import unconstrained
from priory.pymc._result import Result, result_of_groups
from priory.pymc._simulation import evaluate

__all__ = ["predictions_to_inference_data", "to_inference_data"]


def _arrays(source: Any, *names: str) -> dict[str, Array]:
    """Return the arrays of a dict, or of those groups of a result."""
    if (groups := groups_of(source)) is None:
        return {getattr(key, "name", key): np.asarray(x) for key, x in source.items()}
    found = [as_group(groups[name]).arrays for name in names if name in groups]
    return {key: values for arrays in found for key, values in arrays.items()}


def _relabelled(group: Group, labels: Labels) -> Group:
    own = {name: dims[len(SAMPLE_DIMS) :] for name, dims in group.dims.items()}
    coords = {dim: x for dim, x in group.coords.items() if dim != "draw"}
    return Labels(coords, own).updated(*labels).group(group.arrays, attrs=group.attrs)


def _of_trace(trace: Any, model: Model, given: Labels, include_transformed: bool) -> Groups:
    groups = groups_of(trace)
    if groups is None or "posterior" not in groups:
        raise TypeError(f"trace must be what pm.sample returned, got {type(trace).__name__}")
    posterior = as_group(groups["posterior"])
    if include_transformed:
        draws = read_draws("trace", trace)
        wanted = unconstrained(model)
        known: Any = {rv.name: draws.of(str(rv.name), model) for rv in model.free_RVs}
        values = dict(zip(wanted, evaluate(list(wanted.values()), known, draws.size), strict=True))
        more = draws.labelled(values, Labels({}, {}))
        arrays = posterior.arrays | more.arrays
        dims = posterior.dims | more.dims
        posterior = replace(posterior, arrays=arrays, dims=dims)
    groups["posterior"] = posterior
    drawn = ("posterior", "sample_stats", "log_likelihood", "log_prior")
    return groups | {k: _relabelled(as_group(groups[k]), given) for k in drawn if k in groups}


def _provenance(trace: Any) -> dict[str, Any]:
    """Return what a result keeps about its posterior, for the same draws numbered from 0."""
    if not isinstance(trace, Result):
        return {}
    posterior = as_group(trace._stored()["posterior"])
    kept = {"trace": trace.trace}
    for key in ("_unlisted", "_checksums"):
        blank = Group({"": np.empty(read_draws("trace", trace).shape)}, {"": SAMPLE_DIMS})
        aligned = with_unlisted(replace(blank, coords=posterior.coords), getattr(trace, key))
        arrays = {name: values for name, values in aligned.arrays.items() if name}
        kept[key] = Group(arrays, aligned.dims)  # type: ignore[assignment]
    return kept


def to_inference_data(
    trace: Any = None,
    *,
    prior: Any = None,
    posterior_predictive: Any = None,
    log_likelihood: bool | Names = False,
    log_prior: bool | Names = False,
    coords: Coords | None = None,
    dims: Dims | None = None,
    sample_dims: Sequence[str] | None = None,
    model: Model | None = None,
    save_warmup: bool | None = None,
    include_transformed: bool = False,
) -> Any:
    """Return one result for what was drawn with ``return_inferencedata=False``.

    Parameters
    ----------
    trace : MultiTrace or Result, optional
        Draws from the posterior.
    prior : dict of str to ndarray, or Result, optional
        Draws from the prior, of shape ``(draws, *shape)``.
    posterior_predictive : dict of str to ndarray, or Result, optional
        Predictions, of shape ``(*sample_dims, *shape)``.
    log_likelihood, log_prior : bool or list of str
        Whether to compute the group, or for which variables.
    coords, dims : dict, optional
        They add to the model's.
    sample_dims : list of str, optional
        The first axes of `posterior_predictive`; by default chain and draw.
    model : Model, optional
        By default, the one whose `with` block is running.
    save_warmup : bool, optional
        If False, any groups of warm-up are left out.
    include_transformed : bool
        Whether the posterior also has unconstrained values, such as ``sigma_log__``.

    Returns
    -------
    Result
        If `trace` already has groups, and nothing is to be added, it is returned as it is.
    """
    asked = {"log_likelihood": log_likelihood, "log_prior": log_prior}
    is_bare = prior is None and posterior_predictive is None
    if trace is None and is_bare:
        raise ValueError("pass at least one of trace, prior and posterior_predictive")
    is_done = is_bare and not any((*asked.values(), coords, dims, include_transformed))
    if is_done and not isinstance(trace, MultiTrace) and groups_of(trace) is not None:
        return trace

    model = current_model(model, "to_inference_data")
    labels = labels_of(model).updated(coords, dims)
    groups: Groups = {
        "observed_data": observed_data(model, labels),
        "constant_data": constant_data(model, labels),
    }
    if trace is not None:
        drawn = _of_trace(trace, model, Labels({}, {}).updated(coords, dims), include_transformed)
        # The trace's own data stay, unless they are to have new labels.
        groups = drawn | groups if coords or dims else groups | drawn
    if save_warmup is not None and not save_warmup:
        groups = {name: x for name, x in groups.items() if not name.startswith("warmup_")}
    if prior is not None:
        arrays = _arrays(prior, "prior", "prior_predictive")
        if groups_of(prior) is None:
            arrays = {name: values[None] for name, values in arrays.items()}
        observed = {rv.name for rv in model.observed_RVs}
        groups["prior"] = labels.group({k: v for k, v in arrays.items() if k not in observed})
        groups["prior_predictive"] = labels.group({k: arrays[k] for k in arrays if k in observed})
    if posterior_predictive is not None:
        arrays = _arrays(posterior_predictive, "posterior_predictive")
        groups["posterior_predictive"] = labels.group(arrays, sample_dims or SAMPLE_DIMS)

    result = result_of_groups(groups, attributes=_provenance(trace))
    for name, names in asked.items():
        if names:
            variables = variables_for(name, model, None if names is True else names)
            draws = read_draws("trace", result)
            put_group(result, name, log_densities(variables, model, draws, labels))
    return result


def predictions_to_inference_data(
    predictions: Mapping[str, Array] | Result,
    posterior_trace: Any = None,
    model: Model | None = None,
    coords: Coords | None = None,
    dims: Dims | None = None,
    sample_dims: Sequence[str] | None = None,
    idata_orig: Any = None,
    inplace: bool = False,
) -> Any:
    """Return a result with the groups ``predictions`` and ``predictions_constant_data``.

    Parameters
    ----------
    predictions : dict of str to ndarray, or Result
        Draws of shape ``(*sample_dims, *shape)``.
    posterior_trace : MultiTrace, optional
        Its groups are included.
    model, coords, dims, sample_dims
        As for `to_inference_data`.
    idata_orig : Result, InferenceData or DataTree, optional
        Its groups are included.
    inplace : bool
        Whether to write the new groups to `idata_orig`, and return that.

    Returns
    -------
    Result, InferenceData or DataTree
    """
    if inplace and idata_orig is None:
        raise ValueError("inplace=True needs a result to write to; pass it as idata_orig")
    model = current_model(model, "predictions_to_inference_data")
    labels = labels_of(model).updated(coords, dims)
    arrays = _arrays(predictions, "posterior_predictive", "predictions")
    groups: Groups = {
        "predictions": labels.group(arrays, sample_dims or SAMPLE_DIMS),
        "predictions_constant_data": constant_data(model, labels),
    }
    if inplace:
        for name, group in groups.items():
            if names_in(group):
                put_group(idata_orig, name, group)
        return idata_orig
    result = result_of_groups(groups)
    for other in (idata_orig, posterior_trace):
        if other is not None:
            result.extend(other)
    return result
