"""Any bounded evaluator, seen from an unconstrained scale."""

cimport cython
from libc.math cimport INFINITY, exp, fabs, log

from priory._core.arrays cimport doubles
from priory._core.target cimport Evaluator, as_native

from priory._core.arrays import aligned_zeros


@cython.final
cdef class Unconstrained(Evaluator):
    """Maps u to low + exp(u), high - exp(u) or low + (high - low) * logistic(u)."""

    cdef Evaluator inner
    cdef object arrays
    cdef const double* lower
    cdef const double* upper
    cdef double jacobian_weight  # 1 for sampling; 0 to maximise the density on the user's scale
    cdef double* point
    cdef double* slope           # d point / du
    cdef double* jacobian_slope  # d log Jacobian / du

    def __init__(self, inner, lower, upper, bint jacobian):
        self.inner = as_native(inner)
        self.ndim = self.inner.ndim
        workspace = aligned_zeros((3, self.ndim))
        self.arrays = lower, upper, workspace
        self.lower = doubles(lower, self.ndim)
        self.upper = doubles(upper, self.ndim)
        self.jacobian_weight = jacobian
        self.point = doubles(workspace, 3 * self.ndim)
        self.slope = self.point + self.ndim
        self.jacobian_slope = self.slope + self.ndim

    cdef double constrain(self, const double* x, double* point) noexcept nogil:
        cdef double low, high, odds, share, log_jacobian = 0
        cdef Py_ssize_t i
        for i in range(self.ndim):
            low, high = self.lower[i], self.upper[i]
            if low == -INFINITY and high == INFINITY:
                point[i] = x[i]
                self.slope[i] = 1
            elif low == -INFINITY or high == INFINITY:
                self.slope[i] = exp(x[i]) if high == INFINITY else -exp(x[i])
                point[i] = (low if high == INFINITY else high) + self.slope[i]
                self.jacobian_slope[i] = 1
                log_jacobian += x[i]
            else:
                # Measure from the nearer end, where the digits matter.
                odds = exp(-fabs(x[i]))
                share = odds / (1 + odds)
                point[i] = low + (high - low) * share if x[i] < 0 else high - (high - low) * share
                self.slope[i] = (high - low) * share * (1 - share)
                self.jacobian_slope[i] = 1 - 2 * share if x[i] < 0 else 2 * share - 1
                log_jacobian += log(self.slope[i])
        return self.jacobian_weight * log_jacobian

    cdef double evaluate(self, const double* x, double* gradient) except? 1e308 nogil:
        cdef double log_jacobian = self.constrain(x, self.point)
        cdef Py_ssize_t i
        for i in range(self.ndim):
            # Rounding can land on a bound, where a valid density may be infinite.
            if not self.lower[i] < self.point[i] < self.upper[i]:
                return -INFINITY
        cdef double value = self.inner.evaluate(self.point, gradient)
        if gradient != NULL:
            for i in range(self.ndim):
                gradient[i] = (
                    gradient[i] * self.slope[i] + self.jacobian_weight * self.jacobian_slope[i]
                )
        return value + log_jacobian
