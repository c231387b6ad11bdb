"""The number of successes in a given number of trials."""

# Each distribution draws from parameters of its own.
# mypy: disable-error-code="override"

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from priory._base.types import Array
from priory._distributions.base import TwoTailed, as_real
from priory._distributions.discrete.base import Discrete
from priory._distributions.logs import (
    Tails,
    log_beta_tails,
    log_chances,
    log_choose,
    log_one_minus_exp,
    log_rising_ratio,
)
from priory._distributions.supports import (
    Integers,
    Support,
)
from priory._graph.array import Expression, apply
from priory._graph.errors import UnsupportedError
from priory._graph.functions import (
    exp,
    floor,
    log1p,
    logsumexp,
    maximum,
    minimum,
    times,
    where,
)
from priory._graph.node import INT, Node, Shape, constant


def _is_count(n: Expression) -> list[Expression]:
    return [n >= 0, floor(n) == n]


def _is_number_of_trials(n: Expression) -> list[Expression]:
    """An unknown one may have a continuous prior, since the density is smooth in it."""
    return _is_count(n) if n.node.is_constant else [n >= 0]


def _whole(n: Array) -> Array:
    if (np.floor(n) != n).any():
        raise ValueError("n is a fraction in some draws; give it a discrete prior")
    return n.astype(INT)


@dataclass(eq=False)
class Bernoulli(Discrete):
    p: Expression

    support = Integers(0, 1)

    def checks(self) -> list[Expression]:
        return [self.p >= 0, self.p <= 1]

    def log_density(self, x: Expression) -> Expression:
        success, failure = log_chances(self.p)
        return times(x, success) + times(1 - x, failure)

    def inner_log_cdf(self, x: Expression) -> Expression:
        return log_chances(self.p)[1]

    def inner_log_survival(self, x: Expression) -> Expression:
        return log_chances(self.p)[0]

    def inner_quantile(self, share: Expression) -> Expression:
        return as_real(share > 1 - self.p)

    def support_point(self) -> Expression:
        return (self.p >= 0.5).astype(INT)

    def random(self, rng: Generator, size: Shape, p: Array) -> Array:
        """These are the draws of NumPy's binomial with one trial, which is far slower."""
        is_unlikely = rng.random(size) > np.maximum(p, 1 - p)
        return (is_unlikely != (p > 0.5)).astype(INT)


@dataclass(eq=False)
class Binomial(TwoTailed, Discrete):
    n: Expression
    p: Expression

    @property
    def support(self) -> Support:
        return Integers(0, self.n)

    def checks(self) -> list[Expression]:
        return [*_is_number_of_trials(self.n), self.p >= 0, self.p <= 1]

    def log_density(self, x: Expression) -> Expression:
        success, failure = log_chances(self.p)
        return times(x, success) + times(self.n - x, failure) + log_choose(self.n, x)

    def log_tails(self, x: Expression) -> Tails:
        return log_beta_tails(self.n - x, x + 1, exp(log_chances(self.p)[1]), self.p)

    def support_point(self) -> Expression:
        return minimum((self.n * self.p).round(), self.n).astype(INT)

    def random(self, rng: Generator, size: Shape, n: Array, p: Array) -> Array:
        return rng.binomial(_whole(n), p, size)


def _counts_up_to(most: Node, ndim: int) -> Node:
    """Return 0, 1, ... along a first axis, before `ndim` others."""
    if not most.is_constant:
        raise UnsupportedError(
            "a cdf that is a sum, where both the value and the number of trials are random",
            "make one of them data",
        )
    largest = most.value[np.isfinite(most.value)].max(initial=0)
    return constant(np.arange(largest + 1.0).reshape(-1, *[1] * ndim))


class _Summed(TwoTailed, Discrete):
    """A count of at most `n`, whose cdf has no closed form."""

    n: Expression

    def log_tails(self, x: Expression) -> Tails:
        has_known_end = self.n.node.is_constant
        ndim = max(x.ndim, len(self.batch_shape))
        counts = apply(_counts_up_to, self.n if has_known_end else x, ndim)
        terms = self.log_prob(counts)
        lower = logsumexp(where(counts <= x, terms, -np.inf), axis=0)
        if not has_known_end:
            return lower, log_one_minus_exp(minimum(lower, 0))
        return lower, logsumexp(where(counts > x, terms, -np.inf), axis=0)


@dataclass(eq=False)
class BetaBinomial(_Summed):
    n: Expression
    alpha: Expression
    beta: Expression

    @property
    def support(self) -> Support:
        return Integers(0, self.n)

    def checks(self) -> list[Expression]:
        return [*_is_number_of_trials(self.n), self.alpha > 0, self.beta > 0]

    def log_density(self, x: Expression) -> Expression:
        """A binomial's, and a correction that stays exact as it vanishes."""
        n = self.n
        alpha = self.alpha
        beta = self.beta
        binomial = log_choose(n, x) - x * log1p(beta / alpha) - (n - x) * log1p(alpha / beta)
        rising = log_rising_ratio(alpha, x) + log_rising_ratio(beta, n - x)
        return binomial + rising - log_rising_ratio(alpha + beta, n)

    def support_point(self) -> Expression:
        mean = self.n * self.alpha / (self.alpha + self.beta)
        return minimum(mean.round(), self.n).astype(INT)

    def random(self, rng: Generator, size: Shape, n: Array, alpha: Array, beta: Array) -> Array:
        return rng.binomial(_whole(n), rng.beta(alpha, beta, size))


@dataclass(eq=False)
class HyperGeometric(_Summed):
    """How many are good, of `n` that are drawn without replacement."""

    good: Expression
    bad: Expression
    n: Expression

    @property
    def support(self) -> Support:
        return Integers(maximum(self.n - self.bad, 0), minimum(self.good, self.n))

    def checks(self) -> list[Expression]:
        counts = [test for count in self.parameters for test in _is_count(count)]
        return [*counts, self.n <= self.good + self.bad]

    def log_density(self, x: Expression) -> Expression:
        ways = log_choose(self.good, x) + log_choose(self.bad, self.n - x)
        return ways - log_choose(self.good + self.bad, self.n)

    def support_point(self) -> Expression:
        return ((self.n + 1) * (self.good + 1) / (self.good + self.bad + 2)).astype(INT)

    def random(self, rng: Generator, size: Shape, good: Array, bad: Array, n: Array) -> Array:
        return rng.hypergeometric(good.astype(INT), bad.astype(INT), n.astype(INT), size)
