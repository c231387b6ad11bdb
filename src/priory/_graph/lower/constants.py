"""The data of a program, laid out as its instructions read them."""

import numpy as np

from priory._base.types import Array, Floats
from priory._core.arrays import aligned_zeros
from priory._graph.lower.places import VECTOR, Buffer, Place, lay_out, padded
from priory._graph.node import Node, frozen, longest_axis
from priory._graph.ops.movement import unbroadcast


class Constants:
    def __init__(self) -> None:
        self.size = VECTOR  # the first serve operands that are not used
        self.stored: dict[tuple[Node, int], Buffer] = {}
        self.places: dict[Node, Place] = {}

    def _buffer(self, array: Array, tile: int) -> Buffer:
        """Store an array whose last axis is in the lanes. A matrix and its transpose share one."""
        key = frozen(array), tile
        if key not in self.stored:
            width = padded(array.shape[-1], tile)
            self.stored[key] = Buffer(array.size // array.shape[-1] * width, None, self.size)
            self.size += self.stored[key].size
        return self.stored[key]

    def whole(self, node: Node) -> Place:
        if node not in self.places:
            core = unbroadcast(node)
            lane = longest_axis(core.shape)
            buffer = self._buffer(_lane_last(core, lane), padded(max(core.shape, default=1)))
            place = Place(buffer, 0, core.shape, lay_out(core.shape, lane)[0])
            self.places[node] = place.broadcast(node.shape)
        return self.places[node]

    def tile(self, node: Node, axis: int, start: int, length: int, tile: int) -> Place:
        """Each tile of a table is stored in one piece, so that memory is read in one stream."""
        if unbroadcast(node) is not node or axis != longest_axis(node.shape) or tile % VECTOR:
            return self.whole(node).tile(axis, start, length)
        strides, size = lay_out((*node.shape[:axis], tile, *node.shape[axis + 1 :]), axis)
        buffer = self._buffer(_lane_last(node, axis), tile)
        return Place(buffer, start // tile * size, node.shape, strides, size).with_length(
            axis, length
        )

    def packed(self) -> Floats:
        entries = aligned_zeros((self.size + VECTOR,))
        for (node, tile), buffer in self.stored.items():
            rows = node.value.reshape(-1, node.shape[-1])
            room = entries[buffer.offset : buffer.offset + buffer.size].reshape(-1, len(rows), tile)
            whole = (len(room) - 1) * tile
            if whole:
                room[:-1] = rows[:, :whole].reshape(len(rows), -1, tile).swapaxes(0, 1)
            room[-1] = rows[:, -1:]  # spare lanes hold a number that is in the function's domain
            room[-1, :, : rows.shape[1] - whole] = rows[:, whole:]
        return entries


def _lane_last(node: Node, lane: int) -> Array:
    if node.ndim < 2:
        return node.value.reshape(-1)
    return np.moveaxis(node.value, lane, -1)
