"""Sparse matrices of data. They are held dense, so they save neither memory nor time.

Examples
--------
>>> import scipy.sparse
>>> from priory.pytensor import sparse
>>> sparse.dot(scipy.sparse.csr_matrix([[0, 2], [3, 0]]), [1, 10]).eval()
array([20,  3])
"""

from typing import Any

from priory._graph.array import Expression
from priory._graph.node import checked_size
from priory.pytensor import tensor
from priory.pytensor._recording import missing_from

__all__ = [
    "as_sparse", "as_sparse_or_tensor_variable", "as_sparse_variable", "csc_from_dense",
    "csr_from_dense", "dense_from_sparse", "dot", "sp_sum", "structured_dot", "transpose",
]  # fmt: skip


def as_sparse_variable(x: Any, name: str | None = None) -> Expression:
    """Return one of SciPy's sparse matrices, or any array, as a dense expression.

    Parameters
    ----------
    x : sparse matrix or tensor_like
    name : str, optional
        A name for the result, if `x` is plain numbers.

    Returns
    -------
    TensorVariable
        Of the same shape.
    """
    if hasattr(type(x), "tocsr"):
        checked_size(x.shape)
        x = x.toarray()
    return tensor.as_tensor_variable(x, name)


as_sparse = as_sparse_or_tensor_variable = as_sparse_variable
csc_from_dense = csr_from_dense = dense_from_sparse = as_sparse_variable


def dot(x: Any, y: Any) -> Expression:
    """Return the matrix product.

    Parameters
    ----------
    x : sparse matrix or tensor_like, shape (m, k)
    y : sparse matrix or tensor_like, shape (k, n) or (k,)

    Returns
    -------
    TensorVariable, shape (m, n) or (m,)
    """
    return tensor.dot(as_sparse_variable(x), as_sparse_variable(y))


structured_dot = dot


def sp_sum(x: Any, axis: int | None = None, sparse_grad: bool = False) -> Expression:
    """Return the sum along an axis, or of every entry.

    Parameters
    ----------
    x : sparse matrix or tensor_like
    axis : int, optional
        The axis to add up; by default, both.
    sparse_grad : bool, default False
        Accepted and ignored.

    Returns
    -------
    TensorVariable
        A vector, or a scalar.
    """
    return as_sparse_variable(x).sum(axis=axis)


def transpose(x: Any) -> Expression:
    """Return the matrix with its rows as columns.

    Parameters
    ----------
    x : sparse matrix or tensor_like, shape (m, n)

    Returns
    -------
    TensorVariable, shape (n, m)
    """
    return as_sparse_variable(x).T


__getattr__ = missing_from(__name__, "use pytensor.tensor on the result of as_sparse_variable")
