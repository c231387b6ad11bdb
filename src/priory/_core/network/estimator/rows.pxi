# The first and last steps of a prediction. In NumPy, their many short calls would be a third of
# the time that one row takes.

from libc.math cimport asinh, isnan
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from priory._core.arrays cimport doubles, integers

import numpy as np


def standardise(numbers, columns, settings, fixed, double farthest):
    """Return dense inputs: some columns of `numbers`, standardised, and then `fixed` values.

    `settings` has a row for each of those columns: the middle and the width with which its tails
    are drawn in, its mean, and its scale. A NaN becomes 0. Also return whether `numbers` has any.
    """
    cdef Py_ssize_t n_rows, width, n_columns = len(columns), n_fixed = len(fixed), row, j
    n_rows, width = numbers.shape
    cdef const double* cells = doubles(numbers, n_rows * width)
    cdef const int64_t* chosen = integers(columns, n_columns)
    cdef const double* table = doubles(settings, 4 * n_columns)
    cdef const double* constants = doubles(fixed, n_fixed)
    for j in range(n_columns):
        if not 0 <= chosen[j] < width:
            raise ValueError("a column does not exist")
    result = np.empty((n_rows, n_columns + n_fixed))
    cdef double* out = doubles(result, n_rows * (n_columns + n_fixed))
    cdef const double* own
    cdef double value
    cdef bint has_gaps = False
    with nogil:
        for row in range(n_rows):
            for j in range(width):
                has_gaps |= isnan(cells[j]) != 0
            for j in range(n_columns):
                value, own = cells[chosen[j]], table + 4 * j
                if own[1] > 0:
                    value = asinh((value - own[0]) / own[1])
                value = (value - own[2]) / own[3]
                out[j] = 0 if isnan(value) else min(max(value, -farthest), farthest)
            memcpy(out + n_columns, constants, n_fixed * sizeof(double))
            cells += width
            out += n_columns + n_fixed
    return result, has_gaps


def pool(means, variances):
    """From each draw's moments, return the mean, the mean variance, and the means' variance.

    The draws are on the first axis, and the three results on a new last one.
    """
    cdef Py_ssize_t n_draws = len(means), size = means.size // n_draws, draw, i
    cdef const double* mean = doubles(means, n_draws * size)
    cdef const double* variance = doubles(variances, n_draws * size)
    result = np.zeros(means.shape[1:] + (3,))
    cdef double* out = doubles(result, 3 * size)
    cdef double share = 1.0 / n_draws, deviation
    with nogil:
        for draw in range(n_draws):
            for i in range(size):
                out[3 * i] += share * mean[draw * size + i]
                out[3 * i + 1] += share * variance[draw * size + i]
        for draw in range(n_draws):
            for i in range(size):
                deviation = mean[draw * size + i] - out[3 * i]
                out[3 * i + 2] += share * deviation * deviation
    return result
