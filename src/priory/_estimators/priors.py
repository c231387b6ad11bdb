"""The prior of an estimator's network: groups of weights that share a learnt precision.

A column's weights are a group in the first layer, and another in the linear path. Its precision is
exponential, so that a weight is a Student t and may be far larger than the rest. The columns share
the rate, which is learnt too: a column is judged against the others, and all may vanish (Neal,
1996). Any other learnt group's precision has a gamma prior of shape 1/2, as a Cauchy weight's does.
"""

import math
from dataclasses import dataclass

import numpy as np

from priory._base.types import Array, Floats
from priory._estimators.families import Family, Role
from priory._estimators.recipe import Design, plenty
from priory._estimators.training import TrainingData
from priory._models.table_network import Architecture

_FIXED, _ALONE = -2, -1  # in place of a pool
_LARGEST_SQUARE = 4.0  # that one input adds to a sum's variance; more comes from wild cells
_NARROWEST = 1e-8  # of a variance over its first guess, so that float32 can hold the precision


@dataclass(frozen=True, eq=False)
class Prior:
    group: Array  # of each weight
    guess: Floats  # of each group's precision
    pool: Array  # for each group, the first of those that share its rate
    is_linear: Array  # whether a group is in the linear path

    @classmethod
    def of(
        cls, architecture: Architecture, design: Design, family: Family, data: TrainingData
    ) -> "Prior":
        stds: list[float] = []
        pools: list[int] = []

        def new_group(std: float, pool: int = _ALONE) -> int:
            stds.append(std)
            pools.append(pool)
            return len(stds) - 1

        variables, variable = np.unique(data.variables, return_inverse=True)
        size = math.sqrt(max(1, data.squares.clip(max=_LARGEST_SQUARE).sum()))
        n_dense, n_first = architecture.n_dense, architecture.n_first
        n_locations = family.count(Role.LOCATION)
        group = np.zeros(architecture.n_weights, np.intp)
        first, linear, *layers, constants, sparse = architecture.blocks(group)

        def by_column(units: Array, sparse_units: Array, spread: float) -> None:
            pool = len(stds)
            groups = np.array([new_group(spread / size, pool) for _ in variables], int)[variable]
            units[:, 1:], sparse_units[:] = groups[:n_dense], groups[n_dense:, None]

        spread = family.location_spread * (design.linear if layers else 1)
        by_column(linear[:n_locations], sparse[:, n_first : n_first + n_locations], spread)
        if len(linear) > n_locations:
            by_column(linear[n_locations:], sparse[:, n_first + n_locations :], design.shape)
        n_linear_groups = len(stds)
        biases = [*linear[:, :1]]
        if layers:
            by_column(first, sparse[:, :n_first], design.first)
            *inner, last = layers
            for layer in (first, *inner):
                layer[:, 0] = new_group(1)
            for layer in inner:
                layer[:, 1:] = new_group(1 / math.sqrt(layer.shape[1] - 1))
            root = math.sqrt(last.shape[1] - 1)
            std = design.last / root * (plenty(data) if design.needs_rows else 1)
            last[:n_locations, 1:] = new_group(std)
            if family.function.has_zero:
                last[1, 1:] = new_group(std)
            for unit in last[n_locations:]:
                unit[1:] = new_group(design.shape / root, _FIXED if design.is_strict else _ALONE)
            linear[:, 0] = new_group(0.01, _FIXED)  # the last layer has these biases
            biases = [*last[:, :1]]
        by_std: dict[float, int] = {}
        for bias, output in zip([*biases, *constants.T], family.outputs, strict=False):
            if output.std not in by_std:
                by_std[output.std] = new_group(output.std, _FIXED)
            bias[:] = by_std[output.std]
        is_linear = np.arange(len(stds)) < n_linear_groups
        return cls(group, np.array(stds) ** -2.0, np.array(pools, np.intp), is_linear)

    def sums(self, values: Floats | None = None) -> Floats:
        """Return the sum over each group's weights; by default, how many they are."""
        return np.bincount(self.group, values, len(self.guess)).astype(float)

    def _pooled(self, values: Floats) -> Floats:
        """Return, for each group, the sum over the groups that share its rate."""
        pool = np.where(self.pool < 0, np.arange(len(self.pool)), self.pool)
        return np.bincount(pool, values)[pool].astype(float)

    def gibbs(self, weights: Floats, precisions: Floats, rng: np.random.Generator) -> Floats:
        """Draw the pools' rates given the `precisions`, then new precisions given the weights."""
        is_pooled = self.pool >= 0
        noise = rng.standard_gamma(0.5 + self._pooled(np.ones(len(self.pool))))[self.pool.clip(0)]
        rates = noise / (0.5 * self.guess + self._pooled(precisions))
        shapes, rates = np.where(is_pooled, 1, 0.5), np.where(is_pooled, rates, 0.5 / self.guess)
        drawn = rng.standard_gamma(shapes + self.sums() / 2) / (rates + self.sums(weights**2) / 2)
        return np.where(self.pool == _FIXED, precisions, drawn.clip(max=self.guess / _NARROWEST))

    def most_evident(self, mode: Floats, decided: Floats) -> Floats:
        """Return MacKay's (1992) update of the precisions, drawn towards their pool's.

        `decided` is how many of each group's weights the data, and not the prior, have decided.
        Without the pull, a group that starts small is pruned for good.
        """
        squares = self.sums(mode**2)
        shared = (self._pooled(squares) + 1 / self.guess) / (self._pooled(decided) + 1)
        shared = np.where(self.pool >= 0, shared, 1 / self.guess)
        return np.where(self.pool == _FIXED, self.guess, (decided + 1) / (squares + shared))
