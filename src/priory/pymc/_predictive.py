"""Simulates a model forward, from its prior or from a posterior's draws."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from priory._base.alerts import PrioryWarning, warn
from priory._base.limits import check_memory
from priory._base.types import Floats, Seed
from priory._base.validation import as_count, as_generator
from priory._models import graph
from priory._models.graph import Value
from priory.pymc._expression import Expression, lower, refuse
from priory.pymc._model import Model, current_model
from priory.pymc._result import Result
from priory.pymc._variable import Variable


def observed_data(model: Model) -> dict[str, Floats]:
    return {str(variable.name): variable.eval() for variable in model.observed_RVs}


def _shape_today(variable: Variable) -> tuple[int, ...]:
    """After `set_data` the old observations may no longer fit, and then the parameters decide."""
    if variable.observed is None:
        return variable.value.shape
    stated = variable.stated_shape()
    try:
        return variable.joint_shape(variable.observed.value.shape if stated is None else stated)
    except ValueError:
        if stated is not None:
            raise
        return variable.joint_shape()


def _simulate(
    model: Model, names: Iterable[str], known: dict[str, Floats], count: int, seed: Seed
) -> dict[str, Floats]:
    """Return (count, *shape) for each name, drawing the variables that are not `known`."""
    rng, wanted = as_generator(seed, "random_seed"), [model[name] for name in names]
    given: dict[Expression, Value] = {}
    for node in graph.in_order(wanted, lambda node: () if node.name in known else node.inputs):
        if isinstance(node, Variable):
            name, shape = str(node.name), _shape_today(node)
            if name not in known:
                check_memory(32 * count * int(np.prod(shape)), f"draws of {name!r}", "use fewer")
                parameters = graph.evaluate(lower(node.arguments, given), known, count)
                known[name] = node.draw(rng, shape, parameters) if parameters else node.random(rng)
            elif known[name].shape[1:] != shape:
                raise ValueError(f"{name!r} is {shape} here, {known[name].shape[1:]} in the trace")
            given[node] = Value("unknown", shape, (), name)
    values = graph.evaluate(lower(wanted, given), known, count)
    return {str(n.name): known.get(str(n.name), v) for n, v in zip(wanted, values, strict=True)}


def sample_prior_predictive(
    draws: int = 500,
    model: Model | None = None,
    var_names: Iterable[str] | None = None,
    random_seed: Seed = None,
    *,
    samples: int | None = None,
    return_inferencedata: bool = True,
    **options: Any,
) -> Result:
    """Draw every variable from the prior. The result serves as both of PyMC's kinds."""
    refuse("sample_prior_predictive", options)
    model = current_model(model, "sample_prior_predictive")
    if model.potentials:
        warn("draws from the prior take no account of the model's potentials", PrioryWarning)
    every = [*model.free_RVs, *model.deterministics, *model.observed_RVs]
    count = as_count("draws", draws if samples is None else samples)
    drawn = _simulate(model, var_names or [str(n.name) for n in every], {}, count, random_seed)
    observed = observed_data(model)
    groups = {
        "prior": {name: v[None] for name, v in drawn.items() if name not in observed},
        "prior_predictive": {name: v[None] for name, v in drawn.items() if name in observed},
    }
    return Result(model, groups | {"observed_data": observed})


def sample_posterior_predictive(
    trace: Result,
    model: Model | None = None,
    var_names: Iterable[str] | None = None,
    *,
    random_seed: Seed = None,
    progressbar: bool = True,
    return_inferencedata: bool = True,
    extend_inferencedata: bool = False,
    predictions: bool = False,
    **options: Any,
) -> Result:
    """Draw the observed variables, or `var_names`, once for each of the posterior's draws."""
    refuse("sample_posterior_predictive", options)
    model = current_model(model, "sample_posterior_predictive")
    if not isinstance(trace, Result) or "posterior" not in trace.groups():
        raise TypeError(f"trace must be what pm.sample returned, got {type(trace).__name__}")
    free = {str(variable.name) for variable in model.free_RVs}
    chains, draws = next(iter(trace._whole_posterior.values())).shape[:2]
    known = {k: v.reshape(-1, *v.shape[2:]) for k, v in trace._whole_posterior.items() if k in free}
    drawn = _simulate(model, var_names or observed_data(model), known, chains * draws, random_seed)
    group = {
        name: values.reshape(chains, draws, *values.shape[1:]) for name, values in drawn.items()
    }
    name = "predictions" if predictions else "posterior_predictive"
    seen = {} if predictions else observed_data(model)
    fitting = {k: v for k, v in seen.items() if k in drawn and v.shape == drawn[k].shape[1:]}
    result = Result(model, {name: group, "observed_data": fitting})
    if not extend_inferencedata:
        return result
    trace._groups.pop(name, None)
    trace._labels.pop(name, None)
    trace.extend(result)
    return trace
