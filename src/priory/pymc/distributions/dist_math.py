"""The pieces from which a log density of your own is written. Each returns an expression."""

import math
import operator
from functools import reduce

import numpy as np

from priory._distributions import logs
from priory._distributions.base import as_real
from priory._distributions.continuous import Normal
from priory._graph.array import Expression, Operand, apply, as_expression
from priory._graph.functions import exp, gammaln, log, log_ndtr, softplus, times, where
from priory._graph.node import constant
from priory._graph.ops import elementwise as el
from priory._graph.special import log_bessel_i
from priory.pymc.distributions._arguments import Option, one_of


def _all_hold(conditions: tuple[Operand, ...]) -> Expression:
    return reduce(operator.and_, (as_expression(x).all() for x in conditions), as_expression(True))


def check_parameters(
    expr: Operand, *conditions: Operand, msg: str = "", can_be_replaced_by_ninf: bool = True
) -> Expression:
    """Return `expr` if every entry of every condition holds, and otherwise -inf throughout.

    Parameters
    ----------
    expr : tensor_like
        A log density.
    *conditions : tensor_like of bool
        Tests of the parameters, of any shapes.
    msg : str, optional
        The text of the `ParameterValueError` that is raised at once if plain numbers fail.
    can_be_replaced_by_ninf : bool, default True
        If False, a failure gives NaN in place of -inf.

    Returns
    -------
    Expression
        In the shape of `expr`.

    Examples
    --------
    >>> import priory.pymc as pm
    >>> with pm.Model():
    ...     rate = pm.Data("rate", -1.0)
    >>> print(check_parameters(-3 * rate, rate > 0, msg="rate > 0").eval())
    -inf
    """
    holds = _all_hold(conditions)
    if holds.node.is_constant and not holds.follows_data and not holds.eval():
        from priory.pymc.logprob.utils import ParameterValueError

        raise ParameterValueError(msg or "a parameter is out of its range")
    failure = as_expression(constant(-np.inf if can_be_replaced_by_ninf else np.nan))
    return where(holds, expr, failure)


def check_icdf_parameters(expr: Operand, *conditions: Operand, msg: str = "") -> Expression:
    """Return `expr` if every entry of every condition holds, and otherwise NaN throughout.

    Parameters
    ----------
    expr : tensor_like
        Quantiles.
    *conditions : tensor_like of bool
        Tests of the parameters, of any shapes.
    msg : str, optional
        The text of the `ParameterValueError` that is raised at once if plain numbers fail.

    Returns
    -------
    Expression
        In the shape of `expr`.
    """
    return check_parameters(expr, *conditions, msg=msg, can_be_replaced_by_ninf=False)


def check_icdf_value(expr: Operand, value: Operand) -> Expression:
    """Return `expr` where `value` is from 0 to 1, and NaN elsewhere.

    Parameters
    ----------
    expr : tensor_like
        Quantiles.
    value : tensor_like
        The probabilities at which they were taken.

    Returns
    -------
    Expression
        Entry by entry, in the shape to which the arguments broadcast.
    """
    share = as_real(value)
    return where((share >= 0) & (share <= 1), expr, as_expression(constant(np.nan)))


def logpow(x: Operand, m: Operand) -> Expression:
    """Return ``m * log(x)``. At an `x` of 0, that is 0 if `m` is 0 and otherwise -inf.

    Parameters
    ----------
    x, m : tensor_like
        The base, which is not negative, and the exponent.

    Returns
    -------
    Expression
        Entry by entry, in the shape to which the arguments broadcast.
    """
    x, m = as_real(x), as_real(m)
    return where((log(x) == -np.inf) & (m < 0), -np.inf, times(m, log(x)))


def factln(n: Operand) -> Expression:
    """Return the log of the factorial, ``gammaln(n + 1)``.

    Parameters
    ----------
    n : tensor_like
        It need not be whole.

    Returns
    -------
    Expression
        Entry by entry, in the shape of the argument.
    """
    return gammaln(as_real(n) + 1)


def binomln(n: Operand, k: Operand) -> Expression:
    """Return the log of the number of ways to choose `k` from `n`.

    Parameters
    ----------
    n, k : tensor_like
        Neither need be whole.

    Returns
    -------
    Expression
        Entry by entry, in the shape to which the arguments broadcast.
    """
    return logs.log_choose(as_real(n), as_real(k))


def betaln(x: Operand, y: Operand) -> Expression:
    """Return the log of the beta function, ``gamma(x) * gamma(y) / gamma(x + y)``.

    Parameters
    ----------
    x, y : tensor_like
        Positive numbers.

    Returns
    -------
    Expression
        Entry by entry, in the shape to which the arguments broadcast.
    """
    return logs.log_beta(as_real(x), as_real(y))


def multigammaln(a: Operand, p: int) -> Expression:
    """Return the log of the multivariate gamma function, which normalises a Wishart.

    Parameters
    ----------
    a : tensor_like
        Numbers above ``(p - 1) / 2``.
    p : int
        The dimension.

    Returns
    -------
    Expression
        In the shape of `a`.
    """
    terms = gammaln(as_real(a)[..., None] - np.arange(p) / 2)
    return terms.sum(axis=-1) + p * (p - 1) / 4 * math.log(math.pi)


