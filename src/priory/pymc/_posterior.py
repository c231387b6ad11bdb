"""Makes the result of sampling from the draws of a model's target."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from priory._base.types import Array, Floats
from priory._graph.array import Expression
from priory._graph.errors import refuse
from priory._inference.trace import Trace
from priory._models.graph_target import GraphTarget
from priory.pymc._model import Model
from priory.pymc._predictive import observed_data
from priory.pymc._result import Result


class Request(NamedTuple):
    """What the result is to hold."""

    names: list[str | None]


def checked_request(
    model: Model,
    chains: int,
    draws: int,
    var_names: Iterable[str] | None = None,
    return_inferencedata: bool = True,
    idata_kwargs: Mapping[str, Any] | None = None,
) -> Request:
    """Refuse, before any draw is made, a result that could not be made afterwards."""
    refuse("idata_kwargs", idata_kwargs or {})
    return Request([model[name].name for name in var_names or ()])


def named_values(
    named: Sequence[Expression], target: GraphTarget, points: Floats
) -> dict[str, Array]:
    """Return the values of variables and deterministics, from points on the last axis."""
    values = target._values_at([x.node for x in named], points.reshape(-1, target.ndim))
    return {
        str(x.name): value.reshape(points.shape[:-1] + value.shape[1:])
        for x, value in zip(named, values, strict=True)
    }


def result_of_sampling(model: Model, target: GraphTarget, trace: Trace, request: Request) -> Result:
    """Return the result for a trace, whose draws are vectors of the target."""
    recorded = request.names
    derived = [x for x in model.deterministics if not recorded or x.name in recorded]
    named = named_values([*model.free_RVs, *derived], target, trace.draws)
    groups = {
        "posterior": {name: named[name] for name in named if not recorded or name in recorded},
        "sample_stats": trace.stats,
        "observed_data": observed_data(model),
    }
    result = Result(model, groups, trace)
    result._whole_posterior = named
    return result
