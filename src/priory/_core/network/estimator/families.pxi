# The families' tile functions.
#
# Each takes one vector of rows, with output k at out[k * TILE] and column c of y at y[c * TILE]. It
# returns the rows' log-likelihoods, and replaces the outputs by the derivatives by them.
# priory/_estimators/families says what the outputs and the columns mean.
#
# Needs blocks.pxi, softmax.pxi, special.pxi and survival.pxi.

from libc.math cimport sqrt

from priory._core.arrays cimport doubles
from priory._core.simd cimport (
    LANES, at_least, at_most, bounded_exp, if_equal, if_less, positive_log, real, splat, vabs, vec,
)

import numpy as np

cdef enum:
    MOST_PARTS = 64  # columns of y, or ordered levels

cdef enum:  # the columns of a continuous y
    VALUE
    KNOWN_VARIANCE
    IS_CENSORED
    IS_ZERO

cdef struct Settings:  # see TileFunction in priory/_models/table_network.py
    Py_ssize_t n_outputs, n_columns, n_parts
    bint has_zero
    real floor, inverse_ceiling, centre, spread, knee
    bint may_be_censored
    bint with_value  # if False, the log-likelihood is not needed

ctypedef vec (*Term)(vec* out, const vec* y, const Settings* family) noexcept nogil

cdef struct Slopes:  # of one component's log density
    vec by_location
    vec by_log_scale
    vec by_shift


cdef inline vec noise_scale(vec output, const Settings* family, vec* slope) noexcept nogil:
    return bounded_scale(output, family.floor, family.inverse_ceiling, slope)


cdef void censor(
    const vec* is_censored, vec residual, vec variance, vec df, vec* value, Slopes* slopes
) noexcept nogil:
    """In censored rows, put the probability beyond y in place of its density. df 0 is normal."""
    cdef Py_ssize_t lane
    cdef double scale, z, hazard
    for lane in range(LANES):
        if (<const real*>is_censored)[lane]:
            scale = sqrt((<real*>&variance)[lane])
            z = (<real*>&residual)[lane] / scale
            if (<real*>&df)[lane] >= 2:
                (<real*>value)[lane] = student_log_survival(z, <int>(<real*>&df)[lane], &hazard)
            else:
                (<real*>value)[lane] = normal_log_survival(z, &hazard)
            (<real*>&slopes.by_location)[lane] = hazard / scale
            (<real*>&slopes.by_log_scale)[lane] = hazard * z


cdef vec student(vec* out, const vec* y, const Settings* family) noexcept nogil:
    # Outputs: the location, the log of the scale, and the degrees of freedom, which are not learnt
    # by their gradient.
    cdef vec slope, unused, df = out[2 * TILE], one = splat(1), half = splat(0.5), value = splat(0)
    cdef vec scale = noise_scale(out[TILE], family, &slope), residual = y[VALUE] - out[0]
    cdef vec variance = scale * scale + y[KNOWN_VARIANCE * TILE]
    cdef vec precision = one / variance
    cdef vec square = residual * residual * precision
    cdef vec weight = (df + one) / (df + square)
    cdef Slopes slopes = Slopes(weight * residual * precision, weight * square - one, splat(0))
    if family.with_value:
        value = (
            stirling_error(half * (df + one), &unused) - stirling_error(half * df, &unused)
            + half * (df * log_ratio(df + one, df, one) - one) - splat(LOG_ROOT_2PI)
            - half * (positive_log(variance) + (df + one) * positive_log(one + square / df))
            + (square - square)  # NaN after an overflow, which the logarithm would hide
        )
    if family.may_be_censored:
        censor(y + IS_CENSORED * TILE, residual, variance, df, &value, &slopes)
    out[0] = slopes.by_location
    out[TILE] = slopes.by_log_scale * scale * slope * precision
    out[2 * TILE] = splat(0)
    return value


