"""The linear recurrence s[t] = a[t] s[t - 1] + b[t], of which cumulative sums are one case."""

from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from priory._base.types import Array
from priory._graph.node import (
    FLOAT,
    INT,
    Axis,
    DType,
    Node,
    Operation,
    Sample,
    Shape,
    as_node,
    constant,
)
from priory._graph.ops import twins
from priory._graph.ops.elementwise import times
from priory._graph.ops.movement import (
    all_batched,
    along,
    assemble,
    batch_size,
    broadcast,
    broadcast_shapes,
    concatenate,
    lined_up,
    matching_axis,
    reshape,
    transpose,
    unbroadcast,
    whole_key,
    with_entry,
)

if TYPE_CHECKING:
    from priory._graph.lower.code import Code
    from priory._graph.lower.places import Place


def _shifted(x: Node, axis: int, reverse: bool, first: float) -> Node:
    """Move each entry one step on along an axis, and put `first` in the gap."""
    edge = broadcast(constant(first), with_entry(x.shape, axis, 1))
    if reverse:
        return concatenate([along(x, axis, slice(1, None)), edge], axis)
    return concatenate([edge, along(x, axis, slice(-1))], axis)


class _Recurrence(Operation):
    """It starts at s = b, at the far end if `reverse`. `a` broadcasts to the shape of `b`."""

    cost = 8  # each step waits for the last, and so cannot fill a vector
    samples = (
        Sample(lambda b: cumsum(b, 0), ((37,),)),
        Sample(lambda b: cumsum(b, 1, reverse=True), ((11, 3),)),
        Sample(lambda a, b: recurrence(a, b, 0), ((), (13,)), (-1, 1)),
        Sample(lambda a, b: recurrence(a, b, 1, reverse=True), ((9,), (2, 9, 9)), (-1, 1)),
        Sample(lambda a, b: recurrence(a, b, 0), ((13, 2), (13, 2)), (-1, 1)),
    )

    def infer(self, inputs: tuple[Node, ...], *params: Any) -> tuple[Shape, DType]:
        a, b = inputs
        return b.shape, FLOAT if FLOAT in (a.dtype, b.dtype) else INT

    def twin(self, node: Node, *arrays: Array) -> Array:
        a, b = arrays
        axis, reverse = node.params
        result = b.astype(node.dtype)
        order = slice(None, None, -1 if reverse else 1)
        steps = np.moveaxis(result, axis, 0)[order]
        if np.all(a == 1):
            np.cumsum(steps, axis=0, out=steps)
            return result
        factors = np.moveaxis(np.broadcast_to(a, b.shape), axis, 0)[order]
        for t in range(1, len(steps)):
            steps[t] += twins.times(factors[t], steps[t - 1])
        return result

    def gradient(self, node: Node, adjoint: Node, wanted: Sequence[bool]) -> list[Node | None]:
        """The adjoints obey the same recurrence, in the other direction."""
        a = node.inputs[0]
        axis, reverse = node.params
        if matching_axis(a.shape, node.shape, axis) is not None:
            a = _shifted(broadcast(a, node.shape), axis, not reverse, 0.0)
        carried = recurrence(a, adjoint, axis, not reverse)
        return [times(carried, _shifted(node, axis, reverse, 0.0)) if wanted[0] else None, carried]

    def batch(self, node: Node, inputs: Sequence[Node], is_batched: Sequence[bool]) -> Node:
        a, b = lined_up(inputs, is_batched, node.ndim)
        b = broadcast(b, (batch_size(inputs, is_batched), *node.shape))
        return recurrence(a, b, node.params[0] + 1, node.params[1])

    def axes(self, node: Node) -> list[Axis]:
        return [
            Axis(length, axis, (matching_axis(node.inputs[0].shape, node.shape, axis), axis))
            for axis, length in enumerate(node.shape)
            if axis != node.params[0]
        ]

    def emit(self, code: "Code", node: Node, out: "Place", *inputs: "Place") -> None:
        axis, reverse = node.params
        places = [place.broadcast(out.shape) for place in (out, *inputs)]
        if reverse:
            key = with_entry(whole_key(out.shape), axis, range(out.shape[axis])[::-1])
            places = [place.sliced(key, out.shape) for place in places]
        code.over_rows("recurrence", places, axis)


