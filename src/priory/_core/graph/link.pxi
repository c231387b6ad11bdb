# Turns a program's table into instructions, refusing any that is unknown or would leave its memory.
#
# Needs instruction.pxi and reductions.pxi.

from libc.stdint cimport int64_t

cdef enum:
    HEAD = 7           # columns: code, is_for_value, accumulates, batch, m, n, k
    OPERAND = 6        # then for each operand: is_constant, offset, step, and the three strides
    COLUMNS = HEAD + 4 * OPERAND
    SLACK = 8          # entries past an operand's last that a vector may reach
    LARGEST = 0x7FFFFFFF

cdef struct Memory:
    double* entries
    int64_t size

cdef struct Use:  # what an instruction does with one operand
    int64_t rows, columns
    bint is_written
    bint needs_lanes   # a row must be contiguous
    bint may_repeat    # or else one repeated number


cdef Use use_of(const Instruction* step, int position) noexcept:
    cdef Code code = step.code
    cdef int64_t m = step.m, n = step.n, k = step.k
    cdef bint is_out = position == 0
    if code < COPY:
        return Use(m, n, is_out, True, not is_out or code >= SUM or n == 1)
    if code in (COPY, RECURRENCE, SPECIAL, ARGSORT):
        return Use(m, n, is_out, False, False)
    if code == COUPLED:
        return Use(m * m if position == 1 else m, n, is_out, False, False)
    if code in (GATHER, SCATTER):
        if position >= 2:
            return Use(1, n, False, False, False)
        return Use(m, k if is_out == (code == SCATTER) else n, is_out, False, False)
    if code in (MATMUL, DOT_PRODUCTS) and position < 3:
        if position == 1:
            return Use(m, k, False, code == DOT_PRODUCTS, False)
        return Use(m if is_out else k, n, is_out, is_out or code == MATMUL, False)
    if code == CHOLESKY and is_out or code == CHOLESKY_INVERSE and position < 3:
        return Use(m, m, position != 1, True, False)
    if code in (SOLVE_LOWER, SOLVE_UPPER, SOLVE_GENERAL) and position < 2:
        if is_out:
            return Use(m, n, True, True, False)
        return Use(m, m, code == SOLVE_GENERAL, code == SOLVE_GENERAL, False)
    if code == LOG_DETERMINANT and position < 2:
        return Use(1 if is_out else k, 2 if is_out else k, True, True, False)
    if code == EIGEN and position < 2:
        return Use(k + 1 if is_out else k, k, True, True, False)
    return Use(1, 1, False, False, False)


cdef bint link_operand(
    Instruction* step, int position, const int64_t* row, const Memory* memories, int64_t turns
) noexcept:
    cdef Use use = use_of(step, position)
    cdef int64_t[4] counts = [turns, step.batch, use.rows, use.columns]
    cdef int64_t lowest = row[1], highest = row[1], reach
    cdef int axis
    if row[0] not in (0, 1) or (row[0] and use.is_written) or not 0 <= row[1] < 2**48:
        return False
    for axis in range(4):
        if not -LARGEST <= row[2 + axis] <= LARGEST:
            return False
        if counts[axis] > LARGEST:
            return False
        reach = row[2 + axis] * (counts[axis] - 1)
        lowest, highest = lowest + min(reach, 0), highest + max(reach, 0)
        if lowest < 0 or highest + SLACK > memories[row[0]].size:
            return False
    if use.needs_lanes and row[5] != 1 and not (use.may_repeat and row[5] == 0):
        return False
    cdef double* start = memories[row[0]].entries + row[1]
    step.operands[position] = Operand(start, start, row[2], row[3], row[4], row[5])
    step.is_moving |= row[2] != 0
    return True


cdef bint is_laid_out_for_kernel(const Instruction* step) noexcept:
    """Whether the kernel's own conditions hold, beyond having its rows in the lanes."""
    if step.code == COUPLED:
        return step.m <= MOST_STATES
    if step.code == DOT_PRODUCTS:
        return step.operands[2].row_stride == 1
    if step.code in (SOLVE_LOWER, SOLVE_UPPER, SOLVE_GENERAL) and step.n == 1:
        return step.operands[0].row_stride == 1
    return True


cdef Path path_of(const Instruction* step) noexcept:
    cdef bint is_one_row = step.batch == step.m == 1
    cdef bint is_plain_copy = step.code == COPY and not step.accumulates
    cdef const Operand* out = &step.operands[0]
    if step.code >= LOOP:
        return AS_BLOCK
    if is_one_row and step.n == 1 and (step.code < SUM or is_plain_copy):
        return AS_SCALARS
    if step.code < SUM:
        return AS_ROW if is_one_row else AS_ROWS
    if is_one_row and step.code < COPY and out.column_stride == 0:
        return AS_ROW_TOTAL
    if is_one_row and is_plain_copy and out.column_stride == 1:
        return AS_ROW_COPY if step.operands[1].column_stride in (0, 1) else AS_MATRICES
    return AS_MATRICES


cdef int link(
    Instruction* steps, const int64_t* table, int64_t count, const Memory* memories, int64_t turns
) except -1:
    """Link `count` rows that run `turns` times. `memories` is the workspace and the constants."""
    cdef const int64_t* row
    cdef const int64_t* operand
    cdef Instruction* step
    cdef int64_t index = 0
    cdef int position, column
    while index < count:
        row, step = table + index * COLUMNS, steps + index
        if not 0 <= row[0] <= SHARE:
            raise ValueError(f"the program has an unknown operation, number {row[0]}")
        if not (row[1] in (0, 1) and row[2] in (0, 1)):
            raise ValueError("an instruction's flags are damaged")
        for column in range(3, HEAD):
            if not 1 <= row[column] <= LARGEST:
                raise ValueError("an instruction's operands have no entries, or too many")
        step.code, step.is_for_value, step.accumulates = <Code>row[0], row[1], row[2]
        step.batch, step.m, step.n, step.k = row[3], row[4], row[5], row[6]
        for position in range(4):
            operand = row + HEAD + position * OPERAND
            if not link_operand(step, position, operand, memories, turns):
                raise ValueError("an instruction's operand lies outside the program's memory")
        if not is_laid_out_for_kernel(step):
            raise ValueError("an instruction's operands do not fit together")
        step.path = path_of(step)
        index += 1
        if step.code >= LOOP:
            if step.k > count - index:
                raise ValueError("a loop's operations run past the end of the program")
            link(step + 1, row + COLUMNS, step.k, memories, step.batch)
            index += step.k
        if step.code == LOOP and step.batch > 1 and has_only_scalars(step):
            step.path = AS_SCALAR_LOOP
        if step.code == SHARE and count_parts(step) != step.batch:
            raise ValueError("a shared operation must be made of loops that share nothing further")
    return 0


cdef bint has_only_scalars(const Instruction* loop) noexcept:
    cdef int index
    for index in range(1, 1 + loop.k):
        if loop[index].path != AS_SCALARS or loop[index].is_for_value != loop.is_for_value:
            return False
    return True


cdef int count_parts(const Instruction* share) noexcept:
    """Return how many loops the body consists of, or -1 if it is not as SHARE needs it."""
    cdef int count = 0, index
    for index in range(1, 1 + share.k):
        if share[index].code == SHARE:
            return -1
    index = 1
    while index <= share.k:
        if share[index].code != LOOP:
            return -1
        index += 1 + share[index].k
        count += 1
    return count
