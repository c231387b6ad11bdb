"""`summary`, `plot_trace` and `plot_posterior`: priory's own, unless asked for as ArviZ's."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from priory._base.export import arviz_version, from_extra
from priory._base.types import Floats
from priory._graph.errors import UnsupportedError
from priory._inference.summary import Summary
from priory.pymc._result import Result

__all__ = ["plot_posterior", "plot_trace", "summary"]

_USUAL_LEVEL = 0.9  # of an interval, as in `Trace.summary`


def of_arviz(name: str) -> Any:
    """Return one of ArviZ's functions, or say that this version has none of that name."""
    arviz = from_extra("arviz")
    if not hasattr(arviz, name):
        raise UnsupportedError(
            f"pm.{name}", f"it is ArviZ's, and ArviZ {arviz.__version__} lacks it"
        )
    return getattr(arviz, name)


class _Column(np.ndarray[Any, np.dtype[np.float64]]):
    """An array that also answers to a row's name, and to what only a pandas Series has."""

    _series: Callable[[], Any] | None = None

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else np.asarray(array)

    def __getitem__(self, key: Any) -> Any:
        labels = key if isinstance(key, list) else [key]
        if self._series is not None and any(isinstance(label, str) for label in labels):
            return self._series()[key]
        return np.asarray(self)[key]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or self._series is None:
            raise AttributeError(name)
        return getattr(self._series(), name)

    def __reduce__(self) -> Any:
        return np.asarray(self).__reduce__()

    def __repr__(self) -> str:
        return repr(np.asarray(self))


class _Table(Summary):
    """A `Summary` that passes what only a DataFrame has on to ArviZ's table of the same draws."""

    def __init__(self, result: Result, var_names: Any, level: float) -> None:
        flat = result._flat(var_names)
        super().__init__(flat.draws, flat.names, level)
        self._source: tuple[Result, Any] | None = result, var_names

    @cached_property
    def _frame(self) -> Any:
        if self._source is None or arviz_version() is None:
            return self.to_pandas()
        result, var_names = self._source
        return of_arviz("summary")(result, var_names=var_names, round_to="none")

    def _series(self, column: str) -> Any:
        return (self._frame if column in self._frame else self.to_pandas())[column]

    def __getitem__(self, column: Any) -> Floats:
        if isinstance(column, str) and column in self._columns:
            values = self._columns[column].view(_Column)
            values._series = partial(self._series, column)
            return values
        if isinstance(column, str) and not column.startswith(("hdi", "eti")):
            return super().__getitem__(column)
        table: Floats = self._frame[column]
        return table

    def __contains__(self, column: object) -> bool:
        return column in self._columns

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._frame, name)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_source": None}


def summary(
    trace: Any, var_names: Any = None, *args: Any, level: float | None = None, **options: Any
) -> Any:
    """Return a table of means, intervals and diagnostics.

    For a result, `var_names` and `level` alone (by default 0.9), it is priory's `Summary`, whose
    intervals are central and which needs no ArviZ. What only a DataFrame has, such as ``.loc`` and
    ``.round``, then acts on ArviZ's table. With anything else this is ``arviz.summary``.

    Parameters
    ----------
    trace : Result, or anything that ArviZ takes
    var_names : str or list of str, optional
        By default every variable. A name that starts with ``~`` is left out.
    *args
        For ``arviz.summary``.
    level : float, optional
        The probability inside the intervals of priory's table.
    **options
        For ``arviz.summary``, such as `round_to`.

    Returns
    -------
    Summary or DataFrame
        A row for each entry of each variable.

    Examples
    --------
    >>> import priory.pymc as pm
    >>> with pm.Model():
    ...     _ = pm.Normal("x", 5, 0.1, shape=2)
    ...     table = pm.summary(pm.sample(random_seed=0))
    >>> table["mean"].round(1)
    array([5., 5.])
    """
    if isinstance(trace, Result) and not (args or options):
        return _Table(trace, var_names, _USUAL_LEVEL if level is None else level)
    if level is not None:
        raise TypeError("level= is for priory's table of a result; ArviZ's has hdi_prob or ci_prob")
    return of_arviz("summary")(trace, var_names, *args, **options)


def plot_trace(
    trace: Any, var_names: Any = None, *args: Any, axes: Any = None, **options: Any
) -> Any:
    """Plot each chain's draws, and return the axes.

    For a result, `var_names` and one of `axes` for each parameter, this is `priory.plot.trace`.
    With anything else it is ``arviz.plot_trace``.

    Parameters
    ----------
    trace : Result, or anything that ArviZ takes
    var_names : str or list of str, optional
        By default every variable. A name that starts with ``~`` is left out.
    *args
        For ``arviz.plot_trace``.
    axes : array of Axes, optional
        Where to draw: one for each parameter, or ArviZ's two columns.
    **options
        For ``arviz.plot_trace``.

    Returns
    -------
    ndarray of Axes, or what ArviZ returns
    """
    if isinstance(trace, Result) and not (args or options):
        flat = trace._flat(var_names)
        is_pairs = (
            np.ndim(axes) == 2 and np.shape(axes)[1] == 2 and np.size(axes) != len(flat.names)
        )
        if not is_pairs:
            from priory import plot

            return plot.trace(flat, ax=axes)
    if axes is not None:
        options["axes"] = axes
    return of_arviz("plot_trace")(trace, *args, var_names=var_names, **options)


def plot_posterior(
    trace: Any, var_names: Any = None, *args: Any, ax: Any = None, **options: Any
) -> Any:
    """Plot each parameter's distribution, and return the axes.

    For a result, `var_names` and `ax` alone, this is `priory.plot.posterior`. With anything else
    it is ``arviz.plot_posterior``.

    Parameters
    ----------
    trace : Result, or anything that ArviZ takes
    var_names : str or list of str, optional
        By default every variable. A name that starts with ``~`` is left out.
    *args
        For ``arviz.plot_posterior``.
    ax : Axes or array of Axes, optional
        Where to draw: one for each parameter.
    **options
        For ``arviz.plot_posterior``.

    Returns
    -------
    ndarray of Axes, or what ArviZ returns
    """
    if isinstance(trace, Result) and not (args or options):
        from priory import plot

        return plot.posterior(trace._flat(var_names), ax=ax)
    if ax is not None:
        options["ax"] = ax
    return of_arviz("plot_posterior")(trace, var_names, *args, **options)


traceplot = plot_trace
