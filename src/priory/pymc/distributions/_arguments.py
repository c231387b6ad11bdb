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
    """Return a scale, by default 1, from itself or from a precision `tau` or `lam`."""
    name, value = one_of(1.0, **given)
    return 1 / sqrt(value) if name in ("tau", "lam") else value


def pair_from(
    shapes: tuple[Option, Option], moments: tuple[Option, Option], names: str
) -> tuple[bool, Expression, Expression]:
    """Return whether it is the moments that were passed, and the pair that was."""
    given_shapes = [as_real(x) for x in shapes if x is not None]
    given_moments = [as_real(x) for x in moments if x is not None]
    if len(given_shapes) == 2 and not given_moments:
        return False, given_shapes[0], given_shapes[1]
    if len(given_moments) == 2 and not given_shapes:
        return True, given_moments[0], given_moments[1]
    raise ValueError(f"pass either {names}")
