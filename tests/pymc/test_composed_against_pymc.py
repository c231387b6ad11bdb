"""Composed distributions and derived densities, against real PyMC."""

from functools import partial

import numpy as np
import pytest
from scipy import stats

from priory.pymc.distributions import mixture
from tests.pymc.against_pymc import compare, compare_signature, is_pymc_5

pytestmark = pytest.mark.long
W, ROWS = np.array([0.3, 0.7]), np.array([[0.3, 0.7], [0.9, 0.1], [0.5, 0.5]])
REALS = {"values": [-1.3, 0.4, 2.5, 30.0], "edges": [0.0, -1.0, 3.0, -40.0]}
COUNTS = {"values": [0, 1, 3, 6, 40], "edges": [-1, 2, 7]}


@pytest.mark.parametrize("name", [*mixture.__all__, "Censored", "Truncated", "CustomDist"])
def test_signature(name):
    compare_signature(name)


def shares(pm, w):
    """Weights that still add up to 1 when one of them is varied."""
    return w / w.sum(axis=-1, keepdims=True)


def test_mixtures_of_scalars():
    def normals(pm, w, mu, tau):
        return pm.NormalMixture.dist(shares(pm, w), mu, tau=tau)

    def kinds(pm, w, mu, rate):
        parts = [pm.Normal.dist(mu), pm.Exponential.dist(rate)]
        return pm.Mixture.dist(shares(pm, w), parts)

    def exact_kinds(x, w, mu, rate, f="logpdf"):
        normal, waiting = (getattr(d, f)(x) for d in (stats.norm(mu), stats.expon(0, 1 / rate)))
        return np.logaddexp(np.log(w[0]) + normal, np.log(w[1]) + waiting)

    def nested(pm, mu):
        inner = pm.Mixture.dist(W, pm.LogNormal.dist(mu))
        return pm.Mixture.dist(W, [inner, pm.HalfNormal.dist(2.0)], size=2)

    def counts(pm, mu, p):
        return pm.Mixture.dist(W, [pm.Poisson.dist(mu), pm.Binomial.dist(6, p)])

    good = {"w": ROWS, "mu": np.array([-2, 1.0]), "tau": np.array([4, 0.2])}
    compare(normals, [good], **REALS, invalid=[good | {"w": ROWS - 0.2}])
    sets = [{"w": W, "mu": np.array([0, 1, 9.0]), "rate": 2.0}]
    compare(
        kinds,
        sets,
        **REALS,
        exact={"logp": exact_kinds, "logcdf": partial(exact_kinds, f="logcdf")},
    )
    compare(nested, [{"mu": np.array([0, 1.0])}], **REALS)
    compare(counts, [{"mu": 7.0, "p": 0.3}], **COUNTS)


def test_mixtures_of_vectors():
    def normals(pm, w, mu):
        return pm.Mixture.dist(shares(pm, w), pm.MvNormal.dist(mu, np.eye(3) + 0.5))

    def simplexes(pm, a, b):
        return pm.Mixture.dist(W, [pm.Dirichlet.dist(a), pm.Dirichlet.dist(b)], size=2)

    values = [np.array([0.2, 0.3, 0.5]), np.array([0.9, 0.05, 0.05])]
    compare(normals, [{"w": ROWS, "mu": np.arange(6.0).reshape(2, 3)}], values)
    compare(simplexes, [{"a": np.array([1, 2, 3.0]), "b": np.full(3, 0.5)}], values)


# PyTensor cannot differentiate a count's cdf in double precision, so differences test those.
ZEROS = [
    ("ZeroInflatedPoisson", {"mu": np.array([0.1, 5.0])}),
    ("ZeroInflatedBinomial", {"n": 6, "p": 0.4}),
    ("ZeroInflatedNegativeBinomial", {"mu": 3.5, "alpha": 2.0}),
    ("ZeroInflatedNegativeBinomial", {"p": 0.3, "n": 2.0}),
    ("HurdlePoisson", {"mu": np.array([0.1, 5.0])}),
    ("HurdleNegativeBinomial", {"mu": 3.5, "alpha": 2.0}),
    ("HurdleNegativeBinomial", {"p": 0.3, "n": 2.0}),
    ("HurdleGamma", {"alpha": 0.7, "beta": 2.0}),
    ("HurdleGamma", {"mu": 3.0, "sigma": 2.0}),
    ("HurdleLogNormal", {"mu": 0.3, "sigma": 2.0}),
    ("HurdleLogNormal", {"tau": 2.0}),
]


@pytest.mark.parametrize(("name", "others"), ZEROS)
def test_zeros(name, others):
    def build(pm, **parameters):
        return getattr(pm, name).dist(**parameters)

    is_real = name in ("HurdleGamma", "HurdleLogNormal")
    points = {"values": [0.4, 2.5, 300.0], "edges": [0.0, -1.0]} if is_real else COUNTS
    valid, invalid = ([others | {"psi": psi}] for psi in (0.7, 1.1))
    skip = ["gradient"] if name.startswith("Hurdle") and not is_real else []
    compare(build, valid, **points, invalid=invalid, skip=skip)


