"""NumPy arrays that also answer to what is asked of a tensor."""

from typing import Any

import numpy as np

from priory._graph.array import Expression, as_expression, holds_expression


class _AlsoTensor:
    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(Expression, name):
            raise AttributeError(name)
        if name in ("set", "inc") and "taken_from" in vars(self):
            whole, key = self.taken_from
            return getattr(as_expression(whole)[key], name)
        return getattr(as_expression(np.asarray(self)), name)


class _Number(np.float64, _AlsoTensor):  # type: ignore[misc]
    """The order of the bases matters: NumPy reads the dtype from the first."""

    def __repr__(self) -> str:
        return repr(np.float64(self))


class PlainArray(_AlsoTensor, np.ndarray):
    """It can be assigned to, as an array, and has `eval` and the rest, as an expression."""

    def __getitem__(self, key: Any) -> Any:
        if holds_expression(key):
            return as_expression(np.asarray(self))[key]
        part = _wrapped(np.asarray(self)[key])
        if isinstance(part, _AlsoTensor):
            vars(part)["taken_from"] = (np.asarray(self), key)
        return part

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return _wrapped(np.asarray(array)[()] if return_scalar else array)

    def __repr__(self) -> str:
        return repr(np.asarray(self))


def _wrapped(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.view(PlainArray)
    return _Number(value) if isinstance(value, np.float64) else value
