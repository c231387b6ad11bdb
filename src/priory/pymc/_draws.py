"""Reads the draws that a function is given, whatever holds them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from priory._base.types import Array
from priory.pymc._grouped import Groups, groups_of
from priory.pymc._groups import SAMPLE_DIMS, Group, Labels, as_group
from priory.pymc._result import Result

if TYPE_CHECKING:
    from priory.pymc._model import Model


# By how much a checksum may change, as a share of the largest, from summing in another order.
_CHECKSUM_TOLERANCE = 1e-9


def labels_of(model: "Model") -> Labels:
    """Return a copy of the model's labels, which `set_data` may change later."""
    return Labels(dict(model.coords), dict(model._dims))


def checksums(values: Array) -> Array:
    """Return a number for each draw of a (count, *shape) array, which an edit would change."""
    rows = values.reshape(len(values), math.prod(values.shape[1:]))
    weights = np.sqrt(np.arange(2.0, 2 + rows.shape[1]))  # all different, so a swap shows too
    with np.errstate(all="ignore"):
        return np.einsum("ij,j->i", rows, weights)


def _positions(posterior: Group, whole: Group) -> tuple[Array, ...] | None:
    """Return where a selection of chains and draws lies among all that were sampled."""
    if not whole.arrays or posterior.sample_dims() != SAMPLE_DIMS:
        return None
    places = [np.asarray(posterior.labels(dim)) for dim in SAMPLE_DIMS]
    for dim, place in zip(SAMPLE_DIMS, places, strict=True):
        if place.dtype.kind not in "iu" or ((place < 0) | (place >= whole.sizes[dim])).any():
            return None
    return np.ix_(*places)


def with_unlisted(posterior: Group, unlisted: Group | None) -> Group:
    """Return the posterior with the same draws of the variables that it does not show."""
    if unlisted is None or (index := _positions(posterior, unlisted)) is None:
        return posterior
    more = {k: v[index] for k, v in unlisted.arrays.items() if k not in posterior.arrays}
    return replace(posterior, arrays=posterior.arrays | more, dims=unlisted.dims | posterior.dims)


class Draws(NamedTuple):
    """Draws of named variables, and what else is known about the run that made them."""

    group: Group
    sample_dims: tuple[str, ...]
    others: Groups  # the whole of the result, if one was given
    checksums: Group | None = None
    data: Mapping[str, Array] = {}  # as they were when the draws were made, if that is recorded

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.group.sizes[dim] for dim in self.sample_dims)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def has(self, name: str | None) -> bool:
        return name in self.group.arrays

    def of(self, name: str, model: "Model") -> Array:
        """Return (size, *shape) for one of a model's variables."""
        values = self.group.stacked(name, self.sample_dims, model._dims.get(name) or ())
        if values.dtype.kind not in "biuf":
            raise TypeError(f"the draws of {name!r} must be numbers, got dtype {values.dtype}")
        return values

    def is_edited(self, name: str, model: "Model") -> bool:
        """Whether a Deterministic's draws are known to have been written to since sampling."""
        if self.checksums is None or name not in self.checksums.arrays or not self.has(name):
            return False
        index = _positions(self.group, self.checksums)
        if index is None or self.sample_dims != SAMPLE_DIMS:
            return False
        then = self.checksums.arrays[name][index].ravel()
        now = checksums(self.of(name, model))
        rounding = _CHECKSUM_TOLERANCE * np.abs(then[np.isfinite(then)]).max(initial=0)
        return not np.allclose(now, then, rtol=0, atol=rounding, equal_nan=True)

    def labelled(self, arrays: Mapping[str, Array], labels: Labels) -> Group:
        """Return the group for (size, *shape) arrays, with the labels that these draws have."""
        own = {dim: x for dim, x in self.group.coords.items() if dim in self.sample_dims}
        shaped = {name: x.reshape(self.shape + x.shape[1:]) for name, x in arrays.items()}
        return Labels(own, {}).updated(*labels).group(shaped, self.sample_dims)


def _of_points(points: Sequence[Mapping[Any, Any]]) -> Group:
    if not points:
        raise ValueError("the list of points is empty")
    arrays = {}
    for key in points[0]:
        name = getattr(key, "name", key)
        try:
            arrays[name] = np.stack([np.asarray(point[key]) for point in points])[None]
        except (KeyError, ValueError):
            raise ValueError(f"every point must have {name!r}, and in the same shape") from None
    group = Labels({}, {}).group(arrays)
    return group if arrays else Labels({}, {}).group({"": np.empty((1, len(points)))})


def read_draws(
    argument: str, source: Any, sample_dims: Sequence[str] | None = None, group: str = "posterior"
) -> Draws:
    """Read a result, an `InferenceData`, a `DataTree`, a `Dataset` or a list of points."""
    groups = groups_of(source)
    sums = None
    data = None
    if groups is not None:
        if group not in groups:
            raise TypeError(
                f"{argument} must have a {group} group, as what pm.sample returned does, and it "
                f"has {list(groups)}; to use one of those, pass that group itself"
            )
        found = as_group(groups[group])
        if isinstance(source, Result) and group == "posterior":
            found = with_unlisted(found, source._unlisted)
            sums = source._checksums
            data = source._data
    elif hasattr(type(source), "data_vars"):
        found = as_group(source)
    elif isinstance(source, list | tuple) and all(isinstance(x, Mapping) for x in source):
        found = _of_points(source)
        sample_dims = None
    else:
        raise TypeError(
            f"{argument} must be what pm.sample returned, an InferenceData, a DataTree, a Dataset "
            f"or a list of points, got {type(source).__name__}"
        )

    dims = (sample_dims,) if isinstance(sample_dims, str) else tuple(sample_dims or SAMPLE_DIMS)
    if dims == SAMPLE_DIMS:
        dims = found.sample_dims() or dims
    if lacking := [dim for dim in dims if dim not in found.sizes]:
        raise ValueError(
            f"{argument} has no dimension {lacking[0]!r}, only {list(found.sizes)}; "
            "pass those that run over draws as sample_dims="
        )
    return Draws(found, dims, groups or {}, sums, data or {})
