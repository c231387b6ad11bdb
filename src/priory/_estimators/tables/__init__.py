"""Reads tables, targets, labels and weights as people hold them.

`sources` gives every container the same face, and `columns` cleans the cells. `numerals`, `dates`
and `categories` each learn and read one kind of column; `formats` chooses among them, and `reader`
applies the choices to a whole table. `targets` reads what comes beside X.
"""

from priory._estimators.tables.categories import GAP
from priory._estimators.tables.reader import Table, TableReader
from priory._estimators.tables.sources import column_names, column_values, count_rows, with_column
from priory._estimators.tables.targets import (
    label_numbers,
    labels_entry,
    read_labels,
    read_target,
    read_weights,
    restore_labels,
)

__all__ = [
    "GAP",
    "Table",
    "TableReader",
    "column_names",
    "column_values",
    "count_rows",
    "label_numbers",
    "labels_entry",
    "read_labels",
    "read_target",
    "read_weights",
    "restore_labels",
    "with_column",
]
