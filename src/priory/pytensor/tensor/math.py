"""Elementwise functions, reductions and products."""

import builtins
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import DTypeLike

from priory._graph import special
from priory._graph.array import Expression, Operand, Rule, apply, as_expression
from priory._graph.errors import refuse
from priory._graph.node import FLOAT, INT, Node
from priory._graph.numpy_rules import aggregates, arithmetic, matrices, shapes, transcendental
from priory._graph.numpy_rules.einsum import einsum
from priory._graph.numpy_rules.shapes import Axes
from priory._graph.ops import elementwise as el
from priory._graph.ops import movement
from priory.pytensor._recording import binary, missing_from, named, recorded, unary

__all__ = [
    "abs", "add", "all", "allclose", "and_", "any", "arccos", "arccosh", "arcsin", "arcsinh",
    "arctan", "arctan2", "arctanh", "argmax", "argmin", "batched_dot", "betainc", "betaincinv",
    "bitwise_and", "bitwise_not", "bitwise_or", "bitwise_xor", "ceil", "ceil_intdiv", "chi2sf",
    "clip", "conj", "conjugate", "cos", "cosh", "cov", "deg2rad", "dense_dot", "digamma", "divmod",
    "dot", "eq", "equal", "erf", "erfc", "erfcinv", "erfcx", "erfinv", "exp", "exp2", "expit",
    "expm1", "floor", "floor_div", "gamma", "gammainc", "gammaincc", "gammainccinv", "gammaincinv",
    "gammal", "gammaln", "gammau", "ge", "greater", "greater_equal", "gt", "hyp2f1", "i0", "i1",
    "imag", "int_div", "invert", "iround", "isclose", "isfinite", "isinf", "isnan", "isneginf",
    "isposinf", "iv", "ive", "j0", "j1", "jv", "kn", "kv", "kve", "largest", "le", "less",
    "less_equal", "log", "log1mexp", "log1p", "log1pexp", "log2", "log10", "logaddexp", "logsumexp",
    "lt", "matmul", "matvec", "max", "max_and_argmax", "maximum", "mean", "median", "min",
    "minimum", "mod", "mul", "nan_to_num", "neg", "neq", "not_equal", "or_", "outer", "owens_t",
    "polygamma", "pow", "power", "prod", "psi", "ptp", "rad2deg", "real", "reciprocal", "round",
    "round_half_away_from_zero", "round_half_to_even", "sgn", "sigmoid", "sign", "sin", "sinh",
    "smallest", "softplus", "sqr", "sqrt", "square", "std", "sub", "sum", "switch", "tan", "tanh",
    "tensordot", "tri_gamma", "true_div", "trunc", "var", "vecdot", "vecmat", "xor",
]  # fmt: skip


def _variadic(rule: Rule, what: str) -> Callable[..., Expression]:
    def function(*xs: Operand, name: str | None = None) -> Expression:
        return named(reduce(lambda a, b: apply(rule, a, b), xs[1:], as_expression(xs[0])), name)

    function.__doc__ = f"Return the {what} of any number of arrays, entry by entry."
    return function


def _of_a(name: str) -> Callable[..., Expression]:
    """As `unary`, where PyTensor calls the array `a`."""

    def function(a: Operand) -> Expression:
        return apply(arithmetic.UFUNCS[name], a)

    function.__name__, function.__doc__ = name, f"As `numpy.{name}`."
    return function


def _of_data(name: str) -> Callable[..., Expression]:
    def function(*arguments: Operand) -> Expression:
        return apply(transcendental.of_data, name, arguments)

    function.__doc__ = f"As `scipy.special.{name}`, of data alone."
    return function


