"""PyMC's names and arguments for discrete distributions."""

# Each distribution has arguments of its own.
# mypy: disable-error-code="override"

import inspect
from typing import Any

import numpy as np

from priory._base.alerts import PrioryWarning, warn
from priory._distributions import discrete, ordinal
from priory._distributions.base import Distribution, as_real
from priory._graph.array import Expression, Operand, as_expression
from priory._graph.functions import exp, floor, sigmoid, softmax
from priory.pymc._model import Model
from priory.pymc._variable import Declaration
from priory.pymc.distributions._arguments import Option, one_of
from priory.pymc.distributions.distribution import (
    Discrete,
)

__all__ = [
    "Bernoulli",
    "BetaBinomial",
    "Binomial",
    "Categorical",
    "DiracDelta",
    "Discrete",
    "DiscreteUniform",
    "DiscreteWeibull",
    "Geometric",
    "HyperGeometric",
    "NegativeBinomial",
    "OrderedLogistic",
    "OrderedProbit",
    "Poisson",
]


def _probability(p: Option, logit_p: Option) -> Expression:
    name, value = one_of(p=p, logit_p=logit_p)
    return sigmoid(value) if name == "logit_p" else value


class Bernoulli(Discrete):
    """One trial, which gives 1 for a success and 0 for a failure.

    Parameters
    ----------
    name : str
    p : array_like
        The chance of success.
    logit_p : array_like, optional
        Its log odds, in place of `p`.
    """

    @staticmethod
    def distribution_from(p: Option = None, logit_p: Option = None) -> Distribution:
        return discrete.Bernoulli(_probability(p, logit_p))


class Binomial(Discrete):
    """The number of successes in independent trials.

    Parameters
    ----------
    name : str
    n : array_like
        The number of trials.
    p : array_like
        The chance of success.
    logit_p : array_like, optional
        Its log odds, in place of `p`.
    """

    @staticmethod
    def distribution_from(n: Operand, p: Option = None, logit_p: Option = None) -> Distribution:
        return discrete.Binomial(as_real(n), _probability(p, logit_p))


class BetaBinomial(Discrete):
    """A binomial count whose chance of success has a beta distribution.

    Parameters
    ----------
    name : str
    alpha, beta : array_like
        That distribution's shapes.
    n : array_like
        The number of trials.
    """

    @staticmethod
    def distribution_from(alpha: Operand, beta: Operand, n: Operand) -> Distribution:
        return discrete.BetaBinomial(as_real(n), as_real(alpha), as_real(beta))


class HyperGeometric(Discrete):
    """The number of successes among items that are drawn without replacement.

    Parameters
    ----------
    name : str
    N, k : array_like
        The number of items, and of those that count as successes.
    n : array_like
        The number drawn.
    """

    @staticmethod
    def distribution_from(N: Operand, k: Operand, n: Operand) -> Distribution:
        return discrete.HyperGeometric(as_real(k), as_real(N) - as_real(k), as_real(n))


class Poisson(Discrete):
    """The Poisson distribution.

    Parameters
    ----------
    name : str
    mu : array_like
        The mean.
    """

    @staticmethod
    def distribution_from(mu: Operand) -> Distribution:
        return discrete.Poisson(as_real(mu))


class NegativeBinomial(Discrete):
    """A count whose variance is ``mu + mu**2 / alpha``; or the failures before `n` successes.

    Parameters
    ----------
    name : str
    mu, alpha : array_like
        The mean, and the shape of the gamma distribution that the rate has.
    p : array_like, optional
        The chance of success, in place of `mu`.
    n : array_like, optional
        Another name for `alpha`.
    """

    @staticmethod
    def distribution_from(
        mu: Option = None, alpha: Option = None, p: Option = None, n: Option = None
    ) -> Distribution:
        name, value = one_of(mu=mu, p=p)
        _, shape = one_of(alpha=alpha, n=n)
        return discrete.NegativeBinomial(
            shape * (1 - value) / value if name == "p" else value, shape
        )


class Geometric(Discrete):
    """The number of the first trial that succeeds, from 1 up.

    Parameters
    ----------
    name : str
    p : array_like
        The chance of success.
    """

    @staticmethod
    def distribution_from(p: Operand) -> Distribution:
        return discrete.Geometric(as_real(p))


class DiscreteWeibull(Discrete):
    """A count for which the chance of `x` or more is ``q**(x**beta)``.

    Parameters
    ----------
    name : str
    q, beta : array_like
        The chance of more than 0, and the shape.
    """

    @staticmethod
    def distribution_from(q: Operand, beta: Operand) -> Distribution:
        return discrete.DiscreteWeibull(as_real(q), as_real(beta))


