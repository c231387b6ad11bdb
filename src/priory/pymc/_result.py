"""What the sampling functions return, and its summary and pictures."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from priory._base.export import to_inference_data
from priory._base.parameters import Layout
from priory._base.types import Array, Floats
from priory._graph.errors import refuse
from priory._inference.summary import Summary
from priory._inference.trace import Trace
from priory.pymc._model import Model

__all__ = ["Result", "plot_posterior", "plot_trace", "summary"]

Groups = dict[str, dict[str, Array]]
_DRAWN = ("posterior", "predictions", "posterior_predictive", "prior", "prior_predictive")


class Result:
    """Named draws, in ArviZ's groups.

    ``result[name]`` is (chains * draws, *shape), as in PyMC3. ``result.posterior`` and the other
    groups are xarray objects, and need the ``arviz`` extra.

    Attributes
    ----------
    trace : Trace or None
        The sampler's own record, to save or resume.
    """

    def __init__(self, model: Model, groups: Groups, trace: Trace | None = None) -> None:
        self._groups, self.trace = {name: group for name, group in groups.items() if group}, trace
        self._whole_posterior: dict[str, Array] = {}  # whatever `var_names` kept of it
        # `set_data` may change the labels, so each group keeps those that it was made with.
        self._labels = dict.fromkeys(self._groups, (dict(model.coords), dict(model._dims)))

    def _variables(self) -> dict[str, Array]:
        found: dict[str, Array] = {}
        for group in _DRAWN:
            found |= {k: v for k, v in self._groups.get(group, {}).items() if k not in found}
        return found

    @property
    def varnames(self) -> list[str]:
        return list(self._variables())

    def keys(self) -> list[str]:
        return self.varnames

    def __iter__(self) -> Iterator[str]:
        return iter(self.varnames)

    def __len__(self) -> int:
        """The draws in a chain."""
        return int(next(iter(self._variables().values())).shape[1])

    def __getitem__(self, name: Any) -> Any:
        name, variables = getattr(name, "name", name), self._variables()
        if name in variables:
            return variables[name].reshape(-1, *variables[name].shape[2:])
        if name in self._groups:
            return getattr(self, name)
        raise KeyError(f"there is no variable {name!r}; there are {self.varnames}")

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._groups:
            raise AttributeError(f"this result has no attribute or group {name!r}")
        return getattr(self._converted(name), name)

    def _converted(self, group: str) -> Any:
        coords, dims = self._labels[group]
        dims = {name: dims[name] for name in self._groups[group] if all(dims.get(name, [None]))}
        labels = {dim: list(coords[dim]) for names in dims.values() for dim in names}
        named = {name: list(names) for name, names in dims.items()}
        return to_inference_data({group: self._groups[group]}, coords=labels, dims=named)

    def to_arviz(self) -> Any:
        """Return an `InferenceData` under ArviZ 0.23, or a `DataTree` under ArviZ 1."""
        whole, *others = map(self._converted, self._groups)
        for other in others:
            whole.extend(other) if hasattr(whole, "extend") else whole.update(other)
        return whole

    def extend(self, other: "Result") -> None:
        """Take in the groups of another result that this one lacks."""
        self._groups, self._labels = other._groups | self._groups, other._labels | self._labels

    def groups(self) -> list[str]:
        return list(self._groups)

    def _flat(self, var_names: Any) -> Trace:
        """Return the chosen variables side by side; a name that starts with ~ is left out."""
        every = self._groups.get("posterior") or self._variables()
        names = [var_names] if isinstance(var_names, str) else list(var_names or [])
        for name in {name.removeprefix("~") for name in names} - every.keys():
            raise KeyError(f"there is no variable {name!r}; there are {list(every)}")
        wanted = [name for name in names if name[0] != "~"] or every
        chosen = {name: every[name] for name in wanted if f"~{name}" not in names}
        draws = np.dstack([values.reshape(*values.shape[:2], -1) for values in chosen.values()])
        return _Flat(draws.astype(float), Layout({k: v.shape[2:] for k, v in chosen.items()}))

    def summary(self, var_names: Any = None, level: float = 0.9) -> Summary:
        return self._flat(var_names).summary(level)

    def __repr__(self) -> str:
        return f"<Result with groups {self.groups()} and variables {self.varnames}>"


class _Flat(Trace):
    def __init__(self, draws: Floats, layout: Layout) -> None:
        self.draws, self._layout, self.stats = draws, layout, {}


def summary(trace: Result, var_names: Any = None, *, level: float = 0.9, **options: Any) -> Summary:
    """Return priory's `Summary`, whose intervals are central; `.to_pandas()` gives a DataFrame."""
    refuse("summary", options)
    return trace.summary(var_names, level)


def plot_trace(trace: Result, var_names: Any = None, *, axes: Any = None, **options: Any) -> Array:
    """As `priory.plot.trace`."""
    from priory import plot

    refuse("plot_trace", options)
    return plot.trace(trace._flat(var_names), ax=axes)


def plot_posterior(
    trace: Result, var_names: Any = None, *, ax: Any = None, **options: Any
) -> Array:
    """As `priory.plot.posterior`."""
    from priory import plot

    refuse("plot_posterior", options)
    return plot.posterior(trace._flat(var_names), ax=ax)
