# Runs linked instructions, on one thread or with helpers. Needs every kernel, and link.pxi.

from priory._core.counters cimport atomic_add, atomic_read, atomic_write, wait_while


cdef struct Crew:  # the threads that share a program's large terms
    const Instruction* share  # the one that is running
    bint wants_gradient
    int n_left  # of its parts that nobody has taken; it falls below zero as threads find none
    int n_done
    int signal  # changes with each SHARE, and is negative once the helpers are dismissed


cdef inline double* entries_now(
    const Instruction* step, int position, Py_ssize_t turn
) noexcept nogil:
    return step.operands[position].entries + turn * step.operands[position].step


cdef void run_on_matrices(const Instruction* step, Py_ssize_t turn) noexcept nogil:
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
                entries_now(step, position, turn) + index * operand.batch_stride,
                operand.row_stride,
                operand.column_stride,
            )
        if code < SUM:
            map_matrices(code, x, m, n)
        elif code < COPY:
            reduce_matrices(code, x, m, n, accumulates)
        elif code == COPY:
            copy_matrix(x[0], x[1], m, n, accumulates)
        elif code == RECURRENCE:
            recur(x[0], x[1], x[2], m, n)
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


cdef int run(const Instruction* first, Py_ssize_t count, Py_ssize_t turns, Crew* crew) except -1 nogil:
    cdef const Instruction* step
    cdef const Instruction* end = first + count
    cdef bint wants_gradient = crew.wants_gradient
    cdef Py_ssize_t turn
    for turn in range(turns):
        step = first
        while step < end:
            if not (wants_gradient or step.is_for_value):
                step += step.k if step.code >= LOOP else 0
            elif step.is_scalar:
                entries_now(step, 0, turn)[0] = map_scalars(
                    step.code,
                    entries_now(step, 1, turn)[0],
                    entries_now(step, 2, turn)[0],
                    entries_now(step, 3, turn)[0],
                )
            elif step.code < LOOP:
                run_on_matrices(step, turn)
            else:
                if step.code == LOOP:
                    run(step + 1, step.k, step.batch, crew)
                else:
                    share_out(step, crew)
                step += step.k
            step += 1
    return 0


cdef int take_parts(Crew* crew) except -1 nogil:
    """Run parts until none is left. A thread that gets no core holds nobody up."""
    cdef const Instruction* part
    cdef int n_left = atomic_add(&crew.n_left, -1)
    while n_left > 0:
        part = crew.share + 1
        for _ in range(n_left - 1):
            part += 1 + part.k
        run(part + 1, part.k, part.batch, crew)
        atomic_add(&crew.n_done, 1)
        n_left = atomic_add(&crew.n_left, -1)
    return 0


cdef int share_out(const Instruction* share, Crew* crew) except -1 nogil:
    """Each part has its own workspace and totals, so who runs it cannot change the result."""
    cdef int n_done
    crew.share = share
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
