"""PyMC's names and arguments for time series.

A series is one event. Its length comes from `steps`, or else from `shape`, `dims` or the
observations, and follows `set_data`. Parameters that are arrays make a batch of series.
"""

# Each distribution has arguments of its own.
# mypy: disable-error-code="override"

from collections.abc import Callable, Sequence

import numpy as np

from priory._base.alerts import PrioryWarning, warn
from priory._base.validation import as_count
from priory._distributions import continuous, multivariate, timeseries
from priory._distributions.base import Distribution, as_real
from priory._graph.array import Expression, Operand, as_expression, as_of_today
from priory._graph.functions import zeros
from priory.pymc._random import Lengths, RandomVariable
from priory.pymc._variable import Variable
from priory.pymc.distributions._arguments import Option, scale_from
from priory.pymc.distributions._nested import entries_distribution, inner_distribution, last_lengths
from priory.pymc.distributions.multivariate import MvNormal, MvStudentT

__all__ = [
    "AR",
    "GARCH11",
    "EulerMaruyama",
    "GaussianRandomWalk",
    "MvGaussianRandomWalk",
    "MvStudentTRandomWalk",
    "RandomWalk",
]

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
    return continuous.Normal(as_real(0), as_real(_WIDE))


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

    Parameters
    ----------
    name : str
    init_dist, innovation_dist : random variable
        The distributions of the first value and of a step, made by ``.dist()``. If they are of
        vectors, time is the last axis but one.
    steps : int, optional
        One less than the length.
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

    Parameters
    ----------
    name : str
    mu, sigma : array_like
        The mean and the standard deviation of a step.
    init_dist : random variable, optional
        The first value's distribution; by default ``Normal.dist(0, 100)``, with a warning.
    steps : int, optional
        One less than the length.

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
        return _walk(init_dist, continuous.Normal(as_real(mu), as_real(sigma)), steps, shape)


class MvGaussianRandomWalk(Variable):
    """A random walk of shape (..., steps + 1, K), whose steps are an `MvNormal`.

    Parameters
    ----------
    name : str
    mu, cov, tau, chol, lower
        Those of a step.
    init_dist : random variable, optional
        The first vector's distribution; by default of covariance ``100 * I``, with a warning.
    steps : int, optional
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
    """As `MvGaussianRandomWalk`, with the steps and the arguments of an `MvStudentT`."""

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

    Parameters
    ----------
    name : str
    rho : array_like of shape (..., order), or (..., order + 1) with `constant`
    sigma, tau : array_like, optional
        The noise's standard deviation, by default 1, or its precision.
    init_dist : random variable, optional
        The distribution of the first `order` values, as scalars or as a vector; by default
        ``Normal.dist(0, 100)``, with a warning.
    steps : int, optional
        The length less the order.
    constant : bool
        Whether the first entry of `rho` is a term that is added at each step.
    ar_order : int, optional
        By default the last axis of `rho` gives it.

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
        n_given, n_levels = rho.node.shape[-1], 1 if constant else 0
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
        noise, times = scale_from(sigma=sigma, tau=tau), _times(steps, shape, order)
        if init_dist is None:
            return timeseries.AR(level, lags, noise, _default_start(), times)
        first = entries_distribution("init_dist", init_dist, shape)
        return timeseries.AR(level, lags, noise, first, times)


class GARCH11(Variable):
    """Normal noise of variance ``v[t] = omega + alpha_1 * x[t - 1]**2 + beta_1 * v[t - 1]``.

    Parameters
    ----------
    name : str
    omega, alpha_1, beta_1 : array_like
    initial_vol : array_like
        The first value's standard deviation.
    steps : int, optional
        One less than the length.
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
    """The stochastic differential equation ``dx = f dt + g dW``, in steps of `dt`.

    Parameters
    ----------
    name : str
    dt : float
    sde_fn : callable
        ``sde_fn(x, *sde_pars)`` returns `f` and `g`, entry by entry. It is called once.
    sde_pars : tuple of array_like
    init_dist : random variable, optional
        The first value's distribution; by default ``Normal.dist(0, 100)``, with a warning.
    steps : int, optional
        One less than the length.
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
