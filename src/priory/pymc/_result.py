"""What the sampling functions return: groups of draws that ArviZ takes as its own."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from priory._base.export import arviz_version, is_container_loaded, uses_data_tree
from priory._base.parameters import Layout
from priory._base.types import Array, Floats
from priory._inference.summary import Summary
from priory._inference.trace import Trace
from priory.pymc._groups import (
    SAMPLE_DIMS,
    Dataset,
    Group,
    Labels,
    as_dataset,
    as_group,
    names_in,
    portable,
)

if TYPE_CHECKING:
    from priory.pymc._model import Model

__all__ = ["Result"]

Groups: TypeAlias = dict[str, Group | Dataset]
_DRAWN = ("posterior", "predictions", "posterior_predictive", "prior", "prior_predictive")
# In ArviZ's order.
_KNOWN = (
    *("posterior", "posterior_predictive", "predictions", "log_likelihood", "log_prior"),
    *("sample_stats", "prior", "prior_predictive", "sample_stats_prior", "observed_data"),
    *("constant_data", "predictions_constant_data", "warmup_posterior", "warmup_sample_stats"),
)
# What a result keeps about its posterior, besides the groups.
_PROVENANCE = ("trace", "_unlisted", "_checksums", "_data", "_request")


class Result:
    """Named draws in groups: an `InferenceData` under ArviZ 0.23, a `DataTree` under ArviZ 1.

    ``result[name]`` is a variable's draws as one array of (chains * draws, *shape), and `keys`,
    iteration and `varnames` give those names. ``len(result)`` counts a chain's draws. None of that
    needs ArviZ. ``result.posterior`` and the other groups are xarray objects, and need the
    ``arviz`` extra, which is not imported until it is used.

    Attributes
    ----------
    trace : Trace or None
        The sampler's own record, to save or resume.

    Examples
    --------
    >>> import priory.pymc as pm
    >>> with pm.Model():
    ...     _ = pm.Normal("x", shape=2)
    ...     result = pm.sample(100, chains=2, random_seed=0)
    >>> result.groups(), result["x"].shape, len(result)
    (['posterior', 'sample_stats'], (200, 2), 100)
    """

    trace: Trace | None
    _unlisted: Group | None  # draws that the posterior does not show, and predictions may need
    _checksums: Group | None  # of each Deterministic at each draw, to tell if it has been edited
    _data: Mapping[str, Array] | None  # of `pm.Data` at sampling, whatever `update` does to groups
    _request: Any  # what `sample` was asked for

    def __new__(cls, *args: Any, **options: Any) -> Any:
        return object.__new__(Deferred if cls is Result else cls)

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
        """Return `varnames`."""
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

    def to_arviz(self) -> Any:
        """Return a plain `InferenceData` under ArviZ 0.23, or a plain `DataTree` under ArviZ 1."""
        from priory.pymc._containers import plain_container

        return plain_container(self._stored())

    def extend(self, other: Any, join: str = "left", warn_on_custom_groups: bool = False) -> None:
        """Take in the groups of another result; those that both have only if `join` is "right"."""
        if join not in ("left", "right"):
            raise ValueError(f"join must be 'left' or 'right', got {join!r}")
        if (groups := groups_of(other)) is None:
            raise TypeError(f"other must be a result with groups, got {type(other).__name__}")
        for name, group in groups.items():
            if join == "left" and name in self._stored():
                continue
            self._put(name, group)
            if name == "posterior":
                for key in _PROVENANCE:
                    setattr(self, key, getattr(other, key) if isinstance(other, Result) else None)

    def update(self, other: Any) -> None:
        """Take in the groups of another result or of a dict, in place of any that both have."""
        if groups_of(other) is not None:
            self.extend(other, join="right")
            return
        for name, group in dict(other).items():
            if not hasattr(group, "data_vars"):
                raise TypeError(f"the group {name!r} must be a Dataset, got {type(group).__name__}")
            self._put(name, group)

    def _flat(self, var_names: Any) -> Trace:
        """Return the chosen variables side by side; a name that starts with ~ is left out."""
        every, stored = self._variables(), self._stored()
        if "posterior" in stored:
            every = dict.fromkeys(names_in(stored["posterior"]), stored["posterior"])
        names = [var_names] if isinstance(var_names, str) else list(var_names or [])
        names = [getattr(name, "name", name) for name in names]
        if unknown := {name.removeprefix("~") for name in names} - every.keys():
            raise KeyError(f"there is no variable {unknown.pop()!r}; there are {list(every)}")
        wanted = [name for name in names if name[0] != "~"] or every
        blocks, shapes = [], {}
        for name in (name for name in wanted if f"~{name}" not in names):
            group = as_group(every[name])
            values = group.stacked(name, group.sample_dims())
            chains = group.sizes.get("chain", 1)
            blocks.append(values.reshape(chains, len(values) // chains, -1))
            shapes[name] = values.shape[1:]
        return _Flat(np.dstack(blocks).astype(float, copy=False), Layout(shapes))

    def summary(self, var_names: Any = None, level: float = 0.9) -> Summary:
        """Return priory's table of means, central intervals and diagnostics."""
        return self._flat(var_names).summary(level)

    def _resume(self, target: Any, draws: int, **options: Any) -> Any:
        """Serve `priory.resume`."""
        from priory.pymc._posterior import resumed

        return resumed(self, target, draws, options)

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        """Pickle plain arrays, which load under either version of ArviZ, or none."""
        groups = {name: portable(group) for name, group in self._stored().items()}
        kind = type(self) if issubclass(type(self), Deferred) else Deferred
        return result_of_groups, (groups, kind, self._own_attributes())


