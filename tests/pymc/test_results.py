"""Results as ArviZ's containers, under whichever version is installed."""

import copy
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import priory
import priory.pymc as pm
from priory._base import limits
from priory.pymc import _posterior

pytestmark = pytest.mark.filterwarnings("ignore::priory.ConvergenceWarning")

X = np.linspace(-1, 1, 6)
GROUP = np.array([0, 1, 0, 1, 0, 1])
COUNTS = np.array([1, 0, 2, 4, 3, 7])
DAYS = pd.date_range("2020-01-01", periods=6)


def counts_model(pm=pm):
    with pm.Model(coords={"g": ["a", "b"], "day": DAYS}) as model:
        x = pm.Data("x", X, dims="day")
        level = pm.Normal("level", dims="g")
        slope = pm.HalfNormal("slope")
        rate = pm.Deterministic("rate", pm.math.exp(level[GROUP] + slope * x), dims="day")
        pm.Poisson("y", rate, observed=COUNTS.astype(float), dims="day")
    return model


def sample(model, **options):
    return pm.sample(50, tune=100, chains=2, random_seed=0, model=model, **options)


@pytest.fixture(scope="module")
def az():
    return pytest.importorskip("arviz")


@pytest.fixture
def result(az):
    return sample(counts_model(), idata_kwargs={"log_likelihood": True, "log_prior": True})


def container_of(az):
    import xarray

    return az.InferenceData if az.__version__.startswith("0.") else xarray.DataTree


def test_arviz_takes_a_result_as_its_own(az, result):
    assert isinstance(result, container_of(az))
    assert isinstance(result, pm.Result)
    table = az.summary(result, var_names=["level"], round_to="none")
    assert list(table.index) == ["level[a]", "level[b]"]
    assert_allclose(table["mean"], result["level"].mean(axis=0))
    assert az.extract(result, var_names="slope").shape == (100,)
    assert result.sel(chain=[1]).posterior.sizes["chain"] == 1
    assert type(result.to_arviz()) is container_of(az)


@pytest.mark.filterwarnings("ignore:.*(Pareto|shape parameter)")
def test_models_are_compared_by_their_pointwise_likelihood(az, result):
    expected = stats.poisson.logpmf(COUNTS, result["rate"]).reshape(2, 50, 6)
    assert_allclose(result.log_likelihood["y"], expected)
    assert_allclose(
        result.log_prior["slope"].values.ravel(), stats.halfnorm.logpdf(result["slope"])
    )
    with pm.Model(coords={"day": DAYS}) as poor:
        pm.Poisson("y", pm.Uniform("rate", 0, 0.3), observed=COUNTS, dims="day")
        other = pm.compute_log_likelihood(sample(poor))
    assert list(az.compare({"poor": other, "good": result}).index) == ["good", "poor"]


def test_groups_have_labels_and_dtypes(result):
    assert result.groups() == [
        *("posterior", "log_likelihood", "log_prior", "sample_stats"),
        *("observed_data", "constant_data"),
    ]
    assert result.posterior["rate"].dims == ("chain", "draw", "day")
    assert result.posterior.indexes["day"].equals(DAYS)
    assert result.observed_data["y"].dtype == np.int64
    assert_array_equal(result.constant_data["x"], X)
    assert result.posterior.attrs["tuning_steps"] == 100
    assert result.sample_stats["tree_depth"].dtype == np.int64


def test_labels_can_be_added_when_sampling(az):
    index = pd.MultiIndex.from_product([["u", "v"], [1, 2]], names=["letter", "number"])
    with pm.Model() as model:
        pm.HalfNormal("z", shape=4)
    options = {"coords": {"pair": index}, "dims": {"z": ["pair"]}, "include_transformed": True}
    result = pickle.loads(pickle.dumps(sample(model, idata_kwargs=options)))
    assert_array_equal(result.posterior["z"].sel(letter="v", number=1)[0], result["z"][:50, 2])
    assert_allclose(result["z_log__"], np.log(result["z"]))
    with pytest.raises(ValueError, match="'pair' with 3 labels"):
        sample(model, idata_kwargs=options | {"coords": {"pair": [1, 2, 3]}})


def test_lp_is_on_the_unconstrained_scale(az):
    with pm.Model() as model:
        top = pm.Exponential("top", 1)
        pm.Uniform("u", 0, top)
        pm.Potential("tilt", -top)
    result = sample(model)
    top, u = result["top"], result["u"]
    expected = -2 * top - np.log(top) + np.log(top) + np.log(u * (top - u) / top)
    assert_allclose(result.sample_stats["lp"].values.ravel(), expected)


