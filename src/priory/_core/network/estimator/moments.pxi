# The mean and variance of a continuous y in each draw and row.
#
# Its twin is Mixture.moments in priory/_estimators/families/mixture.py, which says what they are.
#
# Needs special.pxi.

from libc.string cimport memcpy

from priory._core.arrays cimport doubles
from priory._core.simd cimport LANES, at_least, at_most, bounded_exp, if_less, splat, vabs, vec

import numpy as np

cdef extern from *:
    """
    /* (x + 1) times Mills' ratio, as a polynomial in (x - 4) / (x + 4): the Chebyshev interpolant,
     * whose relative error is under 1e-13 for every x from 0 up. */
    static const double MILLS[22] = {
         1.1832619145678005e+00, -2.4239967052180919e-01,  3.5091880235471995e-02,
         7.1690481201572787e-02, -8.0708009707529393e-02,  4.4959129070792088e-02,
        -1.2539103191537636e-02, -7.1595079920821027e-04,  1.7418454713306760e-03,
        -2.3670264530386862e-04, -2.2020071368444866e-04,  5.3271217701267290e-05,
         3.4116967614491763e-05, -8.6187600242159199e-06, -6.4772644195314086e-06,
         1.0432850103825331e-06,  1.3010295250834048e-06, -3.1970227031375878e-08,
        -2.1995616738091806e-07, -2.3223533803089096e-08,  2.1219338205727665e-08,
         4.4872814958745785e-09,
    };
    """
    const double MILLS[22]


cdef inline vec mills_ratio(vec x) noexcept nogil:
    """The normal probability above x over its density there, for x from 0 up."""
    cdef vec t = (x - splat(4)) / (x + splat(4))
    cdef vec square = t * t, even = splat(0), odd = splat(0)
    cdef int k
    for k in range(10, -1, -1):
        even = even * square + splat(MILLS[2 * k])
        odd = odd * square + splat(MILLS[2 * k + 1])
    return (even + t * odd) / (x + splat(1))


cdef inline vec normal_density(vec z) noexcept nogil:
    return bounded_exp(splat(-0.5) * z * z - splat(LOG_ROOT_2PI))


cdef inline vec scaled_tail(vec x, vec density, vec whole) noexcept nogil:
    """Return `whole` times the normal probability above x, given `whole` times the density at x."""
    cdef vec tail = density * mills_ratio(vabs(x))
    return if_less(x, splat(0), whole - tail, tail)


cdef struct Warp:
    double centre, scale
    double knee  # 0 if there is none


cdef inline vec unwarp(vec location, vec scale, const Warp* warp, vec* variance) noexcept nogil:
    """Return the mean of y for one normal component, and set its variance."""
    cdef vec mean = splat(warp.centre) + splat(warp.scale) * location
    cdef vec std = splat(warp.scale) * scale, one = splat(1), zero = splat(0)
    variance[0] = std * std
    if warp.knee == 0:
        return mean
    # y / knee is exp(u) for negative u, and 1 + u for positive.
    cdef vec z = mean / std, twice = splat(2)
    cdef vec density = normal_density(z)
    cdef vec above = scaled_tail(-z, density, one), line = one + mean
    cdef vec first = line * above + std * density + scaled_tail(
        z + std, density, bounded_exp(at_most(mean + splat(0.5) * variance[0], zero))
    )
    cdef vec second = (line * line + variance[0]) * above + (twice + mean) * std * density
    second += scaled_tail(
        z + twice * std, density, bounded_exp(at_most(twice * (mean + variance[0]), zero))
    )
    variance[0] = splat(warp.knee * warp.knee) * at_least(second - first * first, zero)
    return splat(warp.knee) * first


cdef inline vec load(const double* values, Py_ssize_t count) noexcept nogil:
    cdef vec lanes = splat(values[0])
    if count >= LANES:
        memcpy(&lanes, values, sizeof(vec))
    else:
        memcpy(&lanes, values, count * sizeof(double))
    return lanes


cdef inline void store(double* values, vec lanes, Py_ssize_t count) noexcept nogil:
    if count >= LANES:
        memcpy(values, &lanes, sizeof(vec))
    else:
        memcpy(values, &lanes, count * sizeof(double))


def moments(function, given_warp, outputs):
    """Return the means and the variances, for the outputs of `student` or `normal_mixture`."""
    cdef bint is_student = function.name == "student", has_zero = function.has_zero
    cdef bint has_second = function.n_parts == 2
    cdef Py_ssize_t size = outputs.size // len(outputs), vector, at, left
    cdef Py_ssize_t log_scale_index = 2 if has_zero else 1  # the logit of a zero comes before it
    cdef Py_ssize_t n_outputs = log_scale_index + 1
    if is_student:
        n_outputs += 1  # the degrees of freedom
    if has_second:
        n_outputs += 3  # the second part's location, scale and share
    cdef const double* location = doubles(outputs, n_outputs * size)
    cdef const double* log_scale = location + log_scale_index * size
    cdef Warp warp = Warp(given_warp.centre, given_warp.scale, given_warp.knee or 0)
    cdef double floor = function.floor, inverse_ceiling = 1 / function.ceiling
    result = np.empty((2,) + outputs.shape[1:])
    cdef double* means = doubles(result, 2 * size)
    cdef vec one = splat(1), centre, output, mean, variance, other, other_variance, scale, share
    cdef vec df, rising, unused
    with nogil:
        for vector in range((size + LANES - 1) // LANES):
            at = vector * LANES
            left = size - at
            centre, output = load(location + at, left), load(log_scale + at, left)
            scale = bounded_scale(output, floor, inverse_ceiling, &unused)
            mean = unwarp(centre, scale, &warp, &variance)
            if is_student:
                df = load(log_scale + size + at, left)
                variance *= df / (df - splat(2))
            if has_second:
                rising = half_exp(load(log_scale + size + at, left))
                output += load(log_scale + 2 * size + at, left)
                scale = bounded_scale(output, floor, inverse_ceiling, &unused)
                centre += scale * (rising - splat(0.25) / rising)
                other = unwarp(centre, scale, &warp, &other_variance) - mean
                share = sigmoid(load(log_scale + 3 * size + at, left))
                variance += share * (other_variance - variance + (one - share) * other * other)
                mean += share * other
            if has_zero:
                share = sigmoid(-load(location + size + at, left))
                variance = share * (variance + (one - share) * mean * mean)
                mean *= share
            store(means + at, mean, left)
            store(means + size + at, variance, left)
    return result
