"""PyMC's helpers for tensors."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from priory._graph.array import Expression, as_expression, as_of_today
from priory.pytensor import gradient as _derivatives
from priory.pytensor._recording import missing_from
from priory.pytensor.compile.function import Function, In, check_inputs_are_used
from priory.pytensor.configdefaults import config
from priory.pytensor.graph.replace import Replacements, clone_replace
from priory.pytensor.graph.traversal import explicit_graph_inputs
from priory.pytensor.tensor import concatenate, zeros

__all__ = [
    "CallableTensor", "collect_default_updates", "compile", "compile_pymc", "constant_fold",
    "cont_inputs", "convert_data", "convert_observed_data", "floatX", "gradient", "hessian",
    "hessian_diag", "inputvars", "intX", "jacobian",
]  # fmt: skip

Tensors = Sequence[Expression]


def _converted(values: Any, dtype: str) -> Any:
    return values.astype(dtype) if hasattr(values, "astype") else np.asarray(values, dtype)


def floatX(X: Any) -> Any:
    """Convert an array or a tensor to ``pytensor.config.floatX``.

    Parameters
    ----------
    X : tensor_like

    Returns
    -------
    ndarray or tensor
        A tensor stays a tensor, and a pandas object stays one.
    """
    return _converted(X, config.floatX)


def intX(X: Any) -> Any:
    """Convert an array or a tensor to integers; an array to int32, as in PyMC.

    Parameters
    ----------
    X : tensor_like
        Fractions are cut towards zero.

    Returns
    -------
    ndarray or tensor
        A tensor stays a tensor, and a pandas object stays one.
    """
    return _converted(X, "int32")


def convert_data(data: Any) -> Any:
    """Return data as an array, which is masked where it has NaN. A tensor stays as it is.

    Parameters
    ----------
    data : tensor_like

    Returns
    -------
    ndarray, MaskedArray or tensor
        An array of integers keeps its dtype. Other numbers, and any list, become floats.
    """
    if isinstance(data, Expression):
        return data
    array = data if np.ma.isMaskedArray(data) else np.asarray(data)
    if array.dtype.kind not in "iu" or not hasattr(data, "dtype"):
        array = floatX(array)
    masked = np.ma.masked_where(np.isnan(array), array)
    return masked if np.ma.is_masked(masked) else np.asarray(array)


convert_observed_data = convert_data


def constant_fold(xs: Sequence[Any], raise_not_constant: bool = True) -> tuple[Any, ...]:
    """Return the numbers of expressions of constants.

    Parameters
    ----------
    xs : sequence of tensor_like
    raise_not_constant : bool
        Whether to raise ValueError for one that is random or follows data, and not return it as it
        is.

    Returns
    -------
    tuple
        An entry for each of `xs`.
    """
    tensors = list(map(as_expression, xs))
    folded = tuple(x if x.follows_data else as_of_today(x) for x in tensors)
    if raise_not_constant and (others := [x for x in folded if isinstance(x, Expression)]):
        raise ValueError(f"{others[0]!r} is not constant")
    return folded


def inputvars(a: Expression | Tensors) -> list[Expression]:
    """Return the symbolic inputs that expressions use.

    Parameters
    ----------
    a : tensor or list of tensors

    Returns
    -------
    list of tensors
        Constants and shared arrays are not among them.
    """
    return list(explicit_graph_inputs(a))


def cont_inputs(a: Expression | Tensors) -> list[Expression]:
    """Return those of `inputvars` that are floats.

    Parameters
    ----------
    a : tensor or list of tensors

    Returns
    -------
    list of tensors
    """
    return [x for x in inputvars(a) if x.dtype.kind == "f"]


def _by(f: Expression, variables: Tensors | None) -> Tensors:
    if variables is not None:
        return variables
    if len(inputs := cont_inputs(f)) > 1:
        raise ValueError(f"the expression has the inputs {inputs}; give their order as vars=")
    return inputs


def gradient(f: Expression, vars: Tensors | None = None) -> Expression:
    """Return the derivatives of a scalar by all entries of `vars`, as one vector.

    Parameters
    ----------
    f : tensor
        A scalar.
    vars : list of tensors, optional
        The inputs to differentiate by. They may be left out if `f` has only one that is a float.

    Returns
    -------
    tensor of shape (n,)
        The derivatives by each of `vars`, flattened and end to end.
    """
    parts = [_derivatives.grad(f, x, disconnected_inputs="warn") for x in _by(f, vars)]
    return concatenate(parts, None) if parts else zeros(0)


def jacobian(f: Expression, vars: Tensors | None = None) -> Expression:
    """Return a row of derivatives for each entry of `f`.

    Parameters
    ----------
    f : tensor
        Of any shape. It is flattened.
    vars : list of tensors, optional
        The inputs to differentiate by. They may be left out if `f` has only one that is a float.

    Returns
    -------
    tensor of shape (f.size, n)
        Its columns are in the order of `gradient`.
    """
    parts = [
        _derivatives.jacobian(f.ravel(), x, disconnected_inputs="ignore")[..., None].flatten(2)
        for x in _by(f, vars)
    ]
    return concatenate(parts, 1) if parts else zeros(0)


def hessian(f: Expression, vars: Tensors | None = None, negate_output: bool = True) -> Expression:
    """Return the second derivatives of a scalar; by default negated, as in PyMC.

    Parameters
    ----------
    f : tensor
        A scalar.
    vars : list of tensors, optional
        The inputs to differentiate by. They may be left out if `f` has only one that is a float.
    negate_output : bool
        Whether to change the sign, which makes it a precision matrix at a mode.

    Returns
    -------
    tensor of shape (n, n)
        Its rows and columns are in the order of `gradient`.
    """
    variables = _by(f, vars)
    matrix = jacobian(gradient(f, variables), variables)
    return -matrix if negate_output else matrix


def hessian_diag(
    f: Expression, vars: Tensors | None = None, negate_output: bool = True
) -> Expression:
    """Return the diagonal of `hessian`.

    Parameters
    ----------
    f : tensor
        A scalar.
    vars : list of tensors, optional
        The inputs to differentiate by. They may be left out if `f` has only one that is a float.
    negate_output : bool
        Whether to change the sign.

    Returns
    -------
    tensor of shape (n,)
    """
    return hessian(f, vars, negate_output).diagonal()


def collect_default_updates(outputs: Any, **options: Any) -> dict[Expression, Expression]:
    """Return no updates: a random variable is drawn anew without them.

    Parameters
    ----------
    outputs, **options
        They are not read.

    Returns
    -------
    dict
        Always empty.
    """
    return {}


def compile(
    inputs: Sequence[Expression | In],
    outputs: Any,
    random_seed: Any = None,
    mode: Any = None,
    return_updates: bool = False,
    *,
    updates: Replacements | None = None,
    givens: Replacements | None = None,
    on_unused_input: str | None = None,
    **options: Any,
) -> Any:
    """Return a function that computes expressions, with a seed for the variables that it draws.

    Parameters
    ----------
    inputs : list of tensors
        Any random variable that is not among them is drawn anew in each call.
    outputs : tensor, or a list or dict of them
    random_seed : int or Generator, optional
    mode : optional
        It has no effect.
    return_updates : bool
        Whether to return a pair, of the function and an empty dict.
    updates : dict or list of pairs, optional
        The value that a shared array takes after each call.
    givens : dict or list of pairs, optional
        Expressions to put in the place of others.
    on_unused_input : {"raise", "warn", "ignore"}, optional
        By default ``pytensor.config.on_unused_input``.
    **options
        They choose PyTensor's back end, and have no effect.

    Returns
    -------
    callable
        From a value for each input to arrays, in the form of `outputs`.
    """
    made = Function(inputs, outputs, updates, givens, None if random_seed is False else random_seed)
    check_inputs_are_used(made, on_unused_input)
    return (made, {}) if return_updates else made


compile_pymc = compile


class CallableTensor:
    """Makes an expression of one input a function of another expression.

    Parameters
    ----------
    tensor : tensor
        It has exactly one symbolic input, which a call replaces by its argument.
    """

    def __init__(self, tensor: Expression) -> None:
        self.tensor = tensor

    def __call__(self, input: Expression) -> Any:
        (old,) = inputvars(self.tensor)
        return clone_replace(self.tensor, {old: input})


__getattr__ = missing_from(__name__)
