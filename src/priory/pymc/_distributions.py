"""PyMC's names and arguments for the distributions of `priory._distributions`."""

# Each distribution has arguments of its own.
# mypy: disable-error-code="override"

from typing import TypeAlias

import numpy as np

from priory._base.alerts import PrioryWarning, warn
from priory._distributions import continuous, discrete, multivariate
from priory._distributions.base import Distribution, as_real
from priory._distributions.mixture import Mixture
from priory._graph.array import Expression, Operand
from priory._graph.functions import sigmoid, softmax, sqrt
from priory.pymc._variable import Variable

Option: TypeAlias = Operand | None


def _one_of(default: Option = None, **given: Option) -> tuple[str, Expression]:
    """Return the name and value of the one alternative that was passed."""
    passed = [(name, as_real(value)) for name, value in given.items() if value is not None]
    if len(passed) == 1:
        return passed[0]
    if passed or default is None:
        raise ValueError(f"pass exactly one of {', '.join(given)}")
    return "", as_real(default)


def _scale(**given: Option) -> Expression:
    name, value = _one_of(1.0, **given)
    return 1 / sqrt(value) if name in ("tau", "lam") else value


def _pair(
    shapes: tuple[Option, Option], moments: tuple[Option, Option], names: str
) -> tuple[bool, Expression, Expression]:
    """Return whether it is the moments that were passed, and the pair that was."""
    passed = [[as_real(x) for x in pair if x is not None] for pair in (shapes, moments)]
    if sorted(map(len, passed)) != [0, 2]:
        raise ValueError(f"pass either {names}")
    first, second = passed[0] or passed[1]
    return bool(passed[1]), first, second


class Flat(Variable):
    """A constant density on the real line."""

    @staticmethod
    def distribution_from() -> Distribution:
        return continuous.Flat()


class HalfFlat(Variable):
    """A constant density on the positive numbers."""

    @staticmethod
    def distribution_from() -> Distribution:
        return continuous.HalfFlat()


class Uniform(Variable):
    """Uniform(lower=0, upper=1)."""

    @staticmethod
    def distribution_from(lower: Operand = 0, upper: Operand = 1) -> Distribution:
        return continuous.Uniform(as_real(lower), as_real(upper))


class Normal(Variable):
    """Normal(mu=0, sigma=1); or `tau`, or `sd`."""

    @staticmethod
    def distribution_from(
        mu: Operand = 0, sigma: Option = None, tau: Option = None, sd: Option = None
    ) -> Distribution:
        return continuous.Normal(as_real(mu), _scale(sigma=sigma, tau=tau, sd=sd))


class HalfNormal(Variable):
    """HalfNormal(sigma=1); or `tau`, or `sd`."""

    @staticmethod
    def distribution_from(
        sigma: Option = None, tau: Option = None, sd: Option = None
    ) -> Distribution:
        return continuous.HalfNormal(_scale(sigma=sigma, tau=tau, sd=sd))


class LogNormal(Variable):
    """LogNormal(mu=0, sigma=1), of the logarithm; or `tau`, or `sd`."""

    @staticmethod
    def distribution_from(
        mu: Operand = 0, sigma: Option = None, tau: Option = None, sd: Option = None
    ) -> Distribution:
        return continuous.LogNormal(as_real(mu), _scale(sigma=sigma, tau=tau, sd=sd))


class TruncatedNormal(Variable):
    """TruncatedNormal(mu=0, sigma=1, lower=None, upper=None)."""

    @staticmethod
    def distribution_from(
        mu: Operand = 0,
        sigma: Option = None,
        *,
        tau: Option = None,
        sd: Option = None,
        lower: Option = None,
        upper: Option = None,
    ) -> Distribution:
        return continuous.TruncatedNormal(
            as_real(mu),
            _scale(sigma=sigma, tau=tau, sd=sd),
            as_real(-np.inf if lower is None else lower),
            as_real(np.inf if upper is None else upper),
        )


class StudentT(Variable):
    """StudentT(nu, mu=0, sigma=1); or `lam`, or `sd`."""

    @staticmethod
    def distribution_from(
        nu: Operand, mu: Operand = 0, sigma: Option = None, lam: Option = None, sd: Option = None
    ) -> Distribution:
        return continuous.StudentT(as_real(mu), _scale(sigma=sigma, lam=lam, sd=sd), as_real(nu))


