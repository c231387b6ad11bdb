"""Gives arrays, sparse matrices and data frames one face: a block of floats, or a column.

Here X is `Any`, for its class is told apart without importing pandas, Polars or Arrow.
"""

import sys
from functools import cached_property
from itertools import chain
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals import dependencies
from scipy import sparse
from sklearn.utils import check_array

from priory._base.types import Array, Floats
from priory._estimators.protocols import TableLike
from priory._estimators.tables.columns import Column, as_objects, as_plain_floats, quote

# Taking one column from a frame costs as much as making Python objects of about this many cells.
_FEW_ROWS = 32


class Source:
    """A table of at least one row and one column."""

    shape: tuple[int, int]

    def __init__(self, X: Any) -> None:
        self.X = X

    def column(self, index: int) -> Column:
        raise NotImplementedError

    @cached_property
    def is_numeric(self) -> Array:
        """For each column, whether its dtype makes it plain numbers."""
        raise NotImplementedError

    def floats(self, columns: Array) -> Floats | None:
        """Return a copy of some columns, in rising order, if none of their cells needs parsing."""
        raise NotImplementedError

    def column_label(self, index: int) -> str:
        names = _names(self.X)
        name = index if names is None else names[index]
        return f'"{name}"' if isinstance(name, str) else str(name)

    def cell(self, row: int, index: int) -> object:
        return as_objects(self.column(index).values[row : row + 1])[0]


class ArraySource(Source):
    def __init__(self, X: Any, cells: Array) -> None:
        super().__init__(X)
        self.cells = cells
        self.shape = cells.shape

    def column(self, index: int) -> Column:
        return Column(self.cells[:, index])

    @cached_property
    def is_numeric(self) -> Array:
        return np.full(self.shape[1], self.cells.dtype.kind in "biuf")

    def floats(self, columns: Array) -> Floats | None:
        is_all = len(columns) == self.shape[1]
        return as_plain_floats(self.cells if is_all else self.cells[:, columns])


class SparseSource(Source):
    def __init__(self, X: Any) -> None:
        super().__init__(X)
        if X.ndim != 2 or 0 in X.shape or X.dtype.kind == "c":
            check_array(X, accept_sparse="csr", input_name="X")  # raises scikit-learn's errors
        self.matrix = sparse.csr_array(X, dtype=float, copy=True)
        self.matrix.sum_duplicates()
        self.shape = X.shape

    def column(self, index: int) -> Column:
        return Column(self.matrix[:, [index]].toarray()[:, 0])

    @cached_property
    def is_numeric(self) -> Array:
        return np.ones(self.shape[1], bool)


class FrameSource(Source):
    """A Polars or Arrow table, or any other that narwhals knows."""

    def __init__(self, X: Any) -> None:
        super().__init__(X)
        self.shape = X.shape

    @cached_property
    def frame(self) -> nw.DataFrame[Any]:
        X = self.X
        if _is_arrow(X):  # its names may repeat, which narwhals refuses
            X = sys.modules["pyarrow"].table(X.columns, names=list(map(str, range(X.num_columns))))
        return nw.from_native(X, eager_only=True)

    def series(self, index: int) -> nw.Series[Any]:
        return self.frame[:, index]

    def column(self, index: int) -> Column:
        return _from_series(self.series(index))

    @cached_property
    def is_numeric(self) -> Array:
        return np.array([_is_plain_number(dtype) for dtype in self.frame.schema.dtypes()])

    def floats(self, columns: Array) -> Floats | None:
        if not self.is_numeric[columns].all():
            return None
        return as_plain_floats(self.frame[:, columns.tolist()].to_numpy())


class PandasSource(FrameSource):
    """Finds columns by position, since names may repeat, and takes numbers a block at a time."""

    def series(self, index: int) -> nw.Series[Any]:
        return nw.from_native(self.X.iloc[:, index], series_only=True)

    @cached_property
    def is_numeric(self) -> Array:
        return np.array([dtype.kind in "biuf" for dtype in self.X.dtypes.tolist()])

    def floats(self, columns: Array) -> Floats | None:
        if not self.is_numeric[columns].all():
            return None
        block = self.X if len(columns) == self.shape[1] else self.X.iloc[:, columns]
        return np.array(block.to_numpy(dtype=float, na_value=np.nan), order="C")


def _is_plain_number(dtype: nw.dtypes.DType) -> bool:
    return bool(dtype.is_integer() or dtype.is_float() or dtype == nw.Boolean)


def _from_series(series: nw.Series[Any]) -> Column:
    dtype = series.dtype
    if dtype == nw.Datetime and dtype.time_zone is not None:  # type: ignore[attr-defined]
        filled = series.drop_nulls()
        zone = filled.head(1).to_list()[0].tzinfo if len(filled) else None
        in_utc = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        return Column(in_utc.to_numpy(), zone=zone)
    if _is_plain_number(dtype) or dtype in (nw.String, nw.Date, nw.Datetime, nw.Duration):
        return Column(series.to_numpy())
    cells = np.fromiter(series.to_list(), object, len(series))
    return Column(cells, is_declared_category=dtype in (nw.Categorical, nw.Enum))


def _is_arrow(X: Any) -> bool:
    arrow = sys.modules.get("pyarrow")
    return arrow is not None and isinstance(X, arrow.Table | arrow.RecordBatch)


def is_frame(X: Any) -> bool:
    """The first test is only a short cut: narwhals takes a while to reach pandas."""
    return dependencies.is_pandas_dataframe(X) or dependencies.is_into_dataframe(X) or _is_arrow(X)


