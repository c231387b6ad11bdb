"""Derivatives of expressions, as expressions."""

import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from priory._graph.array import Expression, Operand, apply, as_expression
from priory._graph.gradient import pull_back
from priory._graph.node import FLOAT, Node, constant, placeholder, replace, variable
from priory._graph.numpy_rules import shapes
from priory._graph.ops import elementwise as el
from priory._graph.ops.movement import broadcast, reshape
from priory._graph.record import Record, walk_records
from priory._graph.rewrite import simplify
from priory._graph.substitute import Substitution
from priory._graph.vectorize import vectorize
from priory.pytensor._recording import NO_CUSTOM_OPS, missing_from, recorded, refused
from priory.pytensor.graph.op import Unsupported

Tensors = Expression | Sequence[Expression]


class DisconnectedInputError(ValueError):
    """A derivative was asked for by something that the expression does not use."""


class DisconnectedType(Unsupported):
    """Not supported, since only custom operations need it."""


def _like(x: Node, key: bytes) -> Node:
    return variable(key, x.shape, x.dtype)


def _listed(tensors: Any) -> list[Expression]:
    listed = list(tensors) if isinstance(tensors, list | tuple) else [tensors]
    for x in listed:
        if not isinstance(x, Expression):
            raise TypeError(f"a derivative is of a tensor and by a tensor, not {type(x).__name__}")
    return listed


def _as_given(wrt: Any, results: list[Expression]) -> Any:
    return type(wrt)(results) if isinstance(wrt, list | tuple) else results[0]


def _isolated(
    outputs: Sequence[Expression], wrt: Expression, held: Any, if_unused: str
) -> tuple[list[Expression], Expression]:
    """Return the outputs in terms of a new variable, and that variable, which stands for `wrt`."""
    order = walk_records(outputs, stop=lambda x: x is wrt or x.is_random)
    if wrt not in order and if_unused != "ignore":
        message = f"the expression does not use {wrt!r}, so its derivative by that is zero"
        if if_unused != "warn":
            raise DisconnectedInputError(f"{message}; pass disconnected_inputs='ignore' for that")
        warnings.warn(message, stacklevel=3)
    stand_in = apply(_like, wrt, os.urandom(16))
    kept: dict[Record, Record] = {x: x for x in (*order, *held) if x.is_random}
    kept |= {x: x for x in held}
    return Substitution(kept | {wrt: stand_in})(list(outputs)), stand_in


def _pulled(outputs: Sequence[Node], seeds: Sequence[Node], stand_in: Node) -> Node:
    if stand_in.dtype != FLOAT or not stand_in.size:
        return shapes.zeros(stand_in.shape)
    pairs = [
        (y, broadcast(el.cast(seed, FLOAT), y.shape))
        for y, seed in zip(simplify(outputs), seeds, strict=True)
    ]
    return pull_back(pairs, [stand_in])[0]


def _gradient(outputs: Sequence[Node], seeds: Sequence[Node], stand_in: Node, x: Node) -> Node:
    return replace([_pulled(outputs, seeds, stand_in)], {stand_in: x})[0]


def _jacobian(y: Node, stand_in: Node, x: Node) -> Node:
    seed = placeholder(y.shape)
    units = constant(np.eye(y.size).reshape(y.size, *y.shape))
    (rows,) = vectorize([_pulled([y], [seed], stand_in)], {seed: units}, y.size)
    return reshape(replace([rows], {stand_in: x})[0], y.shape + x.shape)


def _pushed(y: Node, direction: Node, stand_in: Node, x: Node) -> Node:
    """The pull-back is linear in its seed, so pulling that back in turn goes forward."""
    seed = placeholder(y.shape)
    pushed = _pulled([_pulled([y], [seed], stand_in)], [direction], seed)
    return replace([pushed], {stand_in: x, seed: shapes.zeros(y.shape)})[0]


