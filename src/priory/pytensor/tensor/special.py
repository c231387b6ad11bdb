"""The functions that PyTensor keeps under SciPy's name."""

from priory._graph.array import Expression, Operand, apply
from priory._graph.node import Node
from priory._graph.numpy_rules import aggregates, arithmetic
from priory._graph.numpy_rules.shapes import Axes
from priory.pytensor._recording import binary, missing_from, recorded, unary
from priory.pytensor.tensor.math import gamma, gammaln, log, logaddexp, logsumexp, neg, sum

__all__ = [
    "beta", "betaln", "factorial", "gamma", "gammaln", "log", "log_softmax", "logaddexp", "logit",
    "logsumexp", "neg", "poch", "softmax", "sum", "xlog1py", "xlogy",
]  # fmt: skip

logit = unary("logit", "Return the log odds, ``log(x / (1 - x))``.", module=__name__)
beta = binary("beta", "Return ``gamma(a) * gamma(b) / gamma(a + b)``.", module=__name__)
betaln = binary("betaln", "Return ``log(abs(beta(a, b)))``, without overflow.", module=__name__)


def softmax(c: Operand, axis: Axes | None = None) -> Expression:
    """Return ``exp(c)``, scaled to add up to 1, without overflow.

    Parameters
    ----------
    c : tensor_like
        Log weights.
    axis : int or tuple of int, optional
        The axes along which the shares add up to 1. By default all entries do together, so rows of
        probabilities need ``axis=-1``.

    Returns
    -------
    TensorVariable
        Of the same shape.

    Examples
    --------
    >>> import priory.pytensor.tensor as pt
    >>> pt.special.softmax([[0, 0], [1000, 0]], axis=-1).eval()
    array([[0.5, 0.5],
           [1. , 0. ]])
    """
    return apply(aggregates.softmax, c, axis)


def log_softmax(c: Operand, axis: Axes | None = None) -> Expression:
    """Return the log of `softmax`, exact in the tails.

    Parameters
    ----------
    c : tensor_like
        Log weights.
    axis : int or tuple of int, optional
        The axes along which the shares add up to 1. By default all entries do together, so rows of
        probabilities need ``axis=-1``.

    Returns
    -------
    TensorVariable
        Of the same shape.
    """
    return apply(aggregates.log_softmax, c, axis)


@recorded
def factorial(n: Node) -> Node:
    """Return ``gamma(n + 1)``, as floats.

    Parameters
    ----------
    n : tensor_like
        It need not be whole.

    Returns
    -------
    TensorVariable
        Of the same shape.
    """
    return arithmetic.gamma(n + 1)


def poch(z: Operand, m: Operand) -> Expression:
    """Return the rising factorial, ``gamma(z + m) / gamma(z)``.

    Parameters
    ----------
    z : tensor_like
        The first factor.
    m : tensor_like
        The number of factors, which need not be whole.

    Returns
    -------
    TensorVariable
        Of the shape to which the arguments broadcast.
    """
    return apply(arithmetic.poch, z, m)


def xlogy(x: Operand, y: Operand) -> Expression:
    """Return ``x * log(y)``, which is 0 where `x` is.

    Parameters
    ----------
    x, y : tensor_like

    Returns
    -------
    TensorVariable
        Of the shape to which the arguments broadcast.
    """
    return apply(arithmetic.xlogy, x, y)


def xlog1py(x: Operand, y: Operand) -> Expression:
    """Return ``x * log1p(y)``, which is 0 where `x` is.

    Parameters
    ----------
    x, y : tensor_like

    Returns
    -------
    TensorVariable
        Of the shape to which the arguments broadcast.
    """
    return apply(arithmetic.xlog1py, x, y)


__getattr__ = missing_from(__name__)
