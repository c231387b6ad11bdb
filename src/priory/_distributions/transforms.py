"""Maps from an unconstrained scale onto a support."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from priory._base.parameters import Bounds, MappedBlock, SimplexRows
from priory._base.types import Array, Floats
from priory._graph.array import as_expression
from priory._graph.interpret import interpret_draws
from priory._graph.node import FLOAT, Node, Shape, constant, replace, variable
from priory._graph.numpy_rules.aggregates import log_softmax
from priory._graph.ops import elementwise as el
from priory._graph.ops.movement import broadcast, concatenate
from priory._graph.ops.reductions import total

if TYPE_CHECKING:
    from priory._distributions.bijections import Bijection

_POINT = ("transform", "point")


class Transform:
    """A one-to-one map from arrays of `free_shape` to a support's arrays of `shape`."""

    shape: Shape

    @property
    def free_shape(self) -> Shape:
        return self.shape

    @property
    def is_bounded(self) -> Array:
        """Which free coordinates pass through an exponential. It broadcasts to `free_shape`."""
        raise NotImplementedError

    @property
    def bounds(self) -> Bounds:
        """The same map between flat vectors, in NumPy."""
        raise NotImplementedError

    def forward(self, free: Node) -> Node:
        raise NotImplementedError

    def log_jacobian(self, free: Node) -> Node:
        """Return terms whose sum is the log of the volume by which `forward` stretches."""
        raise NotImplementedError

    def inverse(self, x: Floats) -> Floats:
        return self.bounds.to_free_scale(np.ravel(x)).reshape(self.free_shape)


def _either(condition: Array, if_true: Node, if_false: Node) -> Node:
    if condition.all():
        return if_true
    if not condition.any():
        return if_false
    return el.where(condition, if_true, if_false)


@dataclass(frozen=True)
class Ends:
    """The ends of intervals, which may be random. An infinite constant is an open end.

    An entry's *part* is its share of the way between two ends, its distance from the only one, or
    else the entry itself.
    """

    low: Node
    high: Node

    @property
    def has_low(self) -> Array:
        return np.isfinite(self.low.value) if self.low.is_constant else np.array(True)

    @property
    def has_high(self) -> Array:
        return np.isfinite(self.high.value) if self.high.is_constant else np.array(True)

    @property
    def _finite(self) -> tuple[Node, Node]:
        zero = constant(0.0)
        return _either(self.has_low, self.low, zero), _either(self.has_high, self.high, zero)

    def by_kind(self, both: Node, one: Node, neither: Node) -> Node:
        """Choose for each entry by how many ends it has."""
        has_low, has_high = self.has_low, self.has_high
        return _either(has_low & has_high, both, _either(has_low | has_high, one, neither))

    def place(self, part: Node) -> Node:
        """Return the entries that have these parts."""
        low, high = self._finite
        from_one = _either(self.has_low, low + part, high - part)
        return self.by_kind(low + (high - low) * part, from_one, part)

    def log_width(self) -> Node:
        """Return the log of the derivative of `place`."""
        low, high = self._finite
        log_gap = el.where(el.less(low, high), el.log(high - low), -math.inf)
        return self.by_kind(log_gap, constant(0.0), constant(0.0))

    def part_of(self, x: Node) -> Node:
        """Undo `place`."""
        low, high = self._finite
        from_one = _either(self.has_low, x - low, high - x)
        return self.by_kind((x - low) / (high - low), from_one, x)

    def value_of(self, free: Node) -> Node:
        """Return the entries that unconstrained numbers stand for."""
        return self.place(self.by_kind(el.sigmoid(free), el.exp(free), free))

    def log_jacobian(self, free: Node) -> Node:
        """Return the log of the derivative of `value_of`."""
        between = self.log_width() - el.softplus(free) - el.softplus(-free)
        return self.by_kind(between, free, broadcast(constant(0.0), free.shape))

    def transform_of_parts(self, shape: Shape) -> "Interval":
        has_low, has_high = self.has_low, self.has_high
        low = np.where(has_low | has_high, 0, -np.inf)
        high = np.where(has_low & has_high, 1, np.inf)
        return Interval(shape, low, high)


