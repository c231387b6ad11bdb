"""The array operations that kernels and processes share. All of them follow `set_data`."""

import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from priory._distributions.base import as_real
from priory._graph.array import Expression, Operand, apply, as_expression
from priory._graph.functions import solve_triangular
from priory._graph.node import Node
from priory._graph.numpy_rules import aggregates, matrices
from priory._graph.ops import elementwise as el
from priory._graph.ops import linalg
from priory._graph.ops.movement import (
    along,
    broadcast,
    concatenate,
    flatten,
    reshape,
    transpose,
)

# Up to this many columns, a matrix of differences for each is faster than a matrix product.
_FEW_COLUMNS = 6
_ROOT_FLOOR = 1e-12  # under a square root, as in PyMC; it keeps the gradient finite at 0


def n_rows(X: Operand) -> int:
    """Return the number of inputs."""
    inputs = as_expression(X)
    if not inputs.ndim:
        raise ValueError("X must have a row for each input, and is a scalar")
    return inputs.shape[0]


def _filled(value: Node, shape: Sequence[int]) -> Node:
    if value.size == 1:
        value = reshape(value, ())
    return broadcast(value, np.broadcast_shapes(value.shape, tuple(shape)))


def filled(value: Operand, *shape: int) -> Expression:
    """Return a value broadcast to a shape."""
    return apply(_filled, as_real(value), shape)


def diag(x: Operand) -> Expression:
    """Return a matrix's diagonal, or the matrix that has a vector as its diagonal."""
    return apply(matrices.diag, x)


def _plus_diagonal(matrix: Node, amount: Node) -> Node:
    if matrix.ndim < 2 or matrix.shape[-1] != matrix.shape[-2]:
        raise ValueError(f"a covariance matrix must be square, and has shape {matrix.shape}")
    return matrix + amount * np.eye(matrix.shape[-1])


def plus_diagonal(matrix: Operand, amount: Operand) -> Expression:
    return apply(_plus_diagonal, matrix, amount)


def cholesky(matrix: Operand) -> Expression:
    """Return the lower Cholesky factor of a covariance matrix.

    Parameters
    ----------
    matrix : tensor_like of shape (..., n, n)
        If it is data, and is not positive definite, that is a ValueError.

    Returns
    -------
    Expression of shape (..., n, n)
        The lower triangular L for which ``L @ L.T`` is the matrix.
    """
    return apply(_cholesky, matrix)


def _cholesky(matrix: Node) -> Node:
    factor = linalg.cholesky(matrix)
    if factor.is_constant and not np.isfinite(factor.value).all():
        raise ValueError("the covariance matrix is not positive definite; raise `jitter`")
    return factor


def solve_lower(factor: Operand, b: Operand) -> Expression:
    """Solve a lower triangular system, by forward substitution.

    Parameters
    ----------
    factor : tensor_like of shape (n, n)
        A lower triangular matrix.
    b : tensor_like of shape (n,) or (n, k)
        The right-hand side, or a column for each.

    Returns
    -------
    Expression
        The x for which ``factor @ x`` is `b`, in the shape of `b`.
    """
    return solve_triangular(factor, b, lower=True)


def solve_upper(factor: Operand, b: Operand) -> Expression:
    """Solve an upper triangular system, by back substitution.

    Parameters
    ----------
    factor : tensor_like of shape (n, n)
        An upper triangular matrix.
    b : tensor_like of shape (n,) or (n, k)
        The right-hand side, or a column for each.

    Returns
    -------
    Expression
        The x for which ``factor @ x`` is `b`, in the shape of `b`.
    """
    return solve_triangular(factor, b, lower=False)


def _differences(X: Node, Xs: Node) -> list[Node]:
    """Return, for each column, the matrix of differences between the rows of two tables."""
    return [
        along(X, 1, slice(column, column + 1)) - along(Xs, 1, column)
        for column in range(X.shape[1])
    ]


def _weighted_sum(squares: Sequence[Node], ls: Node) -> Node:
    """The length scales come last, so that all before them is computed once for fixed inputs."""
    weights = flatten(1.0 / el.square(ls))
    if weights.size == 1:
        return reduce(el.add, squares) * along(weights, 0, 0)
    if weights.size != len(squares):
        raise ValueError(f"ls has shape {ls.shape}, for {len(squares)} active dimensions")
    return reduce(el.add, [square * along(weights, 0, k) for k, square in enumerate(squares)])


