"""Pictures of a network's data, training and predictions."""

from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from priory._base.types import Floats
from priory._base.validation import as_count, as_finite, as_table, as_vector
from priory._inference.optimize import Optimum
from priory.plot._axes import single_axes

_CLASS_COLOURS = ("#2166ac", "#b2182b", "#1b7837", "#e08214", "#762a83", "#4d4d4d")
# The dots of a scatter share this area, in square points, and each stays within this range.
_TOTAL_DOT_AREA = 10_000
_SMALLEST_DOT = 3
_LARGEST_DOT = 25
_MARGIN = 0.1  # of the points' range, that a map adds on each side
_FINEST_RESOLUTION = 2000


def _label_inputs(ax: Axes, X: ArrayLike) -> None:
    first, second = getattr(X, "columns", ("$x_1$", "$x_2$"))
    ax.set(xlabel=first, ylabel=second)


def data(X: ArrayLike, y: ArrayLike, ax: Axes | None = None) -> Axes:
    """Scatter points in the plane, coloured by class.

    To lay them over a map, pass the axes that the map returned.

    Parameters
    ----------
    X : array_like of shape (rows, 2)
        A frame's column names label the axes.
    y : array_like of shape (rows,)
        The class of each point. Colours repeat after six classes.
    ax : matplotlib Axes, optional
        Where to draw; by default on a new figure.

    Returns
    -------
    matplotlib Axes
    """
    points = as_table("X", X, 2)
    labels = np.ravel(y)
    if len(labels) != len(points):
        raise ValueError(
            f"y has {len(labels)} values; it needs {len(points)}, one for each row of X"
        )
    ax = single_axes(ax)
    size = float(np.clip(_TOTAL_DOT_AREA / len(points), _SMALLEST_DOT, _LARGEST_DOT))
    for index, label in enumerate(np.unique(labels)):
        colour = _CLASS_COLOURS[index % len(_CLASS_COLOURS)]
        first, second = points[labels == label].T
        ax.scatter(first, second, size, colour, alpha=0.7, lw=0, label=str(label))
    ax.legend(title="class", loc="lower right", markerscale=(_LARGEST_DOT / size) ** 0.5)
    _label_inputs(ax, X)
    return ax


def _on_grid(
    predict: Callable[[Floats], ArrayLike], X: ArrayLike, resolution: int
) -> tuple[Floats, Floats, Floats]:
    """Return the two axes of a grid around X, and predictions of shape (draws, y, x)."""
    points = as_table("X", X, 2)
    resolution = as_count("resolution", resolution, 2, _FINEST_RESOLUTION)
    margin = _MARGIN * np.where(np.ptp(points, axis=0) > 0, np.ptp(points, axis=0), 1)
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
    """Colour the plane by the mean probability, with a line where it is one half.

    Parameters
    ----------
    predict : callable
        Takes points of shape (rows, 2), and returns one class's probabilities as (rows,) or
        (draws, rows). An example is ``lambda grid: model.predict_proba(grid)[:, 1]``.
    X : array_like of shape (rows, 2)
        The map covers these points, with a margin. They are not drawn; see `data`.
    ax : matplotlib Axes, optional
        Where to draw; by default on a new figure.
    resolution : int
        The number of grid points along each side.

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> def predict(points):
    ...     return 1 / (1 + np.exp(-points.sum(axis=1)))
    >>> ax = probability_map(predict, [[-5, -5], [5, 5]], Figure().subplots())
    >>> [float(end) for end in ax.get_xlim()]
    [-6.0, 6.0]
    """
    xs, ys, values = _on_grid(predict, X, resolution)
    ax = single_axes(ax)
    mean = values.mean(axis=0)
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
    """Colour the plane by the standard deviation of a prediction over the draws.

    Parameters
    ----------
    predict : callable
        Takes points of shape (rows, 2), and returns (draws, rows), with at least two draws. An
        example is ``lambda grid: net.predict(draws, grid, linearize_at=fit.mean)``.
    X : array_like of shape (rows, 2)
        The map covers these points, with a margin. They are not drawn; see `data`.
    ax : matplotlib Axes, optional
        Where to draw; by default on a new figure.
    resolution : int
        The number of grid points along each side.

    Returns
    -------
    matplotlib Axes
    """
    xs, ys, values = _on_grid(predict, X, resolution)
    if len(values) < 2:
        raise ValueError("predict must return (draws, rows), with at least two draws")
    ax = single_axes(ax)
    filled = ax.contourf(xs, ys, values.std(axis=0), 20, cmap="magma_r")
    ax.figure.colorbar(filled, ax=ax, label="standard deviation over draws")
    _label_inputs(ax, X)
    return ax


def history(optimum: Optimum | ArrayLike, ax: Axes | None = None) -> Axes:
    """Plot the log density after each epoch or iteration of an optimiser.

    Parameters
    ----------
    optimum : Optimum, or array_like of shape (iterations,)
        What an optimiser returned, or its ``history``.
    ax : matplotlib Axes, optional
        Where to draw; by default on a new figure.

    Returns
    -------
    matplotlib Axes
    """
    values = as_vector("history", optimum.history if isinstance(optimum, Optimum) else optimum)
    ax = single_axes(ax)
    ax.plot(np.arange(1, len(values) + 1), values, lw=1)
    ax.set(xlabel="epoch or iteration", ylabel="log density")
    return ax


def predictive_histogram(draws: ArrayLike, ax: Axes | None = None, *, bins: int = 40) -> Axes:
    """Plot a histogram of one point's predictions, with a line at their mean.

    Parameters
    ----------
    draws : array_like of shape (draws,)
        If all lie between 0 and 1, they are taken for probabilities and get that whole range.
    ax : matplotlib Axes, optional
        Where to draw; by default on a new figure.
    bins : int
        The number of bars.

    Returns
    -------
    matplotlib Axes
    """
    values = as_vector("draws", draws)
    are_probabilities = values.min() >= 0 and values.max() <= 1
    ax = single_axes(ax)
    ax.hist(values, bins, range=(0, 1) if are_probabilities else None, alpha=0.8)
    ax.axvline(values.mean(), color="black", lw=1, label=f"mean {values.mean():.3g}")
    ax.set(xlabel="probability" if are_probabilities else "prediction", ylabel="draws")
    ax.legend()
    return ax
