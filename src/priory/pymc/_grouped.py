"""Draws in named groups, read by a variable's name, whatever holds the groups."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np

from priory._base.parameters import Layout
from priory._base.types import Array, Floats
from priory._inference.summary import Summary
from priory._inference.trace import Trace
from priory.pymc._groups import Dataset, Group, as_group, names_in

Groups: TypeAlias = dict[str, Group | Dataset]
_DRAWN = ("posterior", "predictions", "posterior_predictive", "prior", "prior_predictive")
# What a result keeps about its posterior, besides the groups.
PROVENANCE = ("trace", "_unlisted", "_checksums", "_data", "_request")


class Grouped:
    """What a `Result` does with its groups. A subclass says how they are stored."""

    trace: Trace | None
    _unlisted: Group | None  # draws that the posterior does not show, and predictions may need
    _checksums: Group | None  # of each Deterministic at each draw, to tell if it has been edited
    _data: Mapping[str, Array] | None  # of `pm.Data` at sampling, whatever `update` does to groups
    _request: Any  # what `sample` was asked for

    def _stored(self) -> Groups:
        """Return the groups as they are held."""
        raise NotImplementedError

    def _put(self, name: str, group: Group | Dataset) -> None:
        """Add a group, or replace it."""
        raise NotImplementedError

    def _own_attributes(self) -> dict[str, Any]:
        """Return what has been assigned to the result, apart from groups."""
        raise NotImplementedError

    def _variables(self) -> dict[str, Group | Dataset]:
        """Return the first group that has draws of each variable."""
        found: Groups = {}
        stored = self._stored()
        for group in (stored[name] for name in _DRAWN if name in stored):
            found |= {name: group for name in names_in(group) if name not in found}
        return found

    @property
    def varnames(self) -> list[str]:
        """The names that ``result[name]`` gives draws for."""
        return list(self._variables())

    def keys(self) -> list[str]:
        """Return `varnames`.

        Returns
        -------
        list of str
        """
        return self.varnames

    def __iter__(self) -> Iterator[str]:
        return iter(self.varnames)

    def __contains__(self, name: object) -> bool:
        name = getattr(name, "name", name)
        return name in self._stored() or name in self._variables()

    def __bool__(self) -> bool:
        return bool(self._stored())

    def __len__(self) -> int:
        """The draws in a chain."""
        for group in self._variables().values():
            return int(group.sizes.get("draw", group.sizes.get("sample", 1)))
        return 0

    def __getitem__(self, name: Any) -> Any:
        name = getattr(name, "name", name)
        if name in self._stored():
            return self._group(name)
        if name in (variables := self._variables()):
            group = as_group(variables[name])
            return group.stacked(name, group.sample_dims())
        raise KeyError(
            f"there is no variable {name!r}; there are {self.varnames}, "
            f"and the groups {list(self._stored())}"
        )

    def _group(self, name: str) -> Dataset:
        return self._stored()[name]

    def extend(self, other: Any, join: str = "left", warn_on_custom_groups: bool = False) -> None:
        """Take in the groups of another result.

        Parameters
        ----------
        other : Result, InferenceData or DataTree
        join : {"left", "right"}
            Which to keep of a group that both have: this one's, or the other's.
        warn_on_custom_groups : bool
            It has no effect.
        """
        if join not in ("left", "right"):
            raise ValueError(f"join must be 'left' or 'right', got {join!r}")
        if (groups := groups_of(other)) is None:
            raise TypeError(f"other must be a result with groups, got {type(other).__name__}")
        for name, group in groups.items():
            if join == "left" and name in self._stored():
                continue
            self._put(name, group)
            if name == "posterior":
                for key in PROVENANCE:
                    setattr(self, key, getattr(other, key) if isinstance(other, Grouped) else None)

    def update(self, other: Any) -> None:
        """Take in the groups of another result or of a dict, in place of any that both have.

        Parameters
        ----------
        other : Result, InferenceData, DataTree or dict of Dataset
        """
        if groups_of(other) is not None:
            self.extend(other, join="right")
            return
        for name, group in dict(other).items():
            if not hasattr(group, "data_vars"):
                raise TypeError(f"the group {name!r} must be a Dataset, got {type(group).__name__}")
            self._put(name, group)

    def _flat(self, var_names: Any) -> Trace:
        """Return the chosen variables side by side; a name that starts with ~ is left out."""
        every = self._variables()
        stored = self._stored()
        if "posterior" in stored:
            every = dict.fromkeys(names_in(stored["posterior"]), stored["posterior"])
        names = [var_names] if isinstance(var_names, str) else list(var_names or [])
        names = [getattr(name, "name", name) for name in names]
        if unknown := {name.removeprefix("~") for name in names} - every.keys():
            raise KeyError(f"there is no variable {unknown.pop()!r}; there are {list(every)}")
        wanted = [name for name in names if name[0] != "~"] or every
        blocks = []
        shapes = {}
        for name in (name for name in wanted if f"~{name}" not in names):
            group = as_group(every[name])
            values = group.stacked(name, group.sample_dims())
            chains = group.sizes.get("chain", 1)
            blocks.append(values.reshape(chains, len(values) // chains, -1))
            shapes[name] = values.shape[1:]
        return _Flat(np.dstack(blocks).astype(float, copy=False), Layout(shapes))

    def summary(self, var_names: Any = None, level: float = 0.9) -> Summary:
        """Return priory's table of means, central intervals and diagnostics.

        Parameters
        ----------
        var_names : str or list of str, optional
            By default every variable of the posterior. A name that starts with ``~`` is left out.
        level : float
            The probability inside each interval.

        Returns
        -------
        Summary
            A row for each entry of each variable.
        """
        return self._flat(var_names).summary(level)


class _Flat(Trace):
    def __init__(self, draws: Floats, layout: Layout) -> None:
        self.draws = draws
        self._layout = layout
        self.stats = {}


def groups_of(source: Any) -> Groups | None:
    """Return the groups of a result, an `InferenceData` or a `DataTree`; or else None."""
    if isinstance(source, Grouped):
        return source._stored()
    if hasattr(type(source), "_groups_all"):
        return {name: getattr(source, name) for name in source.groups()}
    if hasattr(type(source), "children") and (source.children or not source.has_data):
        return dict(source.children)
    return None
