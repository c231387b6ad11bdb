"""Conditions that an expression insists on."""

from collections.abc import Sequence

import numpy as np

from priory._graph.array import Expression, Operand, apply
from priory._graph.node import Node, constant
from priory._graph.numpy_rules import aggregates, shapes
from priory._graph.ops import elementwise as el


def _checked(value: Node, conditions: Sequence[Node], kind: type[Exception], message: str) -> Node:
    holds = aggregates.all(shapes.stack([constant(True), *map(aggregates.all, conditions)]))
    if not holds.is_constant:
        return el.where(holds, value, np.nan)
    if not holds.value:
        raise kind(message)
    return value


class CheckAndRaise:
    """Passes a value on. A false condition raises if it is of data, and otherwise gives NaN."""

    def __init__(self, exc_type: type[Exception], msg: str = "") -> None:
        self.exc_type = exc_type
        self.msg = msg

    def __call__(self, value: Operand, *conditions: Operand) -> Expression:
        return apply(_checked, value, conditions, self.exc_type, self.msg)


class Assert(CheckAndRaise):
    """`CheckAndRaise` with an `AssertionError`."""

    def __init__(self, msg: str = "an assertion on a tensor failed") -> None:
        super().__init__(AssertionError, msg)


assert_op = Assert()
