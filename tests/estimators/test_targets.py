"""Targets of every kind: the choice of family, the mean, the support, and what `fit` is told."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, stats

import priory
from tests.estimators.fits import GRID, coverage, regress, sine
from tests.helpers import may_warn

N_TRAIN, N_ROWS = 600, 3600
X = np.random.default_rng(1).normal(size=(N_ROWS, 3))
SIGNAL = np.sin(X[:, 0]) + X[:, 1] / 2
TRAIN, TEST = slice(N_TRAIN), slice(N_TRAIN, None)


def ordered(rng):
    return 1 + np.digitize(SIGNAL + rng.logistic(0, 0.5, N_ROWS), [-1, 0, 0.4, 1.5])


TARGETS = {  # how to draw y, and the likelihoods that suit it
    "symmetric": (lambda rng: rng.normal(SIGNAL, 0.3), ["student"]),
    "heavy tails": (lambda rng: 9 + SIGNAL + 0.2 * rng.standard_t(4, N_ROWS), ["student"]),
    "skewed down": (lambda rng: SIGNAL - rng.exponential(1, N_ROWS), ["mixture"]),
    "two peaks": (lambda rng: rng.normal(SIGNAL + rng.choice([-2, 2], N_ROWS), 0.3), ["mixture"]),
    "lognormal": (lambda rng: rng.lognormal(SIGNAL, 1), ["positive"]),
    "gamma": (lambda rng: rng.gamma(0.7, np.exp(SIGNAL)), ["positive"]),
    "rare counts": (lambda rng: rng.poisson(0.2 * np.exp(SIGNAL)), ["count"]),
    "spread counts": (lambda rng: rng.poisson(rng.gamma(1, 9 * np.exp(SIGNAL))), ["count"]),
    "tight counts": (
        lambda rng: rng.binomial(60, stats.logistic.cdf(SIGNAL + 1)),
        ["student", "positive"],
    ),
    "mostly zero": (
        lambda rng: rng.gamma(2, np.exp(SIGNAL)) * (rng.random(N_ROWS) < 0.2),
        ["hurdle"],
    ),
    "scores": (ordered, ["ordinal"]),
}


@pytest.mark.long
def test_normal_noise_is_seldom_taken_for_a_mixture():
    chosen = []
    for seed in range(100, 130):
        y = np.random.default_rng(seed).normal(SIGNAL, 0.3)
        model = priory.BayesianMLPRegressor(method="laplace", random_state=seed)
        chosen.append(model.fit(X[TRAIN], y[TRAIN]).likelihood_)
    assert chosen.count("mixture") <= 2


@pytest.mark.parametrize("name", TARGETS)
def test_a_target_gets_its_family_its_mean_and_its_support(name, method, rng):
    draw, suitable = TARGETS[name]
    y = draw(rng)
    model = regress(X[TRAIN], y[TRAIN], method, effort=1 if method == "laplace" else 0.4)
    assert model.likelihood_ in suitable
    error = model.predict(X[TRAIN]).mean() - y[TRAIN].mean()
    assert abs(error) < max(0.03 * abs(y[TRAIN].mean()), stats.sem(y[TRAIN]))

    # A y drawn evenly from under the jump of the cdf makes it uniform, atoms or not. It can only be
    # as near as the training rows are to their own distribution.
    below, upto = (model.predict_cdf(X[TEST], y[TEST] - step) for step in (1e-9, 0))
    assert stats.kstest(rng.uniform(below, upto + 1e-12), "uniform").statistic < 2 / np.sqrt(
        N_TRAIN
    )

    values = np.append(
        model.sample_predictive(X[:50]), model.predict_quantiles(X[:50], [1e-4, 0.5])
    )
    if model.likelihood_ not in ("student", "mixture"):
        assert values.min() >= 0 if y.min() == 0 else values.min() > 0
    if y.dtype.kind == "i":
        assert_array_equal(values, values.round())
    if name == "scores":
        assert set(values) == set(y)
    assert_allclose(model.sample_function(X[:50]).mean(axis=0), model.predict(X[:50]))

    held_out = model.log_predictive_density(X[TEST], y[TEST])
    left_out = model.leave_one_out(X[TRAIN], y[TRAIN])
    assert abs(left_out.mean() - held_out.mean()) < 3.5 * stats.sem(left_out)


def test_counts_score_nearly_as_well_as_a_glm_that_is_told_the_true_form(rng):
    y = rng.negative_binomial(2, 2 / (2 + 3 * np.exp(SIGNAL)))
    design = np.column_stack([np.ones(N_ROWS), np.sin(X[:, 0]), X[:, 1]])

    def glm_score(point, rows):
        size, mean = np.exp(point[0]), np.exp(design[rows] @ point[1:])
        return stats.nbinom.logpmf(y[rows], size, size / (size + mean)).mean()

    best = optimize.minimize(lambda point: -glm_score(point, TRAIN), np.zeros(4)).x
    ours = regress(X[TRAIN], y[TRAIN]).log_predictive_density(X[TEST], y[TEST]).mean()
    assert ours > glm_score(best, TEST) - 0.02


def test_leaving_out_a_row_matches_the_exact_linear_answer(method, rng):
    X = rng.normal(size=(60, 12))
    y = rng.normal(X @ rng.choice([-1, 1], 12), 0.5)
    design = np.column_stack([np.ones(60), X])
    hat = design @ np.linalg.pinv(design)
    residuals, leverage = y - hat @ y, hat.diagonal()
    variance = (residuals @ residuals - residuals**2 / (1 - leverage)) / (60 - 13 - 1)
    exact = stats.t.logpdf(residuals / (1 - leverage), 46, scale=np.sqrt(variance / (1 - leverage)))
    model = regress(X, y, method, effort=1, hidden_layer_sizes=(), likelihood="normal")
    assert model.log_predictive_density(X, y).mean() > exact.mean() + 0.2
    assert model.leave_one_out(X, y).mean() == pytest.approx(exact.mean(), abs=0.08)
    assert np.corrcoef(model.leave_one_out(X, y), exact)[0, 1] > 0.9
    with pytest.raises(ValueError, match="row 0 is not one that the model was fitted to"):
        model.leave_one_out(X, y + 1)


@pytest.mark.parametrize("jump", [100, 1e4])
def test_a_small_group_far_away_is_no_outlier(jump, method, rng):
    X = np.column_stack([np.arange(500) < 15, rng.normal(size=500)])
    model = regress(X, rng.normal(jump * X[:, 0] + X[:, 1]), method, effort=1)
    assert_allclose(model.predict([[1, 0], [0, 0], [0, 1]]), [jump, 0, 1], atol=0.8, rtol=0.003)


def test_counts_that_repeat_at_one_dose_all_count(method, rng):
    dose = np.append(np.zeros(600), rng.uniform(0, 5, 300))
    y = rng.poisson(0.3 + dose)
    assert regress(dose[:, None], y, method).predict([[0]]) == pytest.approx(
        y[:600].mean(), rel=0.15
    )


@may_warn  # most rows have no noise at all, so the fit never stops improving
def test_rare_large_costs_leave_the_std_of_the_order_of_y(rng):
    y = np.exp(8 + SIGNAL / 2) + 2e4 * (rng.random(N_ROWS) < 0.1) * rng.uniform(0.5, 1.5, N_ROWS)
    mean, std = regress(X[TRAIN], y[TRAIN]).predict(X[TEST], return_std=True)
    assert mean.mean() == pytest.approx(y[TRAIN].mean(), rel=0.04)
    assert std.max() < y.max()


def test_known_errors_weigh_the_rows_and_are_not_noise(method, rng):
    X, truth = sine(150, noise=0)
    y_std = rng.choice([0.05, 2.0], 150)
    model = regress(X, rng.normal(truth, y_std), method, effort=1, extras={"y_std": y_std})
    low, high = np.quantile(model.sample_function(GRID), [0.05, 0.95], axis=0)
    assert np.mean((low < np.sin(GRID[:, 0])) & (np.sin(GRID[:, 0]) < high)) >= 0.8
    assert model.predict(GRID, return_std=True)[1].max() < 0.08


def test_censored_rows_give_the_true_survival(method, rng):
    truth = stats.weibull_min(1.5, scale=np.exp(SIGNAL / 2))
    time, follow_up = truth.rvs(random_state=rng)[TRAIN], rng.uniform(0, 2.5, N_TRAIN)
    extras = {"censored": time > follow_up}
    model = regress(X[TRAIN], np.minimum(time, follow_up), method, extras=extras)
    for at in (0.3, 1, 2):
        errors = model.predict_cdf(X, at) - truth.cdf(at)
        assert abs(errors.mean()) < 0.04
        assert errors.std() < 0.08
    beyond = model.log_predictive_density(X[:5], np.ones(5), censored=np.ones(5, bool))
    assert_allclose(np.exp(beyond), 1 - model.predict_cdf(X[:5], 1), rtol=1e-7)


def test_several_columns_share_their_noise(method, rng, tmp_path):
    correlation = np.array([[1, 0.8, -0.5], [0.8, 1, -0.3], [-0.5, -0.3, 1]])
    noise = rng.multivariate_normal(np.zeros(3), correlation, N_ROWS)
    y = np.column_stack([SIGNAL, -100 * SIGNAL, X[:, 2]]) + noise * [0.3, 20, 0.7]
    y[:, 2] = np.exp(y[:, 2])
    regress(X[TRAIN], y[TRAIN], method).save(tmp_path / "model")
    model = priory.load(tmp_path / "model")
    assert_allclose(model.noise_correlation_, correlation, atol=0.1)
    assert 0.87 < coverage(model, X[TEST], y[TEST]) < 0.93
    errors = (model.predict(X[TRAIN]) - y[TRAIN]).mean(axis=0)
    assert np.all(np.abs(errors) < stats.sem(y[TRAIN]))
    draws = model.sample_predictive(X[[0] * 20]).reshape(-1, 3)
    assert np.corrcoef(draws.T)[0, 1] == pytest.approx(0.8, abs=0.07)
    assert draws[:, 2].min() > 0
    quantiles = model.predict_quantiles(X[:4], [0.2, 0.7])
    assert_allclose(model.predict_cdf(X[:4], quantiles[..., 1]), np.full((4, 3), 0.7))
    with pytest.raises(ValueError, match="y has 2 columns, and had 3 in fit"):
        model.log_predictive_density(X, y[:, :2])


def test_each_call_draws_new_noise_and_a_seed_repeats_the_sequence():
    first, second = (regress(*sine(noise=1), "laplace") for _ in range(2))
    draws = np.hstack([first.sample_predictive([[0]]) for _ in range(50)])
    together = first.sample_predictive(np.zeros((50, 1)))
    assert draws.sum(axis=1).std() == pytest.approx(together.sum(axis=1).std(), rel=0.2)
    assert_array_equal(second.sample_predictive([[0]]), draws[:, :1])
    assert_array_equal(first.sample_predictive(GRID, 1), second.sample_predictive(GRID, 1))


@may_warn
@pytest.mark.parametrize(
    "name", ["normal", "student", "mixture", "positive", "hurdle", "count", "ordinal"]
)
def test_a_named_likelihood_is_used_and_saved(name, method, rng, tmp_path):
    y = ordered(rng)[:200]
    model = regress(X[:200], y, method, effort=0.1, likelihood=name)
    model.save(tmp_path / "model")
    loaded = priory.load(tmp_path / "model")
    assert model.likelihood_ == loaded.likelihood_ == name
    assert model.score(X[:200], y) > 0.25
    assert_array_equal(loaded.predict_interval(X[:9]), model.predict_interval(X[:9]))


@pytest.mark.parametrize(
    ("y", "likelihood", "extras", "message"),
    [
        ([1, 2, 3, 4], "poisson", {}, "likelihood must be one of 'auto'"),
        ([1, 0, 3, 4], "positive", {}, "y has 0, which likelihood='positive' cannot give; use 'hu"),
        ([1, -2, 3, 4], "hurdle", {}, "y has -2, which"),
        ([1, 2.5, 3, 4], "count", {}, "y has 2.5, which"),
        ([0, 0, 0, 0], "count", {}, "needs some positive values"),
        ([1, 1, 1, 1], "ordinal", {}, "needs 2 to 64 distinct values"),
        ([1, 2, 3, 4], "count", {"y_std": 1}, "y_std does not go with the likelihood 'count'"),
        ([1, 2, 3, 4], "auto", {"y_std": [1, 1, -1, 1]}, "y_std is -1 in row 2"),
        ([1, 2, 3, 4], "auto", {"y_std": [1, np.nan, 1, 1]}, "y_std has NaN in row 1"),
        ([1, 2, 3, 4], "auto", {"censored": [0, 1, 2, 1]}, "censored is 2 in row 2"),
        ([1, 2, 3, 4], "auto", {"censored": [True] * 4}, "every row is censored"),
        ([1, 2, 3, 4], "auto", {"censored": [True] * 3}, "censored has 3 values; it needs 4"),
        (np.eye(4), "count", {}, "y has 4 columns, and likelihood='count' takes one"),
        (np.eye(4), "auto", {"y_std": 1}, "y_std and censored go with one"),
    ],
)
def test_a_y_that_does_not_suit_is_named(y, likelihood, extras, message):
    with pytest.raises(ValueError, match=message):
        regress(X[:4], y, likelihood=likelihood, extras=extras)


@pytest.mark.parametrize("quantiles", [0, [0.5, 1], [50], [], [[0.5]], np.nan])
def test_quantiles_must_be_probabilities(quantiles):
    with pytest.raises(ValueError, match="between 0 and 1"):
        priory.BayesianMLPRegressor().predict_quantiles(X, quantiles)
