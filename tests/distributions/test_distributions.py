"""Distributions against SciPy, transforms against differences, and posteriors that are known."""

import inspect
import pickle
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import priory
import priory.pymc as pm
from priory import reference
from priory._base import storage
from priory._distributions import continuous, transforms
from priory._distributions.mixture import Mixture
from priory._graph.interpret import interpret
from priory._graph.node import variable
from tests.helpers import may_warn


def half(distribution):
    return SimpleNamespace(
        logpdf=lambda x: distribution.logpdf(x) + np.log(2),
        cdf=lambda x: 2 * distribution.cdf(x) - 1,
    )


REAL, POSITIVE, UNIT, COUNTS = [-2.0, 0.3, 7.0], [0.01, 1.3, 9.0], [0.01, 0.5, 0.9], [0, 1, 7]
DISTRIBUTIONS = [
    ("Normal", {"mu": 1, "sigma": 2}, stats.norm(1, 2), REAL),
    ("Normal", {"mu": 1, "sd": 2}, stats.norm(1, 2), REAL),
    ("Normal", {"tau": 4}, stats.norm(0, 0.5), REAL),
    ("HalfNormal", {"sigma": 2}, stats.halfnorm(0, 2), POSITIVE),
    ("LogNormal", {"mu": 1, "tau": 4}, stats.lognorm(0.5, scale=np.e), POSITIVE),
    (
        "TruncatedNormal",
        {"mu": 1, "sigma": 2, "lower": -3, "upper": 8},
        stats.truncnorm(-2, 3.5, 1, 2),
        REAL,
    ),
    ("TruncatedNormal", {"mu": -50, "lower": -3}, stats.truncnorm(47, np.inf, -50), REAL),
    ("TruncatedNormal", {"sigma": 2, "upper": 8}, stats.truncnorm(-np.inf, 4, 0, 2), REAL),
    ("StudentT", {"nu": 3, "mu": 1, "lam": 4}, stats.t(3, 1, 0.5), REAL),
    ("HalfStudentT", {"nu": 3, "sigma": 2}, half(stats.t(3, 0, 2)), POSITIVE),
    ("Cauchy", {"alpha": 1, "beta": 2}, stats.cauchy(1, 2), REAL),
    ("HalfCauchy", {"beta": 2}, stats.halfcauchy(0, 2), POSITIVE),
    ("Laplace", {"mu": 1, "b": 2}, stats.laplace(1, 2), REAL),
    ("Exponential", {"lam": 2}, stats.expon(0, 0.5), POSITIVE),
    ("Exponential", {"scale": 2}, stats.expon(0, 2), POSITIVE),
    ("Gamma", {"alpha": 0.7, "beta": 2}, stats.gamma(0.7, 0, 0.5), POSITIVE),
    ("Gamma", {"mu": 6, "sigma": 2}, stats.gamma(9, 0, 2 / 3), POSITIVE),
    ("InverseGamma", {"alpha": 3, "beta": 2}, stats.invgamma(3, 0, 2), POSITIVE),
    ("InverseGamma", {"mu": 2, "sigma": 1}, stats.invgamma(6, 0, 10), POSITIVE),
    ("Beta", {"alpha": 0.5, "beta": 3}, stats.beta(0.5, 3), UNIT),
    ("Beta", {"mu": 0.2, "sigma": 0.1}, stats.beta(3, 12), UNIT),
    ("Beta", {"mu": 0.2, "nu": 15}, stats.beta(3, 12), UNIT),
    ("Uniform", {"lower": -3, "upper": 8}, stats.uniform(-3, 11), REAL),
    ("Bernoulli", {"p": 0.3}, stats.bernoulli(0.3), [0, 1, 1]),
    ("Bernoulli", {"logit_p": -1}, stats.bernoulli(special.expit(-1)), [True, False, True]),
    ("Binomial", {"n": 7, "p": 0.3}, stats.binom(7, 0.3), COUNTS),
    ("Binomial", {"n": 7, "logit_p": 1}, stats.binom(7, special.expit(1)), COUNTS),
    ("Poisson", {"mu": 2.5}, stats.poisson(2.5), COUNTS),
    ("NegativeBinomial", {"mu": 3, "alpha": 2}, stats.nbinom(2, 0.4), COUNTS),
    ("NegativeBinomial", {"mu": 3, "alpha": 1e13}, stats.poisson(3), COUNTS),
    ("NegativeBinomial", {"p": 0.4, "n": 2}, stats.nbinom(2, 0.4), COUNTS),
]


