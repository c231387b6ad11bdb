"""Matrix products, factors and solves, over the last two axes. Other axes are a batch.

Where NumPy would raise, for a matrix that is singular or not positive definite, these give NaN or
infinity, which rejects the one point at which it happens.

The gradients of products, solves and determinants are those that Giles (2008) collects.
"""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from priory._base.types import Array
from priory._graph.node import FLOAT, INT, Axis, DType, Node, Operation, Sample, Shape, constant
from priory._graph.ops.elementwise import times
from priory._graph.ops.movement import (
    along,
    broadcast,
    broadcast_shapes,
    lined_up,
    matching_axis,
    reshape,
    transpose,
)

if TYPE_CHECKING:
    from priory._graph.lower.code import Code
    from priory._graph.lower.places import Place


def _batch_shape(inputs: Sequence[Node]) -> Shape:
    return broadcast_shapes(*(x.shape[:-2] for x in inputs))


def check_square(a: Node, what: str) -> None:
    if a.ndim < 2 or a.shape[-1] != a.shape[-2]:
        raise ValueError(f"{what} needs a square matrix, not shape {a.shape}")


def _or_nan(function: Callable[..., Array], shape: Shape, *arrays: Array) -> Array:
    """Apply a function of numpy.linalg, with NaN for each matrix that it refuses."""
    try:
        return function(*arrays)
    except np.linalg.LinAlgError:
        result = np.full(shape, np.nan)
        if len(shape) <= 2:
            return result
        stacks = [np.broadcast_to(x, shape[:-2] + x.shape[-2:]) for x in arrays]
        for index in np.ndindex(shape[:-2]):
            result[index] = _or_nan(function, shape[-2:], *(x[index] for x in stacks))
        return result


def _dominant(a: Node) -> Node:
    """Make a sample matrix, whose entries are at most 2 in size, diagonally dominant."""
    return a + 3.0 * a.shape[-1] * np.eye(a.shape[-1])


def _triangle(n: int, lower: bool = True) -> Node:
    return constant(np.tri(n) if lower else np.tri(n).T)


def from_symmetric(adjoint: Node) -> Node:
    """Return a symmetric matrix's adjoint as that of its lower triangle, which alone is read."""
    n = adjoint.shape[-1]
    return times(adjoint, 2 * np.tri(n) - np.eye(n))


class MatrixOperation(Operation):
    def batch(self, node: Node, inputs: Sequence[Node], is_batched: Sequence[bool]) -> Node:
        ndim = max(x.ndim for x in node.inputs)
        return self.make(tuple(lined_up(inputs, is_batched, ndim)), *node.params)

    def axes(self, node: Node) -> list[Axis]:
        shape = _batch_shape(node.inputs)
        return [
            Axis(length, axis, tuple(matching_axis(x.shape[:-2], shape, axis) for x in node.inputs))
            for axis, length in enumerate(shape)
        ]

    def lane(self, node: Node) -> int:
        return node.ndim - 1


