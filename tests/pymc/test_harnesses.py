"""The harnesses for distributions accept what is right, and reject what is broken on purpose."""

import numpy as np
import pytest

import priory.pymc as pm
from priory._graph.array import apply
from priory._graph.ops.elementwise import stop_gradient
from tests.pymc.against_density import check_draws, check_ratios
from tests.pymc.against_pymc import compare, compare_signature

COVARIANCE = np.array([[2.0, 0.6], [0.6, 1.0]])


def gamma():
    return pm.Gamma.dist([0.5, 3], 2)


def poisson():
    return pm.Poisson.dist(3.5)


@pytest.mark.parametrize(
    ("make", "wrong"),
    [
        (gamma, lambda self, rng, size, alpha, beta: rng.gamma(alpha, 1.1 / beta, size)),
        (poisson, lambda self, rng, size, mu: rng.binomial(10, mu / 10, size)),
    ],
)
def test_a_wrong_sampler_is_rejected(make, wrong, monkeypatch):
    check_draws(make())
    monkeypatch.setattr(type(make().distribution), "random", wrong)
    with pytest.raises(AssertionError, match="from its density's cdf"):
        check_draws(make())


def test_a_wrong_sampler_of_vectors_is_rejected(monkeypatch):
    rv, neighbour = (pm.MvNormal.dist(0, COVARIANCE + d * (1 - np.eye(2))) for d in (0, 0.1))
    check_ratios(rv, neighbour)

    def independent(self, rng, size, *parameters):
        return rng.normal(0, np.sqrt(COVARIANCE.diagonal()), (*size, 2))

    monkeypatch.setattr(type(rv.distribution), "random", independent)
    with pytest.raises(AssertionError, match="averages"):
        check_ratios(rv, neighbour)


FAULTS = {
    "logp|logcdf|icdf": lambda sigma: pm.Normal.dist(0, sigma * 1.000001),
    "gradient": lambda sigma: pm.Normal.dist(0, apply(stop_gradient, sigma)),
    "transform": lambda sigma: pm.HalfNormal.dist(sigma),
    "support_point": lambda sigma: pm.Normal.dist(1, sigma),
    "-1.": lambda sigma: pm.Normal.dist(0, abs(sigma)),
}


@pytest.mark.long
@pytest.mark.parametrize("fault", FAULTS)
def test_a_difference_from_pymc_is_found(fault):
    def build(library, sigma):
        return FAULTS[fault](sigma) if library is pm else library.Normal.dist(0, sigma)

    with pytest.raises(AssertionError, match=fault):
        compare(build, [{"sigma": 2.0}], [0.3], invalid=[{"sigma": -1.0}], skip=("icdf",))


@pytest.mark.long
def test_a_wrong_default_is_found(monkeypatch):
    compare_signature("Normal")
    monkeypatch.setattr(pm, "Normal", lambda name, mu=1, sigma=None, tau=None: None)
    with pytest.raises(AssertionError, match="mu=1"):
        compare_signature("Normal")


@pytest.mark.long
def test_vectors_are_served():
    compare(
        lambda pm, mu, root: pm.MvNormal.dist(mu, root @ root.T, size=3),
        [{"mu": [0.5, -1.0], "root": COVARIANCE}],
        [[0.1, 0.2], [30.0, -40.0]],
    )