class DiscreteUniform(Discrete):
    """Each whole number between two ends is equally likely.

    Parameters
    ----------
    name : str
    lower, upper : array_like
        The ends, which are rounded down and included.
    """

    @staticmethod
    def distribution_from(lower: Operand, upper: Operand) -> Distribution:
        return discrete.DiscreteUniform(floor(as_real(lower)), floor(as_real(upper)))


class DiracDelta(Discrete):
    """A variable that always has one value.

    Parameters
    ----------
    name : str
    c : array_like
        The value. The variable is an integer if this is one, and otherwise a float.
    """

    @staticmethod
    def distribution_from(c: Operand) -> Distribution:
        return discrete.PointMass(as_expression(c))


class Categorical(Discrete):
    """One of the categories 0 to K - 1.

    Parameters
    ----------
    name : str
    p : array_like of shape (..., K)
        Probabilities. Plain numbers that do not add up to 1 are rescaled, with a warning.
    logit_p : array_like of shape (..., K)
        In place of `p`, which is then its softmax.

    Examples
    --------
    >>> import priory.pymc as pm
    >>> with pm.Model():
    ...     p = pm.Dirichlet("p", [2, 2, 2])
    ...     _ = pm.Categorical("choice", p, observed=[0, 2, 2, 2, 1, 2, 0])
    ...     print(pm.find_MAP()["p"].round(3))
    [0.3 0.2 0.5]
    """

    @staticmethod
    def distribution_from(p: Option = None, logit_p: Option = None) -> Distribution:
        name, value = one_of(p=p, logit_p=logit_p)
        if name == "logit_p":
            return discrete.Categorical(softmax(value, axis=-1))
        if value.ndim and value.node.is_constant and not value.follows_data:
            numbers = value.eval()
            totals = numbers.sum(axis=-1, keepdims=True)
            if (numbers >= 0).all() and (totals > 0).all() and not np.allclose(totals, 1):
                warn("a Categorical's p does not add up to 1, and was rescaled", PrioryWarning)
                value = value / totals
        return discrete.Categorical(value)


class _Ordered(Discrete):
    @classmethod
    def _read(
        cls, name: str, *args: Any, model: Model | None = None, **options: Any
    ) -> tuple[Model, str, Declaration]:
        """Record the probabilities first, so that they exist even if observations are missing."""
        from priory.pymc import Deterministic

        model, name, declaration = super()._read(name, *args, model=model, **options)
        passed = dict(zip(inspect.signature(cls.distribution_from).parameters, args, strict=False))
        if (passed | options).get("compute_p", True):
            assert isinstance(declaration.distribution, ordinal.Ordinal)
            probabilities = exp(declaration.distribution.log_probabilities())
            Deterministic(f"{name}_probs", probabilities, model=model)
        return model, name, declaration


class OrderedLogistic(_Ordered):
    """One of K ordered categories: the chance of k or less is ``sigmoid(cutpoints[k] - eta)``.

    Parameters
    ----------
    name : str
    eta : array_like
        The predictor.
    cutpoints : array_like of shape (..., K - 1)
        Increasing thresholds. Give free ones the transform `ordered`, and an `initval`.
    compute_p : bool, default True
        Whether to record each category's probability, as the Deterministic ``NAME_probs``.

    Examples
    --------
    >>> import priory.pymc as pm
    >>> with pm.Model() as model:
    ...     _ = pm.OrderedLogistic("rating", 0, [-1, 1], observed=[0, 2, 1])
    >>> model["rating_probs"].eval().round(3)
    array([0.269, 0.462, 0.269])
    """

    @staticmethod
    def distribution_from(eta: Operand, cutpoints: Operand, compute_p: bool = True) -> Distribution:
        return ordinal.OrderedLogistic(as_real(eta), as_real(cutpoints), as_real(1))


class OrderedProbit(_Ordered):
    """One of K ordered categories: the number of cutpoints that a normal variable exceeds.

    Parameters
    ----------
    name : str
    eta : array_like
        That variable's mean.
    cutpoints : array_like of shape (..., K - 1)
        Increasing thresholds. Give free ones the transform `ordered`, and an `initval`.
    sigma : array_like, default 1
        That variable's standard deviation.
    compute_p : bool, default True
        Whether to record each category's probability, as the Deterministic ``NAME_probs``.
    """

    @staticmethod
    def distribution_from(
        eta: Operand, cutpoints: Operand, sigma: Operand = 1, compute_p: bool = True
    ) -> Distribution:
        return ordinal.OrderedProbit(as_real(eta), as_real(cutpoints), as_real(sigma))
