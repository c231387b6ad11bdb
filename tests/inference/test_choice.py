"""`priory.sample`: what it chooses, and its population's moves."""

import logging
import time
from functools import partial

import numpy as np
import pytest
from hard_targets import banana, twisted
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import priory
from priory import reference
from priory._base.threads import one_blas_thread
from priory._core.samplers.metropolis import PopulationMoves
from priory._inference.clustering import fit_mixture
from priory._inference.mixture import Mixture
from priory._inference.moves import first_tuning, move_entries
from priory._inference.pilot import Exploration, laplace_mixture
from priory.reference import _metropolis
from tests.helpers import interrupted, may_warn, needs_signals, without_gradient
from tests.inference.exact import CASES, Case, share_error, worst_error


def test_it_says_what_it_chose(normal_model, caplog, tmp_path):
    with caplog.at_level(logging.INFO, "priory"):
        with_gradient = priory.sample(normal_model, rng=0)
    assert "NUTS" in caplog.text
    assert "NUTS" in repr(with_gradient)
    assert_array_equal(with_gradient.draws, priory.nuts(normal_model, rng=0).draws)
    near_normal = priory.sample(without_gradient(normal_model), [1.0, 1.0], rng=0)
    assert near_normal.method.startswith("Metropolis with the Laplace proposal")
    near_normal.save(tmp_path / "trace")
    assert priory.load(tmp_path / "trace").method == near_normal.method


@pytest.mark.parametrize(
    ("function", "marginal"), [(banana, stats.norm(1, 10**0.5)), (twisted, stats.norm(0, 10))]
)
def test_population_moves_reach_the_ends_of_a_banana(function, marginal):
    trace = priory.sample(without_gradient(priory.Density(function, 2)), [0.0, 0.0], rng=0)
    assert trace.method.startswith("population moves")
    assert worst_error(trace.draws[..., :1], Case(None, [marginal]), least_effective=400) < 4


def test_the_pilots_mixture_covers_a_bananas_tails(rng):
    """Where the density is far above the proposal, chains seldom go, and R-hat cannot tell."""
    x = rng.normal(1, 10**0.5, 20_000)
    exact = np.column_stack([x, rng.normal(x**2, 0.1**0.5)])
    log_density = banana(exact.T) - np.log(2 * np.pi)
    first = laplace_mixture(priory.Density(banana, 2), [np.zeros(2)])
    missed = []
    for own in map(np.random.default_rng, range(3)):
        exploration = Exploration(lambda x: banana(x.T), first, PopulationMoves, own, lambda: None)
        with np.errstate(all="ignore"), one_blas_thread():  # as `sample` runs it
            mixture = Mixture.of_state(exploration.run().entries)
        missed.append(log_density - mixture.log_density(exact) > np.log(100))
    assert np.mean(missed) < 0.005


def test_modes_that_the_starts_reach_get_their_weights():
    def two_modes(x):
        return np.logaddexp(
            np.log(0.7) - 2 * (x - 6) @ (x - 6), np.log(0.3) - 2 * (x + 6) @ (x + 6)
        )

    trace = priory.sample(without_gradient(priory.Density(two_modes, 2)), draws=4000, rng=0)
    assert share_error(trace.draws[..., 0] > 0, 0.7, least_effective=6000) < 4


def test_a_flat_box_needs_no_bounds():
    box = priory.Density(lambda x: 0.0 if np.abs(x).max() < 1 else -np.inf, 2)
    trace = priory.sample(without_gradient(box), [0.0, 0.0], rng=0)
    case = Case(None, [stats.uniform(-1, 2)] * 2)
    assert worst_error(trace.draws, case, least_effective=400) < 4


def test_a_density_with_no_finite_integral_is_refused():
    with pytest.raises(ValueError, match="finite integral"):
        priory.sample(without_gradient(priory.Density(lambda x: -(x[0] ** 2) + x[1], 2)), rng=0)


