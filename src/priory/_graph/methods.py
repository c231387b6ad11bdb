"""The methods of an expression that only call a rule, with NumPy's arguments and PyTensor's."""

from collections.abc import Callable
from functools import cached_property
from inspect import Parameter
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
from numpy.typing import DTypeLike

from priory._graph.docstrings import COMMON, described, name_of, numpydoc, signature_of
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

_SAME_SHAPE = "TensorVariable\nOf the same shape."
_REDUCED = "TensorVariable\nWithout the reduced axes, unless they are kept."
_OPTIONS = "**options\nRefused unless they are None, as NumPy's ``out=None`` is."
_ONE_AXIS = "int, optional\nBy default, the flattened array is used."
_DIAGONAL = {
    "offset": "int, default 0\nHow far above the main diagonal it lies; below, if negative.",
    "axis1": "int, default 0\nThe axis of the rows.",
    "axis2": "int, default 1\nThe axis of the columns.",
}


def _method(
    rule: Callable[..., Node],
    summary: str,
    returns: str = _SAME_SHAPE,
    name: str = "",
    **meanings: str,
) -> Callable[..., "Expression"]:
    """Return the method that calls a rule. `meanings` document the parameters that are its own."""

    def method(self: "Methods", /, *arguments: Any, **options: Any) -> "Expression":
        return self._record(rule, *arguments, **options)

    signature = signature_of(rule)
    _, *others = signature.parameters.values()
    signature = signature.replace(
        parameters=[Parameter("self", Parameter.POSITIONAL_ONLY), *others]
    )
    entries = [
        f"{each.name} : {meanings[each.name]}" if each.name in meanings else COMMON[each.name]
        for each in others
    ]
    doc = numpydoc(summary, entries, returns)
    return described(method, f"Methods.{name or name_of(rule)}", __name__, doc, signature)


def _ufunc(name: str, summary: str) -> Callable[..., "Expression"]:
    return _method(arithmetic.UFUNCS[name], summary, name=name)


def _total(rule: Callable[..., Node], summary: str) -> Callable[..., "Expression"]:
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

    entries = [
        COMMON["axis"],
        "dtype : dtype, optional\nWhat the entries are converted to first. A bool is `keepdims`.",
        COMMON["keepdims"],
        "acc_dtype : dtype, optional\nAccepted and ignored.",
        _OPTIONS,
    ]
    doc = numpydoc(summary, entries, _REDUCED)
    return described(method, f"Methods.{name_of(rule)}", __name__, doc)


def _spread(rule: Callable[..., Node], summary: str) -> Callable[..., "Expression"]:
    def method(
        self: "Methods",
        axis: Axes | None = None,
        ddof: float = 0,
        keepdims: bool = False,
        corrected: bool = False,
        **options: Any,
    ) -> "Expression":
        return self._record(rule, axis, ddof=ddof, keepdims=keepdims, **options)

    entries = [
        COMMON["axis"],
        "ddof : float, default 0\nWhat to take from the number of entries, before dividing.",
        COMMON["keepdims"],
        "corrected : bool, default False\nAccepted and ignored.",
        _OPTIONS,
    ]
    doc = numpydoc(summary, entries, _REDUCED)
    return described(method, f"Methods.{name_of(rule)}", __name__, doc)


