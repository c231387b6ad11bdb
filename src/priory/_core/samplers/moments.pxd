# A running mean and scatter by Welford's (1962) method, kept in a chain's state.

from libc.stdint cimport int64_t

from priory._core.arrays cimport doubles, integers


cdef struct Moments:
    Py_ssize_t ndim
    bint full
    int64_t* count
    double* mean
    double* scatter  # summed products of deviations: (ndim, ndim) if `full`, else the diagonal


cdef inline Moments moments_of(object state, str name, Py_ssize_t ndim) except *:
    cdef Moments moments
    moments.ndim = ndim
    moments.full = state[name + "_scatter"].ndim == 2
    moments.count = integers(state[name + "_count"], 1)
    moments.mean = doubles(state[name + "_mean"], ndim)
    moments.scatter = doubles(state[name + "_scatter"], ndim * ndim if moments.full else ndim)
    return moments


cdef inline void add_point(Moments moments, const double* x, double* deviation) noexcept nogil:
    """`deviation` is workspace."""
    cdef Py_ssize_t i, j, ndim = moments.ndim
    moments.count[0] += 1
    cdef double share = 1.0 / moments.count[0], weighted
    for i in range(ndim):
        deviation[i] = x[i] - moments.mean[i]
        moments.mean[i] += share * deviation[i]
    for i in range(ndim):
        weighted = (1 - share) * deviation[i]
        if moments.full:
            for j in range(ndim):
                moments.scatter[i * ndim + j] += weighted * deviation[j]
        else:
            moments.scatter[i] += weighted * deviation[i]
