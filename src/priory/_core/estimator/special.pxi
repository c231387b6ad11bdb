# Special functions that the families are made of. Needs simd.pxd and libc.math.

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


cdef double normal_log_survival(double z, double* hazard) noexcept nogil:
    """Return log P(Z > z), and set `hazard` to the density over that probability."""
    cdef double survival, s
    if z > 30:  # erfc is about to underflow, and the asymptotic series is exact
        s = 1 / (z * z)
        hazard[0] = z * (1 + s * (1 + s * (-2 + s * (10 - 74 * s))))
        return -0.5 * z * z - LOG_ROOT_2PI - log(hazard[0])
    survival = 0.5 * erfc(M_SQRT1_2 * z)
    hazard[0] = exp(-0.5 * z * z - LOG_ROOT_2PI) / survival
    return log(survival)


cdef double student_log_survival(double z, int df, double* hazard) noexcept nogil:
    """The same for Student's t with an even df.

    With x = z / sqrt(df + z^2) and u = 1 - x^2, the series 1 + u / 2 + 3 u^2 / 8 + ... adds up to
    1 / |x|. The survival is (1 - x * its first df / 2 terms) / 2, and so for positive z it is also
    x / 2 times the other terms, which keeps the digits of a far tail.
    """
    cdef double root = 1 / sqrt(df + z * z)
    cdef double x = z * root, u = df * root * root
    cdef double coefficient = 1, power = 1, series = 0, term = 1, survival
    cdef int k
    for k in range(1, df // 2 + 1):
        series += coefficient * power
        coefficient *= (k - 0.5) / k
        power *= u
    survival = 0.5 - 0.5 * x * series
    if not survival < 1e-4:
        hazard[0] = 0.5 * df * coefficient * power * root / survival
        return log(survival)
    series, k = 0, df // 2
    while term > 1e-16:
        series += term
        k += 1
        term *= u * (k - 0.5) / k
    hazard[0] = df * root / (x * series)
    return log(0.5 * x * series * coefficient) + df // 2 * log(u)