def grad(
    cost: Expression | None,
    wrt: Tensors,
    consider_constant: Sequence[Expression] | None = None,
    disconnected_inputs: str = "raise",
    add_names: bool = True,
    known_grads: Mapping[Expression, Operand] | None = None,
    return_disconnected: str = "zero",
    null_gradients: str = "raise",
) -> Any:
    """Return the derivative of a scalar by `wrt`, or by each of a list, in reverse mode.

    Parameters
    ----------
    cost : TensorVariable or None
        The scalar. It may be None if there are `known_grads`.
    wrt : TensorVariable or list of them
        Inputs, variables or any step on the way. Other random variables are held fixed.
    consider_constant : list of TensorVariable, optional
        No derivative passes through these.
    disconnected_inputs : {"raise", "warn", "ignore"}, default "raise"
        What to do if one of `wrt` is not used. Unless it raises, that derivative is zero.
    add_names : bool, default True
        Accepted and ignored.
    known_grads : dict, optional
        The derivatives by some expressions, to carry further back.
    return_disconnected : str, default "zero"
        With anything but "zero", the derivative by what is not used is None.
    null_gradients : str, default "raise"
        Accepted and ignored.

    Returns
    -------
    TensorVariable or list of them
        Each of the shape of its `wrt`. The derivative by integers is zero.

    Examples
    --------
    >>> from priory import pytensor
    >>> import priory.pytensor.tensor as pt
    >>> x = pt.vector("x")
    >>> pytensor.grad((x**2).sum(), x).eval({x: [1, 2, 3]})
    array([2., 4., 6.])
    """
    seeds: dict[Expression, Operand] = dict(known_grads or {})
    if cost is not None:
        if _listed(cost)[0].ndim:
            raise TypeError("the cost of grad must be a scalar; sum it, or use jacobian")
        seeds[cost] = 1.0
    results: list[Any] = []
    for x in _listed(wrt):
        outputs, stand_in = _isolated(list(seeds), x, consider_constant or (), disconnected_inputs)
        if return_disconnected.lower() != "zero" and stand_in not in walk_records(outputs):
            results.append(None)
        else:
            results.append(apply(_gradient, outputs, list(seeds.values()), stand_in, x))
    return _as_given(wrt, results)


def jacobian(
    expression: Expression,
    wrt: Tensors,
    consider_constant: Sequence[Expression] | None = None,
    disconnected_inputs: str = "raise",
    vectorize: bool = False,
) -> Any:
    """Return the derivative of each entry of an expression by `wrt`, or by each of a list.

    Parameters
    ----------
    expression : TensorVariable
    wrt : TensorVariable or list of them
        Inputs, variables or any step on the way. Other random variables are held fixed.
    consider_constant : list of TensorVariable, optional
        No derivative passes through these.
    disconnected_inputs : {"raise", "warn", "ignore"}, default "raise"
        What to do if one of `wrt` is not used. Unless it raises, that derivative is zero.
    vectorize : bool, default False
        Accepted and ignored, since all rows are always found at once.

    Returns
    -------
    TensorVariable or list of them
        Each of shape ``expression.shape + wrt.shape``.

    Examples
    --------
    >>> import priory.pytensor.tensor as pt
    >>> x = pt.vector("x")
    >>> pt.jacobian(x**2, x).eval({x: [1, 2]})
    array([[2., 0.],
           [0., 4.]])
    """
    results = []
    for x in _listed(wrt):
        (y,), stand_in = _isolated(
            _listed(expression), x, consider_constant or (), disconnected_inputs
        )
        results.append(apply(_jacobian, y, stand_in, x))
    return _as_given(wrt, results)


def hessian(
    cost: Expression,
    wrt: Tensors,
    consider_constant: Sequence[Expression] | None = None,
    disconnected_inputs: str = "raise",
) -> Any:
    """Return the second derivatives of a scalar by `wrt`, or by each of a list.

    Parameters
    ----------
    cost : TensorVariable
        The scalar.
    wrt : TensorVariable or list of them
        Inputs, variables or any step on the way. Other random variables are held fixed.
    consider_constant : list of TensorVariable, optional
        No derivative passes through these.
    disconnected_inputs : {"raise", "warn", "ignore"}, default "raise"
        What to do if one of `wrt` is not used. Unless it raises, that derivative is zero.

    Returns
    -------
    TensorVariable or list of them
        Each of shape ``wrt.shape + wrt.shape``. There are no blocks between the items of a list.

    Examples
    --------
    >>> import priory.pytensor.tensor as pt
    >>> x = pt.vector("x")
    >>> pt.hessian(x.prod(), x).eval({x: [1, 2]})
    array([[0., 1.],
           [1., 0.]])
    """
    slopes = [(grad(cost, x, consider_constant, disconnected_inputs), x) for x in _listed(wrt)]
    return _as_given(wrt, [jacobian(g, x, consider_constant, "ignore") for g, x in slopes])


