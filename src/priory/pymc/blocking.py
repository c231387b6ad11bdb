"""Turns a point, which is a dict of arrays, into one flat vector and back."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from priory._base.types import Array

__all__ = ["DictToArrayBijection", "PointType", "RaveledVars"]

PointType: TypeAlias = dict[str, Array]


class RaveledVars(NamedTuple):
    """A point as one flat vector, with what is needed to take it apart again.

    Parameters
    ----------
    data : ndarray of shape (n,)
    point_map_info : tuple of tuples
        The name, shape, size and dtype of each array in the vector, in order.
    """

    data: Array
    point_map_info: tuple[tuple[str, tuple[int, ...], int, np.dtype[Any]], ...]


def _of_vector(f: Callable[[PointType], Any], others: PointType | None, flat: RaveledVars) -> Any:
    return f(DictToArrayBijection.rmap(flat, others))


class DictToArrayBijection:
    """The maps between a point and its `RaveledVars`."""

    @staticmethod
    def map(var_dict: Mapping[str, Any]) -> RaveledVars:
        """Return the point's arrays, each flattened, end to end.

        Parameters
        ----------
        var_dict : dict of str to array_like

        Returns
        -------
        RaveledVars
        """
        arrays = {name: np.asarray(value) for name, value in var_dict.items()}
        vector = np.concatenate([x.ravel() for x in arrays.values()] or [np.zeros(0)])
        return RaveledVars(vector, tuple((k, x.shape, x.size, x.dtype) for k, x in arrays.items()))

    @staticmethod
    def rmap(array: RaveledVars, start_point: PointType | None = None) -> PointType:
        """Undo `map`.

        Parameters
        ----------
        array : RaveledVars
        start_point : dict, optional
            Gives the entries that the vector lacks. It is left as it is.

        Returns
        -------
        dict of str to ndarray
        """
        point = dict(start_point or {})
        rest = np.asarray(array.data)
        for name, shape, size, dtype in array.point_map_info:
            point[name] = rest[:size].reshape(shape).astype(dtype)
            rest = rest[size:]
        return point

    @staticmethod
    def mapf(
        f: Callable[[PointType], Any], start_point: PointType | None = None
    ) -> Callable[[RaveledVars], Any]:
        """Return a function of a point as one of its `RaveledVars`.

        Parameters
        ----------
        f : callable
            It takes a point.
        start_point : dict, optional
            Gives the entries that the vector lacks.

        Returns
        -------
        callable
        """
        return partial(_of_vector, f, start_point)
