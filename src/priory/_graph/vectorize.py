"""Turns the graph for one case into the graph for a batch of cases."""

from collections.abc import Mapping, Sequence

from priory._graph.node import Node, walk
from priory._graph.ops.movement import broadcast


def vectorize(roots: Sequence[Node], batches: Mapping[Node, Node], size: int) -> list[Node]:
    """Return the roots with a first axis of `size`, from some nodes' values with such an axis."""
    batched = dict(batches)
    for node in walk(roots, lambda node: () if node in batches else node.inputs):
        is_batched = [below in batched for below in node.inputs]
        if node not in batched and any(is_batched):
            inputs = [batched.get(below, below) for below in node.inputs]
            batched[node] = node.op.batch(node, inputs, is_batched)
    return [broadcast(batched.get(root, root), (size, *root.shape)) for root in roots]
