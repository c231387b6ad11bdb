"""The estimators' families and the log-likelihood of their network, on whole arrays.

Each function is the twin of one in _core/network/estimator/families.pxi. It takes outputs of shape
(outputs, rows) and y's columns, and returns each row's log-likelihood and its derivatives by the
outputs.
"""

from typing import TypeAlias

import numpy as np
from scipy import special, stats

from priory._base.types import Floats
from priory._models.table_network import Architecture, Inputs, TileFunction

Terms: TypeAlias = tuple[Floats, Floats]


def noise_scale(function: TileFunction, output: Floats) -> Terms:
    """Return the scale, and its derivative by the output."""
    excess = 1 / (np.exp(-output) + 1 / function.ceiling)
    return function.floor + excess, excess**2 * np.exp(-output)


def component(
    function: TileFunction,
    location: Floats,
    log_scale: Floats,
    shift: Floats,
    df: Floats | None,
    columns: Floats,
) -> Terms:
    """A normal, or a Student t. A known variance widens it, and a censored row lies beyond y.

    The derivatives are by the location, the log of the scale, and the arcsinh of the shift.
    """
    y, known_variance, is_censored = columns[:3]
    own, slope = noise_scale(function, log_scale)
    scale = np.sqrt(own**2 + known_variance)
    z = (y - location - own * np.sinh(shift)) / scale
    standard = stats.norm() if df is None else stats.t(df)
    log_density, log_survival = standard.logpdf(z), standard.logsf(z)
    pull = z if df is None else (df + 1) * z / (df + z**2)
    pull = np.where(is_censored, np.exp(log_density - log_survival), pull)
    by_log_scale = np.where(is_censored, pull * z, pull * z - 1)
    by_own = by_log_scale * own / scale**2 + pull * np.sinh(shift) / scale
    return (
        np.where(is_censored, log_survival, log_density - np.log(scale)),
        np.array([pull / scale, by_own * slope, pull * own * np.cosh(shift) / scale]),
    )


def student(function: TileFunction, outputs: Floats, columns: Floats) -> Terms:
    location, log_scale, df = outputs
    values, slopes = component(function, location, log_scale, 0 * df, df, columns)
    return values, np.vstack([slopes[:2], 0 * df])


def with_zeros(logit: Floats, is_zero: Floats, values: Floats, slopes: Floats) -> Terms:
    """Mix in a mass at zero. `values` are the log-likelihoods of the rest."""
    from_mass = np.where(is_zero, special.log_expit(logit), -np.inf)
    total = np.logaddexp(from_mass, special.log_expit(-logit) + values)
    share = np.exp(from_mass - total)
    return total, np.insert(slopes * (1 - share), 1, share - special.expit(logit), axis=0)


def normal_mixture(function: TileFunction, outputs: Floats, columns: Floats) -> Terms:
    of_components = np.delete(outputs, 1, axis=0) if function.has_zero else outputs
    location, log_scale, *further = of_components
    shifts = np.vstack([np.zeros((3, len(location))), *further]).reshape(function.n_parts, 3, -1)
    parts = [component(function, location, log_scale + b, a, None, columns) for a, b, _ in shifts]
    log_prior = special.log_softmax(shifts[:, 2], axis=0)
    joint = log_prior + [values for values, _ in parts]
    values = special.logsumexp(joint, axis=0)
    posterior = special.softmax(joint, axis=0)
    own = posterior[:, None] * [slopes for _, slopes in parts]
    by_further = np.stack([own[:, 2], own[:, 1], posterior - np.exp(log_prior)], axis=1)[1:]
    slopes = np.vstack([own[:, :2].sum(axis=0), *by_further])
    if not function.has_zero:
        return values, slopes
    return with_zeros(outputs[1], columns[3], np.where(columns[3], -np.inf, values), slopes)


