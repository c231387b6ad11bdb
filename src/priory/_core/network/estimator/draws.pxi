# A table network's outputs under many draws of its weights.
#
# Here the draws lie in the lanes, not the rows: one row then wastes none of them, and an input may
# take another value in each draw. A layer's units are units[unit * ROWS + row].

cimport cython
from libc.stdint cimport int64_t

from priory._core.arrays cimport doubles, integers
from priory._core.simd cimport LANES, VECTOR_BYTES, at_least, real, splat, vec, vtanh

import numpy as np

from priory._core.arrays import aligned_zeros

cdef enum:
    ROWS = 4  # that share each load of a weight

cdef struct Entries:  # compressed rows; see Query in priory/_models/table_network.py
    const int64_t* starts
    const int64_t* inputs
    const double* values
    const int64_t* patterns
    const double* table
    Py_ssize_t n_draws  # of the table


cdef inline void units_block(
    const vec* weights, Py_ssize_t n_inputs, const vec* inputs, vec* sums, int height, int n_rows
) noexcept nogil:
    """The sums of `height` units, for `n_rows` rows; both are constants."""
    cdef vec[8][ROWS] total
    cdef Py_ssize_t i
    cdef int unit, row
    for unit in range(height):
        for row in range(n_rows):
            total[unit][row] = weights[unit * (1 + n_inputs)]
    for i in range(n_inputs):
        for unit in range(height):
            for row in range(n_rows):
                total[unit][row] += weights[unit * (1 + n_inputs) + 1 + i] * inputs[i * ROWS + row]
    for unit in range(height):
        for row in range(n_rows):
            sums[unit * ROWS + row] = total[unit][row]


cdef void layer_sums(
    const vec* weights, Py_ssize_t n_units, Py_ssize_t n_inputs, const vec* inputs, vec* sums,
    Py_ssize_t n_rows,
) noexcept nogil:
    cdef int height
    while n_units:
        if n_rows == 1 and n_units >= 8:
            height = 8
            units_block(weights, n_inputs, inputs, sums, 8, 1)
        elif n_units >= 3:
            height = 3
            units_block(weights, n_inputs, inputs, sums, 3, ROWS)
        else:
            height = 1
            units_block(weights, n_inputs, inputs, sums, 1, ROWS)
        weights += height * (1 + n_inputs)
        sums += height * ROWS
        n_units -= height


