"""Gaussian processes: kernels in `cov`, means in `mean`, and the processes that use them.

Examples
--------
>>> import numpy as np
>>> import priory.pymc as pm
>>> X = np.linspace(0, 3, 20)[:, None]
>>> with pm.Model():
...     ls = pm.Gamma("ls", 2, 1)
...     gp = pm.gp.Marginal(cov_func=pm.gp.cov.ExpQuad(1, ls))
...     _ = gp.marginal_likelihood("y", X, np.sin(X[:, 0]), sigma=0.01)
...     mean, variance = gp.predict([[1.0]], point=pm.find_MAP(), diag=True)
>>> mean.round(2)
array([0.84])
"""

from priory.pymc.gp import cov, mean, util
from priory.pymc.gp.gp import (
    TP,
    Latent,
    LatentKron,
    Marginal,
    MarginalApprox,
    MarginalKron,
    MarginalSparse,
)
from priory.pymc.gp.hsgp_approx import (
    HSGP,
    HSGPPeriodic,
    approx_hsgp_hyperparams,
    approx_hsgp_periodic_m,
)

__all__ = [
    "HSGP",
    "TP",
    "HSGPPeriodic",
    "Latent",
    "LatentKron",
    "Marginal",
    "MarginalApprox",
    "MarginalKron",
    "MarginalSparse",
    "approx_hsgp_hyperparams",
    "approx_hsgp_periodic_m",
    "cov",
    "mean",
    "util",
]
