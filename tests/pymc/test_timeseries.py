"""Time series: densities against loops, draws against densities, lengths that follow the data."""

import pickle

import numpy as np
import pytest
from scipy import stats

import priory.pymc as pm
from priory import PrioryWarning
from tests.pymc.against_density import STANDARD_ERRORS, check_ratios

COV = np.array([[1, -0.6], [-0.6, 2]])
PAIR = np.array([0.5, 1.5])
X = np.random.default_rng(0).normal(size=7)


def start(a=1):
    return pm.Normal.dist(a, 2)


def vector_start(a=1):
    return pm.MvNormal.dist([a, 0], COV)


def sde(x, k, s):
    return -k * x, s * pm.math.sqrt(1 + x**2)


# Each is a function of a number near 1, which moves every parameter.
FAMILIES = {
    "walk": lambda a: pm.RandomWalk.dist(start(a), pm.Exponential.dist(a * PAIR), steps=3),
    "counts": lambda a: pm.RandomWalk.dist(
        pm.Poisson.dist(a), pm.Poisson.dist(2 * a), shape=(2, 4)
    ),
    "mixed steps": lambda a: pm.RandomWalk.dist(
        start(a), pm.NormalMixture.dist([0.3, 0.7], a * PAIR, 1), shape=(3, 4)
    ),
    "gaussian": lambda a: pm.GaussianRandomWalk.dist(a, a * PAIR, init_dist=start(a), steps=3),
    "mv gaussian": lambda a: pm.MvGaussianRandomWalk.dist(
        a * PAIR, cov=[a * COV, COV, 2 * COV], init_dist=vector_start(a), shape=(3, 4, 2)
    ),
    "mv student": lambda a: pm.MvStudentTRandomWalk.dist(
        nu=4 * a, mu=PAIR, tau=a * COV, init_dist=vector_start(a), steps=3
    ),
    "ar": lambda a: pm.AR.dist(
        [[1, 0.5 * a, -0.3], [-a, 0.1, 0.4]],
        a * PAIR,
        constant=True,
        init_dist=start(PAIR),
        steps=4,
    ),
    "ar, vector start": lambda a: pm.AR.dist([0.5, -0.4 * a], init_dist=vector_start(a), steps=4),
    "garch": lambda a: pm.GARCH11.dist(a * PAIR, 0.4 * a, [0.1, 0.5 * a], a, steps=4),
    "euler": lambda a: pm.EulerMaruyama.dist(0.2, sde, (a * PAIR, a), init_dist=start(a), steps=3),
}


@pytest.mark.parametrize("name", FAMILIES)
def test_draws_follow_the_density(name):
    rv = pickle.loads(pickle.dumps(FAMILIES[name](1)))
    check_ratios(rv, FAMILIES[name](1.1), FAMILIES[name](0.9))


def test_densities_are_those_of_a_loop():
    def logp(rv):
        return pm.logp(rv, X).eval()

    normal, first = stats.norm.logpdf, stats.norm(1, 2).logpdf
    walk = pm.GaussianRandomWalk.dist(0.3, 0.7, init_dist=start(), shape=7)
    assert logp(walk) == pytest.approx(first(X[0]) + normal(np.diff(X), 0.3, 0.7).sum())

    ar = pm.AR.dist([0.2, 0.5, -0.3], tau=4, constant=True, init_dist=start(), shape=7)
    later = sum(normal(X[t], 0.2 + 0.5 * X[t - 1] - 0.3 * X[t - 2], 0.5) for t in range(2, 7))
    assert logp(ar) == pytest.approx(first(X[:2]).sum() + later)

    variance, exact = 4.0, 0.0
    for x in X:
        exact += normal(x, 0, np.sqrt(variance))
        variance = 0.1 + 0.2 * x**2 + 0.6 * variance
    assert logp(pm.GARCH11.dist(0.1, 0.2, 0.6, 2, shape=7)) == pytest.approx(exact)
    assert logp(pm.GARCH11.dist(-9, 0.2, 0.6, 2, shape=7)) == -np.inf

    euler = pm.EulerMaruyama.dist(0.25, sde, (2, 3), init_dist=start(), shape=7)
    later = normal(X[1:], X[:-1] / 2, 1.5 * np.hypot(1, X[:-1])).sum()
    assert logp(euler) == pytest.approx(first(X[0]) + later)


DECLARATIONS = {
    "walk": lambda s, **more: pm.GaussianRandomWalk("x", sigma=s, init_dist=start(), **more),
    "ar": lambda s, **more: pm.AR("x", [0.5], s, init_dist=start(), **more),
    "garch": lambda s, **more: pm.GARCH11("x", s, 0.1, 0.2, 1, **more),
    "euler": lambda s, **more: pm.EulerMaruyama("x", 0.1, sde, [1, s], init_dist=start(), **more),
}


