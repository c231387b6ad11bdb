"""Covariance functions that depend on where the inputs are, and not only on their difference."""

from collections.abc import Callable
from typing import Any

from priory._distributions.base import as_real
from priory._graph.array import Expression, Operand
from priory._graph.functions import exp, sqrt
from priory.pymc.gp import _matrices
from priory.pymc.gp._covariance import BaseCovariance, Covariance, Dims
from priory.pymc.gp._matrices import filled, n_rows, square_distances

Function = Callable[..., Operand]


class Linear(Covariance):
    """The dot product of ``x - c`` and ``x' - c``, whose functions are planes through `c`.

    Parameters
    ----------
    input_dim : int
        The number of columns that the inputs have.
    c : tensor_like
        The origin: a number, or one for each active column.
    active_dims : sequence of int, optional
        The columns that are used; by default, all.
    """

    def __init__(self, input_dim: int, c: Operand, active_dims: Dims = None) -> None:
        super().__init__(input_dim, active_dims)
        self.c = c

    def diag(self, X: Operand) -> Expression:
        return ((self._slice(X)[0] - self.c) ** 2).sum(axis=1)

    def full(self, X: Operand, Xs: Operand | None = None) -> Expression:
        first, second = self._slice(X, Xs)
        return (first - self.c) @ ((first if second is None else second) - self.c).T


class Polynomial(Linear):
    """The `Linear` kernel plus `offset`, to the power `d`.

    Parameters
    ----------
    input_dim : int
        The number of columns that the inputs have.
    c : tensor_like
        The origin: a number, or one for each active column.
    d : tensor_like
        The degree.
    offset : tensor_like
        The larger it is, the more weight the lower degrees have.
    active_dims : sequence of int, optional
        The columns that are used; by default, all.
    """

    def __init__(
        self, input_dim: int, c: Operand, d: Operand, offset: Operand, active_dims: Dims = None
    ) -> None:
        super().__init__(input_dim, c, active_dims)
        self.d = d
        self.offset = offset

    def diag(self, X: Operand) -> Expression:
        return (super().diag(X) + self.offset) ** self.d

    def full(self, X: Operand, Xs: Operand | None = None) -> Expression:
        return (super().full(X, Xs) + self.offset) ** self.d


def _checked_function(name: str, function: Function) -> Function:
    if not callable(function):
        raise TypeError(f"{name} must be a function, got {function!r}")
    return function


def _checked_kernel(cov_func: BaseCovariance) -> BaseCovariance:
    if not isinstance(cov_func, BaseCovariance):
        raise TypeError(f"cov_func must be a covariance function, got {cov_func!r}")
    return cov_func


def _called(function: Function, X: Expression, args: Any) -> Expression:
    """`args` is nothing, one more argument, or a tuple of them."""
    if args is None:
        return as_real(function(X))
    return as_real(function(X, *args) if isinstance(args, tuple) else function(X, args))


class WarpedInput(Covariance):
    """A kernel of inputs that a function has first transformed.

    Parameters
    ----------
    input_dim : int
        The number of columns that the inputs have.
    cov_func : covariance function
        It is given the transformed inputs.
    warp_func : callable
        ``warp_func(X, *args)`` returns a row for each input, from the active columns.
    args : object or tuple, optional
        One more argument for that function, or a tuple of them. They may be random.
    active_dims : sequence of int, optional
        The columns that are used; by default, all.
    """

    def __init__(
        self,
        input_dim: int,
        cov_func: BaseCovariance,
        warp_func: Function,
        args: Any = None,
        active_dims: Dims = None,
    ) -> None:
        super().__init__(input_dim, active_dims)
        self.cov_func = _checked_kernel(cov_func)
        self.warp_func = _checked_function("warp_func", warp_func)
        self.args = args

    def diag(self, X: Operand) -> Expression:
        return self.cov_func(_called(self.warp_func, self._slice(X)[0], self.args), diag=True)

    def full(self, X: Operand, Xs: Operand | None = None) -> Expression:
        first, second = self._slice(X, Xs)
        warped = None if second is None else _called(self.warp_func, second, self.args)
        return self.cov_func(_called(self.warp_func, first, self.args), warped)


