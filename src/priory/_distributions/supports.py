"""The sets on which distributions live. Each tests values, and chooses its transform."""

from dataclasses import dataclass

import numpy as np

from priory._distributions import bijections, transforms
from priory._graph.array import Expression, Operand, apply, as_expression
from priory._graph.functions import floor
from priory._graph.node import Node, Shape, constant


class Support:
    """The real numbers."""

    def tests(self, x: Expression) -> list[Expression]:
        """Return truths that all hold, for each event, if it is in the support."""
        return []

    def ends(self) -> tuple[Expression, Expression]:
        """Return the bounds of each entry."""
        return as_expression(-np.inf), as_expression(np.inf)

    def bijection(self) -> bijections.Bijection | None:
        """Return PyMC's default transform."""
        return None

    def transform(self, shape: Shape) -> transforms.Transform:
        """Return the map that samplers use. The ends must not be random."""
        if (bijection := self.bijection()) is not None:
            return transforms.Mapped(shape, bijection)
        return transforms.Interval(shape, np.array(-np.inf), np.array(np.inf))


def _in_order(smaller: Expression, larger: Expression, may_tie: Expression | bool) -> Expression:
    if isinstance(may_tie, bool):
        return smaller <= larger if may_tie else smaller < larger
    return (smaller < larger) | (may_tie & (smaller == larger))


@dataclass(frozen=True, eq=False)
class Interval(Support):
    """The numbers between two ends, of which None is open."""

    low: Operand | None = None
    high: Operand | None = None
    includes_low: Expression | bool = True
    includes_high: Expression | bool = True

    def tests(self, x: Expression) -> list[Expression]:
        found = []
        if self.low is not None:
            found.append(_in_order(as_expression(self.low), x, self.includes_low))
        if self.high is not None:
            found.append(_in_order(x, as_expression(self.high), self.includes_high))
        return found

    def ends(self) -> tuple[Expression, Expression]:
        low = -np.inf if self.low is None else self.low
        return as_expression(low), as_expression(np.inf if self.high is None else self.high)

    def bijection(self) -> bijections.Bijection | None:
        """Ends that are plain ints, and not a distribution's parameters, have their own names."""
        fixed = [
            end if isinstance(end, int | None) else "parameter" for end in (self.low, self.high)
        ]
        if fixed == [0, None]:
            return bijections.Log()
        return bijections.LogOdds() if fixed == [0, 1] else bijections.Interval(self.low, self.high)

    def transform(self, shape: Shape) -> transforms.Transform:
        low, high = self.ends()
        return transforms.Interval(shape, low.eval(), high.eval())


class Integers(Interval):
    """The whole numbers of an interval."""

    def tests(self, x: Expression) -> list[Expression]:
        return [*super().tests(x), floor(x) == x]

    def bijection(self) -> None:
        return None


@dataclass(frozen=True, eq=False)
class Simplex(Support):
    """Shares that add up to 1 along the last axis.

    The sum is not tested, so that a density can be differenced along each entry.
    """

    includes_zero: Expression | bool = True

    def tests(self, x: Expression) -> list[Expression]:
        return [(_in_order(as_expression(0), x, self.includes_zero) & (x <= 1)).all(axis=-1)]

    def ends(self) -> tuple[Expression, Expression]:
        return as_expression(0), as_expression(np.inf)

    def bijection(self) -> bijections.Bijection:
        return bijections.Simplex()

    def transform(self, shape: Shape) -> transforms.Transform:
        return transforms.Simplex(shape)


REAL = Support()
NONNEGATIVE = Interval(0)
POSITIVE = Interval(0, includes_low=False)
COUNTS = Integers(0)


def _if_known(test: Node) -> Node:
    return test if test.is_constant else constant(False)


def is_fixed_at_one(exponent: Expression) -> Expression:
    """Whether x ** (exponent - 1) is finite and positive at 0, whatever the unknowns are."""
    return apply(_if_known, exponent == 1)