def _names(X: Any) -> list[Any] | None:
    if dependencies.is_pandas_dataframe(X):
        return X.columns.tolist()
    if _is_arrow(X):
        return X.column_names
    return list(X.columns) if is_frame(X) else None


def as_array(X: Any) -> Array:
    """Return what is not a frame as an array, with its mask as gaps and its cells as they were."""
    if isinstance(X, np.ma.MaskedArray) and np.ma.is_masked(X):
        if X.dtype.kind in "mM":
            return np.asarray(X.filled(X.dtype.type("NaT")))
        return np.asarray(
            np.ma.filled(X.astype(float if X.dtype.kind in "biuf" else object), np.nan)
        )
    cells = np.asarray(X)
    if cells.dtype.kind in "SU" and isinstance(X, list | tuple):
        return np.array(X, dtype=object)  # NumPy has spelt out its numbers and its NaNs
    return cells


def _checked_array(X: Any) -> Array:
    if dependencies.is_polars_lazyframe(X) or dependencies.is_dask_dataframe(X):
        raise TypeError("X is a lazy frame; pass X.collect(), or X.compute() for Dask")
    if X is None or isinstance(X, str | dict):
        raise ValueError(
            f"Expected 2D array, got {quote(X)}; X must be a table, such as a DataFrame or a "
            "list of rows"
        )
    try:
        cells = as_array(X)
    except ValueError as error:
        raise ValueError(f"X is not a table of rows of equal length: {error}") from None
    if cells.ndim != 2 or cells.size == 0 or cells.dtype.kind == "c":
        check_array(cells, dtype=None, ensure_all_finite=False, input_name="X")  # raises
    return cells


def open_table(X: Any) -> Source:
    """Return X as a source, or say why it is not a table."""
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind != "c":
        return ArraySource(X, X)
    if not isinstance(X, np.ndarray | list):
        if sparse.issparse(X):
            return SparseSource(X)
        if is_frame(X):
            source = PandasSource(X) if dependencies.is_pandas_dataframe(X) else FrameSource(X)
            if 0 in source.shape:
                check_array(np.empty(source.shape), input_name="X")  # raises
            return source
    return ArraySource(X, _checked_array(X))


def without_dtypes(source: Source, all_numbers: bool) -> Source:
    """Return a short frame as an array of its cells, which is far quicker to read."""
    if not isinstance(source, FrameSource) or source.shape[0] > _FEW_ROWS:
        return source
    X = source.X
    if isinstance(source, PandasSource):
        return ArraySource(X, _pandas_numbers(X) if all_numbers else X.to_numpy(dtype=object))
    if _is_arrow(X):
        rows = list(zip(*(column.to_pylist() for column in X.columns), strict=True))
    else:
        rows = source.frame.rows()
    return ArraySource(X, np.fromiter(chain(*rows), object).reshape(source.shape))


def _pandas_numbers(X: Any) -> Array:
    # Beside integers, pandas casts a category of integers to their dtype, even if it has gaps.
    with np.errstate(invalid="ignore"):
        cells = X.to_numpy()
    return X.to_numpy(dtype=float) if cells.dtype.kind in "biu" else cells


def with_dates_as_counts(source: Source) -> Source:
    """Return a Polars or Arrow table as NumPy converts it, as models of format 1 were fitted."""
    if type(source) is FrameSource and any(d.is_temporal() for d in source.frame.schema.dtypes()):
        return ArraySource(source.X, np.asarray(source.X))
    return source


def row_label(X: Any, row: int) -> str:
    """Return how a message names a row: by its label in pandas, and otherwise its position."""
    if not (dependencies.is_pandas_dataframe(X) or dependencies.is_pandas_series(X)):
        return str(row)
    label = X.index[row : row + 1].tolist()[0]
    text = repr(label) if isinstance(label, str) else str(label)
    return text if X.index.is_unique else f"{text} (position {row})"


def count_rows(X: TableLike) -> int:
    """Return the number of rows of any table."""
    return open_table(X).shape[0]


def column_names(X: TableLike) -> list[str] | None:
    """Return the names of a frame's columns, if all are strings."""
    names = None if isinstance(X, np.ndarray) else _names(X)
    return names if names and set(map(type, names)) == {str} else None


def column_values(X: TableLike, column: int) -> Array:
    """Return the cells of one column, as they were given."""
    source = open_table(X)
    found = source.column(column)
    if found.zone is not None and isinstance(source, FrameSource):
        return np.array(source.series(column).to_list(), dtype=object)
    return found.values


def with_column(X: Any, column: int, value: object) -> TableLike:
    """Return a copy of X in which every cell of one column is `value`."""
    source = open_table(X)
    filled = np.full(source.shape[0], value)
    if isinstance(source, PandasSource):
        copy = X.copy()
        copy.isetitem(column, filled)
        return copy
    if isinstance(source, FrameSource):
        frame = source.frame
        cells = filled if filled.dtype.kind in "biuf" else as_objects(filled).tolist()
        series = nw.new_series(frame.columns[column], cells, backend=frame.implementation)
        copy = frame.with_columns(series).to_native()
        return copy.rename_columns(X.column_names) if _is_arrow(X) else copy
    if isinstance(source, SparseSource):
        left, right = source.matrix[:, :column], source.matrix[:, column + 1 :]
        middle = sparse.csr_array(filled.astype(float)[:, None])
        return sparse.hstack([left, middle, right], format="csr")
    copy = _checked_array(X)
    if copy.dtype.kind in "biuf" and filled.dtype.kind in "biuf":
        copy = copy.astype(np.result_type(copy, filled))
    else:
        copy = as_objects(copy).copy()
        filled = as_objects(filled)
    copy[:, column] = filled
    return copy
