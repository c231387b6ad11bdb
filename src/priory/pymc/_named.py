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
        self.kind = kind
        self.definition = definition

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
    """Name an expression, so that the trace records it.

    It adds nothing to the log density. Its values are computed from the draws, after sampling.

    Parameters
    ----------
    name : str
    var : tensor_like
        An expression of the model's variables and data.
    model : Model, optional
        By default, the one whose `with` block is running.
    dims : str or tuple of str, optional
        A dimension for each axis. Those that the model lacks are added.

    Returns
    -------
    tensor
        It has the value of `var`, and may be used in its place.

    Examples
    --------
    >>> import priory.pymc as pm
    >>> with pm.Model():
    ...     _ = pm.Deterministic("area", pm.Uniform("side", 1, 2) ** 2)
    ...     prior = pm.sample_prior_predictive(10, random_seed=0)
    >>> print((prior["area"] == prior["side"] ** 2).all())
    True
    """
    return _declare("Deterministic", name, var, model, dims)


def Potential(
    name: str, var: Operand, model: "Model | None" = None, dims: Any = None
) -> Expression:
    """Add the sum of an expression to the log density.

    It bears on the posterior alone. Predictive draws take no account of it, and warn of that.

    Parameters
    ----------
    name : str
    var : tensor_like
        Terms of the log density, of any shape. One of ``-inf`` rules a point out.
    model : Model, optional
        By default, the one whose `with` block is running.
    dims : str or tuple of str, optional
        A dimension for each axis. Those that the model lacks are added.

    Returns
    -------
    tensor
        It has the value of `var`.

    Examples
    --------
    >>> import priory.pymc as pm
    >>> with pm.Model() as model:
    ...     _ = pm.Potential("penalty", -abs(pm.Flat("x")))
    >>> print(model.compile_logp()({"x": 2.0}))
    -2.0
    """
    var = as_expression(var)
    refuse_gaps(repr(name), [var])
    return _declare("Potential", name, var, model, dims)
