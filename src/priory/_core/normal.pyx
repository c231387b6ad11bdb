"""The posterior of a normal mean and standard deviation."""

cimport cython
from libc.math cimport INFINITY, exp, log

from priory._core.simd cimport (
    LANES,
    if_less,
    load_vec,
    pade_exp,
    positive_log,
    splat,
    split_exponent,
    store_vec,
    vabs,
    vec,
    vexp,
)
from priory._core.target cimport BATCH, Evaluator

cdef double SMALLEST_STD = 1e-300
cdef double LOG_LIMIT = -log(SMALLEST_STD)


cdef class NormalEvaluator(Evaluator):
    """Works on centred sufficient statistics, so its cost does not depend on the data's size."""

    cdef double n, centre, spread, constant
    cdef double mean_location, mean_rate, std_location, std_rate  # a rate is 1 / scale

    def __init__(self, summary):
        self.ndim = 2
        self.n, self.centre, self.spread = summary.n, summary.centre, summary.spread
        self.mean_location, self.mean_rate = summary.mean_prior[0], 1 / summary.mean_prior[1]
        self.std_location, self.std_rate = summary.std_prior[0], 1 / summary.std_prior[1]
        self.constant = summary.constant

    @cython.final
    cdef inline double at(
        self, double mean, double std, double log_std, double* gradient
    ) noexcept nogil:
        cdef double inverse = 1 / std
        cdef double offset = (self.centre - mean) * inverse
        cdef double spread = self.spread * inverse
        cdef double misfit = self.n * (spread * spread + offset * offset)
        cdef double z_mean = (mean - self.mean_location) * self.mean_rate
        cdef double z_std = (std - self.std_location) * self.std_rate
        if gradient != NULL:
            gradient[0] = self.n * offset * inverse - z_mean * self.mean_rate
            gradient[1] = (misfit - self.n) * inverse - z_std * self.std_rate
        return self.constant - self.n * log_std - 0.5 * (misfit + z_mean * z_mean + z_std * z_std)

    cdef double evaluate(self, const double* x, double* gradient) except? 1e308 nogil:
        if not x[1] > SMALLEST_STD:
            return -INFINITY
        return self.at(x[0], x[1], log(x[1]), gradient)

    def prepare_batches(self):
        return True

    @cython.final
    cdef inline vec at_lanes(self, vec mean, vec std, vec inverse_std, vec rest) noexcept nogil:
        """As `at`, with a point in each lane. `rest` is added, for the other terms."""
        cdef vec offset = (splat(self.centre) - mean) * inverse_std
        cdef vec spread = splat(self.spread) * inverse_std
        cdef vec z_mean = (mean - splat(self.mean_location)) * splat(self.mean_rate)
        cdef vec z_std = (std - splat(self.std_location)) * splat(self.std_rate)
        cdef vec squares = splat(self.n) * (spread * spread + offset * offset) + z_std * z_std
        return (rest - splat(0.5) * z_mean * z_mean) - splat(0.5) * squares

    cdef int evaluate_batch(
        self, const double* x, Py_ssize_t stride, double* values
    ) except -1 nogil:
        cdef Py_ssize_t part, lane
        cdef vec std, value
        for part in range(BATCH // LANES):
            lane = part * LANES
            std = load_vec(x + stride + lane)
            value = self.at_lanes(load_vec(x + lane), std, splat(1) / std, splat(self.constant))
            value -= splat(self.n) * positive_log(std)
            store_vec(values + lane, if_less(splat(SMALLEST_STD), std, value, splat(-INFINITY)))
        return 0


@cython.final
cdef class LogStdEvaluator(NormalEvaluator):
    """The same over (mean, log std), with the Jacobian; it needs no logarithm."""

    # The last point constrained and the last evaluated. After a Metropolis step, the chain is at
    # one of them, which saves an exponential.
    cdef double[2] log_stds, stds

    def __cinit__(self):
        self.stds[0] = self.stds[1] = 1

    cdef double evaluate(self, const double* x, double* gradient) except? 1e308 nogil:
        cdef double std = exp(x[1])
        self.log_stds[1], self.stds[1] = x[1], std
        if not SMALLEST_STD < std < INFINITY:
            return -INFINITY
        cdef double value = self.at(x[0], std, x[1], gradient)
        if gradient != NULL:
            gradient[1] = gradient[1] * std + 1
        return value + x[1]

    cdef double constrain(self, const double* x, double* point) noexcept nogil:
        cdef bint moved = x[1] == self.log_stds[1]
        point[0], point[1] = x[0], self.stds[moved] if x[1] == self.log_stds[moved] else exp(x[1])
        self.log_stds[0], self.stds[0] = x[1], point[1]
        return x[1]

    cdef int evaluate_batch(
        self, const double* x, Py_ssize_t stride, double* values
    ) except -1 nogil:
        cdef Py_ssize_t part, lane
        cdef vec log_std, power, even, odd, above, below, inverse, rest, value
        for part in range(BATCH // LANES):
            lane = part * LANES
            log_std = load_vec(x + stride + lane)
            even = pade_exp(split_exponent(log_std, &power), &odd)
            above = power * (even + odd)  # over `below`, this is the std
            below = even - odd
            inverse = below / above
            rest = splat(self.constant) - splat(self.n - 1) * log_std
            value = self.at_lanes(load_vec(x + lane), above / below, inverse, rest)
            store_vec(
                values + lane, if_less(vabs(log_std), splat(LOG_LIMIT), value, splat(-INFINITY))
            )
        return 0

    cdef int constrain_batch(
        self, const double* x, double* points, double* log_jacobians
    ) except -1 nogil:
        cdef Py_ssize_t part, lane
        for part in range(BATCH // LANES):
            lane = part * LANES
            store_vec(points + lane, load_vec(x + lane))
            store_vec(points + BATCH + lane, vexp(load_vec(x + BATCH + lane)))
            store_vec(log_jacobians + lane, load_vec(x + BATCH + lane))
        return 0
