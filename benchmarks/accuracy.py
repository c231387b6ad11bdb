"""The estimators on public data: ``python benchmarks/accuracy.py DATA [STUDY ...]``.

DATA holds regression/NAME.csv with NAME.splits, and classification/NAME.csv; the target is the last
column. Each study prints a Markdown table.
"""

import argparse
import os
import subprocess
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import special, stats
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

import priory

SMALL, LARGE = ("yacht", "energy", "concrete"), ("kin8nm", "naval", "protein")
CLASSIFICATION = ("ionosphere", "sonar", "german", "titanic", "glass", "vehicle", "penguins")


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def head(*cells):
    print()
    row(*cells)
    row(*["---"] * len(cells))


def splits(folder, name, count):
    table = pd.read_csv(folder / "regression" / f"{name}.csv").to_numpy()
    for line in (folder / "regression" / f"{name}.splits").read_text().splitlines()[:count]:
        test = np.array(line.replace(",", " ").split(), int)
        train = np.delete(table, test, axis=0)
        yield train[:, :-1], train[:, -1], table[test, :-1], table[test, -1]


def score(X, y, X_test, y_test, method="mcmc"):
    """Return the log-likelihood, RMSE, coverage, seconds on one thread, and convergence."""
    warnings.simplefilter("ignore", priory.ConvergenceWarning)
    model = priory.BayesianMLPRegressor(method=method, n_jobs=1, random_state=0)
    started = time.perf_counter()
    model.fit(X, y)
    seconds = time.perf_counter() - started
    low, high = model.predict_interval(X_test).T
    return (
        model.log_predictive_density(X_test, y_test).mean(),
        np.sqrt(np.mean((model.predict(X_test) - y_test) ** 2)),
        np.mean((low <= y_test) & (y_test <= high)),
        seconds,
        model.converged_,
    )


def regression(options, names=SMALL, count=20, methods=("mcmc", "laplace")):
    head("Data", "Method", "Log-likelihood", "RMSE", "90% covers", "Seconds", "Converged")
    for name in names:
        for method in methods:
            runs = (delayed(score)(*split, method) for split in splits(options.data, name, count))
            mean = np.mean(Parallel(options.jobs)(runs), axis=0)
            cells = f"{mean[0]:.2f} {mean[1]:.3g} {mean[2]:.1%} {mean[3]:.2f} {mean[4]:.0%}"
            row(name, method, *cells.split())


def large(options):
    regression(options, LARGE, 3, ["mcmc"])


def bde_score(python, X, y, X_test, y_test):
    with tempfile.TemporaryDirectory() as folder:
        path, script = Path(folder, "split.npz"), Path(__file__).with_name("peer_bde.py")
        np.savez(path, X=X, y=y, X_test=X_test)
        subprocess.run([python, script, path], check=True, capture_output=True)
        with np.load(path) as result:
            terms = stats.norm.logpdf(y_test, result["means"], result["stds"])
            return special.logsumexp(terms, 0).mean() - np.log(len(terms)), result["seconds"]


def bde(options):
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    head("Data", "Log-likelihood", "bde's", "Seconds", "bde's", "Times as fast", "Laplace, seconds")
    for name in SMALL:
        results = [
            (
                *score(*split)[::3],
                *bde_score(options.bde_python, *split),
                score(*split, "laplace")[3],
            )
            for split in splits(options.data, name, 5)
        ]
        ours, seconds, theirs, their_seconds, laplace = np.mean(results, axis=0)
        cells = ours, theirs, seconds, their_seconds
        row(
            name,
            *(f"{cell:.2f}" for cell in cells),
            f"{their_seconds / seconds:.1f}",
            f"{laplace:.2f}",
        )


def classifiers():
    grid = {"C": np.logspace(-3, 3, 7)}
    peers = {
        "Logistic": GridSearchCV(LogisticRegression(max_iter=2000), grid, scoring="neg_log_loss"),
        "Forest": RandomForestClassifier(300, random_state=0),
        "Boosting": HistGradientBoostingClassifier(random_state=0),
        "MLP": MLPClassifier(random_state=0),
        "SVC": CalibratedClassifierCV(SVC(), ensemble=False),
    }
    encoder = make_column_transformer(
        (SimpleImputer(), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    peers = {name: make_pipeline(encoder, StandardScaler(), peer) for name, peer in peers.items()}
    return {"priory": priory.BayesianMLPClassifier(n_jobs=1, random_state=0), **peers}


def fold_losses(X, y, train, test):
    warnings.simplefilter("ignore")
    fits = (model.fit(X.iloc[train], y.iloc[train]) for model in classifiers().values())
    return [log_loss(y.iloc[test], fit.predict_proba(X.iloc[test])) for fit in fits]


def classification(options):
    head("Data", *classifiers())
    ranks = []
    for name in CLASSIFICATION:
        X = pd.read_csv(options.data / "classification" / f"{name}.csv")
        y = X.pop(X.columns[-1])
        folds = StratifiedKFold(5, shuffle=True, random_state=0).split(X, y)
        losses = np.mean(Parallel(options.jobs)(delayed(fold_losses)(X, y, *f) for f in folds), 0)
        ranks.append(stats.rankdata(losses))
        row(name, *(f"{loss:.3f}" for loss in losses))
    row("mean rank", *(f"{rank:.1f}" for rank in np.mean(ranks, axis=0)))


if __name__ == "__main__":
    studies = {study.__name__: study for study in (regression, large, classification, bde)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("studies", nargs="*", default=list(studies)[:3], help=", ".join(studies))
    parser.add_argument("--jobs", type=int, default=2, help="splits to fit side by side")
    parser.add_argument("--bde-python", help="an interpreter that has sklearn-contrib-bde")
    options = parser.parse_args()
    for name in options.studies:
        studies[name](options)
