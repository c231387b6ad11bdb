"""Expressions against NumPy, gradients against differences, and densities against SciPy."""

import operator
import pickle
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import priory
import priory.pymc as pm
from priory._graph.interpret import interpret_draws


def check(function, *arrays, plain=None):
    """Compare a function of variables with the same of arrays, in the kernel and in a trace."""
    expected = (plain or function)(*arrays)
    weights = np.random.default_rng(0).normal(size=np.shape(expected))
    with pm.Model() as model:
        result = function(*(pm.Flat(f"v{i}", shape=np.shape(a)) for i, a in enumerate(arrays)))
        pm.Potential("total", weights * result)
    assert result.shape == np.shape(expected)
    x, target = np.concatenate([np.ravel(a) for a in arrays]), model.target()
    assert target.log_density(x) == pytest.approx(np.sum(weights * expected), rel=1e-10, abs=1e-12)
    draws = {f"v{i}": np.array([a]) for i, a in enumerate(arrays)}
    assert_allclose(interpret_draws([result.node], draws, 1)[0][0], expected, 1e-10, 1e-13)
    steps = 1e-6 * np.eye(len(x))
    numeric = [(target.log_density(x + h) - target.log_density(x - h)) / 2e-6 for h in steps]
    assert_allclose(
        target.gradient(x), numeric, rtol=1e-5, atol=1e-6 * (1 + np.abs(expected).max())
    )


RNG = np.random.default_rng(0)
A, B, ROW = RNG.uniform(0.1, 0.9, (3, 5)), RNG.uniform(0.1, 0.9, (5, 2)), RNG.uniform(0.1, 0.9, 5)
NAMES = "exp log log1p expm1 sqrt sin cos tan tanh sinh cosh arctan arcsin arccos log2 log10 abs"
UFUNCS = [getattr(np, name) for name in f"{NAMES} square negative floor ceil sign".split()]
UFUNCS += [special.erf, special.erfc, special.gammaln, special.expit, special.logit]
SHAPED = [
    lambda a: a[1],
    lambda a: a[-1, 2],
    lambda a: a[::-1, 1:4],
    lambda a: a[[0, 0, 2, -1]],
    lambda a: a[np.array([[0], [2]]), pd.Series([4, 4, 1])][..., None],
    lambda a: a[:, ROW > 0.5].T.reshape(-1),
    lambda a: a.sum() + a.sum(axis=0) * a.mean(axis=1, keepdims=True),
    lambda a: a @ B,
    lambda a: B.T @ a.T,
    lambda a: A @ a[0] + a @ ROW,
    lambda a: ROW @ a[0] + np.dot(a[1], a[2]),
    lambda a: a @ a.T @ a[:, 0],
    lambda a: np.concatenate([a, A, a[:1]]),
    lambda a: np.stack([a[0, 0], a[1, 1], 2.0]),
    lambda a: np.where(a > 0.5, np.log(np.abs(a - 0.5)), a**2),
    lambda a: np.maximum(a, ROW) * np.minimum(0.5, a) + np.clip(a, 0.3, 0.6),
    lambda a: np.max(a, axis=1) + np.prod(a, axis=1) + np.min(a),
    lambda a: np.cumsum(a, axis=1) + np.cumsum(a)[-1],
    lambda a: np.logaddexp(a, -30 * a[0]) + 2**a + a**-1.5 + a**a,
    lambda a: ((a > 0.3) & (a <= 0.7) | ~(a < 0.8)) * a,
]


@pytest.mark.parametrize("function", UFUNCS + SHAPED)
def test_an_operation_and_its_gradient(function, instruction_set):
    check(function, A)


@pytest.mark.parametrize(
    ("function", "plain"),
    [
        (pm.math.softplus, lambda a: np.logaddexp(0, a)),
        (pm.math.invprobit, stats.norm.cdf),
        (pm.math.sigmoid, special.expit),
        (lambda a: pm.math.softmax(a, axis=1), lambda a: special.softmax(a, axis=1)),
        (lambda a: pm.math.logsumexp(a, axis=0), lambda a: special.logsumexp(a, 0)),
    ],
)
@pytest.mark.parametrize("size", [3, 2000])
def test_functions_far_into_their_tails(function, plain, size):
    check(function, size * (A - 0.5), plain=plain)


def test_pandas_on_either_side():
    column, frame = pd.Series(ROW, index=list("edcba")), pd.DataFrame(A)
    check(lambda v: column * v - v / column, ROW[::-1], plain=lambda v: ROW * v - v / ROW)
    check(lambda v: v[0] + frame @ v + v @ frame.T, ROW, plain=lambda v: v[0] + 2 * A @ v)


def test_an_untaken_branch_cannot_spoil_the_gradient():
    with np.errstate(invalid="ignore"):
        check(lambda a: np.where(a > 0.5, np.sqrt(a - 0.5), a), A)


@pytest.mark.parametrize("seed", range(40))
def test_random_graphs(seed, instruction_set):
    full = np.random.default_rng(seed).integers(1, [4, 5, 12])
    unary = [np.tanh, np.sin, special.expit, np.square, lambda a: np.log(1.5 + np.cos(a))]
    binary = [operator.add, operator.sub, operator.mul, lambda a, b: a / (1 + b * b), np.logaddexp]

    def array(rng):
        return rng.normal(size=np.where(rng.random(3) < 0.6, full, 1)[rng.integers(4) :])

    def graph(*nodes):
        rng, nodes = np.random.default_rng(seed), list(nodes)
        for _ in range(12):
            a, b = (nodes[k] for k in rng.integers(len(nodes), size=2))
            b = array(rng) if rng.random() < 0.2 else b
            new = rng.choice(unary)(rng.choice(binary)(a, b))
            if new.ndim and rng.random() < 0.4:
                shuffled = new[..., rng.integers(new.shape[-1], size=new.shape[-1])]
                new = shuffled.mean(int(rng.integers(new.ndim)), keepdims=True)
            nodes.append(new)
        return sum(nodes)

    rng = np.random.default_rng(1000 + seed)
    check(graph, *(array(rng) for _ in range(3)))


def test_a_sum_of_ten_thousand_terms():
    with pm.Model() as model:
        x, total = pm.Flat("x"), 0
        for i in range(10_000):
            total = total + (x - i) ** 2
        pm.Potential("total", -total)
    target = pickle.loads(pickle.dumps(model.target()))
    assert target.gradient([0.0]) == 2 * sum(range(10_000))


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
    ("NegativeBinomial", {"p": 0.4, "n": 2}, stats.nbinom(2, 0.4), COUNTS),
]


@pytest.mark.parametrize(("name", "parameters", "exact", "x"), DISTRIBUTIONS)
def test_a_distribution_matches_scipy(name, parameters, exact, x, instruction_set):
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


def test_a_log_rate_is_fused(instruction_set):
    with pm.Model() as model:
        pm.Poisson("y", pm.Deterministic("rate", np.exp(pm.Flat("x", shape=3))), observed=COUNTS)
    expected = stats.poisson.logpmf(COUNTS, np.exp(REAL)).sum(), COUNTS - np.exp(REAL)
    assert_allclose(np.hstack(model.target().value_and_gradient(REAL)), np.hstack(expected))
