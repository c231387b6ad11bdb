"""Scores of priory and its peers on a case, with the test rows of its folds pooled.

CRPS is twice the mean pinball loss at 40 mid-point levels, for every model. The log score is a log
probability where a model has atoms and a log density elsewhere, so on counts, ordered scores and
amounts with zeros it compares only models of one sort.
"""

import time
import warnings
from contextlib import contextmanager
from functools import partial

import numpy as np
import peer_estimators
from caching import cached
from sklearn.metrics import log_loss
from threadpoolctl import threadpool_limits

GRID = (np.arange(40) + 0.5) / 40
LEVELS = np.sort(np.r_[GRID, 0.05, 0.95])  # with the ends of the 90% interval
IN_GRID = np.isin(LEVELS, GRID)


@contextmanager
def quietly_on_one_thread():
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        yield


def estimator(kind="regression", **settings):
    import priory  # here, so that the peers can be scored without it

    model = priory.BayesianMLPClassifier if kind == "classes" else priory.BayesianMLPRegressor
    return model(**{"n_jobs": 1, "random_state": 0} | settings)


def likelihood_of(model):
    """Version 0.1 has no `likelihood_`: its noise is set by the method."""
    return getattr(model, "likelihood_", "student" if model.method == "mcmc" else "normal")


def quantiles_of(model, X):
    if hasattr(model, "predict_quantiles"):
        return model.predict_quantiles(X, LEVELS)
    intervals = [model.predict_interval(X, 1 - 2 * level) for level in LEVELS[LEVELS < 0.5]]
    return np.sort(np.hstack(intervals), axis=1)


def regression_scores(case, predictions):
    """Score each fold's quantiles at LEVELS and log scores."""
    y = np.concatenate([fold.y_test for fold in case.folds])
    quantiles, log_scores = map(np.concatenate, zip(*predictions, strict=True))
    errors = y[:, None] - quantiles[:, IN_GRID]
    low, high = quantiles[:, ~IN_GRID].T
    return {
        "log_score": float(log_scores.mean()),
        "crps": float(2 * np.mean(errors * (GRID - (errors < 0)))),
        "coverage": float(np.mean((low <= y) & (y <= high))),
    }


def classification_scores(case, probabilities):
    y = np.concatenate([fold.y_test for fold in case.folds])
    return {"log_loss": log_loss(y, np.vstack(probabilities), labels=np.unique(case.folds[0].y))}


def training_mean_scores(case, models):
    """How far the mean prediction on the training rows is from their mean, over the folds."""
    pairs = zip(models, case.folds, strict=True)
    error = np.mean([model.predict(fold.X).mean() - fold.y.mean() for model, fold in pairs])
    mean = np.mean([fold.y.mean() for fold in case.folds])
    standard_error = np.mean([fold.y.std(ddof=1) / np.sqrt(len(fold.y)) for fold in case.folds])
    return {"mean_error": float(error / abs(mean)), "mean_z": float(error / standard_error)}


def score_priory(case, **settings):
    """Return a dict of scores. `settings` go to the estimator; seconds are a fit's, on the CPU."""
    with quietly_on_one_thread():
        models = [estimator(case.kind, **settings) for _ in case.folds]
        pairs = list(zip(models, case.folds, strict=True))
        started = time.process_time()
        for model, fold in pairs:
            model.fit(fold.X, fold.y)
        scores = {
            "seconds": (time.process_time() - started) / len(models),
            "converged": all(model.converged_ for model in models),
        }
        if case.kind == "classes":
            probabilities = [model.predict_proba(fold.X_test) for model, fold in pairs]
            return scores | classification_scores(case, probabilities)
        predictions = [
            (quantiles_of(model, X_test), model.log_predictive_density(X_test, y_test))
            for model, (_, _, X_test, y_test) in pairs
        ]
        scores["likelihood"] = "/".join(sorted({likelihood_of(model) for model in models}))
        return scores | regression_scores(case, predictions) | training_mean_scores(case, models)


def score_peer(case, peer):
    with quietly_on_one_thread():
        started = time.process_time()
        if case.kind == "classes":
            scores = classification_scores(case, [peer(fold) for fold in case.folds])
        else:
            scores = regression_scores(case, [peer(fold, LEVELS) for fold in case.folds])
        return scores | {"seconds": (time.process_time() - started) / len(case.folds)}


def score_peers(case, cache=None):
    """Return each peer's dict of scores, by name. Its seconds include tuning and prediction."""
    special = {"classes": peer_estimators.CLASSIFIERS, "counts": peer_estimators.COUNT_REGRESSORS}
    return {
        name: cached(cache, f"peers/{case.name}/{name}", partial(score_peer, case, peer))
        for name, peer in special.get(case.kind, peer_estimators.REGRESSORS).items()
    }


def best_peer(peers):
    """Return the name and the loss of the peer with the lowest CRPS or log-loss."""
    losses = {name: loss_of(scores) for name, scores in peers.items()}
    name = min(losses, key=lambda name: np.nan_to_num(losses[name], nan=np.inf))
    return name, losses[name]


def loss_of(scores):
    return scores["crps"] if "crps" in scores else scores["log_loss"]
