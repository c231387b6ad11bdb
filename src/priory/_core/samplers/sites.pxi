# Gibbs, Metropolis and slice updates of one block, a colour of its sites at a time.
#
# A site is one entry, or the entries of one event. Its colour is its number modulo `period`. No
# term of the log density depends on two sites of a colour, so those are independent given the rest,
# and one evaluation of the terms serves them all (Gonzalez, Low, Gretton and Guestrin, 2011).

cimport cython
from libc.math cimport INFINITY, exp, fabs, floor, sqrt
from libc.stdint cimport int64_t

from priory._core.arrays cimport doubles, flag, integers
from priory._core.rng cimport bitgen_t, bits_of, standard_exponential, standard_normal, uniform
from priory._core.target cimport Evaluator, as_native

import numpy as np


cdef double BEST_RATE = 0.44       # of acceptance, in one dimension (Gelman, Roberts, Gilks, 1996)
cdef double NARROWEST_WHOLE = 0.5  # width of an integer's steps, so that one of 2 stays possible
cdef double WIDEST = 1e15          # beyond this, floats no longer hold every whole number
cdef double PAIR_SHARE = 0.75      # of an event's proposals, which keep its sum
cdef double SLICE_WIDTHS = 3       # the bracket that suits a slice, in mean moves
cdef int64_t MOST_STEPS_OUT = 64

cdef enum Phase:  # of a slice update
    STEPPING_LEFT
    STEPPING_RIGHT
    SHRINKING
    FINISHED

cdef struct Site:  # what an update that is under way knows of a site
    double origin  # the value that `entry` had
    # A Metropolis proposal adds `step` to `entry`, and takes it from any `partner`.
    int64_t entry, partner
    double step
    bint is_inside
    # A slice is where the log density exceeds `level`.
    double level, left, right
    int64_t steps_left, steps_right
    Phase phase


cdef inline bint is_possible(double log_density) noexcept nogil:
    return -INFINITY < log_density < INFINITY


