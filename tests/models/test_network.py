"""The network kernel against the reference, and the reference against SciPy."""

import itertools
import pickle
import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats
from sklearn.metrics import log_loss

import priory
from priory import reference
from priory._inference.optimize import shared_objective
from tests.helpers import LIKELIHOODS, problem, relative_error

TOLERANCE = {"float64": 1e-10, "float32": 1e-4}
SHAPES = [
    ((), 1),
    ((5,), 1),
    ((5,), 49),
    ((9,), 707),
    ((1, 2, 3), 97),
    ((13, 6), 401),
    ((70, 41), 203),
]


def assert_matches_reference(arguments, weights, dtype, X, y, **options):
    fast = problem(priory, *arguments)[0].posterior(X, y, dtype=dtype, **options)
    plain = problem(reference, *arguments)[0].posterior(X, y, **options)
    value, gradient = plain.value_and_gradient(weights)
    assert np.isfinite(value)
    assert relative_error(fast.log_density(weights), value) < TOLERANCE[dtype]
    assert relative_error(fast.value_and_gradient(weights)[0], value) < TOLERANCE[dtype]
    assert relative_error(fast.gradient(weights), gradient) < TOLERANCE[dtype]


@pytest.mark.parametrize("dtype", TOLERANCE)
@pytest.mark.parametrize("activation", ["relu", "tanh"])
@pytest.mark.parametrize("likelihood", LIKELIHOODS)
def test_value_and_gradient_match_reference(likelihood, activation, dtype, instruction_set):
    rng = np.random.default_rng(1)
    for hidden, n_rows in SHAPES:
        arguments = likelihood, activation, hidden, n_rows
        net, X, y, weights = problem(priory, *arguments)
        weights /= np.sqrt(1 + sum(hidden) / 10)
        assert_matches_reference(arguments, weights, dtype, X, y)
        options = {
            "prior_precision": rng.uniform(0.1, 3, net.n_weights),
            "sample_weight": rng.uniform(0.1, 3, n_rows),
            "noise_std": 0.3 if likelihood == "gaussian" else 1.0,
        }
        assert_matches_reference(arguments, weights, dtype, X, y, **options)


@pytest.mark.parametrize("dtype", TOLERANCE)
def test_every_size_of_register_block(dtype, instruction_set):
    for n_inputs, width in itertools.product(range(1, 18), range(1, 14)):
        for hidden in ((width,), (n_inputs, width)):
            arguments = "gaussian", "relu", hidden, 21, n_inputs
            _, X, y, weights = problem(priory, *arguments)
            assert_matches_reference(arguments, weights, dtype, X, y)


@pytest.mark.parametrize("dtype", TOLERANCE)
@pytest.mark.parametrize("weighted", [False, True])
def test_batches_of_any_size_match_reference(weighted, dtype, instruction_set):
    rng, arguments = np.random.default_rng(0), ("bernoulli", "relu", (5,), 1000)
    net, X, y, weights = problem(priory, *arguments)
    options = {"sample_weight": rng.uniform(0.1, 3, 1000) if weighted else None}
    fast = net.posterior(X, y, dtype=dtype, **options)._evaluator()
    plain = problem(reference, *arguments)[0].posterior(X, y, **options)._evaluator()
    for size in (999, 1, 320, 161, 7):
        rows = rng.permutation(1000)[:size]
        results = (evaluator.value_and_gradient(weights, rows) for evaluator in (fast, plain))
        for actual, expected in zip(*results, strict=True):
            assert relative_error(actual, expected) < TOLERANCE[dtype]


def test_many_even_odds_do_not_overflow_their_shared_logarithm(instruction_set):
    net, y = priory.Network(1, ()), np.arange(1000) % 2
    for logit in (0.0, 0.34, 0.35):
        target = net.posterior(np.zeros((1000, 1)), y, dtype="float32")
        expected = stats.bernoulli.logpmf(y, special.expit(logit)).sum()
        expected += stats.norm.logpdf([logit, 0]).sum()
        assert target.log_density([logit, 0]) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("dtype", TOLERANCE)
@pytest.mark.parametrize("likelihood", ["bernoulli", "categorical"])
def test_logits_of_a_thousand(likelihood, dtype, instruction_set):
    arguments = likelihood, "relu", (), 301
    net, X, y, weights = problem(priory, *arguments)
    weights *= 1000 / np.abs(net.outputs(weights, X)).max()
    assert_matches_reference(arguments, weights, dtype, X, y, prior_precision=1e-6)
    assert_matches_reference(arguments, weights, dtype, X, y, sample_weight=np.full(301, 0.5))


@pytest.mark.parametrize("likelihood", LIKELIHOODS)
def test_log_density_keeps_every_constant(likelihood):
    net, X, y, weights = problem(priory, likelihood)
    f = net.outputs(weights, X)
    terms = {
        "bernoulli": lambda: stats.bernoulli.logpmf(y, special.expit(f)),
        "categorical": lambda: special.log_softmax(f, axis=1)[np.arange(len(y)), y],
        "gaussian": lambda: stats.norm.logpdf(y, f, 1),
        "heteroscedastic": lambda: stats.norm.logpdf(y, f[:, 0], np.exp(f[:, 1])),
    }[likelihood]()
    target = net.posterior(X, y, prior_precision=4)
    expected = terms.sum() + stats.norm.logpdf(weights, 0, 0.5).sum()
    assert target.log_density(weights) == pytest.approx(expected, rel=1e-12)
    assert priory.check_gradient(target, weights) < 1e-6


