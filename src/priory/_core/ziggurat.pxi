# Standard normals. NumPy's sampler branches on each draw's sign, which the CPU cannot guess, and
# that took a third of a Metropolis step's time. This one draws a signed number instead.

cdef double[257] edges = EDGES.tolist()


cdef inline double normal(bitgen_t* bits) noexcept nogil:
    cdef uint64_t word = bits.next_uint64(bits.state)
    cdef Py_ssize_t layer = word & 255
    cdef double z = (<int64_t>(word >> 11) - (1LL << 52)) * (1.0 / (1LL << 52)) * edges[layer]
    return z if fabs(z) < edges[layer + 1] else normal_at_edge(bits, layer, z)


cdef double normal_at_edge(bitgen_t* bits, Py_ssize_t layer, double z) noexcept nogil:
    cdef double outer = edges[layer], inner = edges[layer + 1], beyond
    while layer == 0:
        beyond = standard_exponential(bits) / inner
        if beyond * beyond < 2 * standard_exponential(bits):
            return copysign(inner + beyond, z)
    cdef double low = exp(-0.5 * outer * outer), high = exp(-0.5 * inner * inner)
    return z if low + uniform(bits) * (high - low) < exp(-0.5 * z * z) else normal(bits)
