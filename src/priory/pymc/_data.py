"""Arrays of a model that can be replaced after it is written."""

import io
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from priory._base.validation import as_numbers, first, place
from priory._graph.array import Source, as_constant, as_of_today
from priory._graph.errors import UnsupportedError, refuse
from priory._graph.node import Node, constant
from priory._graph.ops.elementwise import cast
from priory.pymc._context import current_model
from priory.pymc._dimensions import Labels, as_dims, as_labels
from priory.pymc.exceptions import ShapeError
from priory.pymc.printing import Printed

if TYPE_CHECKING:
    from priory.pymc._model import Model

_EXAMPLE_DATA = "https://raw.githubusercontent.com/pymc-devs/pymc-examples/main/examples/data/"
_DOWNLOAD_SECONDS = 60
_STORAGE_OPTIONS = ("borrow", "strict", "allow_downcast")  # they say how PyTensor holds an array


class GapInDataError(UnsupportedError, ValueError):
    """`Data` were given a missing value."""


class Data(Printed, Source):
    """An array that `set_data` can replace. Booleans and integers stay so.

    Parameters
    ----------
    name : str
    value : array_like
        It is copied. It may hold infinities, and no gaps.
    dims : str or tuple of str, optional
        A dimension for each axis. Those that the model lacks are added.
    coords : dict, optional
        Labels for the dimensions that are added.
    infer_dims_and_coords, export_index_as_coords : bool
        Whether to take those labels, and without `dims` the dimensions' names, from a pandas or
        xarray object.
    mutable : bool, optional
        It has no effect: all data can be replaced.
    shape : tuple of int or None, optional
        The lengths that this and every later value must have. None leaves an axis free.
    model : Model, optional
        By default, the one whose `with` block is running.
    **options
        `borrow`, `strict` and `allow_downcast` have no effect, and any other is refused.

    Examples
    --------
    >>> import priory.pymc as pm
    >>> with pm.Model():
    ...     total = pm.Data("x", [1, 2]).sum()
    ...     pm.set_data({"x": [1, 2, 3]})
    >>> print(total.eval())
    6
    """

    model: "Model"

    def __init__(
        self,
        name: str,
        value: Any,
        *,
        dims: Any = None,
        coords: Mapping[str, Any] | None = None,
        infer_dims_and_coords: bool = False,
        export_index_as_coords: bool = False,
        mutable: bool | None = None,
        shape: tuple[int | None, ...] | None = None,
        model: "Model | None" = None,
        **options: Any,
    ) -> None:
        refuse("Data", [key for key in options if key not in _STORAGE_OPTIONS])
        model = current_model(model, repr(name))
        model._check_name(model.name_for(name))
        super().__init__(_checked(name, value))
        self.first = self.node
        self.fixed_shape = shape
        self._check_shape(name, self.node)
        labels = {} if coords is None else dict(coords)
        if infer_dims_and_coords or export_index_as_coords:
            dims, inferred = _inferred(value, dims)
            labels = inferred | labels
        for dim, length in zip(
            as_dims(() if dims is None else dims), self.node.shape, strict=False
        ):
            if dim not in model.coords and labels.get(dim) is not None:
                model.add_coord(dim, labels[dim], length=length)
        model._register(name, self, dims, "data_vars")

    def set_value(self, new_value: Any, borrow: bool = False) -> None:
        """Replace the array, as `set_data` does.

        Parameters
        ----------
        new_value : array_like
            It has the same number of axes as the old one.
        borrow : bool
            It has no effect: the array is always copied.
        """
        set_data({str(self.name): new_value}, self.model)

    def _freeze(self) -> None:
        """Fix the array for good. It must be done before any expression uses it."""
        _ = self.node
        self.follows_data = False

    def _check_shape(self, name: str, held: Node) -> None:
        shape = self.node.shape if self.fixed_shape is None else self.fixed_shape
        fixed = zip(self.fixed_shape or (), held.shape, strict=False)
        if held.ndim != len(shape) or any(length not in (None, n) for length, n in fixed):
            raise ShapeError(f"{name!r} had shape {shape}, and cannot take {held.shape}")


def _inferred(value: Any, dims: Any) -> tuple[Any, dict[str, Any]]:
    """Return the dimensions of a pandas or xarray object, and their labels."""
    if hasattr(value, "indexes"):
        own = list(value.dims)
        axes = [value.indexes.get(dim) for dim in value.dims]
    elif hasattr(value, "axes"):
        own = [axis.name for axis in value.axes]
        axes = value.axes
    else:
        return dims, {}
    given = own if dims is None else as_dims(dims)
    if len(given) != len(own):
        return dims, {}
    names = [dim or name for dim, name in zip(given, own, strict=True)]
    return names, {name: axis for name, axis in zip(names, axes, strict=True) if name}


