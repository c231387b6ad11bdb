"""Sequential Monte Carlo, against known weights and evidences."""

import math
import pickle
import time
from functools import partial

import hard_targets
import numpy as np
import pytest
from hard_targets import scattered_modes, two_modes
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import priory
import priory.pymc as pm
from priory import reference
from priory._inference import moves
from priory._inference.priors import FrozenPrior
from tests.helpers import interrupted, may_warn, needs_signals
from tests.inference.exact import Case, mean_error, share_error, worst_error

MODES = {
    "two in 2": two_modes(2),
    "two in 10": two_modes(10),
    "unequal in 5": two_modes(5, (0.5, 0.25)),
    "eight in 2": scattered_modes(2, 8),
    "two in 20": pytest.param(two_modes(20), marks=pytest.mark.long),
}


@pytest.mark.parametrize("modes", MODES.values(), ids=list(MODES))
def test_modes_get_their_weights(modes, rng):
    trace = priory.smc(modes, modes.prior, rng=0)
    nearest = np.square(trace.draws[..., None, :] - modes.centres).sum(axis=-1).argmin(axis=-1)
    # Where modes overlap, the share of draws that is nearest to each is not quite its weight.
    chosen = rng.choice(len(modes.weights), 200_000, p=modes.weights)
    noise = rng.standard_normal((len(chosen), modes.centres.shape[1]))
    exact = modes.weights_in(modes.centres[chosen] + modes.sds[chosen, None] * noise)
    for mode, share in enumerate(exact):
        assert share_error(nearest == mode, share, least_effective=1500) < 4
    assert abs(trace.log_evidence - modes.log_evidence) < min(0.1, 4 * trace.log_evidence_error)


@pytest.mark.parametrize("case", [hard_targets.regression(8), hard_targets.shells(2)])
def test_the_evidence(case):
    trace = priory.smc(case.log_likelihood, case.prior, rng=0)
    assert abs(trace.log_evidence - case.log_evidence) < min(0.1, 4 * trace.log_evidence_error)


def conjugate(x):
    """Three of ten, a count of 4, a measurement of 2, and two of `x[3]` trials."""
    trials = math.log(math.comb(int(x[3]), 2) / 2 ** x[3]) if x[3] >= 2 else -math.inf
    share = math.log(120) + 3 * math.log(x[0]) + 7 * math.log1p(-x[0])
    count = 4 * math.log(x[1]) - x[1] - math.log(24)
    return share + count - 0.5 * (x[2] - 2) ** 2 - 0.5 * math.log(2 * math.pi) + trials


PRIOR = {"p": stats.beta(2, 2), "rate": stats.gamma(3), "mu": stats.norm, "n": stats.poisson(6)}
POSTERIOR = Case(None, [stats.beta(5, 9), stats.gamma(7, scale=0.5), stats.norm(1, 0.5**0.5)])
LOG_EVIDENCE = (
    stats.betabinom.logpmf(3, 10, 2, 2)
    + stats.nbinom.logpmf(4, 3, 0.5)
    + stats.norm.logpdf(2, 0, 2**0.5)
    + stats.poisson.logpmf(2, 3)
)
run = partial(priory.smc, conjugate, PRIOR, particles=400, draws=800, rng=0)


def test_exact_answers_with_bounded_and_discrete_priors():
    trace = priory.smc(conjugate, PRIOR, rng=0)
    assert trace.names == ("p", "rate", "mu", "n")
    assert worst_error(trace.draws[..., :3], POSTERIOR, least_effective=1500) < 4
    for unseen in range(6):
        chance = stats.poisson.pmf(unseen, 3)
        assert share_error(trace.draws[..., 3] == 2 + unseen, chance, least_effective=1500) < 4
    assert trace.log_evidence == pytest.approx(LOG_EVIDENCE, abs=4 * trace.log_evidence_error)
    x = trace.draws[0, 5]
    log_prior = PRIOR["n"].logpmf(x[3]) + sum(PRIOR[k].logpdf(trace[k][5]) for k in trace.names[:3])
    assert trace.stats["lp"][0, 5] == pytest.approx(conjugate(x) + log_prior)


@may_warn
@pytest.mark.parametrize("fault", ["no Jacobian", "no Hastings term"])
def test_the_check_rejects_a_broken_version(fault, monkeypatch):
    if fault == "no Jacobian":
        monkeypatch.setattr("priory._base.parameters.Bounds.log_jacobian", lambda _, x: 0 * x[:, 0])
    else:

        class Symmetric:
            def __init__(self, state, rng):
                self.inner = priory._core.samplers.metropolis.PopulationMoves(state, rng)

            def propose(self, points):
                candidates, log_hastings, kinds = self.inner.propose(points)
                return candidates, 0 * log_hastings, kinds

        monkeypatch.setitem(priory._backend.COMPILED.proposals, "PopulationMoves", Symmetric)
    assert worst_error(run(particles=1000, draws=4000).draws[..., :3], POSTERIOR) > 8


