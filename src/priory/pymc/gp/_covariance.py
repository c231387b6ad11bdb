"""What every covariance function has, and how they combine."""

import numbers
import operator
from collections.abc import Sequence
from functools import reduce
from typing import Any, TypeAlias

import numpy as np

from priory._base.alerts import PrioryWarning, warn
from priory._base.types import Array
from priory._base.validation import as_count
from priory._distributions.base import as_real
from priory._distributions.docstrings import inherit_docstrings
from priory._graph.array import Expression, Operand
from priory.pymc.gp import _matrices
from priory.pymc.gp._matrices import filled, n_rows

Dims: TypeAlias = Sequence[int] | Array | None


class BaseCovariance:
    """A covariance function. A subclass defines `full` and `diag`."""

    __array_ufunc__ = None  # so that `array * kernel` is left to this class
    __pandas_priority__ = 10_000  # above a DataFrame's 4000, so `frame * kernel` is too

    def __init_subclass__(cls, **options: object) -> None:
        super().__init_subclass__(**options)
        inherit_docstrings(cls)

    def __call__(self, X: Operand, Xs: Operand | None = None, diag: bool = False) -> Expression:
        """Return the covariances between the rows of `X` and those of `Xs`.

        Parameters
        ----------
        X : tensor_like of shape (n, input_dim)
            A row for each input.
        Xs : tensor_like of shape (m, input_dim), optional
            Other inputs; by default, `X`.
        diag : bool, default False
            Whether to return only the variance at each row of `X`.

        Returns
        -------
        Expression of shape (n, m), or (n,) with `diag`
            What `full` or `diag` returns.
        """
        return self.diag(X) if diag else self.full(X, Xs)

    def diag(self, X: Operand) -> Expression:
        """Return the variance at each input.

        Parameters
        ----------
        X : tensor_like of shape (n, input_dim)
            A row for each input.

        Returns
        -------
        Expression of shape (n,)
            The diagonal of ``full(X)``.
        """
        raise NotImplementedError(f"{type(self).__name__} does not define diag(X)")

    def full(self, X: Operand, Xs: Operand | None = None) -> Expression:
        """Return the matrix of covariances.

        Parameters
        ----------
        X : tensor_like of shape (n, input_dim)
            A row for each input.
        Xs : tensor_like of shape (m, input_dim), optional
            Other inputs; by default, `X`.

        Returns
        -------
        Expression of shape (n, m)
            Between each row of `X` and each of `Xs`.
        """
        raise NotImplementedError(f"{type(self).__name__} does not define full(X, Xs)")

    def __add__(self, other: Any) -> "Add":
        return Add([self, Constant(float(other)) if isinstance(other, numbers.Real) else other])

    def __mul__(self, other: Any) -> "Prod":
        return Prod([self, other])

    __radd__, __rmul__ = __add__, __mul__

    def __pow__(self, other: Operand) -> "Exponentiated":
        power = as_real(other)
        if power.node.size != 1:
            raise ValueError(
                f"a covariance function's power must be a scalar, not of shape {power.node.shape}"
            )
        if not isinstance(self, Covariance):
            raise TypeError(f"{type(self).__name__} is no Covariance, and so has no powers")
        return Exponentiated(self, power.reshape(()))

    _alloc = staticmethod(filled)


