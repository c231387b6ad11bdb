# The elementwise instructions.
#
# A row of the result is written in whole vectors, so its buffer is padded. An input's row is
# contiguous or one repeated number. Booleans are 0 and 1, and integers are floats.
#
# Needs error_function.pxi, exponential.pxi, gamma.pxi, hyperbolic.pxi, instruction.pxi, lanes.pxi,
# logarithm.pxi, power.pxi, rounding.pxi and trigonometric.pxi.

from libc cimport math as libm
from libc.stdint cimport int64_t

from priory._core.simd cimport (
    LANES, at_least, at_most, if_equal, if_less, splat, times_sign, vabs, vec, vtanh,
)


cdef inline vec larger(vec a, vec b) noexcept nogil:
    """As numpy.maximum: NaN if either is."""
    return if_equal(b, b, at_least(a, b), b)


cdef inline vec smaller(vec a, vec b) noexcept nogil:
    return if_equal(b, b, at_most(a, b), b)


cdef vec on_bits(Code code, vec a, vec b) noexcept nogil:
    cdef double[LANES] left, right
    cdef int64_t x, y
    cdef int lane
    cdef vec limit = splat(2.0**62), zero = splat(0)
    store(left, if_less(vabs(a), limit, a, zero))  # a spare lane may hold anything
    store(right, if_less(vabs(b), limit, b, zero))
    for lane in range(LANES):
        x, y = <int64_t>left[lane], <int64_t>right[lane]
        if code == BITWISE_AND:
            left[lane] = x & y
        elif code == BITWISE_OR:
            left[lane] = x | y
        else:
            left[lane] = x ^ y
    return load(left)


cdef inline vec formula(Code code, vec a, vec b, vec c) noexcept nogil:
    cdef vec zero = splat(0), one = splat(1)
    if code == ADD:
        return a + b
    elif code == SUBTRACT:
        return a - b
    elif code == NEGATIVE:
        return -a
    elif code == MULTIPLY:
        return a * b
    elif code == TIMES:
        return times(a, b)
    elif code == MULTIPLY_ADD:
        return a * b + c
    elif code == TIMES_ADD:
        return times(a, b) + c
    elif code == SQUARE:
        return a * a
    elif code == ABSOLUTE:
        return vabs(a)
    elif code == SIGN:
        return if_less(zero, vabs(a), times_sign(one, a), a)
    elif code == DIVIDE:
        return a / b
    elif code == RECIPROCAL:
        return one / a
    elif code == WHERE:
        return if_equal(a, zero, c, b)
    elif code == MAXIMUM:
        return larger(a, b)
    elif code == MINIMUM:
        return smaller(a, b)
    elif code == LESS:
        return if_less(a, b, one, zero)
    elif code == LESS_EQUAL:
        return if_less(a, b, one, if_equal(a, b, one, zero))
    elif code == EQUAL:
        return if_equal(a, b, one, zero)
    elif code == NOT_EQUAL:
        return if_equal(a, b, zero, one)
    elif code == LOGICAL_AND:
        return if_equal(a, zero, zero, if_equal(b, zero, zero, one))
    elif code == LOGICAL_OR:
        return if_equal(a, zero, if_equal(b, zero, zero, one), one)
    elif code == SQRT:
        return vsqrt(a)
    elif code == EXP:
        return full_exp(a)
    elif code == LOG:
        return full_log(a)
    elif code == TANH:
        return vtanh(a)
    elif code == DECAY:
        return full_exp(-vabs(a))
    elif code == UNIT_LOG1P:
        return unit_log1p(a)
    elif code == SIGMOID_FROM:
        return if_less(a, zero, b, one) * reciprocal_near_one(one + b)
    elif code == RAMP_ADD:
        return at_least(a, zero) + b
    elif code == TANH_SLOPE:
        return times(a, one - b * b)
    elif code == SIN:
        return vsin(a)
    elif code == COS:
        return vcos(a)
    return rarer_formula(code, a, b)


cdef vec rarer_formula(Code code, vec a, vec b) noexcept nogil:
    if code == POWER:
        return vpow(a, b)
    elif code == REMAINDER:
        return vremainder(a, b)
    elif code == FLOOR:
        return vfloor(a)
    elif code == RINT:
        return vrint(a)
    elif code == AS_INT:
        return times_sign(vfloor(vabs(a)), a) + splat(0)  # an integer has no negative zero
    elif code in (BITWISE_AND, BITWISE_OR, BITWISE_XOR):
        return on_bits(code, a, b)
    elif code == EXPM1:
        return vexpm1(a)
    elif code == LOG1P:
        return vlog1p(a)
    elif code == TAN:
        return vtan(a)
    elif code == ARCSIN:
        return varcsin(a)
    elif code == ARCCOS:
        return varccos(a)
    elif code == ARCTAN:
        return varctan(a)
    elif code == ARCTAN2:
        return varctan2(a, b)
    elif code == SINH:
        return vsinh(a)
    elif code == COSH:
        return vcosh(a)
    elif code == ARCSINH:
        return varcsinh(a)
    elif code == ARCCOSH:
        return varccosh(a)
    elif code == ARCTANH:
        return varctanh(a)
    elif code == ERF:
        return verf(a)
    elif code == ERFC:
        return verfc(a)
    elif code == ERFCX:
        return verfcx(a)
    elif code == NDTR:
        return vndtr(a)
    elif code == LOG_NDTR:
        return vlog_ndtr(a)
    elif code == NDTRI:
        return vndtri(a)
    elif code == GAMMALN:
        return vgammaln(a)
    elif code == DIGAMMA:
        return vdigamma(a)
    elif code == TRIGAMMA:
        return vtrigamma(a)
    return splat(libm.NAN)


