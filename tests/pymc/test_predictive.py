"""Which draws a prediction uses, and that it is the same however it is computed."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import priory
import priory.pymc as pm
from priory._base import limits
from priory._graph import batch
from priory._graph.interpret import interpret_draws
from priory.pymc import _simulation
from priory.pymc.exceptions import ImplicitFreezeWarning

pytestmark = pytest.mark.filterwarnings("ignore::priory.ConvergenceWarning")
xarray = pytest.importorskip("xarray")
pytest.importorskip("arviz")

X = np.array([1.0, 2.0, 3.0])


def latent_model():
    with pm.Model(coords={"row": list("abc")}) as model:
        x = pm.Data("x", X, dims="row")
        z = pm.Normal("z", pm.Normal("b") * x, 0.1, dims="row")
        mean = pm.Deterministic("mean", z + x)
        y = pm.Normal("y", mean, 0.3, observed=3 * X, dims="row")
        pm.Deterministic("residual", y - mean)
    return model


@pytest.fixture(scope="module")
def trace():
    return pm.sample(500, chains=2, random_seed=0, model=latent_model())


def predict(trace, **options):
    return pm.sample_posterior_predictive(trace, random_seed=0, **options)


def assert_normal(values, sigma):
    assert stats.kstest(values.ravel(), stats.norm(0, sigma).cdf).pvalue > 1e-3


def test_by_default_the_observed_and_what_depends_on_them_are_drawn(trace):
    drawn = predict(trace, model=latent_model())
    assert drawn.varnames == ["y", "residual"]
    assert_allclose(drawn["residual"], drawn["y"] - trace["mean"], atol=1e-12)
    assert_allclose(trace["residual"], 3 * X - trace["mean"], atol=1e-12)
    assert_normal(drawn["residual"], 0.3)


def test_a_latent_variable_under_new_data(trace):
    with latent_model():
        pm.set_data({"x": -X})
        with pytest.warns(ImplicitFreezeWarning, match="'z'.*'x'.*sample_vars.*freeze_vars"):
            kept = predict(trace, var_names=["z", "mean"])
        frozen = predict(trace, var_names=["mean"], freeze_vars=["z"])
        redrawn = predict(trace, var_names=["z", "y"], sample_vars=["z"])
        held = predict(trace, var_names="y", freeze_vars="mean")
    assert_array_equal(kept["z"], trace["z"])
    assert_array_equal(kept["mean"], frozen["mean"])
    assert_allclose(frozen["mean"], trace["z"] - X)
    assert_normal(redrawn["z"] + np.outer(trace["b"], X), 0.1)
    assert_normal(redrawn["y"] - redrawn["z"] + X, 0.3)
    assert_normal(held["y"] - trace["mean"], 0.3)


def test_new_groups(trace):
    with latent_model():
        pm.set_data({"x": X}, coords={"row": list("def")})
        with pytest.warns(ImplicitFreezeWarning, match="new labels along 'row'"):
            predict(trace)
        pm.set_data({"x": [4.0, 5.0]}, coords={"row": list("de")})
        with pytest.warns(priory.PrioryWarning, match="'z' no longer fit"):
            new = predict(trace, var_names=["z", "y"], predictions=True)
        with pytest.raises(ValueError, match=r"'z' is \(2,\) here, \(3,\) in the trace"):
            predict(trace, freeze_vars=["z"])
    assert_normal(new["z"] - np.outer(trace["b"], [4, 5]), 0.1)
    assert list(new.predictions["y"].row) == ["d", "e"]
    assert_array_equal(new.predictions_constant_data["x"], [4, 5])


def test_a_redrawn_parent_is_reported(trace):
    with latent_model(), pytest.warns(ImplicitFreezeWarning, match="'z'.*'b'"):
        assert_normal(predict(trace, var_names=["b", "y"], sample_vars=["b"])["b"], 1)


def test_a_length_that_comes_from_new_data_is_no_change():
    with pm.Model():
        x = pm.Data("x", np.eye(2))
        pm.Deterministic("mu", x @ pm.Normal("beta", shape=x.shape[1]))
        trace = pm.sample(20, chains=1, random_seed=0)
        pm.set_data({"x": np.ones((3, 2))})
        assert_allclose(predict(trace, var_names="mu")["mu"][:, 0], trace["beta"].sum(axis=1))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sample_vars": ["x"]}, "sample_vars has 'x'"),
        ({"freeze_vars": ["y"]}, "freeze_vars has 'y'"),
        ({"sample_vars": ["z"], "freeze_vars": ["z"]}, "both"),
        ({"sample_dims": ["run"]}, "no dimension 'run'"),
    ],
)
def test_a_wrong_choice_is_named(trace, options, message):
    with latent_model(), pytest.raises(ValueError, match=message):
        predict(trace, **options)


def test_another_model_with_the_same_names(trace):
    with pm.Model():
        mean = pm.Deterministic("mean", pm.Flat("b") * np.array([7, 8, 9]))
        pm.Normal("new", mean, 2)
        drawn = predict(trace, var_names=["new"])
    assert_normal(drawn["new"] - np.outer(trace["b"], [7, 8, 9]), 2)


def test_every_holder_of_draws(trace):
    posterior = xarray.Dataset({name: trace.posterior[name] for name in ("b", "z")})
    with latent_model():
        options = {"var_names": "mean", "freeze_vars": "z"}
        turned = predict(posterior.transpose("row", "draw", "chain"), **options)
        stacked = predict(posterior.stack(sample=("chain", "draw")), **options)
        wider = predict(
            posterior.expand_dims(copy=2), sample_dims=["chain", "draw", "copy"], **options
        )
        points = predict([{"z": X}, {"z": 2 * X}], **options)
        with pytest.raises(TypeError, match="got ndarray"):
            predict(X)
    assert_allclose(turned["mean"], trace["mean"])
    assert_allclose(stacked.posterior_predictive["mean"].sel(chain=1), trace["mean"][500:])
    assert_allclose(wider.posterior_predictive["mean"][:, :, 1], trace.posterior["mean"])
    assert_allclose(points.posterior_predictive["mean"], [[2 * X, 3 * X]])


def test_a_potential_is_reported(trace):
    with latent_model() as model:
        pm.Potential("tilt", model["b"])
        with pytest.warns(priory.PrioryWarning, match="potentials"):
            predict(trace)


def large_model(rows):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=rows), rng.integers(2, size=rows)
    with pm.Model() as model:
        pm.Bernoulli("y", 1 / (1 + np.exp(-pm.Normal("slope") * x)), observed=y)
    return model, x, y


@pytest.mark.parametrize("rows", [5, 30_000])
def test_the_log_likelihood_keeps_its_tails(rows):
    model, x, y = large_model(rows)
    slopes = np.linspace(-300, 300, 100)
    points = [{"slope": slope} for slope in slopes]
    found = pm.compute_log_likelihood(points, model=model, extend_inferencedata=False)
    expected = special.log_expit(np.outer(slopes, x * (2 * y - 1)))
    assert_allclose(found["y"][0], expected, rtol=1e-11, atol=1e-300)


def test_large_draws_take_little_memory_and_ignore_the_cores(monkeypatch):
    model, x, _ = large_model(20_000)
    points = [{"slope": slope} for slope in np.linspace(1, 2, 100)]
    monkeypatch.setattr(_simulation, "_CHUNK", 2**16)
    monkeypatch.setattr(_simulation, "usable_cores", lambda: 3)
    expected = predict(points, model=model)["y"]
    monkeypatch.setattr(_simulation, "usable_cores", lambda: 1)
    tracemalloc.start()
    found = predict(points, model=model)["y"]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert_array_equal(found, expected)
    assert peak < 1.3 * found.nbytes
    p = special.expit(np.outer(np.linspace(1, 2, 100), x))
    residuals = (found - p) / np.sqrt(p * (1 - p))
    assert abs(residuals.mean()) < 4 / np.sqrt(p.size)
    assert abs(np.mean(residuals[1:] * residuals[:-1])) < 4 / np.sqrt(p.size)

    monkeypatch.setattr(limits.os, "sysconf", lambda name: 3000)  # 9 MB
    with pytest.raises(MemoryError, match="100 draws of 'y'"):
        predict(points, model=model)


def test_the_kernel_agrees_with_numpy(rng):
    with pm.Model():
        a, index = pm.Normal("a", shape=(3, 3)), pm.Categorical("index", [0.5, 0.5], shape=4)
        factor = np.linalg.cholesky(a @ a.T + np.eye(3))
        wanted = [factor, a[index].sum(axis=0), index + 1, a > 0, a.T, a[0, 0]]
    nodes = list(map(_simulation.Simulation(wanted).nodes.get, wanted))
    draws = {"a": rng.normal(size=(5, 3, 3)), "index": rng.integers(2, size=(5, 4))}
    expected = interpret_draws(nodes, draws, 5)
    found = [np.empty_like(values) for values in expected]
    batch.Compiled(nodes).fill(found, draws)
    for ours, theirs in zip(found, expected, strict=True):
        assert_allclose(ours, theirs, rtol=1e-12)


@pytest.mark.parametrize("seed", [int, np.random.default_rng, np.random.RandomState])
def test_draw_repeats_with_a_seed(seed):
    x = pm.Normal.dist(shape=2)
    first, again, other = (pm.draw(x, 3, seed(n), mode="FAST_COMPILE") for n in (0, 0, 1))
    assert_array_equal(first, again)
    assert (first != other).all()


def test_a_scale_that_rounds_to_zero_is_simulated():
    with pm.Model():
        scale = pm.Gamma("scale", 0.001, 0.001)
        pm.Normal("y", 5, scale)
        prior = pm.sample_prior_predictive(random_seed=0)
        assert_array_equal(np.unique(prior["y"][prior["scale"] == 0]), [5])
        pm.Normal("wrong", 0, scale - 1)
        with pytest.raises(ValueError, match="'wrong' cannot be simulated"):
            pm.sample_prior_predictive(random_seed=0)
