"""What comes beside X: a regression's targets, a classifier's labels, and the rows' weights."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from priory._base.alerts import DataWarning, warn
from priory._base.types import Array, Floats
from priory._base.validation import as_number, as_row_weights
from priory._estimators.protocols import Header
from priory._estimators.tables.categories import case_variants, standard_form
from priory._estimators.tables.columns import (
    CellError,
    Column,
    as_objects,
    as_plain_floats,
    distinct,
    is_missing,
    quote,
)
from priory._estimators.tables.numerals import Numbers, are_codes, parse_numerals
from priory._estimators.tables.sources import (
    ArraySource,
    Source,
    as_array,
    is_frame,
    open_table,
    row_label,
)

# Weights that average less than this were probably scaled to a total, and not meant as counts.
_SMALL_WEIGHT = 0.25
# So were weights that add up to one of these totals, unless they average about 1 anyway.
_USUAL_TOTALS = (1, 100)
_ABOUT_ONE = 0.75
_VARIABLE_TEXT = "T"  # NumPy's code for StringDType


def _as_cells(name: str, y: ArrayLike | None) -> Array:
    if hasattr(y, "toarray"):
        raise TypeError(f"{name} is a sparse matrix; pass {name}.toarray()")
    if y is None:
        raise ValueError(
            f"this estimator requires {name} to be passed, but the target {name} is None"
        )
    try:
        return as_array(y)
    except ValueError as error:
        raise ValueError(f"{name} is not a rectangular array: {error}") from None


def _check_length(name: str, length: int, n_rows: int) -> None:
    if length != n_rows:
        raise ValueError(f"{name} has {length} values; it needs {n_rows}, one for each row of X")


def read_target(name: str, y: Any, n_rows: int, allow_scalar: bool = False) -> Floats:
    """Return finite numbers of shape (rows,) or (rows, columns), whichever y has.

    With `allow_scalar`, one number stands for every row.
    """
    cells = None if is_frame(y) else _as_cells(name, y)
    if cells is not None and cells.ndim == 0 and allow_scalar:
        cells = np.full(n_rows, cells)
    shape = y.shape if cells is None else cells.shape
    if len(shape) not in (1, 2) or 0 in shape[1:]:
        raise ValueError(f"{name} must have shape (rows,) or (rows, columns), but has {shape}")
    _check_length(name, shape[0], n_rows)
    source: Source = open_table(y) if cells is None else ArraySource(y, cells.reshape(n_rows, -1))
    values = np.empty(source.shape)
    for index in range(source.shape[1]):
        try:
            values[:, index] = _finite_numbers(source.column(index))
        except CellError as error:
            cell = source.cell(error.row, index)
            shown = "NaN" if is_missing(cell) else quote(cell)
            shown = "infinity" if shown in ("inf", "-inf") else shown
            column = f", column {source.column_label(index)}" if source.shape[1] > 1 else ""
            raise error.kind(
                f"{name} has {shown} in row {row_label(y, error.row)}{column}{error.problem}"
            ) from None
    return values.reshape(shape)


def _finite_numbers(column: Column) -> Floats:
    if column.values.dtype.kind in "mM":
        raise CellError(0, "; pass real numbers, such as a count of days", TypeError)
    values = as_plain_floats(column.values)
    if values is None:
        cells = distinct(column.values).cleaned()
        numerals = parse_numerals(cells)
        format = Numbers() if are_codes(numerals) else Numbers.learn(cells, numerals)
        try:
            values = format.read(column, [])[:, 0]
        except CellError as error:
            raise CellError(error.row, ", which is not a real number") from None
    if not np.isfinite(values).all():
        raise CellError(int(np.isfinite(values).argmin()), "; every value must be finite")
    return values


def _one_column(y: ArrayLike) -> Array:
    labels = _as_cells("y", y)
    if labels.ndim == 2 and labels.shape[1] > 1:
        raise ValueError(
            f"y has {labels.shape[1]} columns, and this estimator predicts one; wrap it in "
            "sklearn.multioutput.MultiOutputClassifier"
        )
    if labels.ndim != 1 or labels.dtype.kind == "c":
        column_or_1d(labels, warn=True)  # warns of a column, and refuses the rest
    return labels.reshape(-1)


def _key(label: object) -> object:
    """Return what is equal for two spellings of one label."""
    if isinstance(label, bytes):
        return b" ".join(label.split())
    return standard_form(label) if isinstance(label, str) else label


def _of_one_kind(y: ArrayLike, labels: Array) -> Array:
    """Return labels of one kind, in the dtype that suits it."""
    found = distinct(labels)
    for index, label in enumerate(found.cells):
        if is_missing(_key(label)) or label in (np.inf, -np.inf):
            row = row_label(y, int(np.argmax(found.inverse == index)))
            raise ValueError(f"y has {label!r} in row {row}, not a label; drop rows with NaN")
    if labels.dtype.kind == "O":
        is_text = [isinstance(label, str) for label in found.cells]
        if any(is_text) and not all(is_text):
            examples = found.cells[is_text.index(True)], found.cells[is_text.index(False)]
            raise ValueError(f"y mixes text and other labels, such as {examples}; use one kind")
        labels = labels if all(is_text) else np.array(labels.tolist())
    if labels.dtype.kind in "fc":
        check_classification_targets(labels)  # refuses a continuous target
    return labels


def read_labels(y: ArrayLike, n_rows: int) -> tuple[Array, Array]:
    """Return the sorted classes, and the number of each row's class.

    A class keeps a spelling that y has: the clean one if it occurs, and otherwise the commonest.
    """
    labels = _one_column(y)
    _check_length("y", len(labels), n_rows)
    spellings, numbers = np.unique(_of_one_kind(y, labels), return_inverse=True)
    if spellings.dtype.kind not in "OSUT":
        return spellings, numbers
    names = spellings.tolist()
    counts = np.bincount(numbers)
    keys = list(map(_key, names))
    worst_first = sorted(range(len(keys)), key=lambda i: (names[i] == keys[i], counts[i]))
    best = {keys[index]: index for index in worst_first}
    chosen, merged = np.unique([best[key] for key in keys], return_inverse=True)
    if variants := case_variants(sorted(key for key in best if isinstance(key, str))):
        warn(
            f"y has labels that differ only in case, which are kept apart: {variants}; if they "
            "mean the same, spell them alike",
            DataWarning,
        )
    return spellings[chosen], merged[numbers]


def label_numbers(classes: Array, y: ArrayLike) -> Array:
    """Return the number of each label's class, or -1 where it is none of `classes`."""
    names = as_objects(classes).tolist()
    # Classes in a file of format 1 may differ only in their spaces, so an exact match comes first.
    numbers = {_key(name): number for number, name in enumerate(names)}
    numbers |= {name: number for number, name in enumerate(names)}
    labels = distinct(_one_column(y))
    found = [numbers.get(label, numbers.get(_key(label), -1)) for label in labels.cells]
    return np.array(found, np.intp)[labels.inverse]