class HalfStudentT(Variable):
    """HalfStudentT(nu, sigma=1); or `lam`, or `sd`."""

    @staticmethod
    def distribution_from(
        nu: Operand, sigma: Option = None, lam: Option = None, sd: Option = None
    ) -> Distribution:
        return continuous.HalfStudentT(_scale(sigma=sigma, lam=lam, sd=sd), as_real(nu))


class Cauchy(Variable):
    """Cauchy(alpha, beta): a location and a scale."""

    @staticmethod
    def distribution_from(alpha: Operand, beta: Operand) -> Distribution:
        return continuous.Cauchy(as_real(alpha), as_real(beta))


class HalfCauchy(Variable):
    """HalfCauchy(beta): a scale."""

    @staticmethod
    def distribution_from(beta: Operand) -> Distribution:
        return continuous.HalfCauchy(as_real(beta))


class Laplace(Variable):
    """Laplace(mu, b): a location and a scale."""

    @staticmethod
    def distribution_from(mu: Operand, b: Operand) -> Distribution:
        return continuous.Laplace(as_real(mu), as_real(b))


class Exponential(Variable):
    """Exponential(lam=1): a rate; or `scale`."""

    @staticmethod
    def distribution_from(lam: Option = None, scale: Option = None) -> Distribution:
        name, value = _one_of(1.0, lam=lam, scale=scale)
        return continuous.Exponential(1 / value if name == "scale" else value)


def _shape_and_rate(
    alpha: Option, beta: Option, mu: Option, sigma: Option, sd: Option
) -> tuple[Expression, Expression]:
    sigma = sigma if sd is None else _scale(sigma=sigma, sd=sd)
    are_moments, a, b = _pair((alpha, beta), (mu, sigma), "alpha and beta, or mu and sigma")
    # A negative sigma must fail the distribution's checks, as a shape of 0 does.
    return ((a / b) ** 2 * (b > 0), a / b**2) if are_moments else (a, b)


class Gamma(Variable):
    """Gamma(alpha, beta): a shape and a rate; or `mu` and `sigma`."""

    @staticmethod
    def distribution_from(
        alpha: Option = None,
        beta: Option = None,
        mu: Option = None,
        sigma: Option = None,
        sd: Option = None,
    ) -> Distribution:
        return continuous.Gamma(*_shape_and_rate(alpha, beta, mu, sigma, sd))


class InverseGamma(Variable):
    """InverseGamma(alpha, beta=1): a shape and a scale; or `mu` and `sigma`."""

    @staticmethod
    def distribution_from(
        alpha: Option = None,
        beta: Option = None,
        mu: Option = None,
        sigma: Option = None,
        sd: Option = None,
    ) -> Distribution:
        beta = 1 if beta is None and alpha is not None else beta
        shape, rate = _shape_and_rate(alpha, beta, mu, sigma, sd)
        if mu is None:
            return continuous.InverseGamma(shape, rate)
        return continuous.InverseGamma((shape + 2) * (shape > 0), (shape + 1) * mu)


class Beta(Variable):
    """Beta(alpha, beta); or `mu` with `sigma` or `nu`."""

    @staticmethod
    def distribution_from(
        alpha: Option = None,
        beta: Option = None,
        mu: Option = None,
        sigma: Option = None,
        nu: Option = None,
        sd: Option = None,
    ) -> Distribution:
        name, spread = _one_of(1.0, sigma=sigma, nu=nu, sd=sd)
        names = "alpha and beta, or mu with sigma or nu"
        are_moments, a, b = _pair((alpha, beta), (mu, spread if name else None), names)
        if not are_moments:
            return continuous.Beta(a, b)
        count = spread if name == "nu" else (a * (1 - a) / spread**2 - 1) * (spread > 0)
        return continuous.Beta(a * count, (1 - a) * count)


def _probability(p: Option, logit_p: Option) -> Expression:
    name, value = _one_of(p=p, logit_p=logit_p)
    return sigmoid(value) if name == "logit_p" else value


