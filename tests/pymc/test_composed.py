"""Mixtures, censoring and truncation, against SciPy, quadrature and their own densities."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, special, stats

import priory
import priory.pymc as pm
from priory._graph.node import in_order
from priory._graph.ops import elementwise as el
from priory.pymc.distributions.mixture import MixtureTransformWarning
from priory.pymc.exceptions import TruncationError
from tests.pymc.against_density import check_draws, check_ratios

W = [0.3, 0.7]


def two_normals(mu=(-2, 1.0)):
    return pm.NormalMixture.dist(W, list(mu), [0.5, 2])


# Each is a distribution and its atoms.
SCALARS = {
    "kinds": lambda: (pm.Mixture.dist(W, [pm.Normal.dist([-1, 4]), pm.Gamma.dist(3, 1)]), ()),
    "batch": lambda: (pm.Mixture.dist([W, W[::-1]], pm.Gamma.dist([2, 9], [[1], [3]])), ()),
    "nested": lambda: (pm.Mixture.dist(W, [two_normals(), pm.Laplace.dist(5, 1)]), ()),
    "nested batch": lambda: (pm.Mixture.dist(W, two_normals([[0, 3], [-6, 9]])), ()),
    "counts": lambda: (pm.Mixture.dist(W, [pm.Poisson.dist(9), pm.Binomial.dist(4, 0.5)]), ()),
    "apart": lambda: (pm.Mixture.dist(W, pm.DiscreteUniform.dist([0, 8], [1, 9])), ()),
    "zi poisson": lambda: (pm.ZeroInflatedPoisson.dist([0.2, 0.9], 2.5), ()),
    "zi binomial": lambda: (pm.ZeroInflatedBinomial.dist(0.6, 7, 0.3), ()),
    "zi negative": lambda: (pm.ZeroInflatedNegativeBinomial.dist(0.6, p=0.3, n=2), ()),
    "hurdle poisson": lambda: (pm.HurdlePoisson.dist(0.6, [1e-4, 0.05, 4]), ()),
    "hurdle negative": lambda: (pm.HurdleNegativeBinomial.dist(0.6, 3, [0.01, 2]), ()),
    "hurdle gamma": lambda: (pm.HurdleGamma.dist(0.6, mu=2, sigma=1), [0]),
    "hurdle lognormal": lambda: (pm.HurdleLogNormal.dist(0.3, 1, tau=4), [0]),
    "censored": lambda: (pm.Censored.dist(pm.Normal.dist(), [-1, -np.inf], 0.5), [-1, 0.5]),
    "censored count": lambda: (pm.Censored.dist(pm.Poisson.dist(4), 2, 6), ()),
    "censored mixture": lambda: (pm.Censored.dist(two_normals(), None, 2), [2]),
    "truncated": lambda: (pm.Truncated.dist(pm.Gamma.dist(3, 1), [1, 9], [np.inf, 10]), ()),
    "upper tail": lambda: (pm.Truncated.dist(pm.Gamma.dist(3, [1, 2]), lower=900), ()),
    "lower tail": lambda: (pm.Truncated.dist(pm.Logistic.dist(), upper=-900), ()),
    "narrow": lambda: (pm.Truncated.dist(pm.Cauchy.dist(0, 1), 3, 3.01), ()),
    "count's tail": lambda: (pm.Truncated.dist(pm.Poisson.dist(30), [0, 199.5], [3, 300]), ()),
    "by quantile": lambda: (pm.Truncated.dist(pm.Geometric.dist(0.2), 20), ()),
    "truncated mixture": lambda: (pm.Truncated.dist(two_normals(), 8), ()),
}


@pytest.mark.parametrize("name", SCALARS)
def test_draws_follow_the_density_and_the_cdf(name):
    rv, atoms = SCALARS[name]()
    check_draws(rv, 3000, atoms=atoms)
    draws = pm.draw(rv, 3000, random_seed=1)
    points = np.quantile(draws, [0, 0.1, 0.5, 0.9, 1], axis=0, method="lower")
    below, above = (np.exp(f(rv, points).eval()) for f in (pm.logcdf, pm.logccdf))
    assert_allclose(below, (draws <= points[:, None]).mean(axis=1), atol=4.5 * 0.5 / 3000**0.5)
    assert_allclose(below + above, 1, rtol=1e-9)
    start = rv.whole_distribution().support_point().eval()
    assert np.isfinite(pm.logp(rv, start).eval()).all()


@pytest.mark.parametrize("is_list", [False, True])
def test_a_mixture_of_vectors(is_list):
    means, cov = np.array([[0, 1.0], [3, -1]]), np.array([[1, 0.5], [0.5, 2]])

    def mixed(w, means):
        parts = [pm.MvNormal.dist(mu, cov) for mu in means]
        return pm.Mixture.dist(w, parts if is_list else pm.MvNormal.dist(means, cov), size=3)

    x = np.random.default_rng(0).normal(size=(3, 2))
    each = [stats.multivariate_normal.logpdf(x, mu, cov) for mu in means]
    assert_allclose(pm.logp(mixed(W, means), x).eval(), special.logsumexp(each, 0, np.c_[W]))
    check_ratios(mixed(W, means), mixed([0.4, 0.6], means), mixed(W, means + 0.2), count=3000)


def test_a_component_that_excludes_a_row_spoils_nothing():
    y = np.array([-1, 0.5, 3.0])
    with pm.Model() as model:
        mu, w = pm.Flat("mu"), pm.Flat("w")
        parts = [pm.LogNormal.dist(mu), pm.Uniform.dist(mu, 1), pm.Normal.dist(mu)]
        pm.Mixture("y", [w, w, 1 - 2 * w], parts, observed=y)
    density = 0.3 * stats.lognorm.pdf(y, 1, scale=np.exp(0.2)) + 0.4 * stats.norm.pdf(y, 0.2)
    density += 0.3 * stats.uniform.pdf(y, 0.2, 0.8)
    assert model.target().log_density([0.2, 0.3]) == pytest.approx(np.log(density).sum())
    assert priory.check_gradient(model.target(), [0.2, 0.3]) < 1e-6


def test_a_mixture_has_the_transform_that_its_components_share():
    with pm.Model():
        found = [
            pm.Mixture("a", W, [pm.Gamma.dist(2, 1), pm.HalfNormal.dist()]),
            pm.Mixture("b", W, pm.Beta.dist([1, 2], 3)),
            pm.Mixture("c", W, pm.Dirichlet.dist([[1, 2, 3], [3, 2, 1]])),
            pm.Mixture("d", W, [pm.Uniform.dist(0, 2), pm.TruncatedNormal.dist(lower=0, upper=2)]),
            pm.Mixture("e", W, [pm.Normal.dist(), pm.Cauchy.dist(0, 1)]),
        ]
        with pytest.warns(MixtureTransformWarning, match="'f'"):
            found.append(pm.Mixture("f", W, [pm.Uniform.dist(0, 1), pm.Uniform.dist(0, 2)]))
    names = "a_log__ b_logodds__ c_simplex__ d_interval__ e f"
    assert [x.value_name for x in found] == names.split()


@pytest.mark.parametrize("n_rows", [6, 60])
def test_censored_and_truncated_rows_far_in_the_tails(n_rows):
    x = np.linspace(-1, 1, n_rows)
    lower, upper = np.resize([-np.inf, -70, 50], n_rows), np.resize([60, 1, np.inf], n_rows)
    y = np.resize([60, -70, 51, 0.5, 0.3, 50], n_rows)
    with pm.Model() as model:
        b, top = pm.Flat("b"), pm.Flat("top")
        pm.Censored("c", pm.Normal.dist(b * x), lower, upper, observed=y)
        pm.Truncated("t", pm.Logistic.dist(b * x, 0.05), lower, upper, observed=y)
        pm.Truncated("r", pm.Exponential.dist(b), 2000, top, observed=2001)
    normal, logistic = stats.norm(0.7 * x), stats.logistic(0.7 * x, 0.05)
    censored = np.select([y == lower, y == upper], [normal.logcdf(y), normal.logsf(y)], np.nan)
    censored = np.where(np.isnan(censored), normal.logpdf(y), censored)
    kept = np.where(lower == 50, logistic.logsf(50), logistic.logcdf(upper))
    expected = (censored + logistic.logpdf(y) - kept).sum() + stats.truncexpon.logpdf(0.7, 2.1)
    assert model.target().log_density([0.7, 2003]) == pytest.approx(expected + np.log(0.7), 1e-12)
    assert priory.check_gradient(model.target(), [0.7, 2003]) < 1e-4


def test_the_gradients_of_counts():
    y = np.resize([0, 1, 6, 2, 0, 6, 4], 20)
    with pm.Model() as model:
        psi, mu, alpha = pm.Flat("psi"), pm.Flat("mu") * np.linspace(1, 2, 20), pm.Flat("alpha")
        pm.HurdlePoisson("a", psi, mu, observed=y)
        pm.HurdleNegativeBinomial("b", psi, mu, alpha, observed=y)
        pm.Censored("c", pm.NegativeBinomial.dist(mu, alpha), 0, 6, observed=y)
        pm.Truncated("d", pm.Poisson.dist(mu), 1, np.resize([7, np.inf], 20), observed=y + 1)
    for mu in (1e-3, 2, 300):
        assert priory.check_gradient(model.target(), [0.4, mu, 1.5]) < 1e-5


def test_the_cdf_runs_on_censored_rows_alone_and_they_follow_the_data():
    rng = np.random.default_rng(0)
    X, beta, group = rng.normal(size=(90, 2)), np.array([0.5, -1]), rng.integers(2, size=90)
    y = np.minimum(X @ beta + rng.normal(size=90), 1)
    with pm.Model() as model:
        data = pm.Data("X", X[:50]), pm.Data("group", group[:50]), pm.Data("y", y[:50])
        b = pm.Flat("b", shape=2)
        latent = pm.Normal.dist(data[0] @ b + b[data[1]])
        observed = pm.Censored("observed", latent, None, 1, observed=data[2])
        pm.set_data({"X": X, "group": group, "y": y})
    tails = [x for x in in_order([observed.log_prob().node]) if x.op is el.log_ndtr]
    assert [x.size for x in tails] == [np.sum(y == 1)]
    normal = stats.norm(X @ beta + beta[group])
    expected = np.where(y == 1, normal.logsf(1), normal.logpdf(y))
    for each in (model, pickle.loads(pickle.dumps(model))):
        assert each.target().log_density(beta) == pytest.approx(expected.sum())


def check_posterior(draws, grid, log_density):
    weights = np.exp(log_density - log_density.max())
    mean = np.average(grid, weights=weights)
    sd = np.sqrt(np.average((grid - mean) ** 2, weights=weights))
    error = sd / np.sqrt(draws.size / 8)  # NUTS keeps well over an eighth of so few dimensions
    assert abs(draws.mean() - mean) < 4 * error
    assert abs(draws.std() - sd) < 4 * error


def sampled():
    return pm.sample(2000, random_seed=0, progressbar=False, return_inferencedata=False)


def test_the_posterior_of_a_mixture_is_exact():
    y = np.r_[stats.expon.ppf(np.arange(1, 12) / 12), stats.norm.ppf(np.arange(1, 9) / 9, 2, 2)]
    with pm.Model():
        w, mu = pm.Beta("w", 2, 2), pm.Normal("mu", 1, 2)
        pm.Mixture("y", [w, 1 - w], [pm.Exponential.dist(1), pm.Normal.dist(mu, 2)], observed=y)
        trace = sampled()
    w, mu = np.meshgrid(np.linspace(0.002, 0.998, 150), np.linspace(-9, 11, 150))
    rows = w * stats.expon.pdf(y)[:, None, None] + (1 - w) * stats.norm.pdf(y[:, None, None], mu, 2)
    log_density = np.log(rows).sum(0) + stats.beta.logpdf(w, 2, 2) + stats.norm.logpdf(mu, 1, 2)
    check_posterior(trace["w"], w, log_density)
    check_posterior(trace["mu"], mu, log_density)


def test_the_posterior_of_a_censored_fit_is_exact():
    y = np.clip(stats.norm.ppf(np.arange(1, 25) / 25, 0.5, 1.5), -1, 1)
    with pm.Model():
        mu, sigma = pm.Normal("mu", 0, 2), pm.Truncated("sigma", pm.Gamma.dist(2, 1), upper=3)
        pm.Censored("y", pm.Normal.dist(mu, sigma), -1, 1, observed=y)
        trace = sampled()
    mu, sigma = np.meshgrid(np.linspace(-4, 5, 150), np.arange(0.01, 3, 0.02))
    normal = stats.norm(mu, sigma)
    log_density = normal.logpdf(y[abs(y) < 1, None, None]).sum(0) + stats.gamma.logpdf(sigma, 2)
    log_density += np.sum(y == -1) * normal.logcdf(-1) + np.sum(y == 1) * normal.logsf(1)
    log_density += stats.norm.logpdf(mu, 0, 2)
    check_posterior(trace["mu"], mu, log_density)
    check_posterior(trace["sigma"], sigma, log_density)


def test_an_unknown_between_random_bounds_keeps_its_prior():
    with pm.Model():
        low = pm.Uniform("low", -1, 2)
        pm.Truncated("x", pm.Exponential.dist(1), lower=low)
        trace = sampled()
    mean = integrate.quad(lambda low: (max(low, 0) + 1) / 3, -1, 2)[0]
    assert abs(trace["x"].mean() - mean) < 4 * trace["x"].std() / np.sqrt(trace["x"].size / 8)


def test_rejection_serves_where_there_is_no_cdf_and_gives_up_when_told():
    normal = pm.CustomDist.dist(random=lambda rng, size: rng.normal(size=size))
    draws = pm.draw(pm.Truncated.dist(normal, 2, shape=500), random_seed=0)
    assert stats.kstest(draws, stats.truncnorm(2, np.inf).cdf).pvalue > 1e-4
    with pytest.raises(TruncationError, match="in 3 steps"):
        pm.draw(pm.Truncated.dist(normal, 9, max_n_steps=3))
    with pytest.raises(TruncationError, match="no probability"):
        pm.draw(pm.Truncated.dist(pm.Gamma.dist(2, 1), upper=-1))


def test_a_components_shape_gives_way_to_that_of_the_whole():
    part = pm.Gamma.dist(2, 1, shape=3)
    assert pm.draw(pm.Censored.dist(part, 1, 2)).shape == (3,)
    assert pm.draw(pm.Truncated.dist(part, 1, 2, size=5)).shape == (5,)
    assert pm.draw(pm.Mixture.dist(W, [part, part], shape=(2, 4))).shape == (2, 4)


def normal(**options):
    return pm.Normal.dist(**options)


REFUSED = {
    "already registered": lambda: pm.Censored("x", pm.Normal("z"), 0, 1),
    "created via": lambda: pm.Mixture("x", W, [normal(), 3.0]),
    "all discrete or all": lambda: pm.Mixture("x", W, [normal(), pm.Poisson.dist(1)]),
    "over the 3 components": lambda: pm.Mixture("x", W, [normal()] * 3),
    "same support": lambda: pm.Mixture("x", W, [normal(), pm.Dirichlet.dist([1, 1])]),
    "both be None": lambda: pm.Truncated("x", normal()),
    "must be whole, got 2.5": lambda: pm.Censored("x", pm.Poisson.dist(1), 0, 2.5),
    "observed as 2": lambda: pm.Censored("x", normal(), 0, 1, observed=[1, 2]),
    "multivariate": lambda: pm.Truncated("x", pm.Dirichlet.dist([1, 1]), 0.1),
    "point masses": lambda: pm.Truncated("x", pm.HurdleLogNormal.dist(0.5), 0, 1),
    "use pm.Truncated": lambda: pm.Bound("x", normal(), lower=0),
    "Simulator": lambda: pm.Simulator("x", np.random.normal),
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_is_refused(message):
    with pm.Model(), pytest.raises((ValueError, pm.UnsupportedError), match=message):
        REFUSED[message]()
