"""The twelve posteriors on which samplers are compared: six of posteriordb, and six synthetic.

``python posteriors.py MODULE NAME FOLDER DRAWS OUT`` samples one; DRAWS is 1000, or 1 to warm up.
"""

import importlib
import sys
from pathlib import Path

import graph_models
import numpy as np
import pymc_models
import synthetic


def garch11(pm, d):
    mu = pm.Flat("mu")
    alpha0 = pm.HalfFlat("alpha0")
    alpha1 = pm.Uniform("alpha1", 0, 1)
    beta1 = pm.Uniform("beta1", 0, 1 - alpha1)
    pm.Potential("jointly_flat", pm.math.log(1 - alpha1))
    parameters = [mu, alpha0, alpha1, beta1]
    variances = graph_models.scan(
        pm, graph_models.next_variance, d["sigma1"] ** 2, d["y"][:-1], parameters
    )
    pm.Normal("first", mu, d["sigma1"], observed=d["y"][0])
    pm.Normal("later", mu, pm.math.sqrt(variances), observed=d["y"][1:])
    return ["mu", "alpha0", "alpha1", "beta1"]


def low_dim_gauss_mix(pm, d):
    """The means are ordered as Stan orders them: the first, and a positive gap."""
    first, gap = pm.Normal("first", 0, 2), pm.HalfFlat("gap")
    pm.Potential("prior_of_second", -0.5 * ((first + gap) / 2) ** 2)
    mu = pm.Deterministic("mu", pm.math.stack([first, first + gap]))
    sigma = pm.HalfNormal("sigma", 2, shape=2)
    theta = pm.Beta("theta", 5, 5)
    pm.NormalMixture("y", w=pm.math.stack([theta, 1 - theta]), mu=mu, sigma=sigma, observed=d["y"])
    return ["mu", "sigma", "theta"]


POSTERIORDB = {
    "eight_schools_noncentered": pymc_models.eight_schools_noncentered,
    "garch11": garch11,
    "low_dim_gauss_mix": low_dim_gauss_mix,
    "kidscore_interaction": pymc_models.kidscore_interaction,
    "nes2000": pymc_models.nes2000,
    "kilpisjarvi": pymc_models.kilpisjarvi,
}
# name: (label, sizes). At these sizes the peers take a few seconds a run.
SYNTHETIC = {
    "varying_slopes": ("Varying intercepts and slopes, {:,} rows in {} groups", (600, 40)),
    "logistic": ("Logistic, {:,} × {}", (2000, 10)),
    "item_response": ("Item response, {} × {}", (60, 15)),
    "negative_binomial": ("Negative binomial, {:,} × {}", (500, 5)),
    "volatility": ("Stochastic volatility, {} steps", (150,)),
    "gaussian_process": ("Gaussian process, {} points", (30,)),
}
NAMES = (*POSTERIORDB, *SYNTHETIC)


def label(name):
    if name in POSTERIORDB:
        return name
    template, sizes = SYNTHETIC[name]
    return template.format(*sizes)


def data_of(name, folder):
    if name in POSTERIORDB:
        return pymc_models.read(folder / "posteriordb" / f"{name}.json")
    return getattr(synthetic, name)(np.random.default_rng(0), *SYNTHETIC[name][1])[0]


def build(pm, name, data):
    """Return the model, and the names of the quantities on which it is judged."""
    if name in POSTERIORDB:
        with pm.Model() as model:
            return model, POSTERIORDB[name](pm, data)
    model = graph_models.build(pm, getattr(graph_models, name), data)
    return model, [variable.name for variable in model.free_RVs]


if __name__ == "__main__":
    module, name, folder, draws, out = sys.argv[1:]
    pm = importlib.import_module(module)
    model, names = build(pm, name, data_of(name, Path(folder)))
    size = {"draws": 1, "tune": 1, "chains": 1} if draws == "1" else {"chains": 4}
    trace = pm.sample(model=model, random_seed=0, progressbar=False, cores=1, **size)
    np.save(out, pymc_models.draws_of(trace, names))