cdef inline vec normal(
    vec location, vec log_scale, vec shift, const vec* y, const Settings* family, Slopes* slopes
) noexcept nogil:
    """One component, whose mean is `shift` of its own scales from the location."""
    cdef vec slope, scale = noise_scale(log_scale, family, &slope)
    cdef vec residual = y[VALUE] - location - shift * scale
    cdef vec variance = scale * scale + y[KNOWN_VARIANCE * TILE]
    cdef vec precision = splat(1) / variance
    cdef vec square = residual * residual * precision
    cdef vec value = splat(-0.5) * (square + positive_log(variance)) - splat(LOG_ROOT_2PI)
    slopes.by_location, slopes.by_log_scale = residual * precision, square - splat(1)
    if family.may_be_censored:
        censor(y + IS_CENSORED * TILE, residual, variance, splat(0), &value, slopes)
    slopes.by_shift = slopes.by_location * scale
    slopes.by_log_scale = slope * (
        slopes.by_log_scale * scale * precision + slopes.by_location * shift
    )
    return value


cdef inline vec add_zeros(
    vec* out, vec value, vec is_zero, vec log_chance_of_zero, const Settings* family
) noexcept nogil:
    """Mix in a mass at zero, whose logit is output 1. The rest has its own chance of a zero."""
    cdef vec logit = out[TILE]
    cdef vec lead = logit - log_chance_of_zero
    cdef vec from_mass = is_zero * sigmoid(lead)  # the chance that the row came from the mass
    cdef Py_ssize_t k
    for k in range(family.n_outputs):
        out[k * TILE] *= splat(1) - from_mass
    out[TILE] = from_mass - sigmoid(logit)
    if not family.with_value:
        return value
    return log_sigmoid(-logit) + if_equal(is_zero, splat(0), value, logit - log_sigmoid(lead))


cdef vec normal_mixture(vec* out, const vec* y, const Settings* family) noexcept nogil:
    # Outputs: the location; perhaps the logit of zero; the log of the scale; and for a second
    # component the arcsinh of its shift, what it adds to the log of the scale, and its logit.
    cdef vec* log_scale = out + (1 + family.has_zero) * TILE
    cdef vec* second = log_scale + TILE
    cdef Slopes first_slopes, slopes
    cdef vec rising, falling, lead, share, rest
    cdef vec value = normal(out[0], log_scale[0], splat(0), y, family, &first_slopes)
    if family.n_parts == 1:
        out[0], log_scale[0] = first_slopes.by_location, first_slopes.by_log_scale
    else:
        rising = half_exp(second[0])
        falling = splat(0.25) / rising  # their difference is sinh, and their sum cosh
        lead = normal(out[0], log_scale[0] + second[TILE], rising - falling, y, family, &slopes)
        lead += second[2 * TILE]
        share = sigmoid(lead - value)  # the chance that the row is from the second component
        rest = splat(1) - share
        if family.with_value:
            value = (
                at_least(value, lead) - log_sigmoid(vabs(lead - value))
                + log_sigmoid(-second[2 * TILE])
            )
        second[0] = share * slopes.by_shift * (rising + falling)
        second[TILE] = share * slopes.by_log_scale
        second[2 * TILE] = share - sigmoid(second[2 * TILE])
        out[0] = rest * first_slopes.by_location + share * slopes.by_location
        log_scale[0] = rest * first_slopes.by_log_scale + second[TILE]
    if family.has_zero:
        return add_zeros(out, value, y[IS_ZERO * TILE], splat(-1e30), family)
    return value


cdef vec negative_binomial(vec* out, const vec* y, const Settings* family) noexcept nogil:
    # Outputs: the location, perhaps the logit of zero, and the log of the dispersion, 1 / size.
    # Columns: the count, and y log y - y - log(y!). With Stirling's formula for the gamma functions
    # their large terms cancel on paper, so that float32 serves for large counts and sizes.
    cdef vec* log_dispersion = out + (1 + family.has_zero) * TILE
    cdef vec one = splat(1), half = splat(0.5), count = y[0], slope, after_slope, before_slope
    cdef vec log_mean = splat(family.centre) + splat(family.spread) * out[0]
    cdef vec beyond = one + at_least(log_mean - splat(family.knee), splat(0))
    cdef vec mean = clamped_exp(at_most(log_mean, splat(family.knee))) * beyond
    cdef vec size = one / noise_scale(log_dispersion[0], family, &slope)
    cdef vec excess = (count - mean) / (size + mean)
    cdef vec stretch = log_ratio(count + size, mean + size, count - mean)
    cdef vec divisor = at_least(count, one)
    cdef vec value = (
        y[TILE] + (count + size) * stretch + count * log_ratio(mean, divisor, mean - divisor)
        - half * positive_log(one + count / size)
        + stirling_error(count + size, &after_slope) - stirling_error(size, &before_slope)
    )
    cdef vec by_log_size = (
        size * (stretch - excess + after_slope - before_slope) + half * count / (count + size)
    )
    out[0] = size * excess * splat(family.spread) / beyond
    log_dispersion[0] = -by_log_size * size * slope
    if family.has_zero:
        return add_zeros(out, value, if_equal(count, splat(0), one, splat(0)), value, family)
    return value


