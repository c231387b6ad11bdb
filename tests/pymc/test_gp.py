"""Gaussian processes, against closed forms that are computed with NumPy and SciPy."""

import math
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, special, stats

import priory.pymc as pm
from priory._base.alerts import PrioryWarning

cov = pm.gp.cov
RNG = np.random.default_rng(0)
X = np.sort(RNG.uniform(0, 5, 12))[:, None]
Y = np.sin(X[:, 0]) + 0.5 + 0.3 * RNG.standard_normal(12)
NEW = np.array([[0.7], [2.2], [4.9]])
SCALE, LENGTH, NOISE, LEVEL = 1.3, 0.9, 0.4, 0.5


def gaussian(a, b, length=LENGTH):
    return SCALE**2 * np.exp(-0.5 * (a - b.T) ** 2 / length**2)


def exact_posterior(new=NEW, length=LENGTH, x=X, y=Y):
    gain = np.linalg.solve(
        gaussian(x, x, length) + NOISE**2 * np.eye(len(x)), gaussian(x, new, length)
    )
    return LEVEL + gain.T @ (y - LEVEL), gaussian(new, new, length) - gaussian(
        new, x, length
    ) @ gain


def exact_evidence(length):
    covariance = gaussian(X, X, length) + (NOISE**2 + 1e-6) * np.eye(len(X))
    return stats.multivariate_normal(np.full(len(X), LEVEL), covariance).logpdf(Y)


def parts(length=LENGTH):
    return {"mean_func": pm.gp.mean.Constant(LEVEL), "cov_func": SCALE**2 * cov.ExpQuad(1, length)}


def assert_draws_match(draws, mean, covariance, n_effective):
    sd = np.sqrt(np.diag(covariance))
    assert np.all(abs(draws.mean(axis=0) - mean) < 4 * sd / math.sqrt(n_effective))
    errors = abs(np.cov(draws.T) - covariance) / np.outer(sd, sd)
    assert errors.max() < 4 * math.sqrt(2 / n_effective)


def predicted(trace, name):
    return pm.sample_posterior_predictive(trace, var_names=[name], random_seed=0)[name]


@pytest.mark.parametrize(
    ("process", "options"),
    [
        (pm.gp.Latent, {}),
        (pm.gp.Latent, {"reparameterize": False}),
        (lambda **k: pm.gp.HSGP([30], c=3, **k), {}),
        (lambda **k: pm.gp.HSGP([20], L=[6], parametrization="centered", **k), {}),
        (lambda **k: pm.gp.HSGP([30], c=3, boundary="neumann", **k), {}),
    ],
)
def test_latent_posterior_is_exact(process, options):
    with pm.Model():
        gp = process(**parts())
        pm.Normal("y", gp.prior("f", X, **options), NOISE, observed=Y)
        trace = pm.sample(1000, chains=2, random_seed=0, target_accept=0.9)
        gp.conditional("new", NEW)
        assert_draws_match(predicted(trace, "new"), *exact_posterior(), n_effective=500)
    assert_draws_match(trace["f"], *exact_posterior(X), n_effective=400)


def test_marginal_posterior_is_exact():
    lengths = np.linspace(0.02, 8, 200)
    weights = special.softmax(
        [exact_evidence(x) + stats.gamma(4, 0, 0.25).logpdf(x) for x in lengths]
    )
    means, covariances = map(
        np.array, zip(*(exact_posterior(NEW, x) for x in lengths), strict=True)
    )
    with pm.Model():
        gp = pm.gp.Marginal(**parts(pm.Gamma("length", 4, 4)))
        gp.marginal_likelihood("y", X, Y, sigma=NOISE)
        trace = pm.sample(1000, chains=2, random_seed=0)
        gp.conditional("new", NEW)
        draws = predicted(trace, "new")
    spread = np.cov(lengths, aweights=weights, ddof=0).reshape(1, 1)
    assert_draws_match(trace["length"][:, None], weights @ lengths, spread, 500)
    whole = np.tensordot(weights, covariances, 1) + np.cov(means.T, aweights=weights, ddof=0)
    assert_draws_match(draws, weights @ means, whole, 1000)


