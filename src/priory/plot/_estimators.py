"""Pictures of a fitted estimator."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from priory._base.validation import as_count, as_vector
from priory._estimators.protocols import TableLike
from priory.plot._axes import band_opacity, single_axes

if TYPE_CHECKING:  # scikit-learn is slow to import
    from sklearn.base import BaseEstimator

_MOST_BINS = 1000


def calibration(
    estimator: "BaseEstimator",
    X: TableLike,
    y: ArrayLike,
    ax: Axes | None = None,
    *,
    bins: int = 10,
) -> Axes:
    """Plot what happened against what was predicted, on rows that the fit has not seen.

    For a classifier, that is frequency against probability, over all classes: a reliability
    diagram. For a regressor it is the coverage of central intervals against their level. A
    calibrated model follows the diagonal.

    Parameters
    ----------
    estimator : fitted classifier, or regressor of one column of y
    X : table of shape (rows, columns)
    y : array_like of shape (rows,)
        The true labels or values.
    ax : matplotlib Axes, optional
        Where to draw; by default on a new figure.
    bins : int
        How many equal bins of probability, of which empty ones are left out; or how many levels.

    Returns
    -------
    matplotlib Axes
    """
    bins = as_count("bins", bins, maximum=_MOST_BINS)
    if hasattr(estimator, "predict_proba"):
        from priory._estimators.tables import label_numbers  # scikit-learn is slow to import

        classes = estimator.classes_
        happened = label_numbers(classes, y)[:, None] == np.arange(len(classes))
        probabilities = estimator.predict_proba(X)
        if happened.shape != probabilities.shape or not happened.any():
            raise ValueError("y must hold one of the estimator's classes for each row of X")
        slot = np.minimum(probabilities * bins, bins - 1).astype(int)
        predicted, observed = (
            np.array([values[slot == k].mean() for k in np.unique(slot)])
            for values in (probabilities, happened)
        )
        labels = "predicted probability", "observed frequency"
    else:
        predicted = np.arange(0.5, bins) / bins
        low, high = np.transpose([estimator.predict_interval(X, p) for p in predicted], (2, 0, 1))
        values = as_vector("y", y, low.shape[1], "row of X")
        observed = ((low <= values) & (values <= high)).mean(axis=1)
        labels = "level of the interval", "share of rows inside"
    ax = single_axes(ax)
    ax.plot(predicted, observed, "o-")
    ax.plot([0, 1], [0, 1], color="black", lw=1, ls="--")
    ax.set(xlabel=labels[0], ylabel=labels[1])
    return ax


def prediction_bands(
    estimator: "BaseEstimator",
    X: Any,
    y: ArrayLike | None = None,
    ax: Axes | None = None,
    *,
    feature: int | str = 0,
    levels: Sequence[float] = (0.5, 0.9),
) -> Axes:
    """Plot a regressor's mean and central intervals against one column.

    Parameters
    ----------
    estimator : fitted regressor of one column of y
    X : array_like or data frame of shape (rows, columns)
        The rows to predict, in any order. For smooth bands, let only `feature` vary.
    y : array_like of shape (rows,), optional
        Observed values, shown as dots.
    ax : matplotlib Axes, optional
        Where to draw; by default on a new figure.
    feature : int or str
        The position or name of the column along the horizontal axis. It must hold numbers.
    levels : sequence of float
        The probability of a new observation inside each band.

    Returns
    -------
    matplotlib Axes

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from priory import BayesianMLPRegressor
    >>> X = np.linspace(0, 1, 50)[:, None]
    >>> y = np.random.default_rng(0).normal(X[:, 0], 0.1)
    >>> model = BayesianMLPRegressor((), likelihood="normal", random_state=0).fit(X, y)
    >>> ax = prediction_bands(model, X, y, Figure().subplots())
    >>> ax.get_legend_handles_labels()[1]
    ['mean', '50% interval', '90% interval']
    """
    column = X[feature] if isinstance(feature, str) else np.asarray(X)[:, feature]
    along = as_vector(f"feature {feature!r}", column)
    order = np.argsort(along)
    ax = single_axes(ax)
    (line,) = ax.plot(along[order], estimator.predict(X)[order], label="mean")
    for level in sorted(levels):
        low, high = estimator.predict_interval(X, level)[order].T
        ax.fill_between(
            along[order],
            low,
            high,
            label=f"{level:.0%} interval",
            color=line.get_color(),
            alpha=band_opacity(level),
            lw=0,
        )
    if y is not None:
        ax.scatter(along, as_vector("y", y, len(along), "row of X"), 6, "black", lw=0)
    if not isinstance(feature, str):
        feature = X.columns[feature] if hasattr(X, "columns") else f"x{feature}"
    ax.set(xlabel=feature)
    ax.legend()
    return ax


def relevance(estimator: "BaseEstimator", ax: Axes | None = None, *, top: int = 20) -> Axes:
    """Plot each column's share in the variation of the prediction, as bars.

    Parameters
    ----------
    estimator : fitted BayesianMLPRegressor or BayesianMLPClassifier
    ax : matplotlib Axes, optional
        Where to draw; by default on a new figure.
    top : int
        The most columns to show, from the most relevant down.

    Returns
    -------
    matplotlib Axes
    """
    top = as_count("top", top)
    names, shares = zip(*list(estimator.relevance_by_name().items())[:top], strict=True)
    ax = single_axes(ax)
    ax.barh(names[::-1], shares[::-1])
    ax.set(xlabel="share of the prediction's variation")
    return ax
