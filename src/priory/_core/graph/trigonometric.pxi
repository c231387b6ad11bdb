# The trigonometric functions and their inverses.
#
# Needs bits.pxi.

from libc cimport math as libm

from priory._core.simd cimport if_less, splat, times_sign, vabs, vec

cdef enum:
    # Up to here an angle has fewer than 2^23 quarter turns, as `reduce_angle` needs.
    LARGEST_REDUCED_ANGLE = 10000000


cdef inline vec reduce_angle(vec x, vec* shifted) noexcept nogil:
    """Return the r in x = k pi / 2 + r, |r| <= pi / 4, and set `shifted` to k + INTEGER_SHIFT."""
    shifted[0] = x * splat(libm.M_2_PI) + splat(INTEGER_SHIFT)
    cdef vec k = shifted[0] - splat(INTEGER_SHIFT)
    # pi / 2 in four parts. The first three have 30 bits, so their products with k are exact.
    return (
        x - k * splat(1.5707963276654482) - k * splat(-8.705515692000731e-10)
        - k * splat(-3.503434396954818e-19) - k * splat(-1.1351118607522202e-28)
    )


cdef inline vec reduced_sin(vec r) noexcept nogil:
    cdef vec s = r * r
    # Fit of (sin(r) - r) / r^3 for s = r^2 in [0, 0.617], error 1e-16.
    return r + r * s * polynomial(
        s,
        -0.16666666666666666, 0.008333333333330946, -0.000198412698367542, 2.7557316100283695e-06,
        -2.5051131372218632e-08, 1.5918095236696272e-10
    )


cdef inline vec reduced_cos(vec r) noexcept nogil:
    cdef vec s = r * r
    # Fit of (cos(r) - 1) / r^2 for s = r^2 in [0, 0.617], error 4e-19.
    return splat(1) + s * polynomial(
        s,
        -0.5, 0.04166666666666664, -0.0013888888888880764, 2.4801587293685802e-05,
        -2.755731556368349e-07, 2.0875886316733245e-09, -1.1367973821512816e-11
    )


cdef inline vec turned_sin(vec r, vec shifted) noexcept nogil:
    """sin(k pi / 2 + r), for the integer k in `shifted`."""
    return negate_if_second_bit(shifted, if_odd(shifted, reduced_cos(r), reduced_sin(r)))


cdef inline vec mend_huge_angles(
    vec value, double (*function)(double) noexcept nogil, vec x
) noexcept nogil:
    """`value`, but the C library's function(x) where x is too large for `reduce_angle`."""
    cdef vec largest = splat(LARGEST_REDUCED_ANGLE)
    if any_less(largest, vabs(x)):
        return if_less(largest, vabs(x), each_lane(function, x), value)
    return value


cdef vec vsin(vec x) noexcept nogil:
    cdef vec shifted
    cdef vec r = reduce_angle(vabs(x), &shifted)
    return mend_huge_angles(times_sign(turned_sin(r, shifted), x), libm.sin, x)


cdef vec vcos(vec x) noexcept nogil:
    cdef vec shifted
    cdef vec r = reduce_angle(x, &shifted)
    return mend_huge_angles(turned_sin(r, shifted + splat(1)), libm.cos, x)


cdef vec vtan(vec x) noexcept nogil:
    cdef vec shifted
    cdef vec r = reduce_angle(vabs(x), &shifted)
    cdef vec sine = reduced_sin(r), cosine = reduced_cos(r)
    cdef vec value = if_odd(shifted, -cosine, sine) / if_odd(shifted, sine, cosine)
    return mend_huge_angles(times_sign(value, x), libm.tan, x)


cdef vec varctan(vec x) noexcept nogil:
    return each_lane(libm.atan, x)


cdef vec varctan2(vec y, vec x) noexcept nogil:
    return each_lane_pair(libm.atan2, y, x)


cdef vec varcsin(vec x) noexcept nogil:
    return each_lane(libm.asin, x)


cdef vec varccos(vec x) noexcept nogil:
    return each_lane(libm.acos, x)
