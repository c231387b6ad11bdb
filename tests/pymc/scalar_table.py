"""Every scalar distribution and parametrisation, with its twin in SciPy and points to try."""

from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
from scipy import integrate, special, stats

import priory.pymc as pm

INF, PI = np.inf, np.pi
BULK = 1e-4  # SciPy's cdf is trusted where both tails hold more than this


class Points(NamedTuple):
    values: Sequence[float]  # ordinary ones, the first of which is possible, and far tails
    edges: Sequence[float]  # ends of the support, and beyond


REAL = Points([0.3, -2.1, 4.4, -45.0, 70.0], [-INF, INF])
HEAVY = Points([*REAL.values, -1e9, 1e12], REAL.edges)
POSITIVE = Points([1.3, 0.07, 4.4, 1e-9, 900.0], [0.0, -1.0, INF])
UNIT = Points([0.3, 0.81, 1e-12, 0.9999], [0.0, 1.0, -0.1, 1.1])
INSIDE = Points([0.3, -0.999, 1.7, 2.999], [-1.0, 3.0, -1.5, 3.5])
COUNTS = Points([2, 0, 1, 7, 400], [-1])
FEW = Points([2, 0, 1, 3], [-1, 4])


class Case(NamedTuple):
    name: str
    twin: Callable  # of the parameters
    points: Points
    parameters: list[dict]
    invalid: list[dict]

    def build(self, library, **parameters):
        return getattr(library, self.name).dist(**parameters)

    def __str__(self):
        return "-".join([self.name, *self.parameters[0]])


def case(name, twin, points, *rows, invalid=()):
    """A row has a value for each argument of the twin."""
    code = twin.__code__
    keys = code.co_varnames[: code.co_argcount]
    sets = ([dict(zip(keys, row, strict=True)) for row in each] for each in (rows, invalid))
    return Case(name, twin, points, *sets)


def half(whole):
    return SimpleNamespace(
        logpdf=lambda x: whole.logpdf(x) + np.log(2) if x >= 0 else -INF,
        cdf=lambda x: max(2 * whole.cdf(x) - 1, 0),
        ppf=lambda share: whole.isf((1 - share) / 2) if share > 1e-6 else share / 2 / whole.pdf(0),
    )


def mapped(base, forward, slope):
    """The distribution on the unit interval that an increasing map takes to `base`."""
    return SimpleNamespace(
        logpdf=lambda x: base.logpdf(forward(x)) + np.log(slope(x)) if 0 < x < 1 else -INF,
        cdf=lambda x: base.cdf(forward(np.clip(x, 0, 1))),
    )


def kumaraswamy(a, b):
    return mapped(stats.beta(1, b), lambda x: x**a, lambda x: a * x ** (a - 1))


def logit_normal(mu, sigma):
    return mapped(stats.norm(mu, sigma), special.logit, lambda x: 1 / (x * (1 - x)))


def von_mises(mu, kappa):
    def cdf(x):
        angles = np.linspace(-PI, np.clip(x, -PI, PI), 20_001)
        return integrate.simpson(stats.vonmises.pdf(angles, kappa, mu), x=angles)

    return SimpleNamespace(
        logpdf=lambda x: stats.vonmises.logpdf(x, kappa, mu) if abs(x) <= PI else -INF, cdf=cdf
    )


def rice(b, sigma):
    def logpdf(x):
        z = x / sigma
        return np.log(z * special.i0e(z * b) / sigma) - (z - b) ** 2 / 2 if x > 0 else -INF

    return SimpleNamespace(logpdf=logpdf, cdf=stats.rice(b, 0, sigma).cdf)


def moyal(mu, sigma):
    def logpdf(x):
        z = (x - mu) / sigma
        return stats.norm.logpdf(np.exp(-z / 2)) - z / 2 - np.log(sigma)

    twin = stats.moyal(mu, sigma)
    return SimpleNamespace(logpdf=logpdf, cdf=twin.cdf, ppf=twin.ppf)


