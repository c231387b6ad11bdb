"""A log density that is written as a graph, as a target."""

import math
import threading
from collections.abc import Mapping, Sequence
from functools import reduce
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from priory._base.parameters import Bounds, Layout
from priory._base.target import Evaluator, Target
from priory._base.types import Array, Floats
from priory._distributions.transforms import Transform
from priory._graph.interpret import interpret, interpret_draws
from priory._graph.node import Node, constant, replace, variable
from priory._graph.ops import elementwise as el
from priory._graph.ops.movement import along, concatenate, flatten, reshape, stack
from priory._graph.ops.reductions import total
from priory._graph.program import Density
from priory._models.hierarchy import Block, Hierarchy, Level

if TYPE_CHECKING:
    from priory._models.conditionals import Conditionals

# Beyond this, exp(u) overflows or loses its digits, and a value can no longer leave its bound.
_LARGEST_FREE = 700.0
_JITTER = 1  # of a random start about the model's initial point, on the unconstrained scale
_VECTOR = "x"
_building = threading.Lock()


class Unknown(NamedTuple):
    """A block of the target's vector."""

    leaf: Node  # the variable that stands for it in the factors
    transform: Transform
    is_discrete: bool = False


class Factor(NamedTuple):
    """Terms of the log density."""

    log_prob: Node
    inside: Node  # the same, without the tests that a transform makes needless


def _sum(terms: Sequence[Node]) -> Node:
    return reduce(el.add, terms) if terms else constant(0.0)


def _within(free: Node, limits: Floats) -> Node:
    return el.where(el.less_equal(el.absolute(free), limits), 0.0, -math.inf)


def _blocks(vector: Node, layout: Layout) -> list[Node]:
    return [
        reshape(along(vector, 0, place), shape) if shape else along(vector, 0, place.start)
        for shape, place in zip(layout.shapes.values(), layout.slices.values(), strict=True)
    ]


