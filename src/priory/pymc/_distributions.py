"""The distributions. `Variable` says what each method is for; the arguments are PyMC's."""

# Each distribution has parameters of its own.
# mypy: disable-error-code="override, assignment"

import math
from typing import Any

import numpy as np
from numpy.random import Generator

from priory.pymc._expression import apply, as_expression
from priory.pymc._variable import Variable, require
from priory.pymc.math import exp, gammaln, log, log1p, sigmoid, softplus, sqrt, switch

Parameters = tuple[Any, ...]
Terms = list[Any]
LOG_2, LOG_PI = math.log(2), math.log(math.pi)


def _one_of(default: Any = None, **given: Any) -> tuple[str, Any]:
    """Return the name and value of the one alternative that was passed."""
    passed = [(name, as_expression(value)) for name, value in given.items() if value is not None]
    if len(passed) > 1 or not (passed or default):
        raise ValueError(f"pass exactly one of {', '.join(given)}")
    return passed[0] if passed else ("", default)


def _scale(**given: Any) -> Any:
    name, value = _one_of(1.0, **given)
    return 1 / sqrt(value) if name in ("tau", "lam") else value


def _pair(shapes: Parameters, moments: Parameters, names: str) -> Parameters | None:
    """Return the moments if they alone were passed, and None if the shape parameters were."""
    passed = [[value is not None for value in pair] for pair in (shapes, moments)]
    if sorted(map(sum, passed)) != [0, 2]:
        raise ValueError(f"pass either {names}")
    return tuple(map(as_expression, moments)) if all(passed[1]) else None


def _xlogy(x: Any, y: Any) -> Any:
    return apply("times", x, log(y))


class Positive(Variable):
    def support(self, *parameters: Any) -> Parameters:
        return 0, np.inf


class Flat(Variable):
    """A constant density on the real line."""

    @staticmethod
    def parameters() -> Parameters:
        return ()

    def log_density(self, x: Any) -> Terms:
        return []

    def typical(self) -> Any:
        return 0.0


class HalfFlat(Positive, Flat):
    """A constant density on the positive numbers."""

    def typical(self) -> Any:
        return 1.0


class Uniform(Variable):
    """Uniform(lower=0, upper=1)."""

    @staticmethod
    def parameters(lower: Any = 0, upper: Any = 1) -> Parameters:
        return lower, upper

    def support(self, lower: Any, upper: Any) -> Parameters:
        return lower, upper

    def log_density(self, x: Any, lower: Any, upper: Any) -> Terms:
        return [require(lower < upper), -log(upper - lower)]

    def typical(self, lower: Any, upper: Any) -> Any:
        return (lower + upper) / 2

    def random(self, rng: Generator, lower: Any, upper: Any) -> Any:
        return rng.uniform(lower, upper)


class Normal(Variable):
    """Normal(mu=0, sigma=1); or `tau`, or `sd`."""

    unsigned = (1,)

    @staticmethod
    def parameters(mu: Any = 0, sigma: Any = None, tau: Any = None, sd: Any = None) -> Parameters:
        return mu, _scale(sigma=sigma, tau=tau, sd=sd)

    def log_density(self, x: Any, mu: Any, sigma: Any) -> Terms:
        return [apply("normal_term", x, mu, 1 / sigma), -log(sigma), -(LOG_2 + LOG_PI) / 2]

    def random(self, rng: Generator, mu: Any, sigma: Any) -> Any:
        return rng.normal(mu, sigma)


class HalfNormal(Positive):
    """HalfNormal(sigma=1); or `tau`, or `sd`."""

    unsigned = (0,)

    @staticmethod
    def parameters(sigma: Any = None, tau: Any = None, sd: Any = None) -> Parameters:
        return (_scale(sigma=sigma, tau=tau, sd=sd),)

    def log_density(self, x: Any, sigma: Any) -> Terms:
        return [apply("normal_term", x, 0, 1 / sigma), -log(sigma), (LOG_2 - LOG_PI) / 2]

    def random(self, rng: Generator, sigma: Any) -> Any:
        return np.abs(rng.normal(0, sigma))