class Covariance(BaseCovariance):
    """A covariance function of some columns of its inputs, which `_slice` selects.

    Parameters
    ----------
    input_dim : int
        The number of columns that the inputs have.
    active_dims : sequence of int, optional
        The columns that are used; by default, all.
    """

    def __init__(self, input_dim: int, active_dims: Dims = None) -> None:
        self.input_dim = as_count("input_dim", input_dim)
        dims = np.arange(self.input_dim) if active_dims is None else np.ravel(active_dims)
        self.active_dims = dims.astype(int)
        if not dims.size or dims.max() > self.input_dim or np.any(dims != self.active_dims):
            raise ValueError(
                f"active_dims must list columns below input_dim={input_dim}, got {active_dims}"
            )

    @property
    def n_dims(self) -> int:
        """The number of active columns."""
        return len(self.active_dims)

    def _slice(self, X: Operand, Xs: Operand | None = None) -> tuple[Expression, Any]:
        columns = self._columns("X", X)
        if (width := as_real(X).node.shape[1]) != self.input_dim:
            warn(
                f"X has {width} columns and the covariance function has input_dim="
                f"{self.input_dim}, so it uses only columns {self.active_dims.tolist()}; if that "
                "is not meant, raise input_dim",
                PrioryWarning,
            )
        return columns, None if Xs is None else self._columns("Xs", Xs)

    def _columns(self, name: str, X: Operand) -> Expression:
        table = as_real(X)
        if table.ndim != 2 or table.node.shape[1] <= self.active_dims.max():
            raise ValueError(
                f"{name} has shape {table.node.shape}, and {type(self).__name__} needs a row for "
                f"each input, with columns {self.active_dims.tolist()}; for one column, pass "
                f"{name}[:, None]"
            )
        return table[:, self.active_dims]

    def power_spectral_density(self, omega: Operand) -> Expression:
        """Return the Fourier transform of a stationary kernel.

        `ExpQuad`, `RatQuad` and the Matérn kernels have one, as do their sums and multiples. The
        other kernels raise an error.

        Parameters
        ----------
        omega : tensor_like of shape (count, n_dims)
            Angular frequencies, with a column for each active one.

        Returns
        -------
        Expression of shape (count,)
            The spectral density at each row.
        """
        raise ValueError(f"{type(self).__name__} is not stationary, so it has no spectral density")


class Constant(BaseCovariance):
    """The same covariance between any two inputs, as a random intercept gives.

    Parameters
    ----------
    c : tensor_like
        That covariance, which is the intercept's variance.
    """

    def __init__(self, c: Operand) -> None:
        self.c = c

    def diag(self, X: Operand) -> Expression:
        return filled(self.c, n_rows(X))

    def full(self, X: Operand, Xs: Operand | None = None) -> Expression:
        return filled(self.c, n_rows(X), n_rows(X if Xs is None else Xs))


class WhiteNoise(BaseCovariance):
    """Independent noise. Between `X` and any `Xs` that is passed, its covariance is 0.

    Parameters
    ----------
    sigma : tensor_like
        The standard deviation: a number, or one for each input.
    """

    def __init__(self, sigma: Operand) -> None:
        self.sigma = sigma

    def diag(self, X: Operand) -> Expression:
        sigma = as_real(self.sigma)
        count = n_rows(X)
        if sigma.node.size != 1 and sigma.node.shape != (count,):
            raise ValueError(f"the noise's sigma has shape {sigma.node.shape}, for {count} inputs")
        return filled(sigma**2, count)

    def full(self, X: Operand, Xs: Operand | None = None) -> Expression:
        return _matrices.diag(self.diag(X)) if Xs is None else filled(0.0, n_rows(X), n_rows(Xs))


class Combination(Covariance):
    """Covariance functions, numbers and matrices that are joined entry by entry.

    Parameters
    ----------
    factor_list : sequence
        Covariance functions of one `input_dim`, scalars, and matrices of the result's shape.
    """

    def __init__(self, factor_list: Sequence[Any]) -> None:
        self._factor_list: list[Any] = []
        for factor in factor_list:
            if isinstance(factor, type(self)):
                self._factor_list += factor._factor_list
            elif isinstance(factor, BaseCovariance):
                self._factor_list.append(factor)
            else:
                self._factor_list.append(_as_factor(factor))
        kernels = self._kernels()
        widths = sorted({kernel.input_dim for kernel in kernels})
        if len(widths) > 1:
            raise ValueError(f"combined covariance functions need one input_dim, and have {widths}")
        used = sorted({int(column) for kernel in kernels for column in kernel.active_dims})
        super().__init__(widths[0] if widths else 1, used or None)

    def _kernels(self) -> list[Covariance]:
        """Return the factors that read columns, which constants and noise do not."""
        return [
            factor
            for factor in self._factor_list
            if isinstance(factor, Covariance)
            and (not isinstance(factor, Combination) or factor._kernels())
        ]

    def _terms(self, X: Operand, Xs: Operand | None, is_diagonal: bool) -> list[Expression]:
        """Return the factors' values, with the scalars first so that they meet each other."""
        terms = []
        for factor in self._factor_list:
            if isinstance(factor, BaseCovariance):
                terms.append(as_real(factor(X, Xs, is_diagonal)))
            else:
                terms.append(_matrices.diag(factor) if is_diagonal and factor.ndim == 2 else factor)
        return sorted(terms, key=lambda term: term.ndim > 0)

    def _spectra(self, omega: Operand) -> list[Expression]:
        spectra = []
        for factor in self._factor_list:
            if isinstance(factor, Covariance):
                if set(factor.active_dims) != set(self.active_dims):
                    raise ValueError("a spectral density needs the same active_dims in every term")
                order = [self.active_dims.tolist().index(dim) for dim in factor.active_dims]
                spectra.append(factor.power_spectral_density(as_real(omega)[:, order]))
            elif isinstance(factor, BaseCovariance):
                raise ValueError(f"{type(factor).__name__} has no spectral density")
            else:
                spectra.append(factor)
        return spectra


