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
    """Write expressions again, with others in the place of some of their inputs.

    Parameters
    ----------
    output : TensorVariable or list of them
    replace : dict or list of pairs, optional
        What takes the place of each of some expressions.
    **options
        Accepted and ignored.

    Returns
    -------
    TensorVariable or list of them
        What uses nothing in `replace` is returned as it is.

    Examples
    --------
    >>> from priory import pytensor
    >>> import priory.pytensor.tensor as pt
    >>> x = pt.scalar("x")
    >>> pytensor.clone_replace(x + 1, {x: 2.0}).eval()
    array(3.)
    """
    return Substitution({old: as_expression(new) for old, new in dict(replace or {}).items()})(
        output
    )


def graph_replace(outputs: Any, replace: Replacements | None = None, *, strict: bool = True) -> Any:
    """As `clone_replace`, but by default everything that is replaced must be used.

    Parameters
    ----------
    outputs : TensorVariable or list of them
    replace : dict or list of pairs, optional
        What takes the place of each of some expressions.
    strict : bool, default True
        Whether a key that the outputs do not use raises ``ValueError``.

    Returns
    -------
    TensorVariable or list of them
    """
    pairs = dict(replace or {})
    used = set(walk_records(outputs if isinstance(outputs, list | tuple) else [outputs]))
    if strict and (unused := [old for old in pairs if old not in used]):
        raise ValueError(f"{unused} cannot be replaced, not being used; pass strict=False")
    return clone_replace(outputs, pairs)


def core_of(x: Node, ndim: int, key: bytes) -> Node:
    """Return a variable that stands for one case of a batch. `vectorize_graph` records this.

    Parameters
    ----------
    x : Node
        The batch.
    ndim : int
        How many of its last axes a case has.
    key : bytes
        Tells this variable from every other.

    Returns
    -------
    Node
    """
    if x.ndim < ndim:
        raise ValueError(f"an array of shape {x.shape} has fewer than {ndim} axes")
    return variable(key, x.shape[x.ndim - ndim :], x.dtype)


def batched(output: Node, cores: Sequence[Node], wholes: Sequence[Node]) -> Node:
    """Return the graph of one case for every case of a batch. `vectorize_graph` records this.

    Parameters
    ----------
    output : Node
        The result for one case.
    cores : sequence of Node
        The variables that stand for that case's inputs.
    wholes : sequence of Node
        The batch for each of them. Their earlier axes broadcast together.

    Returns
    -------
    Node
        With the axes of the batch in front of those of `output`.
    """
    pairs = list(zip(cores, wholes, strict=True))
    batch = broadcast_shapes(*(whole.shape[: whole.ndim - x.ndim] for x, whole in pairs))
    size = math.prod(batch)
    flat = {x: reshape(broadcast(whole, batch + x.shape), (size, *x.shape)) for x, whole in pairs}
    return reshape(vectorize([output], flat, size)[0], batch + output.shape)


def vectorize_graph(outputs: Any, replace: Mapping[Expression, Operand]) -> Any:
    """As `clone_replace`, for new inputs that have further axes in front.

    Parameters
    ----------
    outputs : TensorVariable or list of them
        No random variable in them may depend on what is replaced.
    replace : dict
        A batch of values for each of some inputs. The batches' axes broadcast together.

    Returns
    -------
    TensorVariable or list of them
        Each with the axes of the batch in front of its own.

    Examples
    --------
    >>> from priory import pytensor
    >>> import priory.pytensor.tensor as pt
    >>> x = pt.vector("x")
    >>> pytensor.graph.vectorize_graph(x.sum(), {x: [[1.0, 2.0], [3.0, 4.0]]}).eval()
    array([3., 7.])
    """
    listed = list(outputs) if isinstance(outputs, list | tuple) else [outputs]
    cores = {old: apply(core_of, new, old.ndim, os.urandom(16)) for old, new in replace.items()}
    rewritten = clone_replace(listed, cores)
    before = set(walk_records([*listed, *cores.values()]))
    if any(x.is_random and x not in before for x in walk_records(rewritten)):
        raise UnsupportedError("vectorize_graph through a random variable", "give it a shape")
    results = [apply(batched, y, list(cores.values()), list(replace.values())) for y in rewritten]
    return results if isinstance(outputs, list | tuple) else results[0]
