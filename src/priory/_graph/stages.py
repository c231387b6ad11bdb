"""Evaluates a graph in stages, between which the caller supplies the values of more variables."""

from collections.abc import Hashable, Iterator, Sequence

from priory._base.limits import check_memory
from priory._base.types import Array
from priory._graph.interpret import interpret_draws
from priory._graph.node import Node, placeholder, replace, walk


def in_stages(
    stages: Sequence[Sequence[Node]], draws: dict[Hashable, Array], count: int
) -> Iterator[list[Array]]:
    """Yield the values of each stage's nodes, of shape (count, *shape), or (1, *shape) if constant.

    `draws` has such an array for each variable, by the time that a stage needs it. What a later
    stage shares with an earlier one is kept, so the work is linear in the size of the graph.
    """
    owners: dict[Node, int] = {}
    borrowed: list[set[Node]] = []
    kept: list[list[Node]] = [[] for _ in stages]
    stand_ins: dict[Node, Node] = {}
    for stage, roots in enumerate(stages):
        order = walk(roots, lambda node: () if node in owners else node.inputs)
        borrowed.append({node for node in order if node in owners})
        for node in order:
            if node.inputs and owners.setdefault(node, stage) != stage and node not in stand_ins:
                stand_ins[node] = placeholder(node.shape, node.dtype)
                kept[owners[node]].append(node)

    for roots, earlier, later in zip(stages, borrowed, kept, strict=True):
        wanted = list(dict.fromkeys(node for node in (*roots, *later) if not node.is_constant))
        check_memory(8 * count * sum(node.size for node in wanted), "the draws", "ask for fewer")
        values: dict[Node, Array] = {}
        if wanted:
            shortened = replace(wanted, {node: stand_ins[node] for node in earlier})
            values.update(zip(wanted, interpret_draws(shortened, draws, count), strict=True))
        draws.update({stand_ins[node].params[0]: values[node] for node in later})
        yield [node.value[None] if node.is_constant else values[node] for node in roots]
