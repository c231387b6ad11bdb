"""Mini-batch gradient ascent: plain, and Adam."""

cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport isfinite, sqrt
from libc.stdint cimport int64_t, uint64_t

from priory._core.arrays cimport doubles, flag, integers
from priory._core.rng cimport bitgen_t, bits_of
from priory._core.target cimport Evaluator, as_native

import numpy as np

cnp.import_array()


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


def adam(evaluator, x, rates, Py_ssize_t batch_size, rng, halt):
    """Move `x` in place by Adam, for one epoch at each of the `rates`; stop if `halt` is set."""
    cdef Evaluator native = as_native(evaluator)
    cdef Py_ssize_t ndim = native.ndim, n_rows = native.n_rows, epochs = len(rates)
    cdef Py_ssize_t n_batches = max(1, n_rows // max(1, batch_size))
    rows, workspace = np.arange(n_rows), np.zeros((3, ndim))
    cdef int64_t* order = integers(rows, n_rows)
    cdef double* position = doubles(x, ndim)
    cdef double* gradient = doubles(workspace, 3 * ndim)
    cdef double* mean = gradient + ndim
    cdef double* square = mean + ndim
    cdef const double* rate = doubles(rates, epochs)
    cdef volatile unsigned char* halted = flag(halt)
    cdef bitgen_t* bits = bits_of(rng)
    cdef double mean_share = 0, square_share = 0, step  # the shares undo the start from zero
    cdef Py_ssize_t epoch, batch, i, work = 0
    with nogil:
        for epoch in range(epochs):
            if halted[0]:
                break
            if n_batches > 1:
                shuffle(order, n_rows, bits)
            for batch in range(n_batches):
                work += min(n_rows, batch_size) * ndim
                if work > 1 << 28:  # some milliseconds' worth
                    work = 0
                    with gil:
                        PyErr_CheckSignals()
                if n_batches > 1:  # the few rows left over wait for another epoch
                    native.select(order + batch * batch_size, batch_size)
                if halted[0] or not isfinite(native.evaluate(position, gradient)):
                    break
                mean_share += 0.1 * (1 - mean_share)
                square_share += 0.01 * (1 - square_share)
                step = rate[epoch] * sqrt(square_share) / mean_share
                for i in range(ndim):
                    mean[i] += 0.1 * (gradient[i] - mean[i])
                    square[i] += 0.01 * (gradient[i] * gradient[i] - square[i])
                    position[i] += step * mean[i] / sqrt(square[i] + 1e-16)
        native.select(NULL, 0)
