"""The incomplete and Bessel functions of scipy.special, from the logs that the graph has."""

import math
from collections.abc import Sequence

import numpy as np

from priory._graph.node import FLOAT, Node, constant
from priory._graph.numpy_rules import aggregates, shapes
from priory._graph.numpy_rules.arithmetic import ufunc
from priory._graph.numpy_rules.searching import data_of
from priory._graph.ops import elementwise as el
from priory._graph.ops import incomplete

UFUNCS = el.UFUNCS  # complete, once this module has been imported

_LINEAR = 1e-8  # below this, I1(x) is x / 2 to every digit
_TRAPEZOIDS = 256  # enough for 12 digits of K, at orders up to 50 and from x = 1e-8
_NEGLIGIBLE = 45.0  # by how much an integrand's log falls before the rest is left out
_FAR_TAIL = 1e-3  # below this chance, 1 - x has lost three or more of its digits
_LEAST_START = 1e-12  # of that chance, for a first guess: 1 - x must stay clear of 1
_NEWTON_STEPS = 6  # few are needed, since the log of the tail is nearly a straight line


@ufunc()
def gammainc(k: Node, x: Node) -> Node:
    return el.exp(incomplete.log_gammainc(k, x))


@ufunc()
def gammaincc(k: Node, x: Node) -> Node:
    return el.exp(incomplete.log_gammaincc(k, x))


@ufunc()
def gammainccinv(k: Node, x: Node) -> Node:
    """In a far tail, where 1 - x has lost x's digits, Newton's method on the log finds them."""
    if k.is_constant and x.is_constant:
        return of_data("gammainccinv", (k, x))
    is_far = el.logical_and(el.less(0, x), el.less(x, _FAR_TAIL))
    y = incomplete.gammaincinv(k, 1.0 - el.where(is_far, el.maximum(x, _LEAST_START), x))
    far = y
    for _ in range(_NEWTON_STEPS):
        log_tail = incomplete.log_gammaincc(k, far)
        log_density = (k - 1.0) * el.log(far) - far - el.gammaln(k)
        far = far + (log_tail - el.log(x)) * el.exp(log_tail - log_density)
    return el.where(is_far, far, y)


@ufunc()
def betainc(a: Node, b: Node, x: Node) -> Node:
    return el.exp(incomplete.log_betainc(a, b, x))


def _scaled_bessel_i(v: Node, x: Node, log_scale: Node) -> Node:
    """A whole order may be negative, and then so may x. Others take I(-v) from I(v) and K(v)."""
    size = el.absolute(x)
    order = el.absolute(v)
    value = el.exp(incomplete.log_bessel_i(order, size) - log_scale)
    is_whole = el.equal(el.floor(v), v)
    if not v.is_constant or np.any((v.value < 0) & ~is_whole.value):
        weight = (2 / math.pi) * el.sin(math.pi * order)
        reflected = value + weight * el.exp(_log_kve(order, size) - size - log_scale)
        value = el.where(el.logical_or(is_whole, el.less_equal(0, v)), value, reflected)
    parity = el.where(is_whole, 1.0 - 2.0 * el.remainder(order, 2), math.nan)
    value = el.where(el.less(x, 0), parity, 1.0) * value
    is_linear = el.logical_and(el.equal(order, 1), el.less(size, _LINEAR))
    return el.where(is_linear, 0.5 * x * el.exp(-log_scale), value)


@ufunc()
def iv(v: Node, x: Node) -> Node:
    return _scaled_bessel_i(v, x, constant(0.0))


@ufunc()
def ive(v: Node, x: Node) -> Node:
    return _scaled_bessel_i(v, x, el.absolute(el.cast(x, FLOAT)))


@ufunc()
def i0(x: Node) -> Node:
    return iv(constant(0.0), x)


@ufunc()
def i1(x: Node) -> Node:
    return iv(constant(1.0), x)


def _log_kve(v: Node, x: Node) -> Node:
    """The integral of exp(x - x cosh t) cosh(v t) over t > 0 (DLMF 10.32.9), by trapezoids.

    For a smooth integrand that dies away, their error falls exponentially with their number
    (Trefethen and Weideman, 2014).
    """
    curvature = el.sqrt(el.square(v) + el.square(x))  # of the integrand's log, at its peak
    reach = 2.0 * el.arcsinh(el.sqrt(0.5 * _NEGLIGIBLE / curvature))
    width = el.stop_gradient(el.arcsinh(el.absolute(v) / x) + reach) / _TRAPEZOIDS
    order, argument, step = (shapes.expand_dims(each, -1) for each in (v, x, width))
    t = step * (np.arange(_TRAPEZOIDS) + 0.5)
    logs = el.logaddexp(order * t, -order * t) - 2.0 * argument * el.square(el.sinh(0.5 * t))
    total = aggregates.logsumexp(logs, -1) + el.log(0.5 * width)
    total = el.where(el.less(x, 0), math.nan, el.where(el.equal(x, math.inf), -math.inf, total))
    return el.where(el.equal(x, 0), math.inf, total)


@ufunc()
def kve(v: Node, x: Node) -> Node:
    return el.exp(_log_kve(v, x))


@ufunc()
def kv(v: Node, x: Node) -> Node:
    return el.exp(_log_kve(v, x) - x)


def of_data(name: str, arguments: Sequence[Node]) -> Node:
    """Return one of SciPy's functions that has no operation here."""
    from scipy import special

    return constant(getattr(special, name)(*(data_of(x, name) for x in arguments)))