def pullback(
    f: Tensors,
    wrt: Tensors,
    cotangents: Any,
    consider_constant: Sequence[Expression] | None = None,
    disconnected_inputs: str = "raise",
) -> Any:
    """Return the product of `cotangents` and the Jacobian of `f`, without forming the Jacobian.

    Parameters
    ----------
    f : TensorVariable or list of them
        The outputs.
    wrt : TensorVariable or list of them
        Inputs, variables or any step on the way. Other random variables are held fixed.
    cotangents : tensor_like or list of them
        One for each output, of its shape.
    consider_constant : list of TensorVariable, optional
        No derivative passes through these.
    disconnected_inputs : {"raise", "warn", "ignore"}, default "raise"
        What to do if one of `wrt` is not used. Unless it raises, that derivative is zero.

    Returns
    -------
    TensorVariable or list of them
        One for each of `wrt`, of its shape.
    """
    listed = cotangents if isinstance(f, list | tuple) else [cotangents]
    seeds = dict(zip(_listed(f), listed, strict=True))
    return grad(None, wrt, consider_constant, disconnected_inputs, known_grads=seeds)


def pushforward(
    f: Tensors, wrt: Tensors, tangents: Any, disconnected_outputs: str = "raise"
) -> Any:
    """Return the product of the Jacobian of `f` and `tangents`, without forming the Jacobian.

    Parameters
    ----------
    f : TensorVariable or list of them
        The outputs.
    wrt : TensorVariable or list of them
        Inputs, variables or any step on the way. Other random variables are held fixed.
    tangents : tensor_like or list of them
        The direction: one for each of `wrt`, of its shape.
    disconnected_outputs : str, default "raise"
        Accepted and ignored. What an output does not use adds zero to it.

    Returns
    -------
    TensorVariable or list of them
        One for each output, of its shape.
    """
    directions = tangents if isinstance(wrt, list | tuple) else [tangents]
    results = []
    for output in _listed(f):
        total = as_expression(0.0)
        for x, direction in zip(_listed(wrt), directions, strict=True):
            (y,), stand_in = _isolated([output], x, (), "ignore")
            total = total + apply(_pushed, y, direction, stand_in, x)
        results.append(total)
    return _as_given(f, results)


def hessian_vector_product(cost: Expression, wrt: Tensors, p: Any, **options: Any) -> Any:
    """Return the product of the Hessian and `p`, without forming the Hessian (Pearlmutter, 1994).

    Parameters
    ----------
    cost : TensorVariable
        The scalar.
    wrt : TensorVariable or list of them
        Inputs, variables or any step on the way. Other random variables are held fixed.
    p : tensor_like or list of them
        One for each of `wrt`, of its shape.
    **options
        Passed on to `grad`, for the first derivative.

    Returns
    -------
    TensorVariable or list of them
        One for each of `wrt`, of its shape.
    """
    return pullback(grad(cost, wrt, **options), wrt, p, disconnected_inputs="ignore")


@recorded
def zero_grad(x: Node) -> Node:
    """Return `x`, as something through which no derivative passes.

    Parameters
    ----------
    x : tensor_like

    Returns
    -------
    TensorVariable
        Of the same shape.
    """
    return el.stop_gradient(x) if x.dtype == FLOAT else x


disconnected_grad = consider_constant = zero_grad
Lop: Callable[..., Any] = pullback
Rop: Callable[..., Any] = pushforward
_refused = partial(refused, "a custom Op", NO_CUSTOM_OPS, module=__name__)
grad_not_implemented = _refused(name="grad_not_implemented", takes=["op", "x_pos", "x"])
grad_undefined = _refused(name="grad_undefined", takes=["op", "x_pos", "x"])
verify_grad = _refused(name="verify_grad", takes=["fun", "pt"])
__getattr__ = missing_from(__name__)
