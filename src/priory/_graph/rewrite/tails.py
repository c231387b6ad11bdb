"""Rules that keep a probability's digits far into its tails, however it was spelt.

First the usual spellings of the logistic and normal distribution functions become `sigmoid` and
`ndtr`. Then 1 - p and log(p) are taken inside, through products, sums and indexing, to where they
have an exact form.
"""

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import NamedTuple

from priory._graph.node import Node, Operation, scalar_of
from priory._graph.ops import elementwise as el
from priory._graph.ops.linalg import MATMUL
from priory._graph.ops.movement import is_join, reshape
from priory._graph.ops.recurrence import cumsum
from priory._graph.ops.reductions import largest, logsumexp, product, softmax_axes, total
from priory._graph.rewrite.ranges import (
    MOVES,
    are_opposite,
    as_mixture,
    is_nonnegative,
    is_probability,
    range_of,
)
from priory._graph.rewrite.rules import Rules, rule_for

RULES: Rules = {}
rule = partial(rule_for, RULES)
_DEPTH = 8  # operations to look through, beyond which nobody spells one probability
_NEGLIGIBLE = -37.0  # below this x, log(1 - exp(-exp(x))) rounds to x
_ROUNDING = (
    1e-15  # a few units in the last place, by which constants that are meant to cancel differ
)


class Line(NamedTuple):
    """offset + slope * core"""

    offset: float
    slope: float
    core: Node


def _number(part: Node, other: Node, whole: Node) -> float | None:
    """Return the one number that fills an operand, if the other gives the whole its shape."""
    if not part.is_constant or other.shape != whole.shape:
        return None
    low, high = range_of(part)
    return low if low == high else None


def as_line(node: Node, depth: int = _DEPTH) -> Line:
    """Look through arithmetic with constant numbers."""
    whole = Line(0.0, 1.0, node)
    if depth and node.op is el.negative:
        offset, slope, core = as_line(node.inputs[0], depth - 1)
        return Line(-offset, -slope, core)
    if not depth or node.op not in (el.add, el.subtract, el.multiply, el.divide):
        return whole
    a, b = node.inputs
    left, right = _number(a, b, node), _number(b, a, node)
    number = right if left is None else left
    if number is None or not math.isfinite(number):
        return whole
    offset, slope, core = as_line(a if left is None else b, depth - 1)
    if node.op is el.add:
        return Line(offset + number, slope, core)
    if node.op is el.subtract and left is None:
        return Line(offset - number, slope, core)
    if node.op is el.subtract:
        return Line(number - offset, -slope, core)
    if node.op is el.multiply:
        return Line(offset * number, slope * number, core)
    return Line(offset / number, slope / number, core) if left is None and number else whole


def _inside(
    node: Node, exact: Callable[[Node], Node | None], plain: Callable[[Node], Node]
) -> Node | None:
    """Apply an elementwise function below an operation that only moves or chooses entries.

    `exact` gives its exact form or None, and `plain` serves the parts that have none. Below a
    maximum or a minimum, the function must be increasing.
    """
    if node.op in MOVES:
        inner = exact(node.inputs[0])
        return None if inner is None else node.with_inputs([inner, *node.inputs[1:]])
    if node.op not in (el.where, el.maximum, el.minimum) and not is_join(node):
        return None
    tests = node.inputs[:1] if node.op is el.where else ()
    parts = node.inputs[len(tests) :]
    forms = [exact(part) for part in parts]
    if not any(forms):
        return None
    return node.with_inputs([*tests, *(a or plain(b) for a, b in zip(forms, parts, strict=True))])


def _exponent(node: Node, depth: int = _DEPTH) -> Node | None:
    """Return x, if the node is exp(x)."""
    if node.op is el.exp:
        return node.inputs[0]
    if node.op is el.power and node.inputs[0].is_constant:
        low, high = range_of(node.inputs[0])
        return el.log(node.inputs[0]) * node.inputs[1] if low > 0 and high < math.inf else None
    if depth and node.op in MOVES and (inner := _exponent(node.inputs[0], depth - 1)) is not None:
        return node.with_inputs([inner, *node.inputs[1:]])
    return None


