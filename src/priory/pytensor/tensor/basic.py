"""Making arrays, joining them, and moving their entries."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from priory._graph.array import Expression, Operand, apply, as_expression, holds_expression
from priory._graph.node import FLOAT, Node, checked_size
from priory._graph.node import constant as constant_node
from priory._graph.numpy_rules import arithmetic, matrices, searching, shapes, subscripts
from priory._graph.numpy_rules.shapes import Axes, Lengths
from priory._graph.ops import movement
from priory._graph.record import walk_records
from priory.pytensor._recording import missing_from, named, recorded, unary
from priory.pytensor.graph.basic import Constant

__all__ = [
    "alloc", "arange", "as_tensor", "as_tensor_variable", "atleast_1d", "atleast_2d", "atleast_3d",
    "atleast_Nd", "cast", "choose", "concatenate", "constant", "diag", "diagonal", "empty",
    "empty_like", "expand_dims", "extract_diag", "eye", "fill", "flatnonzero", "flatten", "full",
    "full_like", "get_scalar_constant_value", "get_underlying_scalar_constant_value",
    "get_vector_length", "horizontal_stack", "identity", "identity_like", "inverse_permutation",
    "is_flat", "join", "matrix_transpose", "mgrid", "moveaxis", "nonzero", "nonzero_values",
    "ogrid", "ones", "ones_like", "roll", "second", "split", "stack", "stacklists", "swapaxes",
    "take_along_axis", "tensor_copy", "tile", "trace", "transpose", "tri", "tril", "tril_indices",
    "tril_indices_from", "triu", "triu_indices", "triu_indices_from", "vertical_stack", "where",
    "zeros", "zeros_like",
]  # fmt: skip

# From numbers


def _with_ndim(x: Node, ndim: int) -> Node:
    spare = max(0, x.ndim - ndim)
    if any(n != 1 for n in x.shape[:spare]):
        raise ValueError(f"an array of shape {x.shape} cannot have ndim={ndim}")
    return movement.reshape(x, (1,) * (ndim - x.ndim) + x.shape[spare:])


def as_tensor_variable(
    x: Operand, name: str | None = None, ndim: int | None = None, dtype: DTypeLike | None = None
) -> Expression:
    """Return numbers, or nested lists of numbers and expressions, as one expression."""
    result = as_expression(x)
    if dtype is not None and not isinstance(x, Expression):
        result = result.astype(dtype)
    if ndim is not None and ndim != result.ndim:
        result = apply(_with_ndim, result, ndim)
    if holds_expression(x) or result.follows_data or not result.node.is_constant:
        return result
    made = Constant(arithmetic.identity, (result,))
    made.name = name
    return made


as_tensor = as_tensor_variable


def constant(
    x: Operand, name: str | None = None, ndim: int | None = None, dtype: DTypeLike | None = None
) -> Expression:
    """Return a copy of numbers as an expression."""
    made = as_tensor_variable(x, name, ndim, dtype)
    return made if dtype is None or made.dtype == arithmetic.as_dtype(dtype) else made.astype(dtype)


def cast(x: Operand, dtype: DTypeLike) -> Expression:
    """Convert to bool, int64 or float64, whichever holds `dtype`."""
    return as_expression(x).astype(dtype)


def get_scalar_constant_value(v: Operand, **options: Any) -> Any:
    """Return the number that a scalar of constants holds."""
    x = as_expression(v)
    if x.follows_data or any(r.is_random for r in walk_records([x])) or x.node.size != 1:
        raise ValueError(f"{x!r} is not a constant scalar")
    return x.eval().reshape(())


get_underlying_scalar_constant_value = get_scalar_constant_value
identity = tensor_copy = unary(arithmetic.identity)


def get_vector_length(v: Operand) -> int:
    """Return the length of a vector, as an int."""
    shape = as_expression(v).type.shape
    if len(shape) != 1 or shape[0] is None:
        raise ValueError(f"{v!r} is no vector of a known length; its shape is {shape}")
    return shape[0]


# New arrays


@recorded
def zeros(shape: Lengths, dtype: DTypeLike | None = None) -> Node:
    """As `numpy.zeros`."""
    return shapes.zeros(shape, dtype or float)


@recorded
def ones(shape: Lengths, dtype: DTypeLike | None = None) -> Node:
    """As `numpy.ones`."""
    return shapes.ones(shape, dtype or float)


@recorded
def full(shape: Lengths, fill_value: Node, dtype: DTypeLike | None = None) -> Node:
    """As `numpy.full`."""
    return shapes.full(shape, fill_value, dtype)


@recorded
def zeros_like(model: Node, dtype: DTypeLike | None = None, opt: bool = False) -> Node:
    """As `numpy.zeros_like`."""
    return shapes.zeros_like(model, dtype)


@recorded
def ones_like(model: Node, dtype: DTypeLike | None = None, opt: bool = False) -> Node:
    """As `numpy.ones_like`."""
    return shapes.ones_like(model, dtype)


@recorded
def full_like(a: Node, fill_value: Node, dtype: DTypeLike | None = None) -> Node:
    """As `numpy.full_like`."""
    return shapes.full_like(a, fill_value, dtype)


empty = zeros


def empty_like(prototype: Operand, dtype: DTypeLike | None = None) -> Expression:
    """As `zeros_like`."""
    return zeros_like(prototype, dtype)


def alloc(value: Operand, *shape: int) -> Expression:
    """Return `value`, broadcast to the lengths that follow it."""
    return full(shape, value)


def fill(model: Operand, value: Operand) -> Expression:
    """Return `value`, broadcast with `model`."""
    return as_expression(model).fill(value)


second = fill


@recorded
def arange(
    start: float, stop: float | None = None, step: float = 1, dtype: DTypeLike | None = None
) -> Node:
    """As `numpy.arange`. The arguments must be numbers or data."""
    steps = shapes.arange(start, stop, step)
    return steps if dtype is None else arithmetic.astype(steps, dtype)


@recorded
def eye(n: int, m: int | None = None, k: int = 0, dtype: DTypeLike | None = None) -> Node:
    """As `numpy.eye`."""
    checked_size((n, n if m is None else m))
    return constant_node(np.eye(n, m, k, arithmetic.as_dtype(dtype or FLOAT)))


@recorded
def identity_like(x: Node, dtype: DTypeLike | None = None) -> Node:
    """Return the identity with a matrix's shape."""
    return eye.rule(*x.shape[:2], 0, x.dtype if dtype is None else dtype)


