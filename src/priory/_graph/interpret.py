"""Runs a graph with NumPy, an operation at a time: the plain twin of a compiled program."""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np

from priory._base.types import Array
from priory._graph.node import VARIABLE, Node, count_uses, in_order, variable
from priory._graph.vectorize import vectorize

_CHUNK = 2**22  # entries in the largest array for a chunk of draws


def run(
    order: Sequence[Node], roots: Sequence[Node], values: Mapping[Hashable, Array]
) -> list[Array]:
    """As `interpret`, for a caller that has put the graph in order."""
    uses, known = count_uses(order), {}
    for root in roots:
        uses[root] += 1
    with np.errstate(all="ignore"):
        for node in order:
            if node.op is VARIABLE:
                known[node] = np.asarray(values[node.params[0]], node.dtype).reshape(node.shape)
                continue
            known[node] = node.op.evaluate(node, [known[below] for below in node.inputs])
            for below in node.inputs:
                uses[below] -= 1
                if not uses[below]:
                    del known[below]
    return [known[root] for root in roots]


def interpret(roots: Sequence[Node], values: Mapping[Hashable, Array]) -> list[Array]:
    """Return the value of each root, from that of each variable by its name.

    A result may be read-only, or share memory with a value.
    """
    return run(in_order(roots), roots, values)


def interpret_draws(
    roots: Sequence[Node], draws: Mapping[Hashable, Array], count: int
) -> list[Array]:
    """Return a new (count, *shape) array for each root, from such an array for each variable."""
    order = in_order(roots)
    leaves = [node for node in order if node.op is VARIABLE]
    largest = max((node.size for node in order if not node.is_constant), default=1)
    step = max(1, _CHUNK // largest)
    results = [np.empty((count, *root.shape), root.dtype) for root in roots]
    batched: dict[int, list[Node]] = {}
    for start in range(0, count, step):
        size, chunk = min(step, count - start), slice(start, start + step)
        if size not in batched:
            batches = {x: variable(x.params[0], (size, *x.shape), x.dtype) for x in leaves}
            batched[size] = vectorize(roots, batches, size)
        values = {x.params[0]: draws[x.params[0]][chunk] for x in leaves}
        for result, value in zip(results, interpret(batched[size], values), strict=True):
            result[chunk] = value
    return results
