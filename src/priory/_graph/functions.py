"""Functions that take expressions, arrays or numbers, and always return an expression.

NumPy's own, such as `np.linalg.solve`, do the same when one argument is an expression.
"""

import os
from collections.abc import Callable, Sequence

from priory._graph.array import Expression, Operand, apply, as_expression, lifted
from priory._graph.node import FLOAT, Node, variable
from priory._graph.numpy_rules import aggregates, arithmetic, matrices, shapes
from priory._graph.ops import elementwise as el
from priory._graph.ops import scan as loops
from priory._graph.ops.movement import along, broadcast_shapes

Step = Callable[[tuple[Expression, ...], tuple[Expression, ...]], Sequence[Operand]]

zeros, ones, arange = lifted(shapes.zeros), lifted(shapes.ones), lifted(shapes.arange)
zeros_like, ones_like = map(lifted, (shapes.zeros_like, shapes.ones_like))
where, maximum, minimum = lifted(arithmetic.where), lifted(el.maximum), lifted(el.minimum)
square, sqrt, floor = lifted(arithmetic.square), lifted(el.sqrt), lifted(arithmetic.floor)
exp, expm1, log, log1p = map(lifted, (el.exp, el.expm1, el.log, el.log1p))
arctan, arctan2, sigmoid, softplus = map(lifted, (el.arctan, el.arctan2, el.sigmoid, el.softplus))
erf, log_ndtr, gammaln = map(lifted, (el.erf, el.log_ndtr, el.gammaln))
times = lifted(el.times)  # a product in which zero times anything is zero


def logsumexp(x: Operand, axis: shapes.Axes | None = None, keepdims: bool = False) -> Expression:
    """Return ``log(sum(exp(x), axis))``, without overflow."""
    return apply(aggregates.logsumexp, x, axis, keepdims)


def softmax(x: Operand, axis: shapes.Axes | None = None) -> Expression:
    """Return `exp(x)`, scaled to add up to 1 along `axis`; by default, over all entries."""
    return apply(aggregates.softmax, x, axis)


def log_softmax(x: Operand, axis: shapes.Axes | None = None) -> Expression:
    """Return the log of `softmax`, exact in the tails."""
    return apply(aggregates.log_softmax, x, axis)


def solve_triangular(a: Operand, b: Operand, lower: bool = False) -> Expression:
    """Return the x for which ``a @ x == b``, reading only the upper or `lower` triangle of `a`."""
    return apply(matrices.solve_triangular, a, b, lower)


def scan(
    step: Step,
    initial: Sequence[Operand],
    sequences: Sequence[Operand] = (),
    *,
    length: int | None = None,
) -> tuple[Expression, ...]:
    """Run a loop that carries states, and return each state's value after each step.

    Parameters
    ----------
    step : callable
        ``step(states, entries)`` takes two tuples, and returns the tuple of the next states. It is
        called once, and may use any other expression.
    initial : tuple of array_like
        The states before the first step. They are floats, and keep their shapes.
    sequences : tuple of array_like
        Each step is given one entry of each, along the first axis.
    length : int, optional
        The number of steps; by default the length that the sequences share.

    Returns
    -------
    tuple of expressions, each of shape (length, *state.shape)

    Examples
    --------
    >>> (sums,) = scan(lambda states, entries: (states[0] + entries[0],), (0,), ([1, 2, 3],))
    >>> sums.eval()
    array([1., 3., 6.])
    """
    for name, value in (("initial", initial), ("sequences", sequences)):
        if not isinstance(value, tuple | list):
            raise TypeError(f"{name} must be a tuple of arrays, got {type(value).__name__}")
    starts = list(map(as_expression, initial))
    arrays = list(map(as_expression, sequences))
    states = tuple(apply(_state_like, x, os.urandom(16)) for x in starts)
    entries = tuple(apply(_entry_of, x, os.urandom(16)) for x in arrays)
    following = step(states, entries)
    if not isinstance(following, tuple | list) or len(following) != len(states):
        raise TypeError(f"step must return a tuple of {len(states)} states, got {following!r}")
    return tuple(
        apply(_history, which, states, following, starts, entries, arrays, length)
        for which in range(len(states))
    )


def _state_like(initial: Node, key: bytes) -> Node:
    """The key tells this loop's variables from those of any loop around it, in any process."""
    return variable(key, initial.shape, FLOAT)


def _entry_of(sequence: Node, key: bytes) -> Node:
    if not sequence.ndim:
        raise ValueError("a sequence of scan must have an axis")
    return variable(key, sequence.shape[1:], sequence.dtype)


def _n_steps(sequences: Sequence[Node], length: int | None) -> int:
    lengths = sorted({x.shape[0] for x in sequences})
    if length is None:
        if len(lengths) != 1:
            raise ValueError(f"scan needs length=, or sequences of one length; they have {lengths}")
        return lengths[0]
    if not 0 <= length <= min(lengths, default=length):
        raise ValueError(f"scan cannot take {length} steps over sequences of lengths {lengths}")
    return length


def _history(
    which: int,
    previous: Sequence[Node],
    following: Sequence[Node],
    initial: Sequence[Node],
    entries: Sequence[Node],
    sequences: Sequence[Node],
    length: int | None,
) -> Node:
    n_steps = _n_steps(sequences, length)
    states = []
    for before, after, start in zip(previous, following, initial, strict=True):
        if broadcast_shapes(before.shape, after.shape) != before.shape:
            raise ValueError(f"a step of scan turns a state of {before.shape} into {after.shape}")
        states.append(loops.State(before, shapes.full(before.shape, after, FLOAT), start))
    if n_steps == 0:
        return shapes.zeros((0, *previous[which].shape))
    taken = {x: along(xs, 0, slice(n_steps)) for x, xs in zip(entries, sequences, strict=True)}
    return loops.scan(states, taken, [states[which].following], n_steps)[0]
