"""Helpers for Gaussian processes: jitter, inducing points, values at a point, and a plot."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from priory._base.alerts import PrioryWarning, warn
from priory._base.types import Array, Floats
from priory._base.validation import as_count, as_finite
from priory._graph.array import Expression, Operand, Source, as_expression, as_of_today
from priory._graph.record import Record, walk_records
from priory._graph.substitute import Substitution
from priory.pymc._model import Model
from priory.pymc._random import RandomVariable
from priory.pymc.gp._matrices import cholesky, plus_diagonal, solve_lower, solve_upper

__all__ = [
    "JITTER_DEFAULT",
    "cholesky",
    "kmeans_inducing_points",
    "plot_gp_dist",
    "replace_with_values",
    "solve_lower",
    "solve_upper",
    "stabilize",
]

JITTER_DEFAULT = 1e-6  # PyMC's: far above rounding, and far below a variance of about 1
_FLAT_COLUMN = 1e-6  # a column with less spread than this is not rescaled
# A plot looks as PyMC's does.
_N_BANDS = 40
_N_CURVES = 30
_OUTER_QUANTILE = 0.99  # the top of the widest band
_INNER_QUANTILE = 0.51  # and of the narrowest
_CURVE_SHADE = 0.9  # the place in the colour map: near its dark end, to show against the bands


def stabilize(K: Operand, jitter: Operand = JITTER_DEFAULT) -> Expression:
    """Add a little to a covariance's diagonal, so that rounding leaves it positive definite.

    Parameters
    ----------
    K : tensor_like of shape (..., n, n)
        A covariance matrix.
    jitter : tensor_like, default 1e-6
        The variance that is added.

    Returns
    -------
    Expression of shape (..., n, n)
        ``K + jitter * eye(n)``.
    """
    return plus_diagonal(K, jitter)


def replace_with_values(
    vars_needed: Sequence[Operand],
    replacements: Mapping[str, Any] | None = None,
    model: Model | None = None,
) -> list[Array]:
    """Return the value of each expression, from those of the variables that it uses.

    Parameters
    ----------
    vars_needed : sequence of tensor_like
        The expressions. An observed variable in them stands for its observations.
    replacements : mapping, optional
        Values by name, such as `find_MAP` returns, or one draw of a posterior.
    model : Model, optional
        Ignored, since expressions know their variables.

    Returns
    -------
    list of ndarray
        One for each expression, in its shape.
    """
    point = {} if replacements is None else replacements
    wanted = [as_expression(x) for x in vars_needed]

    def is_given(record: Record) -> bool:
        return record.name is not None and not isinstance(record, Source) and record.name in point

    values: dict[Record, Expression] = {}
    missing = []
    for record in walk_records(wanted, lambda x: is_given(x) or x.is_random):
        if is_given(record):
            values[record] = _value_of(record, point[str(record.name)])
        elif isinstance(record, RandomVariable):
            if record.observed is None:
                missing.append(record.label)
            else:
                values[record] = record.observed
    if missing:
        raise ValueError(f"point must give a value for {', '.join(missing)}")
    return [x.eval() for x in Substitution(values)(wanted)]


def _value_of(record: Record, given: ArrayLike) -> Expression:
    value = as_finite(f"the value of {record.name!r}", given)
    node = record.node
    if value.size != node.size or (value.size > 1 and value.shape != node.shape):
        raise ValueError(f"{record.name!r} has shape {node.shape}, and its value {value.shape}")
    return as_expression(value.reshape(node.shape).astype(node.dtype))


def kmeans_inducing_points(n_inducing: int, X: Operand, **kmeans_kwargs: Any) -> Floats:
    """Choose inducing points, as the centres of clusters of the inputs.

    The columns are scaled to the same standard deviation for the clustering.

    Parameters
    ----------
    n_inducing : int
        The number of clusters.
    X : array_like or Data of shape (n, columns)
        The inputs, which may not be random.
    **kmeans_kwargs
        Passed to ``scipy.cluster.vq.kmeans``, such as its `seed`.

    Returns
    -------
    ndarray of shape (count, columns)
        In the units of `X`. There are fewer than `n_inducing` if a cluster ends up empty.
    """
    from scipy.cluster.vq import kmeans

    inputs = as_of_today(X)
    if isinstance(inputs, Expression):
        raise TypeError(f"X must be data, and is {X!r}")
    inputs = as_finite("X", inputs)
    spread = inputs.std(axis=0)
    spread = np.where(spread > _FLAT_COLUMN, spread, 1.0)
    centres, _ = kmeans(inputs / spread, as_count("n_inducing", n_inducing), **kmeans_kwargs)
    return np.asarray(centres * spread)


def plot_gp_dist(
    ax: Any,
    samples: ArrayLike,
    x: ArrayLike,
    plot_samples: bool = True,
    palette: str = "Reds",
    fill_alpha: float = 0.8,
    samples_alpha: float = 0.1,
    fill_kwargs: Mapping[str, Any] | None = None,
    samples_kwargs: Mapping[str, Any] | None = None,
) -> Any:
    """Draw nested central intervals of functions, and a few of the functions.

    Parameters
    ----------
    ax : matplotlib.axes.Axes
        Where to draw.
    samples : array_like of shape (draws, inputs)
        The values of a function in each row.
    x : array_like of shape (inputs,) or (inputs, 1)
        The inputs, in order.
    plot_samples : bool, default True
        Whether to draw 30 of the functions over the bands.
    palette : str, default "Reds"
        The name of a colour map.
    fill_alpha, samples_alpha : float, default 0.8 and 0.1
        The opacities of the bands and of the functions.
    fill_kwargs, samples_kwargs : mapping, optional
        Passed to ``ax.fill_between`` and ``ax.plot``.

    Returns
    -------
    matplotlib.axes.Axes
        `ax` itself.
    """
    from matplotlib import pyplot

    curves = np.asarray(samples, float)
    inputs = np.ravel(x)
    if curves.ndim != 2 or curves.shape[1] != len(inputs):
        raise ValueError(f"samples must have shape (draws, {len(inputs)}), got {curves.shape}")
    if np.isnan(curves).any():
        warn("samples has NaN, so the bands will have gaps", PrioryWarning)
    colours = pyplot.get_cmap(palette)
    levels = np.linspace(_OUTER_QUANTILE, _INNER_QUANTILE, _N_BANDS)
    lows, highs = np.quantile(curves, [1 - levels, levels], axis=0)
    for low, high, shade in zip(lows, highs, np.linspace(0, 1, _N_BANDS), strict=True):
        style = {"color": colours(shade), "alpha": fill_alpha, **(fill_kwargs or {})}
        ax.fill_between(inputs, high, low, **style)
    if plot_samples:
        shown = np.linspace(0, len(curves) - 1, _N_CURVES).astype(int)
        style = {
            "color": colours(_CURVE_SHADE),
            "lw": 1,
            "alpha": samples_alpha,
            **(samples_kwargs or {}),
        }
        ax.plot(inputs, curves[shown].T, **style)
    return ax
