"""The metric of an estimator's chain: a Kronecker-factored sketch of the Fisher information.

A row's gradient for a layer is an outer product, of the derivatives by the layer's sums and its
inputs. So one rotation of the units and one of the inputs nearly diagonalise the layer's curvature
(George et al., 2018). Both come from a reservoir of such pairs, gathered at many of the chain's
past positions. All of it is kept in the chain's state.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag, lapack

from priory._base.types import Array, Floats, State
from priory._estimators.families import Family
from priory._estimators.numerics import TINY
from priory._estimators.priors import Prior
from priory._estimators.recipe import RECIPE
from priory._estimators.training import TrainingData
from priory._models.table_network import FIRST_LAYER, LINEAR_PATH, SPARSE, Architecture

_SLOTS_PER_ROW = 4  # in the reservoir, for each training row, within this range
_RESERVOIR_RANGE = 200, 960
_WIDEST_ROTATION = 72  # of inputs. Wider layers get reflections, which cost less from here on
_REFLECTIONS = 32
_ROTATED_UNITS = range(3, 131)  # the widths of the layers whose units are rotated
_SIGNAL_CHANGES = 1e-4, 1e4  # the range of a new estimate of the signal over the last one
_LARGEST = 1e6  # of a derivative or an activation, so that float32 can hold their squares


class Basis(NamedTuple):
    """A block's weights move by left @ (z @ right - z @ narrow @ wide) * spread.

    It has `right`, or else `narrow`, `wide` and `spread`. None stands for the identity.
    """

    left: Floats | None = None
    right: Floats | None = None
    narrow: Floats | None = None
    wide: Floats | None = None
    spread: Floats | None = None


def _principal_axes(vectors: Array, weights: Array) -> Floats:
    """Return the eigenvectors of a weighted scatter, as columns, the largest first."""
    return np.linalg.eigh(((vectors * weights) @ vectors.T).astype(float))[1][:, ::-1]


def _leading_axes(vectors: Array, weights: Array, guess: Floats) -> Floats:
    """Return the same for a few of them, by one step of subspace iteration from a guess."""
    span = np.linalg.qr(vectors @ (weights[:, None] * (vectors.T @ guess.astype(np.float32))))[0]
    return np.asarray(span @ _principal_axes(span.T @ vectors, weights))


@dataclass(frozen=True, eq=False)
class Metric:
    architecture: Architecture
    family: Family
    data: TrainingData
    prior: Prior

    @cached_property
    def _size(self) -> int:
        return int(np.clip(_SLOTS_PER_ROW * self.data.n_rows, *_RESERVOIR_RANGE))

    @cached_property
    def _dense_blocks(self) -> list[int]:
        shapes = self.architecture.shapes[:-1]
        return [index for index, shape in enumerate(shapes) if math.prod(shape)]

    def blank_entries(self) -> State:
        architecture = self.architecture
        state: State = {
            "fisher": np.zeros(architecture.n_weights),
            "signal": np.ones(1),  # the variance of y's mean among the rows, over the noise's
            "rows": np.zeros(self._size, np.int64),
        }
        groups = architecture.blocks(self.prior.group)
        for block in self._dense_blocks:
            n_units, n_inputs = architecture.shapes[block]
            state[f"deltas{block}"] = np.zeros((n_units, self._size), np.float32)
            if block > LINEAR_PATH:
                state[f"inputs{block}"] = np.ones((n_inputs, self._size), np.float32)
            # Units whose priors differ, as a location's and a scale's do, are not mixed.
            if n_units in _ROTATED_UNITS and (groups[block] == groups[block][0]).all():
                state[f"left{block}"] = np.eye(n_units)
            if n_inputs <= _WIDEST_ROTATION:
                state[f"right{block}"] = np.eye(n_inputs)
            else:
                axes = np.random.default_rng(0).standard_normal((n_inputs, _REFLECTIONS))
                state[f"axes{block}"] = axes
                state[f"spread{block}"] = np.ones(n_inputs)
                state[f"narrow{block}"] = np.zeros_like(axes)
                state[f"wide{block}"] = np.zeros_like(axes.T)
        return state

    def gather(self, state: State, x: Floats, slots: Array, rng: np.random.Generator) -> None:
        """Fill some slots of the reservoir at the weights x. Rows are drawn by their leverage."""
        data = self.data
        architecture = self.architecture
        rows = rng.choice(data.n_rows, len(slots), p=data.leverage)
        state["rows"][slots] = rows
        x = x.astype(np.float32)
        outputs, activations = architecture.forward(x, data.inputs.take(rows), state["offsets"])
        self._update_signal(state, outputs)
        observed = data.observed.take(rows)
        gradients = self.family.simulated_gradients(outputs[:, None], observed, rng)[:, 0]
        gradients = np.nan_to_num(gradients).clip(-_LARGEST, _LARGEST)
        # Importance weights, so that a sum over the reservoir estimates one over all the rows.
        gradients *= np.sqrt(data.weights[rows] / (data.leverage[rows] * self._size))
        deltas = architecture.backward(x, activations, gradients)
        for block in self._dense_blocks:
            if block == len(deltas):  # the constants: one unit, whose inputs are the derivatives
                state[f"deltas{block}"][:] = 1
                by_constants = gradients[architecture.n_varying :][: architecture.n_constant]
                state[f"inputs{block}"][:, slots] = by_constants
                continue
            state[f"deltas{block}"][:, slots] = deltas[block].clip(-_LARGEST, _LARGEST)
            if block > LINEAR_PATH:
                state[f"inputs{block}"][1:, slots] = activations[block - 2].clip(max=_LARGEST)

    def _update_signal(self, state: State, outputs: Floats) -> None:
        """Move the signal-to-noise ratio to the geometric mean of itself and these rows' own."""
        means, variances = self.family.moments(outputs[:, None])
        signal = np.mean(means[0].var(axis=0) / variances[0].mean(axis=0).clip(TINY))
        change = np.nan_to_num(signal / state["signal"], nan=1).clip(*_SIGNAL_CHANGES)
        state["signal"] *= change**0.5

    def refresh(self, state: State, share: float, rng: np.random.Generator) -> None:
        """Replace a share of the reservoir from the chain's position."""
        slots = rng.permutation(self._size)[: math.ceil(share * self._size)]
        self.gather(state, state["position"], slots, rng)

    def refill(self, state: State, positions: Floats, rng: np.random.Generator) -> None:
        """Fill the whole reservoir, evenly from these positions."""
        parts = np.array_split(np.arange(self._size), len(positions))
        for x, slots in zip(positions, parts, strict=True):
            self.gather(state, x, slots, rng)

    def learn(self, state: State, precision: Floats) -> None:
        """Find the bases, and the Fisher information along their axes, from the reservoir."""
        fishers = self.architecture.blocks(state["fisher"])
        priors = self.architecture.blocks(precision)
        first_inputs = np.ones((1 + self.architecture.n_dense, self._size), np.float32)
        first_inputs[1:] = self.data.inputs.dense[state["rows"]].T
        rotated = {}
        for block in self._dense_blocks:
            deltas = state[f"deltas{block}"]
            inputs = state.get(f"inputs{block}", first_inputs)
            # In units of the prior's spread, the same rotation makes the prior diagonal too.
            spread = priors[block].min(axis=0) ** -0.5
            spread /= spread.max()
            inputs = inputs * spread.astype(np.float32)[:, None]
            sizes = np.einsum("ur,ur->r", deltas, deltas)
            if (left := state.get(f"left{block}")) is not None:
                left[...] = _principal_axes(deltas, np.einsum("ir,ir->r", inputs, inputs))
                deltas = left.T.astype(np.float32) @ deltas
            inputs = self._rotate_inputs(state, block, inputs, sizes / (sizes.max() or 1), spread)
            rotated[block] = np.square(deltas)
            fishers[block][...] = rotated[block] @ np.square(inputs).T
            if f"left{block}" in state:
                fishers[block] += RECIPE.damping * fishers[block].mean(axis=0)
            if block > LINEAR_PATH:
                fishers[block] += RECIPE.damping * fishers[block].mean(axis=1, keepdims=True)
        if self.architecture.n_sparse:
            squares = np.vstack([rotated[b] for b in (FIRST_LAYER, LINEAR_PATH) if b in rotated])
            fishers[SPARSE][...] = self._sparse_fisher(state["rows"], squares)

    @staticmethod
    def _rotate_inputs(
        state: State, block: int, inputs: Array, sizes: Array, spread: Floats
    ) -> Array:
        """Set the inputs' side of a basis, and return the scaled inputs along its axes."""
        if (right := state.get(f"right{block}")) is not None:
            axes = _principal_axes(inputs, sizes).T
            right[...] = axes * spread
            return np.asarray(axes.astype(np.float32) @ inputs)
        # Householder reflections take the leading axes to the first few coordinates. Their product
        # is kept in the compact WY form (Schreiber and Van Loan, 1989).
        axes = state[f"axes{block}"]
        axes[...] = _leading_axes(inputs, sizes, _leading_axes(inputs, sizes, axes))
        packed, triangle, _ = lapack.dgeqrt(_REFLECTIONS, axes)
        vectors = np.tril(packed, -1) + np.eye(*packed.shape)
        narrow = vectors @ np.triu(triangle).T
        state[f"narrow{block}"][...] = narrow
        state[f"wide{block}"][...] = vectors.T
        state[f"spread{block}"][...] = spread
        return np.asarray(
            inputs - narrow.astype(np.float32) @ (vectors.T.astype(np.float32) @ inputs)
        )

    @cached_property
    def _overlaps(self) -> tuple[Array, Floats]:
        """Each sparse entry times the sum of its row, and their mean for each input.

        Sparse inputs are not rotated. In place of squares, these bound their curvature in every
        direction (by Gershgorin's theorem), however often they occur together.
        """
        sizes = abs(self.data.inputs.sparse)
        overlaps = (sizes * sizes.sum(axis=1)[:, None]).tocsr()
        return overlaps, self.data.weights @ overlaps / self.data.weights.sum()

    def _sparse_fisher(self, rows: Array, squares: Array) -> Floats:
        """The reservoir may miss a rare input's rows, so half the estimate is an average row's."""
        overlaps, mean_overlaps = self._overlaps
        average = np.outer(mean_overlaps, squares.sum(axis=1))
        return np.asarray(overlaps[rows].T @ squares.T + average) / 2

    def scales(self, state: State, precision: Floats) -> Floats:
        """Return one over the root of the curvature, the prior's too, along each axis."""
        curvature = precision.copy()
        blocks = self.architecture.blocks(curvature)
        for block in self._dense_blocks:
            prior = blocks[block]
            if (right := state.get(f"right{block}")) is not None:
                prior[...] = prior @ np.square(right).T
            else:
                prior *= np.square(state[f"spread{block}"])
                prior[:, :_REFLECTIONS] = prior @ np.square(state[f"axes{block}"])
        return (curvature + state["fisher"]) ** -0.5

    def bases(self, state: State) -> list[Basis]:
        dense = self.architecture.shapes[:-1]
        bases = [
            Basis(*(state.get(f"{name}{block}") for name in Basis._fields))
            for block in range(len(dense))
        ]
        lefts = [
            np.eye(dense[block][0]) if bases[block].left is None else bases[block].left
            for block in (FIRST_LAYER, LINEAR_PATH)
        ]
        # The sparse block has the units of those two in its columns.
        return [*bases, Basis(right=block_diag(*lefts).T if self.architecture.n_sparse else None)]
