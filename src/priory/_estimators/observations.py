"""Reads a regression's y, with its known errors and its censoring."""

import numpy as np
from numpy.typing import ArrayLike

from priory._base.limits import MAX_TARGETS
from priory._base.types import Array, Floats
from priory._estimators.families import Observations
from priory._estimators.tables import read_target


def _one_for_each_row(name: str, value: ArrayLike, n_rows: int) -> Floats:
    values = read_target(name, value, n_rows, allow_scalar=True)
    if values[0].size > 1:
        raise ValueError(f"{name} must be one column, but has shape {values.shape}")
    return values.reshape(-1)


def _read_errors(y_std: ArrayLike, n_rows: int) -> Floats | None:
    errors = _one_for_each_row("y_std", y_std, n_rows)
    if (errors < 0).any():
        row = np.argmax(errors < 0)
        raise ValueError(f"y_std is {errors[row]:g} in row {row}; it must be 0 or more")
    return errors if errors.any() else None


def _read_censoring(censored: ArrayLike, n_rows: int) -> Array | None:
    flags = _one_for_each_row("censored", censored, n_rows)
    is_wrong = (flags != 0) & (flags != 1)
    if is_wrong.any():
        row = np.argmax(is_wrong)
        raise ValueError(
            f"censored is {flags[row]:g} in row {row}; it must be True where y is only a lower "
            "bound, and False elsewhere"
        )
    return flags == 1 if flags.any() else None


def read_observations(
    y: ArrayLike, y_std: ArrayLike | None, censored: ArrayLike | None, n_rows: int
) -> Observations:
    """A y of one column becomes a vector. Errors that are all 0, and no censoring, become None."""
    values = read_target("y", y, n_rows)
    n_columns = values[0].size
    if n_columns > MAX_TARGETS or (n_columns > 1 and (y_std is not None or censored is not None)):
        limit = f"the limit is {MAX_TARGETS}"
        reason = limit if n_columns > MAX_TARGETS else "y_std and censored go with one"
        raise ValueError(f"y has {n_columns} columns, and {reason}; fit each column on its own")
    return Observations(
        values.reshape(-1) if n_columns == 1 else values,
        None if y_std is None else _read_errors(y_std, n_rows),
        None if censored is None else _read_censoring(censored, n_rows),
    )
