import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.pipeline import make_pipeline

import priory
from priory import plot, textbook


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


@pytest.fixture(scope="module")
def trace(normal_model):
    return priory.nuts(normal_model, rng=0)


def test_data_shows_each_class_on_the_given_axes(clusters):
    X, y = clusters
    ax = pyplot.subplots()[1]
    assert plot.data(X, y, ax) is ax
    for label, dots in enumerate(ax.collections):
        assert_array_equal(dots.get_offsets(), X[y == label])


def test_the_probability_map_draws_the_boundary_where_it_is(clusters):
    ax = plot.probability_map(lambda p: 1 / (1 + np.exp(2 * p[:, 1] - p[:, 0])), clusters[0])
    x, y = ax.collections[1].get_paths()[0].vertices.T
    assert_allclose(x, 2 * y, atol=0.01)


def test_the_uncertainty_map_needs_draws(clusters):
    ax = plot.uncertainty_map(lambda p: [0 * p[:, 0], 0.6 * (p[:, 0] > 0)], clusters[0])
    assert ax.collections[0].zmax == pytest.approx(0.3)
    with pytest.raises(ValueError, match="two draws"):
        plot.uncertainty_map(lambda p: p[:, 0], clusters[0])


def test_history_and_histogram(normal_model):
    optimum = priory.find_map(normal_model, rng=0)
    assert_array_equal(plot.history(optimum).lines[0].get_ydata(), optimum.history)
    bars = plot.predictive_histogram([0.1, 0.1, 0.9], bins=2).patches
    assert [bar.get_height() for bar in bars] == [2, 1]


def test_pictures_of_a_trace(trace):
    lines = plot.trace(trace)[1].lines
    assert_array_equal([line.get_ydata() for line in lines], trace.draws[:, :, 1])
    (panel,) = plot.posterior({"mean": trace["mean"]})
    assert panel.lines[0].get_xdata()[0] == pytest.approx(trace["mean"].mean())
    assert_array_equal(plot.pair(trace)[1, 0].collections[0].get_offsets(), np.vstack(trace.draws))
    with pytest.raises(KeyError, match="no parameter 'sigma'"):
        plot.trace(trace, "sigma")


def test_the_running_estimate_ends_at_the_estimate():
    wins = textbook.monty_hall(5000, rng=0)
    assert plot.running_estimate(wins, truth=2 / 3).lines[0].get_ydata()[-1] == wins.value


def test_pictures_of_estimators(clusters):
    X, y = clusters
    options = {"method": "laplace", "random_state": 0}
    classifier = priory.BayesianMLPClassifier(**options).fit(X[:800], y[:800])
    noisy = X[:, 1] + np.random.default_rng(0).normal(0, 0.3, len(X))
    regressor = priory.BayesianMLPRegressor(**options).fit(X[:800], noisy[:800])
    for model, truth in ((classifier, y), (regressor, noisy)):
        curve = plot.calibration(model, X[800:], truth[800:], bins=5).lines[0]
        assert_allclose(*curve.get_data(), atol=0.08)
    mean = plot.prediction_bands(regressor, X[:99], noisy[:99], feature=1).lines[0]
    assert_array_equal(mean.get_ydata(), regressor.predict(X[:99])[X[:99, 1].argsort()])
    assert plot.relevance(regressor).patches[-1].get_width() == regressor.feature_relevance_[1]


def test_partial_dependence_shows_each_columns_effect(rng):
    X = pd.DataFrame({"dose": rng.uniform(0, 2, 300), "site": rng.choice(["a", "b"], 300)})
    y = rng.normal(X["dose"] ** 2 + 3 * (X["site"] == "b"), 0.3)
    model = make_pipeline(priory.BayesianMLPRegressor(method="laplace", random_state=0)).fit(X, y)
    ax = plot.partial_dependence(model, X, "dose", levels=[0.99])
    dose, mean = ax.lines[0].get_data()
    truth = dose**2 + 3 * np.mean(X["site"][::2] == "b")
    assert_allclose(mean, truth, atol=0.2)
    band = ax.collections[0].get_paths()[0]
    assert band.contains_points(np.column_stack([dose, truth])[1:-1]).mean() > 0.8
    assert not band.contains_points(np.column_stack([dose, truth + 0.4])).any()
    sites, means = plot.partial_dependence(model, X, 1).lines[0].get_data()
    assert list(sites) == ["a", "b"]
    assert np.diff(means) == pytest.approx(3, abs=0.15)
    classifier = priory.BayesianMLPClassifier(method="laplace", random_state=0).fit(X, y > 3)
    (line,) = plot.partial_dependence(classifier, X, "site").lines
    assert_allclose(
        line.get_ydata(), (y > 3) @ pd.get_dummies(X["site"]).astype(int) / 150, atol=0.1
    )
    with pytest.raises(KeyError, match="no column 'age'"):
        plot.partial_dependence(model, X, "age")
