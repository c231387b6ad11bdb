"""The warnings after a run, the summary, and the hand-over to ArviZ."""

import arviz
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal

import priory
from priory._base.parameters import Layout
from priory._inference.diagnostics import Advice, mixing_troubles

EFFECTS = np.array([28.0, 8, -3, 7, -1, 1, 18, 12])
ERRORS = np.array([15.0, 10, 16, 11, 9, 11, 10, 18])


def centred_schools(x):
    theta, mu, tau = x[:8], x[8], x[9]
    squares = np.sum(((EFFECTS - theta) / ERRORS) ** 2 + ((theta - mu) / tau) ** 2) + mu**2 / 25
    return -0.5 * squares - 8 * np.log(tau) - np.log(25 + tau**2)


def centred_schools_gradient(x):
    theta, mu, tau = x[:8], x[8], x[9]
    pull = (theta - mu) / tau**2
    by_tau = (pull @ (theta - mu) - 8) / tau - 2 * tau / (25 + tau**2)
    return [*((EFFECTS - theta) / ERRORS**2 - pull), pull.sum() - mu / 25, by_tau]


@pytest.mark.parametrize("sampler", [priory.nuts, priory.metropolis])
@pytest.mark.long
def test_a_funnel_is_flagged(sampler):
    bounds = [None] * 9 + [(0, None)]
    target = priory.Density(centred_schools, 10, centred_schools_gradient, bounds=bounds)
    with pytest.warns(priory.ConvergenceWarning, match="worth only|disagree|drifts"):
        sampler(target, rng=0)


def test_divergences_that_no_shorter_step_mends_are_flagged():
    cliff = priory.Density(lambda x: -(x[0] ** 2) / 2 - 1e4 * (x[0] > 1), 1, lambda x: -x)
    with pytest.warns(priory.ConvergenceWarning, match="divergences"):
        priory.nuts(cliff, [0.0], draws=200, rng=0)


@pytest.mark.parametrize("sampler", [priory.nuts, priory.metropolis])
def test_two_modes_are_flagged(sampler):
    target = priory.Density(
        lambda x: -0.5 * (abs(x[0]) - 50) ** 2, 1, lambda x: 50 * np.sign(x) - x, names=["where"]
    )
    with pytest.warns(priory.ConvergenceWarning, match="disagree about where"):
        sampler(target, [[-50], [50], [-50], [50]], rng=0)


def test_a_single_chain_that_ramps_is_flagged():
    with pytest.warns(priory.ConvergenceWarning, match="drifts"):
        priory.metropolis(lambda x: -x @ x, [100.0], proposal=0.01, chains=1, rng=0)


def test_a_stuck_chain_is_flagged(normal_model):
    with pytest.warns(priory.ConvergenceWarning, match="stuck"):
        priory.metropolis(normal_model, [1.44, 1.17], proposal=1e4, rng=0)


def test_the_textbooks_width_is_flagged(normal_model):
    with pytest.warns(priory.ConvergenceWarning, match="worth only|drifts"):
        priory.metropolis(normal_model, proposal=0.5, chains=1, draws=5000, thin=1, rng=0)


def test_a_saturated_tree_is_flagged(normal_model):
    with pytest.warns(priory.ConvergenceWarning, match="max_tree_depth from 1"):
        priory.nuts(normal_model, max_tree_depth=1, rng=0)


@pytest.mark.parametrize("chains", [1, 4])
def test_the_check_passes_good_chains_and_fails_slow_ones(chains):
    rng = np.random.default_rng(0)

    def flagged(correlation):
        noise = rng.standard_t(3, (chains, 1000, 5))
        draws = signal.lfilter([1], [1, -correlation], noise, axis=1)
        return bool(mixing_troubles(draws, Layout({"x": (5,)}), Advice()))

    assert not any(flagged(0.3) for _ in range(100))
    assert all(flagged(0.99) for _ in range(100))


@pytest.fixture(scope="module")
def trace():
    scales = np.array([1e-20, 1, 1e9])
    return priory.nuts(
        lambda x: -0.5 * np.sum((x / scales) ** 2),
        scales,
        gradient=lambda x: -x / scales**2,
        names={"tiny": (), "pair": 2},
        rng=0,
    )


def test_the_summary_agrees_with_arviz(trace):
    table, theirs = trace.summary(), arviz.summary(trace.to_arviz(), "pair", round_to="none")
    for column in ("mean", "sd"):
        assert_allclose(table[column][1:], theirs[column].astype(float), rtol=1e-9)
    for column in ("mcse_mean", "mcse_sd", "ess_bulk", "r_hat"):
        assert_allclose(table[column][1:], theirs[column].astype(float), rtol=0.02)
    tails = arviz.ess(trace.to_arviz(), method="tail", prob=(0.05, 0.95))["pair"]
    assert_allclose(table["ess_tail"][1:], tails, rtol=0.02)
    for column, level in (("lower", 0.05), ("upper", 0.95)):
        below = (trace.draws < table[column]).mean(axis=(0, 1))
        assert_allclose(below, level, atol=0.001)  # four draws, for the ties that rejections leave
    assert table["mcse_mean"][0] == pytest.approx(1e-20 / table["ess_bulk"][0] ** 0.5, 0.1, 0)


def test_the_summary_prints_as_a_table(trace):
    table = trace.summary()
    head, *rows = str(table).splitlines()
    assert head.split()[:4] == ["mean", "sd", "5%", "95%"]
    assert [row.split()[0] for row in rows] == ["tiny", "pair[0]", "pair[1]"]
    assert table._repr_html_().count("<tr>") == 4
    assert table.to_pandas().loc["pair[1]", "sd"] == table["sd"][2]


def test_arviz_gets_the_draws_and_their_statistics(trace):
    converted = trace.to_arviz()
    assert_array_equal(converted.posterior["pair"], trace.draws[:, :, 1:])
    for name in ("lp", "diverging", "energy", "tree_depth", "n_steps", "step_size"):
        assert_array_equal(converted.sample_stats[name], trace.stats[name])
