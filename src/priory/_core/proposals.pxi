# The proposals of metropolis.pyx. Each is built afresh for a chunk of steps, and keeps all that it
# learns in the chain's state, so where a chunk ends changes nothing. Each has three methods, which
# take a step's slot in the current block of steps:
#
#   prepare   draw the step's random numbers, and do what can be done before x is known
#   draw      write a candidate, and return log q(x | candidate) - log q(candidate | x)
#   observe   learn the candidate's fate

cdef enum:
    BLOCK = 64


cdef class Proposal:
    cdef object state, rng, workspace
    cdef Py_ssize_t ndim, block
    cdef bitgen_t* bits
    cdef double* noise  # (block, ndim)
    cdef double* moves  # (block, ndim)

    def __init__(self, state, rng):
        self.state, self.rng = dict(state), rng
        self.ndim = len(state["position"])
        self.block = max(1, min(BLOCK, 1024 // self.ndim))
        self.bits = bits_of(rng)
        self.workspace = aligned_zeros((2, self.block, self.ndim))
        self.noise = doubles(self.workspace, 2 * self.block * self.ndim)
        self.moves = self.noise + self.block * self.ndim


@cython.final
cdef class FixedWidth(Proposal):
    """A normal step of a given width in each coordinate."""

    cdef const double* width

    def __init__(self, state, rng):
        Proposal.__init__(self, state, rng)
        self.width = doubles(state["width"], self.ndim)

    cdef inline void prepare(self, Py_ssize_t slot) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.ndim):
            self.moves[slot * self.ndim + i] = self.width[i] * normal(self.bits)

    cdef inline double draw(self, Py_ssize_t slot, double* x, double* candidate) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.ndim):
            candidate[i] = x[i] + self.moves[slot * self.ndim + i]
        return 0

    cdef inline void observe(self, Py_ssize_t slot, bint accepted) noexcept nogil:
        pass


@cython.final
cdef class Custom(Proposal):
    """A Python function of (x, rng) that returns a checked candidate and its Hastings term."""

    cdef object function

    def __init__(self, state, rng, function):
        Proposal.__init__(self, state, rng)
        self.function, self.block = function, 1

    cdef inline void prepare(self, Py_ssize_t slot) noexcept nogil:
        pass

    cdef double draw(self, Py_ssize_t slot, double* x, double* candidate) except? 1e308 nogil:
        with gil:
            moved, log_hastings = self.function(new_array(x, self.ndim), self.rng)
            copy(candidate, doubles(moved, self.ndim), self.ndim)
            return log_hastings

    cdef inline void observe(self, Py_ssize_t slot, bint accepted) noexcept nogil:
        pass


cdef class Shaped(Proposal):
    """Steps along `directions`, whose rows are the columns of a covariance's Cholesky factor."""

    cdef const double* directions  # (ndim, ndim), upper triangular
    cdef double* scale
    cdef double grow, shrink       # multiply a scale after an acceptance and after a rejection

    def __init__(self, state, rng, double grow=1, double shrink=1):
        Proposal.__init__(self, state, rng)
        self.directions = doubles(state["directions"], self.ndim * self.ndim)
        self.scale = doubles(state["scale"], 1)
        self.grow, self.shrink = grow, shrink

    @cython.final
    cdef inline void turn_noise(self, Py_ssize_t slot) noexcept nogil:
        """moves[slot] = noise[slot] @ directions."""
        cdef Py_ssize_t i, j, first = slot * self.ndim
        cdef double total
        for i in range(self.ndim):
            total = 0
            for j in range(i + 1):
                total += self.noise[first + j] * self.directions[j * self.ndim + i]
            self.moves[first + i] = total


@cython.final
cdef class Correlated(Shaped):
    """A normal step with the learnt covariance."""

    cdef inline void prepare(self, Py_ssize_t slot) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.ndim):
            self.noise[slot * self.ndim + i] = normal(self.bits)
        self.turn_noise(slot)

    cdef inline double draw(self, Py_ssize_t slot, double* x, double* candidate) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.ndim):
            candidate[i] = x[i] + self.scale[0] * self.moves[slot * self.ndim + i]
        return 0

    cdef inline void observe(self, Py_ssize_t slot, bint accepted) noexcept nogil:
        if self.grow != 1:
            self.scale[0] *= self.grow if accepted else self.shrink