@recorded
def tri(N: int, M: int | None = None, k: int = 0, dtype: DTypeLike | None = None) -> Node:
    """As `numpy.tri`."""
    checked_size((N, N if M is None else M))
    return constant_node(np.tri(N, M, k, arithmetic.as_dtype(dtype or FLOAT)))


class _Grid:
    """Indexed by slices, it gives their coordinates as `numpy.mgrid` or `numpy.ogrid` does."""

    def __init__(self, is_sparse: bool) -> None:
        self.is_sparse = is_sparse

    def __getitem__(self, key: slice | tuple[slice, ...]) -> Any:
        if isinstance(key, slice):
            return arange(key.start or 0, key.stop, 1 if key.step is None else key.step)
        grids = [
            self[part].dimshuffle([0 if axis == own else "x" for axis in range(len(key))])
            for own, part in enumerate(key)
        ]
        return grids if self.is_sparse else [apply(shapes.broadcast_with, x, grids) for x in grids]


mgrid, ogrid = _Grid(is_sparse=False), _Grid(is_sparse=True)

# Joining and splitting


@recorded
def concatenate(tensor_list: Sequence[Node], axis: int | None = 0) -> Node:
    """As `numpy.concatenate`."""
    return shapes.concatenate(tensor_list, axis)


def join(axis: int, *tensors_list: Operand) -> Expression:
    """`concatenate`, with the axis first."""
    return concatenate(tensors_list, axis)


def stack(tensors: Sequence[Operand], axis: int = 0) -> Expression:
    """As `numpy.stack`."""
    return apply(shapes.stack, tensors, axis)


def stacklists(arg: Operand) -> Expression:
    """Stack nested lists."""
    return as_expression(arg)


def horizontal_stack(*args: Operand) -> Expression:
    """Put matrices side by side."""
    return concatenate(args, 1)


def vertical_stack(*args: Operand) -> Expression:
    """Put matrices one above another."""
    return concatenate(args, 0)


def _piece(x: Node, sizes: Sequence[int], which: int, axis: int) -> Node:
    if sum(sizes) != x.shape[axis] or min(sizes) < 0:
        raise ValueError(f"the sizes {list(sizes)} do not split a length of {x.shape[axis]}")
    start = sum(sizes[:which])
    return movement.along(x, axis, slice(start, start + sizes[which]))


def split(
    x: Operand, splits_size: Any, n_splits: int | None = None, axis: int = 0
) -> list[Expression]:
    """Cut an axis into pieces of the given sizes."""
    count = get_vector_length(splits_size) if n_splits is None else n_splits
    return [apply(_piece, x, splits_size, which, axis) for which in range(count)]


# Other shapes and orders


def flatten(x: Operand, ndim: int = 1) -> Expression:
    """Join the last axes, so that `ndim` are left."""
    return as_expression(x).flatten(ndim)


def is_flat(var: Operand, ndim: int = 1) -> bool:
    """Whether it has `ndim` axes."""
    return as_expression(var).ndim == ndim


@recorded
def transpose(x: Node, axes: Axes | None = None) -> Node:
    """As `numpy.transpose`."""
    return shapes.transpose(x, axes)


@recorded
def matrix_transpose(x: Node) -> Node:
    """Swap the last two axes."""
    return shapes.matrix_transpose(x)


