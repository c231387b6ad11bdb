"""A mixture, composed of any batch of scalar distributions."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from priory._base.types import Array
from priory._distributions.base import Distribution, as_real, restricted
from priory._distributions.discrete import draw_categories
from priory._distributions.weights import are_probabilities
from priory._graph.array import Expression, Operand
from priory._graph.functions import log, logsumexp
from priory._graph.node import Shape


class Mixture(Distribution):
    """The last axis of the weights, and of the components' batch, runs over the components.

    A value outside one component's support still has the density that the others give it.
    """

    def __init__(self, weights: Operand, components: Distribution) -> None:
        self.weights, self.components = as_real(weights), components

    @property
    def is_discrete(self) -> bool:  # type: ignore[override]
        return self.components.is_discrete

    @property
    def parameters(self) -> tuple[Expression, ...]:
        return self.weights, *self.components.parameters

    @property
    def core_ndims(self) -> tuple[int, ...]:
        return 1, *(core + 1 for core in self.components.core_ndims)

    def event_shape_for(self, shapes: Sequence[Shape]) -> Shape:
        weights, batches = shapes[0], self.components.batch_shapes_for(shapes[1:])
        if not weights:
            raise ValueError("the weights need a last axis, with an entry for each component")
        for batch in batches:
            if batch[-1:] not in ((), (1,), weights[-1:]):
                raise ValueError(
                    f"the weights have shape {weights} and the components {batch}; the last axis "
                    "of both must run over the components"
                )
        return ()

    def checks(self) -> list[Expression]:
        each = [test.all(axis=-1) if test.ndim else test for test in self.components.checks()]
        return [are_probabilities(self.weights), *each]

    def log_density(self, x: Expression) -> Expression:
        x = x[..., None]
        each = restricted(self.components.log_density(x), self.components.support.tests(x))
        return logsumexp(log(self.weights) + each, axis=-1)

    def inner_log_cdf(self, x: Expression) -> Expression:
        return logsumexp(log(self.weights) + self.components.log_cdf(x[..., None]), axis=-1)

    def support_point(self) -> Expression:
        mean = (self.weights * self.components.support_point()).sum(axis=-1)
        return mean.round() if self.is_discrete else mean

    def random(self, rng: Generator, size: Shape, *parameters: Array) -> Array:
        weights, *others = parameters
        rows, chosen = np.indices(size, sparse=True), draw_categories(rng, size, weights)
        every = (*size, weights.shape[-1])
        own = (np.broadcast_to(x, every + x.shape[len(every) :])[*rows, chosen] for x in others)
        return self.components.random(rng, size, *own)