@pytest.mark.parametrize("approx", [None, "VFE", "FITC", "DTC"])
def test_inducing_points_at_the_inputs_are_exact(approx):
    with pm.Model() as model:
        length = pm.Flat("length", initval=1.0)
        if approx:
            gp = pm.gp.MarginalApprox(approx, **parts(length))
            gp.marginal_likelihood("y", X, X, Y, sigma=NOISE, jitter=1e-9)
        else:
            gp = pm.gp.Marginal(**parts(length))
            gp.marginal_likelihood("y", X, Y, noise=NOISE)
    value, slope = model.target().value_and_gradient([LENGTH])
    assert value == pytest.approx(exact_evidence(LENGTH), abs=1e-4)
    change = exact_evidence(LENGTH + 1e-5) - exact_evidence(LENGTH - 1e-5)
    assert slope[0] == pytest.approx(change / 2e-5, abs=1e-3)
    mean, covariance = exact_posterior()
    found = gp.predict(NEW, {"length": LENGTH}, jitter=1e-9)
    assert_allclose(found[0], mean, atol=1e-5)
    assert_allclose(found[1], covariance, atol=1e-5)
    _, noisy = gp.predict(NEW, {"length": LENGTH}, diag=True, pred_noise=True, jitter=1e-9)
    assert_allclose(noisy, np.diag(covariance) + NOISE**2, atol=1e-5)


def test_parts_of_a_sum_add_up():
    with pm.Model():
        slow, quick = pm.gp.Marginal(**parts()), pm.gp.Marginal(cov_func=cov.Matern32(1, 0.3))
        both = slow + quick
        both.marginal_likelihood("y", X, Y, sigma=cov.WhiteNoise(NOISE))
    given = {"X": X, "y": Y, "sigma": NOISE, "gp": both}
    means = [gp.predict(NEW, given=given)[0] for gp in (slow, quick)]
    assert_allclose(sum(means), both.predict(NEW)[0])
    assert abs(means[1]).max() > 0.01
    with pytest.raises(AttributeError, match="call marginal_likelihood"):
        slow.predict(NEW)


def test_set_data_reaches_inputs_and_predictions():
    with pm.Model() as model:
        x, y, new = pm.Data("x", X[:5]), pm.Data("y_data", Y[:5]), pm.Data("new", NEW[:1])
        gp = pm.gp.Marginal(**parts(pm.Flat("length", initval=1.0)))
        gp.marginal_likelihood("y", x, y, sigma=NOISE)
        conditional = gp._predict_at(new)
        pm.set_data({"x": X, "y_data": Y, "new": NEW})
    assert model.target().log_density([LENGTH]) == pytest.approx(exact_evidence(LENGTH))
    mean, _ = pm.gp.util.replace_with_values(conditional, {"length": LENGTH})
    assert_allclose(mean, exact_posterior()[0], atol=1e-5)
    copy = pickle.loads(pickle.dumps(model))
    assert copy.target().log_density([0.7]) == pytest.approx(exact_evidence(0.7))


def test_a_basis_keeps_its_box_under_new_data():
    with pm.Model():
        x = pm.Data("x", X)
        gp = pm.gp.HSGP([40], c=3, cov_func=parts()["cov_func"])
        basis, scales = gp.prior_linearized(x)
        first = basis.eval()
        pm.set_data({"x": NEW})
    assert_allclose(first * scales.eval() ** 2 @ basis.eval().T, gaussian(X, NEW), atol=1e-6)
    with pytest.warns(PrioryWarning, match="outside the HSGP's box"):
        gp.prior_linearized([[30.0]])


def test_bases_reproduce_their_kernels():
    table = RNG.uniform(0, 2, (6, 3)) + np.array([0, 50, 100])
    kernel = cov.ExpQuad(3, [0.7, 1.1], active_dims=[2, 0]) + cov.ExpQuad(
        3, [0.5, 0.9], active_dims=[0, 2]
    )
    basis, scales = pm.gp.HSGP([35, 35], L=[5, 5], cov_func=kernel).prior_linearized(table)
    assert_allclose((basis * scales**2 @ basis.T).eval(), kernel(table).eval(), atol=1e-5)

    periodic = cov.Periodic(1, period=1.7, ls=0.4)
    (cos, sin), scales = pm.gp.HSGPPeriodic(20, 2.0, cov_func=periodic).prior_linearized(X)
    found = cos * scales**2 @ cos.T + sin * scales**2 @ sin.T
    assert_allclose(found.eval(), 4 * periodic(X).eval(), atol=1e-9)


