"""Discrete unknowns, against posteriors that enumeration or a closed form gives."""

import itertools
import json
import pickle
import signal

import numpy as np
import pytest
from scipy import special, stats

import priory
import priory.pymc as pm
from priory import reference
from priory._graph.array import as_expression
from priory._graph.interpret import interpret
from priory._graph.node import variable
from priory._inference.compound import Compound
from priory._models import conditionals
from priory._models.dependence import label_ranges
from tests.pymc.monte_carlo import LIMIT, assert_means, draws_of, worst_error

QUICK = {"random_seed": 0, "tune": 300, "chains": 2, "compute_convergence_checks": False}
COUNTS = np.random.default_rng(3).poisson(np.where(np.arange(40) < 15, 3.0, 1.5))
POINTS = np.array([-2.1, -1.2, -0.3, 0.1, 0.4, 1.0, 1.9, 2.6])


def methods(result):
    return {block.name: block.method for block in result.trace._sampler.blocks}


def colours(model, result):
    return [update.period for update in result.trace._sampler.evaluator(model.target()).updates]


def change_point():
    with pm.Model() as model:
        change = pm.DiscreteUniform("change", 0, len(COUNTS))
        rates = pm.Gamma("rates", 2, 1, shape=2)
        is_early = np.arange(len(COUNTS)) < change
        pm.Poisson("y", pm.math.switch(is_early, rates[0], rates[1]), observed=COUNTS)
    return model


def test_a_change_point():
    places, sums = np.arange(len(COUNTS) + 1), np.cumsum([0, *COUNTS])
    shapes, rates = 2 + np.array([sums, sums[-1] - sums]), 1 + np.array([places, places[::-1]])
    exact = special.softmax((special.gammaln(shapes) - shapes * np.log(rates)).sum(axis=0))
    result = pm.sample(2000, model=change_point(), random_seed=0)
    assert result["change"].dtype == np.int64
    assert_means(draws_of(result, "change")[..., None] <= places, exact.cumsum())
    assert_means(draws_of(result, "rates"), (shapes / rates) @ exact)


def latent_classes():
    with pm.Model() as model:
        weights = pm.Dirichlet("weights", [2.0, 1.0, 1.5])
        centres = pm.Normal("centres", [-1, 0, 1], 1)
        z = pm.Categorical("z", weights, shape=len(POINTS))
        pm.Normal("x", centres[z], 0.8, observed=POINTS)
    return model


@pytest.mark.parametrize("is_summed", [True, False])
def test_latent_classes(is_summed):
    every = np.array(list(itertools.product(range(3), repeat=len(POINTS))))
    member = every[..., None] == np.arange(3)
    sizes, prior = member.sum(axis=1), np.array([-1, 0, 1])
    precision, shift = 1 + sizes / 0.8**2, prior + POINTS @ member / 0.8**2
    concentration = sizes + np.array([2.0, 1.0, 1.5])
    evidence = special.gammaln(concentration) + 0.5 * (shift**2 / precision - np.log(precision))
    exact = special.softmax(evidence.sum(axis=1))

    model = latent_classes()
    step = None if is_summed else pm.CategoricalGibbsMetropolis([model["z"]])
    result = pm.sample(3000, step=step, model=model, **QUICK)
    assert methods(result)["z"] == ("summed" if is_summed else "discrete")
    assert colours(model, result) == [1]
    z, centres = draws_of(result, "z"), draws_of(result, "centres")
    assert_means(z[..., None] == np.arange(3), np.tensordot(exact, member, 1))
    assert_means(centres, exact @ (shift / precision))
    assert_means(draws_of(result, "weights"), exact @ concentration / concentration[0].sum())
    own = np.take_along_axis(shift / precision, every, 1)  # the classes go with their own centres
    assert_means(np.take_along_axis(centres, z, 2), exact @ own)


