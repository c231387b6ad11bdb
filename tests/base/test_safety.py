"""Odd input never crashes or gives a silent NaN; threads, forks and repeats change nothing."""

import gc
import multiprocessing
import tracemalloc
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial

import joblib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from numpy.testing import assert_allclose, assert_array_equal

import priory
import priory.pymc as pm
from priory import reference, textbook
from tests.helpers import LIKELIHOODS, problem

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
EXTREMES = [0, 1, -1, 2, 1e-310, 1e-30, 1e30, -1e300, 1e308, np.inf, np.nan]


@st.composite
def arrays(draw, *shape, wild=True):
    """Mostly of this shape and of ordinary values, in any dtype and layout."""
    if wild and draw(st.integers(0, 9)) == 9:
        shape = draw(hnp.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=4))
    values = np.array(np.random.default_rng(draw(st.integers(0, 99))).uniform(0, 1.9, shape))
    if wild and values.size and draw(st.booleans()):
        values.flat[draw(st.integers(0, values.size - 1))] = draw(st.sampled_from(EXTREMES))
    with np.errstate(all="ignore"):
        values = values.astype(
            draw(st.sampled_from(["f8", "f8", ">f8", "f4", "f2", "i1", "?", "O"]))
        )
    layouts = [np.asarray, np.flip, partial(np.array, order="F"), np.ndarray.tolist]
    return draw(st.sampled_from(layouts))(values)


def outcome(call):
    """Return the numbers that a call gives, or None if it refuses in the package's own words."""
    try:
        numbers = np.concatenate([np.ravel(part) for part in call()]).astype(float)
    except (ValueError, TypeError, IndexError, pm.UnsupportedError) as error:
        trail = error.__traceback__
        while trail.tb_next:
            trail = trail.tb_next
        assert trail.tb_frame.f_globals["__name__"].startswith(("priory", "sklearn")), repr(error)
        return None
    assert not np.isnan(numbers).any()
    return numbers


@given(st.data(), st.sampled_from(LIKELIHOODS), st.sampled_from(["relu", "tanh"]), st.booleans())
@settings(max_examples=300)
def test_networks_give_the_references_answer_or_an_error(data, likelihood, activation, wild):
    n_inputs, n_rows = data.draw(st.integers(1, 5)), data.draw(st.integers(1, 110))
    hidden = data.draw(st.lists(st.integers(1, 9), max_size=3))
    net, _, y, _ = problem(priory, likelihood, activation, hidden, n_rows, n_inputs)
    X, weights = (
        data.draw(arrays(n_rows, n_inputs, wild=wild)),
        data.draw(arrays(net.n_weights, wild=wild)),
    )

    def answers(module):
        net = problem(module, likelihood, activation, hidden, n_rows, n_inputs)[0]
        w = np.multiply(weights, 0.1) if not wild else weights
        return *net.posterior(X, y).value_and_gradient(w), net.predict(w, X), net.outputs(w, X, w)

    fast, plain = (outcome(partial(answers, module)) for module in (priory, reference))
    assert wild or fast is not None
    if fast is not None and plain is not None and np.abs(plain).max() < 1e20:
        assert_allclose(fast, plain, rtol=1e-8, atol=1e-8 * np.abs(plain).max())


def sampled(sampler, **options):
    def call(data, x):
        return [
            sampler(priory.NormalPosterior(data), x, draws=4, warmup=30, rng=0, **options).draws
        ]

    return call


def estimated(kind, method):
    def call(data, x):
        model = kind((2,), method=method, effort=0.01, n_jobs=1, random_state=0)
        y = data if kind is priory.BayesianMLPRegressor else np.arange(6) % 2
        model.fit(np.reshape(data, (-1, 1)), y)
        return model.predict_interval(np.reshape(x, (-1, 1))), model.feature_relevance_

    return call


def modelled(data, x):
    with pm.Model() as model:
        pm.StudentT("y", pm.Gamma("nu", x, 1).sum(), pm.Normal("mu", x, 1)[0], observed=data)
    return [model.target().log_density([1, 1, 0, 0]), *pm.find_MAP(model=model).values()]


