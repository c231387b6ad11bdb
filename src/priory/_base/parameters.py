"""The names, shapes and bounds of the entries of a flat parameter vector."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from priory._base.types import Array, Floats
from priory._base.validation import as_numbers, first

_SUM_TOLERANCE = 1e-6  # for shares that were rounded to float32


@dataclass(frozen=True)
class Layout:
    """Named blocks that follow each other in a flat vector, each in C order."""

    shapes: Mapping[str, tuple[int, ...]]

    @cached_property
    def slices(self) -> dict[str, slice]:
        slices = {}
        start = 0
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

    def select(self, vectors: Array, name: str) -> Array:
        """Return a block or an entry of the last axis of `vectors`, in its own shape."""
        if name in self.shapes:
            return vectors[..., self.slices[name]].reshape(vectors.shape[:-1] + self.shapes[name])
        if name in self.names:
            return vectors[..., self.names.index(name)]
        raise KeyError(f"there is no parameter {name!r}; there are {list(self.shapes)}")


class SimplexRows(NamedTuple):
    """Rows of shares that follow each other in a flat vector, and each add up to 1.

    A row has one free coordinate less than its length. They are those of its centred logs in an
    orthonormal basis (Egozcue et al., 2003), which a Householder reflection gives.
    """

    start: int
    n_rows: int
    length: int

    @property
    def entries(self) -> slice:
        return slice(self.start, self.start + self.n_rows * self.length)

    def of(self, vectors: Floats) -> Floats:
        """Return a view of the last axis of `vectors`, as (..., n_rows, length)."""
        return vectors[..., self.entries].reshape(*vectors.shape[:-1], self.n_rows, self.length)

    def shares(self, free: Floats) -> Floats:
        root = math.sqrt(self.length)
        total = free.sum(axis=-1, keepdims=True)
        logs = np.concatenate([free - total / (root * (1 + root)), -total / root], axis=-1)
        weights = np.exp(logs - logs.max(axis=-1, keepdims=True))
        return weights / weights.sum(axis=-1, keepdims=True)

    def free(self, shares: Floats) -> Floats:
        logs = np.log(shares)
        logs -= logs.mean(axis=-1, keepdims=True)
        return logs[..., :-1] - logs[..., -1:] / (1 + math.sqrt(self.length))


class MappedBlock(NamedTuple):
    """Entries of a flat vector with a map of their own. Both functions act on the last axis."""

    start: int
    size: int
    free_size: int
    to_user_scale: Callable[[Floats], Floats]
    to_free_scale: Callable[[Floats], Floats]

    @property
    def entries(self) -> slice:
        return slice(self.start, self.start + self.size)

    @property
    def free_entries(self) -> slice:
        return slice(self.start, self.start + self.free_size)


@dataclass(frozen=True, eq=False)
class Bounds:
    """A lower and an upper bound for each entry, and the map to an unconstrained scale.

    That scale lacks the last entry of each row of the `simplices`, whose lower bounds are 0,
    and may lack the last entries of a `mapped` block, whose bounds are open.
    """

    lower: Floats
    upper: Floats
    simplices: tuple[SimplexRows, ...] = ()
    mapped: tuple[MappedBlock, ...] = ()

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Dask may deliver an array at an odd address, which a compiled loop would refuse."""
        vars(self).update(state, lower=state["lower"].copy(), upper=state["upper"].copy())

    @classmethod
    def joined(cls, parts: Sequence["Bounds"]) -> "Bounds":
        """Return the bounds of vectors that follow each other."""
        simplices = []
        mapped = []
        start = 0
        for part in parts:
            simplices += [rows._replace(start=start + rows.start) for rows in part.simplices]
            mapped += [block._replace(start=start + block.start) for block in part.mapped]
            start += len(part.lower)
        lower = np.concatenate([part.lower for part in parts])
        upper = np.concatenate([part.upper for part in parts])
        return cls(lower, upper, tuple(simplices), tuple(mapped))

    @classmethod
    def from_pairs(cls, pairs: Iterable[ArrayLike | None] | None, ndim: int) -> "Bounds":
        """Read a (low, high) pair for each entry, where None is open."""
        limits = np.tile([-np.inf, np.inf], (ndim, 1))
        if pairs is not None:
            listed: list[Any] = list(pairs)
            if ndim == 1 and len(listed) == 2 and all(np.ndim(end) == 0 for end in listed):
                listed = [listed]
            if len(listed) != ndim or any(p is not None and np.shape(p) != (2,) for p in listed):
                raise ValueError(f"bounds must be {ndim} (low, high) pairs, got {listed!r}")
            for index, pair in enumerate(listed):
                if pair is None:
                    continue
                for side, end in enumerate(pair):
                    if end is not None:
                        limits[index, side] = as_numbers(f"bounds[{index}]", end)
                if not limits[index, 0] < limits[index, 1]:
                    raise ValueError(f"bounds[{index}] is {pair!r}; low must be below high")
        return cls(limits[:, 0].copy(), limits[:, 1].copy())

    @cached_property
    def is_open(self) -> bool:
        return not self.mapped and bool(np.isinf(self.lower).all() and np.isinf(self.upper).all())

    @cached_property
    def is_free(self) -> Array:
        """Which entries have a coordinate on the unconstrained scale."""
        is_free = np.ones(len(self.lower), bool)
        for rows in self.simplices:
            rows.of(is_free)[:, -1] = False
        for block in self.mapped:
            is_free[block.free_entries.stop : block.entries.stop] = False
        return is_free

    def to_user_scale(self, free: Floats) -> Floats:
        """Map points, on the last axis, from the unconstrained scale."""
        if self.is_open:
            return free
        if not self.simplices and not self.mapped:
            return self._between(free)
        spread = np.zeros((*free.shape[:-1], len(self.lower)))
        spread[..., self.is_free] = free
        x = self._between(spread)
        for rows in self.simplices:
            rows.of(x)[...] = rows.shares(rows.of(spread)[..., :-1])
        for block in self.mapped:
            x[..., block.entries] = block.to_user_scale(spread[..., block.free_entries])
        return x

    def _between(self, free: Floats) -> Floats:
        """Map each entry by the identity, an exponential or a logistic, as its bounds require."""
        low, high = self.lower, self.upper
        with np.errstate(all="ignore"):
            odds = np.exp(-np.abs(free))
            gap = (high - low) * (odds / (1 + odds))
            return np.select(
                [np.isinf(low) & np.isinf(high), np.isinf(high), np.isinf(low), free < 0],
                [free, low + np.exp(free), high - np.exp(free), low + gap],
                high - gap,
            )

    def log_jacobian(self, free: Floats) -> Floats:
        """Return that of `to_user_scale` for each point, where there are intervals alone."""
        has_low, has_high = np.isfinite(self.lower), np.isfinite(self.upper)
        has_both = has_low & has_high
        sizes = np.abs(free[..., has_both])
        between = np.log((self.upper - self.lower)[has_both]) - sizes - 2 * np.log1p(np.exp(-sizes))
        return np.asarray(between.sum(axis=-1) + free[..., has_low != has_high].sum(axis=-1))

    def to_free_scale(self, x: Floats) -> Floats:
        """Map points, on the last axis, to the unconstrained scale."""
        with np.errstate(all="ignore"):
            above = np.where(np.isinf(self.lower), 0, np.log(x - self.lower))
            below = np.where(np.isinf(self.upper), 0, np.log(self.upper - x))
        sign = np.where(np.isinf(self.lower), 1, -1)
        free = np.where(np.isinf(self.lower) & np.isinf(self.upper), x, above + sign * below)
        for rows in self.simplices:
            with np.errstate(all="ignore"):
                rows.of(free)[..., :-1] = rows.free(rows.of(x))
        for block in self.mapped:
            free[..., block.free_entries] = block.to_free_scale(x[..., block.entries])
        return free[..., self.is_free] if self.simplices or self.mapped else free

    def check_inside(self, name: str, x: Floats, layout: Layout) -> None:
        """Refuse a point that is on or outside a bound."""
        outside = (x <= self.lower) | (x >= self.upper)
        if outside.any():
            (i,) = first(outside)
            raise ValueError(
                f"{name} has {layout.names[i]} = {x[i]:g}; it must be strictly inside "
                f"its bounds ({self.lower[i]:g}, {self.upper[i]:g})"
            )
        for rows in self.simplices:
            totals = rows.of(x).sum(axis=-1)
            if (is_off := np.abs(totals - 1) > _SUM_TOLERANCE).any():
                (row,) = first(is_off)
                raise ValueError(
                    f"{name} has shares from {layout.names[rows.start + row * rows.length]} on "
                    f"that add up to {totals[row]:g}; they must add up to 1"
                )
        for block in self.mapped:
            given = x[block.entries]
            reached = block.to_user_scale(block.to_free_scale(given))
            if not np.allclose(reached, given, _SUM_TOLERANCE, _SUM_TOLERANCE):
                raise ValueError(
                    f"{name} has values from {layout.names[block.start]} on that their transform "
                    "cannot reach: they may have to be in order, say, or to add up to 0"
                )
