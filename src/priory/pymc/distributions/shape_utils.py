"""The helpers for sizes that PyMC's users import, mostly for a `CustomDist`."""

from typing import Any

import numpy as np

from priory._graph.array import Expression
from priory.pymc._random import RandomVariable, as_lengths

__all__ = ["change_dist_size", "rv_size_is_none", "to_tuple"]


def to_tuple(shape: Any) -> tuple[Any, ...]:
    """Return a shape as a tuple.

    Parameters
    ----------
    shape : int, sequence of int, tensor_like or None
        One length, or several.

    Returns
    -------
    tuple
        An entry for each axis. None gives the empty tuple.
    """
    if shape is None:
        return ()
    is_scalar = not shape.ndim if isinstance(shape, Expression) else not np.iterable(shape)
    return (shape,) if is_scalar else tuple(shape)


def rv_size_is_none(size: Any) -> bool:
    """Return whether no size was given.

    Parameters
    ----------
    size : tuple or None
        What the function of a `CustomDist` was passed as its size.

    Returns
    -------
    bool
        False for the empty tuple, which is the size of a single event.
    """
    return size is None


def change_dist_size(dist: RandomVariable, new_size: Any, expand: bool = False) -> RandomVariable:
    """Return a new random variable of the same distribution, with another batch.

    Parameters
    ----------
    dist : random variable
        From ``.dist()`` or a model. It is left as it is.
    new_size : int or tuple of int
        The batch's shape, without the axes of one event.
    expand : bool, default False
        Whether the old batch's axes are kept, after the new ones.

    Returns
    -------
    RandomVariable
        It has no name, and is independent of `dist`.

    Examples
    --------
    >>> import priory.pymc as pm
    >>> change_dist_size(pm.Dirichlet.dist([1, 1, 1], size=2), 5, expand=True).shape
    (5, 2, 3)
    """
    if not isinstance(dist, RandomVariable):
        raise TypeError(f"dist must be a random variable, as .dist() returns; got {dist!r}")
    old_size = tuple(dist.shape)[: dist.ndim - dist.event_ndim] if expand else ()
    size = as_lengths((*to_tuple(new_size), *old_size))
    return RandomVariable(dist.kind, dist.distribution, size, is_size=True)
