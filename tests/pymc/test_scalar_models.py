"""Scalar distributions in models: known posteriors, new data, extremes and bad input."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import priory
import priory.pymc as pm
from priory.pymc.distributions import dist_math
from priory.pymc.distributions.continuous import get_tau_sigma
from priory.pymc.distributions.distribution import DiracDelta, support_point

CUTS = np.array([-1.0, 0.4, 2.0])
LINKS = {"OrderedLogistic": stats.logistic, "OrderedProbit": stats.norm}


def assert_mean(draws, exact):
    """The Monte Carlo error comes from the means of batches."""
    error = stats.sem(draws.reshape(40, -1).mean(axis=1))
    assert error < draws.std() / 10
    assert abs(draws.mean() - exact) < 4.5 * error


def test_samplers_reach_each_kind_of_support():
    with pm.Model():
        pm.Wald("shifted", 1, 5, alpha=2)
        pm.Pareto("above", 9, pm.Uniform("least", 1, 2))
        pm.Triangular("triangle", -1, 3, 2.5)
        pm.Interpolated("table", [0, 1, 4], [0, 3, 0])
        pm.Kumaraswamy("share", 2, 0.2)
        pm.LogitNormal("odds", 1, 3)
        pm.VonMises("angle", 3.1, 20)
        draws = pm.sample(random_seed=0, progressbar=False, target_accept=0.9)
    for name, mean in {"shifted": 3, "above": 1.5 * 9 / 8, "triangle": 1.5, "table": 5 / 3}.items():
        assert_mean(draws[name], mean)
    assert_mean(draws["share"], 0.2 * special.beta(1.5, 0.2))
    assert_mean(special.logit(draws["odds"]), 1)
    assert_mean(draws["angle"] < 0, stats.vonmises.sf(np.pi - 3.1, 20))


@pytest.mark.parametrize("name", LINKS)
def test_an_ordinal_regression(name, rng):
    def chances(x, slope=1.5):
        return np.diff(LINKS[name].cdf(np.r_[-np.inf, CUTS, np.inf] - slope * x[:, None]))

    x, y = rng.normal(size=60), rng.integers(4, size=60)
    with pm.Model() as model:
        eta = pm.Flat("slope") * pm.Data("x", x)
        cutpoints = pm.Flat("cutpoints", shape=3, initval=CUTS)
        getattr(pm, name)("y", eta, cutpoints, observed=pd.Series(y))
    target, point = model.target(), [1.5, *CUTS]
    assert target.log_density(point) == pytest.approx(np.log(chances(x)[range(60), y]).sum())
    assert priory.check_gradient(target, point) < 1e-5
    assert target.log_density([1.5, *CUTS[::-1]]) == -np.inf
    with pm.Model() as model:
        getattr(pm, name)("y", 1.5 * pm.Data("x", x), CUTS)
        getattr(pm, name)("quiet", 0, CUTS, compute_p=False)
        pm.set_data({"x": x[:5]})
    assert [each.name for each in model.deterministics] == ["y_probs"]
    assert_allclose(model["y_probs"].eval(), chances(x[:5]))


def test_a_truncated_normal_follows_an_end_that_closes():
    with pm.Model():
        rv = pm.TruncatedNormal.dist(0, 1, lower=-1, upper=pm.Data("end", 1.0) / pm.Data("by", 0.0))
        log_density = pm.logp(rv, 0.5)
        assert log_density.eval() == pytest.approx(stats.truncnorm.logpdf(0.5, -1, np.inf))
        pm.set_data({"by": 1.0})
    assert log_density.eval() == pytest.approx(stats.truncnorm.logpdf(0.5, -1, 1))


@pytest.mark.parametrize(
    ("rv", "limit"),
    [
        (lambda: pm.BetaBinomial.dist(3e14, 7e14, 9), stats.binom(9, 0.3)),
        (lambda: pm.NegativeBinomial.dist(3, 1e14), stats.poisson(3)),
        (lambda: pm.NegativeBinomial.dist(3, 9e9), stats.poisson(3)),
        (lambda: pm.ExGaussian.dist(1, 2, nu=1e-12), stats.norm(1, 2)),
        (lambda: pm.SkewNormal.dist(1e12, -1, 2), stats.halfnorm(-1, 2)),
    ],
)
def test_a_limit_is_reached(rv, limit):
    x = np.array([0, 1, 4, 8])
    density = limit.logpmf if rv().is_discrete else limit.logpdf
    for ours, exact in ((pm.logp, density), (pm.logcdf, limit.logcdf), (pm.logccdf, limit.logsf)):
        assert_allclose(ours(rv(), x).eval(), exact(x), 1e-5)


def test_a_summed_cdf_with_a_random_number_of_trials():
    with pm.Model():
        rv = pm.BetaBinomial.dist(2, 3, pm.DiracDelta("n", 9))
    assert_allclose(pm.logcdf(rv, [0, 4, 9]).eval(), stats.betabinom.logcdf([0, 4, 9], 9, 2, 3))
    with pytest.raises(pm.UnsupportedError, match="make one of them data"):
        pm.logcdf(rv, pm.Poisson.dist(3))


def test_a_point_mass_keeps_its_dtype():
    for c in (np.array([2, 5]), np.array([2.5, -1])):
        assert_array_equal(pm.draw(DiracDelta.dist(c), 3), np.tile(c, (3, 1)), strict=True)


@pytest.mark.parametrize(
    ("name", "parameters", "message"),
    [
        ("AsymmetricLaplace", {"kappa": 1, "q": 0.5, "mu": 0, "b": 1}, "one of kappa, q"),
        ("AsymmetricLaplace", {"kappa": 1, "b": 1}, "mu is missing"),
        ("Wald", {"mu": 1, "lam": 1, "phi": 1}, "one of mu, lam"),
        ("Wald", {"lam": 1}, "mu is missing"),
        ("Rice", {"sigma": 1}, "one of nu, b"),
        ("Interpolated", {"x_points": [0, 1], "pdf_points": [1, 1, 1]}, "has 2 values"),
        ("Interpolated", {"x_points": [1, 0], "pdf_points": [1, 1]}, "increasing"),
        ("Interpolated", {"x_points": [0, 1], "pdf_points": [1, -1]}, "from -1 to 1"),
        ("Interpolated", {"x_points": [0, 1], "pdf_points": [1, np.nan]}, "pdf_points has NaN"),
        ("OrderedProbit", {"eta": 0, "cutpoints": 1}, "last axis"),
        ("OrderedLogistic", {"eta": 0, "cutpoints": [1, 0]}, "in range"),
        ("OrderedLogistic", {"eta": 0, "cutpoints": [0, 1], "observed": 3}, "outside the support"),
        ("HyperGeometric", {"N": 5, "k": 7, "n": 2}, "in range"),
        ("Geometric", {"p": 0.5, "observed": [1, 0]}, "outside the support"),
    ],
)
def test_bad_arguments_are_named(name, parameters, message):
    with pm.Model(), pytest.raises(ValueError, match=message):
        getattr(pm, name)("x", **parameters)


def test_what_is_left_out_says_so():
    with pytest.raises(pm.UnsupportedError, match="PolyaGamma.*Bernoulli"):
        pm.PolyaGamma.dist()
    with pytest.raises(pm.UnsupportedError, match="CustomDist"):
        type("Mine", (pm.Continuous,), {"logp": abs})
    with pm.Model(), pytest.raises(TypeError, match="plain numbers"):
        pm.Interpolated("x", pm.Data("points", [0, 1]), [1, 1])


def test_checked_parameters_bound_a_model():
    with pm.Model() as model:
        x = pm.Flat("x", initval=1)
        pm.Potential("own", dist_math.check_parameters(dist_math.logpow(x, 2), x > 0, x < [3, 2]))
    found = [model.target().log_density([x]) for x in (1.5, 2.5, -1)]
    assert_allclose(found, [np.log(2.25), -np.inf, -np.inf])
    with pytest.raises(ValueError, match="rate > 0"):
        dist_math.check_parameters(1.0, False, msg="rate > 0")


def test_the_helpers_of_pymcs_modules():
    assert_allclose([x.eval() for x in get_tau_sigma(sigma=[2, -2])], [[0.25, -0.25], [2, -2]])
    assert_allclose([x.eval() for x in get_tau_sigma(tau=[4, -4])], [[4, -4], [0.5, -0.5]])
    assert_array_equal(support_point(pm.Poisson.dist(2.5, shape=2)).eval(), [2, 2], strict=True)


@pytest.mark.parametrize("kind", LINKS)
def test_an_ordinal_prior_is_simulated_though_its_cutpoints_cross(kind):
    """Draws ignore the transform, and sorting independent ones gives the ordered prior."""
    with pm.Model() as model:
        cutpoints = pm.Normal("cutpoints", 0, 2, shape=3)
        y = getattr(pm, kind)("y", 0.3, cutpoints, observed=[0, 3] * 10)
        result = pm.sample_prior_predictive(1000, random_seed=1)
    drawn = np.sort(np.asarray(result.prior["cutpoints"])[0], axis=-1)
    exact = np.diff(LINKS[kind].cdf(drawn - 0.3), prepend=0, append=1)
    assert_allclose(np.asarray(result.prior["y_probs"])[0], exact, atol=1e-12)
    draws = np.asarray(result.prior_predictive["y"])[0]
    errors = (draws[..., None] == np.arange(4)).mean(axis=1) - exact
    assert (np.abs(errors.mean(axis=0)) < 4.5 * stats.sem(errors)).all()

    crossed = np.array([-1.0, 2.0, 0.4])
    assert model.compile_logp()({"cutpoints": crossed}) == -np.inf
    for score in (pm.logp, pm.logcdf):
        assert score(y, 0).eval({cutpoints: crossed}).max() == -np.inf


@pytest.mark.parametrize(
    ("kind", "options", "rest"),
    [
        ("Binomial", {"p": 0.3}, 3 * np.log(0.3) + 4.5 * np.log(0.7)),
        ("BetaBinomial", {"alpha": 2, "beta": 1}, special.betaln(5, 5.5) - special.betaln(2, 1)),
    ],
)
def test_a_number_of_trials_may_have_a_continuous_prior(kind, options, rest):
    with pm.Model() as model:
        getattr(pm, kind)("k", n=pm.Uniform("n", 1, 21), observed=3, **options)
    exact = np.log(special.binom(7.5, 3) / 20) + rest
    assert_allclose(model.target().log_density([7.5]), exact)
    assert model.target().log_density([2.5]) == -np.inf
    with pytest.raises(ValueError, match="n is a fraction"):
        pm.sample_prior_predictive(5, model=model, random_seed=1)