@recorded
def swapaxes(y: Node, axis1: int, axis2: int) -> Node:
    """As `numpy.swapaxes`."""
    return shapes.swapaxes(y, axis1, axis2)


@recorded
def moveaxis(a: Node, source: Axes, destination: Axes) -> Node:
    """As `numpy.moveaxis`."""
    return shapes.moveaxis(a, source, destination)


@recorded
def expand_dims(a: Node, axis: Axes) -> Node:
    """As `numpy.expand_dims`."""
    return shapes.expand_dims(a, axis)


@recorded
def atleast_Nd(arry: Node, *, n: int = 1, left: bool = True) -> Node:
    """Add axes of length 1, on the left or the right, until there are `n`."""
    added = (1,) * (n - arry.ndim)
    return movement.reshape(arry, added + arry.shape if left else arry.shape + added)


atleast_1d, atleast_2d, atleast_3d = (partial(atleast_Nd, n=n) for n in (1, 2, 3))


@recorded
def tile(A: Node, reps: Lengths) -> Node:
    """As `numpy.tile`."""
    return shapes.tile(A, reps)


@recorded
def roll(x: Node, shift: Node, axis: int | None = None) -> Node:
    """As `numpy.roll`. The shift may be random."""
    if shift.is_constant:
        return shapes.roll(x, shift.value.tolist(), axis)
    length = x.size if axis is None else x.shape[axis]
    rolled = subscripts.take(x, shapes.arange(length) - shift, axis, mode="wrap")
    return movement.reshape(rolled, x.shape)


# Choosing entries


def where(
    cond: Operand, ift: Operand | None = None, iff: Operand | None = None, **kwargs: Any
) -> Any:
    """As `numpy.where`. With a condition alone, that must be data."""
    if ift is None and iff is None:
        return nonzero(cond)
    if ift is None or iff is None:
        raise ValueError("where takes both of ift and iff, or neither")
    name = kwargs.pop("name", None)
    return named(apply(arithmetic.where, cond, ift, iff, **kwargs), name)


@recorded
def choose(a: Node, choices: Node, mode: str = "raise") -> Node:
    """As `numpy.choose`."""
    return searching.choose(a, choices, mode)


@recorded
def take_along_axis(arr: Node, indices: Node, axis: int | None = 0) -> Node:
    """As `numpy.take_along_axis`, but along the first axis by default."""
    return subscripts.take_along_axis(arr, indices, axis)


def nonzero(a: Operand, return_matrix: bool = False) -> Any:
    """As `numpy.nonzero`, of data."""
    return as_expression(a).nonzero(return_matrix)


@recorded
def flatnonzero(a: Node) -> Node:
    """As `numpy.flatnonzero`, of data."""
    return searching.flatnonzero(a)


def nonzero_values(a: Operand) -> Expression:
    """Return the entries of data that are not zero."""
    return as_expression(a).nonzero_values()


def inverse_permutation(perm: Operand) -> Expression:
    """Return the permutation that undoes each one along the last axis."""
    return as_expression(perm).argsort()


# Diagonals and triangles


@recorded
def diag(v: Node, k: int = 0) -> Node:
    """As `numpy.diag`."""
    return matrices.diag(v, k)


@recorded
def diagonal(a: Node, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Node:
    """As `numpy.diagonal`."""
    return matrices.diagonal(a, offset, axis1, axis2)


def extract_diag(x: Operand) -> Expression:
    """Return a matrix's diagonal."""
    return diagonal(x)


@recorded
def trace(a: Node, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Node:
    """As `numpy.trace`."""
    return matrices.trace(a, offset, axis1, axis2)


@recorded
def tril(m: Node, k: int = 0) -> Node:
    """As `numpy.tril`."""
    return matrices.tril(m, k)


@recorded
def triu(m: Node, k: int = 0) -> Node:
    """As `numpy.triu`."""
    return matrices.triu(m, k)


def tril_indices(n: int, k: int = 0, m: int | None = None) -> tuple[Expression, ...]:
    """As `numpy.tril_indices`."""
    return tuple(tri(n, m, k, bool).nonzero())


def triu_indices(n: int, k: int = 0, m: int | None = None) -> tuple[Expression, ...]:
    """As `numpy.triu_indices`."""
    return tuple((~tri(n, m, k - 1, bool)).nonzero())


def tril_indices_from(a: Operand, k: int = 0) -> tuple[Expression, ...]:
    """As `numpy.tril_indices_from`."""
    rows, columns = as_expression(a).shape
    return tril_indices(rows, k, columns)


def triu_indices_from(a: Operand, k: int = 0) -> tuple[Expression, ...]:
    """As `numpy.triu_indices_from`."""
    rows, columns = as_expression(a).shape
    return triu_indices(rows, k, columns)


__getattr__ = missing_from(__name__)