class Methods(Record):
    """The base of `Expression`."""

    if TYPE_CHECKING:

        @property
        def ndim(self) -> int: ...

    def _record(self, rule: Callable[..., Node], /, *operands: Any, **options: Any) -> "Expression":
        """Record the rule, with this array as its first argument."""
        raise NotImplementedError

    # Shapes

    ravel = _method(
        shapes.ravel,
        "Return all the entries in one vector.",
        "TensorVariable, shape (size,)",
        order='{"C", "F"}, default "C"\nWhether the last index changes fastest, or the first.',
    )
    squeeze = _method(
        shapes.squeeze,
        "Drop axes of length 1.",
        "TensorVariable",
        axis="int or tuple of int, optional\nThose to drop; by default, all that have length 1.",
    )
    swapaxes = _method(
        shapes.swapaxes, "Let two axes change places.", "TensorVariable", axis1="int", axis2="int"
    )
    repeat = _method(
        shapes.repeat,
        "Follow each entry along an axis with copies of itself.",
        "TensorVariable",
        repeats="int or array_like of int\nHow often every entry appears, or each one. It is data.",
        axis=_ONE_AXIS,
    )
    zeros_like = _method(shapes.zeros_like, "Return zeros, by default of the same dtype.")
    ones_like = _method(shapes.ones_like, "Return ones, by default of the same dtype.")

    # Reductions, and what runs along an axis

    sum = _total(aggregates.sum, "Add up the entries. Booleans count as 0 and 1.")
    prod = _total(aggregates.prod, "Multiply the entries together.")
    mean = _total(aggregates.mean, "Return the mean of the entries, as floats.")
    var = _spread(aggregates.var, "Return the variance of the entries.")
    std = _spread(aggregates.std, "Return the standard deviation of the entries.")
    ptp = _method(aggregates.ptp, "Return the largest entry less the smallest.", _REDUCED)
    max = _method(aggregates.max, "Return the largest entry. Ties share the derivative.", _REDUCED)
    min = _method(aggregates.min, "Return the smallest entry. Ties share the derivative.", _REDUCED)
    argmax = _method(
        aggregates.argmax, "Return where the largest entry first is.", _REDUCED, axis=_ONE_AXIS
    )
    argmin = _method(
        aggregates.argmin, "Return where the smallest entry first is.", _REDUCED, axis=_ONE_AXIS
    )
    all = _method(aggregates.all, "Return whether no entry is zero or false.", _REDUCED)
    any = _method(aggregates.any, "Return whether some entry is not zero or false.", _REDUCED)
    cumsum = _method(
        aggregates.cumsum,
        "Return the sum of each entry and those before it.",
        "TensorVariable\nOf the same shape; or a vector, with no `axis`.",
        axis=_ONE_AXIS,
    )
    cumprod = _method(
        aggregates.cumprod,
        "Return the product of each entry and those before it.",
        "TensorVariable\nOf the same shape; or a vector, with no `axis`.",
        axis=_ONE_AXIS,
    )

    # Matrices and positions

    diagonal = _method(
        matrices.diagonal,
        "Return a diagonal of the matrices that two axes make.",
        "TensorVariable\nThe other axes, and then one along the diagonal.",
        **_DIAGONAL,
    )
    trace = _method(
        matrices.trace,
        "Add up a diagonal of the matrices that two axes make.",
        "TensorVariable\nWithout those two axes.",
        **_DIAGONAL,
    )
    norm = _method(
        matrices.norm,
        "Return the norm of vectors along one axis, or of matrices along two.",
        _REDUCED,
        ord='float, "fro" or "nuc", optional\nAs in ``pt.linalg.norm``; by default, Euclidean.',
    )
    searchsorted = _method(
        searching.searchsorted,
        "Return how many entries of this rising vector come before each of `v`.",
        "TensorVariable\nIntegers, of the shape of `v`.",
        v="tensor_like",
        side='{"left", "right"}, default "left"\nWith "right", equal entries count as before.',
        sorter="tensor_like of int, optional\nThe positions that put an unsorted vector in order.",
    )
    choose = _method(
        searching.choose,
        "Let each of these integers pick the array from which its entry is taken.",
        "TensorVariable\nOf the shape to which this and one choice broadcast.",
        choices="tensor_like\nThe arrays, along a first axis.",
        mode='{"raise", "wrap", "clip"}, default "raise"\nWhat is done with one out of range.',
    )

    # Entry by entry

    clip = _method(
        arithmetic.clip,
        "Bring each entry within bounds.",
        "TensorVariable\nOf the shape to which this and the bounds broadcast.",
        a_min="tensor_like, optional\nThe lower bound; by default there is none.",
        a_max="tensor_like, optional\nThe upper bound, which prevails if the two cross.",
        min="tensor_like, optional\nAnother name for `a_min`.",
        max="tensor_like, optional\nAnother name for `a_max`.",
    )
    exp = _ufunc("exp", "Return the exponential of each entry.")
    exp2 = _ufunc("exp2", "Return 2 to the power of each entry.")
    expm1 = _ufunc("expm1", "Return ``exp(x) - 1``, with all of its digits near 0.")
    sqrt = _ufunc("sqrt", "Return the square root of each entry.")
    log = _ufunc("log", "Return the natural log of each entry.")
    log1p = _ufunc("log1p", "Return ``log(1 + x)``, with all of its digits near 0.")
    log2 = _ufunc("log2", "Return the log of each entry, to base 2.")
    log10 = _ufunc("log10", "Return the log of each entry, to base 10.")
    sin = _ufunc("sin", "Return the sine of angles in radians.")
    cos = _ufunc("cos", "Return the cosine of angles in radians.")
    tan = _ufunc("tan", "Return the tangent of angles in radians.")
    arcsin = _ufunc("arcsin", "Return the angles, from -pi/2 to pi/2, that have these sines.")
    arccos = _ufunc("arccos", "Return the angles, from 0 to pi, that have these cosines.")
    arctan = _ufunc("arctan", "Return the angles, from -pi/2 to pi/2, that have these tangents.")
    sinh = _ufunc("sinh", "Return the hyperbolic sine of each entry.")
    cosh = _ufunc("cosh", "Return the hyperbolic cosine of each entry.")
    tanh = _ufunc("tanh", "Return the hyperbolic tangent of each entry.")
    arcsinh = _ufunc("arcsinh", "Return the inverse of `sinh`.")
    arccosh = _ufunc("arccosh", "Return the inverse of `cosh`, which is NaN below 1.")
    arctanh = _ufunc("arctanh", "Return the inverse of `tanh`, which is NaN beyond -1 and 1.")
    floor = _ufunc("floor", "Round down. The dtype stays.")
    ceil = _ufunc("ceil", "Round up. The dtype stays.")
    trunc = _ufunc("trunc", "Round towards zero. The dtype stays.")
    deg2rad = _ufunc("deg2rad", "Convert angles from degrees to radians.")
    rad2deg = _ufunc("rad2deg", "Convert angles from radians to degrees.")
    conj = conjugate = _ufunc("conjugate", "Return the same entries, since every tensor is real.")
    __floor__, __ceil__, __trunc__ = floor, ceil, trunc

    def copy(self, name: str | None = None) -> "Expression":
        """Return a new expression with the same value.

        Parameters
        ----------
        name : str, optional
            The name of the copy.

        Returns
        -------
        TensorVariable
            Of the same shape.
        """
        copy = self._record(arithmetic.identity)
        copy.name = name
        return copy

    def flatten(self, ndim: int | str | None = 1, order: str = "C") -> "Expression":
        """Join the last axes, so that `ndim` are left.

        Parameters
        ----------
        ndim : int or str, default 1
            The number of axes of the result. A string is taken as `order`, as NumPy has it.
        order : {"C", "F"}, default "C"
            Whether the last index changes fastest, or the first. It is read only for a vector.

        Returns
        -------
        TensorVariable
        """
        if isinstance(ndim, str) or ndim is None or ndim == 1:
            return self._record(shapes.ravel, ndim if isinstance(ndim, str) else order)
        return self._record(shapes.flatten_to, ndim)

    def dimshuffle(self, *pattern: Any) -> "Expression":
        """Reorder the axes, and add or drop some of length 1.

        Parameters
        ----------
        *pattern : int or "x"
            For each new axis, the old one that it is, or "x" for one of length 1; one by one or in
            a list. The axes that are left out must have length 1.

        Returns
        -------
        TensorVariable

        Examples
        --------
        >>> import priory.pytensor.tensor as pt
        >>> pt.zeros((2, 3)).dimshuffle(1, "x", 0).shape
        (3, 1, 2)
        """
        is_listed = len(pattern) == 1 and isinstance(pattern[0], list | tuple | np.ndarray)
        return self._record(shapes.dimshuffle, tuple(pattern[0]) if is_listed else pattern)

    def round(
        self, decimals: int | str | None = 0, out: None = None, *, mode: str | None = None
    ) -> "Expression":
        """Round to `decimals`, or to a whole number by one of PyTensor's modes.

        Parameters
        ----------
        decimals : int or str, default 0
            The digits to keep after the point; before it, if negative. A string is taken as `mode`.
        out : None
            Accepted and ignored.
        mode : {"half_to_even", "half_away_from_zero"}, optional
            Where a half goes; by default, to the even number. With a mode, `decimals` is not read.

        Returns
        -------
        TensorVariable
            Of the same shape.
        """
        if isinstance(decimals, str) or mode is not None:
            return self._record(arithmetic.round_by, mode or decimals)
        return self._record(arithmetic.round, decimals or 0)

    def take(
        self, indices: "Operand", axis: int | None = None, mode: str = "raise"
    ) -> "Expression":
        """Return the entries at some positions along an axis.

        Parameters
        ----------
        indices : tensor_like of int
            They may be random.
        axis : int, optional
            By default, the flattened array is used.
        mode : {"raise", "wrap", "clip"}, default "raise"
            What is done with a position that is out of range. Only data can raise at once.

        Returns
        -------
        TensorVariable
            With the axes of `indices` in the place of `axis`.
        """
        return self._record(subscripts.take, indices, axis, mode=mode)

    def compress(self, a: "Operand", axis: int | None = None) -> "Expression":
        """Return the entries of `a` where this vector of data is true. In NumPy the two swap.

        Parameters
        ----------
        a : tensor_like
        axis : int, optional
            The axis of `a` along which to choose. By default, `a` is flattened.

        Returns
        -------
        TensorVariable
            As long along that axis as there are true entries.
        """
        return self._record(searching.compress, a, axis)

    def fill(self, value: "Operand") -> "Expression":
        """Return `value`, broadcast with this array, which stays as it is.

        Parameters
        ----------
        value : tensor_like

        Returns
        -------
        TensorVariable
            Of the dtype of `value`, and the shape to which the two broadcast.
        """
        return self._record(_filled, value)

    def nonzero(self, return_matrix: bool = False) -> Any:
        """Return the positions of the entries that are not zero. They must be data.

        Parameters
        ----------
        return_matrix : bool, default False
            Whether to stack the vectors as the rows of one matrix.

        Returns
        -------
        tuple of TensorVariable, or TensorVariable
            A vector of integers for each axis.
        """
        rows = self._record(searching.nonzero)
        return rows if return_matrix else tuple(rows[axis] for axis in range(self.ndim))

    def nonzero_values(self) -> "Expression":
        """Return the entries that are not zero. They must be data.

        Returns
        -------
        TensorVariable, shape (count,)
        """
        return self.ravel().compress(self.ravel())

    def sort(self, axis: int | None = -1, kind: Any = None, order: None = None) -> "Expression":
        """Return a copy in rising order. Unlike NumPy's method, it changes nothing in place.

        Parameters
        ----------
        axis : int or None, default -1
            With None, the flattened array is sorted.
        kind, order : optional
            Accepted and ignored.

        Returns
        -------
        TensorVariable
            Of the same shape; or a vector, with ``axis=None``.
        """
        from priory._graph.special import sort

        return sort(self.ravel(), 0) if axis is None else sort(self.copy(), axis)

    def argsort(self, axis: int | None = -1, kind: Any = None, order: None = None) -> "Expression":
        """Return the positions that put the entries in rising order. Ties keep theirs.

        Parameters
        ----------
        axis : int or None, default -1
            With None, the flattened array is sorted.
        kind, order : optional
            Accepted and ignored.

        Returns
        -------
        TensorVariable
            Integers of the same shape; or a vector, with ``axis=None``.
        """
        from priory._graph.special import argsort

        return argsort(self.ravel(), 0) if axis is None else argsort(self.copy(), axis)

    def dprint(self, **options: Any) -> Any:
        """Print how the expression was computed, as a tree.

        Parameters
        ----------
        **options
            Those of ``pytensor.dprint``.

        Returns
        -------
        str or None
            The text, with ``file="str"``.
        """
        from priory._graph.describe import debugprint

        return debugprint(self, **options)

    @property
    def real(self) -> "Expression":
        """The same entries, since every tensor is real."""
        return self.copy()

    @property
    def type(self) -> "TensorType":
        """The dtype and the lengths, with None for one that an input has yet to give."""
        from priory._graph.inputs import type_of

        return type_of(self)

    @property
    def broadcastable(self) -> tuple[bool, ...]:
        """For each axis, whether its length is known to be 1."""
        return self.type.broadcastable

    @cached_property
    def tag(self) -> SimpleNamespace:
        """Holds whatever a user puts there."""
        return SimpleNamespace()

    @property
    def owner(self) -> NoReturn:
        """Not supported, since there are no ``Apply`` nodes; `dprint` shows the graph."""
        raise UnsupportedError("walking PyTensor's graph by .owner", "see it with .dprint()")


def _filled(a: Node, value: Node) -> Node:
    return shapes.broadcast_with(value, [a])
