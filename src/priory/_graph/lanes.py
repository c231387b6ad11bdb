"""Fills the vector lanes with points, for a log density that is mostly scalars.

Such a program spends its time in starting instructions, so eight points cost little more than one.
"""

import threading
from collections.abc import Sequence

from priory._graph.lower.lowering import Program, lower
from priory._graph.node import Node, constant, in_order, variable
from priory._graph.ops.linalg import MATMUL
from priory._graph.ops.movement import flatten, reshape, transpose
from priory._graph.ops.scan import SCAN
from priory._graph.rewrite import for_kernel
from priory._graph.vectorize import vectorize

_BATCH = 8  # as in _core/target.pxd
_FEW_ENTRIES = 5  # in the mean operation; with more, a batch takes as long as the steps it saves
_MOST_COORDINATES = 32  # a batch of proposals is made by a dense matrix
_MOST_NODES = 2000  # beyond which lowering a second program would be felt
_building = threading.Lock()


def _work(order: Sequence[Node]) -> tuple[int, int]:
    """Return how many operations are run, and how many entries they compute."""
    operations = entries = 0
    for node in order:
        if node.op is SCAN:
            body, _, length, _ = node.params
            step_operations, step_entries = _work(in_order(body))
            operations += length * step_operations
            entries += length * step_entries
        elif node.op is MATMUL:
            operations += 1
            entries += node.size * node.inputs[0].shape[-1]
        elif node.inputs and not node.op.is_view(node):
            operations += 1
            entries += max(x.size for x in (node, *node.inputs))
    return operations, entries


def is_mostly_scalars(x: Node, value: Node) -> bool:
    """Whether a function of the vector x is worth evaluating in batches."""
    if x.size > _MOST_COORDINATES or len(order := in_order([value])) > _MOST_NODES:
        return False
    operations, entries = _work(order)
    return entries <= _FEW_ENTRIES * operations


class Batches:
    """A log density's programs for batches of points. They are built when first asked for.

    `mapped` holds the log Jacobian and the point on the user's scale, or is empty.
    """

    def __init__(self, x: Node, value: Node, mapped: Sequence[Node]) -> None:
        self.x = x
        self.roots = [value, *mapped]
        self.built: list[Program] | None = None

    def programs(self) -> list[Program]:
        """Return those of the density and of its transform; none, if an operation has no batch."""
        with _building:
            if self.built is None:
                try:
                    self.built = self._build()
                except NotImplementedError:
                    self.built = []
        return self.built

    def _build(self) -> list[Program]:
        vector = variable("batch", (self.x.size * _BATCH,))
        points = transpose(reshape(vector, (self.x.size, _BATCH)))
        values, *mapped = vectorize(self.roots, {self.x: points}, _BATCH)
        outputs = [[values, constant(0.0)]]
        if mapped:
            outputs.append([mapped[0], flatten(transpose(mapped[1]))])
        return [lower(vector, for_kernel(roots), may_share=False) for roots in outputs]
