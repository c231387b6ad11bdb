"""Reads the columns of a table as people hold them, and tells numbers from text."""

import datetime
import math
import numbers
import re
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import check_array

from priory._base.types import Array, Floats

MISSING = ""  # the category of an empty cell
_DATE = re.compile(r"(\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})([ T]\d.*)?")
_FEWEST_TO_JUDGE = 12  # rows; among fewer, distinct values need not be identifiers


class Column(NamedTuple):
    label: str  # as errors name it
    values: Array
    is_declared_category: bool = False
    first_row: int = 0

    def cut(self, start: int, stop: int) -> "Column":
        return self._replace(values=self.values[start:stop], first_row=start)

    def fault(self, row: int, what: str) -> str:
        cell = self.values[row : row + 1].tolist()[0]
        return f"X has {cell!r} in row {self.first_row + row}, column {self.label}{what}"


def columns_of(X: Any) -> list[Column]:
    """Return the columns, without copying those that are plain numbers."""
    if hasattr(X, "iloc") and X.ndim == 2 and X.size:
        return [_from_series(name, series) for name, series in X.items()]
    names = getattr(X, "columns", None)
    if isinstance(X, np.ma.MaskedArray):
        X = np.ma.filled(X.astype(float if X.dtype.kind in "biuf" else object), np.nan)
    table = check_array(X, dtype=None, ensure_all_finite=False, input_name="X")
    if table.dtype.kind == "U" and isinstance(X, list | tuple):
        table = np.array(X, dtype=object)  # NumPy has spelt out its numbers and its NaNs
    labels = map(str, range(table.shape[1])) if names is None else (f'"{name}"' for name in names)
    return [Column(label, values) for label, values in zip(labels, table.T, strict=True)]


def _from_series(name: Any, series: Any) -> Column:
    is_category = series.dtype.name == "category"
    if isinstance(series.dtype, np.dtype) and series.dtype.kind != "O":
        values = series.to_numpy()
    elif series.dtype.kind in "biuf":
        values = series.to_numpy(dtype=float, na_value=np.nan)
    else:
        values = np.where(series.isna(), None, series.to_numpy(dtype=object))
    return Column(f'"{name}"' if isinstance(name, str) else str(name), values, is_category)


def is_missing(cell: Any) -> bool:
    if isinstance(cell, str):
        return not cell.strip()
    return cell is None or type(cell).__name__ in ("NAType", "NaTType") or bool(cell != cell)


def _number(cell: Any) -> float | None:
    """Return what a cell says as a number, NaN if it is empty, and None if it is other text."""
    if is_missing(cell):
        return math.nan
    try:
        return float(cell)
    except ValueError:
        return None


def _refuse_dates(column: Column) -> None:
    cells = column.values[:100].tolist() if column.values.dtype.kind in "OU" else []
    texts = [cell.strip() for cell in cells if isinstance(cell, str) and cell.strip()]
    times = datetime.date | datetime.time | datetime.timedelta | np.datetime64 | np.timedelta64
    if (
        column.values.dtype.kind in "mM"
        or any(isinstance(cell, times) or type(cell).__name__ == "Period" for cell in cells)
        or (texts and all(map(_DATE.fullmatch, texts)))
    ):
        raise ValueError(
            f"column {column.label} of X holds dates or times; turn them into numbers, such as "
            "days since a start and the month, or drop the column"
        )


def _parsed(column: Column) -> list[float | None]:
    parsed = []
    for row, cell in enumerate(column.values.tolist()):
        try:
            parsed.append(_number(cell))
        except (TypeError, OverflowError) as error:
            _refuse_dates(column.cut(row, row + 1))
            raise TypeError(column.fault(row, f": {error}")) from None
    return parsed


def as_floats(column: Column) -> Floats:
    """Return a numeric column, with NaN in its empty cells."""
    _refuse_dates(column)
    if column.values.dtype.kind in "biuf":
        values = column.values.astype(float)
    elif column.values.dtype.kind == "c":
        raise ValueError(f"Complex data not supported, as in column {column.label} of X")
    elif None in (parsed := _parsed(column)):
        advice = "correct the cell or leave it empty, or give the column the dtype 'category'"
        raise ValueError(column.fault(parsed.index(None), f", among numbers; {advice}"))
    else:
        values = np.array(parsed)
    if np.isinf(values).any():
        row = int(np.isinf(values).argmax())
        raise ValueError(column.fault(row, "; infinity is not allowed, though NaN is"))
    return values


def _category(cell: Any) -> str:
    if is_missing(cell):
        return MISSING
    # A column of integers turns to floats as soon as one is missing.
    if isinstance(cell, numbers.Real) and not isinstance(cell, bool) and cell % 1 == 0:
        return str(math.floor(cell))
    return (cell.decode() if isinstance(cell, bytes) else str(cell)).strip()


def as_categories(column: Column) -> Array:
    """Return a column as the names of its categories."""
    return np.array([_category(cell) for cell in column.values.tolist()], dtype=object)


def is_categorical(column: Column) -> bool:
    """Return whether a training column is categories, and refuse one that is neither kind."""
    if not column.is_declared_category:
        _refuse_dates(column)
        if column.values.dtype.kind not in "OSUT":
            return False
        filled = [value for value in _parsed(column) if value is None or not math.isnan(value)]
        if filled.count(None) <= len(filled) / 2:
            return False
    names = [name for name in as_categories(column) if name != MISSING]
    if len(names) >= _FEWEST_TO_JUDGE and len(set(names)) > 0.9 * len(names):
        raise ValueError(
            f"column {column.label} of X is text that differs in nearly every row, such as "
            f"{names[0]!r}. If it is an identifier, drop it; if it is numbers, convert it"
        )
    return True
