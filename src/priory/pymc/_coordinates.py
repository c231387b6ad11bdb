"""How a free variable stands in the target's vector, and on PyMC's unconstrained scale."""

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np

from priory._distributions import transforms
from priory._distributions.bijections import Bijection
from priory._distributions.supports import REAL, Simplex, Support
from priory._distributions.transforms import Ends
from priory._distributions.weights import OnSimplex
from priory._graph.array import Expression, Operand, apply, as_expression
from priory._graph.node import FLOAT, VARIABLE, Node, in_order, variable
from priory._graph.ops import elementwise as el
from priory._graph.ops.movement import broadcast
from priory._models.graph_target import Unknown

LeafMaker = Callable[[Hashable], Expression]


class Scale(NamedTuple):
    """A variable's transform, with the inputs that PyMC would pass to it."""

    bijection: Bijection
    inputs: tuple[Any, ...]

    def to_free(self, x: Operand) -> Expression:
        return as_expression(self.bijection.forward(as_expression(x), *self.inputs))

    def from_free(self, free: Operand) -> Expression:
        return as_expression(self.bijection.backward(as_expression(free), *self.inputs))

    def log_jacobian(self, free: Operand) -> Expression:
        return as_expression(self.bijection.log_jac_det(as_expression(free), *self.inputs))


class Coordinates:
    """The vector holds the value itself, and the support chooses the transform."""

    keeps_support = True  # whether the transform makes the support's tests needless

    def __init__(self, name: str, leaf_for: LeafMaker, support: Support) -> None:
        self.name = name
        self.support = support
        self.key: Hashable = OnSimplex(name) if isinstance(support, Simplex) else name
        self.leaf = self.value = leaf_for(self.key)

    def transform(self) -> transforms.Transform:
        return self.support.transform(self.leaf.node.shape)

    def unknown(self) -> Unknown:
        return Unknown(self.leaf.node, self.transform())

    def stored(self, x: Expression) -> Expression:
        """Return what the vector holds when the variable is `x`."""
        return x

    def log_jacobian(self) -> Expression | None:
        """Return the terms that turn a density of the value into one of what is stored."""
        return None

    def tests(self) -> list[Expression]:
        """Return truths that hold wherever the transform can reach."""
        return []


class Untransformed(Coordinates):
    """The vector holds the value itself, which a sampler may take outside the support."""

    keeps_support = False

    def __init__(self, name: str, leaf_for: LeafMaker, is_discrete: bool) -> None:
        super().__init__(name, leaf_for, REAL)
        self.is_discrete = is_discrete

    def unknown(self) -> Unknown:
        return Unknown(self.leaf.node, self.transform(), self.is_discrete)


def _is_number(x: Node) -> Node:
    return el.equal(x, x)


class Chosen(Coordinates):
    """The vector holds the value itself, under a transform that the user chose."""

    keeps_support = False

    def __init__(self, name: str, leaf_for: LeafMaker, scale: Scale) -> None:
        super().__init__(name, leaf_for, REAL)
        self.scale = scale

    def transform(self) -> transforms.Transform:
        return transforms.Mapped(self.leaf.node.shape, *self.scale)

    def tests(self) -> list[Expression]:
        return [apply(_is_number, self.scale.to_free(self.leaf)).all()]


def _placed(part: Node, low: Node, high: Node) -> Node:
    return Ends(low, high).place(part)


def _part_of(x: Node, low: Node, high: Node) -> Node:
    return Ends(low, high).part_of(x)


def _log_width(part: Node, low: Node, high: Node) -> Node:
    return broadcast(Ends(low, high).log_width(), part.shape)


class Part(Coordinates):
    """The ends are random, so the vector holds the value's place relative to them."""

    def __init__(self, name: str, leaf_for: LeafMaker, support: Support) -> None:
        super().__init__(f"{name}_interval__", leaf_for, support)
        self.ends = support.ends()
        self.value = apply(_placed, self.leaf, *self.ends)

    def transform(self) -> transforms.Transform:
        return Ends(*(end.node for end in self.ends)).transform_of_parts(self.leaf.node.shape)

    def stored(self, x: Expression) -> Expression:
        return apply(_part_of, x, *self.ends)

    def log_jacobian(self) -> Expression:
        return apply(_log_width, self.leaf, *self.ends)


def _leaf_like(like: Node, key: Hashable) -> Node:
    return variable(key, like.shape, FLOAT)


class Unconstrained(Coordinates):
    """The user's transform depends on other variables, so the vector holds its free value."""

    keeps_support = False

    def __init__(self, name: str, leaf_for: LeafMaker, scale: Scale) -> None:
        self.name = self.key = f"{name}_{scale.bijection.name}__"
        self.support = REAL
        self.scale = scale
        self.leaf = Expression(_leaf_like, (scale.to_free(leaf_for(name)), self.key))
        self.value = scale.from_free(self.leaf)

    def stored(self, x: Expression) -> Expression:
        return self.scale.to_free(x)

    def log_jacobian(self) -> Expression:
        return self.scale.log_jacobian(self.leaf)


def default_coordinates(name: str, leaf_for: LeafMaker, support: Support) -> Coordinates:
    has_fixed_ends = all(end.node.is_constant for end in support.ends())
    if has_fixed_ends:
        return Coordinates(name, leaf_for, support)
    return Part(name, leaf_for, support)


def chosen_coordinates(name: str, leaf_for: LeafMaker, scale: Scale) -> Coordinates:
    free = scale.to_free(np.zeros(leaf_for(name).node.shape))
    is_random = any(node.op is VARIABLE for node in in_order([free.node]))
    if is_random:
        return Unconstrained(name, leaf_for, scale)
    return Chosen(name, leaf_for, scale)
