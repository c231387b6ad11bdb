"""The mean and standard deviation of normal data, by Metropolis-Hastings."""

import numpy as np

import priory
from priory.textbook import get_trace

data = np.random.default_rng(0).normal(1.5, 1.2, 1000)

# The textbook's chain takes steps of a fixed width, and rejects nearly all of them.
chain = get_trace(data, samples=5000, rng=0)
print(f"width 0.5 accepts {np.mean(np.diff(chain['mean']) != 0):.1%}")

# This one learns its step. Quadrature gives mean 1.442 +- 0.037 and std 1.174 +- 0.026.
trace = priory.metropolis(priory.NormalPosterior(data), rng=0)
print(f"the learnt step accepts {trace.acceptance_rate:.1%}")
print(trace.summary())