class Binomial(Variable):
    """Binomial(n, p); or `logit_p`. It must be observed."""

    is_discrete = True

    @staticmethod
    def distribution_from(n: Operand, p: Option = None, logit_p: Option = None) -> Distribution:
        return discrete.Binomial(as_real(n), _probability(p, logit_p))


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
        name, value = _one_of(mu=mu, p=p)
        _, shape = _one_of(alpha=alpha, n=n)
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
        name, value = _one_of(p=p, logit_p=logit_p)
        if name == "logit_p":
            return discrete.Categorical(softmax(value, axis=-1))
        if value.ndim and value.node.is_constant and not value.follows_data:
            numbers = value.eval()
            totals = numbers.sum(axis=-1, keepdims=True)
            if (numbers >= 0).all() and (totals > 0).all() and not np.allclose(totals, 1):
                warn("a Categorical's p does not add up to 1, and was rescaled", PrioryWarning)
                value = value / totals
        return discrete.Categorical(value)


class Dirichlet(Variable):
    """K positive shares that add up to 1 along the last axis.

    Parameters
    ----------
    name : str
    a : array_like of shape (..., K)
        Positive concentrations. The mean is ``a / a.sum()``.

    Examples
    --------
    >>> import priory.pymc as pm
    >>> with pm.Model() as model:
    ...     _ = pm.Dirichlet("p", [1, 1, 1])
    >>> model.target().names, round(model.target().log_density([0.2, 0.3, 0.5]), 4)
    (('p[0]', 'p[1]', 'p[2]'), 0.6931)
    """

    @staticmethod
    def distribution_from(a: Operand) -> Distribution:
        return multivariate.Dirichlet(as_real(a))


class MvNormal(Variable):
    """A normal vector along the last axis. Pass one of `cov`, `tau` and `chol`.

    Parameters
    ----------
    name : str
    mu : array_like of shape (..., K), or a number
    cov, tau : array_like of shape (..., K, K)
        The covariance, or its inverse. Where it is not positive definite the density is zero.
    chol : array_like of shape (..., K, K)
        The covariance's Cholesky factor: triangular, with no zero on its diagonal.
    lower : bool
        Whether `chol` is the lower factor.

    Examples
    --------
    >>> import priory.pymc as pm
    >>> with pm.Model():
    ...     mu = pm.Flat("mu", shape=2)
    ...     _ = pm.MvNormal("y", mu, cov=[[1, 0.5], [0.5, 2]], observed=[[0, 1], [2, 5]])
    ...     print(pm.find_MAP()["mu"].round(3))
    [1. 3.]
    """

    @staticmethod
    def distribution_from(
        mu: Operand = 0,
        cov: Option = None,
        *,
        tau: Option = None,
        chol: Option = None,
        lower: bool = True,
    ) -> Distribution:
        name, matrix = _one_of(cov=cov, tau=tau, chol=chol)
        if name == "chol":
            return multivariate.MvNormal(as_real(mu), matrix if lower else matrix.mT)
        kind = multivariate.MvNormal if name == "cov" else multivariate.PrecisionMvNormal
        return kind(as_real(mu), multivariate.cholesky_factor(matrix))


class NormalMixture(Variable):
    """A number from one of K normals, with the choice summed out.

    Parameters
    ----------
    name : str
    w : array_like of shape (..., K)
        Weights that add up to 1.
    mu : array_like of shape (..., K)
    sigma, tau : array_like of shape (..., K), or a number
        The components' standard deviations, by default 1, or else their precisions.

    Examples
    --------
    >>> import priory.pymc as pm
    >>> with pm.Model():
    ...     w = pm.Dirichlet("w", [1, 1])
    ...     _ = pm.NormalMixture("y", w, mu=[-9, 9], observed=[-9, 8, 9, 10])
    ...     print(pm.find_MAP()["w"].round(3))
    [0.25 0.75]
    """

    @staticmethod
    def distribution_from(
        w: Operand, mu: Operand, sigma: Option = None, tau: Option = None, sd: Option = None
    ) -> Distribution:
        return Mixture(w, Normal.distribution_from(mu, sigma, tau, sd))
