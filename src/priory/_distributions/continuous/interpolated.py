"""A density that is linear between given points."""

# Each distribution draws from parameters of its own.
# mypy: disable-error-code="override"

import numpy as np
from numpy.random import Generator

from priory._base.types import Array, Floats
from priory._distributions.base import TwoTailed, as_real
from priory._distributions.logs import (
    Tails,
)
from priory._distributions.supports import (
    Interval,
    Support,
)
from priory._graph.array import Expression, as_expression
from priory._graph.functions import (
    log,
    maximum,
    minimum,
    sqrt,
    square,
    times,
    where,
    zeros_like,
)
from priory._graph.node import INT, Shape


def _segment_of(edges: Floats, x: Expression) -> Expression:
    """Return the last segment that starts at or before `x`, or else the first, by bisection."""
    n_steps = (edges.size - 2).bit_length()
    padding = np.full(2**n_steps - (edges.size - 1), np.inf)
    starts = as_expression(np.append(edges[:-1], padding))
    index = zeros_like(x).astype(INT)
    for step in reversed(range(n_steps)):
        index = where(starts[index + 2**step] <= x, index + 2**step, index)
    return minimum(index, edges.size - 2)


class Interpolated(TwoTailed):
    """`points` increase, and `heights` need not be normalised. Neither is a parameter."""

    def __init__(self, points: Floats, heights: Floats) -> None:
        widths = np.diff(points)
        masses = widths * (heights[:-1] + heights[1:]) / 2
        self.points = points
        self.heights = heights / masses.sum()
        self.slopes = np.diff(self.heights) / widths
        self.below = np.append(0, masses.cumsum()) / masses.sum()
        self.above = np.append(masses[::-1].cumsum()[::-1], 0) / masses.sum()

    @property
    def support(self) -> Support:
        return Interval(float(self.points[0]), float(self.points[-1]))

    def _around(self, x: Expression) -> tuple[Expression, Expression, Expression, Expression]:
        """Return the segment of `x`, the distances to its two ends, and the density."""
        index = _segment_of(self.points, x)
        points = as_real(self.points)
        heights = as_real(self.heights)
        behind, ahead = x - points[index], points[index + 1] - x
        height = (ahead * heights[index] + behind * heights[index + 1]) / (behind + ahead)
        return index, behind, ahead, height

    def log_density(self, x: Expression) -> Expression:
        return log(self._around(x)[-1])

    def log_tails(self, x: Expression) -> Tails:
        index, behind, ahead, height = self._around(x)
        below, above, heights = map(as_real, (self.below, self.above, self.heights))
        return (
            log(below[index] + behind * (heights[index] + height) / 2),
            log(above[index + 1] + ahead * (heights[index + 1] + height) / 2),
        )

    def inner_quantile(self, share: Expression) -> Expression:
        index = _segment_of(self.below, share)
        tables = self.points, self.heights, self.slopes, self.below
        start, height, slope, below = (as_real(table)[index] for table in tables)
        mass = share - below
        reached = sqrt(maximum(square(height) + 2 * slope * mass, 0))
        return start + times(2 * mass, 1 / (height + reached))

    def support_point(self) -> Expression:
        return as_real(np.trapezoid(self.points * self.heights, self.points))

    def random(self, rng: Generator, size: Shape) -> Array:
        return self.inner_quantile(as_real(rng.random(size))).eval()