def laplace(mu, b):
    return stats.laplace_asymmetric(1, mu, b)  # whose log density does not underflow


def skew_t(a, b, mu, sigma):
    """SciPy's density cancels in the tails, so this changes variable from a beta prime."""

    def odds(x):
        return np.exp(2 * np.arcsinh((x - mu) / sigma / np.sqrt(a + b)))

    def logpdf(x):
        slope = 2 * odds(x) / np.hypot(x - mu, sigma * np.sqrt(a + b))
        return stats.betaprime.logpdf(odds(x), a, b) + np.log(slope)

    twin = stats.jf_skew_t(a, b, mu, sigma)
    return SimpleNamespace(logpdf=logpdf, cdf=twin.cdf, ppf=twin.ppf)


def interpolated(x_points, pdf_points):
    def density(x):
        return np.interp(x, x_points, pdf_points, 0, 0) / np.trapezoid(pdf_points, x_points)

    def cdf(x):
        knots = np.minimum(x_points, x)
        return np.trapezoid(density(knots), knots)

    return SimpleNamespace(logpdf=lambda x: np.log(density(x)), cdf=cdf)


def categories(log_p):
    return SimpleNamespace(
        logpmf=lambda x: log_p[x] if 0 <= x < len(log_p) else -INF,
        cdf=lambda x: np.exp(log_p)[: max(x + 1, 0)].sum(),
    )


def ordered(noise, eta, cutpoints):
    """Each mass is measured in the tail that it lies in."""
    edges = np.array([-INF, *cutpoints, INF]) - eta
    near, far = np.minimum(edges[1:], -edges[:-1]), np.minimum(edges[:-1], -edges[1:])
    return categories(
        noise.logcdf(near) + np.log(-np.expm1(noise.logcdf(far) - noise.logcdf(near)))
    )


def discrete_weibull(q, beta):
    time = stats.weibull_min(beta, 0, (-np.log(q)) ** (-1 / beta))
    return SimpleNamespace(
        logpmf=lambda x: time.logsf(x) + np.log(-np.expm1(time.logsf(x + 1) - time.logsf(x))),
        cdf=lambda x: time.cdf(x + 1),
    )


def truncated(mu=0, sigma=1, lower=-INF, upper=INF):
    return stats.truncnorm((lower - mu) / sigma, (upper - mu) / sigma, mu, sigma)


def beta_with(mu, nu):
    return stats.beta(mu * nu, (1 - mu) * nu)


def wald(mu, lam=1, alpha=0):
    return stats.invgauss(mu / lam, alpha, lam)


CUTS, NARROW = [-1.0, 0.4, 2.0], [(1.0, 2.0), (-3.0, 0.4)]
SHAPES, NO_SHAPES = [(0.7, 2.0), (30.0, 0.6)], [(-1.0, 2.0), (2.0, -1.0)]
NO_SCALE = [(1.0, -2.0)]

