"""Turns a whole table into numbers and codes, from a plain record of how."""

from collections import defaultdict
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from priory._base.alerts import DataWarning, warn
from priory._base.limits import MAX_PARAMETERS
from priory._base.types import Array, Floats
from priory._base.validation import as_count
from priory._estimators.protocols import Header, TableLike
from priory._estimators.tables.categories import Categories, LeftOut
from priory._estimators.tables.columns import CellError, quote
from priory._estimators.tables.formats import FORMATS, Format, learn_format
from priory._estimators.tables.numerals import INFINITE, Numbers
from priory._estimators.tables.sources import (
    Source,
    SparseSource,
    open_table,
    row_label,
    with_dates_as_counts,
    without_dtypes,
)

_MOST_DESCRIBED = 30  # columns in one message; any others are only named
_PLAIN = Numbers()


class Table(NamedTuple):
    """A table as it was read.

    Attributes
    ----------
    numbers : ndarray or csr_array of shape (rows, numbers)
        In X's own units, with NaN for a gap. It is sparse only if X was, and is never X itself.
    codes : ndarray of shape (rows, categories)
        The index of each level. `GAP` is an empty cell, and a lower value is an unseen level: a
        hash of its name, which is the same in every call and process.
    """

    numbers: Floats | sparse.csr_array
    codes: Array


