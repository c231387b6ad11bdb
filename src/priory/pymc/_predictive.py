"""Simulates a model forward, from its prior or from a posterior's draws."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from priory._base.alerts import PrioryWarning, warn
from priory._base.limits import check_memory
from priory._base.types import Array, Seed
from priory._base.validation import as_count, as_generator
from priory._graph.errors import refuse
from priory._graph.node import FLOAT, INT, Node, Shape, variable, walk
from priory._graph.numpy_rules import aggregates
from priory._graph.record import Record, replay
from priory._graph.stages import in_stages
from priory.pymc._model import Model, current_model
from priory.pymc._result import Result
from priory.pymc._variable import Variable


def observed_data(model: Model) -> dict[str, Array]:
    return {str(observed.name): observed.eval() for observed in model.observed_RVs}


def _shape_today(rv: Variable, nodes: Mapping[Record, Node]) -> Shape:
    """After `set_data` the old observations may no longer fit, and then the parameters decide."""
    if rv.observed is None:
        return rv.run(nodes.__getitem__).shape
    shapes = rv.shapes(nodes.__getitem__)
    if (stated := rv.stated_shape(shapes, nodes.__getitem__)) is not None:
        return shapes.joint(stated)
    try:
        return shapes.joint(nodes[rv.observed].shape)
    except ValueError:
        return shapes.joint()


def _as_leaf(record: Record, nodes: Mapping[Record, Node]) -> Node | None:
    if not isinstance(record, Variable):
        return None
    return variable(record.name, _shape_today(record, nodes), INT if record.is_discrete else FLOAT)


def _draw(rv: Variable, rng: np.random.Generator, shape: Shape, values: list[Array]) -> Array:
    """Return draws of `shape`, from those of the parameters and then of their checks."""
    count = len(rv.distribution.parameters)
    if not count:
        raise ValueError(f"{rv.label} is improper, so nothing can be drawn from it")
    try:
        if not all(holds.all() for holds in values[count:]):
            raise ValueError(
                "a scale or shape is not positive in some draws, or another parameter is out of "
                "its range"
            )
        return rv.distribution.draw(rng, shape[: len(shape) - rv.event_ndim], values[:count])
    except ValueError as error:
        raise ValueError(f"{rv.label} cannot be simulated: {error}") from None


def _still_fitting(
    known: Mapping[str, Array], order: Iterable[Record], nodes: Mapping[Record, Node]
) -> dict[str, Array]:
    """Drop the draws of each variable that new data have resized, and of those that use one."""
    outdated: set[Record] = set()
    dropped: list[str] = []
    for record in order:
        if not outdated.isdisjoint(record.inputs):
            outdated.add(record)
        if isinstance(record, Variable) and (name := str(record.name)) in known:
            if nodes[record].shape not in (record.first_shape, known[name].shape[1:]):
                outdated.add(record)
            if record in outdated:
                dropped.append(name)
    if dropped:
        warn(
            f"the trace's draws of {', '.join(map(repr, dropped))} no longer fit the model's "
            "shapes, so new ones are drawn from the prior, given the other variables; to use the "
            "trace's, keep the lengths that it was sampled with",
            PrioryWarning,
        )
    return {name: draws for name, draws in known.items() if name not in dropped}


def _simulate(
    model: Model, names: Iterable[str], known: Mapping[str, Array], count: int, seed: Seed
) -> dict[str, Array]:
    """Return (count, *shape) for each name, drawing the variables that are not `known`."""
    rng = as_generator(seed, "random_seed")
    wanted: list[Record] = [model[name] for name in names]
    model._update_lengths()
    every = walk(wanted, lambda record: record.inputs)
    checks = [check for rv in every if isinstance(rv, Variable) for check in rv.checks]
    nodes = replay(walk([*wanted, *checks], lambda record: record.inputs), _as_leaf)
    known = _still_fitting(known, every, nodes)
    needed = walk(wanted, lambda record: () if record.name in known else record.inputs)
    variables = [record for record in needed if isinstance(record, Variable)]
    drawn = [rv for rv in variables if rv.name not in known]
    for rv in variables:
        name, shape = str(rv.name), nodes[rv].shape
        if name not in known:
            check_memory(32 * count * nodes[rv].size, f"draws of {name!r}", "use fewer")
        elif known[name].shape[1:] != shape:
            raise ValueError(f"{name!r} is {shape} here, {known[name].shape[1:]} in the trace")

    stages = [
        [nodes[x] for x in rv.distribution.parameters]
        + [aggregates.all(nodes[x]) for x in rv.checks]
        for rv in drawn
    ]
    draws: dict[Hashable, Array] = {name: known[name] for name in known}
    values = in_stages([*stages, [nodes[x] for x in wanted]], draws, count)
    for rv in drawn:
        draws[rv.name] = _draw(rv, rng, (count, *nodes[rv].shape), next(values))
    return {  # copies, since two names may have one value
        str(x.name): value.repeat(count // len(value), axis=0)
        for x, value in zip(wanted, next(values), strict=True)
    }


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