def labels_entry(classes: Array) -> Header:
    """Return the entries of a saved file's header that hold the classes."""
    kind = classes.dtype.kind
    if kind == "O" and not all(isinstance(label, str) for label in classes):
        raise TypeError(f"labels such as {classes[0]!r} cannot be saved; use text or numbers")
    spelt = classes
    if kind == "S":
        spelt = np.char.decode(classes, "latin-1")  # which has a character for every byte
    elif kind in "mM":
        spelt = classes.astype(str if kind == "M" else np.int64)
    dtype = _VARIABLE_TEXT if kind == _VARIABLE_TEXT else classes.dtype.str
    return {"classes": spelt.tolist(), "class_dtype": dtype}


def restore_labels(header: Header) -> Array:
    """Return the classes that `labels_entry` described."""
    labels = header["classes"]
    name = header["class_dtype"]
    # Format 1 has whatever `dtype.str` gave, which NumPy does not take back for a StringDType.
    is_variable_text = str(name).startswith("StringDType")
    dtype = np.dtype(_VARIABLE_TEXT if is_variable_text else name)
    if dtype.kind == "S":
        labels = np.char.encode(labels, "latin-1")
    return np.array(labels, dtype=dtype).reshape(-1)


def read_weights(sample_weight: ArrayLike | None, n_rows: int) -> Floats:
    """Return a weight for each row: how many observations it counts as."""
    if sample_weight is None:
        return np.ones(n_rows)
    if _as_cells("sample_weight", sample_weight).ndim == 0:
        sample_weight = np.full(n_rows, as_number("sample_weight", sample_weight))
    weights = as_row_weights(sample_weight, n_rows)
    total = weights.sum()
    n_weighted = np.count_nonzero(weights)
    mean = total / n_weighted
    if mean < _SMALL_WEIGHT or (mean < _ABOUT_ONE and np.isclose(total, _USUAL_TOTALS).any()):
        warn(
            f"sample_weight sums to {total:.3g}, so the {n_weighted:,} rows count as that many "
            "observations; if the weights only rank the rows, rescale them to average 1, as by "
            "sample_weight / sample_weight.mean()",
            DataWarning,
        )
    return weights
