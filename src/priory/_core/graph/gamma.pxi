# log |gamma| and its first two derivatives. Each is a fit in 1 / x^2 for large x. The recurrence
# gamma(x + 1) = x gamma(x) serves small x, and the reflection gamma(x) gamma(1 - x) = pi / sin(pi
# x) negative x.
#
# Needs bits.pxi, logarithm.pxi, rounding.pxi and trigonometric.pxi.

from libc cimport math as libm

from priory._core.simd cimport at_least, if_equal, if_less, splat, vabs, vec

cdef enum:
    LARGE_GAMMA_ARGUMENT = 8  # where the fits in 1 / x^2 start


cdef inline vec angle_from_integer(vec x) noexcept nogil:
    """pi x, less the nearest multiple of pi. The subtraction comes first, and so is exact."""
    return splat(libm.M_PI) * (x - vrint(x))


cdef inline vec stirling_gammaln(vec x, vec log_x) noexcept nogil:
    cdef vec inverse = splat(1) / x
    # Fit of x (log gamma(x) - (x - 1/2) log x + x - log(2 pi) / 2) for 1 / x^2 in [0, 1/64],
    # error 4e-16.
    cdef vec correction = inverse * polynomial(
        inverse * inverse,
        0.0833333333333333, -0.002777777777606244, 0.0007936506649488252, -0.0005952025951802712,
        0.0008372834512071336, -0.0016526004455595122
    )
    cdef vec constant = splat(0.4189385332046727)  # (log(2 pi) - 1) / 2
    return (x - splat(0.5)) * (log_x - splat(1)) + (constant + correction)


cdef vec unreflected_gammaln(vec x) noexcept nogil:
    """log |gamma(x)| for x >= -1/2. The two ranges share one logarithm."""
    cdef vec one = splat(1), large = splat(LARGE_GAMMA_ARGUMENT)
    if not any_less(x, large):
        return stirling_gammaln(x, full_log(x))

    # With x = n + f, gamma(x) is gamma(2 + f) times (x - 1) ... (2 + f) for n > 2, over x for
    # n = 1, and over x (x + 1) for n = 0. So the zeros at 1 and 2 are exact.
    cdef vec n = vrint(x)
    cdef vec f = x - n
    cdef vec product = if_less(n, one, vabs(x * (x + one)), if_equal(n, one, x, one))
    cdef int i
    for i in range(2, LARGE_GAMMA_ARGUMENT):
        product *= if_less(splat(i), n, f + splat(i), one)
    cdef vec logarithm = full_log(if_less(x, large, product, x))

    # Fit of log gamma(2 + f) / f on [-1/2, 1/2], error 2e-17.
    cdef vec value = if_less(one, n, logarithm, -logarithm) + f * polynomial(
        f,
        0.42278433509846713, 0.3224670334241132, -0.06735230105319563, 0.02058080842778338,
        -0.007385551028935545, 0.002890510330865901, -0.0011927539009983087, 0.0005096695196526673,
        -0.00022315497746292723, 9.945761692157133e-05, -4.4923727564247656e-05,
        2.050601970174762e-05, -9.45628851510172e-06, 4.3828545383846665e-06,
        -1.9743106888421067e-06, 9.242852225162277e-07, -5.811277768921246e-07,
        2.7475390051909663e-07
    )
    return if_less(x, large, value, stirling_gammaln(at_least(x, large), logarithm))


cdef vec vgammaln(vec x) noexcept nogil:
    cdef vec lowest = splat(-0.5)
    cdef vec value = unreflected_gammaln(if_less(x, lowest, splat(1) - x, x))
    if not any_less(x, lowest):
        return value
    cdef vec sine = vabs(vsin(angle_from_integer(x)))
    cdef vec reflected = full_log(splat(libm.M_PI) / sine) - value
    reflected = if_equal(sine, splat(0), splat(libm.INFINITY), reflected)
    reflected = if_equal(x, splat(-libm.INFINITY), x, reflected)  # as SciPy has it
    return if_less(x, lowest, reflected, value)


cdef inline vec eight_reciprocals(vec x) noexcept nogil:
    """1 / x + ... + 1 / (x + 7), with one division.

    Paired from the ends, the terms are (2 x + 7) / (w + c), for w = x (x + 7) and c = 0, 6, 10, 12.
    """
    cdef vec w = x * (x + splat(7))
    cdef vec first = w * (w + splat(6)), second = (w + splat(10)) * (w + splat(12))
    cdef vec top = (w + splat(3)) * second + (w + splat(11)) * first
    return (splat(4) * x + splat(14)) * top / (first * second)


cdef vec vdigamma(vec x) noexcept nogil:
    cdef vec zero = splat(0), large = splat(LARGE_GAMMA_ARGUMENT), reflected
    cdef vec positive = if_less(x, zero, splat(1) - x, x)
    cdef vec raised = if_less(positive, large, positive + large, positive)
    cdef vec inverse = splat(1) / raised
    cdef vec s = inverse * inverse
    # Fit of x^2 (log x - 1 / (2 x) - digamma(x)) for s = 1 / x^2 in [0, 1/64], error 6e-15.
    cdef vec series = polynomial(
        s,
        0.08333333333333287, -0.008333333331168558, 0.003968252342841619, -0.004166217650696842,
        0.007519088230747095, -0.017711160415846534
    )
    cdef vec steps = if_less(positive, large, eight_reciprocals(positive), zero)
    cdef vec value = (full_log(raised) - steps) - (splat(0.5) * inverse + s * series)

    if any_less(x, zero):
        reflected = value - splat(libm.M_PI) / vtan(angle_from_integer(x))
        value = if_less(x, zero, if_equal(x, vrint(x), splat(libm.NAN), reflected), value)
    return value


cdef vec vtrigamma(vec x) noexcept nogil:
    cdef vec zero = splat(0), one = splat(1), cosecant, reflected
    cdef vec positive = if_less(x, zero, one - x, x)
    cdef vec inverse = one / (positive + splat(LARGE_GAMMA_ARGUMENT))
    cdef vec s = inverse * inverse
    # Fit of x^3 (trigamma(x) - 1 / x - 1 / (2 x^2)) for s = 1 / x^2 in [0, 1/64], error 8e-16.
    cdef vec series = polynomial(
        s,
        0.16666666666666655, -0.03333333333249287, 0.023809522943893217, -0.03333299706371194,
        0.07569481310235808, -0.24699740954161503, 0.8586880107331692
    )
    cdef vec value = inverse + s * (splat(0.5) + inverse * series)
    cdef int i
    for i in range(LARGE_GAMMA_ARGUMENT - 1, -1, -1):  # the smallest terms first
        inverse = one / (positive + splat(i))
        value += inverse * inverse

    if any_less(x, zero):
        cosecant = splat(libm.M_PI) / vsin(angle_from_integer(x))
        reflected = if_equal(x, vrint(x), splat(libm.INFINITY), cosecant * cosecant - value)
        value = if_less(x, zero, reflected, value)
    return value
