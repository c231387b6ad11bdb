"""The twins of NumPy and SciPy, each against the library itself."""

import math

import numpy as np
import pytest
from numpy import polynomial
from scipy import integrate, interpolate, linalg, ndimage, optimize, signal, sparse, special, stats
from scipy.spatial.distance import cdist

from priory._recording.twins.families import CONTINUOUS, DISCRETE
from tests.recording.comparing import check

RNG = np.random.default_rng(0)
X, Y, M = np.sort(RNG.uniform(0, 2, 8)), RNG.normal(size=8), RNG.normal(size=(8, 3))
FINE = np.linspace(-3, 4, 100)
LINEAR, CUBIC = (interpolate.interp1d(FINE, np.sin(FINE), kind) for kind in ("linear", "cubic"))
GRID = interpolate.RegularGridInterpolator((FINE * 4, FINE[::9] * 4), RNG.normal(size=(100, 12)))
FROZEN, KERNEL = stats.gamma(2.0, scale=3), stats.gaussian_kde(M[:, :2].T)
FROZEN_NORMAL = stats.multivariate_normal([0, 1, 2], np.eye(3) + 0.5)


def square(t):
    return np.outer(t, t) + np.diag([1.0, 2.0, 3.0])


def skew(t):
    return square(t) + np.triu(M[:3], 1) * t[0]


def kepler(anomaly, mean_anomaly, eccentricity):
    return anomaly - eccentricity * np.sin(anomaly) - mean_anomaly


def shares(t):
    return special.softmax(t)


