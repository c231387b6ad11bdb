"""What one would write by hand: Metropolis in NumPy and numba, and the Laplace recipe in NumPy."""

import math

import numba
import numpy as np

BEST_WIDTH = 0.055  # for the normal model on 1,000 observations


def numpy_metropolis(data, steps, rng):
    def log_posterior(mean, std):
        if std <= 0:
            return -math.inf
        residuals = data - mean
        misfit = residuals @ residuals / std**2 + ((mean - 1) ** 2 + (std - 1) ** 2) / 4
        return -len(data) * math.log(std) - 0.5 * misfit

    draws, x = np.empty((steps, 2)), np.array([data.mean(), data.std()])
    current = log_posterior(*x)
    for step in range(steps):
        candidate = x + BEST_WIDTH * rng.standard_normal(2)
        value = log_posterior(*candidate)
        if math.log(rng.random()) < value - current:
            x, current = candidate, value
        draws[step] = x
    return draws


@numba.njit
def _log_posterior(mean, std, n, centre, squares):
    if std <= 0:
        return -math.inf
    misfit = (squares + n * (centre - mean) ** 2) / std**2 + ((mean - 1) ** 2 + (std - 1) ** 2) / 4
    return -n * math.log(std) - 0.5 * misfit


@numba.njit
def _numba_walk(draws, n, centre, squares, rng):
    mean, std = centre, math.sqrt(squares / n)
    current = _log_posterior(mean, std, n, centre, squares)
    for step in range(len(draws)):
        new_mean = mean + BEST_WIDTH * rng.standard_normal()
        new_std = std + BEST_WIDTH * rng.standard_normal()
        value = _log_posterior(new_mean, new_std, n, centre, squares)
        if math.log(rng.random()) < value - current:
            mean, std, current = new_mean, new_std, value
        draws[step, 0], draws[step, 1] = mean, std


def numba_metropolis(data, steps, rng):
    """On sufficient statistics, as ours is."""
    draws = np.empty((steps, 2))
    _numba_walk(draws, len(data), data.mean(), len(data) * data.var(), rng)
    return draws


def _gradient(w, X, y, share, on=None):
    first, second = w[:15].reshape(5, 3), w[16:]
    sums = X @ first.T
    on = sums > 0 if on is None else on
    hidden = sums * on
    logits = hidden @ second + w[15]
    errors = y - 1 / (1 + np.exp(-logits))
    by_first = (errors[:, None] * second * on).T @ X
    return np.concatenate([by_first.ravel(), [errors.sum()], errors @ hidden]) - share * w, logits


def numpy_laplace_recipe(X, y, X_test, rng):
    """Ascent, the Hessian by differences, and 1,000 draws through the 2-5-1 network."""
    X, X_test = (np.column_stack([np.ones(len(rows)), rows]) for rows in (X, X_test))
    w, history = rng.normal(0, math.sqrt(0.1), 21), []
    for _ in range(500):
        order = rng.permutation(len(y))
        X_epoch, y_epoch = X[order], y[order]
        for start in range(0, len(y), 250):
            labels = y_epoch[start : start + 250]
            w += 1e-3 * _gradient(w, X_epoch[start : start + 250], labels, len(labels) / len(y))[0]
        logits = np.maximum(X @ w[:15].reshape(5, 3).T, 0) @ w[16:] + w[15]
        history.append(y @ logits - np.logaddexp(0, logits).sum() - w @ w / 2)
    on = X @ w[:15].reshape(5, 3).T > 0
    sides = [[_gradient(w + h, X, y, 1, on)[0] for h in s * np.eye(21)] for s in (1e-5, -1e-5)]
    draws = draws_from_layer_blocks(w, np.subtract(*sides) / 2e-5, rng)
    probabilities = np.empty((1000, len(X_test)))
    for draw, out in zip(draws, probabilities, strict=True):
        hidden = np.maximum(draw[:15].reshape(5, 3) @ X_test.T, 0)
        out[:] = 1 / (1 + np.exp(-(draw[16:] @ hidden + draw[15])))
    return history[-1], probabilities


def draws_from_layer_blocks(mode, hessian, rng):
    curvature = -(hessian + hessian.T) / 2
    curvature[:15, 15:] = curvature[15:, :15] = 0
    return mode + rng.standard_normal((1000, 21)) @ np.linalg.inv(np.linalg.cholesky(curvature))