BOUNDS = [(-1.0, 3.0), (None, 3.0), (np.array([-np.inf, -1]), np.array([3, np.inf]))]


@pytest.mark.parametrize(("lower", "upper"), BOUNDS)
@pytest.mark.parametrize("name", ["Censored", "Truncated"])
def test_bounds(name, lower, upper):
    def build(pm, mu, s):
        return getattr(pm, name).dist(pm.Logistic.dist(mu, s), lower, upper)

    sets = [{"mu": 0.5, "s": 1.5}, {"mu": 2.5, "s": 0.3}]
    values = {"values": [0.4, 2.5, -1.0, 3.0], "edges": [-1.3, 30.0]}
    compare(build, sets, **values, invalid=[{"mu": 0.5, "s": -1.0}], skip=["value gradient"])


def test_random_bounds():
    def build(pm, lower, upper, kind):
        inner = pm.Normal.dist(0.5, 2.0) if kind == "Normal" else pm.Weibull.dist(1.5, 2.0)
        return pm.Truncated.dist(inner, lower, upper)

    sets = [{"lower": 0.1, "upper": 3.0, "kind": kind} for kind in ("Normal", "Weibull")]
    compare(build, sets, [0.4, 2.5], edges=[0.05, 4.0], invalid=[sets[1] | {"lower": 4.0}])


@pytest.mark.parametrize(("lower", "upper"), [(1, 6), (None, 6), (1, None)])
@pytest.mark.parametrize("name", ["Censored", "Truncated"])
def test_bounds_of_counts(name, lower, upper):
    def build(pm, mu):
        return getattr(pm, name).dist(pm.Poisson.dist(mu), lower, upper)

    # PyMC 5 makes floats of censored counts that lack a bound.
    skip = ["gradient", "dtype"] if is_pymc_5() else ["gradient"]
    compare(build, [{"mu": 3.0}], **COUNTS, skip=skip)


def test_a_censored_normal_far_in_its_tails():
    def build(pm, mu, sigma):
        return pm.Censored.dist(pm.Normal.dist(mu, sigma), -60.0, 70.0)

    compare(build, [{"mu": 0.5, "sigma": 1.2}], [-60.0, 70.0], skip=["value gradient"])


DERIVED = {
    "affine": lambda pm, x: 2.0 - 3.0 * x,
    "exp": lambda pm, x: pm.math.exp(x),
    "sigmoid": lambda pm, x: pm.math.sigmoid(x),
    "tanh": lambda pm, x: pm.math.tanh(x),
    "erf": lambda pm, x: pm.math.erf(x),
    "abs": lambda pm, x: pm.math.abs(x),
    "square": lambda pm, x: x**2,
    "reciprocal": lambda pm, x: 1 / x,
    "clip": lambda pm, x: pm.math.clip(x, -1.0, 3.0),
    "cumsum": lambda pm, x: x.cumsum(),
    "max": lambda pm, x: x.max(),
    "min": lambda pm, x: x.min(),
}


@pytest.mark.parametrize("name", DERIVED)
def test_derived(name):
    def build(pm, mu):
        def dist(mu, size):
            return DERIVED[name](pm, pm.Normal.dist(mu, 2.0, size=2))

        return pm.CustomDist.dist(mu, dist=dist)

    points = np.array([[0.3, 0.6], [-0.2, 2.5], [3.0, -1.0]])
    points = points[:, 0] if name in ("max", "min") else points
    options = {}
    if name in ("tanh", "erf"):  # PyMC is NaN or wrong beyond their range
        options["exact"] = {
            "logp": lambda x, mu: np.where(abs(x) < 1, np.nan, -np.inf),
            "logcdf": lambda x, mu: np.select([x <= -1, x >= 1], [-np.inf, 0], np.nan),
        }
    if name == "reciprocal":  # both take a share of 1e-9 from one near a half
        options["rtol"] = 1e-6
    compare(build, [{"mu": 0.5}], list(points[:2]), edges=list(points[2:]), **options)


def test_functions_of_a_user():
    def build(pm, mu, s):
        return pm.CustomDist.dist(
            mu,
            s,
            logp=lambda x, mu, s: pm.logp(pm.Logistic.dist(mu, s), x),
            logcdf=lambda x, mu, s, **_: pm.math.log(pm.math.sigmoid((x - mu) / s)),
            random=lambda mu, s, rng, size: rng.logistic(mu, s, size),
            support_point=lambda rv, size, mu, s: mu,
        )

    compare(build, [{"mu": np.array([0, 1.0]), "s": 2.0}], **REALS)
