"""Where each free variable starts: at its `initval`, or else at its support point."""

from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from priory._base.types import Array, Floats
from priory._base.validation import as_finite
from priory._distributions.base import as_real
from priory._distributions.supports import Simplex
from priory._graph.array import Expression, as_expression, as_of_today
from priory._graph.functions import where, zeros_like
from priory._graph.node import Node, placeholder
from priory._graph.stages import in_stages
from priory._inference.starts import fault_at, is_usable
from priory._models.graph_target import GraphTarget

if TYPE_CHECKING:
    from priory.pymc._variable import Variable

# The furthest that a start is moved on the unconstrained scale. It is PyMC's: enough to spread the
# chains, and a factor of at most e in a positive variable.
JITTER = 1.0
_STRATEGIES = ("support_point", "moment", "prior")


def _support_point(variable: "Variable") -> Expression:
    """A transform such as the ordered one may not reach the distribution's own support point."""
    x = as_real(variable.distribution.support_point()) + np.zeros(variable.node.shape)
    if variable.scale is None or variable.coordinates.keeps_support:
        return x
    free = variable.scale.to_free(x)
    return where((abs(free) < np.inf).all(), x, variable.scale.from_free(zeros_like(free)))


def _given(variable: "Variable", given: Any) -> Expression:
    shape = variable.node.shape
    given = as_of_today(given)
    x = given if isinstance(given, Expression) else as_expression(as_finite(variable.label, given))
    own = x.node.shape
    if x.node.size == 1:
        x = x.reshape(())
    elif own != shape[len(shape) - len(own) :]:
        raise ValueError(f"{variable.label} has shape {shape}, its start {own}")
    return as_real(x) + np.zeros(shape)


def _needs(variable: "Variable", x: Expression) -> list[Node]:
    """Return the nodes whose values `_checked` takes."""
    is_chosen = variable.scale is not None and not variable.coordinates.keeps_support
    free = variable.scale.to_free(x) if variable.scale and is_chosen else as_expression(0.0)
    return [
        each.node for each in (x, variable.coordinates.stored(x), free, *variable.support.ends())
    ]


def _checked(
    variable: "Variable", x: Array, stored: Array, free: Array, low: Array, high: Array
) -> Floats:
    if variable.scale is None:
        is_inside = np.all((low <= x) & (x <= high))
    else:
        is_inside = np.all((low < x) & (x < high))
    if variable.is_discrete:
        is_inside &= np.array_equal(x, np.round(x))
    if isinstance(variable.support, Simplex):
        is_inside &= np.allclose(x.sum(axis=-1), 1)
        if is_inside and variable.coordinates.keeps_support:
            stored = stored / x.sum(axis=-1, keepdims=True)
    if not is_inside:
        raise ValueError(f"{variable.label} starts at {x}, where its density is zero; set initval")
    if not np.isfinite(free).all():
        raise ValueError(
            f"{variable.label} starts at {x}, which its transform cannot reach; set initval"
        )
    return np.asarray(stored, float)


def initial_values(
    variables: Sequence["Variable"], given: Mapping[str, Any], rng: np.random.Generator
) -> list[Floats]:
    """Return what the target's vector holds for each variable at the start.

    A given value is numbers, an expression of earlier variables, or the name of a strategy.
    """
    stages: list[list[Node]] = []
    drawn: dict[str | None, Node] = {}
    for variable in variables:
        start = given.get(str(variable.name))
        start = variable.declaration.initval if start is None else start
        if not isinstance(start, str | None):
            x = _given(variable, start)
        elif start not in (None, *_STRATEGIES):
            raise ValueError(f"{variable.label} has initval={start!r}; choose from {_STRATEGIES}")
        elif start == "prior":
            stages.append([parameter.node for parameter in variable.distribution.parameters])
            drawn[variable.name] = placeholder(variable.node.shape)
            x = as_expression(drawn[variable.name])
        else:
            x = _support_point(variable)
        stages.append(_needs(variable, x))

    point: dict[Hashable, Array] = {}
    values = in_stages(stages, point, 1)
    for variable in variables:
        if (leaf := drawn.get(variable.name)) is not None:
            size = (1, *leaf.shape[: leaf.ndim - variable.event_ndim])
            point[leaf.params[0]] = variable.distribution.draw(rng, size, next(values))
        point[variable.key] = _checked(variable, *(each[0] for each in next(values)))[None]
    return [point[variable.key][0] for variable in variables]


def jittered(
    target: GraphTarget, centre: Floats, rng: np.random.Generator, tries: int, smooth: bool
) -> Floats:
    """Return a start near a point of the unconstrained scale, or else that point itself."""
    evaluator = target._free_evaluator()
    for _ in range(tries):
        free = centre + rng.uniform(-JITTER, JITTER, len(centre))
        if is_usable(evaluator, free, smooth):
            return target._bounds.to_user_scale(free)
    if fault := fault_at(target, evaluator, centre, smooth):
        raise ValueError(f"{fault} at the model's initial point; set initval, or check the model")
    return target._bounds.to_user_scale(centre)
