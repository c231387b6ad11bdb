"""A Bayesian neural network by Laplace's method, step by step."""

import numpy as np
from sklearn.metrics import log_loss

import priory

X, y = priory.datasets.make_clusters(rng=0)
X_test, y_test = priory.datasets.make_clusters(rng=1)
net = priory.Network(n_inputs=2, hidden=(5,))
target = net.posterior(X, y, prior_precision=1.0)
point = [0.32, 1.74]  # between the classes

prior = net.sample_prior(1000, rng=0)
print("before the data:", np.quantile(net.predict(prior, point), [0.05, 0.95]).round(2))
print(f"error of the gradient: {priory.check_gradient(target, prior[0]):.0e}")

# Mini-batch ascent ends near a mode. `laplace` goes to the top itself, from several starts.
ascent = priory.gradient_ascent(target, rng=0)
fit = priory.laplace(target, rng=0)
print(f"log posterior: ascent {ascent.log_density:.1f}, mode {target.log_density(fit.mean):.1f}")
print(f"smallest eigenvalue of the covariance: {np.linalg.eigvalsh(fit.covariance)[0]:.1e}")

draws = fit.sample(1000, rng=0)
after = net.predict(draws, point, linearize_at=fit.mean)
print("after the data:", np.quantile(after, [0.05, 0.95]).round(2))

for name, probability in {
    "linearised": net.predict(draws, X_test, linearize_at=fit.mean).mean(axis=0),
    "whole network": net.predict(draws, X_test).mean(axis=0),
    "true densities": priory.datasets.cluster_probability(X_test),
}.items():
    print(f"test log-loss, {name}: {log_loss(y_test, probability):.3f}")
