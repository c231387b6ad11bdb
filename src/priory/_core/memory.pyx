"""Buffers that the compiled loops work in. A short run makes hundreds, so this is compiled too."""

cimport numpy as cnp
from libc.stdint cimport uintptr_t

import math

import numpy as np

cnp.import_array()

cdef enum:
    ALIGNMENT = 64


def aligned_zeros(shape, dtype=np.float64):
    """Return zeros that start on a cache line and share none with another array.

    Vector loads need the alignment. The padding keeps two threads from contending for a line.
    """
    size = math.prod(shape) * np.dtype(dtype).itemsize
    cdef cnp.ndarray block = np.zeros(size + 2 * ALIGNMENT, np.uint8)
    cdef uintptr_t overhang = <uintptr_t>cnp.PyArray_DATA(block) % ALIGNMENT
    return np.ndarray(shape, dtype, block, (ALIGNMENT - overhang) % ALIGNMENT)


def aligned_copy(array, dtype=None):
    """Return a C-ordered copy of `array`, laid out as by `aligned_zeros`."""
    copy = aligned_zeros(array.shape, array.dtype if dtype is None else dtype)
    copy[...] = array
    return copy