@pytest.mark.parametrize("is_summed", [True, False])
def test_an_indicator_for_each_of_many_rows(is_summed):
    rng = np.random.default_rng(2)
    x = rng.normal(2 * (rng.random(200) < 0.3), 1, (2, 200)).T
    share, widths = special.roots_sh_legendre(120)
    densities = np.array([stats.norm.pdf(x, centre).prod(axis=1) for centre in (0, 2)])
    each = np.outer(1 - share, densities[0]) + np.outer(share, densities[1])
    weights = special.softmax(np.log(each).sum(axis=1) + np.log(widths))
    chances = weights @ (np.outer(share, densities[1]) / each)
    with pm.Model() as model:
        z = pm.Bernoulli("z", pm.Uniform("share"), shape=200)
        pm.Normal("x", 2 * z[:, None], 1, observed=x)
        result = pm.sample(1000, step=None if is_summed else pm.BinaryGibbsMetropolis(z), **QUICK)
    assert result.trace._sampler.evaluator(model.target()).updates[0].has_table
    assert_means(draws_of(result, "share"), weights @ share)
    tenths = np.argsort(chances).reshape(10, -1)
    assert_means(draws_of(result, "z")[..., tenths].mean(axis=-1), chances[tenths].mean(axis=-1))


def test_indicators_of_a_regression():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(15, 4)) + rng.normal(size=(15, 1))
    y = 0.7 * X[:, 0] + rng.normal(size=15)
    every = np.array(list(itertools.product([0, 1], repeat=4)))
    logs = [
        stats.multivariate_normal.logpdf(y, None, np.eye(15) + (X * g) @ X.T / 4) for g in every
    ]
    exact = special.softmax(logs + stats.bernoulli.logpmf(every, 0.4).sum(axis=1))
    with pm.Model() as model:
        included = pm.Bernoulli("included", 0.4, shape=4)
        pm.Normal("y", X @ (included * pm.Normal("slopes", 0, 0.5, shape=4)), 1, observed=y)
        result = pm.sample(4000, **QUICK)
    assert colours(model, result) == [4]
    assert_means((draws_of(result, "included")[..., None, :] == every).all(axis=-1), exact)


def markov_chain_error():
    """A hidden chain, whose neighbours depend on each other."""
    transitions = np.array([[0.8, 0.15, 0.05], [0.1, 0.8, 0.1], [0.05, 0.15, 0.8]])
    every = np.array(list(itertools.product(range(3), repeat=len(POINTS))))
    logs = np.log(transitions[every[:, :-1], every[:, 1:]]).sum(axis=1)
    exact = special.softmax(logs + stats.norm.logpdf(POINTS, every - 1, 2).sum(axis=1))
    with pm.Model() as model:
        z = pm.DiscreteUniform("z", 0, 2, shape=len(POINTS))
        rows = pm.math.constant(transitions)[z[:-1]]
        pm.Potential("moves", pm.logp(pm.Categorical.dist(rows), z[1:]).sum())
        pm.Normal("x", z - 1, 2, observed=POINTS)
        result = pm.sample(5000, **QUICK)
    stays = np.diff(draws_of(result, "z")) == 0
    return worst_error(stays, exact @ (np.diff(every) == 0)), colours(model, result)


def test_neighbours_take_turns():
    error, periods = markov_chain_error()
    assert periods == [2]
    assert error < LIMIT


def test_the_check_rejects_a_sampler_that_updates_neighbours_together(monkeypatch):
    def too_narrow(*arguments):
        return [(last.clip(0), last) for _, last in label_ranges(*arguments)]

    monkeypatch.setattr(conditionals, "label_ranges", too_narrow)
    error, periods = markov_chain_error()
    assert periods == [1]
    assert error > 2 * LIMIT


