# The elementwise operations of graph.pyx. Each gives its value and its derivatives by its operands.
# priory/_models/operations.py has the NumPy twin of each, under the same name.

cpdef enum Operation:
    # On whole vectors.
    ADD, SUBTRACT, MULTIPLY, DIVIDE, TIMES, LESS, LESS_EQUAL, EQUAL, MAXIMUM, WHERE
    ABSOLUTE, SQUARE, EXP, LOG, TANH, SIGMOID, SOFTPLUS
    # One number at a time.
    POWER, SQRT, LOG1P, EXPM1, SIN, COS, ARCTAN, ARCSIN, FLOOR, ERF, ERFC, LOG_NDTR, GAMMALN
    # Terms of the log density, which are summed at once.
    TERM, NORMAL_TERM, LOGIT_TERM, POISSON_TERM, REQUIRE
    # Moves.
    GATHER, CLEAR, SCATTER, PAD, MATVEC

cdef struct Sloped:
    vec value, by_a, by_b, by_c

cdef struct Scalar:
    double value, by_a, by_b


cdef inline Sloped softplus(vec a) noexcept nogil:
    cdef vec one = splat(1), odds = bounded_exp(-vabs(a)), total = one + odds, share = one / total
    # The last part restores the digits that rounding took from 1 + odds.
    cdef vec value = at_least(a, splat(0)) + positive_log(total) + (odds - (total - one)) * share
    return Sloped(value, if_less(a, splat(0), odds, one) * share, one, one)


cdef inline Sloped on_vectors(Operation operation, vec a, vec b, vec c) noexcept nogil:
    cdef vec zero = splat(0), one = splat(1), v, w
    cdef Sloped soft
    if operation == ADD:
        return Sloped(a + b, one, one, zero)
    if operation == SUBTRACT:
        return Sloped(a - b, one, -one, zero)
    if operation == MULTIPLY:
        return Sloped(a * b, b, a, zero)
    if operation == DIVIDE:
        v = a / b
        return Sloped(v, one / b, -v / b, zero)
    if operation == TIMES:  # a product in which 0 beats infinity
        return Sloped(if_equal(a, zero, zero, a * b), b, a, zero)
    if operation == LESS:
        return Sloped(if_less(a, b, one, zero), zero, zero, zero)
    if operation == LESS_EQUAL:
        return Sloped(if_less(a, b, one, if_equal(a, b, one, zero)), zero, zero, zero)
    if operation == EQUAL:
        return Sloped(if_equal(a, b, one, zero), zero, zero, zero)
    if operation == MAXIMUM:
        w = if_less(a, b, zero, one)
        return Sloped(if_equal(b, b, at_least(a, b), b), w, one - w, zero)
    if operation == WHERE:
        w = if_equal(a, zero, zero, one)
        return Sloped(if_equal(a, zero, c, b), zero, w, one - w)
    if operation == ABSOLUTE:
        return Sloped(vabs(a), if_less(a, zero, -one, if_less(zero, a, one, zero)), zero, zero)
    if operation == SQUARE:
        return Sloped(a * a, a + a, zero, zero)
    if operation == EXP:
        v = vexp(a)
        return Sloped(v, v, zero, zero)
    if operation == LOG:
        return Sloped(vlog(a), one / a, zero, zero)
    if operation == TANH:
        v = vtanh(a)
        return Sloped(v, one - v * v, zero, zero)
    if operation == SIGMOID:
        w = bounded_exp(-vabs(a))
        v = one / (one + w)
        return Sloped(if_less(a, zero, w, one) * v, w * v * v, zero, zero)
    if operation == SOFTPLUS:
        return softplus(a)
    if operation == NORMAL_TERM:  # of a, about b, with c one over the scale
        v = (a - b) * c
        return Sloped(splat(-0.5) * v * v, -v * c, v * c, -v * (a - b))
    if operation == LOGIT_TERM:  # a successes in b trials, with logit c
        soft = softplus(c)
        return Sloped(a * c - b * soft.value, c, -soft.value, a - b * soft.by_a)
    if operation == POISSON_TERM:  # a events, with log rate b
        v = vexp(b)
        return Sloped(a * b - v, b, a - v, zero)
    if operation == REQUIRE:  # that a is true
        return Sloped(if_equal(a, zero, splat(-INFINITY), zero), zero, zero, zero)
    return Sloped(a, one, zero, zero)


cdef double digamma(double x) noexcept nogil:
    if x <= 0:
        return digamma(1 - x) - M_PI / tan(M_PI * x)
    cdef double total = 0
    while x < 10:
        total -= 1 / x
        x += 1
    cdef double s = 1 / (x * x)
    cdef double series = 1 / 12.0 - s * (1 / 120.0 - s * (1 / 252.0 - s * (1 / 240.0 - s / 132)))
    return total + log(x) - 0.5 / x - s * series


cdef Scalar log_normal_cdf(double z) noexcept nogil:
    cdef double log_density = -0.5 * z * z - 0.9189385332046727, s = 1 / (z * z), value, series
    if z < -30:  # erfc would underflow
        series = 1 - s * (1 - 3 * s * (1 - 5 * s * (1 - 7 * s * (1 - 9 * s))))
        return Scalar(log_density + log(series / -z), -z / series, 0)
    value = log(0.5 * erfc(-M_SQRT1_2 * z)) if z < 0 else log1p(-0.5 * erfc(M_SQRT1_2 * z))
    return Scalar(value, exp(log_density - value), 0)


cdef Scalar on_scalars(Operation operation, double a, double b) noexcept nogil:
    cdef double v
    if operation == POWER:
        v = pow(a, b)
        return Scalar(v, b * pow(a, b - 1) if b else 0, v * log(a) if v else 0)
    if operation == SQRT:
        return Scalar(sqrt(a), 0.5 / sqrt(a), 0)
    if operation == LOG1P:
        return Scalar(log1p(a), 1 / (1 + a), 0)
    if operation == EXPM1:
        return Scalar(expm1(a), exp(a), 0)
    if operation == SIN:
        return Scalar(sin(a), cos(a), 0)
    if operation == COS:
        return Scalar(cos(a), -sin(a), 0)
    if operation == ARCTAN:
        return Scalar(atan(a), 1 / (1 + a * a), 0)
    if operation == ARCSIN:
        return Scalar(asin(a), 1 / sqrt(1 - a * a), 0)
    if operation == FLOOR:
        return Scalar(floor(a), 0, 0)
    if operation == ERF:
        return Scalar(erf(a), M_2_SQRTPI * exp(-a * a), 0)
    if operation == ERFC:
        return Scalar(erfc(a), -M_2_SQRTPI * exp(-a * a), 0)
    if operation == LOG_NDTR:
        return log_normal_cdf(a)
    return Scalar(lgamma(a), digamma(a), 0)
