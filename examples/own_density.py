"""A model of your own, as a plain function: the rate and lifetime of a decaying source."""

import numpy as np

import priory

times = np.arange(30.0)
counts = np.random.default_rng(0).poisson(40 * np.exp(-times / 8))


def log_posterior(x):
    rate, lifetime = x
    log_expected = np.log(rate) - times / lifetime
    return counts @ log_expected - np.exp(log_expected).sum() - rate / 100 - lifetime / 100


trace = priory.sample(
    log_posterior, [10, 10], names=["rate", "lifetime"], bounds=[(0, None), (0, None)], rng=0
)
print(trace.method)
print(trace.summary())
