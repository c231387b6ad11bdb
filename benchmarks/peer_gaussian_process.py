"""Gaussian process regression with a Matérn 5/2 kernel and a length scale for each column.

This is scikit-learn's ``ConstantKernel() * Matern(scales, nu=2.5) + WhiteKernel()``. Its gradient
(Rasmussen and Williams 2006, equation 5.9) is taken by matrix products, where scikit-learn builds
an array of rows × rows × columns, so that every training row of a wide table can be used.
"""

import numpy as np
from scipy import linalg, optimize
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator

ITERATIONS = 50  # of L-BFGS, from one start: the only cap on the cost
LOG_BOUNDS = np.log([1e-5, 1e5])  # scikit-learn's


def matern(A, B):
    """Return the correlations, and -2 times their derivatives by the squared distance."""
    distance = np.sqrt(5) * cdist(A, B)
    decay = np.exp(-distance)
    return (1 + distance + distance**2 / 3) * decay, 5 / 3 * (1 + distance) * decay


def negative_log_evidence(log_parameters, X, y):
    """Return the value, up to a constant, and its gradient."""
    signal, noise, *scales = np.exp(log_parameters)
    scaled = X / scales
    correlation, slope = matern(scaled, scaled)
    factor = linalg.cholesky(signal * correlation + noise * np.eye(len(y)), lower=True)
    inverse, _ = linalg.lapack.dpotri(factor, lower=True)
    inverse += np.tril(inverse, -1).T
    weights = inverse @ y
    by_covariance = (inverse - np.outer(weights, weights)) / 2
    by_pair = signal * by_covariance * slope
    by_scales = 2 * (by_pair.sum(1) @ scaled**2 - np.sum(scaled * (by_pair @ scaled), 0))
    by_signal = signal * np.sum(by_covariance * correlation)
    by_noise = noise * np.trace(by_covariance)
    return y @ weights / 2 + np.log(np.diag(factor)).sum(), np.r_[by_signal, by_noise, by_scales]


class GaussianProcess(BaseEstimator):
    """For standardised X and y."""

    def fit(self, X, y):
        start = np.log(np.r_[1, 0.1, np.full(X.shape[1], np.sqrt(X.shape[1]))])
        best = optimize.minimize(
            negative_log_evidence,
            start,
            (X, y),
            method="L-BFGS-B",
            jac=True,
            bounds=[LOG_BOUNDS] * len(start),
            options={"maxiter": ITERATIONS},
        )
        self.signal_, self.noise_, *self.scales_ = np.exp(best.x)
        self.scaled_ = X / self.scales_
        covariance = self.signal_ * matern(self.scaled_, self.scaled_)[0]
        self.factor_ = linalg.cholesky(covariance + self.noise_ * np.eye(len(y)), lower=True)
        self.weights_ = linalg.cho_solve((self.factor_, True), y)
        return self

    def predict(self, X):
        """Return the mean and the standard deviation, noise included."""
        cross = self.signal_ * matern(self.scaled_, X / self.scales_)[0]
        explained = np.sum(linalg.solve_triangular(self.factor_, cross, lower=True) ** 2, 0)
        return self.weights_ @ cross, np.sqrt(np.maximum(self.signal_ - explained, 0) + self.noise_)
