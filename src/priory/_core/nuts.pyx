"""The No-U-Turn sampler, as Stan defines it, and its adaptation of the step size."""

cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY, exp, fabs, isnan, log1p, pow, sqrt
from libc.stdint cimport int64_t

from priory._core.arrays cimport checked_data, copy, doubles, flag, integers
from priory._core.moments cimport Moments, add_point, moments_of
from priory._core.rng cimport bitgen_t, bits_of, standard_exponential, standard_normal, uniform
from priory._core.target cimport Evaluator, as_native

from priory._core.memory import aligned_zeros

cnp.import_array()

include "padded.pxi"
include "hamiltonian.pxi"

cdef enum:
    DEEPEST = 30
    DIVERGENCE = 1000  # the rise in energy that counts as one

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
    cdef Tree whole
    cdef Tree[DEEPEST] spare    # spare[d] receives a subtree of depth d
    cdef Tree extension
    cdef double initial_energy, acceptance_sum
    cdef int n_steps, depth

    def __init__(self, Hamiltonian system not None, int max_depth, rng, halt):
        if not 1 <= max_depth <= DEEPEST:
            raise ValueError(f"the tree depth must be from 1 to {DEEPEST}")
        self.system, self.n_vecs, self.max_depth = system, system.n_vecs, max_depth
        self.keep, self.bits, self.halted = (rng, halt), bits_of(rng), flag(halt)
        self.ends[0], self.ends[1] = system.new_point(), system.new_point()
        cdef vec* block = system.new_vectors(5 * (max_depth + 2))
        self.whole, self.extension = self.tree_in(block, 0), self.tree_in(block, 1)
        for depth in range(max_depth):
            self.spare[depth] = self.tree_in(block, 2 + depth)

    cdef Tree tree_in(self, vec* block, Py_ssize_t index) noexcept:
        cdef Py_ssize_t n = self.n_vecs
        block += 5 * n * index
        return Tree(block, block + n, block + 2 * n, block + 3 * n, 0, 0, 0)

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
            old.log_density, old.energy = new.log_density, new.energy
        old.log_weight = log_weight
        for i in range(self.n_vecs):
            old.total[i] += new.total[i]
            old.last[i] = new.last[i]
        return TURNING if turning else GROWING

    cdef int build(self, Tree* tree, Point* end, int depth, double step) except -1 nogil:
        """Take 2**depth steps from `end` into `tree`, and return the Outcome."""
        cdef int outcome
        cdef double energy
        if depth == 0:
            if self.halted[0]:
                return HALTED
            self.system.leapfrog(end, step)
            energy = self.system.energy(end)
            self.n_steps += 1
            self.acceptance_sum += exp(min(0.0, self.initial_energy - energy))
            self.plant(tree, end, energy)
            return DIVERGING if energy - self.initial_energy > DIVERGENCE else GROWING
        outcome = self.build(tree, end, depth - 1, step)
        if outcome == GROWING:
            outcome = self.build(&self.spare[depth - 1], end, depth - 1, step)
        return self.merge(tree, &self.spare[depth - 1], False) if outcome == GROWING else outcome

    cdef int transition(self, Point* current, double step) except -1 nogil:
        """Replace `current` by the next draw, and return why the trajectory ended."""
        cdef int outcome = GROWING
        cdef bint forward, was_forward = True
        self.system.refresh(current, self.bits)
        self.initial_energy = self.system.energy(current)
        self.system.assign(&self.ends[0], current)
        self.system.assign(&self.ends[1], current)
        self.plant(&self.whole, current, self.initial_energy)
        self.acceptance_sum = self.n_steps = self.depth = 0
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
    """Hoffman and Gelman's (2014) update, with their constants."""
    dual.count += 1
    dual.mean_error += (shortfall - dual.mean_error) / (dual.count + 10)
    cdef double log_step = dual.anchor - dual.mean_error * sqrt(dual.count) / 0.05
    dual.mean_log_step += (log_step - dual.mean_log_step) * pow(dual.count, -0.75)
    return exp(log_step)


def glide(
    evaluator, state, rng, Py_ssize_t n_steps, int max_depth, target_accept, record, halt
):
    """Make `n_steps` transitions, updating `state` in place; stop early if `halt` is set.

    With a `target_accept`, also adapt the step size and gather the moments for the metric.
    `record` is None, or a `Record` with room for the draws that these steps complete.
    """
    cdef Hamiltonian system = Hamiltonian(evaluator, state)
    cdef Trajectory trajectory = Trajectory(system, max_depth, rng, halt)
    cdef Py_ssize_t ndim = system.ndim
    cdef double* position = doubles(state["position"], ndim)
    cdef double* gradient = doubles(state["gradient"], ndim)
    cdef double* log_density = doubles(state["log_density"], 1)
    cdef double* step_size = doubles(state["step_size"], 1)
    cdef Point current = system.new_point()
    copy(<double*>current.position, position, ndim)
    copy(<double*>current.gradient, gradient, ndim)
    current.log_density = log_density[0]

    cdef double* deviation = <double*>system.new_vectors(1)
    cdef double goal = target_accept or 0
    cdef Averaging* dual = <Averaging*>doubles(state["averaging"], 4)
    cdef Moments positions = moments_of(state, "position", ndim)
    cdef Moments gradients = moments_of(state, "gradient", ndim)

    cdef Py_ssize_t thin = 0, until_kept = -1, room = 0, kept = 0
    cdef Py_ssize_t width = system.evaluator.point_size
    cdef double* draws = NULL
    cdef double* lp = NULL
    cdef double* energy = NULL
    cdef double* acceptance_rate = NULL
    cdef int* steps_taken = NULL
    cdef signed char* tree_depth = NULL
    cdef unsigned char* diverging = NULL
    if record is not None:
        thin, until_kept, room = record.thin, record.until_first, len(record.draws)
        draws, stats = doubles(record.draws, room * width), record.stats
        lp, energy = doubles(stats["lp"], room), doubles(stats["energy"], room)
        acceptance_rate = doubles(stats["acceptance_rate"], room)
        steps_taken = <int*>checked_data(stats["n_steps"], cnp.NPY_INT32, room)
        tree_depth = <signed char*>checked_data(stats["tree_depth"], cnp.NPY_INT8, room)
        diverging = <unsigned char*>checked_data(stats["diverging"], cnp.NPY_BOOL, room)
    # A divergence between two kept draws is reported with the later one.
    cdef int64_t* diverged = integers(state["diverged"], 1)

    cdef int outcome
    cdef double acceptance
    with nogil:
        for _ in range(n_steps):
            outcome = trajectory.transition(&current, step_size[0])
            if outcome == HALTED:
                break
            acceptance = trajectory.acceptance_sum / trajectory.n_steps
            if goal:
                step_size[0] = next_step_size(dual, goal - acceptance)
                add_point(positions, <double*>current.position, deviation)
                add_point(gradients, <double*>current.gradient, deviation)
            diverged[0] |= thin > 0 and outcome == DIVERGING
            until_kept -= 1
            if until_kept == 0 and kept < room:
                lp[kept] = current.log_density - system.evaluator.constrain(
                    <double*>current.position, draws + kept * width
                )
                energy[kept], acceptance_rate[kept] = trajectory.whole.energy, acceptance
                steps_taken[kept], tree_depth[kept] = trajectory.n_steps, trajectory.depth
                diverging[kept], diverged[0] = diverged[0], 0
                kept += 1
                until_kept = thin
    copy(position, <double*>current.position, ndim)
    copy(gradient, <double*>current.gradient, ndim)
    log_density[0] = current.log_density
