"""Optimisers for `pm.fit`: pass one as `obj_optimizer`, as ``pm.adam(learning_rate=0.01)``.

Called with gradients (or a loss) and parameters, each returns a dict from shared arrays to their
next values. Called with its settings alone, it returns itself with those settings.
"""

import functools
import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from priory._base.validation import as_count
from priory._distributions.base import as_real
from priory._graph.array import Expression, Operand, Source, apply
from priory._graph.functions import maximum, minimum, sqrt
from priory._graph.numpy_rules import shapes
from priory.pymc.variational._step import Parameter, Window

__all__ = [
    "adadelta",
    "adagrad",
    "adagrad_window",
    "adam",
    "adamax",
    "apply_momentum",
    "apply_nesterov_momentum",
    "momentum",
    "nesterov_momentum",
    "norm_constraint",
    "rmsprop",
    "sgd",
    "total_norm_constraint",
]

Updates: TypeAlias = dict[Source, Expression]
Gradients: TypeAlias = Sequence[Expression]
Parameters: TypeAlias = Sequence[Source]


def get_or_compute_grads(loss_or_grads: Any, params: Parameters) -> list[Expression]:
    """Return a list of gradients as it is, and otherwise those of a loss."""
    if not all(isinstance(parameter, Source) for parameter in params):
        raise ValueError("params must be shared arrays, and not expressions of them")
    if not isinstance(loss_or_grads, list | tuple):
        from priory.pytensor import grad

        loss_or_grads = grad(loss_or_grads, list(params))
    if len(loss_or_grads) != len(params):
        raise ValueError(f"there are {len(loss_or_grads)} gradients for {len(params)} parameters")
    return list(map(as_real, loss_or_grads))


def _optimizer(rule: Callable[..., Updates]) -> Callable[..., Any]:
    """Let a rule take a loss for its gradients, or only its settings."""

    @functools.wraps(rule)
    def optimizer(loss_or_grads: Any = None, params: Any = None, *args: Any, **options: Any) -> Any:
        if loss_or_grads is None and params is None:
            call = inspect.signature(rule).bind(None, None, *args, **options)
            del call.arguments["loss_or_grads"], call.arguments["params"]
            return functools.partial(optimizer, **call.arguments)
        if loss_or_grads is None or params is None:
            raise ValueError(
                f"{rule.__name__} needs both loss_or_grads and params, or neither; pass its "
                f"settings by name, as in {rule.__name__}(learning_rate=0.01)"
            )
        return rule(get_or_compute_grads(loss_or_grads, params), params, *args, **options)

    loss_or_grads, params, *settings = inspect.signature(rule).parameters.values()
    optional = [x.replace(default=None) for x in (loss_or_grads, params)]
    vars(optimizer)["__signature__"] = inspect.Signature([*optional, *settings])
    return optimizer


def _zeros_for(parameter: Source) -> Parameter:
    return Parameter(np.zeros(parameter.node.shape))


def _blend(kept: Operand, old: Expression, new: Expression) -> Expression:
    return old * kept + new * (1 - as_real(kept))


@_optimizer
def sgd(loss_or_grads: Gradients, params: Parameters, learning_rate: Operand = 1e-3) -> Updates:
    """Step against the gradient: stochastic gradient descent (Robbins and Monro, 1951).

    Parameters
    ----------
    loss_or_grads : tensor or list of tensors, optional
        A scalar loss, or its gradient by each parameter.
    params : list of shared arrays, optional
        What is optimised. Leave out both to get an `obj_optimizer` for `fit`.
    learning_rate : float or tensor
        The factor on every step.

    Returns
    -------
    dict or callable
        The next value of each parameter and of the optimiser's own state; or, given only settings,
        this function with those settings.
    """
    return {x: x - slope * learning_rate for x, slope in zip(params, loss_or_grads, strict=True)}


def apply_momentum(
    updates: Mapping[Source, Expression],
    params: Iterable[Source] | None = None,
    momentum: Any = 0.9,
) -> Updates:
    """Return the updates, with a share of each parameter's last move added (Polyak, 1964).

    Parameters
    ----------
    updates : dict
        The next value of each shared array, as an optimiser returns.
    params : list of shared arrays, optional
        Those that get momentum; by default all in `updates`.
    momentum : float or tensor
        That share, from 0 to below 1.

    Returns
    -------
    dict
        The new updates, with one for each parameter's velocity.
    """
    result = dict(updates)
    for x in updates if params is None else params:
        velocity = _zeros_for(x)
        result[x] = updates[x] + velocity * momentum
        result[velocity] = result[x] - x
    return result


