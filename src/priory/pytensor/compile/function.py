"""Expressions as a function of numbers."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from priory._base.types import Array
from priory._graph.array import Expression, Operand, Source, as_expression
from priory._graph.describe import debugprint
from priory._graph.inputs import Evaluation
from priory._graph.record import walk_records
from priory.pytensor.configdefaults import config
from priory.pytensor.graph.replace import Replacements, clone_replace


class In:
    """An input of a function, with a name to call it by, or a default value.

    Parameters
    ----------
    variable : TensorVariable
    name : str, optional
        The keyword for it; by default, the variable's name.
    value : array_like, optional
        What is used when a call leaves it out.
    borrow, mutable, strict, allow_downcast : optional
        Accepted and ignored.
    """

    def __init__(
        self,
        variable: Expression,
        name: str | None = None,
        value: Any = None,
        *,
        borrow: bool | None = None,
        mutable: bool | None = None,
        strict: bool = False,
        allow_downcast: bool | None = None,
    ) -> None:
        if not isinstance(variable, Expression):
            raise TypeError(f"an input of a function must be a variable, got {variable!r}")
        self.variable = variable
        self.name = name or variable.name
        self.value = value


class Out(NamedTuple):
    """An output of a function.

    Parameters
    ----------
    variable : TensorVariable
    borrow : bool, default False
        Accepted and ignored, since every result is a new array.
    """

    variable: Expression
    borrow: bool = False


class _Seeded(Evaluation):
    rng: np.random.Generator

    def _drawn(self, outputs: Sequence[Expression]) -> list[Array]:
        from priory.pymc._simulation import simulate

        return [draws[0, ...] for draws in simulate(outputs, {}, 1, self.rng)]


class Function:
    """What `function` returns. It takes its inputs in order, or by name.

    Parameters
    ----------
    inputs : list of TensorVariable or In
        Symbolic inputs, or any variables. Other random variables are drawn anew in each call.
    outputs : tensor_like, or a list or dict of them
        A call returns their values in the same form.
    updates : dict or list of pairs, optional
        The value that each of some shared variables takes after a call.
    givens : dict or list of pairs, optional
        Expressions to put in the place of others.
    rng : int or numpy.random.Generator, optional
        The seed of its draws.
    no_default_updates : bool or list of SharedVariable, optional
        The shared variables whose ``default_update`` is left out; with True, all.
    """

    trust_input = False

    def __init__(
        self,
        inputs: Sequence[Expression | In],
        outputs: Any,
        updates: Replacements | None = None,
        givens: Replacements | None = None,
        rng: Any = None,
        no_default_updates: bool | Sequence[Source] | None = None,
    ) -> None:
        if not isinstance(inputs, list | tuple):
            raise TypeError(f"the inputs of a function must be a list, got {inputs!r}")
        self.inputs = [x if isinstance(x, In) else In(x) for x in inputs]
        self._keys = list(outputs) if isinstance(outputs, Mapping) else None
        self._is_single = (
            not isinstance(outputs, Mapping | list | tuple | None) or type(outputs) is Out
        )
        if self._is_single:
            listed = [outputs]
        elif self._keys:
            listed = list(outputs.values())
        else:
            listed = list(outputs or ())
        self.outputs = [as_expression(x.variable if type(x) is Out else x) for x in listed]
        changes = dict(updates or {})
        if no_default_updates is not True:
            skipped = set(no_default_updates or ())
            changes = _with_default_updates(changes, self.outputs, skipped)
        self._updated = [_as_shared(x) for x in changes]
        wanted = clone_replace([*self.outputs, *map(as_expression, changes.values())], givens)
        self._evaluation = _Seeded([x.variable for x in self.inputs], wanted)
        self._evaluation.rng = np.random.default_rng(rng)

    def unused_inputs(self) -> list[Expression]:
        """Return the inputs on which no output or update depends.

        Returns
        -------
        list of TensorVariable
        """
        used = set(self._evaluation.order)
        return [x.variable for x in self.inputs if x.variable not in used]

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        if len(arguments) > len(self.inputs):
            raise TypeError(f"the function takes {len(self.inputs)} inputs, not {len(arguments)}")
        later = self.inputs[len(arguments) :]
        values = [named.pop(x.name or "", x.value) for x in later]
        if named:
            raise TypeError(f"the input {next(iter(named))!r} is unknown, or is given twice")
        for x, value in zip(later, values, strict=True):
            if value is None:
                raise TypeError(f"the function needs a value for its input {x.variable!r}")
        results = self._evaluation([*arguments, *values])
        results, changes = results[: len(self.outputs)], results[len(self.outputs) :]
        for source, value in zip(self._updated, changes, strict=True):
            source.set_value(value)
        if self._keys is not None:
            return dict(zip(self._keys, results, strict=True))
        return results[0] if self._is_single else results

    def dprint(self, **options: Any) -> Any:
        """Print how the outputs are computed, as trees.

        Parameters
        ----------
        **options
            Those of ``pytensor.dprint``.

        Returns
        -------
        str or None
            The text, with ``file="str"``.
        """
        return debugprint(self, **options)


def _with_default_updates(
    changes: dict[Expression, Operand], outputs: Sequence[Expression], skipped: set[Source]
) -> dict[Expression, Operand]:
    """Add the `default_update` of each shared variable that is used."""
    while True:
        used = walk_records([*outputs, *map(as_expression, changes.values())])
        shared = [
            x for x in used if isinstance(x, Source) and x not in changes and x not in skipped
        ]
        more = {x: x.default_update for x in shared if x.default_update is not None}
        if not more:
            return changes
        changes = {**changes, **more}  # type: ignore[dict-item]


def _as_shared(x: Any) -> Source:
    if not isinstance(x, Source):
        raise TypeError(f"only a shared variable can be updated, not {x!r}")
    return x


def function(
    inputs: Sequence[Expression | In],
    outputs: Operand | Mapping[str, Operand] | None = None,
    mode: Any = None,
    updates: Replacements | None = None,
    givens: Replacements | None = None,
    no_default_updates: bool | Sequence[Source] | None = None,
    accept_inplace: bool = False,
    name: str | None = None,
    rebuild_strict: bool = True,
    allow_input_downcast: bool | None = None,
    profile: Any = None,
    on_unused_input: str | None = None,
    trust_input: bool = False,
) -> Function:
    """Return a function from values of the `inputs` to those of the `outputs`.

    It runs the graph with NumPy, so there is nothing to compile.

    Parameters
    ----------
    inputs : list of TensorVariable or In
        Symbolic inputs, or any variables. Other random variables are drawn anew in each call.
    outputs : tensor_like, or a list or dict of them, optional
        A call returns their values in the same form.
    mode : object, optional
        Accepted and ignored.
    updates : dict or list of pairs, optional
        The value that each of some shared variables takes after a call.
    givens : dict or list of pairs, optional
        Expressions to put in the place of others.
    no_default_updates : bool or list of SharedVariable, optional
        The shared variables whose ``default_update`` is left out; with True, all.
    accept_inplace, name, rebuild_strict, allow_input_downcast, profile : optional
        Accepted and ignored.
    on_unused_input : {"raise", "warn", "ignore"}, optional
        What to do if an input is not needed. The default is ``config.on_unused_input``, which
        starts as "raise".
    trust_input : bool, default False
        Accepted and ignored.

    Returns
    -------
    Function

    Examples
    --------
    >>> from priory import pytensor
    >>> import priory.pytensor.tensor as pt
    >>> x, y = pt.vector("x"), pt.scalar("y")
    >>> scaled = pytensor.function([x, y], x * y)
    >>> scaled([1, 2], y=10)
    array([10., 20.])
    """
    made = Function(inputs, outputs, updates, givens, no_default_updates=no_default_updates)
    check_inputs_are_used(made, on_unused_input)
    return made


def check_inputs_are_used(made: Function, on_unused_input: str | None) -> None:
    """Raise ``ValueError``, or warn, if a function has an input that it does not need.

    Parameters
    ----------
    made : Function
    on_unused_input : {"raise", "warn", "ignore"} or None
        With None, ``config.on_unused_input`` decides.
    """
    action = on_unused_input or config.on_unused_input
    if action != "ignore" and (unused := made.unused_inputs()):
        message = f"the outputs do not use the input {unused[0]!r}; pass on_unused_input='ignore'"
        if action != "warn":
            raise ValueError(message)
        warnings.warn(message, stacklevel=3)
