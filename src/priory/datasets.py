"""Simulated data with a known best answer."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from priory._base.limits import check_memory
from priory._base.types import Floats, Seed
from priory._base.validation import as_count, as_generator, as_table

__all__ = ["cluster_probability", "make_clusters"]

# Class 1 is the first Gaussian; class 0 is an equal mixture of the others.
_MEANS = np.array([[-0.5, 0], [1, 2], [-3, -1], [-2, 2]])
_COVARIANCES = np.array(
    [[[1.5, 0], [0, 1]], [[2, -1], [-1, 1]], [[2, -1], [-1, 1]], [[2, 1], [1, 1]]]
)


def make_clusters(n_per_class: int = 1200, rng: Seed = None) -> tuple[Floats, NDArray[np.int64]]:
    """Return points in the plane: a cluster of class 1, hemmed in by three of class 0.

    Parameters
    ----------
    n_per_class : int
        The rows of each label.
    rng : int or Generator, optional

    Returns
    -------
    X : ndarray of shape (2 * n_per_class, 2)
    y : ndarray of shape (2 * n_per_class,)
        Labels 0 and 1, in random order.

    Examples
    --------
    >>> X, y = make_clusters(rng=0)
    >>> X.shape, int(y.sum())
    ((2400, 2), 1200)
    """
    count = as_count("n_per_class", n_per_class)
    rng = as_generator(rng)
    check_memory(200 * count, "the points", "ask for fewer")
    cluster = rng.permutation(np.concatenate([np.zeros(count, int), 1 + np.arange(count) % 3]))
    roots = np.linalg.cholesky(_COVARIANCES)[cluster]
    X = _MEANS[cluster] + np.einsum("rij,rj->ri", roots, rng.standard_normal((2 * count, 2)))
    return X, (cluster == 0).astype(np.int64)


def cluster_probability(X: ArrayLike) -> Floats:
    """Return the true probability of class 1 under `make_clusters`, which no model can beat.

    Parameters
    ----------
    X : array_like of shape (rows, 2)
        Points in the plane.

    Returns
    -------
    ndarray of shape (rows,)

    Examples
    --------
    >>> cluster_probability([[0, -1], [1, 2]]).round(1)
    array([1. , 0.1])
    """
    offsets = as_table("X", X, 2)[:, None] - _MEANS
    distances = np.einsum("rki,kij,rkj->rk", offsets, np.linalg.inv(_COVARIANCES), offsets)
    if not np.isfinite(distances).all():
        raise ValueError("X is so large that its densities overflow")
    log_shares = np.log([3, 1, 1, 1]) - 0.5 * (distances + np.log(np.linalg.det(_COVARIANCES)))
    return np.exp(log_shares[:, 0] - np.logaddexp.reduce(log_shares, axis=1))
