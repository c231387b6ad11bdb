# Rounding to integers, and remainders.
#
# Needs bits.pxi.

from libc cimport math as libm

from priory._core.simd cimport if_less, splat, times_sign, vabs, vec


cdef inline vec vrint(vec x) noexcept nogil:
    return nearest_integer(x)


cdef inline vec vfloor(vec x) noexcept nogil:
    cdef vec nearest = nearest_integer(x)
    return if_less(x, nearest, nearest - splat(1), nearest)


cdef vec vremainder(vec x, vec y) noexcept nogil:
    """x - floor(x / y) y, with the sign of y. C's fmod is exact, but has the sign of x."""
    cdef vec zero = splat(0), rest = each_lane_pair(libm.fmod, x, y)
    rest = if_less(times_sign(rest, y), zero, rest + y, rest)
    return times_sign(vabs(rest), y)
