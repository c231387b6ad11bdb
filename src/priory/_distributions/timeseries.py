"""Series in time, each of which is one event. A parameter `times` is zeros, one for each value."""

# Each distribution draws from parameters of its own.
# mypy: disable-error-code="override"

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
from numpy.random import Generator

from priory._base.types import Array
from priory._distributions.base import Distribution, as_real, restricted
from priory._distributions.logs import LOG_ROOT_2PI
from priory._distributions.nested import Entries, split_after, supported_density
from priory._graph.array import Expression, Operand, apply, as_expression
from priory._graph.functions import log, sqrt, square, where, zeros
from priory._graph.interpret import interpret
from priory._graph.node import Node, Shape, variable
from priory._graph.numpy_rules import shapes as layouts
from priory._graph.ops.movement import broadcast, broadcast_shapes, concatenate
from priory._graph.ops.recurrence import recurrence
from priory._graph.record import Record, walk_records
from priory._graph.substitute import Substitution


def _normal_terms(residuals: Expression, sigma: Expression) -> Expression:
    return -0.5 * square(residuals * (1 / sigma)) - log(sigma) - LOG_ROOT_2PI


def _length(times: Shape, least: int = 1) -> Shape:
    if times[-1] < least:
        raise ValueError(f"the series needs at least {least} values, and has {times[-1]}")
    return times[-1:]


class RandomWalk(Distribution):
    """A first value, and then independent steps. Time is the axis before those of a step."""

    def __init__(self, first: Distribution, step: Distribution, times: Expression) -> None:
        self.first = first
        self.step = step
        self.times = times

    @property
    def is_discrete(self) -> bool:
        return self.first.is_discrete and self.step.is_discrete

    @property
    def parameters(self) -> tuple[Expression, ...]:
        return *self.first.parameters, *self.step.parameters, self.times

    @property
    def core_ndims(self) -> tuple[int, ...]:
        return *self.first.core_ndims, *self.step.core_ndims, 1

    def event_shape_for(self, shapes: Sequence[Shape]) -> Shape:
        of_first, of_step = split_after(self.first, shapes[:-1])
        first = self.first.event_shape_for(of_first)
        step = self.step.event_shape_for(of_step)
        if first != step:
            raise ValueError(f"an event of init_dist has shape {first}, and one of a step {step}")
        return *_length(shapes[-1]), *step

    def checks(self) -> list[Expression]:
        return [*self.first.checks(), *self.step.checks()]

    def log_density(self, x: Expression) -> Expression:
        """Time goes before the batch, where the inner parameters broadcast along it."""
        event_ndim = len(self.event_shape)
        x = x[(None,) * (len(self.batch_shape) + event_ndim - x.ndim)]
        series = apply(layouts.moveaxis, x, -event_ndim, 0)
        steps = supported_density(self.step, series[1:] - series[:-1])
        return supported_density(self.first, series[0]) + steps.sum(axis=0)

    def support_point(self) -> Expression:
        event_ndim = len(self.step.event_shape)

        def with_time_axis(inner: Distribution) -> Expression:
            point = inner.support_point() + zeros(inner.event_shape)
            return point[..., None, *[slice(None)] * event_ndim]

        n_steps = ((self.times + 1).cumsum() - 1)[:, *[None] * event_ndim]
        return with_time_axis(self.first) + n_steps * with_time_axis(self.step)

    def random(self, rng: Generator, size: Shape, *parameters: Array) -> Array:
        time = len(size)
        n_steps = parameters[-1].shape[-1] - 1
        of_first, of_step = split_after(self.first, parameters[:-1])
        first = self.first.random(rng, size, *of_first)
        steps = self.step.random(rng, (*size, n_steps), *(np.expand_dims(x, time) for x in of_step))
        return np.concatenate([np.expand_dims(first, time), steps], time).cumsum(axis=time)


