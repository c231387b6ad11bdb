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

logit, beta, betaln = unary("logit"), binary("beta"), binary("betaln")


def softmax(c: Operand, axis: Axes | None = None) -> Expression:
    """Return ``exp(c)``, scaled to add up to 1 along `axis`; by default, over all entries."""
    return apply(aggregates.softmax, c, axis)


def log_softmax(c: Operand, axis: Axes | None = None) -> Expression:
    """Return the log of `softmax`, exact in the tails."""
    return apply(aggregates.log_softmax, c, axis)


@recorded
def factorial(n: Node) -> Node:
    """Return ``gamma(n + 1)``."""
    return arithmetic.gamma(n + 1)


def poch(z: Operand, m: Operand) -> Expression:
    """Return the rising factorial, ``gamma(z + m) / gamma(z)``."""
    return apply(arithmetic.poch, z, m)


def xlogy(x: Operand, y: Operand) -> Expression:
    """Return ``x * log(y)``, which is 0 where `x` is."""
    return apply(arithmetic.xlogy, x, y)


def xlog1py(x: Operand, y: Operand) -> Expression:
    """Return ``x * log1p(y)``, which is 0 where `x` is."""
    return apply(arithmetic.xlog1py, x, y)


__getattr__ = missing_from(__name__)
