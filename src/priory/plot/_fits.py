"""Pictures of a network's data, training and predictions."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from priory._base.types import Floats
from priory._base.validation import as_count, as_finite, as_table, as_vector
from priory._inference.optimize import Optimum
from priory.plot._axes import one

_CLASS_COLOURS = ("#2166ac", "#b2182b", "#1b7837", "#e08214", "#762a83", "#4d4d4d")


def _label_inputs(ax: Axes, X: Any) -> None:
    first, second = getattr(X, "columns", ("$x_1$", "$x_2$"))
    ax.set(xlabel=first, ylabel=second)


def data(X: ArrayLike, y: ArrayLike, ax: Axes | None = None) -> Axes:
    """Scatter points of shape (rows, 2), coloured by class. Call it after a map to overlay them."""
    points, labels = as_table("X", X, 2), np.ravel(y)
    if len(labels) != len(points):
        raise ValueError(
            f"y has {len(labels)} values; it needs {len(points)}, one for each row of X"
        )
    ax = one(ax)
    size = float(np.clip(10_000 / len(points), 3, 25))
    for index, label in enumerate(np.unique(labels)):
        colour = _CLASS_COLOURS[index % len(_CLASS_COLOURS)]
        first, second = points[labels == label].T
        ax.scatter(first, second, size, colour, alpha=0.7, lw=0, label=str(label))
    ax.legend(title="class", loc="lower right", markerscale=(25 / size) ** 0.5)
    _label_inputs(ax, X)
    return ax


def _on_grid(predict: Any, X: Any, resolution: int) -> tuple[Floats, Floats, Floats]:
    """Return the two axes of a grid around X, and predictions of shape (draws, y, x)."""
    points, resolution = as_table("X", X, 2), as_count("resolution", resolution, 2, 2000)
    margin = 0.1 * np.where(np.ptp(points, axis=0) > 0, np.ptp(points, axis=0), 1)
    xs, ys = np.linspace(points.min(axis=0) - margin, points.max(axis=0) + margin, resolution).T
    nodes = np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2)
    values = as_finite("what predict returns", predict(nodes))
    if values.ndim not in (1, 2) or values.shape[-1] != len(nodes):
        raise ValueError(
            f"predict must return shape (rows,) or (draws, rows), but gave {values.shape} for "
            f"{len(nodes)} rows; choose one class"
        )
    return xs, ys, values.reshape(-1, resolution, resolution)


def probability_map(
    predict: Callable[[Floats], ArrayLike],
    X: ArrayLike,
    ax: Axes | None = None,
    *,
    resolution: int = 100,
) -> Axes:
    """Colour the plane around `X` by the mean probability, with a line where it is one half.

    `predict` takes points of shape (rows, 2) and returns (rows,) or (draws, rows), such as
    ``lambda grid: net.predict(draws, grid, linearize_at=fit.mean)``.
    """
    xs, ys, values = _on_grid(predict, X, resolution)
    ax, mean = one(ax), values.mean(axis=0)
    filled = ax.contourf(xs, ys, mean.clip(0, 1), np.linspace(0, 1, 21), cmap="RdBu_r", alpha=0.6)
    if mean.min() < 0.5 < mean.max():
        ax.contour(xs, ys, mean, [0.5], colors="black", linewidths=1)
    ax.figure.colorbar(filled, ax=ax, label="probability", ticks=np.linspace(0, 1, 5))
    _label_inputs(ax, X)
    return ax


def uncertainty_map(
    predict: Callable[[Floats], ArrayLike],
    X: ArrayLike,
    ax: Axes | None = None,
    *,
    resolution: int = 100,
) -> Axes:
    """Colour the plane around `X` by the standard deviation over draws; see `probability_map`."""
    xs, ys, values = _on_grid(predict, X, resolution)
    if len(values) < 2:
        raise ValueError("predict must return (draws, rows), with at least two draws")
    ax = one(ax)
    filled = ax.contourf(xs, ys, values.std(axis=0), 20, cmap="magma_r")
    ax.figure.colorbar(filled, ax=ax, label="standard deviation over draws")
    _label_inputs(ax, X)
    return ax


def history(optimum: Optimum | ArrayLike, ax: Axes | None = None) -> Axes:
    """Plot the log density after each epoch or iteration of an optimiser."""
    values = as_vector("history", optimum.history if isinstance(optimum, Optimum) else optimum)
    ax = one(ax)
    ax.plot(np.arange(1, len(values) + 1), values, lw=1)
    ax.set(xlabel="epoch or iteration", ylabel="log density")
    return ax


def predictive_histogram(draws: ArrayLike, ax: Axes | None = None, *, bins: int = 40) -> Axes:
    """Plot one point's predictions, of shape (draws,). Probabilities get the range 0 to 1."""
    values = as_vector("draws", draws)
    are_probabilities = values.min() >= 0 and values.max() <= 1
    ax = one(ax)
    ax.hist(values, bins, range=(0, 1) if are_probabilities else None, alpha=0.8)
    ax.axvline(values.mean(), color="black", lw=1, label=f"mean {values.mean():.3g}")
    ax.set(xlabel="probability" if are_probabilities else "prediction", ylabel="draws")
    ax.legend()
    return ax
