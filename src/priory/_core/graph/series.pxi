# Functions that are sums of series. Equation numbers are those of NIST's Digital Library of
# Mathematical Functions (DLMF).

from libc.math cimport INFINITY, M_PI, NAN, fabs, floor, lgamma, log, log1p, pow, sqrt, tgamma

cdef double EPSILON = 2.0**-52
cdef double ASYMPTOTIC = 16  # from here on, six terms in 1 / x^2 give every digit
cdef double[6] BERNOULLI = [1 / 6.0, -1 / 30.0, 1 / 42.0, -1 / 30.0, 5 / 66.0, -691 / 2730.0]

cdef enum:
    MOST_TERMS = 200000  # a sum that needs more, as for a shape above 1e8, gives NaN


cdef double stirling_error(double x) noexcept nogil:
    """log gamma(x), less (x - 1/2) log x - x + log(2 pi) / 2, for a large x (5.11.1)."""
    cdef double total = 0
    cdef int k
    for k in range(6, 0, -1):
        total = total / (x * x) + BERNOULLI[k - 1] / (2 * k * (2 * k - 1))
    return total / x


cdef double digamma(double x) noexcept nogil:
    """For x > 0 (5.11.2)."""
    cdef double steps = 0, total = 0
    cdef int k
    while x < ASYMPTOTIC:
        steps += 1 / x
        x += 1
    for k in range(6, 0, -1):
        total = (total + BERNOULLI[k - 1] / (2 * k)) / (x * x)
    return log(x) - 0.5 / x - total - steps


cdef double log_beta(double a, double b) noexcept nogil:
    """The large parts of the log gammas cancel on paper."""
    if a > b:
        a, b = b, a
    if b < ASYMPTOTIC:
        return lgamma(a) + lgamma(b) - lgamma(a + b)
    cdef double errors = stirling_error(b) - stirling_error(a + b)
    return lgamma(a) + errors + a - a * log(a + b) - (b - 0.5) * log1p(a / b)


cdef double polygamma(double n, double x) noexcept nogil:
    """The nth derivative of digamma, for a whole n >= 1, from Hurwitz's zeta function (5.15.8)."""
    if not (1 <= n == floor(n) and n < 170 and x > -MOST_TERMS):
        return NAN
    cdef double total = 0, term
    cdef int k
    while x < ASYMPTOTIC + 3 * n:
        total += pow(x, -n - 1)
        x += 1
    term = pow(x, -n) / n
    total += term * (1 + n / (2 * x))
    for k in range(1, 7):
        term *= (n + 2 * k - 2) * (n + 2 * k - 1) / ((2 * k - 1) * 2 * k * x * x)
        total += BERNOULLI[k - 1] * term
    return tgamma(n + 1) * (total if <int>n % 2 else -total)


cdef double log_bessel_i(double order, double x) noexcept nogil:
    """For order > -1 and x >= 0: the power series (10.25.2), or Hankel's expansion (10.40.1)."""
    if not (order > -1 and x >= 0):
        return NAN
    if x == INFINITY:
        return x
    cdef double term = 1, rest = 0, log_scale = 0, large = 1e200
    cdef int k
    if x > 25 + order * order / 2:
        for k in range(1, 40):
            term *= ((2 * k - 1) * (2 * k - 1) - 4 * order * order) / (8 * k * x)
            rest += term
            if fabs(term) < EPSILON:
                break
        return x - 0.5 * log(2 * M_PI * x) + log1p(rest)

    for k in range(1, MOST_TERMS):
        term *= x * x / (4 * k * (k + order))
        rest += term
        if term <= EPSILON * rest:
            if order != 0:
                log_scale += order * log(x / 2) - lgamma(order + 1)
            return log_scale + log1p(rest)
        if rest > large:  # it stays so large that the first term, 1, cannot matter
            term, rest = term / sqrt(large), rest / sqrt(large)
            log_scale += log(large) / 2
    return NAN
