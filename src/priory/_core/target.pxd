# The contract between models and inference.
#
# A target (priory/_base/target.py) owns read-only data. It hands each chain or thread an
# Evaluator of its own, which holds the workspace. The loops see nothing else of a model.

from libc.stdint cimport int64_t

cdef enum:
    BATCH = 8  # points that are evaluated at once, side by side in vector lanes


cdef class Evaluator:
    cdef readonly Py_ssize_t ndim
    cdef Py_ssize_t n_implied  # entries that a point has beyond `ndim`, such as a simplex's last

    # Return the log density at x and, unless `gradient` is NULL, write its gradient. -inf and NaN
    # mean "reject this point", and leave the gradient undefined. It is never +inf.
    cdef double evaluate(self, const double* x, double* gradient) except? 1e308 nogil

    # Write the `point_size` entries that x stands for on the user's scale, and return the log
    # Jacobian that `evaluate` has added. By default the point is x.
    cdef double constrain(self, const double* x, double* point) noexcept nogil

    # Optional. Make `evaluate` use only these rows of the data, and their share of the prior;
    # NULL brings back all rows. The caller keeps `rows` alive and in range.
    cdef int select(self, const int64_t* rows, Py_ssize_t n_rows) except -1 nogil

    # Optional: `evaluate` and `constrain` for BATCH points, in about the time of one or two. Call
    # them only once `prepare_batches()` has returned True. Coordinate i of point k is at
    # x[i * stride + k], or at [i * BATCH + k] where there is no stride. A point's result does not
    # depend on its place or its neighbours, and may differ from that of `evaluate` by rounding.
    cdef int evaluate_batch(
        self, const double* x, Py_ssize_t stride, double* values
    ) except -1 nogil
    cdef int constrain_batch(
        self, const double* x, double* points, double* log_jacobians
    ) except -1 nogil


cdef Evaluator as_native(object evaluator)
