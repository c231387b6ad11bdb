# Each likelihood takes a tile of outputs, returns each lane's weighted log-likelihood without its
# constant, and replaces the outputs by the derivatives by them. Padding has no weight.
#
# Needs blocks.pxi and softmax.pxi.

from priory._core.simd cimport (
    at_most, if_equal, if_less, positive_log, scaled_exp, splat, times_sign, vabs, vec, vexp,
)

cdef struct Observed:
    const vec* y
    const vec* row_weight
    Py_ssize_t n_vectors, n_outputs
    Py_ssize_t n_unweighted  # leading vectors whose row weights are all 1
    bint with_gradient       # if False, the outputs may be left as they are
    double noise_std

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
    raise ValueError(f"no likelihood {name!r} has {n_outputs} outputs")
