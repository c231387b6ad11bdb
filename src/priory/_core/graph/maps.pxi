# The elementwise instructions. Needs lanes.pxi, special.pxi, products.pxi and instruction.pxi.
#
# A row of the result is written in whole vectors, so its buffer is padded. An input's row is
# contiguous or one repeated number. Booleans are 0 and 1, and integers are floats.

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
        left[lane] = x & y if code == BITWISE_AND else x | y if code == BITWISE_OR else x ^ y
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
        return if_less(a, zero, b, one) / (one + b)
    elif code == RAMP_ADD:
        return at_least(a, zero) + b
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
    elif code == SIN:
        return vsin(a)
    elif code == COS:
        return vcos(a)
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


cdef struct Stream:  # the vectors of one row
    const double* next
    Py_ssize_t stride


cdef inline Stream row_stream(Matrix a, Py_ssize_t row, vec* repeated) noexcept nogil:
    """`repeated` is room for the vector, in case the row is one repeated number."""
    cdef const double* start = a.entries + row * a.row_stride
    if a.column_stride != 0:
        return Stream(start, LANES)
    repeated[0] = splat(start[0])
    return Stream(<double*>repeated, 0)


cdef inline vec advance(Stream* stream) noexcept nogil:
    stream.next += stream.stride
    return load(stream.next - stream.stride)


cdef inline void map_rows(Code code, const Matrix* x, Py_ssize_t m, Py_ssize_t n) noexcept nogil:
    cdef Matrix out = x[0], a = x[1], b = x[2], c = x[3]
    cdef vec repeated_a, repeated_b, repeated_c
    cdef Stream from_a, from_b, from_c
    cdef double* start
    cdef Py_ssize_t row, column
    for row in range(m):
        from_a = row_stream(a, row, &repeated_a)
        from_b = row_stream(b, row, &repeated_b)
        from_c = row_stream(c, row, &repeated_c)
        start = out.entries + row * out.row_stride
        column = 0
        while column < n:
            store(
                start + column, formula(code, advance(&from_a), advance(&from_b), advance(&from_c))
            )
            column += LANES


cdef void map_matrices(Code code, const Matrix* x, Py_ssize_t m, Py_ssize_t n) noexcept nogil:
    """The commonest codes each get a loop of their own, with the formula inlined."""
    if code == ADD:
        map_rows(ADD, x, m, n)
    elif code == SUBTRACT:
        map_rows(SUBTRACT, x, m, n)
    elif code == NEGATIVE:
        map_rows(NEGATIVE, x, m, n)
    elif code == MULTIPLY:
        map_rows(MULTIPLY, x, m, n)
    elif code == TIMES:
        map_rows(TIMES, x, m, n)
    elif code == MULTIPLY_ADD:
        map_rows(MULTIPLY_ADD, x, m, n)
    elif code == TIMES_ADD:
        map_rows(TIMES_ADD, x, m, n)
    elif code == SQUARE:
        map_rows(SQUARE, x, m, n)
    elif code == WHERE:
        map_rows(WHERE, x, m, n)
    elif code == MAXIMUM:
        map_rows(MAXIMUM, x, m, n)
    elif code == MINIMUM:
        map_rows(MINIMUM, x, m, n)
    elif code == LESS:
        map_rows(LESS, x, m, n)
    elif code == EXP:
        map_rows(EXP, x, m, n)
    elif code == LOG:
        map_rows(LOG, x, m, n)
    elif code == TANH:
        map_rows(TANH, x, m, n)
    elif code == DECAY:
        map_rows(DECAY, x, m, n)
    elif code == UNIT_LOG1P:
        map_rows(UNIT_LOG1P, x, m, n)
    elif code == RAMP_ADD:
        map_rows(RAMP_ADD, x, m, n)
    else:
        map_rows(code, x, m, n)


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
