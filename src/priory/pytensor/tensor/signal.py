"""Convolution."""

import numpy as np

from priory._graph.node import Node, constant
from priory._graph.numpy_rules import matrices, shapes
from priory._graph.ops.indexing import take
from priory._graph.ops.movement import along
from priory.pytensor._recording import missing_from, recorded


@recorded
def convolve1d(in1: Node, in2: Node, mode: str = "full") -> Node:
    """Convolve along the last axes, by direct sums. Earlier axes broadcast.

    Parameters
    ----------
    in1 : tensor_like, shape (..., m)
    in2 : tensor_like, shape (..., n)
    mode : {"full", "valid", "same"}, default "full"
        Which shifts to keep: all m + n - 1 at which the two overlap, the ``abs(m - n) + 1`` at
        which one lies within the other, or the middle m.

    Returns
    -------
    TensorVariable, shape (..., shifts)

    Examples
    --------
    >>> import priory.pytensor.tensor as pt
    >>> pt.signal.convolve1d([1, 2, 3], [1, 1], mode="valid").eval()
    array([3, 5])
    """
    if mode not in ("full", "valid", "same"):
        raise ValueError(f"mode must be 'full', 'valid' or 'same', got {mode!r}")
    m, n = in1.shape[-1], in2.shape[-1]
    long, short, width = (in1, in2, n) if m >= n else (in2, in1, m)
    steps = {
        "full": np.arange(m + n - 1),
        "valid": np.arange(width - 1, max(m, n)),
        "same": np.arange(m) + (n - 1) // 2,
    }[mode]
    padded = shapes.pad(long, [(0, 0)] * (long.ndim - 1) + [(width - 1, width - 1)])
    windows = take(padded, constant(steps[:, None] + np.arange(width)[::-1]), -1)
    return along(matrices.matmul(windows, shapes.expand_dims(short, -1)), -1, 0)


__getattr__ = missing_from(__name__)
