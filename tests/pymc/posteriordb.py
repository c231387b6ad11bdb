"""Twelve models of posteriordb as densities, and the comparison with their reference draws."""

import json

import numpy as np
import pytest

import priory

POSITIVE = (0, None)


def read(folder, name):
    record = json.loads((folder / "posteriordb" / f"{name}.json").read_text())
    return {key: np.array(value) for key, value in record["data"].items()}, record["reference"]


def assert_recovers(draws, reference):
    """`draws` has the reference's quantities, in order, on its last axis."""
    table = priory.Summary(draws, list(reference), 0.9)
    mean, sd, count = ([q[key] for q in reference.values()] for key in ("mean", "sd", "n_draws"))
    error = np.hypot(table["mcse_mean"], np.divide(sd, np.sqrt(count)))
    assert np.abs((table["mean"] - mean) / error).max() < 4
    assert np.abs(table["sd"] / sd - 1).max() < 0.1


def design(name, d):
    """Return X and y for the linear regressions."""
    if name == "sblrc_blr":
        return d["X"], d["y"]
    if name == "diamonds":
        centred = d["X"][:, 1:] - d["X"][:, 1:].mean(axis=0)
        return np.column_stack([centred, np.ones(d["N"])]), d["Y"]
    sizes = ("diam1", "diam2", "canopy_height", "total_height", "density")
    y, *columns = {
        "kidscore_momiq": lambda: (d["kid_score"], d["mom_iq"]),
        "kidscore_interaction": lambda: (
            (d["kid_score"], d["mom_hs"], d["mom_iq"], d["mom_hs"] * d["mom_iq"])
        ),
        "logearn_height": lambda: (np.log(d["earn"]), d["height"]),
        "logmesquite": lambda: (*(np.log(d[key]) for key in ("weight", *sizes)), d["group"]),
        "nes2000": lambda: (
            *(d[key] for key in ("partyid7", "real_ideo", "race_adj")),
            *(d["age_discrete"] == age for age in (2, 3, 4)),
            *(d[key] for key in ("educ1", "gender", "income")),
        ),
        "kilpisjarvi": lambda: (d["y"], d["x"]),
        "arK": lambda: [d["y"][5 - lag : 200 - lag] for lag in range(6)],
    }[name]()
    return np.column_stack([np.ones(len(y)), *columns]), y.astype(float)


def student_priors(name, d, n):
    """Return (degrees of freedom, location, scale) for each of n coefficients and for sigma."""
    normal, flat, half_cauchy = 1e12, (1, 0, np.inf), (1, 0, 2.5)
    if name == "kilpisjarvi":
        return [(normal, d["pmualpha"], d["psalpha"]), (normal, d["pmubeta"], d["psbeta"]), flat]
    return {
        "kidscore_momiq": [flat] * n + [half_cauchy],
        "kidscore_interaction": [flat] * n + [half_cauchy],
        "sblrc_blr": [(normal, 0, 10)] * (n + 1),
        "arK": [(normal, 0, 10)] * n + [half_cauchy],
        "diamonds": [(normal, 0, 1)] * (n - 1) + [(3, 8, 10), (3, 0, 10)],
    }.get(name, [flat] * (n + 1))


def regression(name, d):
    X, y = design(name, d)
    df, location, scale = np.array(student_priors(name, d, X.shape[1]), float).T
    R = np.linalg.qr(np.column_stack([X, y]), mode="r")  # keeps the residuals' sum of squares

    def log_density(x):
        residual, z = R[:, -1] - R[:, :-1] @ x[:-1], (x - location) / scale
        prior = -0.5 * (df + 1) @ np.log1p(z * z / df)
        return prior - len(y) * np.log(x[-1]) - 0.5 * residual @ residual / x[-1] ** 2

    def gradient(x):
        residual, z = (R[:, -1] - R[:, :-1] @ x[:-1]) / x[-1], (x - location) / scale
        likelihood = np.append(residual @ R[:, :-1], residual @ residual - len(y)) / x[-1]
        return likelihood - (df + 1) * z / (df + z * z) / scale

    bounds = [None] * X.shape[1] + [POSITIVE]
    return priory.Density(log_density, len(bounds), gradient, bounds=bounds), lambda draws: draws


