"""Operations that only move entries. Most are views: other strides over the same memory."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from priory._base.types import Array
from priory._graph.node import Axis, DType, Node, Operation, Sample, Shape, frozen

if TYPE_CHECKING:
    from priory._graph.lower.code import Code
    from priory._graph.lower.places import Place

# For each axis, the positions to keep, or the one position at which the axis is dropped.
Key: TypeAlias = tuple[range | int, ...]


def batch_size(inputs: Sequence[Node], is_batched: Sequence[bool]) -> int:
    return inputs[list(is_batched).index(True)].shape[0]


def all_batched(inputs: Sequence[Node], is_batched: Sequence[bool]) -> list[Node]:
    """Give the batch's axis to the inputs that lack it."""
    size = batch_size(inputs, is_batched)
    return [
        node if has_axis else broadcast(node, (size, *node.shape))
        for node, has_axis in zip(inputs, is_batched, strict=True)
    ]


def lined_up(inputs: Sequence[Node], is_batched: Sequence[bool], ndim: int) -> list[Node]:
    """Put unit axes after the batch's, so that inputs broadcast as they did to `ndim` axes."""
    return [
        arrange(node, (0, *[None] * (ndim + 1 - node.ndim), *range(1, node.ndim)))
        if has_axis
        else node
        for node, has_axis in zip(inputs, is_batched, strict=True)
    ]


def broadcast_shapes(*shapes: Shape) -> Shape:
    distinct = set(shapes) - {()}
    if len(distinct) <= 1:
        return distinct.pop() if distinct else ()
    try:
        return np.broadcast_shapes(*distinct)
    except ValueError:
        raise ValueError(f"shapes {' and '.join(map(str, shapes))} do not broadcast") from None


def matching_axis(source: Shape, result: Shape, axis: int) -> int | None:
    """Return the axis of `source` that runs along an axis of the shape that it is broadcast to."""
    own = axis - (len(result) - len(source))
    return own if own >= 0 and source[own] == result[axis] else None


class _Arrange(Operation):
    """Reorders axes, drops unit ones, and adds one for each None."""

    samples = (
        Sample(lambda x: arrange(x, (2, None, 0)), ((3, 1, 10),)),
        Sample(lambda x: arrange(x, (1, 0)), ((11, 11),)),
    )

    def make(self, inputs: tuple[Node, ...], *params: Any) -> Node:
        (x,) = inputs
        (order,) = params
        if x.op is self:
            order = tuple(None if axis is None else x.params[0][axis] for axis in order)
            x = x.inputs[0]
        order = tuple(None if axis is None or x.shape[axis] == 1 else axis for axis in order)
        unchanged = tuple(None if length == 1 else axis for axis, length in enumerate(x.shape))
        return x if order == unchanged else super().make((x,), order)

    def infer(self, inputs: tuple[Node, ...], *params: Any) -> tuple[Shape, DType]:
        (x,) = inputs
        (order,) = params
        shape = tuple(1 if axis is None else x.shape[axis] for axis in order)
        if math.prod(shape) != x.size:
            raise ValueError(f"only an axis of length 1 can be dropped from shape {x.shape}")
        return shape, x.dtype

    def twin(self, node: Node, *arrays: Array) -> Array:
        kept = [axis for axis in node.params[0] if axis is not None]
        dropped = [axis for axis in range(arrays[0].ndim) if axis not in kept]
        return arrays[0].transpose(kept + dropped).reshape(node.shape)

    def gradient(self, node: Node, adjoint: Node, wanted: Sequence[bool]) -> list[Node]:
        order = node.params[0]
        axes = range(node.inputs[0].ndim)
        return [arrange(adjoint, [order.index(axis) if axis in order else None for axis in axes])]

    def batch(self, node: Node, inputs: Sequence[Node], is_batched: Sequence[bool]) -> Node:
        return arrange(inputs[0], (0, *(None if a is None else a + 1 for a in node.params[0])))

    def axes(self, node: Node) -> list[Axis]:
        return [Axis(node.shape[new], new, (old,)) for new, old in enumerate(node.params[0])]

    def is_view(self, node: Node) -> bool:
        return True

    def view(self, node: Node, source: "Place") -> "Place":
        return source.arranged(node.params[0])