add, mul = _variadic(arithmetic.add, "sum"), _variadic(arithmetic.multiply, "product")
largest, smallest = _variadic(el.maximum, "largest"), _variadic(el.minimum, "smallest")
logaddexp = _variadic(el.logaddexp, "log of the summed exponentials")
sub, true_div, mod = map(binary, ("subtract", "divide", "remainder"))
maximum, minimum, arctan2 = map(binary, ("maximum", "minimum", "arctan2"))
int_div = floor_div = binary("floor_divide")
pow = binary("power")
lt, le, eq = less, less_equal, equal = tuple(map(binary, ("less", "less_equal", "equal")))
gt, ge = greater, greater_equal = binary("greater"), binary("greater_equal")
neq = not_equal = binary("not_equal")
and_, or_, xor = bitwise_and, bitwise_or, bitwise_xor = tuple(
    map(binary, ("bitwise_and", "bitwise_or", "bitwise_xor"))
)
invert = bitwise_not = unary("invert")
abs, neg, reciprocal, sqrt = map(unary, ("absolute", "negative", "reciprocal", "sqrt"))
sign, sgn = unary("sign"), _of_a("sign")
sqr = square = unary("square")
real = conj = conjugate = unary("positive")
imag = unary(shapes.zeros_like)
round_half_to_even = unary(arithmetic.round_by)
round_half_away_from_zero = unary(arithmetic.round_half_away_from_zero)
isnan, isinf, isfinite = map(_of_a, ("isnan", "isinf", "isfinite"))
isposinf, isneginf = unary(arithmetic.isposinf), unary(arithmetic.isneginf)
exp, exp2, expm1 = map(unary, ("exp", "exp2", "expm1"))
log, log1p, log2, log10 = map(unary, ("log", "log1p", "log2", "log10"))
sin, cos, tan, sinh, cosh, tanh = map(unary, ("sin", "cos", "tan", "sinh", "cosh", "tanh"))
arcsin, arccos, arctan = map(unary, ("arcsin", "arccos", "arctan"))
arcsinh, arccosh, arctanh = map(unary, ("arcsinh", "arccosh", "arctanh"))
deg2rad, rad2deg = _of_a("deg2rad"), _of_a("rad2deg")
sigmoid = expit = unary("expit")
softplus = log1pexp = unary(el.softplus)
log1mexp = unary(arithmetic.log1mexp)
erf, erfc, erfcx, erfinv, erfcinv = map(unary, ("erf", "erfc", "erfcx", "erfinv", "erfcinv"))
gamma, gammaln, tri_gamma = unary("gamma"), unary("gammaln"), unary(el.trigamma)
psi = digamma = unary("psi")
polygamma, owens_t = special.polygamma, special.owens_t
gammainc, gammaincc = binary(transcendental.gammainc), binary(transcendental.gammaincc)
gammaincinv, betaincinv = special.gammaincinv, special.betaincinv
gammainccinv = binary(transcendental.gammainccinv)
i0, i1 = unary(transcendental.i0), unary(transcendental.i1)
ive, kve = binary(transcendental.ive), binary(transcendental.kve)
j0, j1, jv, hyp2f1 = map(_of_data, ("j0", "j1", "jv", "hyp2f1"))


def switch(
    condition: Operand, if_true: Operand, if_false: Operand, *, name: str | None = None
) -> Expression:
    """Choose entry by entry. A branch that is not taken cannot spoil the value or its gradient."""
    return named(apply(arithmetic.where, condition, if_true, if_false), name)


@recorded
def floor(x: Node) -> Node:
    """Round down, to a float."""
    return el.floor(x)


@recorded
def ceil(x: Node) -> Node:
    """Round up, to a float."""
    return -el.floor(-x)


@recorded
def trunc(x: Node) -> Node:
    """Round towards zero, to a float."""
    return arithmetic.trunc(el.cast(x, FLOAT))


def clip(x: Operand, low: Operand, high: Operand) -> Expression:
    """Bring each entry within bounds."""
    return minimum(maximum(x, low), high)


def power(x: Operand, y: Operand) -> Expression:
    """Return ``x ** y``."""
    return pow(x, y)


def divmod(x: Operand, y: Operand) -> tuple[Expression, Expression]:
    """Return ``x // y`` and ``x % y``."""
    return floor_div(x, y), mod(x, y)


def ceil_intdiv(a: Operand, b: Operand) -> Expression:
    """Return the quotient of integers, rounded up."""
    return -floor_div(neg(a), b)


def round(a: Operand, mode: str | None = None) -> Expression:
    """Round to a whole number: "half_to_even", or else "half_away_from_zero"."""
    return apply(arithmetic.round_by, a, mode)


def iround(a: Operand, mode: str | None = None) -> Expression:
    """As `round`, giving integers."""
    return round(a, mode).astype(INT)