def zvalue(value: Operand, sigma: Operand, mu: Operand) -> Expression:
    """Return the standard score, ``(value - mu) / sigma``.

    Parameters
    ----------
    value, sigma, mu : tensor_like
        The point, the scale and the location, in that order.

    Returns
    -------
    Expression
        Entry by entry, in the shape to which the arguments broadcast.
    """
    return (as_real(value) - as_real(mu)) / as_real(sigma)


def std_cdf(x: Operand) -> Expression:
    """Return the standard normal cdf.

    Parameters
    ----------
    x : tensor_like
        Any real numbers.

    Returns
    -------
    Expression
        Entry by entry, in the shape of the argument.
    """
    return apply(el.ndtr, x)


def normal_lcdf(mu: Operand, sigma: Operand, x: Operand) -> Expression:
    """Return the log of the chance that a normal variable is below `x`.

    Parameters
    ----------
    mu, sigma : tensor_like
        The variable's mean and standard deviation.
    x : tensor_like
        The bound, which may be far out in either tail.

    Returns
    -------
    Expression
        Entry by entry, in the shape to which the arguments broadcast.
    """
    return log_ndtr(zvalue(x, sigma, mu))


def normal_lccdf(mu: Operand, sigma: Operand, x: Operand) -> Expression:
    """Return the log of the chance that a normal variable is above `x`.

    Parameters
    ----------
    mu, sigma : tensor_like
        The variable's mean and standard deviation.
    x : tensor_like
        The bound, which may be far out in either tail.

    Returns
    -------
    Expression
        Entry by entry, in the shape to which the arguments broadcast.
    """
    return log_ndtr(-zvalue(x, sigma, mu))


def log_diff_normal_cdf(mu: Operand, sigma: Operand, x: Operand, y: Operand) -> Expression:
    """Return the log of the chance that a normal variable is below `x` and above `y`.

    Parameters
    ----------
    mu, sigma : tensor_like
        The variable's mean and standard deviation.
    x, y : tensor_like
        The upper bound, and the lower.

    Returns
    -------
    Expression
        Entry by entry, in the shape to which the arguments broadcast.
    """
    return logs.log_normal_mass(zvalue(y, sigma, mu), zvalue(x, sigma, mu))


def rho2sigma(rho: Operand) -> Expression:
    """Return the softplus, ``log(1 + exp(rho))``, which makes a scale of any number.

    Parameters
    ----------
    rho : tensor_like
        Any real numbers.

    Returns
    -------
    Expression
        Entry by entry, in the shape of the argument.
    """
    return softplus(rho)


def sigma2rho(sigma: Operand) -> Expression:
    """Return the number whose softplus is ``abs(sigma)``, which undoes `rho2sigma`.

    Parameters
    ----------
    sigma : tensor_like
        Scales. Their signs are ignored.

    Returns
    -------
    Expression
        Entry by entry, in the shape of the argument.
    """
    size = abs(as_real(sigma))
    return size + logs.log_one_minus_exp(-size)


rho2sd, sd2rho = rho2sigma, sigma2rho


def log_normal(
    x: Operand,
    mean: Operand,
    *,
    sigma: Option = None,
    w: Option = None,
    rho: Option = None,
    tau: Option = None,
    eps: Operand = 0.0,
) -> Expression:
    """Return a normal log density, whose scale is given in one of four ways.

    Parameters
    ----------
    x, mean : tensor_like
        The point, and the distribution's mean.
    sigma, w, rho, tau : tensor_like, optional
        Pass one. The standard deviation is `sigma`, ``exp(w)``, ``softplus(rho)`` or ``1 / tau``.
    eps : tensor_like, default 0
        Added to the standard deviation.

    Returns
    -------
    Expression
        Entry by entry, in the shape to which the arguments broadcast.
    """
    name, value = one_of(sigma=sigma, w=w, rho=rho, tau=tau)
    scale = {"sigma": value, "w": exp(value), "rho": softplus(value), "tau": 1 / value}[name]
    return Normal(as_real(mean), abs(scale + eps)).log_density(as_real(x))


def log_i0(x: Operand) -> Expression:
    """Return the log of the modified Bessel function of the first kind and order 0.

    Parameters
    ----------
    x : tensor_like
        Any real numbers.

    Returns
    -------
    Expression
        Entry by entry, in the shape of the argument.
    """
    return log_bessel_i(0, abs(as_real(x)))


def i0e(x: Operand) -> Expression:
    """Return the modified Bessel function of the first kind and order 0, times ``exp(-abs(x))``.

    Parameters
    ----------
    x : tensor_like
        Any real numbers.

    Returns
    -------
    Expression
        Entry by entry, in the shape of the argument.
    """
    return exp(log_i0(x) - abs(as_real(x)))


def i1e(x: Operand) -> Expression:
    """Return the modified Bessel function of the first kind and order 1, times ``exp(-abs(x))``.

    Parameters
    ----------
    x : tensor_like
        Any real numbers.

    Returns
    -------
    Expression
        Entry by entry, in the shape of the argument.
    """
    x = as_real(x)
    return where(x == 0, x / 2, apply(el.sign, x) * exp(log_bessel_i(1, abs(x)) - abs(x)))
