"""Finds NaN among a model's numbers, where no `switch` keeps it out of the density."""

from collections.abc import Mapping, Sequence

import numpy as np

from priory._base.types import Array
from priory._graph.array import Expression, WithNaN
from priory._graph.node import VARIABLE, Node, constant, in_order, placeholder
from priory._graph.numpy_rules.arithmetic import fmax
from priory._graph.ops.elementwise import where
from priory._graph.ops.movement import broadcast
from priory._graph.record import Record, replay, walk_records

# Numbers at which the usual functions, such as a log or a root, are defined.
_IN_A_GAP = 1.0
_OF_A_VARIABLE = 0.5  # a probability, too


def refuse_gaps(label: str, expressions: Sequence[Expression]) -> None:
    """Refuse expressions that are NaN because of their data, or that lack an input's value."""
    if any(x.is_symbolic for x in expressions):
        raise ValueError(f"{label} uses a symbolic input, which has no value; use pm.Data")
    if not WithNaN.alive:
        return
    order = walk_records(expressions, stop=lambda record: record.is_random)
    if not (gaps := [record for record in order if isinstance(record, WithNaN)]):
        return
    as_given = _undefined(expressions, order, {})
    for count, gap in enumerate(gaps, 1):
        filled = {x: constant(np.nan_to_num(x.node.value, nan=_IN_A_GAP)) for x in gaps[:count]}
        if (as_given & ~_undefined(expressions, order, filled)).any():
            raise ValueError(
                f"{label} uses an array that has NaN{gap.where}; drop or fill that value, or model "
                "the array as observations with gaps"
            )


def _undefined(
    expressions: Sequence[Expression], order: Sequence[Record], given: Mapping[WithNaN, Node]
) -> Array:
    """Return whether each entry is NaN, with every random variable at some plain value."""

    def stand_in(record: Record, nodes: Mapping[Record, Node]) -> Node | None:
        if record.is_random:
            return placeholder(record.node.shape, record.node.dtype)
        return given.get(record) if isinstance(record, WithNaN) else None

    nodes = replay(order, stand_in)
    roots = [nodes[x] for x in expressions]
    values: dict[Node, Node] = {}
    for node in in_order(roots):
        inputs = [values[below] for below in node.inputs]
        if node.op is VARIABLE:
            values[node] = constant(np.full(node.shape, _OF_A_VARIABLE).astype(node.dtype))
        elif node.op is where and not node.inputs[0].is_constant:  # either branch may be taken
            values[node] = broadcast(fmax(*inputs[1:]), node.shape)
        else:
            values[node] = node.with_inputs(inputs)
    return np.concatenate([np.isnan(values[x].value).ravel() for x in roots])
