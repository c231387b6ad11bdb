"""The methods of an expression that only call a rule, with NumPy's arguments and PyTensor's."""

from collections.abc import Callable
from functools import cached_property
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
from numpy.typing import DTypeLike

from priory._graph.errors import UnsupportedError
from priory._graph.node import Node
from priory._graph.numpy_rules import (
    aggregates,
    arithmetic,
    matrices,
    searching,
    shapes,
    subscripts,
)
from priory._graph.numpy_rules.shapes import Axes
from priory._graph.record import Record

if TYPE_CHECKING:
    from priory._graph.array import Expression, Operand
    from priory._graph.inputs import TensorType


def _method(rule: Callable[..., Node]) -> Callable[..., "Expression"]:
    def method(self: "Methods", /, *arguments: Any, **options: Any) -> "Expression":
        return self._record(rule, *arguments, **options)

    return method


def _ufuncs(names: str) -> list[Callable[..., "Expression"]]:
    return [_method(arithmetic.UFUNCS[name]) for name in names.split()]


def _total(rule: Callable[..., Node]) -> Callable[..., "Expression"]:
    def method(
        self: "Methods",
        axis: Axes | None = None,
        dtype: DTypeLike | bool | None = None,
        keepdims: bool = False,
        acc_dtype: DTypeLike | None = None,
        **options: Any,
    ) -> "Expression":
        if isinstance(dtype, bool | int):  # `keepdims` may come straight after the axis
            dtype, keepdims = None, bool(dtype)
        typed = self if dtype is None else self._record(arithmetic.astype, dtype)
        return typed._record(rule, axis, keepdims, **options)

    return method


def _spread(rule: Callable[..., Node]) -> Callable[..., "Expression"]:
    def method(
        self: "Methods",
        axis: Axes | None = None,
        ddof: float = 0,
        keepdims: bool = False,
        corrected: bool = False,
        **options: Any,
    ) -> "Expression":
        return self._record(rule, axis, ddof=ddof, keepdims=keepdims, **options)

    return method


class Methods(Record):
    """The base of `Expression`."""

    if TYPE_CHECKING:

        @property
        def ndim(self) -> int: ...

    def _record(self, rule: Callable[..., Node], /, *operands: Any, **options: Any) -> "Expression":
        """Record the rule, with this array as its first argument."""
        raise NotImplementedError

    ravel, squeeze = _method(shapes.ravel), _method(shapes.squeeze)
    swapaxes = _method(shapes.swapaxes)
    repeat, clip = _method(shapes.repeat), _method(arithmetic.clip)
    zeros_like, ones_like = _method(shapes.zeros_like), _method(shapes.ones_like)
    sum, prod, mean = map(_total, (aggregates.sum, aggregates.prod, aggregates.mean))
    var, std, ptp = _spread(aggregates.var), _spread(aggregates.std), _method(aggregates.ptp)
    max, argmax = map(_method, (aggregates.max, aggregates.argmax))
    min, argmin = map(_method, (aggregates.min, aggregates.argmin))
    all, any = map(_method, (aggregates.all, aggregates.any))
    cumsum, cumprod = map(_method, (aggregates.cumsum, aggregates.cumprod))
    diagonal, trace, norm = map(_method, (matrices.diagonal, matrices.trace, matrices.norm))
    searchsorted, choose = _method(searching.searchsorted), _method(searching.choose)
    exp, exp2, expm1, sqrt = _ufuncs("exp exp2 expm1 sqrt")
    log, log1p, log2, log10 = _ufuncs("log log1p log2 log10")
    sin, cos, tan, arcsin, arccos, arctan = _ufuncs("sin cos tan arcsin arccos arctan")
    sinh, cosh, tanh, arcsinh, arccosh, arctanh = _ufuncs("sinh cosh tanh arcsinh arccosh arctanh")
    floor, ceil, trunc, deg2rad, rad2deg = _ufuncs("floor ceil trunc deg2rad rad2deg")
    conj = conjugate = _method(arithmetic.identity)
    __floor__, __ceil__, __trunc__ = floor, ceil, trunc

    def copy(self, name: str | None = None) -> "Expression":
        copy = self._record(arithmetic.identity)
        copy.name = name
        return copy

    def flatten(self, ndim: int | str | None = 1, order: str = "C") -> "Expression":
        """Join the last axes, so that `ndim` are left."""
        if isinstance(ndim, str) or ndim is None or ndim == 1:
            return self._record(shapes.ravel, ndim if isinstance(ndim, str) else order)
        return self._record(shapes.flatten_to, ndim)

    def dimshuffle(self, *pattern: Any) -> "Expression":
        """Reorder the axes, with a new one for each "x". Those left out must have length 1."""
        is_listed = len(pattern) == 1 and isinstance(pattern[0], list | tuple | np.ndarray)
        return self._record(shapes.dimshuffle, tuple(pattern[0]) if is_listed else pattern)

    def round(
        self, decimals: int | str | None = 0, out: None = None, *, mode: str | None = None
    ) -> "Expression":
        """Round to `decimals`, or to a whole number by one of PyTensor's modes."""
        if isinstance(decimals, str) or mode is not None:
            return self._record(arithmetic.round_by, mode or decimals)
        return self._record(arithmetic.round, decimals or 0)

    def take(
        self, indices: "Operand", axis: int | None = None, mode: str = "raise"
    ) -> "Expression":
        return self._record(subscripts.take, indices, axis, mode=mode)

    def compress(self, a: "Operand", axis: int | None = None) -> "Expression":
        """Return the entries of `a` where this is true. In NumPy the two change places."""
        return self._record(searching.compress, a, axis)

    def fill(self, value: "Operand") -> "Expression":
        return self._record(_filled, value)

    def nonzero(self, return_matrix: bool = False) -> Any:
        """Return the positions of data that are not zero: a vector for each axis."""
        rows = self._record(searching.nonzero)
        return rows if return_matrix else tuple(rows[axis] for axis in range(self.ndim))

    def nonzero_values(self) -> "Expression":
        return self.ravel().compress(self.ravel())

    def sort(self, axis: int | None = -1, kind: Any = None, order: None = None) -> "Expression":
        """Return a sorted copy."""
        from priory._graph.special import sort

        return sort(self.ravel(), 0) if axis is None else sort(self.copy(), axis)

    def argsort(self, axis: int | None = -1, kind: Any = None, order: None = None) -> "Expression":
        from priory._graph.special import argsort

        return argsort(self.ravel(), 0) if axis is None else argsort(self.copy(), axis)

    def dprint(self, **options: Any) -> Any:
        from priory._graph.describe import debugprint

        return debugprint(self, **options)

    @property
    def real(self) -> "Expression":
        return self.copy()

    @property
    def type(self) -> "TensorType":
        """The dtype and the lengths, with None for one that an input has yet to give."""
        from priory._graph.inputs import type_of

        return type_of(self)

    @property
    def broadcastable(self) -> tuple[bool, ...]:
        return self.type.broadcastable

    @cached_property
    def tag(self) -> SimpleNamespace:
        """Holds whatever a user puts there."""
        return SimpleNamespace()

    @property
    def owner(self) -> NoReturn:
        raise UnsupportedError("walking PyTensor's graph by .owner", "see it with .dprint()")


def _filled(a: Node, value: Node) -> Node:
    return shapes.broadcast_with(value, [a])
