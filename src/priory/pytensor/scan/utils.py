"""The end of a loop."""

from priory._graph.array import Operand, as_expression


class until:
    """Returned last by a step, it ends the loop once `condition` holds. It must be of data."""

    def __init__(self, condition: Operand) -> None:
        self.condition = as_expression(condition)
