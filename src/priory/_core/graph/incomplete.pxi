# The tails of the gamma and beta distributions, in logs, with derivatives by their shapes. Each
# step of a series or continued fraction is differentiated along with its value, as in Moore (1982),
# "Derivatives of the incomplete gamma integral".
#
# Needs series.pxi.

from libc.math cimport (
    INFINITY, M_LN2, M_PI, NAN, exp, expm1, fabs, fmin, isnan, lgamma, log, log1p, sqrt,
)

cdef struct Tail:
    double log_area
    double slope  # of log_area, by a shape


cdef struct Fraction:  # b0 + a1 / (b1 + a2 / (b2 + ...)), by Lentz's method
    double value, log_slope
    double c, c_slope
    double d, d_slope


cdef inline double nonzero(double x) noexcept nogil:
    return x if x != 0 else 1e-150


cdef inline bint extend(
    Fraction* f, double a, double a_slope, double b, double b_slope
) noexcept nogil:
    """Add a level, and return whether it changed nothing."""
    cdef double d = 1 / nonzero(b + a * f.d)
    f.d_slope = -d * d * (b_slope + a_slope * f.d + a * f.d_slope)
    f.c_slope = b_slope + (a_slope - a * f.c_slope / f.c) / f.c
    f.c, f.d = nonzero(b + a / f.c), d
    cdef double change = f.c * f.d, slope_change = f.c_slope / f.c + f.d_slope / f.d
    f.value *= change
    f.log_slope += slope_change
    cdef double slope_size = fabs(f.log_slope) + fabs(f.c_slope / f.c)
    return fabs(change - 1) <= 2 * EPSILON and fabs(slope_change) <= 64 * EPSILON * slope_size


cdef inline Tail other_tail(Tail tail) noexcept nogil:
    cdef double x = tail.log_area
    if x > 0:  # by rounding
        x = 0
    cdef double log_rest = log(-expm1(x)) if x > -M_LN2 else log1p(-exp(x))
    return Tail(log_rest, 0 if tail.slope == 0 else -exp(x - log_rest) * tail.slope)


cdef double gamma_log_front(double a, double x) noexcept nogil:
    """log(x^a exp(-x) / gamma(a)), which is also the density of log x."""
    if a < ASYMPTOTIC:
        return a * log(x) - x - lgamma(a)
    cdef double excess = (x - a) / a
    cdef double log_ratio = log1p(excess) if excess > -0.5 else log(x) - log(a)
    return a * (log_ratio - excess) + 0.5 * log(a / (2 * M_PI)) - stirling_error(a)


cdef Tail lower_gamma_series(double a, double x) noexcept nogil:
    """DLMF 8.7.1."""
    cdef double term = 1, rest = 0, term_log_slope = 0, rest_slope = 0, log_front
    cdef int k
    for k in range(1, MOST_TERMS):
        term *= x / (a + k)
        term_log_slope -= 1 / (a + k)
        rest += term
        rest_slope += term * term_log_slope
        if term <= EPSILON * rest * (1 - x / (a + k + 1)):
            if a < ASYMPTOTIC:
                log_front = a * log(x) - x - lgamma(a + 1)
            else:
                log_front = gamma_log_front(a, x) - log(a)
            return Tail(log_front + log1p(rest), log(x) - digamma(a + 1) + rest_slope / (1 + rest))
    return Tail(NAN, NAN)


cdef Tail upper_gamma_fraction(double a, double x) noexcept nogil:
    """Legendre's continued fraction, the even part of DLMF 8.9.2."""
    cdef double first = x + 1 - a
    cdef Fraction f = Fraction(first, -1 / first, first, -1, 0, 0)
    cdef int k
    for k in range(1, MOST_TERMS):
        if extend(&f, k * (a - k), k, first + 2 * k, -1):
            return Tail(gamma_log_front(a, x) - log(f.value), log(x) - digamma(a) - f.log_slope)
    return Tail(NAN, NAN)


cdef Tail gamma_tail(double a, double x, bint is_upper) noexcept nogil:
    if not (0 <= a < INFINITY and x >= 0) or (a == 0 and x == 0):
        return Tail(NAN, NAN)
    cdef bint found_upper = x > a + 1 or a == 0
    cdef Tail tail
    if x == 0 or x == INFINITY or a == 0:
        tail = Tail(-INFINITY, 0)
    elif found_upper:
        tail = upper_gamma_fraction(a, x)
    else:
        tail = lower_gamma_series(a, x)
    return tail if found_upper == is_upper else other_tail(tail)


cdef inline double log_share(double x, double rest) noexcept nogil:
    """log x, where rest is 1 - x and the smaller of the two is exact."""
    return log(x) if x < 0.5 else log1p(-rest)


cdef double beta_log_front(double a, double b, double x, double rest) noexcept nogil:
    """log(x^a (1 - x)^b / beta(a, b)), which is also the density of logit x."""
    return a * log_share(x, rest) + b * log_share(rest, x) - log_beta(a, b)


