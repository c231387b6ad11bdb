"""Ordered categories: the number of cutpoints that a noisy latent value passes.

McCullagh (1980), "Regression models for ordinal data".
"""

# Each distribution draws from parameters of its own.
# mypy: disable-error-code="override"

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from priory._base.types import Array
from priory._distributions.base import as_real, restricted
from priory._distributions.discrete import Discrete, chosen
from priory._distributions.logs import (
    log_normal_mass,
)
from priory._distributions.supports import (
    Integers,
    Support,
)
from priory._graph.array import Expression, apply
from priory._graph.functions import (
    expm1,
    log,
    log_ndtr,
    softplus,
)
from priory._graph.node import INT, Node, Shape, constant
from priory._graph.numpy_rules import shapes
from priory._graph.special import sort


def _edges(cutpoints: Node) -> Node:
    """Return the cutpoints between two infinite ones."""
    far = constant(np.full((*cutpoints.shape[:-1], 1), np.inf))
    return shapes.concatenate([-far, cutpoints, far], -1)


def _n_cutpoints(cutpoints: Node) -> Node:
    return shapes.length(cutpoints, -1)


@dataclass(eq=False)
class Ordinal(Discrete):
    """The latent value is `eta` plus `sigma` times a symmetric noise, which a subclass gives."""

    eta: Expression
    cutpoints: Expression
    sigma: Expression

    core_ndims = (0, 1, 0)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.cutpoints.ndim:
            raise ValueError("cutpoints needs a last axis, with K - 1 entries for K categories")

    def noise_log_cdf(self, z: Expression) -> Expression:
        raise NotImplementedError

    def noise_log_mass(self, low: Expression, high: Expression, width: Expression) -> Expression:
        """Return the log of the chance between two ends, which are `width` apart."""
        raise NotImplementedError

    def noise(self, rng: Generator, size: Shape) -> Array:
        raise NotImplementedError

    @property
    def support(self) -> Support:
        return Integers(0, apply(_n_cutpoints, self.cutpoints))

    def _are_ordered(self) -> Expression:
        return (self.cutpoints[..., :-1] <= self.cutpoints[..., 1:]).all(axis=-1)

    def checks(self) -> list[Expression]:
        """Draws from a prior ignore the transform `ordered`, so random cutpoints may cross.

        The density is then zero, but a draw can still count the cutpoints that it passes.
        """
        if self.cutpoints.node.is_constant:
            return [self._are_ordered(), self.sigma > 0]
        return [self.sigma > 0]

    def _log_between(
        self, low: Expression, high: Expression, eta: Expression, sigma: Expression
    ) -> Expression:
        gaps = low - eta, high - eta, high - low
        return self.noise_log_mass(*(gap * (1 / sigma) for gap in gaps))

    def log_probabilities(self) -> Expression:
        """Return the log of each category's chance, along a new last axis, as `random` draws."""
        edges = apply(_edges, sort(self.cutpoints))
        eta = self.eta
        sigma = self.sigma
        return self._log_between(edges[..., :-1], edges[..., 1:], eta[..., None], sigma[..., None])

    def log_density(self, x: Expression) -> Expression:
        """Only the two cutpoints around each value enter, however many categories there are."""
        edges = apply(_edges, self.cutpoints)
        low, high = (apply(chosen, part, x) for part in (edges[..., :-1], edges[..., 1:]))
        return restricted(self._log_between(low, high, self.eta, self.sigma), [self._are_ordered()])

    def _log_tail(self, x: Expression, sign: int) -> Expression:
        noise_to_pass = (apply(chosen, self.cutpoints, x) - self.eta) / self.sigma
        return restricted(self.noise_log_cdf(sign * noise_to_pass), [self._are_ordered()])

    def inner_log_cdf(self, x: Expression) -> Expression:
        return self._log_tail(x, 1)

    def inner_log_survival(self, x: Expression) -> Expression:
        return self._log_tail(x, -1)

    def inner_quantile(self, share: Expression) -> Expression:
        steps = self.noise_log_cdf((self.cutpoints - self.eta[..., None]) / self.sigma[..., None])
        return as_real((steps < log(share)[..., None]).sum(axis=-1))

    def support_point(self) -> Expression:
        return self.log_probabilities().argmax(axis=-1)

    def random(
        self, rng: Generator, size: Shape, eta: Array, cutpoints: Array, sigma: Array
    ) -> Array:
        latent = eta + sigma * self.noise(rng, size)
        passed = np.zeros(size, INT)
        for cutpoint in np.moveaxis(cutpoints, -1, 0):
            passed += latent > cutpoint
        return passed


class OrderedLogistic(Ordinal):
    def noise_log_cdf(self, z: Expression) -> Expression:
        return -softplus(-z)

    def noise_log_mass(self, low: Expression, high: Expression, width: Expression) -> Expression:
        return log(-expm1(-width)) - softplus(low) - softplus(-high)

    def noise(self, rng: Generator, size: Shape) -> Array:
        return rng.logistic(size=size)


class OrderedProbit(Ordinal):
    def noise_log_cdf(self, z: Expression) -> Expression:
        return log_ndtr(z)

    def noise_log_mass(self, low: Expression, high: Expression, width: Expression) -> Expression:
        return log_normal_mass(low, high)

    def noise(self, rng: Generator, size: Shape) -> Array:
        return rng.standard_normal(size)
