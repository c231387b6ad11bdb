"""How a fitted estimator's prediction depends on one column."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from priory._base.types import Array, Floats
from priory._base.validation import as_count, as_positive
from priory._estimators.protocols import TableLike
from priory.plot._axes import band_opacity, single_axes

if TYPE_CHECKING:  # scikit-learn is slow to import
    from sklearn.base import BaseEstimator

_MOST_ROWS = 150  # that are averaged over
_TRIM = 0.01  # of a column's values, at each end, that the grid leaves out
_MOST_POINTS = 1000


def _grid(values: Array, points: int) -> tuple[Array, bool]:
    """Return some of a column's own values, and whether they lie along an axis."""
    from priory._estimators.tables.columns import is_missing

    values = values[[not is_missing(value) for value in values]]
    if len(values) == 0:
        raise ValueError("the column is empty in these rows")
    if values.dtype.kind in "bOSUT" and isinstance(values[0], str | bytes | bool | np.bool_):
        commonest = [value for value, _ in Counter(values.tolist()).most_common(points)]
        return np.array(sorted(commonest, key=str), dtype=object), False
    places = np.linspace(_TRIM, 1 - _TRIM, points) * (len(values) - 1)
    distinct = np.unique(values)
    grid = distinct if len(distinct) <= points else np.sort(values)[places.round().astype(int)]
    return np.unique(grid), True


def _mean_of_each_draw(estimator: "BaseEstimator", X: TableLike) -> Floats:
    """Return (draws, curves): a curve for each class, or for each column of y."""
    if hasattr(estimator, "steps"):
        if len(estimator) > 1:
            X = estimator[:-1].transform(X)
        estimator = estimator[-1]
    draws = getattr(estimator, "sample_proba", None) or estimator.sample_function
    means = draws(X).mean(axis=1)
    return np.asarray(means.reshape(len(means), -1))


def partial_dependence(
    estimator: "BaseEstimator",
    X: TableLike,
    feature: int | str,
    ax: Axes | None = None,
    *,
    levels: Sequence[float] = (0.5, 0.9),
    points: int = 30,
) -> Axes:
    """Plot the mean prediction as one column is set to each of its values in all rows.

    This is the partial dependence of Friedman (2001). The bands are the posterior's, for that mean:
    they leave out the noise.

    Parameters
    ----------
    estimator : fitted regressor or classifier, or a Pipeline that ends in one
        It gets a curve for each column of y, or each class; of two classes, for the second.
    X : table of shape (rows, columns)
        The rows to average over, such as the training rows. Up to 150 are used, evenly spaced.
    feature : int or str
        The column's position or name. Text is drawn as points with bars.
    ax : matplotlib Axes, optional
        Where to draw; by default on a new figure.
    levels : sequence of float
        The probability inside each band.
    points : int
        The most values of the column to try.

    Returns
    -------
    matplotlib Axes
    """
    from priory._estimators import tables  # scikit-learn is slow to import

    levels = [as_positive("a level", level, below=1) for level in levels]
    names = tables.column_names(X)
    if isinstance(feature, str) and feature not in (names or []):
        raise KeyError(f"X has no column {feature!r}")
    column = names.index(feature) if names and isinstance(feature, str) else feature
    column = as_count("feature", column, 0, np.shape(cast(ArrayLike, X))[1] - 1)
    points = as_count("points", points, 2, _MOST_POINTS)
    grid, is_axis = _grid(tables.column_values(X, column), points)
    rows: Any = X.tocsr() if hasattr(X, "tocsr") else X
    rows = rows[:: math.ceil(tables.count_rows(X) / _MOST_ROWS)]
    draws = [_mean_of_each_draw(estimator, tables.with_column(rows, column, v)) for v in grid]
    curves = np.transpose(draws, (2, 1, 0))
    classes = getattr(estimator, "classes_", None)
    labels = [f"y{j}" for j in range(len(curves))] if classes is None else list(map(str, classes))
    shown = list(zip(labels, curves, strict=True))
    if classes is not None and len(classes) == 2:
        shown = shown[1:]

    ax = single_axes(ax)
    along = grid if is_axis else list(map(str, grid))
    for label, curve in shown:
        (line,) = ax.plot(along, curve.mean(axis=0), "-" if is_axis else "o", label=label)
        for level in levels:
            low, high = np.quantile(curve, [0.5 - level / 2, 0.5 + level / 2], axis=0)
            opacity = band_opacity(level)
            if is_axis:
                ax.fill_between(along, low, high, lw=0, color=line.get_color(), alpha=opacity)
            else:
                ax.vlines(along, low, high, lw=10, color=line.get_color(), alpha=opacity)
    ax.set(xlabel=names[column] if names else f"x{column}")
    ax.set(ylabel="mean of y" if classes is None else "probability")
    if len(curves) > 1:
        ax.legend()
    return ax
