"""PyMC's names and arguments for discrete distributions."""

# Each distribution has arguments of its own.
# mypy: disable-error-code="override"

import numpy as np

from priory._base.alerts import PrioryWarning, warn
from priory._distributions import discrete
from priory._distributions.base import Distribution, as_real
from priory._graph.array import Expression, Operand
from priory._graph.functions import sigmoid, softmax
from priory.pymc._variable import Variable
from priory.pymc.distributions._arguments import Option, one_of

__all__ = ["Bernoulli", "Binomial", "Categorical", "NegativeBinomial", "Poisson"]


class Binomial(Variable):
    """Binomial(n, p); or `logit_p`. It must be observed."""

    is_discrete = True

    @staticmethod
    def distribution_from(n: Operand, p: Option = None, logit_p: Option = None) -> Distribution:
        return discrete.Binomial(as_real(n), _probability(p, logit_p))


def _probability(p: Option, logit_p: Option) -> Expression:
    name, value = one_of(p=p, logit_p=logit_p)
    return sigmoid(value) if name == "logit_p" else value


class Bernoulli(Variable):
    """Bernoulli(p); or `logit_p`. It must be observed."""

    is_discrete = True

    @staticmethod
    def distribution_from(p: Option = None, logit_p: Option = None) -> Distribution:
        return discrete.Bernoulli(_probability(p, logit_p))


class Poisson(Variable):
    """Poisson(mu). It must be observed."""

    is_discrete = True

    @staticmethod
    def distribution_from(mu: Operand) -> Distribution:
        return discrete.Poisson(as_real(mu))


class NegativeBinomial(Variable):
    """NegativeBinomial(mu, alpha); or `p` for `mu`, and `n` for `alpha`. It must be observed."""

    is_discrete = True

    @staticmethod
    def distribution_from(
        mu: Option = None, alpha: Option = None, p: Option = None, n: Option = None
    ) -> Distribution:
        name, value = one_of(mu=mu, p=p)
        _, shape = one_of(alpha=alpha, n=n)
        return discrete.NegativeBinomial(
            shape * (1 - value) / value if name == "p" else value, shape
        )


class Categorical(Variable):
    """One of the categories 0 to K - 1. It must be observed.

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

    is_discrete = True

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
