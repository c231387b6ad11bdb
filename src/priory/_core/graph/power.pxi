# Square roots and powers.
#
# Needs bits.pxi, exponential.pxi and rounding.pxi.

from libc cimport math as libm

from priory._core.simd cimport at_least, at_most, if_equal, if_less, splat, times_sign, vabs, vec


cdef inline vec vsqrt(vec x) noexcept nogil:
    return square_root(x)


cdef inline vec log_in_two_parts(vec x, vec* low) noexcept nogil:
    """Return log(x) for positive, finite x, and set `low` to about two more digits of it.

    With x = 2^k m, log(x) = k log(2) + 2 atanh(z), where z = (m - 1) / (m + 1).
    """
    cdef vec k, error
    cdef vec top = split_mantissa(x, &k) - splat(1)
    cdef vec inverse = splat(1) / (top + splat(2))
    cdef vec z = top * inverse
    cdef vec s = z * z

    # The exact z solves top - 2 z - top z = 0, so the residual gives what this z lacks.
    cdef vec product = exact_product(top, z, &error)
    cdef vec z_low = (top - (z + z) - product - error) * inverse

    # Fit of (2 atanh(z) - 2 z) / z^3 for s = z^2 in [0, 0.0295], error 3e-18.
    cdef vec series = polynomial(
        s,
        0.6666666666666666, 0.4000000000000089, 0.2857142857079543, 0.2222222239356661,
        0.18181795442371984, 0.1538625044794019, 0.13268485680654427, 0.13089629160674623
    )
    cdef vec small_terms = z * s * series + (z_low * (splat(2) + s + s) + k * splat(LN2_LOW))

    # Two sums, from the largest term down. What each rounds away is recovered exactly.
    cdef vec whole = k * splat(LN2_HIGH)
    cdef vec large_terms = whole + (z + z)
    small_terms += (whole - large_terms) + (z + z)
    cdef vec high = large_terms + small_terms
    low[0] = (large_terms - high) + small_terms
    return high


cdef inline vec unsigned_power(vec x, vec y) noexcept nogil:
    """exp(y log x) for x >= 0. exp magnifies the error of y log x up to 745 times."""
    cdef vec zero = splat(0), infinity = splat(libm.INFINITY), log_low, error
    cdef vec log_high = log_in_two_parts(x, &log_low)
    log_high = if_equal(x, zero, -infinity, if_less(x, infinity, log_high, x))
    cdef vec exponent = exact_product(y, log_high, &error)
    # Far out of exp's range, the low part may be large or NaN.
    return exp_of_sum(exponent, if_less(vabs(exponent), splat(1000), error + y * log_low, zero))


cdef vec vpow(vec x, vec y) noexcept nogil:
    cdef vec zero = splat(0), one = splat(1), half, signed_value, fractional
    # All larger powers give the same as these, and `exact_product` would overflow on them.
    y = at_most(at_least(y, splat(-1e100)), splat(1e100))
    cdef vec value = unsigned_power(vabs(x), y)

    if any_less(times_sign(one, x), zero):
        # An odd power keeps the sign. A finite, negative base has no fractional powers.
        half = y * splat(0.5)
        signed_value = if_equal(vrint(half), half, value, times_sign(value, x))
        fractional = if_less(x, zero, splat(libm.NAN), value)
        fractional = if_equal(x, splat(-libm.INFINITY), value, fractional)
        value = if_equal(vrint(y), y, signed_value, fractional)
    return if_equal(y, zero, one, if_equal(x, one, one, value))
