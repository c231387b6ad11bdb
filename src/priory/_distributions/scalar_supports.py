"""The supports of single distributions, whose default transform is not that of their interval."""

import math

from priory._distributions import bijections, transforms
from priory._distributions.supports import Interval
from priory._graph.node import Shape


class Circle(Interval):
    """Angles. A sampler passes from one end to the other."""

    def bijection(self) -> bijections.Bijection:
        return bijections.Circular()

    def transform(self, shape: Shape) -> transforms.Transform:
        return transforms.Mapped(shape, self.bijection())


class Shifted(Interval):
    """The numbers above a shift that is not negative, of which PyMC takes the plain log."""

    def bijection(self) -> bijections.Bijection:
        return bijections.Log()


class Point(Interval):
    """One number, which is both ends."""

    def bijection(self) -> None:
        return None


CIRCLE = Circle(-math.pi, math.pi)