@pytest.mark.parametrize(("name", "parameters", "exact", "x"), DISTRIBUTIONS)
def test_a_distribution_matches_scipy(name, parameters, exact, x):
    kind = getattr(pm, name)
    expected = (exact.logpmf if kind.is_discrete else exact.logpdf)(np.array(x, float)).sum()
    free = {key: value for key, value in parameters.items() if (name, key) != ("Binomial", "n")}
    with pm.Model() as model:
        kind("x", **parameters | {key: pm.Flat(key, initval=free[key]) for key in free}, observed=x)
    assert model.target().log_density(list(free.values())) == pytest.approx(expected, rel=1e-11)
    assert priory.check_gradient(model.target(), list(free.values())) < 1e-5
    with pm.Model() as model:
        kind("x", **parameters, **({"observed": x} if kind.is_discrete else {"shape": 3}))
        draws = pm.sample_prior_predictive(3000, random_seed=0)["x"].ravel()
    if not kind.is_discrete:
        assert model.target().log_density(x) == pytest.approx(expected, rel=1e-11)
        assert priory.check_gradient(model.target(), x) < 1e-5
    points = np.quantile(draws, [0.1, 0.5, 0.9], method="lower")
    assert_allclose((draws[:, None] <= points).mean(axis=0), exact.cdf(points), atol=0.02)


@pytest.mark.parametrize(("name", "parameters", "exact", "x"), DISTRIBUTIONS)
def test_a_nameless_distribution_is_pointwise(name, parameters, exact, x):
    kind, x = getattr(pm, name), np.array([*x, -9, 9.5], float)
    distribution = kind.distribution_from(**parameters)
    expected = (exact.logpmf if kind.is_discrete else exact.logpdf)(x)
    if name == "HalfStudentT":
        expected[x < 0] = -np.inf
    assert_allclose(distribution.log_prob(x).eval(), expected, rtol=1e-11)
    assert np.isfinite(distribution.log_prob(distribution.support_point()).eval())
    assert distribution.batch_shape == distribution.event_shape == ()
    assert_allclose(np.exp(distribution.log_cdf(x).eval()), exact.cdf(x).clip(0), rtol=1e-9)


def test_a_signature_has_the_distributions_arguments():
    assert str(inspect.signature(pm.MvNormal)).startswith("(name, mu=0, cov=None, *, tau=None")


RNG = np.random.default_rng(0)
ROOTS = np.tril(RNG.uniform(0.2, 1, (2, 3, 3))) + np.eye(3)
COVARIANCES, MEANS = ROOTS @ ROOTS.mT, RNG.normal(size=(2, 3))
MATRICES = {"cov": COVARIANCES, "tau": np.linalg.inv(COVARIANCES), "chol": ROOTS}


@pytest.mark.parametrize("batch", [0, slice(None)], ids=["one", "batch"])
@pytest.mark.parametrize("kind", MATRICES)
def test_a_multivariate_normal(kind, batch):
    y, covariances = RNG.normal(size=(4, 2, 3)), np.broadcast_to(COVARIANCES[batch], (2, 3, 3))
    exact = list(map(stats.multivariate_normal, MEANS, covariances))
    with pm.Model() as model:
        matrix = pm.Flat("scale", initval=1) * MATRICES[kind][batch]
        pm.MvNormal("y", pm.Flat("mu", shape=(2, 3)), **{kind: matrix}, observed=y)
    target, x = model.target(), [1, *MEANS.flat]
    expected = sum(each.logpdf(y[:, k]).sum() for k, each in enumerate(exact))
    assert target.log_density(x) == pytest.approx(expected, rel=1e-11)
    assert priory.check_gradient(target, x) < 1e-5
    assert target.log_density([0 if kind == "chol" else -1, *MEANS.flat]) == -np.inf
    with pm.Model():
        pm.MvNormal("y", MEANS, **{kind: MATRICES[kind][batch]}, size=(5, 2))
        draws = pm.sample_prior_predictive(4000, random_seed=0)["y"].reshape(-1, 2, 3)
    for k, each in enumerate(exact):
        standard = np.linalg.solve(np.linalg.cholesky(each.cov), (draws[:, k] - each.mean).T)
        assert_allclose(standard @ standard.T / len(draws), np.eye(3), atol=0.04)


