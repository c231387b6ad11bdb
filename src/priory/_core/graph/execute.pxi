# Runs linked instructions, on one thread or with helpers.
#
# Needs factors.pxi, indexing.pxi, instruction.pxi, maps.pxi, products.pxi and reductions.pxi.

from priory._core.counters cimport atomic_add, atomic_read, atomic_write, wait_while
from priory._core.graph cimport serial

cdef struct Crew:  # the threads that share a program's large terms
    Instruction* share  # the one that is running
    bint wants_gradient
    bint is_backward  # the order of the parts alternates, so that the first is still in the cache
    int n_left  # of its parts that nobody has taken; it falls below zero as threads find none
    int n_done
    int signal  # changes with each SHARE, and is negative once the helpers are dismissed


cdef void map_special(int function, const Matrix* x, Py_ssize_t m, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t row, column
    for row in range(m):
        for column in range(n):
            entry_at(x[0], row, column)[0] = serial.special_function(
                function,
                entry_at(x[1], row, column)[0],
                entry_at(x[2], row, column)[0],
                entry_at(x[3], row, column)[0],
            )


cdef void argsort_rows(Matrix out, Matrix a, Py_ssize_t m, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t row
    for row in range(m):
        serial.argsort(
            entry_at(out, row, 0), out.column_stride, entry_at(a, row, 0), a.column_stride, n
        )


cdef void run_on_matrices(const Instruction* step) noexcept nogil:
    cdef Code code = step.code
    cdef Py_ssize_t index, m = step.m, n = step.n, k = step.k
    cdef bint accumulates = step.accumulates
    cdef Matrix[4] x
    cdef const Operand* operand
    cdef int position
    for index in range(step.batch):
        for position in range(4):
            operand = &step.operands[position]
            x[position] = Matrix(
                operand.entries + index * operand.batch_stride,
                operand.row_stride,
                operand.column_stride,
            )
        if code < COPY:
            reduce_matrices(code, x, m, n, accumulates)
        elif code == COPY:
            copy_matrix(x[0], x[1], m, n, accumulates)
        elif code == RECURRENCE:
            recur(x[0], x[1], x[2], m, n)
        elif code == COUPLED:
            recur_coupled(x[0], x[1], x[2], m, n)
        elif code == GATHER:
            gather(x, m, n, k)
        elif code == SCATTER:
            scatter(x, m, n, k)
        elif code in (MATMUL, DOT_PRODUCTS):
            multiply_matrices(x[0], x[1], x[2], m, n, k, accumulates)
        elif code == CHOLESKY:
            cholesky(x[0], m)
        elif code == CHOLESKY_INVERSE:
            invert_from_cholesky(x[0], x[1], x[2], m)
        elif code in (SOLVE_LOWER, SOLVE_UPPER):
            solve_triangular(x[0], x[1], m, n, code == SOLVE_LOWER)
        elif code == SOLVE_GENERAL:
            solve_general(x[0], x[1], m, n)
        elif code == LOG_DETERMINANT:
            x[0].entries[0] = log_determinant(x[1], k, x[0].entries + 1)
        elif code == SPECIAL:
            map_special(k, x, m, n)
        elif code == ARGSORT:
            argsort_rows(x[0], x[1], m, n)
        elif code == EIGEN:
            serial.symmetric_eigen(x[0].entries, x[0].row_stride, x[1].entries, x[1].row_stride, k)


cdef inline Row row_at(const Operand* x, Py_ssize_t index, Py_ssize_t row) noexcept nogil:
    return Row(x.entries + index * x.batch_stride + row * x.row_stride, x.column_stride == 0)


cdef inline void run_on_row(
    const Instruction* step, Py_ssize_t index, Py_ssize_t row
) noexcept nogil:
    cdef const Operand* x = &step.operands[0]
    map_any(
        step.code,
        <double*>row_at(x, index, row).entries,
        row_at(x + 1, index, row),
        row_at(x + 2, index, row),
        row_at(x + 3, index, row),
        step.n,
    )


cdef void run_on_rows(const Instruction* step) noexcept nogil:
    cdef Py_ssize_t index, row
    for index in range(step.batch):
        for row in range(step.m):
            run_on_row(step, index, row)


cdef inline Matrix one_row(const Operand* x) noexcept nogil:
    return Matrix(x.entries, 0, x.column_stride)


cdef void run_scalars(const Instruction* loop) noexcept nogil:
    """As `run`, with none of the tests that a scan's short steps would feel."""
    cdef const Instruction* step
    cdef const Instruction* end = loop + 1 + loop.k
    cdef const Operand* x
    cdef Py_ssize_t turn
    for turn in range(loop.batch):
        step = loop + 1
        while step < end:
            x = &step.operands[0]
            x[0].start[turn * x[0].step] = map_scalars(
                step.code,
                x[1].start[turn * x[1].step],
                x[2].start[turn * x[2].step],
                x[3].start[turn * x[3].step],
            )
            step += 1


cdef int run(Instruction* loop, Crew* crew) except -1 nogil:
    cdef Instruction* step
    cdef Instruction* end = loop + 1 + loop.k
    cdef Operand* x
    cdef bint wants_gradient = crew.wants_gradient
    cdef Py_ssize_t turn
    cdef int position
    for turn in range(loop.batch):
        step = loop + 1
        while step < end:
            x = step.operands
            if step.is_moving:
                for position in range(4):
                    x[position].entries = x[position].start + turn * x[position].step
            if not (wants_gradient | step.is_for_value):
                step += step.k if step.code >= LOOP else 0
            elif step.path == AS_SCALARS:
                x[0].entries[0] = map_scalars(
                    step.code, x[1].entries[0], x[2].entries[0], x[3].entries[0]
                )
            elif step.path == AS_ROW:
                run_on_row(step, 0, 0)
            elif step.path == AS_ROW_TOTAL:
                reduce_to_number(
                    step.code, x[0].entries, one_row(x + 1), one_row(x + 2), 1, step.n,
                    step.accumulates,
                )
            elif step.path == AS_ROW_COPY:
                copy_row(x[0].entries, one_row(x + 1), step.n, False)
            elif step.path == AS_ROWS:
                run_on_rows(step)
            elif step.path == AS_MATRICES:
                run_on_matrices(step)
            else:
                if step.path == AS_SCALAR_LOOP:
                    run_scalars(step)
                elif step.code == LOOP:
                    run(step, crew)
                else:
                    share_out(step, crew)
                step += step.k
            step += 1
    return 0


cdef int take_parts(Crew* crew) except -1 nogil:
    """Run parts until none is left. A thread that gets no core holds nobody up."""
    cdef Instruction* part
    cdef Py_ssize_t n_before  # parts, in the list of instructions
    cdef int n_left = atomic_add(&crew.n_left, -1)
    while n_left > 0:
        n_before = n_left - 1 if crew.is_backward else crew.share.batch - n_left
        part = crew.share + 1
        for _ in range(n_before):
            part += 1 + part.k
        run(part, crew)
        atomic_add(&crew.n_done, 1)
        n_left = atomic_add(&crew.n_left, -1)
    return 0


cdef int share_out(Instruction* share, Crew* crew) except -1 nogil:
    """Each part has its own workspace and totals, so who runs it cannot change the result."""
    cdef int n_done
    crew.share = share
    crew.is_backward = not crew.is_backward
    atomic_write(&crew.n_done, 0)
    atomic_write(&crew.n_left, share.batch)
    if crew.signal >= 0:
        atomic_write(&crew.signal, 1 + crew.signal % 1000000)
    take_parts(crew)
    for n_done in range(share.batch):
        wait_while(&crew.n_done, n_done)
    return 0


cdef int help_until_dismissed(Crew* crew) except -1 nogil:
    cdef int signal = 0
    while signal >= 0:
        wait_while(&crew.signal, signal)
        signal = atomic_read(&crew.signal)
        take_parts(crew)
    return 0
