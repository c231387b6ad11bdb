"""Flattens a graph into the list of instructions that _core/graph.pyx runs, as a target."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from priory._base.limits import check_memory
from priory._base.parameters import Bounds, Layout
from priory._base.target import Evaluator, Target
from priory._base.types import Array, Floats
from priory._core.dispatch import kernel
from priory._core.memory import aligned_copy
from priory._models.graph import Value, in_order
from priory._models.operations import TERMS

Term = tuple[Value, float]  # the sum of its entries, times the number, adds to the log density


def _padded(array: Array) -> Array:
    """Fill the last axis up to the widest vector, with copies of the last entry."""
    length = array.shape[-1]
    return np.take(array, np.arange(length + -length % 8), axis=-1, mode="clip")


@dataclass
class Program:
    ndim: int
    table: Array  # a row for each instruction; see `GraphEvaluator.link`
    weights: Floats
    constants: Floats
    indices: Array
    n_work: int
    owners: Array  # for each instruction, the factor that first needed it

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, constants=aligned_copy(state["constants"]))

    def first_factors(self, count: int) -> "Program":
        end = np.searchsorted(self.owners, count)
        table, weights = self.table[:end], self.weights[:end]
        return Program(
            self.ndim, table, weights, self.constants, self.indices, self.n_work, self.owners[:end]
        )


class _Assembler:
    def __init__(self, layout: Layout) -> None:
        self.layout, self.codes = layout, kernel("graph").Operation
        self.rows: list[list[int]] = []
        self.weights: list[float] = []
        self.constants, self.n_constants = [np.zeros(8)], 8  # the first serves unused operands
        self.indices, self.n_indices = [np.zeros(1, np.int64)], 1
        self.n_work = layout.ndim + -layout.ndim % 8
        self.places: dict[Value, tuple[int, int]] = {}

    def store(self, entries: Floats) -> tuple[int, int]:
        self.constants.append(_padded(entries).ravel())
        self.n_constants += self.constants[-1].size
        return ~(self.n_constants - self.constants[-1].size), entries.size

    def emit(
        self, name: str, out: tuple[int, int], *operands: Any, index: Any = None, weight: float = 0
    ) -> None:
        addresses = [n for place in (*operands, *[(~0, 1)] * (3 - len(operands))) for n in place]
        self.rows.append([self.codes[name.upper()], *out, *addresses, 0])
        self.weights.append(weight)
        if index is not None:
            self.rows[-1][-1] = self.n_indices
            self.indices.append(_padded(index))
            self.n_indices += len(self.indices[-1])

    def compute(self, value: Value) -> tuple[int, int]:
        if value.is_constant:
            return self.store(value.detail)
        inputs, out = [self.places[below] for below in value.inputs], (self.n_work, value.size)
        self.n_work += value.size + -value.size % 8
        if value.operation == "unknown":
            index = np.arange(value.size) + self.layout.slices[value.detail].start
            self.emit("gather", out, (0, self.layout.ndim), index=index)
        elif value.operation == "gather":
            self.emit("gather", out, *inputs, index=value.detail)
        elif value.operation == "matvec":
            self.emit("matvec", out, *inputs, self.store(_padded(value.detail.T)))
        elif value.operation == "scatter":
            self.emit("clear", out)
            for part, index in zip(inputs, value.detail, strict=True):
                self.emit("scatter", out, part, index=index)
            self.emit("pad", out)
        else:
            self.emit(value.operation, out, *inputs)
        return out

    def add(self, value: Value, weight: float) -> None:
        is_fused = value.operation in TERMS
        operands = value.inputs if is_fused else (value,)
        for node in in_order(operands, lambda node: () if node in self.places else node.inputs):
            if node not in self.places:
                self.places[node] = self.compute(node)
        places = [self.places[operand] for operand in operands]
        self.emit(value.operation if is_fused else "term", (0, value.size), *places, weight=weight)


def assemble(layout: Layout, factors: Sequence[Sequence[Term]]) -> Program:
    assembler = _Assembler(layout)
    owners: list[int] = []
    for owner, terms in enumerate(factors):
        fixed = sum(weight * value.detail.sum() for value, weight in terms if value.is_constant)
        for value, weight in terms:
            if not value.is_constant:
                assembler.add(value, weight)
        assembler.emit("term", (0, 1), assembler.store(np.full(1, fixed, float)), weight=1)
        owners += [owner] * (len(assembler.rows) - len(owners))
    check_memory(40 * assembler.n_work, "the model's workspace", "use a smaller model")
    return Program(
        layout.ndim,
        np.array(assembler.rows, np.int64),
        np.array(assembler.weights, float),
        aligned_copy(np.concatenate(assembler.constants)),
        np.concatenate(assembler.indices).astype(np.int64),
        assembler.n_work,
        np.array(owners),
    )


class GraphTarget(Target):
    """A sum of named factors, each a sum of terms."""

    def __init__(
        self, layout: Layout, bounds: Bounds, factors: Mapping[str, Sequence[Term]], start: Floats
    ) -> None:
        self._layout, self._bounds, self._centre = layout, bounds, bounds.to_free_scale(start)
        self._factors, self._program = list(factors), assemble(layout, list(factors.values()))

    def _evaluator(self) -> Evaluator:
        evaluator: Evaluator = kernel("graph").GraphEvaluator(self._program)
        return evaluator

    def _start(self, rng: np.random.Generator) -> Floats:
        return self._centre + rng.uniform(-1, 1, self.ndim)

    def _explain_zero(self, x: Floats) -> str:
        low, high = 0, len(self._factors)  # the first `low` factors are finite, and `high` are not
        while high - low > 1:
            middle = (low + high) // 2
            value = (
                kernel("graph").GraphEvaluator(self._program.first_factors(middle)).log_density(x)
            )
            low, high = (middle, high) if np.isfinite(value) else (low, middle)
        return f", because of {self._factors[low]!r},"
