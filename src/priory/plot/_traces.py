"""Pictures of chains and of Monte Carlo estimates."""

import math
from collections.abc import Iterable, Mapping
from typing import TypeAlias

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from priory._base.types import Array, Floats
from priory._base.validation import as_positive, as_vector
from priory._inference.trace import Trace
from priory.plot._axes import AxesLike, axes_grid, single_axes
from priory.textbook import Estimate

Draws: TypeAlias = Trace | Mapping[str, ArrayLike]
Names: TypeAlias = str | Iterable[str] | None

_MOST_PANELS = 12
_MOST_PAIRED = 6
_MOST_COLUMNS = 4  # of histograms
# More points than these cannot be seen.
_MOST_IN_SCATTER = 5000
_MOST_IN_LINE = 10_000


def _chosen(source: Draws, names: Names, most: int = _MOST_PANELS) -> dict[str, Floats]:
    """Return (chains, draws) for each scalar that the names cover; by default the first `most`."""
    if isinstance(source, Trace):
        every = dict(zip(source.names, np.moveaxis(source.draws, 2, 0), strict=True))
    else:
        every = {name: as_vector(name, values)[None] for name, values in source.items()}
    if not every or not next(iter(every.values())).size:
        raise ValueError("the trace has no draws")
    if names is None:
        return dict(list(every.items())[:most])
    chosen: dict[str, Floats] = {}
    for name in [names] if isinstance(names, str) else names:
        found = {key: every[key] for key in every if key == name or key.startswith(name + "[")}
        if not found:
            raise KeyError(f"there is no parameter {name!r}; there are {list(source)}")
        chosen |= found
    return chosen


def trace(trace: Draws, names: Names = None, ax: AxesLike | None = None) -> Array:
    """Plot each chain's draws in order, with a panel for each parameter.

    A chain of more than 10,000 draws is thinned.

    Parameters
    ----------
    trace : Trace, or dict of array_like of shape (draws,)
    names : str or iterable of str, optional
        The parameters to show; a block's name gives all its entries. By default the first twelve.
    ax : array_like of matplotlib Axes, optional
        One for each parameter; by default on a new figure.

    Returns
    -------
    ndarray of matplotlib Axes, of shape (parameters,)

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> draws = {"mean": np.random.default_rng(0).normal(size=500)}
    >>> trace(draws, ax=Figure().subplots())[0].get_ylabel()
    'mean'
    """
    chosen = _chosen(trace, names)
    axes = axes_grid(ax, len(chosen), 1, (7, 1.8)).ravel()
    for panel, (name, chains) in zip(axes, chosen.items(), strict=True):
        shown = np.arange(0, chains.shape[1], math.ceil(chains.shape[1] / _MOST_IN_LINE))
        panel.plot(shown, chains[:, shown].T, lw=0.6, alpha=0.7 if len(chains) > 1 else 1)
        panel.set(ylabel=name)
    axes[-1].set(xlabel="draw")
    return axes


