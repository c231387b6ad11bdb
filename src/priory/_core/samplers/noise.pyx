"""Arrays of standard normals, in half the time of NumPy's own sampler."""

from priory._core.arrays cimport doubles
from priory._core.rng cimport Bits, bits_of, next_word, standard_exponential, uniform

import numpy as np

include "ziggurat.pxi"


def standard_normals(rng, shape):
    """Return an array of this shape, drawn with a Generator's bits."""
    result = np.empty(shape)
    cdef Py_ssize_t i, size = result.size
    cdef double* entries = doubles(result, size)
    cdef Bits* bits = bits_of(rng)
    with rng.bit_generator.lock, nogil:
        for i in range(size):
            entries[i] = normal(bits)
    return result
