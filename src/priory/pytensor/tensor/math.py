"""Elementwise functions, reductions and products."""

import builtins
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

from numpy.lib.array_utils import normalize_axis_tuple
from numpy.typing import DTypeLike

from priory._graph import special
from priory._graph.array import Expression, Operand, Rule, apply, as_expression
from priory._graph.docstrings import COMMON, by_position, described, numpydoc
from priory._graph.errors import refuse
from priory._graph.node import FLOAT, INT, Node
from priory._graph.numpy_rules import aggregates, arithmetic, matrices, shapes, transcendental
from priory._graph.numpy_rules.einsum import einsum
from priory._graph.numpy_rules.shapes import Axes
from priory._graph.ops import elementwise as el
from priory._graph.ops import movement
from priory.pytensor._recording import (
    JOINT_SHAPE,
    SAME_SHAPE,
    binary,
    missing_from,
    named,
    recorded,
    unary,
)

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

_unary = partial(unary, module=__name__)
_binary = partial(binary, module=__name__)


def _variadic(name: str, rule: Rule, what: str) -> Callable[..., Expression]:
    def function(*xs: "Operand", name: str | None = None) -> Expression:
        return named(reduce(lambda a, b: apply(rule, a, b), xs[1:], as_expression(xs[0])), name)

    summary = f"Return the {what} of one or more arrays, entry by entry."
    doc = numpydoc(summary, ["*xs : tensor_like", COMMON["name"]], JOINT_SHAPE)
    return described(function, name, __name__, doc)


def _of_a(ufunc: str, summary: str, name: str = "") -> Callable[..., Expression]:
    """As `unary`, where PyTensor calls the array `a`."""

    def function(a: "Operand") -> Expression:
        return apply(arithmetic.UFUNCS[ufunc], a)

    doc = numpydoc(summary, ["a : tensor_like"], SAME_SHAPE)
    return described(function, name or ufunc, __name__, doc)


def _of_data(name: str, takes: Sequence[str], summary: str) -> Callable[..., Expression]:
    """Return a function of scipy.special that has no operation in the graph."""

    def function(*arguments: Operand) -> Expression:
        return apply(transcendental.of_data, name, arguments)

    entry = f"{', '.join(takes)} : tensor_like\nNumbers or data. Anything random is refused."
    doc = numpydoc(summary, [entry], JOINT_SHAPE)
    return described(function, name, __name__, doc, by_position(takes))


# Arithmetic

add = _variadic("add", arithmetic.add, "sum")
mul = _variadic("mul", arithmetic.multiply, "product")
largest = _variadic("largest", el.maximum, "largest")
smallest = _variadic("smallest", el.minimum, "smallest")
logaddexp = _variadic("logaddexp", el.logaddexp, "log of the summed exponentials")
sub = _binary("subtract", "Return ``a - b``.", name="sub")
true_div = _binary("divide", "Return ``a / b``, as floats.", name="true_div")
int_div = floor_div = _binary("floor_divide", "Return ``a / b``, rounded down.", name="floor_div")
mod = _binary("remainder", "Return ``a % b``, which has the sign of `b`.", name="mod")
pow = _binary("power", "Return ``a ** b``.", name="pow")
maximum = _binary(
    "maximum",
    "Return the larger of each pair of entries. At a tie, `a` takes the derivative.",
    example=">>> maximum([-1.0, 2.0], 0).eval()\narray([0., 2.])",
)
minimum = _binary(
    "minimum", "Return the smaller of each pair of entries. At a tie, `a` takes the derivative."
)
abs = _unary("absolute", "Return each entry without its sign.", name="abs")
neg = _unary("negative", "Return ``-x``.", name="neg")
reciprocal = _unary("reciprocal", "Return ``1 / x``, as floats.")
sqr = square = _unary("square", "Return ``x * x``.")
sqrt = _unary("sqrt", "Return the square root of each entry, which is NaN below 0.")
sign = _unary("sign", "Return -1, 0 or 1, as each entry is negative, zero or positive.")
sgn = _of_a("sign", "Return -1, 0 or 1, as each entry is negative, zero or positive.", "sgn")
real = conj = conjugate = _unary("positive", "Return `x`, since every tensor is real.", name="conj")
imag = _unary(shapes.zeros_like, "Return zeros, since every tensor is real.", name="imag")
round_half_to_even = _unary(
    arithmetic.round_by,
    "Round to the nearest whole number, and a half to the even one.",
    name="round_half_to_even",
)
round_half_away_from_zero = _unary(
    arithmetic.round_half_away_from_zero,
    "Round to the nearest whole number, and a half to the one further from 0.",
)

