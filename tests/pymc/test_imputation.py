"""Missing observations, against exact posteriors."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import priory.pymc as pm
from tests.pymc.monte_carlo import assert_means, draws_of

pytestmark = pytest.mark.filterwarnings("ignore::priory.pymc.exceptions.ImputationWarning")
QUICK = {"random_seed": 0, "tune": 300, "chains": 2, "compute_convergence_checks": False}
NAN = np.nan
COV = np.array([[1.0, 0.8], [0.8, 2.0]])


@pytest.mark.parametrize(
    "data",
    [
        np.array([3, NAN, 5, NAN], np.float32),
        np.ma.masked_values([3, -9, 5, -9], -9),
        np.ma.array([3, 1e9, 5, NAN], mask=[0, 1, 0, 0]),
        pd.Series([3, pd.NA, 5, pd.NA], dtype="Int64"),
        pd.Series([3, pd.NA, 5, NAN], dtype=object),
        [3, None, 5, NAN],
    ],
)
def test_gaps_give_two_variables_and_a_deterministic(data):
    model = pm.Model(coords={"day": list("abcd")})
    with model, pytest.warns(pm.exceptions.ImputationWarning, match="'y' has 2 missing"):
        y = pm.Poisson("y", [1.0, 2.0, 3.0, 4.0], observed=data, dims="day")
    assert [x.name for x in model.free_RVs] == ["y_unobserved"]
    assert [x.name for x in model.observed_RVs] == ["y_observed"]
    assert model.deterministics[0] is y
    assert y.dtype == np.int64
    assert tuple(model.named_vars_to_dims["y"]) == ("day",)
    expected = stats.poisson.logpmf([3, 7, 5, 0], [1, 2, 3, 4]).sum()
    assert pickle.loads(pickle.dumps(model)).target().log_density([7, 0]) == pytest.approx(expected)


def test_an_imputed_count_is_negative_binomial():
    counts, exposure = np.array([[4, NAN, 9], [NAN, 2, 11]]), np.array([1.0, 0.5, 3.0])
    with pm.Model():
        pm.Poisson("y", pm.Gamma("rate", 2, 1) * exposure, observed=counts)
        result = pm.sample(3000, **QUICK)
        predicted = pm.sample_posterior_predictive(result, random_seed=0)
    shape, rate = 2 + np.nansum(counts), 1 + 7.5
    exact = stats.nbinom.cdf(np.arange(8)[:, None], shape, rate / (rate + exposure[[1, 0]]))
    assert_means(draws_of(result, "y_unobserved")[..., None, :] <= np.arange(8)[:, None], exact)
    assert_means(draws_of(result, "rate"), shape / rate)
    is_missing = np.isnan(counts)
    assert (result["y"][:, ~is_missing] == counts[~is_missing]).all()
    np.testing.assert_array_equal(result["y"][:, is_missing], result["y_unobserved"])
    assert_means(predicted["y"].reshape(2, -1, 2, 3), shape / rate * exposure)


def test_an_imputed_predictor_learns_from_its_outcome():
    x, y = np.array([0.5, NAN, -1.0, NAN]), np.array([1.0, 3.0, -2.0, -1.0])
    flags = np.array([NAN, 1, 0, 1])
    with pm.Model():
        mean = 2 * pm.Normal("x", 0, 1, observed=x) + pm.Bernoulli("flag", 0.3, observed=flags)
        pm.Normal("y", mean, 1, observed=y)
        result = pm.sample(2000, **QUICK)
    gaps, centre = draws_of(result, "x_unobserved"), 2 * (y[[1, 3]] - 1) / 5
    assert_means(gaps, centre)
    assert_means((gaps - centre) ** 2, 1 / 5)
    odds = 0.3 / 0.7 * np.exp(-0.5)
    assert_means(draws_of(result, "flag_unobserved"), odds / (1 + odds))


def test_a_composed_distribution_keeps_each_entrys_own_support():
    lower, data = np.array([0.0, 1.0, 2.0]), [NAN, 1.5, NAN]
    with pm.Model() as model:
        pm.Truncated("x", pm.Laplace.dist(0, 2), lower=lower, observed=data)
        result = pm.sample(2000, **QUICK)
    expected = stats.expon.logpdf([0.3, 1.5, 4.0], lower, 2).sum()
    assert model.target().log_density([0.3, 4.0]) == pytest.approx(expected)
    assert_means(draws_of(result, "x_unobserved"), [2, 4])


def test_partly_missing_rows_of_a_multivariate_normal():
    data = np.array([[1.5, NAN], [NAN, NAN], [0.2, -0.3], [NAN, -2.0]])
    with pm.Model():
        pm.MvNormal("v", np.zeros(2), cov=COV, observed=data)
        result = pm.sample(2000, idata_kwargs={"log_likelihood": True}, **QUICK)
        prior = pm.sample_prior_predictive(4000, random_seed=0)
    gaps, centre = draws_of(result, "v_unobserved"), np.array([1.2, 0, 0, -0.8])
    assert_means(gaps, centre)
    assert_means((gaps - centre) ** 2, [2 - 0.64, 1, 2, 1 - 0.32])
    assert_means(prior["v"].prod(axis=-1)[None], 0.8)  # the two parts are drawn together


def test_wholly_missing_rows_keep_their_shape_and_support():
    a = np.array([[1.0, 2.0, 3.0], [5.0, 1.0, 2.0]])
    with pm.Model():
        pm.Dirichlet("shares", a, observed=[[0.2, 0.3, 0.5], [NAN] * 3])
        pm.Exponential("all", [1.0, 2.0], observed=[NAN, NAN])
        result = pm.sample(1000, **QUICK)
    assert_means(draws_of(result, "shares_unobserved"), a[1:] / 8)
    assert result["shares_unobserved"].shape[1:] == (1, 3)
    assert_means(draws_of(result, "all"), [1, 0.5])


def test_partly_missing_counts_share_what_their_rows_lack():
    p, data = np.array([0.2, 0.3, 0.5]), [[NAN, 4, NAN], [2, 3, 5], [1, NAN, 6], [NAN] * 3]
    with pm.Model():
        pm.Multinomial("counts", 10, p, observed=data)
        counts = draws_of(pm.sample(2000, **QUICK), "counts")
    assert (counts.sum(axis=-1) == 10).all()
    assert_means(counts, [[6 * 2 / 7, 4, 6 * 5 / 7], [2, 3, 5], [1, 3, 6], 10 * p])


@pytest.mark.parametrize(
    ("declare", "error", "words"),
    [
        (lambda: pm.Normal("y", np.zeros((3, 1)), observed=[1, NAN]), ValueError, "whole shape"),
        (lambda: pm.Normal("y", shape=3, observed=[1, NAN]), ValueError, r"shape \(3,\)"),
        (lambda: pm.Normal("y", observed=[1, NAN], total_size=9), ValueError, "total_size"),
        (lambda: pm.Poisson("y", 2, observed=[-1, NAN]), ValueError, "outside the support"),
        (lambda: pm.Dirichlet("y", [1, 1], observed=[0.3, NAN]), pm.UnsupportedError, "'y'"),
    ],
)
def test_what_cannot_be_imputed_is_refused(declare, error, words):
    with pm.Model(), pytest.raises(error, match=words):
        declare()


@pytest.mark.long
@pytest.mark.filterwarnings("ignore:Data in", "ignore:invalid value encountered in cast")
def test_names_shapes_and_densities_are_pymcs():
    def declare(module):
        with module.Model() as model:
            mean = module.Normal("mean", shape=2)
            module.Poisson("k", module.math.exp(mean), observed=np.array([[1, NAN], [NAN, 4]]))
            module.Gamma("g", 2, module.math.exp(mean), observed=np.array([NAN, 0.7]))
            module.MvNormal("rows", mean, COV, observed=np.array([[NAN, NAN], [1, 2]]))
            module.MvNormal("parts", mean, COV, observed=np.array([[NAN, 0.5], [1, NAN]]))
        return model

    theirs, ours = declare(pytest.importorskip("pymc")), declare(pm)
    for kind in ("free_RVs", "observed_RVs", "deterministics"):
        assert [x.name for x in getattr(ours, kind)] == [x.name for x in getattr(theirs, kind)]
    point = theirs.initial_point()
    for name, value in ours.initial_point().items():
        assert value.dtype == point[name].dtype
        np.testing.assert_allclose(value, point[name], strict=True)
    point = {name: x + np.arange(1, x.size + 1).reshape(x.shape) for name, x in point.items()}
    assert ours.compile_logp()(point) == pytest.approx(theirs.compile_logp()(point))
