"""Shows expressions, and their values."""

from collections.abc import Callable, Sequence
from typing import Any

from priory._base.types import Array
from priory._graph.array import Expression, Operand, as_expression
from priory._graph.describe import debugprint
from priory._graph.numpy_rules.arithmetic import identity
from priory.pytensor._recording import missing_from, refused

__all__ = ["Print", "debugprint", "pp", "pprint", "pydotprint"]


class Printed(Expression):
    """Its input, which is shown whenever it is computed from values of inputs."""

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
    """``Print("label")(x)`` is `x`, and prints it when a function computes it. Samplers do not."""

    def __init__(
        self,
        message: str = "",
        attrs: Sequence[str] = ("__str__",),
        global_fn: Callable[["Print", Array], None] | None = None,
    ) -> None:
        self.message, self.attrs, self.global_fn = message, tuple(attrs), global_fn

    def __call__(self, x: Operand) -> Expression:
        printed = Printed(identity, (as_expression(x),))
        printed.printer = self
        return printed


def pprint(x: Operand) -> str:
    """Return the text that `debugprint` prints."""
    return str(debugprint(as_expression(x), file="str"))


pp = pprint
pydotprint = refused("pydotprint", "use pytensor.dprint")
__getattr__ = missing_from(__name__)
