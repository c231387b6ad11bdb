"""Reverse-mode differentiation, from a graph to a graph (Griewank and Walther, 2008).

The gradient is made of the same operations as the value, so it is rewritten and fused with it.
"""

from collections.abc import Mapping, Sequence
from functools import reduce

from priory._graph.node import FLOAT, Node, constant, in_order
from priory._graph.ops.elementwise import add
from priory._graph.ops.movement import ASSEMBLE, assemble, broadcast
from priory._graph.ops.reductions import sum_to_shape


def _added(shares: Sequence[Node]) -> Node:
    """Add up adjoints. Those of an array's slices go into one array, not one each."""
    assembled = [share for share in shares if share.op is ASSEMBLE]
    if len(assembled) > 1:
        parts = [part for share in assembled for part in share.inputs]
        keys = [key for share in assembled for key in share.params[0]]
        others = [share for share in shares if share.op is not ASSEMBLE]
        shares = [*others, assemble(parts, keys, shares[0].shape)]
    return reduce(add, shares)


def pull_back(seeds: Sequence[tuple[Node, Node]], sources: Sequence[Node]) -> list[Node]:
    """Return the adjoint of each source, from pairs of an output and its adjoint."""
    order = in_order(output for output, _ in seeds)
    active = set(sources)
    for node in order:
        if node.dtype == FLOAT and not active.isdisjoint(node.inputs):
            active.add(node)

    shares: dict[Node, list[Node]] = {}
    for output, adjoint in seeds:
        shares.setdefault(output, []).append(adjoint)
    adjoints: dict[Node, Node] = {}
    for node in reversed(order):
        if node not in shares or node not in active:
            continue
        adjoint = adjoints[node] = _added(shares.pop(node))
        wanted = [below in active for below in node.inputs]
        if not any(wanted):
            continue
        found = node.op.gradient(node, adjoint, wanted)
        for below, share, is_wanted in zip(node.inputs, found, wanted, strict=True):
            if is_wanted and share is not None:
                shares.setdefault(below, []).append(sum_to_shape(share, below.shape))
    return [_or_zeros(adjoints, source) for source in sources]


def _or_zeros(adjoints: Mapping[Node, Node], source: Node) -> Node:
    return adjoints[source] if source in adjoints else broadcast(constant(0.0), source.shape)


def gradient(value: Node, sources: Sequence[Node]) -> list[Node]:
    """Return the derivative of a scalar by each source."""
    return pull_back([(value, constant(1.0))], sources)
