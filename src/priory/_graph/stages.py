"""Evaluates a graph in stages, between which the caller supplies the values of more variables."""

from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from priory._base.limits import check_memory
from priory._base.types import Array
from priory._graph.batch import batch_evaluator
from priory._graph.node import FLOAT, Node, placeholder, replace, walk


class Stages:
    """Lists of nodes, prepared to be evaluated in turn for `count` draws, all at once or in chunks.

    What a later stage shares with an earlier one is kept, so the work is linear in the size of the
    graph.

    Attributes
    ----------
    size : int
        The entries that the stages give or keep, for one draw.
    """

    def __init__(self, stages: Sequence[Sequence[Node]], count: int) -> None:
        owners: dict[Node, int] = {}
        borrowed: list[set[Node]] = []
        self._stages = stages
        self._kept: list[dict[Node, Node]] = [{} for _ in stages]  # with the leaf for each
        for stage, roots in enumerate(stages):
            order = walk(roots, lambda node: () if node in owners else node.inputs)
            borrowed.append({node for node in order if node in owners})
            for node in order:
                if not node.inputs:
                    continue
                owner = owners.setdefault(node, stage)
                if owner != stage:
                    self._kept[owner].setdefault(node, placeholder(node.shape, node.dtype))

        self._wanted = [
            list(dict.fromkeys(node for node in (*roots, *later) if not node.is_constant))
            for roots, later in zip(stages, self._kept, strict=True)
        ]
        self._evaluators = [
            batch_evaluator(replace(wanted, {x: self._kept[owners[x]][x] for x in earlier}), count)
            for wanted, earlier in zip(self._wanted, borrowed, strict=True)
        ]
        self.size = sum(node.size for wanted in self._wanted for node in wanted)

    def run(
        self, draws: dict[Hashable, Array], count: int, out: Sequence[Array] = ()
    ) -> Iterator[list[Array]]:
        """Yield each stage's values, of shape (count, *shape), or (1, *shape) if constant.

        `draws` has such an array for each variable, by the time that a stage needs it. The last
        stage's values are also written to `out`, whose arrays are contiguous, if it is given.
        """
        for stage, roots in enumerate(self._stages):
            is_written = bool(out) and stage == len(self._stages) - 1
            pairs = list(zip(roots, out, strict=True)) if is_written else []
            values = {node: array for node, array in pairs if not node.is_constant}
            wanted = self._wanted[stage]
            for node in wanted:
                if node not in values:
                    values[node] = np.empty((count, *node.shape), node.dtype)
            self._evaluators[stage].fill([values[node] for node in wanted], draws)
            draws.update({leaf.params[0]: values[x] for x, leaf in self._kept[stage].items()})
            for node, array in pairs:
                if values.get(node) is not array:
                    array[...] = node.value if node.is_constant else values[node]
            yield [node.value[None] if node.is_constant else values[node] for node in roots]


def in_stages(
    stages: Sequence[Sequence[Node]], draws: dict[Hashable, Array], count: int
) -> Iterator[list[Array]]:
    """Yield the values of each stage's nodes for all of the draws at once; see `Stages.run`."""
    prepared = Stages(stages, count)
    check_memory(FLOAT.itemsize * count * prepared.size, "the draws", "ask for fewer")
    return prepared.run(draws, count)
