"""Turns what users pass into clean arrays and numbers, or says what is wrong and where."""

import math
import numbers
from collections.abc import Collection
from typing import Any

import numpy as np

from priory._base.limits import MAX_COUNT
from priory._base.types import Array, Floats, Seed
from priory._core.target import all_finite


def place(index: tuple[int, ...], source: object = None) -> str:
    """Return words for a position in an array, such as ' in row 17, column "age"'."""
    if len(index) == 0:
        return ""
    if len(index) == 1:
        return f" in row {index[0]}"
    if len(index) > 2:
        return f" at index {tuple(int(i) for i in index)}"
    column = f'"{source.columns[index[1]]}"' if hasattr(source, "columns") else index[1]
    return f" in row {index[0]}, column {column}"


def first(mask: Array) -> tuple[int, ...]:
    """Return the index of the first true entry."""
    return tuple(int(i) for i in np.unravel_index(np.argmax(mask), np.shape(mask)))


def real_if_exact(array: Array) -> Array:
    """Drop an imaginary part that is exactly zero, as `numpy.linalg.eigvals` leaves one."""
    return array.real if array.dtype.kind == "c" and not array.imag.any() else array


def as_numbers(name: str, value: Any) -> Floats:
    """Return `value` as a C-ordered float64 array, which may share memory with it."""
    if type(value) is np.ndarray and value.dtype == np.float64 and value.flags.carray:
        return value
    if hasattr(value, "toarray"):
        raise TypeError(f"{name} is a sparse matrix; pass {name}.toarray()")
    if isinstance(value, np.ndarray) and (mask := np.asarray(getattr(value, "mask", False))).any():
        raise ValueError(f"{name} has a masked value{place(first(mask))}; drop or fill it")
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{name} is not a rectangular array: {error}") from None
    if array.dtype.kind in "cmMV":
        raise TypeError(f"{name} has dtype {array.dtype}; pass real numbers")
    if array.dtype.kind in "OSU":
        for index, cell in np.ndenumerate(array):
            try:
                float(None if isinstance(cell, complex) else cell)  # type: ignore[arg-type]
            except (TypeError, ValueError, OverflowError):
                shown = cell.item() if isinstance(cell, np.generic) else cell
                raise ValueError(
                    f"{name} has {shown!r}{place(index, value)}, which is not a real number"
                ) from None
    return np.require(array, np.float64, ["C", "A", "E"])


def as_finite(name: str, value: object) -> Floats:
    """Return `value` as by `as_numbers`, refusing NaN and infinity."""
    array = as_numbers(name, value)
    if not all_finite(array):
        index = first(~np.isfinite(array))
        kind = "NaN" if np.isnan(array[index]) else "infinity"
        raise ValueError(f"{name} has {kind}{place(index, value)}; every value must be finite")
    return array


def as_vector(name: str, value: object, size: int | None = None, per: str = "parameter") -> Floats:
    """Return a finite vector. A single column counts as one."""
    array = as_finite(name, value)
    if array.ndim == 0 or (array.ndim == 2 and array.shape[1] == 1):
        array = array.reshape(-1)
    if array.ndim != 1:
        raise ValueError(f"{name} must be one column of numbers, but has shape {array.shape}")
    if size is not None and len(array) != size:
        raise ValueError(f"{name} has {len(array)} values; it needs {size}, one for each {per}")
    if len(array) == 0:
        raise ValueError(f"{name} has no rows")
    return array


def as_table(name: str, value: object, n_columns: int) -> Floats:
    """Return a finite (rows, n_columns) array. A vector is its one column, or else its one row."""
    array = as_finite(name, value)
    if array.ndim > 0 and len(array) == 0:
        raise ValueError(f"{name} has no rows")
    if array.ndim == 1 and n_columns in (1, len(array)):
        return array.reshape(-1, n_columns)
    if array.ndim != 2 or array.shape[1] != n_columns:
        raise ValueError(f"{name} must have shape (rows, {n_columns}), but has {array.shape}")
    return array


def as_positive_vector(name: str, value: object, size: int, per: str = "parameter") -> Floats:
    """Return a new vector of positive numbers; one number stands for all of them."""
    array = as_finite(name, value)
    if array.ndim:
        array = as_vector(name, array, size, per)
    if (array <= 0).any():
        index = first(array <= 0)
        raise ValueError(f"{name} must be positive, but is {array[index]:g}{place(index)}")
    return np.full(size, array)


def as_row_weights(value: object, n_rows: int) -> Floats:
    """Return `sample_weight` as a vector: non-negative, and not all zero."""
    if value is None:
        return np.ones(n_rows)
    weights = as_vector("sample_weight", value, n_rows, "row of X")
    if (weights < 0).any():
        index = first(weights < 0)
        raise ValueError(f"sample_weight is {weights[index]:g}{place(index)}; it must be 0 or more")
    if not weights.any():
        raise ValueError("sample_weight is zero in every row; at least one weight must be positive")
    return weights


def as_count(name: str, value: object, minimum: int = 1, maximum: int = MAX_COUNT) -> int:
    """Return a whole number; 1e6 counts as one."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a whole number, got {value!r}")
    number: Any = value
    if not number >= minimum or (number <= maximum and number != int(number)):
        raise ValueError(f"{name} must be a whole number of at least {minimum}, got {value}")
    if number > maximum:
        raise ValueError(f"{name} is {value}, and the limit is {maximum:,}")
    return int(number)


def as_number(name: str, value: object) -> float:
    """Return one finite number."""
    array = as_finite(name, value)
    if array.size != 1:
        raise ValueError(f"{name} must be one number, but has shape {array.shape}")
    return float(array.item())


def as_positive(name: str, value: object, below: float = math.inf) -> float:
    """Return a number in the open interval from 0 to `below`."""
    array = as_numbers(name, value)
    if array.ndim or not 0 < array < below:
        wanted = "a positive, finite number" if below == math.inf else f"between 0 and {below:g}"
        raise ValueError(f"{name} must be {wanted}, got {value!r}")
    return float(array)


def as_choice(name: str, value: object, choices: Collection[str]) -> str:
    """Return `value` if it is one of the choices."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}")
    return str(value)


def as_generator(rng: Seed, name: str = "rng") -> np.random.Generator:
    """Return the generator that a seed stands for."""
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError) as error:
        raise type(error)(
            f"{name} must be None, a non-negative integer or a Generator; got {rng!r}"
        ) from None


def as_random_state(random_state: Seed | np.random.RandomState) -> np.random.Generator:
    """Return the generator that an estimator's `random_state` stands for."""
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31, size=4).tolist()
    return as_generator(random_state, "random_state")


def private_generators(rng: Seed, count: int) -> list[np.random.Generator]:
    """Return independent generators; the first ones do not depend on how many there are.

    They are seeded from draws, since `Generator.spawn` depends on its past calls and fails for
    some generators.
    """
    entropy = as_generator(rng).integers(2**63, size=4).tolist()
    return [
        np.random.Generator(np.random.SFC64(np.random.SeedSequence(entropy, spawn_key=(index,))))
        for index in range(count)
    ]
