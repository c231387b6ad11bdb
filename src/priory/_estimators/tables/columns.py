"""One column of a table, and the cleaning that all its cells get."""

import datetime
import math
import unicodedata
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from priory._base.types import Array, Floats

# How people and programs write "no value". Among text, any of these may be a real level.
_GAP_MARKS = frozenset(
    {"?", "??", "???", "-", "--", "---", "–", "—", "−", ".", "..", "...", "…", "*", "\\n"}
    | {"na", "n/a", "n.a.", "n.a", "<na>", "nan", "-nan", "nat", "nd", "n/d", "n.d."}
    | {"null", "(null)", "none", "nil", "missing", "unknown", "blank", "(blank)", "empty"}
    | {"not available", "not applicable", "no data", "undefined"}
    | {"#n/a", "#na", "#null!", "#div/0!", "#value!", "#num!", "#ref!", "#name?"}
)
# Zero-width space, word joiner, byte-order mark, soft hyphen and the marks of direction.
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u2060\ufeff\u00ad\u200e\u200f"))
_NUMBER_TYPES = frozenset({float, int, bool, type(None), np.float64, np.float32, np.int64})
_TIME_TYPES = datetime.date, datetime.time, datetime.timedelta, np.datetime64, np.timedelta64
_MOST_QUOTED = 5  # examples in a message
_LONGEST_QUOTE = 60  # characters

# Among so few distinct values, text that is only partly numbers is a list of choices, such as
# "1 year" to "10+ years".
FEW_LEVELS = 15


class CellError(Exception):
    """A cell that cannot be read. The reader of the table turns these into one error."""

    def __init__(self, row: int, problem: str, kind: type[Exception] = ValueError) -> None:
        super().__init__(row, problem, kind)
        self.row = row
        self.problem = problem  # follows the cell and its place in the message
        self.kind = kind


class Column(NamedTuple):
    values: Array
    is_declared_category: bool = False
    zone: datetime.tzinfo | None = None  # if given, `values` is datetime64 in UTC

    def take(self, rows: Array) -> "Column":
        return self._replace(values=self.values[rows])


class Distinct(NamedTuple):
    """A column's distinct cells, so that each is parsed once, and which of them each row holds."""

    cells: list[Any]
    inverse: Array

    def counts(self) -> Array:
        return np.bincount(self.inverse, minlength=len(self.cells))

    def error(self, index: int, problem: str, kind: type[Exception] = ValueError) -> CellError:
        """Return the error for the first row that holds a distinct cell."""
        return CellError(int(np.argmax(self.inverse == index)), problem, kind)

    def cleaned(self) -> "Distinct":
        """Return the same with each cell as None, a float, tidy text, or a date or time."""
        cells = []
        for index, cell in enumerate(self.cells):
            try:
                cells.append(_clean(cell))
            except TypeError as error:
                raise self.error(index, f"; {error}", TypeError) from None
            except (ValueError, OverflowError) as error:
                raise self.error(index, f"; {error}") from None
        return Distinct(cells, self.inverse)


def distinct(values: Array) -> Distinct:
    if len(values) == 1:
        return Distinct(as_objects(values).tolist(), np.zeros(1, np.intp))
    if values.dtype.kind in "biufmM":
        unique, inverse = np.unique(values, return_inverse=True)
        return Distinct(as_objects(unique).tolist(), inverse)
    cells = values.tolist()
    types = set(map(type, cells))
    # True equals 1, and is another level.
    has_booleans = bool in types or np.bool_ in types
    keys = list(zip(map(type, cells), cells, strict=True)) if has_booleans else cells
    try:
        index = {key: number for number, key in enumerate(dict.fromkeys(keys))}
    except TypeError:  # a cell cannot be hashed
        return Distinct(cells, np.arange(len(cells)))
    inverse = np.fromiter(map(index.__getitem__, keys), np.intp, len(keys))
    return Distinct([key[1] for key in index] if has_booleans else list(index), inverse)


def as_objects(values: Array) -> Array:
    """Return an array as Python objects. NumPy alone would turn nanoseconds into integers."""
    if values.dtype.kind in "mM":
        values = values.astype(f"{values.dtype.kind}8[us]")
    return values.astype(object, copy=False)


def as_plain_floats(values: Array) -> Floats | None:
    """Return a new array of floats if no cell needs parsing, and otherwise None."""
    kind = values.dtype.kind
    if kind in "biuf" or (kind == "O" and _NUMBER_TYPES.issuperset(map(type, values.flat))):
        try:
            return values.astype(float, order="C")
        except OverflowError:
            return None
    return None


def tidy(text: str) -> str:
    """Return text in one Unicode form, with single spaces inside it and none around it."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.translate(_INVISIBLE))
    return " ".join(text.split())


def is_missing(cell: object) -> bool:
    if isinstance(cell, str):
        return not cell.strip()
    if cell is None or type(cell).__name__ in ("NAType", "NaTType", "MaskedConstant"):
        return True
    differs = cell != cell
    return isinstance(differs, bool | np.bool_) and bool(differs)


def is_gap(cell: object) -> bool:
    """Return whether a cleaned cell is a gap, in a column of numbers or dates."""
    return cell is None or (isinstance(cell, str) and cell.lower() in _GAP_MARKS)


def _clean(cell: Any) -> Any:
    if isinstance(cell, bytes):
        cell = cell.decode(errors="replace")
    if isinstance(cell, str):
        return tidy(cell) or None
    if is_missing(cell):
        return None
    if isinstance(cell, np.datetime64 | np.timedelta64):
        return as_objects(np.array([cell]))[0]
    if isinstance(cell, _TIME_TYPES):
        return cell
    if type(cell).__name__ == "Period":
        return cell.start_time
    if isinstance(cell, complex | np.complexfloating):
        raise ValueError("Complex data not supported")
    if hasattr(cell, "__float__") or isinstance(cell, Iterable):
        number = float(cell)  # refuses a list or a dict
        return None if math.isnan(number) else number
    return tidy(str(cell))  # such as a UUID, an interval or a member of an enumeration


def quote(cell: object) -> str:
    text = repr(cell.item() if isinstance(cell, np.generic) else cell)
    return text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "..."


def some_of(examples: list[str]) -> str:
    """Join the first few examples for a message."""
    rest = len(examples) - _MOST_QUOTED
    return ", ".join(examples[:_MOST_QUOTED]) + (f" and {rest:,} more" if rest > 0 else "")
