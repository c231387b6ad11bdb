# The No-U-Turn sampler (Hoffman and Gelman, 2014), and its adaptation of the step size. As in Stan,
# the draw is a multinomial choice among the trajectory's points (Betancourt, 2017).
#
# After warm-up, a step that changes the energy by much is taken again in 2, 4, 8... parts, as in
# WALNUTS (Bou-Rabee, Carpenter, Kleppe and Liu, 2025). Other steps cost no more than they would.

cimport cython
from libc.math cimport INFINITY, exp, fabs, log1p, pow, sqrt
from libc.stdint cimport int64_t

from priory._core.arrays cimport checked_data, copy, doubles, flag, integers
from priory._core.rng cimport bitgen_t, bits_of, standard_exponential, uniform
from priory._core.samplers.moments cimport Moments, add_point, moments_of
from priory._core.simd cimport vec

import numpy as np

include "padded.pxi"
include "hamiltonian.pxi"

cdef enum:
    DEEPEST = 30
    DIVERGENCE = 1000  # the rise in energy that counts as one
    ROUGH_STEP = 3     # the change in energy from which a step is refined
    MOST_PARTS = 64
    WILD_STEPS = 10    # the first of a dual averaging, whose divergences say nothing of the target

# Dual averaging has the constants of Hoffman and Gelman (2014, section 3.2).
cdef double SHRINKAGE = 0.05    # gamma: how firmly the step is held to its anchor
cdef double DAMPED_STEPS = 10   # t_0: steadies the first updates
cdef double FORGETTING = 0.75   # kappa: how fast the average forgets the early steps

cdef enum Outcome:
    GROWING
    TURNING
    DIVERGING
    HALTED

cdef struct Tree:  # a stretch of trajectory, in the order in which it was integrated
    vec* first   # momentum at its first point
    vec* last    # and at its last
    vec* total   # the sum of its momenta
    vec* draw    # the position and then the gradient of the point chosen from it
    double log_density, energy  # at that point
    double log_weight
    int64_t index  # how many steps that point lies after the start

cdef struct Averaging:  # Nesterov's dual averaging of the log step size
    double count, anchor, mean_error, mean_log_step


