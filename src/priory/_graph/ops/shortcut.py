"""A scalar whose derivative is known in a quicker form than its graph would give."""

from collections.abc import Sequence
from typing import Any

from priory._base.types import Array
from priory._graph.node import FLOAT, DType, Node, Operation, Sample, Shape
from priory._graph.ops.elementwise import square, times
from priory._graph.ops.movement import all_batched, reshape
from priory._graph.ops.reductions import total


class _WithSlopes(Operation):
    """Its inputs are the value, and then pairs of an array and the value's derivative by it."""

    samples = (Sample(lambda x: with_slopes(total(square(x)), (x, 2.0 * x)), ((3, 4),)),)

    def infer(self, inputs: tuple[Node, ...], *params: Any) -> tuple[Shape, DType]:
        return inputs[0].shape, FLOAT

    def twin(self, node: Node, *arrays: Array) -> Array:
        return arrays[0]

    def gradient(self, node: Node, adjoint: Node, wanted: Sequence[bool]) -> list[Node | None]:
        shares: list[Node | None] = [None]
        for slope in node.inputs[2::2]:
            lined_up = reshape(adjoint, node.shape + (1,) * (slope.ndim - node.ndim))
            shares += [times(lined_up, slope), None]
        return shares

    def batch(self, node: Node, inputs: Sequence[Node], is_batched: Sequence[bool]) -> Node:
        return self.make(tuple(all_batched(inputs, is_batched)))

    def expand(self, node: Node) -> Node:
        return node.inputs[0]


WITH_SLOPES = _WithSlopes("with_slopes")


def with_slopes(value: Node, *slopes: tuple[Node, Node]) -> Node:
    return WITH_SLOPES.make((value, *(node for pair in slopes for node in pair)))
