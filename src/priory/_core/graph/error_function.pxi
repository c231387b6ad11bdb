# The error functions, and the normal distribution function and its inverse. Every tail is a product
# of two factors that are each accurate to their last digits: erfc(x) = exp(-x^2) erfcx(x).
#
# Needs bits.pxi, exponential.pxi, logarithm.pxi and power.pxi.

from libc cimport math as libm

from priory._core.simd cimport at_least, at_most, if_equal, if_less, splat, times_sign, vabs, vec


cdef vec positive_erfcx(vec x) noexcept nogil:
    """exp(x^2) erfc(x) for x >= 0."""
    cdef vec inverse = splat(1) / (x + splat(4))
    # Fit of (x + 4) erfcx(x) for t = (x - 4) / (x + 4) in [-1, 1], error 3e-17.
    cdef vec t = splat(1) - splat(8) * inverse
    cdef vec value = inverse * polynomial(
        t,
        1.095995661000491, -0.976548729080882, 0.7732087022652305, -0.5408538313132359,
        0.33085158787832425, -0.1740109372398951, 0.0763815149035804, -0.02637005334114636,
        0.006112055709425008, -0.0002809588561761663, -0.00045505297648525974,
        0.0001768127558246703, -3.634189815734297e-06, -1.8860623869611058e-05,
        4.692357838082307e-06, 1.423490191441101e-06, -8.436204025935691e-07,
        -7.434152285505024e-08, 1.2250562055092748e-07, -3.182121907694927e-10,
        -1.5265540766876378e-08, 7.222424596989434e-10, 1.2056126062974666e-09,
        -7.944018485510838e-11
    )
    return if_equal(x, splat(0), splat(1), value)


cdef inline vec exp_of_square(vec x, double factor) noexcept nogil:
    """exp(factor x^2) for a factor of 1, -1 or -1/2, without the error of rounding the square."""
    cdef vec error, size = at_most(vabs(x), splat(40))  # beyond which it is 0 or infinite
    cdef vec exponent = exact_product(splat(factor) * size, size, &error)
    return exp_of_sum(exponent, error)


cdef vec verfc(vec x) noexcept nogil:
    cdef vec tail = exp_of_square(x, -1) * positive_erfcx(vabs(x))
    return if_less(x, splat(0), splat(2) - tail, tail)


cdef vec verfcx(vec x) noexcept nogil:
    cdef vec value = positive_erfcx(vabs(x))
    if any_less(x, splat(0)):
        return if_less(x, splat(0), splat(2) * exp_of_square(x, 1) - value, value)
    return value


cdef vec verf(vec x) noexcept nogil:
    cdef vec one = splat(1), size = at_most(vabs(x), splat(6))  # beyond which erf rounds to 1
    # Fit of erf(x) / x for x^2 in [0, 1], error 8e-18.
    cdef vec value = size * polynomial(
        size * size,
        1.1283791670955126, -0.37612638903183543, 0.11283791670945006, -0.02686617064323777,
        0.0052239776071164225, -0.0008548325975389692, 0.00012055294904839707,
        -1.492473690741966e-05, 1.6447424703317362e-06, -1.6208483801871705e-07,
        1.3720064546777686e-08, -7.795898827002142e-10
    )
    if any_less(one, size):
        value = if_less(one, size, one - verfc(size), value)
    return times_sign(value, x)


cdef inline vec scaled_normal_tail(vec x) noexcept nogil:
    """exp(x^2 / 2) ndtr(-|x|)."""
    return splat(0.5) * positive_erfcx(vabs(x) * splat(libm.M_SQRT1_2))


cdef vec vndtr(vec x) noexcept nogil:
    cdef vec tail = exp_of_square(x, -0.5) * scaled_normal_tail(x)
    return if_less(x, splat(0), tail, splat(1) - tail)


cdef vec vlog_ndtr(vec x) noexcept nogil:
    """log(scaled tail) - x^2 / 2 below 0, and log1p(-tail) above. The two share one logarithm."""
    cdef vec zero = splat(0), scaled_tail = scaled_normal_tail(x)
    cdef vec tail = exp_of_square(at_least(x, zero), -0.5) * scaled_tail
    return (
        full_log(if_less(x, zero, scaled_tail, splat(1) - tail))
        + if_less(x, zero, splat(-0.5) * x * x, log1p_correction(-tail))
    )


cdef vec vndtri(vec p) noexcept nogil:
    cdef vec centred = p - splat(0.5)
    # Fit of ndtri(1/2 + q) / q for q^2 in [0, 1/16], error 4e-18.
    cdef vec middle = centred * polynomial(
        centred * centred,
        2.5066282746310007, 2.6249349909537885, 5.7725335385579015, 15.667608985213157,
        47.03578283283503, 149.83038498881936, 496.22559458002127, 1692.509965043831,
        5773.200518288449, 23425.031726858444, 25049.35683993618, 871360.5879241334,
        -3609931.01268876, 21475706.505049013
    )

    cdef vec tail = if_less(centred, splat(0), p, splat(1) - p)
    cdef vec t = vsqrt(splat(-2) * full_log(tail))
    # Fit of -ndtri(exp(-t^2 / 2)) / t for log(t / 8) in [-1.57, 1.58], error 2e-17. That covers
    # tails from 1/4 to the smallest double.
    cdef vec outer = t * polynomial(
        full_log(t * splat(1.0 / 8)),
        0.9525249781569032, 0.08009863750060839, -0.06566542448381954, 0.03455332635763511,
        -0.012939866645546153, 0.0035883870739057827, -0.0007315218701538614,
        0.00010092962812310673, -6.870268749979012e-06, 2.361326822277135e-07,
        -5.189777623738772e-07, 2.7271037978277063e-07, -4.033876565840897e-08,
        -1.914926487602142e-08, 1.1225906298366814e-08, -1.0018717001027072e-09,
        -1.2886249635464748e-09, 5.748526626315335e-10, 2.09580230213172e-11,
        -1.0069227632767554e-10, 2.2411919020935324e-11, 1.0859881772576345e-11,
        -4.789035957976393e-12, -7.146564300837846e-13, 5.028181271401501e-13,
        2.206896074437953e-14, -2.3503949727050438e-14
    )
    outer = if_equal(tail, splat(0), t, outer)
    return if_less(splat(0.25), tail, middle, times_sign(outer, centred))