@cython.final
cdef class Trajectory:
    cdef Hamiltonian system
    cdef Py_ssize_t n_vecs
    cdef int max_depth
    cdef object keep
    cdef bitgen_t* bits
    cdef volatile unsigned char* halted
    cdef Point[2] ends          # backward and forward in time
    cdef Point ahead, back      # room for a step, and for the same step reversed
    cdef bint refines
    cdef Tree whole
    cdef Tree[DEEPEST] spare    # spare[d] receives a subtree of depth d
    cdef Tree extension
    cdef double initial_energy, acceptance_sum, largest_error
    cdef int64_t[2] reached     # the index of each end
    cdef int n_steps, depth

    def __init__(self, Hamiltonian system not None, int max_depth, rng, halt):
        if not 1 <= max_depth <= DEEPEST:
            raise ValueError(f"the tree depth must be from 1 to {DEEPEST}")
        self.system = system
        self.n_vecs = system.n_vecs
        self.max_depth = max_depth
        self.keep = (rng, halt)  # alive, for the two pointers into them
        self.bits = bits_of(rng)
        self.halted = flag(halt)
        self.ends[0], self.ends[1] = system.new_point(), system.new_point()
        self.ahead, self.back = system.new_point(), system.new_point()
        cdef vec* block = system.new_vectors(5 * (max_depth + 2))
        self.whole, self.extension = self.tree_in(block, 0), self.tree_in(block, 1)
        for depth in range(max_depth):
            self.spare[depth] = self.tree_in(block, 2 + depth)

    cdef Tree tree_in(self, vec* block, Py_ssize_t index) noexcept:
        cdef Py_ssize_t n = self.n_vecs
        block += 5 * n * index
        return Tree(block, block + n, block + 2 * n, block + 3 * n, 0, 0, 0, 0)

    cdef inline void plant(self, Tree* tree, const Point* point, double energy) noexcept nogil:
        """Make `tree` the single point."""
        assign(tree.first, point.momentum, self.n_vecs)
        assign(tree.last, point.momentum, self.n_vecs)
        assign(tree.total, point.momentum, self.n_vecs)
        assign(tree.draw, point.position, 2 * self.n_vecs)
        tree.log_density, tree.energy = point.log_density, energy
        tree.log_weight = self.initial_energy - energy

    cdef inline bint turns(self, const Tree* old, const Tree* new) noexcept nogil:
        """Test the two together, and each with the neighbouring point of the other."""
        return (
            self.is_turning(old.total, new.total, old.first, new.last)
            or self.is_turning(old.total, new.first, old.first, new.first)
            or self.is_turning(old.last, new.total, old.last, new.last)
        )

    cdef inline bint is_turning(
        self, const vec* early, const vec* late, const vec* first, const vec* last
    ) noexcept nogil:
        """Whether either end's momentum fails to point along the sum of all, early + late."""
        cdef Sum along_first = new_sum(), along_last = new_sum()
        cdef Py_ssize_t eight, part, i
        for eight in range(self.n_vecs // PER_EIGHT):
            for part in range(PER_EIGHT):
                i = eight * PER_EIGHT + part
                along_first.parts[part] += (early[i] + late[i]) * first[i]
                along_last.parts[part] += (early[i] + late[i]) * last[i]
        return not (finish(along_first) > 0 and finish(along_last) > 0)

    cdef Outcome merge(self, Tree* old, const Tree* new, bint favour_new) noexcept nogil:
        cdef bint turning = self.turns(old, new)
        cdef double gap = new.log_weight - old.log_weight
        cdef double log_weight = max(old.log_weight, new.log_weight) + log1p(exp(-fabs(gap)))
        cdef double log_chance = gap if favour_new else new.log_weight - log_weight
        cdef Py_ssize_t i
        if log_chance > -standard_exponential(self.bits):
            assign(old.draw, new.draw, 2 * self.n_vecs)
            old.log_density, old.energy, old.index = new.log_density, new.energy, new.index
        old.log_weight = log_weight
        for i in range(self.n_vecs):
            old.total[i] += new.total[i]
            old.last[i] = new.last[i]
        return TURNING if turning else GROWING

    cdef inline bint is_final(
        self, const Point* start, const Point* end, int n_parts
    ) noexcept nogil:
        """Whether a step is smooth enough, has left the support, or may be made no finer."""
        return (
            fabs(end.energy - start.energy) <= ROUGH_STEP
            or (n_parts == 1 and end.log_density == -INFINITY)
            or n_parts == MOST_PARTS
        )

    cdef inline int take_step(self, Point* end, double step) except -1 nogil:
        """Move `end` on, and return whether a step back would be refined as far, and so return."""
        cdef int n_parts = 1, n_back = 1
        self.system.integrate(&self.ahead, end, step, 1)
        while self.refines and not self.is_final(end, &self.ahead, n_parts):
            n_parts *= 2
            self.system.integrate(&self.ahead, end, step, n_parts)
        end[0], self.ahead = self.ahead, end[0]
        while n_back < n_parts and end.energy < INFINITY:
            self.system.integrate(&self.back, end, -step, n_back)
            if self.is_final(end, &self.back, n_back):
                return False
            n_back *= 2
        return True

    cdef int build(self, Tree* tree, Point* end, int depth, double step) except -1 nogil:
        """Take 2**depth steps from `end` into `tree`, and return the Outcome."""
        cdef int outcome
        cdef double energy
        if depth == 0:
            if self.halted[0]:
                return HALTED
            outcome = GROWING if self.take_step(end, step) else TURNING
            energy = end.energy
            self.n_steps += 1
            self.acceptance_sum += exp(min(0.0, self.initial_energy - energy))
            if fabs(energy - self.initial_energy) > fabs(self.largest_error):
                self.largest_error = energy - self.initial_energy
            self.plant(tree, end, energy)
            self.reached[step > 0] += 1 if step > 0 else -1
            tree.index = self.reached[step > 0]
            return DIVERGING if energy - self.initial_energy > DIVERGENCE else outcome
        outcome = self.build(tree, end, depth - 1, step)
        if outcome == GROWING:
            outcome = self.build(&self.spare[depth - 1], end, depth - 1, step)
        return self.merge(tree, &self.spare[depth - 1], False) if outcome == GROWING else outcome

    cdef int transition(self, Point* current, double step) except -1 nogil:
        """Replace `current` by the next draw, and return why the trajectory ended."""
        cdef int outcome = GROWING
        cdef bint forward, was_forward = True
        self.system.refresh(current, self.bits)
        self.initial_energy = current.energy
        self.system.assign(&self.ends[0], current)
        self.system.assign(&self.ends[1], current)
        self.plant(&self.whole, current, self.initial_energy)
        self.acceptance_sum = self.largest_error = self.n_steps = self.depth = 0
        self.whole.index = self.reached[0] = self.reached[1] = 0
        while outcome == GROWING and self.depth < self.max_depth:
            forward = uniform(self.bits) < 0.5
            if forward != was_forward:
                self.whole.first, self.whole.last = self.whole.last, self.whole.first
                was_forward = forward
            outcome = self.build(
                &self.extension, &self.ends[forward], self.depth, step if forward else -step
            )
            if outcome == GROWING:
                self.depth += 1
                outcome = self.merge(&self.whole, &self.extension, True)
        assign(current.position, self.whole.draw, 2 * self.n_vecs)
        current.log_density = self.whole.log_density
        return outcome


cdef inline double next_step_size(Averaging* dual, double shortfall) noexcept nogil:
    """Update the averages by the shortfall in acceptance, and return the step to try next."""
    dual.count += 1
    dual.mean_error += (shortfall - dual.mean_error) / (dual.count + DAMPED_STEPS)
    cdef double log_step = dual.anchor - dual.mean_error * sqrt(dual.count) / SHRINKAGE
    dual.mean_log_step += (log_step - dual.mean_log_step) * pow(dual.count, -FORGETTING)
    return exp(log_step)


@cython.final
cdef class Transitions:
    """A chain's trajectories. With a `target_accept`, it also gathers what warm-up learns from."""

    cdef Hamiltonian system
    cdef Trajectory trajectory
    cdef Point current
    cdef double goal, acceptance, step_taken
    cdef double* step_size
    cdef double* deviation
    cdef Averaging* dual
    cdef Moments positions, gradients
    cdef double* recent  # (n_recent, 2, ndim): the window's last positions and gradients, as a ring
    cdef Py_ssize_t n_recent
    cdef int64_t* roughness  # or NULL; its first entry counts warm-up's divergences
    cdef bint is_recorded
    cdef int64_t* diverged  # a divergence between two kept draws is reported with the later one
    # The record's columns. The last four are NULL unless it has them.
    cdef double* energy
    cdef double* acceptance_rate
    cdef int* steps_taken
    cdef signed char* tree_depth
    cdef unsigned char* diverging
    cdef double* energy_error
    cdef double* max_energy_error
    cdef int64_t* index_in_trajectory
    cdef double* step_sizes

    def __init__(self, evaluator, state, rng, int max_depth, target_accept, record, halt):
        self.system = Hamiltonian(evaluator, state)
        self.trajectory = Trajectory(self.system, max_depth, rng, halt)
        self.current = self.system.new_point()
        self.goal = target_accept or 0
        if "roughness" in state:
            self.roughness = integers(state["roughness"], 2)
            self.trajectory.refines = not self.goal
        self.step_size = doubles(state["step_size"], 1)
        self.deviation = <double*>self.system.new_vectors(1)
        self.dual = <Averaging*>doubles(state["averaging"], 4)
        self.positions = moments_of(state, "position", self.system.ndim)
        self.gradients = moments_of(state, "gradient", self.system.ndim)
        if "recent" in state and len(state["recent"]):
            self.n_recent = len(state["recent"])
            self.recent = doubles(state["recent"], self.n_recent * 2 * self.system.ndim)
        self.diverged = integers(state["diverged"], 1)
        self.is_recorded = record is not None
        if record is None:
            return
        stats, room = record.stats, len(record.draws)
        self.energy = doubles(stats["energy"], room)
        self.acceptance_rate = doubles(stats["acceptance_rate"], room)
        self.steps_taken = <int*>checked_data(stats["n_steps"], np.int32, room)
        self.tree_depth = <signed char*>checked_data(stats["tree_depth"], np.int8, room)
        self.diverging = <unsigned char*>checked_data(stats["diverging"], np.bool, room)
        if "energy_error" in stats:
            self.energy_error = doubles(stats["energy_error"], room)
            self.max_energy_error = doubles(stats["max_energy_error"], room)
            self.index_in_trajectory = integers(stats["index_in_trajectory"], room)
        if "step_size" in stats:
            self.step_sizes = doubles(stats["step_size"], room)

    cdef int advance(self) except -1 nogil:
        """Move `current` on by one trajectory, and return its Outcome."""
        self.step_taken = self.step_size[0]
        cdef int outcome = self.trajectory.transition(&self.current, self.step_taken)
        if outcome == HALTED:
            return outcome
        self.acceptance = self.trajectory.acceptance_sum / self.trajectory.n_steps
        if self.goal:
            if self.roughness != NULL and self.dual.count >= WILD_STEPS:
                if outcome == DIVERGING:
                    self.roughness[0] += 1
            self.step_size[0] = next_step_size(self.dual, self.goal - self.acceptance)
            self.remember(<double*>self.current.position, <double*>self.current.gradient)
        if self.is_recorded and outcome == DIVERGING:
            self.diverged[0] = 1
        return outcome

    cdef void remember(self, const double* position, const double* gradient) noexcept nogil:
        cdef Py_ssize_t ndim = self.system.ndim
        cdef double* row
        if self.n_recent:
            row = self.recent + <size_t>self.positions.count[0] % <size_t>self.n_recent * 2 * ndim
            copy(row, position, ndim)
            copy(row + ndim, gradient, ndim)
        add_point(self.positions, position, self.deviation)
        add_point(self.gradients, gradient, self.deviation)

    cdef void keep(self, Py_ssize_t draw) noexcept nogil:
        """Record the last trajectory's statistics."""
        self.energy[draw] = self.trajectory.whole.energy
        self.acceptance_rate[draw] = self.acceptance
        self.steps_taken[draw] = self.trajectory.n_steps
        self.tree_depth[draw] = self.trajectory.depth
        self.diverging[draw] = self.diverged[0]
        self.diverged[0] = 0
        if self.energy_error != NULL:
            self.energy_error[draw] = self.energy[draw] - self.trajectory.initial_energy
            self.max_energy_error[draw] = self.trajectory.largest_error
            self.index_in_trajectory[draw] = self.trajectory.whole.index
        if self.step_sizes != NULL:
            self.step_sizes[draw] = self.step_taken