class AR(Distribution):
    """x[t] is `level` + rho[0] x[t - 1] + rho[1] x[t - 2] + ..., plus normal noise."""

    def __init__(
        self,
        level: Operand,
        rho: Expression,
        sigma: Operand,
        first: Distribution,
        times: Expression,
    ) -> None:
        self.level = as_real(level)
        self.rho = rho
        self.sigma = as_real(sigma)
        self.times = times
        self.order = rho.node.shape[-1]
        self.first = Entries("init_dist", first, zeros(self.order))

    @property
    def parameters(self) -> tuple[Expression, ...]:
        return self.level, self.rho, self.sigma, self.times, *self.first.parameters

    @property
    def core_ndims(self) -> tuple[int, ...]:
        return 0, 1, 0, 1, *self.first.core_ndims

    def event_shape_for(self, shapes: Sequence[Shape]) -> Shape:
        _, rho, _, times, *of_first = shapes
        if rho[-1:] != self.first.event_shape_for(of_first):
            raise ValueError(f"the order is {self.order}, and rho now has {rho[-1]} lags")
        return _length(times, self.order)

    def checks(self) -> list[Expression]:
        return [self.sigma > 0, *self.first.checks()]

    def log_density(self, x: Expression) -> Expression:
        order = self.order
        mean = self.level[..., None]
        for lag in range(1, order + 1):
            mean = mean + self.rho[..., lag - 1, None] * x[..., order - lag : -lag]
        later = _normal_terms(x[..., order:] - mean, self.sigma[..., None])
        return self.first.log_density(x[..., :order]) + later.sum(axis=-1)

    def support_point(self) -> Expression:
        return self.first.support_point()[..., -1:] + self.times

    def random(self, rng: Generator, size: Shape, *parameters: Array) -> Array:
        level, rho, sigma, times, *of_first = parameters
        series = rng.normal(level, sigma, (times.shape[-1], *size))
        series[: self.order] = np.moveaxis(self.first.random(rng, size, *of_first), -1, 0)
        oldest_first = np.moveaxis(rho, -1, 0)[::-1].copy()
        for t in range(self.order, len(series)):
            series[t] += (oldest_first * series[t - self.order : t]).sum(axis=0)
        return np.moveaxis(series, 0, -1)


def _garch_variances(first: Node, news: Node, beta: Node) -> Node:
    """Return v, for which v[0] is `first` and v[t] is news[t - 1] + beta v[t - 1]."""
    batch = broadcast_shapes(first.shape[:-1], news.shape[:-1])
    parts = [broadcast(part, (*batch, part.shape[-1])) for part in (first, news)]
    return recurrence(beta, concatenate(parts, -1), -1)


@dataclass(eq=False)
class GARCH11(Distribution):
    """Bollerslev (1986), "Generalized autoregressive conditional heteroskedasticity"."""

    omega: Expression
    alpha: Expression
    beta: Expression
    initial_vol: Expression
    times: Expression

    core_ndims = (0, 0, 0, 0, 1)

    def event_shape_for(self, shapes: Sequence[Shape]) -> Shape:
        return _length(shapes[-1])

    def checks(self) -> list[Expression]:
        return [self.initial_vol > 0]

    def log_density(self, x: Expression) -> Expression:
        omega, alpha, beta, initial_vol = (each[..., None] for each in self.parameters[:-1])
        news = omega + alpha * square(x[..., :-1])
        variances = apply(_garch_variances, square(initial_vol), news, beta)
        terms = -0.5 * (square(x) / variances + log(variances)) - LOG_ROOT_2PI
        return where(variances > 0, terms, -np.inf).sum(axis=-1)

    def support_point(self) -> Expression:
        return self.times

    def random(self, rng: Generator, size: Shape, *parameters: Array) -> Array:
        omega, alpha, beta, initial_vol, times = parameters
        series = rng.standard_normal((times.shape[-1], *size))
        variance = initial_vol**2
        for t in range(len(series)):
            if np.any(variance < 0):
                raise ValueError("omega, alpha_1 and beta_1 make its variance negative")
            series[t] *= np.sqrt(variance)
            variance = omega + alpha * series[t] ** 2 + beta * variance
        return np.moveaxis(series, 0, -1)


def _stand_in(shape: Shape = ()) -> Expression:
    return as_expression(variable(os.urandom(16), shape))


