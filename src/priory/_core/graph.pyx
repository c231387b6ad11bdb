"""Runs a list of array operations forward for a log density, and backward for its gradient.

Every array is padded to whole vectors with copies of its last entry, so a scalar fills a vector and
broadcasts for free. The derivative by that entry is the sum over it and its copies.
"""

cimport cython
cimport numpy as cnp
from libc.math cimport (
    INFINITY, M_2_SQRTPI, M_PI, M_SQRT1_2, asin, atan, cos, erf, erfc, exp, expm1, floor, lgamma,
    log, log1p, pow, sin, sqrt, tan,
)
from libc.stdint cimport int64_t
from libc.string cimport memset

from priory._core.arrays cimport copy, doubles, integers
from priory._core.simd cimport (
    LANES, VECTOR_BYTES, at_least, bounded_exp, if_equal, if_less, lane_sum, positive_log, splat,
    vabs, vec, vexp, vlog, vtanh,
)
from priory._core.target cimport Evaluator

from priory._core.memory import aligned_zeros

cnp.import_array()

include "operations.pxi"

cdef struct Operand:
    vec* value
    vec* adjoint     # the derivative of the log density by it; NULL for a constant
    vec* slope       # the derivative of the result by it, kept for the backward pass
    Py_ssize_t size
    Py_ssize_t step  # 0 for a scalar, else 1

cdef struct Instruction:
    Operation operation
    Operand out, a, b, c
    const int64_t* index
    double weight    # of a term


cdef inline Py_ssize_t vectors_in(Py_ssize_t size) noexcept nogil:
    return (size + LANES - 1) // LANES


cdef inline void pad(vec* array, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size, vectors_in(size) * LANES):
        (<double*>array)[i] = (<double*>array)[size - 1]


cdef inline void map_vectors(const Instruction* step, Operation operation) noexcept nogil:
    cdef Operand a = step.a, b = step.b, c = step.c
    cdef vec* out = step.out.value
    cdef Sloped result
    cdef Py_ssize_t i
    for i in range(vectors_in(step.out.size)):
        result = on_vectors(
            operation, a.value[i * a.step], b.value[i * b.step], c.value[i * c.step]
        )
        out[i] = result.value
        if a.slope != NULL:
            a.slope[i] = result.by_a
        if b.slope != NULL:
            b.slope[i] = result.by_b
        if c.slope != NULL:
            c.slope[i] = result.by_c


cdef void map_scalars(const Instruction* step) noexcept nogil:
    cdef Scalar result
    cdef Py_ssize_t i, size = step.out.size
    for i in range(size):
        result = on_scalars(
            step.operation,
            (<double*>step.a.value)[i * step.a.step], (<double*>step.b.value)[i * step.b.step],
        )
        (<double*>step.out.value)[i] = result.value
        if step.a.slope != NULL:
            (<double*>step.a.slope)[i] = result.by_a
        if step.b.slope != NULL:
            (<double*>step.b.slope)[i] = result.by_b
    pad(step.out.value, size)
    if step.a.slope != NULL:
        pad(step.a.slope, size)
    if step.b.slope != NULL:
        pad(step.b.slope, size)


cdef inline vec scaled(vec weight, vec value) noexcept nogil:
    """A product in which a weight of zero hides anything, as an untaken branch must be hidden."""
    return if_equal(weight, splat(0), splat(0), weight * value)


cdef inline vec add_term(const Instruction* step, Operation operation, vec live) noexcept nogil:
    """Return a term's sum, and add its derivatives in the same pass. `live` masks the padding."""
    cdef Operand a = step.a, b = step.b, c = step.c
    cdef vec weight = splat(step.weight), total = splat(0)
    cdef Sloped result
    cdef Py_ssize_t i, last = vectors_in(step.out.size) - 1
    for i in range(last + 1):
        if i == last:
            weight *= live
        result = on_vectors(
            operation, a.value[i * a.step], b.value[i * b.step], c.value[i * c.step]
        )
        total += scaled(weight, result.value)
        if a.adjoint != NULL:
            a.adjoint[i * a.step] += weight * result.by_a
        if b.adjoint != NULL:
            b.adjoint[i * b.step] += weight * result.by_b
        if c.adjoint != NULL:
            c.adjoint[i * c.step] += weight * result.by_c
    return total


