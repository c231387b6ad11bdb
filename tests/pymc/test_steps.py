"""The keywords of `sample`, and steps for chosen variables."""

import importlib
import inspect

import numpy as np
import pytest
from scipy import special, stats

import priory
import priory.pymc as pm
from tests.pymc.monte_carlo import assert_means, draws_of

QUICK = {"random_seed": 0, "tune": 200, "chains": 2, "compute_convergence_checks": False}
SHORT = QUICK | {"tune": 30, "draws": 20}
COUNTS = np.array([[3, 0], [5, 1], [4, 0]])
NUTS_STATS = {"energy", "diverging", "tree_depth", "step_size", "max_energy_error"}
METROPOLIS_STATS = {"accept", "accepted", "scaling"}


@pytest.fixture
def model():
    """Rates whose posterior is gamma, and a level that is normal given them."""
    with pm.Model() as model:
        rates = pm.Gamma("rates", 2, 1, shape=2)
        pm.Normal("level", rates.sum(), 1)
        pm.Poisson("y", rates, observed=COUNTS)
        yield model


@pytest.mark.parametrize(
    ("step", "names"),
    [
        (lambda m: pm.NUTS(scaling=np.ones(3), is_cov=True), NUTS_STATS),
        (lambda m: pm.HamiltonianMC(path_length=1), {"accept", "accepted", "path_length"}),
        (lambda m: pm.Metropolis(), METROPOLIS_STATS),
        (lambda m: pm.Metropolis(S=np.ones(3), scaling=1.2, tune=False), METROPOLIS_STATS),
        (lambda m: pm.DEMetropolis(), METROPOLIS_STATS | {"lambda"}),
        (lambda m: pm.DEMetropolisZ(tune="lambda", tune_drop_fraction=0.5), {"lambda"}),
        (lambda m: pm.Slice(), {"nstep_out", "nstep_in"}),
        (lambda m: pm.Metropolis([m["rates"]], proposal_dist=pm.CauchyProposal), NUTS_STATS),
        (lambda m: pm.CompoundStep([pm.Slice(m["rates"]), pm.DEMetropolisZ(m["level"])]), {"lp"}),
    ],
)
def test_continuous_steps_draw_from_the_posterior(model, step, names):
    result = pm.sample(3000, step=step(model), **QUICK)
    rates, shape = draws_of(result, "rates"), 2 + COUNTS.sum(axis=0)
    assert_means(rates, shape / 4)
    assert_means(np.log(rates), special.digamma(shape) - np.log(4))
    assert_means((draws_of(result, "level") - rates.sum(axis=-1)) ** 2, 1)
    assert names <= result.trace.stats.keys()


@pytest.mark.parametrize(
    ("step", "names"),
    [
        (lambda v: pm.BinaryGibbsMetropolis(v, transit_p=0.5), {"lp"}),
        (lambda v: pm.BinaryMetropolis(v), {"lp", "accept", "p_jump"}),
        (lambda v: pm.CategoricalGibbsMetropolis(v, proposal="proportional"), {"lp"}),
        (lambda v: pm.Metropolis(v), {"lp", *METROPOLIS_STATS}),
        (lambda v: pm.Metropolis(v, tune=False), {"lp", *METROPOLIS_STATS}),
    ],
)
def test_discrete_steps_draw_from_the_posterior(step, names):
    a, b = np.indices((2, 2))
    exact = stats.bernoulli.pmf(a, 0.3) * stats.norm.pdf(1.2, a + b, 0.7)
    with pm.Model():
        flags = [pm.Bernoulli("a", 0.3), pm.Bernoulli("b", 0.5)]
        pm.Normal("y", flags[0] + flags[1], 0.7, observed=1.2)
        result = pm.sample(5000, step=step(flags), **QUICK)
    cell = 2 * draws_of(result, "a") + draws_of(result, "b")
    assert_means(cell[..., None] == range(4), exact.ravel() / exact.sum())
    assert result.trace.stats.keys() == names


def test_a_fixed_scaling_sets_the_acceptance_rate():
    with pm.Model():
        pm.Normal("x")
        found = pm.sample(5000, step=pm.Metropolis(scaling=10, tune=False), **QUICK).trace.stats
    assert (found["scaling"] == 10).all()
    assert_means(found["accepted"], 2 / np.pi * np.arctan(2 / 10))


