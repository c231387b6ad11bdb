"""A result as a subclass of ArviZ's container. The class is made when ArviZ is first needed."""

import copy
from collections.abc import ItemsView, Mapping, ValuesView
from functools import cache
from typing import Any

from priory._base.export import from_extra, uses_data_tree
from priory.pymc._grouped import Grouped, Groups, groups_of
from priory.pymc._groups import Dataset, Group, as_dataset


def _as_plain_dataset(name: str, group: Group | Dataset) -> Dataset:
    dataset = as_dataset(name, group)
    return dataset.to_dataset() if hasattr(type(dataset), "to_dataset") else dataset


def _as_node(name: str, group: Group | Dataset) -> Any:
    tree = from_extra("xarray").DataTree
    dataset = as_dataset(name, group)
    return dataset if isinstance(dataset, tree) else tree(dataset)


def _put_in_container(target: Any, name: str, group: Group | Dataset) -> None:
    """Add or replace a group of an `InferenceData` or a `DataTree`."""
    if not hasattr(type(target), "_groups_all"):
        if (node := _as_node(name, group)).has_data or node.children:
            target.children = {**target.children, name: node.copy()}
    elif name in target.groups():
        setattr(target, name, _as_plain_dataset(name, group))
    else:
        target.add_groups({name: _as_plain_dataset(name, group)})


def put_group(target: Any, name: str, group: Group | Dataset) -> None:
    """Add or replace a group of a result, an `InferenceData` or a `DataTree`."""
    if isinstance(target, Grouped):
        target._put(name, group)
    else:
        _put_in_container(target, name, group)


class GroupPaths(tuple[str, ...]):
    """A `DataTree`'s `groups`, which can also be called, as an `InferenceData`'s is."""

    def __call__(self) -> list[str]:
        return [path[1:] for path in self if path != "/" and path.count("/") == 1]


class _Container(Grouped):
    """What the subclasses of both containers share."""

    trace = _unlisted = _checksums = _data = _request = None
    __hash__ = object.__hash__

    def __new__(cls, *args: Any, **options: Any) -> Any:
        """Leave the arguments to the container's ``__init__``."""
        return object.__new__(cls)

    def _put(self, name: str, group: Group | Dataset) -> None:
        _put_in_container(self, name, group)

    def items(self) -> ItemsView[str, Dataset]:
        """Return each group with its name."""
        return self._stored().items()

    def values(self) -> ValuesView[Dataset]:
        """Return the groups."""
        return self._stored().values()


class _InferenceData(_Container):
    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def _stored(self: Any) -> Groups:
        return {name: getattr(self, name) for name in self._groups_all}

    def _own_attributes(self: Any) -> dict[str, Any]:
        theirs = {"_groups", "_groups_warmup", "_attrs", *self._groups_all}
        own = {key: value for key, value in vars(self).items() if key not in theirs}
        return own | ({"attrs": self.attrs} if self.attrs else {})

    @property
    def children(self) -> Groups:
        """The groups, as a `DataTree` gives them."""
        return self._stored()

    def __setitem__(self, name: str, value: Dataset) -> None:
        self._put(name, value)

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        """Copy the groups, and share the sampler's record, which never changes."""
        other = memo[id(self)] = object.__new__(type(self))
        memo.update({id(x): x for x in (self.trace, self._unlisted, self._data)})
        vars(other).update(copy.deepcopy(vars(self), memo))
        return other


class _DataTree(_Container):
    def _stored(self: Any) -> Groups:
        return dict(self.children)

    def _own_attributes(self: Any) -> dict[str, Any]:
        own = dict(vars(self))
        if self.has_data:
            own["dataset"] = self.to_dataset()
        return own | ({"attrs": self.attrs} if self.attrs else {})

    @property
    def groups(self: Any) -> GroupPaths:
        """The path of each node. Call it for the groups' names."""
        return GroupPaths(node.path for node in self.subtree)

    def __getitem__(self: Any, name: Any) -> Any:
        if isinstance(name, str) and name not in self._variables():
            try:
                return self._get_item(name)
            except KeyError:
                pass
        return super().__getitem__(name)

    def __contains__(self, name: object) -> bool:
        return super().__contains__(name) or from_extra("xarray").DataTree.__contains__(self, name)

    def __setattr__(self: Any, name: str, value: Any) -> None:
        """Make an assignment to a group replace it, where a `DataTree` would only hide it."""
        is_group = hasattr(type(value), "data_vars") and not hasattr(type(self), name)
        if is_group and not name.startswith("_"):
            self._put(name, value)
        else:
            object.__setattr__(self, name, value)

    def __delattr__(self: Any, name: str) -> None:
        if name in self.children:
            del self[name]
        else:
            object.__delattr__(self, name)

    def update(self, other: Any) -> None:
        """Take in the groups of another result or of a dict, in place of any that both have."""
        is_grouped = groups_of(other) is not None or (
            type(other) is dict and all(hasattr(type(x), "data_vars") for x in other.values())
        )
        if is_grouped:
            super().update(other)
        else:
            from_extra("xarray").DataTree.update(self, other)

    def add_groups(self, group_dict: Mapping[str, Dataset] | None = None, **groups: Any) -> None:
        """Add Datasets as new groups, as for an `InferenceData`."""
        groups = {**(group_dict or {}), **groups}
        if repeated := groups.keys() & self._stored().keys():
            raise ValueError(f"there is already a group {repeated.pop()!r}; use update")
        self.update(groups)

    def _copy_node(self: Any, *args: Any, **options: Any) -> Any:
        node = from_extra("xarray").DataTree._copy_node(self, *args, **options)
        vars(node).update(vars(self))
        return node


def _arviz_class() -> Any:
    return from_extra("xarray").DataTree if uses_data_tree() else from_extra("arviz").InferenceData


@cache
def container_class(base: type) -> type:
    """Return the subclass of both `base` and the installed ArviZ's container."""
    ours = _DataTree if uses_data_tree() else _InferenceData
    theirs = _arviz_class()
    namespace = {"__doc__": base.__doc__, "__module__": __name__}
    # Some libraries know an InferenceData by its class's name alone.
    return type(theirs)(theirs.__name__, (ours, base, theirs), namespace)


def _filled(kind: Any, groups: Groups) -> Any:
    if not uses_data_tree():
        return kind(**{name: _as_plain_dataset(name, group) for name, group in groups.items()})
    nodes = {name: _as_node(name, group) for name, group in groups.items()}
    return kind(children={name: node for name, node in nodes.items() if node})


def container(base: type, groups: Groups, attributes: Mapping[str, Any]) -> Any:
    """Return the result that is an instance of both `base` and ArviZ's container."""
    result = _filled(container_class(base), groups)
    for name, value in attributes.items():
        setattr(result, name, value)
    return result


def plain_container(groups: Groups) -> Any:
    """Return ArviZ's own container."""
    return _filled(_arviz_class(), groups)
