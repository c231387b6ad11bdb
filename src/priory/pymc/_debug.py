"""Says which of a model's variables has no finite density at a point, and why."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from priory._base.types import Array
from priory._base.validation import as_choice
from priory._graph.array import Expression
from priory.pymc._parents import parents
from priory.pymc._values import Point, values_at

if TYPE_CHECKING:
    from priory.pymc._model import Model

_SHOWN = 10  # faulty values of one variable, unless all are asked for


def _at(model: "Model", point: Point, expressions: Any) -> list[Array]:
    return values_at(model.replace_rvs_by_values(expressions), model.value_vars, point)


def _parameters(model: "Model", point: Point, variable: Any) -> Iterator[str]:
    yield f"The variable {variable.str_repr()} has parameters that evaluate to:"
    parameters = variable.distribution.parameters
    for index, value in enumerate(_at(model, point, parameters)):
        sources = ", ".join(str(x.name) for x in parents([parameters[index]]))
        yield f"{index}: {value}" + (f", from {sources}" if sources else "")


def _values(
    model: "Model", point: Point, variable: Any, fn: str, results: Array, verbose: bool
) -> Iterator[str]:
    is_observed = variable.observed is not None
    shown = model.rvs_to_values[variable] if fn == "dlogp" or is_observed else variable
    (values,) = _at(model, point, [shown])
    if fn == "logp" and is_observed:
        event = values.shape[values.ndim - variable.event_ndim :]
        values = np.broadcast_to(values, results.shape + event)
    kind = "observed values" if is_observed else "values"
    yield f"Some of the {kind} of variable {variable.name} have a non-finite {fn}:"
    faults = np.argwhere(~np.isfinite(results))
    for index in map(tuple, faults if verbose else faults[:_SHOWN]):
        where = f" at {list(map(int, index))}" if index else ""
        yield f" value = {values[index]} -> {fn} = {results[index]}{where}"
    if len(faults) > _SHOWN and not verbose:
        yield f" and {len(faults) - _SHOWN} more, which verbose=True lists"


def _draws(model: "Model", point: Point, variable: Any) -> Array:
    parameters = [x[None] for x in _at(model, point, variable.distribution.parameters)]
    shape = variable.shapes(lambda x: x.node).joint(variable.node.shape)
    size = (1, *shape[: len(shape) - variable.event_ndim])
    draws: Array = variable.distribution.draw(np.random.default_rng(0), size, parameters)
    return draws


def _faults_of(
    model: "Model", point: Point, part: Any, fn: str, result: Expression | None, verbose: bool
) -> Iterator[str]:
    if part.is_random and not all(holds.all() for holds in _at(model, point, part.checks)):
        yield from _parameters(model, point, part)
        yield f"These break the constraints on the parameters of a {part.kind}."
        return
    try:
        found = _draws(model, point, part) if result is None else _at(model, point, [result])[0]
    except ValueError as error:
        yield from _parameters(model, point, part)
        yield f"It cannot be simulated: {error}"
        return
    if np.isfinite(found).all():
        return
    if not part.is_random:
        yield f"The potential {part.name} is not finite: {found}"
        return
    yield from _parameters(model, point, part)
    if result is None:
        yield "Some draws with these parameters are not finite."
    else:
        yield from _values(model, point, part, fn, found, verbose)


def report(model: "Model", point: Point | None, fn: str, verbose: bool) -> Iterator[str]:
    """Yield the lines that `Model.debug` prints."""
    as_choice("fn", fn, ("logp", "dlogp", "random"))
    try:
        point = model.initial_point() if point is None else point
    except ValueError as error:
        yield f"The model has no initial point: {error}"
        return
    yield f"point={point}\n"

    results: dict[Expression, Expression | None]
    if fn == "logp":
        results = dict(zip(model._factors(), model.logp(sum=False), strict=True))
    elif fn == "dlogp":
        slopes = model.dlogp()
        results = {}
        start = 0
        for value in model.continuous_value_vars:
            block = slopes[start : start + value.node.size].reshape(value.node.shape)
            results[model._free_variable(value)] = block
            start += value.node.size
    else:
        results = dict.fromkeys(model.basic_RVs)

    is_sound = True
    for part, result in results.items():
        if lines := list(_faults_of(model, point, part, fn, result, verbose)):
            is_sound = False
            yield from [*lines, ""]
    if is_sound:
        yield "No problems found"
