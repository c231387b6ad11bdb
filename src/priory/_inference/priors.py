"""A prior made of frozen scipy.stats distributions, with a likelihood, as tempering needs them."""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from priory._base.parameters import Bounds, Layout
from priory._base.target import Target
from priory._base.types import Array, Floats
from priory._core.target import log_densities


@dataclass(frozen=True)
class Scale:
    """The map from positions. A whole number is the nearest to its coordinate."""

    bounds: Bounds
    is_whole: Array

    def points(self, positions: Floats) -> Floats:
        return np.where(self.is_whole, np.rint(positions), self.bounds.to_user_scale(positions))


def _log_likelihoods(target: Target, scale: Scale, positions: Floats) -> Floats:
    return log_densities(target._evaluator(), np.ascontiguousarray(scale.points(positions)))


def _checked(label: str, distribution: Any) -> Any:
    """Return a distribution of one number, or of an array of independent ones."""
    from scipy import stats

    family = getattr(distribution, "dist", distribution)
    if not isinstance(family, stats.rv_continuous | stats.rv_discrete):
        raise TypeError(
            f"{label} is {distribution!r}; it must be a frozen scipy.stats distribution of one "
            "number, such as scipy.stats.norm(0, 10)"
        )
    if family is distribution:
        if family.numargs:
            raise TypeError(f"{label} is not frozen; write {family.name}({family.shapes})")
        distribution = family()
    if np.isnan(distribution.support()).any():
        given = *distribution.args, *distribution.kwds.values()
        raise ValueError(f"{label}, {family.name}{given}, has a parameter that is out of range")
    return distribution


def _is_scipys_own(part: Any) -> bool:
    from scipy import stats

    return type(getattr(stats, part.dist.name, None)) is type(part.dist)


class Group(NamedTuple):
    """Entries of one family, with a vector for each of its parameters."""

    family: Any
    places: Array
    args: list[Array]
    options: dict[str, Array]


def _groups(parts: Sequence[Any], blocks: Layout) -> list[Group]:
    """A call of SciPy costs as much as a thousand points do, so like distributions share one."""
    alike: dict[Hashable, list[tuple[Any, Array]]] = {}
    for name, part in zip(blocks.shapes, parts, strict=True):
        kind = part.dist.name if _is_scipys_own(part) else id(part)
        places = blocks.select(np.arange(blocks.ndim), name)
        alike.setdefault((kind, len(part.args), *part.kwds), []).append((part, places))
    groups = []
    for members in alike.values():
        first = members[0][0]
        rows = [
            [x.ravel() for x in np.broadcast_arrays(places, *part.args, *part.kwds.values())]
            for part, places in members
        ]
        places, *values = map(np.concatenate, zip(*rows, strict=True))
        options = dict(zip(first.kwds, values[len(first.args) :], strict=True))
        groups.append(Group(first.dist, places, values[: len(first.args)], options))
    return groups


class FrozenPrior:
    """Independent distributions: a list, a dict by name, or just one.

    One whose parameters are arrays stands for a block of that shape.
    """

    def __init__(self, prior: object) -> None:
        if isinstance(prior, Mapping):
            labelled = {f"prior[{name!r}]": each for name, each in prior.items()}
        elif isinstance(prior, Sequence | np.ndarray) and not isinstance(prior, str):
            labelled = {f"prior[{index}]": each for index, each in enumerate(prior)}
        else:
            labelled = {"prior": prior}
        if not labelled:
            raise ValueError("prior is empty; it needs a distribution for each parameter")
        self.parts = [_checked(label, each) for label, each in labelled.items()]
        ends = [np.broadcast_arrays(*part.support()) for part in self.parts]
        self.blocks = Layout({str(k): low.shape for k, (low, _) in enumerate(ends)})
        self.names = None
        if isinstance(prior, Mapping):
            self.names = dict(zip(prior, self.blocks.shapes.values(), strict=True))
        sizes = [low.size for low, _ in ends]
        is_whole = np.repeat([hasattr(part.dist, "pmf") for part in self.parts], sizes)
        lower, upper = (np.concatenate([x[side].ravel() for x in ends]) for side in (0, 1))
        bounds = Bounds(np.where(is_whole, -np.inf, lower), np.where(is_whole, np.inf, upper))
        self.scale = Scale(bounds, is_whole)
        self.ndim = len(is_whole)
        self.groups = _groups(self.parts, self.blocks)

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        pairs = zip(self.parts, self.blocks.shapes.values(), strict=True)
        columns = [part.rvs((count, *shape), rng).reshape(count, -1) for part, shape in pairs]
        positions = self.scale.bounds.to_free_scale(np.hstack(columns).astype(float))
        # A whole number stands for all the positions that round to it.
        jitter = rng.uniform(-0.5, 0.5, positions.shape)
        return positions + np.where(self.scale.is_whole, jitter, 0.0)

    def log_density(self, positions: Floats) -> Floats:
        """With the Jacobian. A point that rounds to a bound is impossible."""
        points = self.scale.points(positions)
        bounds = self.scale.bounds
        values = bounds.log_jacobian(positions)
        for family, places, args, options in self.groups:
            log_density = family.logpmf if hasattr(family, "pmf") else family.logpdf
            values += log_density(points[:, places], *args, **options).sum(axis=1)
        is_inside = ((bounds.lower < points) & (points < bounds.upper)).all(axis=1)
        return np.where(is_inside, values, -math.inf)

    def description(self) -> list[Any] | None:
        """Return plain values from which it can be made again, if SciPy has each by its name."""
        if not all(map(_is_scipys_own, self.parts)):
            return None
        return [
            [
                part.dist.name,
                [np.asarray(value).tolist() for value in part.args],
                {key: np.asarray(value).tolist() for key, value in part.kwds.items()},
            ]
            for part in self.parts
        ]

    @classmethod
    def described(cls, description: Sequence[Any]) -> "FrozenPrior":
        from scipy import stats

        parts = []
        for name, args, options in description:
            family = getattr(stats, name, None)
            if not isinstance(family, stats.rv_continuous | stats.rv_discrete):
                raise ValueError(f"scipy.stats has no distribution {name!r}")
            parts.append(family(*args, **options))
        return cls(parts)


class PriorAndLikelihood:
    """A `TemperedModel` of `smc`. The likelihood is a target on the user's scale."""

    def __init__(self, prior: FrozenPrior, likelihood: Target) -> None:
        if likelihood.ndim != prior.ndim:
            raise ValueError(
                f"the prior has {prior.ndim} parameters and the log-likelihood {likelihood.ndim}"
            )
        self.prior = prior
        self.layout = likelihood._layout
        self.free_ndim = prior.ndim
        self.is_native = likelihood._is_native
        self.draw_prior = prior.draw
        self.log_prior = prior.log_density
        self.log_likelihood: Callable[[Floats], Floats] = partial(
            _log_likelihoods, likelihood, prior.scale
        )

    def to_user_scale(self, positions: Floats) -> tuple[Floats, Floats]:
        scale = self.prior.scale
        return scale.points(positions), scale.bounds.log_jacobian(positions)