def test_back_ends_change_no_draw(model):
    plain = pm.sample(**SHORT)["rates"]
    options = {"nuts_sampler": "nutpie", "backend": "numba", "compile_kwargs": {"mode": "JAX"}}
    options |= {"mp_ctx": "spawn", "blas_cores": None, "progressbar": "combined", "quiet": True}
    options |= {"n_init": 5, "keep_warning_stat": True, "progressbar_theme": None, "cores": 1}
    options |= {"nuts_sampler_kwargs": {"gradient_backend": "jax"}}
    np.testing.assert_array_equal(pm.sample(**SHORT, **options)["rates"], plain)
    for path in ("sampling.jax", "sampling_jax"):
        function = importlib.import_module(f"priory.pymc.{path}").sample_numpyro_nuts
        np.testing.assert_array_equal(function(**SHORT, chain_method="vectorized")["rates"], plain)


@pytest.mark.parametrize(
    "options",
    [
        {"target_accept": 0.95, "max_treedepth": 2},
        {"nuts": {"target_accept": 0.95, "max_treedepth": 2, "step_scale": 0.1}},
        {"nuts_sampler": "nutpie", "nuts": {"maxdepth": 2, "anything": 1}, "target_accept": 0.95},
        {"nuts_sampler_kwargs": {"nuts_kwargs": {"max_tree_depth": 2}, "target_accept": 0.95}},
        {"nuts_kwargs": {"max_treedepth": 2}, "step_kwargs": {"nuts": {"target_accept": 0.95}}},
        {"step": pm.NUTS(target_accept=0.95, max_treedepth=2)},
    ],
)
def test_the_settings_of_nuts_count_in_every_spelling(model, options):
    trace = pm.sample(**SHORT, **options).trace
    assert trace._sampler.target_accept == 0.95
    assert trace.stats["tree_depth"].max() == 2


def test_automatic_steps_take_their_keywords(model):
    pm.Poisson("k", 50)
    trace = pm.sample(**SHORT, target_accept=0.9, metropolis={"scaling": 3, "tune": False}).trace
    assert trace._sampler.target_accept == 0.9
    assert (trace.stats["scaling"] == 3).all()


@pytest.mark.parametrize(
    "seed", [int, lambda n: [n, 7], np.random.default_rng, np.random.RandomState]
)
def test_a_seed_repeats_a_run_that_starts_from_the_prior(model, seed):
    a, b, c = (
        pm.sample(**SHORT | {"random_seed": seed(n)}, initvals={"level": "prior"})["level"]
        for n in (1, 1, 2)
    )
    assert np.array_equal(a, b)
    assert not np.array_equal(a, c)


@pytest.mark.parametrize("init", ["adapt_diag", "ADVI", "advi+adapt_diag", "map", "adapt_full"])
def test_starts_are_used_as_given_unless_jittered(model, init):
    starts = [{"level": 50.0}, {"level": -50.0, "rates_log__": np.zeros(2)}]
    step = pm.Metropolis(scaling=1e-9, tune=False)
    result = pm.sample(**SHORT | {"tune": 0}, init=init, initvals=starts, step=step)
    np.testing.assert_allclose(draws_of(result, "level")[:, 0], [50, -50], atol=1e-6)


def test_init_nuts_gives_what_sample_takes(model):
    starts, step = pm.init_nuts(chains=2, random_seed=0, target_accept=0.9)
    assert starts[0].keys() == {"rates_log__", "level"}
    assert 0 < np.abs(starts[0]["rates_log__"] - np.log(2)).max() < 1
    assert pm.sample(**SHORT, initvals=starts, step=step).trace._sampler.target_accept == 0.9


@pytest.mark.parametrize("step", [pm.NUTS, pm.Metropolis, pm.Slice])
def test_warm_up_can_be_kept_and_changes_no_draw(model, step):
    seen = []

    def callback(trace, draw):
        if draw.chain == 1:
            seen.append((len(trace), draw.tuning, draw.is_last, float(draw.point["level"])))

    plain = pm.sample(**SHORT, step=step())
    kept = pm.sample(**SHORT, step=step(), discard_tuned_samples=False, callback=callback)
    np.testing.assert_array_equal(kept["level"], plain["level"])
    assert "warmup_posterior" not in plain.groups()
    lengths, tuning, is_last, levels = zip(*seen, strict=True)
    assert lengths == tuple(range(1, 51))
    assert tuning == (True,) * 30 + (False,) * 20
    assert is_last == (False,) * 49 + (True,)
    np.testing.assert_array_equal(levels[30:], draws_of(plain, "level")[1])
    np.testing.assert_array_equal(kept.warmup_posterior["level"][1], levels[:30])
    if step is pm.NUTS:
        assert len(set(kept.warmup_sample_stats["step_size"].values[0])) > 20


