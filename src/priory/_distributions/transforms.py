"""Maps from an unconstrained scale onto a support."""

import math
from dataclasses import dataclass

import numpy as np

from priory._base.parameters import Bounds, SimplexRows
from priory._base.types import Array, Floats
from priory._graph.node import FLOAT, Node, Shape, constant
from priory._graph.numpy_rules.aggregates import log_softmax
from priory._graph.ops import elementwise as el
from priory._graph.ops.movement import broadcast, concatenate
from priory._graph.ops.reductions import total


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
        """The same map between flat vectors, in NumPy and in a form that a file can hold."""
        raise NotImplementedError

    def forward(self, free: Node) -> Node:
        raise NotImplementedError

    def log_jacobian(self, free: Node) -> Node:
        """Return terms whose sum is the log of the volume by which `forward` stretches."""
        raise NotImplementedError

    def inverse(self, x: Floats) -> Floats:
        return self.bounds.to_free_scale(np.ravel(x)).reshape(self.free_shape)


def _either(condition: Array, if_true: Node, if_false: Node) -> Node:
    if condition.all() or not condition.any():
        return if_true if condition.all() else if_false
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

    def part_of(self, x: Floats, low: Floats, high: Floats) -> Floats:
        """Undo `place`, where the ends have these values."""
        with np.errstate(all="ignore"):
            kinds = [self.has_low & self.has_high, self.has_low, self.has_high]
            return np.select(kinds, [(x - low) / (high - low), x - low, high - x], x)

    def transform_of_parts(self, shape: Shape) -> "Interval":
        has_low, has_high = self.has_low, self.has_high
        low, high = (
            np.where(has_low | has_high, 0, -np.inf),
            np.where(has_low & has_high, 1, np.inf),
        )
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
        return self.ends.place(self.ends.by_kind(el.sigmoid(free), el.exp(free), free))

    def log_jacobian(self, free: Node) -> Node:
        if not self.is_bounded.any():
            return constant(0.0)
        between = self.ends.log_width() - el.softplus(free) - el.softplus(-free)
        return broadcast(self.ends.by_kind(between, free, constant(0.0)), self.shape)


class Simplex(Transform):
    """The isometric log-ratio transform; `SimplexRows` describes it."""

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
        size, length = math.prod(self.shape), self.shape[-1]
        rows = SimplexRows(0, size // length, length)
        return Bounds(np.zeros(size), np.full(size, np.inf), (rows,))

    def _log_shares(self, free: Node) -> Node:
        root, whole = math.sqrt(self.shape[-1]), total(free, [-1], keepdims=True)
        centred = concatenate([free - whole * (1 / (root * (1 + root))), whole * (-1 / root)], -1)
        return log_softmax(centred, -1)

    def forward(self, free: Node) -> Node:
        return el.exp(self._log_shares(free))

    def log_jacobian(self, free: Node) -> Node:
        """Volume is measured in all shares but the last, as a Dirichlet's density is."""
        length = self.shape[-1]
        return self._log_shares(free) + 0.5 * math.log(length) / length
