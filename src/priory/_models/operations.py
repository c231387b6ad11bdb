"""The NumPy twin of each elementwise operation of _core/operations.pxi."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np


def _special(name: str, scalar: Callable[[float], float]) -> Callable[[Any], Any]:
    """SciPy is slow to import, and most models need these only of a few constants."""

    def function(a: Any) -> Any:
        if np.size(a) <= 2000 and np.all((a > 0) & (a < 1e300)):
            return np.vectorize(scalar, [float])(a)
        from scipy import special

        return getattr(special, name)(a)

    return function


def _softplus(a: Any) -> Any:
    return np.logaddexp(0, a)


_NUMPYS_OWN = (
    "add subtract multiply divide less less_equal equal maximum absolute square exp log tanh "
    "power sqrt log1p expm1 sin cos arctan arcsin floor"
)
ELEMENTWISE: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in _NUMPYS_OWN.split()},
    "times": lambda a, b: np.where(a == 0, 0, a * b),
    "where": lambda a, b, c: np.where(a != 0, b, c),
    "sigmoid": lambda a: np.exp(-_softplus(-a)),
    "softplus": _softplus,
    "erf": _special("erf", math.erf),
    "erfc": _special("erfc", math.erfc),
    "log_ndtr": _special("log_ndtr", lambda z: math.log1p(-0.5 * math.erfc(z / math.sqrt(2)))),
    "gammaln": _special("gammaln", math.lgamma),
    "normal_term": lambda a, b, c: -0.5 * ((a - b) * c) ** 2,
    "logit_term": lambda a, b, c: a * c - b * _softplus(c),
    "poisson_term": lambda a, b: a * b - np.exp(b),
    "require": lambda a: np.where(a != 0, 0, -np.inf),
}
TERMS = ("normal_term", "logit_term", "poisson_term", "require")