def posterior(
    trace: Draws, names: Names = None, ax: AxesLike | None = None, *, level: float = 0.9
) -> Array:
    """Plot a histogram for each parameter, with its mean and central interval.

    A title gives the mean and the standard deviation. A trace's draws that are not finite are left
    out, and counted in the label.

    Parameters
    ----------
    trace : Trace, or dict of array_like of shape (draws,)
    names : str or iterable of str, optional
        The parameters to show; a block's name gives all its entries. By default the first twelve.
    ax : array_like of matplotlib Axes, optional
        One for each parameter; by default on a new figure.
    level : float
        The probability inside the shaded interval.

    Returns
    -------
    ndarray of matplotlib Axes, of shape (parameters,)

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> posterior({"mean": [1.0, 3.0]}, ax=Figure().subplots())[0].get_title()
    '2 ± 1'
    """
    chosen = _chosen(trace, names)
    level = as_positive("level", level, below=1)
    if not chosen:
        raise ValueError("names is empty; name a parameter, or leave it out")
    columns = min(len(chosen), _MOST_COLUMNS)
    rows = math.ceil(len(chosen) / columns)
    shape = (rows, columns) if ax is None else (1, len(chosen))
    axes = axes_grid(ax, *shape, (3.4, 2.6)).ravel()
    for panel in axes[len(chosen) :]:
        panel.remove()
    for panel, (name, chains) in zip(axes, chosen.items(), strict=False):
        values = chains[np.isfinite(chains)]
        if n_left_out := chains.size - values.size:
            name = f"{name} ({n_left_out:,} not finite)"
        if not values.size:
            panel.set(xlabel=name, yticks=[])
            continue
        panel.hist(values, 40, density=True, alpha=0.8)
        interval = np.quantile(values, [0.5 - level / 2, 0.5 + level / 2])
        panel.axvspan(*interval, color="grey", alpha=0.2, lw=0, zorder=0)
        panel.axvline(values.mean(), color="black", lw=1)
        panel.set(xlabel=name, yticks=[], title=f"{values.mean():.4g} ± {values.std():.2g}")
    return axes[: len(chosen)]


def pair(trace: Draws, names: Names = None, ax: AxesLike | None = None) -> Array:
    """Scatter each pair of parameters, with divergent draws in red.

    Parameters
    ----------
    trace : Trace, or dict of array_like of shape (draws,)
    names : str or iterable of str, optional
        The parameters to show; a block's name gives all its entries. By default the first six.
    ax : array_like of matplotlib Axes, optional
        A square of them, with a row for each parameter; by default on a new figure.

    Returns
    -------
    ndarray of matplotlib Axes, of shape (parameters, parameters)
        The scatters are below the diagonal, and histograms are on it.
    """
    chosen = {name: chains.ravel() for name, chains in _chosen(trace, names, _MOST_PAIRED).items()}
    axes = axes_grid(ax, len(chosen), len(chosen), (2.2, 2.0))
    diverged = np.flatnonzero(getattr(trace, "stats", {}).get("diverging", []))
    for row, (y_name, y) in enumerate(chosen.items()):
        shown = slice(None, None, math.ceil(len(y) / _MOST_IN_SCATTER))
        for column, (x_name, x) in enumerate(chosen.items()):
            panel = axes[row, column]
            if column > row:
                panel.set_axis_off()
            elif column == row:
                panel.hist(x[np.isfinite(x)], 30, alpha=0.8)
                panel.set(yticks=[])
            else:
                panel.scatter(x[shown], y[shown], 3, alpha=0.3, lw=0)
                panel.scatter(x[diverged], y[diverged], 8, "tab:red", lw=0)
            panel.set(xlabel=x_name if row == len(chosen) - 1 else "")
            panel.set(ylabel=y_name if column == 0 and row > 0 else "")
    return axes


def running_estimate(
    estimate: Estimate, ax: Axes | None = None, *, truth: float | None = None
) -> Axes:
    """Plot an estimate against the number of trials, in a band of two standard errors.

    Parameters
    ----------
    estimate : Estimate
        From `priory.textbook`, such as what ``monty_hall`` returns.
    ax : matplotlib Axes, optional
        Where to draw; by default on a new figure.
    truth : float, optional
        The exact answer, drawn as a line. The band lies around it, or else around the final value.

    Returns
    -------
    matplotlib Axes
    """
    running = estimate.running
    trials = np.unique(np.geomspace(min(10, len(running)), len(running), 1000).round().astype(int))
    error = 2 * estimate.standard_error * np.sqrt(len(running) / trials)
    centre = estimate.value if truth is None else truth
    ax = single_axes(ax)
    ax.fill_between(
        trials, centre - error, centre + error, alpha=0.2, lw=0, label="2 standard errors"
    )
    ax.plot(trials, running[trials - 1], lw=1, label="estimate")
    if truth is not None:
        ax.axhline(truth, color="black", lw=1, label="truth")
    ax.set(xscale="log", xlabel="trials", ylabel="estimate")
    ax.legend()
    return ax
