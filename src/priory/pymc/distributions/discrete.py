"""PyMC's names and arguments for discrete distributions."""

# Each distribution has arguments of its own.
# mypy: disable-error-code="override", no-implicit-reexport

import inspect
from typing import TYPE_CHECKING, Any

import numpy as np

from priory._base.alerts import PrioryWarning, warn
from priory._distributions import ordinal
from priory._distributions.base import Distribution, as_real
from priory._distributions.discrete import choices, counts, trials
from priory._graph.array import Expression, Operand
from priory._graph.functions import exp, floor, sigmoid, softmax
from priory.pymc._exports import distributions_in
from priory.pymc._model import Model
from priory.pymc._variable import Declaration
from priory.pymc.distributions._arguments import Option, one_of
from priory.pymc.distributions.distribution import DiracDelta as DiracDelta
from priory.pymc.distributions.distribution import Discrete as Discrete

if not TYPE_CHECKING:  # a type checker exports what the module defines
    __all__ = distributions_in(__name__)


def _probability(p: Option, logit_p: Option) -> Expression:
    name, value = one_of(p=p, logit_p=logit_p)
    return sigmoid(value) if name == "logit_p" else value


class Bernoulli(Discrete):
    """One trial, which gives 1 for a success and 0 for a failure.

    Support: 0 and 1. Probability::

        f(x) = p if x == 1 else 1 - p

    Parameters
    ----------
    p : tensor_like
        The chance of success, from 0 to 1.
    logit_p : tensor_like, optional
        The log odds of success, in place of `p`.

    Examples
    --------
    >>> import priory.pymc as pm
    >>> pm.math.exp(pm.logp(pm.Bernoulli.dist(0.2), [0, 1])).eval()
    array([0.8, 0.2])
    """

    @staticmethod
    def distribution_from(p: Option = None, logit_p: Option = None) -> Distribution:
        return trials.Bernoulli(_probability(p, logit_p))


class Binomial(Discrete):
    """The number of successes in independent trials.

    Support: the whole numbers from 0 to `n`. Probability::

        f(x) = choose(n, x) * p**x * (1 - p)**(n - x)

    Parameters
    ----------
    n : tensor_like
        The number of trials.
    p : tensor_like
        The chance of success, from 0 to 1.
    logit_p : tensor_like, optional
        The log odds of success, in place of `p`.

    Examples
    --------
    >>> import priory.pymc as pm
    >>> pm.math.exp(pm.logp(pm.Binomial.dist(2, 0.5), [0, 1, 2])).eval()
    array([0.25, 0.5 , 0.25])
    """

    @staticmethod
    def distribution_from(n: Operand, p: Option = None, logit_p: Option = None) -> Distribution:
        return trials.Binomial(as_real(n), _probability(p, logit_p))


class BetaBinomial(Discrete):
    """A binomial count whose chance of success has a beta distribution.

    Support: the whole numbers from 0 to `n`. Probability::

        f(x) = choose(n, x) * B(x + alpha, n - x + beta) / B(alpha, beta)

    B is the beta function.

    Parameters
    ----------
    alpha, beta : tensor_like
        That distribution's shapes, which are positive.
    n : tensor_like
        The number of trials.
    """

    @staticmethod
    def distribution_from(alpha: Operand, beta: Operand, n: Operand) -> Distribution:
        return trials.BetaBinomial(as_real(n), as_real(alpha), as_real(beta))


class HyperGeometric(Discrete):
    """The number of successes among items that are drawn without replacement.

    Support: the whole numbers from ``max(0, n - N + k)`` to ``min(k, n)``. Probability::

        f(x) = choose(k, x) * choose(N - k, n - x) / choose(N, n)

    Parameters
    ----------
    N, k : tensor_like
        The number of items, and of those that count as successes.
    n : tensor_like
        The number drawn.
    """

    @staticmethod
    def distribution_from(N: Operand, k: Operand, n: Operand) -> Distribution:
        return trials.HyperGeometric(as_real(k), as_real(N) - as_real(k), as_real(n))


class Poisson(Discrete):
    """The number of events that come independently, at a constant rate.

    Support: 0, 1, 2, and so on. Probability::

        f(x) = mu**x * exp(-mu) / factorial(x)

    Parameters
    ----------
    mu : tensor_like
        The mean, which is also the variance. It may be 0.

    Examples
    --------
    >>> import priory.pymc as pm
    >>> print(pm.logp(pm.Poisson.dist(3), 0).eval())
    -3.0
    """

    @staticmethod
    def distribution_from(mu: Operand) -> Distribution:
        return counts.Poisson(as_real(mu))


