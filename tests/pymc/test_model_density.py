"""A model's log density, its mode and its curvature, against closed forms."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import priory
import priory.pymc as pm
import priory.pytensor.tensor as pt
from priory.pymc.blocking import DictToArrayBijection
from priory.pymc.initial_point import make_initial_point_fn
from priory.pymc.model.transform.conditioning import remove_value_transforms

Y = np.array([0.4, 1.9, 1.1, 2.6])
SCHOOL_MEANS = np.array([28.0, 8, -3, 7, -1, 1, 18, 12])
SCHOOL_ERRORS = np.array([15.0, 10, 16, 11, 9, 11, 10, 18])
short_run = pytest.mark.filterwarnings("ignore::priory.ConvergenceWarning")


def normal_model(unit=1.0):
    with pm.Model() as model:
        mu, sigma = pm.Flat("mu"), pm.HalfFlat("sigma", initval=unit)
        pm.Deterministic("variance", sigma**2)
        pm.Normal("y", mu, sigma, observed=pm.Data("seen", Y * unit))
    return model


def test_the_log_density_and_its_derivatives():
    model, mu, sigma = normal_model(), 0.7, 1.3
    point, gaps = {"mu": mu, "sigma_log__": np.log(sigma)}, (Y - mu) / sigma
    value = stats.norm(mu, sigma).logpdf(Y).sum()
    slopes = np.array([gaps.sum() / sigma, gaps @ gaps - 4 + 1])
    mixed = 2 * gaps.sum() / sigma
    curvature = np.array([[4 / sigma**2, mixed], [mixed, 2 * gaps @ gaps]])
    assert_allclose(model.compile_logp(jacobian=False)(point), value)
    assert_allclose(model.compile_logp().f(*point.values()), value + np.log(sigma))
    assert_allclose(model.compile_dlogp([model.sigma, model.mu])(point), slopes[::-1])
    assert_allclose(model.compile_d2logp()(point), curvature)
    assert_allclose(pm.find_hessian(point, [model.mu], model, False), -curvature[:1, :1])
    assert_allclose(pm.guess_scaling(point, model=model), np.diag(curvature))
    assert_allclose(model.logp().eval(point), value + np.log(sigma))
    assert_allclose(model.compile_fn(model.dlogp())(point), slopes)
    assert_allclose(pm.compile_fn(model.d2logp(), model=model)(point), curvature)
    assert_allclose(pt.grad(model.logp(), model.value_vars[0]).eval(point), slopes[0])
    (variance,) = model.replace_rvs_by_values([model.variance])
    assert_allclose(model.compile_fn(variance, point_fn=False)(np.log(3)), 9)

    function = model.logp_dlogp_function(tempered=True)
    function.set_weights(np.array([0.25]))
    found = function(DictToArrayBijection.map(point))
    assert_allclose(found[0], value / 4 + np.log(sigma))
    assert_allclose(found[1], (slopes - [0, 1]) / 4 + [0, 1])
    function = model.logp_dlogp_function([model.mu])
    assert_allclose(function(np.array([mu]), extra_vars=point)[1], slopes[:1])

    function = model.compile_logp(model.y)
    assert_allclose(function(point), value)
    model.set_data("seen", [5.0])
    assert_allclose(function(point), stats.norm(mu, sigma).logpdf(5))


def test_the_hessian_where_an_operation_has_no_second_derivative():
    with pm.Model() as model:
        pm.Potential("tail", pm.logcdf(pm.Gamma.dist(pm.Flat("shape"), 1), 2.0))
    logs = stats.gamma([2.999, 3, 3.001]).logcdf(2)
    assert_allclose(pm.find_hessian({"shape": 3}, model=model), [-np.diff(logs, 2) / 1e-6], 1e-5)


def test_a_point_is_checked():
    with pm.Model() as model:
        pm.HalfNormal("s")
        count = pm.Poisson("n", 3)
    function = model.compile_logp()
    for error, message, call in [
        (KeyError, "no 's_log__'", lambda: function({"s": 1, "n": 1})),
        (
            ValueError,
            r"shape \(\), and is given \(2,\)",
            lambda: function({"s_log__": Y[:2], "n": 1}),
        ),
        (TypeError, "'n' is discrete", lambda: function({"s_log__": 0, "n": 1.5})),
        (ValueError, "'n' is discrete", lambda: model.dlogp(count)),
        (KeyError, r"has \['s'\]", lambda: model.check_start_vals({"s": 1})),
        (pm.SamplingError, "'n': -inf", lambda: model.check_start_vals({"s_log__": 0, "n": -1})),
    ]:
        with pytest.raises(error, match=message):
            call()
    assert pm.Point({count: 1, "other": 2}, filter_model_vars=True, model=model) == {"n": 1}


def test_initial_values_on_either_scale():
    with pm.Model() as model:
        top = pm.HalfNormal("top", initval=4)
        pm.Uniform("x", 0, top)
    assert_allclose(list(model.initial_point().values()), [np.log(4), 0], atol=1e-12)
    model.set_initval(top, 2)
    model.rvs_to_initial_values[model.x] = 0.5
    assert_allclose(list(model.initial_point().values()), [np.log(2), special.logit(0.25)])
    given = {"top_log__": np.log(10), model.value_vars[1]: special.logit(0.3)}
    start = make_initial_point_fn(model=model, overrides=given, return_transformed=False)
    assert_allclose(list(start(0).values()), [10, 3])
    start = make_initial_point_fn(model=model, jitter_rvs={top})
    assert 0 < abs(start(0)["top_log__"] - np.log(2)) < 1
    with pytest.raises(ValueError, match="'x_log__', which is no free variable"):
        pm.find_MAP({"x_log__": 0}, model=model)


def test_debug_names_the_fault(capsys):
    with pm.Model() as model:
        scale = pm.Normal("scale", initval=-1)
        pm.Normal("y", 0, scale, observed=Y)
        pm.Uniform("z", 0, scale + 3, observed=Y)
        pm.Potential("root", pm.math.sqrt(scale))
    model.debug()
    text = capsys.readouterr().out
    assert "1: -1.0, from scale\nThese break the constraints" in text
    assert "value = 2.6 -> logp = -inf at [3]" in text
    assert "potential root is not finite" in text
    model.debug({"scale": 0.0}, "random")
    assert "The variable y" in capsys.readouterr().out
    model.debug({"scale": -0.1}, "dlogp")
    assert "value = -0.1 -> dlogp = nan" in capsys.readouterr().out
    for fn in ("logp", "dlogp", "random"):
        model.debug({"scale": 1.0}, fn)
        assert capsys.readouterr().out.endswith("No problems found\n")


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"method": "Powell"},
        {"start": "trust-exact"},
        {"method": "BFGS", "use_grad": False},
        {"method": "basinhopping", "niter": 2},
        {"initvals": {"sigma_log__": 2}, "jitter": True, "random_seed": 1, "tol": 1e-12},
    ],
    ids=str,
)
def test_the_mode_of_a_normal_model(options):
    mode, raw = pm.find_MAP(model=normal_model(), return_raw=True, **options)
    assert list(mode) == ["mu", "sigma_log__", "sigma", "variance"]
    assert_allclose(list(mode.values()), [Y.mean(), np.log(Y.std()), Y.std(), Y.var()], rtol=1e-3)
    assert_allclose(raw.fun, -stats.norm(Y.mean(), Y.std()).logpdf(Y).sum(), rtol=1e-6)
    assert raw.success


def test_the_options_of_find_map():
    model = normal_model()
    mode = pm.find_MAP({"mu": 1}, [model.variance], include_transformed=False, model=model)
    assert mode == pytest.approx({"mu": 1, "sigma": 0.9670, "variance": 0.935}, rel=1e-3)
    for method in ("L-BFGS-B", "Nelder-Mead"):
        with pytest.warns(priory.ConvergenceWarning, match="did not converge"):
            pm.find_MAP({"mu": 1e6}, method=method, maxeval=3, model=model)
    with pytest.raises(TypeError, match="maxitre"):
        pm.find_MAP(model=model, maxitre=3)
    with pytest.raises(ValueError, match="both start and initvals"):
        pm.find_MAP({}, initvals={}, model=model)


def test_the_mode_as_a_result():
    pytest.importorskip("arviz")
    result = pm.find_MAP(model=normal_model(), return_inferencedata=True, compute_hessian=True)
    assert_allclose(result.posterior["variance"], [[Y.var()]], rtol=1e-5)
    assert list(result.fit["rows"].values) == ["mu", "sigma_log__"]
    assert_allclose(result.fit["covariance_matrix"], np.diag([Y.var() / 4, 1 / 8]), atol=1e-5)
    assert result.optimizer_result["success"]


def test_discrete_unknowns_stay_unless_they_are_named():
    counts = np.array([9, 11, 10, 9, 11, 10, 10, 2, 1, 3])
    with pm.Model():
        change = pm.DiscreteUniform("change", 1, 9, initval=3)
        rates = pm.HalfFlat("rates", shape=2)
        pm.Poisson("y", pm.math.switch(np.arange(10) < change, *rates), observed=counts)
        held, moved = pm.find_MAP(), pm.find_MAP(vars=[change, rates])
    assert (held["change"], moved["change"]) == (3, 7)
    assert_allclose(held["rates"], [10, counts[3:].mean()], rtol=1e-5)
    assert_allclose(moved["rates"], [10, 2], rtol=1e-5)


@short_run
def test_sampling_starts_from_the_mode_even_on_a_bound():
    with normal_model() as model:
        share = pm.Uniform("share", 5, 6)
        pm.Potential("push", -30 * share)
        pm.Dirichlet("w", [2, 3, 4])
        mode = pm.find_MAP()
        trace = pm.sample(20, chains=1, initvals=mode, random_seed=0, progressbar=False)
    assert_allclose(model._start(mode), [Y.mean(), Y.std(), 5, 1 / 6, 2 / 6, 3 / 6], rtol=1e-4)
    assert trace["variance"].shape == (20,)


def schools(is_centred, prior=lambda: pm.HalfCauchy("tau", 5), unit=1.0):
    with pm.Model() as model:
        mu, tau = pm.Normal("mu", 0, 5 * unit), prior()
        if is_centred:
            effects = pm.Normal("effects", mu, tau, shape=8)
        else:
            effects = mu + tau * pm.Normal("offsets", shape=8)
        pm.Normal("y", effects, SCHOOL_ERRORS * unit, observed=SCHOOL_MEANS * unit)
    return model


@pytest.mark.parametrize("unit", [1e-4, 1, 1e4])
@pytest.mark.parametrize("method", ["L-BFGS-B", "CG"])
def test_a_centred_hierarchy_has_no_maximum(method, unit):
    model = schools(True, lambda: pm.HalfCauchy("tau", 5 * unit), unit)
    with pytest.warns(priory.ConvergenceWarning, match="no maximum.*'tau'"):
        pm.find_MAP(model=model, method=method)


def test_a_small_scale_or_a_mode_on_a_bound_gives_no_warning():
    assert_allclose(pm.find_MAP(model=normal_model(1e-12))["sigma"], Y.std() * 1e-12, rtol=1e-4)
    assert 0 < pm.find_MAP(model=schools(False, lambda: pm.Exponential("tau", 1)))["tau"] < 1e-3
    assert pm.find_MAP(model=schools(True, lambda: pm.InverseGamma("tau", 3, 5)))["tau"] > 0.1


def test_kinks_at_the_mode_of_a_small_scale_give_no_warning():
    rng = np.random.default_rng(6)
    x = rng.normal(size=(60, 6))
    y = 1e-5 * (x[:, 0] + rng.normal(size=60))
    with pm.Model():
        slopes = pm.Laplace("slopes", 0, 1e-6, shape=6)
        pm.Laplace("y", x @ slopes, pm.HalfFlat("b"), observed=y)
        mode = pm.find_MAP()
    assert_allclose(mode["b"], abs(y - x @ mode["slopes"]).mean(), rtol=1e-2)


def test_the_curvature_on_a_variables_own_scale():
    with pm.Model() as model:
        p = pm.Uniform("p", 0, 1)
        pm.Binomial("water", 9, p, observed=6)
        mode = pm.find_MAP()
    exact = 6 / (2 / 3) ** 2 + 3 / (1 / 3) ** 2
    assert_allclose(pm.find_hessian(mode, model=remove_value_transforms(model)), [[exact]], 1e-5)
    value = model.rvs_to_values[p]
    with pytest.warns(priory.PrioryWarning, match="remove_value_transforms"):
        value.tag.transform = None
    model.rvs_to_transforms[p] = None
    value.name = "p"
    assert_allclose(pm.find_hessian(mode, [p], model), [[exact]], 1e-5)
    with pytest.raises(pm.UnsupportedError, match="change_value_transforms"):
        model.rvs_to_transforms[p] = pm.distributions.transforms.log


@pytest.mark.parametrize(
    ("name", "ends", "guess", "fixed", "frozen"),
    [
        ("Gamma", (0.1, 0.4), {"alpha": 1, "beta": 10}, {}, lambda a, b: stats.gamma(a, 0, 1 / b)),
        ("Normal", (155, 180), {"mu": 170, "sigma": 3}, {}, stats.norm),
        ("Beta", (0.1, 0.5), {"alpha": 2, "beta": 2}, {}, stats.beta),
        (
            "InverseGamma",
            (1, 50),
            {"alpha": 2, "beta": 5},
            {},
            lambda a, b: stats.invgamma(a, 0, b),
        ),
        ("StudentT", (0, 4), {"mu": 5, "sigma": 2}, {"nu": 7}, lambda m, s, nu: stats.t(nu, m, s)),
    ],
)
def test_a_constrained_prior_has_the_tails_asked_for(name, ends, guess, fixed, frozen):
    found = pm.find_constrained_prior(getattr(pm, name), *ends, guess, 0.9, fixed)
    assert_allclose(frozen(*found.values()).cdf(ends), [0.05, 0.95], atol=1e-5)


def test_a_constrained_prior_of_one_parameter_or_none():
    found = pm.find_constrained_prior(pm.Exponential, 0, 2, {"lam": 1}, 0.9)
    assert_allclose(found["lam"], np.log(10) / 2, rtol=1e-5)
    with pytest.raises(ValueError, match="another init_guess"):
        pm.find_constrained_prior(pm.Normal, 0, 1, {"mu": 1}, fixed_params={"sigma": 10})
