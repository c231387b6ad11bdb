"""Distributions of a vector, which is the last axis."""

# Each distribution draws from parameters of its own.
# mypy: disable-error-code="override"

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from priory._base.types import Array
from priory._distributions.base import Distribution
from priory._distributions.continuous import LOG_ROOT_2PI
from priory._distributions.supports import Simplex, Support, is_fixed_at_one
from priory._graph.array import Expression, Operand, apply
from priory._graph.functions import gammaln, log, times, zeros_like
from priory._graph.node import Node, Shape, constant
from priory._graph.numpy_rules import aggregates, matrices
from priory._graph.ops import elementwise as el
from priory._graph.ops import linalg
from priory._graph.ops.indexing import diagonal
from priory._graph.ops.movement import reshape, transpose
from priory._graph.ops.reductions import total

_ASYMMETRY = 1e-6  # of a matrix's largest entry; float32, or an inverse, leaves less than this


def _cholesky(matrix: Node) -> Node:
    factor = linalg.cholesky(matrix)
    if matrix.is_constant:
        values = matrix.value.astype(float)
        if np.abs(values - values.mT).max() > _ASYMMETRY * np.abs(values).max():
            raise ValueError("the matrix is not symmetric")
        if not np.isfinite(factor.value).all():
            raise ValueError("the matrix is not positive definite")
    return factor


def cholesky_factor(matrix: Operand) -> Expression:
    """Return the lower factor. A matrix of data must be symmetric and positive definite."""
    return apply(_cholesky, matrix)


def _pivots(factor: Node) -> Node:
    """The sign of a column makes no difference to the covariance."""
    return diagonal(factor) if factor.op is linalg.CHOLESKY else el.absolute(diagonal(factor))


def _is_factor(factor: Node) -> Node:
    is_positive = aggregates.all(el.less(0, _pivots(factor)), -1)
    if factor.op is linalg.CHOLESKY:
        return is_positive
    is_lower = aggregates.all(el.equal(matrices.triu(factor, 1), 0), (-2, -1))
    return el.logical_and(is_positive, is_lower)


def _normal_log_density(residuals: Node, factor: Node, of_precision: bool) -> Node:
    length = factor.shape[-1]
    if factor.ndim == 2:  # one factor serves every column
        columns = transpose(reshape(residuals, (residuals.size // length, length)))
    else:
        columns = reshape(residuals, (*residuals.shape, 1))
    log_determinant = total(el.log(_pivots(factor)), [-1])
    if of_precision:
        standard, log_determinant = linalg.matmul(transpose(factor), columns), -log_determinant
    else:
        standard = linalg.solve_triangular(factor, columns, lower=True)
    distances = total(el.square(standard), [-2])
    batch = residuals.shape[:-1] if factor.ndim == 2 else distances.shape[:-1]
    return -0.5 * reshape(distances, batch) - log_determinant - constant(length * LOG_ROOT_2PI)


@dataclass(eq=False)
class MvNormal(Distribution):
    """`factor` is the lower Cholesky factor of the covariance."""

    mu: Expression
    factor: Expression

    core_ndims = (1, 2)

    def event_shape_for(self, shapes: Sequence[Shape]) -> Shape:
        mu, factor = shapes
        if len(factor) < 2 or factor[-1] != factor[-2]:
            raise ValueError(f"the matrix must be square, and has shape {factor}")
        if mu[-1:] not in ((), (1,), factor[-1:]):
            raise ValueError(f"mu has shape {mu}, and the matrix {factor}")
        return factor[-1:]

    def checks(self) -> list[Expression]:
        return [apply(_is_factor, self.factor)]

    def log_density(self, x: Expression) -> Expression:
        return apply(_normal_log_density, x - self.mu, self.factor, False)

    def support_point(self) -> Expression:
        return self.mu + zeros_like(self.factor[..., 0])

    def random(self, rng: Generator, size: Shape, mu: Array, factor: Array) -> Array:
        noise = rng.standard_normal((*size, factor.shape[-1]))
        return mu + np.einsum("...ij,...j->...i", factor, noise)


class PrecisionMvNormal(MvNormal):
    """`factor` is that of the covariance's inverse."""

    def log_density(self, x: Expression) -> Expression:
        return apply(_normal_log_density, x - self.mu, self.factor, True)

    def random(self, rng: Generator, size: Shape, mu: Array, factor: Array) -> Array:
        return super().random(rng, size, mu, np.linalg.inv(factor).mT)


@dataclass(eq=False)
class Dirichlet(Distribution):
    a: Expression

    core_ndims = (1,)

    def event_shape_for(self, shapes: Sequence[Shape]) -> Shape:
        (a,) = shapes
        if not a or a[-1] < 2:
            raise ValueError(f"a needs a last axis of at least two entries, and has shape {a}")
        return a[-1:]

    @property
    def support(self) -> Support:
        return Simplex(is_fixed_at_one(self.a))

    def checks(self) -> list[Expression]:
        return [(self.a > 0).all(axis=-1)]

    def log_density(self, x: Expression) -> Expression:
        constant = gammaln(self.a.sum(axis=-1)) - gammaln(self.a).sum(axis=-1)
        return times(self.a - 1, log(x)).sum(axis=-1) + constant

    def support_point(self) -> Expression:
        return self.a / self.a.sum(axis=-1, keepdims=True)

    def random(self, rng: Generator, size: Shape, a: Array) -> Array:
        """Gamma(a) is Gamma(a + 1) U**(1 / a). In logs, a tiny `a` cannot make every share 0."""
        shape = (*size, a.shape[-1])
        logs = np.log(rng.gamma(a + 1, size=shape)) - rng.standard_exponential(shape) / a
        weights = np.exp(logs - logs.max(axis=-1, keepdims=True))
        return weights / weights.sum(axis=-1, keepdims=True)