cdef vec ordinal(vec* out, const vec* y, const Settings* family) noexcept nogil:
    # A logistic variable falls between two cut points (McCullagh, 1980). Outputs: its location, the
    # log of its scale, and the log of each gap between cut points. The first is at `centre`.
    cdef vec zero = splat(0), one = splat(1), level = y[0], slope
    cdef vec cut = splat(family.centre), lower = splat(-1e20), upper = splat(1e20)
    cdef Py_ssize_t k
    for k in range(family.n_parts - 1):
        if k:
            out[(1 + k) * TILE] = clamped_exp(out[(1 + k) * TILE])
            cut += out[(1 + k) * TILE]
        upper = if_equal(level, splat(k), cut, upper)
        lower = if_equal(level, splat(k + 1), cut, lower)
    cdef vec inverse = one / noise_scale(out[TILE], family, &slope)
    cdef vec low = (lower - out[0]) * inverse, high = (upper - out[0]) * inverse
    cdef vec width = (upper - lower) * inverse
    cdef vec decay = bounded_exp(-width)
    cdef vec inside = at_least(one - decay, splat(1e-30))
    cdef vec by_width = decay / inside, below = sigmoid(low), above = sigmoid(-high)
    out[0] = (below - above) * inverse
    out[TILE] = (low * below - high * above - width * by_width) * inverse * slope
    for k in range(1, family.n_parts - 1):  # a gap moves every cut point above it
        out[(1 + k) * TILE] *= if_less(
            splat(k), level, -out[0], if_equal(level, splat(k), (above + by_width) * inverse, zero)
        )
    if not family.with_value:
        return zero
    return log_sigmoid(high) + log_sigmoid(-low) + positive_log(inside)


cdef vec correlated_normal(vec* out, const vec* y, const Settings* family) noexcept nogil:
    # Outputs: the columns' locations; their log scales; and row by row the entries of a unit lower
    # triangle, which turns the scaled residuals into independent standard normals.
    cdef Py_ssize_t n = family.n_parts, j, k
    cdef vec[MOST_PARTS] scaled, by_scaled, inverse, slope
    cdef vec* entry = out + 2 * n * TILE
    cdef vec innovation, value = splat(-n * LOG_ROOT_2PI)
    for j in range(n):
        inverse[j] = splat(1) / noise_scale(out[(n + j) * TILE], family, slope + j)
        scaled[j] = (y[j * TILE] - out[j * TILE]) * inverse[j]
        innovation = scaled[j]
        for k in range(j):
            innovation += entry[k * TILE] * scaled[k]
        value += positive_log(inverse[j]) - splat(0.5) * innovation * innovation
        by_scaled[j] = -innovation
        for k in range(j):
            by_scaled[k] -= innovation * entry[k * TILE]
            entry[k * TILE] = -innovation * scaled[k]
        entry += j * TILE
    for j in range(n):
        out[j * TILE] = -by_scaled[j] * inverse[j]
        out[(n + j) * TILE] = -(by_scaled[j] * scaled[j] + splat(1)) * inverse[j] * slope[j]
    return value


cdef vec bernoulli(vec* out, const vec* y, const Settings* family) noexcept nogil:
    cdef vec sign = y[0] + y[0] - splat(1)
    cdef vec margin = sign * out[0]
    out[0] = sign * sigmoid(-margin)
    return log_sigmoid(margin) if family.with_value else splat(0)


