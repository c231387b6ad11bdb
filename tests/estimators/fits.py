"""Quick, seeded fits of the estimators."""

import numpy as np

from priory import BayesianMLPClassifier, BayesianMLPRegressor

METHODS = ["mcmc", "laplace"]
GRID = np.linspace(-2.5, 2.5, 41)[:, None]


def regress(X, y, method="mcmc", sample_weight=None, effort=0.4, extras=None, **options):
    model = BayesianMLPRegressor(method=method, effort=effort, random_state=0, **options)
    return model.fit(X, y, sample_weight, **extras or {})


def classify(X, y, method="mcmc", **options):
    return BayesianMLPClassifier(method=method, effort=0.4, random_state=0, **options).fit(X, y)


def sine(n_rows=400, noise=0.1, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-3, 3, (n_rows, 1))
    return X, rng.normal(np.sin(X[:, 0]), noise)


def coverage(model, X, y):
    low, high = np.moveaxis(model.predict_interval(X), -1, 0)
    return np.mean((low <= y) & (y <= high))
