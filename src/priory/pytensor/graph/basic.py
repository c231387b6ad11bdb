"""The kinds of expression."""

from priory._base.types import Array
from priory._graph.array import Expression
from priory.pytensor._recording import missing_from
from priory.pytensor.graph.op import Unsupported
from priory.pytensor.graph.traversal import ancestors, explicit_graph_inputs, graph_inputs

__all__ = ["Apply", "Constant", "Variable", "ancestors", "explicit_graph_inputs", "graph_inputs"]

Variable = Expression


class Constant(Expression):
    """Numbers that never change. Users get one from ``pt.constant`` or ``pt.as_tensor``.

    Parameters
    ----------
    function : callable
        A module-level function that returns a constant node of the graph.
    arguments : tuple, default ()
        What it is called with.
    options : dict, optional
        The same, by keyword.
    """

    @property
    def data(self) -> Array:
        """The numbers, as a read-only array."""
        return self.node.value

    value = data

    def __repr__(self) -> str:
        return self.name or f"TensorConstant({self.data})"


class Apply(Unsupported):
    """Not supported, since only custom operations need it."""


__getattr__ = missing_from(__name__)
