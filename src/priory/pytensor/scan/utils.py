"""The end of a loop."""

from priory._graph.array import Operand, as_expression


class until:
    """Returned last by a step of `scan`, it ends the loop once a condition holds.

    Parameters
    ----------
    condition : tensor_like
        A scalar, which must be data. The step at which it first holds is the last that is kept.
    """

    def __init__(self, condition: Operand) -> None:
        self.condition = as_expression(condition)
