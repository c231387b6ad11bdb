# The probability beyond a point, for censored rows.

from libc.math cimport M_SQRT1_2, erfc, exp, log, sqrt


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
    if not survival < 1e-4:  # the subtraction has lost at most four digits
        hazard[0] = 0.5 * df * coefficient * power * root / survival
        return log(survival)
    series, k = 0, df // 2
    while term > 1e-16:  # the series starts at 1, so a smaller term is lost in rounding
        series += term
        k += 1
        term *= u * (k - 0.5) / k
    hazard[0] = df * root / (x * series)
    return log(0.5 * x * series * coefficient) + df // 2 * log(u)