@pytest.mark.parametrize("name", DECLARATIONS)
@pytest.mark.parametrize("source", ["steps", "shape", "dims", "observed"])
def test_the_length_follows_the_data(name, source):
    with pm.Model(coords={"time": range(4)}) as model:
        y = pm.Data("y", X[:4], dims="time")
        given = {"steps": y.shape[0] - 1, "shape": y.shape, "dims": "time", "observed": y}
        x = DECLARATIONS[name](pm.HalfNormal("s"), **{source: given[source]})
        assert pm.draw(x).shape == (4,)
        pm.set_data({"y": X}, coords={"time": range(7)})
    assert pm.draw(x, 2).shape == (2, 7)
    with pm.Model() as fresh:
        DECLARATIONS[name](pm.HalfNormal("s"), observed=X)
    point = [0.8] if source == "observed" else [0.8, *X]
    assert model.target().log_density(point) == pytest.approx(fresh.target().log_density([0.8]))


def test_a_local_level_model_has_its_exact_posterior():
    with pm.Model():
        level = pm.GaussianRandomWalk("level", 0.1, 0.5, init_dist=start(), shape=7)
        pm.Normal("y", level, 1, observed=X)
        draws = pm.sample(1000, chains=2, random_seed=0, progressbar=False)["level"][::2]
    times = np.arange(7)
    mean, covariance = 1 + 0.1 * times, 4 + 0.25 * np.minimum.outer(times, times)
    gain = covariance @ np.linalg.inv(covariance + np.eye(7))
    errors = np.sqrt(np.diag(gain) / len(draws))
    assert (abs(draws.mean(axis=0) - mean - gain @ (X - mean)) < STANDARD_ERRORS * errors).all()


def test_a_forecast_starts_from_the_models_own_series():
    with pm.Model():
        past = pm.AR("past", [0.5], init_dist=start(), shape=5)
        future = pm.AR("future", [0.5], 1e-9, init_dist=pm.DiracDelta.dist(past[-1]), steps=2)
    before, after = pm.draw([past, future], 3, random_seed=0)
    np.testing.assert_allclose(after, before[:, -1:] * [1, 0.5, 0.25], atol=1e-7)


def test_an_equation_may_read_the_models_variables_and_still_pickles():
    with pm.Model() as model:
        rate, noise = pm.HalfNormal("rate"), pm.Data("noise", 1.0)
        pm.EulerMaruyama(
            "x", 0.25, lambda x: (-2 * rate * x, noise), (), init_dist=start(), observed=X
        )
        pm.set_data({"noise": 3.0})
    model = pickle.loads(pickle.dumps(model))
    later = stats.norm.logpdf(X[1:], X[:-1] / 2, 1.5).sum()
    exact = stats.halfnorm.logpdf(1) + stats.norm(1, 2).logpdf(X[0]) + later
    assert model.target().log_density([1]) == pytest.approx(exact)
    assert pm.draw(model["x"], 3).shape == (3, 7)


def test_the_default_start_is_wide_and_warns():
    with pytest.warns(PrioryWarning, match="no init_dist"):
        scalars, vectors = (
            pm.AR.dist(0.5, steps=0),
            pm.MvGaussianRandomWalk.dist(0, cov=COV, steps=0),
        )
    assert pm.logp(scalars, [3]).eval() == pytest.approx(stats.norm(0, 100).logpdf(3))
    assert pm.logp(vectors, [PAIR]).eval() == pytest.approx(stats.norm(0, 10).logpdf(PAIR).sum())


MISTAKES = {
    "pass steps, shape, dims or observed": lambda: pm.GARCH11("x", 1, 0, 0, 1),
    "do not fit together": lambda: pm.GARCH11("x", 1, 0, 0, 1, steps=3, shape=3),
    "steps must be a whole number": lambda: pm.GARCH11("x", 1, 0, 0, 1, steps=-1),
    "the model's variable 'y'": lambda: pm.AR("x", 0.5, init_dist=pm.Normal("y"), steps=3),
    "rho has 3 entries": lambda: pm.AR("x", [1, 2, 3], ar_order=2, init_dist=start(), steps=3),
    "and needs 2": lambda: pm.AR("x", 0.5, constant=True, init_dist=start(), steps=3),
    "at least 2 values": lambda: pm.AR("x", PAIR, init_dist=start(), shape=1),
    "event of init_dist": lambda: pm.RandomWalk("x", start(), vector_start(), steps=3),
    "drift and the diffusion": lambda: pm.EulerMaruyama(
        "x", 1, abs, (), init_dist=start(), steps=3
    ),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_mistakes_are_named(message):
    with pm.Model(), pytest.raises((TypeError, ValueError), match=message):
        MISTAKES[message]()