def negative_binomial(function: TileFunction, outputs: Floats, columns: Floats) -> Terms:
    y = columns[0]
    log_mean = function.centre + function.spread * outputs[0]
    beyond = 1 + np.maximum(log_mean - function.knee, 0)
    mean = np.exp(np.minimum(log_mean, function.knee)) * beyond
    dispersion, slope = noise_scale(function, outputs[-1])
    size = 1 / dispersion
    values = stats.nbinom.logpmf(y, size, size / (size + mean))
    excess = (y - mean) / (size + mean)
    by_size = special.digamma(y + size) - special.digamma(size) - np.log1p(mean / size) - excess
    slopes = np.array([size * excess * function.spread / beyond, -by_size * size**2 * slope])
    return with_zeros(outputs[1], y == 0, values, slopes) if function.has_zero else (values, slopes)


def ordinal(function: TileFunction, outputs: Floats, columns: Floats) -> Terms:
    """A logistic variable falls between two cut points (McCullagh, 1980)."""
    level = columns[0].astype(int)
    rows = np.arange(outputs.shape[1])
    gaps = np.exp(outputs[2:])
    (scale, slope) = noise_scale(function, outputs[1])
    far = np.full((1, len(rows)), 1e20)
    cuts = function.centre + np.vstack([-far, 0 * far, gaps.cumsum(axis=0), far])
    low, high = ((cuts[level + side, rows] - outputs[0]) / scale for side in (0, 1))
    chance = special.expit(high) * special.expit(-low) * -np.expm1(low - high)
    by_low, by_high = -stats.logistic.pdf(low) / chance, stats.logistic.pdf(high) / chance
    cut_above_gap = np.arange(1, function.n_parts - 1)[:, None]
    by_gaps = np.where(cut_above_gap < level, by_low, 0)
    by_gaps += np.where(cut_above_gap <= level, by_high, 0)
    slopes = [-(by_low + by_high), -(by_low * low + by_high * high) * slope, *(by_gaps * gaps)]
    return np.log(chance), np.array(slopes) / scale


def correlated_normal(function: TileFunction, outputs: Floats, columns: Floats) -> Terms:
    n = function.n_parts
    scale, slope = noise_scale(function, outputs[n : 2 * n])
    scaled = (columns - outputs[:n]) / scale
    below = np.tril_indices(n, -1)
    triangle = np.repeat(np.eye(n)[..., None], outputs.shape[1], axis=2)
    triangle[below] = outputs[2 * n :]
    innovations = np.einsum("jkr,kr->jr", triangle, scaled)
    pull = np.einsum("jkr,jr->kr", triangle, innovations)
    by_triangle = -innovations[below[0]] * scaled[below[1]]
    return (
        (stats.norm.logpdf(innovations) - np.log(scale)).sum(axis=0),
        np.vstack([pull / scale, (pull * scaled - 1) * slope / scale, by_triangle]),
    )


def bernoulli(function: TileFunction, outputs: Floats, columns: Floats) -> Terms:
    return special.log_expit((2 * columns[0] - 1) * outputs[0]), columns - special.expit(outputs)


def categorical(function: TileFunction, outputs: Floats, columns: Floats) -> Terms:
    log_chances = special.log_softmax(outputs, axis=0)
    is_chosen = columns == np.arange(function.n_parts)[:, None]
    return (log_chances * is_chosen).sum(axis=0), is_chosen - np.exp(log_chances)


TILE_FUNCTIONS = {
    twin.__name__: twin
    for twin in (
        student, normal_mixture, negative_binomial, ordinal, correlated_normal, bernoulli,
        categorical,
    )
}  # fmt: skip


def log_likelihood(
    architecture: Architecture,
    function: TileFunction,
    offsets: Floats,
    inputs: Inputs,
    columns: Floats,
    row_weights: Floats,
    x: Floats,
) -> tuple[float, Floats]:
    """Return the log-likelihood of the weights x, and its gradient."""
    outputs, activations = architecture.forward(x, inputs, offsets)
    values, slopes = TILE_FUNCTIONS[function.name](function, outputs, columns)
    gradient = architecture.jacobian(x, inputs, activations, slopes) @ row_weights
    by_constants = slopes[architecture.n_varying :][: architecture.n_constant]
    gradient[architecture.constants] = by_constants @ row_weights
    return float(values @ row_weights), gradient