CALLS = """
np.log10(t) + np.log2(t) + np.sinc(t) + np.hypot(t, 2) + np.deg2rad(t) + np.logaddexp2(t, 1)
np.clip(t, 0, 1) + t.clip(min=0.5) + np.maximum(t, 1) + np.sign(t) + np.heaviside(t, 0.5)
np.nan_to_num(np.log(t)) + np.isclose(t, 1, atol=0.3) + np.round(t, 1) + np.fix(t) + t % 0.4
np.divide(1, t, out=np.zeros(3), where=t > 0.2)
np.select([X < t[0], X < t[1]], [X * t[2], t[0]], 4)
np.piecewise(X, [X < t[0]], [lambda x: t[1] * x, t[2]])
np.subtract.outer(X, t) ** 2 + np.add.reduce(t) + np.multiply.accumulate(t)
np.array([t, 2 * t], dtype=float).T + np.array(t, ndmin=2).T + np.float64(t[0])
np.fromiter((x * x for x in t), float) + np.full(3, t[0]) + np.full_like(t, 2) + t.tolist()
np.linspace(t[0], t[1], 7) + np.logspace(0, t[2], 7) + np.geomspace(1, 2 + t[0] ** 2, 7)
np.linspace(0, t[0], 5, endpoint=False, retstep=True)[1]
np.r_[t[0], 1, t] + np.hstack([t, 1, t[0]]) + np.append(t, [t[0], 2]) + np.insert(t, 1, [t[2], 0])
np.c_[t, t**2] + np.column_stack([t, t]) + np.vstack((t, t)).T + np.stack([t, -t], axis=1)
np.block([[square(t), t[:, None]], [t, 1]])
np.split(t, [1])[1] * np.delete(t, 1) + np.flipud(t)[:2] + np.roll(t, 1)[1:] + np.tile(t[0], 2)
np.meshgrid(t, X)[0] * np.broadcast_to(t, (8, 3)) + np.atleast_2d(t)
np.atleast_1d(t[0]) + np.squeeze(t[None, :1]) + t.reshape(3, 1).flatten() + np.pad(t, 1)[1:4]
np.mean(M * t, axis=0) + np.var(M * t, 0, ddof=1) + (M * t).std() + np.ptp(t) + np.prod(t)
np.average(X, weights=np.exp(X * t[0])) + np.average(M * t, axis=0, weights=X)
np.nanmean(np.log(t + [2, 0, 0])) + np.nanmax(np.sqrt(t + [3, 0, 0])) + np.sum(t, where=t > 0)
np.cumsum(t) + np.cumprod(t) + np.sort(t) + np.argsort(t) + np.argmax(t) + t[np.argmin(t)]
np.median(M * t) + np.percentile(M * t, [10, 65], axis=0)
np.cov((M * t).T) + np.corrcoef(X * t[0], Y + t[1] * X)[0, 1]
np.polyval(t, X) + np.poly1d(t)(X) + np.poly1d([1, 2])(t[0]) + np.vander(X * t[0], 3) @ t
np.polyfit(X, Y * t[0] + t[1], 2) + np.poly1d(t).deriv()(0.3)
polynomial.polynomial.polyval(X, t) + polynomial.chebyshev.chebval(X * t[0], [*t, 1, 2])
polynomial.legendre.legval(X, [*t, 2]) + polynomial.laguerre.lagval(X, [*t, 2])
polynomial.Hermite([*t, 1], domain=[0, 4])(X) + polynomial.HermiteE([1, 2, 3, 4])(t[0])
np.interp(t, X, Y) + np.interp(t, FINE, np.sin(FINE * t[0]), left=0) + np.digitize(t, X)
np.interp(X, FINE * np.exp(t[0]), np.cos(FINE)) + np.searchsorted(X, t[1])
np.trapezoid(np.exp(X * t[0]), X) + np.trapezoid(M * t, dx=t[1], axis=0)
integrate.cumulative_trapezoid(X * t[0], X, initial=0) + integrate.trapezoid(Y, X * t[1])
integrate.simpson(np.exp(X * t[0]), x=X) + integrate.simpson(Y[:7] * t[1], dx=t[2])
np.convolve(t, Y, "same") + np.convolve(Y * t[0], [1, 2], "same") + np.correlate(Y * t[0], t, "same")
np.convolve(t, Y)[2:] + signal.fftconvolve(Y, t, "same") + ndimage.gaussian_filter1d(Y * t[0], 2)
np.gradient(np.exp(X * t[0]), X) + np.gradient(Y * t[1]) + np.diff(X * t[2], prepend=0)
np.cross(t, t**2) + np.bincount([0, 2, 2], weights=t) + np.einsum("ij,j->i", square(t), t)
np.apply_along_axis(lambda row: row @ t, 1, M)
np.linalg.solve(skew(t), t) + np.linalg.inv(skew(t)) + np.linalg.det(skew(t)) + np.trace(skew(t))
np.linalg.cholesky(square(t)) + linalg.cholesky(square(t)) + np.linalg.norm(t) + linalg.norm(t, 1)
linalg.cho_solve(linalg.cho_factor(square(t)), t) + linalg.solve(square(t), t, assume_a="pos")
linalg.cho_solve((linalg.cholesky(square(t), lower=True), True), M[:3]) + linalg.inv(skew(t))
linalg.solve_triangular(skew(t), t, trans="T", lower=True) + linalg.det(square(t))
linalg.solve_triangular(skew(t), t, unit_diagonal=True) + np.linalg.multi_dot([t, skew(t), t])
np.linalg.eigvalsh(square(t)) + np.linalg.eigh(square(t))[1] ** 2 + min(np.linalg.eigvals(square(t)))
np.linalg.lstsq(M + t, Y, rcond=None)[0] + np.linalg.pinv(M + t) @ Y + linalg.lstsq(M, Y * t[0])[0]
linalg.expm(skew(t) / 2) + linalg.toeplitz(t) + linalg.block_diag(t[0], square(t)[:2, :2])
cdist(M * t, M + 1) + cdist(M * t, M, "sqeuclidean")
special.gammaln(t) + special.gamma(t) + special.erf(t) + special.expit(t) + special.digamma(t + 3)
special.logsumexp(M * t, axis=0) + special.logsumexp(t, b=[1, 2, 0]) + special.log_softmax(t)
special.betaln(t + 3, 2) + special.xlogy(2, t) + special.gammainc(t + 3, 2) + special.ndtri(t / 4)
special.i0(t) + special.i0e(t) + special.i1e(t) + special.iv(2, t + 3) + special.k0(t + 3)
special.factorial(t + 3) + special.comb(7, t + 3) + special.loggamma(t + 3) + special.entr(t + 3)
special.boxcox(X, t[0]) + special.huber(1, t[1]) + special.exprel(t[2]) + special.rel_entr(X, t[0] ** 2)
special.polygamma(1, t + 3) + special.zeta(t + 4, 2) + special.multigammaln(t[0] + 5, 3)
LINEAR(t) + CUBIC(t) + interpolate.interp1d(X, Y, fill_value="extrapolate")(t)
interpolate.interp1d(X * np.exp(t[0]), Y, bounds_error=False, fill_value=(1, 2))(X)
interpolate.interp1d(X, Y * t[0], "cubic")(X[1:] - 0.01)[:3] + interpolate.CubicSpline(X, Y * t[0])(t)
interpolate.CubicSpline(X, Y)(t) + interpolate.PchipInterpolator(X, Y)(t)
interpolate.UnivariateSpline(X, Y, s=0, ext=3)(t) + interpolate.splev(t, interpolate.splrep(X, Y))
FROZEN.logpdf(t[0]) + FROZEN.cdf(t[1]) + stats.norm(t[0], scale=t[1]).logpdf(x=1.0) + FROZEN.mean()
stats.norm.ppf(t / 3, 1, 2) + stats.uniform(-1, 4).pdf(t) + stats.poisson(mu=t[0]).logpmf(k=2)
stats.multivariate_normal.logpdf(M, t, square(t)) + stats.multivariate_normal(t, 2).pdf(M)
FROZEN_NORMAL.logpdf(t) + stats.multivariate_normal(cov=square(t)).logpdf(M[0])
stats.multivariate_normal.logpdf(Y, t[0], t[1]) + stats.multivariate_t.logpdf(M, t, square(t), 4)
stats.dirichlet.logpdf(shares(t), np.exp(t)) + stats.multinomial.logpmf([1, 0, 3], 4, shares(t))
stats.wishart.logpdf(square(t), 5, np.eye(3)) + stats.invwishart(6, square(t)).logpdf(square(t + 1))
[integrate.quad(lambda z: (t[0] ** 2 * (1 + z) ** 3 + 0.7) ** -0.5, 0, x)[0] for x in X]
integrate.quad(lambda z, a: math.exp(-a * z * z), t[1], np.inf, args=(1 + t[0] ** 2))[0]
integrate.quad(stats.norm.pdf, -np.inf, np.inf, (np.tanh(t[0]), 1))[0] * integrate.quad(np.sin, 0, 1)[0]
integrate.quad(lambda z: math.sqrt(z) * math.cos(z * t[0]), 0, 1, epsabs=1e-13, epsrel=1e-13)[0]
integrate.quad(lambda z: t[0] if z < 1 else t[1] * z, 0, 2, points=[1])[0]
integrate.dblquad(lambda y, x: np.sin(x * y * t[0]), 0, 1, 0, lambda x: x)[0]
integrate.fixed_quad(lambda z: np.exp(z * t[0]), 0, t[1])[0]
np.vectorize(lambda m, e: optimize.brentq(kepler, -1, 7, (m, e)))(X, np.tanh(t[0]) / 2)
optimize.newton(kepler, X, args=(X, np.tanh(t[0]) / 2), tol=1e-13)
optimize.fsolve(kepler, 1.0, (t[1], np.tanh(t[0]) / 2), xtol=1e-12) + optimize.brentq(np.cos, 0, 2)
optimize.root_scalar(lambda x: x**3 + x - t[0], bracket=[-1, 1]).root
special.voigt_profile(X * t[0], 1 + t[1] ** 2, 0.1 + t[2] ** 2) + signal.lfilter([1, t[0]], [2, t[1], 0.1], Y)
GRID((t[0], t[1])) + GRID([t[1], t[2]]) + GRID(np.outer(X[:3], t[:2]))
np.interp(t, X, Y, period=1.5) + np.nanmedian(np.log(t + [3, 0, 0])) + np.isin(np.floor(t), [0, 2])
sparse.csr_array(M) @ t + np.maximum(Y * t[0], 0, np.zeros(8)) + stats.uniform.logpdf(np.log(t[0]), -9, 20)
KERNEL.logpdf(t[:2]) + KERNEL(np.stack([t, t]))
""".strip().splitlines()