class _Flat(Trace):
    def __init__(self, draws: Floats, layout: Layout) -> None:
        self.draws, self._layout, self.stats = draws, layout, {}


def in_order(groups: Groups) -> Groups:
    """Return the groups in ArviZ's order."""
    return {name: groups[name] for name in _KNOWN if name in groups} | groups


class Deferred(Result):
    """A result that was made before ArviZ was imported, and does not import it until it must.

    It then makes the real container, and passes everything on to that. `isinstance` asks an object
    for its `__class__`, so ArviZ accepts this one too, whenever it is imported.
    """

    _pending: Groups
    _container: Result | None

    def __init__(
        self,
        model: "Model | None" = None,
        groups: Mapping[str, Mapping[str, Array]] | None = None,
        trace: Trace | None = None,
    ) -> None:
        labels = Labels(dict(model.coords), dict(model._dims)) if model else Labels({}, {})
        pending = {name: _labelled(name, x, labels) for name, x in (groups or {}).items() if x}
        vars(self).update(dict.fromkeys(_PROVENANCE), _container=None)
        vars(self).update(_pending=in_order(pending), trace=trace)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Load a pickle from when groups were dicts of arrays."""
        Deferred.__init__(self, trace=state["trace"])
        for name, arrays in state["_groups"].items():
            self._put(name, _labelled(name, arrays, Labels(*state["_labels"][name])))
        listed = state["_groups"].get("posterior", {})
        unlisted = {k: v for k, v in state["_whole_posterior"].items() if k not in listed}
        self._unlisted = Labels({}, {}).group(unlisted)

    def _real(self) -> Any:
        if self._container is None:
            from priory.pymc._containers import container

            real = container(self._pending, self._own_attributes())
            vars(self).clear()
            vars(self).update(_container=real, _pending={})
        return self._container

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        if not is_container_loaded():
            return type(self)
        from priory.pymc._containers import container_class

        return container_class()

    def _stored(self) -> Groups:
        return dict(self._pending) if self._container is None else self._container._stored()

    def _put(self, name: str, group: Group | Dataset) -> None:
        if self._container is None:
            self._pending = in_order(self._pending | {name: group})
        else:
            self._container._put(name, group)

    def _own_attributes(self) -> dict[str, Any]:
        if self._container is not None:
            return self._container._own_attributes()
        return {k: v for k, v in vars(self).items() if k not in ("_pending", "_container")}

    def _group(self, name: str) -> Dataset:
        if self._container is not None or uses_data_tree():
            return self._real()._group(name)
        self._pending[name] = as_dataset(name, self._pending[name])
        return self._pending[name]

    @property
    def groups(self) -> Any:
        """Call it for the groups' names."""
        if self._container is not None:
            return self._real().groups
        return GroupPaths(("/", *(f"/{name}" for name in self._pending)))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or "_pending" not in vars(self):
            raise AttributeError(name)
        if name in self._stored():
            return self._group(name)
        could_be_real = not name.startswith("_") and name not in _KNOWN and arviz_version()
        if self._container is not None or is_container_loaded() or could_be_real:
            return getattr(self._real(), name)
        raise AttributeError(f"this result has no attribute or group {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        if self._container is not None or name == "attrs":
            setattr(self._real(), name, value)
        elif (name in self._pending or name in _KNOWN) and hasattr(type(value), "data_vars"):
            self._put(name, value)
        else:
            vars(self)[name] = value

    def __delattr__(self, name: str) -> None:
        delattr(self._real(), name)

    def __setitem__(self, name: str, value: Any) -> None:
        self._real()[name] = value

    def __delitem__(self, name: str) -> None:
        del self._real()[name]

    def __getitem__(self, name: Any) -> Any:
        if isinstance(name, str) and "/" in name and uses_data_tree():
            return self._real()[name]
        return super().__getitem__(name)

    def update(self, other: Any) -> None:
        """Take in the groups of another result or of a dict, in place of any that both have."""
        if groups_of(other) is None:
            self._real().update(other)
        else:
            super().update(other)

    def __add__(self, other: Any) -> Any:
        return self._real() + other

    def __dir__(self) -> list[str]:
        return sorted({*dir(type(self)), *dir(self.__class__), *self._stored()})

    def __repr__(self) -> str:
        return f"<Result with groups {list(self._stored())} and variables {self.varnames}>"


class GroupPaths(tuple[str, ...]):
    """A `DataTree`'s `groups`, which can also be called, as an `InferenceData`'s is."""

    def __call__(self) -> list[str]:
        return [path[1:] for path in self if path != "/" and path.count("/") == 1]


def _labelled(name: str, arrays: Mapping[str, Array], labels: Labels) -> Group:
    return labels.group(arrays, () if name.endswith("_data") else SAMPLE_DIMS)


def result_of_groups(
    groups: Groups, kind: type[Deferred] = Deferred, attributes: Mapping[str, Any] | None = None
) -> Result:
    """Return the result that holds the groups which are not empty."""
    groups = in_order({k: v for k, v in groups.items() if not isinstance(v, Group) or v.arrays})
    attributes = dict.fromkeys(_PROVENANCE) | dict(attributes or {})
    if kind is Deferred and is_container_loaded():
        from priory.pymc._containers import container

        return container(groups, attributes)
    result = kind()
    vars(result).update(attributes, _pending=groups)
    return result


def groups_of(source: Any) -> Groups | None:
    """Return the groups of a result, an `InferenceData` or a `DataTree`; or else None."""
    if isinstance(source, Result):
        return source._stored()
    if hasattr(type(source), "_groups_all"):
        return {name: getattr(source, name) for name in source.groups()}
    if hasattr(type(source), "children") and (source.children or not source.has_data):
        return dict(source.children)
    return None


def put_group(target: Any, name: str, group: Group | Dataset) -> None:
    """Add or replace a group of a result, an `InferenceData` or a `DataTree`."""
    from priory.pymc._containers import put

    if isinstance(target, Result):
        target._put(name, group)
    else:
        put(target, name, group)
