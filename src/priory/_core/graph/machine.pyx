"""Runs the programs that priory/_graph/lower makes of expression graphs.

A program is a list of instructions on strided matrices, some of them inside loops. A loop over
tiles of a table's rows keeps a run of operations in the cache, and a loop over time is a scan.
A gradient is part of the program, so nothing here runs backward.
"""

cimport cython
from libc cimport math as libm
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from priory._core.arrays cimport doubles, integers
from priory._core.counters cimport atomic_write
from priory._core.target cimport BATCH, Evaluator, as_native

import numpy as np

from priory._core.arrays import aligned_zeros

include "lanes.pxi"
include "special.pxi"
include "products.pxi"
include "factors.pxi"
include "instruction.pxi"
include "maps.pxi"
include "reductions.pxi"
include "indexing.pxi"
include "link.pxi"
include "execute.pxi"


cdef struct Span:
    double* entries
    Py_ssize_t size


@cython.final
cdef class Machine:
    """A linked program with a workspace of its own: one vector in, and two vectors out."""

    cdef object keep
    cdef Instruction* steps
    cdef Py_ssize_t n_steps
    cdef Span input
    cdef Span[2] outputs  # only the first is computed when no gradient is wanted
    cdef Crew crew
    cdef readonly Py_ssize_t workspace_bytes
    cdef readonly int n_parts  # the most threads that it can use

    def __init__(self, program):
        self.n_steps = len(program.table)
        work = aligned_zeros((program.work_size + SLACK,))
        room = np.zeros((self.n_steps + 1, sizeof(Instruction) // sizeof(int64_t)), np.int64)
        self.keep = program.constants, work, room
        self.steps = <Instruction*>integers(room, room.size)
        self.workspace_bytes = work.nbytes
        cdef Memory[2] memories
        for index, array in enumerate((work, program.constants)):
            memories[index] = Memory(doubles(array, array.size), array.size)
        link(self.steps, integers(program.table, self.n_steps * COLUMNS), self.n_steps, memories, 1)
        if self.steps[0].code != LOOP or self.steps[0].k != self.n_steps - 1:
            raise ValueError("a program's first instruction must be a loop over the others")

        cdef Span[3] spans
        for index, (offset, size) in enumerate((program.input, *program.outputs)):
            if not (index < 3 and 0 <= offset <= offset + size <= work.size):
                raise ValueError("a program's input or output lies outside its memory")
            spans[index] = Span(memories[0].entries + <Py_ssize_t>offset, size)
        if index != 2:
            raise ValueError("a program must have two outputs")
        self.input, self.outputs[0], self.outputs[1] = spans[0], spans[1], spans[2]
        self.n_parts = 1
        for index in range(self.n_steps):
            if self.steps[index].code == SHARE:
                self.n_parts = max(self.n_parts, self.steps[index].batch)

    cdef inline int compute(self, const double* x, double* first, double* second) except -1 nogil:
        memcpy(self.input.entries, x, self.input.size * sizeof(double))
        return self.compute_from_input(first, second)

    cdef inline int compute_from_input(self, double* first, double* second) except -1 nogil:
        self.crew.wants_gradient = second != NULL
        run(self.steps, &self.crew)
        memcpy(first, self.outputs[0].entries, self.outputs[0].size * sizeof(double))
        if second != NULL:
            memcpy(second, self.outputs[1].entries, self.outputs[1].size * sizeof(double))
        return 0

    def __call__(self, x):
        results = np.empty(self.outputs[0].size), np.empty(self.outputs[1].size)
        cdef const double* position = doubles(x, self.input.size)
        cdef double* first = doubles(results[0], self.outputs[0].size)
        cdef double* second = doubles(results[1], self.outputs[1].size)
        with nogil:
            self.compute(position, first, second)
        return results


cdef Machine machine_for(program, Py_ssize_t n_inputs, Py_ssize_t n_first, Py_ssize_t n_second):
    """Return a machine for one thread, if the program's input and outputs have these sizes."""
    cdef Machine machine = Machine(program)
    sizes = machine.input.size, machine.outputs[0].size, machine.outputs[1].size
    if sizes != (n_inputs, n_first, n_second) or machine.n_parts > 1:
        raise ValueError(f"a program of sizes {sizes} does not fit its evaluator")
    return machine


@cython.final
cdef class GraphEvaluator(Evaluator):
    """`density` gives the value and gradient, and `transform` the log Jacobian and the point.

    `batch_programs` returns the two for a batch of points, with no gradient, or else None.
    One thread evaluates. Any others may call `help`, which returns after `dismiss`.
    """

    cdef Machine density, transform, batch_density, batch_transform
    cdef object batch_programs

    def __init__(self, density, transform=None, batch_programs=None):
        self.batch_programs = batch_programs
        self.density = Machine(density)
        self.ndim = self.density.input.size
        if self.density.outputs[0].size != 1 or self.density.outputs[1].size != self.ndim:
            raise ValueError("a density's program must give a value and a gradient")
        if transform is not None:
            self.transform = Machine(transform)
            if self.transform.input.size != self.ndim or self.transform.outputs[0].size != 1:
                raise ValueError("a transform's program must give a log Jacobian and a point")
            if self.transform.n_parts > 1:
                raise ValueError("a transform's program must not be shared among threads")
            self.n_implied = self.transform.outputs[1].size - self.ndim

    cdef double evaluate(self, const double* x, double* gradient) except? 1e308 nogil:
        cdef double value = 0
        self.density.compute(x, &value, gradient)
        return -libm.INFINITY if value == libm.INFINITY else value

    cdef double constrain(self, const double* x, double* point) noexcept nogil:
        cdef double log_jacobian = 0
        if self.transform is None:
            memcpy(point, x, self.ndim * sizeof(double))
        else:
            self.transform.compute(x, &log_jacobian, point)
        return log_jacobian

    def prepare_batches(self):
        programs = self.batch_programs and self.batch_programs()
        if programs and self.batch_density is None:
            size = self.ndim * BATCH
            if self.transform is not None:
                width = self.point_size * BATCH
                self.batch_transform = machine_for(programs[1], size, BATCH, width)
            self.batch_density = machine_for(programs[0], size, BATCH, 1)
        return self.batch_density is not None

    cdef int evaluate_batch(
        self, const double* x, Py_ssize_t stride, double* values
    ) except -1 nogil:
        cdef Py_ssize_t i
        for i in range(self.ndim):
            memcpy(
                self.batch_density.input.entries + i * BATCH, x + i * stride, BATCH * sizeof(double)
            )
        self.batch_density.compute_from_input(values, NULL)
        for i in range(BATCH):
            if values[i] == libm.INFINITY:
                values[i] = -libm.INFINITY
        return 0

    cdef int constrain_batch(
        self, const double* x, double* points, double* log_jacobians
    ) except -1 nogil:
        if self.transform is None:
            return Evaluator.constrain_batch(self, x, points, log_jacobians)
        return self.batch_transform.compute(x, log_jacobians, points)

    @property
    def workspace_bytes(self):
        return self.density.workspace_bytes

    @property
    def n_parts(self):
        return self.density.n_parts

    def help(self):
        with nogil:
            help_until_dismissed(&self.density.crew)

    def dismiss(self):
        atomic_write(&self.density.crew.signal, -1)

    def repeat(self, x, Py_ssize_t count):
        """Find the value and gradient `count` times with no Python between, for timing."""
        slopes = np.empty(self.ndim)
        cdef const double* position = doubles(x, self.ndim)
        cdef double* gradient = doubles(slopes, self.ndim)
        with nogil:
            for _ in range(count):
                self.evaluate(position, gradient)


@cython.final
cdef class ChangedVariables(Evaluator):
    """Another evaluator, in coordinates z from which a program gives its own x.

    `forward` takes z and the map's `settings` to the log Jacobian and x. `backward` takes those and
    the gradient by x to the gradient by z, with the Jacobian's share.
    """

    cdef Evaluator inner
    cdef Machine forward, backward
    cdef object workspace
    cdef double* arguments  # z, the settings, and the gradient by x
    cdef double* by_x
    cdef double* x

    def __init__(self, inner, forward, backward, settings):
        self.inner = as_native(inner)
        self.ndim, self.n_implied = self.inner.ndim, self.inner.n_implied
        cdef Py_ssize_t n_inputs = self.ndim + len(settings)
        self.forward = machine_for(forward, n_inputs, 1, self.ndim)
        self.backward = machine_for(backward, n_inputs + self.ndim, self.ndim, 1)
        self.workspace = aligned_zeros((n_inputs + 2 * self.ndim,))
        self.workspace[self.ndim : n_inputs] = settings
        self.arguments = doubles(self.workspace, self.workspace.size)
        self.by_x = self.arguments + n_inputs
        self.x = self.by_x + self.ndim

    cdef inline double move_to(self, const double* z) noexcept nogil:
        """Set x, and return the log Jacobian."""
        cdef double log_jacobian = 0
        memcpy(self.arguments, z, self.ndim * sizeof(double))
        self.forward.compute(self.arguments, &log_jacobian, self.x)
        return log_jacobian

    cdef double evaluate(self, const double* z, double* gradient) except? 1e308 nogil:
        cdef double value = self.move_to(z)
        if not libm.isfinite(value):  # a scale is out of range, so the point is impossible
            return -libm.INFINITY
        value += self.inner.evaluate(self.x, NULL if gradient == NULL else self.by_x)
        if gradient != NULL:
            self.backward.compute(self.arguments, gradient, NULL)
        return value

    cdef double constrain(self, const double* z, double* point) noexcept nogil:
        cdef double log_jacobian = self.move_to(z)
        return log_jacobian + self.inner.constrain(self.x, point)

    def to_inner_scale(self, z):
        self.move_to(doubles(z, self.ndim))
        return self.workspace[len(self.workspace) - self.ndim :].copy()
