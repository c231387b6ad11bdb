"""The estimators' answers, on problems whose truth is known."""

import os
import signal
import threading
import tracemalloc

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, special, stats
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import priory
from priory import BayesianMLPClassifier, BayesianMLPRegressor
from priory._core import dispatch
from tests.estimators.fits import GRID, METHODS, classify, coverage, regress, sine
from tests.helpers import may_warn, python


@pytest.fixture(scope="module")
def sine_fit(method):
    return regress(*sine(), method, effort=1)


@may_warn
@parametrize_with_checks(
    [
        kind(hidden_layer_sizes=(6,), method=method, effort=0.02, n_jobs=1)
        for kind in (BayesianMLPClassifier, BayesianMLPRegressor)
        for method in METHODS
    ],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{form}_data": "the draws differ"
        for form in ("dense", "sparse")
    },
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_a_sine_and_its_noise_are_recovered(sine_fit):
    mean, std = sine_fit.predict(GRID, return_std=True)
    parts = sine_fit.uncertainty(GRID)
    assert sine_fit.converged_
    assert np.abs(mean - np.sin(GRID[:, 0])).max() < 0.05
    assert_allclose(np.sqrt(parts.aleatoric), 0.1, rtol=0.15)
    assert_allclose([parts.aleatoric + parts.epistemic, parts.total], [std**2] * 2)
    X, y = sine(5000, seed=1)
    low, high = sine_fit.predict_interval(X).T
    assert 0.87 < np.mean((low < y) & (y < high)) < 0.94


def test_uncertainty_grows_far_from_the_data(sine_fit):
    near, *far = sine_fit.uncertainty([[0], [10], [-100], [1e300]]).epistemic
    assert min(far) > 50 * near


@pytest.mark.parametrize("x", [0.5, 5.0])
def test_density_intervals_and_samples_describe_one_distribution(sine_fit, x, instruction_set):
    (mean,), (std,) = sine_fit.predict([[x]], return_std=True)
    y = np.linspace(mean - 25 * std, mean + 25 * std, 5001)
    density = np.exp(sine_fit.log_predictive_density(np.full((len(y), 1), x), y))
    below = integrate.cumulative_simpson(density, x=y, initial=0)
    assert below[-1] == pytest.approx(1, abs=1e-4)
    assert integrate.simpson(density * (y - mean) ** 2, x=y) == pytest.approx(std**2, rel=0.01)
    for level in (0.1, 0.9, 0.99):
        ends = sine_fit.predict_interval([[x]], level)[0]
        assert_allclose(np.interp(ends, y, below), [0.5 - level / 2, 0.5 + level / 2], atol=1e-4)
    samples = sine_fit.sample_predictive(np.full((100, 1), x))
    assert stats.kstest(np.interp(samples.ravel(), y, below), "uniform").pvalue > 1e-4


def test_the_targets_units_do_not_matter(sine_fit, method):
    X, y = sine()
    scaled = regress(1e-9 * X, 1000 * y + 1e6, method, effort=1).predict(1e-9 * GRID, True)
    mean, std = sine_fit.predict(GRID, return_std=True)
    assert_allclose((scaled[0] - 1e6) / 1000, mean, atol=0.01)
    assert_allclose(scaled[1] / 1000, std, rtol=0.06)


def test_noise_that_grows_is_covered_locally(rng):
    X = rng.uniform(-3, 3, (11_000, 1))
    y = rng.normal(X[:, 0], 0.05 + 0.3 * np.abs(X[:, 0]))
    low, high = regress(X[:1000], y[:1000]).predict_interval(X).T
    for band in range(4):
        rows = np.abs(X[:, 0]) // 0.75 == band
        assert 0.85 < np.mean(((low < y) & (y < high))[rows]) < 0.95


@may_warn
def test_constant_and_duplicated_columns_with_almost_no_noise(method, rng):
    x = rng.normal(size=300)
    X, y = np.column_stack([x, x, np.full(300, 0.1), -x]), 2 * x + rng.normal(0, 1e-6, 300)
    model = regress(X[:200], y[:200], method)
    mean, std = model.predict(X[200:], return_std=True)
    assert np.median(np.abs(mean - y[200:])) < 0.01
    assert 0 < std.min() < np.median(std) < 0.05
    assert model.feature_relevance_[2] == 0


@may_warn
@pytest.mark.parametrize("value", [0.0, 7.0])
def test_a_constant_target(method, value):
    mean, std = regress(GRID, np.full(41, value), method).predict(GRID, return_std=True)
    assert_allclose(mean, value, atol=0.01)
    assert np.all((std > 0) & (std < 0.1))


@pytest.mark.parametrize("noise", [0, 0.3])
def test_a_continuous_family_keeps_the_noise_of_rounding(method, noise):
    X, y = sine(noise=noise)
    model = regress(X, y.round(), method, likelihood="student")
    assert model.predict(GRID, return_std=True)[1].min() > 1 / np.sqrt(12)


