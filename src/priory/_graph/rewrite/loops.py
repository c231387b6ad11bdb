"""Rolls up what a Python loop has unrolled.

A loop leaves a long sum, or a long stack, of expressions that are alike. Going down through all of
them together gives *columns*: the nodes that play one part in each turn. A column of data becomes
an array, and a column that is another one a turn late becomes the state of a scan.
"""

from collections.abc import Hashable, Sequence
from functools import reduce

import numpy as np

from priory._graph.node import FLOAT, Node, constant, count_uses, in_order, placeholder, walk
from priory._graph.ops import elementwise as el
from priory._graph.ops.indexing import scatter, take
from priory._graph.ops.movement import (
    ASSEMBLE,
    SLICE,
    along,
    assemble,
    flatten,
    move_axis,
    reshape,
    stack,
    whole_key,
    with_entry,
)
from priory._graph.ops.reductions import total
from priory._graph.ops.scan import State, scan

Column = tuple[Node, ...]
_FEWEST = 12  # turns that are worth rolling up; fewer cost little as they are
_LIKENESS = 8  # operations down to which two expressions must agree to count as alike
_IRREGULAR = 8  # first turns that may differ from the rest, and be left as they are
_LONGEST_LAG = 64  # turns that a step may look back; each is a state that the loop must carry
_DEEPEST = 200  # operations in one turn, within Python's limit on recursion


class _IrregularStart(Exception):
    """The first `args[0]` turns are not like the others."""


def _kind(node: Node) -> Hashable:
    """Return what must be equal throughout a column."""
    if node.is_constant:
        return None
    return node.op, node.params, tuple(x.shape for x in node.inputs)


def _positions(node: Node) -> np.ndarray:
    """Return where a slice's entries are in its flattened source."""
    positions = np.zeros((), int)
    for part, length in zip(node.params[0], node.inputs[0].shape, strict=True):
        positions = np.add.outer(positions * length, part)
    return positions


