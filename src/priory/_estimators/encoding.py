"""Turns a table's numbers and codes into a network's inputs.

The table is first seen as *features*: its numbers, a gap flag for each number, and for each
category a gap flag and an indicator of each level. A feature that varied in training is an input.
It is dense, and standardised; or, if it is mostly zero, sparse, and only scaled.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from priory._base import storage
from priory._base.limits import check_memory
from priory._base.types import Array, Floats
from priory._core.dispatch import kernel
from priory._estimators.numerics import TINY
from priory._estimators.scaling import arcsinh_transform, centre_and_scale, heavy_tails
from priory._estimators.tables import GAP, Table, TableReader
from priory._models.table_network import Inputs

_FARTHEST = 1e4  # standard deviations; beyond this float32 would blur a row's other inputs
_SPARSE_SHARE = 0.15  # of rows that are not zero; a sparse entry costs about three dense ones
_FEWEST_SPARSE = 24  # inputs; fewer do not repay the sparse path's cost for each row
_NO_GAPS = np.zeros(0, np.intp), np.zeros(0, np.intp)
UNUSED = -1

_OFTEN_ZERO = 0.5  # a number that is not zero in fewer of the rows than this is scaled as a flag is
_FLAG_SIZE = 2  # of a mostly-zero input where it is not zero; a balanced flag spans as much
_LEAST_LEVEL_VARIANCE = 0.5  # that a category's indicators are taken to have, together
_ALWAYS = 1 - 1e-12  # a share of the rows that is all of them, but for rounding
_BYTES_PER_ENTRY = 48  # of the dense inputs: a rough bound, with the copies that a fit makes
_SAVED_FLOATS = "mean", "scale", "share", "middle", "width"


class Entries(NamedTuple):
    """The entries of a matrix, in any order."""

    rows: Array
    columns: Array
    values: Floats


def joined(parts: list[Entries]) -> Entries:
    return parts[0] if len(parts) == 1 else Entries(*map(np.concatenate, zip(*parts, strict=True)))


def _find_gaps(numbers: Floats | sparse.csr_array) -> tuple[Array, Array]:
    """Return the row and the column of each NaN."""
    if isinstance(numbers, np.ndarray):
        rows, columns = np.isnan(numbers).nonzero()
        return rows, columns
    entries = numbers.tocoo()
    is_gap = np.isnan(entries.data)
    return entries.row[is_gap], entries.col[is_gap]


def _dense_columns(numbers: Floats | sparse.csr_array, columns: Array) -> Floats:
    if isinstance(numbers, np.ndarray):
        return numbers.take(columns, axis=1)
    return np.asarray(numbers[:, columns].toarray())


def _nonzeros(numbers: Floats | sparse.csr_array, columns: Array) -> Entries:
    """Return the entries of some columns that are neither zero nor gaps."""
    if isinstance(numbers, np.ndarray):
        block = numbers.take(columns, axis=1)
        rows, places = block.nonzero()
        values = block[rows, places]
    else:
        block = numbers[:, columns].tocoo()
        rows = block.row
        places = block.col
        values = block.data
    kept = np.abs(values) > 0
    return Entries(rows[kept], columns[places[kept]], values[kept])


@dataclass(frozen=True, eq=False)
class Encoding:
    reader: TableReader
    n_dense: int
    # For each feature:
    position: Array  # its input, or UNUSED
    mean: Floats
    scale: Floats
    share: Floats  # of the training rows in which it is not zero
    # Of a heavy-tailed number's arcsinh transform; its mean and scale are then those of the result.
    middle: Floats
    width: Floats  # 0 for any other

    @classmethod
    def learn(cls, reader: TableReader, table: Table, weights: Floats, y: Floats) -> "Encoding":
        """`y` has a column for each target or class. It only decides on the arcsinh transform."""
        nothing = np.zeros(0)
        layout = cls(reader, 0, np.zeros(0, np.int64), nothing, nothing, nothing, nothing, nothing)
        n_features = layout.level_starts[-1]
        n_numbers = layout.n_numbers
        nonzeros = _nonzeros(table.numbers, np.arange(n_numbers))
        indicators = layout._indicators(table, _find_gaps(table.numbers))
        rows, features, values = joined([nonzeros, indicators])
        row_shares = weights[rows] / weights.sum()

        def average(of: Floats | float) -> Floats:
            return np.bincount(features, row_shares * of, n_features).astype(float)

        # A feature that is mostly zero is scaled by its other values, or a rare flag would get the
        # prior of an effect of many standard deviations.
        share = average(1.0)
        mean = average(values)
        scale = average(np.abs(values)) / share.clip(TINY) / _FLAG_SIZE
        is_sparse = (share > 0) & (share <= _SPARSE_SHARE)
        if is_sparse.sum() < _FEWEST_SPARSE:
            is_sparse[:] = False
        is_dense = (share > 0) & ~is_sparse
        n_entries = len(weights) * int(np.count_nonzero(is_dense))
        check_memory(_BYTES_PER_ENTRY * n_entries, "the encoded table", "use fewer rows")

        # The dense numbers are standardised.
        columns = np.flatnonzero(is_dense[:n_numbers])
        numbers = _dense_columns(table.numbers, columns)
        middle = np.zeros(n_features)
        width = np.zeros(n_features)
        middle[columns], width[columns] = heavy_tails(numbers, y)
        numbers = arcsinh_transform(numbers, middle[columns], width[columns])
        mean[columns], std = centre_and_scale(numbers, weights)
        is_often_zero = (share[columns] < _OFTEN_ZERO) & (std > 0) & (width[columns] == 0)
        scale[columns] = np.where(is_often_zero, np.maximum(scale[columns], std), std)

        # A feature whose scale is 0 is not used: an indicator that is always on, or one of two
        # levels, of which the other says it all.
        scale[n_numbers:][share[n_numbers:] > _ALWAYS] = 0
        for levels in layout.level_slices:
            seen = np.flatnonzero(scale[levels])
            if len(seen) == 2 and share[levels].sum() > _ALWAYS:
                scale[levels][seen[0]] = 0
            else:  # together, the indicators vary as much as one number
                variance = np.sum(share[levels] * (1 - share[levels]))
                scale[levels][seen] = math.sqrt(max(_LEAST_LEVEL_VARIANCE, variance))

        dense_features = np.flatnonzero((scale > 0) & ~is_sparse)
        sparse_features = np.flatnonzero((scale > 0) & is_sparse)
        order = np.concatenate([dense_features, sparse_features])
        position = np.full(n_features, UNUSED, np.int64)
        position[order] = np.arange(len(order))
        return cls(reader, len(dense_features), position, mean, scale, share, middle, width)

    @cached_property
    def n_numbers(self) -> int:
        return len(self.reader.number_source)

    @cached_property
    def level_starts(self) -> Array:
        """Each category's first feature, which is its gap flag; and last, how many there are."""
        return 2 * self.n_numbers + np.cumsum([0, *(1 + len(x) for x in self.reader.levels)])

    @cached_property
    def level_slices(self) -> list[slice]:
        return list(map(slice, self.level_starts[:-1], self.level_starts[1:]))

    @cached_property
    def features(self) -> Array:
        """The feature that each input is."""
        used = np.flatnonzero(self.position != UNUSED)
        return used[np.argsort(self.position[used])]

    @cached_property
    def variables(self) -> Array:
        """For each input, which of the table's numbers, and then categories, it comes from."""
        numbers = np.arange(self.n_numbers)
        n_categories = len(self.level_slices)
        categories = np.repeat(self.n_numbers + np.arange(n_categories), np.diff(self.level_starts))
        return np.concatenate([numbers, numbers, categories])[self.features]

    @cached_property
    def source(self) -> Array:
        """For each input, the column of X that it comes from."""
        reader = self.reader
        return np.concatenate([reader.number_source, reader.category_source])[self.variables]

    @cached_property
    def _dense_numbers(self) -> tuple[Array, Floats]:
        """The numbers that are dense inputs, which come first, and how each is standardised."""
        features = self.features[: self.n_dense]
        features = features[features < self.n_numbers].astype(np.int64)
        return features, np.column_stack([self.middle, self.width, self.mean, self.scale])[features]

    @cached_property
    def _dense_indicators(self) -> Floats:
        """The other dense inputs, when they are off."""
        features = self.features[len(self._dense_numbers[0]) : self.n_dense]
        return -self.mean[features] / self.scale[features]

    @cached_property
    def _sparse_numbers(self) -> Array:
        features = self.features[self.n_dense :]
        return features[features < self.n_numbers]

    def _indicators(self, table: Table, gaps: tuple[Array, Array]) -> Entries:
        """Return the flags and the levels that are on."""
        rows, categories = (table.codes >= GAP).nonzero()
        levels = self.level_starts[categories] + table.codes[rows, categories] - GAP
        rows = np.concatenate([gaps[0], rows])
        return Entries(rows, np.concatenate([self.n_numbers + gaps[1], levels]), np.ones(len(rows)))

    def apply(self, table: Table) -> tuple[Floats, Entries | None, tuple[Array, Array]]:
        """Return the dense inputs, entries to add to any inputs, and where the numbers have gaps.

        A gap is the mean of a dense input and 0 in a sparse one. An unseen level has no entry.
        """
        numbers = table.numbers
        columns, settings = self._dense_numbers
        is_dense = isinstance(numbers, np.ndarray)
        if not is_dense:
            numbers = _dense_columns(numbers, columns)
            columns = np.arange(len(columns))
        dense, has_gaps = kernel("predictive").standardise(
            np.ascontiguousarray(numbers), columns, settings, self._dense_indicators, _FARTHEST
        )
        gaps = _find_gaps(table.numbers) if has_gaps or not is_dense else _NO_GAPS
        parts = []
        if len(gaps[0]) or table.codes.size:
            parts.append(self._indicators(table, gaps))
        if len(self._sparse_numbers):
            parts.append(_nonzeros(table.numbers, self._sparse_numbers))
        if not parts:
            return dense, None, gaps
        rows, features, values = joined(parts)
        used = self.position[features] != UNUSED
        features = features[used]
        values = (values[used] / self.scale[features]).clip(-_FARTHEST, _FARTHEST)
        return dense, Entries(rows[used], self.position[features], values), gaps

    def inputs(self, table: Table) -> Inputs:
        """Return the inputs of training rows."""
        dense, entries, _ = self.apply(table)
        shape = len(dense), len(self.features) - self.n_dense
        if entries is None:
            return Inputs(dense, sparse.csr_array(shape))
        rows, inputs, values = entries
        is_dense = inputs < self.n_dense
        dense[rows[is_dense], inputs[is_dense]] += values[is_dense]
        places = rows[~is_dense], inputs[~is_dense] - self.n_dense
        return Inputs(dense, sparse.csr_array((values[~is_dense], places), shape=shape))

    def arrays(self) -> dict[str, Array]:
        return {f"features/{name}": getattr(self, name) for name in ("position", *_SAVED_FLOATS)}

    @classmethod
    def restore(cls, archive: storage.Archive, reader: TableReader, n_dense: int) -> "Encoding":
        shape = (2 * len(reader.number_source) + sum(1 + len(x) for x in reader.levels),)
        position = archive.array("features/position", shape, np.int64)
        floats = {name: archive.array(f"features/{name}", shape) for name in _SAVED_FLOATS}
        self = cls(reader, n_dense, position, **floats)
        used = self.features
        in_order = np.array_equal(position[used], np.arange(len(used)))
        if not (in_order and n_dense <= len(used) and (self.scale[used] > 0).all()):
            raise ValueError("its features do not match its inputs")
        return self
