"""Rarer special functions, sorting and eigenvectors, as functions of expressions."""

import math
from functools import cache

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from priory._base.types import Floats
from priory._graph.array import Expression, Operand, apply, lifted
from priory._graph.node import Node
from priory._graph.numpy_rules.subscripts import take_along_axis
from priory._graph.ops import elementwise as el
from priory._graph.ops import incomplete, ordering
from priory._graph.ops.movement import arrange, flatten, reshape
from priory._graph.ops.reductions import total

# The logs of the regularised incomplete functions, with SciPy's arguments.
log_gammainc, log_gammaincc = lifted(incomplete.log_gammainc), lifted(incomplete.log_gammaincc)
log_betainc = lifted(incomplete.log_betainc)
log_bessel_i = lifted(incomplete.log_bessel_i)  # of an order above -1, and of x >= 0

_QUADRATURE_NODES = 32  # for a smooth integrand that spans at most `_NORMAL_REACH` deviations
_NORMAL_REACH = 9.0  # standard deviations, beyond which a density is below rounding error
_LARGEST_H = 1e9  # keeps the interval from shrinking to a point; T underflows long before


def gammaincinv(k: Operand, p: Operand, /) -> Expression:
    """Return the x at which ``gammainc(k, x)`` is `p`: a quantile of the gamma distribution.

    Parameters
    ----------
    k : tensor_like
        The shape, above 0.
    p : tensor_like
        The probability.

    Returns
    -------
    TensorVariable
        Of the shape to which the arguments broadcast.
    """
    return apply(incomplete.gammaincinv, k, p)


def betaincinv(a: Operand, b: Operand, p: Operand, /) -> Expression:
    """Return the x at which ``betainc(a, b, x)`` is `p`: a quantile of the beta distribution.

    Parameters
    ----------
    a, b : tensor_like
        The shapes, above 0.
    p : tensor_like
        The probability.

    Returns
    -------
    TensorVariable
        Of the shape to which the arguments broadcast.
    """
    return apply(incomplete.betaincinv, a, b, p)


def polygamma_of(n: Node, x: Node) -> Node:
    return el.where(el.equal(n, 0), el.digamma(x), incomplete.polygamma(el.maximum(n, 1), x))


def polygamma(n: Operand, x: Operand) -> Expression:
    """Return the nth derivative of digamma.

    Parameters
    ----------
    n : tensor_like of int
        The order, from 0.
    x : tensor_like

    Returns
    -------
    TensorVariable
        Of the shape to which the arguments broadcast.
    """
    return apply(polygamma_of, n, x)


@cache
def _unit_quadrature() -> tuple[Floats, Floats]:
    points, weights = np.polynomial.legendre.leggauss(_QUADRATURE_NODES)
    return (points + 1) / 2, weights / 2


def _narrow_owens_t(h: Node, a: Node) -> Node:
    """Its defining integral, by Gauss-Legendre quadrature, for h >= 0 and a between 0 and 1."""
    points, weights = _unit_quadrature()
    end = el.minimum(a, _NORMAL_REACH / el.maximum(el.minimum(h, _LARGEST_H), 1.0))
    spread = 1.0 + el.square(reshape(end, (*end.shape, 1)) * points)
    heights = el.exp(-0.5 * el.square(reshape(h, (*h.shape, 1))) * spread) / spread
    return end * total(heights * weights, [-1]) * (1 / (2 * math.pi))


def _owens_t(h: Node, a: Node) -> Node:
    """A slope above 1 is exchanged for its reciprocal (Owen, 1956, equation 2.3)."""
    sign = el.where(el.less(a, 0), -1.0, 1.0)
    h = el.absolute(h)
    a = sign * a
    is_wide = el.less(1, a)
    far = el.times(a, h)
    narrow_h = el.where(is_wide, far, h)
    narrow_a = el.where(is_wide, 1.0 / el.maximum(a, 1.0), a)
    narrow = _narrow_owens_t(narrow_h, narrow_a)
    near_tail, far_tail = el.ndtr(-h), el.ndtr(-far)
    wide = 0.5 * (near_tail + far_tail) - near_tail * far_tail - narrow
    return sign * el.where(is_wide, wide, narrow)


def owens_t(h: Operand, a: Operand) -> Expression:
    """Return Owen's T function (Owen, 1956).

    For positive arguments it is the chance that ``X > h`` and ``0 < Y < a * X``, where X and Y are
    independent standard normal variables.

    Parameters
    ----------
    h : tensor_like
        The threshold.
    a : tensor_like
        The slope.

    Returns
    -------
    TensorVariable
        Of the shape to which the arguments broadcast.
    """
    return apply(_owens_t, h, a)


def ranking(x: Node, axis: int | None) -> Node:
    if axis is None:
        return ordering.argsort(flatten(x))
    axes = list(range(x.ndim))
    axis = normalize_axis_index(axis, x.ndim)
    axes[axis], axes[-1] = axes[-1], axes[axis]
    return arrange(ordering.argsort(arrange(x, axes)), axes)


def in_rising_order(x: Node, axis: int | None) -> Node:
    return take_along_axis(x, ranking(x, axis), axis)


def argsort(x: Operand, axis: int | None = -1) -> Expression:
    """Return the positions that put `x` in order. Ties keep theirs."""
    return apply(ranking, x, axis)


def sort(x: Operand, axis: int | None = -1) -> Expression:
    """Return `x` in increasing order."""
    return apply(in_rising_order, x, axis)


def eigh(x: Operand) -> tuple[Expression, Expression]:
    """Return a symmetric matrix's eigenvalues in increasing order, and eigenvectors as columns.

    Only the lower triangle is read. The largest entry of each vector is positive.
    """
    return apply(ordering.eigenvalues, x), apply(ordering.eigenvectors, x)
