"""PyMC's names and arguments for time series.

A series is one event. Its length comes from `steps`, or else from `shape`, `dims` or the
observations, and follows `set_data`. Parameters that are arrays make a batch of series.
"""

# Each distribution has arguments of its own.
# mypy: disable-error-code="override", no-implicit-reexport

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from priory._base.alerts import PrioryWarning, warn
from priory._base.validation import as_count
from priory._distributions import multivariate, timeseries
from priory._distributions.base import Distribution, as_real
from priory._distributions.continuous import symmetric
from priory._graph.array import Expression, Operand, as_expression, as_of_today
from priory._graph.functions import zeros
from priory.pymc._exports import distributions_in
from priory.pymc._random import Lengths, RandomVariable
from priory.pymc._variable import Variable
from priory.pymc.distributions._arguments import Option, scale_from
from priory.pymc.distributions._nested import entries_distribution, inner_distribution, last_lengths
from priory.pymc.distributions.multivariate import MvNormal, MvStudentT

if not TYPE_CHECKING:  # a type checker exports what the module defines
    __all__ = distributions_in(__name__)

# PyMC's default for a first value: a standard deviation for scalars, but a variance for vectors.
_WIDE = 100.0


def _times(steps: Option, shape: Lengths, n_first: int = 1, event_ndim: int = 1) -> Expression:
    """Return a zero for each of the first values, and for each step."""
    if steps is None:
        return zeros(last_lengths(shape, event_ndim, "steps")[0])
    count = as_expression(steps)
    if count.ndim:
        raise ValueError(f"steps must be one number, and has shape {count.node.shape}")
    if count.node.is_constant:
        as_count("steps", count.eval().item(), 0)
    return zeros(count.astype(int) + n_first)


def _default_start(event: Sequence[int] = ()) -> Distribution:
    default = f"MvNormal.dist(0, {_WIDE:g} * I)" if event else f"Normal.dist(0, {_WIDE:g})"
    warn(
        f"a time series has no init_dist, so its initial distribution is {default}; pass "
        "init_dist to choose one",
        PrioryWarning,
    )
    if event:
        return multivariate.MvNormal(as_real(0), as_real(np.sqrt(_WIDE) * np.eye(event[0])))
    return symmetric.Normal(as_real(0), as_real(_WIDE))


def _first(
    init_dist: RandomVariable | None, shape: Lengths, event: Sequence[int] = ()
) -> Distribution:
    if init_dist is None:
        return _default_start(event)
    return inner_distribution("init_dist", init_dist, shape)


def _walk(
    init_dist: RandomVariable | None, step: Distribution, steps: Option, shape: Lengths
) -> Distribution:
    times = _times(steps, shape, event_ndim=1 + len(step.event_shape))
    return timeseries.RandomWalk(_first(init_dist, shape, step.event_shape), step, times)


class RandomWalk(Variable):
    """A first value, and then the running sum of independent steps.

    Support: the series whose first value and steps their distributions allow. Density::

        f(x) = pdf(init_dist, x[0]) * prod(pdf(innovation_dist, x[1:] - x[:-1]))

    Parameters
    ----------
    init_dist, innovation_dist : random variable
        The distributions of the first value and of a step, made by ``.dist()``. If they are of
        vectors, time is the last axis but one.
    steps : int, optional
        One less than the length, which by default comes from `shape`, `dims` or `observed`.
    """

    @staticmethod
    def distribution_from(
        init_dist: RandomVariable,
        innovation_dist: RandomVariable,
        steps: Option = None,
        shape: Lengths = None,
    ) -> Distribution:
        step = inner_distribution("innovation_dist", innovation_dist, shape)
        return _walk(init_dist, step, steps, shape)


class GaussianRandomWalk(Variable):
    """A random walk whose steps are normal.

    Support: all real series, along the last axis. Density::

        f(x) = pdf(init_dist, x[0]) * prod(pdf(Normal(mu, sigma), x[1:] - x[:-1]))

    Parameters
    ----------
    mu, sigma : tensor_like, default 0 and 1
        The mean and the standard deviation of a step.
    init_dist : random variable, optional
        The first value's distribution, made by ``.dist()``. By default it is
        ``Normal.dist(0, 100)``, with a warning.
    steps : int, optional
        One less than the length, which by default comes from `shape`, `dims` or `observed`.

    Examples
    --------
    >>> import priory.pymc as pm
    >>> pm.GaussianRandomWalk.dist(sigma=[1, 2], init_dist=pm.Normal.dist(), steps=9).shape
    (2, 10)
    """

    @staticmethod
    def distribution_from(
        mu: Operand = 0.0,
        sigma: Operand = 1.0,
        *,
        init_dist: RandomVariable | None = None,
        steps: Option = None,
        shape: Lengths = None,
    ) -> Distribution:
        return _walk(init_dist, symmetric.Normal(as_real(mu), as_real(sigma)), steps, shape)