class NegativeBinomial(Discrete):
    """A Poisson count whose rate is gamma; or the failures before `n` successes.

    The variance is ``mu + mu**2 / alpha``.

    Support: 0, 1, 2, and so on. Probability::

        p = alpha / (alpha + mu)
        f(x) = gamma(x + alpha) / (gamma(alpha) * factorial(x)) * p**alpha * (1 - p)**x

    Parameters
    ----------
    mu : tensor_like
        The mean of the negative binomial.
    alpha : tensor_like
        The shape of the gamma distribution that the rate has. The larger it is, the nearer the
        counts are to Poisson ones.
    p : tensor_like, optional
        The chance of success, ``alpha / (alpha + mu)``, in place of `mu`.
    n : tensor_like, optional
        Another name for `alpha`.
    """

    @staticmethod
    def distribution_from(
        mu: Option = None, alpha: Option = None, p: Option = None, n: Option = None
    ) -> Distribution:
        name, value = one_of(mu=mu, p=p)
        _, shape = one_of(alpha=alpha, n=n)
        return counts.NegativeBinomial(shape * (1 - value) / value if name == "p" else value, shape)


class Geometric(Discrete):
    """The number of the first trial that succeeds.

    Support: 1, 2, 3, and so on. Probability::

        f(x) = p * (1 - p)**(x - 1)

    Parameters
    ----------
    p : tensor_like
        The chance of success, above 0 and at most 1.
    """

    @staticmethod
    def distribution_from(p: Operand) -> Distribution:
        return counts.Geometric(as_real(p))


class DiscreteWeibull(Discrete):
    """A Weibull lifetime that is rounded down (Nakagawa and Osaki, 1975).

    Support: 0, 1, 2, and so on. Probability::

        f(x) = q**(x**beta) - q**((x + 1)**beta)

    Parameters
    ----------
    q : tensor_like
        The chance of more than 0, strictly between 0 and 1.
    beta : tensor_like
        The shape, which is positive. At 1 the hazard is constant.
    """

    @staticmethod
    def distribution_from(q: Operand, beta: Operand) -> Distribution:
        return counts.DiscreteWeibull(as_real(q), as_real(beta))


class DiscreteUniform(Discrete):
    """Each whole number between two ends is equally likely.

    Support: the whole numbers from `lower` to `upper`. Probability::

        f(x) = 1 / (upper - lower + 1)

    Parameters
    ----------
    lower, upper : tensor_like
        The ends, which are rounded down and included.
    """

    @staticmethod
    def distribution_from(lower: Operand, upper: Operand) -> Distribution:
        return choices.DiscreteUniform(floor(as_real(lower)), floor(as_real(upper)))


class Categorical(Discrete):
    """One of K categories, which have no order.

    Support: the whole numbers from 0 to K - 1. Probability::

        f(x) = p[x]

    Parameters
    ----------
    p : tensor_like of shape (..., K)
        Probabilities. Plain numbers that do not add up to 1 are rescaled, with a warning.
    logit_p : tensor_like of shape (..., K), optional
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
            return choices.Categorical(softmax(value, axis=-1))
        if value.ndim and value.node.is_constant and not value.follows_data:
            numbers = value.eval()
            totals = numbers.sum(axis=-1, keepdims=True)
            if (numbers >= 0).all() and (totals > 0).all() and not np.allclose(totals, 1):
                warn("a Categorical's p does not add up to 1, and was rescaled", PrioryWarning)
                value = value / totals
        return choices.Categorical(value)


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
    """The number of cutpoints that a logistic variable exceeds (McCullagh, 1980).

    Support: the whole numbers from 0 to K - 1. Probability::

        edges = [-inf, *cutpoints, inf]
        f(x) = sigmoid(edges[x + 1] - eta) - sigmoid(edges[x] - eta)

    Parameters
    ----------
    eta : tensor_like
        The predictor, which is that variable's mean.
    cutpoints : tensor_like of shape (..., K - 1)
        Increasing thresholds. Give free ones the transform `ordered`, and an `initval`.
    compute_p : bool, default True
        Whether a model records each category's probability, as the Deterministic ``NAME_probs``.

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
    """The number of cutpoints that a normal variable exceeds (McCullagh, 1980).

    Support: the whole numbers from 0 to K - 1. Probability::

        edges = [-inf, *cutpoints, inf]
        f(x) = Phi((edges[x + 1] - eta) / sigma) - Phi((edges[x] - eta) / sigma)

    Phi is the standard normal cdf.

    Parameters
    ----------
    eta : tensor_like
        The predictor, which is that variable's mean.
    cutpoints : tensor_like of shape (..., K - 1)
        Increasing thresholds. Give free ones the transform `ordered`, and an `initval`.
    sigma : tensor_like, default 1
        That variable's standard deviation.
    compute_p : bool, default True
        Whether a model records each category's probability, as the Deterministic ``NAME_probs``.
    """

    @staticmethod
    def distribution_from(
        eta: Operand, cutpoints: Operand, sigma: Operand = 1, compute_p: bool = True
    ) -> Distribution:
        return ordinal.OrderedProbit(as_real(eta), as_real(cutpoints), as_real(sigma))
