"""Conditions that an expression insists on."""

from collections.abc import Sequence

import numpy as np

from priory._graph.array import Expression, Operand, apply
from priory._graph.docstrings import described, numpydoc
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
    """Passes a value on, provided that some conditions hold.

    It is called as ``check(value, *conditions)``, and every entry of each condition must be true. A
    false one raises if the conditions are data. Otherwise it turns the value into NaN, since a
    sampler's compiled loop cannot raise.

    Parameters
    ----------
    exc_type : type
        The class of the exception.
    msg : str, default ""
        The message of the exception.
    """

    def __init__(self, exc_type: type[Exception], msg: str = "") -> None:
        self.exc_type = exc_type
        self.msg = msg

    def __call__(self, value: Operand, *conditions: Operand) -> Expression:
        return apply(_checked, value, conditions, self.exc_type, self.msg)


class Assert(CheckAndRaise):
    """`CheckAndRaise` with an `AssertionError`.

    Parameters
    ----------
    msg : str, default "an assertion on a tensor failed"
        The message of the exception.
    """

    def __init__(self, msg: str = "an assertion on a tensor failed") -> None:
        super().__init__(AssertionError, msg)


assert_op = described(
    Assert(),
    "assert_op",
    __name__,
    numpydoc(
        "Return `value`, provided that the conditions hold; an `Assert` with the default message.",
        [
            "value : tensor_like",
            "*conditions : tensor_like\nEvery entry of each must be true. A false one of data "
            "raises ``AssertionError``.",
        ],
        "TensorVariable\n`value`, or NaN while a condition that is not data is false.",
    ),
)
