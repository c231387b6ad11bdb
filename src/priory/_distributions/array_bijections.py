"""Bijections onto arrays that add up to zero, Cholesky factors and covariance matrices."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from priory._base.types import Array
from priory._base.validation import as_count
from priory._distributions.base import as_real
from priory._distributions.bijections import Bijection
from priory._graph.array import Expression, Operand, apply, as_of_today
from priory._graph.functions import exp, log, log1p, sqrt, square, where, zeros_like
from priory._graph.node import Node
from priory._graph.numpy_rules import matrices, shapes
from priory._graph.ops.movement import along, concatenate, with_entry
from priory._graph.ops.reductions import total


def as_order(n: Any, minimum: int = 1) -> int:
    """Return the number of rows of a square matrix, which may be given as data."""
    n = as_of_today(n)
    return as_count("n", n.item() if isinstance(n, np.ndarray) and n.size == 1 else n, minimum)


def diagonal_of(matrix: Expression) -> Expression:
    return matrix.diagonal(0, -2, -1)


def packed_diagonal(n: int) -> Array:
    """Return which entries of a lower triangle, taken row by row, are on the diagonal."""
    return np.asarray(np.equal(*np.tril_indices(n)))


def _spread(entries: Expression, n: int, rows: Array, columns: Array, fill: Operand) -> Expression:
    """Return the (..., n, n) matrix that has the entries at these places, and `fill` elsewhere."""
    if entries.node.shape[-1:] != rows.shape:
        raise ValueError(
            f"a matrix of {n} rows is packed in {len(rows)} entries, not shape {entries.node.shape}"
        )
    source = np.full((n, n), -1)
    source[rows, columns] = np.arange(len(rows))
    return where(source >= 0, entries[..., source.clip(0)], fill)


def unpacked(packed: Expression, n: int) -> Expression:
    """Return the lower triangular matrix whose rows are on the last axis, one after another."""
    rows, columns = np.tril_indices(n)
    return _spread(packed, n, rows, columns, 0.0)


def correlation_matrix(entries: Expression, n: int) -> Expression:
    """Return the matrix that has these entries above its diagonal, row by row."""
    rows, columns = np.triu_indices(n, 1)
    upper = _spread(entries, n, rows, columns, 0.0)
    return upper + upper.mT + np.eye(n)


def _with_zero_sum(free: Node, axis: int) -> Node:
    if not free.size:  # an axis of length 1 holds only 0
        return shapes.zeros(with_entry(free.shape, axis % free.ndim, free.shape[axis] + 1))
    root = math.sqrt(free.shape[axis] + 1)
    whole = total(free, [axis], keepdims=True)
    return concatenate([free - whole * (1 / (root + root**2)), whole * (-1 / root)], axis)


def _without_zero_sum(x: Node, axis: int) -> Node:
    root = math.sqrt(x.shape[axis])
    return along(x, axis, slice(-1)) - along(x, axis, slice(-1, None)) * (1 / (1 + root))


class ZeroSumTransform(Bijection):
    """For an array that adds up to zero along some axes: one that is shorter by 1 along each.

    The map is a reflection (Householder, 1958), and so keeps lengths and volumes.

    Parameters
    ----------
    zerosum_axes : sequence of int
        The axes along which the sums are zero.
    """

    name = "zerosum"

    def __init__(self, zerosum_axes: Sequence[int]) -> None:
        self.zerosum_axes = tuple(int(axis) for axis in zerosum_axes)
        self.ndim_supp = len(self.zerosum_axes)

    @staticmethod
    def extend_axis(array: Operand, axis: int) -> Expression:
        """Do `backward` along one axis.

        Parameters
        ----------
        array : tensor_like
            Any real numbers.
        axis : int
            The axis to lengthen.

        Returns
        -------
        Expression
            Longer by 1 along `axis`, where it adds up to zero.
        """
        return apply(_with_zero_sum, as_real(array), axis)

    @staticmethod
    def extend_axis_rev(array: Operand, axis: int) -> Expression:
        """Do `forward` along one axis.

        Parameters
        ----------
        array : tensor_like
            It adds up to zero along `axis`.
        axis : int
            The axis to shorten.

        Returns
        -------
        Expression
            Shorter by 1 along `axis`.
        """
        return apply(_without_zero_sum, as_real(array), axis)

    def forward(self, value: Operand, *inputs: Any) -> Expression:
        for axis in self.zerosum_axes:
            value = self.extend_axis_rev(value, axis)
        return as_real(value)

    def backward(self, value: Operand, *inputs: Any) -> Expression:
        for axis in self.zerosum_axes:
            value = self.extend_axis(value, axis)
        return as_real(value)

    def log_jac_det(self, value: Operand, *inputs: Any) -> Expression:
        return zeros_like(as_real(value)).sum(axis=self.zerosum_axes)


class CholeskyCovPacked(Bijection):
    """For a Cholesky factor that is packed row by row: the same, with the log of its diagonal.

    Parameters
    ----------
    n : int
        The number of rows of the matrix.
    """

    name = "cholesky-cov-packed"
    ndim_supp = 1

    def __init__(self, n: int) -> None:
        self.n = as_order(n)

    def forward(self, value: Operand, *inputs: Any) -> Expression:
        return where(packed_diagonal(self.n), log(value), value)

    def backward(self, value: Operand, *inputs: Any) -> Expression:
        return where(packed_diagonal(self.n), exp(value), value)

    def log_jac_det(self, value: Operand, *inputs: Any) -> Expression:
        return where(packed_diagonal(self.n), as_real(value), 0.0).sum(axis=-1)


class CholeskyCovTransform(CholeskyCovPacked):
    """For a covariance matrix of `n` rows: its packed factor, with the log of the diagonal."""

    name = "cholesky-cov"

    def forward(self, value: Operand, *inputs: Any) -> Expression:
        return super().forward(apply(matrices.cholesky, value)[..., *np.tril_indices(self.n)])

    def backward(self, value: Operand, *inputs: Any) -> Expression:
        factor = unpacked(super().backward(value), self.n)
        return factor @ factor.mT

    def log_jac_det(self, value: Operand, *inputs: Any) -> Expression:
        """Return the log of the volume by which `backward` stretches.

        The Jacobian of ``L @ L.T`` is theorem 2.1.9 of Muirhead (1982).
        """
        rows, columns = np.tril_indices(self.n)
        powers = np.where(rows == columns, self.n + 1.0 - rows, 0.0)
        return (as_real(value) * powers).sum(axis=-1) + self.n * math.log(2)


class CholeskyCorrTransform(Bijection):
    """For the Cholesky factor of a correlation matrix: each row over its diagonal entry.

    Parameters
    ----------
    n : int
        The number of rows, at least 2. The unconstrained point has ``n * (n - 1) / 2`` entries.
    """

    name = "cholesky_corr"
    ndim_supp = 1

    def __init__(self, n: int) -> None:
        self.n = as_order(n, 2)

    def _places(self) -> tuple[Array, Array]:
        """Return each free entry's row and column. PyMC takes them in a spiral, from the bottom."""
        n = self.n
        runs = []
        for long in range(n - 1, (n - 1) // 2, -1):
            runs.append([(long, column) for column in reversed(range(long))])
            if (short := n - long) < long:
                runs.append([(short, column) for column in range(short)])
        rows, columns = np.concatenate(runs).T
        return rows, columns

    def _ratios(self, value: Operand) -> Expression:
        return _spread(as_real(value), self.n, *self._places(), 0.0)

    def log_diagonal(self, value: Operand) -> Expression:
        """Return the log of the diagonal of `backward`.

        Parameters
        ----------
        value : tensor_like of shape (..., n * (n - 1) / 2)
            A point on the unconstrained scale.

        Returns
        -------
        Expression of shape (..., n)
            The first entry is always 0.
        """
        return -0.5 * log1p(square(self._ratios(value)).sum(axis=-1))

    def forward(self, value: Operand, *inputs: Any) -> Expression:
        factor = as_real(value)
        rows, columns = self._places()
        return factor[..., rows, columns] / factor[..., rows, rows]

    def backward(self, value: Operand, *inputs: Any) -> Expression:
        ratios = self._ratios(value)
        return (ratios + np.eye(self.n)) / sqrt(1 + square(ratios).sum(axis=-1))[..., None]

    def log_jac_det(self, value: Operand, *inputs: Any) -> Expression:
        """Return the log of the volume by which `backward` stretches, below the diagonal."""
        return (self.log_diagonal(value) * (np.arange(self.n) + 2.0)).sum(axis=-1)


class CorrelationEntries(CholeskyCorrTransform):
    """The same map, for the entries above the diagonal of the correlation matrix itself."""

    def forward(self, value: Operand, *inputs: Any) -> Expression:
        return super().forward(apply(matrices.cholesky, correlation_matrix(as_real(value), self.n)))

    def backward(self, value: Operand, *inputs: Any) -> Expression:
        factor = super().backward(value)
        return (factor @ factor.mT)[..., *np.triu_indices(self.n, 1)]

    def log_jac_det(self, value: Operand, *inputs: Any) -> Expression:
        return (self.n + 1) * self.log_diagonal(value).sum(axis=-1)