class _MatMul(MatrixOperation):
    samples = tuple(
        Sample(lambda a, b: matmul(a, b), shapes)
        for shapes in [
            ((13, 5), (5,)),
            ((5,), (5, 13)),
            ((19,), (19,)),
            ((3, 17), (17, 2)),
            ((11, 4), (4, 9)),
            ((2, 1, 3, 4), (3, 4, 5)),
        ]
    )

    def infer(self, inputs: tuple[Node, ...], *params: Any) -> tuple[Shape, DType]:
        a, b = inputs
        shape = (*_batch_shape(inputs), a.shape[-2], b.shape[-1])
        return shape, FLOAT if FLOAT in (a.dtype, b.dtype) else INT

    def twin(self, node: Node, *arrays: Array) -> Any:
        return np.matmul(*(x.astype(node.dtype, copy=False) for x in arrays))

    def gradient(self, node: Node, adjoint: Node, wanted: Sequence[bool]) -> list[Node | None]:
        a, b = node.inputs
        if b is transpose(a):  # one product serves both
            return [matmul(adjoint + transpose(adjoint), a), None]
        for x, axis in ((a, -1), (b, -2)):
            # Where data make the product zero, its adjoint may be infinite and must not count.
            if x.is_constant:
                is_live = x.value.any(axis, keepdims=True)
                if not is_live.all():
                    adjoint = times(adjoint, is_live)
        return [
            matmul(adjoint, transpose(b)) if wanted[0] else None,
            matmul(transpose(a), adjoint) if wanted[1] else None,
        ]

    def batch(self, node: Node, inputs: Sequence[Node], is_batched: Sequence[bool]) -> Node:
        """A batch of vectors, by one matrix, is a matrix."""
        a, b = inputs
        shape = (a.shape[0] if is_batched[0] else b.shape[0], *node.shape)
        if node.ndim == 2 and not is_batched[0] and b.shape[-1] == 1:
            return reshape(matmul(along(b, -1, 0), transpose(a)), shape)
        if node.ndim == 2 and not is_batched[1] and a.shape[-2] == 1:
            return reshape(matmul(along(a, -2, 0), b), shape)
        return super().batch(node, inputs, is_batched)

    def axes(self, node: Node) -> list[Axis]:
        a, b = node.inputs
        return [
            *super().axes(node),
            Axis(a.shape[-1], None, (a.ndim - 1, b.ndim - 2)),
            Axis(a.shape[-2], node.ndim - 2, (a.ndim - 2, None)),
            Axis(b.shape[-1], node.ndim - 1, (None, b.ndim - 1)),
        ]

    def lane(self, node: Node) -> int:
        return node.ndim - (2 if node.shape[-2] > node.shape[-1] else 1)

    def emit(self, code: "Code", node: Node, out: "Place", *inputs: "Place") -> None:
        a, b = inputs
        if self.lane(node) == node.ndim - 2:
            out, a, b = out.transposed(), b.transposed(), a.transposed()
        m, k = a.shape[-2:]
        n = b.shape[-1]
        if n == 1 or (not b.is_contiguous(-1) and b.is_contiguous(-2)):
            a, b = code.contiguous(a, -1), code.contiguous(b, -2)
            code.over_matrices("dot_products", [out, a, b], (m, n, k))
        else:
            code.over_matrices("matmul", [out, a, code.contiguous(b, -1)], (m, n, k))


class _Cholesky(MatrixOperation):
    """The lower factor, from the lower triangle."""

    samples = tuple(Sample(lambda a: cholesky(_dominant(a)), (s,)) for s in [(11, 11), (4, 3, 3)])

    def infer(self, inputs: tuple[Node, ...], *params: Any) -> tuple[Shape, DType]:
        check_square(inputs[0], "a Cholesky factor")
        return inputs[0].shape, FLOAT

    def twin(self, node: Node, *arrays: Array) -> Array:
        return _or_nan(np.linalg.cholesky, node.shape, arrays[0].astype(float))

    def gradient(self, node: Node, adjoint: Node, wanted: Sequence[bool]) -> list[Node]:
        """Murray (2016), "Differentiation of the Cholesky decomposition", equation 10."""
        n = node.shape[-1]
        upper = transpose(node)
        if adjoint.op is MATMUL and 2 * adjoint.inputs[0].shape[-1] < n:
            # The factor multiplies a few vectors. The upper triangle cannot reach the lower one.
            product = matmul(matmul(upper, adjoint.inputs[0]), adjoint.inputs[1])
        else:
            product = matmul(upper, times(adjoint, _triangle(n)))
        inner = times(product, np.tri(n) - np.eye(n) / 2)
        half = solve_triangular(upper, transpose(solve_triangular(upper, inner, False)), False)
        return [from_symmetric((half + transpose(half)) * 0.5)]

    def emit(self, code: "Code", node: Node, out: "Place", *inputs: "Place") -> None:
        code.copy(out, inputs[0])
        code.over_matrices("cholesky", [out], (out.shape[-1],) * 3)