# fmt: off
TABLE = [
    case("Normal", lambda: stats.norm(), REAL, ()),
    case("Normal", lambda mu, sigma: stats.norm(mu, sigma), REAL, *NARROW, invalid=NO_SCALE),
    case("Normal", lambda mu, tau: stats.norm(mu, tau**-0.5), REAL, (1.0, 4.0), invalid=NO_SCALE),
    case("StudentT", lambda nu, mu, sigma: stats.t(nu, mu, sigma), HEAVY,
         (3.0, 1.0, 2.0), (0.6, 0.3, 0.4), (200.0, 0.0, 1.0),
         invalid=[(-1.0, 0.0, 1.0), (3.0, 0.0, -1.0)]),
    case("StudentT", lambda nu, lam: stats.t(nu, 0, lam**-0.5), REAL, (3.0, 4.0), invalid=NO_SCALE),
    case("Cauchy", lambda alpha, beta: stats.cauchy(alpha, beta), HEAVY, *NARROW, invalid=NO_SCALE),
    case("Laplace", lambda mu, b: laplace(mu, b), REAL, *NARROW, (0.0, 0.01), invalid=NO_SCALE),
    case("Logistic", lambda mu, s: stats.logistic(mu, s), REAL, *NARROW, (0.3, 0.01),
         invalid=NO_SCALE),
    case("Gumbel", lambda mu, beta: stats.gumbel_r(mu, beta), Points([0.3, -4.1, 9.0, 2e3], [INF]),
         *NARROW, invalid=NO_SCALE),
    case("Moyal", lambda mu, sigma: moyal(mu, sigma), Points([0.3, -5.1, -14.0, 9.0, 4e3], [INF]),
         (1.0, 2.0), (-3.0, 1.4), invalid=NO_SCALE),
    case("AsymmetricLaplace", lambda kappa, mu, b: stats.laplace_asymmetric(kappa, mu, 1 / b), REAL,
         (2.0, 1.0, 0.5), (0.1, -1.0, 30.0), invalid=[(-1.0, 0.0, 1.0), (1.0, 0.0, -1.0)]),
    case("AsymmetricLaplace",
         lambda q, mu, b: stats.laplace_asymmetric((q / (1 - q)) ** 0.5, mu, 1 / b), REAL,
         (0.9, 1.0, 2.0), invalid=[(1.5, 0.0, 1.0)]),
    case("ExGaussian", lambda mu, sigma, nu: stats.exponnorm(nu / sigma, mu, sigma), REAL,
         (1.0, 2.0, 3.0), (0.0, 0.3, 5.0), (0.0, 2.0, 0.04),
         invalid=[(0.0, -1.0, 1.0), (0.0, 1.0, -1.0)]),
    case("SkewNormal", lambda alpha, mu, sigma: stats.skewnorm(alpha, mu, sigma), REAL,
         (3.0, 1.0, 2.0), (-0.4, 0.3, 1.0), (0.0, 0.0, 1.0), (40.0, 0.3, 5.0),
         invalid=[(1.0, 0.0, -1.0)]),
    case("SkewNormal", lambda tau: stats.skewnorm(1, 0, tau**-0.5), REAL, (0.2,)),
    case("SkewStudentT", lambda a, b, mu, sigma: skew_t(a, b, mu, sigma), HEAVY,
         (2.0, 5.0, 1.0, 2.0), (9.0, 0.8, 0.3, 0.5),
         invalid=[(-1.0, 1.0, 0.0, 1.0), (1.0, 1.0, 0.0, -1.0)]),
    case("SkewStudentT", lambda a, b, lam: skew_t(a, b, 0, lam**-0.5), REAL, (2.0, 5.0, 0.3)),

    case("HalfNormal", lambda sigma: half(stats.norm(0, sigma)), POSITIVE, (2.0,), (0.1,),
         invalid=[(-1.0,)]),
    case("HalfNormal", lambda tau: half(stats.norm(0, tau**-0.5)), POSITIVE, (4.0,)),
    case("HalfStudentT", lambda nu, sigma: half(stats.t(nu, 0, sigma)), POSITIVE, *SHAPES,
         invalid=NO_SHAPES),
    case("HalfStudentT", lambda nu, lam: half(stats.t(nu, 0, lam**-0.5)), POSITIVE, (3.0, 4.0)),
    case("HalfCauchy", lambda beta: stats.halfcauchy(0, beta), POSITIVE, (2.0,), (1e-9,),
         invalid=[(-1.0,)]),
    case("LogNormal", lambda mu, sigma: stats.lognorm(sigma, 0, np.exp(mu)), POSITIVE, *NARROW,
         invalid=NO_SCALE),
    case("LogNormal", lambda tau: stats.lognorm(tau**-0.5), POSITIVE, (40.0,)),
    case("Exponential", lambda: stats.expon(), POSITIVE, ()),
    case("Exponential", lambda lam: stats.expon(0, 1 / lam), POSITIVE, (2.0,), invalid=[(-1.0,)]),
    case("Exponential", lambda scale: stats.expon(0, scale), POSITIVE, (2.0,), invalid=[(-1.0,)]),
    case("Gamma", lambda alpha, beta: stats.gamma(alpha, 0, 1 / beta), POSITIVE, *SHAPES, (1, 2.0),
         (90.0, 20.0), invalid=NO_SHAPES),
    case("Gamma", lambda mu, sigma: stats.gamma((mu / sigma) ** 2, 0, sigma**2 / mu), POSITIVE,
         (6.0, 2.0), invalid=NO_SHAPES),
    case("InverseGamma", lambda alpha, beta: stats.invgamma(alpha, 0, beta),
         Points([1.3, 0.07, 1e-4, 1e14], POSITIVE.edges), *SHAPES, invalid=NO_SHAPES),
    case("InverseGamma", lambda alpha: stats.invgamma(alpha), Points([1.3, 0.07], []), (3.0,)),
    case("InverseGamma",
         lambda mu, sigma: stats.invgamma(2 + (mu / sigma) ** 2, 0, mu + mu**3 / sigma**2),
         Points([1.3, 0.07], []), (2.0, 1.0), invalid=NO_SHAPES),
    case("ChiSquared", lambda nu: stats.chi2(nu), POSITIVE, (3.0,), invalid=[(-1.0,)]),
    case("Weibull", lambda alpha, beta: stats.weibull_min(alpha, 0, beta), POSITIVE, (0.7, 2.0),
         (2.5, 3.0), (1, 2.0), invalid=NO_SHAPES),
    case("Pareto", lambda alpha, m: stats.lomax(alpha, m, m),
         Points([1.3, 1.0001, 9.0, 1e14], [1.0, 0.2, -1.0, INF]), (0.7, 1.0), (30.0, 0.9),
         invalid=NO_SHAPES),
    case("Wald", lambda mu, lam, alpha: wald(mu, lam, alpha),
         Points([1.3, 0.5, 0.401, 4.4, 9e3], [0.4, 0.0, -1.0, INF]),
         (2.0, 3.0, 0.4), (0.5, 40.0, 0.4),
         invalid=[(-1.0, 1.0, 0.0), (1.0, -1.0, 0.0), (1.0, 1.0, -1.0)]),
    case("Wald", lambda mu: wald(mu), Points([1.3, 0.07], [0.0]), (2.0,)),
    case("Wald", lambda mu, phi: wald(mu, mu * phi), Points([1.3, 0.07], []), (2.0, 3.0)),
    case("Wald", lambda lam, phi: wald(lam / phi, lam), Points([1.3, 0.07], []), (2.0, 3.0)),
    case("Rice", lambda nu, sigma: rice(nu / sigma, sigma), POSITIVE, (1.0, 2.0), (4.0, 0.1),
         (0, 1.0), invalid=NO_SHAPES[:1]),
    case("Rice", lambda b: rice(b, 1), POSITIVE, (2.0,)),

    case("Uniform", lambda: stats.uniform(), UNIT, ()),
    case("Uniform", lambda lower, upper: stats.uniform(lower, upper - lower), INSIDE, (-1.0, 3.0),
         invalid=[(3.0, -1.0)]),
    case("Triangular", lambda: stats.triang(0.5), UNIT, ()),
    case("Triangular",
         lambda lower, upper, c: stats.triang((c - lower) / (upper - lower), lower, upper - lower),
         INSIDE, (-1.0, 3.0, 0.5), (-1.0, 3.0, -1.0), (-1.0, 3.0, 3.0),
         invalid=[(-1.0, 3.0, 4.0), (-1.0, 3.0, -2.0)]),
    case("TruncatedNormal", lambda mu, sigma, lower, upper: truncated(mu, sigma, lower, upper),
         INSIDE, (1.0, 2.0, -1.0, 3.0), (-50.0, 1.0, -1.0, 3.0), (50.0, 1.0, -1.0, 3.0),
         invalid=[(0.0, -1.0, -1.0, 3.0), (0.0, 1.0, 3.0, -1.0)]),
    case("TruncatedNormal", lambda mu, lower: truncated(mu, lower=lower), INSIDE, (1.0, -1.0),
         (-50.0, -1.0)),
    case("TruncatedNormal", lambda tau, upper: truncated(sigma=tau**-0.5, upper=upper), INSIDE,
         (4.0, 3.0)),
    case("TruncatedNormal", lambda mu: truncated(mu), REAL, (1.0,)),
    case("Beta", lambda alpha, beta: stats.beta(alpha, beta), UNIT, *SHAPES, (1, 3.0),
         (90.0, 200.0), invalid=NO_SHAPES),
    case("Beta", lambda mu, sigma: beta_with(mu, mu * (1 - mu) / sigma**2 - 1), UNIT, (0.2, 0.1),
         invalid=[(0.2, 0.5), (1.2, 0.1)]),
    case("Beta", lambda mu, nu: beta_with(mu, nu), UNIT, (0.2, 15.0), invalid=[(0.2, -1.0)]),
    case("Kumaraswamy", lambda a, b: kumaraswamy(a, b), UNIT, (0.7, 2.0), (20.0, 0.6),
         invalid=NO_SHAPES),
    case("LogitNormal", lambda mu, sigma: logit_normal(mu, sigma), UNIT, *NARROW, invalid=NO_SCALE),
    case("LogitNormal", lambda tau: logit_normal(0, tau**-0.5), UNIT, (4.0,)),
    case("VonMises", lambda mu, kappa: von_mises(mu, kappa),
         Points([0.3, -3.1, 1.7, 2.9], [-PI, PI, -3.5, 3.5]),
         (0.0, 2.0), (0.3, 0.1), (3.0, 30.0), (-7.0, 900.0), invalid=NO_SCALE),
    case("Interpolated", lambda x_points, pdf_points: interpolated(x_points, pdf_points), INSIDE,
         (np.array([-1, 0, 0.5, 1, 2, 3]), np.array([0, 2, 2, 5, 0.1, 1])),
         (np.array([-1.0, 3]), np.array([3.0, 0]))),

    case("Bernoulli", lambda p: stats.bernoulli(p), Points([1, 0], [-1, 2]), (0.3,), (1e-20,),
         (1,), invalid=[(1.5,), (-0.5,)]),
    case("Bernoulli", lambda logit_p: categories(special.log_expit([-logit_p, logit_p])),
         Points([1, 0], [-1, 2]), (-1.0,), (800.0,)),
    case("Binomial", lambda n, p: stats.binom(n, p), COUNTS, (7, 0.3), (7, 1e-20), (7, 0.0),
         (900, 0.8), invalid=[(7, 1.5)]),
    case("Binomial", lambda n, logit_p: stats.binom(n, special.expit(logit_p)), COUNTS, (7, 1.0)),
    case("BetaBinomial", lambda alpha, beta, n: stats.betabinom(n, alpha, beta), COUNTS,
         (0.7, 2.0, 7), (30.0, 90.0, 450), invalid=[(-1.0, 2.0, 7), (2.0, -1.0, 7)]),
    case("HyperGeometric", lambda N, k, n: stats.hypergeom(N, k, n), COUNTS, (20, 7, 12),
         (10, 8, 4), (3000, 1000, 500)),
    case("Poisson", lambda mu: stats.poisson(mu), COUNTS, (2.5,), (900.0,), (0,),
         invalid=[(-1.0,)]),
    case("NegativeBinomial", lambda mu, alpha: stats.nbinom(alpha, alpha / (mu + alpha)), COUNTS,
         (3.5, 2.0), (900.5, 300.0), (0.2, 0.1), invalid=NO_SHAPES),
    case("NegativeBinomial", lambda p, n: stats.nbinom(n, p), COUNTS, (0.4, 2.5),
         invalid=[(1.5, 2.0), (-0.5, 2.0)]),
    case("Geometric", lambda p: stats.geom(p), COUNTS, (0.3,), (0.5,), (0.002,),
         invalid=[(1.5,), (-0.5,)]),
    case("DiscreteWeibull", lambda q, beta: discrete_weibull(q, beta), COUNTS, (0.8, 0.7),
         (0.3, 2.0), invalid=[(1.5, 1.0), (0.5, -1.0)]),
    case("DiscreteUniform", lambda lower, upper: stats.randint(lower // 1, upper // 1 + 1), COUNTS,
         (0, 7), (-2.5, 2.5), (2, 2), invalid=[(3.0, 1.0)]),
    case("DiracDelta", lambda c: stats.randint(c, c + 1), COUNTS, (2,)),
    case("Categorical", lambda p: categories(np.log(p)), FEW, ([0.1, 0.2, 0.3, 0.4],),
         ([0.5, 0.25, 0.25, 1e-30],), invalid=[([0.5, 0.5, 0.5, 0.5],)]),
    case("Categorical", lambda logit_p: categories(special.log_softmax(logit_p)), FEW,
         ([0.5, -1.0, 2.0, -90.0],)),
    case("OrderedLogistic", lambda eta, cutpoints: ordered(stats.logistic(), eta, cutpoints), FEW,
         (0.3, CUTS), (800.0, CUTS), (-800.0, CUTS), invalid=[(0.3, CUTS[::-1])]),
    case("OrderedProbit",
         lambda eta, cutpoints, sigma: ordered(stats.norm(0, sigma), eta, cutpoints), FEW,
         (0.3, CUTS, 2.0), (60.0, CUTS, 1.0), (-60.0, CUTS, 1.0),
         invalid=[(0.3, CUTS[::-1], 1.0)]),
]
# fmt: on


_twins = {}


def _twin(case, parameters):
    """SciPy takes a millisecond to freeze a distribution."""
    key = str(case), repr(parameters)
    if key not in _twins:
        _twins[key] = case.twin(**parameters)
    return _twins[key]


def exact_log_density(case, x, **parameters):
    with np.errstate(all="ignore"):
        twin, x = _twin(case, parameters), np.asarray(x)[()]
        found = (twin.logpmf if hasattr(twin, "logpmf") else twin.logpdf)(x)
    # An infinite density would trap a sampler, so such an end is not in our support.
    return found if np.isfinite(found) else -INF


def _log_tail(rv, x, side):
    """Add up the density from x to one end, by the trapezium rule in the log of the distance."""
    end = rv.distribution.support.ends()[side > 0].eval()
    if side * (end - x) < 0:
        return -INF
    if rv.is_discrete:
        return special.logsumexp(pm.logp(rv, x + (side > 0) + side * np.arange(3000)).eval())
    if x == end:
        return -INF
    u, step = np.linspace(-70, 110, 1801, retstep=True)
    if np.isinf(end):
        points, log_slopes = x + side * np.exp(u), u
    else:
        points = np.where(
            u < 0, x + (end - x) * special.expit(u), end + (x - end) * special.expit(-u)
        )
        log_slopes = np.log(abs(end - x)) + special.log_expit(u) + special.log_expit(-u)
    return special.logsumexp(pm.logp(rv, points).eval() + log_slopes) + np.log(step)


def exact_tails(case, x, **parameters):
    """Return the log cdf and log survival: SciPy's in the bulk, and by quadrature beyond."""
    with np.errstate(all="ignore"):
        cdf = _twin(case, parameters).cdf(np.asarray(x)[()]) if np.isfinite(x) else float(x > 0)
        if BULK < cdf < 1 - BULK or np.isinf(x):
            return np.log(cdf), np.log1p(-cdf)
        side = 1 if cdf > 0.5 else -1
        tail = _log_tail(case.build(pm, **parameters), x, side)
        return (np.log1p(-np.exp(tail)), tail)[::side]
