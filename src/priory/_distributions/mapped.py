"""The distributions of functions of one draw, entry by entry: the change of variables.

Each is made for today's data, and only scores values. The expression itself makes the draws.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from priory._distributions.base import Distribution, restricted
from priory._distributions.composed import log_mass
from priory._distributions.logs import (
    LOG_2,
    LOG_ROOT_2PI,
    ROOT_HALF,
    log_one_minus_exp,
    logaddexp,
    ndtri,
)
from priory._distributions.supports import REAL, Integers, Support
from priory._graph.array import Expression, lifted
from priory._graph.errors import UnsupportedError
from priory._graph.functions import (
    erf,
    exp,
    expm1,
    floor,
    log,
    log1p,
    softplus,
    square,
    times,
    where,
    zeros_like,
)
from priory._graph.node import Operation, Shape
from priory._graph.numpy_rules import arithmetic
from priory._graph.ops import elementwise as el

Function = Callable[[Expression], Expression]
_LOG_ERF_SLOPE = math.log(2 / math.sqrt(math.pi))


class Law(Distribution):
    """Its methods give -inf themselves, outside the support or for parameters out of range."""

    has_atoms = False
    is_joint = False  # whether its entries depend on each other, though each has its own term
    event: Shape = ()

    def __init__(self, inner: Distribution) -> None:
        self.inner = inner
        self.event = inner.event_shape
        self.is_discrete = inner.is_discrete  # type: ignore[misc]
        self.is_joint = is_joint(inner)

    @property
    def parameters(self) -> tuple[Expression, ...]:
        return ()

    def event_shape_for(self, shapes: Sequence[Shape]) -> Shape:
        return self.event

    @property
    def support(self) -> Support:
        return Integers() if self.is_discrete and not self.event else REAL


def is_joint(distribution: Distribution) -> bool:
    return isinstance(distribution, Law) and distribution.is_joint


class Map(NamedTuple):
    """A monotone function y of x, whose values lie between `low` and `high`."""

    inverse: Function
    log_slope: Callable[[Expression, Expression], Expression]  # log |dx/dy|, from x and y
    low: float = -math.inf
    high: float = math.inf
    is_rising: Expression | bool = True
    checks: tuple[Expression, ...] = ()


def _log_cosh(y: Expression) -> Expression:
    return y + softplus(-2 * y) - LOG_2


def _log_expm1(y: Expression) -> Expression:
    return y + log(-expm1(-y))


_RIGHT_ANGLE = math.pi / 2
MAPS: dict[Operation, Map] = {
    el.negative: Map(np.negative, lambda x, y: zeros_like(y), is_rising=False),
    el.exp: Map(log, lambda x, y: -x, 0),
    el.expm1: Map(log1p, lambda x, y: -x, -1),
    el.log: Map(exp, lambda x, y: y),
    el.log1p: Map(expm1, lambda x, y: y),
    el.sqrt: Map(square, lambda x, y: log(2 * y), 0),
    el.sigmoid: Map(lambda y: log(y) - log1p(-y), lambda x, y: -log(y) - log1p(-y), 0, 1),
    el.softplus: Map(_log_expm1, lambda x, y: y - x, 0),
    el.sinh: Map(np.arcsinh, lambda x, y: -_log_cosh(x)),
    el.arcsinh: Map(np.sinh, lambda x, y: _log_cosh(y)),
    el.arccosh: Map(np.cosh, lambda x, y: _log_expm1(2 * y) - y - LOG_2, 0),
    el.tanh: Map(np.arctanh, lambda x, y: -log1p(y) - log1p(-y), -1, 1),
    el.arctanh: Map(np.tanh, lambda x, y: -2 * _log_cosh(y)),
    el.arcsin: Map(np.sin, lambda x, y: log(np.cos(y)), -_RIGHT_ANGLE, _RIGHT_ANGLE),
    el.arccos: Map(np.cos, lambda x, y: log(np.sin(y)), 0, math.pi, False),
    el.arctan: Map(np.tan, lambda x, y: log1p(square(x)), -_RIGHT_ANGLE, _RIGHT_ANGLE),
    el.erf: Map(lifted(arithmetic.erfinv), lambda x, y: square(x) - _LOG_ERF_SLOPE, -1, 1),
    el.erfc: Map(
        lambda y: -ndtri(y / 2) * ROOT_HALF, lambda x, y: square(x) - _LOG_ERF_SLOPE, 0, 2, False
    ),
    el.ndtr: Map(ndtri, lambda x, y: square(x) / 2 + LOG_ROOT_2PI, 0, 1),
    el.ndtri: Map(lifted(el.ndtr), lambda x, y: -square(y) / 2 - LOG_ROOT_2PI),
}
LOGIT = Map(lifted(el.sigmoid), lambda x, y: -softplus(y) - softplus(-y))
ODDS = Map(lambda y: y / (1 + y), lambda x, y: -2 * log1p(y), 0)
ERFINV = Map(erf, lambda x, y: _LOG_ERF_SLOPE - square(y))
LOG1MEXP = Map(log_one_minus_exp, lambda x, y: y - x, high=0, is_rising=False)
COSH = Map(np.arccosh, lambda x, y: -(log(y - 1) + log(y + 1)) / 2, 1)  # of a size


def shift(offset: Expression) -> Map:
    return Map(lambda y: y - offset, lambda x, y: zeros_like(y))


def reflection(offset: Expression) -> Map:
    return Map(lambda y: offset - y, lambda x, y: zeros_like(y), is_rising=False)


def scaling(factor: Expression) -> Map:
    return Map(
        lambda y: y / factor,
        lambda x, y: -log(abs(factor)),
        is_rising=factor > 0,
        checks=(factor != 0,),
    )


def power(exponent: Expression) -> Map:
    """The power of a positive number."""
    root = 1 / exponent
    return Map(
        lambda y: y**root,
        lambda x, y: log(abs(root)) + (root - 1) * log(y),
        low=0,
        is_rising=exponent > 0,
        checks=(exponent != 0,),
    )


def odd_power(exponent: float) -> Map:
    root = 1 / exponent
    return Map(
        lambda y: where(y < 0, -1.0, 1.0) * abs(y) ** root,
        lambda x, y: math.log(root) + times(root - 1, log(abs(y))),
    )


class Monotone(Law):
    """`forward` of a draw. If that is discrete, `forward` keeps whole numbers whole."""

    def __init__(self, inner: Distribution, change: Map, forward: Function) -> None:
        super().__init__(inner)
        self.change = change
        self.forward = forward

    def _by_direction(
        self, rising: Callable[[], Expression], falling: Callable[[], Expression]
    ) -> Expression:
        is_rising = self.change.is_rising
        if isinstance(is_rising, bool):
            return rising() if is_rising else falling()
        if is_rising.node.is_constant and is_rising.node.value.all():
            return rising()
        return where(is_rising, rising(), falling())

    def log_density(self, x: Expression) -> Expression:
        change = self.change
        before = self.change.inverse(x)
        log_prob = self.inner.log_prob(before)
        tests = list(change.checks)
        if change.low > -math.inf:
            tests.append(change.low < x)
        if change.high < math.inf:
            tests.append(x < change.high)
        log_slope = zeros_like(before) if self.is_discrete else change.log_slope(before, x)
        if axes := tuple(range(-len(self.event), 0)):
            zeros = zeros_like(before)
            log_slope = (log_slope + zeros).sum(axis=axes)
            tests = [(test & (zeros == 0)).all(axis=axes) for test in tests]
        return restricted(log_prob + log_slope, tests)

    def _tail(self, y: Expression, is_lower: bool) -> Expression:
        change = self.change
        x = self.change.inverse(y)
        same = self.inner.log_cdf if is_lower else self.inner.log_survival
        other = self.inner.log_survival if is_lower else self.inner.log_cdf
        before = -floor(-x) - 1 if self.is_discrete else x
        inside = self._by_direction(lambda: same(x), lambda: other(before))
        first, last = (-np.inf, 0.0) if is_lower else (0.0, -np.inf)
        tail = where(y <= change.low, first, where(y >= change.high, last, inside))
        return restricted(tail, change.checks)

    def inner_log_cdf(self, x: Expression) -> Expression:
        return self._tail(x, is_lower=True)

    def inner_log_survival(self, x: Expression) -> Expression:
        return self._tail(x, is_lower=False)

    def inner_quantile(self, share: Expression) -> Expression:
        def complement() -> Expression:
            if self.is_discrete:
                raise UnsupportedError("the inverse cdf of a falling function of a count")
            return 1 - share

        return self.forward(self.inner.quantile(self._by_direction(lambda: share, complement)))


class Folded(Law):
    """The absolute value of a draw."""

    def _negated(self, x: Expression) -> Expression:
        return -x - 1 if self.is_discrete else -x

    def log_density(self, x: Expression) -> Expression:
        mirrored = self.inner.log_prob(-x)
        if self.is_discrete:
            mirrored = restricted(mirrored, [x > 0])
        return restricted(logaddexp(self.inner.log_prob(x), mirrored), [x >= 0])

    def inner_log_cdf(self, x: Expression) -> Expression:
        return restricted(log_mass(self.inner, self._negated(x), x), [x >= 0])

    def inner_log_survival(self, x: Expression) -> Expression:
        tails = self.inner.log_survival(x), self.inner.log_cdf(self._negated(x))
        return where(x < 0, 0.0, logaddexp(*tails))


class Reciprocal(Law):
    """1 over a continuous draw, which falls on either side of zero."""

    def log_density(self, x: Expression) -> Expression:
        return restricted(self.inner.log_prob(1 / x) - 2 * log(abs(x)), [x != 0])

    def inner_log_cdf(self, x: Expression) -> Expression:
        before = where(x == 0, np.inf, 1 / x)
        both_tails = logaddexp(self.inner.log_cdf(0), self.inner.log_survival(before))
        return where(x < 0, log_mass(self.inner, before, 0), both_tails)

    def inner_log_survival(self, x: Expression) -> Expression:
        before = where(x == 0, np.inf, 1 / x)
        both_tails = logaddexp(self.inner.log_survival(0), self.inner.log_cdf(before))
        return where(x < 0, both_tails, log_mass(self.inner, 0, before))

    def inner_quantile(self, share: Expression) -> Expression:
        negative = exp(self.inner.log_cdf(0))
        level = negative - share  # the negative results come first, and the positive wrap round
        return 1 / self.inner.quantile(where(share < negative, level, level + 1))


class Rounded(Law):
    """The whole number k, for a continuous draw from ``k - below`` to ``k - below + 1``."""

    def __init__(self, inner: Distribution, below: float) -> None:
        super().__init__(inner)
        self.below = below
        self.is_discrete = True  # type: ignore[misc]

    def log_density(self, x: Expression) -> Expression:
        return log_mass(self.inner, x - self.below, x - self.below + 1)

    def inner_log_cdf(self, x: Expression) -> Expression:
        return self.inner.log_cdf(floor(x) - self.below + 1)

    def inner_log_survival(self, x: Expression) -> Expression:
        return self.inner.log_survival(floor(x) - self.below + 1)

    def inner_quantile(self, share: Expression) -> Expression:
        return -floor(1 - self.below - self.inner.quantile(share))


class Exceeds(Law):
    """`outcome`, which is 0 or 1, if a draw is more than a threshold, and otherwise the other."""

    def __init__(self, inner: Distribution, threshold: Expression, outcome: int) -> None:
        super().__init__(inner)
        self.threshold = threshold
        self.outcome = outcome
        self.is_discrete = True  # type: ignore[misc]

    @property
    def support(self) -> Support:
        return Integers(0, 1)

    def log_density(self, x: Expression) -> Expression:
        above, below = self.inner.log_survival(self.threshold), self.inner.log_cdf(self.threshold)
        return where(x == self.outcome, above, below)

    def inner_log_cdf(self, x: Expression) -> Expression:
        return self.log_density(zeros_like(x))

    def inner_log_survival(self, x: Expression) -> Expression:
        return self.log_density(zeros_like(x) + 1)
