"""Sums and maxima over any axes, and what is made of them."""

from collections.abc import Iterable, Sequence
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
    constant,
    longest_axis,
)
from priory._graph.ops import twins
from priory._graph.ops.elementwise import (
    decay,
    equal,
    exp,
    log,
    log1p,
    maximum,
    minimum,
    stop_gradient,
    subtract,
    times,
    where,
)
from priory._graph.ops.movement import (
    ARRANGE,
    along,
    arrange,
    broadcast,
    broadcast_shapes,
    lined_up,
    matching_axis,
    reshape,
)
from priory._graph.ops.recurrence import cumprod

if TYPE_CHECKING:
    from priory._graph.lower.code import Code
    from priory._graph.lower.places import Place

_LARGEST = float(np.finfo(float).max)


def _whole_shape(node: Node) -> Shape:
    return broadcast_shapes(*(x.shape for x in node.inputs))


def _kept_order(node: Node) -> list[int | None]:
    """For each axis that the inputs have, the result's axis, or None if it was reduced."""
    kept = iter(range(node.ndim))
    axes = node.params[0]
    return [None if axis in axes else next(kept) for axis in range(node.ndim + len(axes))]


def with_kept_axes(node: Node, result: Node) -> Node:
    """Give unit axes, where a reduction took its axes away, to an array shaped as its result."""
    return arrange(result, _kept_order(node))


class Reduction(Operation):
    """Its parameter is the sorted tuple of the axes that it takes away."""

    adds_up = False  # whether the results for pieces of a reduced axis add up to the whole
    n_inputs = 1

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.samples = [
            Sample(lambda *x, axes=axes: self.make(x, axes), (shape, shape[1:])[: self.n_inputs])
            for shape, axes in [
                ((37,), (0,)),
                ((3, 11), (0,)),
                ((3, 11), (1,)),
                ((3, 11), (0, 1)),
                ((9, 2, 3), (0, 2)),
                ((2, 9, 2, 3), (0, 3)),
            ]
        ]

    def __call__(self, x: Node, axes: Iterable[int] | None = None, keepdims: bool = False) -> Node:
        axes = tuple(range(x.ndim) if axes is None else sorted(axis % x.ndim for axis in axes))
        result = self.make((x,), axes)
        if not keepdims:
            return result
        return reshape(result, [1 if axis in axes else n for axis, n in enumerate(x.shape)])

    def make(self, inputs: tuple[Node, ...], *params: Any) -> Node:
        shape, dtype = self.infer(inputs, *params)
        x = inputs[0]
        if len(inputs) == 1 and x.dtype == dtype and all(x.shape[a] == 1 for a in params[0]):
            return reshape(x, shape)
        return super().make(inputs, *params)

    def result_dtype(self, dtype: DType) -> DType:
        return FLOAT if dtype == FLOAT else INT

    def infer(self, inputs: tuple[Node, ...], *params: Any) -> tuple[Shape, DType]:
        whole = broadcast_shapes(*(x.shape for x in inputs))
        shape = tuple(length for axis, length in enumerate(whole) if axis not in params[0])
        return shape, self.result_dtype(np.result_type(*(x.dtype for x in inputs)))

    def batch(self, node: Node, inputs: Sequence[Node], is_batched: Sequence[bool]) -> Node:
        inputs = lined_up(inputs, is_batched, len(_whole_shape(node)))
        return self.make(tuple(inputs), tuple(axis + 1 for axis in node.params[0]))

    def axes(self, node: Node) -> list[Axis]:
        whole = _whole_shape(node)
        return [
            Axis(whole[axis], kept, tuple(matching_axis(x.shape, whole, axis) for x in node.inputs))
            for axis, kept in enumerate(_kept_order(node))
            if kept is not None or self.adds_up
        ]

    def emit(self, code: "Code", node: Node, out: "Place", *inputs: "Place") -> None:
        lane = longest_axis(_whole_shape(node))
        code.reduce(self.name, out.arranged(_kept_order(node)), inputs, lane)


class _Sum(Reduction):
    adds_up = True

    def twin(self, node: Node, *arrays: Array) -> Any:
        return arrays[0].sum(node.params[0])

    def gradient(self, node: Node, adjoint: Node, wanted: Sequence[bool]) -> list[Node]:
        return [broadcast(with_kept_axes(node, adjoint), node.inputs[0].shape)]


class _SumOfProducts(Reduction):
    """A sum fused with the `multiply` or `times` below it, after gradients have been taken."""

    adds_up = True
    n_inputs = 2

    def twin(self, node: Node, *arrays: Array) -> Any:
        product = twins.times if self is sum_times else np.multiply
        return np.sum(product(*arrays), node.params[0])


