"""What the plots share: the axes to draw on, and the shade of a band."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes

from priory._base.types import Array

AxesLike: TypeAlias = Axes | Sequence[Axes] | Array


def single_axes(ax: Axes | None) -> Axes:
    return pyplot.subplots(figsize=(5.5, 4.2), layout="constrained")[1] if ax is None else ax


def axes_grid(ax: AxesLike | None, rows: int, columns: int, size: tuple[float, float]) -> Array:
    """Return (rows, columns) axes; new ones each take `size` inches."""
    if ax is None:
        inches = size[0] * columns, size[1] * rows
        ax = pyplot.subplots(rows, columns, figsize=inches, layout="constrained")[1]
    axes = np.asarray(ax, dtype=object)
    if axes.size != rows * columns:
        raise ValueError(f"ax has {axes.size} axes, and this plot needs {rows * columns}")
    return axes.reshape(rows, columns)


def band_opacity(level: float) -> float:
    """Return the alpha of an interval's band: the wider, the paler."""
    return 0.45 - 0.3 * level
