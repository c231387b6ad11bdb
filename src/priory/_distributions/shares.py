"""Counts that add up to a total, and the shares of a stick that is broken again and again."""

# Each distribution draws from parameters of its own.
# mypy: disable-error-code="override"

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from priory._base.types import Array
from priory._distributions.base import Distribution
from priory._distributions.multivariate import draw_shares, last_length
from priory._distributions.supports import Simplex, Support
from priory._distributions.weights import are_probabilities
from priory._graph.array import Expression, apply, as_expression
from priory._graph.functions import arange, expm1, floor, gammaln, log, sigmoid, times, where
from priory._graph.node import Node, Shape, constant
from priory._graph.ops.movement import along, broadcast, concatenate


def _padded(x: Node, before: int, after: int, value: float) -> Node:
    """Add entries at the ends of the last axis."""
    first, last = (broadcast(constant(value), (*x.shape[:-1], n)) for n in (before, after))
    return concatenate([part for part in (first, x, last) if part.shape[-1]], -1)


def _gaps(cutpoints: Node) -> Node:
    return along(cutpoints, -1, slice(1, None)) - along(cutpoints, -1, slice(-1))


def ordinal_probabilities(eta: Expression, cutpoints: Expression) -> Expression:
    """Return the chance that `eta` plus logistic noise falls in each stretch between cutpoints.

    It is a product, since the difference of two cdfs would lose the upper tail.
    """
    if not cutpoints.ndim:
        raise ValueError("cutpoints needs a last axis, with an entry for each boundary")
    below = apply(_padded, sigmoid(cutpoints - eta[..., None]), 0, 1, 1.0)
    above = apply(_padded, sigmoid(eta[..., None] - cutpoints), 1, 0, 1.0)
    return below * above * apply(_padded, -expm1(-apply(_gaps, cutpoints)), 1, 1, 1.0)


@dataclass(frozen=True, eq=False)
class Partitions(Support):
    """Counts along the last axis that add up to `n`."""

    n: Expression

    def tests(self, x: Expression) -> list[Expression]:
        return [((x >= 0) & (floor(x) == x)).all(axis=-1), x.sum(axis=-1) == self.n]

    def ends(self) -> tuple[Expression, Expression]:
        return as_expression(0), as_expression(np.inf)


@dataclass(eq=False)
class Multinomial(Distribution):
    n: Expression
    weights: Expression

    is_discrete = True
    core_ndims = (0, 1)
    weights_name = "p"

    def event_shape_for(self, shapes: Sequence[Shape]) -> Shape:
        if not shapes[1]:
            raise ValueError(f"{self.weights_name} needs a last axis, which runs over categories")
        return shapes[1][-1:]

    @property
    def support(self) -> Support:
        return Partitions(self.n)

    def _is_count(self) -> Expression:
        return (self.n >= 0) & (floor(self.n) == self.n)

    def checks(self) -> list[Expression]:
        return [self._is_count(), are_probabilities(self.weights)]

    def _log_orderings(self, x: Expression) -> Expression:
        return gammaln(self.n + 1) - gammaln(x + 1).sum(axis=-1)

    def log_density(self, x: Expression) -> Expression:
        return times(x, log(self.weights)).sum(axis=-1) + self._log_orderings(x)

    def support_point(self) -> Expression:
        """The largest count makes up for the rounding; or if it is too small, each next one."""
        n = self.n[..., None]
        mean = n * (self.weights / self.weights.sum(axis=-1, keepdims=True))
        is_largest = arange(last_length(mean)) == mean.argmax(axis=-1)[..., None]
        lacking = n - mean.round().sum(axis=-1, keepdims=True)
        counts = mean.round() + where(is_largest, lacking, 0.0)
        evenly = apply(_gaps, apply(_padded, mean.cumsum(axis=-1).round(), 1, 0, 0.0))
        return where((counts >= 0).all(axis=-1, keepdims=True), counts, evenly)

    def random(self, rng: Generator, size: Shape, n: Array, p: Array) -> Array:
        return rng.multinomial(n.astype(np.int64), p / p.sum(axis=-1, keepdims=True), size)


class DirichletMultinomial(Multinomial):
    """`weights` are the concentrations of the Dirichlet from which the probabilities come."""

    weights_name = "a"

    def checks(self) -> list[Expression]:
        return [self._is_count(), (self.weights > 0).all(axis=-1)]

    def log_density(self, x: Expression) -> Expression:
        a = self.weights
        whole = self.weights.sum(axis=-1)
        rising = (gammaln(x + a) - gammaln(a)).sum(axis=-1)
        return rising - (gammaln(self.n + whole) - gammaln(whole)) + self._log_orderings(x)

    def random(self, rng: Generator, size: Shape, n: Array, a: Array) -> Array:
        return super().random(rng, size, n, draw_shares(rng, size, a))


class WholeStick(Simplex):
    """A simplex whose sum is tested, since the density reads it as what is left to break."""

    def tests(self, x: Expression) -> list[Expression]:
        return [are_probabilities(x), x[..., -1] > 0]


@dataclass(eq=False)
class StickBreakingWeights(Distribution):
    """Each break takes a Beta(1, alpha) share of what is left (Ishwaran and James, 2001).

    `pieces` is zeros, one for each weight.
    """

    alpha: Expression
    pieces: Expression

    core_ndims = (0, 1)
    support = WholeStick()

    def event_shape_for(self, shapes: Sequence[Shape]) -> Shape:
        if shapes[1][-1] < 2:
            raise ValueError(f"K must be at least 1, got {shapes[1][-1] - 1}")
        return shapes[1][-1:]

    def checks(self) -> list[Expression]:
        return [self.alpha > 0]

    def log_density(self, x: Expression) -> Expression:
        left = (x + self.pieces)[..., ::-1].cumsum(axis=-1)[..., 1:]
        n_breaks = last_length(self.pieces) - 1
        log_last = times(self.alpha - 1, log(x[..., -1]))
        return n_breaks * log(self.alpha) + log_last - log(left).sum(axis=-1)

    def support_point(self) -> Expression:
        alpha = self.alpha[..., None]
        turns = arange(last_length(self.pieces))
        left = (alpha / (1 + alpha)) ** turns
        return where(turns == turns[-1], left, left / (1 + alpha))

    def random(self, rng: Generator, size: Shape, alpha: Array, pieces: Array) -> Array:
        log_kept = -rng.standard_exponential((*size, pieces.shape[-1] - 1)) / alpha[..., None]
        weights = np.ones((*size, pieces.shape[-1]))
        weights[..., 1:] = np.exp(log_kept.cumsum(axis=-1))
        weights[..., :-1] *= -np.expm1(log_kept)
        return weights
