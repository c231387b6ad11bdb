"""Mini-batch gradient ascent."""

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport isfinite
from libc.stdint cimport int64_t, uint64_t

from priory._core.arrays cimport doubles, integers
from priory._core.rng cimport bitgen_t, bits_of
from priory._core.target cimport Evaluator, as_native

import numpy as np


cdef void shuffle(int64_t* order, Py_ssize_t n_rows, bitgen_t* bits) noexcept nogil:
    """Fisher-Yates. Each 64 random bits serve two swaps, the low half first."""
    cdef uint64_t word = 0
    cdef Py_ssize_t row, other
    for row in range(n_rows):
        word = word >> 32 if row & 1 else bits.next_uint64(bits.state)
        other = ((word & 0xffffffffU) * <uint64_t>(row + 1)) >> 32
        order[row], order[other] = order[other], order[row]


cdef int step_uphill(Evaluator evaluator, double* x, double* gradient, double rate) except -1 nogil:
    cdef Py_ssize_t i
    evaluator.evaluate(x, gradient)
    for i in range(evaluator.ndim):
        x[i] += rate * gradient[i]
    return 0


def ascend(
    evaluator, x, double rate, Py_ssize_t epochs, Py_ssize_t batch_size, Py_ssize_t n_rows, rng
):
    """Move `x` in place, and return the log density after each epoch, up to the first bad one."""
    cdef Evaluator native = as_native(evaluator)
    cdef bint batched = 0 < batch_size < n_rows
    if batched and n_rows != native.n_rows:
        raise ValueError(f"the evaluator does not have {n_rows} rows")
    rows, slopes, values = np.arange(n_rows), np.zeros(native.ndim), np.empty(epochs)
    cdef int64_t* order = integers(rows, n_rows)
    cdef double* position = doubles(x, native.ndim)
    cdef double* gradient = doubles(slopes, native.ndim)
    cdef double* history = doubles(values, epochs)
    cdef bitgen_t* bits = bits_of(rng)
    cdef Py_ssize_t epoch, first
    for epoch in range(epochs):
        with nogil:
            if batched:
                shuffle(order, n_rows, bits)
                first = 0
                while first < n_rows:
                    native.select(order + first, min(batch_size, n_rows - first))
                    step_uphill(native, position, gradient, rate)
                    first += batch_size
                native.select(NULL, 0)
            else:
                step_uphill(native, position, gradient, rate)
            history[epoch] = native.evaluate(position, NULL)
        if not isfinite(history[epoch]):
            return values[:epoch + 1]
        PyErr_CheckSignals()
    return values