class MvGaussianRandomWalk(Variable):
    """A random walk whose steps are an `MvNormal`. Pass one of `cov`, `tau` and `chol`.

    Support: all real arrays of shape (steps + 1, K). Density::

        f(x) = pdf(init_dist, x[0]) * prod(pdf(MvNormal(mu, cov), x[1:] - x[:-1]))

    Parameters
    ----------
    mu : tensor_like of shape (..., K), or a number
        The mean of a step.
    cov, tau : tensor_like of shape (..., K, K), optional
        The covariance, or its inverse. Where it is not positive definite the density is zero.
    chol : tensor_like of shape (..., K, K), optional
        The covariance's Cholesky factor: triangular, with no zero on its diagonal.
    lower : bool, default True
        Whether `chol` is the lower factor, and not the upper.
    init_dist : random variable, optional
        The first vector's distribution, made by ``.dist()``. By default it is normal, with mean 0
        and covariance ``100 * I``, and there is a warning.
    steps : int, optional
        One less than the length, which by default comes from `shape`, `dims` or `observed`.
    """

    @staticmethod
    def distribution_from(
        mu: Operand,
        *,
        cov: Option = None,
        tau: Option = None,
        chol: Option = None,
        lower: bool = True,
        init_dist: RandomVariable | None = None,
        steps: Option = None,
        shape: Lengths = None,
    ) -> Distribution:
        step = MvNormal.distribution_from(mu, cov, tau=tau, chol=chol, lower=lower)
        return _walk(init_dist, step, steps, shape)


class MvStudentTRandomWalk(Variable):
    """A random walk whose steps are an `MvStudentT`. Pass one of `scale`, `tau` and `chol`.

    Support: all real arrays of shape (steps + 1, K). Density::

        step = MvStudentT(nu, mu=mu, scale=scale)
        f(x) = pdf(init_dist, x[0]) * prod(pdf(step, x[1:] - x[:-1]))

    Parameters
    ----------
    nu : tensor_like
        The degrees of freedom, which are positive. Fewer give heavier tails.
    mu : tensor_like of shape (..., K), or a number
        The location of a step.
    scale : tensor_like of shape (..., K, K), optional
        The scale matrix of a step.
    tau : tensor_like of shape (..., K, K), optional
        The inverse of the scale matrix.
    chol : tensor_like of shape (..., K, K), optional
        The Cholesky factor of the scale matrix.
    lower : bool, default True
        Whether `chol` is the lower factor, and not the upper.
    init_dist : random variable, optional
        The first vector's distribution, made by ``.dist()``. By default it is normal, with mean 0
        and covariance ``100 * I``, and there is a warning.
    cov : tensor_like of shape (..., K, K), optional
        Another name for `scale`. It is not the covariance.
    steps : int, optional
        One less than the length, which by default comes from `shape`, `dims` or `observed`.
    """

    @staticmethod
    def distribution_from(
        *,
        nu: Operand,
        mu: Operand,
        scale: Option = None,
        tau: Option = None,
        chol: Option = None,
        lower: bool = True,
        init_dist: RandomVariable | None = None,
        cov: Option = None,
        steps: Option = None,
        shape: Lengths = None,
    ) -> Distribution:
        step = MvStudentT.distribution_from(
            nu, mu=mu, scale=scale, cov=cov, tau=tau, chol=chol, lower=lower
        )
        return _walk(init_dist, step, steps, shape)


