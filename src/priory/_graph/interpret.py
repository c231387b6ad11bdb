"""Runs a graph with NumPy, an operation at a time: the plain twin of a compiled program."""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np

from priory._base.types import Array
from priory._graph.node import VARIABLE, Node, count_uses, in_order, variable
from priory._graph.vectorize import vectorize

_CHUNK = 2**17  # entries in the largest array for a chunk of draws, which then fits the L2 cache
_DATA_PER_CHUNK = 4  # which keeps the workspace smaller than the data


def run(
    order: Sequence[Node], roots: Sequence[Node], values: Mapping[Hashable, Array]
) -> list[Array]:
    """As `interpret`, for a caller that has put the graph in order."""
    uses = count_uses(order)
    known = {}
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


class Interpreter:
    """Runs a graph for many draws, a chunk of them at a time."""

    def __init__(self, roots: Sequence[Node]) -> None:
        self.roots = roots
        order = in_order(roots)
        self.leaves = [node for node in order if node.op is VARIABLE]
        largest = max((node.size for node in order if not node.is_constant), default=1)
        # A large matrix of data is read once for a chunk, so it should meet many draws at a time.
        data = max((node.size for node in order if node.is_constant), default=0)
        self.step = max(1, max(_CHUNK, data // _DATA_PER_CHUNK) // max(1, largest))
        self._graphs: dict[int, tuple[list[Node], list[Node]]] = {}

    def _graph_for(self, size: int) -> tuple[list[Node], list[Node]]:
        if size not in self._graphs:
            roots = list(self.roots)
            if size > 1:
                leaves = {x: variable(x.params[0], (size, *x.shape), x.dtype) for x in self.leaves}
                roots = vectorize(roots, leaves, size)
            self._graphs[size] = in_order(roots), roots
        return self._graphs[size]

    def fill(self, results: Sequence[Array], draws: Mapping[Hashable, Array]) -> None:
        """Write (count, *shape) for each root, from such an array for each variable."""
        count = len(results[0]) if results else 0
        for start in range(0, count, self.step):
            chunk = slice(start, start + self.step)
            values = {x.params[0]: draws[x.params[0]][chunk] for x in self.leaves}
            found = run(*self._graph_for(min(self.step, count - start)), values)
            for result, value in zip(results, found, strict=True):
                result[chunk] = value


def interpret_draws(
    roots: Sequence[Node], draws: Mapping[Hashable, Array], count: int
) -> list[Array]:
    """Return a new (count, *shape) array for each root, from such an array for each variable."""
    results = [np.empty((count, *root.shape), root.dtype) for root in roots]
    Interpreter(roots).fill(results, draws)
    return results
