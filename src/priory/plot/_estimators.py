"""Pictures of a fitted estimator."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from priory._base.validation import as_count, as_vector
from priory.plot._axes import one


def calibration(
    estimator: Any, X: Any, y: ArrayLike, ax: Axes | None = None, *, bins: int = 10
) -> Axes:
    """Plot what happened against what was predicted, on rows that the fit has not seen.

    For a classifier, that is frequency against probability, over all classes. For a regressor it is
    the coverage of central intervals against their level.
    """
    bins = as_count("bins", bins, maximum=1000)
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
    ax = one(ax)
    ax.plot(predicted, observed, "o-")
    ax.plot([0, 1], [0, 1], color="black", lw=1, ls="--")
    ax.set(xlabel=labels[0], ylabel=labels[1])
    return ax


def prediction_bands(
    estimator: Any,
    X: Any,
    y: ArrayLike | None = None,
    ax: Axes | None = None,
    *,
    feature: int | str = 0,
    levels: Sequence[float] = (0.5, 0.9),
) -> Axes:
    """Plot a regressor's mean and intervals for the rows of `X`, against one `feature`.

    For smooth bands, let only that feature vary. `y`, if given, is shown as dots.
    """
    column = X[feature] if isinstance(feature, str) else np.asarray(X)[:, feature]
    along = as_vector(f"feature {feature!r}", column)
    order, ax = np.argsort(along), one(ax)
    (line,) = ax.plot(along[order], estimator.predict(X)[order], label="mean")
    for level in sorted(levels):
        low, high = estimator.predict_interval(X, level)[order].T
        shade: dict[str, Any] = {"color": line.get_color(), "alpha": 0.45 - 0.3 * level, "lw": 0}
        ax.fill_between(along[order], low, high, label=f"{level:.0%} interval", **shade)
    if y is not None:
        ax.scatter(along, as_vector("y", y, len(along), "row of X"), 6, "black", lw=0)
    if not isinstance(feature, str):
        feature = X.columns[feature] if hasattr(X, "columns") else f"x{feature}"
    ax.set(xlabel=feature)
    ax.legend()
    return ax


def relevance(estimator: Any, ax: Axes | None = None, *, top: int = 20) -> Axes:
    """Plot the `top` most relevant features as bars."""
    names, shares = zip(
        *list(estimator.relevance_by_name().items())[: as_count("top", top)], strict=True
    )
    ax = one(ax)
    ax.barh(names[::-1], shares[::-1])
    ax.set(xlabel="share of the prediction's variation")
    return ax
