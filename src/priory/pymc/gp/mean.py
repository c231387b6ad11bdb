"""Mean functions. Call one on inputs for the mean at each; add or multiply them."""

from priory._distributions.base import as_real
from priory._graph.array import Expression, Operand
from priory.pymc.gp._matrices import filled, n_rows

__all__ = ["Add", "Constant", "Linear", "Mean", "Prod", "Zero"]


class Mean:
    """A mean function. A subclass defines ``__call__(X)``."""

    def __call__(self, X: Operand) -> Expression:
        raise NotImplementedError(f"{type(self).__name__} does not define __call__(X)")

    def __add__(self, other: "Mean") -> "Add":
        return Add(self, other)

    def __mul__(self, other: "Mean") -> "Prod":
        return Prod(self, other)


class Zero(Mean):
    """A mean of 0."""

    def __call__(self, X: Operand) -> Expression:
        return filled(0.0, n_rows(X))


class Constant(Mean):
    """A mean that does not depend on the inputs.

    Parameters
    ----------
    c : tensor_like, default 0
        A number, or one for each input.
    """

    def __init__(self, c: Operand = 0) -> None:
        self.c = c

    def __call__(self, X: Operand) -> Expression:
        return filled(self.c, n_rows(X))


class Linear(Mean):
    """The mean ``X @ coeffs + intercept``.

    Parameters
    ----------
    coeffs : tensor_like of shape (columns,)
        The slope along each column of the inputs.
    intercept : tensor_like, default 0
        The mean at the origin.
    """

    def __init__(self, coeffs: Operand, intercept: Operand = 0) -> None:
        self.A = coeffs
        self.b = intercept

    def __call__(self, X: Operand) -> Expression:
        mean = as_real(X).dot(self.A) + self.b
        return mean[:, 0] if mean.node.shape[1:] == (1,) else mean


class _Pair(Mean):
    def __init__(self, first_mean: Mean, second_mean: Mean) -> None:
        for mean in (first_mean, second_mean):
            if not callable(mean):
                raise TypeError(f"{mean!r} is no mean function; wrap it in pm.gp.mean.Constant")
        self.m1 = first_mean
        self.m2 = second_mean


class Add(_Pair):
    """The sum of two mean functions, which ``a + b`` makes.

    Parameters
    ----------
    first_mean, second_mean : Mean
        Each is called on the same inputs.
    """

    def __call__(self, X: Operand) -> Expression:
        return as_real(self.m1(X)) + self.m2(X)


class Prod(_Pair):
    """The product of two mean functions, which ``a * b`` makes.

    Parameters
    ----------
    first_mean, second_mean : Mean
        Each is called on the same inputs.
    """

    def __call__(self, X: Operand) -> Expression:
        return as_real(self.m1(X)) * self.m2(X)
