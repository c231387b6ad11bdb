"""The chains of metropolis.pyx, with several proposals evaluated at once.

Once warm-up has frozen a proposal, its random numbers do not depend on the chain. So a block of
them is drawn first, in the order in which single steps would draw them. Independent proposals are
then all known. For a random walk, those that would follow a run of rejections are: a batch of them
is evaluated, and the chain moves to the first that is accepted (Brockwell, 2006).

A loop over very few coordinates costs more than its body, so the hottest are compiled for 1, 2 and
3 of them as well as for any number.
"""

cimport cython
from libc.math cimport INFINITY, isnan, sqrt
from libc.stdint cimport int64_t

from priory._core.arrays cimport doubles, flag, integers
from priory._core.simd cimport (
    LANES, if_less, lanes_less, load_vec, lowest_set_bit, positive_log, splat, store_vec, vec,
)
from priory._core.target cimport BATCH, Evaluator

import numpy as np

from priory._core.arrays import aligned_zeros

cdef extern from * nogil:
    void fetch_early "__builtin_prefetch"(const void* address)

include "sfc64.pxi"
include "ziggurat.pxi"

# A table has a row for each coordinate. It has a column for each step of a block, or each point
# that the chain may visit in it, and room for a batch on either side.
cdef enum:
    BLOCK = 256
    COLUMNS = BLOCK + 2 * BATCH
    STEPS_DRAWN_MEANWHILE = 3  # about as many as a random walk's batch takes