@rule(el.reciprocal, el.divide)
def logistic_quotient(node: Node) -> Node | None:
    """1 / (1 + exp(-x)) and exp(x) / (1 + exp(x)), with any constant numbers."""
    offset, slope, core = as_line(node.inputs[-1])
    if not (offset > 0 and slope > 0) or (exponent := _exponent(core)) is None:
        return None
    odds = exponent + (math.log(slope) - math.log(offset))
    if node.op is el.reciprocal:
        return el.sigmoid(-odds) * (1 / offset)
    above = as_line(node.inputs[0])
    if above.core is core and above.offset == 0:
        return el.sigmoid(odds) * (above.slope / slope)
    return node.inputs[0] * (el.sigmoid(-odds) * (1 / offset))


@rule(el.multiply)
def logistic_product(node: Node) -> Node | None:
    """exp(x) * sigmoid(-x)"""
    for odds, rest in (node.inputs, node.inputs[::-1]):
        x = _exponent(odds) if rest.op is el.sigmoid else None
        if x is not None and are_opposite(x, rest.inputs[0]):
            return el.sigmoid(x)
    return None


@rule(el.exp)
def logistic_exponential(node: Node) -> Node | None:
    """exp(-softplus(x)) and exp(x - softplus(x))"""
    (exponent,) = node.inputs
    if exponent.op is el.subtract:
        x, shift = exponent.inputs
        if shift.op is el.softplus and shift.inputs[0] is x:
            return el.sigmoid(x)
    offset, slope, core = as_line(exponent)
    return el.sigmoid(-core.inputs[0]) if (offset, slope, core.op) == (0, -1, el.softplus) else None


@rule(el.divide)
def share_of_exponentials(node: Node) -> Node | None:
    """exp(a) / (exp(a) + exp(b)), and the same over an axis."""
    part, whole = node.inputs
    if part.op is not el.exp:
        return None
    if whole.op is el.add and part in whole.inputs and all(x.op is el.exp for x in whole.inputs):
        other = whole.inputs[1 - whole.inputs.index(part)]
        return el.sigmoid(part.inputs[0] - other.inputs[0])
    summed = whole.inputs[0] if whole.op in MOVES else whole
    if summed.op is total and summed.inputs[0] is part and (shift := exact_log(whole)) is not None:
        return el.exp(part.inputs[0] - shift)
    return None


def _is_averaging(p: Node) -> bool:
    """Whether it is a product with data whose rows add up to 1, such as dummy variables."""
    if p.op is not MATMUL or not p.inputs[0].is_constant:
        return False
    return is_nonnegative(p.inputs[0]) and bool((p.inputs[0].value.sum(axis=-1) == 1).all())


def _complement(p: Node, depth: int = _DEPTH) -> Node | None:
    """Return 1 - p, if it has a form that does not cancel."""
    if p.op in (el.sigmoid, el.ndtr):
        return p.with_inputs([-p.inputs[0]])
    if (axes := softmax_axes(p)) is not None and len(axes) == 1:  # the other shares
        return cumsum(p, axes[0], exclusive=True) + cumsum(p, axes[0], True, exclusive=True)
    if p.op is el.exp:
        return -el.expm1(p.inputs[0])
    if p.op is el.erf:
        return el.erfc(p.inputs[0])
    if p.op is el.tanh:
        return 2.0 * el.sigmoid(-2.0 * p.inputs[0])
    if not depth:
        return None
    offset, slope, core = as_line(p)
    if (offset, slope) == (0, -1) and core.op is el.expm1:
        return el.exp(core.inputs[0])
    if offset == 1:
        return -slope * core
    if core is not p:
        return _without_cancelling(Line(1 - offset, -slope, core), depth - 1)
    if p.op is el.divide and p.inputs[1].op is el.add and p.inputs[0] in p.inputs[1].inputs:
        part, whole = p.inputs
        return whole.inputs[1 - whole.inputs.index(part)] / whole
    if _is_averaging(p) and (rest := _complement(p.inputs[1], depth - 1)) is not None:
        return p.with_inputs([p.inputs[0], rest])
    if (shares := as_mixture(p)) is not None:
        rests = [_complement(share.value, depth - 1) for share in shares]
        if not any(rests):
            return None
        a, b = (rest or 1.0 - share.value for share, rest in zip(shares, rests, strict=True))
        parts = [w * q for (w, _), q in zip(shares, (a, b), strict=True) if scalar_of(q) != 0]
        return reduce(el.add, parts)
    if p.op in (el.multiply, el.square, el.power, product):  # of independent events
        factors = p.inputs[:1] if p.op is el.power else p.inputs
        log_p = exact_log(p, depth) if all(map(is_probability, factors)) else None
        return None if log_p is None else -el.expm1(log_p)
    form = _inside(p, lambda x: _complement(x, depth - 1), lambda x: 1.0 - x)
    if form is not None and form.op is p.op and p.op in (el.maximum, el.minimum):
        return (el.minimum if p.op is el.maximum else el.maximum)(*form.inputs)
    return form


