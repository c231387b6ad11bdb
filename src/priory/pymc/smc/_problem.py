"""A model as a prior and a likelihood."""

from collections.abc import Hashable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from priory._base.types import Array, Floats
from priory._base.validation import as_finite
from priory._core.target import log_densities
from priory._graph.node import constant
from priory._models.graph_target import Factor, GraphTarget
from priory.pymc._simulation import simulate

if TYPE_CHECKING:
    from priory.pymc._model import Model


def _rounded(target: GraphTarget, positions: Floats) -> Floats:
    """A discrete variable is the whole number nearest to its coordinate."""
    return np.ascontiguousarray(np.where(target._is_discrete, np.rint(positions), positions))


def _log_densities(target: GraphTarget, jacobian: bool, positions: Floats) -> Floats:
    return log_densities(target._free_evaluator(jacobian), _rounded(target, positions))


def _given_particles(model: "Model", start: Any) -> dict[Hashable, Array]:
    """Return (count, *shape) for each variable that `start` has, on the user's scale."""
    parts: dict[Hashable, list[Array]] = {}
    by_name = {name: rv for rv in model.free_RVs for name in (rv.value_name, rv.name)}
    starts = start if isinstance(start, Sequence) else [start or {}]
    for each in starts:
        if not isinstance(each, Mapping):
            raise TypeError(f"start must be a dict of arrays, or a list of them; got {each!r}")
        for name, values in each.items():
            if (rv := by_name.get(name)) is None:
                raise ValueError(f"start has {name!r}, which is no free variable")
            values = np.atleast_1d(as_finite(f"start[{name!r}]", values))
            if name != rv.name and rv.scale is not None:
                values = rv.scale.from_free(values).eval()
            parts.setdefault(rv.name, []).append(values)
    particles = {name: np.concatenate(arrays) for name, arrays in parts.items()}
    if len({len(values) for values in particles.values()}) > 1:
        raise ValueError("start must have as many particles for one variable as for another")
    return particles


class ModelProblem:
    """A `TemperedModel` of `smc`. Potentials belong to the likelihood, as in PyMC."""

    is_native = True

    def __init__(self, model: "Model", start: Any = None) -> None:
        self.model = model
        self.given = _given_particles(model, start)
        factors = model._factors_by_name()
        free = {str(rv.name) for rv in model.free_RVs}
        data = {name: factor for name, factor in factors.items() if name not in free}
        self.prior = model._target_of({name: factors[name] for name in factors if name in free})
        likelihood = model._target_of(data or {"no data": Factor(constant(0.0), constant(0.0))})
        # This builds its programs, which then travel with it to an executor.
        _log_densities(likelihood, False, np.empty((0, self.prior._free_ndim)))
        self.layout = self.prior._layout
        self.free_ndim = self.prior._free_ndim
        self.log_prior = partial(_log_densities, self.prior, True)
        self.log_likelihood = partial(_log_densities, likelihood, False)

    def draw_prior(self, count: int, rng: np.random.Generator) -> Floats:
        known = {}
        if self.given:
            rows = rng.integers(len(next(iter(self.given.values()))), size=count)
            known = {name: values[rows] for name, values in self.given.items()}
        stored = [rv.coordinates.stored(rv) for rv in self.model.free_RVs]
        points = np.hstack([x.reshape(count, -1) for x in simulate(stored, known, count, rng)])
        positions = self.prior._bounds.to_free_scale(points.astype(float))
        # A discrete entry is spread over the coordinates that round to it.
        noise = rng.uniform(-0.5, 0.5, positions.shape)
        return np.where(self.prior._is_discrete, positions + noise, positions)

    def to_user_scale(self, positions: Floats) -> tuple[Floats, Floats]:
        evaluator = self.prior._free_evaluator()
        pairs = map(evaluator.to_user_scale, _rounded(self.prior, positions))
        points, log_jacobians = map(np.array, zip(*pairs, strict=True))
        return points, log_jacobians
