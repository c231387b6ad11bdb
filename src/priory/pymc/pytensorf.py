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
    """Convert an array or a tensor to ``pytensor.config.floatX``."""
    return _converted(X, config.floatX)


def intX(X: Any) -> Any:
    """Convert an array or a tensor to integers; an array to int32, as in PyMC."""
    return _converted(X, "int32")


def convert_data(data: Any) -> Any:
    """Return data as an array, which is masked where it has NaN. A tensor stays as it is."""
    if isinstance(data, Expression):
        return data
    array = data if np.ma.isMaskedArray(data) else np.asarray(data)
    if array.dtype.kind not in "iu" or not hasattr(data, "dtype"):
        array = floatX(array)
    masked = np.ma.masked_where(np.isnan(array), array)
    return masked if np.ma.is_masked(masked) else np.asarray(array)


convert_observed_data = convert_data


def constant_fold(xs: Sequence[Any], raise_not_constant: bool = True) -> tuple[Any, ...]:
    """Return the numbers of expressions of constants."""
    tensors = list(map(as_expression, xs))
    folded = tuple(x if x.follows_data else as_of_today(x) for x in tensors)
    if raise_not_constant and (others := [x for x in folded if isinstance(x, Expression)]):
        raise ValueError(f"{others[0]!r} is not constant")
    return folded


def inputvars(a: Expression | Tensors) -> list[Expression]:
    """Return the symbolic inputs that expressions use."""
    return list(explicit_graph_inputs(a))


def cont_inputs(a: Expression | Tensors) -> list[Expression]:
    """Return those of `inputvars` that are floats."""
    return [x for x in inputvars(a) if x.dtype.kind == "f"]


def _by(f: Expression, variables: Tensors | None) -> Tensors:
    if variables is not None:
        return variables
    if len(inputs := cont_inputs(f)) > 1:
        raise ValueError(f"the expression has the inputs {inputs}; give their order as vars=")
    return inputs


def gradient(f: Expression, vars: Tensors | None = None) -> Expression:
    """Return the derivatives of a scalar by all entries of `vars`, as one vector."""
    parts = [_derivatives.grad(f, x, disconnected_inputs="warn") for x in _by(f, vars)]
    return concatenate(parts, None) if parts else zeros(0)


def jacobian(f: Expression, vars: Tensors | None = None) -> Expression:
    """Return a row of derivatives for each entry of `f`."""
    parts = [
        _derivatives.jacobian(f.ravel(), x, disconnected_inputs="ignore")[..., None].flatten(2)
        for x in _by(f, vars)
    ]
    return concatenate(parts, 1) if parts else zeros(0)


def hessian(f: Expression, vars: Tensors | None = None, negate_output: bool = True) -> Expression:
    """Return the second derivatives of a scalar; by default negated, as in PyMC."""
    variables = _by(f, vars)
    matrix = jacobian(gradient(f, variables), variables)
    return -matrix if negate_output else matrix


def hessian_diag(
    f: Expression, vars: Tensors | None = None, negate_output: bool = True
) -> Expression:
    """Return the diagonal of `hessian`."""
    return hessian(f, vars, negate_output).diagonal()


def collect_default_updates(outputs: Any, **options: Any) -> dict[Expression, Expression]:
    """Return no updates: a random variable is drawn anew without them."""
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
    """As `pytensor.function`, with a seed for the random variables that it draws."""
    made = Function(inputs, outputs, updates, givens, None if random_seed is False else random_seed)
    check_inputs_are_used(made, on_unused_input)
    return (made, {}) if return_updates else made


compile_pymc = compile


class CallableTensor:
    """Makes an expression of one input a function of another expression."""

    def __init__(self, tensor: Expression) -> None:
        self.tensor = tensor

    def __call__(self, input: Expression) -> Any:
        (old,) = inputvars(self.tensor)
        return clone_replace(self.tensor, {old: input})


__getattr__ = missing_from(__name__)