@cython.final
cdef class Draws:
    """The draws of one network, packed. It may be used from several threads at once."""

    cdef object packed, widths_array
    cdef const vec* weights      # (groups of LANES draws, weights)
    cdef const int64_t* widths   # of the hidden layers, and then of the varying outputs
    cdef Py_ssize_t n_draws, n_weights, n_dense, n_sparse, n_hidden, n_linear, n_varying, widest
    cdef Py_ssize_t n_first      # units of the first layer and the linear path
    cdef bint tanh

    def __init__(self, architecture, draws):
        self.n_draws, self.n_weights = len(draws), architecture.n_weights
        n_groups = (self.n_draws + LANES - 1) // LANES
        self.packed = aligned_zeros((n_groups, self.n_weights, LANES))
        for lane in range(LANES):
            self.packed[:len(draws[lane::LANES]), :, lane] = draws[lane::LANES]
        self.weights = <vec*>doubles(self.packed, self.packed.size)
        self.n_dense, self.n_sparse = architecture.n_dense, architecture.n_sparse
        self.n_hidden, self.tanh = len(architecture.hidden), architecture.activation == "tanh"
        self.n_linear, self.n_varying = architecture.n_linear, architecture.n_varying
        self.n_first = architecture.n_first + self.n_linear
        self.widths_array = np.array([*architecture.hidden, self.n_varying], np.int64)
        self.widths = integers(self.widths_array, self.n_hidden + 1)
        self.widest = max(self.n_dense, self.n_first, self.widths_array.max())

    cdef inline vec value_of(
        self, const Entries* entries, Py_ssize_t entry, Py_ssize_t first_draw, Py_ssize_t n_lanes
    ) noexcept nogil:
        cdef vec value = splat(entries.values[entry])
        cdef Py_ssize_t lane, pattern = entries.patterns[entry]
        if pattern >= 0:
            for lane in range(n_lanes):
                (<real*>&value)[lane] *= entries.table[
                    pattern * entries.n_draws + first_draw + lane
                ]
        return value

    cdef void first_sums(
        self, const vec* weights, const double* dense, const Entries* entries,
        Py_ssize_t first_row, Py_ssize_t n_rows, Py_ssize_t first_draw, Py_ssize_t n_lanes,
        vec* inputs, vec* sums,
    ) noexcept nogil:
        cdef Py_ssize_t row, i, entry, unit
        cdef const int64_t* starts = entries.starts + first_row
        cdef const vec* sparse = weights + self.n_weights - self.n_sparse * self.n_first
        cdef vec value
        for row in range(n_rows):
            for i in range(self.n_dense):
                inputs[i * ROWS + row] = splat(dense[(first_row + row) * self.n_dense + i])
            for entry in range(starts[row], starts[row + 1]):
                i = entries.inputs[entry]
                if i < self.n_dense:
                    inputs[i * ROWS + row] += self.value_of(entries, entry, first_draw, n_lanes)
        layer_sums(weights, self.n_first, self.n_dense, inputs, sums, n_rows)
        for row in range(n_rows):
            for entry in range(starts[row], starts[row + 1]):
                i = entries.inputs[entry] - self.n_dense
                if i >= 0:
                    value = self.value_of(entries, entry, first_draw, n_lanes)
                    for unit in range(self.n_first):
                        sums[unit * ROWS + row] += value * sparse[i * self.n_first + unit]

    cdef const vec* later_layers(
        self, const vec* weights, vec* first, vec* here, vec* there, Py_ssize_t n_rows
    ) noexcept nogil:
        """From the first layer's sums, return the varying outputs."""
        cdef Py_ssize_t layer, unit, at
        cdef vec* units = first
        weights += self.n_first * (1 + self.n_dense)
        for layer in range(self.n_hidden):
            for unit in range(self.widths[layer]):
                for at in range(unit * ROWS, unit * ROWS + n_rows):
                    units[at] = vtanh(units[at]) if self.tanh else at_least(units[at], splat(0))
            layer_sums(weights, self.widths[layer + 1], self.widths[layer], units, here, n_rows)
            weights += self.widths[layer + 1] * (1 + self.widths[layer])
            units, here, there = here, there, here
        if self.n_hidden:
            for at in range(self.n_linear * ROWS):
                units[at] += first[self.widths[0] * ROWS + at]
        return units

    def fill(self, query, out, Py_ssize_t first_draw):
        """Write the varying outputs to out[:, first_draw:], which is (outputs, draws, rows).

        The query's table has a column for each draw of `out`.
        """
        dense, starts, inputs, values, patterns, table = query
        cdef Py_ssize_t n_outputs, all_draws, n_rows, n_entries = len(inputs), entry, row
        n_outputs, all_draws, n_rows = out.shape
        cdef double* results = doubles(out, n_outputs * all_draws * n_rows)
        cdef const double* rows = doubles(dense, n_rows * self.n_dense)
        cdef Py_ssize_t n_patterns = len(table)
        cdef Entries entries = Entries(
            integers(starts, n_rows + 1), integers(inputs, n_entries), doubles(values, n_entries),
            integers(patterns, n_entries), doubles(table, n_patterns * all_draws), all_draws,
        )
        cdef bint fits = n_outputs >= self.n_varying and 0 <= first_draw <= all_draws - self.n_draws
        for row in range(n_rows + 1):
            fits &= 0 <= entries.starts[row] <= n_entries
        for entry in range(n_entries):
            fits &= 0 <= entries.inputs[entry] < self.n_dense + self.n_sparse
            fits &= entries.patterns[entry] < n_patterns
        if not fits:
            raise ValueError("the outputs, draws or inputs asked for do not exist")

        cdef Py_ssize_t size = (3 * self.widest * ROWS + 1) * LANES
        workspace = np.zeros(size)  # aligned_zeros is slower
        cdef char* unaligned = <char*>doubles(workspace, size)
        cdef vec* first = <vec*>(unaligned + (VECTOR_BYTES - <size_t>unaligned % VECTOR_BYTES))
        cdef vec* here = first + self.widest * ROWS
        cdef vec* there = here + self.widest * ROWS
        cdef const vec* weights = self.weights
        cdef const real* outputs
        cdef double* line
        cdef Py_ssize_t draw = first_draw, n_lanes, block, first_row, count, k, lane
        with nogil:
            while draw < first_draw + self.n_draws:
                n_lanes = min(<Py_ssize_t>LANES, first_draw + self.n_draws - draw)
                for block in range((n_rows + ROWS - 1) // ROWS):
                    first_row = block * ROWS
                    count = min(<Py_ssize_t>ROWS, n_rows - first_row)
                    self.first_sums(
                        weights, rows, &entries, first_row, count, draw, n_lanes, here, first
                    )
                    outputs = <const real*>self.later_layers(weights, first, here, there, count)
                    for k in range(self.n_varying):
                        for lane in range(n_lanes):
                            line = results + (k * all_draws + draw + lane) * n_rows + first_row
                            for row in range(count):
                                line[row] = outputs[(k * ROWS + row) * LANES + lane]
                weights += self.n_weights
                draw += LANES
