"""What an expression was computed from."""

from collections.abc import Collection, Iterable, Iterator

from priory._graph.inputs import Input
from priory._graph.record import Record, walk_records


def ancestors(
    graphs: Iterable[Record], blockers: Collection[Record] | None = None
) -> Iterator[Record]:
    """Give the expressions and all that they use, but nothing from behind the `blockers`."""
    return reversed(walk_records(graphs, stop=set(blockers or ()).__contains__))


def graph_inputs(
    graphs: Iterable[Record], blockers: Collection[Record] | None = None
) -> Iterator[Record]:
    """Give the inputs, shared variables and constants that the expressions use."""
    return (x for x in ancestors(graphs, blockers) if not x.inputs)


def explicit_graph_inputs(graph: Record | Iterable[Record]) -> Iterator[Input]:
    """Give the inputs that a function of the expressions must be given."""
    roots = [graph] if isinstance(graph, Record) else graph
    return (x for x in walk_records(roots) if isinstance(x, Input))
