"""Transforms: each against a numerical Jacobian, and end to end against exact distributions."""

import warnings

import numpy as np
import pytest
from scipy import stats

import priory.pymc as pm
from priory import ConvergenceWarning
from priory._distributions.array_bijections import CorrelationEntries
from priory.pymc.distributions import transforms as tr

FALSE_ALARM, STEP = 1e-5, 1e-6


class Tanh(tr.Transform):
    name, ndim_supp = "tanh", 0

    def forward(self, value, *inputs):
        return 0.5 * pm.math.log((1 + value) / (1 - value))

    def backward(self, value, *inputs):
        return pm.math.tanh(value)


class Increments(tr.Transform):
    name, ndim_supp = "increments", 1

    def forward(self, value, *inputs):
        return pm.math.log(np.concatenate([value[..., :1], np.diff(value)], axis=-1))

    def backward(self, value, *inputs):
        return pm.math.exp(value).cumsum(axis=-1)


class Standardised(tr.Transform):
    name = "standard"

    def forward(self, value, rng, size, mu, sigma):
        return (value - mu) / sigma

    def backward(self, value, rng, size, mu, sigma):
        return mu + sigma * value

    def log_jac_det(self, value, rng, size, mu, sigma):
        return pm.math.log(sigma) + 0 * value


# A transform, the free shape, and the entries of a value in which volume is measured.
EVERY = {
    "log": (tr.log, 3, ...),
    "logodds": (tr.logodds, 3, ...),
    "log_exp_m1": (tr.log_exp_m1, 3, ...),
    "circular": (tr.circular, 3, ...),
    "ordered": (tr.univariate_ordered, 3, ...),
    "descending": (tr.Ordered(positive=True, ascending=False), 3, ...),
    "both ends": (tr.Interval(-1, [0, 2, 5]), 3, ...),
    "upper end": (tr.Interval(None, 2), 3, ...),
    "simplex": (tr.simplex, 3, slice(-1)),
    "sum_to_1": (tr.sum_to_1, 3, slice(-1)),
    "chain": (tr.Chain([tr.logodds, tr.ordered]), 3, ...),
    "zero sum": (tr.ZeroSumTransform([-1, -2]), (2, 3), ...),
    "packed": (tr.CholeskyCovPacked(3), 6, ...),
    "covariance": (tr.CholeskyCovTransform(3), 6, np.tril_indices(3)),
    "correlation factor": (tr.CholeskyCorr(5), 10, np.tril_indices(5, -1)),
    "correlations": (CorrelationEntries(4), 6, ...),
    "a user's, of scalars": (Tanh(), 3, ...),
    "a user's, of vectors": (Increments(), 3, ...),
}


@pytest.mark.parametrize("name", EVERY)
def test_a_transform_has_its_inverse_and_its_jacobian(name):
    transform, shape, measured = EVERY[name]
    assert isinstance(transform, tr.Transform)
    free = np.random.default_rng(0).normal(size=shape)
    np.testing.assert_allclose(transform.forward(transform.backward(free)).eval(), free)
    steps = STEP * np.eye(free.size).reshape(-1, *free.shape)
    ahead, behind = (transform.backward(free + each).eval() for each in (steps, -steps))
    jacobian = np.array([change[measured].ravel() for change in (ahead - behind) / (2 * STEP)])
    exact = np.linalg.slogdet(jacobian @ jacobian.T)[1] / 2
    found = transform.log_jac_det([free, free]).eval().reshape(2, -1).sum(axis=1)
    np.testing.assert_allclose(found, exact, atol=1e-6)


@pytest.fixture(scope="module")
def draws():
    """Ordered logs have a tail like exp(-exp(exp(u))), in which a few steps diverge."""
    with pm.Model() as model, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*posterior: There were divergences", ConvergenceWarning)
        pm.Normal("normals", shape=3, transform=tr.ordered, initval=[-1, 0, 1])
        pm.Exponential("waits", 1, shape=(2, 3), transform=tr.ordered)
        pm.Exponential("gaps", 1, shape=3, default_transform=Increments(), initval=[1, 2, 3])
        pm.Uniform("uniforms", -1, 1, shape=3, transform=tr.Ordered(ascending=False))
        pm.Uniform("tanh", -1, 1, default_transform=Tanh())
        pm.Gamma("softplus", 3, 1, default_transform=tr.log_exp_m1)
        pm.Normal("cut", transform=tr.Interval(0.5, 2))
        centre = pm.Normal("centre")
        pm.Normal("above", centre, 2, transform=tr.Interval(bounds_fn=lambda *x: (x[2], None)))
        pm.Normal("funnel", centre, pm.math.exp(centre), transform=Standardised())
        pm.Beta("bare", 30, 30, default_transform=None)
        trace = pm.sample(
            2400, tune=500, chains=2, target_accept=0.95, random_seed=0, progressbar=False
        )
    return {name: trace[name][::4] for name in model.named_vars}


def assert_follows(draws, exact):
    assert stats.kstest(draws, exact.cdf).pvalue > FALSE_ALARM


def test_ordered_variables_are_order_statistics(draws):
    for shares in (
        stats.norm.cdf(draws["normals"]),
        stats.expon.cdf(draws["waits"][:, 1]),
        stats.expon.cdf(draws["gaps"]),
        (1 - draws["uniforms"]) / 2,
    ):
        assert (np.diff(shares) > 0).all()
        for rank in range(3):
            assert_follows(shares[:, rank], stats.beta(rank + 1, 3 - rank))


def test_another_default_transform_leaves_the_distribution(draws):
    assert_follows(draws["tanh"], stats.uniform(-1, 2))
    assert_follows(draws["softplus"], stats.gamma(3))
    assert_follows(draws["bare"], stats.beta(30, 30))


def test_an_interval_truncates(draws):
    assert_follows(draws["cut"], stats.truncnorm(0.5, 2))


def test_a_transform_may_read_random_parameters(draws):
    centre = draws["centre"]
    assert_follows(centre, stats.norm())
    assert_follows(draws["above"] - centre, stats.halfnorm(0, 2))
    assert_follows((draws["funnel"] - centre) / np.exp(centre), stats.norm())


def test_mistakes_are_named():
    with pytest.raises(ValueError, match="finite lower or upper"):
        tr.Interval(-np.inf)
    with pytest.raises(ValueError, match="lower < upper"):
        tr.Interval(2, 1)
    with pytest.raises(ValueError, match="both bounds_fn and an end"):
        tr.Interval(0, bounds_fn=print)
    unknown = Tanh()
    unknown.ndim_supp = None
    with pytest.raises(NotImplementedError, match="set it to 0 or 1"):
        unknown.log_jac_det(0.5)