class _CholeskyInverse(MatrixOperation):
    """The inverse of a matrix, from its lower Cholesky factor."""

    samples = (Sample(lambda a: cholesky_inverse(_dominant(a)), ((2, 9, 9),)),)

    def infer(self, inputs: tuple[Node, ...], *params: Any) -> tuple[Shape, DType]:
        check_square(inputs[0], "an inverse")
        return inputs[0].shape, FLOAT

    def twin(self, node: Node, *arrays: Array) -> Any:
        inverse = _substitute(arrays[0], np.eye(node.shape[-1]), True, node.shape)
        return inverse.mT @ inverse

    def gradient(self, node: Node, adjoint: Node, wanted: Sequence[bool]) -> list[Node]:
        triangle = _triangle(node.shape[-1])
        middle = matmul(matmul(node, adjoint + transpose(adjoint)), node)
        return [-times(matmul(middle, times(node.inputs[0], triangle)), triangle)]

    def emit(self, code: "Code", node: Node, out: "Place", *inputs: "Place") -> None:
        places = [out, code.contiguous(inputs[0], -1), code.scratch(out.shape[-2:], 1)]
        code.over_matrices("cholesky_inverse", places, (out.shape[-1],) * 3)


def _substitute(a: Array, b: Array, lower: bool, shape: Shape) -> Array:
    """Solve a triangular system, by forward or back substitution."""
    x = np.array(np.broadcast_to(b, shape), float)
    n = shape[-2]
    for i in range(n) if lower else reversed(range(n)):
        known = slice(i) if lower else slice(i + 1, n)
        x[..., i, :] -= (a[..., i : i + 1, known] @ x[..., known, :])[..., 0, :]
        x[..., i, :] /= a[..., i, i, None]
    return x


class _Solve(MatrixOperation):
    """inverse(a) @ b. Its parameter is "lower", "upper" or "general": the part of `a` to read."""

    samples = tuple(
        Sample(lambda a, b, part=part: _solve(_dominant(a), b, part), shapes)
        for part in ("lower", "upper", "general")
        for shapes in [((11, 11), (11,)), ((3, 3), (3, 13)), ((2, 4, 4), (4, 2))]
    )

    def infer(self, inputs: tuple[Node, ...], *params: Any) -> tuple[Shape, DType]:
        return (*_batch_shape(inputs), *inputs[1].shape[-2:]), FLOAT

    def twin(self, node: Node, *arrays: Array) -> Array:
        a, b = (x.astype(float) for x in arrays)
        if node.params[0] == "general":
            return _or_nan(np.linalg.solve, node.shape, a, b)
        return _substitute(a, b, node.params[0] == "lower", node.shape)

    def gradient(self, node: Node, adjoint: Node, wanted: Sequence[bool]) -> list[Node | None]:
        a = node.inputs[0]
        (part,) = node.params
        mirrored = {"lower": "upper", "upper": "lower"}.get(part, part)
        by_b = self.make((transpose(a), adjoint), mirrored)
        if not wanted[0]:
            return [None, by_b]
        by_a = -matmul(by_b, transpose(node))
        if part != "general":
            by_a = times(by_a, _triangle(a.shape[-1], part == "lower"))
        return [by_a, by_b]

    def axes(self, node: Node) -> list[Axis]:
        if node.params[0] == "general":  # each piece would factor the matrix again
            return super().axes(node)
        columns = Axis(node.shape[-1], node.ndim - 1, (None, node.inputs[1].ndim - 1))
        return [*super().axes(node), columns]

    def lane(self, node: Node) -> int:
        return node.ndim - (2 if node.shape[-1] == 1 else 1)

    def emit(self, code: "Code", node: Node, out: "Place", *inputs: "Place") -> None:
        a, b = inputs
        code.copy(out, b)
        if node.params[0] == "general":
            a = code.duplicate(a.broadcast(out.shape[:-2] + a.shape[-2:]), -1)
        n, m = out.shape[-2:]
        code.over_matrices(f"solve_{node.params[0]}", [out, a], (n, m, n))


