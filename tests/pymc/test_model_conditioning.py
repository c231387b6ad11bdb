"""Models that are made from others: interventions, observations, transforms and freezing."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import priory
import priory.pymc as pm
from priory.pymc.distributions import transforms
from priory.pymc.model.fgraph import clone_model
from priory.pymc.model.transform.conditioning import change_value_transforms
from priory.pymc.model.transform.optimization import freeze_dims_and_data, freeze_model
from priory.pymc.model.transform_values import constrain_values, unconstrain_values

ROWS = np.array([1.0, 2.0, 4.0])


def chain():
    with pm.Model(coords={"row": "abc"}) as model:
        data = pm.Data("data", ROWS, dims="row")
        x = pm.Normal("x", 1, 2)
        y = pm.Normal("y", x * data, 0.5, dims="row")
        z = pm.Normal("z", pm.Deterministic("total", y.sum()), 3)
        pm.Poisson("count", pm.math.exp(z / 10))
    return model


def names(variables):
    return [x.name for x in variables]


def test_observe_gives_the_conditional_density_and_leaves_the_original():
    model = chain()
    seen = pm.observe(model, {model.y: [1, 2, 3], "count": 2})
    assert names(seen.free_RVs) == ["x", "z"]
    assert names(model.free_RVs) == ["x", "y", "z", "count"]
    assert seen.named_vars_to_dims["y"] == ("row",)
    point = {"x": 0.3, "z": 5.0}
    whole = model.compile_logp()(point | {"y": [1, 2, 3], "count": 2})
    assert_allclose(seen.compile_logp()(point), whole)
    again = pm.observe(seen, {"y": model.data * 0 + 1})
    assert_allclose(again.point_logps(point, 9)["z"], stats.norm(3, 3).logpdf(5))


def test_observe_a_deterministic_with_noise_of_its_own():
    with pm.Model() as model:
        mu = pm.Normal("mu")
        pm.Deterministic("plain", pm.Normal.dist(mu, 2))
        pm.Deterministic("lifted", pm.math.exp(pm.Normal.dist(mu, 2)))
        pm.Deterministic("twice", 2 * mu)
    parts = pm.observe(model, {"plain": 3.0, "lifted": 3.0}).point_logps({"mu": 1.0}, 12)
    assert_allclose(parts["plain"], stats.norm(1, 2).logpdf(3))
    assert_allclose(parts["lifted"], stats.lognorm(2, scale=np.e).logpdf(3))
    with pytest.raises(pm.UnsupportedError, match="'twice', which has no noise"):
        pm.observe(model, {"twice": 1.0})


def test_do_cuts_a_variable_from_its_causes():
    model = chain()
    done = pm.do(model, {"y": [1, 1, 5], model.count: 2.0})
    assert names(done.free_RVs) == ["x", "z"]
    assert names(done.data_vars) == ["data", "y", "count"]
    assert (done.y.dtype, done.count.dtype) == (float, int)
    function, prior = done.compile_logp(), stats.norm(1, 2).logpdf(0)
    assert_allclose(function({"x": 0, "z": 0}), prior + stats.norm(7, 3).logpdf(0))
    done.set_data("y", [0, 0, 1])
    assert_allclose(function({"x": 0, "z": 0}), prior + stats.norm(1, 3).logpdf(0))
    assert pm.do(model, {"y": 2}).total.eval() == 6
    with pytest.raises(TypeError, match="'x' is frozen"):
        pm.do(model, {"x": 1}, make_interventions_shared=False).set_data("x", 2)
    pruned = pm.do(pm.observe(model, {"z": 1}), {"total": 0}, prune_vars=True)
    assert list(pruned.named_vars) == ["total", "z"]


def test_do_with_expressions():
    with pm.Model() as model:
        x = pm.Normal("x")
        pm.Deterministic("y", x + 1)
        later = pm.Normal("later")
    x_, y, source = pm.draw([(m := pm.do(model, {x: 10 * later})).x, m.y, m.later], random_seed=0)
    assert_allclose([x_, y], [10 * source, 10 * source + 1])
    with pytest.warns(priory.PrioryWarning, match="'do_x'"):
        m = pm.do(model, {x: x + 100})
    x_, shifted, y = pm.draw([m.x, m.do_x, m.y], random_seed=0)
    assert_allclose([shifted, y], [x_ + 100, x_ + 101])
    with pytest.raises(ValueError, match="its own descendants"):
        pm.do(model, {x: model.y})


def test_do_may_resize_data_that_observations_no_longer_fit():
    with pm.Model() as model:
        x = pm.Data("x", ROWS, dims="row")
        mean = pm.Deterministic("mean", pm.Normal("slope") * x, dims="row")
        pm.Normal("y", mean, 1, observed=ROWS, dims="row")
    resized = pm.do(model, {"x": [5, 6]})
    done = pm.do(clone_model(resized), {"slope": 2})
    assert_allclose(done.mean.eval(), [10, 12])
    assert pm.draw(done.y).shape == (2,)
    assert_allclose(model.x.eval(), ROWS)


def test_do_resizes_a_variable_with_its_data():
    done = pm.do(chain(), {"data": [1, 2], "y": [3, 4]})
    assert (done.total.eval(), done.coords["row"]) == (7, (0, 1))


@pytest.mark.filterwarnings("ignore::priory.ConvergenceWarning")
def test_an_intervention_overrides_the_trace_in_predictions():
    seen = pm.observe(chain(), {"y": 2 * ROWS, "count": 3})
    trace = pm.sample(200, chains=1, model=seen, random_seed=0, progressbar=False)
    with pm.do(seen, {"x": 10}):
        drawn = pm.sample_posterior_predictive(trace, var_names=["y"], random_seed=0)["y"]
    assert_allclose(drawn.mean(axis=0), 10 * ROWS, atol=4 * 0.5 / np.sqrt(200))
    assert_allclose(pm.trace_cov(trace, model=seen), np.cov(trace["x"], trace["z"]))


MISTAKES = {
    r"'y' has shape \(3,\), and its intervention \(2,\)": lambda m: pm.do(m, {"y": [1, 2]}),
    "'count' is discrete": lambda m: pm.do(m, {"count": 0.5}),
    "intervention on 'x' has NaN": lambda m: pm.do(m, {"x": np.nan}),
    "'x' is not one of the model's": lambda m: pm.do(m, {chain().x: 1}),
    r"'y' has shape \(3,\), and its observations \(\)": lambda m: pm.observe(m, {"y": 1}),
    r"'y' has shape \(3,\), and its observations \(2,\)": lambda m: pm.observe(m, {"y": [1, 2]}),
    "'data' is neither": lambda m: pm.observe(m, {"data": ROWS}),
    "'total' is not one of the model's free": lambda m: change_value_transforms(m, {"total": None}),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_named(message):
    with pytest.raises((ValueError, TypeError), match=message):
        MISTAKES[message](chain())


def test_another_transform_changes_only_the_jacobian():
    with pm.Model() as model:
        top = pm.Exponential("top", 1, initval=3)
        pm.Normal("x", initval=top / 2, transform=transforms.Interval(bounds_fn=lambda *_: (0, 9)))
        pm.Uniform("inside", 0, top)
    changed = change_value_transforms(model, {top: transforms.log_exp_m1, "inside": None})
    point = changed.initial_point()
    assert list(point) == ["top_log_exp_m1__", "x_interval__", "inside"]
    assert_allclose(list(point.values()), [np.log(np.expm1(3)), np.log(1.5 / 7.5), 1.5])
    exact = -3 + stats.norm.logpdf(1.5) - np.log(3)
    assert_allclose(changed.compile_logp(jacobian=False)(point), exact)


def test_draws_go_to_the_unconstrained_scale_and_back():
    xarray = pytest.importorskip("xarray")
    draws = {
        "top": ("s", [2.0, 4.0]),
        "x": ("s", [1.0, 1.0]),
        "w": (("k", "s"), [[0.5, 0.2], [0.5, 0.8]]),
    }
    with pm.Model():
        pm.Uniform("x", 0, pm.HalfNormal("top"))
        pm.Dirichlet("w", [1, 1])
        free = unconstrain_values(xarray.Dataset(draws), sample_dims=["s"])
        back = constrain_values(free, sample_dims=["s"])
    assert_allclose(free["x_interval__"], np.log([1, 1 / 3]))
    assert_allclose(free["w_simplex__"], [[0], [np.log(0.5)]])
    assert_allclose(back["x"], 1)
    assert_allclose(back["w"], [[0.5, 0.5], [0.2, 0.8]])


def test_frozen_data_and_dimensions_cannot_change():
    model = chain()
    with model:
        pm.Data("spare", [1])
    frozen, partly = freeze_dims_and_data(model), freeze_model(model)
    model.set_data("data", [0, 0, 0])
    partly.set_data("spare", [1, 2])
    for each in (frozen, partly):
        assert_allclose(each.initial_point()["y"], ROWS)
        with pytest.raises(TypeError, match="'data' is frozen"):
            each.set_data("data", ROWS)
        with pytest.raises(pm.ShapeError, match="'row' is frozen"):
            each.set_dim("row", 1, ["a"])
