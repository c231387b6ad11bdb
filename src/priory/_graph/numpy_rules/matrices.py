"""Products, diagonals and triangles, and the functions of numpy.linalg."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from priory._graph.errors import UnsupportedError
from priory._graph.node import BOOL, FLOAT, Node, checked_size, constant
from priory._graph.numpy_rules import aggregates, arithmetic, shapes
from priory._graph.numpy_rules.shapes import Axes
from priory._graph.ops import elementwise as el
from priory._graph.ops import indexing, linalg, ordering
from priory._graph.ops.movement import along, arrange, assemble, broadcast, flatten, reshape

# Products


def matmul(a: Node, b: Node) -> Node:
    product = arithmetic.without_overflow(linalg.matmul, a, b)
    return el.cast(product, BOOL) if a.dtype == BOOL and b.dtype == BOOL else product


def tensordot(a: Node, b: Node, axes: int | Sequence[Axes] = 2) -> Node:
    if isinstance(axes, int | np.integer):
        axes = range(a.ndim - axes, a.ndim), range(axes)
    in_a, in_b = normalize_axis_tuple(axes[0], a.ndim), normalize_axis_tuple(axes[1], b.ndim)
    summed = [a.shape[axis] for axis in in_a]
    if summed != [b.shape[axis] for axis in in_b]:
        raise ValueError(f"shapes {a.shape} and {b.shape} cannot be multiplied")
    left = arrange(a, [*(axis for axis in range(a.ndim) if axis not in in_a), *in_a])
    right = arrange(b, [*in_b, *(axis for axis in range(b.ndim) if axis not in in_b)])
    rows, columns = left.shape[: a.ndim - len(summed)], right.shape[len(summed) :]
    left = reshape(left, (math.prod(rows), math.prod(summed)))
    right = reshape(right, (math.prod(summed), math.prod(columns)))
    return reshape(matmul(left, right), (*rows, *columns))


def dot(a: Node, b: Node) -> Node:
    if not (a.ndim and b.ndim):
        return arithmetic.multiply(a, b)
    return matmul(a, b) if b.ndim <= 2 else tensordot(a, b, (-1, -2))


def inner(a: Node, b: Node) -> Node:
    return tensordot(a, b, (-1, -1)) if a.ndim and b.ndim else arithmetic.multiply(a, b)


def vdot(a: Node, b: Node) -> Node:
    return matmul(flatten(a), flatten(b))


def outer(a: Node, b: Node) -> Node:
    return arithmetic.multiply(reshape(a, (a.size, 1)), flatten(b))


def kron(a: Node, b: Node) -> Node:
    ndim = max(a.ndim, b.ndim)
    first, second = ((1,) * (ndim - x.ndim) + x.shape for x in (a, b))
    left = reshape(a, [each for n in first for each in (n, 1)])
    right = reshape(b, [each for n in second for each in (1, n)])
    shape = [m * n for m, n in zip(first, second, strict=True)]
    return reshape(arithmetic.multiply(left, right), shape)


# Diagonals and triangles


def diagonal(a: Node, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Node:
    a = shapes.moveaxis(a, (axis1, axis2), (-2, -1))
    a = along(a, -1 if offset > 0 else -2, slice(abs(offset), None))
    square = slice(min(a.shape[-2:]))
    return indexing.diagonal(along(along(a, -1, square), -2, square))


def trace(a: Node, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Node:
    return aggregates.sum(diagonal(a, offset, axis1, axis2), -1)


def diag(v: Node, k: int = 0) -> Node:
    if v.ndim == 2:
        return diagonal(v, k)
    if v.ndim != 1:
        raise ValueError(f"diag takes a vector or a matrix, not shape {v.shape}")
    n = v.size + abs(k)
    first = k if k > 0 else -k * n  # in the flattened matrix
    places = range(first, n * n, n + 1)[: v.size]
    return reshape(assemble([v], [(places,)], (n * n,)), (n, n))


def _below_diagonal(m: Node, k: int) -> Node:
    if not m.ndim:
        raise ValueError("a scalar has no triangle")
    rows, columns = m.shape[-2:] if m.ndim > 1 else (m.size, m.size)
    checked_size((rows, columns))
    return constant(np.tri(rows, columns, k, bool))


def tril(m: Node, k: int = 0) -> Node:
    return el.where(_below_diagonal(m, k), m, np.zeros((), m.dtype))


def triu(m: Node, k: int = 0) -> Node:
    return el.where(_below_diagonal(m, k - 1), np.zeros((), m.dtype), m)


# numpy.linalg


def cholesky(a: Node, *, upper: bool = False) -> Node:
    if upper:
        return shapes.matrix_transpose(linalg.cholesky(shapes.matrix_transpose(a)))
    return linalg.cholesky(a)


def solve_triangular(a: Node, b: Node, lower: bool = False) -> Node:
    return linalg.solve_triangular(a, b, lower)


def determinant_sign(a: Node) -> Node:
    return linalg.slogdet(a)[0]


def log_abs_determinant(a: Node) -> Node:
    return linalg.slogdet(a)[1]


def det(a: Node) -> Node:
    sign, log_size = linalg.slogdet(a)
    return sign * el.exp(log_size)


def matrix_power(a: Node, n: int) -> Node:
    if a.ndim < 2 or a.shape[-1] != a.shape[-2]:
        raise ValueError(f"a matrix power needs a square matrix, not shape {a.shape}")
    if n < 0:
        return matrix_power(linalg.inverse(a), -n)
    if n == 0:
        return broadcast(constant(np.eye(a.shape[-1], dtype=a.dtype)), a.shape)
    if n == 1:
        return a
    squared = matrix_power(matmul(a, a), n // 2)
    return matmul(squared, a) if n % 2 else squared


def singular_values(a: Node) -> Node:
    """Return them from the largest, as eigenvalues of [[0, a], [a.T, 0]] (Golub and Kahan, 1965).

    Those of a.T @ a would lose half of the digits of the small ones.
    """
    *batch, m, n = a.shape
    corner = (*map(range, batch), range(n, n + m), range(n))
    joined = assemble([el.cast(a, FLOAT)], [corner], (*batch, m + n, m + n))  # its lower triangle
    return el.absolute(along(ordering.eigenvalues(joined), -1, slice(-1, -min(m, n) - 1, -1)))


def _matrix_norm(x: Node, ord: float | str) -> Node:
    if ord == "nuc":
        return aggregates.sum(singular_values(x), -1)
    if isinstance(ord, str) or abs(ord) not in (1, 2, math.inf):
        raise ValueError(f"a matrix has no norm with ord={ord!r}")
    if abs(ord) == 2:
        return along(singular_values(x), -1, 0 if ord > 0 else -1)
    sums = aggregates.sum(el.absolute(x), -2 if abs(ord) == 1 else -1)
    return (aggregates.max if ord > 0 else aggregates.min)(sums, -1)


def norm(
    x: Node, ord: float | str | None = None, axis: Axes | None = None, keepdims: bool = False
) -> Node:
    x = el.cast(x, FLOAT)
    n_axes = x.ndim if axis is None else np.size(axis)
    if ord is None or (ord, n_axes) in ((2, 1), ("fro", 2)):
        return el.sqrt(aggregates.sum(el.square(x), axis, keepdims))
    if n_axes == 2:
        rows, columns = normalize_axis_tuple((0, 1) if axis is None else axis, x.ndim)
        found = _matrix_norm(shapes.moveaxis(x, (rows, columns), (-2, -1)), ord)
        return shapes.expand_dims(found, (rows, columns)) if keepdims else found
    if n_axes != 1 or isinstance(ord, str):
        raise UnsupportedError(f"the norm with ord={ord!r} over {n_axes} axes")
    sizes = el.absolute(x)
    if math.isinf(ord):
        return (aggregates.max if ord > 0 else aggregates.min)(sizes, axis, keepdims)
    if ord == 0:
        return el.cast(aggregates.count_nonzero(x, axis, keepdims), FLOAT)
    if ord == 1:
        return aggregates.sum(sizes, axis, keepdims)
    return el.power(aggregates.sum(el.power(sizes, ord), axis, keepdims), 1 / ord)
