"""The posterior of a network's weights."""

import copy
import math
from functools import partial
from typing import NamedTuple

import numpy as np

from priory._base.target import Evaluator, Target
from priory._base.threads import mapper, spans
from priory._base.types import Floats
from priory._core.arrays import aligned_copy
from priory._core.dispatch import kernel
from priory._models.likelihoods import LOG_ROOT_2PI
from priory._models.network_shape import NetworkShape
from priory._models.tiles import FEATURES, ROW_WEIGHT, TILE_ROWS, Tiles

_PART = 2**19  # the fewest weights times rows that are worth handing to a thread that is awake
_TASK = 2**21  # and to one that is asleep
_LIKELIHOOD_COST = 25  # the weights that the rest of a row's work counts as
_CURVATURE_COST = 20  # the weights that each entry of a row's Jacobian counts as
_MOST_PARTS = 16
_JACOBIAN_BLOCK = 2**17  # entries; a block should stay in cache
_FEWEST_BLOCK_TILES = 3
_STARTS = 8  # of a search for the mode, since hidden layers give the posterior many
_START_VARIANCE = 0.1  # of each weight, at a random start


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
        self, network: NetworkShape, tiles: Tiles, precision: Floats, noise_std: float, dtype: str
    ) -> None:
        self._network = network
        self._tiles = tiles
        self._dtype = dtype
        self._precision = precision
        self._noise_std = noise_std
        self._layout = network._layout
        self._n_rows = tiles.n_rows
        self._n_starts = _STARTS if network.hidden else 1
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
        count = 2 ** int(math.log2(worth))
        step = 2 * TILE_ROWS
        return spans(self._n_rows, step * math.ceil(self._n_rows / count / step))

    def _parts(self, jacobian: bool) -> list[Evaluator]:
        shares = self._shares(_PART // (self.ndim + _LIKELIHOOD_COST))
        return [self._evaluator_for(*span) for span in shares]

    def _start(self, rng: np.random.Generator) -> Floats:
        return rng.standard_normal(self.ndim) * math.sqrt(_START_VARIANCE)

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
        network = self._network
        weights = aligned_copy(x)
        predictor = network._predictor()
        shape = (network.n_outputs, self.ndim)
        # Reused, because threads queue for fresh pages of memory.
        workspace = np.empty(math.prod(shape) * min(block, span[1] - span[0]))
        total = np.zeros((self.ndim, self.ndim))
        product = np.empty((self.ndim, self.ndim))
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
        """Return the Gauss-Newton curvature (Schraudolph, 2002), with the prior's precision."""
        lines = self.ndim * self._network.n_outputs
        block = TILE_ROWS * max(_FEWEST_BLOCK_TILES, _JACOBIAN_BLOCK // (TILE_ROWS * lines))
        shares = self._shares(max(_TASK // (_CURVATURE_COST * lines), block))
        with mapper(min(n_threads, len(shares)), uses_blas=len(shares) > 1) as run:
            curvatures = run(partial(self._fisher_of_span, x, block), shares)
            return sum(curvatures, np.diag(self._precision))
