"""Conditional autoregressions among neighbours (Besag, 1974; Besag and Kooperberg, 1995).

The densities sum over the edges, and leave out the same constants as PyMC's.
"""

# Each distribution draws from parameters of its own.
# mypy: disable-error-code="override"

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from priory._base.types import Array
from priory._distributions.base import Distribution
from priory._distributions.logs import LOG_ROOT_2PI
from priory._distributions.multivariate import check_square, last_length
from priory._graph.array import Expression, Operand, apply
from priory._graph.errors import UnsupportedError
from priory._graph.functions import log, log1p, square, zeros_like
from priory._graph.node import Node, Shape, constant
from priory._graph.ops import elementwise as el
from priory._graph.ops.indexing import take
from priory._graph.ops.reductions import total


def _adjacency(matrix: Node, is_intrinsic: bool) -> Node:
    if not matrix.is_constant:
        raise UnsupportedError("a matrix of neighbours W that is random", "use MvNormal with tau=")
    check_square("W", matrix.shape)
    weights = matrix.value
    if weights.ndim != 2 or not np.allclose(weights, weights.T):
        raise ValueError(f"W, of shape {weights.shape}, must be one symmetric matrix")
    if is_intrinsic and not np.isin(weights, (0, 1)).all():
        raise ValueError("W must hold only 0 and 1")
    if not is_intrinsic and (alone := np.flatnonzero(weights.sum(axis=0) <= 0)).size:
        raise ValueError(f"W gives area {alone[0]} no neighbour; leave it out, or join it to one")
    return matrix


def as_adjacency(matrix: Operand, is_intrinsic: bool) -> Expression:
    """Return the checked matrix of neighbours, which may be one of SciPy's sparse ones."""
    return apply(
        _adjacency, matrix.toarray() if hasattr(matrix, "toarray") else matrix, is_intrinsic
    )


def _roughness(x: Node, matrix: Node) -> Node:
    """Return the weighted sum of the squared differences between neighbours."""
    if x.shape[-1:] != matrix.shape[-1:]:
        raise ValueError(f"a value of shape {x.shape} does not fit W, of shape {matrix.shape}")
    first, second = np.nonzero(np.tril(matrix.value, -1))
    gaps = take(x, constant(first), x.ndim - 1) - take(x, constant(second), x.ndim - 1)
    return total(el.square(gaps) * constant(matrix.value[first, second]), [-1])


def _normalised(weights: Array) -> Array:
    scale = weights.sum(axis=0) ** -0.5
    return np.asarray(scale[:, None] * weights * scale)


def _eigenvalues(matrix: Node) -> Node:
    return constant(np.linalg.eigvalsh(_normalised(matrix.value)))


@dataclass(eq=False)
class CAR(Distribution):
    """The precision is tau (D - alpha W), where D has the sums of W's rows on its diagonal."""

    mu: Expression
    W: Expression
    alpha: Expression
    tau: Expression

    core_ndims = (1, 2, 0, 0)

    def event_shape_for(self, shapes: Sequence[Shape]) -> Shape:
        mu, matrix, *_ = shapes
        if mu[-1:] not in ((), (1,), matrix[-1:]):
            raise ValueError(f"mu has shape {mu}, and W {matrix}")
        return matrix[-1:]

    def checks(self) -> list[Expression]:
        return [abs(self.alpha) < 1, self.tau > 0]

    def log_density(self, x: Expression) -> Expression:
        """The determinant is from W's eigenvalues, as in Jin, Carlin and Banerjee (2005)."""
        alpha = self.alpha
        residuals = x - self.mu
        sizes = (self.W.sum(axis=0) * square(residuals)).sum(axis=-1)
        squares = (1 - alpha) * sizes + alpha * apply(_roughness, residuals, self.W)
        log_determinant = log1p(-alpha[..., None] * apply(_eigenvalues, self.W)).sum(axis=-1)
        return 0.5 * (last_length(self.W) * log(self.tau) + log_determinant - self.tau * squares)

    def support_point(self) -> Expression:
        return self.mu + zeros_like(self.W[0])

    def random(
        self, rng: Generator, size: Shape, mu: Array, W: Array, alpha: Array, tau: Array
    ) -> Array:
        weights = W[(0,) * (W.ndim - 2)]
        eigenvalues, vectors = np.linalg.eigh(_normalised(weights))
        precisions = tau[..., None] * (1 - alpha[..., None] * eigenvalues)
        noise = rng.standard_normal((*size, len(weights))) / np.sqrt(precisions)
        return np.asarray(mu + noise @ vectors.T / np.sqrt(weights.sum(axis=0)))


@dataclass(eq=False)
class ICAR(Distribution):
    """The mean is held near 0 by a narrow normal, as in Morris and others (2019)."""

    W: Expression
    sigma: Expression
    zero_sum_stdev: Expression

    core_ndims = (2, 0, 0)

    def event_shape_for(self, shapes: Sequence[Shape]) -> Shape:
        return shapes[0][-1:]

    def checks(self) -> list[Expression]:
        return [self.sigma > 0, self.zero_sum_stdev > 0]

    def log_density(self, x: Expression) -> Expression:
        width = self.zero_sum_stdev * last_length(self.W)
        squares = apply(_roughness, x, self.W) / square(self.sigma) + square(x.sum(axis=-1) / width)
        return -0.5 * squares - log(width) - LOG_ROOT_2PI

    def support_point(self) -> Expression:
        return zeros_like(self.W[0])
