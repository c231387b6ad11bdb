"""Priors for correlation and covariance matrices, and for their Cholesky factors.

LKJ is Lewandowski, Kurowicka and Joe (2009), "Generating random correlation matrices based on
vines and extended onion method".
"""

# Each distribution draws from parameters of its own.
# mypy: disable-error-code="override"

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from priory._base.types import Array
from priory._distributions import bijections, transforms
from priory._distributions.array_bijections import (
    CholeskyCorrTransform,
    CholeskyCovPacked,
    CholeskyCovTransform,
    CorrelationEntries,
    correlation_matrix,
    diagonal_of,
    packed_diagonal,
    unpacked,
)
from priory._distributions.base import Distribution, as_real
from priory._distributions.multivariate import ROUNDING, check_square, is_factor, log_determinant
from priory._distributions.nested import Entries
from priory._distributions.supports import Support
from priory._graph.array import Expression, Operand, apply, as_expression
from priory._graph.functions import gammaln, log, solve_triangular, sqrt, square, times, zeros
from priory._graph.node import Shape
from priory._graph.numpy_rules import matrices

_UNIT_LENGTH = 1e-5  # by how much a row's squares may miss a sum of 1, as in PyMC


def _cholesky(matrix: Expression) -> Expression:
    return apply(matrices.cholesky, matrix)


@dataclass(frozen=True, eq=False)
class CorrelationFactors(Support):
    """Lower triangular matrices with a positive diagonal, and rows of length 1."""

    n: int

    def tests(self, x: Expression) -> list[Expression]:
        has_length_one = abs(square(x).sum(axis=-1) - 1) <= _UNIT_LENGTH
        return [is_factor(x), (has_length_one & (diagonal_of(x) > 0)).all(axis=-1)]

    def bijection(self) -> bijections.Bijection:
        return CholeskyCorrTransform(self.n)


class _EachCorrelation(bijections.Interval):
    ndim_supp = 1

    def log_jac_det(self, value: Operand, *inputs: object) -> Expression:
        return super().log_jac_det(value).sum(axis=-1)


@dataclass(frozen=True, eq=False)
class Correlations(Support):
    """The entries above the diagonal of a correlation matrix."""

    n: int

    def tests(self, x: Expression) -> list[Expression]:
        return [is_factor(_cholesky(correlation_matrix(x, self.n)))]

    def ends(self) -> tuple[Expression, Expression]:
        return as_expression(-1), as_expression(1)

    def bijection(self) -> bijections.Bijection:
        return _EachCorrelation(-1, 1)

    def transform(self, shape: Shape) -> transforms.Transform:
        """PyMC 5's transform leaves a wall where the matrix stops being positive definite."""
        return transforms.Mapped(shape, CorrelationEntries(self.n))


@dataclass(frozen=True, eq=False)
class PackedFactors(Support):
    """The rows of a lower triangular matrix with a positive diagonal, one after another."""

    n: int

    def tests(self, x: Expression) -> list[Expression]:
        return [(x[..., packed_diagonal(self.n)] > 0).all(axis=-1)]

    def ends(self) -> tuple[Expression, Expression]:
        return as_expression(np.where(packed_diagonal(self.n), 0, -np.inf)), as_expression(np.inf)

    def bijection(self) -> bijections.Bijection:
        return CholeskyCovPacked(self.n)


@dataclass(frozen=True, eq=False)
class Covariances(Support):
    """Symmetric, positive definite matrices."""

    n: int

    def tests(self, x: Expression) -> list[Expression]:
        is_symmetric = abs(x - x.mT).max(axis=(-2, -1)) <= ROUNDING * abs(x).max(axis=(-2, -1))
        return [is_symmetric, is_factor(_cholesky(x))]

    def bijection(self) -> bijections.Bijection:
        return CholeskyCovTransform(self.n)


def _log_lkj_integral(eta: Expression, n: int) -> Expression:
    """Return the log of the integral of det(R) ** (eta - 1), over correlation matrices."""
    k = np.arange(1, n)
    log_gammas = gammaln(eta[..., None] + (n - 1 - k) / 2).sum(axis=-1)
    return log_gammas - (n - 1) * gammaln(eta + (n - 1) / 2) + k.sum() / 2 * math.log(math.pi)


def _draw_correlation_factors(rng: Generator, size: Shape, eta: Array, n: int) -> Array:
    """By the onion method, row i is i normals and the root of a chi-squared, scaled to length 1."""
    rows = np.arange(n)
    freedom = np.where(rows == 0, 1, 2 * eta[..., None] + n - 1 - rows)
    factor = _draw_triangles(rng, size, freedom)
    return np.asarray(factor / np.linalg.norm(factor, axis=-1, keepdims=True))