# Tests and bits

lt = less = _binary("less", "Return ``a < b``, as booleans.")
le = less_equal = _binary("less_equal", "Return ``a <= b``, as booleans.")
gt = greater = _binary("greater", "Return ``a > b``, as booleans.")
ge = greater_equal = _binary("greater_equal", "Return ``a >= b``, as booleans.")
eq = equal = _binary(
    "equal",
    "Return whether each pair of entries is equal.",
    example=">>> eq([0, 1, 2], 1).eval()\narray([False,  True, False])",
)
neq = not_equal = _binary("not_equal", "Return whether each pair of entries differs.")
and_ = bitwise_and = _binary("bitwise_and", "Return ``a & b``: bitwise for integers, else logical.")
or_ = bitwise_or = _binary("bitwise_or", "Return ``a | b``: bitwise for integers, else logical.")
xor = bitwise_xor = _binary("bitwise_xor", "Return ``a ^ b``: bitwise for integers, else logical.")
invert = bitwise_not = _unary("invert", "Return ``~x``: bitwise for integers, else logical.")
isnan = _of_a("isnan", "Return whether each entry is NaN.")
isinf = _of_a("isinf", "Return whether each entry is infinite, of either sign.")
isfinite = _of_a("isfinite", "Return whether each entry is neither infinite nor NaN.")
isposinf = _unary(arithmetic.isposinf, "Return whether each entry is ``inf``.")
isneginf = _unary(arithmetic.isneginf, "Return whether each entry is ``-inf``.")

# Elementary functions

exp = _unary(
    "exp",
    "Return the exponential of each entry.",
    example=">>> exp([0, 1]).eval()\narray([1.        , 2.71828183])",
)
exp2 = _unary("exp2", "Return ``2 ** x``, as floats.")
expm1 = _unary("expm1", "Return ``exp(x) - 1``, with all of its digits near 0.")
log = _unary(
    "log",
    "Return the natural log of each entry, which is ``-inf`` at 0 and NaN below.",
    example=">>> log([0, 1]).eval()\narray([-inf,   0.])",
)
log1p = _unary("log1p", "Return ``log(1 + x)``, with all of its digits near 0.")
log2 = _unary("log2", "Return the log of each entry, to base 2.")
log10 = _unary("log10", "Return the log of each entry, to base 10.")
sin = _unary("sin", "Return the sine of angles in radians.")
cos = _unary("cos", "Return the cosine of angles in radians.")
tan = _unary("tan", "Return the tangent of angles in radians.")
arcsin = _unary("arcsin", "Return the angle, from -pi/2 to pi/2, whose sine is `x`.")
arccos = _unary("arccos", "Return the angle, from 0 to pi, whose cosine is `x`.")
arctan = _unary("arctan", "Return the angle, from -pi/2 to pi/2, whose tangent is `x`.")
arctan2 = _binary("arctan2", "Return the angle, from -pi to pi, of the point ``(b, a)``.")
sinh = _unary("sinh", "Return the hyperbolic sine of each entry.")
cosh = _unary("cosh", "Return the hyperbolic cosine of each entry.")
tanh = _unary("tanh", "Return the hyperbolic tangent of each entry.")
arcsinh = _unary("arcsinh", "Return the inverse of `sinh`.")
arccosh = _unary("arccosh", "Return the inverse of `cosh`, which is NaN below 1.")
arctanh = _unary("arctanh", "Return the inverse of `tanh`, which is NaN beyond -1 and 1.")
deg2rad = _of_a("deg2rad", "Convert angles from degrees to radians.")
rad2deg = _of_a("rad2deg", "Convert angles from radians to degrees.")

# Special functions

