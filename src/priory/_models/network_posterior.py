"""The posterior of a network's weights."""

import copy
import math
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from priory._base.target import Evaluator, Target
from priory._base.threads import mapper, spans
from priory._base.types import Floats
from priory._core.dispatch import kernel
from priory._core.memory import aligned_copy
from priory._models.likelihoods import LOG_ROOT_2PI
from priory._models.tiles import FEATURES, ROW_WEIGHT, TILE_ROWS, Tiles

if TYPE_CHECKING:
    from priory._models.network import Network

# The fewest weights times rows that are worth handing to a thread that is awake, and to one asleep.
_PART, _TASK = 2**19, 2**21
_MOST_PARTS = 16
_JACOBIAN_BLOCK = 2**17  # entries; a block should stay in cache


class Terms(NamedTuple):
    """What an evaluator needs besides the network and its rows."""

    precision: Floats
    prior_constant: float
    prior_share: float  # these rows' share of the prior
    noise_std: float
    row_constant: float
    total_weight: float
    weighted: bool


class NetworkPosterior(Target):
    """The log posterior of a network's weights, with every constant; see `Network.posterior`."""

    def __init__(
        self, network: "Network", tiles: Tiles, precision: Floats, noise_std: float, dtype: str
    ) -> None:
        self._network, self._tiles, self._dtype = network, tiles, dtype
        self._precision, self._noise_std = precision, noise_std
        self._layout, self._n_rows = network._layout, tiles.n_rows
        self._n_starts = 8 if network.hidden else 1
        self._frozen_at: Floats | None = None
        largest = tiles.largest()
        if dtype == "float32" and largest.max() > np.finfo(np.float32).max:
            raise ValueError(f'the data reach {largest.max():g}, too large for dtype="float32"')
        self._input_sizes = np.maximum(1, largest[FEATURES:])
        row_weights = tiles.packed("float64", 0, tiles.n_rows)[:, ROW_WEIGHT]
        self._weighted = bool(np.any((row_weights != 0) & (row_weights != 1)))

    def _terms(self, start: int, stop: int) -> Terms:
        row_weights = self._tiles.packed("float64", start, stop)[:, ROW_WEIGHT]
        return Terms(
            self._precision.copy(),  # aligned, which one that Dask has delivered may not be
            0.5 * float(np.log(self._precision).sum()) - self.ndim * LOG_ROOT_2PI,
            (stop - start) / self._n_rows,
            self._noise_std,
            self._network._family.row_constant(self._noise_std),
            float(row_weights.sum()) if self._weighted else stop - start,
            self._weighted,
        )

    def _evaluator_for(self, start: int, stop: int) -> Evaluator:
        tiles = self._tiles.packed(self._dtype, start, stop)
        evaluator: Evaluator = kernel("network", self._dtype).NetworkEvaluator(
            self._network, tiles, stop - start, self._terms(start, stop), self._frozen_at
        )
        return evaluator

    def _evaluator(self) -> Evaluator:
        return self._evaluator_for(0, self._n_rows)

    def _shares(self, least_rows: int) -> list[tuple[int, int]]:
        """Cut the rows into a power of two of equal spans, the same on every machine."""
        worth = max(1, min(_MOST_PARTS, self._n_rows // max(1, least_rows)))
        count, step = 2 ** int(math.log2(worth)), 2 * TILE_ROWS
        return spans(self._n_rows, step * math.ceil(self._n_rows / count / step))

    def _parts(self, jacobian: bool) -> list[Evaluator]:
        return [self._evaluator_for(*span) for span in self._shares(_PART // (self.ndim + 25))]

    def _start(self, rng: np.random.Generator) -> Floats:
        return rng.standard_normal(self.ndim) * math.sqrt(0.1)

    def _scales(self) -> Floats:
        scales = np.ones(self.ndim)
        self._layout.select(scales, "layer1")[:, 1:] /= self._input_sizes
        return scales

    def _precise(self) -> "NetworkPosterior":
        precise = copy.copy(self)
        precise._dtype = "float64"
        return precise

    def _smooth_at(self, x: Floats) -> "NetworkPosterior":
        smooth = self._precise()
        smooth._frozen_at = x.copy()
        return smooth

    def _fisher_of_span(self, x: Floats, block: int, span: tuple[int, int]) -> Floats:
        """Return the sum of J J' over blocks of rows, where J is their whitened Jacobian."""
        network, weights = self._network, aligned_copy(x)
        predictor, shape = network._predictor(), (network.n_outputs, self.ndim)
        # Reused, because threads queue for fresh pages of memory.
        workspace = np.empty(math.prod(shape) * min(block, span[1] - span[0]))
        total, product = np.zeros((self.ndim, self.ndim)), np.empty((self.ndim, self.ndim))
        for start in range(*span, block):
            X, _, row_weights = self._tiles.rows(start, min(start + block, span[1]))
            outputs = np.empty((1, len(X), network.n_outputs))
            predictor.predict(weights[None], X, outputs, 0, len(X), False)
            jacobian = workspace[: math.prod(shape) * len(X)].reshape(*shape, len(X))
            predictor.jacobian(weights, X, jacobian)
            network._family.whiten(jacobian, outputs[0].T, self._noise_std)
            if self._weighted:
                jacobian *= np.sqrt(row_weights)
            for J in jacobian:
                total += np.matmul(J, J.T, out=product)
        return total

    def _fisher(self, x: Floats, n_threads: int) -> Floats:
        """Return the Gauss-Newton curvature, with the likelihood's Fisher information."""
        lines = self.ndim * self._network.n_outputs
        block = TILE_ROWS * max(3, _JACOBIAN_BLOCK // (TILE_ROWS * lines))
        shares = self._shares(max(_TASK // (20 * lines), block))
        with mapper(min(n_threads, len(shares)), uses_blas=len(shares) > 1) as run:
            curvatures = run(partial(self._fisher_of_span, x, block), shares)
            return sum(curvatures, np.diag(self._precision))
