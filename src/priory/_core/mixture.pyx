"""The distribution function and density of equal mixtures of Student t or normal distributions.

The loops over rows are written for the compiler to vectorise.
"""

cimport numpy as cnp
from libc.math cimport M_SQRT1_2, erfc, exp, sqrt
from libc.stdint cimport int64_t

from priory._core.arrays cimport doubles, integers

import numpy as np

cnp.import_array()

cdef enum:
    ROWS = 64


cdef void add_student(
    const double* z, const double* inverse_scale, int64_t df, double* below, double* density
) noexcept nogil:
    # For even df, with x = z / sqrt(df + z^2) and u = 1 - x^2, the distribution function is
    # (1 + x (1 + u / 2 + 3 u^2 / 8 + ...)) / 2, to df / 2 terms.
    cdef double[ROWS] root, u, term, series
    cdef double ratio
    cdef Py_ssize_t row, k
    for row in range(ROWS):
        root[row] = 1 / sqrt(df + z[row] * z[row])
        u[row] = df * root[row] * root[row]
        term[row] = series[row] = 1
    for k in range(1, df // 2):
        ratio = (k - 0.5) / k
        for row in range(ROWS):
            term[row] *= ratio * u[row]
            series[row] += term[row]
    for row in range(ROWS):
        below[row] += 0.5 + 0.5 * z[row] * root[row] * series[row]
        density[row] += 0.5 * (df - 1) * term[row] * u[row] * root[row] * inverse_scale[row]


cdef void add_normal(
    const double* z, const double* inverse_scale, double* below, double* density
) noexcept nogil:
    cdef Py_ssize_t row
    for row in range(ROWS):
        below[row] += 0.5 * erfc(-M_SQRT1_2 * z[row])
        density[row] += 0.3989422804014327 * exp(-0.5 * z[row] * z[row]) * inverse_scale[row]


def distribution(means, scales, dfs, y):
    """Return each row's probability below y, and its density there.

    `means` and `scales` are (components, rows). `dfs` holds even integers, and 0 for a normal.
    """
    cdef Py_ssize_t n_parts = len(dfs), n_rows = len(y), first = 0, count, part, start, row
    cdef const double* mean = doubles(means, n_parts * n_rows)
    cdef const double* scale = doubles(scales, n_parts * n_rows)
    cdef const int64_t* df = integers(dfs, n_parts)
    cdef const double* at = doubles(y, n_rows)
    result = np.zeros((2, n_rows + ROWS))
    cdef double* below = doubles(result, result.size)
    cdef double* density = below + n_rows + ROWS
    cdef double[ROWS] z, inverse_scale
    with nogil:
        for row in range(ROWS):
            z[row] = inverse_scale[row] = 0
        while first < n_rows:
            count = min(n_rows - first, <Py_ssize_t>ROWS)
            for part in range(n_parts):
                start = part * n_rows + first
                for row in range(count):
                    inverse_scale[row] = 1 / scale[start + row]
                    z[row] = (at[first + row] - mean[start + row]) * inverse_scale[row]
                if df[part]:
                    add_student(z, inverse_scale, df[part], below + first, density + first)
                else:
                    add_normal(z, inverse_scale, below + first, density + first)
            first += ROWS
    return result[:, :n_rows] / n_parts
