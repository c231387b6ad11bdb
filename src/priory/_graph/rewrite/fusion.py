"""The last rewrites: a product, or a softplus, that only a sum reads is done within that sum."""

from collections.abc import Sequence

from priory._graph.node import Node, count_uses, in_order
from priory._graph.ops import elementwise as el
from priory._graph.ops.reductions import sum_products, sum_softplus, sum_times, total
from priory._graph.rewrite.rules import with_body


def _factors(node: Node) -> tuple[Node, ...]:
    return (node.inputs[0], node.inputs[0]) if node.op is el.square else node.inputs


def _fused(node: Node, is_free: Sequence[bool]) -> Node:
    """`is_free` says of each input whether nothing else reads it."""
    if node.op is total and not node.shape and is_free[0] and node.inputs[0].op is el.ramp_add:
        x, tail = node.inputs[0].inputs
        if tail.op is el.unit_log1p:
            return sum_softplus.make((x, *tail.inputs), *node.params)
    for position, x in enumerate(node.inputs):
        if not (is_free[position] and x.op in (el.multiply, el.times, el.square)):
            continue
        a, b = _factors(x)
        if node.op is total:
            return (sum_times if x.op is el.times else sum_products).make((a, b), *node.params)
        if node.op not in (el.add, el.subtract) or x.shape != node.shape:
            continue
        other = node.inputs[1 - position]
        if node.op is el.subtract:  # a sign must cost next to nothing
            is_subtracted = position == 1
            negated = a if is_subtracted else other
            if not (negated.is_constant or negated.size < node.size):
                continue
            if is_subtracted:
                a = -a
            else:
                other = -other
        return (el.times_add if x.op is el.times else el.multiply_add)(a, b, other)
    return node


def fuse_products(roots: Sequence[Node]) -> list[Node]:
    order = in_order(roots)
    uses = count_uses(order)
    for root in roots:
        uses[root] += 1
    new: dict[Node, Node] = {}
    for node in order:
        current = with_body(node.with_inputs([new[x] for x in node.inputs]), fuse_products)
        is_same = current.op is node.op
        new[node] = _fused(current, [uses[x] == 1 for x in node.inputs]) if is_same else current
    return [new[root] for root in roots]
