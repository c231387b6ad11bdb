"""Continuing a fit when rows are added."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import priory
from priory._estimators import fit
from tests.estimators.fits import GRID, classify, coverage, regress, sine


@pytest.fixture
def fresh_fits(monkeypatch):
    """A list that grows with each fit that does not continue another."""
    calls, learn = [], fit.Copula.learn
    monkeypatch.setattr(fit.Copula, "learn", lambda dense: calls.append(dense) or learn(dense))
    return calls


@pytest.mark.long
def test_many_refits_stay_as_good_as_a_fresh_fit(method, fresh_fits):
    (X, y), new = sine(130, noise=0.2), sine(2000, noise=0.2, seed=1)
    model = regress(X[:100], y[:100], method, effort=1, warm_start=True)
    for n_rows in range(103, 131, 3):
        model.fit(X[:n_rows], y[:n_rows])
    assert len(fresh_fits) == 1
    fresh = regress(X, y, method, effort=1)
    assert_allclose(model.predict(GRID), fresh.predict(GRID), atol=0.04)
    spreads = [np.sqrt(fit.uncertainty(GRID).epistemic.mean()) for fit in (model, fresh)]
    assert spreads[0] == pytest.approx(spreads[1], rel=0.25)
    assert coverage(model, *new) == pytest.approx(coverage(fresh, *new), abs=0.03)


def test_one_row_in_an_empty_place_is_learnt_from(method):
    X, y = sine(150, noise=0.05)
    model = regress(X, y, method, effort=1, warm_start=True)
    (before,), (std,) = model.predict([[5]], return_std=True)
    model.fit(np.vstack([X, [[5]]]), np.append(y, before + std))
    (after,), (new_std,) = model.predict([[5]], return_std=True)
    assert after == pytest.approx(before + std, abs=0.3 * std)
    assert new_std < 0.4 * std  # one row leaves about 0.07, and it was 0.35 or more


def test_a_saved_fit_continues_as_the_original_does(method, tmp_path, fresh_fits):
    X, y = sine(101)
    model = classify(X[:100], y[:100] > 0, method, warm_start=True)
    model.save(tmp_path / "model")
    first, second = (m.fit(X, y > 0) for m in (model, priory.load(tmp_path / "model")))
    assert len(fresh_fits) == 1
    assert_array_equal(first.predict_proba(GRID), second.predict_proba(GRID))


def table(n_rows):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=300), "site": rng.choice(["a", "b"], 300)})
    return X[:n_rows].copy(), rng.poisson(np.exp(X["x"])).astype(float)[:n_rows]


def with_cell(column, value):
    X, y = table(101)
    X.loc[100, column] = value
    return X, y


@pytest.mark.parametrize(
    ("rows", "settings"),
    [
        (with_cell("site", "c"), {}),
        (with_cell("x", np.nan), {}),
        ((table(101)[0], np.append(table(100)[1], 0.5)), {}),
        ((table(100)[0], table(100)[1][::-1]), {}),
        ((table(101)[0][["x"]], table(101)[1]), {}),
        (table(300), {}),
        (table(101), {"hidden_layer_sizes": (3,)}),
        (table(101), {"likelihood": "student"}),
    ],
    ids=["level", "gap", "support", "other y", "columns", "rows", "network", "likelihood"],
)
def test_what_cannot_be_continued_is_fitted_afresh(rows, settings):
    model = regress(*table(100), "laplace", warm_start=True).set_params(**settings).fit(*rows)
    fresh = regress(*rows, "laplace", **settings)
    assert_array_equal(model.predict(rows[0]), fresh.predict(rows[0]))


def test_a_refit_that_fails_keeps_the_last_fit():
    model = regress(*sine(), "laplace", warm_start=True)
    before = model.predict(GRID)
    with pytest.raises(ValueError, match="y has NaN"):
        model.fit(GRID, np.full(41, np.nan))
    assert_array_equal(model.predict(GRID), before)
