"""Looks into expressions, and rewrites them."""

from priory.pytensor._recording import missing_from as _missing_from
from priory.pytensor.graph.basic import Apply, Constant, Variable
from priory.pytensor.graph.op import Op
from priory.pytensor.graph.replace import clone_replace, graph_replace, vectorize_graph
from priory.pytensor.graph.traversal import ancestors, graph_inputs

__all__ = [
    "Apply", "Constant", "Op", "Variable", "ancestors", "clone_replace", "graph_inputs",
    "graph_replace", "vectorize_graph",
]  # fmt: skip
__getattr__ = _missing_from(__name__)
