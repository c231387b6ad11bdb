"""The incomplete gamma and beta functions and their kin, against SciPy and quadrature."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, special

from priory._graph import special as ours
from priory._graph.array import as_expression
from priory._graph.ops import incomplete
from tests.graph.running import in_kernel, unknowns

SHAPES = np.array([1e-3, 0.3, 1, 2, 7.5, 40, 900, 1e5])
SHARES = np.array([1e-200, 1e-12, 1e-3, 0.2, 0.5, 0.8, 0.999, 1 - 1e-12])


def grid(*axes):
    return np.array(list(itertools.product(*axes))).T


def log_of(area, rest):
    with np.errstate(divide="ignore"):
        return np.where(area < 0.5, np.log(area), np.log1p(-rest))


def test_the_gamma_tails_and_quantiles():
    a, p = grid(SHAPES, SHARES)
    x = special.gammaincinv(a, p)
    assert_allclose(ours.gammaincinv(a, p).eval(), x, 1e-9, 1e-290)
    lower, upper = special.gammainc(a, x), special.gammaincc(a, x)
    assert_allclose(ours.log_gammainc(a, x).eval(), log_of(lower, upper), 1e-9)
    assert_allclose(ours.log_gammaincc(a, x).eval(), log_of(upper, lower), 1e-9)


def test_the_beta_tail_and_quantiles():
    a, b, x = grid(SHAPES, SHAPES, SHARES[1:])
    lower, upper = special.betainc(a, b, x), special.betaincc(a, b, x)
    is_normal = np.minimum(lower, upper) > 1e-250
    found = ours.log_betainc(a, b, x).eval()
    assert_allclose(found[is_normal], log_of(lower, upper)[is_normal], 1e-8)
    is_telling = (lower > 1e-250) & (lower < 0.9999)
    assert_allclose(ours.betaincinv(a, b, lower).eval()[is_telling], x[is_telling], 1e-7)


def test_tails_too_small_for_a_float():
    assert_allclose(ours.log_gammaincc(3, 5000).eval(), np.log(1 + 5000 + 5000**2 / 2) - 5000)
    assert_allclose(ours.log_gammainc(2, 1e-300).eval(), 2 * np.log(1e-300) - np.log(2))
    assert_allclose(ours.log_betainc(5000, 1, 0.1).eval(), 5000 * np.log(0.1))


def test_the_ends_and_beyond():
    x = [0, np.inf, -1]
    assert_array_equal(ours.log_gammainc(2, x).eval(), [-np.inf, 0, np.nan])
    assert_array_equal(ours.log_gammaincc(2, x).eval(), [0, -np.inf, np.nan])
    assert_array_equal(ours.log_betainc(2, 3, [0, 1, 2]).eval(), [-np.inf, 0, np.nan])
    assert_array_equal(ours.gammaincinv(2, [0, 1, 2]).eval(), [0, np.inf, np.nan])


@pytest.mark.parametrize(("a", "x"), [(0.5, 0.1), (1, 3), (2, 800), (3, 4.01), (60, 20), (60, 90)])
def test_a_slope_by_the_shape_is_a_mean_log(a, x):
    """It is the mean of log t over the tail, less that over the whole distribution."""

    def moment(power):
        def integrand(t):
            return np.log(t) ** power * np.exp((a - 1) * np.log(t / max(a, x)) + max(a, x) - t)

        return integrate.quad(integrand, x, x + 400, epsabs=0, epsrel=1e-13, limit=200)[0]

    found = incomplete._upper_by_a(a, x).value
    assert_allclose(found, moment(1) / moment(0) - special.digamma(a), 1e-9, 1e-12)


def test_bessel_polygamma_and_owens_t():
    order, x = grid([0, 0.5, 1, 2, 11.3, 60], [1e-3, 0.7, 9, 24, 26, 200, 1700, 1e7])
    expected = np.log(special.ive(order, x)) + x
    is_normal = np.isfinite(expected)
    assert_allclose(
        ours.log_bessel_i(order, x).eval()[is_normal], expected[is_normal], 1e-12, 1e-14
    )
    n, x = grid([0, 1, 2, 3, 9], [1e-3, 0.7, 9, 200, 1e7])
    assert_allclose(ours.polygamma(n, x).eval(), special.polygamma(n, x), 1e-12)
    h, a = grid([-30, -2, 0, 0.3, 1, 8], [-50, -1, 0, 0.01, 0.9, 1.1, 4, np.inf])
    assert_allclose(ours.owens_t(h, a).eval(), special.owens_t(h, a), 1e-11)


@pytest.mark.parametrize("axis", [0, 1, -1, None])
def test_sorting(axis, rng):
    x, (block,) = unknowns((4, 3, 9))
    point = rng.integers(0, 6, x.size).astype(float)
    point[::7] = np.nan
    values = point.reshape(block.shape)
    order, ordered = (f(as_expression(block), axis).node for f in (ours.argsort, ours.sort))
    assert_array_equal(in_kernel(order, x, point), np.argsort(values, axis, kind="stable"))
    assert_array_equal(in_kernel(ordered, x, point), np.sort(values, axis))


def test_eigenvectors_of_a_singular_matrix_with_ties(rng):
    x, (block,) = unknowns((12, 12))
    basis = np.linalg.qr(rng.normal(size=(12, 12)))[0]
    spectrum = np.repeat([-2.0, 0, 1, 5], 3)
    matrix = basis * spectrum @ basis.T
    values, vectors = (
        in_kernel(y.node, x, matrix.ravel()) for y in ours.eigh(as_expression(block))
    )
    assert_allclose(values, spectrum, atol=1e-13)
    assert_allclose(vectors * values @ vectors.T, matrix, atol=1e-13)
