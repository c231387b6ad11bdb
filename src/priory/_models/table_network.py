"""The estimators' network: hidden layers, a linear path beside them, and sparse inputs.

Its outputs are the parameters of a family's distribution. They are, in order:

- `n_linear` that get both the hidden layers and the linear path;
- others, up to `n_varying`, that get the hidden layers alone;
- `n_constant` that are one weight each, the same for every row;
- any that have no weight.

Each also gets a fixed offset, so that all weights can have priors about zero.
"""

import itertools
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from priory._base.target import Target
from priory._base.types import Array, Floats
from priory._core.arrays import aligned_copy
from priory._core.dispatch import kernel
from priory._models.tiles import Tiles

FIRST_LAYER, LINEAR_PATH, CONSTANTS, SPARSE = 0, 1, -2, -1  # places among the blocks of weights
LATER_LAYERS = slice(2, -2)
_LARGEST_LOG_SCALE = 40  # either way, so that its exponential stays far from overflow


class TileFunction(NamedTuple):
    """Names a log-likelihood in _core/network/estimator/families.pxi, and holds its settings."""

    name: str
    n_parts: int = 1  # components, levels, classes, or columns of y
    has_zero: bool = False
    floor: float = 0.0  # of a scale
    ceiling: float = math.inf
    centre: float = 0.0
    spread: float = 1.0
    knee: float = 0.0

    def scale(self, output: Floats) -> Floats:
        """Return about exp(output), held between the floor and the ceiling."""
        held = np.minimum(np.maximum(output, -_LARGEST_LOG_SCALE), _LARGEST_LOG_SCALE)
        return self.floor + 1 / (np.exp(-held) + 1 / self.ceiling)

    def terms(self, outputs: Floats, columns: Floats) -> tuple[Floats, Floats]:
        """Return log-likelihoods, and their derivatives by the outputs.

        `outputs` is (outputs, ..., rows), and `columns` broadcasts to (columns, ..., rows).
        """
        columns = np.broadcast_to(columns, (len(columns), *outputs.shape[1:]))
        flat = (np.ascontiguousarray(a).reshape(len(a), -1) for a in (outputs, columns))
        values, slopes = kernel("estimator").row_terms(self, *flat)
        return values.reshape(outputs.shape[1:]), slopes.reshape(outputs.shape)


class Inputs(NamedTuple):
    dense: Floats  # (rows, dense inputs)
    sparse: csr_array  # (rows, sparse inputs)

    def take(self, rows: Array) -> "Inputs":
        if self.sparse.shape[1] == 0:
            return Inputs(self.dense[rows], csr_array((len(rows), 0)))
        return Inputs(self.dense[rows], self.sparse[rows])

    def as_query(self, n_draws: int) -> "Query":
        starts = self.sparse.indptr.astype(np.int64)
        inputs = self.sparse.indices.astype(np.int64)
        inputs += self.dense.shape[1]
        no_patterns = np.full(len(inputs), -1)
        no_table = np.zeros((0, n_draws))
        return Query(self.dense, starts, inputs, self.sparse.data, no_patterns, no_table)


class Query(NamedTuple):
    """Rows to predict: dense inputs, and entries that are added to any input.

    A row's entries are those from starts[row] to starts[row + 1]. An entry whose pattern is not
    negative is multiplied by table[pattern, draw], and so differs from draw to draw.
    """

    dense: Floats
    starts: Array
    inputs: Array  # the sparse inputs are numbered after the dense ones
    values: Floats
    patterns: Array
    table: Floats


