"""Whole models: their posteriors, their predictions and their mistakes."""

import pickle

import arviz
import numpy as np
import pandas as pd
import pymc_models
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal

import priory
import priory.pymc as pm
from tests.helpers import NORMAL_MEANS, NORMAL_SDS, may_warn, python
from tests.pymc import posteriordb

X = np.linspace(-1, 1, 60)
GROUP = np.arange(60) % 3
Y = np.array([1, 2, 4])[GROUP] + 2 * X + np.random.default_rng(0).normal(0, 0.3, 60)


@pytest.mark.parametrize("step", [pm.Metropolis, pm.NUTS])
def test_the_normal_model_in_pymc3s_spelling(observations, step):
    with pm.Model():
        mean = pm.Normal("mean", mu=1, sigma=2)
        std = pm.Normal("std", mu=1, sigma=2)
        pm.Normal("X", mu=mean, sigma=std, observed=observations)
        trace = pm.sample(5000, step=step(), random_seed=0)
    assert trace["mean"].shape == (20_000,)
    assert_allclose([trace["mean"].mean(), trace["std"].mean()], NORMAL_MEANS, atol=0.0013)
    assert_allclose([trace["mean"].std(), trace["std"].std()], NORMAL_SDS, rtol=0.03)


@may_warn
@pytest.mark.parametrize("name", pymc_models.MODELS)
@pytest.mark.long
def test_posteriordb(name, data_folder):
    model, names = pymc_models.build(pm, data_folder / "posteriordb" / f"{name}.json")
    draws = pymc_models.draws_of(pm.sample(model=model, random_seed=0), names)
    posteriordb.assert_recovers(draws, posteriordb.read(data_folder, name)[1])


def test_bounds_may_be_random():
    with pm.Model():
        a = pm.Uniform("a", 0, 1)
        b = pm.Uniform("b", a, 1)
        pm.TruncatedNormal("c", mu=b, lower=b)
        trace = pm.sample(4000, random_seed=0, target_accept=0.95)
    means = [trace[name].mean() for name in "abc"]
    assert_allclose(means, [0.5, 0.75, 0.75 + np.sqrt(2 / np.pi)], atol=0.025)


def grouped_model():
    with pm.Model(coords={"group": ["a", "b", "c"]}) as model:
        x, group = pm.Data("x", X, dims="row"), pm.Data("which", GROUP, dims="row")
        level, slope = pm.Normal("level", 0, 100, dims="group"), pm.Normal("slope", 0, 100)
        mu = pm.Deterministic("mu", level[group] + slope * x, dims="row")
        pm.Normal("y", mu, 0.3, observed=Y, shape=x.shape[0])
    return model


@pytest.fixture(scope="module")
def trace():
    return pm.sample(model=grouped_model(), random_seed=0)


def test_the_mode_and_laplace_match_least_squares():
    design = np.column_stack([np.eye(3)[GROUP], X])
    covariance = np.linalg.inv(design.T @ design / 0.09 + np.eye(4) / 1e4)
    solution = covariance @ design.T @ Y / 0.09
    mode = pm.find_MAP(model=grouped_model())
    assert_allclose([*mode["level"], mode["slope"]], solution, rtol=1e-6)
    assert_allclose(mode["mu"], design @ solution, atol=1e-5)
    assert_allclose(
        priory.laplace(grouped_model().target(), rng=0).covariance, covariance, atol=1e-9
    )


def test_the_result_has_the_models_dims(trace):
    assert_array_equal(trace.posterior["level"].sel(group="b"), trace["level"][:, 1].reshape(4, -1))
    assert trace.to_arviz().posterior["mu"].dims == ("chain", "draw", "row")
    assert trace.to_arviz().sample_stats["diverging"].shape == (4, 1000)
    assert "level[b]" in arviz.summary(trace.posterior, "level").index
    assert pm.summary(trace, ["~mu"]).names == ("level[0]", "level[1]", "level[2]", "slope")
    assert len(pm.plot_trace(trace, "level")) == len(pm.plot_posterior(trace, "level")) == 3
    assert_array_equal(pickle.loads(pickle.dumps(trace))["slope"], trace["slope"])
    pyplot.close("all")


def test_prediction_for_new_data(trace):
    with grouped_model():
        old = pm.sample_posterior_predictive(trace, random_seed=0)
        pm.set_data({"x": [0, 10], "which": pd.Series([2, 0])})
        new = pm.sample_posterior_predictive(trace, var_names=["mu", "y"], random_seed=0)
        with pytest.raises(ValueError, match=r"'y'.*\(60,\) and \(2,\)"):
            pm.sample()
    assert np.std(old["y"] - trace["mu"]) == pytest.approx(0.3, rel=0.01)
    assert_allclose(new["mu"], trace["level"][:, [2, 0]] + np.outer(trace["slope"], [0, 10]))
    assert new.posterior_predictive["y"].shape == (4, 1000, 2)


def test_a_start_is_retried_and_a_negative_scale_is_quiet():
    with pm.Model() as model:
        pm.Normal("y", 0, pm.Normal("scale", 0.01, 1), observed=Y)
        assert pm.sample(random_seed=0)["scale"].min() > 0
    assert model.target().log_density([-1]) == model.target().log_density([0]) == -np.inf


def test_a_column_against_a_row_warns():
    with pm.Model(), pytest.warns(priory.PrioryWarning, match=r"'y'.*\(60, 1\).*\(60, 60\)"):
        pm.Normal("y", pm.Normal("slope") * X, observed=Y[:, None])