@pytest.mark.parametrize("hidden", [(7,), (7, 5)])
@pytest.mark.parametrize("activation", ["relu", "tanh"])
@pytest.mark.parametrize("likelihood", LIKELIHOODS)
def test_predictions_match_reference(likelihood, activation, hidden, instruction_set):
    net, X, _, mode = problem(priory, likelihood, activation, hidden, n_rows=331)
    plain = problem(reference, likelihood, activation, hidden)[0]
    stack = mode + 0.1 * net.sample_prior(29, rng=0)
    for call in ("predict", "outputs"):
        for at in (None, mode):
            expected = getattr(plain, call)(stack, X, at)
            assert_allclose(getattr(net, call)(stack, X, at), expected, rtol=1e-10, atol=1e-13)
    last = (4,) if likelihood == "categorical" else ()
    assert net.predict(mode, X).shape == (331, *last)
    assert net.predict(stack, X).shape == (29, 331, *last)


def test_linearised_outputs_are_the_first_order_expansion():
    net, X, _, mode = problem(priory, "heteroscedastic")
    shift = net.sample_prior(1, rng=0)[0]
    slope = (net.outputs(mode + 1e-6 * shift, X) - net.outputs(mode - 1e-6 * shift, X)) / 2e-6
    assert_allclose(net.outputs(mode + shift, X, mode), net.outputs(mode, X) + slope, atol=1e-7)


def test_a_published_draw_gives_its_published_probabilities():
    weights = [
        *(-0.817125, -0.458455, -1.363116, -0.207572, 1.027295, 0.709100),
        *(-0.988120, -0.993433, 0.447196, 0.105318, 0.339215, 1.239951),
        *(1.640861, 0.206581, -0.205208),
        *(1.325519, -1.733252, -1.476004, -1.351886, -0.975531, 1.516789),
    ]
    net = priory.Network(2, (5,))
    sure, unsure = net.predict(weights, [[-0.557316, 3.739226], [0.319959, 1.739318]])
    assert (round(sure, 5), round(unsure, 4)) == (0.00166, 0.2812)
    X, y = priory.datasets.make_clusters(200_000, rng=0)
    assert log_loss(y, net.predict(weights, X)) == pytest.approx(0.314, abs=0.003)


def test_clusters_have_the_stated_best_score():
    X, y = priory.datasets.make_clusters(200_000, rng=0)
    best = priory.datasets.cluster_probability(X)
    assert log_loss(y, best) == pytest.approx(0.295, abs=0.003)
    assert np.mean((best > 0.5) == y) == pytest.approx(0.875, abs=0.002)
    assert_allclose(np.cov(X[y == 1].T), np.diag([1.5, 1]), atol=0.02)


def test_prior_draws_have_variance_one_over_precision():
    precision = np.linspace(0.25, 4, 21)
    draws = priory.Network().sample_prior(20_000, precision, rng=0)
    assert_allclose(draws.var(axis=0) * precision, 1, atol=4 * np.sqrt(2 / 20_000))


@pytest.mark.parametrize("likelihood", LIKELIHOODS)
def test_a_row_weight_counts_as_copies(likelihood):
    net, X, y, weights = problem(priory, likelihood)
    counts = np.arange(len(y)) % 3
    weighted = net.posterior(X, y, sample_weight=counts).value_and_gradient(weights)
    copied = net.posterior(X.repeat(counts, axis=0), y.repeat(counts)).value_and_gradient(weights)
    assert_allclose(np.hstack(weighted), np.hstack(copied), rtol=1e-11)


def test_a_target_pickles_without_its_instruction_set():
    net, X, y, weights = problem(priory, "bernoulli")
    target = net.posterior(X, y, dtype="float32")
    gradient = target.gradient(weights)
    pickled = pickle.dumps(target)
    assert b"_float32" not in pickled
    assert_array_equal(pickle.loads(pickled).gradient(weights), gradient)


def test_threads_do_not_change_results():
    net, X, y, weights = problem(priory, "gaussian", hidden=(6,), n_rows=120_000)
    target, stack = net.posterior(X, y), net.sample_prior(20, rng=0)
    assert_array_equal(net.predict(stack, X, n_jobs=1), net.predict(stack, X, n_jobs=3))
    assert_array_equal(target._fisher(weights, 1), target._fisher(weights, 3))
    linear = priory.Network(3, (), likelihood="gaussian").posterior(X.repeat(3, 0), y.repeat(3))
    assert len(linear._parts(False)) > 1
    assert_array_equal(*(priory.find_map(linear, n_jobs=n, rng=0).x for n in (1, 3)))


@pytest.mark.parametrize("n_threads", [1, 2, 9])
def test_parts_shared_among_threads_add_up_to_the_whole(n_threads):
    net, X, y, _ = problem(priory, "gaussian", n_rows=50_000)
    target, before = net.posterior(X, y), threading.active_count()
    assert len(target._parts(False)) == 8
    with shared_objective(target, False, n_threads) as objective:
        for weights in net.sample_prior(100, rng=0):
            pairs = zip(objective(weights), target.value_and_gradient(weights), strict=True)
            assert max(relative_error(*pair) for pair in pairs) < 1e-12
    assert threading.active_count() == before