def test_occupancy_with_impossible_values_and_an_unbounded_count():
    seen = np.array([0, 0, 2, 0, 1, 3])
    nodes, widths = special.roots_sh_legendre(20)  # exact, for these polynomials
    psi, p = np.meshgrid(nodes, nodes)
    present = psi[..., None] * stats.binom.pmf(seen, 3, p[..., None])
    each = present + (1 - psi[..., None]) * (seen == 0)
    weights = each.prod(axis=-1) * np.outer(widths, widths)
    weights /= weights.sum()
    with pm.Model():
        z = pm.Bernoulli("z", pm.Uniform("psi"), shape=6)
        pm.Binomial("y", 3, z * pm.Uniform("p"), observed=seen)
        pm.Binomial("caught", pm.Poisson("total", 400), 0.3, observed=100)
        result = pm.sample(3000, **QUICK)
    assert methods(result) == {"psi": "nuts", "z": "summed", "p": "nuts", "total": "discrete"}
    assert_means(draws_of(result, "z"), np.tensordot(weights, present / each, 2))
    assert_means(draws_of(result, "p"), (weights * p).sum())
    missed = draws_of(result, "total") - 100  # Poisson, with the mean that was not caught
    assert_means(missed, 280)
    assert_means((missed - 280) ** 2, 280)


def test_entries_with_supports_of_their_own_and_random_ends():
    with pm.Model():
        low, high = np.array([-3, 0, 5]), np.array([1, 1, 5])
        k = pm.DiscreteUniform("k", low, high)
        pm.Normal("around", k, 3)
        pm.Binomial("part", pm.Poisson("whole", 4), 0.5)
        pm.DiracDelta("point", 2.5)
        pm.ZeroSumNormal("nothing", shape=1)
        result = pm.sample(4000, **QUICK)
    assert_means(draws_of(result, "k"), (low + high) / 2)
    assert_means(draws_of(result, "around"), (low + high) / 2)
    assert_means(draws_of(result, "part")[..., None] == range(5), stats.poisson.pmf(range(5), 2))
    assert (result["point"] == 2.5).all()
    assert not result["nothing"].any()


def test_a_multinomial_keeps_its_sums():
    p, n = np.array([0.2, 0.3, 0.5]), np.array([5, 20, 300])
    with pm.Model() as model:
        pm.Multinomial("counts", n, p)
        result = pm.sample(3000, **QUICK)
    counts = draws_of(result, "counts")
    assert colours(model, result) == [1]
    assert (counts.sum(axis=-1) == n).all()
    assert_means(counts, np.outer(n, p))
    assert_means((counts - np.outer(n, p)) ** 2, np.outer(n, p * (1 - p)))
    with pm.Model(), pytest.raises(pm.UnsupportedError, match="total n"):  # noqa: PT012
        pm.Multinomial("counts", pm.Poisson("n", 5), p)
        pm.sample()


def test_variables_that_hold_each_other_in_place_are_reported():
    with pm.Model():
        a, b = pm.Poisson("a", 3), pm.Poisson("b", 3)
        pm.Potential("tie", pm.math.switch(a + b == 6, 0, -np.inf))
        with pytest.warns(priory.ConvergenceWarning, match="No entry of a, b ever moved"):
            pm.sample(100, tune=10, random_seed=0)


TABLE = np.random.default_rng(0).normal(size=(6, 6))


@pytest.mark.parametrize(
    ("function", "width"),
    [
        (lambda x: x * x[::-1], 6),
        (lambda x: x[1:] - x[:-1], 2),
        (lambda x: x.reshape(3, 2).sum(axis=1), 2),
        (lambda x: x.reshape(2, 3).T.max(axis=1), 4),
        (lambda x: x[[4, 4, 0, 2]], 1),
        (lambda x: np.concatenate([x[3:], np.ones(2), x[:2]]), 1),
        (lambda x: np.where(np.arange(6) < 2, x, x[0]), 1),
        (lambda x: x.cumsum(), 6),
        (lambda x: TABLE @ x, 6),
        (lambda x: x[:, None] * TABLE @ TABLE, 1),
        (lambda x: np.linalg.solve(TABLE, x[None] * TABLE), 6),
        (lambda x: x[(x > 0).astype(int) * 3], 6),
        (lambda x: (x[:, None] * TABLE)[np.arange(6), np.clip(x, 0, 5).astype(int)], 1),
    ],
)
def test_the_ranges_of_dependence_cover_what_a_change_reaches(function, width):
    leaf = variable("x", (6,))
    root = function(as_expression(leaf)).node
    ((first, last),) = label_ranges([root], leaf, np.arange(6))
    assert (last - first).max() + 1 == width
    for x, other in np.random.default_rng(0).normal(0, 3, (5, 2, 6)):
        for entry in range(6):
            changed = np.where(np.arange(6) == entry, other, x)
            before, after = (interpret([root], {"x": each})[0] for each in (x, changed))
            assert not np.any((before != after) & ((entry < first) | (entry > last)))


