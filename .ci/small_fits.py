"""Fits a network, a table and a model, each small enough for an emulated CPU.

The argument is the instruction set that priory should choose on this CPU.
"""

import sys

import numpy as np

import priory
import priory.pymc as pm
from priory._core import dispatch

assert sys.argv[1] == dispatch.INSTRUCTION_SET

X = np.linspace(-1, 1, 40)[:, None]
y = np.random.default_rng(0).normal(2 * X[:, 0], 0.1)

network = priory.Network(n_inputs=1, hidden=(2,))
mode = priory.laplace(network.posterior(X, y > 0), rng=0).mean
assert np.mean((network.predict(mode, X) > 0.5) == (y > 0)) > 0.9

regressor = priory.BayesianMLPRegressor(hidden_layer_sizes=(4,), effort=0.02, random_state=0)
assert regressor.fit(X, y).score(X, y) > 0.9

with pm.Model():
    pm.Binomial("heads", n=20, p=pm.Beta("chance", 1, 1), observed=14)
    assert abs(pm.sample(random_seed=0)["chance"].mean() - 15 / 22) < 0.02

print(f"The {dispatch.INSTRUCTION_SET} kernels work")