def test_gradients_survive_a_spectrum_that_underflows():
    with pm.Model() as model:
        length, period = pm.Flat("length", initval=1.0), pm.Flat("period", initval=2.0)
        f = pm.gp.HSGP([200], c=1.5, cov_func=cov.ExpQuad(1, length)).prior("f", X)
        g = pm.gp.HSGPPeriodic(150, cov_func=cov.Periodic(1, period, length)).prior("g", X)
        h = pm.gp.HSGP([9], c=2, cov_func=cov.RatQuad(1, period, length)).prior("h", X)
        pm.Normal("y", f + g + h, observed=Y)
    target = model.target()
    point = np.r_[3.0, 2.0, RNG.standard_normal(target.ndim - 2)]
    slopes = target.value_and_gradient(point)[1]
    assert np.isfinite(slopes).all()
    for step in np.eye(2, target.ndim) * 1e-6:
        change = target.log_density(point + step) - target.log_density(point - step)
        assert slopes @ step == pytest.approx(change / 2, rel=1e-5)


@pytest.mark.parametrize("alpha", [0.3, 0.5, 1.5, 40.0])
def test_rational_quadratic_spectrum(alpha):
    omega, order = np.array([1e-7, 1e-3, 0.5, 3.0, 40.0]), alpha - 0.5
    z = math.sqrt(2 * alpha) * 0.8 * omega
    if alpha > 10:  # SciPy's function overflows
        omega, z = omega[1:], z[1:]
    height = 2 * math.sqrt(2 * math.pi * alpha) * 0.8 / special.gamma(alpha)
    found = cov.RatQuad(1, alpha, 0.8).power_spectral_density(omega[:, None]).eval()
    assert_allclose(found, height * (z / 2) ** order * special.kv(order, z), rtol=1e-9)


def test_spectrum_of_the_roughest_matern_is_its_transform():
    found = cov.Matern12(1, 0.6).power_spectral_density([[1.5]]).eval()
    half, _ = integrate.quad(lambda r: math.exp(-r / 0.6) * math.cos(1.5 * r), 0, 40, limit=200)
    assert found[0] == pytest.approx(2 * half)


@pytest.mark.parametrize("n_columns", [2, 9])
def test_far_inputs_keep_their_digits(n_columns):
    near, lengths = RNG.integers(0, 64, (5, n_columns)) / 32, RNG.uniform(1, 2, n_columns)
    exact = np.exp(-0.5 * (((near[:, None] - near) / lengths) ** 2).sum(axis=-1))
    assert_allclose(cov.ExpQuad(n_columns, lengths)(near + 2.0**30).eval(), exact, rtol=1e-10)


def test_grids_match_whole_matrices():
    axes = [np.linspace(0, 2, 3)[:, None], RNG.uniform(0, 2, (4, 2)), np.array([[0.0], [1.0]])]
    table = np.array([[*a, *b, *c] for a in axes[0] for b in axes[1] for c in axes[2]])
    kernels = [cov.Matern52(1, 0.8), 2 * cov.ExpQuad(2, [0.7, 1.2]), cov.Exponential(1, 1.0)]
    y, new = RNG.standard_normal(24), RNG.uniform(0, 2, (3, 4))
    line = pm.gp.mean.Linear([0.1, 0.2, 0.3, 0.4], 1.0)
    found = []
    for is_grid in (True, False):
        with pm.Model() as model:
            sigma = pm.Flat("sigma", initval=1.0)
            if is_grid:
                gp = pm.gp.MarginalKron(mean_func=line, cov_funcs=kernels)
                gp.marginal_likelihood("y", axes, y, sigma)
            else:
                gp = pm.gp.Marginal(mean_func=line, cov_func=cov.Kron(kernels))
                gp.marginal_likelihood("y", table, y, sigma, jitter=0)
        prediction = gp.predict(new, {"sigma": 0.5}, pred_noise=True)
        found.append([*model.target().value_and_gradient([0.5]), *prediction])
    for on_grid, whole in zip(*found, strict=True):
        assert_allclose(on_grid, whole, rtol=1e-4, atol=1e-5)


