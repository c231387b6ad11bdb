"""What a fit descends: the negative ELBO, or the Stein direction of particles."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from priory._distributions.continuous import LOG_ROOT_2PI
from priory._graph.array import Expression, Source, as_expression
from priory._graph.functions import exp, maximum
from priory._graph.gradient import gradient, pull_back
from priory._graph.node import FLOAT, Node, constant, replace
from priory._graph.ops import elementwise as el
from priory._graph.ops.linalg import matmul
from priory._graph.ops.movement import reshape
from priory._graph.ops.reductions import total
from priory._graph.rewrite import rewrite_density
from priory._graph.vectorize import vectorize
from priory.pymc.variational._space import Space
from priory.pymc.variational._step import Inputs, Parameter
from priory.pymc.variational.opvi import Approximation

Kernel = Callable[[Expression], tuple[Expression, Expression]]


class _Evaluated(NamedTuple):
    """The model at each of some points. Where its density is zero, the slopes are 0."""

    log_density: Node
    is_usable: Node
    slopes: Node
    extra_slopes: list[Node]  # by other arrays in the model, summed over the points


def _evaluated(value: Node, point: Node, points: Node, extras: Sequence[Node]) -> _Evaluated:
    inside, is_inside = rewrite_density(el.cast(value, FLOAT))
    is_usable = el.logical_and(is_inside, el.less(el.absolute(inside), math.inf))
    slopes = [el.where(is_usable, slope, 0.0) for slope in gradient(inside, [point, *extras])]
    roots = [el.where(is_usable, inside, -math.inf), el.cast(is_usable, FLOAT), *slopes]
    count = points.shape[0]
    if count == 1:
        alone = replace(roots, {point: reshape(points, point.shape)})
        each = [reshape(root, (1, *root.shape)) for root in alone]
    else:
        each = vectorize(roots, {point: points}, count)
    return _Evaluated(each[0], each[1], each[2], [total(slope, [0]) for slope in each[3:]])


class Objective:
    """Gives a loss, and its gradient by the approximation's parameters and then by `extras`."""

    def __init__(
        self, approx: Approximation, space: Space, extras: Sequence[Source], beta: float = 1.0
    ) -> None:
        self.approx = approx
        self.point = space.point
        self.extras = extras
        self.log_density = space.log_density(beta)
        is_scaled = approx.scale_cost_to_minibatch
        self.weight = space.batch_weight() if is_scaled else as_expression(1.0)

    def nodes(self, inputs: Inputs) -> tuple[Node, list[Node]]:
        raise NotImplementedError

    def _at(self, inputs: Inputs, points: Node) -> tuple[_Evaluated, Node]:
        """Return the model at each point, and what each counts for in the loss."""
        value, weight, *extras = inputs.nodes([self.log_density, self.weight, *self.extras])
        return _evaluated(value, self.point.node, points, extras), 1.0 / (weight * points.shape[0])


class NegativeElbo(Objective):
    """Minus the evidence lower bound, by reparameterised draws (Kucukelbir et al., 2017)."""

    def __init__(
        self,
        approx: Approximation,
        space: Space,
        extras: Sequence[Source],
        beta: float,
        n_draws: int,
    ) -> None:
        super().__init__(approx, space, extras, beta)
        self.beta = beta
        self.n_draws = n_draws

    def nodes(self, inputs: Inputs) -> tuple[Node, list[Node]]:
        approx = self.approx
        noise = inputs.normal((self.n_draws, approx.ddim))
        log_determinant = sum(group._log_determinant() for group in approx.groups)
        log_q = -0.5 * (noise**2).sum(axis=1) - approx.ddim * LOG_ROOT_2PI - log_determinant
        draws, own, *parameters = inputs.nodes([approx._draws(noise), log_q, *approx.params])
        model, share = self._at(inputs, draws)
        loss = share * total(self.beta * own - model.log_density)
        seeds = [(draws, -share * model.slopes), (own, share * self.beta * model.is_usable)]
        return loss, [*pull_back(seeds, parameters), *(-share * x for x in model.extra_slopes)]


class MedianKernel:
    """A normal kernel, whose width follows the median squared distance between the particles."""

    def __init__(self, particles: Parameter) -> None:
        self.particles = particles
        self.variance = Parameter(1.0)

    def update(self) -> None:
        """Set the width so that a particle's weights add up to about 2 (Liu and Wang, 2016)."""
        from scipy.spatial.distance import pdist

        count = len(self.particles.cell.array)
        pairs = pdist(self.particles.cell.array, "sqeuclidean")
        # The middle of the whole matrix, which has a diagonal of zeros and each pair twice.
        low = ((count**2 - 1) // 2 - count) // 2
        high = (count**2 // 2 - count) // 2
        median = 0.0
        if high >= 0:
            pairs.partition(high)
            below = pairs[high] if low == high else pairs[:high].max(initial=0.0)
            median = (below + pairs[high]) / 2
        self.variance.cell.array[...] = 0.5 * median / math.log(count + 1) if median else 1.0

    def __call__(self, points: Expression) -> tuple[Expression, Expression]:
        """Return the kernel between each pair, and the push on each point from the others."""
        centred = points - points.mean(axis=0)
        halves = 0.5 * (centred**2).sum(axis=1)
        weights = exp(
            maximum(halves[:, None] + halves - centred @ centred.T, 0.0) * (-1 / self.variance)
        )
        push = centred * weights.sum(axis=1, keepdims=True) - weights @ centred
        return weights, push / self.variance


class SteinDirection(Objective):
    """The direction of Stein variational gradient descent (Liu and Wang, 2016)."""

    def __init__(
        self, approx: Approximation, space: Space, kernel: Kernel, temperature: float
    ) -> None:
        super().__init__(approx, space, ())
        self.kernel = kernel
        self.temperature = temperature

    def nodes(self, inputs: Inputs) -> tuple[Node, list[Node]]:
        (particles,) = self.approx.params
        points, weights, push = inputs.nodes([particles, *self.kernel(particles)])
        model, share = self._at(inputs, points)
        direction = matmul(weights, model.slopes) / self.temperature + push
        is_any_usable = el.less(0.0, total(model.is_usable))
        return el.where(is_any_usable, constant(0.0), np.inf), [-share * direction]