class _Broadcast(Operation):
    samples = (Sample(lambda x: broadcast(x, (2, 3, 9)), ((3, 1),)),)

    def make(self, inputs: tuple[Node, ...], *params: Any) -> Node:
        (x,) = inputs
        (shape,) = params
        if x.shape == shape:
            return x
        self.infer(inputs, shape)
        return super().make((unbroadcast(x),), shape)

    def infer(self, inputs: tuple[Node, ...], *params: Any) -> tuple[Shape, DType]:
        (x,) = inputs
        (shape,) = params
        if broadcast_shapes(x.shape, shape) != shape:
            raise ValueError(f"shape {x.shape} does not broadcast to {shape}")
        return shape, x.dtype

    def twin(self, node: Node, *arrays: Array) -> Array:
        return np.broadcast_to(arrays[0], node.shape)

    def gradient(self, node: Node, adjoint: Node, wanted: Sequence[bool]) -> list[Node]:
        return [adjoint]

    def batch(self, node: Node, inputs: Sequence[Node], is_batched: Sequence[bool]) -> Node:
        (x,) = lined_up(inputs, is_batched, node.ndim)
        return broadcast(x, (x.shape[0], *node.shape))

    def axes(self, node: Node) -> list[Axis]:
        return [
            Axis(length, axis, (matching_axis(node.inputs[0].shape, node.shape, axis),))
            for axis, length in enumerate(node.shape)
        ]

    def resized(self, node: Node, axis: Axis, length: int) -> tuple[Any, ...]:
        return (with_entry(node.shape, axis.output, length),)

    def is_view(self, node: Node) -> bool:
        return True

    def view(self, node: Node, source: "Place") -> "Place":
        return source.broadcast(node.shape)


def with_entry(entries: tuple[Any, ...], position: int | None, entry: Any) -> tuple[Any, ...]:
    """Return the tuple with one entry changed, or none."""
    return tuple(entry if index == position else old for index, old in enumerate(entries))


def whole_key(shape: Shape) -> Key:
    return tuple(map(range, shape))


def as_slices(key: Key) -> tuple[slice | int, ...]:
    """Return a key as NumPy takes it."""
    return tuple(
        slice(part.start, part.stop if part.stop >= 0 else None, part.step)
        if isinstance(part, range)
        else part
        for part in key
    )


def _key_axes(key: Key) -> list[int]:
    """Return the axes that a key keeps."""
    return [axis for axis, part in enumerate(key) if isinstance(part, range)]


class _Slice(Operation):
    samples = (
        Sample(lambda x: part_of(x, (1, range(2, 13))), ((3, 14),)),
        Sample(lambda x: part_of(x, (range(2, -1, -1), range(1, 14, 3))), ((3, 14),)),
        Sample(lambda x: part_of(x, (range(12), 2)), ((12, 12),)),
    )

    def make(self, inputs: tuple[Node, ...], *params: Any) -> Node:
        (x,) = inputs
        (key,) = params
        if x.op is self:
            inner = iter(as_slices(key))
            key = tuple(p[next(inner)] if isinstance(p, range) else p for p in x.params[0])
            x = x.inputs[0]
        # Ranges of one position are equal whatever their steps, so give them all the same.
        key = tuple(
            range(p[0], p[0] + 1) if isinstance(p, range) and len(p) == 1 else p for p in key
        )
        return x if key == whole_key(x.shape) else super().make((x,), key)

    def infer(self, inputs: tuple[Node, ...], *params: Any) -> tuple[Shape, DType]:
        (x,) = inputs
        (key,) = params
        for part, length in zip(key, x.shape, strict=True):
            ends = (*part[:1], *part[-1:]) if isinstance(part, range) else (part,)
            if not all(0 <= end < length for end in ends):
                raise IndexError(f"index {part} is out of bounds for an axis of length {length}")
        return tuple(len(part) for part in key if isinstance(part, range)), x.dtype

    def twin(self, node: Node, *arrays: Array) -> Any:
        return arrays[0][as_slices(node.params[0])]

    def gradient(self, node: Node, adjoint: Node, wanted: Sequence[bool]) -> list[Node]:
        return [assemble([adjoint], [node.params[0]], node.inputs[0].shape)]

    def batch(self, node: Node, inputs: Sequence[Node], is_batched: Sequence[bool]) -> Node:
        return part_of(inputs[0], (range(inputs[0].shape[0]), *node.params[0]))

    def axes(self, node: Node) -> list[Axis]:
        key = node.params[0]
        whole = whole_key(node.inputs[0].shape)
        return [
            Axis(node.shape[new], new, (old,))
            for new, old in enumerate(_key_axes(key))
            if key[old] == whole[old]
        ]

    def resized(self, node: Node, axis: Axis, length: int) -> tuple[Any, ...]:
        return (with_entry(node.params[0], axis.inputs[0], range(length)),)

    def is_view(self, node: Node) -> bool:
        """With steps, the entries are copied once, and not by each of their users."""
        return all(part.step == 1 for part in node.params[0] if isinstance(part, range))

    def view(self, node: Node, source: "Place") -> "Place":
        return source.sliced(node.params[0], node.inputs[0].shape)

    def emit(self, code: "Code", node: Node, out: "Place", *inputs: "Place") -> None:
        code.copy(out, self.view(node, inputs[0]))