def test_users_kernels_and_means():
    class Brownian(cov.Covariance):
        def full(self, X, Xs=None):
            X, Xs = self._slice(X, Xs)
            return np.minimum(X, (X if Xs is None else Xs).T)

    class Tent(cov.Stationary):
        def full(self, X, Xs=None):
            return np.maximum(1 - self.euclidean_dist(*self._slice(X, Xs)), 0)

    class Square(pm.gp.mean.Mean):
        def __call__(self, X):
            return X[:, 0] ** 2

    found = (2 * Brownian(1) + Tent(1, ls=3))(X, NEW).eval()
    assert_allclose(found, 2 * np.minimum(X, NEW.T) + np.maximum(1 - abs(X - NEW.T) / 3, 0), 1e-9)
    mean = (Square() + pm.gp.mean.Constant(1)) * pm.gp.mean.Linear([2])
    assert_allclose(mean(NEW).eval(), (NEW[:, 0] ** 2 + 1) * 2 * NEW[:, 0])


def test_frames_lists_and_integers_are_arrays():
    table, kernel = (
        np.arange(6).reshape(3, 2),
        cov.Polynomial(2, 0.5, 2, 1) * cov.Matern32(2, [2, 3]),
    )
    for same in (pd.DataFrame(table), table.tolist(), np.asfortranarray(table, "float32")):
        assert_allclose(kernel(same).eval(), kernel(table.astype(float)).eval())


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda: cov.ExpQuad(1, 1)(Y), ValueError, r"X\[:, None\]"),
        (lambda: cov.ExpQuad(1), ValueError, "one of ls and ls_inv"),
        (lambda: cov.ExpQuad(1, [1, 2])(X), ValueError, "ls has shape"),
        (lambda: cov.ExpQuad(1, 1, active_dims=[3]), ValueError, "active_dims"),
        (lambda: cov.ExpQuad(1, 1) + cov.ExpQuad(2, 1), ValueError, "one input_dim"),
        (lambda: cov.ExpQuad(1, 1) ** [1, 2], ValueError, "scalar"),
        (lambda: cov.WhiteNoise([1, 2])(X), ValueError, "for 12 inputs"),
        (lambda: pm.gp.HSGP(5, c=2, cov_func=cov.ExpQuad(1, 1)), ValueError, "m must be"),
        (lambda: pm.gp.HSGP([5], c=2, cov_func=cov.Linear(1, 0)).prior("f", X), ValueError, "stat"),
        (lambda: pm.gp.Latent() + pm.gp.Marginal(), TypeError, "cannot be added"),
        (lambda: pm.gp.Marginal().marginal_likelihood("y", X, Y[:, None], 1), ValueError, "y has"),
        (lambda: pm.gp.Marginal().marginal_likelihood("y", X, Y), ValueError, "needs sigma"),
        (lambda: pm.gp.util.replace_with_values([pm.Normal("a")], {}), ValueError, "for 'a'"),
    ],
)
def test_mistakes_are_named(call, kind, message):
    with pm.Model(), pytest.raises(kind, match=message):
        call()


def test_inducing_points_find_clusters():
    centres = np.array([[0.0, 1000], [5, 1000], [10, 1000]])
    table = np.repeat(centres, 20, axis=0) + RNG.normal(0, [0.1, 0], (60, 2))
    found = pm.gp.util.kmeans_inducing_points(3, table, seed=0)
    assert_allclose(found[np.argsort(found[:, 0])], centres, atol=0.1)


def test_plot_draws_bands_at_quantiles():
    figure = pytest.importorskip("matplotlib.figure").Figure()
    curves = RNG.standard_normal((500, 3))
    ax = pm.gp.util.plot_gp_dist(figure.subplots(), curves, NEW)
    widest = ax.collections[0].get_paths()[0].vertices[:, 1]
    assert widest.max() == pytest.approx(np.quantile(curves, 0.99, axis=0).max())
    assert len(ax.lines) == 30
