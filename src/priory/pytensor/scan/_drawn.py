"""The outputs of a loop whose step draws random variables."""

import os
from collections.abc import Callable, Sequence
from typing import Any

from priory._graph.array import Expression, Operand, apply, as_expression
from priory._graph.errors import UnsupportedError
from priory._graph.node import Node
from priory._graph.numpy_rules import shapes
from priory._graph.record import Record, walk_records
from priory._graph.substitute import Substitution
from priory.pytensor.scan._loop import Loop, entry_of

StepDensity = Callable[[Expression, Expression, list[Record]], Expression]


def stacked(steps: Sequence[Node], n_steps: int) -> Node:
    if n_steps != len(steps):
        raise ValueError(
            f"a scan that had to be unrolled was written with {len(steps)} steps, and now has "
            f"{n_steps}; write it again for the new length"
        )
    return shapes.stack(steps)


class DrawnSteps(Expression):
    """One output for every step, each step having random variables of its own.

    Attributes
    ----------
    loop : Loop
        The step, recorded once.
    which : int
        The position of this output among the step's.
    draws : list of random variables
        Those that the recorded step makes.
    """

    def __init__(
        self, steps: Sequence[Expression], loop: Loop, which: int, draws: list[Record]
    ) -> None:
        whole = apply(stacked, steps, loop.n_steps)
        super().__init__(whole.function, whole.arguments)
        self.loop = loop
        self.which = which
        self.draws = draws

    def substituted(self, new: Callable[[Any], Any]) -> Record:
        return DrawnSteps(new(self.arguments[0]), new(self.loop), self.which, new(self.draws))

    def log_density(self, value: Operand, density_of: StepDensity) -> Expression:
        """Return the log density of each step of `value`, given the steps before it.

        `density_of(output, value, draws)` gives that of one step. Once the values are known, this
        output is a sequence, so only the loop's other states are still carried.
        """
        loop = self.loop
        output = self.loop.outputs[self.which]
        value = as_expression(value).astype(output.dtype)
        if value.ndim > self.ndim:
            raise UnsupportedError("the density of a batch of paths of one scan", "give it a size")
        value = apply(shapes.broadcast_to, value, self.shape)
        entry = apply(entry_of, value, os.urandom(16))
        observed = Substitution({output: entry})
        outputs = observed(loop.outputs)
        still_carried = [outputs[each.output] for each in loop.carried]
        if not set(self.draws).isdisjoint(walk_records(still_carried)):
            raise UnsupportedError(
                "the density of a scan that carries a random state which is not observed",
                "make that state a variable of the model",
            )
        known = loop._replace(
            outputs=outputs, entries=(*loop.entries, entry), sequences=(*loop.sequences, value)
        )
        return known.history(density_of(output, entry, self.draws))


def unrolled(loop: Loop, draws: list[Record]) -> list[DrawnSteps]:
    """Write the step again for each turn, so that no two share a draw."""
    n_steps = int(loop.n_steps.eval())
    if not n_steps:
        raise ValueError("a scan that draws in its step needs at least one step")
    inside = set(draws) | set(loop.entries) | {x for each in loop.carried for x in each.before}
    order = walk_records(loop.outputs)
    for record in order:
        if not inside.isdisjoint(record.inputs):
            inside.add(record)
    outside = {x: x for record in inside for x in record.inputs if x not in inside}

    states = [each.initial for each in loop.carried]
    steps = []
    for step in range(n_steps):
        given: dict[Record, Record] = {
            entry: sequence[step]
            for entry, sequence in zip(loop.entries, loop.sequences, strict=True)
        }
        for each, state in zip(loop.carried, states, strict=True):
            given |= {
                x: apply(_like, value, x) for x, value in zip(each.before, state, strict=True)
            }
        new = Substitution(outside | given)
        for draw in draws:
            new.new[draw] = draw.substituted(new)
        outputs = new(loop.outputs)
        states = [(*s[1:], outputs[c.output]) for c, s in zip(loop.carried, states, strict=True)]
        steps.append(outputs)
    return [DrawnSteps(each, loop, i, draws) for i, each in enumerate(zip(*steps, strict=True))]


def _like(value: Node, state: Node) -> Node:
    return shapes.full(state.shape, value, state.dtype)
