"""Turns a point, which is a dict of arrays, into one flat vector and back."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from priory._base.types import Array

__all__ = ["DictToArrayBijection", "PointType", "RaveledVars"]

PointType: TypeAlias = dict[str, Array]


class RaveledVars(NamedTuple):
    """A flat vector, and the name, shape, size and dtype of each array in it."""

    data: Array
    point_map_info: tuple[tuple[str, tuple[int, ...], int, np.dtype[Any]], ...]


def _of_vector(f: Callable[[PointType], Any], others: PointType | None, flat: RaveledVars) -> Any:
    return f(DictToArrayBijection.rmap(flat, others))


class DictToArrayBijection:
    """The maps between a point and its `RaveledVars`."""

    @staticmethod
    def map(var_dict: Mapping[str, Any]) -> RaveledVars:
        """Return the point's arrays, each flattened, end to end."""
        arrays = {name: np.asarray(value) for name, value in var_dict.items()}
        vector = np.concatenate([x.ravel() for x in arrays.values()] or [np.zeros(0)])
        return RaveledVars(vector, tuple((k, x.shape, x.size, x.dtype) for k, x in arrays.items()))

    @staticmethod
    def rmap(array: RaveledVars, start_point: PointType | None = None) -> PointType:
        """Undo `map`. Entries that the vector lacks come from `start_point`."""
        point, rest = dict(start_point or {}), np.asarray(array.data)
        for name, shape, size, dtype in array.point_map_info:
            point[name], rest = rest[:size].reshape(shape).astype(dtype), rest[size:]
        return point

    @staticmethod
    def mapf(
        f: Callable[[PointType], Any], start_point: PointType | None = None
    ) -> Callable[[RaveledVars], Any]:
        """Return a function of a point as one of its `RaveledVars`."""
        return partial(_of_vector, f, start_point)
