"""A loop that carries states from step to step.

Only what depends on the states stays inside the loop. The rest of a step is computed for all steps
at once, before it or after it, and a step that is linear in its one state is no loop at all.
"""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from priory._base.types import Array
from priory._graph import interpret
from priory._graph.gradient import pull_back
from priory._graph.node import (
    FLOAT,
    VARIABLE,
    DType,
    Node,
    Operation,
    Sample,
    Shape,
    constant,
    dependents,
    in_order,
    placeholder,
    replace,
    variable,
)
from priory._graph.ops import elementwise as el
from priory._graph.ops.linalg import matmul
from priory._graph.ops.movement import (
    all_batched,
    along,
    batch_size,
    broadcast,
    concatenate,
    flatten,
    move_axis,
    reshape,
)
from priory._graph.ops.recurrence import coupled_recurrence, recurrence
from priory._graph.vectorize import vectorize

if TYPE_CHECKING:
    from priory._graph.lower.code import Code
    from priory._graph.lower.places import Place

_FEW_STATES = 6  # entries in all states, up to which a step's whole Jacobian is cheap


class State(NamedTuple):
    """One of the arrays of floats that a loop carries."""

    previous: Node  # a placeholder for its value before a step
    following: Node  # its value after the step
    initial: Node


def scan(
    states: Sequence[State],
    sequences: Mapping[Node, Node],
    outputs: Sequence[Node],
    length: int,
    reverse: bool = False,
) -> list[Node]:
    """Return each output of a step, for every step along a first axis.

    `sequences` maps a placeholder for one step's entry to the array of them all. With `reverse`,
    the steps run from the last entry to the first, and the outputs keep the entries' order.
    """
    states = [
        State(previous, *(broadcast(el.cast(x, FLOAT), previous.shape) for x in values))
        for previous, *values in states
    ]
    before, after = (slice(1, None), slice(-1)) if reverse else (slice(-1), slice(1, None))
    known = dict(sequences)
    for state, history in zip(states, _histories(states, sequences, length, reverse), strict=True):
        known[state.previous] = along(history, 0, before)
        if state.following.inputs:
            known[state.following] = along(history, 0, after)
    return vectorize(outputs, known, length)


def _histories(
    states: Sequence[State], sequences: Mapping[Node, Node], length: int, reverse: bool
) -> list[Node]:
    """Return each state's `length + 1` values; the initial one is last if `reverse`."""
    if not states:
        return []
    body = [state.following for state in states]
    order = in_order(body)
    carried = dependents(order, [state.previous for state in states])
    if len(states) == 1 and (linear := _as_linear(states[0], order, carried)) is not None:
        a, b = (broadcast(x, states[0].previous.shape) for x in linear)
        is_fixed = a not in dependents(in_order([a]), sequences)
        a_steps, b_steps = vectorize([a, b], sequences, length)
        first = reshape(states[0].initial, (1, *b.shape))
        if not is_fixed:
            unused = broadcast(constant(0.0), first.shape)
            a = concatenate([a_steps, unused] if reverse else [unused, a_steps])
        b = concatenate([b_steps, first] if reverse else [first, b_steps])
        return [recurrence(a, b, 0, reverse)]

    used = [below for node in order if node in carried for below in node.inputs]
    outside = [x for x in dict.fromkeys(used + body) if x not in carried and not x.is_constant]
    varying = dependents(order, sequences)
    entries = [x for x in outside if x in varying]
    fixed = [x for x in outside if x not in varying]
    arguments = [*(state.previous for state in states), *entries, *fixed]
    inner = {x: variable(index, x.shape, x.dtype) for index, x in enumerate(arguments)}
    inputs = (*(state.initial for state in states), *vectorize(entries, sequences, length), *fixed)
    node = SCAN.make(inputs, tuple(replace(body, inner)), len(entries), length, reverse)
    return _split_history(node, [state.previous.shape for state in states])


def _as_linear(state: State, order: Sequence[Node], carried: set[Node]) -> tuple[Node, Node] | None:
    """Return the a and b with which a step is a * state + b, entry by entry."""
    one, zero = constant(1.0), constant(0.0)
    forms = {state.previous: (one, zero)}
    for node in order:
        if node not in carried or node is state.previous:
            continue
        is_carried = [x in carried for x in node.inputs]
        slopes, offsets = zip(*(forms.get(x, (zero, x)) for x in node.inputs), strict=True)
        if node.op in (el.add, el.subtract, el.negative):
            forms[node] = node.with_inputs(slopes), node.with_inputs(offsets)
        elif node.op is el.where and not is_carried[0]:
            forms[node] = el.where(node.inputs[0], *slopes[1:]), node.with_inputs(offsets)
        elif node.op in (el.divide, el.tanh_slope) and not is_carried[1]:
            slope = node.with_inputs([slopes[0], node.inputs[1]])
            offset = node.with_inputs([offsets[0], node.inputs[1]])
            forms[node] = slope, offset
        elif node.op in (el.multiply, el.times) and not all(is_carried):
            own = is_carried.index(True)
            factor = node.inputs[1 - own]
            forms[node] = el.times(slopes[own], factor), el.times(offsets[own], factor)
        else:
            return None
    return forms.get(state.following, (zero, state.following))


