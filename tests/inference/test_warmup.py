"""Warm-up on hard posteriors: bad starts, funnels and many parameters."""

import pickle
import warnings
from functools import partial

import numpy as np
import pytest
from hard_targets import eight_schools, eight_schools_quantile, neals_funnel, poisson_on_heights
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import priory
import priory.pymc as pm
from priory import reference
from priory._inference import runner
from tests.helpers import may_warn
from tests.inference.exact import mean_error, share_error


def is_recentred(trace):
    return [bool(state["is_recentred"][0]) for state in trace._states]


@pytest.mark.parametrize("top", [550, 1e6])
def test_no_chain_is_stranded_by_an_exponential(top):
    model = poisson_on_heights(top)
    target = model.target()
    intercepts, slopes = np.linspace(2.4, 3.6, 61), np.linspace(-2, 0.4, 61)
    log_density = np.array([[target.log_density([a, b / top]) for b in slopes] for a in intercepts])
    exact = np.average(slopes, weights=np.exp(log_density - log_density.max()).sum(axis=0))
    for seed in range(10):
        drawn = pm.sample(model=model, random_seed=seed).trace.draws[..., 1] * top
        assert mean_error(drawn, exact, least_effective=1000) < 4.5


@pytest.mark.parametrize("scale", [1e-30, 2e18, 1e40])
def test_nuts_suits_any_scale(scale):
    with pm.Model() as model:
        pm.Normal("x", 10 * scale, scale)
        pm.Normal("y")
    z = priory.nuts(model.target(), draws=10_000, rng=0).draws[..., 0] / scale - 10
    assert mean_error(z, 0, least_effective=10_000) < 4
    assert mean_error(z**2, 1, least_effective=10_000) < 4


def two_wells(depth):
    """Unit normals at -30 and 30, the first lower by `depth`."""

    def parts(x):
        return np.array([-0.5 * (x[0] + 30) ** 2 - depth, -0.5 * (x[0] - 30) ** 2])

    def gradient(x):
        return [(-30, 30)[parts(x).argmax()] - x[0]]

    return priory.Density(lambda x: np.logaddexp(*parts(x)), 1, gradient)


APART = [[-30.0], [30.0], [30.0], [-30.0]]


@pytest.mark.parametrize("sampler", [priory.nuts, partial(priory.metropolis, thin=4)])
def test_a_hopeless_chain_is_restarted(sampler, monkeypatch):
    run = partial(sampler, two_wells(300), APART, draws=500, rng=0)
    trace = run()
    assert trace.draws.min() > 20
    assert len(np.unique(trace.draws[:, -1])) == 4
    monkeypatch.setattr(runner, "_GROWTH", 3)
    assert_array_equal(run(n_jobs=2).draws, trace.draws)
    if sampler is priory.nuts:
        assert trace.restarted == (0, 3)


def test_a_real_second_mode_is_not_hidden():
    with pytest.warns(priory.ConvergenceWarning, match="several modes"):
        trace = priory.nuts(two_wells(8), APART, draws=300, rng=0)
    assert trace.restarted == ()


def test_a_wide_low_mode_is_not_hidden():
    """It has half of the mass, though its density is lower by 20 * log(100)."""

    def parts(x):
        return -0.5 * x @ x, -0.5 * np.square((x - 1000) / 100).sum() - 20 * np.log(100)

    def gradient(x):
        return -x if np.argmax(parts(x)) == 0 else (1000 - x) / 1e4

    starts = np.repeat([[0.0], [1000]], 20, axis=1)
    with pytest.warns(priory.ConvergenceWarning, match="several modes"):
        priory.nuts(lambda x: max(parts(x)), starts, gradient=gradient, chains=2, draws=200, rng=0)


