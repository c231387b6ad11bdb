"""Expressions with others in the place of some of their inputs."""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from priory._graph.array import Expression, Operand, apply, as_expression
from priory._graph.errors import UnsupportedError
from priory._graph.node import Node, variable
from priory._graph.ops.movement import broadcast, broadcast_shapes, reshape
from priory._graph.record import walk_records
from priory._graph.substitute import Substitution
from priory._graph.vectorize import vectorize

Replacements: TypeAlias = Mapping[Expression, Operand] | Iterable[tuple[Expression, Operand]]


def clone_replace(output: Any, replace: Replacements | None = None, **options: Any) -> Any:
    """Return an expression, or a list of them, with each key of `replace` changed to its value."""
    return Substitution({old: as_expression(new) for old, new in dict(replace or {}).items()})(
        output
    )


def graph_replace(outputs: Any, replace: Replacements | None = None, *, strict: bool = True) -> Any:
    """As `clone_replace`. If `strict`, a key that is not used is an error."""
    pairs = dict(replace or {})
    used = set(walk_records(outputs if isinstance(outputs, list | tuple) else [outputs]))
    if strict and (unused := [old for old in pairs if old not in used]):
        raise ValueError(f"{unused} cannot be replaced, not being used; pass strict=False")
    return clone_replace(outputs, pairs)


def core_of(x: Node, ndim: int, key: bytes) -> Node:
    """Return a variable that stands for one case of a batch."""
    if x.ndim < ndim:
        raise ValueError(f"an array of shape {x.shape} has fewer than {ndim} axes")
    return variable(key, x.shape[x.ndim - ndim :], x.dtype)


def batched(output: Node, cores: Sequence[Node], wholes: Sequence[Node]) -> Node:
    """Return `output` for every case of the `wholes`, whose earlier axes broadcast."""
    pairs = list(zip(cores, wholes, strict=True))
    batch = broadcast_shapes(*(whole.shape[: whole.ndim - x.ndim] for x, whole in pairs))
    size = math.prod(batch)
    flat = {x: reshape(broadcast(whole, batch + x.shape), (size, *x.shape)) for x, whole in pairs}
    return reshape(vectorize([output], flat, size)[0], batch + output.shape)


def vectorize_graph(outputs: Any, replace: Mapping[Expression, Operand]) -> Any:
    """As `clone_replace`, for new inputs that have further axes in front."""
    listed = list(outputs) if isinstance(outputs, list | tuple) else [outputs]
    cores = {old: apply(core_of, new, old.ndim, os.urandom(16)) for old, new in replace.items()}
    rewritten = clone_replace(listed, cores)
    before = set(walk_records([*listed, *cores.values()]))
    if any(x.is_random and x not in before for x in walk_records(rewritten)):
        raise UnsupportedError("vectorize_graph through a random variable", "give it a shape")
    results = [apply(batched, y, list(cores.values()), list(replace.values())) for y in rewritten]
    return results if isinstance(outputs, list | tuple) else results[0]