class _Findings:
    """The errors and doubts of one call, by column, so that each kind is reported at once."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.errors: dict[int, CellError] = {}
        self.notes: defaultdict[int, list[str]] = defaultdict(list)

    def raise_errors(self) -> None:
        if not self.errors:
            return
        source = self.source
        columns = sorted(self.errors)
        lines = []
        for column in columns[:_MOST_DESCRIBED]:
            error = self.errors[column]
            lines.append(
                f"X has {quote(source.cell(error.row, column))} in row "
                f"{row_label(source.X, error.row)}, column {source.column_label(column)}"
                f"{error.problem}"
            )
        if len(columns) > 1:
            lines.insert(0, f"{len(columns):,} columns of X cannot be read:")
        kinds = {error.kind for error in self.errors.values()}
        raise (kinds.pop() if len(kinds) == 1 else ValueError)(self._joined(lines, columns))

    def doubts(self) -> str:
        columns = [column for column, notes in self.notes.items() if notes]
        lines = [
            f"column {self.source.column_label(column)} of X {note}"
            for column in columns[:_MOST_DESCRIBED]
            for note in self.notes[column]
        ]
        return self._joined(lines, columns)

    def _joined(self, lines: list[str], columns: list[int]) -> str:
        if others := columns[_MOST_DESCRIBED:]:
            lines.append("and also columns " + ", ".join(map(self.source.column_label, others)))
        return "\n".join(lines)


@dataclass(frozen=True, eq=False)
class TableReader:
    """How to read each column of a table, as learnt from the training rows.

    Examples
    --------
    >>> reader, table = TableReader.learn([["20,8", "east"], ["?", "west "]])
    >>> table.numbers.tolist(), reader.levels
    ([[20.8], [nan]], [['east', 'west']])
    >>> reader.read([[21.5, "west"]]).codes.tolist()
    [[1]]
    """

    n_columns: int
    formats: dict[int, Format]  # of the columns that are not plain numbers, in rising order
    is_version1: bool = False

    @cached_property
    def number_source(self) -> Array:
        """The column of X that each of a table's `numbers` comes from."""
        widths = np.ones(self.n_columns, np.intp)
        widths[list(self.formats)] = [format.width for format in self.formats.values()]
        return np.repeat(np.arange(self.n_columns), widths)

    @cached_property
    def category_source(self) -> Array:
        """The column of X that each of a table's `codes` comes from."""
        return np.array(list(self._categories), np.intp)

    @cached_property
    def levels(self) -> list[list[str]]:
        """The names of each category's levels."""
        return [list(format.levels) for format in self._categories.values()]

    @cached_property
    def _categories(self) -> dict[int, Categories]:
        return {j: format for j, format in self.formats.items() if isinstance(format, Categories)}

    @cached_property
    def _plain(self) -> Array:
        return np.delete(np.arange(self.n_columns), list(self.formats))

    @cached_property
    def _starts(self) -> Array:
        """Where each column's numbers start, and last where they all end."""
        return np.searchsorted(self.number_source, np.arange(self.n_columns + 1))

    @classmethod
    def learn(cls, X: TableLike, kept: Array | None = None) -> tuple["TableReader", Table]:
        """Return a reader, and all the rows of X as it reads them.

        Rows outside the mask `kept` must be readable, and have no other effect.
        """
        source = open_table(X)
        rows = np.arange(source.shape[0]) if kept is None else np.flatnonzero(kept)
        findings = _Findings(source)
        formats: dict[int, Format] = {}
        for column in np.flatnonzero(~source.is_numeric).tolist():
            try:
                format = learn_format(source.column(column).take(rows), findings.notes[column])
            except CellError as error:
                findings.errors[column] = CellError(int(rows[error.row]), error.problem, error.kind)
                format = LeftOut()
            if format != _PLAIN:
                formats[column] = format
        reader = cls(source.shape[1], formats)
        doubts = findings.doubts()
        table = reader._read(source, findings)
        if len(reader.number_source) + len(reader.category_source) == 0:
            raise ValueError(f"X has no column to learn from:\n{doubts}")
        if doubts:
            warn(doubts, DataWarning)
        return reader, table

    def read(self, X: TableLike, quiet: bool = False) -> Table:
        """Return X as numbers and codes. With `quiet`, give no warning."""
        source = open_table(X)
        if source.shape[1] != self.n_columns:
            raise ValueError(f"X has {source.shape[1]} columns, and had {self.n_columns} in fit")
        if self.is_version1:
            source = with_dates_as_counts(source)
        source = without_dtypes(source, all_numbers=not self.formats)
        findings = _Findings(source)
        table = self._read(source, findings)
        if findings.notes and not quiet and (doubts := findings.doubts()):
            warn(doubts, DataWarning)
        return table

    def _read(self, source: Source, findings: _Findings) -> Table:
        if isinstance(source, SparseSource):
            numbers = self._sparse_numbers(source, findings)
        else:
            numbers = self._dense_numbers(source, findings)
        codes = np.empty((source.shape[0], len(self._categories)), np.int64)
        for index, (column, categories) in enumerate(self._categories.items()):
            codes[:, index] = categories.read(source.column(column), findings.notes[column])
        findings.raise_errors()
        return Table(numbers, codes)

    def _sparse_numbers(self, source: SparseSource, findings: _Findings) -> sparse.csr_array:
        for column, format in self.formats.items():
            if not isinstance(format, Numbers | Categories | LeftOut):
                findings.errors[column] = CellError(0, ", which held dates or times; pass a frame")
        numbers = source.matrix[:, self.number_source] if self.formats else source.matrix
        if np.isinf(numbers.data).any():
            entries = numbers.tocoo()
            is_infinite = np.isinf(entries.data)
            self._refuse_infinity(entries.row[is_infinite], entries.col[is_infinite], findings)
        return numbers

    def _dense_numbers(self, source: Source, findings: _Findings) -> Floats:
        numbers = None if self.formats else source.floats(self._plain)
        if numbers is None:
            numbers = np.zeros((source.shape[0], len(self.number_source)))
            for column, format in self._fill_plain(numbers, source).items():
                if isinstance(format, Categories | LeftOut):
                    continue
                try:
                    block = format.read(source.column(column), findings.notes[column])
                except CellError as error:
                    findings.errors[column] = error
                else:
                    numbers[:, self._starts[column] : self._starts[column + 1]] = block
        if np.count_nonzero(np.isinf(numbers)):
            rows, positions = np.nonzero(np.isinf(numbers))
            self._refuse_infinity(rows, positions, findings)
        return numbers

    def _fill_plain(self, numbers: Floats, source: Source) -> dict[int, Format]:
        """Copy in the columns that need no parsing, and return the formats of the others."""
        columns = self._plain
        block = source.floats(columns) if len(columns) else None
        remaining = self.formats
        if block is None:
            is_numeric = source.is_numeric[columns]
            block = source.floats(columns[is_numeric]) if is_numeric.any() else None
            parsed = columns if block is None else columns[~is_numeric]
            remaining = remaining | dict.fromkeys(parsed.tolist(), _PLAIN)
            columns = columns[is_numeric]
        if block is not None:
            numbers[:, self._starts[columns]] = block
        return remaining

    def _refuse_infinity(self, rows: Array, positions: Array, findings: _Findings) -> None:
        columns, firsts = np.unique(self.number_source[positions], return_index=True)
        for column, row in zip(columns.tolist(), rows[firsts].tolist(), strict=True):
            findings.errors[column] = CellError(row, INFINITE)

    def contents(self) -> Header:
        """Return the reader as plain JSON. Columns of plain numbers take no room in it."""
        kinds = {kind: name for name, kind in FORMATS.items()}
        formats = [
            {"column": column, "kind": kinds[type(format)]}
            | {key: list(v) if isinstance(v, tuple) else v for key, v in asdict(format).items()}
            for column, format in self.formats.items()
        ]
        return {"n_columns": self.n_columns, "formats": formats, "is_version1": self.is_version1}

    @classmethod
    def restore(cls, entry: Header) -> "TableReader":
        """Return the reader that gave these `contents`."""
        n_columns = as_count("n_columns", entry["n_columns"], maximum=MAX_PARAMETERS)
        formats: dict[int, Format] = {}
        column = -1
        for saved in entry["formats"]:
            fields: Header = {
                key: tuple(v) if isinstance(v, list) else v for key, v in dict(saved).items()
            }
            column = as_count("a format's column", fields.pop("column"), column + 1, n_columns - 1)
            formats[column] = FORMATS[fields.pop("kind")](**fields)
        return cls(n_columns, formats, bool(entry["is_version1"]))

    @classmethod
    def of_version1(cls, levels: list[list[str] | None]) -> "TableReader":
        """Return the reader for a file of format 1, whose `levels` are None for a number."""
        formats: dict[int, Format] = {
            column: Categories(tuple(map(str, names)), is_verbatim=True)
            for column, names in enumerate(levels)
            if names is not None
        }
        return cls(len(levels), formats, is_version1=True)