def _linear_histories(
    states: Sequence[State],
    offsets: Sequence[Node],
    sequences: Mapping[Node, Node],
    length: int,
    reverse: bool,
) -> list[Node]:
    """As `_histories`, for a step that is linear in the states, and then adds each one's offset.

    In a small step, starting the operations would take most of the time. There the matrices of all
    steps are found at once, by putting the identity through the step.
    """
    shapes = [state.previous.shape for state in states]
    body = [s.following for s in states]
    size = sum(map(math.prod, shapes))
    if not 1 < size <= _FEW_STATES or any(x.size > _FEW_STATES**2 for x in _within_step(states)):
        entries = {placeholder(offset.shape[1:]): offset for offset in offsets}
        states = [
            s._replace(following=s.following + x) for s, x in zip(states, entries, strict=True)
        ]
        return _histories(states, {**sequences, **entries}, length, reverse)

    units = _split_history(constant(np.eye(size)), shapes)
    images = vectorize(body, {s.previous: x for s, x in zip(states, units, strict=True)}, size)
    matrix = concatenate([flatten(move_axis(image, 0, -1)) for image in images])
    (a,) = vectorize([matrix], sequences, length)
    b = concatenate([reshape(offset, (length, offset.size // length)) for offset in offsets], 1)
    first = reshape(concatenate([flatten(state.initial) for state in states]), (1, size))
    unused = broadcast(constant(0.0), (1, size * size))
    a = concatenate([a, unused] if reverse else [unused, a])
    b = concatenate([b, first] if reverse else [first, b])
    return _split_history(coupled_recurrence(a, b, reverse), shapes)


def _within_step(states: Sequence[State]) -> set[Node]:
    order = in_order(state.following for state in states)
    return dependents(order, [state.previous for state in states])


def _split_history(history: Node, shapes: Sequence[Shape]) -> list[Node]:
    parts = []
    start = 0
    for shape in shapes:
        columns = along(history, 1, slice(start, start + math.prod(shape)))
        parts.append(reshape(columns, (history.shape[0], *shape)))
        start += math.prod(shape)
    return parts


class _Scan(Operation):
    """Its inputs are the initial states, the sequences and the arrays that every step shares.

    The parameters are the next states, the number of sequences, the number of steps, and whether
    they run in reverse. The next states are graphs of their own, in which the variable named `i`
    stands for input `i`. The result has a row of all the states, flattened, for each moment.
    """

    def infer(self, inputs: tuple[Node, ...], *params: Any) -> tuple[Shape, DType]:
        body, _, length, _ = params
        return (length + 1, sum(state.size for state in body)), FLOAT

    def twin(self, node: Node, *arrays: Array) -> Array:
        body, n_sequences, length, reverse = node.params
        order = in_order(body)
        values = dict(enumerate(arrays))
        rows = [np.concatenate([x.ravel() for x in arrays[: len(body)]])]
        for step in reversed(range(length)) if reverse else range(length):
            for index in range(len(body), len(body) + n_sequences):
                values[index] = arrays[index][step]
            following = interpret.run(order, body, values)  # type: ignore[arg-type]
            values.update(enumerate(following))
            rows.append(np.concatenate([x.ravel() for x in following]))
        return np.array(rows[::-1] if reverse else rows)

    def arguments(self, node: Node) -> list[Node]:
        """Return the variable that stands for each input within a step."""
        body, n_sequences = node.params[:2]
        dtypes = {x.params[0]: x.dtype for x in in_order(body) if x.op is VARIABLE}
        sequences = range(len(body), len(body) + n_sequences)
        return [
            variable(
                index, x.shape[1:] if index in sequences else x.shape, dtypes.get(index, FLOAT)
            )
            for index, x in enumerate(node.inputs)
        ]

    def _opened(self, node: Node) -> tuple[list[Node], list[Node]]:
        """Return new placeholders for the inputs, and the next states in terms of them."""
        inner = self.arguments(node)
        fresh = [placeholder(x.shape, x.dtype) for x in inner]
        return fresh, replace(node.params[0], dict(zip(inner, fresh, strict=True)))

    def gradient(self, node: Node, adjoint: Node, wanted: Sequence[bool]) -> list[Node | None]:
        """Carry the states' adjoints back in a second loop, then pull back all steps at once.

        This is backpropagation through time (Werbos, 1990).
        """
        _, n_sequences, length, reverse = node.params
        arguments, body = self._opened(node)
        n_states = len(body)
        shapes = [state.shape for state in body]
        n_stepped = n_states + n_sequences
        before, after = (slice(1, None), slice(-1)) if reverse else (slice(-1), slice(1, None))
        first, last = (-1, 0) if reverse else (0, -1)
        histories = [along(x, 0, before) for x in _split_history(node, shapes)]
        values = [*histories, *node.inputs[n_states:]]
        seeds = _split_history(adjoint, shapes)

        later = [placeholder(shape) for shape in shapes]
        pulled = pull_back(list(zip(body, later, strict=True)), arguments[:n_states])
        pulled = replace(pulled, dict(zip(arguments[n_stepped:], values[n_stepped:], strict=True)))
        states = list(map(State, later, pulled, [along(seed, 0, last) for seed in seeds]))
        sequences = dict(zip(arguments[:n_stepped], values, strict=False))
        entering = [along(seed, 0, before) for seed in seeds]
        adjoints = _linear_histories(states, entering, sequences, length, not reverse)

        wholes = [placeholder(x.shape, x.dtype) for x in values[:n_stepped]] + arguments[n_stepped:]
        steps = vectorize(body, dict(zip(arguments[:n_stepped], wholes, strict=False)), length)
        pairs = [(step, along(x, 0, after)) for step, x in zip(steps, adjoints, strict=True)]
        others = replace(
            pull_back(pairs, wholes[n_states:]), dict(zip(wholes, values, strict=True))
        )
        return [*(along(x, 0, first) for x in adjoints), *others]

    def batch(self, node: Node, inputs: Sequence[Node], is_batched: Sequence[bool]) -> Node:
        _, n_sequences, length, reverse = node.params
        arguments, body = self._opened(node)
        size = batch_size(inputs, is_batched)
        n_states = len(body)
        inputs = [*all_batched(inputs, is_batched)[:n_states], *inputs[n_states:]]
        batches = {}
        shared = {}
        sequences = {}
        for index, (argument, x) in enumerate(zip(arguments, inputs, strict=True)):
            has_axis = index < n_states or is_batched[index]
            if has_axis:
                batches[argument] = placeholder((size, *argument.shape), x.dtype)
                argument = batches[argument]
            if index >= n_states + n_sequences:
                shared[argument] = x
            elif index >= n_states:
                sequences[argument] = move_axis(x, 0, 1) if has_axis else x
        body = replace(vectorize(body, batches, size), shared)
        states = [State(batches[arguments[i]], body[i], inputs[i]) for i in range(n_states)]
        histories = _histories(states, sequences, length, reverse)
        flat = [reshape(x, (length + 1, size, x.size // ((length + 1) * size))) for x in histories]
        return move_axis(concatenate(flat, 2), 1, 0)

    def lane(self, node: Node) -> int:
        """Scalar states each get a contiguous history; a larger one is contiguous at each step."""
        return 0 if all(state.size == 1 for state in node.params[0]) else 1

    def emit(self, code: "Code", node: Node, out: "Place", *inputs: "Place") -> None:
        body, n_sequences, length, reverse = node.params
        n_states = len(body)
        direction = -1 if reverse else 1
        start = length if reverse else 0
        previous = []
        following = []
        column = 0
        for state, initial in zip(body, inputs, strict=False):
            columns = out.sliced((range(length + 1), range(column, column + state.size)), out.shape)
            code.copy(columns.at(start).flat_as(state.shape), initial)
            previous.append(columns.stepping(start, direction).flat_as(state.shape))
            following.append(columns.stepping(start + direction, direction).flat_as(state.shape))
            column += state.size
        sequences = inputs[n_states : n_states + n_sequences]
        entries = [x.stepping(length - 1 if reverse else 0, direction) for x in sequences]
        places = [*previous, *entries, *inputs[n_states + n_sequences :]]
        code.loop(length, dict(zip(self.arguments(node), places, strict=True)), body, following)


def _sample_loop(reverse: bool, start: Node, entries: Node, weights: Node) -> Node:
    vector, number, entry = placeholder(start.shape), placeholder(()), placeholder(())
    states = [
        State(vector, el.tanh(matmul(weights, vector) + el.exp(entry) * number), start),
        State(number, el.sin(number * entry + along(vector, 0, 0)), constant(0.5)),
    ]
    output = states[0].following * number
    return scan(states, {entry: entries}, [output], entries.size, reverse)[0]


SCAN = _Scan("scan")
SCAN.samples = [
    Sample(lambda *x, reverse=reverse: _sample_loop(reverse, *x), ((3,), (7,), (3, 3)), (-1, 1))
    for reverse in (False, True)
]
