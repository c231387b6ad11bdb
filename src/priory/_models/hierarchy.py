"""Coordinates in which the variables of a hierarchy make no funnel.

Let x have a prior of location m and scale s, which depend on other unknowns, and let the rest of
the density be roughly exp(pull * x - precision * x**2 / 2). Then x is nearly normal, with

    sd = s / sqrt(1 + precision * s**2)        mean = m + sd**2 * (pull - precision * m)

and a sampler moves z = (x - mean) / sd. This is the non-centred form where s is small or the data
are weak, and the centred one where they are strong (Kleppe, 2019). Any precision and pull give the
same posterior; good ones, which warm-up learns, make it easy.
"""

import threading
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from priory._base.parameters import Layout
from priory._base.target import Evaluator
from priory._base.types import Floats
from priory._core.dispatch import kernel
from priory._distributions.transforms import Transform
from priory._graph.gradient import gradient, pull_back
from priory._graph.interpret import Interpreter
from priory._graph.lower.lowering import Program, lower
from priory._graph.node import Node, constant, placeholder, replace, variable
from priory._graph.ops import elementwise as el
from priory._graph.ops.movement import along, broadcast, concatenate, flatten, reshape, stack
from priory._graph.ops.reductions import total
from priory._graph.rewrite import for_kernel, simplify

_building = threading.Lock()


class Level(NamedTuple):
    """The prior of a block on its unconstrained scale, in terms of the blocks before it."""

    location: Node
    scale: Node  # or else, for vectors along the last axis, their covariance's Cholesky factor
    is_vector: bool = False
    log_density: Node | None = None  # if it is not normal


class Block(NamedTuple):
    leaf: Node  # the variable that stands for it, on the user's scale
    transform: Transform
    level: Level | None


class Priors(NamedTuple):
    """For each of some draws, and each entry of the hierarchy."""

    location: Floats
    scale: Floats
    score: Floats  # the derivative of the entry's log prior


# From a part of the vector, where those entries come in the hierarchy, and their location and
# scale, to the entries of the target's own unconstrained vector.
Placing = Callable[[Node, slice, Node, Node], Node]


class Hierarchy:
    """A target's blocks, each after those that its prior depends on.

    Attributes
    ----------
    groups : list of ndarray of int
        The places in the vector of each level's entries. A level of vectors has a group for each
        of their entries, whose prior is that given the entries before it.
    entries : ndarray of int
        The groups, end to end.
    """

    def __init__(self, blocks: Mapping[str, Block]) -> None:
        self.blocks = blocks
        self.layout = Layout({name: x.transform.free_shape for name, x in blocks.items()})
        self.groups = []
        for name, (_, _, level) in blocks.items():
            places = self.layout.select(np.arange(self.layout.ndim), name)
            if level is not None:
                width = places.shape[-1] if level.is_vector else 1
                self.groups += list(places.reshape(-1, width).T)
        self.entries = np.concatenate(self.groups)
        self._interpreter: Interpreter | None = None
        self._programs: tuple[Program, Program] | None = None

    def _place_all(self, vector: Node, place: Placing) -> tuple[Node, dict[Node, Node]]:
        """Return the target's vector, and the value of each block's leaf."""
        values: dict[Node, Node] = {}
        parts = []
        start = 0
        for name, (leaf, transform, level) in self.blocks.items():
            part = reshape(along(vector, 0, self.layout.slices[name]), transform.free_shape)
            if level is not None:
                location, scale = replace([level.location, level.scale], values)
                if level.is_vector:
                    part = _place_vectors(part, start, location, scale, place)
                else:
                    part = place(part, slice(start, start + part.size), location, scale)
                start += part.size
            values[leaf] = transform.forward(part)
            parts.append(flatten(part))
        return concatenate(parts), values

    def _graph_of_priors(self) -> list[Node]:
        found: list[list[Node]] = []

        def note(x: Node, where: slice, location: Node, scale: Node) -> Node:
            score = (location - x) / el.square(scale)
            found.append([flatten(broadcast(each, x.shape)) for each in (location, scale, score)])
            return x

        _, values = self._place_all(variable("x", (self.layout.ndim,)), note)
        index = 0
        for leaf, _, level in self.blocks.values():
            if level is not None:
                if level.log_density is not None:
                    (score,) = replace(gradient(total(level.log_density), [leaf]), values)
                    found[index][2] = flatten(score)
                index += leaf.shape[-1] if level.is_vector else 1
        return [concatenate(parts) for parts in zip(*found, strict=True)]

    def priors(self, positions: Floats) -> Priors:
        """Return the entries' priors at (draws, ndim) points of the unconstrained scale."""
        with _building:
            self._interpreter = self._interpreter or Interpreter(self._graph_of_priors())
        results = np.empty((3, len(positions), len(self.entries)))
        self._interpreter.fill(list(results), {"x": positions})
        return Priors(*results)

    def _build(self) -> tuple[Program, Program]:
        ndim = self.layout.ndim
        size = len(self.entries)
        z = placeholder((ndim,))
        precisions = placeholder((size,))
        pulls = placeholder((size,))
        log_jacobians = []

        def shift(part: Node, where: slice, location: Node, scale: Node) -> Node:
            precision, pull = (reshape(along(x, 0, where), part.shape) for x in (precisions, pulls))
            sd = scale / el.sqrt(1.0 + precision * el.square(scale))
            log_jacobians.append(total(el.log(sd)))
            return location + sd * (part + sd * (pull - precision * location))

        x, _ = self._place_all(z, shift)
        log_jacobian, x = simplify([sum(log_jacobians[1:], log_jacobians[0]), x])
        by_x = placeholder((ndim,))
        (by_z,) = pull_back([(x, by_x), (log_jacobian, constant(1.0))], [z])
        return (
            _program([z, precisions, pulls], [log_jacobian, x]),
            _program([z, precisions, pulls, by_x], [by_z, constant(0.0)]),
        )

    def evaluator(self, inner: Evaluator, centring: Floats) -> Evaluator:
        """Return `inner` in the coordinates for these precisions and pulls, of shape (2, size)."""
        with _building:
            self._programs = self._programs or self._build()
        changed = kernel("graph").ChangedVariables
        evaluator: Evaluator = changed(inner, *self._programs, centring.ravel())
        return evaluator


def _place_vectors(part: Node, start: int, location: Node, factor: Node, place: Placing) -> Node:
    """Place each entry of some normal vectors, given the entries before it."""
    location = broadcast(location, part.shape)
    count = part.size // part.shape[-1]
    entries: list[Node] = []
    standardised: list[Node] = []
    for index in range(part.shape[-1]):
        row = along(factor, -2, index)
        mean = along(location, -1, index)
        for earlier, noise in enumerate(standardised):
            mean += along(row, -1, earlier) * noise
        pivot = along(row, -1, index)
        where = slice(start + index * count, start + (index + 1) * count)
        entries.append(place(along(part, -1, index), where, mean, el.absolute(pivot)))
        standardised.append((entries[-1] - mean) / pivot)
    return stack(entries, -1)


def _program(inputs: Sequence[Node], outputs: Sequence[Node]) -> Program:
    """Return the program that takes these vectors, end to end."""
    whole = variable("inputs", (sum(x.size for x in inputs),))
    ends = np.cumsum([x.size for x in inputs]).tolist()
    pairs = zip(inputs, ends, strict=True)
    parts = {x: along(whole, 0, slice(end - x.size, end)) for x, end in pairs}
    return lower(whole, for_kernel(replace(outputs, parts)), may_share=False)