class _Reshape(Operation):
    samples = (
        Sample(lambda x: reshape(x, (10, 3)), ((30,),)),
        Sample(lambda x: reshape(x, (2, 15)), ((10, 3),)),
    )

    def make(self, inputs: tuple[Node, ...], *params: Any) -> Node:
        (x,) = inputs
        (shape,) = params
        self.infer(inputs, shape)
        if x.op is self:
            x = x.inputs[0]
        if [n for n in shape if n != 1] != [n for n in x.shape if n != 1]:
            return super().make((x,), shape)
        axes = (axis for axis, length in enumerate(x.shape) if length != 1)
        return arrange(x, [None if length == 1 else next(axes) for length in shape])

    def infer(self, inputs: tuple[Node, ...], *params: Any) -> tuple[Shape, DType]:
        (x,) = inputs
        (shape,) = params
        if math.prod(shape) != x.size or min(shape, default=0) < 0:
            raise ValueError(f"cannot reshape an array of shape {x.shape} into {shape}")
        return shape, x.dtype

    def twin(self, node: Node, *arrays: Array) -> Array:
        return arrays[0].reshape(node.shape)

    def gradient(self, node: Node, adjoint: Node, wanted: Sequence[bool]) -> list[Node]:
        return [reshape(adjoint, node.inputs[0].shape)]

    def batch(self, node: Node, inputs: Sequence[Node], is_batched: Sequence[bool]) -> Node:
        return reshape(inputs[0], (inputs[0].shape[0], *node.shape))

    def emit(self, code: "Code", node: Node, out: "Place", *inputs: "Place") -> None:
        (source,) = inputs
        if node.ndim == 1:
            code.copy(out.flat_as(source.shape), source)
        else:
            code.copy(out, code.flattened(source).flat_as(node.shape))


class _Assemble(Operation):
    """Adds each input to zeros at its own key. It joins arrays, and is the gradient of slices."""

    samples = (
        Sample(lambda a, b: concatenate([a, b, a], 1), ((9, 2), (9, 3))),
        Sample(lambda a, b: stack([a, b]), ((9,), (9,))),
        Sample(lambda a, b: assemble([a, b], [(range(9),), (3,)], (12,)), ((9,), ())),
    )

    def make(self, inputs: tuple[Node, ...], *params: Any) -> Node:
        keys, shape = params
        is_empty = [part.size == 0 for part in inputs]
        if any(is_empty) and not all(is_empty):
            self.infer(inputs, keys, shape)
            keys = tuple(key for part, key in zip(inputs, keys, strict=True) if part.size)
            inputs = tuple(part for part in inputs if part.size)
        if keys == (whole_key(shape),) and inputs[0].shape == shape:
            return inputs[0]
        return super().make(inputs, keys, shape)

    def infer(self, inputs: tuple[Node, ...], *params: Any) -> tuple[Shape, DType]:
        keys, shape = params
        for part, key in zip(inputs, keys, strict=True):
            if part.shape != (room := tuple(len(p) for p in key if isinstance(p, range))):
                raise ValueError(f"shapes {part.shape} and {room} cannot be joined")
        return shape, np.result_type(*{part.dtype for part in inputs})

    def twin(self, node: Node, *arrays: Array) -> Array:
        total = np.zeros(node.shape, node.dtype)
        for part, key in zip(arrays, node.params[0], strict=True):
            total[as_slices(key)] += part
        return total

    def gradient(self, node: Node, adjoint: Node, wanted: Sequence[bool]) -> list[Node | None]:
        return [
            part_of(adjoint, key) if is_wanted else None
            for key, is_wanted in zip(node.params[0], wanted, strict=True)
        ]

    def batch(self, node: Node, inputs: Sequence[Node], is_batched: Sequence[bool]) -> Node:
        size = batch_size(inputs, is_batched)
        keys = [(range(size), *key) for key in node.params[0]]
        return assemble(all_batched(inputs, is_batched), keys, (size, *node.shape))

    def axes(self, node: Node) -> list[Axis]:
        keys = node.params[0]
        return [
            Axis(length, axis, tuple(_key_axes(key).index(axis) for key in keys))
            for axis, length in enumerate(node.shape)
            if all(key[axis] == range(length) for key in keys)
        ]

    def resized(self, node: Node, axis: Axis, length: int) -> tuple[Any, ...]:
        keys = tuple(with_entry(key, axis.output, range(length)) for key in node.params[0])
        return keys, with_entry(node.shape, axis.output, length)

    def emit(self, code: "Code", node: Node, out: "Place", *inputs: "Place") -> None:
        is_plain = is_join(node)
        if not is_plain:
            code.clear(out)
        for part, key in zip(inputs, node.params[0], strict=True):
            code.copy(out.sliced(key, node.shape), part, accumulate=not is_plain)


