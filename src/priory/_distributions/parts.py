"""The distribution of some entries of an array, whose other entries are another variable."""

from collections.abc import Sequence
from dataclasses import fields, is_dataclass

import numpy as np
from numpy.random import Generator

from priory._base.types import Array
from priory._distributions.base import Distribution, as_real
from priory._distributions.composed import has_atoms
from priory._distributions.supports import REAL, Integers, Interval, Support
from priory._graph.array import Expression, Operand, as_expression
from priory._graph.functions import where, zeros_like
from priory._graph.node import Shape
from priory._graph.substitute import Substitution


def _at(x: Operand, mask: Array, core: Shape = ()) -> Expression:
    """Return the entries or rows that a mask chooses, of an array that broadcasts to it."""
    spread: Expression = np.broadcast_to(as_expression(x), (*mask.shape, *core))  # type: ignore[assignment]
    return spread.reshape((mask.size, *core))[np.flatnonzero(mask)]


def joined(chosen: Operand, others: Operand, mask: Array) -> Expression:
    """Return an array of the mask's shape, from the entries that it chooses and the others."""
    parts = [as_expression(x).ravel() for x in (chosen, others)]
    places = np.argsort(np.argsort(~mask.ravel(), kind="stable"))
    both: Expression = np.concatenate(parts)  # type: ignore[assignment]
    return both[places].reshape(mask.shape)


def of_events(distribution: Distribution, mask: Array) -> Distribution | None:
    """Return the batch that a mask chooses, if the distribution is nothing but its parameters."""
    if not is_dataclass(distribution):
        return None
    own = {field.name: getattr(distribution, field.name) for field in fields(distribution)}
    is_plain = all(isinstance(x, Expression) for x in own.values())
    others = [x for name, x in vars(distribution).items() if name not in own]
    if not is_plain or not all(isinstance(x, bool | int | float | str | None) for x in others):
        return None
    if [id(x) for x in own.values()] != [id(x) for x in distribution.parameters]:
        return None
    part = distribution.substituted(Substitution({}))
    for (name, x), core in zip(own.items(), distribution.core_ndims, strict=True):
        if x.ndim > core:
            setattr(part, name, _at(x, mask, x.node.shape[x.ndim - core :]))
    return part


class Entries(Distribution):
    """The entries that a mask chooses, as a vector. It serves any distribution.

    Its one parameter is a draw of the whole array, so two parts of that are drawn together. Where
    events are vectors the parts are not independent, and the density of the whole goes to one.

    Parameters
    ----------
    inner : Distribution
    whole : Expression
        A random variable with that distribution, in the mask's shape.
    mask : ndarray of bool
    others : Expression
        The values of the other entries.
    has_density : bool
        Whether this is the part that has the density of vector events.
    """

    def __init__(
        self,
        inner: Distribution,
        whole: Expression,
        mask: Array,
        others: Expression,
        has_density: bool,
    ) -> None:
        self.inner = inner
        self.whole = whole
        self.others = others
        self.mask = mask
        self.has_density = has_density
        self.count = int(mask.sum())
        self.event_ndim = len(inner.event_shape)

    @property
    def is_discrete(self) -> bool:  # type: ignore[override]
        return self.inner.is_discrete

    @property
    def has_atoms(self) -> bool:
        return has_atoms(self.inner)

    @property
    def parameters(self) -> tuple[Expression, ...]:
        return (self.whole,)

    @property
    def core_ndims(self) -> tuple[int, ...]:
        return (self.mask.ndim,)

    def event_shape_for(self, shapes: Sequence[Shape]) -> Shape:
        return (self.count,) if self.event_ndim else ()

    def batch_shapes_for(self, shapes: Sequence[Shape]) -> list[Shape]:
        return [() if self.event_ndim else (self.count,)]

    @property
    def _event_axes(self) -> tuple[int, ...]:
        return tuple(range(-self.event_ndim, 0))

    @property
    def site_sizes(self) -> tuple[int, ...]:
        """How many entries it has of each event that has any."""
        counts = self.mask.sum(axis=self._event_axes).ravel()
        return tuple(counts[counts > 0].tolist())

    @property
    def n(self) -> Expression | None:
        """The sum of each event, if the distribution fixes it."""
        return getattr(self.inner, "n", None) if self.event_ndim else None

    @property
    def support(self) -> Support:
        own = self.inner.support
        if self.event_ndim or not isinstance(own, Interval):
            return REAL if self.event_ndim else own
        low, high = (
            _at(end, self.mask) if isinstance(end, Expression) and end.ndim else end
            for end in (own.low, own.high)
        )
        if own.bijection() is None and not self.is_discrete:
            return REAL
        return (Integers if self.is_discrete else Interval)(low, high)

    def log_density(self, x: Expression) -> Expression:
        if self.event_ndim and not self.has_density:
            return zeros_like(x.sum(axis=-1))
        if x.node.shape != (self.count,):
            raise ValueError(f"it has {self.count} entries, and the value has shape {x.node.shape}")
        terms = self.inner.log_prob(joined(x, as_real(self.others), self.mask))
        return terms if self.event_ndim else _at(terms, self.mask)

    def support_point(self) -> Expression:
        if self.is_discrete and self.n is not None:  # an event's first gap takes what it lacks
            known = joined(np.zeros(self.count), as_real(self.others), self.mask)
            lacking = (self.n - known.sum(axis=-1))[..., None]
            return _at(where(self.mask.cumsum(axis=-1) == 1, lacking, 0.0), self.mask)
        return _at(self.inner.support_point(), self.mask)

    def random(self, rng: Generator, size: Shape, *parameters: Array) -> Array:
        (whole,) = parameters
        chosen = whole.reshape(len(whole), -1)[:, self.mask.ravel()]
        return np.array(np.broadcast_to(chosen, size + self.event_shape))
