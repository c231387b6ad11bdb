# The forward and backward passes over one tile.
#
# A layer's input tile starts with a unit of ones, so that its weights, "bias first, unit by unit",
# are simply a matrix of n_units by n_inputs.
#
# Needs blocks.pxi.

from priory._core.simd cimport LANES, VECTOR_BYTES, lane_sums, real, splat, vec, vtanh

cdef struct Layer:
    Py_ssize_t n_inputs      # with the ones
    Py_ssize_t n_units
    Py_ssize_t first_weight
    Py_ssize_t first_vector  # of its own units in a tile of all units; its ones come just before

cdef struct Shape:
    const Layer* layers
    Py_ssize_t n_layers, n_weights, n_features, n_outputs
    Py_ssize_t n_vectors     # in a tile of all units
    bint tanh
    bint shallow             # one hidden layer, of ReLU units, and one output; see `collect`


cdef Shape shape_of(list owner, network) except *:
    sizes = (network.n_inputs, *network.hidden, network.n_outputs)
    cdef Shape shape
    cdef Py_ssize_t layer
    shape.n_layers, shape.n_features, shape.n_outputs = (
        len(sizes) - 1, network.n_inputs, network.n_outputs
    )
    shape.tanh = network.activation == "tanh"
    shape.shallow = shape.n_layers == 2 and shape.n_outputs == 1 and not shape.tanh
    shape.n_weights = shape.n_vectors = 0
    cdef Layer* layers = <Layer*>new_vectors(
        owner, shape.n_layers * sizeof(Layer) // VECTOR_BYTES + 1
    )
    for layer in range(shape.n_layers):
        layers[layer] = Layer(
            sizes[layer] + 1, sizes[layer + 1], shape.n_weights, shape.n_vectors + TILE
        )
        shape.n_weights += layers[layer].n_inputs * layers[layer].n_units
        shape.n_vectors += (1 + layers[layer].n_units) * TILE
    shape.layers = layers
    return shape


cdef vec* new_units(list owner, const Shape* shape) except NULL:
    """Return a tile of all units, with the ones in place."""
    cdef vec* units = new_vectors(owner, shape.n_vectors)
    cdef Py_ssize_t vector
    for vector in range(shape.n_vectors):
        units[vector] = splat(1)
    return units


cdef inline vec* outputs_in(const Shape* shape, vec* units) noexcept nogil:
    return units + shape.layers[shape.n_layers - 1].first_vector


cdef inline const vec* inputs_of(
    const Shape* shape, Py_ssize_t layer, const vec* features, const vec* units
) noexcept nogil:
    return features if layer == 0 else units + shape.layers[layer - 1].first_vector - TILE


cdef inline Product layer_product(
    const Shape* shape, Py_ssize_t layer, const real* weights, const vec* features, vec* units,
    Py_ssize_t n_vectors,
) noexcept nogil:
    cdef Layer this = shape.layers[layer]
    return product_of(
        Matrix(weights + this.first_weight, this.n_units, this.n_inputs, this.n_inputs, 1),
        inputs_of(shape, layer, features, units), units + this.first_vector, n_vectors, NULL,
    )


cdef vec* forward_shallow(
    const Shape* shape, const real* weights, const vec* features, vec* units, bint keep_hidden,
    Py_ssize_t n_vectors,
) noexcept nogil:
    """Each hidden unit goes from the registers straight into the output."""
    cdef const real* last = weights + shape.layers[1].first_weight
    cdef Product hidden = layer_product(shape, 0, weights, features, units, n_vectors)
    cdef vec bias = splat(last[0])
    cdef Py_ssize_t vector
    hidden.outgoing, hidden.next = last + 1, outputs_in(shape, units)
    if not keep_hidden:
        hidden.out = NULL
    for vector in range(n_vectors):
        hidden.next[vector] = bias
    multiply(hidden, True, RECTIFY_AND_PASS_ON)
    return hidden.next


cdef vec* forward(
    const Shape* shape, const real* weights, const vec* features, vec* units, const vec* pattern,
    bint keep_hidden, Py_ssize_t n_vectors,
) noexcept nogil:
    """Fill `units`, or only the outputs if not `keep_hidden`, and return the outputs among them.

    If `pattern` is not NULL, a ReLU unit is on exactly where it is on in that tile of all units.
    """
    if shape.shallow and pattern == NULL:
        return forward_shallow(shape, weights, features, units, keep_hidden, n_vectors)
    cdef Py_ssize_t layer, unit, at
    cdef Product sums
    for layer in range(shape.n_layers):
        sums = layer_product(shape, layer, weights, features, units, n_vectors)
        if layer == shape.n_layers - 1 or shape.tanh:
            multiply(sums, True, KEEP)
        elif pattern == NULL:
            multiply(sums, True, RECTIFY)
        else:
            sums.activations = pattern + shape.layers[layer].first_vector
            multiply(sums, True, TIMES_RELU_SLOPE)
        if layer < shape.n_layers - 1 and shape.tanh:
            for unit in range(sums.matrix.n_units):
                for at in range(unit * TILE, unit * TILE + n_vectors):
                    sums.out[at] = vtanh(sums.out[at])
    return outputs_in(shape, units)