class _SumOfSoftplus(Reduction):
    """The sum over all axes of softplus(x), given exp(-|x|) too. It is made as those are."""

    adds_up = True

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.samples = [
            Sample(lambda x: self.make((x, decay(x)), tuple(range(x.ndim))), (shape,))
            for shape in [(37,), (2, 3, 130)]
        ]

    def result_dtype(self, dtype: DType) -> DType:
        return FLOAT

    def twin(self, node: Node, *arrays: Array) -> Any:
        return np.sum(np.maximum(arrays[0], 0) + np.log1p(arrays[1]), node.params[0])

    def batch(self, node: Node, inputs: Sequence[Node], is_batched: Sequence[bool]) -> Node:
        x, decayed = lined_up(inputs, is_batched, len(node.params[0]))
        return total(maximum(x, 0) + log1p(decayed), [axis + 1 for axis in node.params[0]])


class _Max(Reduction):
    def result_dtype(self, dtype: DType) -> DType:
        return dtype

    def twin(self, node: Node, *arrays: Array) -> Any:
        return arrays[0].max(node.params[0])

    def gradient(self, node: Node, adjoint: Node, wanted: Sequence[bool]) -> list[Node]:
        """Entries that tie share the derivative."""
        is_top = equal(node.inputs[0], with_kept_axes(node, node))
        share = adjoint / total(is_top, node.params[0])
        return [where(is_top, with_kept_axes(node, share), 0.0)]


class _Product(Reduction):
    def twin(self, node: Node, *arrays: Array) -> Any:
        return arrays[0].prod(node.params[0])

    def gradient(self, node: Node, adjoint: Node, wanted: Sequence[bool]) -> list[Node]:
        """The product of the other entries, which stays right where one is zero."""
        from_either_end = (
            cumprod(_reduced_last(node), -1, reverse, exclusive=True) for reverse in (False, True)
        )
        others = times(*from_either_end)
        order = _reduced_last_order(node)
        others = reshape(others, [node.inputs[0].shape[axis] for axis in order])
        return [times(with_kept_axes(node, adjoint), arrange(others, np.argsort(order).tolist()))]

    def expand(self, node: Node) -> Node:
        return along(cumprod(_reduced_last(node), -1), -1, -1)


def _reduced_last_order(node: Node) -> list[int]:
    return sorted(range(node.inputs[0].ndim), key=lambda axis: axis in node.params[0])


def _reduced_last(node: Node) -> Node:
    """Return the input with the reduced axes joined into a last one."""
    (x,) = node.inputs
    return reshape(arrange(x, _reduced_last_order(node)), (*node.shape, x.size // node.size))


class _LogSumExp(Reduction):
    """Shifted by the largest entry, so that nothing overflows (Blanchard et al., 2021)."""

    def result_dtype(self, dtype: DType) -> DType:
        return FLOAT

    def twin(self, node: Node, *arrays: Array) -> Any:
        x = arrays[0].astype(float)
        axes = node.params[0]
        top = x.max(axes, keepdims=True, initial=-np.inf).clip(-_LARGEST, _LARGEST)
        return np.log(np.exp(x - top).sum(axes)) + top.reshape(node.shape)

    def _pieces(self, node: Node) -> tuple[Node, Node, Node]:
        """Return the finite shift, the shifted exponentials and their sum."""
        (x,) = node.inputs
        (axes,) = node.params
        top = stop_gradient(minimum(maximum(largest(x, axes), -_LARGEST), _LARGEST))
        terms = exp(x - with_kept_axes(node, top))
        return top, terms, total(terms, axes)

    def gradient(self, node: Node, adjoint: Node, wanted: Sequence[bool]) -> list[Node]:
        _, terms, whole = self._pieces(node)
        return [times(with_kept_axes(node, times(adjoint, constant(1.0) / whole)), terms)]

    def expand(self, node: Node) -> Node:
        top, _, whole = self._pieces(node)
        return log(whole) + top


total, largest, product = _Sum("sum"), _Max("max"), _Product("prod")
logsumexp, sum_softplus = _LogSumExp("logsumexp"), _SumOfSoftplus("sum_softplus")
sum_products, sum_times = _SumOfProducts("sum_products"), _SumOfProducts("sum_times")


def sum_to_shape(x: Node, shape: Shape) -> Node:
    """Undo a broadcast from `shape`, by adding up."""
    if x.shape == shape:
        return x
    x = broadcast(x, broadcast_shapes(x.shape, shape))
    axes = [axis for axis in range(x.ndim) if matching_axis(shape, x.shape, axis) is None]
    return reshape(total(x, axes), shape)


def softmax_axes(shares: Node) -> tuple[int, ...] | None:
    """Return the axes over which a node is exp(x - logsumexp(x)), if it is."""
    if shares.op is not exp or shares.inputs[0].op is not subtract:
        return None
    x, shift = shares.inputs[0].inputs
    whole = shift.inputs[0] if shift.op is ARRANGE else shift
    if whole.op is not logsumexp or whole.inputs[0] is not x:
        return None
    drops_first_axes = shift is whole and whole.params[0] == tuple(range(x.ndim - whole.ndim))
    is_lined_up = shift is with_kept_axes(whole, whole) or whole.size == 1 or drops_first_axes
    return whole.params[0] if is_lined_up and x.shape == shares.shape else None
