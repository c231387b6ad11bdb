"""The names, shapes and bounds of the entries of a flat parameter vector."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from priory._base.types import Floats
from priory._base.validation import as_numbers, first


@dataclass(frozen=True)
class Layout:
    """Named blocks that follow each other in a flat vector, each in C order."""

    shapes: Mapping[str, tuple[int, ...]]

    @cached_property
    def slices(self) -> dict[str, slice]:
        slices, start = {}, 0
        for name, shape in self.shapes.items():
            slices[name] = slice(start, start + math.prod(shape))
            start = slices[name].stop
        return slices

    @cached_property
    def ndim(self) -> int:
        return sum(math.prod(shape) for shape in self.shapes.values())

    @cached_property
    def names(self) -> tuple[str, ...]:
        """One for each entry, such as ``"sigma"`` or ``"beta[2]"``."""
        return tuple(
            f"{name}[{', '.join(map(str, index))}]" if shape else name
            for name, shape in self.shapes.items()
            for index in np.ndindex(shape)
        )

    def select(self, vectors: Floats, name: str) -> Floats:
        """Return a block or an entry of the last axis of `vectors`, in its own shape."""
        if name in self.shapes:
            return vectors[..., self.slices[name]].reshape(vectors.shape[:-1] + self.shapes[name])
        if name in self.names:
            return vectors[..., self.names.index(name)]
        raise KeyError(f"there is no parameter {name!r}; there are {list(self.shapes)}")


@dataclass(frozen=True, eq=False)
class Bounds:
    """A lower and an upper bound for each entry, and the map to an unconstrained scale."""

    lower: Floats
    upper: Floats

    @classmethod
    def from_pairs(cls, pairs: Any, ndim: int) -> "Bounds":
        """Read a (low, high) pair for each entry, where None is open."""
        limits = np.tile([-np.inf, np.inf], (ndim, 1))
        if pairs is not None:
            pairs = list(pairs)
            if ndim == 1 and len(pairs) == 2 and all(np.ndim(end) == 0 for end in pairs):
                pairs = [pairs]
            if len(pairs) != ndim or any(p is not None and np.shape(p) != (2,) for p in pairs):
                raise ValueError(f"bounds must be {ndim} (low, high) pairs, got {pairs!r}")
            for index, pair in enumerate(pairs):
                for side, end in enumerate(() if pair is None else pair):
                    if end is not None:
                        limits[index, side] = as_numbers(f"bounds[{index}]", end)
                if not limits[index, 0] < limits[index, 1]:
                    raise ValueError(f"bounds[{index}] is {pair!r}; low must be below high")
        return cls(limits[:, 0].copy(), limits[:, 1].copy())

    @cached_property
    def is_open(self) -> bool:
        return bool(np.isinf(self.lower).all() and np.isinf(self.upper).all())

    def to_user_scale(self, free: Floats) -> Floats:
        """Map points, on the last axis, from the unconstrained scale."""
        if self.is_open:
            return free
        low, high = self.lower, self.upper
        with np.errstate(all="ignore"):
            odds = np.exp(-np.abs(free))
            gap = (high - low) * (odds / (1 + odds))
            return np.select(
                [np.isinf(low) & np.isinf(high), np.isinf(high), np.isinf(low), free < 0],
                [free, low + np.exp(free), high - np.exp(free), low + gap],
                high - gap,
            )

    def to_free_scale(self, x: Floats) -> Floats:
        """Map points, on the last axis, to the unconstrained scale."""
        with np.errstate(all="ignore"):
            above = np.where(np.isinf(self.lower), 0, np.log(x - self.lower))
            below = np.where(np.isinf(self.upper), 0, np.log(self.upper - x))
        sign = np.where(np.isinf(self.lower), 1, -1)
        return np.where(np.isinf(self.lower) & np.isinf(self.upper), x, above + sign * below)

    def check_inside(self, name: str, x: Floats, layout: Layout) -> None:
        """Refuse a point that is on or outside a bound."""
        outside = (x <= self.lower) | (x >= self.upper)
        if outside.any():
            (i,) = first(outside)
            raise ValueError(
                f"{name} has {layout.names[i]} = {x[i]:g}; it must be strictly inside "
                f"its bounds ({self.lower[i]:g}, {self.upper[i]:g})"
            )
