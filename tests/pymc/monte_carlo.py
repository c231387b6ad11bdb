"""Holds the draws of a sampler to exact expectations."""

import numpy as np

LIMIT = 4.5  # standard errors
BATCHES = 10  # in each chain


def worst_error(values, expected):
    """Return the largest error of the means of (chains, draws, ...), in standard errors.

    Those come from batch means, and are never less than half of what independent draws would have.
    """
    values = np.asarray(values, float)
    chains, draws, *shape = values.shape
    batches = values.reshape(chains * BATCHES, draws // BATCHES, *shape).mean(axis=1)
    error = batches.std(axis=0, ddof=1) / np.sqrt(len(batches))
    error = np.maximum(error, 0.5 * values.std(axis=(0, 1)) / np.sqrt(chains * draws))
    return np.max(np.abs(batches.mean(axis=0) - expected) / (error + 1 / (chains * draws)))


def draws_of(result, name):
    """Return a variable's draws as (chains, draws, *shape)."""
    return result[name].reshape(*result.trace.draws.shape[:2], *result[name].shape[1:])


def assert_means(values, expected):
    assert worst_error(values, expected) < LIMIT
