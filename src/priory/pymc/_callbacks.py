"""What a callback of `sample` is shown after each draw."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple

from priory._base.types import Array, Floats
from priory._inference.runner import Chain
from priory._models.graph_target import GraphTarget
from priory.pymc._model import Model
from priory.pymc._posterior import named_values, unconstrained


def _values(model: Model, target: GraphTarget, points: Floats) -> dict[str, Array]:
    free = unconstrained(model)
    found = target._values_at([x.node for x in free.values()], points) if free else []
    named = named_values([*model.free_RVs, *model.deterministics], target, points)
    return dict(zip(free, found, strict=True)) | named


class _Point(Mapping[str, Array]):
    """One draw's values by name, which are computed only if they are read."""

    def __init__(self, model: Model, target: GraphTarget, vector: Floats) -> None:
        self._source = model, target, vector[None]

    @cached_property
    def _all(self) -> dict[str, Array]:
        return {name: values[0, ...] for name, values in _values(*self._source).items()}

    def __getitem__(self, name: str) -> Array:
        return self._all[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._all)

    def __len__(self) -> int:
        return len(self._all)


class Draw(NamedTuple):
    """A chain's latest draw. `draw_idx` counts those of warm-up too."""

    chain: int
    is_last: bool
    draw_idx: int
    tuning: bool
    stats: list[dict[str, Any]]
    point: Mapping[str, Array]


class ChainSoFar:
    """One chain's draws until now, with those of warm-up."""

    def __init__(self, model: Model, number: int, chain: Chain, length: int) -> None:
        self.model = model
        self.chain = number
        self._record = chain
        self._length = length

    def __len__(self) -> int:
        return self._length

    @property
    def varnames(self) -> list[str]:
        return list(self.point(-1))

    def point(self, idx: int) -> Mapping[str, Array]:
        target: Any = self._record.target
        return _Point(self.model, target, self._record.draws[: self._length][idx])

    def get_values(self, varname: str, burn: int = 0, thin: int = 1) -> Array:
        target: Any = self._record.target
        points = self._record.draws[burn : self._length : thin]
        return _values(self.model, target, points)[getattr(varname, "name", varname)]

    def get_sampler_stats(self, stat_name: str, burn: int = 0, thin: int = 1) -> Array:
        return self._record.stats[stat_name][burn : self._length : thin]

    def __getitem__(self, key: str | int) -> Any:
        return self.point(key) if isinstance(key, int) else self.get_values(key)


def show_draw(
    callback: Callable[..., object], model: Model, number: int, chain: Chain, length: int
) -> None:
    """Call a user's function with the last of a chain's `length` draws."""
    trace = ChainSoFar(model, number, chain, length)
    index = length - 1
    tuning = index < chain.sampler.kept(chain.sampler.warmup)
    stats = {name: values[index] for name, values in chain.stats.items()} | {"tune": tuning}
    draw = Draw(number, length == len(chain.draws), index, tuning, [stats], trace.point(index))
    callback(trace=trace, draw=draw)