def apply_nesterov_momentum(
    updates: Mapping[Source, Expression],
    params: Iterable[Source] | None = None,
    momentum: Any = 0.9,
) -> Updates:
    """As `apply_momentum`, looking one move ahead (Sutskever et al., 2013).

    Parameters
    ----------
    updates : dict
        The next value of each shared array, as an optimiser returns.
    params : list of shared arrays, optional
        Those that get momentum; by default all in `updates`.
    momentum : float or tensor
        The share of its velocity that a parameter keeps, from 0 to below 1.

    Returns
    -------
    dict
        The new updates, with one for each parameter's velocity.
    """
    result = dict(updates)
    for x in updates if params is None else params:
        velocity = _zeros_for(x)
        result[velocity] = velocity * momentum + (updates[x] - x)
        result[x] = updates[x] + result[velocity] * momentum
    return result


@_optimizer
def momentum(
    loss_or_grads: Gradients, params: Parameters, learning_rate: Operand = 1e-3, momentum: Any = 0.9
) -> Updates:
    """Step against the gradient, and keep a share of the last move: `sgd` with `apply_momentum`.

    Parameters
    ----------
    loss_or_grads : tensor or list of tensors, optional
        A scalar loss, or its gradient by each parameter.
    params : list of shared arrays, optional
        What is optimised. Leave out both to get an `obj_optimizer` for `fit`.
    learning_rate : float or tensor
        The factor on every step.
    momentum : float or tensor
        That share, from 0 to below 1.

    Returns
    -------
    dict or callable
        The next value of each parameter and of the optimiser's own state; or, given only settings,
        this function with those settings.
    """
    return apply_momentum(sgd(loss_or_grads, params, learning_rate), momentum=momentum)


@_optimizer
def nesterov_momentum(
    loss_or_grads: Gradients, params: Parameters, learning_rate: Operand = 1e-3, momentum: Any = 0.9
) -> Updates:
    """Step as `momentum` does, looking one move ahead: `sgd` with `apply_nesterov_momentum`.

    Parameters
    ----------
    loss_or_grads : tensor or list of tensors, optional
        A scalar loss, or its gradient by each parameter.
    params : list of shared arrays, optional
        What is optimised. Leave out both to get an `obj_optimizer` for `fit`.
    learning_rate : float or tensor
        The factor on every step.
    momentum : float or tensor
        The share of its velocity that a parameter keeps, from 0 to below 1.

    Returns
    -------
    dict or callable
        The next value of each parameter and of the optimiser's own state; or, given only settings,
        this function with those settings.
    """
    return apply_nesterov_momentum(sgd(loss_or_grads, params, learning_rate), momentum=momentum)


@_optimizer
def adagrad(
    loss_or_grads: Gradients,
    params: Parameters,
    learning_rate: Operand = 1.0,
    epsilon: float = 1e-6,
) -> Updates:
    """Divide each step by the root of all squared gradients so far (Duchi et al., 2011).

    Parameters
    ----------
    loss_or_grads : tensor or list of tensors, optional
        A scalar loss, or its gradient by each parameter.
    params : list of shared arrays, optional
        What is optimised. Leave out both to get an `obj_optimizer` for `fit`.
    learning_rate : float or tensor
        The factor on every step.
    epsilon : float
        Keeps the divisor from zero.

    Returns
    -------
    dict or callable
        The next value of each parameter and of the optimiser's own state; or, given only settings,
        this function with those settings.
    """
    updates: Updates = {}
    for x, slope in zip(params, loss_or_grads, strict=True):
        squares = _zeros_for(x)
        updates[squares] = squares + slope**2
        updates[x] = x - slope * learning_rate / sqrt(updates[squares] + epsilon)
    return updates


