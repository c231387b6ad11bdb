# The distribution function and density of mixtures of Student t or normal distributions. The other
# loops over rows are written for the compiler to vectorise.
#
# Needs moments.pxi.

from libc.math cimport sqrt
from libc.stdint cimport int64_t

from priory._core.arrays cimport doubles, integers
from priory._core.simd cimport LANES, splat, vec

import numpy as np

cdef enum:
    RUN = 64  # rows at a time


cdef void student_distribution(
    const double* z, int64_t df, Py_ssize_t n_rows, double* below, double* density
) noexcept nogil:
    # For even df, with x = z / sqrt(df + z^2) and u = 1 - x^2, the distribution function is
    # (1 + x (1 + u / 2 + 3 u^2 / 8 + ...)) / 2, to df / 2 terms.
    cdef double[RUN] root, u, term, series
    cdef double ratio
    cdef Py_ssize_t row, k
    for row in range(n_rows):
        root[row] = 1 / sqrt(df + z[row] * z[row])
        u[row] = df * root[row] * root[row]
        term[row] = series[row] = 1
    for k in range(1, df // 2):
        ratio = (k - 0.5) / k
        for row in range(n_rows):
            term[row] *= ratio * u[row]
            series[row] += term[row]
    for row in range(n_rows):
        below[row] = 0.5 + 0.5 * z[row] * root[row] * series[row]
        density[row] = 0.5 * (df - 1) * term[row] * u[row] * root[row]


cdef void normal_distribution(
    const double* z, Py_ssize_t n_rows, double* below, double* density
) noexcept nogil:
    cdef Py_ssize_t vector, at
    cdef vec scores, heights
    for vector in range((n_rows + LANES - 1) // LANES):
        at = vector * LANES
        scores = load(z + at, n_rows - at)
        heights = normal_density(scores)
        store(density + at, heights, n_rows - at)
        store(below + at, scaled_tail(-scores, heights, splat(1)), n_rows - at)


def distribution(weights, locations, scales, dfs, y):
    """Return each row's probability below y, and its density there.

    `weights`, `locations` and `scales` are (components, rows). `dfs` holds an even integer for each
    component, or 0 for a normal one.
    """
    cdef Py_ssize_t n_parts = len(dfs), n_rows = len(y), run, first, count, part, start, row
    cdef const double* weight = doubles(weights, n_parts * n_rows)
    cdef const double* location = doubles(locations, n_parts * n_rows)
    cdef const double* scale = doubles(scales, n_parts * n_rows)
    cdef const int64_t* df = integers(dfs, n_parts)
    cdef const double* at = doubles(y, n_rows)
    result = np.zeros((2, n_rows))
    cdef double* total_below = doubles(result, result.size)
    cdef double* total_density = total_below + n_rows
    cdef double[RUN] z, inverse_scale, below, density
    with nogil:
        for run in range((n_rows + RUN - 1) // RUN):
            first = run * RUN
            count = min(n_rows - first, <Py_ssize_t>RUN)
            for part in range(n_parts):
                start = part * n_rows + first
                for row in range(count):
                    inverse_scale[row] = 1 / scale[start + row]
                    z[row] = (at[first + row] - location[start + row]) * inverse_scale[row]
                if df[part]:
                    student_distribution(z, df[part], count, below, density)
                else:
                    normal_distribution(z, count, below, density)
                for row in range(count):
                    total_below[first + row] += weight[start + row] * below[row]
                    total_density[first + row] += (
                        weight[start + row] * density[row] * inverse_scale[row]
                    )
    return result
