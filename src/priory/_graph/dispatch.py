"""What NumPy's functions and ufuncs do when they are given an expression."""

import inspect
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from priory._graph.array import Expression, Operand, Rule, apply, as_expression
from priory._graph.errors import UnsupportedError, refuse
from priory._graph.numpy_rules import (
    aggregates,
    arithmetic,
    matrices,
    searching,
    shapes,
    subscripts,
    transcendental,
)
from priory._graph.numpy_rules.einsum import einsum
from priory._graph.ops import linalg

_NAMES = {
    arithmetic: "astype clip isclose isneginf isposinf nan_to_num round where",
    shapes: "append arange atleast_1d atleast_2d broadcast_to column_stack concatenate expand_dims "
    "flip full full_like hstack matrix_transpose moveaxis ones ones_like ravel repeat reshape roll "
    "squeeze stack swapaxes tile transpose vstack zeros zeros_like atleast_3d pad",
    searching: "compress flatnonzero interp searchsorted",
    subscripts: "take take_along_axis",
    aggregates: "all any argmax argmin average count_nonzero cumprod cumsum diff max mean min prod "
    "ptp std sum var",
    matrices: "diag diagonal dot inner kron outer tensordot trace tril triu vdot",
}
RULES: dict[Callable[..., Any], Rule] = {
    **{
        getattr(np, name): getattr(module, name)
        for module, names in _NAMES.items()
        for name in names.split()
    },
    np.amax: aggregates.max,
    np.amin: aggregates.min,
    np.around: arithmetic.round,
    np.copy: arithmetic.identity,
    np.real: arithmetic.identity,
    np.linalg.cholesky: matrices.cholesky,
    np.linalg.det: matrices.det,
    np.linalg.inv: linalg.inverse,
    np.linalg.matrix_power: matrices.matrix_power,
    np.linalg.norm: matrices.norm,
    np.linalg.solve: linalg.solve,
}
_UFUNC_METHODS: dict[tuple[str, str], Rule] = {
    ("add", "reduce"): aggregates.sum,
    ("multiply", "reduce"): aggregates.prod,
    ("maximum", "reduce"): aggregates.max,
    ("minimum", "reduce"): aggregates.min,
    ("logical_and", "reduce"): aggregates.all,
    ("logical_or", "reduce"): aggregates.any,
    ("logaddexp", "reduce"): aggregates.logsumexp,
    ("add", "accumulate"): aggregates.cumsum,
    ("multiply", "accumulate"): aggregates.cumprod,
}


class SignedLogDeterminant(NamedTuple):
    sign: Expression
    logabsdet: Expression


def _slogdet(a: Operand) -> SignedLogDeterminant:
    return SignedLogDeterminant(
        apply(matrices.determinant_sign, a), apply(matrices.log_abs_determinant, a)
    )


def _einsum(subscripts: str, *operands: Operand, optimize: Any = False) -> Expression:
    if not isinstance(subscripts, str):
        raise UnsupportedError("einsum with lists of axes in place of a string")
    return apply(einsum, subscripts, operands)


def _broadcast_arrays(*arrays: Operand) -> tuple[Expression, ...]:
    return tuple(apply(shapes.broadcast_with, x, arrays) for x in arrays)


def _size(a: Expression, axis: int | None = None) -> int:
    return a.size if axis is None else a.shape[axis]


# Those that return something other than one array, or take any number of them.
_OTHERS: dict[Callable[..., Any], Callable[..., Any]] = {
    np.linalg.slogdet: _slogdet,
    np.einsum: _einsum,
    np.broadcast_arrays: _broadcast_arrays,
    np.nonzero: lambda a: a.nonzero(),
    np.sort: lambda a, axis=-1, kind=None, *, stable=None: a.sort(axis),
    np.argsort: lambda a, axis=-1, kind=None, *, stable=None: a.argsort(axis),
    np.shape: lambda a: a.shape,
    np.ndim: lambda a: a.ndim,
    np.size: _size,
}


@cache
def _later_parameters(function: Callable[..., Any]) -> list[str] | None:
    """NumPy's reductions have `dtype` and `out` after the axis, where ours have `keepdims`."""
    if RULES[function].__module__ != aggregates.__name__:
        return None
    return list(inspect.signature(function).parameters)[2:]


def call_function(
    function: Callable[..., Any], arguments: Sequence[Any], options: dict[str, Any]
) -> Any:
    if function in _OTHERS:
        return _OTHERS[function](*arguments, **options)
    if function not in RULES:
        raise UnsupportedError(f"the function {function.__name__}, on a model's variable,")
    if function is np.where and len(arguments) == 1:
        return arguments[0].nonzero()
    if len(arguments) > 2 and (names := _later_parameters(function)):
        options = dict(zip(names, arguments[2:], strict=False)) | options
        arguments = arguments[:2]
    return apply(RULES[function], *arguments, **options)


def call_ufunc(
    ufunc: np.ufunc, method: str, inputs: Sequence[Any], options: dict[str, Any]
) -> Expression:
    name = ufunc.__name__
    if "out" in options:
        raise TypeError("an array cannot hold a model's variable; write a = a + b, not a += b")
    if (name, method) in _UFUNC_METHODS:
        return apply(_UFUNC_METHODS[name, method], *inputs, **{"axis": 0} | options)
    if method not in ("__call__", "outer"):
        raise UnsupportedError(f"numpy.{name}.{method}")
    rule = matrices.matmul if name == "matmul" else transcendental.UFUNCS.get(name)
    if rule is None:
        raise UnsupportedError(f"the function {name}, on a model's variable,")
    refuse(name, options)
    if method == "outer":
        a, b = map(as_expression, inputs)
        inputs = a[(..., *[None] * b.ndim)], b
    return apply(rule, *inputs)