def _without_cancelling(line: Line, depth: int = _DEPTH) -> Node | None:
    offset, slope, core = line
    if offset == 0:
        return None
    is_difference = math.isclose(offset, -slope, rel_tol=_ROUNDING)
    if is_difference and (rest := _complement(core, depth)) is not None:
        return offset * rest
    if offset == slope and core.op is el.tanh:
        return 2 * offset * el.sigmoid(2.0 * core.inputs[0])
    if offset == slope and core.op is el.erf:
        return offset * el.erfc(-core.inputs[0])
    if offset == slope and core.op is el.expm1:
        return offset * el.exp(core.inputs[0])
    if offset == -2 * slope and core.op is el.erfc:
        return -slope * el.erfc(-core.inputs[0])
    return None


@rule(el.add, el.subtract)
def avoid_cancelling(node: Node) -> Node | None:
    return _without_cancelling(as_line(node))


def _log_of(x: Node, depth: int) -> Node:
    return exact_log(x, depth) or el.log(x)


def _log_of_line(line: Line, depth: int) -> Node | None:
    offset, slope, core = line
    if offset == 0 and slope < 0 and core.op is el.expm1:  # the complementary log-log link
        inner = as_line(core.inputs[0])
        rate = exact_log(inner.core, depth) if inner.offset == 0 and inner.slope < 0 else None
        if rate is None:
            return None
        rate += math.log(-inner.slope)
        middle = el.log(el.maximum(-core, math.exp(_NEGLIGIBLE - 1)))
        return el.where(el.less(_NEGLIGIBLE, rate), middle, rate) + math.log(-slope)
    if offset < 0 or slope <= 0 or (inner_log := exact_log(core, depth)) is None:
        return None
    if offset == 0:
        return inner_log + math.log(slope)
    if core.op is el.exp:
        return el.softplus(inner_log + (math.log(slope) - math.log(offset))) + math.log(offset)
    return None


def _log_of_difference(high: Node, low: Node, depth: int) -> Node | None:
    """The probability between two cut points."""
    if high.op is low.op is el.sigmoid:
        (a,), (b,) = high.inputs, low.inputs
        return el.log(-el.expm1(b - a)) - el.softplus(-a) - el.softplus(b)
    if high.op is low.op is el.ndtr:  # measure in the lower tail
        (a,), (b,) = high.inputs, low.inputs
        is_upper = el.less(0.0, b)
        a, b = el.log_ndtr(el.where(is_upper, -b, a)), el.log_ndtr(el.where(is_upper, -a, b))
        return a + el.log(-el.expm1(b - a))
    if not (is_nonnegative(high) and is_nonnegative(low)):
        return None
    top, bottom = exact_log(high, depth), exact_log(low, depth)
    if top is None or bottom is None:
        return None
    gap = el.where(el.equal(bottom, -math.inf), -math.inf, bottom - top)
    return top + el.log(-el.expm1(gap))


