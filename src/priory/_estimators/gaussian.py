"""The Gaussian of Laplace's method for an estimator, in whichever form is smaller.

Its precision is the prior's plus J J', where J has a row for each weight and comes in blocks of
columns. No call to BLAS is long, so that a fit stops soon after Ctrl-C.
"""

from collections.abc import Iterable
from typing import Protocol

import numpy as np

from priory._base.threads import spans
from priory._base.types import Array, Floats

_WORK = 2**31  # multiply-adds in one call: about a tenth of a second
_BLOCK_SIZES = 16, 512  # the fewest and the most rows in one call
_LARGEST_CHOLESKY_BLOCK = 64
_JITTER = 1e-11  # of the diagonal, added so that a matrix is definite by more than its rounding


class HaltedError(Exception):
    """The fit was interrupted in another thread."""


def stop_if(halt: Array) -> None:
    if halt[0]:
        raise HaltedError


def block_size(cost_per_row: int) -> int:
    """Return how many rows to take in one call."""
    return int(np.clip(_WORK // max(1, cost_per_row), *_BLOCK_SIZES))


def _product(left: Floats, right: Floats, halt: Array) -> Floats:
    result = np.empty((len(left), right.shape[1]))
    for start, stop in spans(len(left), block_size(right.size)):
        stop_if(halt)
        np.matmul(left[start:stop], right, out=result[start:stop])
    return result


def _inverse_cholesky(matrix: Floats, halt: Array) -> Floats:
    """Return the lower triangle W with W'W = inverse(matrix), a block of rows at a time."""
    size = len(matrix)
    matrix[np.diag_indices(size)] *= 1 + _JITTER
    root = np.zeros_like(matrix)
    for start, stop in spans(size, min(_LARGEST_CHOLESKY_BLOCK, block_size(2 * size**2))):
        stop_if(halt)
        earlier = root[:start, :start]
        lower = matrix[start:stop, :start] @ earlier.T
        try:
            corner = np.linalg.cholesky(matrix[start:stop, start:stop] - lower @ lower.T)
        except np.linalg.LinAlgError:
            raise ValueError(
                'the curvature is singular to working precision; use method="mcmc"'
            ) from None
        inverse = np.linalg.inv(corner)
        root[start:stop, start:stop] = inverse
        root[start:stop, :start] = -inverse @ lower @ earlier
    return root


class Gaussian(Protocol):
    """Standard normal z, of length `size`, gives a draw shift(z) about the mode."""

    size: int
    variances: Floats

    def shift(self, z: Floats) -> Floats: ...

    def pull_back(self, gradient: Floats) -> Floats:
        """Turn a gradient by the weights into one by z."""


class PrimalGaussian:
    """For more rows than weights: a dense root of the covariance."""

    def __init__(self, precision: Floats, blocks: Iterable[Floats], halt: Array) -> None:
        curvature = np.diag(precision)
        for block in blocks:
            stop_if(halt)
            curvature += block @ block.T
        self.root = _inverse_cholesky(curvature, halt)
        self.size = len(precision)
        self.variances = np.einsum("zw,zw->w", self.root, self.root)

    def shift(self, z: Floats) -> Floats:
        return z @ self.root

    def pull_back(self, gradient: Floats) -> Floats:
        return self.root @ gradient


class DualGaussian:
    """For more weights than rows: a prior draw, corrected by noisy data.

    This is Matheron's rule; see Wilson et al. (2020). z holds the prior's noise, then the data's.
    """

    def __init__(self, precision: Floats, blocks: Iterable[Floats], halt: Array) -> None:
        self.spread = precision**-0.5
        scaled = np.concatenate([block.T * self.spread for block in blocks])
        kernel = _product(scaled, scaled.T, halt) + np.eye(len(scaled))
        self.root = _inverse_cholesky(kernel, halt)
        self.gain = _product(self.root, scaled, halt)
        self.size = sum(scaled.shape)
        self.variances = (1 - np.einsum("rw,rw->w", self.gain, self.gain)).clip(0) / precision

    def shift(self, z: Floats) -> Floats:
        prior, noise = np.split(z, [len(self.spread)], axis=-1)
        return self.spread * (prior - (prior @ self.gain.T + noise @ self.root.T) @ self.gain)

    def pull_back(self, gradient: Floats) -> Floats:
        scaled = self.spread * gradient
        by_rows = self.gain @ scaled
        return np.concatenate([scaled - by_rows @ self.gain, -by_rows @ self.root])
