"""Normal arrays whose covariance has a structure that is cheaper than the whole matrix."""

# Each distribution draws from parameters of its own.
# mypy: disable-error-code="override"

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, TypeVar

import numpy as np
from numpy.random import Generator

from priory._base.types import Array
from priory._distributions import bijections
from priory._distributions.array_bijections import ZeroSumTransform, diagonal_of
from priory._distributions.base import Distribution, as_real, restricted
from priory._distributions.logs import LOG_ROOT_2PI
from priory._distributions.multivariate import (
    check_square,
    is_factor,
    last_length,
    log_determinant,
    without_rounding,
)
from priory._distributions.supports import Support
from priory._graph.array import Expression, Operand, apply
from priory._graph.functions import log, solve_triangular, square, zeros_like
from priory._graph.node import Node, Shape, constant
from priory._graph.numpy_rules import matrices
from priory._graph.ops import elementwise as el
from priory._graph.special import eigh

Values = TypeVar("Values", Expression, Array)

_ZERO_MEAN = 1e-9  # what counts as zero, as in PyMC; beside entries above 1, as a share of them


@dataclass(frozen=True, eq=False)
class ZeroSums(Support):
    """Arrays that add up to zero along each of `axes`."""

    axes: tuple[int, ...]

    def tests(self, x: Expression) -> list[Expression]:
        allowed = _ZERO_MEAN * (1 + abs(x).max(axis=self.axes, keepdims=True))
        means = (x.mean(axis=axis, keepdims=True) for axis in self.axes)
        return [(abs(mean) <= allowed).all(axis=self.axes) for mean in means]

    def bijection(self) -> bijections.Bijection:
        return ZeroSumTransform(self.axes)


def _degrees_of_freedom(x: Node, n_axes: int) -> Node:
    return constant(float(math.prod(length - 1 for length in x.shape[-n_axes:])))


@dataclass(eq=False)
class ZeroSumNormal(Distribution):
    """Independent normals, less their mean along each axis of an event, which `zeros` gives."""

    sigma: Expression
    zeros: Expression

    @property
    def axes(self) -> tuple[int, ...]:
        return tuple(range(-self.zeros.ndim, 0))

    @property
    def core_ndims(self) -> tuple[int, ...]:
        return self.zeros.ndim, self.zeros.ndim

    def event_shape_for(self, shapes: Sequence[Shape]) -> Shape:
        sigma, event = shapes
        if math.prod(sigma[-len(event) :]) != 1:
            raise ValueError(
                f"sigma has shape {sigma}, and must have length 1 along the last {len(event)} "
                "axes, which add up to zero"
            )
        return event

    @property
    def support(self) -> Support:
        return ZeroSums(self.axes)

    def _batch_sigma(self) -> Expression:
        return self.sigma[..., *[0] * min(self.sigma.ndim, self.zeros.ndim)]

    def checks(self) -> list[Expression]:
        return [self._batch_sigma() > 0]

    def log_density(self, x: Expression) -> Expression:
        sigma = self._batch_sigma()
        freedom = apply(_degrees_of_freedom, x, self.zeros.ndim)
        squares = square(x * (1 / self.sigma)).sum(axis=self.axes)
        return -0.5 * squares - freedom * (log(sigma) + LOG_ROOT_2PI)

    def support_point(self) -> Expression:
        return self.zeros

    def random(self, rng: Generator, size: Shape, sigma: Array, zeros: Array) -> Array:
        draws = rng.normal(0, sigma, (*size, *zeros.shape[self.axes[0] :]))
        for axis in self.axes:
            draws -= draws.mean(axis=axis, keepdims=True)
        return draws


@dataclass(eq=False)
class MatrixNormal(Distribution):
    """`rows` and `columns` are the lower factors of the covariances among rows, and columns."""

    mu: Expression
    rows: Expression
    columns: Expression

    core_ndims = (2, 2, 2)

    def event_shape_for(self, shapes: Sequence[Shape]) -> Shape:
        mu, rows, columns = shapes
        check_square("the rows' matrix", rows)
        check_square("the columns' matrix", columns)
        event = rows[-1], columns[-1]
        if any(own not in (1, length) for own, length in zip(mu[::-1], event[::-1], strict=False)):
            raise ValueError(f"mu has shape {mu}, and the two matrices give {event}")
        return event

    def checks(self) -> list[Expression]:
        return [is_factor(self.rows), is_factor(self.columns)]

    def log_density(self, x: Expression) -> Expression:
        n_rows, n_columns = last_length(self.rows), last_length(self.columns)
        half_way = solve_triangular(self.rows, x - self.mu, lower=True)
        standard = solve_triangular(self.columns, half_way.mT, lower=True)
        log_scale = n_columns * log_determinant(self.rows) + n_rows * log_determinant(self.columns)
        squares = square(standard).sum(axis=(-2, -1))
        return -0.5 * squares - log_scale - n_rows * n_columns * LOG_ROOT_2PI

    def support_point(self) -> Expression:
        return self.mu + zeros_like(self.rows[..., :1]) + zeros_like(self.columns[..., :1, :])

    def random(self, rng: Generator, size: Shape, mu: Array, rows: Array, columns: Array) -> Array:
        noise = rng.standard_normal((*size, rows.shape[-1], columns.shape[-1]))
        return np.asarray(mu + rows @ noise @ columns.mT)