class EulerMaruyama(Distribution):
    """Steps of dx = f dt + g dW (Maruyama, 1955), where ``f, g = sde(x, *arguments)``.

    `sde` is called once, on stand-ins for scalars, and what it recorded serves any shape. The
    variables and data that it reads from outside become further arguments.
    """

    def __init__(
        self,
        dt: Operand,
        sde: Callable[..., Sequence[Operand]],
        arguments: Sequence[Operand],
        first: Distribution,
        times: Expression,
    ) -> None:
        if first.event_shape:
            raise ValueError(f"init_dist must be of scalars, not of shape {first.event_shape}")
        self.dt = as_real(dt)
        self.first = first
        self.times = times
        stand_ins = [_stand_in() for _ in range(1 + len(arguments))]
        returned = sde(*stand_ins)
        if not isinstance(returned, tuple | list) or len(returned) != 2:
            raise TypeError(f"sde_fn must return the drift and the diffusion, got {returned!r}")
        recorded = tuple(map(as_real, returned))
        if any(each.node.size != 1 for each in recorded):
            raise ValueError("sde_fn must return scalars for scalars; pass arrays in sde_pars")
        recorded = tuple(each.reshape(()) if each.ndim else each for each in recorded)

        outside = _independent_parts(recorded, stand_ins)
        for_outside = {each: _stand_in() for each in outside}
        self.recorded = Substitution(for_outside)(recorded)
        self.stand_ins = (*stand_ins, *for_outside.values())
        self.arguments = tuple(map(as_real, (*arguments, *outside)))

    @property
    def parameters(self) -> tuple[Expression, ...]:
        return *self.first.parameters, self.dt, *self.arguments, self.times

    @property
    def core_ndims(self) -> tuple[int, ...]:
        return *self.first.core_ndims, 0, *[0] * len(self.arguments), 1

    def event_shape_for(self, shapes: Sequence[Shape]) -> Shape:
        return _length(shapes[-1])

    def checks(self) -> list[Expression]:
        return [self.dt > 0, *self.first.checks()]

    def _drift_and_diffusion(self, *values: Expression) -> tuple[Expression, Expression]:
        drift, diffusion = Substitution(dict(zip(self.stand_ins, values, strict=True)))(
            self.recorded
        )
        return drift, diffusion

    def log_density(self, x: Expression) -> Expression:
        before = x[..., :-1]
        dt = self.dt[..., None]
        drift, diffusion = self._drift_and_diffusion(
            before, *(a[..., None] for a in self.arguments)
        )
        terms = _normal_terms(x[..., 1:] - (before + dt * drift), sqrt(dt) * diffusion)
        later = restricted(terms, [diffusion > 0]).sum(axis=-1)
        return supported_density(self.first, x[..., 0]) + later

    def support_point(self) -> Expression:
        return as_real(self.first.support_point())[..., None] + self.times

    def random(self, rng: Generator, size: Shape, *parameters: Array) -> Array:
        of_first, (dt, *arguments, times) = split_after(self.first, parameters)
        series = rng.standard_normal((times.shape[-1], *size))
        series[0] = self.first.random(rng, size, *of_first)
        leaves = [_stand_in(each.shape) for each in (series[0], *arguments)]
        nodes = [each.node for each in self._drift_and_diffusion(*leaves)]
        keys = [leaf.node.params[0] for leaf in leaves]
        for t in range(1, len(series)):
            values = dict(zip(keys, (series[t - 1], *arguments), strict=True))
            drift, diffusion = interpret(nodes, values)
            if np.any(diffusion < 0):
                raise ValueError(f"sde_fn gives a negative diffusion at step {t}")
            series[t] = series[t - 1] + dt * drift + np.sqrt(dt) * diffusion * series[t]
        return np.moveaxis(series, 0, -1)


def _independent_parts(
    roots: Sequence[Expression], stand_ins: Sequence[Expression]
) -> list[Expression]:
    """Return the largest parts of the roots that use no stand-in, but a variable or data."""
    dependent: set[Record] = set(stand_ins)
    parts: dict[Record, None] = dict.fromkeys(roots)
    for record in walk_records(roots):
        if not dependent.isdisjoint(record.inputs):
            dependent.add(record)
            parts.update(dict.fromkeys(record.inputs))
    return [
        cast(Expression, part)
        for part in parts
        if part not in dependent and (part.follows_data or not part.node.is_constant)
    ]
