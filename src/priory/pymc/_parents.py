"""Finds what an expression is computed from, as far back as the nearest names."""

from collections.abc import Iterable, Sequence
from typing import Any

from priory._graph.node import walk
from priory._graph.numpy_rules import shapes
from priory._graph.record import Record
from priory.pymc._registry import model_of

_READS_ONLY_A_SHAPE = (shapes.length, shapes.size)


def definition_of(record: Any) -> Sequence[Record]:
    """Return a random variable's parameters, or any other record's inputs."""
    if hasattr(type(record), "whole_distribution"):
        parameters: Sequence[Record] = record.distribution.parameters
        return parameters
    return () if any(record.function is rule for rule in _READS_ONLY_A_SHAPE) else record.inputs


def parents(roots: Iterable[Record]) -> list[Record]:
    """Return the named parts of a model whose values the roots are, or are computed from."""
    found = walk(roots, lambda record: () if model_of(record) else definition_of(record))
    return [record for record in found if model_of(record)]
