"""Normal, Student and Dirichlet vectors, which lie along the last axis."""

# Each distribution draws from parameters of its own.
# mypy: disable-error-code="override"

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from priory._base.types import Array
from priory._distributions.base import Distribution, as_real
from priory._distributions.logs import LOG_ROOT_2PI
from priory._distributions.supports import Simplex, Support, is_fixed_at_one
from priory._graph.array import Expression, Operand, apply
from priory._graph.functions import gammaln, log, log1p, times, where, zeros_like
from priory._graph.node import Node, Shape, constant
from priory._graph.numpy_rules import aggregates, matrices, shapes
from priory._graph.ops import elementwise as el
from priory._graph.ops import linalg
from priory._graph.ops.indexing import diagonal
from priory._graph.ops.movement import reshape, transpose
from priory._graph.ops.reductions import total

# Of a matrix's largest entry or eigenvalue; float32, or an inverse, leaves less than this.
ROUNDING = 1e-6


def check_square(name: str, shape: Shape) -> None:
    if len(shape) < 2 or shape[-1] != shape[-2]:
        raise ValueError(f"{name} must be square, and has shape {shape}")


def _check_symmetric(matrix: Array) -> None:
    values = matrix.astype(float)
    if np.abs(values - values.mT).max() > ROUNDING * np.abs(values).max():
        raise ValueError("the matrix is not symmetric")


def _cholesky(matrix: Node) -> Node:
    factor = linalg.cholesky(matrix)
    if matrix.is_constant:
        _check_symmetric(matrix.value)
        if not np.isfinite(factor.value).all():
            raise ValueError("the matrix is not positive definite")
    return factor


def cholesky_factor(matrix: Operand) -> Expression:
    """Return the lower factor. A matrix of data must be symmetric and positive definite."""
    return apply(_cholesky, matrix)


def without_rounding(eigenvalues: Array) -> Array:
    """Return a covariance's eigenvalues, with 0 for those that rounding has made negative."""
    if not np.all(eigenvalues >= -ROUNDING * eigenvalues.max(axis=-1, keepdims=True)):
        raise ValueError("the matrix is not positive semidefinite")
    return np.maximum(eigenvalues, 0)


def square_root(covariance: Array) -> Array:
    """Return a matrix R for which ``R @ R.T`` is the covariance, which may be singular."""
    if not np.isfinite(covariance).all():
        raise ValueError("the matrix has an entry that is NaN or infinite")
    try:
        return np.linalg.cholesky(covariance)
    except np.linalg.LinAlgError:
        eigenvalues, vectors = np.linalg.eigh(covariance)
        return np.asarray(vectors * np.sqrt(without_rounding(eigenvalues))[..., None, :])


def _covariance(matrix: Node) -> Node:
    check_square("the matrix", matrix.shape)
    if matrix.is_constant:
        _check_symmetric(matrix.value)
        square_root(matrix.value)
    return matrix


def as_covariance(matrix: Operand) -> Expression:
    """Return the matrix. One of data must be symmetric and positive semidefinite."""
    return apply(_covariance, as_real(matrix))


def multiplied(matrix: Array, vectors: Array) -> Array:
    """Return each matrix times its vector. The two have equally many batch axes, at least one."""
    if matrix.shape[-3] == 1:  # one product serves a whole row of vectors
        return np.asarray(vectors @ matrix[..., 0, :, :].mT)
    return np.asarray(np.einsum("...ij,...j->...i", matrix, vectors))


def _pivots(factor: Node) -> Node:
    """The sign of a column makes no difference to the covariance."""
    return diagonal(factor) if factor.op is linalg.CHOLESKY else el.absolute(diagonal(factor))


def _has_full_rank(factor: Node) -> Node:
    return aggregates.all(el.less(0, _pivots(factor)), -1)


def _is_lower(factor: Node) -> Node:
    if factor.op is linalg.CHOLESKY:
        return constant(True)
    return aggregates.all(el.equal(matrices.triu(factor, 1), 0), (-2, -1))


def is_factor(factor: Expression) -> Expression:
    """Return whether each matrix is lower triangular, with no zero on its diagonal."""
    return apply(_has_full_rank, factor) & apply(_is_lower, factor)


def _log_determinant(factor: Node) -> Node:
    return total(el.log(_pivots(factor)), [-1])


def log_determinant(factor: Expression) -> Expression:
    """Return that of a triangular factor, which is half that of its covariance."""
    return apply(_log_determinant, factor)


