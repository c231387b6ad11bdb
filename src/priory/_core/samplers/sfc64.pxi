# A chain's generator, Doty-Humphrey's SFC64, written out so that a loop can inline it.
#
# NumPy's is reached through a pointer, and on some CPUs that call costs several times as much as
# the numbers do. These are the numbers that a Generator in the same state would give.

from libc.math cimport exp, log1p
from libc.stdint cimport int64_t, uint64_t

import numpy as np

from priory._core.samplers.ziggurat import EXPONENTIAL_EDGES

cdef extern from * nogil:
    bint likely(bint condition)  # Cython's hint to the compiler

cdef struct Bits:
    uint64_t a, b, c, counter

cdef double[257] exponential_edges = EXPONENTIAL_EDGES.tolist()
cdef double[257] exponential_heights = np.exp(-EXPONENTIAL_EDGES).tolist()


cdef Bits read_bits(rng) except *:
    state = rng.bit_generator.state
    if state["bit_generator"] != "SFC64":
        raise TypeError(f"a chain's generator must be SFC64, not {state['bit_generator']}")
    words = state["state"]["state"].tolist()
    return Bits(words[0], words[1], words[2], words[3])


cdef int write_bits(rng, Bits bits) except -1:
    state = rng.bit_generator.state
    state["state"]["state"] = np.array([bits.a, bits.b, bits.c, bits.counter], np.uint64)
    rng.bit_generator.state = state
    return 0


cdef inline uint64_t next_word(Bits* bits) noexcept nogil:
    cdef uint64_t word = bits.a + bits.b + bits.counter
    bits.counter += 1
    bits.a = bits.b ^ (bits.b >> 11)
    bits.b = bits.c + (bits.c << 3)
    bits.c = ((bits.c << 24) | (bits.c >> 40)) + word
    return word


cdef inline double fraction_of(uint64_t word) noexcept nogil:
    """Return the number from 0 to 1 that the word's highest 53 bits make."""
    return <int64_t>(word >> 11) * (1.0 / (1LL << 53))


cdef inline double uniform(Bits* bits) noexcept nogil:
    return fraction_of(next_word(bits))


cdef inline double standard_exponential(Bits* bits) noexcept nogil:
    cdef uint64_t word = next_word(bits)
    cdef Py_ssize_t layer = -(word >> 3) & 255  # NumPy numbers the layers from the top
    cdef double x = fraction_of(word) * exponential_edges[layer]
    if likely(x < exponential_edges[layer + 1]):
        return x
    cdef Bits lent = bits[0]  # a copy, so that the caller's can stay in registers
    x = exponential_at_edge(&lent, layer, x)
    bits[0] = lent
    return x


cdef double exponential_at_edge(Bits* bits, Py_ssize_t layer, double x) noexcept nogil:
    if layer == 0:
        return exponential_edges[1] - log1p(-uniform(bits))
    cdef double low = exponential_heights[layer], high = exponential_heights[layer + 1]
    return x if low + uniform(bits) * (high - low) < exp(-x) else standard_exponential(bits)
