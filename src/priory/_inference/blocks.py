"""How a compound sampler updates each block of a target's unconstrained vector."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from priory._base.types import Array, Floats
from priory._base.validation import as_choice, as_count

METHODS = ("nuts", "summed", "discrete", "metropolis", "slice", "fixed")
# Trying every value of a site costs an evaluation for each. Up to this many are tried in each
# sweep. More are tried now and then, at a small mean cost, to let a chain jump between modes.
_VALUES_A_SWEEP = 16
_MEAN_COST = 6  # evaluations in a sweep
_MOST_VALUES = 2**14  # of one site, beyond which there is no Gibbs update
_LARGEST_TABLE = 2**22  # likewise, of all of a block's sites
MOST_SUMMED_VALUES = 8  # each is a further pass over the block's terms in every gradient
# A few Metropolis steps cost about as much as a trajectory, and move about as far.
_REPEATS = 4
_FEW_COLOURS = 8  # each costs an evaluation, so a block with more takes one step in a sweep
_MOST_EVENT_REPEATS = 256  # of a site with several entries, which gets steps for each of them


def compact(values: ArrayLike) -> tuple[float, ...]:
    """Return a number for each entry, or one if they are all the same."""
    flat = np.ravel(values)
    return tuple((flat[:1] if (flat == flat[:1]).all() else flat).tolist())


@dataclass(frozen=True)
class Block:
    """A block, and its update. Each tuple of numbers has one for each entry, or one for all.

    The `method` is one of these.

    - "nuts": it joins the trajectory.
    - "summed": it is summed out of the trajectory's density, and then drawn by Gibbs.
    - "discrete": Gibbs where its support is small, and otherwise integer Metropolis steps.
    - "metropolis", "slice": those updates of each continuous entry.
    - "fixed": it has only one possible value, and stays there.
    """

    name: str
    size: int
    method: str
    low: tuple[float, ...] = (-math.inf,)
    high: tuple[float, ...] = (math.inf,)
    site_sizes: tuple[int, ...] = (1,)  # of the runs of entries that must move together
    widths: tuple[float, ...] = (1.0,)  # of the first steps
    tunes: bool = True  # if not, the widths stay, and a sweep is one step of each site
    stats: tuple[str | None, ...] = ()  # names for the update's report, or None to leave one out

    def __post_init__(self) -> None:
        for name, value in vars(self).items():  # a file holds lists
            if isinstance(value, list):
                object.__setattr__(self, name, tuple(value))
        as_count("a block's size", self.size, 0 if self.method == "fixed" else 1)
        as_choice("a block's method", self.method, METHODS)
        for name in ("low", "high", "widths"):
            if len(getattr(self, name)) not in (1, self.size):
                raise ValueError(
                    f"{self.name!r} has {self.size} entries, which its {name} must fit"
                )
        if min(self.site_sizes) < 1 or sum(self.sites) != self.size or len(self.stats) > 3:
            raise ValueError(f"the sites of {self.name!r} do not fit its {self.size} entries")

    def each(self, numbers: Sequence[float]) -> Floats:
        """Return one of the block's tuples with a number for each entry."""
        return np.full(self.size, numbers, float)

    @cached_property
    def sites(self) -> tuple[int, ...]:
        """The number of entries in each site."""
        sizes = self.site_sizes
        return sizes * (self.size // sizes[0]) if len(sizes) == 1 else sizes

    @cached_property
    def starts(self) -> Array:
        return np.cumsum([0, *self.sites], dtype=np.int64)

    @property
    def is_whole(self) -> bool:
        """Whether its values are integers."""
        return self.method in ("summed", "discrete")

    @cached_property
    def n_values(self) -> int:
        """How many values a Gibbs update tries, or 0 if there is to be none."""
        if not (self.is_whole and self.tunes and max(self.site_sizes) == 1):
            return 0
        count = (self.each(self.high) - self.each(self.low)).max() + 1
        return int(count) if count <= min(_MOST_VALUES, _LARGEST_TABLE / self.size) else 0

    @property
    def gibbs_every(self) -> int:
        """The sweeps from one Gibbs update to the next."""
        return 1 if self.n_values <= _VALUES_A_SWEEP else math.ceil(self.n_values / _MEAN_COST)

    def repeats(self, n_colours: int) -> int:
        """Return the Metropolis or slice steps of each site in a sweep."""
        if 0 < self.n_values <= _VALUES_A_SWEEP:
            return 0
        if not self.tunes or self.method == "slice":
            return 1
        each = _REPEATS if n_colours <= _FEW_COLOURS else 1
        return min(each * max(self.site_sizes), _MOST_EVENT_REPEATS)

    def settings(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}