cdef inline void pull_back(Operand out, Operand operand) noexcept nogil:
    cdef vec total = splat(0)
    cdef Py_ssize_t i
    if operand.slope == NULL:
        return
    if operand.step:
        for i in range(vectors_in(out.size)):
            operand.adjoint[i] += scaled(out.adjoint[i], operand.slope[i])
    else:
        for i in range(vectors_in(out.size)):
            total += scaled(out.adjoint[i], operand.slope[i])
        operand.adjoint[0] += total


cdef void move_forward(const Instruction* step) noexcept nogil:
    cdef double* out = <double*>step.out.value
    cdef const double* a = <double*>step.a.value
    cdef Py_ssize_t i, column, n_vectors = vectors_in(step.out.size), stride
    cdef vec total
    if step.operation == GATHER:
        for i in range(n_vectors * LANES):
            out[i] = a[step.index[i]]
    elif step.operation == CLEAR:
        memset(out, 0, step.out.size * sizeof(double))
    elif step.operation == SCATTER:
        for i in range(step.a.size):
            out[step.index[i]] += a[i]
    elif step.operation == PAD:
        pad(step.out.value, step.out.size)
    else:  # b is a matrix, held as padded columns
        stride = step.b.size // step.a.size // LANES
        for i in range(n_vectors):
            total = splat(0)
            for column in range(step.a.size):
                total += step.b.value[column * stride + i] * splat(a[column])
            step.out.value[i] = total