@may_warn
@pytest.mark.long
def test_the_stated_error_matches_the_spread_over_seeds():
    traces = [run(draws=1, rng=seed) for seed in range(60)]
    scores = [(trace.log_evidence - LOG_EVIDENCE) / trace.log_evidence_error for trace in traces]
    assert 0.7 < np.sqrt(np.mean(np.square(scores))) < 1.35


@may_warn
@pytest.mark.long
@pytest.mark.parametrize("sampler", ["smc", "sample", "wrong prior"])
def test_simulation_based_calibration(sampler):
    rng, ranks = np.random.default_rng(0), []
    prior = stats.gamma(4 if sampler == "wrong prior" else 2)
    for _ in range(200):
        count = rng.poisson(truth := rng.gamma(2))

        def log_likelihood(x, count=count):
            return special.xlogy(count, x[0]) - x[0]

        if sampler == "sample":
            target = priory.Density(
                lambda x: log_likelihood(x) + np.log(x[0]) - x[0], 1, bounds=(0, None)
            )
            draws = priory.sample(target, chains=1, draws=9, thin=8, rng=rng).draws
        else:
            draws = rng.choice(
                priory.smc(log_likelihood, prior, particles=200, draws=200, rng=rng)["x"], 9
            )
        ranks.append((draws < truth).sum())
    assert (stats.chisquare(np.bincount(ranks, minlength=10)).pvalue > 0.001) == (
        sampler != "wrong prior"
    )


def assert_same(trace, other):
    assert_array_equal(trace.draws, other.draws)
    assert_array_equal(trace.stats["lp"], other.stats["lp"])
    assert (trace.log_evidence, trace.n_calls) == (other.log_evidence, other.n_calls)


@may_warn
def test_resume_gives_the_draws_of_an_unbroken_run(tmp_path):
    first, whole = run(draws=150, chains=2), run(chains=2)
    assert_same(priory.resume(first, conjugate, 650), whole)
    assert_same(priory.resume(pickle.loads(pickle.dumps(first)), conjugate, 650), whole)
    first.save(tmp_path / "trace")
    loaded = priory.load(tmp_path / "trace")
    assert_same(loaded, first)
    resumed = priory.resume(loaded, conjugate, 650)
    assert_same(resumed, whole)
    assert resumed.names == first.names
    with pytest.raises(ValueError, match="another target.*likelihood"):
        priory.resume(loaded, lambda x: 2 * conjugate(x))
    with pytest.raises(ValueError, match="another target.*prior"):
        priory.resume(loaded, conjugate, prior=PRIOR | {"mu": stats.norm(1)})


@may_warn
def test_a_prior_that_no_file_can_hold_is_passed_again(tmp_path):
    prior = stats.rv_histogram(([1, 3], [0.0, 1, 2]), density=True)
    trace = priory.smc(lambda x: -x[0], prior, particles=100, draws=100, rng=0)
    trace.save(tmp_path / "trace")
    with pytest.raises(ValueError, match="prior="):
        priory.resume(priory.load(tmp_path / "trace"), lambda x: -x[0])
    more = priory.resume(priory.load(tmp_path / "trace"), lambda x: -x[0], 9, prior=prior)
    assert more.draws.shape == (1, 109, 1)


@may_warn
def test_threads_dask_and_the_reference_give_the_same_result(dask_client, observations):
    target, prior = priory.NormalPosterior(observations), [stats.norm(0, 3), stats.expon()]
    call = partial(priory.smc, particles=200, draws=300, rng=0)
    local = call(target, prior, n_jobs=1)
    assert_same(call(target, prior, n_jobs=2), local)
    assert_same(call(target, prior, executor=dask_client.get_executor()), local)
    plain = reference.smc(reference.NormalPosterior(observations), prior, **call.keywords)
    assert_allclose(plain.draws, local.draws, atol=1e-6)
    with pytest.raises(ZeroDivisionError):
        call(lambda x: 1 / int(x[0] < 3), prior, executor=dask_client.get_executor())
    with pytest.raises(TypeError, match="get_executor"):
        call(target, prior, executor=dask_client)


@needs_signals
@may_warn
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_keeps_the_last_stage(n_jobs, tmp_path):
    calls = [0]

    def slow_later(x):
        calls[0] += 1
        time.sleep(0.01 * (calls[0] > 1500))
        return conjugate(x)

    trace, message = interrupted(priory.smc, slow_later, PRIOR, n_jobs=n_jobs, **run.keywords)
    assert "during tempering" in message
    assert math.isnan(trace.log_evidence)
    trace.save(tmp_path / "trace")
    assert_same(priory.resume(priory.load(tmp_path / "trace"), conjugate, 800), run())


@may_warn
def test_the_progress_bar_appears_only_when_asked_for(capsys):
    run()
    assert capsys.readouterr().err == ""
    run(progress=True)
    assert "100%" in capsys.readouterr().err


