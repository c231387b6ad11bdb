"""The distributions of draws that are moved, joined, chosen between, added up or compared."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from priory._distributions.base import Distribution, restricted
from priory._distributions.composed import has_atoms
from priory._distributions.logs import log_difference, log_one_minus_exp
from priory._distributions.mapped import Law, is_joint
from priory._graph.array import Expression, as_expression
from priory._graph.functions import logsumexp, times, where
from priory._graph.node import FLOAT, Node, Shape, constant
from priory._graph.numpy_rules import shapes
from priory._graph.ops.elementwise import cast
from priory._graph.ops.indexing import take
from priory._graph.ops.movement import (
    Key,
    along,
    assemble,
    broadcast,
    broadcast_shapes,
    concatenate,
    part_of,
    reshape,
    whole_key,
)

Score = Callable[[Distribution, Expression], Expression]


def _filled(x: Expression, shape: Shape) -> tuple[Node, Shape]:
    """Return values that end in a draw's shape, and the shape of their earlier axes."""
    whole = broadcast_shapes(x.node.shape, shape)
    cut = len(whole) - len(shape)
    if whole[cut:] != shape:
        raise ValueError(f"a value of shape {x.node.shape} does not suit a draw of shape {shape}")
    return broadcast(x.node, whole), whole[:cut]


class _Entrywise(Law):
    """Each entry is that of some part, which gives its density, cdf and quantiles alike."""

    def __init__(self, parts: Sequence[Distribution]) -> None:
        super().__init__(parts[0])
        self.parts = parts
        self.is_discrete = all(part.is_discrete for part in parts)  # type: ignore[misc]
        self.has_atoms = any(part.is_discrete or has_atoms(part) for part in parts)
        self.is_joint = any(map(is_joint, parts))

    def _scored(self, score: Score, x: Expression) -> Expression:
        raise NotImplementedError

    def log_density(self, x: Expression) -> Expression:
        return self._scored(lambda part, x: part.log_prob(x), x)

    def inner_log_cdf(self, x: Expression) -> Expression:
        return self._scored(lambda part, x: part.log_cdf(x), x)

    def inner_log_survival(self, x: Expression) -> Expression:
        return self._scored(lambda part, x: part.log_survival(x), x)

    def inner_quantile(self, share: Expression) -> Expression:
        return self._scored(lambda part, x: part.quantile(x), share)


class Fixed(Law):
    """A part that is not drawn."""

    has_atoms = True

    def __init__(self, value: Node) -> None:
        self.value = as_expression(value)
        self.is_discrete = value.dtype != FLOAT  # type: ignore[misc]

    def log_density(self, x: Expression) -> Expression:
        return where(x == self.value, 0.0, -np.inf)

    def inner_log_cdf(self, x: Expression) -> Expression:
        return where(x >= self.value, 0.0, -np.inf)

    def inner_quantile(self, share: Expression) -> Expression:
        return self.value + 0 * share


class Selected(_Entrywise):
    """The entries at `positions` of a flattened draw of `shape`, with none taken twice."""

    def __init__(self, inner: Distribution, shape: Shape, positions: Node) -> None:
        super().__init__([inner])
        self.shape = shape
        self.positions = positions

    def _scored(self, score: Score, x: Expression) -> Expression:
        values, lead = _filled(x, self.positions.shape)
        sources = np.zeros(math.prod(self.shape), int)  # an entry that is left out gets any value
        if self.positions.is_constant:
            sources[self.positions.value.ravel()] = np.arange(self.positions.size)
        flat = reshape(values, (*lead, self.positions.size))
        placed = take(flat, constant(sources.reshape(self.shape)), -1)
        scores = broadcast(score(self.inner, as_expression(placed)).node, placed.shape)
        return as_expression(take(reshape(scores, (*lead, sources.size)), self.positions, -1))


class Joined(_Entrywise):
    """Independent draws, each of which fills one key of an array. No event is cut."""

    def __init__(self, parts: Sequence[Distribution], keys: Sequence[Key], shape: Shape) -> None:
        super().__init__(parts)
        self.keys = keys
        self.shape = shape

    def _scored(self, score: Score, x: Expression) -> Expression:
        values, lead = _filled(x, self.shape)
        n_axes = len(self.event)
        scores = []
        keys = [whole_key(lead) + key for key in self.keys]
        for part, key in zip(self.parts, keys, strict=True):
            own = part_of(values, key)
            found = cast(score(part, as_expression(own)).node, FLOAT)
            scores.append(broadcast(found, own.shape[: own.ndim - n_axes]))
        kept = values.ndim - n_axes
        return as_expression(assemble(scores, [key[:kept] for key in keys], values.shape[:kept]))


class Switched(_Entrywise):
    """The first part where a condition, which is not drawn, holds, and the second elsewhere."""

    def __init__(self, condition: Expression, parts: Sequence[Distribution]) -> None:
        super().__init__(parts)
        self.condition = condition

    def _scored(self, score: Score, x: Expression) -> Expression:
        return where(self.condition, *(score(part, x) for part in self.parts))


class Accumulated(Law):
    """Along an axis, each entry is `factor` times the one before, plus a draw."""

    def __init__(
        self, inner: Distribution, shape: Shape, factor: Expression, axis: int, reverse: bool
    ) -> None:
        super().__init__(inner)
        self.shape = shape
        self.factor = factor
        self.reverse = reverse
        self.axis = axis - len(shape)
        self.has_atoms = has_atoms(inner)
        self.is_joint = True

    def log_density(self, x: Expression) -> Expression:
        values, _ = _filled(x, self.shape)
        nothing = shapes.zeros_like(along(values, self.axis, slice(1)))
        if self.reverse:
            parts = [along(values, self.axis, slice(1, None)), nothing]
        else:
            parts = [nothing, along(values, self.axis, slice(-1))]
        before = as_expression(concatenate([x for x in parts if x.size], self.axis))
        return self.inner.log_prob(as_expression(values) - times(self.factor, before))


class Largest(Law):
    """The largest of independent draws, whose cdf is the product of theirs."""

    def __init__(self, inner: Distribution, shape: Shape, axes: Sequence[int]) -> None:
        super().__init__(inner)
        self.shape = shape
        self.axes = tuple(axis - len(shape) for axis in axes)

    def _each(self, score: Callable[[Expression], Expression], x: Expression) -> Expression:
        padding = max(0, len(self.shape) - len(self.axes) - x.ndim)
        padded = reshape(x.node, (1,) * padding + x.node.shape)
        scores = score(as_expression(shapes.expand_dims(padded, self.axes))).node
        return as_expression(broadcast(scores, broadcast_shapes(scores.shape, self.shape)))

    def log_density(self, x: Expression) -> Expression:
        whole = self.inner_log_cdf(x)
        if self.is_discrete:
            return log_difference(whole, self.inner_log_cdf(x - 1))
        ratios = self._each(lambda x: self.inner.log_prob(x) - self.inner.log_cdf(x), x)
        return restricted(whole + logsumexp(ratios, self.axes), [whole > -np.inf])

    def inner_log_cdf(self, x: Expression) -> Expression:
        return self._each(self.inner.log_cdf, x).sum(axis=self.axes)

    def inner_log_survival(self, x: Expression) -> Expression:
        """Where each tail is negligible beside 1, they add up."""
        tails = logsumexp(self._each(self.inner.log_survival, x), self.axes)
        is_far = tails < math.log(np.finfo(float).eps)
        return where(is_far, tails, log_one_minus_exp(self.inner_log_cdf(x)))
