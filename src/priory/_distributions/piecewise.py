"""A choice between formulas, in which each runs only on the rows that the data give it."""

from collections.abc import Sequence

import numpy as np

from priory._base.types import Array
from priory._graph.array import Expression, Operand, apply
from priory._graph.node import Axis, Node, constant, walk
from priory._graph.ops import elementwise as el
from priory._graph.ops.indexing import take
from priory._graph.ops.movement import broadcast, concatenate

_FEWEST = 16  # rows; fewer take only a vector or two anyway
_Pair = tuple[Node, int]  # a node, and its axis that runs along the rows


def _row_axis(node: Node, axis: int) -> Axis | None:
    return next((found for found in node.op.axes(node) if found.output == axis), None)


def _varying_inputs(pair: _Pair) -> list[_Pair]:
    if (along := _row_axis(*pair)) is None:
        return []
    return [(x, a) for x, a in zip(pair[0].inputs, along.inputs, strict=True) if a is not None]


def _on_rows(vector: Node, rows: Array) -> Node:
    """Return some entries of a vector, computed from those rows alone of what it depends on."""
    shorter: dict[tuple[Node, int | None], Node] = {}
    for x, axis in walk([(vector, 0)], _varying_inputs):
        if (along := _row_axis(x, axis)) is None:
            shorter[x, axis] = take(x, constant(rows), axis)
        else:
            pairs = zip(x.inputs, along.inputs, strict=True)
            inputs = tuple(shorter.get(pair, pair[0]) for pair in pairs)
            shorter[x, axis] = x.op.make(inputs, *x.op.resized(x, along, len(rows)))
    return shorter[vector, 0]


def _piecewise(tests: Sequence[Node], formulas: Sequence[Node]) -> Node:
    whole = formulas[-1]
    for test, formula in zip(tests[::-1], formulas[-2::-1], strict=True):
        whole = el.where(test, formula, whole)
    if whole.is_constant or not all(test.is_constant for test in tests):
        return whole
    held = [np.broadcast_to(test.value, whole.shape) for test in tests]
    chosen = np.select(held, list(range(len(tests))), len(tests))
    used = np.unique(chosen)
    if len(used) == 1:
        return broadcast(formulas[used[0]], whole.shape)
    if whole.ndim != 1 or whole.size < _FEWEST:
        return whole
    groups = [np.flatnonzero(chosen == which) for which in used]
    parts = [
        _on_rows(broadcast(formulas[which], whole.shape), rows)
        for which, rows in zip(used, groups, strict=True)
    ]
    return take(concatenate(parts), constant(np.argsort(np.concatenate(groups))))


def piecewise(cases: Sequence[tuple[Expression, Operand]], otherwise: Expression) -> Expression:
    """Return, for each entry, the real formula of the first case whose test holds."""
    if not cases:
        return otherwise
    tests, formulas = zip(*cases, strict=True)
    return apply(_piecewise, tests, (*formulas, otherwise))