def _log_of_signed_sum(x: Node, depth: int) -> Node | None:
    """A mixture whose weights are not known to be positive: exact wherever they are."""
    forms = [form for part in x.inputs if (form := exact_log(part, depth)) is not None]
    if len(forms) < len(x.inputs):
        return None
    is_positive = [el.less(-math.inf, form) for form in forms]  # and not NaN
    if x.op is el.add:
        are_positive = el.logical_and(*is_positive)
        exact = el.logaddexp(*forms)
    else:
        are_positive = el.equal(total(el.equal(is_positive[0], 0), x.params[0]), 0)
        exact = logsumexp(forms[0], x.params[0])
    return el.where(are_positive, exact, el.log(el.as_float(x)))  # the cast hides it from the rules


def exact_log(x: Node, depth: int = _DEPTH) -> Node | None:
    """Return log(x) in a form that neither underflows nor overflows, if there is one.

    A node that has one is not negative, unless a factor that is left under a plain log is.
    """
    if (exponent := _exponent(x, 0)) is not None:
        return exponent
    if x.op is el.sigmoid:
        return -el.softplus(-x.inputs[0])
    if x.op is el.ndtr:
        return el.log_ndtr(x.inputs[0])
    if x.op is el.erfc:
        return el.log_ndtr(-math.sqrt(2) * x.inputs[0]) + math.log(2)
    if depth == 0 or not x.inputs:
        return None
    depth -= 1
    if (line := as_line(x)).core is not x:
        return _log_of_line(line, depth)
    if x.op is el.subtract:
        return _log_of_difference(x.inputs[0], x.inputs[1], depth)
    if x.op in (el.add, total) and not all(map(is_nonnegative, x.inputs)):
        return _log_of_signed_sum(x, depth)
    if x.op in (el.multiply, el.divide, el.add):
        return _log_of_pair(x, depth)
    if x.op is MATMUL and x.shape[-1] == 1 and all(map(is_nonnegative, x.inputs)):
        a, weights = x.inputs
        if (inner := exact_log(a, depth)) is not None and weights.ndim == 2:
            return logsumexp(inner + _log_of(reshape(weights, [weights.size]), depth), [-1], True)
    if x.op in (el.sqrt, el.square, el.reciprocal, el.power, total, product, largest):
        inner = exact_log(x.inputs[0], depth) if is_nonnegative(x.inputs[0]) else None
        if inner is None:
            return None
        if x.op in (total, product, largest):
            reductions: dict[Operation, Operation] = {total: logsumexp, product: total}
            return reductions.get(x.op, largest).make((inner,), *x.params)
        powers: dict[Operation, float] = {el.sqrt: 0.5, el.square: 2.0, el.reciprocal: -1.0}
        return el.times(x.inputs[1], inner) if x.op is el.power else powers[x.op] * inner
    if x.op in (el.maximum, el.minimum) and not all(map(is_nonnegative, x.inputs)):
        return None
    return _inside(x, lambda part: exact_log(part, depth), el.log)


def _log_of_pair(x: Node, depth: int) -> Node | None:
    if not any(map(is_nonnegative, x.inputs)):
        return None
    forms = [exact_log(part, depth) for part in x.inputs]
    if not any(forms):
        return None
    a, b = (form or el.log(part) for form, part in zip(forms, x.inputs, strict=True))
    if x.op is el.add:
        return el.logaddexp(a, b)
    return a + b if x.op is el.multiply else a - b


@rule(el.log)
def log_inside(node: Node) -> Node | None:
    (x,) = node.inputs
    if (form := exact_log(x)) is not None:
        return form
    offset, slope, core = as_line(x)
    return el.log1p(slope * core) if offset == 1 else None


@rule(el.log1p)
def log1p_inside(node: Node) -> Node | None:
    offset, slope, core = as_line(node.inputs[0])
    line = Line(1 + offset, slope, core)
    if line.offset == 0:
        return el.log(slope * core)
    if (form := _without_cancelling(line)) is None:
        return _log_of_line(line, _DEPTH) if offset == 0 else None
    if (exact := exact_log(form)) is not None:
        return exact
    # Above a half, only log1p keeps the digits (Mächler, 2012). The cast hides it from this rule.
    return el.where(el.less(form, 0.5), el.log(form), el.log1p(el.as_float(node.inputs[0])))
