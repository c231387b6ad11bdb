"""Inputs whose values come later, and the evaluation of expressions at values of any inputs.

An input's unknown lengths stand at 1, which broadcasts. An expression that this does not suit has
no node until it is evaluated, when its record is replayed with the lengths that were given.
"""

import itertools
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from priory._base.types import Array
from priory._graph.array import Expression, Source, as_constant, as_expression, as_of_today
from priory._graph.errors import UnsupportedError
from priory._graph.interpret import run
from priory._graph.node import FLOAT, INT, VARIABLE, Node, constant, in_order, variable
from priory._graph.numpy_rules.arithmetic import as_dtype, identity
from priory._graph.ops.elementwise import cast
from priory._graph.record import Record, replay, walk_records
from priory._graph.substitute import Substitution

_Graph: TypeAlias = tuple[list[Node], list[Node]]  # all nodes in order, and the results
_MAX_TRIALS = 300  # of lengths for the inputs, to learn an expression's number of axes
_KEPT_GRAPHS = 8  # for as many sets of shapes, by one function
# Lengths to try. Small ones are cheap, and 1 comes last since it hides a mismatch by broadcasting.
_FIRST_LENGTHS = (2, 3)
_LAST_LENGTHS = (4, 6, 12, 120, 1)  # with many divisors, for reshapes; one is long, for indices


class TensorType:
    """A dtype and lengths. Calling it, with a name or none, makes a symbolic input of that type.

    Parameters
    ----------
    dtype : dtype
        Widened to bool, int64 or float64.
    shape : sequence of int or None, optional
        The lengths, with None for each that is unknown.
    name : str, optional
        Accepted and ignored.
    broadcastable : sequence of bool, optional
        In place of `shape`: True for a length of 1, and False for an unknown one.

    Examples
    --------
    >>> import priory.pytensor.tensor as pt
    >>> pt.TensorType("float64", (None, 3))("X").type
    TensorType(float64, shape=(None, 3))
    """

    def __init__(
        self,
        dtype: DTypeLike,
        shape: Sequence[int | bool | None] | None = None,
        name: str | None = None,
        broadcastable: Sequence[bool] | None = None,
    ) -> None:
        lengths = broadcastable if shape is None else shape
        if lengths is None:
            raise TypeError("a tensor's type needs shape=, with None for each unknown length")
        self.dtype = as_dtype(dtype).name
        self.shape = tuple(None if n is None or n is False else int(n) for n in lengths)

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def broadcastable(self) -> tuple[bool, ...]:
        """For each axis, whether its length is known to be 1."""
        return tuple(n == 1 for n in self.shape)

    def __call__(self, name: str | None = None) -> "Input":
        return Input(self, name)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, TensorType):
            return False
        return (self.dtype, self.shape) == (other.dtype, other.shape)

    def __hash__(self) -> int:
        return hash((self.dtype, self.shape))

    def __repr__(self) -> str:
        return f"TensorType({self.dtype}, shape={self.shape})"


class Input(Expression):
    """An array whose value is given to `eval`, or to a function."""

    def __init__(self, declared: TensorType, name: str | None = None) -> None:
        shape = tuple(1 if n is None else n for n in declared.shape)
        super().__init__(identity, (variable(os.urandom(16), shape, np.dtype(declared.dtype)),))
        self.declared = declared
        self.name = name
        self.follows_data = self.is_symbolic = True

    def __repr__(self) -> str:
        return self.name or f"<{self.declared}>"


def _trial_lengths(order: Sequence[Record]) -> list[int]:
    """Return lengths that may suit: small ones, those of the other arrays, and a large one."""
    known = [x.node for x in order if not getattr(x, "is_symbolic", False) and x._cached]
    known += [x for record in order for x in record.arguments if isinstance(x, Node)]
    in_use = [n for x in known for n in x.shape if n > 1]
    one_longer = [n + 1 for n in in_use]  # for an input that is differenced, or loses an end
    return list(dict.fromkeys([*_FIRST_LENGTHS, *in_use, *one_longer, *_LAST_LENGTHS]))


def stand_in_nodes(expression: Expression) -> Iterator[Node]:
    """Yield the expression's node for trial lengths of its inputs, passing over those that fail.

    Each has the dtype and the number of axes of the real one, whose lengths are not yet known.
    """
    order = walk_records([expression])
    inputs = [x for x in order if isinstance(x, Input)]
    lengths = _trial_lengths(order)
    counts = {x for x in inputs if x.node.dtype == INT and not x.declared.ndim}  # may be lengths
    n_unknown = len(counts) + sum(x.declared.shape.count(None) for x in inputs)
    trials = itertools.chain(
        ((n,) * n_unknown for n in [*lengths, 0]), itertools.product(lengths, repeat=n_unknown)
    )
    failure: Exception | None = None
    has_suited = False
    for trial in itertools.islice(trials, _MAX_TRIALS):
        unknown = iter(trial)
        given = {}
        for x in inputs:
            shape = [next(unknown) if n is None else n for n in x.declared.shape]
            value = next(unknown) if x in counts else 1
            with suppress(ValueError):
                given[x] = constant(np.broadcast_to(np.array(value, x.node.dtype), shape))
        try:
            node = replay(order, lambda x, _, given=given: given.get(x))[expression]  # type: ignore[misc]
        except UnsupportedError as error:
            failure = error
            break
        except (ValueError, IndexError) as error:
            failure = failure or error
        else:
            has_suited = True
            yield node
    if not has_suited and isinstance(failure, UnsupportedError):
        raise failure
    if not has_suited:
        raise ValueError(
            f"no lengths of {inputs} were found to suit {expression!r} ({failure}); state them, "
            "as in pt.vector(shape=(3,))"
        )


