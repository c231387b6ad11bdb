"""Where an array lies in a program's memory."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from priory._graph.node import Shape

if TYPE_CHECKING:
    from priory._graph.lower.memory import Block

VECTOR = 8  # entries in the widest vector; a program is the same for every instruction set


def padded(length: int, unit: int = VECTOR) -> int:
    """Round a length up to a whole number of units."""
    return (length + unit - 1) // unit * unit


@dataclass(eq=False, slots=True)
class Buffer:
    size: int
    block: "Block | None"  # within one turn of which it lives; None among the constants
    offset: int = 0


class Place(NamedTuple):
    """A strided view of a buffer. Strides count entries, and are zero on an axis of length 1."""

    buffer: Buffer
    offset: int
    shape: Shape
    strides: tuple[int, ...]
    step: int = 0  # how far it moves with each turn of the innermost loop
    accumulates: bool = False  # as a result: whether it is added to, or overwritten

    def _viewed(self, shape: Sequence[int], strides: Sequence[int], offset: int = 0) -> "Place":
        strides = [0 if n == 1 else stride for n, stride in zip(shape, strides, strict=True)]
        return self._replace(
            offset=self.offset + offset, shape=tuple(shape), strides=tuple(strides)
        )

    def is_contiguous(self, axis: int) -> bool:
        return self.strides[axis] == 1 or self.shape[axis] == 1

    def arranged(self, order: Sequence[int | None]) -> "Place":
        return self._viewed(
            [1 if axis is None else self.shape[axis] for axis in order],
            [0 if axis is None else self.strides[axis] for axis in order],
        )

    def transposed(self) -> "Place":
        n = len(self.shape)
        return self.arranged([*range(n - 2), n - 1, n - 2])

    def with_rank(self, ndim: int) -> "Place":
        if (missing := ndim - len(self.shape)) == 0:
            return self
        return self._replace(
            shape=(1,) * missing + self.shape, strides=(0,) * missing + self.strides
        )

    def broadcast(self, shape: Shape) -> "Place":
        """An axis that is longer than 1 keeps its own length, which may be that of a tile."""
        if shape == self.shape:
            return self
        own = self.with_rank(len(shape))
        lengths = (wanted if n == 1 else n for n, wanted in zip(own.shape, shape, strict=True))
        return own._replace(shape=tuple(lengths))

    def sliced(self, key: Sequence[range | int], whole: Shape) -> "Place":
        """Index an array of shape `whole`, of which this may be a tile along an uncut axis."""
        shape = []
        strides = []
        offset = 0
        for part, length, stride, full in zip(key, self.shape, self.strides, whole, strict=True):
            if isinstance(part, range):
                shape.append(length if part == range(full) else len(part))
                strides.append(stride * part.step)
                offset += stride * part.start
            else:
                offset += stride * part
        return self._viewed(shape, strides, offset)

    def at(self, index: int) -> "Place":
        """Return one entry along the first axis."""
        return self._viewed(self.shape[1:], self.strides[1:], index * self.strides[0])

    def stepping(self, start: int, direction: int) -> "Place":
        """Return the entry along the first axis that each turn of a loop takes."""
        return self.at(start)._replace(step=direction * self.strides[0])

    def with_length(self, axis: int, length: int) -> "Place":
        return self._viewed([*self.shape[:axis], length, *self.shape[axis + 1 :]], self.strides)

    def tile(self, axis: int, start: int, length: int) -> "Place":
        """Return the piece along an axis that each turn of a loop takes."""
        stride = self.strides[axis]
        moving = self._replace(offset=self.offset + start * stride, step=length * stride)
        return moving.with_length(axis, length)

    def flat_as(self, shape: Shape) -> "Place":
        """Reshape a place that has one axis."""
        (stride,) = self.strides
        strides = []
        for length in reversed(shape):
            strides.append(stride)
            stride *= length
        return self._viewed(shape, strides[::-1])


def lay_out(shape: Shape, lane: int) -> tuple[tuple[int, ...], int]:
    """Return the strides and size for one contiguous axis, whose rows fill whole vectors."""
    if not shape:
        return (), VECTOR
    strides = [1] * len(shape)
    size = padded(shape[lane])
    for axis in reversed(range(len(shape))):
        if axis != lane % len(shape):
            strides[axis] = size
            size *= shape[axis]
    return tuple(0 if n == 1 else s for n, s in zip(shape, strides, strict=True)), size
