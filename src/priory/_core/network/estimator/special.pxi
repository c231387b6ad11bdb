# Special functions that the families are made of.

from priory._core.simd cimport (
    at_least, at_most, bounded_exp, if_less, positive_log, real, splat, vabs, vec,
)

cdef extern from *:
    """
    #define LOG_ROOT_2PI 0.9189385332046727
    #define STIRLING_SHIFT (REAL_BITS == 64 ? 10 : 3)
    """
    const double LOG_ROOT_2PI
    enum:
        STIRLING_SHIFT  # from here on, Stirling's series is as exact as a `real`


cdef inline vec clamped_exp(vec x) noexcept nogil:
    """exp(x), held where its square and its inverse are normal numbers in float32."""
    return bounded_exp(at_most(at_least(x, splat(-40)), splat(40)))


cdef inline vec bounded_scale(
    vec output, real floor, real inverse_ceiling, vec* slope
) noexcept nogil:
    """Return about exp(output), held between a floor and a ceiling, and set its derivative."""
    cdef vec inverse = clamped_exp(-output)
    cdef vec excess = splat(1) / (inverse + splat(inverse_ceiling))
    slope[0] = inverse * excess * excess
    return splat(floor) + excess


cdef inline vec half_exp(vec x) noexcept nogil:
    """Return h = exp(x) / 2, for x held within 12. Then sinh and cosh are h -+ 1 / (4 h)."""
    return splat(0.5) * bounded_exp(at_most(at_least(x, splat(-12)), splat(12)))


cdef inline vec sigmoid(vec x) noexcept nogil:
    cdef vec small = bounded_exp(-vabs(x))
    return if_less(x, splat(0), small, splat(1)) / (splat(1) + small)


cdef inline vec log_sigmoid(vec x) noexcept nogil:
    return at_most(x, splat(0)) - positive_log(splat(1) + bounded_exp(-vabs(x)))


cdef inline vec log_ratio(vec top, vec bottom, vec difference) noexcept nogil:
    """log(top / bottom). Near 0, the exact top - bottom restores the digits that the ratio lost."""
    cdef vec inverse = splat(1) / bottom
    cdef vec ratio = top / bottom, excess = difference * inverse
    cdef vec lost = (excess - (ratio - splat(1))) * (splat(2) - ratio)
    return positive_log(ratio) + if_less(vabs(excess), splat(0.25), lost, splat(0))


cdef inline vec stirling_error(vec x, vec* slope) noexcept nogil:
    """Return log gamma(x) - (x - 1/2) log x + x - log(2 pi) / 2, and set its derivative.

    The series is taken at x + STIRLING_SHIFT, and gamma(x + 1) = x gamma(x) brings it back.
    """
    cdef vec one = splat(1), shift = splat(STIRLING_SHIFT), inverse = one / x
    cdef vec product = one, product_slope = splat(0), factor
    cdef int i
    for i in range(1, STIRLING_SHIFT):  # the product of 1 + i / x, and its derivative by 1 / x
        factor = one + splat(i) * inverse
        product_slope = product_slope * factor + product * splat(i)
        product *= factor
    cdef vec stretch = log_ratio(x + shift, x, shift), u = one / (x + shift)
    cdef vec s = u * u
    slope[0] = (
        s * (splat(-1.0 / 12) + s * (splat(1.0 / 120) + s * (
            splat(-1.0 / 252) + s * (splat(1.0 / 240) - s * splat(1.0 / 132))
        )))
        + stretch - (shift * inverse - splat(0.5) * shift * inverse * u)
        + inverse * inverse * product_slope / product
    )
    return (
        u * (splat(1.0 / 12) + s * (splat(-1.0 / 360) + s * (
            splat(1.0 / 1260) + s * (splat(-1.0 / 1680) + s * splat(1.0 / 1188))
        )))
        + (x + shift - splat(0.5)) * stretch - shift - positive_log(product)
    )
