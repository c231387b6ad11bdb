"""Distributions that are defined by a user's functions."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import priory
import priory.pymc as pm
from priory.pymc.exceptions import BlockModelAccessError
from tests.pymc.against_density import check_draws


def normal_logp(value, mu):
    return pm.logp(pm.Normal.dist(mu), value)


def normal_logcdf(value, mu):
    return pm.logcdf(pm.Normal.dist(mu), value)


def normal_random(mu, rng=None, size=None):
    return rng.normal(mu, 1, size)


def normal_dist(mu, size):
    return mu + pm.Normal.dist(size=size)


def whole_normal(mu, size):
    return pm.Normal.dist(mu, size=size)


FORMS = {
    "functions": {"logp": normal_logp, "logcdf": normal_logcdf, "random": normal_random},
    "derived": {"dist": normal_dist},
    "both": {"dist": normal_dist, "logp": normal_logp},
    "plain": {"dist": whole_normal},
}


@pytest.mark.parametrize("form", FORMS)
def test_a_regression_follows_its_data_and_pickles(form):
    with pm.Model() as model:
        x, y = pm.Data("x", [1.0, 2]), pm.Data("y", [0.0, 0])
        pm.CustomDist("out", pm.Normal("b", 10, 1) * x, observed=y, **FORMS[form])
    with pickle.loads(pickle.dumps(model)) as model:
        pm.set_data({"x": [0.0, 1, 3], "y": [1.0, 9, 28]})
        prior = pm.sample_prior_predictive(500, random_seed=0, return_inferencedata=False)
    assert model.target().log_density([9]) == pytest.approx(stats.norm.logpdf([1, 1, 0, 1]).sum())
    assert priory.check_gradient(model.target(), [9.5]) < 1e-6
    noise = prior["out"] - prior["b"][:, None] * [0, 1, 3]
    assert stats.kstest(noise.ravel(), "norm").pvalue > 1e-4
    assert np.abs(np.corrcoef(noise.T) - np.eye(3)).max() < 4.5 / 500**0.5


@pytest.mark.parametrize("form", ["functions", "derived"])
def test_it_serves_as_a_component(form):
    def custom(mu, **options):
        return pm.CustomDist.dist(mu, **FORMS[form], **options)

    check_draws(pm.Mixture.dist([0.3, 0.7], [custom(3), pm.Normal.dist()], shape=2), 1000)
    check_draws(pm.Mixture.dist([0.3, 0.7], custom([0, 4], shape=2), shape=3), 1000)
    check_draws(pm.Censored.dist(custom(0), -1, 1), 1000, atoms=[-1, 1])
    check_draws(pm.Truncated.dist(custom(0), [0, 7]), 1000)


def test_a_parameter_need_not_broadcast_and_a_density_may_be_one_sum():
    def logp(value, theta):
        return pm.logp(pm.Normal.dist(theta[0], theta[1]), value).sum()

    def random(theta, rng, size):
        return rng.normal(*theta, size)

    y = np.array([0.5, 1, 4])
    with pm.Model() as model:
        theta = pm.Uniform("theta", 1, 2, shape=2)
        pm.DensityDist("y", theta, logp=logp, random=random, observed=y)
        prior = pm.sample_prior_predictive(4, return_inferencedata=False)
    assert prior["y"].shape == (4, 3)
    expected = stats.norm.logpdf(y, 1.2, 1.5).sum()
    assert model.target().log_density([1.2, 1.5]) == pytest.approx(expected)
    total = pm.logp(pm.CustomDist.dist([1.2, 1.5], logp=logp, shape=3), y)
    assert_allclose(total.eval(), expected, strict=True)


@pytest.mark.parametrize(
    "axes", [{"signature": "(n)->(n)"}, {"ndim_supp": 1, "ndims_params": [1]}], ids=["new", "old"]
)
def test_events_that_are_vectors(axes):
    sizes = []

    def random(mu, rng, size):
        sizes.append(size)
        return rng.normal(mu, 1e-9, None if size is None else (*size, len(mu)))

    mu = np.array([1.0, 2, 3])
    for size in (None, (2,)):
        rv = pm.CustomDist.dist(mu, random=random, size=size, **axes)
        assert_allclose(pm.draw(rv, 2), np.broadcast_to(mu, (2, *(size or ()), 3)), 1e-7)
    assert sizes == [None, None, (2,), (2,)]
    rv = pm.CustomDist.dist(mu, dist=lambda mu, size: pm.Normal.dist(mu), size=2, **axes)
    assert_allclose(pm.logp(rv, mu).eval(), [3 * stats.norm.logpdf(0)] * 2, strict=True)
    assert len(np.unique(pm.draw(rv, 4))) == 24


def test_an_event_that_is_not_stated_is_found():
    def dist(mu, size):
        return np.exp(pm.MvNormal.dist(mu, np.eye(2), shape=size))

    rv = pm.CustomDist.dist([0, 5], dist=dist, shape=(3, 2))
    noise = np.log(draws := pm.draw(rv, 200, random_seed=0)) - [0, 5]
    assert stats.kstest(noise.ravel(), "norm").pvalue > 1e-4
    expected = (stats.norm.logpdf(noise) - np.log(draws)).sum(axis=-1)
    assert_allclose(pm.logp(rv, draws).eval(), expected)
    with pytest.raises(pm.UnsupportedError, match="signature="):
        pm.Mixture.dist(np.ones(3) / 3, rv)


def test_counts_and_starting_points():
    table = pm.math.log([0.2, 0.3, 0.5])
    rv = pm.CustomDist.dist(
        logp=lambda k: table[k],
        random=lambda rng, size: rng.choice(3, size, p=[0.2, 0.3, 0.5]),
        dtype="int32",
    )
    check_draws(rv, 1000)
    with pm.Model() as model:
        pm.CustomDist("a", 5, logp=normal_logp, shape=2)
        pm.CustomDist("b", 5, logp=normal_logp, support_point=lambda rv, size, mu: mu + rv, shape=2)
        pm.CustomDist("c", 6, logp=normal_logp, moment=lambda rv, size, mu: mu)
        pm.CustomDist("d", 2, dist=lambda mu, size: np.exp(normal_dist(mu, size)))
    assert_allclose(np.hstack(list(model.initial_point().values())), [0, 0, 5, 5, 6, np.exp(2)])


@pytest.mark.parametrize("form", ["logp", "dist"])
def test_what_a_function_reaches_by_itself_is_followed(form):
    with pm.Model() as model:
        shift, mu = pm.Data("shift", 0.0), pm.Flat("mu")
        function = {
            "logp": lambda value, mu: normal_logp(value, mu + shift),
            "dist": lambda mu, size: normal_dist(mu + shift, size),
        }[form]
        pm.CustomDist("y", mu, observed=5, **{form: function})
        pm.set_data({"shift": 1.0})
    assert model.target().log_density([1]) == pytest.approx(stats.norm.logpdf(3))
    moved = pm.do(model, {"shift": 3.0})
    assert moved.target().log_density([1]) == pytest.approx(stats.norm.logpdf(1))


@pytest.mark.parametrize(
    "form",
    [
        {"random": lambda mu, rng, size: rng.normal(mu, 2**0.5, size)},
        {"dist": lambda mu, size: pm.Normal.dist(pm.Normal.dist(mu, size=size))},
    ],
    ids=["random", "latent"],
)
def test_with_no_density_it_can_only_be_drawn(form):
    with pm.Model() as model:
        x = pm.CustomDist("x", 3, shape=2, **form)
    draws = pm.draw(x, 500, random_seed=0)
    assert stats.kstest(draws.ravel(), stats.norm(3, 2**0.5).cdf).pvalue > 1e-4
    with pytest.raises(pm.UnsupportedError, match="logp="):
        model.target()


REFUSED = {
    "both dist and random": lambda: pm.CustomDist("x", 0, dist=normal_dist, random=normal_random),
    "as logp=": lambda: pm.DensityDist("x", normal_logp),
    "not a dict": lambda: pm.CustomDist("x", logp=normal_logp, observed={"value": 1}),
    "describes 2": lambda: pm.CustomDist("x", 0, logp=normal_logp, signature="(),()->()"),
    "must be like": lambda: pm.CustomDist("x", 0, logp=normal_logp, signature="n->n"),
    "must return a random": lambda: pm.CustomDist("x", dist=lambda size: np.zeros(3)),
    "which made 'z'": lambda: pm.CustomDist("x", dist=lambda size: pm.Normal("z")),
    "random= or dist=": lambda: pm.draw(pm.CustomDist.dist(0, logp=normal_logp)),
    "logcdf=": lambda: pm.logcdf(pm.CustomDist.dist(0, logp=normal_logp), 0),
    r"shape \(\), not \(2,\)": lambda: pm.draw(pm.CustomDist.dist(random=lambda **_: 1, shape=2)),
    "as dist= instead": lambda: pm.draw(pm.CustomDist.dist(random=lambda **_: pm.Normal.dist())),
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_is_refused(message):
    errors = TypeError, ValueError, pm.UnsupportedError, BlockModelAccessError
    with pm.Model(), pytest.raises(errors, match=message):
        REFUSED[message]()


def summed_poisson_logp(value, mu):
    return pm.logp(pm.Poisson.dist(mu), value).sum()


@pytest.mark.parametrize(
    "options",
    [{}, {"dtype": "int64"}, {"dist": lambda mu, size: pm.Poisson.dist(mu, size=size)}],
    ids=["real", "count", "count with draws"],
)
def test_a_logp_that_sums_the_observations_counts_once(options):
    counts = np.array([0, 3, 1, 4])
    exact = stats.poisson(2.5).logpmf(counts).sum()
    options = options | {"logp": summed_poisson_logp}
    with pm.Model() as model:
        pm.CustomDist("y", pm.HalfFlat("mu"), observed=counts, **options)
    assert_allclose(model.target().log_density([2.5]), exact)
    assert_allclose(model.compile_logp(jacobian=False)({"mu_log__": np.log(2.5)}), exact)
    found = pm.compute_log_likelihood([{"mu": 2.5}], model=model, extend_inferencedata=False)
    assert_allclose(found["y"].sum(), exact)
    for shape in (None, 4):
        scored = pm.logp(pm.CustomDist.dist(2.5, shape=shape, **options), counts)
        assert_allclose(scored.eval().sum(), exact)


def summed(mu, size=None):
    return pm.CustomDist.dist(mu, logp=summed_poisson_logp, size=size)


@pytest.mark.filterwarnings("ignore::priory.pymc.exceptions.ImputationWarning")
@pytest.mark.parametrize(
    "declare",
    [
        lambda mu: pm.CustomDist("y", mu, logp=summed_poisson_logp, observed=[1, np.nan, 3]),
        lambda mu: pm.CustomDist("y", mu, dist=summed, observed=[1, 2, 3]),
        lambda mu: pm.Mixture("y", [0.5, 0.5], [summed(mu), summed(1)], observed=[1, 2, 3]),
    ],
    ids=["imputed", "wrapped", "mixed"],
)
def test_a_logp_that_sums_is_refused_where_each_value_needs_a_term(declare):
    with pm.Model(), pytest.raises(pm.UnsupportedError, match="not their sum"):
        declare(pm.HalfFlat("mu"))
