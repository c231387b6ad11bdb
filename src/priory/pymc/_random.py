"""A random variable with no name, as `.dist()` returns it, and how its shape is worked out."""

import os
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from priory._base.validation import as_count
from priory._distributions.base import Distribution
from priory._distributions.expanded import Expanded
from priory._graph.array import Expression, setting
from priory._graph.node import FLOAT, INT, DType, Node, Shape, checked_size, constant, variable
from priory._graph.ops.elementwise import cast
from priory._graph.ops.movement import broadcast
from priory._graph.record import Record, resolved
from priory.pymc._simulation import Drawable
from priory.pymc.printing import Printed

Lengths: TypeAlias = tuple[Any, ...] | None  # numbers, or `Known` ones that follow the data


class Shapes(NamedTuple):
    """Works out a variable's shape, and says what does not fit."""

    label: str
    distribution: Distribution
    parameters: Sequence[Shape]

    @property
    def event(self) -> Shape:
        return self.distribution.event_shape_for(self.parameters)

    def joint(self, *own: Shape) -> Shape:
        """Return the shape that the variable's `own` and its parameters' broadcast to."""
        event = self.event
        batches = self.distribution.batch_shapes_for(self.parameters)
        every = [*own, *(batch + event for batch in batches if batch + event)]
        try:
            joint = np.broadcast_shapes(*every, event)
        except ValueError:
            joint = None
        if joint is None or any(event and shape[-len(event) :] != event for shape in own):
            listed = " and ".join(map(str, every))
            raise ValueError(f"the shapes of {self.label} do not fit together: {listed}")
        checked_size(joint)
        return joint

    def stated(self, lengths: Sequence[Any], is_size: bool) -> Shape:
        """Return the shape that `shape`, `dims` or `size` gives; `size` leaves out an event."""
        shape = tuple(as_count(f"a length in the shape of {self.label}", n, 0) for n in lengths)
        return shape + self.event if is_size else shape

    def of_unknown(self, lengths: Sequence[Any] | None, is_size: bool) -> Shape:
        if lengths is None:
            return self.joint()
        stated = self.stated(lengths, is_size)
        if (joint := self.joint(stated)) != stated:
            raise ValueError(f"{self.label} has shape {stated}, and its parameters {joint}")
        return stated


def as_lengths(shape: Any) -> Lengths:
    """Return what `shape` or `size` holds, marked so that it follows the data."""
    if shape is None:
        return None
    is_scalar = not shape.ndim if isinstance(shape, Expression) else not np.iterable(shape)
    return tuple(map(setting, [shape] if is_scalar else shape))


def leaf_of(
    key: Hashable,
    label: str,
    distribution: Distribution,
    parameters: Sequence[Node],
    lengths: Sequence[Any] | None,
    is_size: bool,
) -> Node:
    """Return the variable of a graph that stands for a draw. It is a float, even for a count."""
    shapes = Shapes(label, distribution, [x.shape for x in parameters])
    return variable(key, shapes.of_unknown(lengths, is_size))


def value_of(value: Node, dtype: DType, *dependencies: Any) -> Node:
    return cast(value, dtype)


def _zeros_of_batch(
    label: str, distribution: Distribution, parameters: Sequence[Node], *stated: Any
) -> Node:
    shapes = Shapes(label, distribution, [x.shape for x in parameters])
    shape = shapes.of_unknown(*stated)
    return broadcast(constant(0.0), shape[: len(shape) - len(shapes.event)])


class RandomVariable(Printed, Drawable):
    """One draw of a distribution. `eval` and `pm.draw` simulate it, and `pm.logp` scores it.

    Attributes
    ----------
    kind : str
        PyMC's name for the distribution.
    """

    def __init__(
        self, kind: str, distribution: Distribution, lengths: Lengths = None, is_size: bool = False
    ) -> None:
        self._describe(kind, f"{kind}.dist()", distribution, lengths, is_size)
        self.key: Hashable = os.urandom(16)
        self._take_value(self._leaf(self.key))

    def _describe(
        self, kind: str, label: str, distribution: Distribution, lengths: Lengths, is_size: bool
    ) -> None:
        self.kind = kind
        self.label = label
        self.distribution = distribution
        self.lengths = lengths
        self.is_size = is_size
        self.event_ndim = len(distribution.event_shape)
        self.is_discrete = distribution.is_discrete
        self.checks = distribution.checks()

    def _leaf(self, key: Hashable) -> Expression:
        return Expression(leaf_of, (key, *self._description()))

    def _description(self) -> tuple[Any, ...]:
        parameters = self.distribution.parameters
        return self.label, self.distribution, parameters, self.lengths, self.is_size

    def _take_value(self, value: Expression) -> None:
        dtype = INT if self.is_discrete else FLOAT
        Expression.__init__(self, value_of, (value, dtype, *self._description()))
        self.first_shape = self.node.shape

    @property
    def draw_key(self) -> Hashable:
        return self.key

    def shapes(self, node_of: Callable[[Any], Node]) -> Shapes:
        """Return what works out the variable's shape from those of its parameters.

        Parameters
        ----------
        node_of : callable
            From an expression to its node, for the data that are meant.

        Returns
        -------
        Shapes
        """
        parameters = [node_of(x).shape for x in self.distribution.parameters]
        return Shapes(self.label, self.distribution, parameters)

    def stated_shape(self, shapes: Shapes, node_of: Callable[[Any], Node]) -> Shape | None:
        """Return the shape that `shape`, `size` or `dims` gives, if any does.

        Parameters
        ----------
        shapes : Shapes
            What the method `shapes` returned.
        node_of : callable
            From an expression to its node, for the data that are meant.

        Returns
        -------
        tuple of int or None
        """
        if self.lengths is None:
            return None
        stated = shapes.stated(resolved(self.lengths, node_of), self.is_size)
        if self.observed is None or not 0 < self.event_ndim <= len(stated):
            return stated
        # As in PyMC, the parameters give the lengths of an observed event, whatever `shape` says.
        return stated[: -self.event_ndim] + shapes.event

    def _shape_today(self, nodes: Mapping[Record, Node]) -> Shape:
        """After `set_data` the observations may no longer fit, and then the parameters decide."""
        if self.observed is None:
            return self.run(nodes.__getitem__).shape
        shapes = self.shapes(nodes.__getitem__)
        if (stated := self.stated_shape(shapes, nodes.__getitem__)) is not None:
            return shapes.joint(stated)
        try:
            return shapes.joint(nodes[self.observed].shape)
        except ValueError:
            return shapes.joint()

    def whole_distribution(self) -> Distribution:
        """Return the distribution with the batch that `shape` or `size` gives, to compose with.

        Returns
        -------
        Distribution
            The nameless distribution, repeated over that batch.
        """
        if self.lengths is None:
            return self.distribution
        return Expanded(self.distribution, Expression(_zeros_of_batch, self._description()))

    def substituted(self, new: Callable[[Any], Any]) -> Record:
        return RandomVariable(self.kind, new(self.distribution), new(self.lengths), self.is_size)

    def __str__(self) -> str:
        return self.name or self.label

    def __repr__(self) -> str:
        return self.label
