"""The estimators on public data: ``python benchmarks/accuracy.py DATA [STUDY ...]``.

DATA holds regression/NAME.csv with NAME.splits, and classification/NAME.csv; the target is the last
column. Each study prints a Markdown table. The classifiers' peers are at scikit-learn's defaults,
on imputed, one-hot and standardised columns, but for a tuned C in logistic regression, 300 trees in
the forest, and shuffled folds for the SVC's calibration, since several files are sorted.
"""

import argparse
import os
import subprocess
import tempfile
import time
import warnings
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from caching import cached
from joblib import Parallel, delayed
from peer_estimators import tuned_logistic
from reporting import head, row
from scipy import special, stats
from scoring import estimator, likelihood_of
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold, train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

import priory

SMALL, LARGE = ("yacht", "energy", "concrete"), ("kin8nm", "naval", "protein")
CLASSIFICATION = ("ionosphere", "sonar", "german", "titanic", "glass", "vehicle", "penguins")


def training_and_scored_rows(options, train, test):
    """With --validation, a tenth of the training rows stands in for the test rows."""
    if options.validation:
        return train_test_split(train, test_size=0.1, random_state=test[0])  # a seed a split
    return train, test


def splits(options, name, count):
    path = options.data / "regression" / name
    table = pd.read_csv(path.with_suffix(".csv")).to_numpy()
    for line in path.with_suffix(".splits").read_text().splitlines()[: options.splits or count]:
        test = np.array(line.replace(",", " ").split(), int)
        train = np.delete(np.arange(len(table)), test)
        train, test = training_and_scored_rows(options, train, test)
        yield table[train, :-1], table[train, -1], table[test, :-1], table[test, -1]


def score(X, y, X_test, y_test, method="mcmc"):
    """Return the log-likelihood, RMSE, coverage, seconds on one thread, convergence and family."""
    warnings.simplefilter("ignore", priory.ConvergenceWarning)
    model = estimator(method=method)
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
        likelihood_of(model),
    )


def regression(options, names=SMALL, count=20, methods=("mcmc", "laplace")):
    head(
        *("Data", "Method", "Likelihood", "Log-likelihood", "RMSE"),
        *("90% covers", "Seconds", "Converged"),
    )
    for name in names:
        for method in methods:
            runs = (delayed(score)(*split, method) for split in splits(options, name, count))
            *figures, likelihoods = zip(*Parallel(options.jobs)(runs), strict=True)
            mean = np.mean(figures, axis=1)
            cells = f"{mean[0]:.2f} {mean[1]:.3g} {mean[2]:.1%} {mean[3]:.2f} {mean[4]:.0%}"
            row(name, method, tally(likelihoods), *cells.split())


def tally(names):
    counts = Counter(names).most_common()
    return names[0] if len(counts) == 1 else ", ".join(f"{name} {n}" for name, n in counts)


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
            for split in splits(options, name, 5)
        ]
        ours, seconds, theirs, their_seconds, laplace = np.mean(results, axis=0)
        cells = ours, theirs, seconds, their_seconds
        row(
            name,
            *(f"{cell:.2f}" for cell in cells),
            f"{their_seconds / seconds:.1f}",
            f"{laplace:.2f}",
        )


def peers():
    shuffled = StratifiedKFold(5, shuffle=True, random_state=0)
    models = {
        "Logistic": tuned_logistic(),
        "Forest": RandomForestClassifier(300, random_state=0),
        "Boosting": HistGradientBoostingClassifier(random_state=0),
        "MLP": MLPClassifier(random_state=0),
        "SVC": CalibratedClassifierCV(SVC(), cv=shuffled, ensemble=False),
    }
    encoder = make_column_transformer(
        (SimpleImputer(), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    return {name: make_pipeline(encoder, StandardScaler(), model) for name, model in models.items()}


def fold_loss(model, X, y, train, test):
    warnings.simplefilter("ignore")
    probabilities = model.fit(X.iloc[train], y.iloc[train]).predict_proba(X.iloc[test])
    return log_loss(y.iloc[test], probabilities, labels=model.classes_)


def mean_loss(options, model, X, y):
    folds = list(StratifiedKFold(5, shuffle=True, random_state=0).split(X, y))[: options.splits]
    folds = [training_and_scored_rows(options, *fold) for fold in folds]
    return np.mean(Parallel(options.jobs)(delayed(fold_loss)(model, X, y, *f) for f in folds))


def classification(options):
    head("Data", "priory", *peers())
    scheme = f"{'validation' if options.validation else 'test'}-{options.splits or 'all'}"
    ranks = []
    for name in CLASSIFICATION:
        X = pd.read_csv(options.data / "classification" / f"{name}.csv")
        y = X.pop(X.columns[-1])
        losses = [mean_loss(options, estimator("classes"), X, y)]
        for peer, model in peers().items():
            key = f"peers/classification/{name}/{scheme}/{peer}"
            losses.append(cached(options.cache, key, partial(mean_loss, options, model, X, y)))
        ranks.append(stats.rankdata(losses))
        row(name, *(f"{loss:.3f}" for loss in losses))
    row("mean rank", *(f"{rank:.1f}" for rank in np.mean(ranks, axis=0)))


if __name__ == "__main__":
    studies = {study.__name__: study for study in (regression, large, classification, bde)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("studies", nargs="*", default=list(studies)[:3], help=", ".join(studies))
    parser.add_argument("--jobs", type=int, default=2, help="splits to fit side by side")
    parser.add_argument("--cache", type=Path, help="a folder for the classifiers' peers' scores")
    parser.add_argument("--splits", type=int, help="use only this many of each set's splits")
    parser.add_argument(
        "--validation", action="store_true", help="score on a tenth of the training rows instead"
    )
    parser.add_argument("--bde-python", help="an interpreter that has sklearn-contrib-bde")
    options = parser.parse_args()
    for name in options.studies:
        studies[name](options)
