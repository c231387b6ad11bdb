"""Shows expressions, and their values."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar
from weakref import WeakValueDictionary

import numpy as np

from priory._base.types import Array
from priory._graph.array import Expression, Operand, as_expression
from priory._graph.describe import debugprint
from priory._graph.inputs import uses_only
from priory._graph.node import Node, in_order
from priory._graph.numpy_rules.arithmetic import identity
from priory._graph.record import walk_records
from priory.pytensor._recording import missing_from, refused

__all__ = ["Print", "debugprint", "pp", "pprint", "pydotprint"]


class Printed(Expression):
    """Its input, which is shown whenever it is computed from values of inputs."""

    alive: ClassVar[WeakValueDictionary[int, "Printed"]] = WeakValueDictionary()
    printer: "Print"

    def substituted(self, new: Callable[[Any], Any]) -> Expression:
        return self.printer(new(self.arguments[0]))

    def report(self, value: Array) -> None:
        if self.printer.global_fn is not None:
            self.printer.global_fn(self.printer, value)
            return
        for name in self.printer.attrs:
            shown = getattr(value, name)
            print(self.printer.message, name, "=", shown() if callable(shown) else shown)


class Print:
    """``Print("label")(x)`` is `x`, and prints it when a function computes it.

    A sampler's compiled loop cannot print, so `pm.sample` shows its value at each kept draw, once
    the chains have ended. Nothing is printed from within a step of `scan`.

    Parameters
    ----------
    message : str, default ""
        What each line begins with.
    attrs : sequence of str, default ("__str__",)
        The attributes of the array to show, a line each. A method is called.
    global_fn : callable, optional
        Called as ``global_fn(printer, value)``, in place of printing.
    """

    def __init__(
        self,
        message: str = "",
        attrs: Sequence[str] = ("__str__",),
        global_fn: Callable[["Print", Array], None] | None = None,
    ) -> None:
        self.message = message
        self.attrs = tuple(attrs)
        self.global_fn = global_fn

    def __call__(self, x: Operand) -> Expression:
        printed = Printed(identity, (as_expression(x),))
        printed.printer = self
        Printed.alive[id(printed)] = printed
        return printed


def print_draws(
    variables: Iterable[Expression], values_of: Callable[[list[Node]], Sequence[Array]]
) -> None:
    """Show what a model's `variables` print. `values_of` gives nodes' values, draw by draw."""
    if not Printed.alive:
        return
    order = walk_records(variables)
    leaves = set(in_order(x.node for x in order if x.is_random))
    printed = [x for x in order if isinstance(x, Printed) and uses_only([x.node], leaves)]
    if not printed:
        return
    for draw in zip(*values_of([x.node for x in printed]), strict=True):
        for x, value in zip(printed, draw, strict=True):
            x.report(np.asarray(value))


def pprint(x: Operand) -> str:
    """Return the text that `debugprint` prints.

    Parameters
    ----------
    x : tensor_like

    Returns
    -------
    str
    """
    return str(debugprint(as_expression(x), file="str"))


pp = pprint
pydotprint = refused("pydotprint", "use pytensor.dprint", module=__name__, takes=["fct", "outfile"])
__getattr__ = missing_from(__name__)
