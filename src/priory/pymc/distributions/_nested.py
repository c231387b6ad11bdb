"""Reads the arguments of distributions that hold others, or take their length from a shape."""

from typing import Any

from priory._distributions.base import Distribution
from priory._distributions.custom import as_part
from priory.pymc._random import Lengths, RandomVariable
from priory.pymc._variable import Variable


def inner_distribution(name: str, given: Any, outer_shape: Lengths) -> Distribution:
    """Return what a `.dist()` holds. Its own size counts only where the outer one has no shape."""
    if not isinstance(given, RandomVariable):
        raise TypeError(
            f"{name} must be made by .dist(), as pm.Normal.dist(0, 1) is; got {given!r}"
        )
    if isinstance(given, Variable):
        raise ValueError(f"{name} is the model's variable {given.label}; make one by .dist()")
    return as_part(given.whole_distribution() if outer_shape is None else given.distribution)


def entries_distribution(name: str, given: Any, outer_shape: Lengths) -> Distribution:
    """As `inner_distribution`, for a vector's entries: a size of one axis only counts those."""
    is_batch = isinstance(given, RandomVariable) and given.ndim > 1
    return inner_distribution(name, given, outer_shape if is_batch else ())


def last_lengths(shape: Lengths, count: int, argument: str) -> tuple[Any, ...]:
    """Return an event's lengths, for a distribution that was not given them as `argument`."""
    if shape is None:
        raise ValueError(f"its length is not known; pass {argument}, shape, dims or observed")
    if len(shape) < count:
        raise ValueError(f"its shape needs at least {count} axes, and has {len(shape)}")
    return shape[-count:]