@pytest.mark.parametrize("rows", [0, slice(None)], ids=["shared", "each"])
def test_a_categorical(rows):
    y, logits = np.array([[2, 0], [1, 1], [2, 2]]), MEANS[rows]
    log_p = np.broadcast_to(special.log_softmax(logits, -1), (2, 3))
    for options in (lambda u: {"logit_p": u}, lambda u: {"p": np.exp(u) / np.exp(u).sum(-1, True)}):
        with pm.Model() as model:
            pm.Categorical("y", **options(pm.Flat("u", shape=logits.shape)), observed=y)
        assert model.target().log_density(logits.ravel()) == pytest.approx(log_p[[0, 1], y].sum())
        assert priory.check_gradient(model.target(), logits.ravel()) < 1e-5
    with pm.Model() as model:
        pm.Categorical("y", logit_p=pm.Normal("scale", 1, 1e-9) * logits, observed=y)
        draws = pm.sample_prior_predictive(4000, random_seed=0)["y"]
    assert_allclose((draws[..., None] == range(3)).mean(axis=(0, 1)), np.exp(log_p), atol=0.02)
    far = special.log_softmax(5000 * np.broadcast_to(logits, (2, 3)), -1)[[0, 1], y].sum()
    with pm.Model() as model:
        pm.Categorical("y", logit_p=pm.Flat("scale") * logits, observed=y)
    assert model.target().log_density([5000]) == pytest.approx(far)


def test_weights_must_add_up_to_one():
    with pm.Model() as model:
        pm.Categorical("y", pm.Flat("p", shape=2), observed=[0, 1])
        with pytest.warns(priory.PrioryWarning, match="rescaled"):
            pm.Categorical("z", [1, 3], observed=1)
    assert model.target().log_density([0.5, 0.5]) == pytest.approx(np.log(0.25 * 0.75))
    assert model.target().log_density([0.5, 0.6]) == -np.inf


def test_a_dirichlet():
    a, shares = np.array([[0.5, 2, 3], [1, 1, 4]]), np.array([[0.2, 0.3, 0.5], [0, 0.1, 0.9]])
    expected = [stats.dirichlet.logpdf(x, row) for x, row in zip(shares, a, strict=True)]
    assert_allclose(pm.Dirichlet.distribution_from(a).log_prob(shares).eval(), expected)
    with pm.Model() as model:
        pm.Dirichlet("y", pm.HalfFlat("a", shape=3), observed=shares[0])
    assert model.target().log_density(a[0]) == pytest.approx(expected[0])
    assert priory.check_gradient(model.target(), a[0]) < 1e-5
    with pm.Model():
        pm.Dirichlet("p", a)
        pm.Dirichlet("sparse", [1e-4] * 3)
        draws = pm.sample_prior_predictive(4000, random_seed=0)
    levels = stats.beta.cdf(draws["p"], a, a.sum(axis=1, keepdims=True) - a)
    assert stats.kstest(levels, "uniform").statistic.max() < 0.03
    assert_allclose(draws["sparse"].sum(axis=1), 1)


