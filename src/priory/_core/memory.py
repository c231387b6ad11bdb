"""Buffers that the compiled loops work in."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

ALIGNMENT = 64


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """Return zeros that start on a cache line and share none with another array.

    Vector loads need the alignment. The padding keeps two threads from contending for a line.
    """
    size = math.prod(shape) * np.dtype(dtype).itemsize
    block = np.zeros(size + 2 * ALIGNMENT, dtype=np.uint8)
    start = -block.ctypes.data % ALIGNMENT
    return block[start : start + size].view(dtype).reshape(shape)


def aligned_copy(array: NDArray[Any], dtype: DTypeLike | None = None) -> NDArray[Any]:
    """Return a C-ordered copy of `array`, laid out as by `aligned_zeros`."""
    copy = aligned_zeros(array.shape, array.dtype if dtype is None else dtype)
    copy[...] = array
    return copy
