"""Reads a regression's y, with its known errors and its censoring."""

from typing import Any

import numpy as np

from priory._base.limits import MAX_TARGETS
from priory._base.types import Floats
from priory._estimators.families import Observations
from priory._estimators.tables import read_target


def _one_for_each_row(name: str, value: Any, n_rows: int) -> Floats:
    values = read_target(name, value, n_rows, allow_scalar=True)
    if values[0].size > 1:
        raise ValueError(f"{name} must be one column, but has shape {values.shape}")
    return values.reshape(-1)


def read_observations(y: Any, y_std: Any, censored: Any, n_rows: int) -> Observations:
    """A y of one column becomes a vector. Errors that are all 0, and no censoring, become None."""
    y = read_target("y", y, n_rows)
    if y[0].size == 1:
        y = y.reshape(-1)
    elif y.shape[1] > MAX_TARGETS or y_std is not None or censored is not None:
        limit = f"the limit is {MAX_TARGETS}"
        reason = limit if y.shape[1] > MAX_TARGETS else "y_std and censored go with one"
        raise ValueError(f"y has {y.shape[1]} columns, and {reason}; fit each column on its own")
    if y_std is not None:
        y_std = _one_for_each_row("y_std", y_std, n_rows)
        if (y_std < 0).any():
            row = np.argmax(y_std < 0)
            raise ValueError(f"y_std is {y_std[row]:g} in row {row}; it must be 0 or more")
        y_std = y_std if y_std.any() else None
    if censored is not None:
        flags = _one_for_each_row("censored", censored, n_rows)
        if (wrong := (flags != 0) & (flags != 1)).any():
            row = np.argmax(wrong)
            raise ValueError(
                f"censored is {flags[row]:g} in row {row}; it must be True where y is only a lower "
                "bound, and False elsewhere"
            )
        censored = flags == 1 if flags.any() else None
    return Observations(y, y_std, censored)
