"""One group of a result as plain arrays, and its passage to and from xarray."""

import datetime
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from priory._base.export import arviz_version, from_extra, installed_version, uses_data_tree
from priory._base.types import Array

SAMPLE_DIMS = ("chain", "draw")
Dataset: TypeAlias = Any  # xarray's, or a node of a DataTree; xarray is optional
Coords: TypeAlias = Mapping[str, Any]  # a sequence of labels, or None, for each dimension
Dims: TypeAlias = Mapping[str, Sequence[str | None]]


@dataclass
class Group:
    """Arrays with named axes. A dimension that `coords` lacks is numbered from 0."""

    arrays: dict[str, Array]
    dims: dict[str, tuple[str, ...]]
    coords: dict[str, Any] = field(default_factory=dict)
    attrs: dict[str, Any] = field(default_factory=dict)
    is_new: bool = False  # whether it has never been a Dataset, and so lacks ArviZ's conventions
    before_trees: Collection[str] = ()  # what PyMC 5 has in this group, and PyMC 6 does not

    @property
    def sizes(self) -> dict[str, int]:
        return {
            dim: length
            for name, values in self.arrays.items()
            for dim, length in zip(self.dims[name], values.shape, strict=True)
        }

    def labels(self, dim: str) -> Any:
        return self.coords[dim] if dim in self.coords else np.arange(self.sizes[dim])

    def sample_dims(self) -> tuple[str, ...]:
        """Return the dimensions that run over draws: ArviZ stacks chain and draw as "sample"."""
        sizes = self.sizes
        return tuple(dim for dim in (*SAMPLE_DIMS, "sample") if dim in sizes)

    def stacked(self, name: str, sample_dims: Sequence[str], order: Sequence[Any] = ()) -> Array:
        """Return (draws, *shape), with the other axes in `order` if that names just those."""
        values = self.arrays[name]
        dims = self.dims[name]
        sizes = self.sizes
        if lacking := tuple(dim for dim in sample_dims if dim not in dims):
            values = np.broadcast_to(values, (*(sizes[dim] for dim in lacking), *values.shape))
            dims = lacking + dims
        axes = [dims.index(dim) for dim in sample_dims]
        others = [dim for dim in dims if dim not in sample_dims]
        if len(set(order)) == len(others) and set(order) == set(others):
            axes += [dims.index(dim) for dim in order]
        else:
            axes += [axis for axis in range(values.ndim) if axis not in axes]
        values = values.transpose(axes)
        count = int(np.prod(values.shape[: len(sample_dims)]))
        return values.reshape(count, *values.shape[len(sample_dims) :])


class Labels(NamedTuple):
    """The labels of dimensions, and the dimensions of variables."""

    coords: Coords
    dims: Dims

    def updated(self, coords: Coords | None = None, dims: Dims | None = None) -> "Labels":
        listed = {name: (x,) if isinstance(x, str) else x for name, x in (dims or {}).items()}
        return Labels({**self.coords, **(coords or {})}, {**self.dims, **listed})

    def _dims_of(self, name: str, shape: Sequence[int], sizes: dict[str, int]) -> list[str]:
        """Name each axis. One whose length is not its dimension's gets a name of its own."""
        stated = self.dims.get(name) or ()
        dims = []
        for axis, length in enumerate(shape):
            dim = stated[axis] if axis < len(stated) else None
            if dim is not None and self.coords.get(dim) is not None:
                sizes.setdefault(dim, len(self.coords[dim]))
            if dim is None or dim in dims or sizes.setdefault(dim, length) != length:
                dim = f"{name}_dim_{axis}"
            dims.append(dim)
        return dims

    def group(
        self,
        arrays: Mapping[str, Array],
        sample_dims: Sequence[str] = SAMPLE_DIMS,
        attrs: Mapping[str, Any] | None = None,
    ) -> Group:
        """Return the group of arrays whose first axes are the `sample_dims`."""
        sizes = dict.fromkeys(arrays, -1)  # xarray would take a variable for a dimension's labels
        dims = {
            name: (*sample_dims, *self._dims_of(name, values.shape[len(sample_dims) :], sizes))
            for name, values in arrays.items()
        }
        now = datetime.datetime.now(datetime.UTC).isoformat()
        group = Group(dict(arrays), dims, attrs={"created_at": now, **(attrs or {})}, is_new=True)
        for dim, length in group.sizes.items():
            if (labels := self.coords.get(dim)) is not None and len(labels) == length:
                group.coords[dim] = labels
        return group