def type_of(expression: Any) -> TensorType:
    if isinstance(expression, Input):
        return expression.declared
    if not expression.is_symbolic:
        return TensorType(expression.node.dtype, expression.node.shape)
    nodes = list(itertools.islice(stand_in_nodes(expression), 2))
    pairs = zip(nodes[0].shape, nodes[-1].shape, strict=False)
    return TensorType(nodes[0].dtype, [m if m == n else None for m, n in pairs])


def _as_value_of(target: Expression, value: Any) -> Node:
    label = f"the value of {target!r}"
    held = as_constant(label, as_of_today(value), allow_nan=True)
    if target.is_symbolic and not isinstance(target, Input):
        return held
    wanted = target.type
    lengths = wanted.shape if isinstance(target, Input) else (None,) * wanted.ndim
    if held.ndim != wanted.ndim or any(
        n not in (None, length) for n, length in zip(lengths, held.shape, strict=True)
    ):
        raise TypeError(f"{label} has shape {held.shape}, and must have shape {wanted.shape}")
    converted = cast(held, np.dtype(wanted.dtype))
    if converted.dtype != FLOAT and not np.array_equal(converted.value, held.value):
        raise TypeError(f"{label} does not fit its dtype, {wanted.dtype}")
    return converted


def uses_only(roots: Sequence[Node], leaves: Collection[Node]) -> bool:
    """Whether these are all the variables. Within a step of a loop there are others."""
    return all(x in leaves for x in in_order(roots) if x.op is VARIABLE)


class Evaluation:
    """Computes expressions from values of others. Random variables on the way are drawn."""

    def __init__(self, inputs: Sequence[Expression], outputs: Sequence[Expression]) -> None:
        self.inputs = list(inputs)
        self.outputs = list(outputs)
        given = set(inputs)
        if len(given) < len(self.inputs):
            raise ValueError(f"an input is listed twice in {self.inputs}")
        self.order = walk_records(outputs, stop=given.__contains__)
        others = [record for record in self.order if record not in given]
        if missing := [x for x in others if isinstance(x, Input)]:
            raise ValueError(f"the input {missing[0]!r} is needed, and has not been given")
        self.shared = [x for x in others if isinstance(x, Source)]
        self.is_random = any(x.is_random for x in others)
        self.watched: list[Any] = []
        if not self.is_random:
            self.watched = [x for x in others if hasattr(x, "report")]
        self._graphs: dict[tuple[Node, ...], _Graph | None] = {}

    def __call__(self, values: Sequence[Any]) -> list[Array]:
        results = self._computed(values)
        count = len(self.outputs)
        for watched, value in zip(self.watched, results[count:], strict=True):
            if value.size:
                watched.report(value)
        return results[:count]

    def _computed(self, values: Sequence[Any]) -> list[Array]:
        held = [_as_value_of(x, value) for x, value in zip(self.inputs, values, strict=True)]
        if self.is_random:
            new = Substitution(dict(zip(self.inputs, map(as_expression, held), strict=True)))
            return self._drawn(new(self.outputs))
        held += [x.node for x in self.shared]
        # Floats are variables, so that one graph serves many calls. The rest may be lengths.
        leaves = tuple(variable(i, x.shape) if x.dtype == FLOAT else x for i, x in enumerate(held))
        if leaves not in self._graphs:
            recent = list(self._graphs.items())[-(_KEPT_GRAPHS - 1) :]
            self._graphs = dict([*recent, (leaves, self._graph(leaves))])
        order, roots = self._graphs[leaves] or self._ordered(held)
        return [np.array(x) for x in run(order, roots, {i: x.value for i, x in enumerate(held)})]

    def _graph(self, leaves: Sequence[Node]) -> _Graph | None:
        """Return None if the graph needs the values of its floats, as `nonzero` does."""
        try:
            return self._ordered(leaves)
        except UnsupportedError:
            return None

    def _ordered(self, leaves: Sequence[Node]) -> _Graph:
        from priory._graph.rewrite import simplify

        given: dict[Record, Node] = dict(zip([*self.inputs, *self.shared], leaves, strict=True))
        nodes = replay(self.order, lambda record, _: given.get(record))
        roots = simplify([nodes[x] for x in self.outputs])
        if not uses_only(roots, leaves):
            raise ValueError("an expression within a step of scan cannot be evaluated by itself")
        for x in self.watched:
            roots.append(nodes[x] if uses_only([nodes[x]], leaves) else constant([]))
        return in_order(roots), roots

    def _drawn(self, outputs: Sequence[Expression]) -> list[Array]:
        (output,) = outputs
        return [output.eval()]


def evaluated(expression: Expression, values: Mapping[Any, Any]) -> Array:
    """Return an expression's value, from those of some of its inputs or of their names."""
    inputs = [_named(expression, key) if isinstance(key, str) else key for key in values]
    for key in inputs:
        if not isinstance(key, Expression):
            raise TypeError(f"eval takes values for variables or their names, not for {key!r}")
    return Evaluation(inputs, [expression])(list(values.values()))[0]


def _named(expression: Expression, name: str) -> Expression:
    found = [x for x in walk_records([expression]) if isinstance(x, Expression) and x.name == name]
    if len(found) != 1:
        raise ValueError(f"{expression!r} uses {len(found)} variables named {name!r}, not one")
    return found[0]
