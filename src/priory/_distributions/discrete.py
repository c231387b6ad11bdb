"""Distributions of one whole number."""

# Each distribution draws from parameters of its own.
# mypy: disable-error-code="override"

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from priory._base.types import Array
from priory._distributions.base import Distribution
from priory._distributions.supports import COUNTS, Integers, Support
from priory._distributions.weights import are_probabilities
from priory._graph.array import Expression, apply
from priory._graph.functions import floor, gammaln, log, log1p, minimum, softplus, times, where
from priory._graph.node import INT, Node, Shape, constant
from priory._graph.numpy_rules import arithmetic, shapes, subscripts
from priory._graph.ops import elementwise as el

_STIRLING_FROM = 1e6  # above this alpha, a difference of log gammas loses more than Stirling's form
_POISSON_FROM = 1e100  # a negative binomial with this alpha is a Poisson to the last digit


class Discrete(Distribution):
    is_discrete = True


@dataclass(eq=False)
class Bernoulli(Discrete):
    p: Expression

    support = Integers(0, 1)

    def checks(self) -> list[Expression]:
        return [self.p >= 0, self.p <= 1]

    def log_density(self, x: Expression) -> Expression:
        return times(x, log(self.p)) + times(1 - x, log1p(-self.p))

    def inner_log_cdf(self, x: Expression) -> Expression:
        return log1p(-self.p)

    def support_point(self) -> Expression:
        return (self.p >= 0.5).astype(INT)

    def random(self, rng: Generator, size: Shape, p: Array) -> Array:
        return rng.binomial(1, p, size)


@dataclass(eq=False)
class Binomial(Discrete):
    n: Expression
    p: Expression

    @property
    def support(self) -> Support:
        return Integers(0, self.n)

    def checks(self) -> list[Expression]:
        return [self.n >= 0, floor(self.n) == self.n, self.p >= 0, self.p <= 1]

    def log_density(self, x: Expression) -> Expression:
        log_ways = gammaln(self.n + 1) - gammaln(x + 1) - gammaln(self.n - x + 1)
        return times(x, log(self.p)) + times(self.n - x, log1p(-self.p)) + log_ways

    def support_point(self) -> Expression:
        return (self.n * self.p).round().astype(INT)

    def random(self, rng: Generator, size: Shape, n: Array, p: Array) -> Array:
        return rng.binomial(n.astype(INT), p, size)


@dataclass(eq=False)
class Poisson(Discrete):
    mu: Expression

    support = COUNTS

    def checks(self) -> list[Expression]:
        return [self.mu >= 0]

    def log_density(self, x: Expression) -> Expression:
        return times(x, log(self.mu)) - self.mu - gammaln(x + 1)

    def support_point(self) -> Expression:
        return self.mu.astype(INT)

    def random(self, rng: Generator, size: Shape, mu: Array) -> Array:
        return rng.poisson(mu, size)


@dataclass(eq=False)
class NegativeBinomial(Poisson):
    """A Poisson whose rate is gamma, with mean `mu` and shape `alpha`."""

    alpha: Expression

    def checks(self) -> list[Expression]:
        return [*super().checks(), self.alpha > 0]

    def log_density(self, x: Expression) -> Expression:
        alpha, log_mu = minimum(self.alpha, _POISSON_FROM), log(self.mu)
        # The log of alpha (alpha + 1) ... (alpha + x - 1) / alpha**x, which tends to 0.
        log_rising = where(
            alpha < _STIRLING_FROM,
            gammaln(x + alpha) - gammaln(alpha) - x * log(alpha),
            (x + alpha - 0.5) * log1p(x * (1 / alpha)) - x,
        )
        log_decay = (x + alpha) * softplus(log_mu - log(alpha))
        return times(x, log_mu) - log_decay + log_rising - gammaln(x + 1)

    def random(self, rng: Generator, size: Shape, mu: Array, alpha: Array) -> Array:
        alpha = np.minimum(alpha, _POISSON_FROM)
        return rng.poisson(rng.gamma(alpha, mu / alpha, size))


def _chosen(table: Node, x: Node) -> Node:
    """Return entry `x` of each row; the nearest entry, for an `x` outside the support."""
    index = el.cast(arithmetic.clip(x, constant(0), constant(table.shape[-1] - 1)), INT)
    rows = map(constant, np.indices(table.shape[:-1], sparse=True))
    return subscripts.subscript(table, (*rows, index))


def _last_category(p: Node) -> Node:
    return shapes.length(p, -1) - 1


def draw_categories(rng: Generator, size: Shape, p: Array) -> Array:
    """Return positions along the last axis of `p`, whose other axes broadcast to `size`."""
    cumulative = np.moveaxis(np.cumsum(p, axis=-1), -1, 0)
    level, drawn = rng.random(size) * cumulative[-1], np.zeros(size, INT)
    for edge in cumulative[:-1]:
        drawn += level >= edge
    return drawn


@dataclass(eq=False)
class Categorical(Discrete):
    p: Expression

    core_ndims = (1,)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.p.ndim:
            raise ValueError("p needs a last axis, with a probability for each category")

    @property
    def support(self) -> Support:
        return Integers(0, apply(_last_category, self.p))

    def checks(self) -> list[Expression]:
        return [are_probabilities(self.p)]

    def log_density(self, x: Expression) -> Expression:
        if self.p.ndim == 1:  # a log for each category, and not for each observation
            return apply(_chosen, log(self.p), x)
        return log(apply(_chosen, self.p, x))

    def inner_log_cdf(self, x: Expression) -> Expression:
        return log(apply(_chosen, self.p.cumsum(axis=-1), x))

    def support_point(self) -> Expression:
        return self.p.argmax(axis=-1)

    def random(self, rng: Generator, size: Shape, p: Array) -> Array:
        return draw_categories(rng, size, p)
