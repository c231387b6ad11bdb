"""Reads the distributions that another is made from."""

from priory._distributions.base import Distribution
from priory.pymc._random import RandomVariable


def component_of(argument: str, given: object) -> Distribution:
    """Return the distribution of what `.dist()` returned."""
    if not isinstance(given, RandomVariable):
        raise ValueError(
            f"{argument} must be a distribution created via the `.dist()` API, such as "
            f"pm.Normal.dist(0, 1); got {given!r}"
        )
    if given.name is not None:
        raise ValueError(
            f"{argument} is {given!r}, which was already registered in a model; pass a "
            f"distribution with no name, such as pm.{given.kind}.dist(...)"
        )
    return given.whole_distribution()