def test_variables_are_still_read_flat(result):
    assert list(result) == result.keys() == result.varnames == ["level", "slope", "rate"]
    assert len(result) == 50
    assert "slope" in result
    assert "posterior" in result
    assert_array_equal(result["level"][50:], result["posterior"]["level"][1])
    assert [name for name, _ in result.items()] == result.groups()
    for other in (result.copy(), copy.deepcopy(result), pickle.loads(pickle.dumps(result))):
        assert_array_equal(other["rate"], result["rate"])
        assert_array_equal(other.trace.draws, result.trace.draws)
        assert other.to_arviz().posterior.equals(result.to_arviz().posterior)
    with pytest.raises(KeyError, match="'nothing'"):
        result["nothing"]


def test_extend_keeps_groups_and_update_replaces_them(result):
    first, second = (pm.sample_prior_predictive(n, counts_model()) for n in (3, 4))
    result.extend(first)
    result.extend(second)
    assert result.prior.sizes["draw"] == 3
    result.update(second)
    assert result.prior.sizes["draw"] == 4
    plain = first.to_arviz()
    (plain.extend if hasattr(type(plain), "extend") else plain.update)(result)
    assert plain.posterior.sizes["draw"] == 50


def test_a_write_is_kept_and_used_by_the_predictive(result):
    result.posterior["c"] = 2 * result.posterior["slope"]
    assert_array_equal(result["c"], 2 * result["slope"])
    result.posterior = result.posterior.sel(chain=[1])
    assert result["c"].shape == (50,)
    with counts_model():
        result.posterior["slope"] = 0 * result.posterior["slope"]
        drawn = pm.sample_posterior_predictive(result, var_names=["rate"])
        assert_allclose(drawn["rate"], np.exp(result["level"][:, GROUP]))
        assert list(drawn.posterior_predictive["chain"]) == [1]
        assert pm.sample_posterior_predictive(result, random_seed=0)["y"].any()
        result.posterior["rate"] = 0 * result.posterior["rate"]
        assert not pm.sample_posterior_predictive(result)["y"].any()


def test_a_result_from_netcdf_predicts_the_same(az, result, tmp_path):
    pytest.importorskip("h5netcdf")
    pytest.importorskip("h5py")
    result.to_netcdf(str(tmp_path / "result.nc"))
    loaded = az.from_netcdf(str(tmp_path / "result.nc"))
    with counts_model():
        expected = pm.sample_posterior_predictive(result, random_seed=0)["y"]
        pm.sample_posterior_predictive(loaded, random_seed=0, extend_inferencedata=True)
        pm.compute_log_likelihood(loaded)
    assert_array_equal(loaded.posterior_predictive["y"].values.reshape(100, 6), expected)
    assert_allclose(loaded.log_likelihood["y"], result.log_likelihood["y"])


def test_a_result_is_resumed():
    model = counts_model()
    whole = pm.sample(80, tune=100, chains=2, random_seed=0, model=model)
    first = pickle.loads(pickle.dumps(sample(model)))
    assert_array_equal(priory.resume(first, model, 30)["rate"], whole["rate"])
    assert_array_equal(priory.resume(first, model.target(), 30).draws, whole.trace.draws)
    with pytest.raises(ValueError, match="cannot be resumed"):
        priory.resume(pm.sample_prior_predictive(2, model), model)


def test_a_pickle_of_the_first_release_loads(az):
    saved = Path(__file__).parent / "saved" / "result_version1.pickle"
    result = pickle.loads(saved.read_bytes())
    assert isinstance(result, pm.Result)
    assert_array_equal(result["a"], result.trace["a"])
    assert list(az.summary(result).index) == ["a[a]", "a[b]"]
    with pm.Model():
        pm.Deterministic("twice", 2 * pm.HalfNormal("s"))
        drawn = pm.sample_posterior_predictive(result, var_names=["twice"])
    assert_allclose(drawn["twice"], 2 * result.trace["s"])


LATE_IMPORT = """
import pickle, sys
import priory.pymc as pm
loaded = pickle.load(open(sys.argv[1], "rb"))
with pm.Model():
    pm.Normal("y", pm.Normal("mu"), observed=[0.0, 1.0])
    result = pm.compute_log_likelihood(pm.sample(200, random_seed=0))
    pm.sample_posterior_predictive(result, extend_inferencedata=True)
    result.extend(pm.sample_prior_predictive())
    multitrace = pm.sample(50, return_inferencedata=False)
assert loaded["rate"].shape == (100, 6) and not hasattr(result, "predictions")
assert not {"arviz", "xarray", "pandas"} & set(sys.modules)
result.posterior["c"] = result.posterior["mu"] + 1
assert "arviz" not in sys.modules
import arviz, xarray
kind = arviz.InferenceData if arviz.__version__.startswith("0.") else xarray.DataTree
assert all(isinstance(x, kind) and isinstance(x, pm.Result) for x in (loaded, result, multitrace))
assert list(arviz.summary(result).index) == ["mu", "c"]
assert "level[b]" in arviz.summary(loaded).index and "mu" in arviz.summary(multitrace).index
arviz.loo(result)
result.posterior = result.posterior.sel(chain=[0])
assert result["c"].shape == pickle.loads(pickle.dumps(result.copy()))["c"].shape == (200,)
"""


