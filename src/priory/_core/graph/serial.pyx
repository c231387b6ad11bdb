"""Special functions, sorting and eigenvectors for the graph kernel, a number at a time."""

from libc.math cimport NAN

from priory._core.arrays cimport doubles

import numpy as np

include "series.pxi"
include "incomplete.pxi"
include "ordering.pxi"


cdef double special_function(int function, double a, double b, double c) noexcept nogil:
    if function == LOG_GAMMAINC:
        return gamma_tail(a, b, False).log_area
    if function == LOG_GAMMAINCC:
        return gamma_tail(a, b, True).log_area
    if function == LOG_GAMMAINC_BY_A:
        return gamma_tail(a, b, False).slope
    if function == LOG_GAMMAINCC_BY_A:
        return gamma_tail(a, b, True).slope
    if function == GAMMAINCINV:
        return gamma_quantile(a, b)
    if function == LOG_BETAINC:
        return beta_tail(a, b, c, 1 - c, 0, 0).log_area
    if function == LOG_BETAINC_BY_A:
        return beta_tail(a, b, c, 1 - c, 1, 0).slope
    if function == LOG_BETAINC_BY_B:
        return beta_tail(a, b, c, 1 - c, 0, 1).slope
    if function == BETAINCINV:
        return beta_quantile(a, b, c)
    if function == LOG_BESSEL_I:
        return log_bessel_i(a, b)
    if function == POLYGAMMA:
        return polygamma(a, b)
    return NAN


def at_each(int function, a, b, c):
    """Return a `Function` of three contiguous float64 vectors of one length."""
    cdef Py_ssize_t index, size = a.size
    result = np.empty(size)
    cdef double* out = doubles(result, size)
    cdef const double* first = doubles(a, size)
    cdef const double* second = doubles(b, size)
    cdef const double* third = doubles(c, size)
    with nogil:
        for index in range(size):
            out[index] = special_function(function, first[index], second[index], third[index])
    return result