def weighted(array):
    """Return one number, in which every entry counts differently."""
    return np.sum(np.ravel(array) * np.cos(1 + np.arange(np.size(array))))


@pytest.mark.parametrize("call", CALLS)
def test_a_call_matches_the_librarys(call):
    check(eval(f"lambda t: weighted({call})"))


def shapes_for(name, a, b):
    """Return shape parameters that are mostly, but not always, in range."""
    special_cases = {
        "truncnorm": (a - 1, b + 1),
        "loguniform": (a / 4, b + 2),
        "reciprocal": (a / 4, b + 2),
        "binom": (5, a / 2),
        "nbinom": (3 * b, a / 2),
        "betabinom": (5, a, b),
        **dict.fromkeys(["bernoulli", "geom", "triang"], (a / 2,)),
        **dict.fromkeys(["genpareto", "genextreme"], (a - 0.7,)),
    }
    return special_cases.get(name, (a, b)[: getattr(stats, name).numargs])


def methods_of(name, family):
    density = ["logpdf", "pdf"] if name in CONTINUOUS else ["logpmf", "pmf"]
    tails = ["logcdf", "cdf", "logsf", "sf"] if family.cdf else []
    return density + tails + (["ppf"] if family.ppf else [])


@pytest.mark.filterwarnings("ignore:The shape parameter of the erlang")
@pytest.mark.parametrize("name", [*CONTINUOUS, *DISCRETE])
def test_a_distribution_matches_scipys(name):
    distribution = getattr(stats, name)
    for method in methods_of(name, (CONTINUOUS | DISCRETE)[name]):

        def density(t, method=method):
            call, shapes = getattr(distribution, method), shapes_for(name, t[0], t[1])
            if name in DISCRETE:
                return call([-1, 0, 1, 1.5, 2, 5, 6], *shapes)[int(5 * t[2]) % 7]
            return call(t[2] + (name == "pareto"), *shapes, loc=t[3] - 0.9, scale=t[4] + 0.5)

        check(density, 5, spread=0.45, count=30)


@pytest.mark.skipif(not hasattr(stats, "Normal"), reason="SciPy 1.15 has these")
def test_the_newer_classes_of_distribution():
    prior = stats.Uniform(a=-1, b=2)
    check(lambda t: prior.logpdf(t[0]) + stats.Normal(mu=t[1], sigma=t[2]).logpdf(Y).sum())