@pytest.mark.parametrize(("last", "kept"), [(40, 10), (5, 0)])
def test_a_callback_can_stop_a_run_that_then_resumes(model, last, kept):
    def stop(trace, draw):
        if len(trace) == last:
            raise KeyboardInterrupt

    pm.Poisson("k", model["level"] ** 2)
    options = SHORT | {"chains": 1}
    with pytest.warns(priory.InterruptedWarning, match=f"{kept} of 20"):
        part = pm.sample(**options, callback=stop)
    assert len(part["k"]) == kept
    with pytest.warns(priory.ConvergenceWarning):
        resumed = priory.resume(part, model, 20 - kept)
    np.testing.assert_array_equal(resumed["k"], pm.sample(**options)["k"])


def test_convergence_is_checked_unless_that_is_turned_off(model):
    with pytest.warns(priory.ConvergenceWarning):
        pm.sample(5, tune=0, random_seed=0)
    pm.sample(5, tune=0, random_seed=0, compute_convergence_checks=False)


def test_the_details_of_a_trajectory_fit_together(model):
    found = pm.sample(500, **QUICK).trace.stats
    assert (np.abs(found["energy_error"]) <= np.abs(found["max_energy_error"]) + 1e-12).all()
    assert (np.abs(found["index_in_trajectory"]) <= found["n_steps"]).all()
    np.testing.assert_array_equal(found["index_in_trajectory"] == 0, found["energy_error"] == 0)
    assert_means(found["index_in_trajectory"], 0)


class OwnStep(pm.step_methods.arraystep.BlockedStep):
    def __init__(self):
        self.count = 0

    def step(self, point):
        return point, []


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        (lambda m: {"step": OwnStep()}, pm.UnsupportedError, "OwnStep"),
        (lambda m: {"step": pm.NUTS}, TypeError, "call it"),
        (lambda m: {"step": pm.NUTS([m["k"]])}, ValueError, "continuous.*'k'"),
        (lambda m: {"step": pm.BinaryMetropolis([m["level"]])}, ValueError, "discrete.*'level'"),
        (lambda m: {"step": pm.Slice([m["y"]])}, ValueError, "'y', which is no free"),
        (lambda m: {"step": pm.Metropolis(S=[1, 2])}, ValueError, "2 scales"),
        (lambda m: {"target_acept": 0.9}, pm.UnsupportedError, "target_acept"),
        (lambda m: {"nuts": {"target_acept": 0.9}}, pm.UnsupportedError, "target_acept"),
        (lambda m: {"target_accept": 0.9, "nuts": {"target_accept": 0.8}}, ValueError, "twice"),
        (lambda m: {"init": "best"}, ValueError, "init='best'"),
        (lambda m: {"nuts_sampler": "stan"}, ValueError, "nuts_sampler='stan'"),
        (lambda m: {"random_seed": -1}, ValueError, "random_seed"),
        (lambda m: {"trace": "file"}, pm.UnsupportedError, "trace="),
    ],
)
def test_bad_options_are_named(model, options, error, words):
    pm.Poisson("k", 3)
    with pytest.raises(error, match=words):
        pm.sample(**options(model))


@pytest.mark.long
def test_every_keyword_of_pymc_is_taken(model):
    real = pytest.importorskip("pymc")
    theirs, ours = (inspect.signature(module.sample).parameters for module in (real, pm))
    for name in theirs.keys() - {"kwargs", "tune", "nuts_sampler"}:
        assert ours[name].default == theirs[name].default, name
    for theirs in (*real.step_methods.STEP_METHODS, real.DEMetropolis, real.DEMetropolisZ):
        name, defaults = theirs.__name__, {}
        for kind in reversed(theirs.__mro__):
            if kind.__name__ in (name, "BaseHMC"):
                own = inspect.signature(kind.__init__).parameters.values()
                defaults |= {x.name: x.default for x in own if x.default is not x.empty}
        step = getattr(pm, name)(**defaults | {"vars": [model["level"]]})
        assert step.name == theirs.name


def test_proposals_have_their_scales():
    rng, many = np.random.default_rng(0), np.full(20_000, 2.0)
    kinds = {pm.NormalProposal: 4, pm.UniformProposal: 4 / 3, pm.LaplaceProposal: 8}
    for kind, variance in (kinds | {pm.PoissonProposal: 2}).items():
        assert_means(kind(many)(rng)[None] ** 2, variance)
    assert_means(np.abs(pm.CauchyProposal(many)(rng))[None] < 2, 0.5)
    pairs = pm.MultivariateNormalProposal([[1, 0.5], [0.5, 1]])(20_000, rng)
    assert_means(pairs.prod(axis=1)[None], 0.5)
