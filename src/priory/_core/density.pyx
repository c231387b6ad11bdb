"""Evaluates a user's function: through the interpreter, or as C code with no GIL."""

cimport cython
from libc.math cimport INFINITY, NAN, isfinite
from libc.stdint cimport uintptr_t

from priory._core.arrays cimport copy, doubles, new_array
from priory._core.target cimport Evaluator, as_native

from priory._core.arrays import aligned_zeros

ctypedef int (*NativeFunction)(size_t ndim, const double* x, double* out, void* data) noexcept nogil


@cython.final
cdef class Caller:
    """Calls one `Callback` of priory/_models/callbacks.py, always on a copy of x."""

    cdef object callback, function, args, workspace
    cdef Py_ssize_t ndim, size
    cdef NativeFunction native
    cdef void* data
    cdef double* argument

    def __init__(self, callback, Py_ssize_t ndim):
        self.callback, self.function, self.args = callback, callback.interpreted, callback.args
        self.ndim, self.size = ndim, callback.size
        self.native = <NativeFunction><uintptr_t>callback.address
        self.data = <void*><uintptr_t>callback.data_address
        self.workspace = aligned_zeros((ndim,))
        self.argument = doubles(self.workspace, ndim)

    cdef int call(self, const double* x, double* out) except -1 nogil:
        """Fill `out` and return 1, or return 0 if the function rejects the point."""
        cdef Py_ssize_t i
        cdef int status
        if self.native == NULL:
            with gil:
                return self.interpret(x, out)
        # A callback that raises returns garbage; the NaN shows that it wrote nothing.
        for i in range(self.size):
            out[i] = NAN
        copy(self.argument, x, self.ndim)
        status = self.native(self.ndim, self.argument, out, self.data)
        if status < 0:
            with gil:
                raise self.callback.failure(status, new_array(x, self.ndim))
        return status == 0

    cdef int interpret(self, const double* x, double* out) except -1:
        if self.args:
            result = self.function(new_array(x, self.ndim), *self.args)
        else:
            result = self.function(new_array(x, self.ndim))
        if self.size == 1 and isinstance(result, float):
            out[0] = result
        else:
            result = self.callback.checked(result)
            copy(out, doubles(result, self.size), self.size)
        return 1


@cython.final
cdef class DensityEvaluator(Evaluator):
    cdef Caller function, derivative
    cdef object bounds
    cdef const double* lower
    cdef const double* upper

    def __init__(self, function, gradient, lower, upper):
        self.ndim = len(lower)
        self.function = Caller(function, self.ndim)
        self.derivative = None if gradient is None else Caller(gradient, self.ndim)
        self.bounds = lower, upper
        self.lower = doubles(lower, self.ndim)
        self.upper = doubles(upper, self.ndim)

    cdef double evaluate(self, const double* x, double* gradient) except? 1e308 nogil:
        cdef double value
        cdef Py_ssize_t i
        for i in range(self.ndim):
            if not (self.lower[i] <= x[i] <= self.upper[i] and isfinite(x[i])):
                return -INFINITY
        if not self.function.call(x, &value):
            return -INFINITY
        if value == INFINITY:
            with gil:
                raise self.function.callback.infinite(new_array(x, self.ndim))
        if gradient != NULL and isfinite(value):
            if self.derivative is None:
                raise TypeError("this density has no gradient")
            if not self.derivative.call(x, gradient):
                return -INFINITY
        return value


@cython.final
cdef class WithFallback(Evaluator):
    """Another evaluator, and a Python function for wherever that gives NaN.

    The function takes x and whether a gradient is needed, and returns the value and the gradient.
    """

    cdef Evaluator inner
    cdef object function

    def __init__(self, inner, function):
        self.inner, self.function = as_native(inner), function
        self.ndim = self.inner.ndim

    cdef double evaluate(self, const double* x, double* gradient) except? 1e308 nogil:
        cdef double value = self.inner.evaluate(x, gradient)
        if value == value:
            return value
        with gil:
            value, slopes = self.function(new_array(x, self.ndim), gradient != NULL)
            if gradient != NULL:
                copy(gradient, doubles(slopes, self.ndim), self.ndim)
        return value
