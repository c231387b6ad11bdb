"""Simulates a model forward, from its prior or from a posterior's draws."""

from collections.abc import Iterable, Mapping
from typing import Any

from priory._base.alerts import PrioryWarning, warn
from priory._base.types import Array, Seed
from priory._base.validation import as_count, as_generator
from priory._graph.array import as_expression
from priory._graph.errors import refuse
from priory.pymc._model import Model, current_model
from priory.pymc._result import Result
from priory.pymc._simulation import simulate

__all__ = ["draw", "sample_posterior_predictive", "sample_prior_predictive"]


def observed_data(model: Model) -> dict[str, Array]:
    return {str(observed.name): observed.eval() for observed in model.observed_RVs}


def _simulate(
    model: Model, names: Iterable[str], known: Mapping[Any, Array], count: int, seed: Seed
) -> dict[str, Array]:
    """Return (count, *shape) for each name, drawing the variables that are not `known`."""
    wanted = [model[name] for name in names]
    model._update_lengths()
    values = simulate(wanted, known, count, as_generator(seed, "random_seed"))
    return {str(x.name): value for x, value in zip(wanted, values, strict=True)}


def draw(vars: Any, draws: int = 1, random_seed: Seed = None) -> Any:
    """Draw from an expression, or jointly from a list of them."""
    is_list = isinstance(vars, list | tuple)
    wanted = list(map(as_expression, vars if is_list else [vars]))
    values = simulate(
        wanted, {}, as_count("draws", draws), as_generator(random_seed, "random_seed")
    )
    values = [value[0, ...] for value in values] if draws == 1 else values
    return values if is_list else values[0]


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
