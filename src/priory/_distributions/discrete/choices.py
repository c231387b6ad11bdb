"""A choice among given values."""

# Each distribution draws from parameters of its own.
# mypy: disable-error-code="override"

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from priory._base.types import Array
from priory._distributions.base import Distribution, as_real
from priory._distributions.discrete.base import ROUNDING, Discrete, step_reaching
from priory._distributions.scalar_supports import Point
from priory._distributions.supports import (
    Integers,
    Support,
)
from priory._distributions.weights import are_probabilities
from priory._graph.array import Expression, Operand, apply, as_expression
from priory._graph.functions import (
    floor,
    log,
    maximum,
    where,
    zeros_like,
)
from priory._graph.node import FLOAT, INT, Node, Shape, constant
from priory._graph.numpy_rules import aggregates, arithmetic, shapes, subscripts
from priory._graph.ops import elementwise as el


@dataclass(eq=False)
class DiscreteUniform(Discrete):
    """Both ends are whole, and are included."""

    lower: Expression
    upper: Expression

    @property
    def support(self) -> Support:
        return Integers(self.lower, self.upper)

    def checks(self) -> list[Expression]:
        return [self.lower <= self.upper]

    def _count(self) -> Expression:
        return self.upper - self.lower + 1

    def log_density(self, x: Expression) -> Expression:
        return zeros_like(x) - log(self._count())

    def inner_log_cdf(self, x: Expression) -> Expression:
        return log((x - self.lower + 1) / self._count())

    def inner_log_survival(self, x: Expression) -> Expression:
        return log((self.upper - x) / self._count())

    def inner_quantile(self, share: Expression) -> Expression:
        return self.lower + maximum(step_reaching(share * self._count()) - 1, 0)

    def support_point(self) -> Expression:
        return floor((self.lower + self.upper) / 2).astype(INT)

    def random(self, rng: Generator, size: Shape, lower: Array, upper: Array) -> Array:
        return rng.integers(lower.astype(INT), upper.astype(INT), size, endpoint=True)


@dataclass(eq=False)
class PointMass(Distribution):
    """All the mass is at `c`. It counts as discrete if `c` is given as integers."""

    c: Expression

    has_atoms = True

    def __post_init__(self) -> None:
        self.is_discrete = as_expression(self.c).dtype != FLOAT  # type: ignore[misc]
        super().__post_init__()

    @property
    def support(self) -> Support:
        return Point(self.c, self.c)

    def log_density(self, x: Expression) -> Expression:
        return zeros_like(x - self.c)

    def inner_log_cdf(self, x: Expression) -> Expression:
        return where(x < self.c, -np.inf, 0.0)

    def log_cdf(self, x: Operand) -> Expression:
        return self.inner_log_cdf(as_real(x))

    def inner_quantile(self, share: Expression) -> Expression:
        return self.c + zeros_like(share)

    def support_point(self) -> Expression:
        return self.c.astype(INT) if self.is_discrete else self.c

    def random(self, rng: Generator, size: Shape, c: Array) -> Array:
        return np.broadcast_to(c, size).astype(INT if self.is_discrete else FLOAT)


def chosen(table: Node, x: Node) -> Node:
    """Return entry `x` of each row; the nearest entry, for an `x` outside the support."""
    index = el.cast(arithmetic.clip(x, constant(0), constant(table.shape[-1] - 1)), INT)
    rows = map(constant, np.indices(table.shape[:-1], sparse=True))
    return subscripts.subscript(table, (*rows, index))


def _last_category(p: Node) -> Node:
    return shapes.length(p, -1) - 1


def draw_categories(rng: Generator, size: Shape, p: Array) -> Array:
    """Return positions along the last axis of `p`, whose other axes broadcast to `size`."""
    cumulative = np.moveaxis(np.cumsum(p, axis=-1), -1, 0)
    level = rng.random(size) * cumulative[-1]
    drawn = np.zeros(size, INT)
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
        if self.p.function is aggregates.softmax:  # exact even if nothing rewrites it
            logs = Expression(aggregates.log_softmax, self.p.arguments, self.p.options)
            return apply(chosen, logs, x)
        if self.p.ndim == 1:  # a log for each category, and not for each observation
            return apply(chosen, log(self.p), x)
        return log(apply(chosen, self.p, x))

    def inner_log_cdf(self, x: Expression) -> Expression:
        return log(apply(chosen, self.p.cumsum(axis=-1), x))

    def inner_log_survival(self, x: Expression) -> Expression:
        return log(apply(chosen, self.p[..., ::-1].cumsum(axis=-1)[..., ::-1], x + 1))

    def inner_quantile(self, share: Expression) -> Expression:
        edges = self.p.cumsum(axis=-1)[..., :-1]
        return as_real((edges < share[..., None] * (1 - ROUNDING)).sum(axis=-1))

    def support_point(self) -> Expression:
        return self.p.argmax(axis=-1)

    def random(self, rng: Generator, size: Shape, p: Array) -> Array:
        return draw_categories(rng, size, p)
