"""The elementwise functions whose rules differ from those of the graph's own operations."""

import math
from collections.abc import Callable
from typing import TypeVar

import numpy as np
from numpy.typing import DTypeLike

from priory._graph.node import BOOL, FLOAT, INT, DType, Node, constant, scalar_of
from priory._graph.ops import elementwise as el

Rule = TypeVar("Rule", bound=Callable[..., Node])

UFUNCS = el.UFUNCS
UFUNCS["float_power"] = el.power  # the operation itself, without `power`'s care for integers
_LARGEST_INT = 2.0**63  # the size from which int64 wraps around
_ERFINV_CENTRE = 0.5  # below this size, 1 - x is coarser than x, and so loses some of its digits


def ufunc(*names: str) -> Callable[[Rule], Rule]:
    """Return a decorator that lets a rule stand for ufuncs; by default, for that of its name.

    Each of the rule's parameters must be annotated as a `Node`, or it is passed plain numbers.
    """

    def register(rule: Rule) -> Rule:
        for name in names or [rule.__name__]:
            UFUNCS[name] = rule
        return rule

    return register


def as_dtype(dtype: DTypeLike) -> DType:
    """Return the one of the three dtypes that holds this one."""
    kind = "f" if isinstance(dtype, str) and dtype == "floatX" else np.dtype(dtype).kind
    if kind not in "biuf":
        raise TypeError(f"an array in a model holds real numbers, not {np.dtype(dtype)}")
    return {"b": BOOL, "i": INT, "u": INT, "f": FLOAT}[kind]


def astype(x: Node, dtype: DTypeLike, copy: bool = True) -> Node:
    return el.cast(x, as_dtype(dtype))


@ufunc("positive", "conjugate")
def identity(x: Node) -> Node:
    return x


def truth(x: Node) -> Node:
    return el.cast(x, BOOL)


def _are_truths(a: Node, b: Node) -> bool:
    return a.dtype == BOOL and b.dtype == BOOL


def _are_whole(a: Node, b: Node) -> bool:
    return a.dtype != FLOAT and b.dtype != FLOAT


# Arithmetic


def without_overflow(function: Callable[..., Node], *inputs: Node) -> Node:
    """Apply a function; to floats, if the result for integer data would wrap around."""
    result = function(*inputs)
    if result.dtype != INT or not result.is_constant:
        return result
    real = function(*(el.cast(x, FLOAT) for x in inputs))
    return real if np.any(np.abs(real.value) >= _LARGEST_INT) else result


@ufunc()
def add(a: Node, b: Node) -> Node:
    return el.logical_or(a, b) if _are_truths(a, b) else without_overflow(el.add, a, b)


@ufunc()
def subtract(a: Node, b: Node) -> Node:
    return without_overflow(el.subtract, a, b)


@ufunc()
def multiply(a: Node, b: Node) -> Node:
    return el.logical_and(a, b) if _are_truths(a, b) else without_overflow(el.multiply, a, b)


@ufunc()
def square(x: Node) -> Node:
    return without_overflow(el.square, x)


@ufunc()
def floor_divide(a: Node, b: Node) -> Node:
    if a.is_constant and b.is_constant:
        with np.errstate(all="ignore"):
            return constant(np.floor_divide(a.value, b.value))
    # As floor(a / b), but in step with the remainder where the quotient rounds up to a whole.
    quotient = el.rint((a - el.remainder(a, b)) / b)
    if _are_whole(a, b):
        return el.as_int(el.where(el.equal(b, 0), 0.0, quotient))
    return el.where(el.equal(b, 0), el.stop_gradient(a / b), quotient)


@ufunc()
def fmod(a: Node, b: Node) -> Node:
    return el.sign(a) * el.remainder(el.absolute(a), el.absolute(b))


@ufunc()
def power(a: Node, b: Node) -> Node:
    """A power of integers is an exact integer, unless it may be a fraction or overflows."""
    if not _are_whole(a, b):
        return el.square(el.cast(a, FLOAT)) if scalar_of(b) == 2 else el.power(a, b)
    real = el.power(a, b)
    if b.is_constant and np.any(b.value < 0):
        return real
    if not b.is_constant:
        return el.where(el.less(b, 0), real, el.rint(real))
    if not a.is_constant:
        return el.square(a) if scalar_of(b) == 2 else el.as_int(el.rint(real))
    if np.any(np.abs(real.value) >= _LARGEST_INT):
        return real
    return constant(np.power(a.value, b.value))


