"""How the public functions are made from functions of nodes, and how the rest are refused."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, NoReturn, Protocol, cast

from priory._graph.array import Expression, Operand, Rule, apply
from priory._graph.errors import UnsupportedError
from priory._graph.numpy_rules import arithmetic

NO_CUSTOM_OPS = (
    "write the function with priory.pytensor.tensor, or sample a Python function of the "
    "parameters with priory.Density"
)


class Recorded(Protocol):
    rule: Rule

    def __call__(self, *arguments: Any, **options: Any) -> Expression: ...


def recorded(rule: Rule) -> Recorded:
    """Decorate a function of nodes, so that it takes arrays and returns an expression."""
    signature = inspect.signature(rule)

    @wraps(rule)
    def function(*arguments: Any, **options: Any) -> Expression:
        return apply(rule, *arguments, **options)

    plain = [x.replace(annotation=x.empty) for x in signature.parameters.values()]
    vars(function).update(rule=rule, __signature__=inspect.Signature(plain))
    rule.__qualname__ += ".rule"  # where pickle finds it
    return cast(Recorded, function)


def named(expression: Expression, name: str | None) -> Expression:
    return expression if name is None else expression.copy(name)


def unary(rule: Rule | str) -> Callable[..., Expression]:
    """Return an elementwise function, from its rule or from the name of its ufunc."""
    found = arithmetic.UFUNCS[rule] if isinstance(rule, str) else rule

    def function(x: Operand, *, name: str | None = None) -> Expression:
        return named(apply(found, x), name)

    return _described(function, found)


def binary(rule: Rule | str) -> Callable[..., Expression]:
    found = arithmetic.UFUNCS[rule] if isinstance(rule, str) else rule

    def function(a: Operand, b: Operand, *, name: str | None = None) -> Expression:
        return named(apply(found, a, b), name)

    return _described(function, found)


def _described(function: Callable[..., Expression], rule: Any) -> Callable[..., Expression]:
    function.__name__ = function.__qualname__ = getattr(rule, "__name__", None) or rule.name
    function.__doc__ = f"Return {function.__name__}, entry by entry."
    return function


def missing_from(module: str, way_round: str = "") -> Callable[[str], NoReturn]:
    """Return a module's ``__getattr__``, which names what it lacks."""

    def lookup(name: str) -> NoReturn:
        raise UnsupportedError(f"{module.removeprefix('priory.')}.{name}", way_round)

    return lookup


def refused(what: str, way_round: str) -> Callable[..., NoReturn]:
    """Return a function that can be imported, and says why it cannot be used."""

    def function(*arguments: Any, **options: Any) -> NoReturn:
        raise UnsupportedError(what, way_round)

    function.__doc__ = f"Not supported; {way_round}."
    return function