sigmoid = expit = _unary(
    "expit",
    "Return the logistic function ``1 / (1 + exp(-x))``, without overflow.",
    name="sigmoid",
    example=">>> sigmoid([-1000, 0, 1000]).eval()\narray([0. , 0.5, 1. ])",
)
softplus = log1pexp = _unary(el.softplus, "Return ``log(1 + exp(x))``, without overflow.")
log1mexp = _unary(
    arithmetic.log1mexp, "Return ``log(1 - exp(x))`` for `x` below 0, as Mächler (2012) does."
)
erf = _unary("erf", "Return the error function of each entry.")
erfc = _unary("erfc", "Return ``1 - erf(x)``, with all of its digits for large `x`.")
erfcx = _unary("erfcx", "Return ``exp(x ** 2) * erfc(x)``, without underflow for large `x`.")
erfinv = _unary("erfinv", "Return the inverse of `erf`, for `x` from -1 to 1.")
erfcinv = _unary("erfcinv", "Return the inverse of `erfc`, for `x` from 0 to 2.")
gamma = _unary("gamma", "Return the gamma function, which is ``(x - 1)!`` at whole numbers.")
gammaln = _unary("gammaln", "Return ``log(abs(gamma(x)))``, without overflow.")
psi = digamma = _unary("psi", "Return the derivative of `gammaln`.", name="digamma")
tri_gamma = _unary(el.trigamma, "Return the second derivative of `gammaln`.", name="tri_gamma")
gammainc = _binary(
    "gammainc", "Return the regularised lower incomplete gamma function of shape `a`, at `b`."
)
gammaincc = _binary("gammaincc", "Return ``1 - gammainc(a, b)``, with its digits in the tail.")
gammainccinv = _binary("gammainccinv", "Return the x at which ``gammaincc(a, x)`` is `b`.")
i0 = _unary("i0", "Return the modified Bessel function of the first kind, of order 0.")
i1 = _unary("i1", "Return the modified Bessel function of the first kind, of order 1.")
ive = _binary("ive", "Return ``iv(a, b) * exp(-abs(b))``, without overflow.")
kve = _binary("kve", "Return ``kv(a, b) * exp(b)``, without underflow.")
j0 = _of_data("j0", ["x"], "Return the Bessel function of the first kind, of order 0.")
j1 = _of_data("j1", ["x"], "Return the Bessel function of the first kind, of order 1.")
jv = _of_data("jv", ["v", "x"], "Return the Bessel function of the first kind, of order `v`.")
hyp2f1 = _of_data("hyp2f1", ["a", "b", "c", "z"], "Return Gauss's hypergeometric function at `z`.")
polygamma = special.polygamma
owens_t = special.owens_t
gammaincinv = special.gammaincinv
betaincinv = special.betaincinv


def switch(
    condition: Operand, if_true: Operand, if_false: Operand, *, name: str | None = None
) -> Expression:
    """Choose entry by entry. A branch that is not taken cannot spoil the value or its gradient.

    Parameters
    ----------
    condition : tensor_like
        Any entry but zero counts as true.
    if_true, if_false : tensor_like
    name : str, optional
        A name for the result.

    Returns
    -------
    TensorVariable
        Of the shape to which the arguments broadcast.

    Examples
    --------
    >>> import priory.pytensor.tensor as pt
    >>> x = pt.as_tensor([-1.0, 4.0])
    >>> pt.switch(x > 0, pt.sqrt(x), 0).eval()
    array([0., 2.])
    """
    return named(apply(arithmetic.where, condition, if_true, if_false), name)


@recorded
def floor(x: Node) -> Node:
    """Round down, to a float.

    Parameters
    ----------
    x : tensor_like

    Returns
    -------
    TensorVariable
        Of the same shape.
    """
    return el.floor(x)


@recorded
def ceil(x: Node) -> Node:
    """Round up, to a float.

    Parameters
    ----------
    x : tensor_like

    Returns
    -------
    TensorVariable
        Of the same shape.
    """
    return -el.floor(-x)


@recorded
def trunc(x: Node) -> Node:
    """Round towards zero, to a float.

    Parameters
    ----------
    x : tensor_like

    Returns
    -------
    TensorVariable
        Of the same shape.
    """
    return arithmetic.trunc(el.cast(x, FLOAT))


def clip(x: Operand, low: Operand, high: Operand) -> Expression:
    """Bring each entry within bounds.

    Parameters
    ----------
    x : tensor_like
    low, high : tensor_like
        The bounds. Where they cross, `high` prevails.

    Returns
    -------
    TensorVariable
        Of the shape to which the arguments broadcast.

    Examples
    --------
    >>> import priory.pytensor.tensor as pt
    >>> pt.clip([-2, 0.5, 2], 0, 1).eval()
    array([0. , 0.5, 1. ])
    """
    return minimum(maximum(x, low), high)


def power(x: Operand, y: Operand) -> Expression:
    """Return ``x ** y``.

    Parameters
    ----------
    x : tensor_like
        The base.
    y : tensor_like
        The exponent. A negative one gives floats, even of integers.

    Returns
    -------
    TensorVariable
        Of the shape to which the arguments broadcast.
    """
    return pow(x, y)


