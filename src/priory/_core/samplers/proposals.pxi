# The proposals of metropolis.pyx. Each is built afresh for a chunk of steps, and keeps all that it
# learns in the chain's state, so where a chunk ends changes nothing. Each has two methods:
#
#   draw      write a candidate, and return log q(x | candidate) - log q(candidate | x)
#   observe   learn the candidate's fate
#
# Needs ziggurat.pxi.

cimport cython
from libc.math cimport log, sqrt
from libc.stdint cimport int64_t

from priory._core.arrays cimport copy, doubles, integers, new_array
from priory._core.rng cimport Bits, bits_of, standard_exponential
from priory._core.samplers.moments cimport Moments, add_point, moments_of

from priory._core.arrays import aligned_zeros


cdef class Proposal:
    cdef object state, rng
    cdef Py_ssize_t ndim
    cdef Bits* bits

    def __init__(self, state, rng):
        self.state, self.rng = dict(state), rng
        self.ndim = len(state["position"])
        self.bits = bits_of(rng)


@cython.final
cdef class FixedWidth(Proposal):
    """A normal step of a given width in each coordinate."""

    cdef const double* width

    def __init__(self, state, rng):
        Proposal.__init__(self, state, rng)
        self.width = doubles(state["width"], self.ndim)

    cdef inline double draw(self, const double* x, double* candidate) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.ndim):
            candidate[i] = x[i] + self.width[i] * normal(self.bits)
        return 0

    cdef inline void observe(self, bint accepted) noexcept nogil:
        pass


@cython.final
cdef class Custom(Proposal):
    """A Python function of (x, rng) that returns a checked candidate and its Hastings term."""

    cdef object function

    def __init__(self, state, rng, function):
        Proposal.__init__(self, state, rng)
        self.function = function

    cdef double draw(self, const double* x, double* candidate) except? 1e308 nogil:
        with gil:
            moved, log_hastings = self.function(new_array(x, self.ndim), self.rng)
            copy(candidate, doubles(moved, self.ndim), self.ndim)
            return log_hastings

    cdef inline void observe(self, bint accepted) noexcept nogil:
        pass


cdef class Shaped(Proposal):
    """Steps along `directions`, whose rows are the columns of a covariance's Cholesky factor."""

    cdef const double* directions  # (ndim, ndim), upper triangular
    cdef double* scale
    cdef double[2] nudge           # multiplies a scale after a rejection and after an acceptance
    cdef object workspace
    cdef double* noise             # (ndim,)

    def __init__(self, state, rng, double grow=1, double shrink=1):
        Proposal.__init__(self, state, rng)
        self.directions = doubles(state["directions"], self.ndim * self.ndim)
        self.scale = doubles(state["scale"], 1)
        self.nudge[0], self.nudge[1] = shrink, grow
        self.workspace = aligned_zeros((self.ndim,))
        self.noise = doubles(self.workspace, self.ndim)

    @cython.final
    cdef inline void displace(self, const double* origin, double by, double* out) noexcept nogil:
        """out = origin + by * noise @ directions."""
        cdef Py_ssize_t i, j
        cdef double total
        for i in range(self.ndim):
            total = 0
            for j in range(i + 1):
                total += self.noise[j] * self.directions[j * self.ndim + i]
            out[i] = origin[i] + by * total


@cython.final
cdef class Correlated(Shaped):
    """A normal step with the learnt covariance."""

    cdef inline double draw(self, const double* x, double* candidate) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.ndim):
            self.noise[i] = normal(self.bits)
        self.displace(x, self.scale[0], candidate)
        return 0

    cdef inline void observe(self, bint accepted) noexcept nogil:
        if self.nudge[0] != 1:
            self.scale[0] *= self.nudge[accepted]


