"""What an expression was computed from."""

from collections.abc import Collection, Iterable, Iterator

from priory._graph.inputs import Input
from priory._graph.record import Record, walk_records


def ancestors(
    graphs: Iterable[Record], blockers: Collection[Record] | None = None
) -> Iterator[Record]:
    """Return the expressions and all that they were computed from.

    Parameters
    ----------
    graphs : iterable of TensorVariable
    blockers : collection of TensorVariable, optional
        The search reaches these, and goes no further back.

    Returns
    -------
    iterator of TensorVariable
        Each once, and before its own inputs.
    """
    return reversed(walk_records(graphs, stop=set(blockers or ()).__contains__))


def graph_inputs(
    graphs: Iterable[Record], blockers: Collection[Record] | None = None
) -> Iterator[Record]:
    """Return the inputs, shared variables and constants that the expressions use.

    Parameters
    ----------
    graphs : iterable of TensorVariable
    blockers : collection of TensorVariable, optional
        The search reaches these, and goes no further back.

    Returns
    -------
    iterator of TensorVariable
        Those of the `ancestors` that were computed from no other expression.
    """
    return (x for x in ancestors(graphs, blockers) if not x.inputs)


def explicit_graph_inputs(graph: Record | Iterable[Record]) -> Iterator[Input]:
    """Return the symbolic inputs that a function of the expressions must be given.

    Parameters
    ----------
    graph : TensorVariable or iterable of them

    Returns
    -------
    iterator of TensorVariable
    """
    roots = [graph] if isinstance(graph, Record) else graph
    return (x for x in walk_records(roots) if isinstance(x, Input))