class GraphTarget(Target):
    """A sum of named factors. Each of its programs is built when it is first needed."""

    _by_block: "Conditionals | None" = None
    _by_level: Hierarchy | None = None

    def __init__(
        self,
        unknowns: Mapping[str, Unknown],
        factors: Mapping[str, Factor],
        start: Floats,
        levels: Mapping[str, Level | None] | None = None,
    ) -> None:
        self._unknowns = dict(unknowns)
        self._factor_names = list(factors)
        self._layout = Layout({name: x.transform.shape for name, x in unknowns.items()})
        self._free_blocks = Layout({name: x.transform.free_shape for name, x in unknowns.items()})
        self._bounds = Bounds.joined([x.transform.bounds for x in unknowns.values()])
        self._centre = self._bounds.to_free_scale(start)
        # Three graphs, and not one for each factor, since each pickles all that it depends on.
        totals = [total(factor.log_prob) for factor in factors.values()]
        self._value = _sum(totals)
        self._totals = stack(totals)
        self._inside = _sum([total(factor.inside) for factor in factors.values()])
        self._programs: dict[str, Density] = {}
        if levels and any(levels.values()):
            blocks = {k: Block(x.leaf, x.transform, levels[k]) for k, x in unknowns.items()}
            self._by_level = Hierarchy(blocks)

    def _hierarchy(self) -> Hierarchy | None:
        return self._by_level

    @property
    def _free_layout(self) -> Layout:
        return self._free_blocks

    @property
    def _discrete_names(self) -> tuple[str, ...]:
        return tuple(name for name, unknown in self._unknowns.items() if unknown.is_discrete)

    @property
    def _is_discrete(self) -> Array:
        """For each entry of the unconstrained scale."""
        unknowns = self._unknowns.values()
        sizes = [math.prod(unknown.transform.free_shape) for unknown in unknowns]
        return np.repeat([unknown.is_discrete for unknown in unknowns], sizes)

    def _conditionals(self) -> "Conditionals":
        """Return the densities of blocks given the rest, for a sampler that takes them in turn."""
        from priory._models.conditionals import Conditionals

        with _building:
            if self._by_block is None:
                self._by_block = Conditionals(*self._of_free_blocks())
        return self._by_block

    def __getstate__(self) -> dict[str, Any]:
        """A node pickles all that is below it, so tables of nodes are built again."""
        return super().__getstate__() | {"_by_block": None}

    def _of_free_blocks(self) -> tuple[Node, dict[str, Node]]:
        """Return the log density on the unconstrained scale, and its leaf for each block."""
        leaves = {}
        values = []
        terms = []
        for name, (_, transform, _) in self._unknowns.items():
            leaves[name] = free = variable((_VECTOR, name), transform.free_shape)
            values.append(transform.forward(free))
            if not transform.bounds.is_open:
                limits = np.where(transform.is_bounded, _LARGEST_FREE, math.inf)
                terms += [total(_within(free, limits)), total(transform.log_jacobian(free))]
        return _sum([*self._with_values([self._inside], values), *terms]), leaves

    def _evaluator(self) -> Evaluator:
        return self._evaluator_of("user")

    def _free_evaluator(self, jacobian: bool = True) -> Evaluator:
        if self._bounds.is_open:
            return self._evaluator_of("free")
        return self._evaluator_of("free" if jacobian else "free, with no Jacobian")

    def _evaluator_of(self, scale: str) -> Evaluator:
        with _building:
            if scale not in self._programs:
                if scale == "user":
                    self._programs[scale] = self._user_program()
                else:
                    self._programs[scale] = self._free_program(jacobian=scale == "free")
        evaluator: Evaluator = self._programs[scale].evaluator()
        return evaluator

    def _with_values(self, nodes: Sequence[Node], values: Sequence[Node]) -> list[Node]:
        leaves = (unknown.leaf for unknown in self._unknowns.values())
        return replace(nodes, dict(zip(leaves, values, strict=True)))

    def _of_vector(self, nodes: Sequence[Node]) -> list[Node]:
        """Return the nodes in terms of the vector on the user's scale."""
        return self._with_values(nodes, _blocks(variable(_VECTOR, (self.ndim,)), self._layout))

    def _user_program(self) -> Density:
        return Density(self._of_vector([self._value])[0], variable(_VECTOR, (self.ndim,)))

    def _free_program(self, jacobian: bool) -> Density:
        free = variable(_VECTOR, (self._free_ndim,))
        transforms = [unknown.transform for unknown in self._unknowns.values()]
        pairs = list(zip(transforms, _blocks(free, self._free_layout), strict=True))
        values = [transform.forward(block) for transform, block in pairs]
        (value,) = self._with_values([self._inside], values)
        if self._bounds.is_open:
            return Density(value, free)

        is_bounded = [np.broadcast_to(t.is_bounded, t.free_shape).ravel() for t in transforms]
        limits = np.where(np.concatenate(is_bounded), _LARGEST_FREE, math.inf)
        value += total(_within(free, limits))
        point = concatenate(list(map(flatten, values)))
        if not jacobian:
            return Density(value, free, point)
        terms = [total(t.log_jacobian(block)) for t, block in pairs if not t.bounds.is_open]
        return Density(_sum([value, *terms]), free, point, _sum(terms))

    def _values_at(self, nodes: Sequence[Node], points: Floats) -> list[Array]:
        """Return (count, *shape) for each node, from (count, ndim) points on the user's scale."""
        return interpret_draws(self._of_vector(nodes), {_VECTOR: points}, len(points))

    def _start(self, rng: np.random.Generator) -> Floats:
        jitter = rng.uniform(-_JITTER, _JITTER, self._free_ndim)
        return self._centre + np.where(self._is_discrete, 0, jitter)

    def _explain_zero(self, x: Floats) -> str:
        values = {u.leaf.params[0]: self._layout.select(x, k) for k, u in self._unknowns.items()}
        (totals,) = interpret([self._totals], values)
        is_zero = ~np.isfinite(totals)
        return f", because of {self._factor_names[is_zero.argmax()]!r}," if is_zero.any() else ""
