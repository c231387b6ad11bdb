"""Reads the alternative ways in which PyMC lets a parameter be given."""

from typing import TypeAlias

from priory._distributions.base import as_real
from priory._graph.array import Expression, Operand
from priory._graph.functions import sqrt

Option: TypeAlias = Operand | None


def one_of(default: Option = None, **given: Option) -> tuple[str, Expression]:
    """Return the name and value of the one alternative that was passed."""
    passed = [(name, as_real(value)) for name, value in given.items() if value is not None]
    if len(passed) == 1:
        return passed[0]
    if passed or default is None:
        raise ValueError(f"pass exactly one of {', '.join(given)}")
    return "", as_real(default)


def required(name: str, value: Option) -> Expression:
    """Return an argument that has None as its default in PyMC, and yet must be passed."""
    if value is None:
        raise ValueError(f"{name} is missing; pass it as {name}=")
    return as_real(value)


def scale_from(**given: Option) -> Expression:
    name, value = one_of(1.0, **given)
    return 1 / sqrt(value) if name in ("tau", "lam") else value


def pair_from(
    shapes: tuple[Option, Option], moments: tuple[Option, Option], names: str
) -> tuple[bool, Expression, Expression]:
    """Return whether it is the moments that were passed, and the pair that was."""
    passed = [[as_real(x) for x in pair if x is not None] for pair in (shapes, moments)]
    if sorted(map(len, passed)) != [0, 2]:
        raise ValueError(f"pass either {names}")
    first, second = passed[0] or passed[1]
    return bool(passed[1]), first, second