@_optimizer
def adagrad_window(
    loss_or_grads: Gradients,
    params: Parameters,
    learning_rate: Operand = 1e-3,
    epsilon: float = 0.1,
    n_win: int = 10,
) -> Updates:
    """As `adagrad`, over the last few gradients. It is the default of `pm.fit`.

    Parameters
    ----------
    loss_or_grads : tensor or list of tensors, optional
        A scalar loss, or its gradient by each parameter.
    params : list of shared arrays, optional
        What is optimised. Leave out both to get an `obj_optimizer` for `fit`.
    learning_rate : float or tensor
        The factor on every step.
    epsilon : float
        Keeps the divisor from zero.
    n_win : int
        How many gradients count, with the present one.

    Returns
    -------
    dict or callable
        The next value of each parameter and of the optimiser's own state; or, given only settings,
        this function with those settings.
    """
    updates: Updates = {}
    squares = apply(shapes.concatenate, [slope.ravel() ** 2 for slope in loss_or_grads])
    if as_count("n_win", n_win) > 1:
        earlier = Window(n_win - 1, squares.node.size)
        updates[earlier] = squares
        squares = squares + earlier.sum(axis=0)
    rates = as_real(learning_rate) / sqrt(squares + epsilon)
    start = 0
    for x, slope in zip(params, loss_or_grads, strict=True):
        updates[x] = x - slope * rates[start : start + x.node.size].reshape(x.node.shape)
        start += x.node.size
    return updates


@_optimizer
def rmsprop(
    loss_or_grads: Gradients,
    params: Parameters,
    learning_rate: Operand = 1.0,
    rho: float = 0.9,
    epsilon: float = 1e-6,
) -> Updates:
    """Divide each step by the root of a mean of squared gradients (Tieleman and Hinton, 2012).

    Parameters
    ----------
    loss_or_grads : tensor or list of tensors, optional
        A scalar loss, or its gradient by each parameter.
    params : list of shared arrays, optional
        What is optimised. Leave out both to get an `obj_optimizer` for `fit`.
    learning_rate : float or tensor
        The factor on every step.
    rho : float
        The share of that running mean that each iteration keeps.
    epsilon : float
        Keeps the divisor from zero.

    Returns
    -------
    dict or callable
        The next value of each parameter and of the optimiser's own state; or, given only settings,
        this function with those settings.
    """
    updates: Updates = {}
    for x, slope in zip(params, loss_or_grads, strict=True):
        squares = _zeros_for(x)
        updates[squares] = _blend(rho, squares, slope**2)
        updates[x] = x - slope * learning_rate / sqrt(updates[squares] + epsilon)
    return updates


@_optimizer
def adadelta(
    loss_or_grads: Gradients,
    params: Parameters,
    learning_rate: Operand = 1.0,
    rho: float = 0.95,
    epsilon: float = 1e-6,
) -> Updates:
    """As `rmsprop`, times the root mean square of recent steps (Zeiler, 2012).

    Parameters
    ----------
    loss_or_grads : tensor or list of tensors, optional
        A scalar loss, or its gradient by each parameter.
    params : list of shared arrays, optional
        What is optimised. Leave out both to get an `obj_optimizer` for `fit`.
    learning_rate : float or tensor
        The factor on every step.
    rho : float
        The share of both running means that each iteration keeps.
    epsilon : float
        It is added to both, and so sets the size of the first steps.

    Returns
    -------
    dict or callable
        The next value of each parameter and of the optimiser's own state; or, given only settings,
        this function with those settings.
    """
    updates: Updates = {}
    for x, slope in zip(params, loss_or_grads, strict=True):
        squares = _zeros_for(x)
        moves = _zeros_for(x)
        updates[squares] = _blend(rho, squares, slope**2)
        move = slope * sqrt((moves + epsilon) / (updates[squares] + epsilon))
        updates[moves] = _blend(rho, moves, move**2)
        updates[x] = x - move * learning_rate
    return updates


@_optimizer
def adam(
    loss_or_grads: Gradients,
    params: Parameters,
    learning_rate: Operand = 1e-3,
    beta1: float = 0.9,
    beta2: float = 0.999,
    epsilon: float = 1e-8,
) -> Updates:
    """Step by the gradient's running mean over its root mean square (Kingma and Ba, 2015).

    Parameters
    ----------
    loss_or_grads : tensor or list of tensors, optional
        A scalar loss, or its gradient by each parameter.
    params : list of shared arrays, optional
        What is optimised. Leave out both to get an `obj_optimizer` for `fit`.
    learning_rate : float or tensor
        The factor on every step.
    beta1, beta2 : float
        The shares of the running mean and of the running mean square that each iteration keeps.
    epsilon : float
        Keeps the divisor from zero.

    Returns
    -------
    dict or callable
        The next value of each parameter and of the optimiser's own state; or, given only settings,
        this function with those settings.

    Examples
    --------
    >>> import priory.pymc as pm
    >>> with pm.Model():
    ...     _ = pm.Normal("x", 3, 0.1, initval=0)
    ...     approx = pm.fit(2000, obj_optimizer=pm.adam(learning_rate=0.02), random_seed=0)
    >>> approx.mean.eval().round()
    array([3.])
    """
    count = Parameter(1.0)
    updates: Updates = {count: count + 1}
    rate = sqrt(1 - beta2**count) / (1 - beta1**count) * learning_rate
    for x, slope in zip(params, loss_or_grads, strict=True):
        mean = _zeros_for(x)
        squares = _zeros_for(x)
        updates[mean] = _blend(beta1, mean, slope)
        updates[squares] = _blend(beta2, squares, slope**2)
        updates[x] = x - rate * updates[mean] / (sqrt(updates[squares]) + epsilon)
    return updates


