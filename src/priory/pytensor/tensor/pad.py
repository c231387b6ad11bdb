"""An array with more entries round its edges."""

from typing import Any

import numpy as np

from priory._graph.errors import UnsupportedError
from priory._graph.node import Node, constant
from priory._graph.numpy_rules import aggregates, shapes
from priory._graph.ops import elementwise as el
from priory._graph.ops.movement import along, broadcast, reshape, with_entry
from priory.pytensor._recording import recorded

__all__ = ["pad"]

_STATISTICS = {"maximum": aggregates.max, "minimum": aggregates.min, "mean": aggregates.mean}


@recorded
def pad(
    x: Node,
    pad_width: Any,
    mode: str = "constant",
    *,
    constant_values: Node | None = None,
    end_values: Node | None = None,
    stat_length: Any = None,
    reflect_type: str | None = None,
) -> Node:
    """Return an array with more entries before and after each axis.

    Widths, values and lengths are each one number, a pair (before, after), or a pair for each axis.

    Parameters
    ----------
    x : tensor_like
    pad_width : int or array_like of int
        How many entries to add.
    mode : str, default "constant"
        What they are. "constant" and "edge" repeat a value or the end entry, and "linear_ramp" goes
        evenly from that entry to a value. "maximum", "minimum" and "mean" repeat a statistic.
        "wrap" carries on from the other end. "reflect" and "symmetric" mirror the array, without
        and with the end entry. Other modes are refused.
    constant_values : tensor_like, optional
        The values for "constant"; by default, 0.
    end_values : tensor_like, optional
        The outermost values for "linear_ramp"; by default, 0.
    stat_length : int or array_like of int, optional
        How many entries at each end give the statistic; by default, all.
    reflect_type : str, optional
        Only "even" is supported.

    Returns
    -------
    TensorVariable
        Each axis is longer by its two widths.

    Examples
    --------
    >>> import priory.pytensor.tensor as pt
    >>> pt.pad([1, 2], (1, 2), mode="edge").eval()
    array([1, 1, 2, 2, 2])
    """
    if reflect_type not in (None, "even"):
        raise UnsupportedError(f"pad with reflect_type={reflect_type!r}")
    if mode not in ("constant", "linear_ramp", *_STATISTICS):
        return shapes.pad(x, pad_width, mode)
    widths, lengths = (np.broadcast_to(n, (x.ndim, 2)) for n in (pad_width, stat_length))
    values = broadcast(constant_values or end_values or constant(0), (x.ndim, 2))
    for axis in range(x.ndim):
        ends = along(values, 0, axis)
        before = _after(
            shapes.flip(x, axis), axis, mode, widths[axis, 0], lengths[axis, 0], along(ends, 0, 0)
        )
        after = _after(x, axis, mode, widths[axis, 1], lengths[axis, 1], along(ends, 0, 1))
        x = shapes.concatenate([shapes.flip(before, axis), x, after], axis)
    return x


def _after(x: Node, axis: int, mode: str, width: int, length: int | None, value: Node) -> Node:
    """Return the entries that follow the end of an axis."""
    if mode == "linear_ramp":
        edge = along(x, axis, slice(-1, None))
        shares = constant(np.arange(1, width + 1) / max(width, 1))
        value = edge + (value - edge) * reshape(shares, with_entry((1,) * x.ndim, axis, int(width)))
    elif mode in _STATISTICS:
        value = _STATISTICS[mode](along(x, axis, slice(-(length or 0), None)), axis, True)
    return broadcast(el.cast(value, x.dtype), with_entry(x.shape, axis, int(width)))
