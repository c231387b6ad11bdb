# Hamiltonian dynamics for nuts.pyx.
#
# The metric is held as a factor F of the inverse mass matrix F'F, and momenta in F's coordinates,
# where they are standard normal. Kinetic energy and the U-turn test are then plain dot products.

cdef struct Point:
    double* position
    double* gradient
    double* momentum
    double* force  # F @ gradient
    double log_density


@cython.final
cdef class Hamiltonian:
    cdef Evaluator evaluator
    cdef Py_ssize_t ndim
    cdef list arrays
    cdef const double* scales  # F = rotation @ diag(scales)
    cdef const double* rotation  # (ndim, ndim) and symmetric, or NULL for a diagonal metric
    cdef double* workspace
    cdef int64_t* n_nan

    def __init__(self, evaluator, state):
        self.evaluator = as_native(evaluator)
        self.ndim = self.evaluator.ndim
        self.arrays = list(state.values())
        self.scales = doubles(state["scales"], self.ndim)
        if state["rotated"][0]:
            self.rotation = doubles(state["rotation"], self.ndim * self.ndim)
        self.workspace = self.new_vectors(1)
        self.n_nan = integers(state["nan"], 1)

    cdef double* new_vectors(self, Py_ssize_t count) except NULL:
        array = aligned_zeros((count, self.ndim))
        self.arrays.append(array)
        return doubles(array, count * self.ndim)

    cdef Point new_point(self) except *:
        """Return a point whose four vectors follow each other in memory."""
        cdef double* block = self.new_vectors(4)
        return Point(block, block + self.ndim, block + 2 * self.ndim, block + 3 * self.ndim, 0)

    cdef inline void assign(self, Point* point, const Point* other) noexcept nogil:
        copy(point.position, other.position, 4 * self.ndim)
        point.log_density = other.log_density

    cdef inline void rotate(self, const double* vector, double* out) noexcept nogil:
        cdef Py_ssize_t i
        if self.rotation == NULL:
            copy(out, vector, self.ndim)
        else:
            for i in range(self.ndim):
                out[i] = dot(self.rotation + i * self.ndim, vector, self.ndim)

    cdef inline void update_force(self, Point* point) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.ndim):
            self.workspace[i] = self.scales[i] * point.gradient[i]
        self.rotate(self.workspace, point.force)

    cdef inline void refresh(self, Point* point, bitgen_t* bits) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.ndim):
            point.momentum[i] = standard_normal(bits)
        self.update_force(point)

    cdef inline double energy(self, const Point* point) noexcept nogil:
        cdef double kinetic = 0.5 * dot(point.momentum, point.momentum, self.ndim)
        cdef double energy = kinetic - point.log_density
        return INFINITY if isnan(energy) else energy

    cdef inline int leapfrog(self, Point* point, double step) except -1 nogil:
        cdef Py_ssize_t i
        for i in range(self.ndim):
            point.momentum[i] += 0.5 * step * point.force[i]
        self.rotate(point.momentum, self.workspace)
        for i in range(self.ndim):
            point.position[i] += step * self.scales[i] * self.workspace[i]
        point.log_density = self.evaluator.evaluate(point.position, point.gradient)
        self.n_nan[0] += isnan(point.log_density) != 0
        self.update_force(point)
        for i in range(self.ndim):
            point.momentum[i] += 0.5 * step * point.force[i]
        return 0