class Interval(Transform):
    """u becomes low + (high - low) sigmoid(u), low + exp(u), high - exp(u), or stays as it is."""

    def __init__(self, shape: Shape, low: Array, high: Array) -> None:
        self.shape = shape
        self.ends = Ends(el.cast(constant(low), FLOAT), el.cast(constant(high), FLOAT))

    @property
    def is_bounded(self) -> Array:
        return self.ends.has_low | self.ends.has_high

    @property
    def bounds(self) -> Bounds:
        low, high = (np.broadcast_to(x.value, self.shape) for x in (self.ends.low, self.ends.high))
        return Bounds(low.flatten(), high.flatten())

    def forward(self, free: Node) -> Node:
        if not self.is_bounded.any():
            return free
        return self.ends.value_of(free)

    def log_jacobian(self, free: Node) -> Node:
        if not self.is_bounded.any():
            return constant(0.0)
        return broadcast(self.ends.log_jacobian(free), self.shape)


class Simplex(Transform):
    """The isometric log-ratio transform (Egozcue and others, 2003); `SimplexRows` describes it."""

    def __init__(self, shape: Shape) -> None:
        self.shape = shape

    @property
    def free_shape(self) -> Shape:
        return (*self.shape[:-1], self.shape[-1] - 1)

    @property
    def is_bounded(self) -> Array:
        return np.array(True)

    @property
    def bounds(self) -> Bounds:
        size = math.prod(self.shape)
        length = self.shape[-1]
        rows = SimplexRows(0, size // length, length)
        return Bounds(np.zeros(size), np.full(size, np.inf), (rows,))

    def _log_shares(self, free: Node) -> Node:
        root = math.sqrt(self.shape[-1])
        whole = total(free, [-1], keepdims=True)
        centred = concatenate([free - whole * (1 / (root * (1 + root))), whole * (-1 / root)], -1)
        return log_softmax(centred, -1)

    def forward(self, free: Node) -> Node:
        return el.exp(self._log_shares(free))

    def log_jacobian(self, free: Node) -> Node:
        """Volume is measured in all shares but the last, as a Dirichlet's density is."""
        length = self.shape[-1]
        return self._log_shares(free) + 0.5 * math.log(length) / length


class Mapped(Transform):
    """Any of PyMC's transforms, with the inputs that it is passed. None of them may be random."""

    def __init__(self, shape: Shape, bijection: "Bijection", inputs: Sequence[Any] = ()) -> None:
        self.shape = shape
        x = variable(_POINT, shape)
        self._free_of_value = as_expression(bijection.forward(as_expression(x), *inputs)).node
        self._free = variable(_POINT, self._free_of_value.shape)
        free = as_expression(self._free)
        self._value = as_expression(bijection.backward(free, *inputs)).node
        self._log_jacobian = as_expression(bijection.log_jac_det(free, *inputs)).node
        if self._value.shape != shape or self._free.size > x.size:
            raise ValueError(
                f"the transform {bijection!r} takes a value of shape {shape} to one of "
                f"{self._free.shape}, and that back to one of {self._value.shape}"
            )

    @property
    def free_shape(self) -> Shape:
        return self._free.shape

    @property
    def is_bounded(self) -> Array:
        return np.array(False)

    @property
    def bounds(self) -> Bounds:
        size = math.prod(self.shape)
        to_user = partial(_at_points, self._value, self.free_shape)
        to_free = partial(_at_points, self._free_of_value, self.shape)
        block = MappedBlock(0, size, self._free.size, to_user, to_free)
        return Bounds(np.full(size, -np.inf), np.full(size, np.inf), mapped=(block,))

    def forward(self, free: Node) -> Node:
        return replace([self._value], {self._free: free})[0]

    def log_jacobian(self, free: Node) -> Node:
        return replace([self._log_jacobian], {self._free: free})[0]


def _at_points(node: Node, shape: Shape, points: Floats) -> Floats:
    """Return the node's flat value at each flat point on the last axis."""
    count = math.prod(points.shape[:-1])
    (values,) = interpret_draws([node], {_POINT: points.reshape(count, *shape)}, count)
    return values.reshape(*points.shape[:-1], node.size)
