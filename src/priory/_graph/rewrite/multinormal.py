"""Sufficient statistics for many observed rows of a multivariate normal with one covariance.

Where the residuals are Z U, for a table Z of data and a small matrix U of unknowns, Z = QR gives
rows R U that have the same sums of squares and products. There are only as many as Z has columns.
This is the reduction by which Golub (1965) solves least squares.
"""

from typing import NamedTuple

import numpy as np

from priory._base.types import Floats
from priory._graph.node import Node, constant
from priory._graph.ops import elementwise as el
from priory._graph.ops.indexing import TAKE
from priory._graph.ops.linalg import MATMUL, SOLVE, matmul
from priory._graph.ops.movement import broadcast, concatenate, transpose, unbroadcast
from priory._graph.rewrite.terms import Term

_FEWEST = 32  # rows; fewer take only a few vectors anyway
_MOST_BLOCKS = 24  # of a sum; it also bounds the search
_MOST_COLUMNS = 100  # of one block; beyond it the factorisation takes a noticeable time
_SAVING = 4  # the least ratio of rows before and after, since the product with R is new work


class _Block(NamedTuple):
    """Stands for ``table @ unknowns``."""

    table: Floats
    unknowns: Node


def _as_block(node: Node, n_rows: int, width: int) -> _Block | None:
    node = unbroadcast(node)
    if node.ndim < 2 or node.shape[0] == 1:
        return _Block(np.ones((n_rows, 1)), broadcast(node, (1, width)))
    if node.is_constant:
        return _Block(
            node.value, broadcast(constant(np.eye(node.shape[1])), (node.shape[1], width))
        )
    if node.op is MATMUL and node.inputs[0].is_constant:
        table, unknowns = node.inputs
        return _Block(table.value, broadcast(unknowns, (unknowns.shape[0], width)))
    if node.op is TAKE and node.inputs[1].is_constant:
        unknowns, index = node.inputs
        if (n_levels := unknowns.shape[0]) <= _MOST_COLUMNS:
            return _Block(np.eye(n_levels)[index.value], broadcast(unknowns, (n_levels, width)))
    if node.op is el.multiply:
        for column, row in (node.inputs, node.inputs[::-1]):
            is_shared = row.ndim < 2 or row.shape[0] == 1
            if is_shared and column.is_constant and column.shape == (n_rows, 1):
                return _Block(column.value, broadcast(row, (1, width)))
    return None


def _as_blocks(residuals: Node) -> list[_Block] | None:
    """Return blocks whose sum is the residuals, if each of its parts is one."""
    blocks: list[_Block] = []
    pending = [(1.0, residuals)]
    while pending:
        sign, node = pending.pop()
        if (block := _as_block(node, *residuals.shape)) is not None:
            blocks.append(_Block(sign * block.table, block.unknowns))
        elif node.op in (el.add, el.subtract):
            first, second = node.inputs
            pending += [(sign, first), (sign if node.op is el.add else -sign, second)]
        else:
            return None
        if len(blocks) + len(pending) > _MOST_BLOCKS:
            return None
    return blocks


def fewer_vectors(term: Term) -> Term:
    """Shorten a sum of squares of a matrix's product with, or solution for, many columns."""
    factor, weights, node = term
    if weights.ndim or node.op is not el.square or node.ndim != 2 or node.shape[1] < _FEWEST:
        return term
    (standard,) = node.inputs
    if standard.op not in (SOLVE, MATMUL):
        return term
    matrix, columns = standard.inputs
    if (blocks := _as_blocks(transpose(columns))) is None:
        return term
    widths = [block.table.shape[1] for block in blocks]
    if max(widths) > _MOST_COLUMNS or _SAVING * sum(widths) > node.shape[1]:
        return term
    table = np.hstack([block.table for block in blocks])
    if not np.isfinite(table).all():
        return term
    unknowns = concatenate([block.unknowns for block in blocks])
    rows = matmul(constant(np.linalg.qr(table, mode="r")), unknowns)
    return Term(factor, weights, el.square(standard.with_inputs([matrix, transpose(rows)])))
