"""Observations with gaps, which become an observed variable and a free one."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from priory._base.alerts import warn
from priory._base.types import Array, Floats
from priory._base.validation import as_numbers
from priory._distributions.base import Distribution
from priory._distributions.parts import Entries, joined, of_events
from priory._distributions.supports import Support
from priory._graph.array import Expression, as_expression
from priory._graph.errors import UnsupportedError
from priory._graph.record import resolved
from priory.pymc._declaration import Declaration
from priory.pymc._named import Deterministic
from priory.pymc._random import RandomVariable, Shapes
from priory.pymc.exceptions import ImputationWarning

if TYPE_CHECKING:
    from priory.pymc._model import Model


def _is_marker(cell: object) -> bool:
    """Whether a cell of a list or an object array is None, NumPy's masked, or pandas' NA."""
    return cell is None or cell is np.ma.masked or type(cell).__name__ == "NAType"


def _with_nan(observed: Any) -> Floats:
    """Return the observations as floats, with NaN in each gap."""
    if isinstance(observed, np.ndarray) and hasattr(observed, "mask"):
        return np.where(observed.mask, np.nan, _with_nan(np.asarray(observed)))
    try:
        return as_numbers("observed", observed)
    except ValueError:
        cells = np.array(observed, object)
        is_marked = np.vectorize(_is_marker, otypes=[bool])(cells)
        if not is_marked.any():
            raise
        return as_numbers("observed", np.where(is_marked, np.nan, cells))


def has_gaps(observed: Any) -> bool:
    """Whether observations have NaN, masked entries, None or pandas' NA."""
    if isinstance(observed, Expression):
        return False
    if isinstance(observed, list | tuple) and any(isinstance(x, Expression) for x in observed):
        return False
    return bool(np.isnan(_with_nan(observed)).any())


def _check_shape(label: str, declaration: Declaration, shape: tuple[int, ...]) -> None:
    distribution = declaration.distribution
    shapes = Shapes(label, distribution, [x.node.shape for x in distribution.parameters])
    if declaration.lengths is not None:
        lengths = resolved(declaration.lengths, lambda record: record.node)
        if (stated := shapes.stated(lengths, declaration.is_size)) != shape:
            raise ValueError(f"{label} has shape {stated}, and its observations {shape}")
    if (joint := shapes.joint(shape)) != shape:
        raise ValueError(
            f"{label} has observations of shape {shape}, and with its parameters {joint}; "
            "to impute the missing ones, give them the whole shape"
        )


def _start(initval: Any, is_missing: Array, shape: tuple[int, ...]) -> Any:
    """An initial value may be for the whole array, or for its gaps alone."""
    if isinstance(initval, str | Expression | None) or np.shape(initval) != is_missing.shape:
        return initval
    return _with_nan(initval)[is_missing].reshape(shape)


def _check_free_entries(label: str, distribution: Distribution) -> None:
    is_constrained = not distribution.is_discrete and type(distribution.support) is not Support
    if distribution.event_shape and is_constrained:
        raise UnsupportedError(
            f"imputing part of an event of {label}, whose entries constrain each other,",
            "leave out those rows, or mark them as missing whole",
        )


def impute(
    model: "Model",
    name: str,
    declaration: Declaration,
    declare: Callable[["Model", str, Declaration], Expression],
) -> Expression:
    """Declare ``NAME_observed``, ``NAME_unobserved``, and the Deterministic that joins them.

    `declare` adds one random variable to the model.
    """
    label = repr(name)
    distribution = declaration.distribution
    values = _with_nan(declaration.observed)
    if declaration.total_size is not None:
        raise ValueError(f"{label} has missing observations, and so cannot have a total_size")
    _check_shape(label, declaration, values.shape)
    is_missing = np.isnan(values)
    event = distribution.event_shape
    axes = tuple(range(-len(event), 0))
    lost_events = np.asarray(is_missing.all(axis=axes))
    has_whole_events = np.array_equal(lost_events, is_missing.any(axis=axes))
    for_gaps = of_events(distribution, lost_events) if has_whole_events else None
    if for_gaps is None:
        _check_free_entries(label, distribution)

    count = int(is_missing.sum())
    warn(
        f"{label} has {count:,} missing {'observation' if count == 1 else 'observations'}, to be "
        f"imputed from its distribution as {name + '_unobserved'!r}",
        ImputationWarning,
    )
    known = values[~is_missing]
    shape: tuple[int, ...] = (count,)
    if for_gaps is None:
        whole = RandomVariable(declaration.kind, distribution, values.shape)
        for_gaps = Entries(distribution, whole, is_missing, as_expression(known), not known.size)
    else:
        shape = (int(lost_events.sum()), *event)
        known = known.reshape(-1, *event)

    initval = _start(declaration.initval, is_missing, shape)
    free = declaration._replace(distribution=for_gaps, lengths=shape, initval=initval)
    free = free._replace(is_size=False, dims=None, observed=None)
    unobserved = declare(model, f"{name}_unobserved", free)
    if not known.size:
        return Deterministic(name, unobserved.reshape(values.shape), model, declaration.dims)

    if isinstance(for_gaps, Entries):
        for_data: Any = Entries(distribution, for_gaps.whole, ~is_missing, unobserved, True)
    else:
        for_data = of_events(distribution, ~lost_events)
    seen = Declaration(declaration.kind, for_data, known.shape, observed=known)
    observed = declare(model, f"{name}_observed", seen)
    return Deterministic(name, joined(unobserved, observed, is_missing), model, declaration.dims)
