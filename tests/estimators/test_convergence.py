"""Each reason for `converged_` to be False, on its own; and that adaptation ends with warm-up."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from priory._estimators.chain import NetworkChain
from priory._estimators.checks import troubles
from priory._estimators.ensemble import Ensemble, Member
from priory._estimators.families import Observations
from priory._estimators.training import TrainingData
from priory._models.table_network import Architecture, Inputs
from tests.estimators.families import FAMILIES
from tests.estimators.fits import regress, sine

SLOPE, N_CHAINS, N_DRAWS = 3.0, 6, 40


def verdict(name, slopes, jitter=0.01):
    """Judge chains of a linear model with these slopes, (chains, draws), on data of `SLOPE`."""
    family, rng = FAMILIES[name], np.random.default_rng(0)
    n_outputs, X = len(family.outputs), rng.normal(size=(250, 1))
    architecture = Architecture(1, 0, (), "tanh", 1, 1, n_outputs - 1)
    inputs = Inputs(X, sparse.csr_array((len(X), 0)))
    truth = architecture.forward(np.r_[0, SLOPE, np.zeros(n_outputs - 1)], inputs, family.offsets)[
        0
    ]
    if name == "binary":
        y = rng.random(len(X)) < family.predictive(truth[:, None]).chances[0, :, 1]
    else:
        y = family.predictive(truth[:, None]).sample(rng)[0]
    draws = rng.normal(0, jitter, (N_CHAINS, N_DRAWS, architecture.n_weights))
    draws[..., 1] += slopes
    offsets = np.tile(family.offsets, (N_DRAWS, 1))
    members = [Member(architecture, chain, offsets, np.ones(1), 1.0) for chain in draws]
    data = TrainingData(inputs, Observations(y.astype(float)), np.ones(len(X)), np.arange(1))
    return troubles(Ensemble(family, members), data)


@pytest.mark.parametrize("name", ["normal", "binary"])
def test_each_clause_fails_alone(name):
    assert verdict(name, SLOPE) == []
    assert verdict(name, SLOPE, jitter=0) == ["most chains were stuck"]
    assert verdict(name, np.repeat([-SLOPE, SLOPE], N_DRAWS // 2)) == [
        "the fit was still improving"
    ]
    assert verdict(name, SLOPE * np.array([[1], [-1]] * 3)) == ["the chains disagree"]


def test_the_metric_and_the_step_size_stay_as_warm_up_left_them(monkeypatch):
    move, compared = NetworkChain.move, []

    def watched(self, evaluator, state, rng, n_steps, record, halt):
        before = {name: value.copy() for name, value in state.items()}
        move(self, evaluator, state, rng, n_steps, record, halt)
        if record is not None:
            for name in state.keys() - {"position", "precisions", "offsets", "tails"}:
                assert_array_equal(state[name], before[name], name)
                compared.append(name)

    monkeypatch.setattr(NetworkChain, "move", watched)
    regress(*sine())
    assert {"step_size", "fisher", "left0", "right0"} <= set(compared)
