"""Arithmetic on the logs of probabilities, which keeps its digits in the tails."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from priory._base.types import Floats
from priory._graph.array import Expression, Operand, apply, as_expression, lifted
from priory._graph.functions import (
    exp,
    expm1,
    gammaln,
    log,
    log1p,
    log_ndtr,
    logsumexp,
    minimum,
    softplus,
    sqrt,
    square,
    where,
)
from priory._graph.ops import elementwise as el
from priory._graph.special import log_betainc

LOG_2 = math.log(2)
LOG_PI = math.log(math.pi)
LOG_ROOT_2PI = (LOG_2 + LOG_PI) / 2
ROOT_HALF = math.sqrt(0.5)
NEGLIGIBLE = -37.0  # the log of a number that is lost when it is added to 1
_UNDERFLOW = -700.0  # the log of about the smallest float
_STIRLING_FROM = 1e6  # above this, a difference of log gammas loses more than Stirling's form
_N_NODES = 32  # of Gauss's rule: exact to rounding for a density that falls by exp(NEGLIGIBLE)
_NEWTON_STEPS = 2  # the start has seven digits, and each step doubles them

erfcx, logaddexp, ndtri = map(lifted, (el.erfcx, el.logaddexp, el.ndtri))
Tails = tuple[Expression, Expression]  # the logs of a cdf and of a survival function


def log_one_minus_exp(x: Expression) -> Expression:
    """Mächler (2012), "Accurately computing log(1 - exp(-|a|))"."""
    return where(x > -LOG_2, log(-expm1(x)), log1p(-exp(x)))


def log_difference(larger: Expression, smaller: Expression) -> Expression:
    """Return log(exp(larger) - exp(smaller)), or -inf if rounding has swapped the two."""
    gap = where(smaller == -np.inf, -np.inf, minimum(smaller - larger, 0.0))
    return larger + log_one_minus_exp(gap)


def log_cdf_from_hazard(log_hazard: Expression) -> Expression:
    """Return log(1 - exp(-H)) from the log of the cumulative hazard H."""
    return where(log_hazard < NEGLIGIBLE, log_hazard, log_one_minus_exp(-exp(log_hazard)))


def tails_from_one(log_tail: Expression, is_lower: Expression) -> Tails:
    """Return both tails, from the lower one where `is_lower` and from the upper elsewhere."""
    rest = log_one_minus_exp(log_tail)
    return where(is_lower, log_tail, rest), where(is_lower, rest, log_tail)


def log_chances(p: Expression) -> tuple[Expression, Expression]:
    """Return log(p) and log(1 - p). Those of a sigmoid are exact even if nothing rewrites them."""
    if p.function is el.sigmoid:
        logit = as_expression(p.arguments[0])
        return -softplus(-logit), -softplus(logit)
    return log(p), log1p(-p)


def log_beta(a: Expression, b: Expression) -> Expression:
    return gammaln(a) + gammaln(b) - gammaln(a + b)


def log_choose(n: Expression, k: Expression) -> Expression:
    return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)


def log_rising_ratio(a: Expression, n: Expression) -> Expression:
    """Return the log of a (a + 1) ... (a + n - 1) / a**n, which tends to 0 as `a` grows."""
    return where(
        a < _STIRLING_FROM,
        gammaln(n + a) - gammaln(a) - n * log(a),
        (n + a - 0.5) * log1p(n * (1 / a)) - n,
    )


def log_beta_tails(a: Operand, b: Operand, x: Expression, rest: Expression) -> Tails:
    """Return the tails of a beta distribution at `x`, where `rest` is 1 - x with all its digits."""
    a, b = as_expression(a), as_expression(b)
    is_lower = x * (b + 1) < rest * (a + 1)
    mirrored = where(is_lower, a, b), where(is_lower, b, a), where(is_lower, x, rest)
    return tails_from_one(log_betainc(*mirrored), is_lower)


def log_normal_mass(low: Expression, high: Expression) -> Expression:
    """Return the log of a standard normal's mass between two ends, measured in the left tail."""
    is_right = low > 0
    near, far = log_ndtr(where(is_right, -low, high)), log_ndtr(where(is_right, -high, low))
    return near + log(-expm1(where(far > -np.inf, far - near, far)))


def normal_quantile_of_log(log_share: Expression) -> Expression:
    """Invert `log_ndtr` for a share up to a half, by Newton's method where the share underflows."""
    z = -sqrt(-2 * log_share - log(-4 * math.pi * log_share))
    for _ in range(_NEWTON_STEPS):
        z = z - (log_ndtr(z) - log_share) * erfcx(-z * ROOT_HALF) * math.sqrt(math.pi / 2)
    is_tiny = (log_share < _UNDERFLOW) & (log_share > -np.inf)
    return where(is_tiny, z, ndtri(exp(log_share)))


@cache
def _gauss_rule() -> tuple[Floats, Floats]:
    """Return the nodes, and the logs of the weights, for an integral from 0 to 1."""
    nodes, weights = np.polynomial.legendre.leggauss(_N_NODES)
    return (nodes + 1) / 2, np.log(weights / 2)


def log_integral(
    log_integrand: Callable[[Expression], Expression], low: Expression, width: Expression
) -> Expression:
    """Integrate a smooth function, by Gauss-Legendre quadrature.

    The limits must have as many axes as any array in it.
    """
    shape = (_N_NODES, *[1] * max(low.ndim, width.ndim))
    nodes, log_weights = (x.reshape(shape) for x in _gauss_rule())
    return logsumexp(log_integrand(low + width * nodes) + log_weights, axis=0) + log(width)


def tail_width(slope: Expression, curvature: Operand) -> Expression:
    """Return how far a log density must fall away, at least this steeply, to be negligible."""
    fall = -2 * NEGLIGIBLE
    width = fall / (slope + sqrt(square(slope) + fall * as_expression(curvature)))
    return apply(el.stop_gradient, width)