cdef void move_backward(const Instruction* step) noexcept nogil:
    cdef double* out = <double*>step.out.adjoint
    cdef double* a = <double*>step.a.adjoint
    cdef Py_ssize_t i, column, n_vectors = vectors_in(step.out.size)
    cdef const vec* entries
    cdef vec even, odd
    if step.operation == PAD:
        for i in range(step.out.size, n_vectors * LANES):
            out[step.out.size - 1] += out[i]
    elif a == NULL:
        return
    elif step.operation == GATHER:
        for i in range(n_vectors * LANES):
            a[step.index[i]] += out[i]
    elif step.operation == SCATTER:
        for i in range(step.a.size):
            a[i] += out[step.index[i]]
    elif step.operation == MATVEC:
        for column in range(step.a.size):
            entries = step.b.value + column * (step.b.size // step.a.size // LANES)
            even, odd = splat(0), splat(0)
            if n_vectors % 2:
                odd = entries[n_vectors - 1] * step.out.adjoint[n_vectors - 1]
            for i in range(0, n_vectors - 1, 2):
                even += entries[i] * step.out.adjoint[i]
                odd += entries[i + 1] * step.out.adjoint[i + 1]
            a[column] += lane_sum(even + odd)


cdef void map_any(const Instruction* step) noexcept nogil:
    # The commonest operations get loops of their own, with the choice made once.
    if step.operation == ADD:
        map_vectors(step, ADD)
    elif step.operation == SUBTRACT:
        map_vectors(step, SUBTRACT)
    elif step.operation == MULTIPLY:
        map_vectors(step, MULTIPLY)
    elif step.operation < POWER:
        map_vectors(step, step.operation)
    else:
        map_scalars(step)


@cython.final
cdef class GraphEvaluator(Evaluator):
    """Checks every address in a `Program` of priory/_models/program.py, and then trusts it."""

    cdef object owner
    cdef Instruction* steps
    cdef Py_ssize_t n_steps, n_work, n_constants
    cdef double* work       # values, adjoints and slopes, each n_work long; x comes first
    cdef double* constants
    cdef vec* live          # live[k] is 1 in its first k + 1 lanes

    def __init__(self, program):
        self.ndim, self.n_steps = program.ndim, len(program.table)
        self.n_work, self.n_constants = program.n_work, len(program.constants)
        work, live = aligned_zeros((5, self.n_work)), aligned_zeros((LANES, LANES))
        steps = aligned_zeros((self.n_steps * sizeof(Instruction) // 8 + 1,))
        self.owner = program, work, live, steps
        self.work = doubles(work, 5 * self.n_work)
        self.constants = doubles(program.constants, self.n_constants)
        if <size_t>self.constants % VECTOR_BYTES or self.n_work % 8 or self.ndim > self.n_work:
            raise ValueError("the program's memory is not laid out in vectors")
        for lane in range(LANES):
            live[lane, :lane + 1] = 1
        self.live = <vec*>doubles(live, LANES * LANES)
        self.steps = <Instruction*>doubles(steps, steps.size)
        cdef const int64_t* table = integers(program.table, self.n_steps * 10)
        cdef const double* weights = doubles(program.weights, self.n_steps)
        cdef Py_ssize_t k, n_indices = len(program.indices)
        cdef const int64_t* indices = integers(program.indices, n_indices)
        for k in range(self.n_steps):
            self.link(self.steps + k, table + 10 * k, indices, n_indices)
            self.steps[k].weight = weights[k]

    cdef Operand operand(self, int64_t address, int64_t size) except *:
        """An address below zero is ~offset among the constants."""
        cdef int64_t offset = address if address >= 0 else ~address
        cdef int64_t room = self.n_work if address >= 0 else self.n_constants
        if offset % 8 or not 0 < size <= (room - offset) // 8 * 8:
            raise ValueError("an operand lies outside the program's memory")
        if address < 0:
            return Operand(<vec*>(self.constants + offset), NULL, NULL, size, size > 1)
        cdef double* value = self.work + offset
        return Operand(<vec*>value, <vec*>(value + self.n_work), NULL, size, size > 1)

    cdef int link(
        self, Instruction* step, const int64_t* row, const int64_t* indices, Py_ssize_t n_indices
    ) except -1:
        """A row is the operation, the (address, size) of out, a, b and c, and where `index` is."""
        if row[0] < 0 or row[0] > <int64_t>MATVEC:
            raise ValueError(f"there is no operation {row[0]}")
        step.operation = <Operation>row[0]
        cdef bint is_term = TERM <= step.operation <= REQUIRE, fits = row[1] >= 0 and row[2] > 0
        step.out = self.operand(row[1], 1 if is_term else row[2])
        step.out.size = row[2]
        cdef Operand* operands = &step.a
        cdef Py_ssize_t k, count = 0, limit = 0
        for k in range(3):
            operands[k] = self.operand(row[3 + 2 * k], row[4 + 2 * k])
            if step.operation < GATHER:
                fits &= operands[k].size == 1 or operands[k].size == step.out.size
            if step.operation < TERM and operands[k].adjoint != NULL:
                operands[k].slope = <vec*>(<double*>step.out.value + (2 + k) * self.n_work)
        if is_term:
            fits &= step.out.size == max(step.a.size, step.b.size, step.c.size)
        elif step.operation == GATHER:
            count, limit = vectors_in(step.out.size) * LANES, step.a.size
        elif step.operation == SCATTER:
            count, limit = step.a.size, step.out.size
        elif step.operation == MATVEC:
            fits &= step.b.size == (step.out.size + 7) // 8 * 8 * step.a.size
        fits &= 0 <= row[9] <= n_indices - count
        step.index = indices + (row[9] if fits else 0)
        for k in range(count if fits else 0):
            fits &= 0 <= step.index[k] < limit
        if not fits:
            raise ValueError("an instruction's operands do not fit together")
        return 0

    cdef double evaluate(self, const double* x, double* gradient) except? 1e308 nogil:
        cdef const Instruction* step
        cdef vec total = splat(0), live
        cdef Py_ssize_t k
        copy(self.work, x, self.ndim)
        memset(self.work + self.n_work, 0, self.n_work * sizeof(double))
        for k in range(self.n_steps):
            step = self.steps + k
            if step.operation < TERM:
                map_any(step)
            elif step.operation >= GATHER:
                move_forward(step)
            else:
                live = self.live[(step.out.size - 1) % LANES]
                if step.operation == NORMAL_TERM:
                    total += add_term(step, NORMAL_TERM, live)
                elif step.operation == LOGIT_TERM:
                    total += add_term(step, LOGIT_TERM, live)
                elif step.operation != REQUIRE:
                    total += add_term(step, step.operation, live)
                elif lane_sum(add_term(step, REQUIRE, live)) < 0:
                    return -INFINITY

        for k in range(self.n_steps - 1 if gradient != NULL else -1, -1, -1):
            step = self.steps + k
            if step.operation < TERM:
                pull_back(step.out, step.a)
                pull_back(step.out, step.b)
                pull_back(step.out, step.c)
            elif step.operation >= GATHER:
                move_backward(step)
        if gradient != NULL:
            copy(gradient, self.work + self.n_work, self.ndim)
        cdef double value = lane_sum(total)
        return -INFINITY if value == INFINITY else value