def test_advice_suits_the_sampler():
    def advice(run):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            run(rng=0, draws=100)
        return str(caught[-1].message)

    spike = priory.Density(lambda x: 0.0 if x[0] == 1 else -np.inf, 1, lambda x: [0.0])
    assert "smaller proposal" in advice(partial(priory.metropolis, spike, [1.0], proposal=1.0))
    stuck = advice(partial(priory.nuts, spike, [1.0], warmup=10))
    assert "check_gradient" in stuck
    assert "proposal" not in stuck
    with pm.Model() as model:
        pm.NormalMixture("x", [0.5, 0.5], [-40, 40], 1)
    with pytest.warns(priory.ConvergenceWarning, match="Raise tune.*sample_smc"):
        pm.sample(model=model, initvals=[{"x": -40}, {"x": 40}], random_seed=0)


@pytest.mark.parametrize(
    ("model", "name", "quantile"),
    [
        (eight_schools, "tau", partial(eight_schools_quantile, 0.05)),
        (neals_funnel, "v", partial(stats.norm.ppf, 0.05, 0, 3)),
    ],
)
def test_a_funnels_neck_gets_its_share(model, name, quantile):
    result = pm.sample(5000, model=model(), random_seed=0)
    is_in_neck = result[name].reshape(4, -1) < quantile()
    assert share_error(is_in_neck, 0.05, least_effective=4000) < 4
    assert result.trace.stats["diverging"].mean() < 0.001


def hierarchies():
    """Priors with no data, so that each variable's draws must be those of a simulation."""
    with pm.Model() as nested:
        top = pm.Normal("top", pm.Normal("mu"), pm.HalfNormal("a"), shape=3)
        pm.Normal("x", top[[0, 0, 1, 2]], pm.LogNormal("b"))
    with pm.Model() as others:
        mu, scale = pm.Normal("mu"), pm.HalfNormal("scale")
        pm.StudentT("x", nu=6, mu=mu, sigma=scale, shape=4)
        pm.LogNormal("positive", mu, scale, shape=3)
        pm.LogitNormal("share", mu, scale, shape=2)
    with pm.Model() as vectors:
        factor, _, _ = pm.LKJCholeskyCov("L", n=3, eta=2, sd_dist=pm.HalfNormal.dist())
        pm.MvNormal("x", pm.Normal("mu", shape=3), chol=factor, shape=(4, 3))
    return {"nested": nested, "others": others, "vectors": vectors}


@may_warn  # with no data, an LKJ factor mixes slowly on its own
@pytest.mark.parametrize("kind", ["nested", "others", "vectors"])
def test_recentred_draws_come_back_as_the_model_is_written(kind):
    model = hierarchies()[kind]
    result = pm.sample(model=model, random_seed=0)
    assert all(is_recentred(result.trace))
    simulated = pm.draw(model.free_RVs, 20_000, random_seed=0)
    for variable, theirs in zip(model.free_RVs, simulated, strict=True):
        ours = result[variable.name].reshape(4000, -1)
        for level in (0.05, 0.5, 0.95):
            below = ours < np.quantile(theirs.reshape(20_000, -1), level, axis=0)
            table = priory.Summary(below.reshape(4, 1000, -1) * 1.0, range(below.shape[1]), 0.9)
            error = np.hypot(table["mcse_mean"], np.sqrt(level * (1 - level) / 20_000))
            assert np.abs((table["mean"] - level) / error).max() < 4.5
    point = result.trace.draws[2, 17]
    assert result.trace.stats["lp"][2, 17] == pytest.approx(model.target().log_density(point))


@pytest.mark.parametrize("kind", ["nested", "others", "vectors"])
def test_the_recentred_gradient_and_jacobian_match_differences(kind, rng):
    target = hierarchies()[kind].target()
    inner, hierarchy = target._free_evaluator(), target._hierarchy()
    changed = hierarchy.evaluator(inner, rng.uniform(0.2, 2, (2, len(hierarchy.entries))))
    z, steps = rng.uniform(-1, 1, inner.ndim), 1e-6 * np.eye(inner.ndim)
    value, gradient = changed.value_and_gradient(z)
    slopes = [changed.log_density(z + h) - changed.log_density(z - h) for h in steps]
    assert_allclose(gradient, np.divide(slopes, 2e-6), atol=1e-5)
    jacobian = [changed.to_inner_scale(z + h) - changed.to_inner_scale(z - h) for h in steps]
    log_volume = np.linalg.slogdet(np.divide(jacobian, 2e-6))[1]
    assert value == pytest.approx(inner.log_density(changed.to_inner_scale(z)) + log_volume)