def _square_distances(X: Node, Xs: Node, ls: Node) -> Node:
    n_columns = X.shape[1]
    if ls.size not in (1, n_columns):
        raise ValueError(f"ls has shape {ls.shape}, for {n_columns} active dimensions")
    if n_columns <= _FEW_COLUMNS or (ls.size == 1 and X.is_constant and Xs.is_constant):
        return _weighted_sum(list(map(el.square, _differences(X, Xs))), ls)
    centre = aggregates.mean(X, 0)  # without it, far inputs would cancel to nothing
    a, b = (X - centre) / flatten(ls), (Xs - centre) / flatten(ls)
    lengths = aggregates.sum(el.square(a), 1, True) + aggregates.sum(el.square(b), 1)
    return el.maximum(lengths - 2.0 * linalg.matmul(a, transpose(b)), 0.0)


def square_distances(X: Operand, Xs: Operand | None, ls: Operand = 1.0) -> Expression:
    """Return the squared distance from each row of X to each of Xs, in length scales."""
    return apply(_square_distances, as_real(X), as_real(X if Xs is None else Xs), as_real(ls))


def _root(squares: Node) -> Node:
    if squares.op is el.multiply:
        fixed, weight = sorted(squares.inputs, key=lambda x: not x.is_constant)
        if fixed.is_constant and not weight.shape and np.all(fixed.value >= 0):
            floors = np.where(fixed.value == 0, math.sqrt(_ROOT_FLOOR), 0.0)
            return el.sqrt(fixed) * el.sqrt(weight) + floors
    return el.sqrt(squares + _ROOT_FLOOR)


def root(squares: Operand) -> Expression:
    """Return distances from their squares. Those of fixed inputs take one root in all."""
    return apply(_root, as_real(squares))


def _square_sines(X: Node, Xs: Node, period: Node, ls: Node) -> Node:
    if period.size not in (1, X.shape[1]):
        raise ValueError(f"period has shape {period.shape}, for {X.shape[1]} active dimensions")
    rates = broadcast(flatten(math.pi / period), X.shape[1:])
    angles = [gaps * along(rates, 0, k) for k, gaps in enumerate(_differences(X, Xs))]
    return _weighted_sum([el.square(el.sin(angle)) for angle in angles], ls)


def square_sines(X: Operand, Xs: Operand | None, period: Operand, ls: Operand) -> Expression:
    """Return the sum over columns of ``(sin(pi (x - xs) / period) / ls)**2``."""
    return apply(_square_sines, X, X if Xs is None else Xs, period, as_real(ls))


def _grid(axes: Sequence[Node]) -> Node:
    tables = [reshape(axis, (axis.shape[0], axis.size // axis.shape[0])) for axis in axes]
    lengths = [table.shape[0] for table in tables]
    columns = []
    for position, table in enumerate(tables):
        own = [length if k == position else 1 for k, length in enumerate(lengths)]
        spread = broadcast(reshape(table, (*own, table.shape[1])), (*lengths, table.shape[1]))
        columns.append(reshape(spread, (math.prod(lengths), table.shape[1])))
    return concatenate(columns, 1)


def grid(axes: Sequence[Operand]) -> Any:
    """Return a row for each combination of the tables' rows, the last changing fastest.

    It is an array if the tables are, since that is what a user's mean function then expects.
    """
    points = apply(_grid, [as_real(axis) for axis in axes])
    return points if any(isinstance(axis, Expression) for axis in axes) else points.eval()


def kron_apply(
    operation: Callable[[Expression, Expression], Expression],
    factors: Sequence[Expression],
    b: Expression,
) -> Expression:
    """Multiply or solve a vector or a matrix by a Kronecker product, without forming that.

    Saatçi (2011), "Scalable inference for structured Gaussian process models", section 5.2.
    """
    result = b
    for factor in factors:  # each turn works on the first axis of the grid, and moves it last
        result = operation(factor, result.reshape(factor.shape[0], -1)).T
    return result.ravel() if b.ndim == 1 else result.reshape(b.shape[1], -1).T
