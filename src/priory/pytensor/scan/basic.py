"""PyTensor's loop."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from priory._graph.array import Expression, apply, as_expression
from priory._graph.errors import UnsupportedError
from priory._graph.record import Record, walk_records
from priory.pytensor.scan import _loop
from priory.pytensor.scan._drawn import stacked, unrolled
from priory.pytensor.scan._loop import Carried, Loop
from priory.pytensor.scan.utils import until


class _Recurrent(NamedTuple):
    """An entry of `outputs_info`."""

    initial: tuple[Expression, ...]  # the oldest first
    taps: list[int]


def _listed(value: Any) -> list[Any]:
    if value is None:
        return []
    return list(value) if isinstance(value, list | tuple) else [value]


def _tapped(sequence: Any, is_backwards: bool) -> list[Expression]:
    given = sequence if isinstance(sequence, Mapping) else {"input": sequence}
    taps = _listed(given.get("taps")) or [0]
    return [apply(_loop.tapped, given["input"], tap, taps, is_backwards) for tap in taps]


def _recurrent(info: Any) -> _Recurrent | None:
    given = info if isinstance(info, Mapping) else {"initial": info}
    if unknown := given.keys() - {"initial", "taps", "inplace"}:
        raise ValueError(f"outputs_info takes the keys 'initial' and 'taps', not {unknown}")
    taps = _listed(given.get("taps"))
    if given.get("initial") is None:
        if taps:
            raise ValueError(f"an output with the taps {taps} needs an 'initial' value")
        return None
    initial = as_expression(given["initial"])
    if taps in ([], [-1]):
        return _Recurrent((initial,), [-1])
    if max(taps) >= 0 or len(set(taps)) < len(taps):
        raise ValueError(f"the taps of an output must be negative and distinct, got {taps}")
    return _Recurrent(tuple(initial[lag] for lag in range(-min(taps))), taps)


def _parsed(
    returned: Any, infos: Sequence[_Recurrent | None]
) -> tuple[list[Expression], Expression | None]:
    """Return a step's outputs, and the condition that ends the loop."""
    outputs: list[Expression] = []
    condition = None
    for part in _listed(returned):
        if isinstance(part, until):
            condition = part.condition
        elif isinstance(part, Mapping) or (isinstance(part, list) and _are_pairs(part)):
            if part:
                raise UnsupportedError(
                    "updating a shared variable in a step of scan", "carry it in outputs_info"
                )
        else:
            outputs += map(as_expression, _listed(part))
    if infos and len(infos) != len(outputs):
        raise ValueError(
            f"a step of scan returns {len(outputs)} outputs, and outputs_info has {len(infos)}; "
            "put None there for an output that is not carried"
        )
    return outputs, condition


def _are_pairs(parts: list[Any]) -> bool:
    return all(isinstance(part, tuple) for part in parts)


def _nameless_draws(outputs: Sequence[Expression], arguments: Sequence[Any]) -> list[Record]:
    given = {x for x in arguments if isinstance(x, Record)}
    order = walk_records(outputs, stop=lambda x: x in given or hasattr(x, "declaration"))
    return [x for x in order if x.is_random and x not in given and not hasattr(x, "declaration")]


def _recorded(
    fn: Callable[..., Any],
    sequences: Sequence[Expression],
    infos: Sequence[_Recurrent | None],
    shared: Sequence[Any],
    n_steps: Expression,
) -> tuple[Loop, Expression | None, list[Record]]:
    """Return the loop, the condition that ends it, and the random variables of its step."""
    entries = tuple(apply(_loop.entry_of, x, os.urandom(16)) for x in sequences)
    recurrent = {place: info for place, info in enumerate(infos) if info}
    dtypes = {place: info.initial[0].dtype for place, info in recurrent.items()}
    while True:  # until each state's dtype holds what the step gives it
        carried = []
        arguments = list(entries)
        for place, (initial, taps) in recurrent.items():
            dtype = dtypes[place].name
            before = tuple(apply(_loop.state_like, x, dtype, os.urandom(16)) for x in initial)
            carried.append(Carried(place, before, initial))
            arguments += [before[tap] for tap in taps]
        outputs, condition = _parsed(fn(*arguments, *shared), infos)
        wider = {
            place: np.promote_types(old, outputs[place].dtype) for place, old in dtypes.items()
        }
        if wider == dtypes:
            break
        dtypes = wider
    for place, output in enumerate(outputs):
        if output.dtype != dtypes.get(place, output.dtype):
            outputs[place] = output.astype(dtypes[place])

    # A variable from outside the step is the same in a second call. One of its own is not.
    if draws := _nameless_draws(outputs, [*arguments, *shared]):
        again = set(walk_records(_parsed(fn(*arguments, *shared), infos)[0]))
        draws = [x for x in draws if x not in again]
    return (
        Loop(tuple(outputs), tuple(carried), entries, tuple(sequences), n_steps),
        condition,
        draws,
    )


