"""Sufficient statistics for a sum of squares that is linear in the unknowns.

With Z = [X, y] = QR, the residuals Z u have the same length as R u, and R has only as many rows as
there are columns. Coefficients that differ by group get a small factor for each group. Unlike X'X,
the factor keeps the digits of nearly collinear columns (Golub, 1965).
"""

import math
from typing import NamedTuple

import numpy as np

from priory._base.types import Array, Floats
from priory._graph.node import Node, constant
from priory._graph.ops import elementwise as el
from priory._graph.ops.indexing import TAKE, take
from priory._graph.ops.linalg import matmul
from priory._graph.ops.movement import flatten
from priory._graph.rewrite.linear import (
    MOST_COLUMNS,
    Column,
    by_row,
    columns_of,
    linear_form,
    shared_columns,
)
from priory._graph.rewrite.terms import Term

_FEWEST = 32  # rows; fewer take only a few vectors anyway
_MOST_ENTRIES = 30_000_000  # of the table that is factored, which then takes 240 MB
_MOST_LOCAL = 12  # columns in a group's own factor, each pair of which is an operation
_INDEXING = 6  # the cost of a gather and its scatter, in multiply-adds
_ROW_OVERHEAD = 2  # a row's cost besides its columns: adding the offset, and squaring
_SAVING = 2  # the least ratio of costs before and after, since both are rough
_SMALLEST, _LARGEST = 1e-100, 1e100  # sizes of a column whose squares neither vanish nor overflow


class _Plan(NamedTuple):
    cost: float
    groups: Array  # each row's, from 0
    local: list[Column]  # whose position is the same throughout a group
    others: list[Column]


def _plan(columns: list[Column], labels: Array, scale_varies: bool) -> _Plan:
    """Group the rows by `labels`. Another index gets a column for each of its levels."""
    _, firsts, groups = np.unique(labels, return_index=True, return_inverse=True)
    local = []
    others = []
    n_shared = 0
    for column in columns:
        at = column.positions
        if at.ndim and np.array_equal(at[firsts[groups]], at):
            local.append(column)
        else:
            others.append(column)
            n_shared += int(np.count_nonzero(np.bincount(at.ravel())))
    n_factored = len(local) + (n_shared + 1 if scale_varies else 0)
    n_columns = len(local) + n_shared
    if (
        n_shared > MOST_COLUMNS
        or n_factored > _MOST_LOCAL
        or len(labels) * n_columns > _MOST_ENTRIES
    ):
        return _Plan(math.inf, groups, local, others)
    group_cost = n_factored * (n_columns + _ROW_OVERHEAD) + _INDEXING * len(local)
    pooled_cost = (n_shared + 1) ** 2
    return _Plan(len(firsts) * group_cost + pooled_cost, groups, local, others)


def _factor_by_group(table: Floats, groups: Array, n_rows: int) -> Floats:
    """Return the first rows of each group's R, as (row, column, group). `table` keeps the rest.

    This is modified Gram-Schmidt, whose R is as accurate as Householder's (Björck, 1967).
    """
    factor = np.zeros((n_rows, len(table), groups.max() + 1))
    for row in range(n_rows):
        factor[row, row] = length = np.sqrt(np.bincount(groups, table[row] ** 2))
        direction = table[row] / np.where(length > 0, length, 1)[groups]
        for column in range(row + 1, len(table)):
            factor[row, column] = np.bincount(groups, direction * table[column])
            table[column] -= direction * factor[row, column][groups]
    return factor


def _residual(factor: Floats, shared: Node | None) -> Node:
    """`factor` has a row for each shared unknown, and a last one for the data."""
    offset = constant(factor[-1])
    return offset if shared is None else matmul(constant(factor[:-1].T), shared) + offset


def _without_group_scale(node: Node) -> tuple[Node, Node | None]:
    """Split off a factor that is taken from a short table, such as each group's 1 / sigma."""
    if node.op is el.multiply and node.ndim == 1:
        for scale, core in (node.inputs, node.inputs[::-1]):
            if scale.op is TAKE and scale.inputs[1].is_constant and core.shape == scale.shape:
                return core, scale
    return node, None


def sufficient_statistics(term: Term) -> list[Term] | None:
    """Return shorter terms with the same sum, if the term is such a sum of squares."""
    factor, weights, node = term
    if node.op is not el.square or node.size < _FEWEST or weights.min() < 0 < weights.max():
        return None
    residual, scale = _without_group_scale(node.inputs[0])
    form = linear_form(residual)
    if any(at.size == node.size and source.size >= node.size for source, at in form.columns):
        return None  # there is an unknown for each row, and so nothing to save
    # Rows that do not count are left out, since they may be NaN.
    kept = slice(None) if weights.all() else np.flatnonzero(weights)
    offset = by_row(form.offset, node)[kept]
    columns = [
        Column(values[kept], source, at[kept] if at.ndim else at)
        for values, source, at in columns_of(form, node)
    ]
    indices = [column.positions for column in columns if column.positions.ndim]
    choices = [np.zeros(offset.size, int), *indices]
    if scale is not None:
        levels = scale.inputs[1].value[kept]
        choices = [labels * (levels.max() + 1) + levels for labels in choices]
    plan = min((_plan(columns, x, scale is not None) for x in choices), key=lambda p: p.cost)
    cost_as_written = node.size * (len(columns) + _ROW_OVERHEAD + _INDEXING * len(indices))
    if _SAVING * plan.cost > cost_as_written:
        return None

    shared_table, shared = shared_columns(plan.others)
    table = np.array([*(column.values for column in plan.local), *shared_table, offset])
    table *= by_row(np.sqrt(np.abs(weights)), node)[kept]
    sizes = np.abs(table).max(axis=1)
    if not np.all((sizes == 0) | ((sizes > _SMALLEST) & (sizes < _LARGEST))):
        return None
    n_local = len(plan.local)
    rows = _factor_by_group(table, plan.groups, n_local if scale is None else len(table))

    firsts = np.unique(plan.groups, return_index=True)[1]
    unknowns = [take(flatten(c.source), constant(c.positions[firsts])) for c in plan.local]
    residuals = []
    for index, row in enumerate(rows):
        own = _residual(row[n_local:], shared)
        for column in range(index, n_local):
            own += el.times(row[column], unknowns[column])
        if scale is not None:
            own *= take(scale.inputs[0], constant(levels[firsts]))
        residuals.append(own)
    if scale is None:  # what the groups' own columns leave is alike for all, and is pooled
        pooled = np.asarray(np.linalg.qr(table[n_local:].T, mode="r"))
        residuals.append(_residual(pooled.T, shared))
    sign = np.asarray(-1.0 if weights.min() < 0 else 1.0)
    return [Term(factor, sign, el.square(own)) for own in residuals]