def test_particles_that_cannot_move_are_reported(monkeypatch):
    monkeypatch.setattr(
        moves.PopulationKernel, "sweep", lambda _, p, v: (np.zeros(len(v), int), v > np.inf)
    )
    monkeypatch.setattr("priory._inference.tempering._MOST_FINAL_SWEEPS", 2)
    with pytest.warns(priory.ConvergenceWarning, match="move too slowly"):
        run()


def test_nan_is_rejected_and_reported():
    with pytest.warns(priory.NaNDensityWarning):
        trace = priory.smc(lambda x: 0 * np.log(x[0]), stats.norm(), rng=0)
    assert trace.log_evidence == pytest.approx(math.log(0.5), abs=4 * trace.log_evidence_error)
    assert trace.log_evidence_error < 0.0125


def test_a_prior_of_arrays_is_a_block(rng):
    prior = FrozenPrior({"a": stats.norm([0, 1], scale=[[1], [2]]), "b": stats.norm(loc=3)})
    assert prior.names == {"a": (2, 2), "b": ()}
    x = rng.normal(size=(3, 5))
    assert_allclose(
        prior.log_density(x), stats.norm([0, 1, 0, 1, 3], [1, 1, 2, 2, 1]).logpdf(x).sum(1)
    )


@pytest.mark.parametrize(
    ("prior", "function", "message"),
    [
        ([], sum, "prior is empty"),
        ([(0, 1)], sum, r"prior\[0\] is \(0, 1\); it must be a frozen"),
        ({"a": stats.gamma}, sum, r"prior\['a'\] is not frozen"),
        ([stats.norm(0, -1)], sum, "out of range"),
        ([stats.multivariate_normal([0, 0])], sum, "of one number"),
        ([stats.norm()], lambda x: -np.inf, "finite at only 0 of"),
        ([stats.norm()], lambda x: np.inf, r"\+inf"),
        ([stats.norm()], priory.Density(sum, 2), "1 parameters and the log-likelihood 2"),
    ],
)
def test_bad_input(prior, function, message):
    with pytest.raises((TypeError, ValueError), match=message):
        priory.smc(function, prior, particles=50)


def conjugate_model():
    with pm.Model() as model:
        pm.Binomial("heads", 10, pm.Beta("p", 2, 2), observed=3)
        pm.Poisson("count", pm.Gamma("rate", 3, 1), observed=4)
        pm.Potential("measured", pm.logp(pm.Normal.dist(pm.Normal("mu")), 2))
        pm.Binomial("seen", pm.Poisson("n", 6), 0.5, observed=2)
    return model


def test_a_models_draws_and_evidence():
    result = pm.sample_smc(model=conjugate_model(), random_seed=0)
    assert worst_error(result.trace.draws[..., :3], POSTERIOR, least_effective=1500) < 4
    assert result.posterior["n"].shape == (2, 2000)
    assert result.posterior["n"].dtype.kind == "i"
    found = result.sample_stats["log_marginal_likelihood"]
    assert_allclose(found[:, -1], LOG_EVIDENCE, atol=0.05)
    assert float(found.mean()) == pytest.approx(result.trace.log_evidence)
    assert_array_equal(result.sample_stats["beta"][:, -1], 1)


def test_a_model_with_a_simplex_random_bounds_and_a_hierarchy():
    with hard_targets.eight_schools() as model:
        pm.Multinomial("counts", 6, pm.Dirichlet("shares", np.ones(3)), observed=[1, 2, 3])
        pm.Uniform("low", 0, pm.Exponential("top", 1))
    result = pm.sample_smc(model=model, chains=1, random_seed=0)
    for draws, mean in zip(result["shares"].T, np.array([2, 3, 4]) / 9, strict=True):
        assert mean_error(draws[None], mean, least_effective=1000) < 4
    assert result["low"].mean() == pytest.approx(0.5, abs=0.06)
    below = np.mean(result["tau"] < hard_targets.eight_schools_quantile(0.5))
    assert below == pytest.approx(0.5, abs=0.06)


@may_warn
def test_a_models_run_resumes_and_takes_an_executor_and_a_start(dask_client):
    model = conjugate_model()
    call = partial(pm.sample_smc, model=model, particles=200, random_seed=0)
    whole = call(300)
    assert_array_equal(priory.resume(call(100), model, 200)["p"], whole["p"])
    assert_array_equal(call(300, executor=dask_client.get_executor())["p"], whole["p"])
    started = call(2000, pm.smc.MH, start={"rate_log__": np.linspace(-1, 2, 50)})
    assert mean_error(started.trace.draws[..., 1], 3.5, least_effective=1000) < 4


def test_a_flat_prior_is_refused():
    with pm.Model() as model:
        pm.Normal("y", pm.Flat("x"), observed=1.0)
    with pytest.raises(ValueError, match="'x' is improper"):
        pm.sample_smc(model=model)