class AR(Variable):
    """An autoregression: ``x[t] = rho[0] * x[t - 1] + rho[1] * x[t - 2] + ...``, plus noise.

    Support: all real series, along the last axis. Density, with no `constant`::

        order = len(rho)
        means = [rho @ x[t - order : t][::-1] for t in range(order, len(x))]
        f(x) = prod(pdf(init_dist, x[:order])) * prod(pdf(Normal(means, sigma), x[order:]))

    Parameters
    ----------
    rho : tensor_like of shape (..., order), or (..., order + 1) with `constant`
        The coefficient of each lag, from the latest value back.
    sigma : tensor_like, default 1
        The noise's standard deviation.
    tau : tensor_like, optional
        The precision ``1 / sigma**2``, in place of `sigma`.
    init_dist : random variable, optional
        The distribution of the first `order` values, as scalars or as a vector. By default it is
        ``Normal.dist(0, 100)``, with a warning.
    steps : int, optional
        The length less the order. By default the length comes from `shape`, `dims` or `observed`.
    constant : bool, default False
        Whether the first entry of `rho` is a term that is added at each step.
    ar_order : int, optional
        The number of lags. By default the last axis of `rho` gives it.

    Examples
    --------
    >>> import priory.pymc as pm
    >>> pm.AR.dist([0.5, 0.2], init_dist=pm.Normal.dist(), steps=8).shape
    (10,)
    """

    @staticmethod
    def distribution_from(
        rho: Operand,
        sigma: Option = None,
        tau: Option = None,
        *,
        init_dist: RandomVariable | None = None,
        steps: Option = None,
        constant: bool = False,
        ar_order: int | None = None,
        shape: Lengths = None,
    ) -> Distribution:
        rho = as_real(rho)
        rho = rho if rho.ndim else rho[None]
        n_given = rho.node.shape[-1]
        n_levels = 1 if constant else 0
        order = n_given - n_levels
        if ar_order is not None:
            order = as_count("ar_order", np.asarray(as_of_today(ar_order)).item())
        if order < 1 or n_given not in (1, order + n_levels):
            raise ValueError(
                f"rho has {n_given} entries on its last axis, and needs "
                f"{max(order, 1) + n_levels}: one for each lag, after any constant"
            )
        if n_given == 1:
            rho = rho + np.zeros(order + n_levels)
        level, lags = (rho[..., 0], rho[..., 1:]) if constant else (as_real(0), rho)
        noise = scale_from(sigma=sigma, tau=tau)
        times = _times(steps, shape, order)
        if init_dist is None:
            return timeseries.AR(level, lags, noise, _default_start(), times)
        first = entries_distribution("init_dist", init_dist, shape)
        return timeseries.AR(level, lags, noise, first, times)


class GARCH11(Variable):
    """Normal noise whose variance follows its own past (Bollerslev, 1986).

    Support: all real series, along the last axis. Density::

        variances = [initial_vol**2]
        for previous in x[:-1]:
            variances.append(omega + alpha_1 * previous**2 + beta_1 * variances[-1])
        f(x) = prod(pdf(Normal(0, sqrt(variances)), x))

    Parameters
    ----------
    omega : tensor_like
        The constant part of each variance.
    alpha_1, beta_1 : tensor_like
        The weights of the previous value's square, and of the previous variance.
    initial_vol : tensor_like
        The first value's standard deviation.
    steps : int, optional
        One less than the length, which by default comes from `shape`, `dims` or `observed`.
    """

    @staticmethod
    def distribution_from(
        omega: Operand,
        alpha_1: Operand,
        beta_1: Operand,
        initial_vol: Operand,
        *,
        steps: Option = None,
        shape: Lengths = None,
    ) -> Distribution:
        weights = as_real(omega), as_real(alpha_1), as_real(beta_1)
        return timeseries.GARCH11(*weights, as_real(initial_vol), _times(steps, shape))


class EulerMaruyama(Variable):
    """The equation ``dx = drift dt + diffusion dW``, in steps of `dt` (Maruyama, 1955).

    Support: all real series, along the last axis. Density::

        drift, diffusion = sde_fn(x[:-1], *sde_pars)
        step = Normal(drift * dt, diffusion * sqrt(dt))
        f(x) = pdf(init_dist, x[0]) * prod(pdf(step, x[1:] - x[:-1]))

    Parameters
    ----------
    dt : tensor_like
        The time between values, which is positive.
    sde_fn : callable
        ``sde_fn(x, *sde_pars)`` returns the drift and the diffusion, entry by entry. It is called
        once, on expressions.
    sde_pars : tuple of tensor_like
        The further arguments of `sde_fn`.
    init_dist : random variable, optional
        The first value's distribution, made by ``.dist()``. By default it is
        ``Normal.dist(0, 100)``, with a warning.
    steps : int, optional
        One less than the length, which by default comes from `shape`, `dims` or `observed`.
    """

    @staticmethod
    def distribution_from(
        dt: Operand,
        sde_fn: Callable[..., Sequence[Operand]],
        sde_pars: Sequence[Operand],
        *,
        init_dist: RandomVariable | None = None,
        steps: Option = None,
        shape: Lengths = None,
    ) -> Distribution:
        times = _times(steps, shape)
        return timeseries.EulerMaruyama(dt, sde_fn, list(sde_pars), _first(init_dist, shape), times)