cdef Tail lower_beta_fraction(
    double a, double b, double x, double rest, double by_a, double by_b
) noexcept nogil:
    """DLMF 8.17.22. The slope is along the direction (by_a, by_b)."""
    cdef Fraction f = Fraction(1, 0, 1, 0, 0, 0)
    cdef double odd, odd_log_slope, even, even_slope, scale, slope = 0
    cdef bint is_settled
    cdef int m
    for m in range(MOST_TERMS):
        odd = -x * ((a + m) / (a + 2 * m)) * ((a + b + m) / (a + 2 * m + 1))
        odd_log_slope = (by_a + by_b) / (a + b + m)
        odd_log_slope += by_a * (1 / (a + m) - 1 / (a + 2 * m) - 1 / (a + 2 * m + 1))
        is_settled = extend(&f, odd, odd * odd_log_slope, 1, 0)

        scale = x * (m + 1) / ((a + 2 * m + 1) * (a + 2 * m + 2))
        even = scale * (b - m - 1)
        even_slope = scale * by_b - by_a * even * (1 / (a + 2 * m + 1) + 1 / (a + 2 * m + 2))
        if extend(&f, even, even_slope, 1, 0) and is_settled:
            if by_a != 0 or by_b != 0:
                slope = by_a * (log_share(x, rest) - digamma(a + 1))
                slope += by_b * (log_share(rest, x) - digamma(b))
                slope += (by_a + by_b) * digamma(a + b) - f.log_slope
            return Tail(beta_log_front(a, b, x, rest) - log(a * f.value), slope)
    return Tail(NAN, NAN)


cdef Tail beta_tail(
    double a, double b, double x, double rest, double by_a, double by_b
) noexcept nogil:
    """The area below x, where rest is 1 - x."""
    if not (0 < a < INFINITY and 0 < b < INFINITY and x >= 0 and rest >= 0):
        return Tail(NAN, NAN)
    if x == 0 or rest == 0:
        return Tail(-INFINITY if x == 0 else 0, 0)
    if x * (b + 1) < rest * (a + 1):
        return lower_beta_fraction(a, b, x, rest, by_a, by_b)
    return other_tail(lower_beta_fraction(b, a, rest, x, by_b, by_a))


# The log of either tail is concave in log x, or in logit x, so Newton's method converges there.
cdef enum:
    MOST_NEWTON_STEPS = 400
    LONGEST_STEP_UP = 3  # the upper tail of a gamma falls so fast that the way back would be long

cdef double LEAST_LOG = -745  # below it, the exponential is 0
cdef double LAST_STEP = 1e-11  # the error after it is about its square


cdef double gamma_quantile(double a, double p) noexcept nogil:
    if not (0 < a < INFINITY and 0 <= p <= 1):
        return NAN
    if p == 0 or p == 1:
        return 0 if p == 0 else INFINITY
    cdef bint is_upper = p > 0.5
    cdef double wanted = log1p(-p) if is_upper else log(p), x = a, log_area, step
    for _ in range(MOST_NEWTON_STEPS):
        log_area = gamma_tail(a, x, is_upper).log_area
        step = (wanted - log_area) * exp(log_area - gamma_log_front(a, x))
        if isnan(step):
            break
        step = fmin(-step if is_upper else step, LONGEST_STEP_UP)
        if log(x) + step < LEAST_LOG / 2 and x > exp(LEAST_LOG / 4):
            step = LEAST_LOG / 2 - log(x)  # it may have overshot, so look again before underflow
        x *= exp(step)
        if x < 1e-300 or fabs(step) < LAST_STEP:
            return x
    return NAN


cdef double lower_beta_logit(double a, double b, double log_p) noexcept nogil:
    cdef double logit = log(a / b), x, rest, log_area, step
    for _ in range(MOST_NEWTON_STEPS):
        x, rest = 1 / (1 + exp(-logit)), 1 / (1 + exp(logit))
        log_area = beta_tail(a, b, x, rest, 0, 0).log_area
        step = (log_p - log_area) * exp(log_area - beta_log_front(a, b, x, rest))
        if isnan(step):
            break
        if logit + step < LEAST_LOG / 2 and logit > LEAST_LOG / 4:
            step = LEAST_LOG / 2 - logit
        logit += step
        if fabs(logit) > 690 or fabs(step) < LAST_STEP:
            return logit
    return logit if fabs(step) < sqrt(LAST_STEP) else NAN  # rounding may keep it from settling


cdef double beta_quantile(double a, double b, double p) noexcept nogil:
    if not (0 < a < INFINITY and 0 < b < INFINITY and 0 <= p <= 1):
        return NAN
    if p == 0 or p == 1:
        return p
    if p <= 0.5:
        return 1 / (1 + exp(-lower_beta_logit(a, b, log(p))))
    return 1 / (1 + exp(lower_beta_logit(b, a, log1p(-p))))