def divmod(x: Operand, y: Operand) -> tuple[Expression, Expression]:
    """Return ``x // y`` and ``x % y``.

    Parameters
    ----------
    x, y : tensor_like

    Returns
    -------
    quotient, remainder : TensorVariable
        Of the shape to which the arguments broadcast.
    """
    return floor_div(x, y), mod(x, y)


def ceil_intdiv(a: Operand, b: Operand) -> Expression:
    """Return ``a / b`` for integers, rounded up.

    Parameters
    ----------
    a, b : tensor_like of int

    Returns
    -------
    TensorVariable
        Of the shape to which the arguments broadcast.
    """
    return -floor_div(neg(a), b)


def round(a: Operand, mode: str | None = None) -> Expression:
    """Round to the nearest whole number. The dtype stays.

    Parameters
    ----------
    a : tensor_like
    mode : {"half_to_even", "half_away_from_zero"}, optional
        Where a half goes; by default, to the even number.

    Returns
    -------
    TensorVariable
        Of the same shape.

    Examples
    --------
    >>> import priory.pytensor.tensor as pt
    >>> pt.round([0.5, 1.5, 1.7]).eval()
    array([0., 2., 2.])
    """
    return apply(arithmetic.round_by, a, mode)


def iround(a: Operand, mode: str | None = None) -> Expression:
    """Round to the nearest whole number, as an integer.

    Parameters
    ----------
    a : tensor_like
    mode : {"half_to_even", "half_away_from_zero"}, optional
        Where a half goes; by default, to the even number.

    Returns
    -------
    TensorVariable
        Of the same shape.
    """
    return round(a, mode).astype(INT)