class LogNormal(Positive, Normal):
    """LogNormal(mu=0, sigma=1), of the logarithm; or `tau`, or `sd`."""

    includes_ends = False

    def log_density(self, x: Any, mu: Any, sigma: Any) -> Terms:
        return [*super().log_density(log(x), mu, sigma), -log(x)]

    def typical(self, mu: Any, sigma: Any) -> Any:
        return np.exp(mu + np.minimum(sigma**2 / 2, 50))

    def random(self, rng: Generator, mu: Any, sigma: Any) -> Any:
        return rng.lognormal(mu, sigma)


class TruncatedNormal(Normal):
    """TruncatedNormal(mu=0, sigma=1, lower=None, upper=None)."""

    @staticmethod
    def parameters(
        mu: Any = 0,
        sigma: Any = None,
        *,
        tau: Any = None,
        sd: Any = None,
        lower: Any = None,
        upper: Any = None,
    ) -> Parameters:
        ends = -np.inf if lower is None else lower, np.inf if upper is None else upper
        return *Normal.parameters(mu, sigma, tau, sd), *ends

    def support(self, mu: Any, sigma: Any, lower: Any, upper: Any) -> Parameters:
        return lower, upper

    def log_density(self, x: Any, mu: Any, sigma: Any, lower: Any, upper: Any) -> Terms:
        # An open end must not enter the arithmetic, where its derivative would be NaN.
        a, b = (switch(abs(end) < np.inf, (end - mu) / sigma, end) for end in (lower, upper))
        # The mass is measured in the left tail, where it keeps its digits.
        near, far = (apply("log_ndtr", z) for z in (switch(a > 0, -a, b), switch(a > 0, -b, a)))
        log_mass = near + log1p(-exp(far - near))
        return [require(lower < upper), *super().log_density(x, mu, sigma), -log_mass]

    def typical(self, mu: Any, sigma: Any, lower: Any, upper: Any) -> Any:
        no_low, no_high = np.isinf(lower), np.isinf(upper)
        choices = [mu, upper - 1, lower + 1]
        return np.select([no_low & no_high, no_low, no_high], choices, (lower + upper) / 2)

    def random(self, rng: Generator, mu: Any, sigma: Any, lower: Any, upper: Any) -> Any:
        from scipy.stats import truncnorm

        a, b = (lower - mu) / sigma, (upper - mu) / sigma
        return truncnorm.ppf(rng.random(mu.shape), a, b, mu, sigma)


def _student(x: Any, nu: Any, mu: Any, sigma: Any) -> Terms:
    constant = gammaln((nu + 1) / 2) - gammaln(nu / 2) - (log(nu) + LOG_PI) / 2
    return [
        -(nu + 1) / 2 * log(1 + ((x - mu) * (1 / (sigma * sqrt(nu)))) ** 2),
        -log(sigma),
        constant,
    ]


class StudentT(Variable):
    """StudentT(nu, mu=0, sigma=1); or `lam`, or `sd`."""

    unsigned = (0, 2)

    @staticmethod
    def parameters(
        nu: Any, mu: Any = 0, sigma: Any = None, lam: Any = None, sd: Any = None
    ) -> Parameters:
        return nu, mu, _scale(sigma=sigma, lam=lam, sd=sd)

    def log_density(self, x: Any, nu: Any, mu: Any, sigma: Any) -> Terms:
        return _student(x, nu, mu, sigma)

    def typical(self, nu: Any, mu: Any, sigma: Any) -> Any:
        return mu

    def random(self, rng: Generator, nu: Any, mu: Any, sigma: Any) -> Any:
        return mu + sigma * rng.standard_t(nu)


class HalfStudentT(Positive):
    """HalfStudentT(nu, sigma=1); or `lam`, or `sd`."""

    unsigned = (0, 1)

    @staticmethod
    def parameters(nu: Any, sigma: Any = None, lam: Any = None, sd: Any = None) -> Parameters:
        return nu, _scale(sigma=sigma, lam=lam, sd=sd)

    def log_density(self, x: Any, nu: Any, sigma: Any) -> Terms:
        return [*_student(x, nu, 0, sigma), LOG_2]

    def typical(self, nu: Any, sigma: Any) -> Any:
        return sigma

    def random(self, rng: Generator, nu: Any, sigma: Any) -> Any:
        return sigma * np.abs(rng.standard_t(nu))


