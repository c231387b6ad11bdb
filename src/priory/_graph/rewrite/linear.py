"""Reads an array as data plus data times unknowns, where it is one."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from priory._base.types import Array, Floats
from priory._graph.node import Node, Operation, constant, frozen, walk
from priory._graph.ops import elementwise as el
from priory._graph.ops.indexing import TAKE, take
from priory._graph.ops.linalg import MATMUL, matmul
from priory._graph.ops.movement import (
    ARRANGE,
    BROADCAST,
    RESHAPE,
    SLICE,
    concatenate,
    flatten,
    reshape,
)
from priory._graph.ops.reductions import total
from priory._graph.rewrite.algebra import scale_and_core

MOST_COLUMNS = 500  # of a form; the time to factor its table grows as their square
_MOST_PIECES = 4 * MOST_COLUMNS  # of a sum or a product: its length, times the columns within


class Form(NamedTuple):
    """offset + the sum of coefficient * source.flat[position]. The arrays broadcast to a node.

    `columns` maps a source, and a constant of positions in it, to the coefficients.
    """

    offset: Floats
    columns: dict[tuple[Node, Node], Floats]


def _opaque(node: Node) -> Form:
    if node.is_constant:
        return Form(node.value.astype(float, copy=False), {})
    positions = np.arange(node.size).reshape(node.shape if node.size > 1 else ())
    return Form(np.zeros(()), {(node, frozen(positions)): np.ones(())})


def _added(*forms: Form) -> Form:
    columns: dict[tuple[Node, Node], Floats] = {}
    for form in forms:
        for key, coefficients in form.columns.items():
            columns[key] = columns[key] + coefficients if key in columns else coefficients
    return Form(np.asarray(sum(form.offset for form in forms)), columns)


def _scaled(form: Form, scale: Array | float) -> Form:
    columns = {key: coefficients * scale for key, coefficients in form.columns.items()}
    return Form(form.offset * scale, columns)


def _times_unknown(form: Form, number: Node, product: Operation) -> Form:
    number = reshape(number, ())
    columns = {
        (product.make((number, source)), at): values
        for (source, at), values in form.columns.items()
    }
    offset = [_scaled(_opaque(number), form.offset)] if form.offset.any() else []
    return _added(Form(np.zeros(()), columns), *offset)


def _moved(form: Form, source: Node, move: Callable[[Array], Array]) -> Form:
    """Apply a NumPy function that moves the entries of an array shaped as `source`."""

    def moved(array: Array) -> Array:
        array = np.asarray(array)
        if array.ndim:
            array = np.asarray(move(np.broadcast_to(array, source.shape)))
        is_uniform = array.ndim and array.dtype.kind == "i" and array.min() == array.max()
        return np.asarray(array.flat[0]) if is_uniform else array

    parts = [
        Form(np.zeros(()), {(unknown, frozen(moved(at.value))): moved(coefficients)})
        for (unknown, at), coefficients in form.columns.items()
    ]
    return _added(Form(moved(form.offset), {}), *parts)


def _linear_inputs(node: Node) -> tuple[Node, ...]:
    """Return the inputs in which a node is linear, or none if it is to be taken as it is."""
    if node.size == 1 and node.op not in (SLICE, ARRANGE):
        return ()
    if node.op in (el.add, el.subtract, el.negative, ARRANGE, BROADCAST, RESHAPE, SLICE):
        return node.inputs if node.op is not SLICE or node.inputs[0].inputs else ()
    if node.op in (el.multiply, el.times):
        scale, core = scale_and_core(node)
        return (core,) if scale.is_constant or scale.size == 1 else ()
    if node.op in (el.divide, TAKE) and node.inputs[1].is_constant:
        return node.inputs[:1]
    if node.op is el.where and node.inputs[0].is_constant:
        return node.inputs[1:]
    if node.op is MATMUL and node.ndim == 2 and node.inputs[0].shape[1] <= MOST_COLUMNS:
        a, b = node.inputs
        if a.is_constant:
            return (b,)
        return (a,) if b.is_constant else ()
    if node.op is total and len(node.params[0]) == 1:
        return node.inputs if node.inputs[0].shape[node.params[0][0]] <= MOST_COLUMNS else ()
    return ()


def _combined(node: Node, forms: list[Form]) -> Form:
    form = forms[0]
    inputs = node.inputs
    if node.op in (el.add, BROADCAST):
        return _added(*forms)
    if node.op in (el.subtract, el.negative):
        return _added(*forms[:-1], _scaled(forms[-1], -1.0))
    if node.op in (el.multiply, el.times):
        scale, _ = scale_and_core(node)
        if scale.is_constant:
            return _scaled(form, scale.value)
        return _times_unknown(form, scale, node.op)
    if node.op is el.divide:
        return _scaled(form, 1 / inputs[1].value)
    if node.op is el.where:
        takes_first = np.where(inputs[0].value != 0, 1.0, 0.0)
        return _added(_scaled(form, takes_first), _scaled(forms[1], 1.0 - takes_first))
    if node.op is total:
        (axis,) = node.params[0]
        length = inputs[0].shape[axis]
        if length * len(form.columns) > _MOST_PIECES:
            return _opaque(node)
        return _added(*(_moved(form, inputs[0], _taking(k, axis)) for k in range(length)))
    if node.op is MATMUL:
        a, b = inputs
        data, unknown, axis = (a, b, 0) if a.is_constant else (b, a, 1)
        if len(form.columns) > 1 and unknown.size < node.size:  # cheaper to compute than to expand
            form = _opaque(unknown)
        if a.shape[1] * len(form.columns) > _MOST_PIECES:
            return _opaque(node)
        pieces = [
            _scaled(_moved(form, unknown, _taking([k], axis)), np.take(data.value, [k], 1 - axis))
            for k in range(a.shape[1])
        ]
        return _added(*pieces)
    index = [x.value for x in inputs[1:]]
    return _moved(form, inputs[0], lambda array: node.op.twin(node, array, *index))


def _taking(index: int | list[int], axis: int) -> Callable[[Array], Array]:
    return lambda array: np.take(array, index, axis)


def linear_form(root: Node) -> Form:
    """What is not linear in the root, such as exp(a), becomes a source of its own."""
    forms: dict[Node, Form] = {}
    with np.errstate(all="ignore"):
        for node in walk([root], _linear_inputs):
            below = _linear_inputs(node)
            form = _combined(node, [forms[x] for x in below]) if below else _opaque(node)
            forms[node] = form if len(form.columns) <= MOST_COLUMNS else _opaque(node)
    return forms[root]


class Column(NamedTuple):
    """The rows' values, which multiply `source.flat[positions]`."""

    values: Floats
    source: Node
    positions: Array  # one for all rows, or one for each


