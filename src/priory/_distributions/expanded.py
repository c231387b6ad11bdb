"""A distribution whose batch is larger than that of its parameters."""

from collections.abc import Sequence

from numpy.random import Generator

from priory._base.types import Array
from priory._distributions.base import Distribution
from priory._distributions.supports import Support
from priory._graph.array import Expression
from priory._graph.node import Shape


class Expanded(Distribution):
    """Independent copies of `inner`. The last parameter is zeros, in the batch's shape."""

    def __init__(self, inner: Distribution, zeros: Expression) -> None:
        self.inner = inner
        self.zeros = zeros

    @property
    def is_discrete(self) -> bool:  # type: ignore[override]
        return self.inner.is_discrete

    @property
    def parameters(self) -> tuple[Expression, ...]:
        return *self.inner.parameters, self.zeros

    @property
    def core_ndims(self) -> tuple[int, ...]:
        return *self.inner.core_ndims, 0

    def event_shape_for(self, shapes: Sequence[Shape]) -> Shape:
        return self.inner.event_shape_for(shapes[:-1])

    @property
    def support(self) -> Support:
        return self.inner.support

    def checks(self) -> list[Expression]:
        return self.inner.checks()

    def log_density(self, x: Expression) -> Expression:
        return self.inner.log_density(x) + self.zeros

    def inner_log_cdf(self, x: Expression) -> Expression:
        return self.inner.inner_log_cdf(x) + self.zeros

    def inner_log_survival(self, x: Expression) -> Expression:
        return self.inner.inner_log_survival(x) + self.zeros

    def inner_quantile(self, share: Expression) -> Expression:
        return self.inner.inner_quantile(share) + self.zeros

    def support_point(self) -> Expression:
        event_axes = (None,) * len(self.event_shape)
        return self.inner.support_point() + self.zeros[..., *event_axes]

    def random(self, rng: Generator, size: Shape, *parameters: Array) -> Array:
        return self.inner.random(rng, size, *parameters[:-1])