class _Coupled(Operation):
    """s[t] = a[t] @ s[t - 1] + b[t], for a few states. Time is the last axis but one.

    `b` is (..., steps, states), and `a` has each step's matrix flattened: (..., steps, states**2).
    """

    cost = 16  # as a single recurrence, with a sum over the states besides
    samples = tuple(
        Sample(
            lambda a, b, r=reverse: coupled_recurrence(a, b, r), ((9, n * n), (9, n)), (-0.5, 0.5)
        )
        for n, reverse in [(2, False), (3, True), (5, False)]
    )

    def infer(self, inputs: tuple[Node, ...], *params: Any) -> tuple[Shape, DType]:
        return inputs[1].shape, FLOAT

    def twin(self, node: Node, *arrays: Array) -> Array:
        a = arrays[0].reshape(*node.shape, -1)
        states = arrays[1].astype(float)
        (reverse,) = node.params
        steps = range(node.shape[-2])
        for earlier, t in pairwise(reversed(steps) if reverse else steps):
            states[..., t, :] += twins.times(a[..., t, :, :], states[..., earlier, None, :]).sum(-1)
        return states

    def gradient(self, node: Node, adjoint: Node, wanted: Sequence[bool]) -> list[Node]:
        a = node.inputs[0]
        (reverse,) = node.params
        time = node.ndim - 2
        mirrored = reshape(transpose(reshape(a, (*node.shape, node.shape[-1]))), a.shape)
        carried = coupled_recurrence(
            _shifted(mirrored, time, not reverse, 0.0), adjoint, not reverse
        )
        earlier = reshape(_shifted(node, time, reverse, 0.0), (*node.shape[:-1], 1, node.shape[-1]))
        return [reshape(times(reshape(carried, (*node.shape, 1)), earlier), a.shape), carried]

    def batch(self, node: Node, inputs: Sequence[Node], is_batched: Sequence[bool]) -> Node:
        return self.make(tuple(all_batched(inputs, is_batched)), *node.params)

    def emit(self, code: "Code", node: Node, out: "Place", *inputs: "Place") -> None:
        n_steps, n_states = node.shape[-2:]
        places = [out, *inputs]
        if node.params[0]:
            keys = [
                with_entry(whole_key(x.shape), node.ndim - 2, range(n_steps)[::-1]) for x in places
            ]
            places = [x.sliced(key, x.shape) for x, key in zip(places, keys, strict=True)]
        code.over_matrices("coupled", [x.transposed() for x in places], (n_states, n_steps, 1))


RECURRENCE, COUPLED = _Recurrence("recurrence"), _Coupled("coupled")


def coupled_recurrence(a: Node, b: Node, reverse: bool) -> Node:
    return COUPLED.make((a, b), reverse)


def recurrence(a: Any, b: Node, axis: int, reverse: bool = False) -> Node:
    a = as_node(a)
    b = broadcast(b, broadcast_shapes(a.shape, b.shape))
    return RECURRENCE.make((unbroadcast(a), b), axis % b.ndim, reverse)


def cumsum(x: Node, axis: int, reverse: bool = False, exclusive: bool = False) -> Node:
    """With `exclusive`, each entry is the sum of those before it."""
    if exclusive:
        x = _shifted(x, axis % x.ndim, reverse, 0.0)
    return recurrence(1, x, axis, reverse)


def cumprod(x: Node, axis: int, reverse: bool = False, exclusive: bool = False) -> Node:
    """With `exclusive`, each entry is the product of those before it."""
    axis %= x.ndim
    if x.size == 0:
        return x
    if exclusive:
        x = _shifted(x, axis, reverse, 1.0)
    first = x.shape[axis] - 1 if reverse else 0
    key = with_entry(whole_key(x.shape), axis, first)
    return recurrence(x, assemble([along(x, axis, first)], [key], x.shape), axis, reverse)
