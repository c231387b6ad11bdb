"""What the sampling functions return: groups of draws that ArviZ takes as its own."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from priory._base.export import arviz_version, is_container_loaded, uses_data_tree
from priory._base.types import Array
from priory._inference.sampling import resume
from priory._inference.trace import Trace
from priory.pymc._containers import GroupPaths, container, container_class, plain_container
from priory.pymc._grouped import PROVENANCE, Grouped, Groups, groups_of
from priory.pymc._groups import (
    SAMPLE_DIMS,
    Dataset,
    Group,
    Labels,
    as_dataset,
    portable,
)

if TYPE_CHECKING:
    from priory.pymc._model import Model

__all__ = ["Result"]

# In ArviZ's order.
_KNOWN = (
    *("posterior", "posterior_predictive", "predictions", "log_likelihood", "log_prior"),
    *("sample_stats", "prior", "prior_predictive", "sample_stats_prior", "observed_data"),
    *("constant_data", "predictions_constant_data", "warmup_posterior", "warmup_sample_stats"),
)


class Result(Grouped):
    """Named draws in groups: an `InferenceData` under ArviZ 0.23, a `DataTree` under ArviZ 1.

    ``result[name]`` is a variable's draws as one array of ``(chains * draws, *shape)``, and `keys`,
    iteration and `varnames` give those names. ``len(result)`` counts a chain's draws. None of that
    needs ArviZ. ``result.posterior`` and the other groups are xarray objects, and need the
    ``arviz`` extra, which is not imported until it is used.

    The sampling functions return one, so there is seldom a need to call the class.

    Parameters
    ----------
    model : Model, optional
        Gives the dimensions and labels of the variables.
    groups : dict of dict of ndarray, optional
        For each group's name, its arrays by name. Draws have chain and draw as their first axes.
    trace : Trace, optional
        The sampler's own record, which `priory.resume` needs.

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

    def __new__(
        cls,
        model: "Model | None" = None,
        groups: Mapping[str, Mapping[str, Array]] | None = None,
        trace: Trace | None = None,
    ) -> Any:
        return object.__new__(Deferred if cls is Result else cls)

    def to_arviz(self) -> Any:
        """Return a plain `InferenceData` under ArviZ 0.23, or a plain `DataTree` under ArviZ 1.

        Returns
        -------
        InferenceData or DataTree
            It has the same groups, and not the sampler's record, so it cannot be resumed.
        """
        return plain_container(self._stored())

    def _resume(self, target: Any, draws: int, **options: Any) -> Any:
        """Serve `priory.resume`: a model gives a longer result, and any other target a trace."""
        if self.trace is None:
            raise ValueError(
                "this result has no record of its chains' states, so it cannot be resumed; "
                "pass what pm.sample returned, or a pickle of that"
            )
        if hasattr(type(target), "_resumed"):
            return target._resumed(self, draws, options)
        return resume(self.trace, target, draws, **options)

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        """Pickle plain arrays, which load under either version of ArviZ, or none."""
        groups = {name: portable(group) for name, group in self._stored().items()}
        kind = type(self) if issubclass(type(self), Deferred) else Deferred
        return result_of_groups, (groups, kind, self._own_attributes())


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
        vars(self).update(dict.fromkeys(PROVENANCE), _container=None)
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
            real = container(Result, self._pending, self._own_attributes())
            vars(self).clear()
            vars(self).update(_container=real, _pending={})
        return self._container

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        if not is_container_loaded():
            return type(self)
        return container_class(Result)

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
        """Take in the groups of another result or of a dict, in place of any that both have.

        Parameters
        ----------
        other : Result, InferenceData, DataTree or dict of Dataset
        """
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


def _labelled(name: str, arrays: Mapping[str, Array], labels: Labels) -> Group:
    return labels.group(arrays, () if name.endswith("_data") else SAMPLE_DIMS)


def result_of_groups(
    groups: Groups, kind: type[Deferred] = Deferred, attributes: Mapping[str, Any] | None = None
) -> Result:
    """Return the result that holds the groups which are not empty."""
    groups = in_order({k: v for k, v in groups.items() if not isinstance(v, Group) or v.arrays})
    attributes = dict.fromkeys(PROVENANCE) | dict(attributes or {})
    if kind is Deferred and is_container_loaded():
        real: Result = container(Result, groups, attributes)
        return real
    result = kind()
    vars(result).update(attributes, _pending=groups)
    return result