@pytest.mark.long
def test_arviz_is_not_imported_until_it_is_used(result, tmp_path):
    (tmp_path / "result").write_bytes(pickle.dumps(result))
    subprocess.run([sys.executable, "-c", LATE_IMPORT, tmp_path / "result"], check=True)


def test_a_result_made_before_arviz_was_imported(az, monkeypatch):
    with monkeypatch.context() as early:
        early.setattr("priory.pymc._result.is_container_loaded", lambda: False)
        result = sample(counts_model())
        assert not isinstance(result, container_of(az))
        result.posterior["c"] = result.posterior["slope"] + 1
    assert isinstance(result, container_of(az))
    assert list(az.summary(result, var_names=["c"]).index) == ["c"]
    del result.sample_stats
    assert "sample_stats" not in result.groups()


def test_a_large_deterministic_is_checked_first_or_left_out(monkeypatch):
    with pm.Model() as model:
        z = pm.Normal("z")
        pm.Deterministic("wide", z * np.arange(100_000))
        pm.Normal("y", z, observed=np.zeros(100_000))
    monkeypatch.setattr(limits.os, "sysconf", lambda name: 8000)  # 64 MB
    with monkeypatch.context() as refusing:
        refusing.setattr(_posterior, "named_values", None)
        with pytest.raises(MemoryError, match="'wide'.*var_names"):
            sample(model)
        with pytest.raises(MemoryError, match="log_likelihood of 'y'"):
            sample(model, var_names=["z"], idata_kwargs={"log_likelihood": True})
    assert sample(model, var_names=["z"]).varnames == ["z"]


def test_a_failure_after_sampling_keeps_the_draws(monkeypatch):
    def fail(*_, **__):
        raise MemoryError

    monkeypatch.setattr(_posterior, "evaluate", fail)
    with pytest.warns(priory.PrioryWarning, match="compute_deterministics"):
        result = sample(counts_model())
    assert result.varnames == ["level", "slope"]


def test_deterministics_are_computed_afterwards(result):
    with counts_model() as model:
        short = sample(model, var_names=["slope"])
        assert_allclose(pm.compute_deterministics(short)["rate"], result.posterior["rate"])
        assert pm.compute_deterministics(short, extend_dataset=True).varnames == ["slope", "rate"]
        merged = pm.compute_deterministics(result.posterior.sel(draw=[3, 7]), merge_dataset=True)
        assert set(merged) == {"level", "slope", "rate"}
        with pytest.raises(ValueError, match="deterministics"):
            pm.compute_deterministics(result, var_names=["slope"])


def test_a_multitrace(result):
    with counts_model() as model:
        trace = sample(model, return_inferencedata=False)
        drawn = pm.sample_posterior_predictive(trace[10::4], return_inferencedata=False)
        joined = pm.to_inference_data(trace[10::4], posterior_predictive=drawn, log_likelihood=True)
    slope = result["slope"].reshape(2, 50)
    assert isinstance(trace, pm.backends.base.MultiTrace)
    assert (trace.nchains, len(trace), len(trace[10::4])) == (2, 50, 10)
    assert_array_equal(trace["slope"], slope.ravel())
    assert_array_equal(trace.slope, slope.ravel())
    assert_array_equal(trace["slope", 10::4], slope[:, 10::4].ravel())
    assert_array_equal(trace.get_values("slope", 5, 2, False), slope[:, 5::2])
    assert_allclose(trace[10::4]["slope_log__"], np.log(slope[:, 10::4]).ravel())
    assert trace[-1]["slope"] == slope[1, -1]
    assert [point["slope"] for point in trace.points([0])] == list(slope[0])
    assert_array_equal(trace.get_sampler_stats("depth", chains=1), trace.sample_stats.tree_depth[1])
    assert [(name, values.shape) for name, values in drawn.items()] == [("y", (20, 6))]
    assert_allclose(joined.log_likelihood["y"], result.log_likelihood["y"][:, 10::4])
    assert_array_equal(joined.posterior_predictive["y"].draw, joined.posterior.draw)