cdef struct Row:
    const double* entries
    bint is_repeated


cdef inline vec vector_at(Row a, Py_ssize_t column) noexcept nogil:
    return splat(a.entries[0]) if a.is_repeated else load(a.entries + column)


cdef inline void map_row(Code code, double* out, Row a, Row b, Row c, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t column = 0
    while True:
        store(
            out + column,
            formula(code, vector_at(a, column), vector_at(b, column), vector_at(c, column)),
        )
        column += LANES
        if column >= n:
            return


cdef inline void map_any(Code code, double* out, Row a, Row b, Row c, Py_ssize_t n) noexcept nogil:
    """The commonest codes each get a loop of their own, with the formula inlined."""
    if code == ADD:
        map_row(ADD, out, a, b, c, n)
    elif code == SUBTRACT:
        map_row(SUBTRACT, out, a, b, c, n)
    elif code == NEGATIVE:
        map_row(NEGATIVE, out, a, b, c, n)
    elif code == MULTIPLY:
        map_row(MULTIPLY, out, a, b, c, n)
    elif code == TIMES:
        map_row(TIMES, out, a, b, c, n)
    elif code == MULTIPLY_ADD:
        map_row(MULTIPLY_ADD, out, a, b, c, n)
    elif code == TIMES_ADD:
        map_row(TIMES_ADD, out, a, b, c, n)
    elif code == SQUARE:
        map_row(SQUARE, out, a, b, c, n)
    elif code == ABSOLUTE:
        map_row(ABSOLUTE, out, a, b, c, n)
    elif code == DIVIDE:
        map_row(DIVIDE, out, a, b, c, n)
    elif code == RECIPROCAL:
        map_row(RECIPROCAL, out, a, b, c, n)
    elif code == WHERE:
        map_row(WHERE, out, a, b, c, n)
    elif code == MAXIMUM:
        map_row(MAXIMUM, out, a, b, c, n)
    elif code == MINIMUM:
        map_row(MINIMUM, out, a, b, c, n)
    elif code == LESS:
        map_row(LESS, out, a, b, c, n)
    elif code == RAMP_ADD:
        map_row(RAMP_ADD, out, a, b, c, n)
    elif code == TANH_SLOPE:
        map_row(TANH_SLOPE, out, a, b, c, n)
    else:
        map_function(code, out, a, b, n)


cdef void map_function(Code code, double* out, Row a, Row b, Py_ssize_t n) noexcept nogil:
    if code == EXP:
        map_row(EXP, out, a, b, b, n)
    elif code == LOG:
        map_row(LOG, out, a, b, b, n)
    elif code == TANH:
        map_row(TANH, out, a, b, b, n)
    elif code == DECAY:
        map_row(DECAY, out, a, b, b, n)
    elif code == UNIT_LOG1P:
        map_row(UNIT_LOG1P, out, a, b, b, n)
    elif code == SIGMOID_FROM:
        map_row(SIGMOID_FROM, out, a, b, b, n)
    elif code == SIN:
        map_row(SIN, out, a, b, b, n)
    elif code == COS:
        map_row(COS, out, a, b, b, n)
    else:
        map_row(code, out, a, b, b, n)


cdef inline double map_scalars(Code code, double a, double b, double c) noexcept nogil:
    """A lone number waits on each result, which comes sooner from scalar code."""
    if code == COPY:
        return a
    elif code == ADD:
        return a + b
    elif code == SUBTRACT:
        return a - b
    elif code == NEGATIVE:
        return -a
    elif code == MULTIPLY:
        return a * b
    elif code == MULTIPLY_ADD:
        return a * b + c
    elif code == TIMES:
        return scalar_times(a, b)
    elif code == TIMES_ADD:
        return scalar_times(a, b) + c
    elif code == SQUARE:
        return a * a
    elif code == DIVIDE:
        return a / b
    elif code == RECIPROCAL:
        return 1 / a
    elif code == SQRT:
        return libm.sqrt(a)
    elif code == EXP:
        return libm.exp(a)
    elif code == LOG:
        return libm.log(a)
    return through_lanes(code, a, b, c)


cdef double through_lanes(Code code, double a, double b, double c) noexcept nogil:
    return first_lane(formula(code, splat(a), splat(b), splat(c)))


cdef inline double scalar_times(double a, double b) noexcept nogil:
    cdef double product = a * b
    if libm.isnan(product) and (a == 0 or b == 0):
        return 0
    return product
