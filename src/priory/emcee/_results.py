"""Calling the user's function, and reading the log probabilities and blobs that it returns."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from priory._base.types import Array
from priory._base.validation import real_if_exact


class BoundFunction:
    """The user's function with its further arguments, in a form that a pool can pickle."""

    def __init__(self, f: Callable[..., Any], args: Any, kwargs: Mapping[str, Any] | None) -> None:
        self.f = f
        self.args = [] if args is None else args
        self.kwargs = kwargs or {}

    def __call__(self, x: Any) -> Any:
        try:
            return self.f(x, *self.args, **self.kwargs)
        except Exception as error:
            error.add_note(f"The log probability function was given {x}")
            raise


def _number(value: Any) -> float:
    if isinstance(value, float):
        return value
    array = real_if_exact(np.asarray(value))
    if array.size != 1 or array.dtype.kind not in "biuf":
        raise ValueError(f"the log probability must be one real number, and is {value!r}")
    return float(array.item())


def _has_blobs(result: Any) -> bool:
    is_sequence = isinstance(result, Sequence) or getattr(result, "ndim", 0) > 0
    return is_sequence and len(result) > 1


def _as_blobs(rows: list[Any], dtype: DTypeLike | None) -> Array:
    """The first walker's blobs set the dtype. Text and ragged blobs are kept as objects."""
    if dtype is None:
        try:
            dtype = np.asarray(rows[0]).dtype
        except ValueError:
            dtype = np.dtype(object)
        dtype = object if dtype.kind in "US" else dtype
    blobs = np.array(rows, dtype)
    return blobs.reshape(len(blobs), *(length for length in blobs.shape[1:] if length != 1))


def read_results(results: Any, blobs_dtype: DTypeLike | None) -> tuple[Array, Array | None]:
    """Return the log probabilities and the blobs, from what was returned for each walker."""
    if isinstance(results, np.ndarray) and results.ndim == 1 and results.dtype.kind == "f":
        return results.astype(float), None
    if all(isinstance(result, float) for result in results):
        return np.array(results, float), None
    with_blobs = list(map(_has_blobs, results))
    if not any(with_blobs):
        return np.array(list(map(_number, results))), None
    if not all(with_blobs):
        raise ValueError("the function returns blobs at some positions, and must at all of them")
    log_probs = np.array([_number(result[0]) for result in results])
    return log_probs, _as_blobs([result[1:] for result in results], blobs_dtype)
