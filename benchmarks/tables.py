"""The estimators on awkward tables: ``python benchmarks/tables.py DATA [STUDY ...]``.

DATA holds tables/NAME.csv, split as table_sets.py says. The peers' settings are in
peer_estimators.py. Each study prints a Markdown table.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import table_sets
from cases import Case, cross_folds, cut
from joblib import Parallel, delayed
from peer_estimators import CLASSIFIERS, REGRESSORS
from reporting import head, row
from scipy import stats
from scoring import (
    best_peer,
    estimator,
    likelihood_of,
    quietly_on_one_thread,
    score_peers,
    score_priory,
)
from sklearn import datasets
from sklearn.model_selection import GroupKFold
from table_speed import speed

WITH_GAPS = ("insurance", "diamonds", "barrel", "hotel", "meats")
BLANK_SHARE = 0.2
FIVE_YEARS = 5 * 365.25  # days
CURVE_SEEDS, CURVE_ROWS = 8, 100


def in_parallel(options, function, items):
    return Parallel(options.jobs, return_as="generator")(map(delayed(function), items))


def chosen(options, names):
    return [name for name in names if name in options.tables]


def scored(options, case):
    return case, score_priory(case, method=options.method), score_peers(case, options.cache)


def three_scores(scores):
    log_score = "" if np.isnan(scores["log_score"]) else f"{scores['log_score']:.2f} / "
    return f"{log_score}{scores['crps']:.4g} / {scores['coverage']:.0%}"


def compare_regressors(options, cases):
    """A model's cell is its log score / CRPS / share inside the 90% interval."""
    head("Data", "Likelihood", "priory", *REGRESSORS, "CRPS / best", "Mean off", "Converged")
    for case, ours, peers in in_parallel(options, partial(scored, options), cases):
        peers = {name: peers[name] for name in REGRESSORS}
        row(
            Path(case.name).name,
            ours["likelihood"],
            *map(three_scores, [ours, *peers.values()]),
            f"{ours['crps'] / best_peer(peers)[1]:.3f}",
            f"{ours['mean_error']:+.1%}, {ours['mean_z']:+.1f} errors",
            ours["converged"],
        )


def compare_classifiers(options, cases):
    head("Log-loss", "priory", *CLASSIFIERS, "priory / Logistic")
    lines = []
    for case, ours, peers in in_parallel(options, partial(scored, options), cases):
        losses = [scores["log_loss"] for scores in (ours, *peers.values())]
        lines.append([*losses, ours["log_loss"] / peers["Logistic"]["log_loss"]])
        row(Path(case.name).name, *(f"{value:.3f}" for value in lines[-1]))
    if lines:
        row("mean", *(f"{value:.3f}" for value in np.mean(lines, axis=0)))


def regression(options):
    names = chosen(options, table_sets.REGRESSION)
    compare_regressors(options, [table_sets.load(options.data, name) for name in names])


def counts(options):
    _, ours, peers = scored(options, table_sets.load(options.data, "visits"))
    head("visits", "Log probability / CRPS / 90% covers")
    row(f"priory, {ours['likelihood']}", three_scores(ours))
    row("Negative-binomial GLM", three_scores(peers["GLM"]))


def classification(options):
    names = chosen(options, table_sets.CLASSIFICATION)
    compare_classifiers(options, [table_sets.load(options.data, name) for name in names])


def bundled_cases():
    for name in ("iris", "wine", "breast_cancer"):
        X, y = getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True)
        yield Case(f"bundled/{name}", "classes", cross_folds(X, y.to_numpy(), 5, stratified=True))


def bundled(options):
    compare_classifiers(options, bundled_cases())


def new_subjects_case(data):
    X, y = table_sets.read_inputs_and_target(data, "sleepstudy")
    folds = [cut(X, y, *rows) for rows in GroupKFold(6).split(X, y, X["Subject"])]
    return Case("groups/sleepstudy", "regression", folds)


def groups(options):
    """Every test row is of a subject that the fit has not seen."""
    compare_regressors(options, [new_subjects_case(options.data)])


def coverage_with_gaps(options, name):
    X, y, X_test, y_test = table_sets.load(options.data, name).folds[0]
    with quietly_on_one_thread():
        model = estimator(method=options.method).fit(X, y)
        relevance = model.relevance_by_name()
        column = max(relevance, key=relevance.get)
        in_column = np.tile(X.columns == column, (len(X_test), 1))
        at_random = np.random.default_rng(0).random(X_test.shape) < BLANK_SHARE
        tables = X_test, X_test.mask(in_column), X_test.mask(at_random)
        intervals = [model.predict_interval(table).T for table in tables]
    shares = [np.mean((low <= y_test) & (y_test <= high)) for low, high in intervals]
    return name, column, *(f"{share:.0%}" for share in shares)


