"""The prior of an estimator's network: groups of weights that share a learnt precision."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from priory._base.types import Array, Floats
from priory._estimators.problem import EstimatorNetwork


class Scales(NamedTuple):
    """The first guess at how far a unit's sum varies."""

    first: float
    last: float = 3.0
    noise: float = 0.05  # of the log of the noise's scale
    learn_noise: bool = True


@dataclass(frozen=True, eq=False)
class Prior:
    """Each group's precision has a gamma prior. The first groups are the table's columns.

    Those share a rate, which is learnt too, so a column is judged against the others.
    """

    group: Array  # of each weight
    guess: Floats  # each group's prior mean precision
    is_learnt: Array
    n_columns: int

    @classmethod
    def of(cls, network: EstimatorNetwork, source: Array, scales: Scales) -> "Prior":
        n_columns = int(source[-1]) + 1
        stds = [(scales.first if network.hidden else 1) / math.sqrt(n_columns)] * n_columns
        learnt = [True] * n_columns

        def new_group(std: float, is_learnt: bool = True) -> int:
            stds.append(std)
            learnt.append(is_learnt)
            return len(stds) - 1

        group = np.zeros(network.n_weights, np.intp)
        *hidden, last = layers = network.layers(group)
        layers[0][:, 1:] = source
        for layer in hidden:
            layer[:, 0] = new_group(1)
        for layer in layers[1:]:
            fan_in = layer.shape[1] - 1
            layer[:, 1:] = new_group((scales.last if layer is last else 1) / math.sqrt(fan_in))
        last[:, 0] = new_group(2, False)
        if network.likelihood == "student":
            last[1, 0] = new_group(4, False)
            last[1, 1:] = new_group(scales.noise / math.sqrt(last.shape[1] - 1), scales.learn_noise)
        return cls(group, np.array(stds) ** -2.0, np.array(learnt), n_columns)

    def counts(self) -> Array:
        return np.bincount(self.group, minlength=len(self.guess))

    def sums(self, values: Floats) -> Floats:
        return np.bincount(self.group, values, len(self.guess)).astype(float)

    def gibbs(self, weights: Floats, precisions: Floats, rng: np.random.Generator) -> Floats:
        """Draw the columns' rate given the `precisions`, and then new ones given the weights."""
        columns = slice(self.n_columns)
        shape = np.full(len(self.guess), 0.5)
        shape[columns] = 1
        rate = shape / self.guess
        rate[columns] = rng.gamma(0.5 + self.n_columns) / (
            0.5 * self.guess[0] + precisions[columns].sum()
        )
        drawn = rng.gamma(shape + self.counts() / 2) / (rate + self.sums(weights**2) / 2)
        return np.where(self.is_learnt, drawn, precisions)

    def most_evident(self, mode: Floats, decided: Floats) -> Floats:
        """Return MacKay's update of the precisions, drawn a little towards a shared value.

        Without that pull a group that starts small is pruned for good.
        """
        squares, variance = self.sums(mode**2), 1 / self.guess
        columns = slice(self.n_columns)
        variance[columns] = (squares[columns].sum() + variance[0]) / (decided[columns].sum() + 1)
        return np.where(self.is_learnt, (decided + 1) / (squares + variance), self.guess)