def _checked(name: str, value: Any, may_have_gaps: bool = False) -> Node:
    value = as_of_today(value)
    if isinstance(value, Iterator):
        raise UnsupportedError(f"a generator as the data {name!r}", "use pm.Minibatch")
    gaps = np.asarray(value.isna() if hasattr(value, "isna") else getattr(value, "_mask", False))
    if not gaps.any():
        gaps = np.isnan(as_numbers(repr(name), value))
    if not gaps.any():
        return as_constant(repr(name), value)
    if not may_have_gaps:
        raise GapInDataError(
            f"pm.Data with a gap ({name!r} has NaN{place(first(gaps), value)})",
            "drop or fill it, or pass the array itself as observed=, which imputes it",
        )
    return constant(as_numbers(repr(name), np.where(gaps, np.nan, np.asarray(value))))


def _like(old: Node, new: Node) -> Node:
    """Keep the dtype if it holds the new values, so that a mask of 0 and 1 stays a mask."""
    converted = cast(new, old.dtype)
    return converted if np.array_equal(converted.value, new.value) else new


def set_data(
    new_data: Mapping[Any, Any], model: "Model | None" = None, *, coords: Any = None
) -> None:
    """Replace the arrays of `Data` variables. If any is refused, none is replaced.

    Parameters
    ----------
    new_data : dict
        An array for each name. Its lengths may change, but not its number of axes. Observations
        may be NaN, as a placeholder for predictions.
    model : Model, optional
    coords : dict, optional
        New labels. A dimension that is resized and gets none is labelled 0, 1, 2 and so on.

    Examples
    --------
    >>> import priory.pymc as pm
    >>> with pm.Model(coords={"day": ["Mon", "Tue"]}) as model:
    ...     _ = pm.Data("rain", [0.0, 3.5], dims="day")
    ...     pm.set_data({"rain": [1.5]}, coords={"day": ["Wed"]})
    >>> model["rain"].eval(), model.coords["day"]
    (array([1.5]), ('Wed',))
    """
    model = current_model(model, "set_data")
    given = {} if coords is None else coords
    labels: dict[str, Labels | None] = {dim: as_labels(dim, given[dim]) for dim in given}
    lengths = {dim: len(values or ()) for dim, values in labels.items()}
    observations = {variable.observed for variable in model.root.observed_RVs}
    changes = []
    for key, value in new_data.items():
        data = model._member(key)
        name = str(data.name)
        if not isinstance(data, Data):
            raise TypeError(f"{name!r} cannot be set, because it was not made by pm.Data")
        if not data.follows_data:
            raise TypeError(f"{name!r} is frozen; set it in the model that this one was made from")
        held = _checked(name, value, may_have_gaps=data in observations)
        data._check_shape(name, held)
        for dim, length in zip(model._dims.get(name, ()), held.shape, strict=False):
            if dim and len(model.coords[dim]) != length:
                labels.setdefault(dim, None)
                lengths.setdefault(dim, length)
            if lengths.get(dim, length) != length:
                raise ShapeError(f"{name!r} has {length} along {dim!r}, not {lengths[dim]}")
        changes.append((data, _like(data.node, held)))
    for dim, length in lengths.items():
        if dim in model.coords:
            model._check_resizable(dim, length)
        else:
            model._check_new_dim(dim)
    for data, held in changes:
        data.replace(held)
    for dim, length in lengths.items():
        model._relabel(dim, labels[dim], length)
    model._update_lengths()


def get_data(filename: str) -> io.BytesIO:
    """Download one of the files that PyMC's example notebooks read.

    It needs a connection to GitHub, and keeps no copy.

    Parameters
    ----------
    filename : str
        Its name in the ``examples/data`` folder of the pymc-examples repository.

    Returns
    -------
    io.BytesIO
        The contents, which `pandas.read_csv` and `numpy.loadtxt` take as a file.
    """
    from urllib.request import urlopen

    with urlopen(_EXAMPLE_DATA + filename, timeout=_DOWNLOAD_SECONDS) as response:
        return io.BytesIO(response.read())


MutableData = ConstantData = Data  # the spellings of earlier versions of PyMC
