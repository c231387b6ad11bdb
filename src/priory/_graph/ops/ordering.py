"""Sorting along the last axis, and the eigenvectors of symmetric matrices."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from priory._base.types import Array
from priory._graph.node import FLOAT, INT, Axis, DType, Node, Operation, Sample, Shape
from priory._graph.ops.elementwise import reciprocal, times
from priory._graph.ops.linalg import MatrixOperation, check_square, from_symmetric, matmul
from priory._graph.ops.movement import along, transpose

if TYPE_CHECKING:
    from priory._graph.lower.code import Code
    from priory._graph.lower.places import Place


class _Argsort(Operation):
    """Ties keep their order."""

    samples = tuple(Sample(lambda x: argsort(x), (shape,)) for shape in [(19,), (3, 2, 5)])

    def infer(self, inputs: tuple[Node, ...], *params: Any) -> tuple[Shape, DType]:
        if not inputs[0].ndim:
            raise ValueError("a scalar cannot be sorted")
        return inputs[0].shape, INT

    def twin(self, node: Node, *arrays: Array) -> Any:
        return np.argsort(arrays[0], kind="stable")

    def gradient(self, node: Node, adjoint: Node, wanted: Sequence[bool]) -> list[None]:
        return [None]

    def batch(self, node: Node, inputs: Sequence[Node], is_batched: Sequence[bool]) -> Node:
        return argsort(inputs[0])

    def axes(self, node: Node) -> list[Axis]:
        return [Axis(length, axis, (axis,)) for axis, length in enumerate(node.shape[:-1])]

    def lane(self, node: Node) -> int:
        return node.ndim - 1

    def emit(self, code: "Code", node: Node, out: "Place", *inputs: "Place") -> None:
        code.over_rows("argsort", [out, inputs[0].broadcast(out.shape)], node.ndim - 1)


class _Eigen(MatrixOperation):
    """From a lower triangle, (n + 1, n): a vector in each row, and then the values in order.

    The largest entry of each vector is positive.
    """

    # The diagonal spreads the eigenvalues apart, since the gradient divides by their gaps.
    samples = tuple(
        Sample(lambda a, n=n: EIGEN.make((a + np.diag(9.0 * np.arange(n)),)), ((*batch, n, n),))
        for batch, n in [((), 9), ((2,), 3)]
    )

    def infer(self, inputs: tuple[Node, ...], *params: Any) -> tuple[Shape, DType]:
        check_square(inputs[0], "eigh")
        *batch, n, _ = inputs[0].shape
        return (*batch, n + 1, n), FLOAT

    def twin(self, node: Node, *arrays: Array) -> Array:
        lower = np.tril(arrays[0]).astype(float)
        is_finite = np.isfinite(lower).all(axis=(-2, -1), keepdims=True)
        values, columns = np.linalg.eigh(np.where(is_finite, lower, 0))
        largest = np.take_along_axis(columns, np.abs(columns).argmax(-2, keepdims=True), -2)
        both = np.concatenate([(columns * np.sign(largest)).mT, values[..., None, :]], -2)
        return np.where(is_finite, both, np.nan)

    def gradient(self, node: Node, adjoint: Node, wanted: Sequence[bool]) -> list[Node]:
        """Giles (2008), "An extended collection of matrix derivative results", section 3.1."""
        n = node.shape[-1]
        rows, values = along(node, -2, slice(n)), along(node, -2, slice(n, None))
        by_rows, by_values = along(adjoint, -2, slice(n)), along(adjoint, -2, slice(n, None))
        inverse_gaps = times(reciprocal(values - transpose(values)), 1 - np.eye(n))
        inner = times(inverse_gaps, matmul(rows, transpose(by_rows))) + times(by_values, np.eye(n))
        whole = matmul(transpose(rows), matmul(inner, rows))
        return [from_symmetric((whole + transpose(whole)) * 0.5)]

    def emit(self, code: "Code", node: Node, out: "Place", *inputs: "Place") -> None:
        n = out.shape[-1]
        code.over_matrices("eigen", [out, code.duplicate(inputs[0], -1)], (n + 1, n, n))


ARGSORT: Operation = _Argsort("argsort")
EIGEN: Operation = _Eigen("eigen")


def argsort(x: Node) -> Node:
    return ARGSORT.make((x,))


def eigenvalues(a: Node) -> Node:
    return along(EIGEN.make((a,)), -2, a.shape[-1])


def eigenvectors(a: Node) -> Node:
    """As columns."""
    return transpose(along(EIGEN.make((a,)), -2, slice(a.shape[-1])))
