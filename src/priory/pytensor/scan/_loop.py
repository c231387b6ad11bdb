"""A loop whose step has been recorded once, on variables that stand for its arguments."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from priory._graph.array import Expression, apply
from priory._graph.errors import UnsupportedError
from priory._graph.node import FLOAT, Node, constant, placeholder, replace, variable
from priory._graph.numpy_rules import shapes
from priory._graph.numpy_rules.searching import data_of
from priory._graph.ops import elementwise as el
from priory._graph.ops import scan as loops
from priory._graph.ops.movement import along, broadcast, broadcast_shapes


class Carried(NamedTuple):
    """An output that later steps are given."""

    output: int  # its position among the step's outputs
    before: tuple[Expression, ...]  # variables for its last values, the oldest first
    initial: tuple[Expression, ...]  # their values at the first step

    def substituted(self, new: Callable[[Any], Any]) -> "Carried":
        return Carried(*map(new, self))


class Loop(NamedTuple):
    outputs: tuple[Expression, ...]
    carried: tuple[Carried, ...]
    entries: tuple[Expression, ...]  # a variable for one entry of each sequence
    sequences: tuple[Expression, ...]
    n_steps: Expression

    def substituted(self, new: Callable[[Any], Any]) -> "Loop":
        return Loop(*map(new, self))

    def history(self, output: Expression) -> Expression:
        """Return an expression of the step's variables for every step, along a first axis."""
        before = [x for each in self.carried for x in each.before]
        after = [x for each in self.carried for x in (*each.before[1:], self.outputs[each.output])]
        initial = [x for each in self.carried for x in each.initial]
        return apply(
            _history, output, before, after, initial, self.entries, self.sequences, self.n_steps
        )


def state_like(initial: Node, dtype: str, key: bytes) -> Node:
    """The key tells this loop's variables from those of any other, in any process."""
    return variable(key, initial.shape, np.dtype(dtype))


def entry_of(sequence: Node, key: bytes) -> Node:
    return variable(key, sequence.shape[1:], sequence.dtype)


def tapped(sequence: Node, tap: int, taps: Sequence[int], is_backwards: bool) -> Node:
    """Return the entries that one tap gives, for the steps at which all taps are inside."""
    if not sequence.ndim:
        raise ValueError("a sequence of scan must have an axis; pass a scalar in non_sequences")
    first, last = min(0, *taps), max(0, *taps)
    count = max(0, sequence.shape[0] - (last - first))
    entries = along(sequence, 0, slice(tap - first, tap - first + count))
    return shapes.flip(entries, 0) if is_backwards and count else entries


def count_steps(sequences: Sequence[Node], n_steps: Node | None) -> Node:
    lengths = [x.shape[0] for x in sequences]
    if n_steps is None:
        return constant(min(lengths))
    count = data_of(n_steps, "n_steps", "take the most steps, and choose among them with switch")
    if count.ndim or count != int(count) or not 0 <= count <= min(lengths, default=count):
        over = f" over sequences of lengths {lengths}" if lengths else ""
        raise ValueError(f"scan cannot take {count} steps{over}")
    return constant(int(count))


def _history(
    output: Node,
    before: Sequence[Node],
    after: Sequence[Node],
    initial: Sequence[Node],
    entries: Sequence[Node],
    sequences: Sequence[Node],
    n_steps: int,
) -> Node:
    for old, new in zip(before, after, strict=True):
        if broadcast_shapes(old.shape, new.shape) != old.shape:
            raise ValueError(
                f"a step of scan turns a state of shape {old.shape} into {new.shape}; give "
                "outputs_info that shape"
            )
    shape = next((x.shape for x, y in zip(before, after, strict=True) if y is output), output.shape)
    if not n_steps:
        return shapes.zeros((0, *shape), output.dtype)
    # The loop carries floats, which hold integers exactly.
    held = [x if x.dtype == FLOAT else placeholder(x.shape) for x in before]
    typed = {x: el.cast(real, x.dtype) for x, real in zip(before, held, strict=True)}
    output, *after = replace([broadcast(output, shape), *after], typed)
    states = [loops.State(*each) for each in zip(held, after, initial, strict=True) if each[0].size]
    taken = {x: along(xs, 0, slice(n_steps)) for x, xs in zip(entries, sequences, strict=True)}
    real = el.cast(output, FLOAT)
    return el.cast(loops.scan(states, taken, [real], n_steps)[0], output.dtype)


def up_to_first(history: Node, has_ended: Node) -> Node:
    if has_ended.ndim != 1:
        raise ValueError(f"the condition of until must be a scalar, not {has_ended.shape[1:]}")
    if not has_ended.is_constant:
        raise UnsupportedError(
            "until with a condition that is random", "take n_steps, and hold the state with switch"
        )
    (ends,) = np.nonzero(has_ended.value)
    return along(history, 0, slice(ends[0] + 1)) if ends.size else history
