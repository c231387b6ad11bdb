"""Reads the distributions that another is made from."""

from priory._distributions.base import Distribution
from priory._distributions.custom import as_part
from priory._graph.array import Expression
from priory._graph.errors import UnsupportedError
from priory.pymc._random import Lengths, RandomVariable


def component_of(argument: str, given: object, *stated: Lengths) -> Distribution:
    """Return the distribution of what `.dist()` returned.

    Its own `shape` or `size` gives way to any that is `stated` for the whole.
    """
    if not isinstance(given, RandomVariable):
        advice = "; wrap it in pm.CustomDist.dist(dist=)" if isinstance(given, Expression) else ""
        raise ValueError(
            f"{argument} must be a distribution created via the `.dist()` API, such as "
            f"pm.Normal.dist(0, 1), and is {given!r}{advice}"
        )
    if given.name is not None:
        raise ValueError(
            f"{argument} is {given!r}, which was already registered in a model; pass a "
            f"distribution with no name, such as pm.{given.kind}.dist(...)"
        )
    if getattr(given.distribution, "is_joint", False):
        raise UnsupportedError(
            f"{given!r} as a component, while its entries depend on each other,",
            "state its event with signature=",
        )
    is_resized = any(lengths is not None for lengths in stated)
    return as_part(given.distribution if is_resized else given.whole_distribution())