class _SignedLogDeterminant(MatrixOperation):
    """A last axis of two: the log of the determinant's size, and its sign."""

    samples = tuple(Sample(lambda a: slogdet(a)[1], (s,)) for s in [(9, 9), (5, 2, 2)])

    def infer(self, inputs: tuple[Node, ...], *params: Any) -> tuple[Shape, DType]:
        check_square(inputs[0], "a determinant")
        return (*inputs[0].shape[:-2], 1, 2), FLOAT

    def twin(self, node: Node, *arrays: Array) -> Array:
        sign, log_size = np.linalg.slogdet(arrays[0].astype(float))
        return np.stack([log_size, sign], axis=-1).reshape(node.shape)

    def gradient(self, node: Node, adjoint: Node, wanted: Sequence[bool]) -> list[Node]:
        return [times(along(adjoint, -1, slice(1)), inverse(transpose(node.inputs[0])))]

    def emit(self, code: "Code", node: Node, out: "Place", *inputs: "Place") -> None:
        a = code.duplicate(inputs[0], -1)
        code.over_matrices("log_determinant", [out, a], (1, 2, a.shape[-1]))


MATMUL, CHOLESKY, SOLVE = _MatMul("matmul"), _Cholesky("cholesky"), _Solve("solve")
CHOLESKY_INVERSE, SLOGDET = _CholeskyInverse("cholesky_inverse"), _SignedLogDeterminant("slogdet")


def matmul(a: Node, b: Node) -> Node:
    """As `numpy.matmul`."""
    if not (a.ndim and b.ndim):
        raise ValueError(f"a product takes vectors and matrices, not {a.shape} and {b.shape}")
    if a.shape[-1] != b.shape[-2 if b.ndim > 1 else 0]:
        raise ValueError(f"shapes {a.shape} and {b.shape} cannot be multiplied")
    left = a if a.ndim > 1 else reshape(a, (1, a.size))
    right = b if b.ndim > 1 else reshape(b, (b.size, 1))
    result = MATMUL.make((left, right))
    rows, columns = a.shape[-2:-1], b.shape[-1:] if b.ndim > 1 else ()
    return reshape(result, (*result.shape[:-2], *rows, *columns))


def cholesky(a: Node) -> Node:
    return CHOLESKY.make((a,))


def cholesky_inverse(factor: Node) -> Node:
    return CHOLESKY_INVERSE.make((factor,))


def _solve(a: Node, b: Node, part: str) -> Node:
    check_square(a, "solve")
    if not b.ndim or a.shape[-1] != b.shape[-2 if b.ndim > 1 else 0]:
        raise ValueError(f"a system of shape {a.shape} cannot be solved for shape {b.shape}")
    if b.ndim > 1:
        return SOLVE.make((a, b), part)
    return along(SOLVE.make((a, reshape(b, (b.size, 1))), part), -1, 0)


def solve(a: Node, b: Node) -> Node:
    """As `numpy.linalg.solve`."""
    return _solve(a, b, "general")


def solve_triangular(a: Node, b: Node, lower: bool) -> Node:
    """As `solve`, reading one triangle of `a`."""
    return _solve(a, b, "lower" if lower else "upper")


def inverse(a: Node) -> Node:
    check_square(a, "an inverse")
    return solve(a, broadcast(constant(np.eye(a.shape[-1])), a.shape))


def slogdet(a: Node) -> tuple[Node, Node]:
    """Return the determinant's sign, and the log of its size."""
    both = along(SLOGDET.make((a,)), -2, 0)
    return along(both, -1, 1), along(both, -1, 0)