def test_summary_serves_as_priorys_and_as_arvizs(az, result):
    table, means = pm.summary(result, ["level"], level=0.5), result["level"].mean(axis=0)
    assert table.names == ("level[0]", "level[1]")
    assert_allclose(table["lower"], np.quantile(result["level"], 0.25, axis=0))
    assert table["mean"]["level[b]"] == pytest.approx(means[1])
    assert table.loc["level[a]", "mean"] == pytest.approx(means[0])
    assert_allclose(table.round(1)["mean"], means.round(1))
    assert list(table[["mean", "sd"]].columns) == ["mean", "sd"]
    assert pm.summary(result, kind="stats").equals(az.summary(result, kind="stats"))
    assert pm.rhat is pm.stats.rhat is az.rhat
    assert pm.plot_forest is pm.plots.plot_forest is az.plot_forest


def test_plot_posterior_draws_the_finite_values():
    with pm.Model() as model:
        z = pm.Normal("z")
        pm.Deterministic("d", pm.math.switch(z > 0, np.inf, z))
    result = sample(model)
    (panel,) = pm.plot_posterior(result, "d")
    assert panel.get_xlabel() == f"d ({np.sum(result['z'] > 0)} not finite)"
    assert panel.get_title().startswith(f"{result['z'][result['z'] <= 0].mean():.4g}")


def everything(pm):
    with counts_model(pm):
        pm.Data("scalar", 2.5)
        pm.Normal("one", pm.Beta("share", 2, 2), observed=0.3)
        pm.Normal("held", pm.modelcontext(None)["slope"], observed=pm.Data("seen", [0.1, 0.2]))
        pm.Poisson("count", 2, observed=pm.Data("counted", [1, 2]), dims="g")
        pm.Normal("real", observed=pm.Data("measured", [0.5, 2.0]), dims="g")
        pm.Dirichlet("w", np.ones(3))
        pm.MvNormal("pairs", pm.modelcontext(None)["level"], np.eye(2), observed=np.ones((3, 2)))
        options = {"progressbar": False, "random_seed": 0}
        idata = pm.sample(5, tune=5, chains=1, **options)
        prior = pm.sample_prior_predictive(4)
        pm.compute_log_likelihood(idata, progressbar=False)
        pm.stats.compute_log_prior(idata, progressbar=False)
        options["extend_inferencedata"] = True
        pm.sample_posterior_predictive(idata, **options)
        pm.sample_posterior_predictive(idata, predictions=True, **options)
        return dict(prior.items()) | dict(idata.items()), idata, pm.modelcontext(None)


@pytest.mark.long
@pytest.mark.filterwarnings("ignore")
def test_groups_are_as_pymcs():
    pymc = pytest.importorskip("pymc")
    (ours, result, own_model), (theirs, _, model) = everything(pm), everything(pymc)
    assert ours.keys() == theirs.keys()
    for name, group in theirs.items():
        expected = {key: (x.dims, x.shape, x.dtype) for key, x in group.variables.items()}
        found = {key: (x.dims, x.shape, x.dtype) for key, x in ours[name].variables.items()}
        if "constant" in name and "counted" in expected:  # PyMC holds data as 32-bit integers
            expected["counted"] = (*expected["counted"][:2], np.int64)
        if name == "sample_stats":
            expected = {key: expected[key] for key in found}
        assert found == expected, name
        assert set(ours[name].attrs) >= set(group.attrs), name

    draws = result.to_arviz()
    for kind in ("log_likelihood", "log_prior"):
        compute = getattr(pymc.stats, f"compute_{kind}")
        expected = compute(draws, model=model, extend_inferencedata=False, progressbar=False)
        for name, values in expected.items():
            assert_allclose(ours[kind][name], values, rtol=1e-6)

    # PyMC's own points, as our target's vectors.
    target = own_model._target()
    blocks = [theirs["posterior"][rv.name].values.reshape(5, -1) for rv in own_model.free_RVs]
    points = np.hstack(blocks)
    lp = np.array([[target.log_density(point) for point in points]])
    found = _posterior.result_of_points(own_model, target, points[None], {"lp": lp})
    assert_allclose(found.sample_stats["lp"], theirs["sample_stats"]["lp"], rtol=1e-6)


def test_a_run_that_was_interrupted_before_any_draw(az):
    model = counts_model()
    request = _posterior.checked_request(model, 2, 10, idata_kwargs={"log_likelihood": True})
    points, lp = np.empty((2, 0, 3)), np.empty((2, 0))
    result = _posterior.result_of_points(model, model._target(), points, {"lp": lp}, request)
    assert result["rate"].shape == (0, 6)
    assert result.log_likelihood["y"].shape == (2, 0, 6)