def by_complex_step(function, bounds, *args):
    """Compile a density, with the gradient that the imaginary part of a complex step gives."""
    numba = pytest.importorskip("numba")
    function = numba.njit(function)

    @numba.njit
    def gradient(x, *args):
        slopes, z = np.empty(len(x)), x + 0j
        for i in range(len(x)):
            z[i] += 1e-30j
            slopes[i] = 1e30 * function(z, *args).imag
            z[i] = x[i]
        return slopes

    return priory.Density(function, len(bounds), gradient, bounds=bounds, args=args)


def eight_schools(d):
    y, sigma = d["y"], d["sigma"]

    def log_density(x):
        misfit = (y - x[8] - x[9] * x[:8]) / sigma
        return -0.5 * (x[:8] @ x[:8] + misfit @ misfit + x[8] ** 2 / 25) - np.log(25 + x[9] ** 2)

    def gradient(x):
        pull = (y - x[8] - x[9] * x[:8]) / sigma**2
        by_tau = pull @ x[:8] - 2 * x[9] / (25 + x[9] ** 2)
        return [*(x[9] * pull - x[:8]), pull.sum() - x[8] / 25, by_tau]

    def quantities(x):
        return np.dstack([x[..., 8:9] + x[..., 9:] * x[..., :8], x[..., 8:]])

    return priory.Density(log_density, 10, gradient, bounds=[None] * 9 + [POSITIVE]), quantities


def garch(d):
    def log_density(x, y, first_sd):
        mu, alpha0, alpha1, share = x
        variance, total = first_sd**2 + 0 * mu, np.log(1 - alpha1)
        for value in y:
            total -= 0.5 * (np.log(variance) + (value - mu) * (value - mu) / variance)
            variance = (
                alpha0 + alpha1 * (value - mu) * (value - mu) + share * (1 - alpha1) * variance
            )
        return total

    def quantities(x):
        return np.dstack([x[..., :3], x[..., 3] * (1 - x[..., 2])])

    bounds = [None, POSITIVE, (0, 1), (0, 1)]
    return by_complex_step(log_density, bounds, d["y"], float(d["sigma1"])), quantities


def mixture(d):
    y = d["y"]

    def parts(x):
        mu, sigma, share = np.cumsum(x[:2]), x[2:4], np.array([x[4], 1 - x[4]])
        z = (y - mu[:, None]) / sigma[:, None]
        joint = np.log(share / sigma)[:, None] - 0.5 * z * z
        return mu, sigma, share, z, joint, np.logaddexp(*joint)

    def log_density(x):
        mu, sigma, share, _, _, total = parts(x)
        return total.sum() - (mu @ mu + sigma @ sigma) / 8 + 4 * np.log(share).sum()

    def gradient(x):
        mu, sigma, share, z, joint, total = parts(x)
        belongs = np.exp(joint - total)
        by_mu = (belongs * z).sum(axis=1) / sigma - mu / 4
        by_sigma = (belongs * (z * z - 1)).sum(axis=1) / sigma - sigma / 4
        by_share = (belongs.sum(axis=1) + 4) / share
        return [by_mu.sum(), by_mu[1], *by_sigma, by_share[0] - by_share[1]]

    def quantities(x):
        return np.dstack([x[..., :2].cumsum(axis=-1), x[..., 2:]])

    bounds = [None, POSITIVE, POSITIVE, POSITIVE, (0, 1)]
    return priory.Density(log_density, 5, gradient, bounds=bounds), quantities


REGRESSIONS = (
    *("kidscore_momiq", "kidscore_interaction", "logearn_height", "logmesquite", "nes2000"),
    *("sblrc_blr", "kilpisjarvi", "diamonds", "arK"),
)
OTHERS = {
    "eight_schools_noncentered": eight_schools,
    "garch11": garch,
    "low_dim_gauss_mix": mixture,
}


def density(name, data):
    """Return the target, and the map from its draws to the reference's quantities."""
    return OTHERS[name](data) if name in OTHERS else regression(name, data)