@dataclass(frozen=True)
class Architecture:
    n_dense: int
    n_sparse: int
    hidden: tuple[int, ...]
    activation: str
    n_linear: int  # without hidden layers, all that vary
    n_varying: int
    n_constant: int

    @property
    def n_first(self) -> int:
        """The units of the first hidden layer."""
        return self.hidden[0] if self.hidden else 0

    @cached_property
    def shapes(self) -> list[tuple[int, int]]:
        """The blocks of weights, in their flat order.

        A layer has a row for each unit: its bias, then its weights. The sparse block has a row for
        each sparse input: its weights to the first layer, then to the linear path.
        """
        widths = itertools.pairwise((*self.hidden, self.n_varying))
        return [
            (self.n_first, 1 + self.n_dense),
            (self.n_linear, 1 + self.n_dense),
            *((n_units, 1 + n_inputs) for n_inputs, n_units in widths),
            (1, self.n_constant),
            (self.n_sparse, self.n_first + self.n_linear),
        ]

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *itertools.accumulate(map(math.prod, self.shapes))]

    @property
    def n_weights(self) -> int:
        return self._starts[-1]

    @property
    def constants(self) -> slice:
        """Where the constants are among the weights."""
        return slice(*self._starts[-3:-1])

    def blocks(self, vector: Array) -> list[Array]:
        """Return a view of each block of an array whose first axis is the flat weights."""
        spans = zip(itertools.pairwise(self._starts), self.shapes, strict=True)
        return [vector[a:b].reshape(shape + vector.shape[1:]) for (a, b), shape in spans]

    def forward(self, x: Array, inputs: Inputs, offsets: Floats) -> tuple[Floats, list[Array]]:
        """Return the outputs and each hidden layer's activations, with rows last."""
        first, linear, *layers, constants, sparse = self.blocks(x)
        both = np.concatenate([first, linear])
        sums = both[:, :1] + both[:, 1:] @ inputs.dense.T.astype(x.dtype)
        if self.n_sparse:
            sums += (inputs.sparse @ sparse).T
        outputs = np.repeat(offsets[:, None], len(inputs.dense), axis=1)
        outputs[: self.n_linear] += sums[self.n_first :]
        outputs[self.n_varying : self.n_varying + self.n_constant] += constants.T
        sums = sums[: self.n_first]
        activations = []
        for layer in layers:
            activations.append(np.tanh(sums) if self.activation == "tanh" else np.maximum(sums, 0))
            sums = layer[:, :1] + layer[:, 1:] @ activations[-1]
        outputs[: len(sums)] += sums
        return outputs, activations

    def backward(self, x: Array, activations: list[Array], by_outputs: Floats) -> list[Array]:
        """From derivatives by the outputs, return those by the sums of each layer's block."""
        by_outputs = by_outputs.astype(x.dtype)
        deltas = [by_outputs[: self.n_varying if self.hidden else 0]]
        for layer, units in zip(self.blocks(x)[LATER_LAYERS][::-1], activations[::-1], strict=True):
            slopes = 1 - units * units if self.activation == "tanh" else units > 0
            deltas.insert(0, layer[:, 1:].T @ deltas[0] * slopes)
        return [deltas[0], by_outputs[: self.n_linear], *deltas[1:]]

    def jacobian(
        self, x: Floats, inputs: Inputs, activations: list[Array], by_outputs: Floats
    ) -> Floats:
        """From derivatives by the varying outputs, return those by the weights: (weights, rows)."""
        n_rows = len(inputs.dense)
        deltas = self.backward(x, activations, by_outputs)
        jacobian = np.zeros((self.n_weights, n_rows))
        *layers, _, sparse = self.blocks(jacobian)
        dense = np.ascontiguousarray(inputs.dense.T)
        for block, delta, units in zip(layers, deltas, [dense, dense, *activations], strict=True):
            block[:, 0] = delta
            np.multiply(delta[:, None], units, out=block[:, 1:])
        if self.n_sparse:
            np.multiply(inputs.sparse.toarray().T[:, None], np.vstack(deltas[:2]), out=sparse)
        return jacobian


class TableLikelihood(Target):
    """The log-likelihood of a network's weights. The prior is its sampler's business."""

    def __init__(
        self,
        architecture: Architecture,
        function: TileFunction,
        offsets: Floats,
        rows: "PackedRows",
        dtype: str,
    ) -> None:
        self.architecture = architecture
        self.function = function
        self.offsets = offsets
        self.rows = rows
        self.dtype = dtype

    @property
    def ndim(self) -> int:
        return self.architecture.n_weights

    def _evaluator(self) -> Any:
        return kernel("estimator", self.dtype).Likelihood(
            self.architecture, self.function, self.offsets, *self.rows.arrays(self.dtype)
        )


class PackedRows:
    """Rows as the kernel reads them: tiles of the dense inputs and of y, and compressed rows."""

    def __init__(self, inputs: Inputs, columns: Floats, weights: Floats) -> None:
        self.tiles = Tiles(np.hstack([inputs.dense, columns.T]), np.zeros(len(weights)), weights)
        self.sparse = inputs.sparse
        self.by_dtype: dict[str, tuple[Array, ...]] = {}

    def arrays(self, dtype: str) -> tuple[Array, ...]:
        if dtype not in self.by_dtype:
            self.by_dtype[dtype] = (
                self.tiles.packed(dtype, 0, self.tiles.n_rows),
                self.sparse.indptr.astype(np.int64),
                self.sparse.indices.astype(np.int64),
                aligned_copy(self.sparse.data, dtype),
            )
        return self.by_dtype[dtype]
