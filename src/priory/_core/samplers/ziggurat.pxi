# Standard normals, by the ziggurat method (Marsaglia and Tsang, 2000). NumPy's sampler branches on
# each draw's sign, which the CPU cannot guess, at a third of a Metropolis step's time. This one
# draws a signed number instead.
#
# Whoever includes it first gives it a generator: Bits, next_word, uniform and
# standard_exponential, from rng.pxd or from sfc64.pxi.

from libc.math cimport copysign, exp, fabs
from libc.stdint cimport int64_t, uint64_t

from priory._core.samplers.ziggurat import EDGES

cdef extern from * nogil:
    bint likely(bint condition)  # Cython's hint to the compiler

cdef double[257] edges = EDGES.tolist()
cdef double[257] heights = [exp(-0.5 * edge * edge) for edge in EDGES.tolist()]


cdef inline double normal(Bits* bits) noexcept nogil:
    cdef uint64_t word = next_word(bits)
    cdef Py_ssize_t layer = word & 255
    cdef double z = (<int64_t>(word >> 11) - (1LL << 52)) * (1.0 / (1LL << 52)) * edges[layer]
    if likely(fabs(z) < edges[layer + 1]):
        return z
    cdef Bits lent = bits[0]  # a copy, so that the caller's can stay in registers
    z = normal_at_edge(&lent, layer, z)
    bits[0] = lent
    return z


cdef double normal_at_edge(Bits* bits, Py_ssize_t layer, double z) noexcept nogil:
    cdef double inner = edges[layer + 1], beyond
    while layer == 0:
        beyond = standard_exponential(bits) / inner
        if beyond * beyond < 2 * standard_exponential(bits):
            return copysign(inner + beyond, z)
    cdef double low = heights[layer], high = heights[layer + 1]
    return z if low + uniform(bits) * (high - low) < exp(-0.5 * z * z) else normal(bits)