@recorded
def isclose(
    a: Node, b: Node, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Node:
    """Return whether each entry of `a` is within a tolerance of that of `b`.

    Parameters
    ----------
    a, b : tensor_like
        An infinity is close only to itself.
    rtol : float, default 1e-5
        The tolerance, as a share of ``abs(b)``.
    atol : float, default 1e-8
        A fixed tolerance, which is added to that.
    equal_nan : bool, default False
        Whether NaN is close to NaN.

    Returns
    -------
    TensorVariable
        Of the shape to which the arguments broadcast.
    """
    is_near = arithmetic.isclose(a, b, rtol, atol)
    are_nan = el.logical_and(arithmetic.isnan(a), arithmetic.isnan(b))
    return el.logical_or(is_near, are_nan) if equal_nan else is_near


def allclose(
    a: Operand, b: Operand, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Expression:
    """Return whether every entry of `a` is within a tolerance of that of `b`.

    Parameters
    ----------
    a, b : tensor_like
    rtol : float, default 1e-5
        The tolerance, as a share of ``abs(b)``.
    atol : float, default 1e-8
        A fixed tolerance, which is added to that.
    equal_nan : bool, default False
        Whether NaN is close to NaN.

    Returns
    -------
    TensorVariable, shape ()
        A boolean.
    """
    return isclose(a, b, rtol, atol, equal_nan).all()


def nan_to_num(
    x: Operand, nan: Operand = 0.0, posinf: Operand | None = None, neginf: Operand | None = None
) -> Expression:
    """Put finite numbers in the place of NaN and the infinities.

    Parameters
    ----------
    x : tensor_like
    nan : tensor_like, default 0.0
        What replaces NaN.
    posinf, neginf : tensor_like, optional
        What replaces each infinity; by default, the largest float of its sign.

    Returns
    -------
    TensorVariable
        Of the same shape.
    """
    return apply(arithmetic.nan_to_num, x, nan=nan, posinf=posinf, neginf=neginf)


def betainc(a: Operand, b: Operand, x: Operand) -> Expression:
    """Return the regularised incomplete beta function: the cdf of the beta distribution.

    Parameters
    ----------
    a, b : tensor_like
        The shapes, above 0.
    x : tensor_like
        The upper limit of the integral, from 0 to 1.

    Returns
    -------
    TensorVariable
        Of the shape to which the arguments broadcast.
    """
    return apply(transcendental.betainc, a, b, x)


def gammal(k: Operand, x: Operand) -> Expression:
    """Return the lower incomplete gamma function, ``gammainc(k, x) * gamma(k)``.

    Parameters
    ----------
    k : tensor_like
        The shape, above 0.
    x : tensor_like
        The upper limit of the integral.

    Returns
    -------
    TensorVariable
        Of the shape to which the arguments broadcast.
    """
    return gammainc(k, x) * gamma(k)


def gammau(k: Operand, x: Operand) -> Expression:
    """Return the upper incomplete gamma function, ``gammaincc(k, x) * gamma(k)``.

    Parameters
    ----------
    k : tensor_like
        The shape, above 0.
    x : tensor_like
        The lower limit of the integral.

    Returns
    -------
    TensorVariable
        Of the shape to which the arguments broadcast.
    """
    return gammaincc(k, x) * gamma(k)


def chi2sf(x: Operand, k: Operand) -> Expression:
    """Return the chance that a chi-squared variable exceeds `x`.

    Parameters
    ----------
    x : tensor_like
    k : tensor_like
        Its degrees of freedom.

    Returns
    -------
    TensorVariable
        Of the shape to which the arguments broadcast.
    """
    return gammaincc(true_div(k, 2), true_div(x, 2))


def iv(v: Operand, x: Operand) -> Expression:
    """Return the modified Bessel function of the first kind.

    Parameters
    ----------
    v : tensor_like
        The order. There is no derivative by it.
    x : tensor_like
        It may be negative only if the order is whole.

    Returns
    -------
    TensorVariable
        Of the shape to which the arguments broadcast.
    """
    return apply(transcendental.iv, v, x)


def kv(v: Operand, x: Operand) -> Expression:
    """Return the modified Bessel function of the second kind.

    Parameters
    ----------
    v : tensor_like
        The order.
    x : tensor_like
        The result is infinite at 0, and NaN below.

    Returns
    -------
    TensorVariable
        Of the shape to which the arguments broadcast.
    """
    return apply(transcendental.kv, v, x)


def kn(n: Operand, x: Operand) -> Expression:
    """Return the modified Bessel function of the second kind, as `kv` does.

    Parameters
    ----------
    n : tensor_like
        The order, which here need not be whole.
    x : tensor_like

    Returns
    -------
    TensorVariable
        Of the shape to which the arguments broadcast.
    """
    return kv(n, x)


# Reductions


def sum(
    input: Operand,
    axis: Axes | None = None,
    dtype: DTypeLike | None = None,
    keepdims: bool = False,
    acc_dtype: DTypeLike | None = None,
) -> Expression:
    """Add up the entries. Booleans count as 0 and 1.

    Parameters
    ----------
    input : tensor_like
    axis : int or tuple of int, optional
        The axes to reduce; by default, all of them.
    dtype : dtype, optional
        What the entries are converted to first.
    keepdims : bool, default False
        Whether each reduced axis stays, with length 1.
    acc_dtype : dtype, optional
        Accepted and ignored.

    Returns
    -------
    TensorVariable
        Without the reduced axes, unless they are kept.

    Examples
    --------
    >>> import priory.pytensor.tensor as pt
    >>> pt.sum([[1, 2], [3, 4]], axis=0).eval()
    array([4, 6])
    """
    return as_expression(input).sum(axis, dtype, keepdims)


def prod(
    input: Operand,
    axis: Axes | None = None,
    dtype: DTypeLike | None = None,
    keepdims: bool = False,
    acc_dtype: DTypeLike | None = None,
    no_zeros_in_input: bool = False,
) -> Expression:
    """Multiply the entries together. The gradient is right even where some are zero.

    Parameters
    ----------
    input : tensor_like
    axis : int or tuple of int, optional
        The axes to reduce; by default, all of them.
    dtype : dtype, optional
        What the entries are converted to first.
    keepdims : bool, default False
        Whether each reduced axis stays, with length 1.
    acc_dtype, no_zeros_in_input : optional
        Accepted and ignored.

    Returns
    -------
    TensorVariable
        Without the reduced axes, unless they are kept.
    """
    return as_expression(input).prod(axis, dtype, keepdims)


def mean(
    input: Operand,
    axis: Axes | None = None,
    dtype: DTypeLike | None = None,
    keepdims: bool = False,
    acc_dtype: DTypeLike | None = None,
) -> Expression:
    """Return the mean of the entries, as floats.

    Parameters
    ----------
    input : tensor_like
    axis : int or tuple of int, optional
        The axes to reduce; by default, all of them.
    dtype : dtype, optional
        What the entries are converted to first.
    keepdims : bool, default False
        Whether each reduced axis stays, with length 1.
    acc_dtype : dtype, optional
        Accepted and ignored.

    Returns
    -------
    TensorVariable
        Without the reduced axes, unless they are kept.

    Examples
    --------
    >>> import priory.pytensor.tensor as pt
    >>> pt.mean([[1, 2], [3, 4]], axis=1).eval()
    array([1.5, 3.5])
    """
    return as_expression(input).mean(axis, dtype, keepdims)


def var(
    input: Operand,
    axis: Axes | None = None,
    ddof: int = 0,
    keepdims: bool = False,
    corrected: bool = False,
) -> Expression:
    """Return the variance of the entries.

    Parameters
    ----------
    input : tensor_like
    axis : int or tuple of int, optional
        The axes to reduce; by default, all of them.
    ddof : int, default 0
        The sum of squares is divided by the number of entries less this.
    keepdims : bool, default False
        Whether each reduced axis stays, with length 1.
    corrected : bool, default False
        Accepted and ignored.

    Returns
    -------
    TensorVariable
        Without the reduced axes, unless they are kept.
    """
    return as_expression(input).var(axis, ddof, keepdims)


def std(
    input: Operand,
    axis: Axes | None = None,
    ddof: int = 0,
    keepdims: bool = False,
    corrected: bool = False,
) -> Expression:
    """Return the standard deviation of the entries.

    Parameters
    ----------
    input : tensor_like
    axis : int or tuple of int, optional
        The axes to reduce; by default, all of them.
    ddof : int, default 0
        The sum of squares is divided by the number of entries less this.
    keepdims : bool, default False
        Whether each reduced axis stays, with length 1.
    corrected : bool, default False
        Accepted and ignored.

    Returns
    -------
    TensorVariable
        Without the reduced axes, unless they are kept.

    Examples
    --------
    >>> import priory.pytensor.tensor as pt
    >>> pt.std([1, 3, 5], ddof=1).eval()
    array(2.)
    """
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
    """Return the largest entry. Entries that tie share the derivative.

    Parameters
    ----------
    x : tensor_like
    axis : int or tuple of int, optional
        The axes to reduce; by default, all of them.
    keepdims : bool, default False
        Whether each reduced axis stays, with length 1.
    initial : tensor_like, optional
        A value that competes with the entries, and is the result if there are none.

    Returns
    -------
    TensorVariable
        Without the reduced axes, unless they are kept.

    Examples
    --------
    >>> import priory.pytensor.tensor as pt
    >>> pt.max([[1, 5], [3, 2]], axis=1).eval()
    array([5, 3])
    """
    return apply(_extreme, x, axis, keepdims, initial, True)


def min(
    x: Operand, axis: Axes | None = None, keepdims: bool = False, initial: Operand | None = None
) -> Expression:
    """Return the smallest entry. Entries that tie share the derivative.

    Parameters
    ----------
    x : tensor_like
    axis : int or tuple of int, optional
        The axes to reduce; by default, all of them.
    keepdims : bool, default False
        Whether each reduced axis stays, with length 1.
    initial : tensor_like, optional
        A value that competes with the entries, and is the result if there are none.

    Returns
    -------
    TensorVariable
        Without the reduced axes, unless they are kept.
    """
    return apply(_extreme, x, axis, keepdims, initial, False)


def _with_axes_last(x: Node, axis: Axes | None) -> Node:
    """Return the array with the given axes joined into one, at the end."""
    axes = range(x.ndim) if axis is None else sorted(normalize_axis_tuple(axis, x.ndim))
    kept = [each for each in range(x.ndim) if each not in axes]
    return shapes.reshape(movement.arrange(x, [*kept, *axes]), (*(x.shape[k] for k in kept), -1))


@recorded
def argmax(x: Node, axis: Axes | None = None, keepdims: bool = False) -> Node:
    """Return the first position of the largest entry, or of a NaN.

    Parameters
    ----------
    x : tensor_like
    axis : int or tuple of int, optional
        The axes to search; by default, all. Several count as one that is flattened.
    keepdims : bool, default False
        Whether each reduced axis stays, with length 1.

    Returns
    -------
    TensorVariable
        Without the reduced axes, unless they are kept.

    Examples
    --------
    >>> import priory.pytensor.tensor as pt
    >>> pt.argmax([1, 5, 5]).eval()
    array(1)
    """
    positions = aggregates.argmax(_with_axes_last(x, axis), -1)
    return movement.reshape(positions, aggregates.max(x, axis, keepdims).shape)


@recorded
def argmin(x: Node, axis: Axes | None = None, keepdims: bool = False) -> Node:
    """Return the first position of the smallest entry, or of a NaN.

    Parameters
    ----------
    x : tensor_like
    axis : int or tuple of int, optional
        The axes to search; by default, all. Several count as one that is flattened.
    keepdims : bool, default False
        Whether each reduced axis stays, with length 1.

    Returns
    -------
    TensorVariable
        Without the reduced axes, unless they are kept.
    """
    return argmax.rule(-x, axis, keepdims)


def max_and_argmax(
    a: Operand, axis: Axes | None = None, keepdims: bool = False
) -> list[Expression]:
    """Return both `max` and `argmax`.

    Parameters
    ----------
    a : tensor_like
    axis : int or tuple of int, optional
        The axes to reduce; by default, all of them.
    keepdims : bool, default False
        Whether each reduced axis stays, with length 1.

    Returns
    -------
    list of TensorVariable
        The largest entries, and their positions.
    """
    return [max(a, axis, keepdims), argmax(a, axis, keepdims)]


def all(x: Operand, axis: Axes | None = None, keepdims: bool = False) -> Expression:
    """Return whether no entry is zero or false.

    Parameters
    ----------
    x : tensor_like
    axis : int or tuple of int, optional
        The axes to reduce; by default, all of them.
    keepdims : bool, default False
        Whether each reduced axis stays, with length 1.

    Returns
    -------
    TensorVariable
        Without the reduced axes, unless they are kept.
    """
    return apply(aggregates.all, x, axis, keepdims)


def any(x: Operand, axis: Axes | None = None, keepdims: bool = False) -> Expression:
    """Return whether some entry is not zero or false.

    Parameters
    ----------
    x : tensor_like
    axis : int or tuple of int, optional
        The axes to reduce; by default, all of them.
    keepdims : bool, default False
        Whether each reduced axis stays, with length 1.

    Returns
    -------
    TensorVariable
        Without the reduced axes, unless they are kept.
    """
    return apply(aggregates.any, x, axis, keepdims)


def ptp(a: Operand, axis: Axes | None = None) -> Expression:
    """Return the largest entry less the smallest.

    Parameters
    ----------
    a : tensor_like
    axis : int or tuple of int, optional
        The axes to reduce; by default, all of them.

    Returns
    -------
    TensorVariable
        Without the reduced axes.
    """
    return apply(aggregates.ptp, a, axis)


def logsumexp(x: Operand, axis: Axes | None = None, keepdims: bool = False) -> Expression:
    """Return ``log(sum(exp(x), axis))``, without overflow.

    Parameters
    ----------
    x : tensor_like
    axis : int or tuple of int, optional
        The axes to reduce; by default, all of them.
    keepdims : bool, default False
        Whether each reduced axis stays, with length 1.

    Returns
    -------
    TensorVariable
        Without the reduced axes, unless they are kept.

    Examples
    --------
    >>> import priory.pytensor.tensor as pt
    >>> pt.logsumexp([1000.0, 1000.0]).eval()
    array(1000.69314718)
    """
    return apply(aggregates.logsumexp, x, axis, keepdims)


def _middle(ordered: Node) -> Node:
    length = ordered.shape[-1]
    return aggregates.mean(
        movement.along(ordered, -1, slice((length - 1) // 2, length // 2 + 1)), -1
    )


def median(x: Operand, axis: Axes | None = None) -> Expression:
    """Return the middle entry in order of size, or the mean of the middle two.

    Parameters
    ----------
    x : tensor_like
    axis : int or tuple of int, optional
        The axes to reduce; by default, all of them.

    Returns
    -------
    TensorVariable
        Floats, without the reduced axes.
    """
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
    """Return the sample covariances of some variables.

    Parameters
    ----------
    m : tensor_like, shape (variables, observations)
        A vector is one variable.
    y : tensor_like, optional
        More variables, laid out as `m` is.
    rowvar : bool, default True
        Whether each row is a variable, or each column.
    bias : bool, default False
        Whether to divide by the number of observations, and not by one less.
    ddof : int, optional
        What to take from that number before dividing. It overrides `bias`.
    fweights, aweights : None
        Weights are refused.

    Returns
    -------
    TensorVariable, shape (variables, variables)
        A scalar, for one variable.
    """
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
    """Return the product of vectors or matrices. A scalar just multiplies.

    Parameters
    ----------
    l : tensor_like
        Its last axis is summed over.
    r : tensor_like
        Its only axis, or its last but one, is summed over.

    Returns
    -------
    TensorVariable
        The other axes of `l`, and then those of `r`. For batches that broadcast, use `matmul`.

    Examples
    --------
    >>> import priory.pytensor.tensor as pt
    >>> pt.dot([[1, 2], [3, 4]], [1, 10]).eval()
    array([21, 43])
    """
    return apply(matrices.dot, l, r)


def dense_dot(a: Operand, b: Operand) -> Expression:
    """Return the product of vectors or matrices, as `dot` does.

    Parameters
    ----------
    a, b : tensor_like

    Returns
    -------
    TensorVariable
        The axes of `a` that are not summed over, and then those of `b`.
    """
    return dot(a, b)


def matmul(x1: Operand, x2: Operand, dtype: DTypeLike | None = None) -> Expression:
    """Return ``x1 @ x2``. Axes before the last two are a batch, and broadcast.

    Parameters
    ----------
    x1 : tensor_like, shape (..., m, k) or (k,)
    x2 : tensor_like, shape (..., k, n) or (k,)
    dtype : dtype, optional
        What the result is converted to.

    Returns
    -------
    TensorVariable, shape (..., m, n)
        Without m or n, where that argument is a vector.
    """
    product = apply(matrices.matmul, x1, x2)
    return product if dtype is None else product.astype(dtype)


def vecdot(x1: Operand, x2: Operand, dtype: DTypeLike | None = None) -> Expression:
    """Return the inner product of each pair in batches of vectors.

    Parameters
    ----------
    x1, x2 : tensor_like, shape (..., k)
    dtype : dtype, optional
        What the result is converted to.

    Returns
    -------
    TensorVariable, shape (...)
    """
    return matvec(as_expression(x1)[..., None, :], x2, dtype)[..., 0]


def matvec(x1: Operand, x2: Operand, dtype: DTypeLike | None = None) -> Expression:
    """Multiply a batch of matrices by a batch of vectors.

    Parameters
    ----------
    x1 : tensor_like, shape (..., m, k)
    x2 : tensor_like, shape (..., k)
    dtype : dtype, optional
        What the result is converted to.

    Returns
    -------
    TensorVariable, shape (..., m)
    """
    return matmul(x1, as_expression(x2)[..., None], dtype)[..., 0]


def vecmat(x1: Operand, x2: Operand, dtype: DTypeLike | None = None) -> Expression:
    """Multiply a batch of vectors by a batch of matrices.

    Parameters
    ----------
    x1 : tensor_like, shape (..., k)
    x2 : tensor_like, shape (..., k, n)
    dtype : dtype, optional
        What the result is converted to.

    Returns
    -------
    TensorVariable, shape (..., n)
    """
    return matmul(as_expression(x1)[..., None, :], x2, dtype)[..., 0, :]


@recorded
def batched_dot(a: Node, b: Node) -> Node:
    """Return `dot` of each pair along the first axes.

    Parameters
    ----------
    a, b : tensor_like
        Their first axes have one length.

    Returns
    -------
    TensorVariable
        That axis, and then those of one product.
    """
    left, right = "ijklmn"[: a.ndim - 1], "opqrst"[: b.ndim - 1]
    if left and right:
        right = right.replace(right[-builtins.min(2, len(right))], left[-1])
    kept = "".join(axis for axis in left + right if (axis in left) != (axis in right))
    return einsum(f"b{left},b{right}->b{kept}", (a, b))


def outer(x: Operand, y: Operand) -> Expression:
    """Return the product of every entry of `x` with every entry of `y`.

    Parameters
    ----------
    x, y : tensor_like
        Each is flattened first.

    Returns
    -------
    TensorVariable, shape (x.size, y.size)

    Examples
    --------
    >>> import priory.pytensor.tensor as pt
    >>> pt.outer([1, 2], [1, 10]).eval()
    array([[ 1, 10],
           [ 2, 20]])
    """
    return apply(matrices.outer, x, y)


def tensordot(a: Operand, b: Operand, axes: int | Sequence[Any] = 2) -> Expression:
    """Multiply two arrays, and sum over pairs of their axes.

    Parameters
    ----------
    a, b : tensor_like
    axes : int or pair of sequences of int, default 2
        The axes of `a`, and the matching ones of `b`. A number n pairs the last n of `a` with the
        first n of `b`.

    Returns
    -------
    TensorVariable
        The other axes of `a`, and then those of `b`.
    """
    return apply(matrices.tensordot, a, b, axes)


__getattr__ = missing_from(__name__)