class Cauchy(StudentT):
    """Cauchy(alpha, beta): a location and a scale."""

    @staticmethod
    def parameters(alpha: Any, beta: Any) -> Parameters:
        return 1, alpha, beta


class HalfCauchy(HalfStudentT):
    """HalfCauchy(beta): a scale."""

    @staticmethod
    def parameters(beta: Any) -> Parameters:
        return 1, beta


class Laplace(Variable):
    """Laplace(mu, b): a location and a scale."""

    unsigned = (1,)

    @staticmethod
    def parameters(mu: Any, b: Any) -> Parameters:
        return mu, b

    def log_density(self, x: Any, mu: Any, b: Any) -> Terms:
        return [abs(x - mu) * (-1 / b), -log(2 * b)]

    def random(self, rng: Generator, mu: Any, b: Any) -> Any:
        return rng.laplace(mu, b)


class Exponential(Positive):
    """Exponential(lam=1): a rate; or `scale`."""

    unsigned = (0,)

    @staticmethod
    def parameters(lam: Any = None, scale: Any = None) -> Parameters:
        name, value = _one_of(1.0, lam=lam, scale=scale)
        return (1 / value if name == "scale" else value,)

    def log_density(self, x: Any, lam: Any) -> Terms:
        return [-lam * x, log(lam)]

    def typical(self, lam: Any) -> Any:
        return 1 / lam

    def random(self, rng: Generator, lam: Any) -> Any:
        return rng.exponential(1 / lam)


class Gamma(Positive):
    """Gamma(alpha, beta): a shape and a rate; or `mu` and `sigma`."""

    includes_ends, unsigned = False, (0, 1)

    @staticmethod
    def parameters(
        alpha: Any = None, beta: Any = None, mu: Any = None, sigma: Any = None, sd: Any = None
    ) -> Parameters:
        sigma = sigma if sd is None else _scale(sigma=sigma, sd=sd)
        if moments := _pair((alpha, beta), (mu, sigma), "alpha and beta, or mu and sigma"):
            mu, sigma = moments
            return (mu / sigma) ** 2 * (sigma > 0), mu / sigma**2
        return alpha, beta

    def log_density(self, x: Any, alpha: Any, beta: Any) -> Terms:
        return [(alpha - 1) * log(x), -beta * x, alpha * log(beta) - gammaln(alpha)]

    def typical(self, alpha: Any, beta: Any) -> Any:
        return alpha / beta

    def random(self, rng: Generator, alpha: Any, beta: Any) -> Any:
        return rng.gamma(alpha, 1 / beta)


class InverseGamma(Gamma):
    """InverseGamma(alpha, beta=1): a shape and a scale; or `mu` and `sigma`."""

    @staticmethod
    def parameters(
        alpha: Any = None, beta: Any = None, mu: Any = None, sigma: Any = None, sd: Any = None
    ) -> Parameters:
        beta = 1 if beta is None and alpha is not None else beta
        shape, rate = Gamma.parameters(alpha, beta, mu, sigma, sd)
        return (shape, rate) if mu is None else ((shape + 2) * (shape > 0), (shape + 1) * mu)

    def log_density(self, x: Any, alpha: Any, beta: Any) -> Terms:
        return [-(alpha + 1) * log(x), -beta / x, alpha * log(beta) - gammaln(alpha)]

    def typical(self, alpha: Any, beta: Any) -> Any:
        return beta / np.where(alpha > 1, alpha - 1, alpha + 1)

    def random(self, rng: Generator, alpha: Any, beta: Any) -> Any:
        return beta / rng.gamma(alpha)


