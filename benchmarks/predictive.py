"""Predictive draws and the pointwise log-likelihood beside PyMC's, from the same posterior."""

from functools import partial

import numpy as np
from timing import duration, race, ratio

import priory.pymc


def regression(pm, rng, rows):
    X = rng.normal(size=(rows, 5))
    beta, sigma = pm.Normal("beta", shape=5), pm.HalfNormal("sigma")
    pm.Normal("y", X @ beta, sigma, observed=X.sum(axis=1) + rng.normal(size=rows))


def grouped_counts(pm, rng, rows):
    group = rng.integers(50, size=rows)
    effect, alpha = pm.Normal("effect", shape=50), pm.Gamma("alpha", 2, 0.5)
    pm.NegativeBinomial("y", pm.math.exp(effect[group]), alpha, observed=rng.poisson(2, rows))


def logistic(pm, rng, rows):
    X = rng.normal(size=(rows, 10))
    pm.Bernoulli("y", logit_p=X @ pm.Normal("beta", shape=10), observed=rng.random(rows) < 0.5)


def gaussian_process(pm, rng, rows):
    X = np.linspace(0, 10, rows)[:, None]
    gp = pm.gp.Marginal(cov_func=pm.gp.cov.Matern52(1, pm.Gamma("length", 4, 2)))
    gp.marginal_likelihood("y", X, rng.normal(np.sin(X[:, 0]), 0.3), pm.HalfNormal("sigma"))


# label: (model, rows, draws in each of four chains)
CASES = {
    "Linear, 100 rows, 4,000 draws": (regression, 100, 1000),
    "Linear, 100,000 rows, 400 draws": (regression, 100_000, 100),
    "Logistic, 5,000 rows, 4,000 draws": (logistic, 5000, 1000),
    "Negative binomial, 2,000 rows, 4,000 draws": (grouped_counts, 2000, 1000),
    "Gaussian process, 100 points, 1,000 draws": (gaussian_process, 100, 250),
}


def built(pm, declare, rows):
    with pm.Model() as model:
        declare(pm, np.random.default_rng(0), rows)
    return model


def study(options):
    """Each call is timed whole, after a first one that fills PyMC's cache."""
    import arviz
    import pymc

    yield "Model", "Work", "priory", "PyMC", "Times as fast"
    for label, (declare, rows, draws) in CASES.items():
        models = {pm: built(pm, declare, rows) for pm in (priory.pymc, pymc)}
        result = priory.pymc.sample(
            draws, model=models[priory.pymc], random_seed=0, progressbar=False
        )
        trace = arviz.InferenceData(posterior=result.posterior)
        for work, name in [
            ("Predictive", "sample_posterior_predictive"),
            ("Log-likelihood", "compute_log_likelihood"),
        ]:
            settings = {"progressbar": False, "extend_inferencedata": False}
            calls = [
                partial(getattr(pm, name), trace, model=m, **settings) for pm, m in models.items()
            ]
            (ours, theirs), _ = race(*calls, rounds=7)
            yield label, work, duration(ours), duration(theirs), ratio(theirs / ours)