def by_row(array: Array, node: Node) -> Array:
    """Return an entry of the array for each of the node's."""
    return np.broadcast_to(array, node.shape).reshape(-1)


def columns_of(form: Form, node: Node) -> list[Column]:
    return [
        Column(by_row(values, node), source, by_row(at.value, node) if at.shape else at.value)
        for (source, at), values in form.columns.items()
    ]


def shared_columns(columns: list[Column]) -> tuple[list[Floats], Node | None]:
    """Return columns that are the same for all groups, and the vector of their unknowns."""
    by_source: dict[Node, dict[int, Floats]] = {}
    for values, source, positions in columns:
        # An unknown that no row uses is left out, since it may be NaN.
        used = np.broadcast_to(positions, values.shape)[values != 0]
        if not positions.ndim:  # one position serves all rows
            used = used[:1]
        for position in np.flatnonzero(np.bincount(used)).tolist():
            known = by_source.setdefault(source, {})
            own = values * (positions == position) if positions.ndim else values
            known[position] = known[position] + own if position in known else own
    table = [known[position] for known in by_source.values() for position in sorted(known)]
    unknowns = [take(flatten(x), constant(sorted(known))) for x, known in by_source.items()]
    return table, concatenate(unknowns) if unknowns else None


def as_one_product(node: Node) -> Node:
    """Return a regression's predictor as one table times one vector, if that is all that it is."""
    form = linear_form(node)
    is_plain = node.ndim == 1 and not any(at.shape for _, at in form.columns)
    if not is_plain or form.offset.any() or not 1 < len(form.columns) < node.size:
        return node
    table, unknowns = shared_columns(columns_of(form, node))
    return node if unknowns is None else matmul(frozen(np.array(table).T), unknowns)