CALLS = {
    "value": lambda data, x: priory.NormalPosterior(data).value_and_gradient(x),
    "prior": lambda data, x: [priory.NormalPosterior(data, x, x).log_density([1, 1])],
    "density": lambda data, x: [priory.Density(np.min, 2, bounds=[x, x]).log_density(x)],
    "hessian": lambda data, x: [priory.hessian(priory.NormalPosterior(data), x)],
    "check": lambda data, x: [priory.check_gradient(priory.NormalPosterior(data), x)],
    "ascent": lambda data, x: [priory.gradient_ascent(priory.NormalPosterior(data), x).x],
    "mode": lambda data, x: [priory.find_map(priory.NormalPosterior(data), x).x],
    "laplace": lambda data, x: [priory.laplace(priory.NormalPosterior(data), x).sample(2, 0)],
    "adaptive": sampled(priory.metropolis),
    "width": lambda data, x: sampled(priory.metropolis, proposal=x)(data, None),
    "nuts": sampled(priory.nuts),
    "sample_prior": lambda data, x: [priory.Network(1, ()).sample_prior(2, x, 0)],
    "clusters": lambda data, x: [priory.datasets.cluster_probability(x)],
    "bayes": lambda data, x: [textbook.bayes_rule(data, data)],
    "accept": lambda data, x: [textbook.accept_proposal(1, 1, 0, 2, x, x, data)],
    "area": lambda data, x: [textbook.estimate_area(lambda p: p[:, 0] < 1, [x, x], 9, 0).value],
    "pymc": modelled,
    **{
        f"{kind.__name__}-{method}": estimated(kind, method)
        for kind in (priory.BayesianMLPClassifier, priory.BayesianMLPRegressor)
        for method in ("mcmc", "laplace")
    },
}


@pytest.mark.parametrize("name", CALLS)
def test_a_call_gives_numbers_or_a_clear_error(name):
    results = []

    @given(arrays(6), arrays(2))
    @settings(max_examples=40 if "MLP" in name else 100)
    def attempt(data, x):
        results.append(outcome(partial(CALLS[name], data, x)))

    attempt()
    assert any(result is not None for result in results)


def test_eight_threads_get_the_serial_answers():
    net, X, y, _ = problem(priory, "gaussian", n_rows=2000)
    target, points = net.posterior(X, y), net.sample_prior(64, rng=0)
    model = priory.BayesianMLPRegressor(effort=0.02, random_state=0).fit(X, y)
    with pm.Model() as graph:
        pm.Normal("y", X @ pm.Normal("beta", shape=3), observed=y)
    graph = graph.target()

    def work(x):
        draws = priory.nuts(graph, draws=3, warmup=9, rng=0).draws.ravel()
        intervals = model.predict_interval(x[:30].reshape(-1, 3)).ravel()
        return np.hstack([target.gradient(x), graph.gradient(x[:3]), intervals, draws])

    with ThreadPoolExecutor(8) as pool:
        assert_array_equal(list(pool.map(work, points)), list(map(work, points)))


def draws_from(target):
    return priory.nuts(target, rng=0).draws


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork here")
def test_sampling_works_after_fork_and_under_joblib(normal_model):
    expected = draws_from(normal_model)
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        assert_array_equal(pool.submit(draws_from, normal_model).result(60), expected)
    jobs = [joblib.delayed(draws_from)(normal_model)] * 2
    assert_array_equal(joblib.Parallel(2)(jobs), [expected] * 2)


@pytest.mark.long
def test_memory_is_flat_over_a_thousand_fits():
    net, X, y, _ = problem(priory, "bernoulli", hidden=())
    model = priory.BayesianMLPClassifier((2,), effort=0.01, n_jobs=1, random_state=0)
    used = []
    tracemalloc.start()
    for index in range(1000):
        priory.laplace(net.posterior(X, y), rng=0)
        if index % 100 == 0:
            model.fit(X, y).predict(X)
            priory.nuts(net.posterior(X, y), draws=5, warmup=9, rng=0)
            gc.collect()
            used.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert used[-1] - used[2] < 100_000
