# Hamiltonian dynamics for trajectory.pxi.
#
# The metric is held as a factor F of the inverse mass matrix F'F, and momenta in F's coordinates,
# where they are standard normal. Kinetic energy and the U-turn test are then plain dot products.
#
# Needs padded.pxi.

cimport cython
from libc.math cimport INFINITY, isnan
from libc.stdint cimport int64_t

from priory._core.arrays cimport copy, doubles, integers
from priory._core.rng cimport bitgen_t, standard_normal
from priory._core.simd cimport LANES, splat, vec
from priory._core.target cimport Evaluator, as_native

from priory._core.arrays import aligned_zeros

cdef struct Point:
    vec* position
    vec* gradient
    vec* momentum
    vec* force  # F @ gradient
    double log_density
    double energy


@cython.final
cdef class Hamiltonian:
    cdef Evaluator evaluator
    cdef Py_ssize_t ndim, n_vecs
    cdef list arrays
    cdef vec* scales    # F = rotation @ diag(scales)
    cdef bint is_rotated
    # The rotation is symmetric. It is dense, or else of low rank: I + axes.T @ diag(excess) @ axes.
    cdef vec* rotation  # (ndim, n_vecs), or NULL
    cdef vec* axes      # (rank, n_vecs)
    cdef const double* excess
    cdef double* along_axes
    cdef Py_ssize_t rank
    cdef vec* workspace
    cdef int64_t* n_nan

    def __init__(self, evaluator, state):
        self.evaluator = as_native(evaluator)
        self.ndim = self.evaluator.ndim
        self.n_vecs = (self.ndim + 7) // 8 * PER_EIGHT
        self.arrays = list(state.values())
        self.scales = self.padded_rows(state["scales"], 1)
        if state["rotated"][0]:
            self.rotation = self.padded_rows(state["rotation"], self.ndim)
        elif "rank" in state and state["rank"][0]:
            self.rank = state["rank"][0]
            self.axes = self.padded_rows(state["axes"][: self.rank], self.rank)
            self.excess = doubles(state["excess"][: self.rank], self.rank)
            self.along_axes = <double*>self.new_vectors(self.rank // self.ndim + 1)
        self.is_rotated = self.rotation != NULL or self.rank > 0
        self.workspace = self.new_vectors(1)
        self.n_nan = integers(state["nan"], 1)

    cdef vec* new_vectors(self, Py_ssize_t count) except NULL:
        array = aligned_zeros((count, self.n_vecs * LANES))
        self.arrays.append(array)
        return <vec*>doubles(array, array.size)

    cdef vec* padded_rows(self, array, Py_ssize_t count) except NULL:
        cdef const double* source = doubles(array, count * self.ndim)
        cdef vec* rows = self.new_vectors(count)
        cdef Py_ssize_t row
        for row in range(count):
            copy(<double*>(rows + row * self.n_vecs), source + row * self.ndim, self.ndim)
        return rows

    cdef Point new_point(self) except *:
        """Return a point whose four vectors follow each other in memory."""
        cdef vec* block = self.new_vectors(4)
        cdef Py_ssize_t n = self.n_vecs
        return Point(block, block + n, block + 2 * n, block + 3 * n, 0, 0)

    cdef inline void assign(self, Point* point, const Point* other) noexcept nogil:
        assign(point.position, other.position, 4 * self.n_vecs)
        point.log_density, point.energy = other.log_density, other.energy

    cdef inline void rotate(self, vec* out, const vec* x) noexcept nogil:
        cdef Py_ssize_t i, n_vecs = self.n_vecs
        if self.rotation != NULL:
            combine_rows(out, self.rotation, <const double*>x, self.ndim, n_vecs)
            return
        for i in range(self.rank):
            self.along_axes[i] = self.excess[i] * inner_product(self.axes + i * n_vecs, x, n_vecs)
        combine_rows(out, self.axes, self.along_axes, self.rank, n_vecs)
        for i in range(n_vecs):
            out[i] += x[i]

    cdef inline void update_force(self, Point* point) noexcept nogil:
        cdef vec* scaled = self.workspace if self.is_rotated else point.force
        cdef Py_ssize_t i, n_vecs = self.n_vecs
        for i in range(n_vecs):
            scaled[i] = self.scales[i] * point.gradient[i]
        if self.is_rotated:
            self.rotate(point.force, scaled)

    cdef inline void refresh(self, Point* point, bitgen_t* bits) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.ndim):
            (<double*>point.momentum)[i] = standard_normal(bits)
        self.update_force(point)
        self.update_energy(point)

    cdef inline void update_energy(self, Point* point) noexcept nogil:
        cdef double energy = 0.5 * squared_length(point.momentum, self.n_vecs) - point.log_density
        point.energy = INFINITY if isnan(energy) else energy

    cdef inline void kick(self, Point* point, const Point* start, double step) noexcept nogil:
        cdef vec* momentum = point.momentum
        cdef const vec* before = start.momentum
        cdef const vec* force = start.force
        cdef Py_ssize_t i
        for i in range(self.n_vecs):
            momentum[i] = before[i] + splat(step) * force[i]

    cdef inline void drift(self, Point* point, const Point* start, double step) noexcept nogil:
        cdef vec* position = point.position
        cdef const vec* before = start.position
        cdef vec* rotated = point.momentum
        cdef Py_ssize_t i
        if self.is_rotated:
            rotated = self.workspace
            self.rotate(rotated, point.momentum)
        for i in range(self.n_vecs):
            position[i] = before[i] + splat(step) * self.scales[i] * rotated[i]

    cdef inline int integrate(
        self, Point* point, const Point* start, double time, int n_steps
    ) except -1 nogil:
        """Set `point` to where this many leapfrog steps from `start` lead in this time."""
        cdef double step = time / n_steps
        for _ in range(n_steps):
            self.kick(point, start, 0.5 * step)
            self.drift(point, start, step)
            point.log_density = self.evaluator.evaluate(
                <double*>point.position, <double*>point.gradient
            )
            self.n_nan[0] += isnan(point.log_density) != 0
            self.update_force(point)
            self.kick(point, point, 0.5 * step)
            if not point.log_density > -INFINITY:  # the gradient is undefined
                break
            start = point
        self.update_energy(point)
        return 0
