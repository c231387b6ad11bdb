"""Expressions that a model names: deterministics and potentials."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from priory._graph.array import Expression, Operand, as_expression
from priory._graph.gaps import refuse_gaps
from priory._graph.numpy_rules.arithmetic import identity
from priory._graph.record import Record
from priory.pymc._context import current_model
from priory.pymc.printing import Printed

if TYPE_CHECKING:
    from priory.pymc._model import Model


class Named(Printed, Expression):
    """A `Deterministic` or a `Potential`, as `kind` says."""

    def __init__(self, kind: str, definition: Expression) -> None:
        super().__init__(identity, (definition,))
        self.kind, self.definition = kind, definition

    def substituted(self, new: Callable[[Any], Any]) -> Record:
        return Expression(identity, (new(self.definition),))


def _declare(kind: str, name: str, var: Operand, model: "Model | None", dims: Any) -> Expression:
    model = current_model(model, repr(name))
    model._check_name(model.name_for(name))
    named = Named(kind, as_expression(var))
    model._register(name, named, dims, f"{kind.lower()}s")
    return named


def Deterministic(
    name: str, var: Operand, model: "Model | None" = None, dims: Any = None
) -> Expression:
    """Name an expression, so that the trace records it."""
    return _declare("Deterministic", name, var, model, dims)


def Potential(
    name: str, var: Operand, model: "Model | None" = None, dims: Any = None
) -> Expression:
    """Add the sum of an expression to the log density."""
    var = as_expression(var)
    refuse_gaps(repr(name), [var])
    return _declare("Potential", name, var, model, dims)
