"""What every distribution has."""

import copy
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import reduce
from typing import Any, ClassVar, Self

import numpy as np
from numpy.random import Generator

from priory._base.types import Array
from priory._distributions.logs import LOG_2, Tails, log_one_minus_exp
from priory._distributions.supports import REAL, Support
from priory._graph.array import Expression, Operand, as_expression
from priory._graph.errors import UnsupportedError
from priory._graph.functions import floor, where
from priory._graph.node import FLOAT, Shape, constant


def as_real(value: Operand) -> Expression:
    expression = as_expression(value)
    return expression if expression.dtype == FLOAT else expression.astype(FLOAT)


def restricted(log_density: Expression, tests: Sequence[Expression]) -> Expression:
    """Return minus infinity wherever a test fails."""
    return where(reduce(operator.and_, tests), log_density, -np.inf) if tests else log_density


@dataclass(eq=False)
class Distribution:
    """A batch of independent distributions, whose fields are expressions that broadcast.

    A value has the batch's axes and then an event's. A subclass defines `log_density`,
    `support_point` and `random`, and whichever of `support`, `checks` and `inner_log_cdf` it has.
    """

    is_discrete: ClassVar[bool] = False

    def __post_init__(self) -> None:
        for field in fields(self):
            setattr(self, field.name, as_real(getattr(self, field.name)))

    def substituted(self, new: Callable[[Any], Any]) -> Self:
        """Return a copy in which `new` has replaced each expression and inner distribution."""
        other = copy.copy(self)
        vars(other).update(new(vars(self)))
        return other

    @property
    def parameters(self) -> tuple[Expression, ...]:
        return tuple(getattr(self, field.name) for field in fields(self))

    @property
    def core_ndims(self) -> tuple[int, ...]:
        """How many last axes of each parameter describe one distribution of the batch."""
        return (0,) * len(self.parameters)

    def event_shape_for(self, shapes: Sequence[Shape]) -> Shape:
        """Return an event's shape, when the parameters have these shapes."""
        return ()

    def batch_shapes_for(self, shapes: Sequence[Shape]) -> list[Shape]:
        """Return the part of each parameter's shape that belongs to the batch."""
        pairs = zip(shapes, self.core_ndims, strict=True)
        return [shape[: max(0, len(shape) - core)] for shape, core in pairs]

    @property
    def event_shape(self) -> Shape:
        return self.event_shape_for([x.node.shape for x in self.parameters])

    @property
    def batch_shape(self) -> Shape:
        return np.broadcast_shapes(*self.batch_shapes_for([x.node.shape for x in self.parameters]))

    @property
    def support(self) -> Support:
        return REAL

    def checks(self) -> list[Expression]:
        """Return truths that all hold, for each of the batch, if its parameters are in range."""
        return []

    def log_density(self, x: Expression) -> Expression:
        """Return `log_prob` where `x` is in the support and the parameters are in range."""
        raise NotImplementedError

    def log_prob(self, x: Operand) -> Expression:
        """Return the log density, or log probability, of each event; -inf if it is impossible."""
        x = as_real(x)
        return restricted(self.log_density(x), [*self.checks(), *self.support.tests(x)])

    def inner_log_cdf(self, x: Expression) -> Expression:
        """Return `log_cdf` between the support's ends, at a whole `x` if it is discrete."""
        raise UnsupportedError(f"the log cdf of a {type(self).__name__}")

    def log_cdf(self, x: Operand) -> Expression:
        """Return the log of the probability of `x` or less."""
        x = floor(as_real(x)) if self.is_discrete else as_real(x)
        low, high = self.support.ends()
        is_reached = low <= x if self.is_discrete else low < x
        return restricted(where(x < high, self.inner_log_cdf(x), 0.0), [*self.checks(), is_reached])

    def inner_log_survival(self, x: Expression) -> Expression:
        """Return `log_survival` between the support's ends."""
        return log_one_minus_exp(self.inner_log_cdf(x))

    def log_survival(self, x: Operand) -> Expression:
        """Return the log of the probability of more than `x`."""
        x = floor(as_real(x)) if self.is_discrete else as_real(x)
        low, high = self.support.ends()
        is_reached = low <= x if self.is_discrete else low < x
        inner = where(is_reached, self.inner_log_survival(x), 0.0)
        return restricted(inner, [*self.checks(), x < high])

    def inner_quantile(self, share: Expression) -> Expression:
        """Return `quantile` where the share is between 0 and 1 and the parameters are in range."""
        raise UnsupportedError(f"the inverse cdf of a {type(self).__name__}")

    def quantile(self, share: Operand) -> Expression:
        """Return the least value whose cdf reaches `share`; NaN if there is none."""
        share = as_real(share)
        is_defined = reduce(operator.and_, [share >= 0, share <= 1, *self.checks()])
        return where(is_defined, self.inner_quantile(share), as_expression(constant(np.nan)))

    def support_point(self) -> Expression:
        """Return a point well inside the support, which broadcasts to the shape of any draw."""
        raise NotImplementedError

    def location_and_scale(self) -> tuple[Expression, Expression, bool] | None:
        """Return how it is shifted and stretched on its unconstrained scale, and if it is normal.

        The scale of a vector is a Cholesky factor. A sampler uses these to avoid funnels.
        """
        return None

    def random(self, rng: Generator, size: Shape, *parameters: Array) -> Array:
        """Return (*size, *event_shape), from arrays whose batch axes broadcast to `size`."""
        raise ValueError("it is improper, so nothing can be drawn from it")

    def draw(self, rng: Generator, size: Shape, parameters: Sequence[Array]) -> Array:
        """Return (*size, *event_shape), where `size` is a number of draws and then a batch.

        Each parameter has a first axis for the draws, or of length 1, and then its own shape.
        """
        lined_up = [
            np.expand_dims(values, tuple(range(1, 1 + len(size) + core - values.ndim)))
            for values, core in zip(parameters, self.core_ndims, strict=True)
        ]
        with np.errstate(all="ignore"):
            return np.asarray(self.random(rng, size, *lined_up))


class TwoTailed(Distribution):
    """A distribution with a formula for each tail. The larger tail is 1 less the smaller."""

    def log_tails(self, x: Expression) -> Tails:
        """Return the log cdf and log survival, each exact at least where it is the smaller."""
        raise NotImplementedError

    def inner_log_cdf(self, x: Expression) -> Expression:
        lower, upper = self.log_tails(x)
        return where(lower < -LOG_2, lower, log_one_minus_exp(upper))

    def inner_log_survival(self, x: Expression) -> Expression:
        lower, upper = self.log_tails(x)
        return where(lower < -LOG_2, log_one_minus_exp(lower), upper)
