"""Ten models of posteriordb, each a function of `pm` and its data, for PyMC and priory.pymc."""

import json

import numpy as np


def regression(pm, X, y, beta, sigma):
    pm.Normal("y", np.column_stack(X) @ beta, sigma, observed=y)
    return ["beta", "sigma"]


def eight_schools_noncentered(pm, d):
    z, mu, tau = pm.Normal("z", 0, 1, shape=8), pm.Normal("mu", 0, 5), pm.HalfCauchy("tau", 5)
    pm.Normal("y", pm.Deterministic("theta", mu + tau * z), d["sigma"], observed=d["y"])
    return ["theta", "mu", "tau"]


def kidscore_momiq(pm, d):
    beta, sigma = pm.Flat("beta", shape=2), pm.HalfCauchy("sigma", 2.5)
    pm.Normal("y", beta[0] + beta[1] * d["mom_iq"], sigma, observed=d["kid_score"])
    return ["beta", "sigma"]


def kidscore_interaction(pm, d):
    X = np.ones(d["N"]), d["mom_hs"], d["mom_iq"], d["mom_hs"] * d["mom_iq"]
    return regression(pm, X, d["kid_score"], pm.Flat("beta", shape=4), pm.HalfCauchy("sigma", 2.5))


def logearn_height(pm, d):
    X = np.ones(d["N"]), d["height"]
    return regression(pm, X, np.log(d["earn"]), pm.Flat("beta", shape=2), pm.HalfFlat("sigma"))


def logmesquite(pm, d):
    sizes = ("diam1", "diam2", "canopy_height", "total_height", "density")
    X = np.ones(d["N"]), *(np.log(d[key]) for key in sizes), d["group"]
    return regression(pm, X, np.log(d["weight"]), pm.Flat("beta", shape=7), pm.HalfFlat("sigma"))


def sblrc_blr(pm, d):
    beta, sigma = pm.Normal("beta", 0, 10, shape=5), pm.HalfNormal("sigma", 10)
    return regression(pm, d["X"].T, d["y"], beta, sigma)


def nes2000(pm, d):
    ages = (d["age_discrete"] == age for age in (2, 3, 4))
    X = np.ones(d["N"]), d["real_ideo"], d["race_adj"], *ages, d["educ1"], d["gender"], d["income"]
    return regression(pm, X, d["partyid7"], pm.Flat("beta", shape=9), pm.HalfFlat("sigma"))


def kilpisjarvi(pm, d):
    alpha = pm.Normal("alpha", d["pmualpha"], d["psalpha"])
    beta = pm.Normal("beta", d["pmubeta"], d["psbeta"])
    pm.Normal("y", alpha + beta * d["x"], pm.HalfFlat("sigma"), observed=d["y"])
    return ["alpha", "beta", "sigma"]


def diamonds(pm, d):
    centred = d["X"][:, 1:] - d["X"][:, 1:].mean(axis=0)
    b, intercept = pm.Normal("b", 0, 1, shape=24), pm.StudentT("Intercept", nu=3, mu=8, sigma=10)
    sigma = pm.HalfStudentT("sigma", nu=3, sigma=10)
    pm.Normal("y", intercept + pm.math.dot(centred, b), sigma, observed=d["Y"])
    return ["b", "Intercept", "sigma"]


def arK(pm, d):
    lags = np.column_stack([d["y"][5 - lag : -lag] for lag in range(1, 6)])
    alpha, beta = pm.Normal("alpha", 0, 10), pm.Normal("beta", 0, 10, shape=5)
    pm.Normal("y", alpha + lags @ beta, pm.HalfCauchy("sigma", 2.5), observed=d["y"][5:])
    return ["alpha", "beta", "sigma"]


MODELS = {
    model.__name__: model
    for model in (
        *(eight_schools_noncentered, kidscore_momiq, kidscore_interaction, logearn_height),
        *(logmesquite, sblrc_blr, nes2000, kilpisjarvi, arK, diamonds),
    )
}


def read(path):
    return {key: np.array(value) for key, value in json.loads(path.read_text())["data"].items()}


def build(pm, path):
    """Return the model for a posteriordb file, and the names of the reference's quantities."""
    with pm.Model() as model:
        return model, MODELS[path.stem](pm, read(path))


def draws_of(trace, names):
    """Return (chains, draws, quantities)."""
    if hasattr(trace, "varnames"):
        return np.dstack(
            [trace[name].reshape(-1, len(trace), trace[name][0].size) for name in names]
        )
    return np.dstack([trace.posterior[name].to_numpy() for name in names])