def test_a_normal_mixture():
    w, mu, sigma = np.array([0.3, 0.7]), np.array([-2, 1.0]), np.array([0.5, 2])
    y = np.array([-2, 0.5, 300])
    with pm.Model() as model:
        parameters = pm.Dirichlet("w", [1, 1]), pm.Flat("mu", shape=2), pm.Flat("sigma", shape=2)
        pm.NormalMixture("y", *parameters, observed=y)
    expected = special.logsumexp(stats.norm.logpdf(y[:, None], mu, sigma), 1, w).sum()
    assert model.target().log_density([*w, *mu, *sigma]) == pytest.approx(expected)
    assert priory.check_gradient(model.target(), [*w, *mu, *sigma]) < 1e-5
    assert model.target().log_density([*w, *mu, -1, 2]) == -np.inf
    with pm.Model():
        mixed = pm.NormalMixture("y", w, mu, tau=sigma**-2, shape=3)
        draws = pm.sample_prior_predictive(3000, random_seed=0)["y"].ravel()
    levels = stats.norm.cdf(draws[:, None], mu, sigma) @ w
    assert stats.kstest(levels, "uniform").statistic < 0.02
    assert_allclose(np.exp(mixed.distribution.log_cdf(draws).eval()), levels)


def test_one_component_may_exclude_a_value():
    mixture = Mixture([0.5, 0.5], continuous.Uniform([0, 0], [1, 4]))
    assert_allclose(np.exp(mixture.log_prob([0.5, 2, 5]).eval()), [0.625, 0.125, 0])


TRANSFORMS = {
    "interval": transforms.Interval((2,), np.array(-1), np.array([0, 4])),
    "above": transforms.Interval((2, 2), np.array(1), np.array(np.inf)),
    "below": transforms.Interval((), np.array(-np.inf), np.array(3)),
    "mixed": transforms.Interval(
        (4,), np.array([-np.inf, -np.inf, 1, 1]), np.array([np.inf, 2, np.inf, 3])
    ),
    "simplex": transforms.Simplex((2,)),
    "simplices": transforms.Simplex((2, 4)),
}


@pytest.mark.parametrize("name", TRANSFORMS)
def test_a_transform(name, rng):
    transform = TRANSFORMS[name]
    leaf, u = variable("u", transform.free_shape), rng.normal(size=transform.free_shape)
    x, terms = interpret([transform.forward(leaf), transform.log_jacobian(leaf)], {"u": u})
    assert_allclose(transform.inverse(x), u)
    assert_allclose(transform.bounds.to_user_scale(u.ravel()), x.ravel())
    steps = 1e-6 * np.eye(u.size)
    ahead, behind = (transform.bounds.to_user_scale(u.ravel() + h) for h in (steps, -steps))
    jacobian = (ahead - behind)[:, transform.bounds.is_free] / 2e-6
    assert terms.sum() == pytest.approx(np.linalg.slogdet(jacobian)[1], abs=1e-7)


COUNTS_SEEN, ROWS = np.array([30, 50, 120]), RNG.normal(size=(5, 3))


@pytest.fixture(scope="module")
def conjugate():
    """A target with a simplex between other blocks, and its exact means and sds."""
    with pm.Model() as model:
        mu = pm.MvNormal("mu", MEANS[0], COVARIANCES[0])
        pm.MvNormal("rows", mu, chol=ROOTS[1], observed=ROWS)
        pm.Categorical("y", pm.Dirichlet("p", [1, 2, 3]), observed=np.repeat(range(3), COUNTS_SEEN))
        pm.Gamma("scale", 200, 100)
    prior, each = MATRICES["tau"]
    covariance = np.linalg.inv(prior + len(ROWS) * each)
    shares = stats.dirichlet(COUNTS_SEEN + np.array([1, 2, 3]))
    means = [*covariance @ (prior @ MEANS[0] + each @ ROWS.sum(axis=0)), *shares.mean(), 2]
    return model.target(), np.array(means), np.sqrt([*covariance.diagonal(), *shares.var(), 0.02])


SAMPLERS = {
    "nuts": priory.nuts,
    "adaptive": priory.metropolis,
    "laplace": lambda target, **options: priory.metropolis(target, proposal="laplace", **options),
}