def test_repeated_rows_keep_their_noise(method):
    X, y = sine(40, noise=0.3)
    model = regress(X.repeat(20, axis=0), y.repeat(20), method)
    assert_allclose(np.sqrt(model.uncertainty(GRID).aleatoric), 0.3, rtol=0.5)


def test_repeated_measurements_all_count(method, rng):
    X = GRID[::10].repeat(200, axis=0)
    model = regress(X, rng.poisson(6 + X[:, 0]), method)
    # At best all 1,000 rows pin one mean, to 0.08; at worst 200 pin each, to 0.21.
    assert 0.08 < np.sqrt(model.uncertainty(GRID[::10]).epistemic).max() < 0.25


@pytest.mark.parametrize("wild", [50, 1e12])
def test_one_wild_outlier_is_ignored(method, wild):
    X, y = sine()
    y[0], X[1] = wild, wild
    mean, std = regress(X, y, method).predict(GRID, return_std=True)
    assert np.abs(mean - np.sin(GRID[:, 0])).max() < 0.08
    assert np.median(std) < 0.16


@pytest.fixture(scope="module")
def wide_fit(method):
    """A fit to 60 rows of 150 columns, of which one matters; and 500 new rows."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(560, 150))
    y = 3 * X[:, 7] + rng.normal(0, 0.3, 560)
    model = regress(X[:60], y[:60], method, hidden_layer_sizes=4 if method == "laplace" else None)
    return model, X[60:], y[60:]


def test_more_columns_than_rows(wide_fit):
    model, X, y = wide_fit
    assert model.feature_relevance_.argmax() == 7
    assert model.score(X, y) > 0.95  # the best is 0.99; a prior that prunes nothing gets about 0.4
    assert coverage(model, X, y) > 0.8  # 60 rows give it a standard error of 0.03


@pytest.mark.xfail(reason="with more columns than rows, 90% intervals cover 99% or more")
def test_more_columns_than_rows_do_not_inflate_the_intervals(wide_fit):
    assert coverage(*wide_fit) < 0.98


def test_relevance_follows_each_columns_effect(method, rng):
    X = rng.normal(size=(500, 5))
    model = regress(X, 2 * X[:, 3] + X[:, 1] + rng.normal(0, 0.1, 500), method)
    assert_allclose(model.feature_relevance_, [0, 1 / 3, 0, 2 / 3, 0], atol=0.04)
    assert list(model.relevance_by_name())[:2] == ["x3", "x1"]


def test_a_linear_model_matches_least_squares(method, rng):
    X = rng.normal(size=(2000, 3))
    y = X @ [1, -2, 3] + rng.normal(0, 0.5, 2000)
    design = np.column_stack([np.ones(2000), X])
    solution, (squares,), *_ = np.linalg.lstsq(design, y)
    leverage = np.einsum("ri,ij,rj->r", design, np.linalg.inv(design.T @ design), design)[:50]
    errors, variances = np.sqrt(squares / 1996 * leverage), []
    for seed in range(3):  # one fit's 120 draws give a standard deviation only to 6%
        model = BayesianMLPRegressor((), method=method, random_state=seed).fit(X, y)
        # The mean of 120 draws is off by about 0.1 of these errors.
        assert np.abs((model.predict(X[:50]) - design[:50] @ solution) / errors).max() < 0.5
        variances.append(model.uncertainty(X[:50]).epistemic)
    assert_allclose(np.sqrt(np.mean(variances, axis=0)), errors, rtol=0.15)


def test_rows_count_by_their_weight(method):
    X, y = sine(200)
    both, shifted = np.vstack([X, X]), np.append(y, y + 1)
    ignored = regress(both, shifted, method, np.repeat([1, 0], 200))
    assert_array_equal(ignored.predict(GRID), regress(X, y, method).predict(GRID))
    tilted = regress(both, shifted, method, np.repeat([0.1, 1.9], 200))
    assert np.mean(tilted.predict(GRID) - np.sin(GRID[:, 0])) == pytest.approx(0.95, abs=0.03)


def test_the_classifier_is_near_the_best_possible(method):
    X, y = priory.datasets.make_clusters(400, rng=0)
    X_test, y_test = priory.datasets.make_clusters(rng=1)
    model, truth = classify(X, y, method), priory.datasets.cluster_probability(X_test)
    assert log_loss(y_test, model.predict_proba(X_test)) < log_loss(y_test, truth) + 0.03
    draws, parts = model.sample_proba(X_test), model.uncertainty(X_test)
    assert_allclose(draws.mean(axis=0), model.predict_proba(X_test))
    assert_allclose(parts.total, stats.entropy(draws.mean(axis=0), axis=1))
    assert_allclose(parts.epistemic, parts.total - special.entr(draws).sum(2).mean(0), atol=1e-12)


@pytest.fixture(scope="module")
def covered_probabilities(method):
    """The true probability of new rows, and for each of six fits whether its interval holds it.

    A fit's errors are shared among the rows, so its coverage varies by about 0.1 from one training
    set to the next. The mean of six has a standard error of 0.04.
    """
    X_test, _ = priory.datasets.make_clusters(300, rng=6)
    truth = priory.datasets.cluster_probability(X_test)
    covered = []
    for seed in range(6):
        model = classify(*priory.datasets.make_clusters(400, rng=seed), method)
        low, high = model.predict_interval(X_test)[:, 1].T
        covered.append((low < truth) & (truth < high))
    return truth, np.array(covered)


def test_intervals_cover_the_true_probability(covered_probabilities):
    truth, covered = covered_probabilities
    is_open = (truth > 0.01) & (truth < 0.99)
    assert 0.9 - 3.5 * 0.04 < covered[:, is_open].mean() < 0.99


@pytest.mark.xfail(reason="90% intervals miss probabilities near 0 or 1 too often")
def test_intervals_cover_a_probability_that_is_nearly_sure(covered_probabilities):
    truth, covered = covered_probabilities
    is_sure = (truth <= 0.01) | (truth >= 0.99)
    assert covered[:, is_sure].mean() > 0.9 - 3.5 * 0.04


def test_separable_classes_and_a_class_of_one(method, rng):
    X = np.vstack([rng.normal(-4, 1, (40, 2)), rng.normal(4, 1, (40, 2)), [[9, -9]]])
    model = classify(X, ["a"] * 40 + ["b"] * 40 + ["rare"], method)
    probabilities = model.predict_proba([[-4, -4], [4, 4], [9, -9]])
    assert np.all(probabilities > 0)
    assert np.all(probabilities.diagonal() > [0.85, 0.85, 0.15])


def test_too_little_effort_is_reported(method, rng):
    X = rng.uniform(-3, 3, (3000, 2))
    y = np.sin(3 * X[:, 0]) * np.cos(2 * X[:, 1]) + rng.normal(0, 0.02, 3000)
    with pytest.warns(priory.ConvergenceWarning, match="raise effort"):
        assert not regress(X, y, method, effort=0.1).converged_


def test_threads_do_not_change_a_fit(method):
    one, two = (regress(*sine(), method, n_jobs=n).predict(GRID) for n in (1, 2))
    assert_array_equal(one, two)


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot send itself Ctrl-C")
def test_ctrl_c_leaves_the_estimator_unfitted(method):
    model, threads = regress(*sine(), method), set(threading.enumerate())
    timer = threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT))
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        model.set_params(effort=5000).fit(*sine(5000))
    timer.join()
    assert set(threading.enumerate()) <= threads
    with pytest.raises(NotFittedError):
        model.predict(GRID)


def test_the_progress_bar_appears_only_when_asked_for(method, capsys):
    regress(*sine(), method)
    assert capsys.readouterr().err == ""
    regress(*sine(), method, progress=True)
    assert "100%" in capsys.readouterr().err


@pytest.mark.long
def test_prediction_works_in_bounded_memory(sine_fit):
    X = np.linspace(-3, 3, 150_000)[:, None]
    tracemalloc.start()
    mean = sine_fit.set_params(n_jobs=2).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6  # one array of all draws would be three times that
    assert_allclose(mean[::9999], sine_fit.predict(X[::9999]), atol=1e-12)


def test_a_laplace_fit_too_large_is_refused():
    with pytest.raises(ValueError, match='limit is 10,000; use method="mcmc"'):
        regress(*sine(), "laplace", hidden_layer_sizes=(200, 200))


def test_a_pickle_works_read_only_in_a_new_process(sine_fit, tmp_path):
    joblib.dump(sine_fit, tmp_path / "model")
    script = "import joblib; print(*joblib.load('model', mmap_mode='r').predict_interval([[1]])[0])"
    narrowest = os.environ | {"PRIORY_SIMD": dispatch.AVAILABLE[0]}
    ends = python("-c", script, cwd=tmp_path, env=narrowest).split()
    assert_allclose(np.array(ends, float), sine_fit.predict_interval([[1]])[0])


@may_warn
@pytest.mark.parametrize("backend", ["loky", "dask"])
@pytest.mark.long
def test_a_grid_search_over_a_pipeline(backend, request):
    if backend == "dask":
        request.getfixturevalue("dask_client")
    pipeline = make_pipeline(StandardScaler(), BayesianMLPRegressor(effort=0.1, random_state=0))
    search = GridSearchCV(pipeline, {"bayesianmlpregressor__hidden_layer_sizes": [(), (8,)]}, cv=2)
    with joblib.parallel_config(backend, n_jobs=2):
        parallel = clone(search).fit(*sine())
    assert list(parallel.best_params_.values()) == [(8,)]
    assert parallel.best_score_ == search.fit(*sine()).best_score_


def test_a_straight_line_is_not_overfitted(method, rng):
    X = rng.normal(size=(1800, 2))
    model = regress(X[:800], rng.normal(X[:800, 1], 0.3), method, effort=1)
    assert np.sqrt(np.mean((model.predict(X[800:]) - X[800:, 1]) ** 2)) < 0.05
