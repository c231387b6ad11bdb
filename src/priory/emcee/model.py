"""What a move is given to work with."""

from collections.abc import Callable
from typing import Any, NamedTuple

from numpy.random import RandomState

__all__ = ["Model"]


class Model(NamedTuple):
    """The sampler, as a move sees it.

    Parameters
    ----------
    log_prob_fn : callable
        The user's function of one position, with its arguments bound.
    compute_log_prob_fn : callable
        From positions of shape (count, ndim) to their log probabilities and their blobs.
    map_fn : callable
        The `map` of the pool, or Python's.
    random : numpy.random.RandomState
        The sampler's own, from which a move should take all its random numbers.
    """

    log_prob_fn: Callable[..., Any]
    compute_log_prob_fn: Callable[[Any], tuple[Any, Any]]
    map_fn: Callable[..., Any]
    random: RandomState
