"""The kernel's special functions against NumPy and SciPy, on every build."""

import numpy as np
import pytest
from scipy import special

from tests.graph.running import native

pytestmark = pytest.mark.usefixtures("instruction_set")

EPSILON = np.finfo(float).eps
SUBNORMAL_TOLERANCE = 1e-322  # a subnormal result has few digits

UNARY = {
    name: getattr(np, name)
    for name in (
        *("exp", "log", "log1p", "expm1", "sqrt", "floor", "rint"),
        *("sin", "cos", "tan", "arctan", "arcsin", "arccos"),
        *("sinh", "cosh", "tanh", "arcsinh", "arccosh", "arctanh"),
    )
}
UNARY |= {
    name: getattr(special, name)
    for name in ("erf", "erfc", "erfcx", "ndtr", "log_ndtr", "ndtri", "gammaln", "digamma")
}
UNARY |= {
    "trigamma": lambda x: special.polygamma(1, x),
    "softplus": lambda x: np.logaddexp(0, x),
    "sigmoid": lambda x: np.exp(np.minimum(x, 0)) / (1 + np.exp(-np.abs(x))),
}
BINARY = {"power": np.power, "arctan2": np.arctan2, "remainder": np.remainder}
REFERENCES = UNARY | BINARY


def both_signs(values):
    return np.concatenate([values, np.negative(values)])


SPECIAL_VALUES = both_signs(
    [0, 1e-300, 1e-20, 0.5, 1, 1.5, 2, 2.5, 3, 8, 1001, 2.0**52 + 1, 1e20, 1e300, np.inf, np.nan]
)
ORDINARY = np.linspace(-12, 12, 4000)
MAGNITUDES = np.concatenate([np.geomspace(1e-300, 1e300, 2000), np.geomspace(1e-18, 1e9, 2000)])


def assert_matches(name, *arguments, relative=8 * EPSILON, absolute=SUBNORMAL_TOLERANCE):
    """Return the kernel's values and the reference's, having compared them."""
    with np.errstate(all="ignore"):
        expected = REFERENCES[name](*arguments)
    actual = native(name, *arguments)
    np.testing.assert_allclose(actual, expected, rtol=relative, atol=absolute)
    return actual, expected


@pytest.mark.parametrize("name", UNARY)
def test_special_values(name):
    actual, expected = assert_matches(name, SPECIAL_VALUES, relative=1e-13)
    if isinstance(getattr(np, name, None), np.ufunc) and name != "tanh":
        zeros = expected == 0
        np.testing.assert_array_equal(np.signbit(actual[zeros]), np.signbit(expected[zeros]))


@pytest.mark.parametrize("name", BINARY)
def test_pairs_of_special_values(name):
    x, y = (grid.ravel() for grid in np.meshgrid(SPECIAL_VALUES, SPECIAL_VALUES))
    actual, expected = assert_matches(name, x, y, relative=1e-14)
    numbers = ~np.isnan(expected)
    np.testing.assert_array_equal(np.signbit(actual[numbers]), np.signbit(expected[numbers]))


@pytest.mark.parametrize(
    "name", sorted(UNARY.keys() - {"erfc", "erfcx", "ndtr", "log_ndtr", "gammaln", "digamma"})
)
def test_the_whole_range(name):
    x = np.concatenate([ORDINARY, both_signs(MAGNITUDES), both_signs(1 - MAGNITUDES)])
    if name == "trigamma":
        x = x[x > -100]  # SciPy sums a term for each integer between x and 0
    assert_matches(name, x)


@pytest.mark.parametrize("name", ["exp", "expm1", "sinh", "cosh"])
def test_the_edges_of_overflow_and_underflow(name):
    assert_matches(name, both_signs(np.linspace(690, 750, 4000)))


@pytest.mark.parametrize("name", ["log", "log1p", "expm1", "sqrt", "sin", "erf", "ndtri"])
def test_subnormal_arguments(name):
    assert_matches(name, np.geomspace(5e-324, 1e-307, 100))


@pytest.mark.parametrize("name", ["sin", "cos", "tan"])
def test_angles_next_to_a_quarter_turn(name):
    assert_matches(name, np.rint(np.geomspace(1, 1e8, 4000)) * (np.pi / 2))


@pytest.mark.parametrize("name", ["erfc", "erfcx", "ndtr", "log_ndtr"])
def test_tails_are_accurate_relative_to_their_size(name):
    assert_matches(name, np.linspace(-2, 2, 2000), relative=16 * EPSILON)
    # SciPy rounds x^2 before it takes exp, which costs it digits, and has no subnormal tails.
    x = np.concatenate([np.linspace(-40, 40, 4000), both_signs(MAGNITUDES)])
    assert_matches(name, x, relative=2000 * EPSILON, absolute=1e-307)


def test_the_far_tail_keeps_the_digits_that_rounding_the_square_would_lose():
    # x = whole + part, in numbers so short that each term of x^2 is exact.
    whole = np.arange(1.0, 26.0)
    part = 12345677 / 2**27
    x = whole + part
    gaussian = np.exp(-(whole**2)) * np.exp(-2 * whole * part) * np.exp(-(part**2))
    np.testing.assert_allclose(native("erfc", x), gaussian * special.erfcx(x), rtol=10 * EPSILON)


@pytest.mark.parametrize("name", ["gammaln", "digamma"])
def test_gamma_functions(name):
    assert_matches(name, np.concatenate([np.abs(ORDINARY), MAGNITUDES]), absolute=1.5e-15)
    # Reflection takes the difference of two larger numbers, and SciPy loses digits near the poles.
    assert_matches(name, -np.linspace(0.001, 40, 4000), relative=1e-12, absolute=2e-14)


def test_values_that_are_exact():
    assert native("gammaln", np.array([1.0, 2.0])).tolist() == [0, 0]
    for name, value in {"exp": 1, "cos": 1, "cosh": 1, "erfc": 1, "ndtr": 0.5}.items():
        assert native(name, np.zeros(1))[0] == value


def test_powers_over_the_whole_range(rng):
    x = np.concatenate([MAGNITUDES, rng.uniform(0.5, 2, 4000), [5e-324, 1e-310]])
    y = rng.uniform(-750, 715, x.size) / np.log(x)
    assert_matches("power", x, y, relative=1e-14, absolute=1e-321)
    assert_matches("power", ORDINARY, rng.integers(-30, 30, ORDINARY.size).astype(float))


@pytest.mark.parametrize("name", ["arctan2", "remainder"])
def test_ordinary_pairs(name, rng):
    assert_matches(name, *rng.standard_cauchy((2, 2000)))


@pytest.mark.parametrize("name", REFERENCES)
def test_a_value_does_not_depend_on_its_neighbours(name, rng):
    pool = np.concatenate([SPECIAL_VALUES, rng.normal(0, 8, 200), rng.uniform(0, 1, 50)])
    arguments = [rng.permutation(pool) for _ in range(2 if name in BINARY else 1)]
    widest_vector = 8
    alone = native(name, *(np.repeat(argument, widest_vector) for argument in arguments))
    np.testing.assert_array_equal(native(name, *arguments), alone[::widest_vector])
