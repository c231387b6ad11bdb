"""Modes, Hessians and Laplace fits against closed forms."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, optimize, special, stats
from sklearn.metrics import log_loss

import priory
import priory.pymc as pm
from priory import reference
from tests.helpers import LIKELIHOODS, NORMAL_MEANS, NORMAL_SDS, problem, relative_error

NET = priory.Network(2, (5,))


@pytest.fixture(scope="module")
def target(clusters):
    return NET.posterior(*clusters)


def analytic_hessian(w, X, y):
    """For the 2-5-1 network with each unit on or off as it is at w, and a unit prior."""
    inputs = np.column_stack([np.ones(len(X)), X])
    sums = inputs @ w[:15].reshape(5, 3).T
    on = sums > 0
    p = special.expit(w[15] + (on * sums) @ w[16:])
    by_first = ((on * w[16:])[:, :, None] * inputs[:, None]).reshape(len(X), 15)
    J = np.column_stack([by_first, np.ones(len(X)), on * sums])
    matrix = -(J.T * p * (1 - p)) @ J - np.eye(21)
    for unit in range(5):
        cross = ((y - p) * on[:, unit]) @ inputs
        matrix[16 + unit, 3 * unit : 3 * unit + 3] += cross
        matrix[3 * unit : 3 * unit + 3, 16 + unit] += cross
    return matrix, sums


@pytest.mark.parametrize("seed", range(3))
def test_hessian_at_a_relu_mode_is_that_of_the_fixed_pattern(target, clusters, seed):
    mode = priory.find_map(target, rng=seed).x
    expected, sums = analytic_hessian(mode, *clusters)
    assert np.abs(sums).min() < 1e-5  # the mode is on a kink
    assert relative_error(priory.hessian(target, mode), expected) < 1e-6
    assert priory.check_gradient(target, mode) < 1e-5


@pytest.mark.parametrize("module", [priory, reference])
@pytest.mark.parametrize("curvature", ["auto", "gauss_newton", "hessian", "layerwise"])
def test_linear_regression_is_exact(module, curvature):
    net, X, y, _ = problem(module, "gaussian", hidden=())
    precision, design = np.array([0.1, 1, 2, 3]), np.column_stack([np.ones(len(X)), X])
    covariance = np.linalg.inv(design.T @ design / 0.7**2 + np.diag(precision))
    marginal = design / precision @ design.T + 0.7**2 * np.eye(len(X))
    fit = module.laplace(net.posterior(X, y, precision, 0.7), curvature=curvature, rng=0)
    assert_allclose(fit.mean, covariance @ design.T @ y / 0.7**2, rtol=1e-9)
    assert relative_error(fit.covariance, covariance) < 1e-8
    assert fit.log_evidence == pytest.approx(stats.multivariate_normal.logpdf(y, cov=marginal))
    draws = fit.sample(100_000, rng=0)
    standard = np.linalg.solve(np.linalg.cholesky(covariance), (draws - fit.mean).T)
    error = 1 / np.sqrt(len(draws))  # of a mean or a covariance; a variance's is sqrt(2) times it
    assert np.abs(standard.mean(axis=1)).max() < 4 * error
    assert np.all(np.abs(np.cov(standard) - np.eye(4)) < 4 * error * np.sqrt(1 + np.eye(4)))


@pytest.mark.parametrize("likelihood", ["bernoulli", "categorical", "gaussian"])
def test_gauss_newton_is_the_hessian_of_a_generalised_linear_model(likelihood):
    net, X, y, weights = problem(priory, likelihood, hidden=())
    target = net.posterior(X, y, sample_weight=np.arange(len(y)) % 4)
    assert relative_error(target._fisher(weights, 1), -priory.hessian(target, weights)) < 1e-8


def test_heteroscedastic_gauss_newton_is_the_expected_hessian():
    net, X, _, weights = problem(priory, "heteroscedastic")
    mean, log_std = net.outputs(weights, X).T
    # The Hessian is quadratic in y, so two points a standard deviation out give its expectation.
    targets = [net.posterior(X, mean + sign * np.exp(log_std)) for sign in (-1, 1)]
    expected = -sum(priory.hessian(target, weights) for target in targets) / 2
    assert relative_error(targets[0]._fisher(weights, 1), expected) < 1e-7


@pytest.mark.parametrize("seed", range(10))
def test_linearised_prediction_is_near_the_best_possible(seed):
    X, y = priory.datasets.make_clusters(rng=seed)
    X_test, y_test = priory.datasets.make_clusters(rng=100 + seed)
    fit = priory.laplace(NET.posterior(X, y), rng=seed)
    predicted = NET.predict(fit.sample(1000, rng=seed), X_test, fit.mean).mean(axis=0)
    best = priory.datasets.cluster_probability(X_test)
    assert log_loss(y_test, predicted) < log_loss(y_test, best) + 0.02


def test_ripleys_synthetic_data(data_folder):
    folder = data_folder / "classification"
    train, test = (pd.read_csv(folder / f"synth_{part}.csv") for part in ("train", "test"))
    y, y_test = train.pop("yc"), test.pop("yc")
    X, X_test = ((rows - train.mean()) / train.std() for rows in (train, test))
    for seed in range(5):
        fit = priory.laplace(NET.posterior(X, y), rng=seed)
        predicted = NET.predict(fit.sample(1000, rng=seed), X_test, fit.mean).mean(axis=0)
        assert log_loss(y_test, predicted) <= 0.26
        assert np.mean((predicted > 0.5) != y_test) <= 0.10


def test_an_indefinite_hessian_names_the_alternatives():
    saddle = np.zeros(21)  # every unit is off, so the search cannot leave; tanh bends upward there
    X, y = priory.datasets.make_clusters(rng=0)
    target = priory.Network(2, (5,), "tanh").posterior(X, y)
    with pytest.raises(ValueError, match='not positive definite.*"gauss_newton" or "layerwise"'):
        priory.laplace(target, saddle, curvature="hessian")


def test_layerwise_drops_only_the_terms_between_layers(target):
    fit = priory.laplace(target, curvature="layerwise", rng=0)
    expected = -priory.hessian(target, fit.mean)
    expected[:15, 15:] = expected[15:, :15] = 0
    assert relative_error(np.linalg.inv(fit.covariance), expected) < 1e-6


def test_ascent_gives_each_batch_its_share_of_the_prior():
    net, X, y, _ = problem(priory, "gaussian", hidden=(), n_rows=1010)
    target = net.posterior(X, y + 1, prior_precision=1000)
    ascent = priory.gradient_ascent(target, learning_rate=1e-5, batch_size=100, epochs=1000, rng=0)
    assert_allclose(ascent.x, priory.find_map(target, rng=0).x, atol=1e-3)
    assert ascent.converged


@pytest.mark.parametrize("likelihood", LIKELIHOODS)
def test_ascent_matches_reference(likelihood, instruction_set):
    results = []
    for module in (priory, reference):
        net, X, y, _ = problem(module, likelihood, n_rows=333)
        target = net.posterior(X, y, sample_weight=1 + np.arange(333) % 2)
        results.append(module.gradient_ascent(target, learning_rate=1e-4, epochs=4, rng=0))
    assert_allclose(results[0].x, results[1].x, rtol=1e-8)
    assert_allclose(results[0].history, results[1].history, rtol=1e-10)


def test_the_mode_is_above_the_end_of_the_ascent(target):
    ascent, mode = priory.gradient_ascent(target, rng=0), priory.find_map(target, rng=0)
    assert ascent.history.shape == (500,)
    assert ascent.log_density == pytest.approx(target.log_density(ascent.x))
    assert -800 < ascent.log_density < mode.log_density
    assert mode.converged
    scipys = optimize.minimize(lambda w: -target.log_density(w), mode.x, method="Nelder-Mead")
    assert -scipys.fun < mode.log_density + 0.01


def test_a_diverging_ascent_says_so(normal_model):
    net, X, y, _ = problem(priory, "gaussian", hidden=())
    with pytest.raises(ValueError, match="diverged.*learning_rate"):
        priory.gradient_ascent(net.posterior(X, y), learning_rate=10, rng=0)


def test_check_gradient_finds_a_wrong_factor():
    error = priory.check_gradient(lambda x: -x @ x, [1.0, 2.0], gradient=lambda x: -x)
    assert error == pytest.approx(0.5)


def test_normal_model_matches_scipy_and_quadrature(observations, normal_model):
    expected = (
        stats.norm.logpdf(observations, 1.4, 1.1).sum()
        + stats.norm.logpdf(1.4, 1, 2)
        + stats.truncnorm.logpdf(1.1, -0.5, np.inf, 1, 2)
    )
    assert normal_model.log_density([1.4, 1.1]) == pytest.approx(expected, rel=1e-13)
    assert normal_model.log_density([1.4, 0]) == normal_model.log_density([1.4, -1]) == -np.inf
    assert priory.check_gradient(normal_model, [1.4, 1.1]) < 1e-7

    means, stds = np.linspace(1.2, 1.7, 81), np.linspace(1.0, 1.4, 81)
    log_density = np.array([[normal_model.log_density([m, s]) for s in stds] for m in means])
    mass = np.exp(log_density - log_density.max())
    for axis, nodes in enumerate((means, stds)):
        marginal = mass.sum(axis=1 - axis)
        mean = np.average(nodes, weights=marginal)
        sd = np.average((nodes - mean) ** 2, weights=marginal) ** 0.5
        assert (mean, sd) == pytest.approx((NORMAL_MEANS[axis], NORMAL_SDS[axis]), abs=1e-5)
    evidence = np.log(integrate.trapezoid(integrate.trapezoid(mass, stds), means))
    fit = priory.laplace(normal_model, rng=0)
    assert fit.log_evidence == pytest.approx(evidence + log_density.max(), abs=0.005)


def test_normal_model_keeps_its_digits_far_from_zero(observations, normal_model):
    far = priory.NormalPosterior(observations + 1e9, mean_prior=(1 + 1e9, 2))
    near = normal_model.log_density([1.5, 1.2])
    assert far.log_density([1.5 + 1e9, 1.2]) == pytest.approx(near, abs=1e-4)


@pytest.mark.parametrize("gradient", [None, lambda x: 4 / x - 2])
def test_bounds_give_the_mode_no_jacobian_and_laplace_one(gradient):
    gamma = priory.Density(lambda x: 4 * np.log(x[0]) - 2 * x[0], 1, gradient, bounds=[(0, None)])
    assert priory.find_map(gamma, rng=0).x == pytest.approx([2], rel=1e-5)
    assert priory.hessian(gamma, [2])[0, 0] == pytest.approx(-1, rel=1e-5)
    fit = priory.laplace(gamma, rng=0)
    assert (fit.mean[0], fit.covariance[0, 0]) == pytest.approx((np.log(2.5), 1 / 5), rel=1e-4)
    lognormal = stats.lognorm(5**-0.5, scale=2.5)
    assert stats.kstest(fit.sample(20_000, rng=0)[:, 0], lognormal.cdf).pvalue > 1e-4


@pytest.mark.parametrize("with_gradient", [False, True])
def test_differences_follow_each_coordinates_scale(with_gradient):
    scales = np.logspace(-13, 5, 7)
    gradient = (lambda x: -(x / scales - 3) / scales) if with_gradient else None
    target = priory.Density(lambda x: -0.5 * np.sum((x / scales - 3) ** 2), 7, gradient)
    fit = priory.laplace(target, rng=0)
    assert_allclose(fit.mean / scales, 3, rtol=1e-4)
    assert_allclose(fit.covariance / np.outer(scales, scales), np.eye(7), atol=1e-4)


def test_a_density_with_no_maximum_is_reported():
    with pytest.warns(priory.ConvergenceWarning, match="no maximum"):
        assert not priory.find_map(lambda x: x[0], [0.0]).converged


def lasso(others):
    with pm.Model() as model:
        pm.Normal("y", pm.Laplace("b", 0, 1), 1, observed=0.3)
        pm.Normal("rest", shape=others)
    return model.target()


@pytest.mark.parametrize(
    ("target", "fault"),
    [
        (lasso(1), "for b the density's sd"),
        (lasso(20), "far from the density"),
        (priory.Density(lambda x: -np.log1p(x[0] ** 2), 1), "sd is"),
        (priory.Density(lambda x: -0.01 * x[0] ** 2 - x[0] ** 4, 1), "far from the density"),
    ],
)
def test_a_gaussian_that_is_far_off_is_reported(target, fault):
    with pytest.warns(priory.ConvergenceWarning, match=fault):
        priory.laplace(target, rng=0)


@pytest.mark.parametrize("ndim", [1, 10])
def test_a_mild_skew_is_not_reported(ndim):
    fit = priory.laplace(lambda x: (8 * x - np.exp(x)).sum(), np.zeros(ndim))
    assert_allclose(fit.covariance, np.eye(ndim) / 8, atol=1e-4)


@pytest.mark.parametrize("has_gradient", [False, True])
@pytest.mark.parametrize("bounds", [None, [None, (0, None)]])
def test_a_function_in_float32(has_gradient, bounds):
    data = np.random.default_rng(0).normal(5, 2, 400)

    def fit(dtype):
        def log_density(x):
            (mean, sd), y = x.astype(dtype), data.astype(dtype)
            return -len(y) * np.log(sd) - np.square((y - mean) / sd).sum() / 2

        def gradient(x):
            (mean, sd), y = x.astype(dtype), data.astype(dtype)
            return [(y - mean).sum() / sd**2, (np.square((y - mean) / sd).sum() - len(y)) / sd]

        given = gradient if has_gradient else None
        return priory.laplace(log_density, [4.0, 1.5], gradient=given, bounds=bounds)

    single, double = fit(np.float32), fit(np.float64)
    assert_allclose(single.covariance.diagonal(), double.covariance.diagonal(), rtol=0.05)
    assert_allclose(single.mean, double.mean, atol=0.01)


def test_a_layerwise_fit_that_drops_a_strong_correlation_is_reported():
    with pytest.warns(priory.ConvergenceWarning, match="far from the density"):
        priory.laplace(
            lambda x: -0.5 * x[0] ** 2 - 50 * (x[1] - x[0]) ** 2,
            [1.0, 1.0],
            names=["a", "b"],
            curvature="layerwise",
        )
