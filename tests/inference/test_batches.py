"""Many points at once give the chains of one point at a time."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import priory
import priory.pymc as pm
from priory import reference
from priory._core.target import log_densities
from priory._inference import runner
from tests.helpers import may_warn


def scalars(ndim):
    with pm.Model() as model:
        total = sum(pm.Gamma(f"x{i}", 3, 1) for i in range(ndim - 1))
        pm.StudentT("y", nu=4, mu=pm.Normal("mu") + total, sigma=1, observed=[2.0, 3.5])
    return model.target()


def shares():
    with pm.Model() as model:
        pm.Multinomial("n", 9, pm.Dirichlet("p", np.ones(3)), observed=[1, 3, 5])
    return model.target()


def sometimes_nan():
    with pm.Model() as model:
        pm.Potential("root", pm.math.sqrt(pm.Normal("x", 1)))
    return model.target()


TARGETS = {
    "normal": lambda: priory.NormalPosterior([0.8, 1.9, 1.2, 2.4]),
    "one": lambda: scalars(1),
    "three": lambda: scalars(3),
    "five": lambda: scalars(5),
    "shares": shares,
    "nan": sometimes_nan,
}


@pytest.mark.parametrize("name", TARGETS)
def test_a_batch_has_each_points_own_density(name, instruction_set, rng):
    target = TARGETS[name]()
    evaluator, points = target._free_evaluator(), rng.normal(size=(21, target._free_ndim))
    assert evaluator.prepare_batches()
    values = log_densities(evaluator, points)
    assert_allclose(values, [evaluator.log_density(x) for x in points], rtol=1e-13)
    assert_array_equal(log_densities(evaluator, points[::-1].copy()), values[::-1])


def test_a_model_of_many_rows_takes_one_point_at_a_time(rng):
    with pm.Model() as model:
        pm.Cauchy("y", pm.Normal("mu"), 1, observed=rng.normal(size=500))
    assert not model.target()._free_evaluator().prepare_batches()


@may_warn
@pytest.mark.filterwarnings("ignore::priory.NaNDensityWarning")
@pytest.mark.parametrize(("thin", "draws"), [(1, 700), (7, 100), (300, 3)])
@pytest.mark.parametrize("proposal", [0.8, "adaptive", "laplace"])
@pytest.mark.parametrize("name", TARGETS)
def test_prefetching_gives_the_references_chain(name, proposal, thin, draws, monkeypatch):
    target = TARGETS[name]()
    proposal = "adaptive" if name == "shares" and proposal == 0.8 else proposal
    first = priory.metropolis(target, proposal=proposal, thin=thin, draws=1, chains=1, rng=0)
    fast, plain = (module.resume(first, target, draws) for module in (priory, reference))
    assert_allclose(fast.draws, plain.draws, rtol=1e-9, atol=1e-11)
    assert_allclose(fast.stats["lp"], plain.stats["lp"], rtol=1e-9)
    assert (fast.acceptance_rate, fast.n_nan) == (plain.acceptance_rate, plain.n_nan)
    assert_array_equal(fast._states[0]["rng"], plain._states[0]["rng"])
    assert (fast.n_nan > first.n_nan) == (name == "nan")
    monkeypatch.setattr(runner, "_GROWTH", 2.5)
    assert_array_equal(priory.resume(first, target, draws).draws, fast.draws)


@may_warn
def test_every_instruction_set_gives_a_fixed_widths_chain(instruction_set, observations):
    fast, plain = (
        module.metropolis(
            module.NormalPosterior(observations),
            proposal=0.05,
            thin=1,
            draws=20_000,
            chains=1,
            rng=1,
        )
        for module in (priory, reference)
    )
    assert_array_equal(fast.draws, plain.draws)
