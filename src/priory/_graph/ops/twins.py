"""The NumPy twins of the elementwise operations that NumPy lacks."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from priory._base.types import Array

_FEW = 20_000  # distinct values, which `math` gets through sooner than SciPy can be imported
_LARGEST_SCALAR = 1e300  # a little above this, `math.lgamma` raises where SciPy gives infinity
_FAR_TAIL = -30  # a little below this, at about -37, erfc underflows and its log is lost


def from_scipy(name: str, scalar: Callable[[float], float] | None = None) -> Callable[[Array], Any]:
    """Return a function of scipy.special. `scalar` stands in for it on a few positive numbers."""

    def function(x: Array) -> Any:
        if scalar is not None and np.all((x > 0) & (x < _LARGEST_SCALAR)):
            distinct, inverse = np.unique(x, return_inverse=True)
            if distinct.size <= _FEW:
                return np.array(list(map(scalar, distinct.tolist())))[inverse].reshape(x.shape)
        from scipy import special

        return getattr(special, name)(x)

    return function


def trigamma(x: Array) -> Any:
    from scipy import special

    return special.polygamma(1, x)


def log_ndtr(x: Array) -> Any:
    """Bounds of a truncated normal are usually a few numbers, of either sign."""
    if x.size > _FEW or np.any((x < _FAR_TAIL) & (x > -np.inf)):
        return from_scipy("log_ndtr")(x)
    tail = np.vectorize(math.erfc, [float])(np.abs(x) / math.sqrt(2)) / 2
    return np.where(x < 0, np.log(tail), np.log1p(-tail))


def times(a: Array, b: Array) -> Array:
    return np.where((a == 0) | (b == 0), 0, a * b)


def softplus(x: Array) -> Any:
    return np.logaddexp(0, x)


def decay(x: Array) -> Any:
    return np.exp(-np.abs(x))


def sigmoid_from(x: Array, decayed: Array) -> Any:
    return np.where(x < 0, decayed, 1) / (1 + decayed)


def sigmoid(x: Array) -> Any:
    return sigmoid_from(x, decay(x))