def _histories(loop: Loop, condition: Expression | None, draws: list[Record]) -> list[Expression]:
    if draws and condition is not None:
        raise UnsupportedError("until in a scan that draws", "take n_steps, and cut the result")
    if draws:
        return [*unrolled(loop, draws)]
    outputs = [loop.history(x) for x in loop.outputs]
    if condition is None:
        return outputs
    has_ended = loop.history(condition)
    return [apply(_loop.up_to_first, x, has_ended) for x in outputs]


def _turn_by_turn(
    fn: Callable[..., Any],
    sequences: Sequence[Expression],
    infos: Sequence[_Recurrent | None],
    shared: Sequence[Any],
    n_steps: Expression,
) -> list[Expression]:
    """Call the step for each turn, since it needs the numbers of its data, as ``x[:t]`` does."""
    past = {place: (list(info.initial), info.taps) for place, info in enumerate(infos) if info}
    turns, conditions = [], []
    for turn in range(int(n_steps.eval())):
        earlier = [values[tap] for values, taps in past.values() for tap in taps]
        outputs, condition = _parsed(fn(*(x[turn] for x in sequences), *earlier, *shared), infos)
        for place, (values, _) in past.items():
            values.append(outputs[place])
        turns.append(outputs)
        if condition is not None:
            conditions.append(condition)
    histories = [apply(stacked, steps, n_steps) for steps in zip(*turns, strict=True)]
    return [apply(_loop.up_to_first, x, conditions) for x in histories] if conditions else histories


def scan(
    fn: Callable[..., Any],
    sequences: Any = None,
    outputs_info: Any = None,
    non_sequences: Any = None,
    n_steps: Any = None,
    truncate_gradient: int = -1,
    go_backwards: bool = False,
    mode: Any = None,
    name: str | None = None,
    profile: bool = False,
    allow_gc: bool | None = None,
    strict: bool = False,
    return_list: bool = False,
    return_updates: bool = True,
) -> Any:
    """Run a loop, and return each output of its step for every step.

    Parameters
    ----------
    fn : callable
        The step. It takes an entry of each sequence, the earlier values of the carried outputs, and
        the `non_sequences`, and returns its outputs, perhaps followed by an `until`. A ``.dist()``
        that it makes is drawn anew at each step.
    sequences : tensor_like, dict or list of them, optional
        Each is stepped along its first axis. A dict has ``input`` and ``taps``, the offsets of the
        entries that a step takes.
    outputs_info : tensor_like, dict, None or list of them, optional
        Each output's initial value, or None if it is not carried. A dict has ``initial`` and
        ``taps``; with a tap before -1, ``initial`` has a first axis of the earlier values.
    non_sequences : tensor_like or list of them, optional
        Passed whole to every step.
    n_steps : int or tensor_like, optional
        It must be data. By default, it is the length of the shortest sequence.
    truncate_gradient : int, default -1
        Any other value is refused, since the gradient is always exact.
    go_backwards : bool, default False
        Whether to take the sequences from their ends.
    mode, name, profile, allow_gc, strict : optional
        Accepted and ignored.
    return_list : bool, default False
        Whether even a single output comes in a list.
    return_updates : bool, default True
        Whether to return `updates` too.

    Returns
    -------
    outputs : TensorVariable or list of them
        Each with a first axis for the steps. The initial values are not among them.
    updates : dict
        Always empty, since a step cannot update a shared variable.

    Examples
    --------
    >>> from priory import pytensor
    >>> import priory.pytensor.tensor as pt
    >>> sums, _ = pytensor.scan(lambda x, total: total + x, pt.arange(4), outputs_info=0)
    >>> sums.eval()
    array([0, 1, 3, 6])
    """
    if truncate_gradient != -1:
        raise UnsupportedError("truncate_gradient", "leave it out, for the exact gradient")
    arrays = [x for sequence in _listed(sequences) for x in _tapped(sequence, go_backwards)]
    if n_steps is None and not arrays:
        raise ValueError("scan needs sequences, or n_steps")
    count = apply(_loop.count_steps, arrays, n_steps)
    infos = list(map(_recurrent, _listed(outputs_info)))
    shared = list(map(as_expression, _listed(non_sequences)))
    try:
        recorded = _recorded(fn, arrays, infos, shared, count)
    except UnsupportedError:
        outputs = _turn_by_turn(fn, arrays, infos, shared, count)
    else:
        outputs = _histories(*recorded)
    result = outputs[0] if len(outputs) == 1 and not return_list else outputs or None
    return (result, {}) if return_updates else result