class Gibbs(Covariance):
    """A squared exponential kernel in one column, whose length scale varies (Gibbs, 1997).

    The formula is equation 4.32 of Rasmussen and Williams (2006).

    Parameters
    ----------
    input_dim : int
        The number of columns that the inputs have.
    lengthscale_func : callable
        ``lengthscale_func(X, *args)`` returns the length scale at each input.
    args : object or tuple, optional
        One more argument for that function, or a tuple of them. They may be random.
    active_dims : sequence of int, optional
        The one column that is used. It is needed if there are several.
    """

    def __init__(
        self, input_dim: int, lengthscale_func: Function, args: Any = None, active_dims: Dims = None
    ) -> None:
        super().__init__(input_dim, active_dims)
        if self.n_dims != 1:
            raise NotImplementedError(f"Gibbs takes one active column, not {self.n_dims}")
        self.lengthscale_func = _checked_function("lengthscale_func", lengthscale_func)
        self.args = args

    def diag(self, X: Operand) -> Expression:
        return filled(1.0, n_rows(X))

    def full(self, X: Operand, Xs: Operand | None = None) -> Expression:
        first, second = self._slice(X, Xs)
        left = _called(self.lengthscale_func, first, self.args).reshape(-1, 1)
        right = left if second is None else _called(self.lengthscale_func, second, self.args)
        right = right.reshape(1, -1)
        spread = left**2 + right**2
        return sqrt(2 * left * right / spread) * exp(-square_distances(first, second) / spread)


class ScaledCov(Covariance):
    """A kernel whose amplitude varies: ``s(x) * cov_func(x, x') * s(x')``.

    Parameters
    ----------
    input_dim : int
        The number of columns that the inputs have.
    cov_func : covariance function
        It is given the active columns.
    scaling_func : callable
        ``scaling_func(X, *args)`` returns s at each input, from the active columns.
    args : object or tuple, optional
        One more argument for that function, or a tuple of them. They may be random.
    active_dims : sequence of int, optional
        The columns that are used; by default, all.
    """

    def __init__(
        self,
        input_dim: int,
        cov_func: BaseCovariance,
        scaling_func: Function,
        args: Any = None,
        active_dims: Dims = None,
    ) -> None:
        super().__init__(input_dim, active_dims)
        self.cov_func = _checked_kernel(cov_func)
        self.scaling_func = _checked_function("scaling_func", scaling_func)
        self.args = args

    def _scales(self, columns: Expression) -> Expression:
        return _called(self.scaling_func, columns, self.args).ravel()

    def diag(self, X: Operand) -> Expression:
        columns, _ = self._slice(X)
        return self._scales(columns) ** 2 * self.cov_func(columns, diag=True)

    def full(self, X: Operand, Xs: Operand | None = None) -> Expression:
        first, second = self._slice(X, Xs)
        left = self._scales(first)
        right = left if second is None else self._scales(second)
        return left[:, None] * right * self.cov_func(first, second)


class Coregion(Covariance):
    """The covariance ``B[x, x']`` between outputs, which one column numbers from 0.

    Times a kernel of the other columns, it is the intrinsic coregionalisation model (Bonilla, Chai
    and Williams, 2008). Pass `B`, or else both `W` and `kappa`.

    Parameters
    ----------
    input_dim : int
        The number of columns that the inputs have.
    W : tensor_like of shape (outputs, rank), optional
        Each output's loadings on shared functions, for ``B = W @ W.T + diag(kappa)``.
    kappa : tensor_like of shape (outputs,), optional
        The variance that each output has by itself.
    B : tensor_like of shape (outputs, outputs), optional
        The covariance matrix of the outputs.
    active_dims : sequence of int, optional
        The one column that is used. It is needed if there are several.
    """

    def __init__(
        self,
        input_dim: int,
        W: Operand | None = None,
        kappa: Operand | None = None,
        B: Operand | None = None,
        active_dims: Dims = None,
    ) -> None:
        super().__init__(input_dim, active_dims)
        if self.n_dims != 1:
            raise ValueError(f"Coregion takes one active column, not {self.n_dims}")
        if B is not None and W is None and kappa is None:
            self.B = as_real(B)
        elif B is None and W is not None and kappa is not None:
            self.W = as_real(W)
            self.kappa = as_real(kappa)
            self.B = self.W @ self.W.T + _matrices.diag(self.kappa)
        else:
            raise ValueError("Coregion needs either B, or both W and kappa")

    def diag(self, X: Operand) -> Expression:
        return _matrices.diag(self.B)[_outputs(self._slice(X)[0])]

    def full(self, X: Operand, Xs: Operand | None = None) -> Expression:
        first, second = self._slice(X, Xs)
        return self.B[:, _outputs(first if second is None else second)][_outputs(first)]


def _outputs(column: Expression) -> Expression:
    return column[:, 0].astype(int)