def test_strong_data_leave_a_hierarchy_centred(rng):
    with pm.Model() as model:
        means = pm.Normal("means", pm.Normal("mu"), pm.HalfNormal("tau"), shape=12)
        pm.Normal("y", means, 0.1, observed=rng.normal(size=12))
    assert not any(is_recentred(priory.nuts(model.target(), rng=0)))


def spiked(ndim):
    """A normal with three directions that are far too wide or narrow, and its covariance's root."""
    rng = np.random.default_rng(0)
    axes = np.linalg.qr(rng.normal(size=(ndim, 3)))[0]
    root = (np.eye(ndim) + axes * [29, 9, -0.95] @ axes.T) * np.exp(rng.normal(size=ndim))
    with pm.Model() as model:
        pm.MvNormal("x", np.zeros(ndim), root.T @ root)
    return model.target(), root


@may_warn
def test_a_low_rank_metric_learns_what_a_diagonal_one_cannot():
    target, root = spiked(160)
    auto = priory.nuts(target, chains=2, rng=0)
    diagonal = priory.nuts(target, metric="diagonal", chains=1, warmup=200, draws=20, rng=0)
    assert 4 * auto.stats["n_steps"].mean() < diagonal.stats["n_steps"].mean()
    squares = np.moveaxis(auto.draws / np.linalg.norm(root, axis=0), 2, 0) ** 2
    assert max(mean_error(each, 1, least_effective=300, sd=2**0.5) for each in squares) < 5


@may_warn
@pytest.mark.parametrize("kind", ["recentred", "low rank"])
def test_what_warm_up_learns_survives_files_and_chunks(kind, tmp_path, monkeypatch):
    target = eight_schools().target() if kind == "recentred" else spiked(20)[0]
    run = partial(priory.nuts, metric="low_rank", chains=2, rng=0)
    whole = run(target, draws=60)
    assert all(is_recentred(whole)) if kind == "recentred" else whole._states[0]["rank"][0]
    monkeypatch.setattr(runner, "_GROWTH", 3)
    run(target, draws=20).save(tmp_path / "trace")
    copy = pickle.loads(pickle.dumps(target))
    assert_array_equal(priory.resume(priory.load(tmp_path / "trace"), copy, 40).draws, whole.draws)


@may_warn
@pytest.mark.parametrize("kind", ["recentred", "low rank", "refined"])
def test_the_reference_continues_alike(kind):
    target = spiked(20)[0] if kind == "low rank" else eight_schools().target()
    if kind == "refined":
        target = priory.Density(target.log_density, 10, target.gradient)
    start = None if kind == "low rank" else np.ones(10)
    first = priory.nuts(target, start, metric="low_rank", warmup=300, chains=1, draws=1, rng=0)
    first._states[0]["step_size"] *= 4 if kind == "refined" else 1
    ours, theirs = (module.resume(first, target, 12) for module in (priory, reference))
    assert_allclose(ours.draws, theirs.draws, rtol=1e-5, atol=1e-5)
    assert_array_equal(ours.stats["n_steps"], theirs.stats["n_steps"])


def test_steps_that_are_far_too_long_are_refined_and_stay_exact():
    """Every other step needs parts here, so one that could not be reversed would bias the draws."""
    with pm.Model() as model:
        pm.Gamma("x", 2, 1, shape=2)
    first = priory.nuts(model.target(), rng=0)
    for state in first._states:
        state["step_size"] *= 3
    trace = priory.resume(first, model.target(), 30_000)
    assert trace.stats["diverging"].mean() < 0.001
    for level in (0.05, 0.5, 0.95):
        below = trace.draws[:, 1000:] < stats.gamma(2).ppf(level)
        assert mean_error(below.mean(axis=2), level, least_effective=10_000) < 4
