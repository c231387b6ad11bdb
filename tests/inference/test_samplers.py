"""Every sampler gives exact answers, and samplers broken on purpose do not."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import priory
from priory import reference
from tests.helpers import NORMAL_MEANS, NORMAL_SDS, may_warn, problem, without_gradient
from tests.inference.exact import CASES, Case, worst_error

SAMPLERS = {
    "adaptive": priory.metropolis,
    "laplace": partial(priory.metropolis, proposal="laplace"),
    "nuts": priory.nuts,
    "nuts-diagonal": partial(priory.nuts, metric="diagonal"),
    "nuts-dense": partial(priory.nuts, metric="dense"),
    "nuts-low-rank": partial(priory.nuts, metric="low_rank"),
    "population": lambda target, **options: priory.sample(without_gradient(target), **options),
}
LIMIT = 4  # standard errors
# Samplers that do not suit a case, and so may mix slowly on it.
SLOW = {
    *(("laplace", case) for case in ("bounded", "skewed", "heavy")),
    ("nuts-diagonal", "correlated"),
    ("nuts-low-rank", "correlated"),
}
GAMMA = Case(
    priory.Density(lambda x: 2 * np.log(x[0]) - x[0], 1, bounds=[(0, None)]), [stats.gamma(3)]
)


def multiplicative(x, rng):
    step = rng.normal(0, 1.2)
    return x * np.exp(step), step


@may_warn
@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("sampler", SAMPLERS)
def test_exact_answers(sampler, case):
    trace = SAMPLERS[sampler](CASES[case].target, rng=0)
    least_effective = 100 if (sampler, case) in SLOW else 400
    assert worst_error(trace.draws, CASES[case], least_effective) < LIMIT


@pytest.mark.parametrize(
    ("case", "proposal"), [(CASES["skewed"], 2.0), (GAMMA, 3.0), (GAMMA, multiplicative)]
)
def test_exact_answers_with_a_given_proposal(case, proposal):
    trace = priory.metropolis(case.target, proposal=proposal, draws=2000, rng=0)
    assert worst_error(trace.draws, case, least_effective=1000) < LIMIT


def test_the_check_rejects_a_missing_hastings_term():
    trace = priory.metropolis(
        GAMMA.target, proposal=lambda x, rng: (multiplicative(x, rng)[0], 0), rng=0
    )
    assert 4 * LIMIT < worst_error(trace.draws, GAMMA) < np.inf  # for its bias, not for slowness


def test_the_check_rejects_a_missing_jacobian():
    trace = priory.metropolis(lambda u: GAMMA.target.log_density(np.exp(u)), [0.0], rng=0)
    assert 4 * LIMIT < worst_error(np.exp(trace.draws), GAMMA) < np.inf


def test_the_check_rejects_dropped_rejections():
    chains = priory.metropolis(GAMMA.target, draws=20_000, thin=1, rng=0).draws
    assert worst_error(chains, GAMMA) < LIMIT
    moves = np.array([chain[1:][np.diff(chain[:, 0]) != 0][:6000] for chain in chains])
    assert LIMIT < worst_error(moves, GAMMA) < np.inf


@may_warn
@pytest.mark.parametrize("is_broken", [False, True])
def test_the_check_rejects_nuts_that_ignores_the_weights_of_its_points(is_broken, monkeypatch):
    case = Case(priory.Density(lambda x: -0.5 * x @ x, 1, np.negative), [stats.norm()])
    first = priory.nuts(case.target, draws=1, rng=0)
    for state in first._states:
        state["step_size"][0] = 1.6 / state["scales"][0]  # so long that the weights differ
    merge = reference._nuts.Transition.merge

    def merge_evenly(self, old, new, favour_new):
        return merge(self, old._replace(log_weight=0), new._replace(log_weight=0), favour_new)

    if is_broken:
        monkeypatch.setattr(reference._nuts.Transition, "merge", merge_evenly)
    error = worst_error(reference.resume(first, case.target).draws, case)
    assert error > 2 * LIMIT if is_broken else error < LIMIT


@may_warn
@pytest.mark.parametrize("sampler", ["adaptive", "laplace", "nuts", "wrong prior"])
def test_simulation_based_calibration(sampler):
    rng, ranks = np.random.default_rng(0), []
    prior = (1, 0.5) if sampler == "wrong prior" else (1, 2)
    for _ in range(300):
        truth = rng.normal(1, 2), stats.truncnorm.rvs(-0.5, np.inf, 1, 2, random_state=rng)
        target = priory.NormalPosterior(rng.normal(*truth, 6), prior, prior)
        run = SAMPLERS.get(sampler, priory.metropolis)
        ranks.append(
            (run(target, chains=1, draws=9, thin=30, rng=rng).draws[0] < truth).sum(axis=0)
        )
    p = [stats.chisquare(np.bincount(r, minlength=10)).pvalue for r in np.transpose(ranks)]
    assert (min(p) > 0.001) == (sampler != "wrong prior")


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_the_normal_model_matches_quadrature(sampler, normal_model):
    trace = SAMPLERS[sampler](normal_model, draws=20_000, rng=0)
    table = trace.summary()
    assert table["ess_bulk"].min() > 20_000  # a quarter of the draws, or the errors would be wide
    assert np.all(np.abs(table["mean"] - NORMAL_MEANS) < LIMIT * table["mcse_mean"])
    assert np.all(np.abs(table["sd"] - NORMAL_SDS) < LIMIT * table["mcse_sd"])
    assert trace.stats["lp"][1, 7] == pytest.approx(normal_model.log_density(trace.draws[1, 7]))


def test_a_fixed_width_gives_the_references_chain(observations):
    fast, plain = (
        module.metropolis(module.NormalPosterior(observations), proposal=0.05, thin=2, rng=3)
        for module in (priory, reference)
    )
    assert_array_equal(fast.draws, plain.draws)
    assert fast.acceptance_rate == plain.acceptance_rate


@may_warn
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("metropolis", {"proposal": "adaptive", "warmup": 600}),
        ("metropolis", {"proposal": "laplace"}),
        ("nuts", {"warmup": 25, "metric": "dense"}),
        ("nuts", {"warmup": 25, "metric": "diagonal"}),
    ],
)
def test_adaptive_samplers_follow_the_reference(name, options):
    traces = []
    for module in (priory, reference):
        net, X, y, _ = problem(module, "bernoulli", hidden=())
        traces.append(getattr(module, name)(net.posterior(X, y), draws=20, rng=0, **options))
    assert_allclose(traces[0].draws, traces[1].draws, atol=1e-5)
    for statistic, values in traces[0].stats.items():
        assert_allclose(values, traces[1].stats[statistic], atol=1e-4)


@may_warn
def test_either_sampler_takes_either_target(observations):
    draws = [
        sampler.metropolis(model.NormalPosterior(observations), warmup=99, draws=20, rng=0).draws
        for sampler in (priory, reference)
        for model in (priory, reference)
    ]
    assert_allclose(draws, [draws[0]] * 4, rtol=1e-9)


def test_nuts_without_a_gradient_points_to_metropolis():
    with pytest.raises(TypeError, match="metropolis"):
        priory.nuts(lambda x: -x @ x, [0.0], record=False)
    with pytest.raises(TypeError, match="metropolis"):
        priory.nuts(lambda x: -abs(np.fft.fft(x)[0]), [0.0])


@may_warn  # the diagonal metric's draws are worth about as few as the check allows
@pytest.mark.long
def test_nuts_learns_a_correlation_that_a_diagonal_metric_cannot():
    target = CASES["correlated"].target
    auto, diagonal = (priory.nuts(target, metric=name, rng=0) for name in ("auto", "diagonal"))
    assert 3 * auto.stats["n_steps"].mean() < diagonal.stats["n_steps"].mean()
    assert 0.75 < auto.acceptance_rate < 0.93


def test_nuts_keeps_a_margin_of_acceptance_only_where_the_curvature_varies():
    def accepted(log_density, gradient):
        trace = priory.nuts(log_density, np.ones(2), gradient=gradient, chains=8, rng=0)
        return trace.stats["acceptance_rate"].mean()

    assert 0.8 < accepted(lambda x: -0.5 * x @ x, lambda x: -x) < 0.865
    assert accepted(lambda x: (x - np.exp(x)).sum(), lambda x: 1 - np.exp(x)) > 0.865


@may_warn
def test_a_fixed_width_step_is_normal_far_into_its_tails():
    flat = priory.Density(lambda x: 0.0, 100)
    steps = np.diff(priory.metropolis(flat, proposal=2, thin=1, draws=20_000, rng=0).draws, axis=1)
    edges = np.array([-np.inf, *np.linspace(-4.4, 4.4, 177), np.inf])
    expected = steps.size * np.diff(stats.norm.cdf(edges))
    assert stats.chisquare(np.histogram(steps / 2, edges)[0], expected).pvalue > 0.001