def _as_factor(value: Operand) -> Expression:
    factor = as_real(value)
    if factor.node.size == 1 and not factor.follows_data:
        return factor.reshape(())
    if factor.ndim > 2:
        raise ValueError(
            f"a covariance function combines with a scalar or a matrix, not {factor.node.shape}"
        )
    return factor


class Add(Combination):
    """The sum of covariance functions, which ``a + b`` makes."""

    def diag(self, X: Operand) -> Expression:
        return reduce(operator.add, self._terms(X, None, is_diagonal=True))

    def full(self, X: Operand, Xs: Operand | None = None) -> Expression:
        return reduce(operator.add, self._terms(X, Xs, is_diagonal=False))

    def power_spectral_density(self, omega: Operand) -> Expression:
        return reduce(operator.add, self._spectra(omega))


class Prod(Combination):
    """The product of covariance functions, entry by entry, which ``a * b`` makes."""

    def diag(self, X: Operand) -> Expression:
        return reduce(operator.mul, self._terms(X, None, is_diagonal=True))

    def full(self, X: Operand, Xs: Operand | None = None) -> Expression:
        return reduce(operator.mul, self._terms(X, Xs, is_diagonal=False))

    def power_spectral_density(self, omega: Operand) -> Expression:
        if len(self._kernels()) > 1:
            raise NotImplementedError("a product of kernels has no spectral density in closed form")
        return reduce(operator.mul, self._spectra(omega))


class Exponentiated(Covariance):
    """A covariance function to a power, entry by entry, which ``kernel ** power`` makes.

    Parameters
    ----------
    kernel : Covariance
        The base, whose columns are used.
    power : tensor_like
        A scalar exponent.
    """

    def __init__(self, kernel: Covariance, power: Operand) -> None:
        super().__init__(kernel.input_dim, kernel.active_dims)
        self.kernel = kernel
        self.power = power

    def diag(self, X: Operand) -> Expression:
        return as_real(self.kernel(X, diag=True)) ** self.power

    def full(self, X: Operand, Xs: Operand | None = None) -> Expression:
        return as_real(self.kernel(X, Xs)) ** self.power


class Kron(Covariance):
    """The product of covariance functions, each of which takes the next `input_dim` columns.

    On a grid its matrix is the Kronecker product of theirs.

    Parameters
    ----------
    factor_list : sequence of Covariance
        In the order of their columns.
    """

    def __init__(self, factor_list: Sequence[Covariance]) -> None:
        for factor in factor_list:
            if not isinstance(factor, Covariance):
                raise TypeError(f"each factor of Kron needs an input_dim, and got {factor!r}")
        self.input_dims = [factor.input_dim for factor in factor_list]
        super().__init__(sum(self.input_dims))
        self._factor_list = list(factor_list)

    def _product(self, X: Operand, Xs: Operand | None, is_diagonal: bool) -> Expression:
        first, second = self._slice(X, Xs)
        terms = []
        start = 0
        for factor in self._factor_list:
            own = slice(start, start + factor.input_dim)
            terms.append(factor(first[:, own], None if Xs is None else second[:, own], is_diagonal))
            start = own.stop
        return reduce(operator.mul, terms)

    def diag(self, X: Operand) -> Expression:
        return self._product(X, None, is_diagonal=True)

    def full(self, X: Operand, Xs: Operand | None = None) -> Expression:
        return self._product(X, Xs, is_diagonal=False)