class _Turn:
    """Builds one turn of a loop from its columns."""

    def __init__(self, rolled: dict[Node, tuple[Node, int]]) -> None:
        self.rolled = rolled
        self.nodes: dict[Column, Node] = {}  # what each finished column is within the turn
        self.expanded: list[Column] = []
        self.ends: dict[Node, list[tuple[Column, int]]] = {}  # the last few of these, by lag
        self.sequences: dict[Node, Node] = {}
        self.states: dict[tuple[Column, Column], Node] = {}  # by column and initial values
        self.carried: set[Node] = set()

    def of(self, column: Column, depth: int = 0) -> Node:
        if column not in self.nodes:
            self.nodes[column] = self._build(column, depth)
        return self.nodes[column]

    def _build(self, column: Column, depth: int) -> Node:
        last = column[-1]
        if all(node is last for node in column):
            return last
        for earlier, lag in self.ends.get(last, ()):
            is_recurrent = earlier not in self.nodes or self.nodes[earlier] in self.carried
            if is_recurrent and column[lag:] == earlier[:-lag]:
                return self._state(earlier, column[:lag])

        is_like = self._likeness(column)
        # The turns up to the last one that is unlike the end.
        n_unlike = max((turn + 1 for turn, like in enumerate(is_like) if not like), default=0)
        if 0 < n_unlike <= _IRREGULAR:
            raise _IrregularStart(n_unlike)
        if n_unlike or depth > _DEEPEST:
            return self._sequence(stack(column))
        if last.is_constant:
            return self._sequence(constant([node.value for node in column]))
        if last in self.rolled:
            turns = constant([self.rolled[node][1] for node in column])
            return self._sequence(take(self.rolled[last][0], turns))
        if self._is_indexed(column):
            positions = constant([_positions(node) for node in column])
            return self._sequence(take(flatten(last.inputs[0]), positions))

        self.expanded.append(column)
        if last.dtype == FLOAT:  # a scan carries nothing else
            for lag in range(1, min(_LONGEST_LAG, len(column) // 2) + 1):
                self.ends.setdefault(column[-1 - lag], []).append((column, lag))
        inputs = [self.of(x, depth + 1) for x in zip(*(n.inputs for n in column), strict=True)]
        node = last.with_inputs(inputs)
        if not self.carried.isdisjoint(inputs):
            self.carried.add(node)
        return node

    def _is_indexed(self, column: Column) -> bool:
        before, last = column[-2:]
        return last.op is before.op is SLICE and last.inputs == before.inputs

    def _likeness(self, column: Column) -> list[bool]:
        """Return for each node whether it comes about as the last does."""
        last = column[-1]
        if last in self.rolled:
            array = self.rolled[last][0]
            return [node in self.rolled and self.rolled[node][0] is array for node in column]
        if self._is_indexed(column):
            return [node.op is SLICE and node.inputs == last.inputs for node in column]
        kind = _kind(last)
        return [_kind(node) == kind for node in column]

    def _sequence(self, array: Node) -> Node:
        entry = placeholder(array.shape[1:], array.dtype)
        self.sequences[entry] = array
        return entry

    def _state(self, column: Column, initial: Column) -> Node:
        """Return a column's value `len(initial)` turns ago. Each later lag is a state too."""
        for start in reversed(range(len(initial))):
            if (column, initial[start:]) not in self.states:
                state = self.states[column, initial[start:]] = placeholder(column[0].shape)
                self.carried.add(state)
        return self.states[column, initial]

    def roll(self, column: Column) -> Node:
        """Return the column as one array, and note every column that went into it as rolled."""
        result = self.of(column)
        states = [
            State(
                previous,
                self.states[source, initial[1:]] if initial[1:] else self.nodes[source],
                initial[0],
            )
            for (source, initial), previous in self.states.items()
        ]
        outputs = [result, *(self.nodes[inner] for inner in self.expanded)]
        whole, *arrays = scan(states, self.sequences, outputs, len(column))
        for inner, array in zip(self.expanded, arrays, strict=True):
            for turn, node in enumerate(inner):
                self.rolled.setdefault(node, (array, turn))
        return whole


class _Roller:
    def __init__(self) -> None:
        self.rolled: dict[Node, tuple[Node, int]] = {}  # an array, and the node's place in it
        self.arrays: set[Node] = set()
        self.likenesses: dict[tuple[Node, int], int] = {}
        self.numbers: dict[Hashable, int] = {}

    def _likeness(self, node: Node, depth: int = _LIKENESS) -> int:
        """Return a number that is the same for expressions that are alike."""
        if (node, depth) not in self.likenesses:
            if node.op is SLICE or not node.inputs or not depth:
                description: Hashable = node.op, node.shape
            else:
                below = tuple(self._likeness(x, depth - 1) for x in node.inputs)
                description = node.op, node.shape, below
            self.likenesses[node, depth] = self.numbers.setdefault(description, len(self.numbers))
        return self.likenesses[node, depth]

    def roll_alike(
        self, items: Sequence[Node], keys: Sequence[Hashable]
    ) -> list[tuple[list[int], Node]]:
        """Return the positions of each large set of like items with equal keys, and its array."""
        sets: dict[Hashable, list[int]] = {}
        for position, (item, key) in enumerate(zip(items, keys, strict=True)):
            sets.setdefault((key, self._likeness(item)), []).append(position)
        found = []
        for positions in sets.values():
            for _ in range(_IRREGULAR):
                if len(positions) < _FEWEST:
                    break
                try:
                    array = _Turn(self.rolled).roll(tuple(items[index] for index in positions))
                except _IrregularStart as start:
                    positions = positions[start.args[0] :]
                else:
                    found.append((positions, array))
                    self.arrays.add(array)
                    break
        return found

    def roll_sum(self, items: list[Node], signs: list[int]) -> Node | None:
        found = self.roll_alike(items, signs)
        taken = {position for positions, _ in found for position in positions}
        sums = [(signs[positions[0]], total(array, [0])) for positions, array in found]
        sums += [(signs[index], item) for index, item in enumerate(items) if index not in taken]
        return reduce(el.add, [x if sign > 0 else -x for sign, x in sums]) if found else None

    def roll_stack(self, node: Node) -> Node | None:
        keys = node.params[0]
        whole = whole_key(node.shape)
        axes = [a for a in range(node.ndim) if any(key[a] != whole[a] for key in keys)]
        if len(axes) != 1 or any(
            part.size * node.shape[axes[0]] != node.size for part in node.inputs
        ):
            return None
        (axis,) = axes
        found = self.roll_alike(node.inputs, [None] * len(keys))
        taken = {position for positions, _ in found for position in positions}
        pairs = [
            pair
            for index, pair in enumerate(zip(node.inputs, keys, strict=True))
            if index not in taken
        ]
        for positions, array in found:
            places = np.ravel([keys[position][axis] for position in positions]).tolist()
            array = reshape(array, (len(places), *node.shape[:axis], *node.shape[axis + 1 :]))
            span = range(places[0], places[-1] + 1)
            if places != list(span):
                span = range(node.shape[axis])
                array = scatter(array, constant(places), len(span))
            pairs.append((move_axis(array, 0, axis), with_entry(whole, axis, span)))
        parts, new_keys = zip(*pairs, strict=True)
        return assemble(parts, new_keys, node.shape) if found else None

    def finish(self, root: Node) -> Node:
        """Let whatever else uses a turn's node take it from the array."""
        new: dict[Node, Node] = {}
        ends = self.arrays | self.rolled.keys()
        for node in walk([root], lambda node: () if node in ends else node.inputs):
            if node in self.rolled:
                array, turn = self.rolled[node]
                new[node] = el.cast(along(array, 0, turn), node.dtype)
            elif node in self.arrays:
                new[node] = node
            else:
                new[node] = node.with_inputs([new[below] for below in node.inputs])
        return new[root]


def _summands(head: Node, links: set[Node]) -> tuple[list[Node], list[int]]:
    """Return the items of a chain of sums, from left to right, and their signs."""
    items = []
    signs = []
    waiting = [(head, 1)]
    while waiting:
        node, sign = waiting.pop()
        if node is head or node in links:
            left, right = node.inputs
            waiting += [(right, sign if node.op is el.add else -sign), (left, sign)]
        else:
            items.append(node)
            signs.append(sign)
    return items, signs


def roll_loops(root: Node) -> Node:
    order = in_order([root])
    uses = count_uses(order)
    sums = {x for x in order if x.op in (el.add, el.subtract) and x.dtype == FLOAT}
    links = {
        x
        for head in sums
        for x in head.inputs
        if x in sums and uses[x] == 1 and x.shape == head.shape
    }
    roller = _Roller()
    new: dict[Node, Node] = {}
    for node in order:
        new[node] = current = node.with_inputs([new[below] for below in node.inputs])
        rolled = None
        if node in sums and node not in links:
            items, signs = _summands(node, links)
            if len(items) >= _FEWEST and all(item.shape == node.shape for item in items[1:]):
                rolled = roller.roll_sum([new[item] for item in items], signs)
        elif current.op is ASSEMBLE and len(current.inputs) >= _FEWEST:
            rolled = roller.roll_stack(current)
        if rolled is not None:
            new[node] = el.cast(rolled, node.dtype)
    return roller.finish(new[root]) if roller.rolled else new[root]
