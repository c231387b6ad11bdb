# The instructions of a program. priory/_graph/lower writes them, as the rows of a table.

cpdef enum Code:
    # Maps: out[row, column] = f(a[row, column], b[row, column], c[row, column]), each (m, n).
    ADD, SUBTRACT, NEGATIVE, MULTIPLY, TIMES, MULTIPLY_ADD, TIMES_ADD, SQUARE, ABSOLUTE, SIGN
    DIVIDE, RECIPROCAL, POWER, REMAINDER, FLOOR, RINT, AS_INT, WHERE, MAXIMUM, MINIMUM
    LESS, LESS_EQUAL, EQUAL, NOT_EQUAL, LOGICAL_AND, LOGICAL_OR
    BITWISE_AND, BITWISE_OR, BITWISE_XOR
    SQRT, EXP, EXPM1, LOG, LOG1P, DECAY, UNIT_LOG1P, SIGMOID_FROM, RAMP_ADD, TANH_SLOPE
    SIN, COS, TAN, ARCSIN, ARCCOS, ARCTAN, ARCTAN2, SINH, COSH, TANH, ARCSINH, ARCCOSH, ARCTANH
    ERF, ERFC, ERFCX, NDTR, LOG_NDTR, NDTRI, GAMMALN, DIGAMMA, TRIGAMMA

    # Reductions of (m, n) operands, along the axes on which the stride of `out` is zero.
    SUM, MAX, SUM_PRODUCTS, SUM_TIMES
    SUM_SOFTPLUS  # of a, given b = exp(-|a|); along both axes

    COPY        # out (m, n) from a
    RECURRENCE  # out[row, column] = a[row, column] * out[row, column - 1] + b[row, column]
    COUPLED     # the same for a column of m states, where a (m * m, n) has a matrix in each column
    GATHER      # out (m, n) from the columns of a (m, k) that b (n) names; c (n) has b's runs
    SCATTER     # a (m, n) is added to the columns of out (m, k) that b names
    SPECIAL     # a map by function k of serial.pxd, with any strides
    ARGSORT     # each row of out (m, n) from that of a

    MATMUL            # out (m, n) from a (m, k) and b (k, n), whose rows are contiguous
    DOT_PRODUCTS      # the same, where a and b are contiguous along k
    CHOLESKY          # out (m, m), in place
    CHOLESKY_INVERSE  # out (m, m) from the factor a; b is scratch
    SOLVE_LOWER, SOLVE_UPPER, SOLVE_GENERAL  # out (m, n), in place, by a (m, m)
    LOG_DETERMINANT   # out (1, 2) from a (k, k), which it destroys, as SOLVE_GENERAL does
    EIGEN             # out (k + 1, k) from a (k, k), which it destroys

    LOOP   # runs the next k instructions `batch` times
    SHARE  # the next k instructions are `batch` loops, which may run on different threads


cdef enum Path:  # how an instruction is run. Most are so short that getting to the work matters.
    AS_SCALARS    # a map or a copy of single entries
    AS_ROW        # a map of one row
    AS_ROWS       # any other map
    AS_ROW_COPY   # of contiguous entries, or a fill
    AS_ROW_TOTAL  # a reduction of one row to a number
    AS_MATRICES
    AS_SCALAR_LOOP  # a loop of nothing but scalars
    AS_BLOCK      # any other loop, or a share


cdef struct Operand:
    double* entries  # in this turn of the innermost loop
    double* start    # in its first
    int step         # how far it moves with each turn
    int batch_stride, row_stride, column_stride


cdef struct Instruction:
    Code code
    Path path
    bint is_for_value  # or else it is left out when no gradient is wanted
    bint is_moving     # whether an operand has a step
    bint accumulates   # whether it adds to `out`, or overwrites it
    int batch, m, n, k
    Operand[4] operands  # out, a, b, c
