"""The estimators' likelihood, change of coordinates and sampler, each against an exact answer."""

import numpy as np
import pytest
from helpers import relative_error
from numpy.testing import assert_allclose
from scipy import stats
from scipy.linalg import block_diag

import priory
from priory._base.validation import private_generators
from priory._core.dispatch import kernel
from priory._core.hmc import integrate
from priory._estimators import sampled
from priory._estimators.ensemble import Mixture
from priory._estimators.priors import Prior, Scales
from priory._estimators.problem import Problem
from priory._models.likelihoods import Student

RNG = np.random.default_rng(0)
PROBLEM = Problem(
    RNG.normal(size=(101, 18)), RNG.normal(size=101), RNG.uniform(1, 2, 101), np.arange(18), 0
)
NET = PROBLEM.network((7, 5), "tanh", "student")
WEIGHTS = NET.sample_prior(1, 10, rng=0)[0]


def target(dtype="float64"):
    return PROBLEM.posterior(NET, np.ones(NET.n_weights), 0.1, dtype)


def test_the_student_likelihood_matches_scipy(instruction_set):
    mean, log_excess = NET.outputs(WEIGHTS, PROBLEM.X).T
    rows = stats.t.logpdf(PROBLEM.y, 4, mean, 0.1 + np.exp(log_excess)) - Student.log_constant(4)
    expected = PROBLEM.weights @ rows + stats.norm.logpdf(WEIGHTS).sum()
    assert target().log_density(WEIGHTS) == pytest.approx(expected, rel=1e-12)
    assert priory.check_gradient(target(), WEIGHTS) < 1e-6
    assert relative_error(target("float32").gradient(WEIGHTS), target().gradient(WEIGHTS)) < 1e-4


def whitened():
    rng = np.random.default_rng(1)
    scales = rng.uniform(0.01, 0.02, NET.n_weights)
    bases = [
        (7, 19, rng.normal(size=(7, 7)), rng.normal(size=(19, 19))),
        (5, 8, rng.normal(size=(5, 5)), None),
        (2, 6, None, rng.normal(size=(6, 6))),
    ]
    return kernel("network").Whitened(target()._evaluator(), WEIGHTS, scales, bases), scales, bases


def test_whitening_is_the_stated_linear_map(instruction_set):
    evaluator, scales, bases = whitened()
    blocks = [
        np.kron(np.eye(m) if left is None else left, np.eye(n) if right is None else right.T)
        for m, n, left, right in bases
    ]
    matrix, z = block_diag(*blocks) * scales, NET.sample_prior(1, rng=1)[0]
    value, gradient = target().value_and_gradient(WEIGHTS + matrix @ z)
    assert_allclose(np.hstack(evaluator.value_and_gradient(z)), [value, *gradient @ matrix], 1e-9)


def test_a_trajectory_is_reversible_and_of_second_order():
    evaluator, start, halt = whitened()[0], NET.sample_prior(1, rng=2)[0], np.zeros(1, bool)
    rises = []
    for steps in (40, 80):
        z, momentum = np.zeros_like(start), start.copy()
        rises.append(integrate(evaluator, z, momentum, 1 / steps, steps, halt))
        assert integrate(evaluator, z, -momentum, 1 / steps, steps, halt) == pytest.approx(
            -rises[-1]
        )
        assert np.abs(z).max() < 1e-10
    assert rises[0] / rises[1] == pytest.approx(4, rel=0.05)


def test_the_chains_sample_their_hierarchical_model():
    """Logistic regression on one input: the posterior is known by quadrature."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30, 1))
    y = (rng.random(30) < stats.logistic.cdf(X[:, 0])).astype(float)
    problem = Problem(X, y, np.ones(30), np.arange(1), 2)
    assert Prior.of(problem.network((), "tanh", ""), problem.source, Scales(3)).guess[0] == 1
    # The slope's precision is Exponential(rate), with rate ~ Gamma(1/2, 1/2).
    rates = stats.gamma.ppf(np.arange(0.5, 400) / 400, 0.5, scale=2)
    bias, slope = np.linspace(-9, 9, 91), np.linspace(-6, 20, 521)
    prior = stats.t.pdf(slope[:, None], 2, scale=np.sqrt(rates)).mean(axis=1)
    logits = (bias[:, None, None] + slope[:, None] * X[:, 0]) * (2 * y - 1)
    mass = stats.norm.pdf(bias, 0, 2) @ stats.logistic.cdf(logits).prod(axis=2) * prior
    assert mass[[0, -1]].max() < 1e-6 * mass.max()
    below = (np.cumsum(mass) - mass / 2) / mass.sum()
    members = sampled.fit(problem, (), "tanh", 1, 1, False, private_generators(0, 40))
    levels = np.interp([member.draws[:, 1] for member in members], slope, below)
    for level in (0.1, 0.5, 0.9):
        shares = (levels < level).mean(axis=1)
        assert abs(shares.mean() - level) < 4 * stats.sem(shares) < 0.08


@pytest.mark.parametrize("dfs", [[4, 6, 10, 40], [0, 0, 0, 0]])
def test_mixtures_match_scipy(dfs, instruction_set):
    rng = np.random.default_rng(0)
    means, scales, y = (
        rng.normal(0, 5, (4, 131)),
        rng.lognormal(0, 2, (4, 131)),
        rng.normal(size=131),
    )
    mixture = Mixture(means, scales, np.array(dfs))
    parts = stats.t(np.array(dfs)[:, None] if dfs[0] else np.inf, means, scales)
    assert_allclose(mixture.distribution(y), np.mean([parts.cdf(y), parts.pdf(y)], 1), 1e-9, 1e-14)
    assert_allclose(np.exp(mixture.log_density(y)), parts.pdf(y).mean(axis=0), 1e-9, 1e-300)
    for probability in (1e-6, 0.05, 0.5):
        assert_allclose(parts.cdf(mixture.quantile(probability)).mean(axis=0), probability, 1e-7)