class Beta(Variable):
    """Beta(alpha, beta); or `mu` with `sigma` or `nu`."""

    includes_ends, unsigned = False, (0, 1)

    @staticmethod
    def parameters(
        alpha: Any = None,
        beta: Any = None,
        mu: Any = None,
        sigma: Any = None,
        nu: Any = None,
        sd: Any = None,
    ) -> Parameters:
        name, spread = _one_of(1.0, sigma=sigma, nu=nu, sd=sd)
        names = "alpha and beta, or mu with sigma or nu"
        if moments := _pair((alpha, beta), (mu, spread if name else None), names):
            mu, spread = moments
            nu = spread if name == "nu" else (mu * (1 - mu) / spread**2 - 1) * (spread > 0)
            return mu * nu, (1 - mu) * nu
        return alpha, beta

    def support(self, alpha: Any, beta: Any) -> Parameters:
        return 0, 1

    def log_density(self, x: Any, alpha: Any, beta: Any) -> Terms:
        constant = gammaln(alpha + beta) - gammaln(alpha) - gammaln(beta)
        return [(alpha - 1) * log(x), (beta - 1) * log1p(-x), constant]

    def typical(self, alpha: Any, beta: Any) -> Any:
        return alpha / (alpha + beta)

    def random(self, rng: Generator, alpha: Any, beta: Any) -> Any:
        return rng.beta(alpha, beta)


class Binomial(Variable):
    """Binomial(n, p); or `logit_p`. It must be observed."""

    is_discrete = True

    @staticmethod
    def parameters(n: Any, p: Any = None, logit_p: Any = None) -> Parameters:
        name, value = _one_of(p=p, logit_p=logit_p)
        return n, sigmoid(value) if name == "logit_p" else value

    def support(self, n: Any, p: Any) -> Parameters:
        return 0, n

    def log_density(self, x: Any, n: Any, p: Any) -> Terms:
        ways = [
            require(apply("floor", n) == n),
            gammaln(n + 1) - gammaln(x + 1) - gammaln(n - x + 1),
        ]
        if (logit := p.argument_of("sigmoid")) is not None:
            return [apply("logit_term", x, n, logit), *ways]
        return [require((p >= 0) & (p <= 1)), _xlogy(x, p), _xlogy(n - x, 1 - p), *ways]

    def random(self, rng: Generator, n: Any, p: Any) -> Any:
        return rng.binomial(n.astype(np.int64), p)


class Bernoulli(Binomial):
    """Bernoulli(p); or `logit_p`. It must be observed."""

    @staticmethod
    def parameters(p: Any = None, logit_p: Any = None) -> Parameters:
        return Binomial.parameters(1, p, logit_p)


class Poisson(Positive):
    """Poisson(mu). It must be observed."""

    is_discrete = True

    @staticmethod
    def parameters(mu: Any) -> Parameters:
        return (mu,)

    def log_density(self, x: Any, mu: Any) -> Terms:
        if (log_mu := mu.argument_of("exp")) is not None:
            return [apply("poisson_term", x, log_mu), -gammaln(x + 1)]
        return [require(mu >= 0), _xlogy(x, mu), -mu, -gammaln(x + 1)]

    def random(self, rng: Generator, mu: Any) -> Any:
        return rng.poisson(mu)


class NegativeBinomial(Positive):
    """NegativeBinomial(mu, alpha); or `p` for `mu`, and `n` for `alpha`. It must be observed."""

    is_discrete, unsigned = True, (0, 1)

    @staticmethod
    def parameters(mu: Any = None, alpha: Any = None, p: Any = None, n: Any = None) -> Parameters:
        (name, value), (_, alpha) = _one_of(mu=mu, p=p), _one_of(alpha=alpha, n=n)
        return alpha * (1 - value) / value if name == "p" else value, alpha

    def log_density(self, x: Any, mu: Any, alpha: Any) -> Terms:
        odds = log(mu) - log(alpha)
        exact = gammaln(x + alpha) - gammaln(alpha) + x * odds - (x + alpha) * softplus(odds)
        # With a huge alpha the gamma functions cancel to noise, and the limit is a Poisson.
        return [switch(alpha < 1e9, exact, x * log(mu) - mu), -gammaln(x + 1)]

    def random(self, rng: Generator, mu: Any, alpha: Any) -> Any:
        return rng.poisson(rng.gamma(alpha, mu / alpha))
