"""What distributions that hold other distributions share."""

from collections.abc import Sequence
from typing import TypeVar

from numpy.random import Generator

from priory._base.types import Array
from priory._distributions.base import Distribution, restricted
from priory._graph.array import Expression
from priory._graph.node import Shape

Item = TypeVar("Item")


def split_after(inner: Distribution, items: Sequence[Item]) -> tuple[list[Item], list[Item]]:
    """Return the first items, one for each of the distribution's parameters, and the rest."""
    count = len(inner.parameters)
    return list(items[:count]), list(items[count:])


def supported_density(inner: Distribution, x: Expression) -> Expression:
    """Return the log density, with -inf outside the support. The parameters are not checked."""
    return restricted(inner.log_density(x), inner.support.tests(x))


class Entries(Distribution):
    """A vector as long as `zeros`, from a scalar or vector distribution.

    The last axis of a scalar distribution's batch runs over the entries, which are independent.
    """

    def __init__(self, name: str, inner: Distribution, zeros: Expression) -> None:
        self.name = name
        self.inner = inner
        self.zeros = zeros
        if len(inner.event_shape) > 1:
            raise ValueError(f"{name} must be of scalars or vectors, not of {inner.event_shape}")
        self.is_scalar = not inner.event_shape

    @property
    def parameters(self) -> tuple[Expression, ...]:
        return *self.inner.parameters, self.zeros

    @property
    def core_ndims(self) -> tuple[int, ...]:
        added = 1 if self.is_scalar else 0
        return *(core + added for core in self.inner.core_ndims), 1

    def event_shape_for(self, shapes: Sequence[Shape]) -> Shape:
        *inner, event = shapes
        if self.is_scalar:
            lengths = {batch[-1] for batch in self.inner.batch_shapes_for(inner) if batch} - {1}
        else:
            lengths = set(self.inner.event_shape_for(inner))
        if wrong := lengths - set(event):
            raise ValueError(f"{self.name} has {wrong.pop()} entries, where {event[0]} are needed")
        return event

    def checks(self) -> list[Expression]:
        tests = self.inner.checks()
        return [test.all(axis=-1) if self.is_scalar and test.ndim else test for test in tests]

    def log_density(self, x: Expression) -> Expression:
        terms = supported_density(self.inner, x)
        return (terms + self.zeros).sum(axis=-1) if self.is_scalar else terms

    def support_point(self) -> Expression:
        return self.inner.support_point() + self.zeros

    def random(self, rng: Generator, size: Shape, *parameters: Array) -> Array:
        *inner, zeros = parameters
        return self.inner.random(rng, (*size, zeros.shape[-1]) if self.is_scalar else size, *inner)