def _through_each(
    operation: Callable[[Any, Any], Any], factors: Sequence[Values], vectors: Values
) -> Values:
    """Multiply or solve by a Kronecker product, one factor at a time.

    Saatçi (2011), "Scalable inference for structured Gaussian process models", algorithm 15.
    """
    for factor in factors:
        grid = operation(factor, vectors.reshape(*vectors.shape[:-1], factor.shape[-1], -1))
        vectors = grid.mT.reshape(*grid.shape[:-2], -1)
    return vectors


def _products(first: Values, second: Values) -> Values:
    """Return the Kronecker product along the last axis."""
    grid = first[..., :, None] * second[..., None, :]
    return grid.reshape(*grid.shape[:-2], -1)


class KroneckerNormal(Distribution):
    """The covariance is the Kronecker product of `covariances`, plus sigma**2 on the diagonal."""

    def __init__(self, mu: Operand, sigma: Operand, covariances: Sequence[Expression]) -> None:
        self.mu = as_real(mu)
        self.sigma = as_real(sigma)
        self.covariances = tuple(covariances)

    @property
    def parameters(self) -> tuple[Expression, ...]:
        return self.mu, self.sigma, *self.covariances

    @property
    def core_ndims(self) -> tuple[int, ...]:
        return 1, 0, *[2] * len(self.covariances)

    def event_shape_for(self, shapes: Sequence[Shape]) -> Shape:
        mu, _, *covariances = shapes
        length = math.prod(shape[-1] for shape in covariances)
        if mu[-1:] not in ((), (1,), (length,)):
            raise ValueError(f"mu has shape {mu}, and the Kronecker product has {length} rows")
        return (length,)

    def _has_noise(self) -> bool:
        sigma = self.sigma.node
        return self.sigma.follows_data or not sigma.is_constant or bool(sigma.value.any())

    def _noiseless_log_density(self, residuals: Expression) -> Expression:
        factors = [apply(matrices.cholesky, each) for each in self.covariances]
        standard = _through_each(partial(solve_triangular, lower=True), factors, residuals)
        per_entry = sum(log_determinant(each) / last_length(each) for each in factors)
        log_norm = last_length(residuals) * (per_entry + LOG_ROOT_2PI)
        log_density = -0.5 * square(standard).sum(axis=-1) - log_norm
        return restricted(log_density, list(map(is_factor, factors)))

    def _noisy_log_density(self, residuals: Expression) -> Expression:
        """The covariance is diagonal in the basis of its eigenvectors.

        Those have no derivative where eigenvalues tie, as a smooth kernel's do. So the basis is
        held still, and the density is expanded to second order in the entries off the diagonal.
        They are zero, and give the first and second derivatives.
        """
        bases = [apply(el.stop_gradient, eigh(each)[1]) for each in self.covariances]
        rotated = [q.mT @ each @ q for q, each in zip(bases, self.covariances, strict=True)]
        eigenvalues = reduce(_products, map(diagonal_of, rotated))
        variances = eigenvalues + square(self.sigma)[..., None]
        precisions = 1 / variances

        residuals = _through_each(np.matmul, [q.mT for q in bases], residuals)
        solved = residuals * precisions
        spilled = _through_each(np.matmul, rotated, solved) - eigenvalues * solved
        squares = solved * (residuals - spilled) + precisions * square(spilled)
        coupling = _through_each(np.matmul, list(map(square, rotated)), precisions)
        logs = log(variances) - 0.5 * precisions * (coupling - square(eigenvalues) * precisions)
        log_density = -0.5 * squares.sum(axis=-1) - (0.5 * logs + LOG_ROOT_2PI).sum(axis=-1)
        return restricted(log_density, [(variances > 0).all(axis=-1)])

    def log_density(self, x: Expression) -> Expression:
        if self._has_noise():
            return self._noisy_log_density(x - self.mu)
        return self._noiseless_log_density(x - self.mu)

    def support_point(self) -> Expression:
        return self.mu + reduce(_products, [zeros_like(x[..., 0]) for x in self.covariances])

    def random(
        self, rng: Generator, size: Shape, mu: Array, sigma: Array, *covariances: Array
    ) -> Array:
        eigenvalues, vectors = zip(*map(np.linalg.eigh, covariances), strict=True)
        variances = without_rounding(reduce(_products, eigenvalues) + sigma[..., None] ** 2)
        noise = np.sqrt(variances) * rng.standard_normal((*size, variances.shape[-1]))
        return np.asarray(mu + _through_each(np.matmul, vectors, noise))