@recorded
def isclose(
    a: Node, b: Node, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Node:
    """As `numpy.isclose`."""
    is_near = arithmetic.isclose(a, b, rtol, atol)
    are_nan = el.logical_and(arithmetic.isnan(a), arithmetic.isnan(b))
    return el.logical_or(is_near, are_nan) if equal_nan else is_near


def allclose(
    a: Operand, b: Operand, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Expression:
    """As `numpy.allclose`."""
    return isclose(a, b, rtol, atol, equal_nan).all()


def nan_to_num(
    x: Operand, nan: Operand = 0.0, posinf: Operand | None = None, neginf: Operand | None = None
) -> Expression:
    """As `numpy.nan_to_num`."""
    return apply(arithmetic.nan_to_num, x, nan=nan, posinf=posinf, neginf=neginf)


def betainc(a: Operand, b: Operand, x: Operand) -> Expression:
    """Return the regularised incomplete beta function."""
    return apply(transcendental.betainc, a, b, x)


def gammal(k: Operand, x: Operand) -> Expression:
    """Return the lower incomplete gamma function."""
    return gammainc(k, x) * gamma(k)


def gammau(k: Operand, x: Operand) -> Expression:
    """Return the upper incomplete gamma function."""
    return gammaincc(k, x) * gamma(k)


def chi2sf(x: Operand, k: Operand) -> Expression:
    """Return the chance that a chi-squared variable of `k` degrees of freedom exceeds `x`."""
    return gammaincc(true_div(k, 2), true_div(x, 2))


def iv(v: Operand, x: Operand) -> Expression:
    """Return the modified Bessel function of the first kind."""
    return apply(transcendental.iv, v, x)


def kv(v: Operand, x: Operand) -> Expression:
    """Return the modified Bessel function of the second kind."""
    return apply(transcendental.kv, v, x)


def kn(n: Operand, x: Operand) -> Expression:
    """As `kv`."""
    return kv(n, x)


# Reductions


def sum(
    input: Operand,
    axis: Axes | None = None,
    dtype: DTypeLike | None = None,
    keepdims: bool = False,
    acc_dtype: DTypeLike | None = None,
) -> Expression:
    """As `numpy.sum`."""
    return as_expression(input).sum(axis, dtype, keepdims)


def prod(
    input: Operand,
    axis: Axes | None = None,
    dtype: DTypeLike | None = None,
    keepdims: bool = False,
    acc_dtype: DTypeLike | None = None,
    no_zeros_in_input: bool = False,
) -> Expression:
    """As `numpy.prod`."""
    return as_expression(input).prod(axis, dtype, keepdims)


def mean(
    input: Operand,
    axis: Axes | None = None,
    dtype: DTypeLike | None = None,
    keepdims: bool = False,
    acc_dtype: DTypeLike | None = None,
) -> Expression:
    """As `numpy.mean`."""
    return as_expression(input).mean(axis, dtype, keepdims)


def var(
    input: Operand,
    axis: Axes | None = None,
    ddof: int = 0,
    keepdims: bool = False,
    corrected: bool = False,
) -> Expression:
    """As `numpy.var`."""
    return as_expression(input).var(axis, ddof, keepdims)


def std(
    input: Operand,
    axis: Axes | None = None,
    ddof: int = 0,
    keepdims: bool = False,
    corrected: bool = False,
) -> Expression:
    """As `numpy.std`."""
    return as_expression(input).std(axis, ddof, keepdims)


def _extreme(
    x: Node, axis: Axes | None, keepdims: bool, initial: Node | None, is_max: bool
) -> Node:
    if initial is not None and not x.size:
        return shapes.full_like(aggregates.sum(x, axis, keepdims), initial)
    found = (aggregates.max if is_max else aggregates.min)(x, axis, keepdims)
    return found if initial is None else (el.maximum if is_max else el.minimum)(found, initial)


def max(
    x: Operand, axis: Axes | None = None, keepdims: bool = False, initial: Operand | None = None
) -> Expression:
    """As `numpy.max`."""
    return apply(_extreme, x, axis, keepdims, initial, True)


def min(
    x: Operand, axis: Axes | None = None, keepdims: bool = False, initial: Operand | None = None
) -> Expression:
    """As `numpy.min`."""
    return apply(_extreme, x, axis, keepdims, initial, False)


def _with_axes_last(x: Node, axis: Axes | None) -> Node:
    """Return the array with the given axes joined into one, at the end."""
    axes = range(x.ndim) if axis is None else sorted(normalize_axis_tuple(axis, x.ndim))
    kept = [each for each in range(x.ndim) if each not in axes]
    return shapes.reshape(movement.arrange(x, [*kept, *axes]), (*(x.shape[k] for k in kept), -1))


@recorded
def argmax(x: Node, axis: Axes | None = None, keepdims: bool = False) -> Node:
    """As `numpy.argmax`. Several axes count as one."""
    positions = aggregates.argmax(_with_axes_last(x, axis), -1)
    return movement.reshape(positions, aggregates.max(x, axis, keepdims).shape)


@recorded
def argmin(x: Node, axis: Axes | None = None, keepdims: bool = False) -> Node:
    """As `numpy.argmin`. Several axes count as one."""
    return argmax.rule(-x, axis, keepdims)


def max_and_argmax(
    a: Operand, axis: Axes | None = None, keepdims: bool = False
) -> list[Expression]:
    """Return both `max` and `argmax`."""
    return [max(a, axis, keepdims), argmax(a, axis, keepdims)]


def all(x: Operand, axis: Axes | None = None, keepdims: bool = False) -> Expression:
    """As `numpy.all`."""
    return apply(aggregates.all, x, axis, keepdims)


def any(x: Operand, axis: Axes | None = None, keepdims: bool = False) -> Expression:
    """As `numpy.any`."""
    return apply(aggregates.any, x, axis, keepdims)


def ptp(a: Operand, axis: Axes | None = None) -> Expression:
    """As `numpy.ptp`."""
    return apply(aggregates.ptp, a, axis)


def logsumexp(x: Operand, axis: Axes | None = None, keepdims: bool = False) -> Expression:
    """Return ``log(sum(exp(x), axis))``, without overflow."""
    return apply(aggregates.logsumexp, x, axis, keepdims)


def _middle(ordered: Node) -> Node:
    length = ordered.shape[-1]
    return aggregates.mean(
        movement.along(ordered, -1, slice((length - 1) // 2, length // 2 + 1)), -1
    )


def median(x: Operand, axis: Axes | None = None) -> Expression:
    """As `numpy.median`."""
    return apply(_middle, apply(_with_axes_last, x, axis).sort())


@recorded
def cov(
    m: Node,
    y: Node | None = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: None = None,
    aweights: None = None,
) -> Node:
    """As `numpy.cov`, without weights."""
    weights = {"fweights": fweights, "aweights": aweights}
    refuse("cov", [key for key, value in weights.items() if value is not None])
    parts = [x if rowvar else shapes.transpose(x) for x in (m, y) if x is not None]
    rows = el.cast(shapes.vstack(parts), FLOAT)
    centred = rows - aggregates.mean(rows, 1, keepdims=True)
    lost = (0 if bias else 1) if ddof is None else ddof
    products = matrices.matmul(centred, shapes.transpose(centred))
    return shapes.squeeze(products / builtins.max(0, rows.shape[1] - lost))


# Products


def dot(l: Operand, r: Operand) -> Expression:  # noqa: E741
    """As `numpy.dot`."""
    return apply(matrices.dot, l, r)


def dense_dot(a: Operand, b: Operand) -> Expression:
    """As `dot`."""
    return dot(a, b)


def matmul(x1: Operand, x2: Operand, dtype: DTypeLike | None = None) -> Expression:
    """As `numpy.matmul`."""
    product = apply(matrices.matmul, x1, x2)
    return product if dtype is None else product.astype(dtype)


def vecdot(x1: Operand, x2: Operand, dtype: DTypeLike | None = None) -> Expression:
    """Multiply batches of vectors."""
    return matvec(as_expression(x1)[..., None, :], x2, dtype)[..., 0]


def matvec(x1: Operand, x2: Operand, dtype: DTypeLike | None = None) -> Expression:
    """Multiply a batch of matrices by a batch of vectors."""
    return matmul(x1, as_expression(x2)[..., None], dtype)[..., 0]


def vecmat(x1: Operand, x2: Operand, dtype: DTypeLike | None = None) -> Expression:
    """Multiply a batch of vectors by a batch of matrices."""
    return matmul(as_expression(x1)[..., None, :], x2, dtype)[..., 0, :]


@recorded
def batched_dot(a: Node, b: Node) -> Node:
    """Return `dot` of each pair along the first axes."""
    left, right = "ijklmn"[: a.ndim - 1], "opqrst"[: b.ndim - 1]
    if left and right:
        right = right.replace(right[-builtins.min(2, len(right))], left[-1])
    kept = "".join(axis for axis in left + right if (axis in left) != (axis in right))
    return einsum(f"b{left},b{right}->b{kept}", (a, b))


def outer(x: Operand, y: Operand) -> Expression:
    """As `numpy.outer`."""
    return apply(matrices.outer, x, y)


def tensordot(a: Operand, b: Operand, axes: int | Sequence[Any] = 2) -> Expression:
    """As `numpy.tensordot`."""
    return apply(matrices.tensordot, a, b, axes)


__getattr__ = missing_from(__name__)
