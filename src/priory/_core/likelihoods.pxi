# Each likelihood takes a tile of outputs, returns each lane's weighted log-likelihood without its
# constant, and replaces the outputs by the derivatives by them. Padding has no weight.

cdef struct Observed:
    const vec* y
    const vec* row_weight
    Py_ssize_t n_vectors, n_outputs
    Py_ssize_t n_unweighted  # leading vectors whose row weights are all 1
    bint with_gradient       # if False, the outputs may be left as they are
    double noise_std         # for `student`, the floor of the scale
    double df

ctypedef vec (*Likelihood)(vec* outputs, const Observed* rows) noexcept nogil
ctypedef void (*Response)(vec* outputs, Py_ssize_t n_outputs, Py_ssize_t n_vectors) noexcept nogil


cdef vec bernoulli(vec* outputs, const Observed* rows) noexcept nogil:
    # With m the logit of the observed label, the likelier label has probability high / both, and
    # log p = min(m, 0) + log(high / both). Rows of weight 1 share one logarithm; a tile's products
    # stay within float32, since no factor exceeds 2.4.
    cdef vec total = splat(0), highs = splat(1), boths = splat(1)
    cdef vec side, margin, low, high, both, weight
    cdef Py_ssize_t vector
    cdef bint with_gradient = rows.with_gradient
    for vector in range(rows.n_unweighted):
        side = rows.y[vector] - splat(0.5)
        margin = times_sign(outputs[vector], side)
        low = scaled_exp(-vabs(margin), &high)
        both = low + high
        total += at_most(margin, splat(0))
        highs *= high
        boths *= both
        if with_gradient:
            outputs[vector] = times_sign(if_less(margin, splat(0), high, low), side) / both
    for vector in range(rows.n_unweighted, rows.n_vectors):
        side, weight = rows.y[vector] - splat(0.5), rows.row_weight[vector]
        margin = times_sign(outputs[vector], side)
        low = scaled_exp(-vabs(margin), &high)
        both = low + high
        total += weight * (at_most(margin, splat(0)) + positive_log(high / both))
        outputs[vector] = weight * times_sign(if_less(margin, splat(0), high, low), side) / both
    return total + positive_log(highs / boths)


cdef void sigmoid(vec* outputs, Py_ssize_t n_outputs, Py_ssize_t n_vectors) noexcept nogil:
    cdef vec low, high
    cdef Py_ssize_t vector
    for vector in range(n_vectors):
        low = scaled_exp(-vabs(outputs[vector]), &high)
        outputs[vector] = if_less(outputs[vector], splat(0), low, high) / (low + high)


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


cdef vec categorical(vec* outputs, const Observed* rows) noexcept nogil:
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
    return total


cdef void softmax(vec* outputs, Py_ssize_t n_outputs, Py_ssize_t n_vectors) noexcept nogil:
    cdef Py_ssize_t vector
    for vector in range(n_vectors):
        centre(outputs + vector, n_outputs)
        normalise(outputs + vector, n_outputs)


cdef vec gaussian(vec* outputs, const Observed* rows) noexcept nogil:
    cdef vec total = splat(0), inverse_std = splat(1 / rows.noise_std), z, weighted
    cdef Py_ssize_t vector
    for vector in range(rows.n_vectors):
        z = (rows.y[vector] - outputs[vector]) * inverse_std
        weighted = rows.row_weight[vector] * z
        total += weighted * z
        outputs[vector] = weighted * inverse_std
    return splat(-0.5) * total


cdef vec heteroscedastic(vec* outputs, const Observed* rows) noexcept nogil:
    cdef vec total = splat(0), log_std, inverse_std, z, weight
    cdef Py_ssize_t vector
    for vector in range(rows.n_vectors):
        log_std, weight = outputs[TILE + vector], rows.row_weight[vector]
        inverse_std = vexp(-log_std)
        z = (rows.y[vector] - outputs[vector]) * inverse_std
        total -= weight * (splat(0.5) * z * z + log_std)
        outputs[vector] = weight * z * inverse_std
        outputs[TILE + vector] = weight * (z * z - splat(1))
    return total


cdef vec student(vec* outputs, const Observed* rows) noexcept nogil:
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
    return total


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