@cython.final
cdef class Exploring(Shaped):
    """For warm-up: a step along each direction in turn, each with a length of its own.

    One shared scale would be set by the narrowest direction and never learn the widest.
    """

    cdef double* lengths   # (ndim,)
    cdef double* offset    # (ndim,): the way come since the window began, in directions
    cdef int64_t* turn
    cdef double move
    cdef Moments moments   # of the offset, after each sweep

    def __init__(self, state, rng, double grow, double shrink):
        Shaped.__init__(self, state, rng, grow, shrink)
        self.lengths = doubles(state["lengths"], self.ndim)
        self.offset = doubles(state["offset"], self.ndim)
        self.turn = integers(state["turn"], 1)
        if not 0 <= self.turn[0] < self.ndim:
            raise ValueError(f"the chain has no direction {self.turn[0]}")
        self.moments = moments_of(state, "offset", self.ndim)

    cdef inline double draw(self, const double* x, double* candidate) noexcept nogil:
        cdef const double* direction = self.directions + self.turn[0] * self.ndim
        cdef Py_ssize_t i
        self.move = self.lengths[self.turn[0]] * normal(self.bits)
        for i in range(self.ndim):
            candidate[i] = x[i] + self.move * direction[i]
        return 0

    cdef inline void observe(self, bint accepted) noexcept nogil:
        if accepted:
            self.offset[self.turn[0]] += self.move
        self.lengths[self.turn[0]] *= self.nudge[accepted]
        self.turn[0] += 1
        if self.turn[0] == self.ndim:
            self.turn[0] = 0
            add_point(self.moments, self.offset, self.noise)


@cython.final
cdef class Independent(Shaped):
    """Draws from a Student t (4 degrees of freedom) about `centre`; every `period`-th step walks.

    The chain is followed in standard coordinates: position = centre + standard @ directions.
    """

    cdef const double* centre
    cdef double* standard
    cdef int64_t* turn
    cdef int64_t* jumps  # accepted independent draws
    cdef int64_t period
    cdef double[2] log_q  # of the chain's point and of the candidate

    def __init__(self, state, rng, double grow=1, double shrink=1):
        Shaped.__init__(self, state, rng, grow, shrink)
        self.centre = doubles(state["centre"], self.ndim)
        self.standard = doubles(state["standard"], self.ndim)
        self.turn = integers(state["turn"], 1)
        self.jumps = integers(state["jumps"], 1)
        self.period = integers(state["period"], 1)[0]
        self.log_q[0] = self.log_t(self.standard)

    cdef inline double log_t(self, const double* z) noexcept nogil:
        cdef double squared = 0
        cdef Py_ssize_t i
        for i in range(self.ndim):
            squared += z[i] * z[i]
        return -0.5 * (4 + self.ndim) * log(4 + squared)

    cdef inline double draw(self, const double* x, double* candidate) noexcept nogil:
        cdef Py_ssize_t i
        cdef double stretch
        cdef bint walks = self.turn[0] == 0
        if walks:
            for i in range(self.ndim):
                self.noise[i] = self.standard[i] + self.scale[0] * normal(self.bits)
        else:
            # Half a chi-squared with 4 degrees of freedom is the sum of two exponentials.
            stretch = standard_exponential(self.bits)
            stretch = sqrt(2 / (stretch + standard_exponential(self.bits)))
            for i in range(self.ndim):
                self.noise[i] = stretch * normal(self.bits)
        self.displace(self.centre, 1, candidate)
        self.log_q[1] = self.log_t(self.noise)
        return 0 if walks else self.log_q[0] - self.log_q[1]

    cdef inline void observe(self, bint accepted) noexcept nogil:
        cdef double* points[2]
        points[0], points[1] = self.standard, self.noise
        copy(self.standard, points[accepted], self.ndim)
        self.log_q[0] = self.log_q[accepted]
        if self.turn[0] == 0:
            self.scale[0] *= self.nudge[accepted]
        else:
            self.jumps[0] += accepted
        self.turn[0] = self.turn[0] + 1 if self.turn[0] < self.period - 1 else 0