cdef vec categorical(vec* out, const vec* y, const Settings* family) noexcept nogil:
    cdef vec chosen = splat(0), total
    cdef Py_ssize_t label
    centre(out, family.n_parts)
    for label in range(family.n_parts):
        chosen = if_equal(y[0], splat(label), out[label * TILE], chosen)
    total = normalise(out, family.n_parts)
    for label in range(family.n_parts):
        out[label * TILE] = if_equal(y[0], splat(label), splat(1), splat(0)) - out[label * TILE]
    return chosen - positive_log(total)


cdef Term term_of(function, Settings* family) except NULL:
    """Return a TileFunction's code, and fill in its settings."""
    cdef Py_ssize_t n = function.n_parts, zero = function.has_zero
    cdef Term term
    name = function.name
    if name == "student" and not zero:
        term, n_outputs, n_columns = student, 3, 3
    elif name == "normal_mixture" and n in (1, 2):
        term, n_outputs, n_columns = normal_mixture, 3 * n - 1 + zero, 3 + zero
    elif name == "negative_binomial":
        term, n_outputs, n_columns = negative_binomial, 2 + zero, 2
    elif name == "ordinal" and n >= 2:
        term, n_outputs, n_columns = ordinal, n, 1
    elif name == "correlated_normal" and 1 <= n <= MOST_PARTS:
        term, n_outputs, n_columns = correlated_normal, 2 * n + n * (n - 1) // 2, n
    elif name == "bernoulli":
        term, n_outputs, n_columns = bernoulli, 1, 1
    elif name == "categorical" and n >= 2:
        term, n_outputs, n_columns = categorical, n, 1
    else:
        raise ValueError(f"no tile function {name!r} has {n} parts")
    family[0] = Settings(
        n_outputs, n_columns, n, zero, function.floor, 1 / function.ceiling, function.centre,
        function.spread, function.knee, term == student or term == normal_mixture, True,
    )
    return term


cdef void fill_tile(
    real* tile, const double* table, Py_ssize_t n_units, Py_ssize_t stride, Py_ssize_t n_rows
) noexcept nogil:
    """Copy rows from table[unit * stride + row], and repeat the last to the end of its vector."""
    cdef Py_ssize_t unit, row
    for unit in range(n_units):
        for row in range(n_rows):
            tile[unit * TILE_ROWS + row] = table[unit * stride + row]
        for row in range(n_rows, (n_rows + LANES - 1) // LANES * LANES):
            tile[unit * TILE_ROWS + row] = table[unit * stride + n_rows - 1]


def row_terms(function, outputs, y):
    """Return each row's log-likelihood, and its derivatives by the outputs.

    `outputs` is (outputs, rows), and `y` is (columns, rows).
    """
    cdef Settings family
    cdef Term term = term_of(function, &family)
    cdef Py_ssize_t n_rows = outputs.shape[1], first = 0, count, vector, unit, row
    cdef const double* given = doubles(outputs, family.n_outputs * n_rows)
    cdef const double* observed = doubles(y, family.n_columns * n_rows)
    result = np.empty((1 + family.n_outputs, n_rows))
    cdef double* results = doubles(result, result.size)
    cdef list owner = []
    cdef vec* values = new_vectors(owner, (1 + family.n_outputs + family.n_columns) * TILE)
    cdef vec* out = values + TILE
    cdef vec* columns = out + family.n_outputs * TILE
    with nogil:
        while first < n_rows:
            count = min(n_rows - first, <Py_ssize_t>TILE_ROWS)
            fill_tile(<real*>out, given + first, family.n_outputs, n_rows, count)
            fill_tile(<real*>columns, observed + first, family.n_columns, n_rows, count)
            for vector in range((count + LANES - 1) // LANES):
                values[vector] = term(out + vector, columns + vector, &family)
            for unit in range(1 + family.n_outputs):
                for row in range(count):
                    results[unit * n_rows + first + row] = (<real*>values)[unit * TILE_ROWS + row]
            first += count
    return result[0], result[1:]
