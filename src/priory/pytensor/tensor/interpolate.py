"""Values between those of a table."""

from collections.abc import Callable

from priory._graph.array import Expression, Operand, apply, as_expression
from priory._graph.node import Node
from priory._graph.numpy_rules import arithmetic, searching
from priory._graph.ops import elementwise as el
from priory._graph.ops.indexing import take
from priory._graph.ops.movement import along
from priory.pytensor.tensor.basic import concatenate

__all__ = ["interp", "interpolate1d"]

_METHODS = ("linear", "nearest", "first", "last", "mean")


def interp(
    x: Operand,
    xp: Operand,
    fp: Operand,
    left: Operand | None = None,
    right: Operand | None = None,
    period: Operand | None = None,
) -> Expression:
    """Interpolate linearly between the points of a table. Any argument may be random.

    Parameters
    ----------
    x : tensor_like
        Where to interpolate.
    xp : tensor_like, shape (n,)
        The positions of the points, in any order.
    fp : tensor_like, shape (n,)
        The value at each.
    left, right : tensor_like, optional
        The result below the first point and above the last; by default, their values.
    period : tensor_like, optional
        The length after which the function repeats, as it does for angles.

    Returns
    -------
    TensorVariable
        Of the shape of `x`.

    Examples
    --------
    >>> import priory.pytensor.tensor as pt
    >>> pt.interp([0.5, 3.0], [0, 1], [10, 20]).eval()
    array([15., 20.])
    """
    xp, fp = as_expression(xp), as_expression(fp)
    if period is not None:
        period = abs(as_expression(period))
        x, xp = as_expression(x) % period, xp % period
    order = xp.argsort()
    xp, fp = xp[order], fp[order]
    if period is not None:
        xp = concatenate([xp[-1:] - period, xp, xp[:1] + period])
        fp = concatenate([fp[-1:], fp, fp[:1]])
    return apply(searching.interp, x, xp, fp, left, right)


def _between(
    x: Node, knots: Node, values: Node, method: str, left: Node | None, right: Node | None
) -> Node:
    interval = searching.searchsorted(along(knots, 0, slice(1, -1)), x)
    first, last = take(values, interval), take(values, interval + 1)
    if method == "linear":
        inside = searching.on_lines(x, knots, values)
    elif method == "nearest":
        is_first = el.less(x - take(knots, interval), take(knots, interval + 1) - x)
        inside = el.where(is_first, first, last)
    else:
        inside = {"first": first, "last": last, "mean": 0.5 * (first + last)}[method]
    below, above = el.less_equal(x, along(knots, 0, 0)), arithmetic.greater(x, along(knots, 0, -1))
    return el.where(below, left or inside, el.where(above, right or inside, inside))


def interpolate1d(
    x: Operand,
    y: Operand,
    method: str = "linear",
    left_pad: Operand | None = None,
    right_pad: Operand | None = None,
    extrapolate: bool = True,
) -> Callable[[Operand], Expression]:
    """Return the function through some points.

    Parameters
    ----------
    x : tensor_like, shape (n,)
        The positions of the points, in any order.
    y : tensor_like, shape (n,)
        The value at each.
    method : {"linear", "nearest", "first", "last", "mean"}, default "linear"
        Between two points it follows their line, or is the value of the nearer, of the left one or
        of the right one, or their mean.
    left_pad, right_pad : tensor_like, optional
        Its values outside the points, unless it is to `extrapolate`; by default, the end values.
    extrapolate : bool, default True
        Whether "linear" and "mean" carry their end pieces on. The other methods then keep the end
        values.

    Returns
    -------
    callable
        From a tensor of positions to a tensor of that shape.
    """
    if method not in _METHODS:
        raise ValueError(f"method must be one of {_METHODS}, got {method!r}")
    order = as_expression(x).argsort()
    knots, values = as_expression(x)[order], as_expression(y)[order]
    left = values[0] if left_pad is None or extrapolate else left_pad
    right = values[-1] if right_pad is None or extrapolate else right_pad
    ends = (None, None) if extrapolate and method in ("linear", "mean") else (left, right)
    return lambda points: apply(_between, points, knots, values, method, *ends)