def moves_for(shares, rng):
    """Moves from a mixture that suits the target badly, so that only exact ones give its answer."""
    roots = np.array([[[1.0, 0.5], [0, 0.7]], [[0.4, 0], [0, 2]]])
    mixture = Mixture(np.array([0.3, 0.7]), np.array([[1.0, 0], [-1.5, -1]]), roots, 0.3)
    state = first_tuning(2) | move_entries(mixture, rng.normal(size=(50, 2)), rng)
    return state | {"move_shares": np.array(shares, float), "position": np.zeros(2)}


@pytest.mark.parametrize("shares", [(1, 0, 0), (0, 1, 0), (0, 0, 1)])
@pytest.mark.parametrize("is_broken", [False, True])
def test_each_move_is_exact_and_a_broken_one_is_not(shares, is_broken, rng):
    moves, marginal = PopulationMoves(moves_for(shares, rng), rng), stats.gumbel_l()
    points = marginal.rvs((20_000, 2), rng)
    for _ in range(20):
        candidates, log_hastings, _ = moves.propose(points)
        if is_broken and shares[2]:  # a difference that is only ever added is not symmetric
            candidates = points + np.abs(candidates - points)
        gains = (candidates - np.exp(candidates) - points + np.exp(points)).sum(axis=1)
        accepted = gains + (0 if is_broken else log_hastings) > np.log(rng.random(len(points)))
        points[accepted] = candidates[accepted]
    assert (worst_error(points[None], Case(None, [marginal] * 2)) < 4) != is_broken


def test_the_moves_equal_their_twins(rng):
    state, points = moves_for((0.3, 0.4, 0.3), rng), rng.normal(size=(300, 2))
    fast, plain = (
        kind(state, np.random.default_rng(1)).propose(points)
        for kind in (PopulationMoves, _metropolis.PopulationMoves)
    )
    assert set(fast[2]) == {0, 1, 2}
    for ours, theirs in zip(fast, plain, strict=True):
        assert_allclose(ours, theirs, atol=1e-12)


@may_warn
def test_the_reference_gives_the_same_draws():
    target = without_gradient(CASES["correlated"].target)
    fast, plain = (module.sample(target, draws=30, rng=0).draws for module in (priory, reference))
    assert_allclose(fast, plain, atol=1e-7)


def test_the_mixtures_density_and_draws_match_scipy(rng):
    state = moves_for((1, 0, 0), rng)
    mixture, points = Mixture.of_state(state), rng.normal(size=(9, 2))
    density = sum(
        normal * stats.multivariate_normal(centre, root.T @ root).pdf(points)
        + student * stats.multivariate_t(centre, root.T @ root, df=4).pdf(points)
        for (normal, student), centre, root in zip(
            state["part_weights"], state["centres"], state["roots"], strict=True
        )
    )
    assert_allclose(mixture.log_density(points), np.log(density))
    draws = mixture.draw(100_000, rng)
    ratios = stats.multivariate_normal([0, 0]).pdf(draws) / np.exp(mixture.log_density(draws))
    assert ratios.mean() == pytest.approx(1, abs=4 * stats.sem(ratios))


@pytest.mark.parametrize(("ndim", "count"), [(1, 3), (2, 1), (2, 6), (15, 1), (15, 3)])
def test_clustering_finds_as_many_components_as_there_are(ndim, count, rng):
    centres = rng.permuted(np.tile(np.arange(count), (ndim, 1)), axis=1).T * 12.0
    points = (centres[rng.integers(count, size=3000)] + rng.normal(size=(3000, ndim))) * 1e-5
    assert len(fit_mixture(points, np.ones(3000), None).weights) == count


@needs_signals
def test_ctrl_c_in_the_pilot_loses_nothing(tmp_path):
    pause = [0.002]
    target = without_gradient(priory.Density(lambda x: time.sleep(pause[0]) or -x @ x, 2))
    run = partial(priory.sample, target, [1.0, 2.0], thin=3, rng=0)
    trace, message = interrupted(run)
    assert trace.draws.shape == (4, 0, 2)
    assert "during warm-up" in message
    pause[0] = 0
    trace.save(tmp_path / "trace")
    assert_array_equal(priory.resume(priory.load(tmp_path / "trace"), target).draws, run().draws)
