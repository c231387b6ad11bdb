"""A model's named dimensions: their labels, and lengths that variables' shapes follow."""

from collections.abc import Iterable, Mapping
from typing import Any

from priory._base.validation import as_count
from priory._graph.array import Expression, Source, as_expression, as_of_today, holds_expression
from priory._graph.node import Shape, constant
from priory.pymc.exceptions import ShapeError

Labels = tuple[Any, ...]

RESERVED_DIMS = ("chain", "draw", "__sample__")  # the axes that results add


def as_dims(dims: Any) -> tuple[Any, ...]:
    return (dims,) if isinstance(dims, str) else tuple(dims)


def as_labels(dim: str, values: Any) -> Labels:
    values = as_of_today(values)
    if hasattr(values, "dims") and hasattr(values, "values"):  # a DataArray iterates as DataArrays
        values = values.values
    if not isinstance(values, Iterable) or getattr(values, "ndim", 1) == 0:
        raise TypeError(
            f"the labels of {dim!r} must be a sequence, got {values!r}; for a dimension that has "
            "only a length, pass length="
        )
    return tuple(values)


def _are_same(old: Labels, new: Labels) -> bool:
    """A missing label, which differs from itself, matches another."""
    return len(old) == len(new) and all(
        a is b or a == b or (a != a and b != b) for a, b in zip(old, new, strict=True)
    )


class DimensionLength(Source):
    """The length of a named dimension."""

    def __init__(self, dimensions: "Dimensions", dim: str) -> None:
        super().__init__(constant(len(dimensions.coords[dim])))
        self.dimensions = dimensions
        self.dim = dim
        self.first = self.node

    def set_value(self, new_value: Any, borrow: bool = False) -> None:
        self.dimensions.set_dim(self.dim, new_value)


class Dimensions:
    """Nested models share all of this.

    Attributes
    ----------
    coords : dict of tuple
        The labels of each dimension. One that was given none is labelled 0, 1, 2 and so on.
    """

    def __init__(self, shared: "Dimensions | None") -> None:
        self.coords: dict[str, Labels] = shared.coords if shared else {}
        self._lengths: dict[str, DimensionLength] = shared._lengths if shared else {}
        self._unlabelled: set[str] = shared._unlabelled if shared else set()
        self._frozen_dims: set[str] = shared._frozen_dims if shared else set()
        self._tied_lengths: dict[str, Expression] = shared._tied_lengths if shared else {}

    @property
    def dim_lengths(self) -> dict[str, Expression]:
        """The length of each dimension, as an expression that follows `set_data` and `set_dim`."""
        return {dim: self._length(dim) for dim in self.coords}

    def add_coord(
        self, name: str, values: Any = None, mutable: bool | None = None, *, length: Any = None
    ) -> None:
        """Add a dimension that `dims` may name.

        Parameters
        ----------
        name : str
        values : sequence, optional
            Its labels. A dimension may be added again only with the same ones.
        mutable : bool, optional
            It has no effect: every dimension can be resized.
        length : int or expression of data, optional
            For a dimension with no labels.
        """
        if values is None and length is None:
            raise ValueError(f"the dimension {name!r} needs either values or length=")
        count = None if length is None else _as_length(name, length)
        labels = tuple(range(count or 0)) if values is None else as_labels(name, values)
        if count not in (None, len(labels)):
            raise ShapeError(f"the dimension {name!r} has {len(labels)} labels and length={count}")
        if name not in self.coords:
            self._check_new_dim(name)
        elif values is None or name in self._unlabelled:
            if len(labels) != len(self.coords[name]):
                raise ValueError(self._duplicate(name, f"length {len(self.coords[name])}"))
            if values is None:
                return
        elif not _are_same(self.coords[name], labels):
            raise ValueError(self._duplicate(name, "other labels"))
        self._relabel(name, None if values is None else labels, len(labels))
        if values is None and holds_expression(length):
            self._tied_lengths[name] = as_expression(length)

    def add_coords(
        self, coords: Mapping[str, Any] | None, *, lengths: Mapping[str, Any] | None = None
    ) -> None:
        """Add several dimensions, as by `add_coord`.

        Parameters
        ----------
        coords : dict or None
            The labels of each dimension, or None for one that has only a length.
        lengths : dict of str to int, optional
            The lengths of those that have no labels.
        """
        for name, values in ({} if coords is None else coords).items():
            self.add_coord(name, values, length=(lengths or {}).get(name))

    def set_dim(self, name: str, new_length: int, coord_values: Any = None) -> None:
        """Resize a dimension, and so the variables whose `dims` name it.

        Parameters
        ----------
        name : str
        new_length : int
        coord_values : sequence, optional
            The new labels, which a dimension that has labels needs.
        """
        if name not in self.coords:
            raise KeyError(f"the model has no dimension {name!r}; it has {list(self.coords)}")
        if coord_values is None and name not in self._unlabelled:
            raise ValueError(f"the dimension {name!r} has labels; pass new ones as coord_values=")
        length = _as_length(name, new_length)
        labels = None if coord_values is None else as_labels(name, coord_values)
        if labels is not None and len(labels) != length:
            raise ShapeError(f"{name!r} is to have length {length}, and has {len(labels)} labels")
        self._check_resizable(name, length)
        self._relabel(name, labels, length)

    def shape_from_dims(self, dims: Any) -> Shape:
        """Return the present length of each of some dimensions.

        Parameters
        ----------
        dims : str or sequence of str

        Returns
        -------
        tuple of int
        """
        for dim in as_dims(dims):
            if dim not in self.coords:
                raise ValueError(f"the model has no dimension {dim!r}; it has {list(self.coords)}")
        self._update_lengths()
        return tuple(len(self.coords[dim]) for dim in as_dims(dims))

    @staticmethod
    def _duplicate(name: str, difference: str) -> str:
        return (
            f"Duplicate and incompatible coordinate: the dimension {name!r} already has "
            f"{difference}; change it with set_dim or set_data(coords=), or choose another name"
        )

    def _check_new_dim(self, name: str) -> None:
        if name in RESERVED_DIMS:
            raise ValueError(f"a dimension cannot be named {name!r}, which results use for draws")

    def _check_resizable(self, name: str, length: int) -> None:
        if name in self._frozen_dims and length != len(self.coords[name]):
            raise ShapeError(f"the dimension {name!r} is frozen; resize it in the original model")

    def _relabel(self, name: str, labels: Labels | None, length: int) -> None:
        self.coords[name] = tuple(range(length)) if labels is None else labels
        self._tied_lengths.pop(name, None)
        if labels is None:
            self._unlabelled.add(name)
        else:
            self._unlabelled.discard(name)
        self._update_lengths()

    def _update_lengths(self) -> None:
        """Catch up with `coords`, which is a plain dict that a user may write to."""
        for dim, tied in self._tied_lengths.items():
            if len(self.coords[dim]) != tied.node.value:
                self.coords[dim] = tuple(range(int(tied.node.value)))
        for dim, length in self._lengths.items():
            if dim in self.coords and len(self.coords[dim]) != length.node.value:
                length.replace(constant(len(self.coords[dim])))

    def _length(self, dim: str) -> DimensionLength:
        self._update_lengths()
        if dim not in self._lengths:
            self._lengths[dim] = DimensionLength(self, dim)
        return self._lengths[dim]


def _as_length(dim: str, length: Any) -> int:
    today = as_of_today(as_expression(length) if holds_expression(length) else length)
    number = today[()] if getattr(today, "ndim", None) == 0 else today
    return as_count(f"the length of {dim!r}", number, 0)
