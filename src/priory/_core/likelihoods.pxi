# Each likelihood takes a tile of outputs, adds the rows' weighted log-likelihood without its
# constant to a tally, and replaces the outputs by the derivatives by them. Padding has no weight.

cdef enum:
    TALLIED = 48  # vectors, at most, before a tally is carried into a double

cdef struct Tally:  # stands for total - log(divisor)
    vec total, divisor

cdef struct Observed:
    const vec* y
    const vec* row_weight
    Py_ssize_t n_vectors, n_outputs
    bint weighted      # False if every row weight is 0 or 1
    double noise_std   # for `student`, the floor of the scale
    double df

ctypedef void (*Likelihood)(vec* outputs, const Observed* rows, Tally* tally) noexcept nogil
ctypedef void (*Response)(vec* outputs, Py_ssize_t n_outputs, Py_ssize_t n_vectors) noexcept nogil


cdef inline double carry(Tally* tally) noexcept nogil:
    """Return what a tally stands for, and clear it."""
    cdef vec total = tally.total - positive_log(tally.divisor)
    tally[0] = Tally(splat(0), splat(1))
    return lane_sum(total)


cdef void bernoulli(vec* outputs, const Observed* rows, Tally* tally) noexcept nogil:
    # With m the logit of the observed label, log p = min(m, 0) - log(1 + exp(-|m|)). Without row
    # weights the factors 1 + exp(-|m|), each at most 2, are multiplied and share one logarithm.
    cdef vec total = splat(0), product = splat(1), one = splat(1), sign, margin, odds, weight
    cdef Py_ssize_t vector
    cdef vec[TILE] all_odds
    for vector in range(rows.n_vectors):
        all_odds[vector] = bounded_exp(-vabs(outputs[vector]))
    for vector in range(rows.n_vectors):
        weight, odds = rows.row_weight[vector], all_odds[vector]
        sign = rows.y[vector] + rows.y[vector] - one
        margin = sign * outputs[vector]
        total += weight * at_most(margin, splat(0))
        if rows.weighted:
            total -= weight * positive_log(one + odds)
        else:
            product *= one + weight * odds
        outputs[vector] = weight * sign * if_less(margin, splat(0), one, odds) / (one + odds)
    tally.total += total
    tally.divisor *= product


cdef void sigmoid(vec* outputs, Py_ssize_t n_outputs, Py_ssize_t n_vectors) noexcept nogil:
    cdef vec odds, one = splat(1)
    cdef Py_ssize_t vector
    for vector in range(n_vectors):
        odds = bounded_exp(-vabs(outputs[vector]))
        outputs[vector] = if_less(outputs[vector], splat(0), odds, one) / (one + odds)


cdef inline vec normalise(vec* logits, Py_ssize_t n_classes) noexcept nogil:
    """Turn one vector's logits into probabilities, and return the sum of their exponentials.

    The logits must have been centred.
    """
    cdef vec total = splat(0), inverse
    cdef Py_ssize_t label
    for label in range(n_classes):
        logits[label * TILE] = bounded_exp(logits[label * TILE])
        total += logits[label * TILE]
    inverse = splat(1) / total
    for label in range(n_classes):
        logits[label * TILE] *= inverse
    return total


cdef inline void centre(vec* logits, Py_ssize_t n_classes) noexcept nogil:
    """Shift one vector's logits so that the largest is zero."""
    cdef vec largest = logits[0]
    cdef Py_ssize_t label
    for label in range(1, n_classes):
        largest = at_least(logits[label * TILE], largest)
    for label in range(n_classes):
        logits[label * TILE] -= largest


