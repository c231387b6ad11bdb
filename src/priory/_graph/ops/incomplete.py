"""Special functions of several numbers, whose kernel is _core/graph/serial.pyx.

That kernel is also their twin, since SciPy has neither their logs nor their derivatives by a shape.
"""

from typing import TYPE_CHECKING, Any

import numpy as np

from priory._base.types import Array
from priory._graph.errors import UnsupportedError
from priory._graph.node import Node, Sample
from priory._graph.ops.elementwise import (
    SLOW,
    Elementwise,
    Rule,
    exp,
    gammaln,
    log,
    log1p,
    reciprocal,
    times,
)

if TYPE_CHECKING:
    from priory._graph.lower.code import Code
    from priory._graph.lower.places import Place

_COST = 20 * SLOW  # each entry takes an iteration of its own, with no vectors


class _Serial(Elementwise):
    def __init__(
        self,
        name: str,
        *rules: Rule,
        ufunc: str | None = None,
        domain: tuple[float, float] = (0.1, 0.9),
    ) -> None:
        super().__init__(name, *rules, twin=self._at_each, ufunc=ufunc, cost=_COST, domain=domain)

    @property
    def _number(self) -> int:
        from priory._core.graph.serial import Function

        return Function[self.name.upper()]

    def _at_each(self, *arrays: Array) -> Any:
        from priory._core.graph.serial import at_each

        spread = np.broadcast_arrays(*arrays)
        flat = [np.array(x, float, order="C").ravel() for x in spread]
        a, b, c = flat[0], flat[1], flat[-1]  # a function of two numbers ignores the third
        return at_each(self._number, a, b, c).reshape(spread[0].shape)

    def emit(self, code: "Code", node: Node, out: "Place", *inputs: "Place") -> None:
        places = [out, *(x.broadcast(out.shape) for x in (*inputs[:2], inputs[-1]))]
        code.over_rows("special", places, self.lane(node), self._number)


def _unavailable(what: str) -> Rule:
    def rule(*_: Node) -> Node:
        raise UnsupportedError(what, "make that argument a constant")

    return rule


def _slope(name: str, n_inputs: int) -> _Serial:
    what = "a second derivative of an incomplete gamma or beta function by its shape"
    return _Serial(name, *[_unavailable(what)] * n_inputs)


def _gamma_log_density(a: Node, x: Node) -> Node:
    return times(a - 1.0, log(x)) - x - gammaln(a)


def _beta_log_density(a: Node, b: Node, x: Node) -> Node:
    log_beta = gammaln(a) + gammaln(b) - gammaln(a + b)
    return times(a - 1.0, log(x)) + times(b - 1.0, log1p(-x)) - log_beta


_lower_by_a, _upper_by_a = _slope("log_gammainc_by_a", 2), _slope("log_gammaincc_by_a", 2)
_beta_by_a, _beta_by_b = _slope("log_betainc_by_a", 3), _slope("log_betainc_by_b", 3)

log_gammainc: Elementwise = _Serial(
    "log_gammainc",
    lambda g, y, a, x: times(g, _lower_by_a(a, x)),
    lambda g, y, a, x: times(g, exp(_gamma_log_density(a, x) - y)),
    domain=(0.2, 6),
)
log_gammaincc: Elementwise = _Serial(
    "log_gammaincc",
    lambda g, y, a, x: times(g, _upper_by_a(a, x)),
    lambda g, y, a, x: -times(g, exp(_gamma_log_density(a, x) - y)),
    domain=(0.2, 6),
)
log_betainc: Elementwise = _Serial(
    "log_betainc",
    lambda g, y, a, b, x: times(g, _beta_by_a(a, b, x)),
    lambda g, y, a, b, x: times(g, _beta_by_b(a, b, x)),
    lambda g, y, a, b, x: times(g, exp(_beta_log_density(a, b, x) - y)),
)

# A quantile moves by minus the change in the cdf, over the density.
gammaincinv: Elementwise = _Serial(
    "gammaincinv",
    lambda g, y, a, p: -times(g, p * _lower_by_a(a, y) * exp(-_gamma_log_density(a, y))),
    lambda g, y, a, p: times(g, exp(-_gamma_log_density(a, y))),
    ufunc="gammaincinv",
)
betaincinv: Elementwise = _Serial(
    "betaincinv",
    lambda g, y, a, b, p: -times(g, p * _beta_by_a(a, b, y) * exp(-_beta_log_density(a, b, y))),
    lambda g, y, a, b, p: -times(g, p * _beta_by_b(a, b, y) * exp(-_beta_log_density(a, b, y))),
    lambda g, y, a, b, p: times(g, exp(-_beta_log_density(a, b, y))),
    ufunc="betaincinv",
)

log_bessel_i: Elementwise = _Serial(
    "log_bessel_i",
    _unavailable("the derivative of a Bessel function by its order"),
    lambda g, y, v, x: times(g, exp(log_bessel_i(v + 1.0, x) - y) + times(v, reciprocal(x))),
)
polygamma: Elementwise = _Serial(
    "polygamma", None, lambda g, y, n, x: times(g, polygamma(n + 1, x))
)

log_bessel_i.samples = [Sample(lambda x: log_bessel_i([[0], [1.5]], x), ((11,),), (0.2, 40))]
polygamma.samples = [Sample(lambda x: polygamma([[2], [3]], x), ((11,),), (0.8, 9))]
