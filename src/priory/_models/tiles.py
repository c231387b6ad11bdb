"""A table packed for the network kernel, with its rows in the vector lanes."""

import math

import numpy as np

from priory._base.threads import spans
from priory._base.types import Array, Floats
from priory._core.arrays import aligned_copy, aligned_zeros

TILE_BYTES = 1280  # of one column of a tile, on every CPU; see _core/network/blocks.pxi
TILE_ROWS = TILE_BYTES // 8
Y, ROW_WEIGHT, ONES, FEATURES = range(4)
_TILES_AT_A_TIME = 64  # while packing, which bounds the temporary copies


class Tiles:
    """The only copy of a target's data, as (tiles, columns, rows of a tile).

    The columns are y, the row weight, ones, and the features. The last tile is padded with copies
    of the last row that have no weight, so the padding overflows only if a real row does.
    """

    def __init__(self, X: Floats, y: Floats, row_weights: Floats) -> None:
        # A row without weight must have no effect at all, even if it would overflow.
        kept = np.flatnonzero(row_weights)
        self.n_rows = len(kept)
        n_tiles = 2 * math.ceil(self.n_rows / (2 * TILE_ROWS))  # two make a tile of float32
        double = aligned_zeros((n_tiles, FEATURES + X.shape[1], TILE_ROWS))
        for start, stop in spans(n_tiles, _TILES_AT_A_TIME):
            slots = np.arange(start * TILE_ROWS, stop * TILE_ROWS).reshape(-1, TILE_ROWS)
            rows = kept[np.minimum(slots, self.n_rows - 1)]
            double[start:stop, Y] = y[rows]
            double[start:stop, ROW_WEIGHT] = np.where(slots < self.n_rows, row_weights[rows], 0)
            double[start:stop, ONES] = 1
            double[start:stop, FEATURES:] = X[rows].transpose(0, 2, 1)
        self._packed = {"float64": double}

    def packed(self, dtype: str, start: int, stop: int) -> Array:
        """Return the tiles for a span of rows that starts on a tile."""
        if dtype not in self._packed:
            double = self._packed["float64"]
            pairs = double.reshape(-1, 2, *double.shape[1:]).transpose(0, 2, 1, 3)
            self._packed[dtype] = aligned_copy(pairs, dtype).reshape(*pairs.shape[:2], -1)
        tiles = self._packed[dtype]
        return tiles[start // tiles.shape[2] : math.ceil(stop / tiles.shape[2])]

    def rows(self, start: int, stop: int) -> tuple[Floats, Floats, Floats]:
        """Return X, y and the row weights for a span of rows that starts on a tile."""
        tiles = self.packed("float64", start, stop)
        table = tiles.transpose(0, 2, 1).reshape(-1, tiles.shape[1])[: stop - start]
        return np.ascontiguousarray(table[:, FEATURES:]), table[:, Y], table[:, ROW_WEIGHT]

    def largest(self) -> Floats:
        """Return the largest magnitude in each column."""
        double = self._packed["float64"]
        return np.maximum(double.max(axis=0).max(axis=1), -double.min(axis=0).min(axis=1))

    def __getstate__(self) -> tuple[int, Floats]:
        return self.n_rows, self._packed["float64"]

    def __setstate__(self, state: tuple[int, Floats]) -> None:
        self.n_rows = state[0]
        self._packed = {"float64": aligned_copy(state[1])}
