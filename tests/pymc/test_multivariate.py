"""Multivariate distributions: densities against closed forms, draws against densities."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, special, stats

import priory.pymc as pm
from priory import PrioryWarning
from priory._graph.array import as_expression
from priory._graph.gradient import gradient
from priory._graph.interpret import interpret
from priory._graph.node import variable
from priory.pymc.distributions.shape_utils import change_dist_size, rv_size_is_none, to_tuple
from tests.pymc.against_density import STANDARD_ERRORS, check_ratios

RNG = np.random.default_rng(0)
COV = np.array([[2, 0.9, -0.4], [0.9, 1, 0.1], [-0.4, 0.1, 1.5]])
COVS = np.array([COV, COV[::-1, ::-1]])
SMALL = np.array([[1, -0.6], [-0.6, 2]])
MEAN, SHARES = np.array([0.5, -1, 2]), np.array([0.2, 0.3, 0.5])
W = np.array([[0, 1, 0, 2], [1, 0, 1, 1], [0, 1, 0, 0], [2, 1, 0, 0]])
FALSE_ALARM = 1e-5

# Each is a function of a number near 1, which moves every parameter.
FAMILIES = {
    "cov": lambda a: pm.MvNormal.dist(MEAN * a, COVS * a, size=(3, 2)),
    "tau": lambda a: pm.MvNormal.dist(MEAN, tau=COV + a - 1),
    "chol": lambda a: pm.MvNormal.dist(chol=np.linalg.cholesky(COV + a - 1), size=2),
    "student": lambda a: pm.MvStudentT.dist([3 * a**4, 8], mu=MEAN * a, scale=COV * a),
    "dirichlet": lambda a: pm.Dirichlet.dist(5 * a * SHARES, size=2),
    "sticks": lambda a: pm.StickBreakingWeights.dist([0.7 * a, 4 * a], 5),
    "multinomial": lambda a: pm.Multinomial.dist([4, 9], special.softmax(MEAN * a)),
    "dirichlet multinomial": lambda a: pm.DirichletMultinomial.dist(9, SHARES * a**3, size=2),
    "ordered": lambda a: pm.OrderedMultinomial.dist([0, a], [-a, 1], 6),
    "zero sum": lambda a: pm.ZeroSumNormal.dist([[[a]], [[2 * a]]], 2, (3, 4)),
    "matrix": lambda a: pm.MatrixNormal.dist(a, COV + a - 1, colcov=SMALL * a, size=2),
    "kronecker": lambda a: pm.KroneckerNormal.dist(a, [COV + a - 1, SMALL]),
    "noisy kronecker": lambda a: pm.KroneckerNormal.dist(0, [COV, SMALL + a - 1], sigma=a),
    "car": lambda a: pm.CAR.dist(a, W, [0.7 * a, -0.5], 2 * a),
    "wishart": lambda a: pm.Wishart.dist([3.5 * a, 7], COV * a),
    "lkj factor": lambda a: pm.LKJCorr.dist(4, [0.8 * a, 3 * a]),
    "lkj entries": lambda a: pm.LKJCorr.dist(4, 1.5 * a, return_matrix=False, size=2),
    "lkj covariance": lambda a: pm.LKJCholeskyCov.dist(
        2 * a, 3, pm.Gamma.dist(3, SHARES * a), compute_corr=False, size=2
    ),
    "lkj, joint scales": lambda a: pm.LKJCholeskyCov.dist(
        a, 3, pm.MvNormal.dist(10 * a**0.2, COV), compute_corr=False
    ),
}


@pytest.mark.parametrize("name", FAMILIES)
def test_draws_follow_the_density(name):
    rv = pickle.loads(pickle.dumps(FAMILIES[name](1)))
    check_ratios(rv, FAMILIES[name](1.12), FAMILIES[name](0.9))


def logp(rv, x):
    return pm.logp(rv, x).eval()


def test_normalised_densities_are_scipys():
    x, matrix = RNG.normal(size=(4, 6)), RNG.normal(size=(4, 3, 2))
    kron = np.kron(COV, SMALL)
    pairs = [
        (
            pm.MvStudentT.dist(2.5, mu=MEAN, scale=COV),
            stats.multivariate_t(MEAN, COV, 2.5),
            x[:, :3],
        ),
        (pm.MatrixNormal.dist(0, COV, colcov=SMALL), stats.matrix_normal(None, COV, SMALL), matrix),
        (pm.KroneckerNormal.dist(0, [COV, SMALL]), stats.multivariate_normal(cov=kron), x),
        (
            pm.KroneckerNormal.dist(0, [COV, SMALL], sigma=0.5),
            stats.multivariate_normal(cov=kron + np.eye(6) / 4),
            x,
        ),
        (pm.Wishart.dist(4.5, COV), stats.wishart(4.5, COV), COVS[1]),
    ]
    for rv, exact, value in pairs:
        np.testing.assert_allclose(logp(rv, value), exact.logpdf(value), rtol=1e-10)


@pytest.mark.parametrize("name", ["Sigma", "cov", "chol"])
def test_a_student_scale_has_other_spellings(name):
    matrix = np.linalg.cholesky(COV) if name == "chol" else COV
    exact = stats.multivariate_t(shape=COV, df=3).logpdf(MEAN)
    assert logp(pm.MvStudentT.dist(3, **{name: matrix}), MEAN) == pytest.approx(exact)


def test_a_zero_sum_normal_is_a_singular_normal():
    covariance = 4 * np.kron(np.eye(3) - 1 / 3, np.eye(2) - 1 / 2)
    exact = stats.multivariate_normal(cov=covariance, allow_singular=True)
    rv, x = pm.ZeroSumNormal.dist(2, 2, shape=(3, 2)), np.outer([1, 2, -3], [1, -1])
    assert logp(rv, x) == pytest.approx(exact.logpdf(x.ravel()))
    assert logp(rv, x + np.array([[1], [0], [-1]])) == -np.inf


def test_a_car_is_a_normal_but_for_pymcs_constant():
    x, degrees = RNG.normal(size=(3, 4)), W.sum(axis=0)
    exact = stats.multivariate_normal(np.ones(4), np.linalg.inv(2 * (np.diag(degrees) - 0.6 * W)))
    left_out = np.log(degrees / (2 * np.pi)).sum() / 2
    for matrix in (W, sparse.csr_matrix(W), pd.DataFrame(W)):
        np.testing.assert_allclose(
            logp(pm.CAR.dist(1, matrix, 0.6, 2), x) + left_out, exact.logpdf(x)
        )


def test_sticks_are_broken_by_betas():
    breaks = np.array([0.3, 0.6, 0.1])
    left = np.cumprod([1, *(1 - breaks)])
    exact = stats.beta(1, 2.5).logpdf(breaks).sum() - np.log(left[:-1]).sum()
    assert logp(pm.StickBreakingWeights.dist(2.5, 3), left * [*breaks, 1]) == pytest.approx(exact)


@pytest.mark.parametrize("name", ["Multinomial", "DirichletMultinomial"])
def test_counts_add_up_to_one(name):
    every = np.array(list(itertools.product(range(-1, 6), repeat=3)))
    assert np.exp(logp(getattr(pm, name).dist(4, SHARES), every)).sum() == pytest.approx(1)


def test_an_ordered_multinomial_keeps_its_tails_and_names_its_probabilities():
    assert logp(pm.OrderedMultinomial.dist(-80, [0, 1], 1), [0, 0, 1]) == pytest.approx(-81)
    with pm.Model(coords={"row": [0, 1], "level": "abc"}) as model:
        pm.OrderedMultinomial("y", 0, [-1, 1], 3, observed=[[1, 1, 1]] * 2, dims=("row", "level"))
        pm.OrderedMultinomial("z", 0, [-1, 1], 3, compute_p=False)
    exact = np.diff(special.expit([-np.inf, -1, 1, np.inf]))
    np.testing.assert_allclose(model["y_probs"].eval(), [exact, exact])
    assert "z_probs" not in model.named_vars


def test_a_multinomial_is_rescaled_and_starts_in_its_support():
    with pytest.warns(PrioryWarning, match="rescaled"):
        rv = pm.Multinomial.dist(6, np.ones(10))
    start = rv.distribution.support_point().eval()
    assert logp(rv, start) == pytest.approx(stats.multinomial(6, [0.1] * 10).logpmf(start))
    assert start.min() == 0
    assert start.sum() == 6


def test_lkj_densities_have_their_constants():
    """Correlation matrices of three rows fill pi**2 / 2 of the cube. Two rows are a Beta."""
    entries = [0.1, -0.5, 0.3]
    assert logp(pm.LKJCorr.dist(3, 1, shape=3), entries) == pytest.approx(-np.log(np.pi**2 / 2))
    beta, factor = stats.beta(2.5, 2.5, -1, 2).logpdf(0.6), np.array([[1, 0], [0.6, 0.8]])
    assert logp(pm.LKJCorr.dist(2, 2.5), factor) == pytest.approx(beta)
    packed = pm.LKJCholeskyCov.dist(2.5, 2, pm.Exponential.dist(1), compute_corr=False)
    # Scales of 2 and 3, and the second row's polar coordinates.
    assert logp(packed, [2, 1.8, 2.4]) == pytest.approx(beta - 2 - 3 + np.log(0.8 / 3))
    assert logp(pm.LKJCorr.dist(3, 1, shape=3), [0.9, 0.9, -0.9]) == -np.inf
    assert logp(pm.LKJCorr.dist(2, 1), 2 * factor) == -np.inf


def assert_follows(draws, exact):
    """The draws must be nearly independent."""
    assert stats.kstest(draws.ravel(), exact.cdf).pvalue > FALSE_ALARM


@pytest.mark.parametrize("by", ["draws", "nuts"])
def test_priors_have_their_marginals(by):
    n, eta = 4, 1.5
    with pm.Model():
        pm.LKJCholeskyCov("L", eta, n, pm.Gamma.dist(4, [1, 2, 3, 4]))
        factor = pm.LKJCorr("factor", n, eta)
        pm.Deterministic("from_factor", factor @ factor.T)
        pm.Deterministic("from_entries", pm.LKJCorr("entries", n, eta, return_matrix=True))
        pm.Wishart("wishart", 5, COV)
        pm.WishartBartlett("root", np.linalg.cholesky(COV), 5, True, return_cholesky=True)
        pm.ZeroSumNormal("effects", 2, 2, shape=(3, 4))
        pm.StickBreakingWeights("weights", 2, 3)
        if by == "draws":
            group = pm.sample_prior_predictive(3000, random_seed=0)
            draws = {name: group[name] for name in pm.modelcontext(None).named_vars}
        else:
            trace = pm.sample(
                2000, tune=500, chains=2, target_accept=0.9, random_seed=0, progressbar=False
            )
            draws = {name: trace[name][::4] for name in pm.modelcontext(None).named_vars}
    shape = eta - 1 + n / 2
    for name in ("L_corr", "from_factor", "from_entries"):
        for row, column in zip(*np.triu_indices(n, 1), strict=True):
            assert_follows(draws[name][:, row, column], stats.beta(shape, shape, -1, 2))
    for row in range(n):
        assert_follows(draws["L_stds"][:, row], stats.gamma(4, scale=1 / (row + 1)))
    for matrices in (draws["wishart"], draws["root"] @ draws["root"].mT):
        assert_follows(MEAN @ matrices @ MEAN, stats.chi2(5, scale=MEAN @ COV @ MEAN))
    assert_follows(draws["effects"][:, 2, 3], stats.norm(0, 2 * np.sqrt(2 / 3 * 3 / 4)))
    assert abs(draws["effects"].sum(axis=1)).max() < 1e-12
    assert_follows(draws["weights"][:, 1] / (1 - draws["weights"][:, 0]), stats.beta(1, 2))


def test_the_target_is_on_the_users_scale():
    with pm.Model() as model:
        pm.LKJCholeskyCov("L", 2, 2, pm.Exponential.dist(1), store_in_trace=False)
        pm.ZeroSumNormal("z", shape=3)
    assert list(model.named_vars) == ["L", "z"]
    exact = logp(model["L"], [2, 1.8, 2.4]) + logp(model["z"], [1, 2, -3])
    target = pickle.loads(pickle.dumps(model)).target()
    assert target.log_density([2, 1.8, 2.4, 1, 2, -3]) == pytest.approx(exact)


def test_a_zero_sum_follows_its_dims_and_may_have_one_entry():
    with pm.Model(coords={"group": "abc"}):
        pm.Data("x", np.zeros(3), dims="group")
        effects, alone = (
            pm.ZeroSumNormal("z", dims="group"),
            pm.ZeroSumNormal("alone", shape=(2, 1)),
        )
        pm.set_data({"x": np.zeros(5)}, coords={"group": "abcde"})
        trace = pm.sample(400, tune=200, chains=1, random_seed=0, progressbar=False)
    assert pm.draw(effects).shape == trace["z"].shape[1:] == (5,)
    assert not trace["alone"].any()
    assert not pm.draw(alone).any()


@pytest.mark.parametrize("method", ["cholesky", "svd", "eigh"])
def test_a_singular_covariance_has_draws_and_no_density(method):
    grid = np.linspace(0, 1, 40)
    kernel = np.exp(-(np.subtract.outer(grid, grid) ** 2))
    with pm.Model():
        rv = pm.MvNormal("f", cov=kernel, method=method)
    draws = pm.draw(rv, 4000, random_seed=0)
    assert abs(np.cov(draws.T) - kernel).max() < STANDARD_ERRORS * np.sqrt(2 / 4000)
    assert logp(rv, draws[0]) == -np.inf


def test_a_kronecker_normal_has_derivatives_where_eigenvalues_tie():
    leaf, y = variable("x", (3,)), RNG.normal(size=6)
    shared, scale, sigma = as_expression(leaf)
    first, second = np.eye(3) + shared, scale * np.eye(2) + (scale - 2) * SMALL
    results = []
    for rv in (
        pm.KroneckerNormal.dist(0, [first, second], sigma=sigma),
        pm.MvNormal.dist(0, np.kron(first, second) + sigma**2 * np.eye(6)),
    ):
        (slope,) = gradient(pm.logp(rv, y).node, [leaf])
        rows = [gradient(entry.node, [leaf])[0] for entry in as_expression(slope)]
        results.append(interpret([slope, *rows], {"x": np.array([0.5, 2, 0.7])}))
    np.testing.assert_allclose(*results, rtol=1e-9, equal_nan=False)


def test_sizes_can_be_changed():
    rv = pm.MvNormal.dist(MEAN, COVS)
    assert (
        change_dist_size(rv, (5, 2)).shape
        == change_dist_size(rv, 5, expand=True).shape
        == (5, 2, 3)
    )
    first, second = pm.draw([rv, change_dist_size(rv, 2)], random_seed=0)
    assert (first != second).all()
    assert [to_tuple(x) for x in (None, 3, [2, 3], np.array(4))] == [(), (3,), (2, 3), (4,)]
    assert [rv_size_is_none(x) for x in (None, ())] == [True, False]


MISTAKES = {
    "exactly one of scale": lambda: pm.MvStudentT("x", 3, scale=COV, Sigma=COV),
    "method must be": lambda: pm.MvNormal("x", cov=COV, method="qr"),
    "not positive semidefinite": lambda: pm.MvNormal("x", cov=[[1, 2], [2, 1]]),
    "NaN or infinite": lambda: pm.draw(pm.MvNormal("x", cov=COV * np.log(-pm.HalfNormal("s")))),
    "cov must be square": lambda: pm.MvNormal("x", cov=MEAN),
    "p must be probabilities": lambda: pm.Multinomial("x", 3, [-1, 2]),
    "outside the support": lambda: pm.Multinomial("x", 3, SHARES, observed=[1, 1, 2]),
    "pass support_shape, shape, dims": lambda: pm.ZeroSumNormal("x"),
    "sigma has shape": lambda: pm.ZeroSumNormal("x", SHARES, shape=3),
    "at least 2 axes": lambda: pm.ZeroSumNormal("x", n_zerosum_axes=2, shape=3),
    "do not fit together": lambda: pm.ZeroSumNormal("x", support_shape=(4,), shape=3),
    "made by .dist": lambda: pm.LKJCholeskyCov("x", 1, 2, pm.HalfNormal),
    "the model's variable 's'": lambda: pm.LKJCholeskyCov("x", 1, 2, pm.HalfNormal("s")),
    "sd_dist has 3 entries": lambda: pm.LKJCholeskyCov("x", 1, 2, pm.HalfNormal.dist(SHARES)),
    "n must be a whole number of at least 2": lambda: pm.LKJCorr("x", 1, 1),
    "K must be at least 1": lambda: pm.StickBreakingWeights("x", 1, 0),
    "product has 6 rows": lambda: pm.KroneckerNormal("x", MEAN, [COV, SMALL]),
    "symmetric": lambda: pm.CAR("x", 0, np.tri(3), 0.5, 1),
    "area 1 no neighbour": lambda: pm.CAR("x", 0, np.diag([1, 0]), 0.5, 1),
    "only 0 and 1": lambda: pm.ICAR("x", W),
    "improper": lambda: pm.draw(pm.ICAR.dist(W > 0)),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_mistakes_are_named(message):
    with pm.Model(), pytest.raises((TypeError, ValueError), match=message):
        MISTAKES[message]()