cdef class Block:
    """Takes a chain's steps, up to BLOCK at a time."""

    cdef Evaluator evaluator
    cdef Py_ssize_t ndim, width
    cdef object rng
    cdef Bits bits
    cdef list keep
    cdef const double* directions  # (ndim, ndim), upper triangular
    cdef double scale
    cdef double* noise             # a table: normal draws, in units of the directions
    cdef double* exponentials      # (COLUMNS,): minus the log of each step's uniform
    cdef double* positions         # a table, whose first column is where the block starts
    cdef double* values            # (COLUMNS,): their log densities
    cdef int[COLUMNS] visited      # after each step, the column that the chain is at
    cdef Py_ssize_t n_accepted, n_nan
    cdef double* batch             # (ndim, BATCH)
    cdef double* batch_points      # (width, BATCH): that batch on the user's scale
    cdef double* points            # a table: the positions on the user's scale, and then their lp
    cdef double* draws             # where the next draw is recorded
    cdef double* lp

    def __init__(self, Evaluator evaluator not None, state, rng, directions, double scale):
        if not evaluator.prepare_batches():
            raise TypeError("this target takes one point at a time")
        self.evaluator, self.ndim, self.width = evaluator, evaluator.ndim, evaluator.point_size
        self.keep, self.rng = [directions, *state.values()], rng
        self.directions, self.scale = doubles(directions, self.ndim * self.ndim), scale
        self.noise, self.exponentials = self.new_rows(self.ndim), self.new_rows(1)
        self.positions, self.values = self.new_rows(self.ndim), self.new_rows(1)
        self.batch, self.batch_points = self.new_rows(self.ndim), self.new_rows(self.width)
        self.points = self.new_rows(self.width + 1)
        self.put_start(self.positions, state["position"])
        self.values[0] = state["log_density"][0]

    cdef double* new_rows(self, Py_ssize_t count) except NULL:
        rows = aligned_zeros((count, COLUMNS))
        self.keep.append(rows)
        return doubles(rows, count * COLUMNS)

    cdef int put_start(self, double* table, vector) except -1:
        cdef const double* entries = doubles(vector, self.ndim)
        for i in range(self.ndim):
            table[i * COLUMNS] = entries[i]
        return 0

    cdef object take_start(self, const double* table):
        return np.array([table[i * COLUMNS] for i in range(self.ndim)])

    @cython.final
    cdef inline vec along_directions(self, Py_ssize_t i, Py_ssize_t column) noexcept nogil:
        """Return coordinate i of noise @ directions, for the columns from this one on."""
        cdef vec total = splat(0)
        cdef Py_ssize_t j
        for j in range(i + 1):
            total += load_vec(self.noise + j * COLUMNS + column) * splat(
                self.directions[j * self.ndim + i]
            )
        return total

    cdef int take_steps(self, Py_ssize_t count, Py_ssize_t next_count) except -1 nogil:
        """Fill in `visited`, which never falls. The next block will have `next_count` steps."""
        raise NotImplementedError

    cdef void restart_at(self, Py_ssize_t column) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.ndim):
            self.positions[i * COLUMNS] = self.positions[i * COLUMNS + column]
        self.values[0] = self.values[column]

    @cython.final
    cdef int constrain(self, Py_ssize_t last_column) except -1 nogil:
        """Fill in `points`."""
        cdef double[BATCH] log_jacobians
        cdef double* lp = self.points + self.width * COLUMNS
        cdef Py_ssize_t index, column, i
        cdef vec value
        for index in range(last_column // BATCH + 1):
            column = index * BATCH
            for i in range(self.ndim):
                copy_batch(self.batch + i * BATCH, self.positions + i * COLUMNS + column)
            self.evaluator.constrain_batch(self.batch, self.batch_points, log_jacobians)
            for i in range(self.width):
                copy_batch(self.points + i * COLUMNS + column, self.batch_points + i * BATCH)
            for i in range(BATCH // LANES):
                value = load_vec(self.values + column + i * LANES)
                store_vec(lp + column + i * LANES, value - load_vec(&log_jacobians[i * LANES]))
        return 0

    @cython.final
    cdef inline void write_draws(
        self, const int* visited, Py_ssize_t thin, Py_ssize_t count
    ) noexcept nogil:
        """Record the points in the first and in every `thin`-th of these columns."""
        if self.width == 1:
            self.write_points(visited, thin, count, 1)
        elif self.width == 2:
            self.write_points(visited, thin, count, 2)
        elif self.width == 3:
            self.write_points(visited, thin, count, 3)
        else:
            self.write_points(visited, thin, count, self.width)

    @cython.final
    cdef inline void write_points(
        self, const int* visited, Py_ssize_t thin, Py_ssize_t count, Py_ssize_t width
    ) noexcept nogil:
        cdef Py_ssize_t draw, i
        cdef const double* point
        for draw in range(count):
            point = self.points + visited[draw * thin]
            for i in range(width):
                self.draws[draw * width + i] = point[i * COLUMNS]
            self.lp[draw] = point[width * COLUMNS]
        self.draws += count * width
        self.lp += count

    def run(self, state, Py_ssize_t n_steps, record, halt):
        """As `metropolis_steps` in metropolis.pyx, with a record."""
        cdef volatile unsigned char* halted = flag(halt)
        cdef Py_ssize_t thin = record.thin, room = len(record.draws), kept = 0
        cdef Py_ssize_t count, n_draws, next_kept = record.until_first - 1  # a step of the block
        self.draws = doubles(record.draws, room * self.width)
        self.lp = doubles(record.stats["lp"], room)
        if thin < 1 or next_kept < 0:
            raise ValueError("a record must start at a step that is still to come")
        self.bits = read_bits(self.rng)
        with nogil:
            while n_steps > 0 and not halted[0]:
                count = min(n_steps, <Py_ssize_t>BLOCK)
                n_steps -= count
                self.take_steps(count, min(n_steps, <Py_ssize_t>BLOCK))
                if next_kept < count:
                    n_draws = min((count - 1 - next_kept) // thin + 1, room - kept)
                    self.constrain(self.visited[count - 1])
                    self.write_draws(&self.visited[next_kept], thin, n_draws)
                    kept += n_draws
                    next_kept += ((count - 1 - next_kept) // thin + 1) * thin
                next_kept -= count
                self.restart_at(self.visited[count - 1])
        write_bits(self.rng, self.bits)
        state["position"][:] = self.take_start(self.positions)
        state["log_density"][0] = self.values[0]
        state["accepted"] += self.n_accepted
        state["nan"] += self.n_nan


cdef inline void copy_batch(double* destination, const double* source) noexcept nogil:
    cdef Py_ssize_t part
    for part in range(BATCH // LANES):
        store_vec(destination + part * LANES, load_vec(source + part * LANES))


@cython.final
cdef class RandomWalk(Block):
    """`FixedWidth` or `Correlated`: a step is scale * noise @ directions."""

    cdef double* moves         # a table
    cdef double* log_uniforms  # (COLUMNS,)
    cdef double* trials        # a table: a batch of proposals and then the chain's point
    cdef Py_ssize_t n_drawn    # steps of the next block, whose numbers are in `noise`

    def __init__(self, evaluator, state, rng, directions, scale):
        Block.__init__(self, evaluator, state, rng, directions, scale)
        self.moves, self.log_uniforms = self.new_rows(self.ndim), self.new_rows(1)
        self.trials = self.new_rows(self.ndim + 1)  # the last row has their log densities

    cdef inline void draw_until(self, Py_ssize_t stop, Py_ssize_t ndim) noexcept nogil:
        cdef Bits bits = self.bits  # a copy can stay in registers
        cdef Py_ssize_t step, i
        for step in range(self.n_drawn, stop):
            self.exponentials[step] = standard_exponential(&bits)
            for i in range(ndim):
                self.noise[i * COLUMNS + step] = normal(&bits)
        self.bits, self.n_drawn = bits, stop

    cdef inline void make_moves(self, Py_ssize_t count) noexcept nogil:
        cdef Py_ssize_t step, i, part
        self.n_drawn = 0
        for i in range(self.ndim):
            for part in range((count + LANES - 1) // LANES):
                step = part * LANES
                store_vec(
                    self.moves + i * COLUMNS + step,
                    splat(self.scale) * self.along_directions(i, step),
                )
        for step in range(count):
            self.log_uniforms[step] = -self.exponentials[step]
        for step in range(count, count + BATCH):
            self.log_uniforms[step] = INFINITY  # so that no step beyond the last is accepted

    cdef int take_steps(self, Py_ssize_t count, Py_ssize_t next_count) except -1 nogil:
        if self.ndim == 1:
            return self.random_walk(count, next_count, 1)
        if self.ndim == 2:
            return self.random_walk(count, next_count, 2)
        if self.ndim == 3:
            return self.random_walk(count, next_count, 3)
        return self.random_walk(count, next_count, self.ndim)

    cdef inline int random_walk(
        self, Py_ssize_t count, Py_ssize_t next_count, Py_ssize_t ndim
    ) except -1 nogil:
        """A point gets a column of `positions` when it is accepted."""
        cdef Py_ssize_t i, part, lane, n_taken, step = 0, column = 0
        cdef Py_ssize_t here = BATCH  # the column of `trials` that the chain is at
        cdef double* trial_values = self.trials + ndim * COLUMNS
        cdef double* row
        cdef double current
        cdef vec move
        cdef unsigned int accepted, numbers  # a bit for each proposal of the batch
        self.draw_until(count, ndim)
        self.make_moves(count)
        for i in range(ndim):
            self.trials[i * COLUMNS + here] = self.positions[i * COLUMNS]
        trial_values[here] = self.values[0]
        while True:
            for i in range(ndim):
                row = self.trials + i * COLUMNS
                current = row[here]
                row[BATCH] = self.positions[i * COLUMNS + column] = current
                for part in range(BATCH // LANES):
                    lane = part * LANES
                    move = load_vec(self.moves + i * COLUMNS + step + lane)
                    store_vec(row + lane, splat(current) + move)
            current = trial_values[here]
            trial_values[BATCH] = self.values[column] = current
            if step >= count:
                break
            self.evaluator.evaluate_batch(self.trials, COLUMNS, trial_values)
            # The CPU has this to do while the densities are on their way.
            self.draw_until(min(next_count, self.n_drawn + STEPS_DRAWN_MEANWHILE), ndim)
            fetch_early(self.draws + step * self.width)
            fetch_early(self.lp + step)

            accepted = numbers = 0
            for part in range(BATCH // LANES):
                lane = part * LANES
                accepted |= lanes_less(
                    splat(current) + load_vec(self.log_uniforms + step + lane),
                    load_vec(trial_values + lane),
                ) << lane
                numbers |= lanes_less(load_vec(trial_values + lane), splat(INFINITY)) << lane
            here = lowest_set_bit(accepted | 1 << BATCH)
            n_taken = min(here + 1, <Py_ssize_t>BATCH)
            if numbers != (1 << BATCH) - 1:
                self.n_nan += count_nan(trial_values, min(n_taken, count - step))
            for lane in range(BATCH):
                self.visited[step + lane] = column
            column += accepted != 0
            self.visited[step + n_taken - 1] = column
            step = min(step + n_taken, count)
        self.n_accepted += column
        return 0


@cython.final
cdef class Independent(Block):
    """As `Independent` in proposals.pxi: a position is centre + noise @ directions.

    Each step's candidate has a column, counted from BATCH.
    """

    cdef const double* centre
    cdef int64_t* turn
    cdef int64_t* jumps
    cdef int64_t period
    cdef double* log_ratios  # (COLUMNS,): the log of the target's density over the proposal's
    cdef double* stretches   # (COLUMNS,)
    cdef double* x           # (ndim,)

    def __init__(self, evaluator, state, rng):
        Block.__init__(self, evaluator, state, rng, state["directions"], state["scale"][0])
        self.centre = doubles(state["centre"], self.ndim)
        self.turn, self.jumps = integers(state["turn"], 1), integers(state["jumps"], 1)
        self.period = integers(state["period"], 1)[0]
        if not 0 <= self.turn[0] < self.period:
            raise ValueError(f"the chain has no turn {self.turn[0]}")
        self.log_ratios, self.stretches = self.new_rows(1), self.new_rows(1)
        self.x = self.new_rows(self.ndim)
        self.put_start(self.noise, state["standard"])
        self.weigh(0)

    def run(self, state, n_steps, record, halt):
        Block.run(self, state, n_steps, record, halt)
        state["standard"][:] = self.take_start(self.noise)

    cdef void restart_at(self, Py_ssize_t column) noexcept nogil:
        cdef Py_ssize_t i
        Block.restart_at(self, column)
        for i in range(self.ndim):
            self.noise[i * COLUMNS] = self.noise[i * COLUMNS + column]
        self.log_ratios[0] = self.log_ratios[column]

    cdef inline vec log_proposal(self, vec squared_length) noexcept nogil:
        return splat(-0.5 * (4 + self.ndim)) * positive_log(splat(4) + squared_length)

    cdef inline void weigh(self, Py_ssize_t column) noexcept nogil:
        cdef double[LANES] log_proposal
        cdef double squared = 0
        cdef Py_ssize_t i
        for i in range(self.ndim):
            squared += self.noise[i * COLUMNS + column] * self.noise[i * COLUMNS + column]
        store_vec(log_proposal, self.log_proposal(splat(squared)))
        self.log_ratios[column] = self.values[column] - log_proposal[0]

    cdef inline void draw_noise(self, Py_ssize_t end) noexcept nogil:
        """A step that walks gets its move, and any other its Student t draw."""
        cdef Bits bits = self.bits  # a copy can stay in registers
        cdef Py_ssize_t column, i, turn = self.turn[0]
        cdef double half_chi_squared  # with 4 degrees of freedom: the sum of two exponentials
        for column in range(BATCH, end):
            self.exponentials[column] = standard_exponential(&bits)
            half_chi_squared = 2  # for a stretch of 1
            if turn != 0:
                half_chi_squared = standard_exponential(&bits)
                half_chi_squared += standard_exponential(&bits)
            self.stretches[column] = half_chi_squared
            for i in range(self.ndim):
                self.noise[i * COLUMNS + column] = normal(&bits)
            turn = turn + 1 if turn + 1 < self.period else 0
        self.bits = bits
        for column in range(BATCH, end):
            self.stretches[column] = sqrt(2 / self.stretches[column])
        for i in range(self.ndim):
            for column in range(BATCH, end):
                self.noise[i * COLUMNS + column] *= self.stretches[column]

    cdef inline int evaluate_all(self, Py_ssize_t end) except -1 nogil:
        cdef Py_ssize_t part, column, i, n_batches = (end + BATCH - 1) // BATCH
        cdef vec squared, z
        for i in range(self.ndim):
            for part in range(BATCH // LANES, n_batches * BATCH // LANES):
                column = part * LANES
                store_vec(
                    self.positions + i * COLUMNS + column,
                    splat(self.centre[i]) + self.along_directions(i, column),
                )
        for part in range(1, n_batches):
            column = part * BATCH
            self.evaluator.evaluate_batch(self.positions + column, COLUMNS, self.values + column)
        for part in range(BATCH // LANES, n_batches * BATCH // LANES):
            column = part * LANES
            squared = splat(0)
            for i in range(self.ndim):
                z = load_vec(self.noise + i * COLUMNS + column)
                squared += z * z
            store_vec(
                self.log_ratios + column,
                load_vec(self.values + column) - self.log_proposal(squared),
            )
        return 0

    cdef inline int evaluate_walk(self, Py_ssize_t column, Py_ssize_t here) except -1 nogil:
        """Replace a column's candidate by the one that its move from `here` gives."""
        cdef double* noise = self.noise + column
        cdef Py_ssize_t i, j
        cdef double total
        for i in range(self.ndim):
            noise[i * COLUMNS] = self.noise[i * COLUMNS + here] + self.scale * noise[i * COLUMNS]
            total = 0
            for j in range(i + 1):
                total += noise[j * COLUMNS] * self.directions[j * self.ndim + i]
            self.x[i] = self.positions[i * COLUMNS + column] = self.centre[i] + total
        self.values[column] = self.evaluator.evaluate(self.x, NULL)
        self.weigh(column)
        return 0

    cdef int take_steps(self, Py_ssize_t count, Py_ssize_t next_count) except -1 nogil:
        cdef Py_ssize_t column, here = 0, turn = self.turn[0], n_walks = 0, n_jumps = 0
        cdef const double* log_ratios = self.log_ratios
        cdef const double* exponentials = self.exponentials
        cdef bint accepted
        # Scalars would be chosen by a branch, which the CPU could not guess.
        cdef vec log_ratio = splat(log_ratios[0]), bar
        self.draw_noise(BATCH + count)
        self.evaluate_all(BATCH + count)
        for column in range(BATCH, BATCH + count):
            if turn == 0:
                self.evaluate_walk(column, here)
                accepted = self.values[column] > self.values[here] - exponentials[column]
                n_walks += accepted
                here += (column - here) * accepted
                log_ratio = splat(log_ratios[here])
            else:
                bar = splat(log_ratios[column] + exponentials[column])
                accepted = lanes_less(log_ratio, bar) & 1
                log_ratio = if_less(log_ratio, bar, splat(log_ratios[column]), log_ratio)
                n_jumps += accepted
                here = max(here, column * accepted)
            self.visited[column - BATCH] = here
            turn = turn + 1 if turn + 1 < self.period else 0
        self.turn[0] = turn
        self.jumps[0] += n_jumps
        self.n_accepted += n_walks + n_jumps
        self.n_nan += count_nan(self.values + BATCH, count)
        return 0


cdef inline Py_ssize_t count_nan(const double* values, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t step, found = 0
    for step in range(count):
        found += isnan(values[step]) != 0
    return found