def is_join(node: Node) -> bool:
    """Whether the node is assembled from parts that fill it, and do not overlap."""
    if node.op is not ASSEMBLE or sum(part.size for part in node.inputs) != node.size:
        return False
    is_filled = np.zeros(node.shape, bool)
    for key in node.params[0]:
        is_filled[as_slices(key)] = True
    return bool(is_filled.all())


ARRANGE, BROADCAST, SLICE = _Arrange("arrange"), _Broadcast("broadcast"), _Slice("slice")
RESHAPE, ASSEMBLE = _Reshape("reshape"), _Assemble("assemble")


def arrange(x: Node, order: Sequence[int | None]) -> Node:
    return ARRANGE.make((x,), tuple(order))


def move_axis(x: Node, source: int, destination: int) -> Node:
    order = [axis for axis in range(x.ndim) if axis != source % x.ndim]
    order.insert(destination % x.ndim, source % x.ndim)
    return arrange(x, order)


def transpose(x: Node) -> Node:
    """Swap the last two axes."""
    return move_axis(x, -1, -2)


def broadcast(x: Node, shape: Sequence[int]) -> Node:
    return BROADCAST.make((x,), tuple(shape))


def unbroadcast(x: Node) -> Node:
    """Return the smaller array of which `x` is a broadcast, or else `x`."""
    if x.op is BROADCAST:
        return x.inputs[0]
    if not (x.is_constant and 0 in x.value.strides and x.size):
        return x
    core = x.value[tuple(slice(None if stride else 1) for stride in x.value.strides)]
    if core.size == x.size:
        return x
    return frozen(core.reshape(()) if core.size == 1 else core)


def part_of(x: Node, key: Sequence[range | int]) -> Node:
    return SLICE.make((x,), tuple(key))


def along(x: Node, axis: int, part: slice | int) -> Node:
    """Index one axis, as Python does a list."""
    return part_of(x, with_entry(whole_key(x.shape), axis % x.ndim, range(x.shape[axis])[part]))


def reshape(x: Node, shape: Sequence[int]) -> Node:
    return RESHAPE.make((x,), tuple(shape))


def flatten(x: Node) -> Node:
    return reshape(x, (x.size,))


def assemble(parts: Sequence[Node], keys: Sequence[Key], shape: Sequence[int]) -> Node:
    return ASSEMBLE.make(tuple(parts), tuple(keys), tuple(shape))


def concatenate(parts: Sequence[Node], axis: int = 0) -> Node:
    first = parts[0].shape
    axis %= len(first)
    keys = []
    end = 0
    for part in parts:
        if with_entry(part.shape, axis, 0) != with_entry(first, axis, 0):
            raise ValueError(f"shapes {first} and {part.shape} cannot be joined along axis {axis}")
        keys.append(with_entry(whole_key(first), axis, range(end, end + part.shape[axis])))
        end += part.shape[axis]
    return assemble(parts, keys, with_entry(first, axis, end))


def stack(parts: Sequence[Node], axis: int = 0) -> Node:
    first = parts[0].shape
    axis %= len(first) + 1
    before, after = whole_key(first[:axis]), whole_key(first[axis:])
    keys = [(*before, index, *after) for index in range(len(parts))]
    return assemble(parts, keys, (*first[:axis], len(parts), *first[axis:]))