@pytest.mark.parametrize("name", SAMPLERS)
def test_a_known_posterior_is_sampled_saved_and_resumed(name, conjugate, tmp_path):
    target, means, sds = conjugate
    whole = SAMPLERS[name](target, draws=2000, rng=0)
    assert whole.draws.shape == (4, 2000, 7)
    assert_allclose(whole["p"].sum(axis=1), 1)
    assert_allclose((whole.draws.mean(axis=(0, 1)) - means) / sds, 0, atol=0.07)
    assert_allclose(whole.draws.std(axis=(0, 1)), sds, rtol=0.05)
    assert whole.stats["lp"][0, 0] == pytest.approx(target.log_density(whole.draws[0, 0]))
    SAMPLERS[name](target, draws=1000, rng=0).save(tmp_path / "trace")
    assert_array_equal(priory.resume(priory.load(tmp_path / "trace"), target).draws, whole.draws)


def test_a_flat_simplex_needs_its_jacobian():
    with pm.Model():
        pm.Dirichlet("p", [[1, 1, 1], [0.5, 1, 4]])
        draws = pm.sample(3000, random_seed=0, target_accept=0.95)["p"]
    levels = stats.beta.cdf(draws, [[1, 1, 1], [0.5, 1, 4]], [[2, 2, 2], [5, 4.5, 1.5]])
    assert stats.kstest(levels, "uniform").statistic.max() < 0.025


def test_laplace_on_a_simplex(conjugate, tmp_path):
    target, means, sds = conjugate
    fit = priory.laplace(target, rng=0)
    draws = fit.sample(20_000, rng=0)
    assert (fit.mean.shape, draws.shape) == ((6,), (20_000, 7))
    assert_allclose((draws.mean(axis=0) - means) / sds, 0, atol=0.07)
    assert_allclose(draws.std(axis=0), sds, rtol=0.03)
    layerwise = priory.laplace(target, curvature="layerwise", rng=0)
    assert_allclose(layerwise.covariance, fit.covariance, atol=1e-7)
    fit.save(tmp_path / "fit")
    assert_array_equal(priory.load(tmp_path / "fit").sample(20_000, rng=0), draws)
    archive = storage.read(tmp_path / "fit")
    header = archive.header | {"simplices": [[5, 1, 3]]}
    storage.write(tmp_path / "fit", "laplace", header, archive.arrays)
    with pytest.raises(ValueError, match="simplex"):
        priory.load(tmp_path / "fit")


def test_the_evidence_of_a_dirichlet_is_one():
    with pm.Model() as model:
        pm.Dirichlet("p", [300, 400, 500, 600])
    assert priory.laplace(model.target(), rng=0).log_evidence == pytest.approx(0, abs=0.002)


def test_the_other_calls_take_a_simplex(conjugate):
    target, means, _ = conjugate
    mode = priory.find_map(target, means).x
    assert_allclose(mode[3:6], (COUNTS_SEEN + np.arange(3)) / 203, rtol=1e-5)
    climbed = priory.gradient_ascent(target, means, learning_rate=0.003)
    assert_allclose(climbed.x[3:6], mode[3:6], rtol=1e-5)
    curvature = priory.hessian(target, mode).diagonal()[3:6]
    assert_allclose(curvature, -203 / mode[3:6], rtol=1e-4)
    with pytest.raises(ValueError, match=r"from p\[0\] on that add up to 2"):
        priory.nuts(target, 2 * means)
    with pytest.raises(ValueError, match="would leave this target's simplex"):
        priory.metropolis(target, proposal=0.1)


@may_warn
@pytest.mark.parametrize("name", ["nuts", "metropolis"])
def test_the_reference_and_an_executor_give_the_same_draws(name, conjugate):
    options = {"draws": 10, "warmup": 10, "chains": 1, "rng": 0}
    ours, twins = (getattr(m, name)(conjugate[0], **options) for m in (priory, reference))
    assert_allclose(ours.draws, twins.draws, rtol=1e-6)
    with ThreadPoolExecutor(1) as executor:
        remote = getattr(priory, name)(
            pickle.loads(pickle.dumps(conjugate[0])), **options, executor=executor
        )
    assert_array_equal(remote.draws, ours.draws)