@_optimizer
def adamax(
    loss_or_grads: Gradients,
    params: Parameters,
    learning_rate: Operand = 2e-3,
    beta1: float = 0.9,
    beta2: float = 0.999,
    epsilon: float = 1e-8,
) -> Updates:
    """As `adam`, dividing by the largest recent gradient (Kingma and Ba, 2015).

    Parameters
    ----------
    loss_or_grads : tensor or list of tensors, optional
        A scalar loss, or its gradient by each parameter.
    params : list of shared arrays, optional
        What is optimised. Leave out both to get an `obj_optimizer` for `fit`.
    learning_rate : float or tensor
        The factor on every step.
    beta1, beta2 : float
        The shares of the running mean and of that largest size that each iteration keeps.
    epsilon : float
        Keeps the divisor from zero.

    Returns
    -------
    dict or callable
        The next value of each parameter and of the optimiser's own state; or, given only settings,
        this function with those settings.
    """
    count = Parameter(1.0)
    updates: Updates = {count: count + 1}
    rate = as_real(learning_rate) / (1 - beta1**count)
    for x, slope in zip(params, loss_or_grads, strict=True):
        mean = _zeros_for(x)
        largest = _zeros_for(x)
        updates[mean] = _blend(beta1, mean, slope)
        updates[largest] = maximum(largest * beta2, abs(slope))
        updates[x] = x - rate * updates[mean] / (updates[largest] + epsilon)
    return updates


def _shrinkage(norm: Expression, max_norm: Operand, epsilon: float) -> Expression:
    return minimum(norm, max_norm) / (norm + epsilon)


def norm_constraint(
    tensor_var: Operand,
    max_norm: Operand,
    norm_axes: Sequence[int] | None = None,
    epsilon: float = 1e-7,
) -> Expression:
    """Shrink the slices of an array whose Euclidean norms are too large.

    Parameters
    ----------
    tensor_var : tensor_like
    max_norm : float or tensor
        The largest norm that is left as it is.
    norm_axes : sequence of int, optional
        The axes that a norm runs over. By default they are a matrix's first, or all but the first
        of 3 to 5 axes.
    epsilon : float
        Keeps the divisor from zero.

    Returns
    -------
    tensor
        Of the shape of `tensor_var`.
    """
    x = as_real(tensor_var)
    if norm_axes is None:
        if not 2 <= x.ndim <= 5:
            raise ValueError(f"an array of {x.ndim} axes needs norm_axes")
        norm_axes = [0] if x.ndim == 2 else range(1, x.ndim)
    norms = sqrt((x**2).sum(axis=tuple(norm_axes), keepdims=True))
    return x * _shrinkage(norms, max_norm, epsilon)


def total_norm_constraint(
    tensor_vars: Iterable[Operand],
    max_norm: Operand,
    epsilon: float = 1e-7,
    return_norm: bool = False,
) -> Any:
    """Shrink arrays alike, so that their joint norm is at most `max_norm`.

    For gradients this is clipping (Pascanu, Mikolov and Bengio, 2013).

    Parameters
    ----------
    tensor_vars : list of tensor_like
    max_norm : float or tensor
    epsilon : float
        Keeps the divisor from zero.
    return_norm : bool
        Whether to return a pair, of the list and the joint norm from before.

    Returns
    -------
    list of tensors
        Of the same shapes.
    """
    arrays = list(map(as_real, tensor_vars))
    norm = sqrt(sum((x**2).sum() for x in arrays))
    shrinkage = _shrinkage(norm, max_norm, epsilon)
    scaled = [x * shrinkage for x in arrays]
    return (scaled, norm) if return_norm else scaled
