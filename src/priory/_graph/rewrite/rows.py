"""Equal rows are evaluated once, and counted.

Each term is looked at alone, so gammaln(y + a) runs once for each distinct y even where the other
terms of its likelihood have no two rows alike.
"""

from collections.abc import Sequence

import numpy as np

from priory._base.types import Array
from priory._graph.node import Axis, Node, frozen, longest_axis, walk
from priory._graph.rewrite.terms import Term

_FEWEST = 64  # rows; fewer take only a few vectors anyway
_GAIN = 2  # how many times fewer the rows must become, since terms may then share less
_Pair = tuple[Node, int]  # a node, and its axis that runs along the rows


def _row_axis(node: Node, axis: int) -> Axis | None:
    return next((found for found in node.op.axes(node) if found.output == axis), None)


def _varying_inputs(pair: _Pair) -> list[_Pair]:
    found = _row_axis(*pair)
    if found is None:
        return []
    return [(x, a) for x, a in zip(pair[0].inputs, found.inputs, strict=True) if a is not None]


def _equal_rows(tables: Sequence[Array]) -> tuple[Array, Array] | None:
    """Return the first row of each kind, and each row's kind; or None if there are too many."""
    # Rows are grouped by a hash, and then compared in full, so a collision changes no result.
    n_rows = len(tables[0])
    mixers = np.random.default_rng(0)
    hashes = np.zeros(n_rows, np.uint64)
    for table in tables:
        for index, column in enumerate(table.reshape(n_rows, -1).T):
            bits = column.astype(float).view(np.uint64)
            folded = bits ^ (
                bits >> 32
            )  # a round number differs from others in its high bits alone
            odd_multiplier = mixers.bit_generator.random_raw() | 1  # which loses no bit
            hashes += folded * odd_multiplier
            if index == 0 and _GAIN * _count_distinct(hashes) > n_rows:  # the usual case, early
                return None
    if _GAIN * _count_distinct(hashes) > n_rows:
        return None
    _, firsts, kinds = np.unique(hashes, return_index=True, return_inverse=True)
    order = np.argsort(firsts)  # keeps sorted indices sorted
    firsts, kinds = firsts[order], np.argsort(order)[kinds]
    is_exact = all(np.array_equal(table[firsts[kinds]], table, equal_nan=True) for table in tables)
    return (firsts, kinds) if is_exact else None


def _count_distinct(values: Array) -> int:
    return 1 + int(np.count_nonzero(np.diff(np.sort(values))))


def count_equal_rows(term: Term) -> Term:
    """Return the term on its distinct rows, if all that varies between rows is data."""
    axis = longest_axis(term.node.shape)
    if term.node.is_constant or axis < 0 or term.node.shape[axis] < _FEWEST:
        return term
    pairs = walk([(term.node, axis)], _varying_inputs)
    if any(not x.is_constant and _row_axis(x, own) is None for x, own in pairs):
        return term
    tables = [np.moveaxis(x.value, own, 0) for x, own in pairs if x.is_constant]
    if not tables or (found := _equal_rows(tables)) is None:
        return term
    firsts, kinds = found

    shorter: dict[tuple[Node, int | None], Node] = {}
    for x, own in pairs:
        if (along := _row_axis(x, own)) is None:
            shorter[x, own] = frozen(np.take(x.value, firsts, own))
        else:
            inputs = [
                shorter.get(pair, pair[0]) for pair in zip(x.inputs, along.inputs, strict=True)
            ]
            shorter[x, own] = x.op.make(tuple(inputs), *x.op.resized(x, along, len(firsts)))
    node = shorter[term.node, axis]
    weights = np.zeros(node.shape)
    by_row = np.moveaxis(np.broadcast_to(term.weights, term.node.shape), axis, 0)
    np.add.at(np.moveaxis(weights, axis, 0), kinds, by_row)
    return Term(term.factor, weights, node)
