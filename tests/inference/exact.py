"""Targets with exact answers, and the one check that every sampler must pass on them."""

from typing import NamedTuple

import numpy as np
from arviz_stats.base import array_stats
from scipy import stats

import priory


class Case(NamedTuple):
    target: priory.Target
    marginals: list  # a frozen scipy.stats distribution for each coordinate
    whiten: np.ndarray | None = None  # if given, the marginals are those of draws @ whiten


def gaussian(mean, scales, correlation):
    ndim = len(mean)
    matrix = correlation ** np.abs(np.subtract.outer(np.arange(ndim), np.arange(ndim)))
    whiten = np.linalg.inv(np.linalg.cholesky(matrix)).T / scales[:, None]
    target = priory.Density(
        lambda x: -0.5 * np.square((x - mean) @ whiten).sum(),
        ndim,
        lambda x: -whiten @ ((x - mean) @ whiten),
    )
    return Case(target, [stats.norm(centre) for centre in mean @ whiten], whiten)


def bounded(x):
    return np.log(x[0]) + 4 * np.log1p(-x[0]) - 0.5 * np.log(x[1] - 1) - x[1] + 2 * x[2]


def bounded_gradient(x):
    return [1 / x[0] - 4 / (1 - x[0]), -0.5 / (x[1] - 1) - 1, 2]


SCALES = np.logspace(-13, 5, 5)
CASES = {
    "correlated": gaussian(np.array([1.0, -2, 3]), np.array([1, 0.5, 3]), 0.99),
    "scales": gaussian(2 * SCALES, SCALES, 0.5),
    "bounded": Case(
        priory.Density(bounded, 3, bounded_gradient, bounds=[(0, 1), (1, None), (None, 0)]),
        [stats.beta(2, 5), stats.gamma(0.5, loc=1), stats.weibull_max(1, scale=0.5)],
    ),
    "skewed": Case(
        priory.Density(lambda x: (x - np.exp(x)).sum(), 2, lambda x: 1 - np.exp(x)),
        [stats.gumbel_l()] * 2,
    ),
    "heavy": Case(
        priory.Density(lambda x: -2 * np.log(3 + x * x).sum(), 2, lambda x: -4 * x / (3 + x * x)),
        [stats.t(3)] * 2,
    ),
}


def worst_error(draws, case, least_effective=100):
    """Return the largest error, in Monte Carlo standard errors, in a few marginal probabilities.

    It is infinite if a chain mixes too slowly, since any error would then be excused.
    """
    draws = draws if case.whiten is None else draws @ case.whiten
    errors = []
    for column, marginal in zip(np.moveaxis(draws, 2, 0), case.marginals, strict=True):
        for level in (0.05, 0.25, 0.5, 0.75, 0.95):
            errors.append(share_error(column < marginal.ppf(level), level, least_effective))
    return max(errors)


def mean_error(values, expected, least_effective, sd=None):
    """Return the error in the mean of (chains, draws) values, in Monte Carlo standard errors.

    `sd` is their true standard deviation, if it is known. The error is infinite if they are worth
    fewer than `least_effective` independent draws.
    """
    values = np.asarray(values, float)
    effective = array_stats.ess(values, method="mean") if values.std() else 0
    if not effective > least_effective:
        return np.inf
    return abs(values.mean() - expected) / (sd or values.std()) * np.sqrt(effective)


def share_error(is_true, chance, least_effective):
    """As `mean_error`, for the share of draws in which something is true."""
    return mean_error(is_true, chance, least_effective, np.sqrt(chance * (1 - chance)))