def _as_index(dim: str, labels: Any) -> Any:
    """Return the xarray coordinates for one dimension's labels."""
    xarray = from_extra("xarray")
    pandas = from_extra("pandas")
    if isinstance(labels, xarray.DataArray):
        labels = labels.to_index()
    if isinstance(labels, list | tuple | range):
        is_nested = len(labels) and all(isinstance(label, tuple) for label in labels)
        labels = pandas.MultiIndex.from_tuples(labels) if is_nested else np.array(labels)
    if isinstance(labels, pandas.MultiIndex):
        return xarray.Coordinates.from_pandas_multiindex(labels, dim)
    return xarray.Coordinates({dim: xarray.Variable(dim, labels)})


def _with_conventions(name: str, group: Group) -> Group:
    """Return a new group as PyMC gives it with the ArviZ that is installed."""
    arrays = dict(group.arrays)
    dims = dict(group.dims)
    attrs = dict(group.attrs)
    version = arviz_version() or "none"
    if uses_data_tree():
        attrs |= {"creation_library": "ArviZ", "creation_library_version": version}
        attrs |= {"creation_library_language": "Python"}
        attrs["sample_dims"] = list(group.sample_dims())
        for key in group.before_trees:
            del arrays[key], dims[key]
    else:
        attrs["arviz_version"] = version
        if name == "observed_data":
            for key in [key for key in arrays if not dims[key]]:
                arrays[key] = arrays[key].reshape(1)
                dims[key] = (f"{key}_dim_0",)
    attrs["inference_library"] = "priory"
    attrs["inference_library_version"] = installed_version("priory") or "unknown"
    return Group(arrays, dims, group.coords, attrs)


def as_dataset(name: str, group: Group | Dataset) -> Dataset:
    """Return a Dataset that shares the group's arrays."""
    if not isinstance(group, Group):
        return group
    xarray = from_extra("xarray")
    if group.is_new:
        group = _with_conventions(name, group)
    variables: dict[str, Any] = {}
    indexes: dict[str, Any] = {}
    for dim in group.sizes:
        index = _as_index(dim, group.labels(dim))
        variables |= index.variables
        indexes |= index.xindexes
    return xarray.Dataset(
        {key: (group.dims[key], values) for key, values in group.arrays.items()},
        xarray.Coordinates(variables, indexes),
        group.attrs,
    )


def as_group(dataset: Group | Dataset) -> Group:
    """Return a group that shares the arrays of a Dataset."""
    if isinstance(dataset, Group):
        return dataset
    variables = {name: dataset.variables[name] for name in dataset.data_vars}
    return Group(
        {name: x.values for name, x in variables.items()},
        {name: x.dims for name, x in variables.items()},
        {dim: index for dim, index in dataset.indexes.items() if dim in dataset.dims},
        dict(dataset.attrs),
    )


def names_in(group: Group | Dataset) -> list[str]:
    return list(group.arrays if isinstance(group, Group) else group.data_vars)


def portable(dataset: Group | Dataset) -> Group | Dataset:
    """Return what can be unpickled without xarray, unless that would lose something."""
    if isinstance(dataset, Group):
        return dataset
    if getattr(dataset, "children", None) and hasattr(type(dataset), "children"):
        return dataset.copy()
    if hasattr(type(dataset), "to_dataset"):
        dataset = dataset.to_dataset()
    is_plain = set(dataset.coords) == set(dataset.dims) and all(
        not x.attrs and isinstance(x.dtype, np.dtype) for x in dataset.variables.values()
    )
    group = as_group(dataset)
    if not is_plain or set(group.sizes) != set(dataset.dims):
        return dataset
    group.coords = {dim: dataset.variables[dim].values for dim in dataset.coords}
    return group