@ufunc()
def absolute(x: Node) -> Node:
    return x if x.dtype == BOOL else el.absolute(x)


@ufunc()
def fabs(x: Node) -> Node:
    return el.absolute(el.cast(x, FLOAT))


@ufunc()
def copysign(a: Node, b: Node) -> Node:
    is_negative = logical_or(el.less(b, 0), el.less(1.0 / b, 0))  # the second test finds -0.0
    return el.where(is_negative, -fabs(a), fabs(a))


@ufunc()
def hypot(a: Node, b: Node) -> Node:
    return el.sqrt(el.square(fabs(a)) + el.square(fabs(b)))


@ufunc()
def cbrt(x: Node) -> Node:
    return el.sign(x) * el.power(fabs(x), 1 / 3)


# Steps


@ufunc()
def floor(x: Node) -> Node:
    return el.floor(x) if x.dtype == FLOAT else x


@ufunc()
def ceil(x: Node) -> Node:
    return -el.floor(-x) if x.dtype == FLOAT else x


@ufunc()
def trunc(x: Node) -> Node:
    return el.where(el.less(x, 0), ceil(x), floor(x)) if x.dtype == FLOAT else x


def round(a: Node, decimals: int = 0) -> Node:
    if decimals < 0:
        return el.cast(el.rint(a / 10.0**-decimals) * 10.0**-decimals, a.dtype)
    return el.rint(a * 10.0**decimals) / 10.0**decimals if a.dtype == FLOAT else a


def round_half_away_from_zero(x: Node) -> Node:
    if x.dtype != FLOAT:
        return x
    return el.where(el.equal(el.absolute(x - trunc(x)), 0.5), x + 0.5 * el.sign(x), el.rint(x))


def round_by(a: Node, mode: str | None = None) -> Node:
    if mode not in (None, "half_to_even", "half_away_from_zero"):
        raise ValueError(f"mode must be 'half_to_even' or 'half_away_from_zero', got {mode!r}")
    whole = round_half_away_from_zero(a) if mode == "half_away_from_zero" else round(a)
    return el.stop_gradient(whole) if a.dtype == FLOAT else whole


@ufunc()
def heaviside(x: Node, at_zero: Node) -> Node:
    return el.where(el.equal(x, 0), at_zero, el.cast(el.less(0, x), FLOAT))


# Tests and choices


@ufunc()
def greater(a: Node, b: Node) -> Node:
    return el.less(b, a)


@ufunc()
def greater_equal(a: Node, b: Node) -> Node:
    return el.less_equal(b, a)


@ufunc()
def isnan(x: Node) -> Node:
    return el.not_equal(x, x)


@ufunc()
def isinf(x: Node) -> Node:
    return el.equal(el.absolute(x), math.inf)


@ufunc()
def isfinite(x: Node) -> Node:
    return el.less(el.absolute(x), math.inf)


def isposinf(x: Node) -> Node:
    return el.equal(x, math.inf)


def isneginf(x: Node) -> Node:
    return el.equal(x, -math.inf)


def nan_to_num(
    x: Node, *, nan: Node | None = None, posinf: Node | None = None, neginf: Node | None = None
) -> Node:
    if x.dtype != FLOAT:
        return x
    largest = np.finfo(float).max
    ends = el.where(isposinf(x), posinf or largest, el.where(isneginf(x), neginf or -largest, x))
    return el.where(isnan(x), nan or 0.0, ends)


def isclose(a: Node, b: Node, rtol: float = 1e-5, atol: float = 1e-8) -> Node:
    is_near = el.less_equal(el.absolute(a - b), atol + rtol * el.absolute(b))
    return el.logical_or(el.logical_and(is_near, isfinite(b)), el.equal(a, b))


@ufunc()
def logical_and(a: Node, b: Node) -> Node:
    return el.logical_and(truth(a), truth(b))


@ufunc()
def logical_or(a: Node, b: Node) -> Node:
    return el.logical_or(truth(a), truth(b))


@ufunc()
def logical_xor(a: Node, b: Node) -> Node:
    return el.not_equal(truth(a), truth(b))


@ufunc()
def logical_not(x: Node) -> Node:
    return el.equal(x, 0)