@cython.final
cdef class Sites:
    """The workspace for an `Update` of priory/_inference/compound.py."""

    cdef list arrays
    cdef Evaluator function
    cdef bitgen_t* bits
    cdef volatile unsigned char* halted
    cdef Py_ssize_t size, n_sites, n_terms, period, n_values, gibbs_every, repeats
    cdef bint is_whole, is_slice, tunes, is_coupled, has_table
    cdef double* position  # the chain's
    cdef double* x         # the block's part of it, and for each entry of that:
    cdef double* low
    cdef double* high
    cdef double* widths
    cdef int64_t* starts   # the first entry of each site, and then the size
    cdef double* terms     # and for each of them, the sites that it may depend on:
    cdef int64_t* first
    cdef int64_t* last
    cdef int64_t* first_colour
    cdef double* current   # for each site, the sum of its terms
    cdef double* trials    # (at least 1, n_sites): the same at other values
    cdef double* cumulative  # the weights of one site's values
    cdef Site* sites
    cdef double[2] counts  # the two statistics of this sweep

    def __init__(self, update, state, rng, halt):
        self.arrays = [update, state, rng, halt]
        self.function = as_native(update.function)
        self.bits, self.halted = bits_of(rng), flag(halt)
        self.size, self.n_sites = len(update.low), len(update.starts) - 1
        self.n_terms, self.period = self.function.point_size, update.period
        self.n_values, self.gibbs_every = update.n_values, update.gibbs_every
        self.repeats, self.tunes = update.repeats, update.tunes
        self.is_whole, self.is_slice = update.is_whole, update.is_slice
        self.has_table = update.has_table

        cdef Py_ssize_t offset = update.offset, ndim = self.function.ndim
        self.position = doubles(state["position"], ndim)
        self.starts = integers(update.starts, self.n_sites + 1)
        self.first = integers(update.first, self.n_terms)
        self.last = integers(update.last, self.n_terms)
        if not (
            0 <= offset <= ndim - self.size
            and 1 <= self.period <= self.n_sites
            and self.n_values >= 0
            and self.gibbs_every >= 1
            and (self.n_terms == self.n_values * self.n_sites or not self.has_table)
            and self.starts[0] == 0
            and self.starts[self.n_sites] == self.size
            and np.diff(update.starts).min() >= 1
            and update.first.min() >= 0
            and update.last.max() < self.n_sites
        ):
            raise ValueError("an update's sites do not fit its block")
        self.x, self.widths = self.position + offset, doubles(state["widths"], ndim) + offset
        self.low, self.high = doubles(update.low, self.size), doubles(update.high, self.size)
        self.is_coupled = self.n_terms == 1 and self.last[0] - self.first[0] + 1 == self.n_sites

        colours = update.first % self.period
        self.arrays.append(colours)
        self.first_colour = integers(colours, self.n_terms)
        self.terms, self.current = self.room(self.n_terms), self.room(self.n_sites)
        self.trials = self.room(max(1, self.n_values) * self.n_sites)
        self.cumulative = self.room(max(1, self.n_values))
        self.sites = <Site*>self.room(self.n_sites * (sizeof(Site) // sizeof(double) + 1))

    cdef double* room(self, Py_ssize_t size) except NULL:
        array = np.empty(size)
        self.arrays.append(array)
        return doubles(array, size)

    cdef void add_terms(self, Py_ssize_t colour, double* sums) noexcept nogil:
        """For each site of a colour, add up the terms that may depend on it."""
        cdef Py_ssize_t term, site = colour, period = self.period
        self.function.constrain(self.position, self.terms)
        while site < self.n_sites:
            sums[site] = 0
            site += period
        for term in range(self.n_terms):
            site = self.first[term] + colour - self.first_colour[term]
            if site < self.first[term]:
                site += period
            if site <= self.last[term]:
                sums[site] += self.terms[term]

    cdef void gibbs(self, Py_ssize_t colour) noexcept nogil:
        """Try every value, counting round from the present one, and draw by their weights."""
        cdef Py_ssize_t shift, site = colour
        while site < self.n_sites:
            self.sites[site].origin, self.trials[site] = self.x[site], self.current[site]
            site += self.period
        for shift in range(1, self.n_values):
            site = colour
            while site < self.n_sites:
                self.x[site] = self.shifted(site, shift)
                site += self.period
            self.add_terms(colour, self.trials + shift * self.n_sites)
            if self.halted[0]:
                return
        site = colour
        while site < self.n_sites:
            shift = self.drawn_shift(site)
            self.x[site] = self.shifted(site, shift)
            if self.repeats == 0:
                self.counts[0] += shift > 0
                self.counts[1] += shift > 0
            site += self.period

    cdef void gibbs_from_table(self) noexcept nogil:
        cdef Py_ssize_t site
        cdef double value
        self.function.constrain(self.position, self.trials)
        for site in range(self.n_sites):
            value = self.low[site] + self.drawn_shift(site)
            self.counts[0] += value != self.x[site]
            self.x[site] = value
        self.counts[1] = self.counts[0]

    cdef inline double shifted(self, Py_ssize_t site, Py_ssize_t shift) noexcept nogil:
        cdef double count = self.high[site] - self.low[site] + 1
        cdef double value = self.sites[site].origin + (shift if shift < count else 0)
        return value - count if value > self.high[site] else value

    cdef inline Py_ssize_t drawn_shift(self, Py_ssize_t site) noexcept nogil:
        cdef double* logs = self.trials + site
        cdef Py_ssize_t shift, chosen = 0, stride = self.n_sites
        cdef Py_ssize_t count = <Py_ssize_t>min(self.high[site] - self.low[site] + 1, self.n_values)
        cdef double top = -INFINITY, total = 0, level
        for shift in range(count):
            if not is_possible(logs[shift * stride]):
                logs[shift * stride] = -INFINITY
            top = max(top, logs[shift * stride])
        for shift in range(count):
            total += exp(logs[shift * stride] - top)
            self.cumulative[shift] = total
        level = uniform(self.bits) * total
        for shift in range(count - 1):
            chosen += level >= self.cumulative[shift]
        self.current[site] = logs[chosen * stride]
        return chosen

    cdef void metropolis(self, Py_ssize_t colour, double gain) noexcept nogil:
        cdef Py_ssize_t site = colour
        while site < self.n_sites:
            self.propose(site)
            site += self.period
        self.add_terms(colour, self.trials)
        site = colour
        while site < self.n_sites:
            self.decide(site, gain)
            site += self.period

    cdef inline bint allows(self, int64_t entry, double step) noexcept nogil:
        return self.low[entry] <= self.x[entry] + step <= self.high[entry]

    cdef inline void propose(self, Py_ssize_t site) noexcept nogil:
        """The step is symmetric, and for an integer never 0."""
        cdef Site* own = self.sites + site
        cdef int64_t start = self.starts[site], size = self.starts[site + 1] - start
        own.entry, own.partner = start, -1
        if size > 1:
            own.entry += <int64_t>(uniform(self.bits) * size)
            if uniform(self.bits) < PAIR_SHARE:
                own.partner = start + <int64_t>(uniform(self.bits) * (size - 1))
                own.partner += own.partner >= own.entry
        own.origin = self.x[own.entry]
        own.step = self.widths[own.entry] * standard_normal(self.bits)
        if self.is_whole:
            own.step = floor(own.step) + (own.step >= 0)
        own.is_inside = self.allows(own.entry, own.step) and (
            own.partner < 0 or self.allows(own.partner, -own.step)
        )
        if own.is_inside:
            self.x[own.entry] += own.step
            if own.partner >= 0:
                self.x[own.partner] -= own.step

    cdef inline void decide(self, Py_ssize_t site, double gain) noexcept nogil:
        cdef Site* own = self.sites + site
        cdef double chance = 0, width
        if own.is_inside and is_possible(self.trials[site]):
            chance = exp(min(0.0, self.trials[site] - self.current[site]))
        self.counts[0] += chance
        if uniform(self.bits) < chance:
            self.counts[1] += 1
            self.current[site] = self.trials[site]
        elif own.is_inside:
            self.x[own.entry] = own.origin
            if own.partner >= 0:
                self.x[own.partner] += own.step
        # Where an event's sum is fixed a single entry can never move, which says nothing of widths.
        if gain and (own.partner >= 0 or self.starts[site + 1] - self.starts[site] == 1):
            width = min(self.widths[own.entry] * (1 + gain * (chance - BEST_RATE)), WIDEST)
            self.widths[own.entry] = max(width, NARROWEST_WHOLE) if self.is_whole else width

    cdef void slice(self, Py_ssize_t colour, double gain) noexcept nogil:
        """Stepping out and shrinkage (Neal, 2003). Each evaluation takes every site a step on."""
        cdef Py_ssize_t site = colour
        cdef bint is_unfinished = True
        cdef Site* own
        while site < self.n_sites:
            own = self.sites + site
            own.origin = self.x[site]
            own.level = self.current[site] - standard_exponential(self.bits)
            own.left = own.origin - self.widths[site] * uniform(self.bits)
            own.right = own.left + self.widths[site]
            own.steps_left = <int64_t>(MOST_STEPS_OUT * uniform(self.bits))
            own.steps_right = MOST_STEPS_OUT - 1 - own.steps_left
            own.phase = STEPPING_LEFT
            self.x[site] = own.left
            site += self.period
        while is_unfinished and not self.halted[0]:
            self.add_terms(colour, self.trials)
            is_unfinished, site = False, colour
            while site < self.n_sites:
                if self.sites[site].phase != FINISHED:
                    self.continue_slice(site, gain)
                    is_unfinished |= self.sites[site].phase != FINISHED
                site += self.period

    cdef inline void continue_slice(self, Py_ssize_t site, double gain) noexcept nogil:
        """Use the density at the site's trial value, and set the next one."""
        cdef Site* own = self.sites + site
        cdef double width = self.widths[site], x = self.x[site]
        cdef bint is_within = own.level < self.trials[site] < INFINITY
        if own.phase == STEPPING_LEFT:
            if is_within and own.steps_left:
                own.left -= width
                own.steps_left -= 1
                self.counts[0] += 1
            else:
                own.phase = STEPPING_RIGHT
        elif own.phase == STEPPING_RIGHT:
            if is_within and own.steps_right:
                own.right += width
                own.steps_right -= 1
                self.counts[0] += 1
            else:
                own.phase = SHRINKING
        elif is_within or x == own.origin:
            own.phase = FINISHED
            self.current[site] = self.trials[site]
            width += 0.5 * gain * (SLICE_WIDTHS * fabs(x - own.origin) - width)
            self.widths[site] = min(width, WIDEST)
        else:
            self.counts[1] += 1
            if x < own.origin:
                own.left = x
            else:
                own.right = x

        if own.phase == STEPPING_LEFT:
            self.x[site] = own.left
        elif own.phase == STEPPING_RIGHT:
            self.x[site] = own.right
        elif own.phase == SHRINKING:
            self.x[site] = own.left + (own.right - own.left) * uniform(self.bits)

    cdef void sweep(self, int64_t step, bint is_warming) noexcept nogil:
        """Update every site. The gain falls as Robbins and Monro's does."""
        cdef double gain = 2 / sqrt(4 + step) if is_warming and self.tunes else 0
        cdef Py_ssize_t colour
        self.counts[0] = self.counts[1] = 0
        if self.has_table:
            self.gibbs_from_table()
            return
        for colour in range(self.period):
            if self.halted[0]:
                return
            if self.is_coupled and colour:  # every site has the same one term
                self.current[colour] = self.current[colour - 1]
            else:
                self.add_terms(colour, self.current)
            if self.n_values and step % self.gibbs_every == 0:
                self.gibbs(colour)
            for _ in range(self.repeats):
                if self.is_slice:
                    self.slice(colour, gain)
                else:
                    self.metropolis(colour, gain)

    cdef void report(self, double* three) noexcept nogil:
        """Write the last sweep's two statistics, and the mean width."""
        cdef double tries = 1 if self.is_slice else self.n_sites * max(1, self.repeats), total = 0
        cdef Py_ssize_t entry
        for entry in range(self.size):
            total += self.widths[entry]
        three[0] = self.counts[0] / tries
        three[1] = self.counts[1] / tries
        three[2] = total / self.size
