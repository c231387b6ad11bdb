"""Finds or makes the axes to draw on."""

from typing import Any

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes

from priory._base.types import Array


def one(ax: Axes | None) -> Axes:
    return pyplot.subplots(figsize=(5.5, 4.2), layout="constrained")[1] if ax is None else ax


def grid(ax: Any, rows: int, columns: int, size: tuple[float, float]) -> Array:
    """Return (rows, columns) axes; new ones each take `size` inches."""
    if ax is None:
        inches = size[0] * columns, size[1] * rows
        ax = pyplot.subplots(rows, columns, figsize=inches, layout="constrained")[1]
    axes = np.asarray(ax, dtype=object)
    if axes.size != rows * columns:
        raise ValueError(f"ax has {axes.size} axes, and this plot needs {rows * columns}")
    return axes.reshape(rows, columns)