def every_update():
    with latent_classes() as model:
        change = pm.DiscreteUniform("change", 0, 30)
        counts = pm.Multinomial("counts", 12, model["weights"], shape=(2, 3))
        flags = pm.Bernoulli("flags", 0.3, shape=3)
        pm.Normal("echo", pm.Bernoulli("echoes", model["weights"][0], shape=2))
        spread = pm.HalfNormal("spread", 1, shape=2)
        level = pm.Normal("level", change / 10 + counts[0, 0] + flags.sum(), 1 + spread.sum())
    return model, [pm.Slice([spread]), pm.Metropolis([level])]


def test_the_twin_takes_the_same_steps():
    model, steps = every_update()
    options = QUICK | {"tune": 20, "chains": 1, "step": steps, "model": model}
    compiled = pm.sample(10, **options).trace
    twin = reference._in_python(pm.sample)(10, **options).trace
    assert compiled._sampler.is_native
    assert not twin._sampler.is_native
    np.testing.assert_allclose(twin.draws, compiled.draws, atol=1e-6)
    assert compiled.stats.keys() == twin.stats.keys()
    for name, values in compiled.stats.items():
        np.testing.assert_allclose(twin.stats[name], values, atol=1e-6, err_msg=name)


def test_a_saved_run_resumes_as_an_unbroken_one_on_any_threads(tmp_path):
    model, steps = every_update()
    options = QUICK | {"tune": 50, "step": steps, "model": model}
    whole, part = pm.sample(60, cores=1, **options), pm.sample(25, cores=2, **options)
    part.trace.save(tmp_path / "trace")
    target = pickle.loads(pickle.dumps(model.target()))
    with pytest.warns(priory.ConvergenceWarning):
        resumed = priory.resume(priory.load(tmp_path / "trace"), target, 35)
    np.testing.assert_array_equal(resumed.draws, whole.trace.draws)
    np.testing.assert_array_equal(resumed.stats["accept"], whole.trace.stats["accept"])
    lp = [target.log_density(x) for x in resumed.draws[0]]
    np.testing.assert_allclose(resumed.stats["lp"][0], lp)
    with pytest.raises(ValueError, match="the trace has|another target"):
        priory.resume(part.trace, change_point().target())

    arrays = dict(np.load(tmp_path / "trace"))
    header = json.loads(arrays["header"].item())
    header["settings"]["blocks"][2]["site_sizes"] = [5, 5]
    np.savez(tmp_path / "damaged.npz", **arrays | {"header": np.array(json.dumps(header))})
    with pytest.raises(ValueError, match="damaged"):
        priory.load(tmp_path / "damaged.npz")


@pytest.mark.parametrize("method", ["nuts", "metropolis", "laplace", "find_map", "gradient_ascent"])
def test_continuous_methods_refuse_discrete_unknowns(method):
    with pytest.raises(TypeError, match="'change' is discrete"):
        getattr(priory, method)(change_point().target())


def test_ctrl_c_stops_a_long_sweep_on_threads(monkeypatch):
    def press_then_move(*arguments):
        signal.raise_signal(signal.SIGINT)
        move(*arguments[:4], 10**9, *arguments[5:])  # which ends only if it sees the halt

    move = Compound.move
    monkeypatch.setattr(Compound, "move", press_then_move)
    with pm.Model():
        z = pm.DiscreteUniform("z", 0, 15, shape=300)
        pm.Normal("y", z.cumsum(), pm.HalfNormal("sd"), observed=np.arange(300))
        with pytest.warns(priory.InterruptedWarning, match="during warm-up"):
            result = pm.sample(1, **QUICK | {"chains": 1})
    assert result.trace.draws.shape == (1, 0, 301)
