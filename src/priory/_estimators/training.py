"""The rows that a fit learns from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from priory._base.types import Array, Floats
from priory._estimators.families import Family, Observations
from priory._estimators.numerics import TINY
from priory._models.table_network import Inputs, PackedRows

_MANY_VALUES = 20  # of y; among fewer, that two rows agree is no surprise
_NEARLY_ALWAYS = 0.9  # the share of repeated inputs that must have one y, for them to be copies
_DIMENSION_ROWS = 128  # from which the effective dimension is estimated
_FARTHEST_INPUT = 5  # standard deviations that an input counts as there, at most


@dataclass(frozen=True, eq=False)
class TrainingData:
    """The rows are in random order, so any run of them is a sample."""

    inputs: Inputs
    observed: Observations
    weights: Floats  # positive
    variables: Array  # for each input, the number or the category that it comes from

    @property
    def n_rows(self) -> int:
        return len(self.weights)

    def take(self, rows: Array) -> "TrainingData":
        return TrainingData(
            self.inputs.take(rows), self.observed.take(rows), self.weights[rows], self.variables
        )

    def head(self, n_rows: int) -> "TrainingData":
        return self if n_rows >= self.n_rows else self.take(np.arange(n_rows))

    def mean(self, values: Floats) -> float:
        """Return the weighted mean of a value for each row."""
        return float(np.average(values, weights=self.weights))

    def standard_error(self, values: Floats) -> float:
        shares = self.weights / self.weights.sum()
        return float(np.sqrt(shares**2 @ (values - self.mean(values)) ** 2))

    def packed(self, family: Family) -> PackedRows:
        return PackedRows(self.inputs, family.columns(self.observed), self.weights)

    @cached_property
    def squares(self) -> Floats:
        """The mean square of each input."""
        dense, sparse = self.inputs
        shares = self.weights / self.weights.sum()
        return np.concatenate([shares @ dense**2, shares @ sparse.power(2)])

    @cached_property
    def effective_dimension(self) -> float:
        """In how many directions the inputs vary: their number, if independent and of one size.

        It is the participation ratio of their covariance, trace(C)² / trace(C²). The mean square
        of the product of two different rows estimates the divisor.
        """
        dense, sparse = self.head(_DIMENSION_ROWS).inputs
        dense = dense.clip(-_FARTHEST_INPUT, _FARTHEST_INPUT)
        products = dense @ dense.T + (sparse @ sparse.T).toarray()
        products -= products.mean(axis=0)
        products -= products.mean(axis=1, keepdims=True)
        squares = products.diagonal()
        overlap = (np.sum(products**2) - squares @ squares) / max(1, products.size - len(squares))
        return float(max(1, squares.mean() ** 2 / overlap)) if overlap > 0 else 1.0

    @cached_property
    def leverage(self) -> Floats:
        """Roughly, each row's share in what is known of the weights. They add up to 1."""
        dense, sparse = self.inputs
        inverse = 1 / self.squares.clip(TINY)
        sizes = dense**2 @ inverse[: dense.shape[1]] + sparse.power(2) @ inverse[dense.shape[1] :]
        sizes = self.weights * (1 + sizes / max(1, len(inverse)))
        return np.asarray(sizes / sizes.sum())


def without_copies(data: TrainingData) -> Array:
    """Return the rows of a regression to use.

    If y has many values, and yet equal inputs nearly always have equal y, then those rows are
    copies and not repeated measurements. They would pass for proof that there is no noise, so each
    counts once.
    """
    by_inputs = fingerprints(data.inputs)
    _, distinct = np.unique(by_inputs + fingerprints(None, *data.observed), return_index=True)
    _, group, sizes = np.unique(by_inputs, return_inverse=True, return_counts=True)
    n_answers = np.bincount(group[distinct])[sizes > 1]  # for each input that repeats
    n_values = len(np.unique(fingerprints(data.observed.y)))
    has_many_values = n_values > max(_MANY_VALUES, len(distinct) / 2)
    are_copies = has_many_values and np.sum(n_answers == 1) > _NEARLY_ALWAYS * len(n_answers)
    return np.sort(distinct) if are_copies else np.arange(data.n_rows)


def fingerprints(*parts: Array | Inputs | None) -> Array:
    """Return a 64-bit hash of each row of these arrays, side by side."""
    total: Array = np.zeros(1, np.uint64)
    for place, part in enumerate(parts):
        if isinstance(part, Inputs):
            entries = _mixed(part.sparse.data, part.sparse.indices)
            running = np.concatenate([np.zeros(1, np.uint64), entries.cumsum()])
            total = total + np.diff(running[part.sparse.indptr])
            part = part.dense
        if part is not None and part.size:
            table = np.asarray(part, float).reshape(len(part), -1)
            # Counted down from a base for each part, apart from the sparse inputs' own numbers.
            columns = (place << 32) - 1 - np.arange(table.shape[1])
            total = total + _mixed(table, columns).sum(axis=1)
    return total


def _mixed(values: Floats, places: Array) -> Array:
    """Scramble each value with its place, by the finaliser of SplitMix64 (Steele et al., 2014)."""
    values = values + 0.0  # turns -0 into 0
    bits = values.view(np.uint64) + places.astype(np.uint64) * 0x9E3779B97F4A7C15
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB
    return np.asarray(bits ^ (bits >> 31))