def _have_bits(a: Node, b: Node) -> bool:
    return _are_whole(a, b) and not _are_truths(a, b)


@ufunc()
def bitwise_and(a: Node, b: Node) -> Node:
    return el.bitwise_and(a, b) if _have_bits(a, b) else logical_and(a, b)


@ufunc()
def bitwise_or(a: Node, b: Node) -> Node:
    return el.bitwise_or(a, b) if _have_bits(a, b) else logical_or(a, b)


@ufunc()
def bitwise_xor(a: Node, b: Node) -> Node:
    return el.bitwise_xor(a, b) if _have_bits(a, b) else logical_xor(a, b)


@ufunc()
def invert(x: Node) -> Node:
    return -1 - x if x.dtype == INT else logical_not(x)


def where(condition: Node, x: Node, y: Node) -> Node:
    return el.where(truth(condition), x, y)


def clip(
    a: Node,
    a_min: Node | None = None,
    a_max: Node | None = None,
    *,
    min: Node | None = None,
    max: Node | None = None,
) -> Node:
    low, high = a_min or min, a_max or max
    raised = a if low is None else el.maximum(a, low)
    return raised if high is None else el.minimum(raised, high)


@ufunc()
def fmax(a: Node, b: Node) -> Node:
    return el.where(el.logical_or(isnan(a), el.less(a, b)), b, a)


@ufunc()
def fmin(a: Node, b: Node) -> Node:
    return el.where(el.logical_or(isnan(a), el.less(b, a)), b, a)


# Other bases and units


@ufunc()
def exp2(x: Node) -> Node:
    return el.power(2.0, x)


@ufunc()
def log2(x: Node) -> Node:
    return el.log(x) / math.log(2)


@ufunc()
def log10(x: Node) -> Node:
    return el.log(x) / math.log(10)


@ufunc("radians", "deg2rad")
def radians(x: Node) -> Node:
    return x * (math.pi / 180)


@ufunc("degrees", "rad2deg")
def degrees(x: Node) -> Node:
    return x * (180 / math.pi)


# From scipy.special


@ufunc()
def logit(p: Node) -> Node:
    return el.log(p) - el.log1p(-p)


@ufunc()
def log_expit(x: Node) -> Node:
    return -el.softplus(-x)


@ufunc()
def xlogy(x: Node, y: Node) -> Node:
    return el.times(x, el.log(y))


@ufunc()
def xlog1py(x: Node, y: Node) -> Node:
    return el.times(x, el.log1p(y))


@ufunc()
def betaln(a: Node, b: Node) -> Node:
    return el.gammaln(a) + el.gammaln(b) - el.gammaln(a + b)


def _gamma_sign(x: Node) -> Node:
    is_negative = el.logical_and(el.less(x, 0), el.equal(el.remainder(el.floor(x), 2), 1))
    return el.where(is_negative, -1.0, 1.0)


@ufunc()
def gamma(x: Node) -> Node:
    return _gamma_sign(x) * el.exp(el.gammaln(x))


@ufunc()
def erfcinv(x: Node) -> Node:
    return el.ndtri(0.5 * x) * -math.sqrt(0.5)


@ufunc()
def erfinv(x: Node) -> Node:
    """Near 0, where 1 - x has lost x's digits, a step of Newton's method brings them back."""
    side = el.where(el.less(x, 0), -1.0, 1.0)
    y = side * erfcinv(1.0 - side * x)
    refined = y - (el.erf(y) - x) * (0.5 * math.sqrt(math.pi)) * el.exp(el.square(y))
    return el.where(el.less(el.absolute(x), _ERFINV_CENTRE), refined, y)


@ufunc()
def beta(a: Node, b: Node) -> Node:
    return _gamma_sign(a) * _gamma_sign(b) * _gamma_sign(a + b) * el.exp(betaln(a, b))


@ufunc()
def poch(z: Node, m: Node) -> Node:
    return _gamma_sign(z + m) * _gamma_sign(z) * el.exp(el.gammaln(z + m) - el.gammaln(z))


def log1mexp(x: Node) -> Node:
    """log(1 - exp(x)), by the two forms of Mächler (2012)."""
    return el.where(el.less(x, -math.log(2)), el.log1p(-el.exp(x)), el.log(-el.expm1(x)))
