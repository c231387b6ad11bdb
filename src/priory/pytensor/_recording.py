"""How the public functions are made from functions of nodes, and how the rest are refused."""

from collections.abc import Callable, Sequence
from functools import wraps
from inspect import Parameter, Signature
from typing import Any, NoReturn, Protocol, cast

from priory._graph.array import Expression, Operand, Rule, apply
from priory._graph.docstrings import COMMON, described, name_of, numpydoc, signature_of
from priory._graph.errors import UnsupportedError
from priory._graph.numpy_rules import arithmetic

NO_CUSTOM_OPS = (
    "write the function with priory.pytensor.tensor, or sample a Python function of the "
    "parameters with priory.Density"
)
# The results of elementwise functions, as their docstrings give them.
SAME_SHAPE = "TensorVariable\nOf the same shape."
JOINT_SHAPE = "TensorVariable\nOf the shape to which the arguments broadcast."


class Recorded(Protocol):
    rule: Rule

    def __call__(self, *arguments: Any, **options: Any) -> Expression: ...


def recorded(rule: Rule) -> Recorded:
    """Decorate a function of nodes, so that it takes arrays and returns an expression."""

    @wraps(rule)
    def function(*arguments: Any, **options: Any) -> Expression:
        return apply(rule, *arguments, **options)

    vars(function).update(rule=rule, __signature__=signature_of(rule))
    rule.__qualname__ += ".rule"  # where pickle finds it
    return cast(Recorded, function)


def named(expression: Expression, name: str | None) -> Expression:
    return expression if name is None else expression.copy(name)


def unary(
    rule: Rule | str,
    summary: str = "",
    *,
    name: str = "",
    module: str = __name__,
    example: str = "",
) -> Callable[..., Expression]:
    """Return an elementwise function, from its rule or from the name of its ufunc.

    It passes for the function `name` of `module`, and by default has the name of the rule.
    """
    found = arithmetic.UFUNCS[rule] if isinstance(rule, str) else rule

    def function(x: "Operand", *, name: str | None = None) -> Expression:
        return named(apply(found, x), name)

    name = name or _default_name(rule)
    summary = summary or f"Return ``{name}`` of each entry."
    doc = numpydoc(summary, ["x : tensor_like", COMMON["name"]], SAME_SHAPE, example)
    return described(function, name, module, doc)


def binary(
    rule: Rule | str,
    summary: str = "",
    *,
    name: str = "",
    module: str = __name__,
    example: str = "",
) -> Callable[..., Expression]:
    """As `unary`, for a function of two arrays."""
    found = arithmetic.UFUNCS[rule] if isinstance(rule, str) else rule

    def function(a: "Operand", b: "Operand", *, name: str | None = None) -> Expression:
        return named(apply(found, a, b), name)

    name = name or _default_name(rule)
    summary = summary or f"Return ``{name}`` of each pair of entries."
    doc = numpydoc(summary, ["a, b : tensor_like", COMMON["name"]], JOINT_SHAPE, example)
    return described(function, name, module, doc)


def _default_name(rule: Rule | str) -> str:
    return rule if isinstance(rule, str) else name_of(rule)


def missing_from(module: str, way_round: str = "") -> Callable[[str], NoReturn]:
    """Return a module's ``__getattr__``, which names what it lacks."""

    def lookup(name: str) -> NoReturn:
        raise UnsupportedError(f"{module.removeprefix('priory.')}.{name}", way_round)

    return lookup


def refused(
    what: str, way_round: str, *, name: str = "", module: str = __name__, takes: Sequence[str] = ()
) -> Callable[..., NoReturn]:
    """Return a function that can be imported, and says why it cannot be used.

    Its signature shows the leading parameters that the original `takes`. Whatever it is given, it
    raises the same error.
    """

    def function(*arguments: Any, **options: Any) -> NoReturn:
        raise UnsupportedError(what, way_round)

    parameters = [Parameter(each, Parameter.POSITIONAL_OR_KEYWORD, default=None) for each in takes]
    parameters.append(Parameter("options", Parameter.VAR_KEYWORD))
    summary = f"Not supported: any call raises ``UnsupportedError``.\n\nInstead, {way_round}."
    doc = numpydoc(summary, [f"{each}\nNever read." for each in (*takes, "**options")])
    return described(function, name or what.rpartition(".")[2], module, doc, Signature(parameters))
