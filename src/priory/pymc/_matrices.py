"""The matrix functions of `pm.math`, on nodes."""

import math
from collections.abc import Sequence

import numpy as np

from priory._graph.node import FLOAT, Node, constant
from priory._graph.numpy_rules import matrices, shapes
from priory._graph.ops import elementwise as el
from priory._graph.ops import linalg
from priory._graph.ops.indexing import take
from priory._graph.ops.movement import concatenate, transpose


def by_factors(factors: Sequence[Node], m: Node, lower: bool | None) -> Node:
    """Multiply by a Kronecker product, or solve with one if `lower` is given (Saatçi, 2011)."""
    if m.ndim not in (1, 2) or math.prod(x.shape[1] for x in factors) != m.shape[0]:
        listed = ", ".join(str(x.shape) for x in factors)
        raise ValueError(f"the Kronecker product of shapes {listed} does not suit shape {m.shape}")
    n_columns = m.size // m.shape[0]
    for factor in factors:  # each takes the first axis, and leaves its own last
        m = shapes.reshape(m, (factor.shape[1], -1))
        if lower is None:
            m = transpose(linalg.matmul(factor, m))
        else:
            m = transpose(linalg.solve_triangular(factor, m, lower))
    return transpose(shapes.reshape(m, (n_columns, -1)))


def unpacked(n: int, packed: Node, lower: bool, diagonal_only: bool) -> Node:
    if packed.shape != (n * (n + 1) // 2,):
        raise ValueError(
            f"a packed triangle of {n} rows is a vector of {n * (n + 1) // 2}, not {packed.shape}"
        )
    positions = np.full((n, n), packed.size)
    positions[np.tril_indices(n) if lower else np.triu_indices(n)] = np.arange(packed.size)
    if diagonal_only:
        return take(packed, constant(positions.diagonal()))
    return take(concatenate([el.cast(packed, FLOAT), constant([0.0])]), constant(positions))


def batched_diag(x: Node) -> Node:
    if x.ndim == 3:
        return matrices.diagonal(x, 0, 1, 2)
    if x.ndim != 2:
        raise ValueError(f"batched_diag takes an array of 2 or 3 axes, not shape {x.shape}")
    return el.where(
        np.eye(x.shape[1], dtype=bool), shapes.expand_dims(x, -1), np.zeros((), x.dtype)
    )