cdef void propagate(
    const Shape* shape, Py_ssize_t layer, const real* weights, const vec* units, vec* deltas,
    Py_ssize_t n_vectors,
) noexcept nogil:
    """From the derivatives by this layer's sums, find those by the sums of the layer before.

    The slopes of the activation are those at `units`, which may be the same tile as `deltas`.
    """
    cdef Layer this = shape.layers[layer]
    cdef Py_ssize_t before = shape.layers[layer - 1].first_vector
    cdef Product back = product_of(
        Matrix(weights + this.first_weight + 1, this.n_inputs - 1, this.n_units, 1, this.n_inputs),
        deltas + this.first_vector, deltas + before, n_vectors, units + before,
    )
    if shape.tanh:
        multiply(back, False, TIMES_TANH_SLOPE)
    else:
        multiply(back, False, TIMES_RELU_SLOPE)


cdef void backward(
    const Shape* shape, const real* weights, const vec* features, vec* units, const vec* pattern,
    vec* sums, Py_ssize_t n_vectors,
) noexcept nogil:
    """Add the tile's share of the gradient to `sums`, one vector for each weight.

    The outputs in `units` must have been replaced by the derivatives by them. Each layer's
    activations are replaced in the same way, once they have been used.
    """
    cdef Py_ssize_t layer
    cdef Layer this
    cdef Outer outer
    if pattern == NULL:
        pattern = units
    for layer in range(shape.n_layers - 1, -1, -1):
        this = shape.layers[layer]
        outer = Outer(
            sums + this.first_weight, units + this.first_vector,
            inputs_of(shape, layer, features, units), this.n_units, this.n_inputs, n_vectors,
            NULL, NULL,
        )
        if shape.shallow and layer == 1:
            outer.n_inputs = 1
        elif shape.shallow:
            outer.gated, outer.gates = outputs_in(shape, units), pattern + this.first_vector
        accumulate(&outer)
        if layer > 0 and not shape.shallow:
            propagate(shape, layer, weights, pattern, units, n_vectors)


cdef void collect(const Shape* shape, const real* weights, vec* sums, real* slopes) noexcept nogil:
    """After `backward` on every tile, write the gradient to `slopes` and clear `sums`.

    A shallow network's pass leaves out two products for each unit and row, which are made up here.
    With d the derivative by the output, a unit sums only S = d * inputs over the rows where it is
    on. Its incoming weights w have the gradient v * S, and its outgoing weight v has w . S.
    """
    cdef Py_ssize_t group, i, unit, outgoing
    cdef double total
    for group in range((shape.n_weights + LANES - 1) // LANES):
        (<vec*>slopes)[group] = lane_sums(sums + group * LANES)
        for i in range(LANES):
            sums[group * LANES + i] = splat(0)
    if not shape.shallow:
        return
    cdef Layer hidden = shape.layers[0]
    for unit in range(hidden.n_units):
        outgoing = shape.layers[1].first_weight + 1 + unit
        total = 0
        for i in range(unit * hidden.n_inputs, (unit + 1) * hidden.n_inputs):
            total += weights[i] * slopes[i]
            slopes[i] *= weights[outgoing]
        slopes[outgoing] = total


cdef void differentiate(
    const Shape* shape, const real* weights, const vec* features, const vec* units, vec* deltas,
    Py_ssize_t output, vec* jacobian, Py_ssize_t n_vectors,
) noexcept nogil:
    """After `forward`, fill `jacobian`, a tile with a unit for each weight, for one output."""
    cdef Py_ssize_t layer, unit, i, vector
    cdef Layer this
    cdef const vec* inputs
    cdef const vec* delta
    cdef vec* out = outputs_in(shape, deltas)
    for unit in range(shape.n_outputs):
        for vector in range(n_vectors):
            out[unit * TILE + vector] = splat(unit == output)
    for layer in range(shape.n_layers - 1, -1, -1):
        this = shape.layers[layer]
        inputs = inputs_of(shape, layer, features, units)
        out = jacobian + this.first_weight * TILE
        for unit in range(this.n_units):
            delta = deltas + this.first_vector + unit * TILE
            for i in range(this.n_inputs):
                for vector in range(n_vectors):
                    out[vector] = delta[vector] * inputs[i * TILE + vector]
                out += TILE
        if layer > 0:
            propagate(shape, layer, weights, units, deltas, n_vectors)