@cython.final
cdef class Exploring(Shaped):
    """For warm-up: a step along each direction in turn, each with a length of its own.

    One shared scale would be set by the narrowest direction and never learn the widest.
    """

    cdef double* lengths   # (ndim,)
    cdef double* offset    # (ndim,): the way come since the window began, in directions
    cdef int64_t* turn
    cdef Moments moments   # of the offset, after each sweep

    def __init__(self, state, rng, double grow, double shrink):
        Shaped.__init__(self, state, rng, grow, shrink)
        self.lengths = doubles(state["lengths"], self.ndim)
        self.offset = doubles(state["offset"], self.ndim)
        self.turn = integers(state["turn"], 1)
        if not 0 <= self.turn[0] < self.ndim:
            raise ValueError(f"the chain has no direction {self.turn[0]}")
        self.moments = moments_of(state, "offset", self.ndim)

    cdef inline void prepare(self, Py_ssize_t slot) noexcept nogil:
        self.noise[slot] = normal(self.bits)

    cdef inline double draw(self, Py_ssize_t slot, double* x, double* candidate) noexcept nogil:
        cdef const double* direction = self.directions + self.turn[0] * self.ndim
        cdef Py_ssize_t i
        self.noise[slot] *= self.lengths[self.turn[0]]
        for i in range(self.ndim):
            candidate[i] = x[i] + self.noise[slot] * direction[i]
        return 0

    cdef inline void observe(self, Py_ssize_t slot, bint accepted) noexcept nogil:
        if accepted:
            self.offset[self.turn[0]] += self.noise[slot]
        self.lengths[self.turn[0]] *= self.grow if accepted else self.shrink
        self.turn[0] += 1
        if self.turn[0] == self.ndim:
            self.turn[0] = 0
            add_point(self.moments, self.offset, self.moves)


@cython.final
cdef class Independent(Shaped):
    """Draws from a Student t (4 degrees of freedom) about `centre`; every `period`-th step walks.

    The chain is followed in standard coordinates: position = centre + standard @ directions.
    """

    cdef const double* centre
    cdef double* standard
    cdef int64_t* turn   # in the period, of the next step to be prepared
    cdef int64_t* jumps  # accepted independent draws
    cdef int64_t period
    cdef double log_q
    cdef double[BLOCK] candidate_log_q
    cdef bint[BLOCK] walks

    def __init__(self, state, rng, double grow=1, double shrink=1):
        Shaped.__init__(self, state, rng, grow, shrink)
        self.centre = doubles(state["centre"], self.ndim)
        self.standard = doubles(state["standard"], self.ndim)
        self.turn = integers(state["turn"], 1)
        self.jumps = integers(state["jumps"], 1)
        self.period = integers(state["period"], 1)[0]
        self.log_q = self.log_t(self.standard)

    cdef inline double log_t(self, const double* z) noexcept nogil:
        cdef double squared = 0
        cdef Py_ssize_t i
        for i in range(self.ndim):
            squared += z[i] * z[i]
        return -0.5 * (4 + self.ndim) * log(4 + squared)

    cdef inline void place(self, Py_ssize_t slot) noexcept nogil:
        self.turn_noise(slot)
        self.candidate_log_q[slot] = self.log_t(self.noise + slot * self.ndim)

    cdef inline void prepare(self, Py_ssize_t slot) noexcept nogil:
        cdef Py_ssize_t i
        cdef double stretch = 1
        self.walks[slot] = self.turn[0] == 0
        self.turn[0] = self.turn[0] + 1 if self.turn[0] < self.period - 1 else 0
        if not self.walks[slot]:
            # Half a chi-squared with 4 degrees of freedom is the sum of two exponentials.
            stretch = standard_exponential(self.bits)
            stretch = sqrt(2 / (stretch + standard_exponential(self.bits)))
        for i in range(self.ndim):
            self.noise[slot * self.ndim + i] = stretch * normal(self.bits)
        if not self.walks[slot]:
            self.place(slot)

    cdef inline double draw(self, Py_ssize_t slot, double* x, double* candidate) noexcept nogil:
        cdef Py_ssize_t i, first = slot * self.ndim
        if self.walks[slot]:
            for i in range(self.ndim):
                self.noise[first + i] = self.standard[i] + self.scale[0] * self.noise[first + i]
            self.place(slot)
        for i in range(self.ndim):
            candidate[i] = self.centre[i] + self.moves[first + i]
        return 0 if self.walks[slot] else self.log_q - self.candidate_log_q[slot]

    cdef inline void observe(self, Py_ssize_t slot, bint accepted) noexcept nogil:
        if accepted:
            copy(self.standard, self.noise + slot * self.ndim, self.ndim)
            self.log_q = self.candidate_log_q[slot]
        if self.walks[slot]:
            self.scale[0] *= self.grow if accepted else self.shrink
        else:
            self.jumps[0] += accepted
