# exp and expm1.
#
# Needs bits.pxi.

from priory._core.simd cimport at_least, at_most, if_less, splat, vabs, vec

cdef enum:
    NEAR_EXP_LIMITS = 700  # up to here, exp(x) and exp(-x) are normal numbers with room to spare


cdef inline vec reduced_expm1(vec r) noexcept nogil:
    """exp(r) - 1 for |r| <= log(2) / 2."""
    # Fit of (exp(r) - 1 - r) / r^2 on [-0.347, 0.347], error 2e-16.
    return r + r * r * polynomial(
        r,
        0.5000000000000001, 0.16666666666666669, 0.04166666666662374, 0.008333333333330032,
        0.0013888888917406447, 0.00019841269863201828, 2.4801520996825697e-05,
        2.7557268229963227e-06, 2.76202305675069e-07, 2.5100494788905042e-08
    )


cdef inline vec minus_log_twos(vec x, vec k) noexcept nogil:
    """x - k log(2). The first product is exact, so that the cancellation loses nothing."""
    return x - k * splat(LN2_HIGH) - k * splat(LN2_LOW)


cdef inline vec exp_by_table(vec x, vec low) noexcept nogil:
    """exp(x + low) = 2^k exp(r), where k is a multiple of 1/16 and |r| <= log(2) / 32."""
    cdef vec shift = splat(INTEGER_SHIFT / 16)
    cdef vec shifted = x * splat(LOG2_E) + shift
    cdef vec k = shifted - shift
    cdef vec r = minus_log_twos(x, k) + low
    # 2^(j / 16) for j from 0 to 15.
    cdef vec root = look_up(
        shifted,
        1.0, 1.0442737824274138, 1.0905077326652577, 1.1387886347566916, 1.189207115002721,
        1.241857812073484, 1.2968395546510096, 1.3542555469368927, 1.4142135623730951,
        1.4768261459394993, 1.5422108254079407, 1.6104903319492543, 1.681792830507429,
        1.7562521603732995, 1.8340080864093424, 1.9152065613971474
    )
    # Fit of (exp(r) - 1) / r on [-0.0217, 0.0217], error 7e-16.
    cdef vec slope = polynomial(
        r,
        1.0000000000000007, 0.5000000000000001, 0.16666666664191895, 0.04166666666357321,
        0.008333473480197817, 0.0013889064072211705
    )
    return scale_by_floor(root + root * r * slope, k)


cdef inline vec exp_by_series(vec x, vec low, bint near_limits) noexcept nogil:
    """exp(x + low) = 2^k exp(r), where k is an integer and |r| <= log(2) / 2."""
    cdef vec shift = splat(INTEGER_SHIFT)
    cdef vec shifted = x * splat(LOG2_E) + shift
    cdef vec k = shifted - shift
    cdef vec mantissa = splat(1) + reduced_expm1(minus_log_twos(x, k) + low)
    if not near_limits:
        return mantissa * power_of_two(shifted)
    # 2^k itself may be out of range, so it is applied in two halves.
    cdef vec half = k * splat(0.5) + shift
    return mantissa * power_of_two(half) * power_of_two(shifted - half + shift)


cdef inline vec exp_of_sum(vec x, vec low) noexcept nogil:
    """exp(x + low), where `low` holds the digits that x had no room for."""
    if not any_less(splat(NEAR_EXP_LIMITS), vabs(x)):
        return exp_by_table(x, low) if HAS_TABLES else exp_by_series(x, low, False)

    # exp rounds to 0 below -746 and overflows above 710. CPUs are slow to underflow, so the lanes
    # that would round to 0 do not get that far.
    cdef vec lowest = splat(-746), zero = splat(0)
    cdef vec bounded = if_less(x, lowest, zero, at_most(x, splat(710)))
    cdef vec value = exp_by_table(bounded, low) if HAS_TABLES else exp_by_series(bounded, low, True)
    return if_less(x, lowest, zero, value)


cdef inline vec full_exp(vec x) noexcept nogil:
    return exp_of_sum(x, splat(-0.0))  # the compiler drops a sum with -0, but not one with +0


cdef vec vexpm1(vec x) noexcept nogil:
    """2^k (exp(r) - 1) + (2^k - 1), worked out at half the size because 2^k may overflow."""
    cdef vec bounded = at_most(at_least(x, splat(-40)), splat(710))
    cdef vec shifted = bounded * splat(LOG2_E) + splat(INTEGER_SHIFT)
    cdef vec r = minus_log_twos(bounded, shifted - splat(INTEGER_SHIFT))
    cdef vec half_power = power_of_two(shifted - splat(1))
    cdef vec half = half_power * reduced_expm1(r) + (half_power - splat(0.5))
    return if_less(vabs(x), splat(1e-17), x, half + half)
