"""Runs expressions forward, drawing each random variable whose draws are not given."""

from collections.abc import Hashable, Iterable, Mapping, Sequence

import numpy as np

from priory._base.alerts import PrioryWarning, warn
from priory._base.limits import check_memory
from priory._base.types import Array
from priory._distributions.base import Distribution
from priory._graph.node import FLOAT, INT, Node, Shape, variable
from priory._graph.numpy_rules import aggregates
from priory._graph.record import Record, replay, walk_records
from priory._graph.stages import in_stages
from priory.pymc._random import RandomVariable


def _shape_today(rv: RandomVariable, nodes: Mapping[Record, Node]) -> Shape:
    """After `set_data` the old observations may no longer fit, and then the parameters decide."""
    if rv.observed is None:
        return rv.run(nodes.__getitem__).shape
    shapes = rv.shapes(nodes.__getitem__)
    if (stated := rv.stated_shape(shapes, nodes.__getitem__)) is not None:
        return shapes.joint(stated)
    try:
        return shapes.joint(nodes[rv.observed].shape)
    except ValueError:
        return shapes.joint()


def _as_leaf(record: Record, nodes: Mapping[Record, Node]) -> Node | None:
    if not isinstance(record, RandomVariable):
        return None
    dtype = INT if record.is_discrete else FLOAT
    return variable(record.draw_key, _shape_today(record, nodes), dtype)


def _draw(rv: RandomVariable, rng: np.random.Generator, shape: Shape, values: list[Array]) -> Array:
    """Return draws of `shape`, from those of the parameters and then of their checks."""
    count = len(rv.distribution.parameters)
    if type(rv.distribution).random is Distribution.random:
        raise ValueError(f"{rv.label} is improper, so nothing can be drawn from it")
    try:
        if not all(holds.all() for holds in values[count:]):
            raise ValueError(
                "a scale or shape is not positive in some draws, or another parameter is out of "
                "its range"
            )
        return rv.distribution.draw(rng, shape[: len(shape) - rv.event_ndim], values[:count])
    except ValueError as error:
        raise ValueError(f"{rv.label} cannot be simulated: {error}") from None


def _still_fitting(
    known: Mapping[Hashable, Array], order: Iterable[Record], nodes: Mapping[Record, Node]
) -> dict[Hashable, Array]:
    """Drop the draws of each variable that new data have resized, and of those that use one."""
    outdated: set[Record] = set()
    dropped: list[Hashable] = []
    for record in order:
        if not outdated.isdisjoint(record.inputs):
            outdated.add(record)
        if isinstance(record, RandomVariable) and (name := record.draw_key) in known:
            if nodes[record].shape not in (record.first_shape, known[name].shape[1:]):
                outdated.add(record)
            if record in outdated:
                dropped.append(name)
    if dropped:
        warn(
            f"the trace's draws of {', '.join(map(repr, dropped))} no longer fit the model's "
            "shapes, so new ones are drawn from the prior, given the other variables; to use the "
            "trace's, keep the lengths that it was sampled with",
            PrioryWarning,
        )
    return {name: draws for name, draws in known.items() if name not in dropped}


def simulate(
    wanted: Sequence[Record], known: Mapping[Hashable, Array], count: int, rng: np.random.Generator
) -> list[Array]:
    """Return (count, *shape) for each expression.

    `known` has such an array for some variables, by name. The others are drawn.
    """
    every = walk_records(wanted)
    checks = [check for rv in every if isinstance(rv, RandomVariable) for check in rv.checks]
    nodes = replay(walk_records([*wanted, *checks]), _as_leaf)
    known = _still_fitting(known, every, nodes)
    needed = walk_records(wanted, stop=lambda record: record.name in known)
    variables = [record for record in needed if isinstance(record, RandomVariable)]
    drawn = [rv for rv in variables if rv.draw_key not in known]
    for rv in variables:
        key, shape = rv.draw_key, nodes[rv].shape
        if key not in known:
            check_memory(32 * count * nodes[rv].size, f"draws of {rv.label}", "use fewer")
        elif known[key].shape[1:] != shape:
            raise ValueError(f"{rv.label} is {shape} here, {known[key].shape[1:]} in the trace")

    stages = [
        [nodes[x] for x in rv.distribution.parameters]
        + [aggregates.all(nodes[x]) for x in rv.checks]
        for rv in drawn
    ]
    draws = dict(known)
    values = in_stages([*stages, [nodes[x] for x in wanted]], draws, count)
    for rv in drawn:
        draws[rv.draw_key] = _draw(rv, rng, (count, *nodes[rv].shape), next(values))
    # Copies, since two expressions may have one value.
    return [value.repeat(count // len(value), axis=0) for value in next(values)]