cdef void categorical(vec* outputs, const Observed* rows, Tally* tally) noexcept nogil:
    cdef vec total = splat(0), chosen, y, weight
    cdef vec* logits
    cdef Py_ssize_t vector, label
    for vector in range(rows.n_vectors):
        logits, y, weight = outputs + vector, rows.y[vector], rows.row_weight[vector]
        centre(logits, rows.n_outputs)
        chosen = splat(0)
        for label in range(rows.n_outputs):
            chosen = if_equal(y, splat(label), logits[label * TILE], chosen)
        total += weight * (chosen - positive_log(normalise(logits, rows.n_outputs)))
        for label in range(rows.n_outputs):
            logits[label * TILE] = weight * (
                if_equal(y, splat(label), splat(1), splat(0)) - logits[label * TILE]
            )
    tally.total += total


cdef void softmax(vec* outputs, Py_ssize_t n_outputs, Py_ssize_t n_vectors) noexcept nogil:
    cdef Py_ssize_t vector
    for vector in range(n_vectors):
        centre(outputs + vector, n_outputs)
        normalise(outputs + vector, n_outputs)


cdef void gaussian(vec* outputs, const Observed* rows, Tally* tally) noexcept nogil:
    cdef vec total = splat(0), inverse_std = splat(1 / rows.noise_std), z, weighted
    cdef Py_ssize_t vector
    for vector in range(rows.n_vectors):
        z = (rows.y[vector] - outputs[vector]) * inverse_std
        weighted = rows.row_weight[vector] * z
        total += weighted * z
        outputs[vector] = weighted * inverse_std
    tally.total -= splat(0.5) * total


cdef void heteroscedastic(vec* outputs, const Observed* rows, Tally* tally) noexcept nogil:
    cdef vec total = splat(0), log_std, inverse_std, z, weight
    cdef Py_ssize_t vector
    for vector in range(rows.n_vectors):
        log_std, weight = outputs[TILE + vector], rows.row_weight[vector]
        inverse_std = vexp(-log_std)
        z = (rows.y[vector] - outputs[vector]) * inverse_std
        total -= weight * (splat(0.5) * z * z + log_std)
        outputs[vector] = weight * z * inverse_std
        outputs[TILE + vector] = weight * (z * z - splat(1))
    tally.total += total


cdef void student(vec* outputs, const Observed* rows, Tally* tally) noexcept nogil:
    # The scale is floor + exp(second output), and a row's term is -log(scale) - (df + 1) / 2 *
    # log(1 + z^2 / df). After overflow x - x is NaN; the logarithm alone would hide it.
    cdef vec total = splat(0), one = splat(1), power = splat(0.5 * (rows.df + 1))
    cdef vec inverse_df = splat(1 / rows.df), excess, scale, inverse, z, stretch, pull, weight
    cdef Py_ssize_t vector
    for vector in range(rows.n_vectors):
        weight, excess = rows.row_weight[vector], vexp(outputs[TILE + vector])
        scale = excess + splat(rows.noise_std)
        inverse = one / scale
        z = (rows.y[vector] - outputs[vector]) * inverse
        stretch = one + z * z * inverse_df
        total -= weight * (positive_log(scale) + power * positive_log(stretch))
        total += (stretch - stretch) + (scale - scale)
        pull = (one + inverse_df) * z / stretch
        outputs[vector] = weight * pull * inverse
        outputs[TILE + vector] = weight * (pull * z - one) * excess * inverse
    tally.total += total


cdef void identity(vec* outputs, Py_ssize_t n_outputs, Py_ssize_t n_vectors) noexcept nogil:
    pass


cdef struct Family:
    Likelihood likelihood
    Response response


cdef Family family_of(network) except *:
    name, n_outputs = network.likelihood, network.n_outputs
    if name == "bernoulli" and n_outputs == 1:
        return Family(bernoulli, sigmoid)
    if name == "categorical" and n_outputs >= 2:
        return Family(categorical, softmax)
    if name == "gaussian" and n_outputs == 1:
        return Family(gaussian, identity)
    if name == "heteroscedastic" and n_outputs == 2:
        return Family(heteroscedastic, identity)
    if name == "student" and n_outputs == 2:
        return Family(student, identity)
    raise ValueError(f"no likelihood {name!r} has {n_outputs} outputs")