MISTAKES = {
    r"'y'.*\(60,\) and \(3,\)": lambda v: pm.Normal("y", v, observed=Y),
    r"\(3,\) and \(60,\).*'v'": lambda v: v * X,
    r"\(60,\) and \(3,\).*'v'": lambda v: X @ v,
    r"'w' has shape \(1,\).*\(3,\)": lambda v: pm.Normal("w", v, shape=1),
    "index 3 is out of bounds.*'v'": lambda v: v[GROUP + 1],
    "whole numbers.*'v'": lambda v: v[X],
    "index that is random": lambda v: pm.Normal("w", v[v]),
    "already has a variable named 'v'": lambda v: pm.Normal("v"),
    "'y' is observed as -1 in row 0": lambda v: pm.Exponential("y", 1, observed=X),
    "'y' is observed as 0.5 in row 1": lambda v: pm.Poisson("y", 1, observed=[1, 0.5]),
    "'y' is observed as 2": lambda v: pm.Bernoulli("y", 0.5, observed=GROUP),
    "density of 'w' is zero or undefined": lambda v: pm.Normal("w", v, -1),
    "because of 'y'.*initial point": lambda v: (
        pm.Normal("y", 0, v - 9, observed=v.shape * 3),
        pm.sample(),
    ),
    "'w' starts at -1": lambda v: (pm.HalfNormal("w", initval=-1), pm.sample()),
    "'w': pass exactly one of sigma, tau": lambda v: pm.Normal("w", sigma=1, tau=1),
    "'v'.*Python's if": lambda v: 1 if v[0] > 0 else 0,
    "has NaN in row 1": lambda v: pm.Normal("w", v * [1, np.nan, 2]),
    "'w' is improper": lambda v: (pm.Flat("w"), pm.sample_prior_predictive()),
    "dimension 'city'": lambda v: pm.Normal("w", dims="city"),
    "'y' is observed as 0 in row 0": lambda v: pm.Gamma("y", 2, v[0], observed=GROUP),
    "'y' is observed as 3 in row 2": lambda v: pm.Categorical("y", logit_p=v, observed=GROUP + 1),
    r"'y' is observed as \[0.2 0.2 0.2\]": lambda v: pm.Dirichlet("y", v, observed=[0.2] * 3),
    "'w': a needs a last axis": lambda v: pm.Dirichlet("w", 1),
    r"'w' starts at \[1. 1.\]": lambda v: (pm.Dirichlet("w", [1, 1], initval=[1, 1]), pm.sample()),
    r"'w': mu has shape \(3,\).*\(2, 2\)": lambda v: pm.MvNormal("w", v, np.eye(2)),
    r"'y'.*\(1,\) and \(3,\)": lambda v: pm.MvNormal("y", v, np.eye(3), observed=[1]),
    "'w': the matrix is not symmetric": lambda v: pm.MvNormal("w", v, np.tri(3)),
    "'w': the matrix is not positive": lambda v: pm.MvNormal("w", v, -np.eye(3)),
    "density of 'u' is zero": lambda v: pm.MvNormal("u", v, chol=np.tri(3).T),
    r"'w': the weights have shape \(2,\)": lambda v: pm.NormalMixture("w", [0.5, 0.5], v),
    "'w' cannot be simulated": lambda v: (pm.Normal("w", 0, v), pm.sample_prior_predictive()),
    "pm.ode.DifferentialEquation is not": lambda v: pm.ode.DifferentialEquation(),
    "function percentile": lambda v: np.percentile(v, 30),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_named(message):
    errors = ValueError, TypeError, LookupError, pm.UnsupportedError
    with pm.Model(), pytest.raises(errors, match=message):
        MISTAKES[message](pm.Normal("v", shape=3))


def test_a_variable_needs_its_own_model():
    with pytest.raises(TypeError, match="'v' is outside a model"):
        pm.Normal("v")
    with pm.Model():
        stranger = pm.Normal("v")
    with pm.Model(), pytest.raises(ValueError, match="'w' uses 'v'.*another model"):
        pm.Normal("w", stranger + pm.Normal("v"))


def test_sampling_loads_nothing_heavy():
    script = """import sys, priory.pymc as pm
with pm.Model():
    pm.StudentT("y", 3, pm.Normal("m"), observed=[1, 2])
    pm.NegativeBinomial("n", pm.TruncatedNormal("t", 1, lower=0), 2, observed=[0, 4])
    pm.MvNormal("v", pm.Dirichlet("p", [1, 2]), [[1, 0], [0, 1]], observed=[0, 1])
    pm.sample()
print(*sys.modules)"""
    assert not set(python("-c", script).split()) & {"scipy", "pandas", "arviz", "pymc"}


def test_idle_cores_change_no_draw(rng):
    table = rng.normal(size=(40_000, 3))
    with pm.Model() as model:
        pm.StudentT("y", 4, table @ pm.Normal("b", shape=3), observed=rng.normal(size=40_000))
    assert model.target()._free_evaluator().n_parts > 1
    with pytest.warns(priory.ConvergenceWarning):
        alone, helped = (
            pm.sample(10, tune=20, chains=1, cores=cores, model=model, random_seed=0)["b"]
            for cores in (1, 3)
        )
    assert_array_equal(helped, alone)
    modes = [priory.find_map(model.target(), n_jobs=n_jobs, rng=0).x for n_jobs in (1, 3)]
    assert_array_equal(*modes)
