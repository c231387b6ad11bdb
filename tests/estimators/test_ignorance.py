"""Intervals where little is known: few rows, many columns, new levels, new gaps, far inputs."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.linear_model import BayesianRidge

from priory import BayesianMLPRegressor
from tests.estimators.fits import classify, coverage, regress
from tests.helpers import may_warn


@pytest.mark.long
def test_half_as_many_columns_as_rows_keep_their_noise(method):
    noises, coverages, ratios = [], [], []
    for rng in map(np.random.default_rng, range(3)):
        X = rng.normal(size=(1100, 50))
        y = rng.normal(X @ rng.normal(0, 0.5, 50))
        model = regress(X[:100], y[:100], method, effort=1)
        noises.append(np.sqrt(model.uncertainty(X[100:]).aleatoric.mean()))
        coverages.append(coverage(model, X[100:], y[100:]))
        fits = model, BayesianRidge().fit(X[:100], y[:100])
        ours, ridge = (np.std(fit.predict(X[100:]) - y[100:]) for fit in fits)
        ratios.append(ours / ridge)
    assert np.mean(noises) == pytest.approx(1, abs=0.2)
    assert 0.85 < np.mean(coverages) < 0.95
    assert np.mean(ratios) < 1.06


@may_warn
@pytest.mark.long
def test_a_handful_of_rows_is_covered(method):
    coverages = []
    for seed, n_rows in enumerate([2, 3, 4, 6, 8, 10] * 3):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(300, 2))
        y = rng.normal(X[:, 0], 0.5)
        coverages.append(coverage(regress(X[:n_rows], y[:n_rows], method), X[10:], y[10:]))
    assert 0.82 < np.median(coverages) < 0.99


@pytest.mark.parametrize("intercept", [0, 5])
def test_a_trend_goes_on_beyond_the_data(intercept, method, rng):
    X = rng.uniform(0, 1, (200, 1))
    model = regress(X, rng.normal(intercept + 2 * X[:, 0], 0.1), method, effort=1)
    low, high = model.predict_interval([[2], [5]]).T - intercept
    assert np.all((low < [4, 10]) & (high > [4, 10]))
    assert low[0] > 2.5


@pytest.mark.long
def test_a_trend_beyond_the_data_hardly_depends_on_the_seed(rng):
    X = rng.uniform(0, 1, (200, 1))
    y = rng.normal(2 * X[:, 0], 0.1)
    line = np.polyval(np.polyfit(X[:, 0], y, 1), 5)
    far = [BayesianMLPRegressor(random_state=seed).fit(X, y).predict([[5]]) for seed in range(6)]
    assert np.sqrt(np.mean(np.square(np.subtract(far, line)))) < 0.05 * line


@pytest.mark.parametrize("twin", [False, True], ids=["independent", "given away"])
def test_a_gap_that_is_new_is_averaged_over(twin, method, rng):
    X = rng.normal(size=(1400, 3))
    if twin:
        X[:, 2] = X[:, 0] + rng.normal(0, 0.3, 1400)
    y = rng.normal(3 * X[:, 0] + X[:, 1], 0.3)
    model = regress(X[:400], y[:400], method)
    X[:, 0] = np.nan
    mean, std = model.predict(X[400:], return_std=True)
    assert np.median(std) == pytest.approx(0.91 if twin else 3, rel=0.15)
    assert 0.85 < coverage(model, X[400:], y[400:]) < 0.95
    assert_allclose(model.predict(X[407:408]), mean[7])  # whatever rows are beside it
    draws = model.sample_function(X[[400, 401]])
    assert abs(np.corrcoef(draws.T)[0, 1]) < 0.25  # two gaps are two unknowns


def test_a_gap_seen_only_twice_is_still_averaged_over(rng):
    X = rng.normal(size=(900, 2))
    y = rng.normal(3 * X[:, 0] + X[:, 1], 0.3)
    X[398:, 0] = np.nan
    # The 400 training rows and the 500 new ones give a standard error of 0.018.
    assert coverage(regress(X[:400], y[:400]), X[400:], y[400:]) == pytest.approx(0.9, abs=0.06)


def shops(n_shops, rng):
    effects, shop = rng.normal(0, 3, n_shops), rng.integers(n_shops, size=15 * n_shops)
    X = pd.DataFrame({"shop": [f"shop {j}" for j in shop], "x": rng.normal(size=len(shop))})
    return X, rng.normal(effects[shop] + X["x"], 0.5), effects


@pytest.mark.parametrize("n_shops", [20, 80], ids=["dense", "sparse"])
@pytest.mark.long
def test_a_new_shop_is_a_new_draw_from_the_shops(n_shops, method, rng):
    X, y, effects = shops(n_shops, rng)
    model = regress(X, y, method)
    rows = pd.DataFrame({"shop": ["new", "new", "newer", None, "shop 0"], "x": 0.0})
    mean, std = model.predict(rows, return_std=True)
    assert mean[0] == mean[2]
    # Noise moves the mean of 20 shops by 0.03. The mean of only the commonest 64 of 80 shops, or
    # one that is weighted by their rows as a gap's is, has a standard error of 0.17.
    assert_allclose(mean[:3], effects.mean(), atol=0.15 if n_shops == 20 else 0.6)
    assert_allclose(mean[3], effects.mean(), atol=0.6)
    t_variance = effects.var(ddof=1) * (1 + 1 / n_shops) * (n_shops - 1) / (n_shops - 3)
    assert_allclose(std[:3], np.sqrt(t_variance + 0.5**2), rtol=0.12)
    assert_allclose(std[3], np.hypot(effects.std(), 0.5), rtol=0.15)
    assert std[4] == pytest.approx(0.5 * np.sqrt(1 + 1 / 15), rel=0.2)  # 300 rows give it to 4%
    draws = model.sample_function(rows)
    assert_array_equal(draws[:, 0], draws[:, 1])
    assert abs(np.corrcoef(draws[:, 0], draws[:, 2])[0, 1]) < 0.3


def test_a_classifier_doubts_a_new_level_and_a_new_gap(method, rng):
    X, y, _ = shops(20, rng)
    model = classify(X, y > np.median(y), method)
    rows = pd.DataFrame({"shop": ["new", X["shop"][y.argmax()]], "x": [0, np.nan]})
    assert 0.3 < model.predict_proba(rows)[0, 1] < 0.7
    assert model.predict_proba(rows)[1, 1] > 0.85
    assert model.uncertainty(rows).epistemic[0] > 0.2


def test_a_wide_sparse_table_is_never_made_dense(rng):
    X = sparse.random_array((400, 200_000), density=1e-5, format="lil", random_state=rng)
    X[:40, 7] = 1
    X[30:70, 9] = 1
    y = rng.normal((4 * X[:, [7]] - 2 * X[:, [9]]).toarray().ravel(), 0.3)
    model = regress(X, y)
    rows = sparse.csr_array(([1, 1, np.nan], ([0, 1, 2], [7, 9, 7])), shape=(4, 200_000))
    mean, std = model.predict(rows, return_std=True)
    assert_allclose(mean, [4, -2, 0.4, 0], atol=0.25)
    assert std[2] == pytest.approx(4 * 0.3, rel=0.2)
    assert set(np.argsort(model.feature_relevance_)[-2:]) == {7, 9}