def _draw_triangles(rng: Generator, size: Shape, freedom: Array) -> Array:
    """Return standard normals below a diagonal of chi variables."""
    n = freedom.shape[-1]
    triangles = np.zeros((*size, n, n))
    triangles[..., *np.tril_indices(n, -1)] = rng.standard_normal((*size, n * (n - 1) // 2))
    triangles[..., np.arange(n), np.arange(n)] = np.sqrt(rng.chisquare(freedom, (*size, n)))
    return triangles


class LKJFactor(Distribution):
    """The Cholesky factor of an LKJ matrix. The density is of the entries below the diagonal."""

    def __init__(self, eta: Operand, n: int) -> None:
        self.eta = as_real(eta)
        self.n = n

    @property
    def parameters(self) -> tuple[Expression, ...]:
        return (self.eta,)

    def event_shape_for(self, shapes: Sequence[Shape]) -> Shape:
        return self.n, self.n

    @property
    def support(self) -> Support:
        return CorrelationFactors(self.n)

    def checks(self) -> list[Expression]:
        return [self.eta > 0]

    def log_density(self, x: Expression) -> Expression:
        powers = 2 * self.eta[..., None] + (self.n - 3 - np.arange(1, self.n))
        log_kernel = times(powers, log(diagonal_of(x)[..., 1:])).sum(axis=-1)
        return log_kernel - _log_lkj_integral(self.eta, self.n)

    def support_point(self) -> Expression:
        return as_real(np.eye(self.n))

    def random(self, rng: Generator, size: Shape, eta: Array) -> Array:
        return _draw_correlation_factors(rng, size, eta, self.n)


class LKJCorrelations(LKJFactor):
    """The entries above the diagonal of an LKJ matrix, row by row."""

    def event_shape_for(self, shapes: Sequence[Shape]) -> Shape:
        return (self.n * (self.n - 1) // 2,)

    @property
    def support(self) -> Support:
        return Correlations(self.n)

    def log_density(self, x: Expression) -> Expression:
        half = log_determinant(_cholesky(correlation_matrix(x, self.n)))
        return times(2 * (self.eta - 1), half) - _log_lkj_integral(self.eta, self.n)

    def support_point(self) -> Expression:
        return zeros(self.event_shape)

    def random(self, rng: Generator, size: Shape, eta: Array) -> Array:
        factor = super().random(rng, size, eta)
        return np.asarray((factor @ factor.mT)[..., *np.triu_indices(self.n, 1)])


class LKJCholeskyCov(Distribution):
    """The packed factor of a covariance: an LKJ factor, with each row times its own scale."""

    def __init__(self, eta: Operand, n: int, scales: Distribution) -> None:
        self.eta = as_real(eta)
        self.n = n
        self.scales = Entries("sd_dist", scales, zeros(n))

    @property
    def parameters(self) -> tuple[Expression, ...]:
        return self.eta, *self.scales.parameters

    @property
    def core_ndims(self) -> tuple[int, ...]:
        return 0, *self.scales.core_ndims

    def event_shape_for(self, shapes: Sequence[Shape]) -> Shape:
        (n,) = self.scales.event_shape_for(shapes[1:])
        return (n * (n + 1) // 2,)

    @property
    def support(self) -> Support:
        return PackedFactors(self.n)

    def checks(self) -> list[Expression]:
        return [self.eta > 0, *self.scales.checks()]

    def log_density(self, x: Expression) -> Expression:
        """A row is a scale and a direction, so the Jacobian is that of polar coordinates."""
        rows = np.arange(self.n)
        variances = square(unpacked(x, self.n)).sum(axis=-1)
        power = 2 * self.eta[..., None] + (self.n - 2)
        terms = (power - rows) * log(x[..., packed_diagonal(self.n)]) - power / 2 * log(variances)
        log_scales = self.scales.log_density(sqrt(variances))
        return terms.sum(axis=-1) + log_scales - _log_lkj_integral(self.eta, self.n)

    def support_point(self) -> Expression:
        return as_real(packed_diagonal(self.n))

    def random(self, rng: Generator, size: Shape, eta: Array, *parameters: Array) -> Array:
        scales = np.abs(self.scales.random(rng, size, *parameters))
        factor = scales[..., None] * _draw_correlation_factors(rng, size, eta, self.n)
        return np.asarray(factor[..., *np.tril_indices(self.n)])


@dataclass(eq=False)
class Wishart(Distribution):
    """`factor` is the lower Cholesky factor of the scale matrix."""

    nu: Expression
    factor: Expression

    core_ndims = (0, 2)

    @property
    def n(self) -> int:
        return self.event_shape[-1]

    def event_shape_for(self, shapes: Sequence[Shape]) -> Shape:
        check_square("the scale matrix", shapes[1])
        return shapes[1][-2:]

    @property
    def support(self) -> Support:
        return Covariances(self.n)

    def checks(self) -> list[Expression]:
        return [self.nu > self.n - 1, is_factor(self.factor)]

    def log_density(self, x: Expression) -> Expression:
        nu = self.nu
        n = self.n
        root = _cholesky(x)
        trace = square(solve_triangular(self.factor, root, lower=True)).sum(axis=(-2, -1))
        log_gamma = gammaln((nu[..., None] - np.arange(n)) / 2).sum(axis=-1)
        log_gamma = log_gamma + n * (n - 1) / 4 * math.log(math.pi)
        log_norm = nu * (n / 2 * math.log(2) + log_determinant(self.factor)) + log_gamma
        return (nu - n - 1) * log_determinant(root) - trace / 2 - log_norm

    def support_point(self) -> Expression:
        return self.nu[..., None, None] * (self.factor @ self.factor.mT)

    def random(self, rng: Generator, size: Shape, nu: Array, factor: Array) -> Array:
        """Bartlett's decomposition; see Smith and Hocking (1972), algorithm AS 53."""
        root = factor @ _draw_triangles(rng, size, nu[..., None] - np.arange(factor.shape[-1]))
        return np.asarray(root @ root.mT)
