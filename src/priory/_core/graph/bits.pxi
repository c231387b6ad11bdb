# What bits.h adds to simd.pxd: steps on the bits of floats, for the special functions.

from priory._core.simd cimport vec

cdef extern from "bits.h" nogil:
    const double INTEGER_SHIFT
    const double LOG2_E
    const double LN2_HIGH
    const double LN2_LOW
    const bint HAS_TABLES

    vec polynomial(vec x, ...)
    bint any_less(vec a, vec b)
    vec if_odd(vec shifted, vec yes, vec no)
    vec negate_if_second_bit(vec shifted, vec x)
    vec power_of_two(vec shifted)
    vec split_mantissa(vec x, vec* k)
    vec exact_product(vec a, vec b, vec* error)
    vec square_root(vec x)
    vec nearest_integer(vec x)
    vec each_lane(double (*function)(double) noexcept nogil, vec x)
    vec each_lane_pair(double (*function)(double, double) noexcept nogil, vec x, vec y)
    vec look_up(vec shifted, ...)
    vec scale_by_floor(vec x, vec k)
    vec exponent_of(vec x)
    vec mantissa_of(vec x)