def gaps(options):
    """Coverage of the 90% intervals on the first split, with cells blanked in test rows alone."""
    head("Data", "Most relevant column", "No gaps", "That column blank", "A fifth of cells blank")
    names = chosen(options, WITH_GAPS)
    for cells in in_parallel(options, partial(coverage_with_gaps, options), names):
        row(*cells)


def five_year_survival(options, fold):
    X, X_test = (table.drop(columns="status") for table in (fold.X, fold.X_test))
    with quietly_on_one_thread():
        model = estimator(method=options.method)
        model.fit(X, fold.y, censored=fold.X["status"].to_numpy() == 0)
        return likelihood_of(model), 1 - model.predict_cdf(X_test, np.full(len(X_test), FIVE_YEARS))


def survival(options):
    """The mean of each patient's chance, predicted by a fit to the other folds."""
    X = table_sets.read_table(options.data, "gbsg")
    y = X.pop("y").to_numpy()
    results = in_parallel(options, partial(five_year_survival, options), cross_folds(X, y))
    likelihoods, chances = zip(*results, strict=True)
    kaplan_meier = stats.ecdf(stats.CensoredData.right_censored(y, X["status"] == 0)).sf
    head("Five-year survival", "Likelihood", "priory", "Kaplan-Meier")
    shares = np.concatenate(chances).mean(), kaplan_meier.evaluate(FIVE_YEARS)
    row("gbsg", "/".join(sorted(set(likelihoods))), *(f"{share:.1%}" for share in shares))


def curve(x):
    return np.sin(3 * x) + x / 2


def band_scores(options, seed):
    """Return the 90% band's coverage and width, and the RMSE: with `y_std`, then without."""
    rng = np.random.default_rng(seed)
    x, grid = rng.uniform(-2, 2, CURVE_ROWS), np.linspace(-2, 2, 200)
    y_std = stats.loguniform(0.05, 1).rvs(CURVE_ROWS, random_state=rng)
    y, truth = rng.normal(curve(x), y_std), curve(grid)
    scores = []
    for known in (y_std, None):
        with quietly_on_one_thread():
            model = estimator(method=options.method).fit(x[:, None], y, y_std=known)
            draws = model.sample_function(grid[:, None])
        low, high = np.quantile(draws, [0.05, 0.95], axis=0)
        rmse = np.sqrt(np.mean((draws.mean(axis=0) - truth) ** 2))
        scores.append([np.mean((low <= truth) & (truth <= high)), np.mean(high - low), rmse])
    return scores


def errors(options):
    """A known curve, measured with known errors from 0.05 to 1."""
    results = list(in_parallel(options, partial(band_scores, options), range(CURVE_SEEDS)))
    head("Fit", "90% band covers", "On the worst seed", "Width", "RMSE")
    for label, scores in zip(("With y_std", "Without"), np.swapaxes(results, 0, 1), strict=True):
        coverage, width, rmse = scores.mean(axis=0)
        row(label, f"{coverage:.1%}", f"{scores[:, 0].min():.1%}", f"{width:.3f}", f"{rmse:.3f}")


if __name__ == "__main__":
    accuracy = regression, counts, classification, bundled, groups, gaps, survival, errors
    studies = {study.__name__: study for study in (*accuracy, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("studies", nargs="*", help=", ".join(studies))
    parser.add_argument("--cache", type=Path, help="a folder for the peers' scores")
    parser.add_argument("--jobs", type=int, default=2, help="fits to run side by side")
    parser.add_argument("--method", default="mcmc", choices=["mcmc", "laplace"])
    parser.add_argument("--tables", nargs="+", default=table_sets.ALL, choices=table_sets.ALL)
    parser.add_argument("--released", type=Path, help="a folder that holds the released package")
    parser.add_argument("--rounds", type=int, default=3, help="of each timing")
    options = parser.parse_args()
    names = options.studies or [name for name in studies if name != "speed" or options.released]
    if unknown := set(names) - set(studies):
        parser.error(f"{sorted(unknown)} not among the studies: {', '.join(studies)}")
    if "speed" in names and not (options.released and (options.released / "priory").is_dir()):
        parser.error("speed needs --released, a folder with the package priory in it")
    for name in names:
        studies[name](options)
