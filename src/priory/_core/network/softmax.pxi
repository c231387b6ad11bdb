# The two steps of a softmax over one vector of rows. A class's logit is logits[label * TILE].
#
# Needs blocks.pxi.

from priory._core.simd cimport at_least, bounded_exp, splat, vec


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
