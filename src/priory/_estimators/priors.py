"""The prior of an estimator's network: groups of weights that share a learnt precision.

A column's weights are a group in the first layer, and another in the linear path: this is automatic
relevance determination (Neal, 1996). Its precision is exponential, so that a weight is a Student t
and may be far larger than the rest. The columns form a *pool* that shares the rate, which is learnt
too: a column is judged against the others, and all may vanish. Any other learnt group's precision
has a gamma prior of shape 1/2, as a Cauchy weight's does.
"""

import math
from dataclasses import dataclass

import numpy as np

from priory._base.types import Array, Floats
from priory._estimators.families import Family, Role
from priory._estimators.recipe import Design, row_sufficiency
from priory._estimators.training import TrainingData
from priory._models.table_network import Architecture

# In place of a pool:
_ALONE = -1  # the group's precision is learnt, under a fixed rate
_FIXED = -2  # it is not learnt

# Shapes of the gamma priors. Their rates are such that the means agree with the first guess.
_POOLED_SHAPE = 1.0  # of a precision in a pool
_VAGUE_SHAPE = 0.5  # of a pool's rate, and of a precision that is alone

_HIDDEN_BIAS_STD = 1.0  # the first guess
_UNUSED_BIAS_STD = 0.01  # holds the linear path's biases near 0 when the last layer has its own
_LARGEST_SQUARE = 4.0  # that one input adds to a sum's variance; more comes from outliers
_NARROWEST = 1e-8  # of a variance over its first guess, so that float32 can hold the precision


class _Groups:
    """Numbers the groups of a prior as they are made."""

    def __init__(self, data: TrainingData) -> None:
        self.stds: list[float] = []
        self.pools: list[int] = []
        self.n_dense = data.inputs.dense.shape[1]
        self.variables, self.variable_of_input = np.unique(data.variables, return_inverse=True)
        self.input_norm = math.sqrt(max(1, data.squares.clip(max=_LARGEST_SQUARE).sum()))

    def new(self, std: float, pool: int = _ALONE) -> int:
        self.stds.append(std)
        self.pools.append(pool)
        return len(self.stds) - 1

    def new_pool(self, dense_block: Array, sparse_block: Array, sum_std: float) -> None:
        """Fill the blocks with a group for each variable, so that a unit's sum varies so far."""
        pool = len(self.stds)
        groups = np.array([self.new(sum_std / self.input_norm, pool) for _ in self.variables], int)
        group_of_input = groups[self.variable_of_input]
        dense_block[:, 1:] = group_of_input[: self.n_dense]
        sparse_block[:] = group_of_input[self.n_dense :, None]


@dataclass(frozen=True, eq=False)
class Prior:
    group: Array  # of each weight
    guess: Floats  # of each group's precision
    pool: Array  # for each group, the first of those that share its rate

    @classmethod
    def of(
        cls, architecture: Architecture, design: Design, family: Family, data: TrainingData
    ) -> "Prior":
        groups = _Groups(data)
        n_locations = family.count(Role.LOCATION)
        # Each block is a view of `group`. A layer has a row for each unit, with its bias first.
        group = np.zeros(architecture.n_weights, np.intp)
        first, linear, *layers, constants, sparse = architecture.blocks(group)
        sparse_first, sparse_linear = np.split(sparse, [architecture.n_first], axis=1)

        linear_std = family.location_spread
        if layers:
            linear_std *= design.linear_std
        groups.new_pool(linear[:n_locations], sparse_linear[:, :n_locations], linear_std)
        if len(linear) > n_locations:
            groups.new_pool(linear[n_locations:], sparse_linear[:, n_locations:], design.shape_std)
        output_layer = linear

        if layers:
            *inner, output_layer = layers
            groups.new_pool(first, sparse_first, design.first_std)
            for layer in (first, *inner):
                layer[:, 0] = groups.new(_HIDDEN_BIAS_STD)
            for layer in inner:
                layer[:, 1:] = groups.new(1 / math.sqrt(layer.shape[1] - 1))
            root_fan_in = math.sqrt(output_layer.shape[1] - 1)
            location_std = design.last_std / root_fan_in
            if design.needs_rows:
                location_std *= row_sufficiency(data)
            output_layer[:n_locations, 1:] = groups.new(location_std)
            if family.function.has_zero:  # the logit of a zero gets a group of its own
                output_layer[1, 1:] = groups.new(location_std)
            shape_pool = _FIXED if design.is_strict else _ALONE
            for unit in output_layer[n_locations:]:
                unit[1:] = groups.new(design.shape_std / root_fan_in, shape_pool)
            linear[:, 0] = groups.new(_UNUSED_BIAS_STD, _FIXED)

        biases = [*output_layer[:, :1], *constants.T]
        by_std: dict[float, int] = {}
        for bias, output in zip(biases, family.outputs, strict=False):  # the tails have no weight
            if output.std not in by_std:
                by_std[output.std] = groups.new(output.std, _FIXED)
            bias[:] = by_std[output.std]
        return cls(group, np.array(groups.stds) ** -2.0, np.array(groups.pools, np.intp))

    def sums(self, values: Floats | None = None) -> Floats:
        """Return the sum over each group's weights; by default, how many they are."""
        return np.bincount(self.group, values, len(self.guess)).astype(float)

    def _pooled(self, values: Floats) -> Floats:
        """Return, for each group, the sum over the groups that share its rate."""
        pool = np.where(self.pool < 0, np.arange(len(self.pool)), self.pool)
        return np.bincount(pool, values)[pool].astype(float)

    def gibbs(self, weights: Floats, precisions: Floats, rng: np.random.Generator) -> Floats:
        """Draw the pools' rates given the `precisions`, then new precisions given the weights.

        Both conditional distributions are gammas (Neal, 1996).
        """
        is_pooled = self.pool >= 0
        pool_sizes = self._pooled(np.ones(len(self.pool)))
        gammas = rng.standard_gamma(_VAGUE_SHAPE + _POOLED_SHAPE * pool_sizes)
        gammas = gammas[self.pool.clip(0)]  # a pool shares the draw of its first group
        pool_rates = gammas / (_VAGUE_SHAPE * self.guess + self._pooled(precisions))

        shapes = np.where(is_pooled, _POOLED_SHAPE, _VAGUE_SHAPE) + self.sums() / 2
        rates = np.where(is_pooled, pool_rates, _VAGUE_SHAPE / self.guess)
        drawn = rng.standard_gamma(shapes) / (rates + self.sums(weights**2) / 2)
        return np.where(self.pool == _FIXED, precisions, drawn.clip(max=self.guess / _NARROWEST))

    def evidence_update(self, mode: Floats, n_determined: Floats) -> Floats:
        """Return MacKay's (1992) update of the precisions, shrunk towards their pool's.

        `n_determined` is his gamma: the number of well-determined weights in each group. A group
        gets one more weight, of its pool's variance; without it, one that starts small is pruned
        for good. A pool gets one more likewise, of the first guess's variance.
        """
        squares = self.sums(mode**2)
        pool_variance = (self._pooled(squares) + 1 / self.guess) / (self._pooled(n_determined) + 1)
        extra_square = np.where(self.pool >= 0, pool_variance, 1 / self.guess)
        updated = (n_determined + 1) / (squares + extra_square)
        return np.where(self.pool == _FIXED, self.guess, updated)
