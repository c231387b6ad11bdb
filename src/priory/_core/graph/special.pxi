# The special functions of the graph kernel, on float64 vectors. They agree with NumPy and SciPy at
# NaN, infinities, zeros and poles, and are within a few units in the last place elsewhere.
#
# A lane's result never depends on the other lanes: `any_less` only skips work that no lane would
# keep. Spare lanes often hold 0, so 0 is never on a slow path.
#
# A "fit" is the polynomial that interpolates a function at the Chebyshev nodes of an interval,
# worked out to 60 digits. Its error is the largest relative one, before the coefficients are
# rounded.

from libc cimport math as libm

from priory._core.simd cimport (
    at_least, at_most, if_equal, if_less, positive_log, splat, times_sign, vabs, vec, vlog
)


cdef extern from "graph/bits.h" nogil:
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


include "rounding.pxi"
include "exponential.pxi"
include "logarithm.pxi"
include "power.pxi"
include "trigonometric.pxi"
include "hyperbolic.pxi"
include "error_function.pxi"
include "gamma.pxi"