def _squared_distances(residuals: Node, factor: Node, of_precision: bool) -> Node:
    length = factor.shape[-1]
    if residuals.shape[-1:] != (length,):
        raise ValueError(f"a value of shape {residuals.shape} does not end in {length} entries")
    if factor.ndim == 2:  # one factor serves every column
        columns = transpose(reshape(residuals, (residuals.size // length, length)))
    else:
        columns = reshape(residuals, (*residuals.shape, 1))
    if of_precision:
        standard = linalg.matmul(transpose(factor), columns)
    else:
        standard = linalg.solve_triangular(factor, columns, lower=True)
    distances = total(el.square(standard), [-2])
    return reshape(distances, residuals.shape[:-1] if factor.ndim == 2 else distances.shape[:-1])


def last_length(x: Expression) -> Expression:
    return apply(shapes.length, x, -1)


@dataclass(eq=False)
class MvNormal(Distribution):
    """`matrix` is the lower Cholesky factor of the covariance.

    A singular covariance has draws, though its density is zero everywhere.
    """

    mu: Expression
    matrix: Expression

    core_ndims = (1, 2)
    of_precision = False

    @property
    def factor(self) -> Expression:
        return self.matrix

    def event_shape_for(self, shapes: Sequence[Shape]) -> Shape:
        mu, matrix = shapes
        check_square("the matrix", matrix)
        if mu[-1:] not in ((), (1,), matrix[-1:]):
            raise ValueError(f"mu has shape {mu}, and the matrix {matrix}")
        return matrix[-1:]

    def checks(self) -> list[Expression]:
        return [apply(_is_lower, self.matrix)]

    def distances_and_log_scale(self, x: Expression) -> tuple[Expression, Expression, Expression]:
        """Return the squared Mahalanobis distance, log sqrt(det(cov)), and whether they exist."""
        factor = self.factor
        distances = apply(_squared_distances, x - self.mu, factor, self.of_precision)
        log_scale = -log_determinant(factor) if self.of_precision else log_determinant(factor)
        return distances, log_scale, apply(_has_full_rank, factor)

    def log_density(self, x: Expression) -> Expression:
        distances, log_scale, exists = self.distances_and_log_scale(x)
        log_density = -0.5 * distances - log_scale - last_length(self.matrix) * LOG_ROOT_2PI
        return where(exists, log_density, -np.inf)

    def support_point(self) -> Expression:
        return self.mu + zeros_like(self.matrix[..., 0])

    def location_and_scale(self) -> tuple[Expression, Expression, bool] | None:
        return None if self.of_precision else (self.mu, self.factor, True)

    def root(self, matrix: Array) -> Array:
        """Return what turns standard normal noise into a draw."""
        return matrix

    def random(self, rng: Generator, size: Shape, mu: Array, matrix: Array) -> Array:
        noise = rng.standard_normal((1, *size, matrix.shape[-1]))
        root = self.root(matrix)
        return mu + multiplied(root[(None,) * (noise.ndim + 1 - root.ndim)], noise)[0]


class CovarianceMvNormal(MvNormal):
    """`matrix` is the covariance."""

    @property
    def factor(self) -> Expression:
        return apply(matrices.cholesky, self.matrix)

    def checks(self) -> list[Expression]:
        return []

    def root(self, matrix: Array) -> Array:
        return square_root(matrix)


class PrecisionMvNormal(MvNormal):
    """`matrix` is the lower Cholesky factor of the covariance's inverse."""

    of_precision = True

    def checks(self) -> list[Expression]:
        return [is_factor(self.matrix)]

    def root(self, matrix: Array) -> Array:
        return np.linalg.inv(matrix).mT


class MvStudentT(Distribution):
    """A normal vector whose covariance is divided by a chi-squared over its degrees of freedom."""

    core_ndims = (0, 1, 2)

    def __init__(self, nu: Operand, normal: MvNormal) -> None:
        self.nu = as_real(nu)
        self.normal = normal

    @property
    def parameters(self) -> tuple[Expression, ...]:
        return self.nu, *self.normal.parameters

    def event_shape_for(self, shapes: Sequence[Shape]) -> Shape:
        return self.normal.event_shape_for(shapes[1:])

    def checks(self) -> list[Expression]:
        return [self.nu > 0, *self.normal.checks()]

    def log_density(self, x: Expression) -> Expression:
        nu = self.nu
        length = last_length(self.normal.matrix)
        distances, log_scale, exists = self.normal.distances_and_log_scale(x)
        power = (nu + length) / 2
        log_norm = gammaln(power) - gammaln(nu / 2) - length / 2 * log(math.pi * nu) - log_scale
        return where(exists, log_norm - power * log1p(distances / nu), -np.inf)

    def support_point(self) -> Expression:
        return self.normal.support_point()

    def random(self, rng: Generator, size: Shape, nu: Array, mu: Array, matrix: Array) -> Array:
        centred = self.normal.random(rng, size, np.zeros(()), matrix)
        return mu + centred * np.sqrt(nu / rng.chisquare(nu, size))[..., None]


def draw_shares(rng: Generator, size: Shape, a: Array) -> Array:
    """Gamma(a) is Gamma(a + 1) U**(1 / a) (Marsaglia and Tsang, 2000).

    In logs, a tiny `a` cannot make every share 0.
    """
    shape = (*size, a.shape[-1])
    logs = np.log(rng.gamma(a + 1, size=shape)) - rng.standard_exponential(shape) / a
    weights = np.exp(logs - logs.max(axis=-1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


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
        return draw_shares(rng, size, a)
