"""Rules that remove operations, or move them to where the arrays are smaller."""

from functools import partial, reduce

import numpy as np

from priory._graph.node import FLOAT, OPERATIONS, Node, constant, scalar_of
from priory._graph.ops import elementwise as el
from priory._graph.ops.indexing import TAKE
from priory._graph.ops.linalg import MATMUL
from priory._graph.ops.movement import (
    ARRANGE,
    ASSEMBLE,
    BROADCAST,
    RESHAPE,
    SLICE,
    is_join,
    matching_axis,
    reshape,
    transpose,
    unbroadcast,
)
from priory._graph.ops.reductions import softmax_axes, total
from priory._graph.rewrite.rules import Rules, rule_for

RULES: Rules = {}
LATE_RULES: Rules = {}  # these would hide from the other rewrites what they look for
rule = partial(rule_for, RULES)
ELEMENTWISE = [op for op in OPERATIONS.values() if isinstance(op, el.Elementwise)]
PRODUCTS = el.multiply, el.times
_FEW = 32  # parts of a join, or entries of a row, that are cheap to go through one by one
_WHOLE_POWERS = 8  # up to here, multiplying is quicker than a general power and as exact
_TAKING_GAIN = 2  # how many times shorter than its index a table must be, to be computed on first
_TINY_PRODUCT = 128  # multiply-adds, up to which starting a matrix product outweighs doing it
_LONG_BATCH = 32  # such products, from which they fill several vectors across the batch


def scale_and_core(product: Node) -> tuple[Node, Node]:
    """Return a product's factors: data before unknowns, and else the smaller first."""
    a, b = product.inputs
    return (b, a) if b.is_constant else (a, b)


@rule(el.add, el.subtract)
def drop_zero(node: Node) -> Node | None:
    a, b = node.inputs
    if scalar_of(b) == 0:
        return a
    if scalar_of(a) == 0:
        return b if node.op is el.add else -b
    return None


@rule(el.add, el.subtract)
def absorb_sign(node: Node) -> Node | None:
    a, b = node.inputs
    if b.op is el.negative:
        return a - b.inputs[0] if node.op is el.add else a + b.inputs[0]
    if a.op is el.negative:
        return b - a.inputs[0] if node.op is el.add else -(a.inputs[0] + b)
    return None


@rule(el.negative, el.square, el.absolute, el.decay, el.cos, el.cosh)
def drop_sign(node: Node) -> Node | None:
    (x,) = node.inputs
    if x.op is not el.negative:
        return None
    return x.inputs[0] if node.op is el.negative else node.with_inputs(x.inputs)


@rule(el.exp)
def sign_into_factor(node: Node) -> Node | None:
    (x,) = node.inputs
    if x.op is el.negative and x.inputs[0].op is el.multiply:
        scale, core = x.inputs[0].inputs
        return el.exp(-scale * core) if scale.size < core.size else None
    return None


@rule(*PRODUCTS)
def small_factor_first(node: Node) -> Node | None:
    a, b = node.inputs
    data_come_last = b.is_constant and not a.is_constant
    is_reversed = b.size < a.size or (b.size == a.size and data_come_last)
    return node.with_inputs([b, a]) if is_reversed else None


@rule(*PRODUCTS)
def plain_product(node: Node) -> Node | None:
    a, b = node.inputs
    number = scalar_of(a)
    if number in (1, -1):
        return b if number == 1 else -b
    if a is b:
        return el.square(a)
    if node.op is el.times and number == 0:
        return a
    data, _ = scale_and_core(node)
    if node.op is el.times and data.is_constant and np.isfinite(data.value).all():
        return a * b if data.value.all() else None
    return None


@rule(*PRODUCTS)
def gather_factors(node: Node) -> Node | None:
    """Multiply the small factors together first, and bring signs to where a sum absorbs them."""
    a, b = node.inputs
    is_small = a.is_constant or a.size < b.size
    if b.op is el.negative:
        (core,) = b.inputs
        return node.with_inputs([-a, core]) if is_small else -node.with_inputs([a, core])
    if a.op is el.negative and not is_small:
        return -node.with_inputs([a.inputs[0], b])
    if b.op in PRODUCTS:
        inner, rest = b.inputs
        scalars_scale_an_array = a.size == 1 and inner.size == 1 and rest.size > 1
        if (a.is_constant and inner.is_constant) or scalars_scale_an_array:
            product = el.multiply if node.op is b.op is el.multiply else el.times
            factor = product(a, inner)
            if not factor.is_constant or np.isfinite(factor.value).all():
                return product(factor, rest)
    return None


@rule(el.divide)
def plain_quotient(node: Node) -> Node | None:
    a, b = node.inputs
    if scalar_of(a) == 1:
        return el.reciprocal(b)
    number = scalar_of(b)
    if number is None or number == 0:
        return None
    is_power_of_two = abs(np.frexp(number)[0]) == 0.5  # so that its reciprocal is exact
    return a * (1 / number) if is_power_of_two and np.isfinite(1 / number) else None


@rule(el.reciprocal, el.sqrt)
def undo(node: Node) -> Node | None:
    (x,) = node.inputs
    if node.op is x.op is el.reciprocal:
        return x.inputs[0]
    if node.op is el.reciprocal and x.op is el.exp:
        return el.exp(-x.inputs[0])
    return el.absolute(x.inputs[0]) if node.op is el.sqrt and x.op is el.square else None


