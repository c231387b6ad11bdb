"""Posteriors that strand chains, make funnels or have several modes, with their exact answers."""

import math
from typing import NamedTuple

import numpy as np
from scipy import integrate, optimize, special, stats

import priory.pymc as pm

EFFECTS = np.array([28.0, 8, -3, 7, -1, 1, 18, 12])
ERRORS = np.array([15.0, 10, 16, 11, 9, 11, 10, 18])


def eight_schools(prior=pm.Normal, **options):
    with pm.Model() as model:
        mu, tau = pm.Normal("mu", 0, 5), pm.HalfCauchy("tau", 5)
        theta = prior("theta", mu=mu, sigma=tau, shape=8, **options)
        pm.Normal("y", theta, ERRORS, observed=EFFECTS)
    return model


def eight_schools_quantile(share):
    """Of tau, by quadrature, with mu and theta integrated out."""

    def density(tau):
        marginal = stats.multivariate_normal(np.zeros(8), np.diag(ERRORS**2 + tau**2) + 25)
        return stats.halfcauchy.pdf(tau, scale=5) * marginal.pdf(EFFECTS) * 1e14

    whole = integrate.quad(density, 0, np.inf)[0]
    return optimize.brentq(lambda x: integrate.quad(density, 0, x)[0] / whole - share, 1e-3, 50)


def neals_funnel(ndim=10):
    with pm.Model() as model:
        v = pm.Normal("v", 0, 3)
        pm.Normal("x", 0, pm.math.exp(v / 2), shape=ndim - 1)
    return model


def poisson_on_heights(top=550):
    heights = np.linspace(0, top, 44)
    counts = np.random.default_rng(0).poisson(np.exp(3 - 0.825 * heights / top))
    with pm.Model() as model:
        a, b = pm.Normal("a", 0, 100), pm.Normal("b", 0, 100)
        pm.Poisson("counts", pm.math.exp(a + b * heights), observed=counts)
    return model


class Modes(NamedTuple):
    """Normal modes under a uniform prior on a box of side 20, which cuts off none of them."""

    centres: np.ndarray  # (modes, ndim)
    sds: np.ndarray
    weights: np.ndarray

    @property
    def prior(self):
        return [stats.uniform(-10, 20)] * self.centres.shape[1]

    @property
    def log_evidence(self):
        return -self.centres.shape[1] * math.log(20)

    def __call__(self, x):
        terms = np.log(self.weights) - len(x) * np.log(math.sqrt(2 * math.pi) * self.sds)
        return np.logaddexp.reduce(terms - 0.5 * ((x - self.centres) ** 2).sum(1) / self.sds**2)

    def weights_in(self, draws):
        points = draws.reshape(-1, 1, draws.shape[-1])
        nearest = np.square(points - self.centres).sum(axis=2).argmin(axis=1)
        return np.bincount(nearest, minlength=len(self.weights)) / len(nearest)


def two_modes(ndim, sds=(0.5, 0.5)):
    return Modes(np.outer([-4.0, 4], np.ones(ndim)), np.array(sds), np.array([0.7, 0.3]))


def scattered_modes(ndim, count):
    rng = np.random.default_rng(ndim)
    weights = np.arange(1.0, count + 1)
    centres = rng.uniform(-7, 7, (count, ndim))
    return Modes(centres, np.full(count, 0.25), weights / weights.sum())


class Evidence(NamedTuple):
    log_likelihood: object
    prior: list
    log_evidence: float


def regression(ndim):
    """Correlated predictors and a normal prior."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, ndim)) + 2 * rng.normal(size=(60, 1))
    y = X @ rng.normal(size=ndim) + rng.normal(size=60)
    exact = stats.multivariate_normal(np.zeros(60), np.eye(60) + 9 * X @ X.T).logpdf(y)

    def log_likelihood(x):
        misfit = y - X @ x
        return -0.5 * misfit @ misfit - 30 * math.log(2 * math.pi)

    return Evidence(log_likelihood, [stats.norm(0, 3)] * ndim, exact)


def shells(ndim):
    """Two thin spherical shells, which no normal resembles."""
    centre = np.eye(ndim)[0] * 3.5

    def log_likelihood(x):
        gaps = np.linalg.norm([x - centre, x + centre], axis=1) - 2
        return np.logaddexp(*(-0.5 * (gaps / 0.1) ** 2)) - math.log(0.1 * math.sqrt(2 * math.pi))

    log_area = math.log(2) + ndim / 2 * math.log(math.pi) - special.gammaln(ndim / 2)
    log_mass = math.log(2 * stats.norm(2, 0.1).moment(ndim - 1)) + log_area
    return Evidence(log_likelihood, [stats.uniform(-6, 12)] * ndim, log_mass - ndim * math.log(12))


def banana(x):
    """Goodman and Weare's Rosenbrock density: x[0] is N(1, 10), and x[1] is N(x[0]**2, 0.1)."""
    return -(100 * (x[1] - x[0] ** 2) ** 2 + (1 - x[0]) ** 2) / 20


def twisted(x):
    """Haario's banana: x[0] is N(0, 100), and x[1] is N(10 - x[0]**2 / 10, 1)."""
    return -(x[0] ** 2) / 200 - (x[1] + 0.1 * x[0] ** 2 - 10) ** 2 / 2
