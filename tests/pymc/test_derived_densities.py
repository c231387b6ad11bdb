"""`pm.logp` and its kin, of random variables and of expressions of them."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import priory
import priory.pymc as pm
import priory.pytensor.tensor as pt
from priory.pymc.logprob import conditional_logp
from priory.pymc.logprob.utils import ParameterValueError
from priory.pytensor import scan
from tests.pymc.against_density import check_draws


def normal(**options):
    return pm.Normal.dist(0.3, 0.6, **options)


def positive(**options):
    return pm.Gamma.dist(4, 3, **options)


def share():
    return pm.Beta.dist(3, 4)


def count(**options):
    return pm.Poisson.dist(3, **options)


def function_of(function, draw):
    return function(draw())


def logit_by_hand():
    p = share()
    return np.log(p / (1 - p))


def stretched_on_one_side():
    x = normal(size=2)
    return np.where([True, False], x, 3 * x)


FUNCTIONS_OF = {
    normal: "exp expm1 sinh arcsinh tanh arctan abs cosh floor ceil round negative",
    positive: "log log1p sqrt square reciprocal log10 exp2",
    share: "arcsin arccos arctanh",
}
SPECIAL_OF = {normal: "expit log_expit erf erfc ndtr", share: "logit ndtri erfcinv"}
EXPRESSIONS = {
    name: partial(function_of, getattr(module, name), draw)
    for module, table in ((np, FUNCTIONS_OF), (special, SPECIAL_OF))
    for draw, names in table.items()
    for name in names.split()
} | {
    "affine": lambda: (1 - positive(size=2) * [2, -3]) / -4 + 5,
    "arccosh": lambda: np.arccosh(1 + positive()),
    "logistic": lambda: 1 / (1 + np.exp(-normal())),
    "odds": logit_by_hand,
    "erfinv": lambda: pt.erfinv(2 * share() - 1),
    "log1mexp": lambda: pt.log1mexp(-positive()),
    "round away": lambda: pt.round(3 * normal(), "half_away_from_zero"),
    "quotient": lambda: np.arctan(-2 / normal()),
    "root": lambda: positive() ** -0.7,
    "cube": lambda: (positive() - 0.1) ** 3,
    "inverse square": lambda: np.log(normal() ** -2),
    "clip": lambda: np.clip(2 * normal(), 0, 1),
    "count": lambda: 3 - 2 * count(),
    "size of a count": lambda: abs(count() - 2),
    "clipped count": lambda: np.minimum(-count(), -2),
    "comparisons": lambda: np.stack([count() < 2, count() <= 2, count() > 2, count() >= 2]),
    "stack": lambda: np.exp(np.stack([normal(size=2), -positive(size=2)]).T),
    "concatenate": lambda: np.concatenate([normal(size=1), positive(size=2)])[[2, 0]],
    "switch": stretched_on_one_side,
    "max": lambda: pm.Normal.dist([[0, 1, 2], [0, 0, 0]]).max(axis=1),
    "min": lambda: positive(size=(2, 2)).min(),
    "least count": lambda: count(size=3).min(),
}


@pytest.mark.parametrize("name", EXPRESSIONS)
def test_a_derived_density_and_cdf_are_those_of_the_draws(name):
    rv = pm.CustomDist.dist(dist=lambda size: EXPRESSIONS[name]())
    check_draws(rv, 2000, atoms=[0, 1] if name == "clip" else ())
    expression = EXPRESSIONS[name]()
    draws = pm.draw(expression, 2000, random_seed=1).astype(float)
    points = np.quantile(draws, [0.1, 0.5, 0.9], axis=0, method="lower")
    below, above = (np.exp(f(expression, points).eval()) for f in (pm.logcdf, pm.logccdf))
    assert_allclose(below, (draws <= points[:, None]).mean(axis=1), atol=4.5 * 0.5 / 2000**0.5)
    assert_allclose(below + above, 1)
    if not rv.is_discrete and name != "clip":
        ahead, behind = (np.exp(pm.logcdf(expression, points + h).eval()) for h in (1e-6, -1e-6))
        assert_allclose(np.exp(pm.logp(expression, points).eval()), (ahead - behind) / 2e-6, 1e-5)


@pytest.mark.parametrize("name", ["exp", "arccos", "affine", "quotient", "root", "stack"])
def test_a_derived_quantile_inverts_the_cdf(name):
    expression = EXPRESSIONS[name]()
    for level in (0.01, 0.4, 0.9):
        assert_allclose(pm.logcdf(expression, pm.icdf(expression, level)).eval(), np.log(level))


@pytest.mark.parametrize("name", ["floor", "ceil", "round"])
def test_a_rounded_quantile(name):
    expression = getattr(np, name)(pm.Normal.dist(0, 3))
    levels = np.array([0.01, 0.4, 0.9])
    if name == "ceil":
        with pytest.raises(pm.UnsupportedError, match="falling"):
            pm.icdf(expression, levels)
    else:
        expected = getattr(np, name)(stats.norm.ppf(levels, 0, 3))
        assert_allclose(pm.icdf(expression, levels).eval(), expected)


def test_values_that_a_function_cannot_give():
    assert_allclose(pm.logp(np.exp(normal()), [-1, 0]).eval(), -np.inf)
    assert_allclose(pm.logcdf(np.tanh(normal()), [-2, 2]).eval(), [-np.inf, 0])
    assert_allclose(pm.logp(2 * count(), [3, 4]).eval(), [-np.inf, stats.poisson.logpmf(2, 3)])


def test_sums_and_vectors():
    x = np.array([[0.2, 1.5], [1.0, 0.3], [0.4, 2.0]])
    steps = np.diff(x, axis=0, prepend=0)
    walk = normal(size=(3, 2)).cumsum(axis=0)
    assert_allclose(pm.logp(walk, x).eval(), stats.norm.logpdf(steps, 0.3, 0.6))
    cov = [[1, 0.5], [0.5, 2]]
    expected = stats.multivariate_normal.logpdf(np.log(x / 2), cov=cov) - np.log(x).sum(axis=1)
    assert_allclose(pm.logp(2 * np.exp(pm.MvNormal.dist([0, 0], cov)), x).eval(), expected)
    rows = np.stack([pm.MvNormal.dist([i, i], cov) for i in range(3)])
    expected = stats.multivariate_normal.logpdf(x - np.c_[:3], cov=cov)
    assert_allclose(pm.logp(rows, x).eval(), expected)


def autoregression(first, rho, sigma, size):
    def step(older, old, rho, sigma):
        return rho[0] * old + rho[1] * older + pm.Normal.dist(0, sigma)

    taps = {"initial": first, "taps": [-2, -1]}
    return scan(step, outputs_info=[taps], non_sequences=[rho, sigma], n_steps=size[0])[0]


def test_a_scan_that_draws_in_its_step():
    y = np.random.default_rng(0).normal(size=20)
    with pm.Model() as model:
        rho, sigma = pm.Normal("rho", [0.5, 0.2], 1e-3), pm.HalfNormal("sigma")
        path = pm.CustomDist("y", [3.0, 4], rho, sigma, dist=autoregression, observed=y)
    lagged = np.r_[3, 4, y]
    expected = stats.norm.logpdf(y, 0.5 * lagged[1:-1] + 0.2 * lagged[:-2], 0.7).sum()
    expected += 2 * stats.norm.logpdf(0, 0, 1e-3) + stats.halfnorm.logpdf(0.7)
    assert model.target().log_density([0.5, 0.2, 0.7]) == pytest.approx(expected)
    assert priory.check_gradient(model.target(), [0.5, 0.2, 0.7]) < 1e-5
    draws, rhos, sigmas = pm.draw([path, rho, sigma], 200, random_seed=0)
    noise = draws[:, 2:] - rhos[:, :1] * draws[:, 1:-1] - rhos[:, 1:] * draws[:, :-2]
    assert stats.kstest((noise / sigmas[:, None]).ravel(), "norm").pvalue > 1e-4


def test_a_scan_of_counts_and_a_function_of_a_scan():
    counts, _ = scan(lambda n: pm.Binomial.dist(n, 0.5), outputs_info=np.int64(9), n_steps=3)
    assert_allclose(
        pm.logp(counts, [5, 2, 2]).eval(), stats.binom.logpmf([5, 2, 2], [9, 5, 2], 0.5)
    )
    x = np.array([2, 1, 3.0])
    expected = stats.norm.logpdf(np.diff(np.log(x), prepend=0)) - np.log(x)
    assert_allclose(pm.logp(np.exp(walk_from(0.0)), x).eval(), expected)


def walk_from(start):
    return scan(lambda x: x + pm.Normal.dist(), outputs_info=start, n_steps=3)[0]


def two_outputs():
    def step():
        x = normal()
        return x, 2 * x

    return np.stack(scan(step, n_steps=3)[0])


def test_a_value_and_a_parameter_may_be_given_later():
    mu, x = pt.vector("mu"), pt.vector("x")
    found = pm.logp(np.exp(pm.Normal.dist(mu)), x).eval({mu: [0, 1], x: [1, 2]})
    assert_allclose(found, stats.lognorm.logpdf([1, 2], 1, scale=np.exp([0, 1])))


def twice(function, **options):
    x = normal(**options)
    return function(x, x)


NOT_DERIVED = {
    "two draws": lambda: normal() + normal(),
    "one draw twice": lambda: twice(lambda a, b: a + np.exp(b)),
    "shared by parts": lambda: twice(lambda a, b: np.stack([a, 2 * b])),
    "shared by a switch": lambda: twice(lambda a, b: np.where([True, False], a, b[::-1]), size=2),
    "broadcast": lambda: normal() + np.arange(3),
    "taken twice": lambda: normal(size=2)[[0, 0]],
    "periodic": lambda: np.sin(normal()),
    "scaled atoms": lambda: 2 * np.maximum(normal(), 0),
    "scaled hurdle": lambda: 2 * pm.HurdleLogNormal.dist(0.5),
    "fractional count": lambda: count() / 2,
    "random condition": lambda: np.where(count() > 1, normal(), positive()),
    "part of a walk": lambda: normal(size=3).cumsum()[1:],
    "size of a walk": lambda: abs(normal(size=3).cumsum()),
    "dependent parts": lambda: twice(lambda a, b: np.stack([a, pm.Normal.dist(b)])),
    "a scan's random start": lambda: walk_from(normal()),
    "outputs of one scan": two_outputs,
    "scaled simplex": lambda: 2 * pm.Dirichlet.dist([1, 2]),
    "no draw": lambda: pm.math.exp(1.0),
}


@pytest.mark.parametrize("name", NOT_DERIVED)
def test_what_cannot_be_derived_is_refused(name):
    with pytest.raises(pm.UnsupportedError, match="deriving the density"):
        pm.logp(NOT_DERIVED[name](), 1)


def test_a_derived_density_is_given_a_models_variables_and_follows_its_data():
    with pm.Model() as model:
        x, y = pm.Data("x", [1.0, 2]), pm.Data("y", [1.0, 2])
        b, k = pm.Flat("b"), pm.Flat("k")
        time = np.exp(b * x) * pm.Exponential.dist(1, shape=x.shape) ** (1 / k)
        pm.Potential("p", pm.logp(time, y))
        pm.set_data({"x": [0.0, 1, 2], "y": [3.0, 2, 1]})
    expected = stats.weibull_min.logpdf([3, 2, 1], 1.5, scale=np.exp([0, 0.4, 0.8])).sum()
    assert model.target().log_density([0.4, 1.5]) == pytest.approx(expected)
    assert priory.check_gradient(model.target(), [0.4, 1.5]) < 1e-6


def test_an_index_that_is_a_parameter():
    which = pt.iscalar("which")
    log_density = pm.logp(np.stack([normal(), positive()])[which], 2)
    expected = stats.norm.logpdf(2, 0.3, 0.6), stats.gamma.logpdf(2, 4, scale=1 / 3)
    assert_allclose([log_density.eval({which: i}) for i in (0, -1)], expected)


def test_a_models_variables_are_scored_too():
    with pm.Model():
        x = pm.HalfNormal("x", 2)
        y, z = pm.Normal("y", x), pm.Deterministic("z", x + 1)
    assert pm.logp(z, 2).eval() == pytest.approx(stats.halfnorm.logpdf(1, scale=2))
    terms = conditional_logp({x: 1.0, y: 3.0})
    assert terms[1.0].eval() == pytest.approx(stats.halfnorm.logpdf(1, scale=2))
    assert terms[3.0].eval() == pytest.approx(stats.norm.logpdf(2))


def test_values_and_parameters_are_checked():
    assert pm.logp(normal(size=(2, 3)), 0).eval().shape == (2, 3)
    assert np.isnan(pm.logp(normal(), [0, np.nan]).eval()).tolist() == [False, True]
    with pytest.warns(UserWarning, match="fractions"):
        assert pm.logp(count(), 2.5).eval() == pytest.approx(stats.poisson.logpmf(2, 3))
    for function in (pm.logp, pm.logcdf, pm.logccdf, pm.icdf):
        with pytest.raises(ParameterValueError, match="Normal"):
            function(2 * pm.Normal.dist(0, -1), 0.5)
    with pytest.raises(TypeError, match="must be a random variable"):
        pm.logp(pm.Normal, 0)
    with pytest.raises(ValueError, match="one event"):
        pm.logp(pm.Dirichlet.dist([1, 1]), 0.5)