@rule_for(LATE_RULES, el.log, el.less)
def skip_root(node: Node) -> Node | None:
    """A scale that is given as a variance needs no root for its log, or to be tested."""
    root = node.inputs[-1]
    if root.op is not el.sqrt:
        return None
    if node.op is el.log:
        return 0.5 * el.log(root.inputs[0])
    return el.less(0.0, root.inputs[0]) if scalar_of(node.inputs[0]) == 0 else None


@rule(el.power)
def simple_power(node: Node) -> Node | None:
    """A small multiple of a half as the exponent: repeated squaring, and at most one root."""
    base = el.cast(node.inputs[0], FLOAT)
    exponent = scalar_of(node.inputs[1])
    if exponent is None or not abs(exponent) <= _WHOLE_POWERS or exponent % 0.5 != 0:
        return None
    if exponent == 0:
        return constant(1.0)
    whole = int(abs(exponent))
    factors = [el.sqrt(base)] if exponent % 1 != 0 else []
    while whole:
        if whole % 2:
            factors.append(base)
        base = el.square(base)
        whole = whole // 2
    size = reduce(el.multiply, factors)
    return size if exponent > 0 else el.reciprocal(size)


@rule(el.where)
def known_choice(node: Node) -> Node | None:
    test, a, b = node.inputs
    if a is b or (test.is_constant and test.value.all()):
        return a
    return b if test.is_constant and not test.value.any() else None


@rule(*ELEMENTWISE)
def compute_before_taking(node: Node) -> Node | None:
    """f(table[index]) is f(table)[index], which is less work if the table is the shorter."""
    taken = [x for x in node.inputs if x.op is TAKE and x.ndim == node.ndim]
    if not taken or len(taken[0].inputs) > 2:
        return None
    table, index = taken[0].inputs
    if not index.is_constant or _TAKING_GAIN * table.shape[0] > index.size:
        return None
    tables = []
    for x in node.inputs:
        if x in taken and x.inputs[1] is index and x.inputs[0].shape[0] == table.shape[0]:
            tables.append(x.inputs[0])
        elif matching_axis(x.shape, node.shape, 0) is None:
            tables.append(x)
        else:
            return None
    return TAKE.make((node.with_inputs(tables), index))


@rule_for(LATE_RULES, TAKE)
def pick_by_mask(node: Node) -> Node | None:
    """One entry from each short row is a masked sum, which stays in the rows' own tiles."""
    flat, index = node.inputs[:2]
    if flat.op is not RESHAPE or flat.ndim != 1 or not index.is_constant or len(node.inputs) > 2:
        return None
    (table,) = flat.inputs
    n_rows = index.size
    n_columns = table.shape[-1]
    if table.shape != (n_rows, n_columns) or n_columns > _FEW:
        return None
    is_picked = index.value[:, None] == np.arange(table.size).reshape(table.shape)
    return total(el.times(is_picked, table), [1]) if is_picked.sum() == n_rows else None


@rule(TAKE)
def take_once(node: Node) -> Node | None:
    table, index = node.inputs[:2]
    if table.op is TAKE and index.is_constant and table.inputs[1].is_constant:
        return TAKE.make((table.inputs[0], TAKE.make((table.inputs[1], index))))
    return None


@rule(ARRANGE, SLICE, RESHAPE)
def move_one_number(node: Node) -> Node | None:
    core = unbroadcast(node.inputs[0])
    return reshape(core, ()) if core.size == 1 and node.inputs[0].size > 1 else None


@rule(SLICE)
def part_of_a_join(node: Node) -> Node | None:
    (whole,) = node.inputs
    (key,) = node.params
    if whole.op is ASSEMBLE and len(whole.inputs) <= _FEW and key in whole.params[0]:
        return whole.inputs[whole.params[0].index(key)] if is_join(whole) else None
    return None


@rule(total)
def sum_before_scaling(node: Node) -> Node | None:
    (x,) = node.inputs
    (axes,) = node.params
    if x.op is el.negative:
        return -total(x.inputs[0], axes)
    if x.op in PRODUCTS and x.inputs[0].size == 1 and x.inputs[1].shape == x.shape:
        return x.with_inputs([reshape(x.inputs[0], ()), total(x.inputs[1], axes)])
    if x.op is BROADCAST:
        (core,) = x.inputs
        core = reshape(core, (1,) * (x.ndim - core.ndim) + core.shape)
        copies = np.prod([x.shape[axis] // core.shape[axis] for axis in axes])
        return total(core, axes) * copies
    return None


@rule(total)
def softmax_sums_to_one(node: Node) -> Node | None:
    return constant(1.0) if softmax_axes(node.inputs[0]) == node.params[0] else None


@rule(MATMUL)
def small_products_entry_by_entry(node: Node) -> Node | None:
    """An outer product has no sum, and a long batch of tiny products is best across the batch."""
    a, b = node.inputs
    m, k = a.shape[-2:]
    n = b.shape[-1]
    if k == 1:
        return a * b
    if m * n * k > _TINY_PRODUCT or node.size < _LONG_BATCH * m * n:
        return None
    rows = reshape(a, (*a.shape[:-1], 1, k))
    return total(rows * reshape(transpose(b), (*b.shape[:-2], 1, n, k)), [-1])
