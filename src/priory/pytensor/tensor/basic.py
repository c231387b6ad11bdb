"""Making arrays, joining them, and moving their entries."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from priory._graph.array import Expression, Operand, apply, as_expression, holds_expression
from priory._graph.docstrings import described, numpydoc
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
    """Return numbers, or nested lists of numbers and expressions, as one expression.

    Parameters
    ----------
    x : tensor_like
        Numbers are copied, and an expression is passed on.
    name : str, optional
        A name for the result, if `x` is plain numbers.
    ndim : int, optional
        The number of axes, reached by adding or dropping first axes of length 1.
    dtype : dtype, optional
        What to convert to, unless `x` is an expression already.

    Returns
    -------
    TensorVariable

    Examples
    --------
    >>> import priory.pytensor.tensor as pt
    >>> pt.as_tensor([1, pt.exp(0)]).eval()
    array([1., 1.])
    """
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
    """Return a copy of numbers as an expression.

    Parameters
    ----------
    x : tensor_like
    name : str, optional
        A name for the result.
    ndim : int, optional
        The number of axes, reached by adding or dropping first axes of length 1.
    dtype : dtype, optional
        Widened to bool, int64 or float64; by default, that of the numbers is.

    Returns
    -------
    TensorConstant

    Examples
    --------
    >>> import priory.pytensor.tensor as pt
    >>> pt.constant([1, 2], dtype="float32").eval()
    array([1., 2.])
    """
    made = as_tensor_variable(x, name, ndim, dtype)
    return made if dtype is None or made.dtype == arithmetic.as_dtype(dtype) else made.astype(dtype)


def cast(x: Operand, dtype: DTypeLike) -> Expression:
    """Convert the entries. A float becomes an integer by rounding towards zero.

    Parameters
    ----------
    x : tensor_like
    dtype : dtype
        Widened to bool, int64 or float64.

    Returns
    -------
    TensorVariable
        Of the same shape.

    Examples
    --------
    >>> import priory.pytensor.tensor as pt
    >>> pt.cast([-1.7, 2.7], "int32").eval()
    array([-1,  2])
    """
    return as_expression(x).astype(dtype)


def get_scalar_constant_value(v: Operand, **options: Any) -> Any:
    """Return the number that a scalar of constants holds.

    Parameters
    ----------
    v : tensor_like
        It must have one entry, and use no input, shared data or random variable; or else
        ``ValueError`` is raised.
    **options
        Accepted and ignored.

    Returns
    -------
    ndarray, shape ()
    """
    x = as_expression(v)
    if x.follows_data or any(r.is_random for r in walk_records([x])) or x.node.size != 1:
        raise ValueError(f"{x!r} is not a constant scalar")
    return x.eval().reshape(())


get_underlying_scalar_constant_value = get_scalar_constant_value
identity = tensor_copy = unary(
    arithmetic.identity, "Return a new expression that equals `x`.", module=__name__
)


def get_vector_length(v: Operand) -> int:
    """Return the length of a vector, as it is today.

    Parameters
    ----------
    v : tensor_like, shape (n,)
        If its length is not yet known, ``ValueError`` is raised.

    Returns
    -------
    int
    """
    shape = as_expression(v).type.shape
    if len(shape) != 1 or shape[0] is None:
        raise ValueError(f"{v!r} is no vector of a known length; its shape is {shape}")
    return shape[0]


# New arrays


@recorded
def zeros(shape: Lengths, dtype: DTypeLike | None = None) -> Node:
    """Return an array of zeros. It is also `empty`, since a tensor cannot be filled in later.

    Parameters
    ----------
    shape : int or sequence of int
        The lengths. They may come from data, and cannot be random.
    dtype : dtype, optional
        Widened to bool, int64 or float64; by default, float64.

    Returns
    -------
    TensorVariable

    Examples
    --------
    >>> import priory.pytensor.tensor as pt
    >>> pt.zeros(3).eval()
    array([0., 0., 0.])
    """
    return shapes.zeros(shape, dtype or float)


@recorded
def ones(shape: Lengths, dtype: DTypeLike | None = None) -> Node:
    """Return an array of ones.

    Parameters
    ----------
    shape : int or sequence of int
        The lengths. They may come from data, and cannot be random.
    dtype : dtype, optional
        Widened to bool, int64 or float64; by default, float64.

    Returns
    -------
    TensorVariable

    Examples
    --------
    >>> import priory.pytensor.tensor as pt
    >>> pt.ones((1, 2)).eval()
    array([[1., 1.]])
    """
    return shapes.ones(shape, dtype or float)


@recorded
def full(shape: Lengths, fill_value: Node, dtype: DTypeLike | None = None) -> Node:
    """Return an array that has one value throughout.

    Parameters
    ----------
    shape : int or sequence of int
        The lengths. They may come from data, and cannot be random.
    fill_value : tensor_like
        It broadcasts to `shape`, and may be random.
    dtype : dtype, optional
        By default, that of `fill_value`.

    Returns
    -------
    TensorVariable
    """
    return shapes.full(shape, fill_value, dtype)


@recorded
def zeros_like(model: Node, dtype: DTypeLike | None = None, opt: bool = False) -> Node:
    """Return zeros in the shape of another array.

    Parameters
    ----------
    model : tensor_like
    dtype : dtype, optional
        By default, that of `model`.
    opt : bool, default False
        Accepted and ignored.

    Returns
    -------
    TensorVariable
        Of the same shape.
    """
    return shapes.zeros_like(model, dtype)


@recorded
def ones_like(model: Node, dtype: DTypeLike | None = None, opt: bool = False) -> Node:
    """Return ones in the shape of another array.

    Parameters
    ----------
    model : tensor_like
    dtype : dtype, optional
        By default, that of `model`.
    opt : bool, default False
        Accepted and ignored.

    Returns
    -------
    TensorVariable
        Of the same shape.
    """
    return shapes.ones_like(model, dtype)


@recorded
def full_like(a: Node, fill_value: Node, dtype: DTypeLike | None = None) -> Node:
    """Return one value throughout the shape of another array.

    Parameters
    ----------
    a : tensor_like
    fill_value : tensor_like
        It broadcasts to the shape of `a`, and may be random.
    dtype : dtype, optional
        By default, that of `a`.

    Returns
    -------
    TensorVariable
        Of the shape of `a`.
    """
    return shapes.full_like(a, fill_value, dtype)


empty = zeros


def empty_like(prototype: Operand, dtype: DTypeLike | None = None) -> Expression:
    """Return zeros in the shape of another array, since a tensor cannot be filled in later.

    Parameters
    ----------
    prototype : tensor_like
    dtype : dtype, optional
        By default, that of `prototype`.

    Returns
    -------
    TensorVariable
        Of the same shape.
    """
    return zeros_like(prototype, dtype)


def alloc(value: Operand, *shape: int) -> Expression:
    """Return `value`, broadcast to the lengths that follow it.

    Parameters
    ----------
    value : tensor_like
    *shape : int

    Returns
    -------
    TensorVariable
        Of the dtype of `value`.
    """
    return full(shape, value)


def fill(model: Operand, value: Operand) -> Expression:
    """Return `value`, broadcast with `model`.

    Parameters
    ----------
    model : tensor_like
        Only its shape is used.
    value : tensor_like

    Returns
    -------
    TensorVariable
        Of the dtype of `value`, and the shape to which the two broadcast.
    """
    return as_expression(model).fill(value)


second = fill


@recorded
def arange(
    start: float, stop: float | None = None, step: float = 1, dtype: DTypeLike | None = None
) -> Node:
    """Return evenly spaced numbers, up to a bound that is left out.

    The arguments must be numbers or data, since they fix the length.

    Parameters
    ----------
    start : float
        The first number. With no `stop`, it is the bound, and the numbers start at 0.
    stop : float, optional
        The bound.
    step : float, default 1
        The gap between neighbours. It may be negative, and not 0.
    dtype : dtype, optional
        By default, int64 if all the arguments are integers, and otherwise float64.

    Returns
    -------
    TensorVariable, shape (n,)

    Examples
    --------
    >>> import priory.pytensor.tensor as pt
    >>> pt.arange(1, 8, 3).eval()
    array([1, 4, 7])
    """
    steps = shapes.arange(start, stop, step)
    return steps if dtype is None else arithmetic.astype(steps, dtype)


@recorded
def eye(n: int, m: int | None = None, k: int = 0, dtype: DTypeLike | None = None) -> Node:
    """Return a matrix with ones on a diagonal, and zeros elsewhere.

    Parameters
    ----------
    n : int
        The number of rows.
    m : int, optional
        The number of columns; by default, `n`.
    k : int, default 0
        How far the diagonal lies above the main one; below, if negative.
    dtype : dtype, optional
        Widened to bool, int64 or float64; by default, float64.

    Returns
    -------
    TensorVariable, shape (n, m)

    Examples
    --------
    >>> import priory.pytensor.tensor as pt
    >>> pt.eye(2).eval()
    array([[1., 0.],
           [0., 1.]])
    """
    checked_size((n, n if m is None else m))
    return constant_node(np.eye(n, m, k, arithmetic.as_dtype(dtype or FLOAT)))


@recorded
def identity_like(x: Node, dtype: DTypeLike | None = None) -> Node:
    """Return the identity with a matrix's shape.

    Parameters
    ----------
    x : tensor_like, shape (n, m)
    dtype : dtype, optional
        By default, that of `x`.

    Returns
    -------
    TensorVariable, shape (n, m)
    """
    return eye.rule(*x.shape[:2], 0, x.dtype if dtype is None else dtype)


@recorded
def tri(N: int, M: int | None = None, k: int = 0, dtype: DTypeLike | None = None) -> Node:
    """Return a matrix with ones on and below a diagonal, and zeros above it.

    Parameters
    ----------
    N : int
        The number of rows.
    M : int, optional
        The number of columns; by default, `N`.
    k : int, default 0
        How far the diagonal lies above the main one; below, if negative.
    dtype : dtype, optional
        Widened to bool, int64 or float64; by default, float64.

    Returns
    -------
    TensorVariable, shape (N, M)
    """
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
    """Join arrays end to end, along an axis that they have.

    Parameters
    ----------
    tensor_list : sequence of tensor_like
        Their other lengths must be equal.
    axis : int or None, default 0
        With None, each is flattened first.

    Returns
    -------
    TensorVariable
        Of the widest of their dtypes.

    Examples
    --------
    >>> import priory.pytensor.tensor as pt
    >>> pt.concatenate([[0], pt.ones(2)]).eval()
    array([0., 1., 1.])
    """
    return shapes.concatenate(tensor_list, axis)


def join(axis: int, *tensors_list: Operand) -> Expression:
    """`concatenate`, with the axis first.

    Parameters
    ----------
    axis : int
        The axis along which they are put end to end.
    *tensors_list : tensor_like
        Their other lengths must be equal.

    Returns
    -------
    TensorVariable
    """
    return concatenate(tensors_list, axis)


def stack(tensors: Sequence[Operand], axis: int = 0) -> Expression:
    """Join arrays of one shape along a new axis.

    Parameters
    ----------
    tensors : sequence of tensor_like
    axis : int, default 0
        Where the new axis comes in the result.

    Returns
    -------
    TensorVariable
        With one more axis, whose length is the number of arrays.

    Examples
    --------
    >>> import priory.pytensor.tensor as pt
    >>> pt.stack([pt.zeros(2), pt.ones(2)], axis=1).eval()
    array([[0., 1.],
           [0., 1.]])
    """
    return apply(shapes.stack, tensors, axis)


def stacklists(arg: Operand) -> Expression:
    """Stack nested lists of arrays of one shape.

    Parameters
    ----------
    arg : nested lists of tensor_like

    Returns
    -------
    TensorVariable
        With a first axis for each level of the lists.
    """
    return as_expression(arg)


def horizontal_stack(*args: Operand) -> Expression:
    """Put matrices side by side.

    Parameters
    ----------
    *args : tensor_like
        They must have as many rows.

    Returns
    -------
    TensorVariable
    """
    return concatenate(args, 1)


def vertical_stack(*args: Operand) -> Expression:
    """Put matrices one above another.

    Parameters
    ----------
    *args : tensor_like
        They must have as many columns.

    Returns
    -------
    TensorVariable
    """
    return concatenate(args, 0)


def _piece(x: Node, sizes: Sequence[int], which: int, axis: int) -> Node:
    if sum(sizes) != x.shape[axis] or min(sizes) < 0:
        raise ValueError(f"the sizes {list(sizes)} do not split a length of {x.shape[axis]}")
    start = sum(sizes[:which])
    return movement.along(x, axis, slice(start, start + sizes[which]))


def split(
    x: Operand, splits_size: Any, n_splits: int | None = None, axis: int = 0
) -> list[Expression]:
    """Cut an axis into pieces of the given sizes.

    Parameters
    ----------
    x : tensor_like
    splits_size : sequence of int
        The length of each piece. They must add up to that of the axis.
    n_splits : int, optional
        The number of pieces. It is needed only if `splits_size` has no known length.
    axis : int, default 0
        The axis to cut.

    Returns
    -------
    list of TensorVariable

    Examples
    --------
    >>> import priory.pytensor.tensor as pt
    >>> [part.eval() for part in pt.split(pt.arange(3), [1, 2])]
    [array([0]), array([1, 2])]
    """
    count = get_vector_length(splits_size) if n_splits is None else n_splits
    return [apply(_piece, x, splits_size, which, axis) for which in range(count)]


# Other shapes and orders


def flatten(x: Operand, ndim: int = 1) -> Expression:
    """Join the last axes, so that `ndim` are left.

    Parameters
    ----------
    x : tensor_like
    ndim : int, default 1
        The number of axes of the result.

    Returns
    -------
    TensorVariable
    """
    return as_expression(x).flatten(ndim)


def is_flat(var: Operand, ndim: int = 1) -> bool:
    """Return whether an array has `ndim` axes.

    Parameters
    ----------
    var : tensor_like
    ndim : int, default 1

    Returns
    -------
    bool
    """
    return as_expression(var).ndim == ndim


@recorded
def transpose(x: Node, axes: Axes | None = None) -> Node:
    """Put the axes in another order.

    Parameters
    ----------
    x : tensor_like
    axes : sequence of int, optional
        The old axis that each new one is. By default they are reversed.

    Returns
    -------
    TensorVariable
    """
    return shapes.transpose(x, axes)


@recorded
def matrix_transpose(x: Node) -> Node:
    """Swap the last two axes, which transposes each matrix of a batch.

    Parameters
    ----------
    x : tensor_like, shape (..., m, n)

    Returns
    -------
    TensorVariable, shape (..., n, m)
    """
    return shapes.matrix_transpose(x)


@recorded
def swapaxes(y: Node, axis1: int, axis2: int) -> Node:
    """Let two axes change places.

    Parameters
    ----------
    y : tensor_like
    axis1, axis2 : int

    Returns
    -------
    TensorVariable
    """
    return shapes.swapaxes(y, axis1, axis2)


@recorded
def moveaxis(a: Node, source: Axes, destination: Axes) -> Node:
    """Move some axes, while the others keep their order.

    Parameters
    ----------
    a : tensor_like
    source : int or tuple of int
        Where they are.
    destination : int or tuple of int
        Where each is in the result.

    Returns
    -------
    TensorVariable
    """
    return shapes.moveaxis(a, source, destination)


@recorded
def expand_dims(a: Node, axis: Axes) -> Node:
    """Add axes of length 1.

    Parameters
    ----------
    a : tensor_like
    axis : int or tuple of int
        Where they are in the result.

    Returns
    -------
    TensorVariable
    """
    return shapes.expand_dims(a, axis)


@recorded
def atleast_Nd(arry: Node, *, n: int = 1, left: bool = True) -> Node:
    """Add axes of length 1, until there are at least `n`.

    Parameters
    ----------
    arry : tensor_like
    n : int, default 1
        The fewest axes that the result may have.
    left : bool, default True
        Whether the new axes come first, or last.

    Returns
    -------
    TensorVariable
    """
    added = (1,) * (n - arry.ndim)
    return movement.reshape(arry, added + arry.shape if left else arry.shape + added)


def _at_least(n: int) -> Callable[..., Expression]:
    parameters = [
        "arry : tensor_like",
        f"n : int, default {n}\nThe fewest axes that the result may have.",
        "left : bool, default True\nWhether the new axes come first, or last.",
    ]
    summary = f"Add axes of length 1, until ``ndim`` is at least {n}."
    doc = numpydoc(summary, parameters, "TensorVariable")
    return described(partial(atleast_Nd, n=n), f"atleast_{n}d", __name__, doc)


atleast_1d, atleast_2d, atleast_3d = map(_at_least, (1, 2, 3))


@recorded
def tile(A: Node, reps: Lengths) -> Node:
    """Lay copies of a whole array end to end.

    Parameters
    ----------
    A : tensor_like
    reps : int or sequence of int
        How many copies go along each of the last axes. More counts than axes add axes in front.

    Returns
    -------
    TensorVariable
        Each length is that of `A`, times its count.

    Examples
    --------
    >>> import priory.pytensor.tensor as pt
    >>> pt.tile([1, 2], 2).eval()
    array([1, 2, 1, 2])
    """
    return shapes.tile(A, reps)


@recorded
def roll(x: Node, shift: Node, axis: int | None = None) -> Node:
    """Move the entries along an axis. Those that pass its end come back at its start.

    Parameters
    ----------
    x : tensor_like
    shift : tensor_like of int
        How many places, backwards if negative. It may be random.
    axis : int, optional
        By default, the entries move through the flattened array.

    Returns
    -------
    TensorVariable
        Of the shape of `x`.

    Examples
    --------
    >>> import priory.pytensor.tensor as pt
    >>> pt.roll([1, 2, 3], 1).eval()
    array([3, 1, 2])
    """
    if shift.is_constant:
        return shapes.roll(x, shift.value.tolist(), axis)
    length = x.size if axis is None else x.shape[axis]
    rolled = subscripts.take(x, shapes.arange(length) - shift, axis, mode="wrap")
    return movement.reshape(rolled, x.shape)


# Choosing entries


def where(
    cond: Operand, ift: Operand | None = None, iff: Operand | None = None, **kwargs: Any
) -> Any:
    """Choose entry by entry, as `switch` does; or find where a condition holds.

    Parameters
    ----------
    cond : tensor_like
        If it is given alone, it must be data.
    ift, iff : tensor_like, optional
        The values where it is true, and where it is false. Give both or neither.
    **kwargs
        Only ``name``, a name for the result.

    Returns
    -------
    TensorVariable, or tuple of them
        The chosen values, of the shape to which all three broadcast. With `cond` alone, a vector of
        positions for each axis.

    Examples
    --------
    >>> import priory.pytensor.tensor as pt
    >>> pt.where([True, False], 1.0, [5.0, 6.0]).eval()
    array([1., 6.])
    """
    if ift is None and iff is None:
        return nonzero(cond)
    if ift is None or iff is None:
        raise ValueError("where takes both of ift and iff, or neither")
    name = kwargs.pop("name", None)
    return named(apply(arithmetic.where, cond, ift, iff, **kwargs), name)


@recorded
def choose(a: Node, choices: Node, mode: str = "raise") -> Node:
    """Let each integer pick the array from which its entry is taken.

    Parameters
    ----------
    a : tensor_like of int
        Positions among the choices. They may be random.
    choices : tensor_like
        The arrays, along a first axis.
    mode : {"raise", "wrap", "clip"}, default "raise"
        What is done with a position that is out of range.

    Returns
    -------
    TensorVariable
        Of the shape to which `a` and one choice broadcast.
    """
    return searching.choose(a, choices, mode)


@recorded
def take_along_axis(arr: Node, indices: Node, axis: int | None = 0) -> Node:
    """Take entries along an axis, at positions that differ from row to row.

    Parameters
    ----------
    arr : tensor_like
    indices : tensor_like of int
        With as many axes as `arr`. Its other axes broadcast with those of `arr`.
    axis : int or None, default 0
        With None, `arr` is flattened first.

    Returns
    -------
    TensorVariable
        As long along `axis` as `indices` is.

    Examples
    --------
    >>> import priory.pytensor.tensor as pt
    >>> pt.take_along_axis([[1, 2], [3, 4]], [[1], [0]], axis=1).eval()
    array([[2],
           [3]])
    """
    return subscripts.take_along_axis(arr, indices, axis)


def nonzero(a: Operand, return_matrix: bool = False) -> Any:
    """Return the positions of the entries that are not zero.

    Parameters
    ----------
    a : tensor_like
        It must be data, with at least one axis.
    return_matrix : bool, default False
        Whether to stack the vectors as the rows of one matrix.

    Returns
    -------
    tuple of TensorVariable, or TensorVariable
        A vector of integers for each axis.
    """
    return as_expression(a).nonzero(return_matrix)


@recorded
def flatnonzero(a: Node) -> Node:
    """Return the positions, in the flattened array, of the entries that are not zero.

    Parameters
    ----------
    a : tensor_like
        It must be data.

    Returns
    -------
    TensorVariable, shape (count,)
    """
    return searching.flatnonzero(a)


def nonzero_values(a: Operand) -> Expression:
    """Return the entries that are not zero.

    Parameters
    ----------
    a : tensor_like
        It must be data.

    Returns
    -------
    TensorVariable, shape (count,)
    """
    return as_expression(a).nonzero_values()


def inverse_permutation(perm: Operand) -> Expression:
    """Return the permutation that undoes each one along the last axis.

    Parameters
    ----------
    perm : tensor_like of int, shape (..., n)
        Each row has the numbers from 0 to n - 1. That is not checked.

    Returns
    -------
    TensorVariable, shape (..., n)
    """
    return as_expression(perm).argsort()


# Diagonals and triangles


@recorded
def diag(v: Node, k: int = 0) -> Node:
    """Put a vector on the diagonal of a matrix of zeros, or return a matrix's diagonal.

    Parameters
    ----------
    v : tensor_like
        A vector or a matrix.
    k : int, default 0
        How far the diagonal lies above the main one; below, if negative.

    Returns
    -------
    TensorVariable
        A square matrix from a vector, and a vector from a matrix.

    Examples
    --------
    >>> import priory.pytensor.tensor as pt
    >>> pt.diag([1, 2]).eval()
    array([[1, 0],
           [0, 2]])
    """
    return matrices.diag(v, k)


@recorded
def diagonal(a: Node, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Node:
    """Return a diagonal of the matrices that two axes make.

    Parameters
    ----------
    a : tensor_like
    offset : int, default 0
        How far the diagonal lies above the main one; below, if negative.
    axis1 : int, default 0
        The axis of the rows.
    axis2 : int, default 1
        The axis of the columns.

    Returns
    -------
    TensorVariable
        The other axes, and then one along the diagonal.
    """
    return matrices.diagonal(a, offset, axis1, axis2)


def extract_diag(x: Operand) -> Expression:
    """Return a matrix's main diagonal.

    Parameters
    ----------
    x : tensor_like, shape (m, n)

    Returns
    -------
    TensorVariable, shape (min(m, n),)
    """
    return diagonal(x)


@recorded
def trace(a: Node, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Node:
    """Add up a diagonal of the matrices that two axes make.

    Parameters
    ----------
    a : tensor_like
    offset : int, default 0
        How far the diagonal lies above the main one; below, if negative.
    axis1 : int, default 0
        The axis of the rows.
    axis2 : int, default 1
        The axis of the columns.

    Returns
    -------
    TensorVariable
        Without those two axes.
    """
    return matrices.trace(a, offset, axis1, axis2)


@recorded
def tril(m: Node, k: int = 0) -> Node:
    """Return matrices with zeros above a diagonal.

    Parameters
    ----------
    m : tensor_like, shape (..., rows, columns)
    k : int, default 0
        How far the diagonal lies above the main one; below, if negative.

    Returns
    -------
    TensorVariable
        Of the same shape.
    """
    return matrices.tril(m, k)


@recorded
def triu(m: Node, k: int = 0) -> Node:
    """Return matrices with zeros below a diagonal.

    Parameters
    ----------
    m : tensor_like, shape (..., rows, columns)
    k : int, default 0
        How far the diagonal lies above the main one; below, if negative.

    Returns
    -------
    TensorVariable
        Of the same shape.
    """
    return matrices.triu(m, k)


def tril_indices(n: int, k: int = 0, m: int | None = None) -> tuple[Expression, ...]:
    """Return the positions on and below a diagonal of a matrix, row by row.

    Parameters
    ----------
    n : int
        The number of rows.
    k : int, default 0
        How far the diagonal lies above the main one; below, if negative.
    m : int, optional
        The number of columns; by default, `n`.

    Returns
    -------
    rows, columns : TensorVariable, shape (count,)
    """
    return tuple(tri(n, m, k, bool).nonzero())


def triu_indices(n: int, k: int = 0, m: int | None = None) -> tuple[Expression, ...]:
    """Return the positions on and above a diagonal of a matrix, row by row.

    Parameters
    ----------
    n : int
        The number of rows.
    k : int, default 0
        How far the diagonal lies above the main one; below, if negative.
    m : int, optional
        The number of columns; by default, `n`.

    Returns
    -------
    rows, columns : TensorVariable, shape (count,)
    """
    return tuple((~tri(n, m, k - 1, bool)).nonzero())


def tril_indices_from(a: Operand, k: int = 0) -> tuple[Expression, ...]:
    """Return `tril_indices` for the shape of a matrix.

    Parameters
    ----------
    a : tensor_like, shape (n, m)
    k : int, default 0
        How far the diagonal lies above the main one; below, if negative.

    Returns
    -------
    rows, columns : TensorVariable, shape (count,)
    """
    rows, columns = as_expression(a).shape
    return tril_indices(rows, k, columns)


def triu_indices_from(a: Operand, k: int = 0) -> tuple[Expression, ...]:
    """Return `triu_indices` for the shape of a matrix.

    Parameters
    ----------
    a : tensor_like, shape (n, m)
    k : int, default 0
        How far the diagonal lies above the main one; below, if negative.

    Returns
    -------
    rows, columns : TensorVariable, shape (count,)
    """
    rows, columns = as_expression(a).shape
    return triu_indices(rows, k, columns)


__getattr__ = missing_from(__name__)
