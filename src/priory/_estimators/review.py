"""Judges a fit by its predictions on training rows: convergence, width, and what matters."""

import math

import numpy as np

from priory._base.types import Floats
from priory._estimators.curvature import signals
from priory._estimators.ensemble import Member, Mixture, pooled
from priory._estimators.problem import Problem

_MOST_GAIN = 0.15  # nats a row, from the first half of the draws to the second
_MOST_ERROR = 0.5  # the Monte Carlo error of a prediction, as a share of its spread


def has_converged(problem: Problem, members: list[Member]) -> bool:
    """Return whether the fit had stopped improving, and other seeds would predict much the same."""
    rows = problem.probe_rows
    X, y = problem.X[rows], problem.y[rows]
    if problem.n_classes:
        draws = np.stack([member.probabilities(X) for member in members])
        chosen = draws[..., np.arange(len(y)), y.astype(int)]
        early, late = (np.log(half.mean(axis=(0, 1)) + 1e-9) for half in np.split(chosen, 2, 1))
        by_chain, mean = draws.mean(axis=1), draws.mean(axis=(0, 1))
        ratio = by_chain.var(axis=0, ddof=1).sum(axis=1) / (1.01 - (mean**2).sum(axis=1))
    else:
        mixtures = [member.mixture(X) for member in members]
        half = len(members[0].draws) // 2
        early, late = (
            pooled([Mixture(*(a[part] for a in mixture)) for mixture in mixtures]).log_density(y)
            for part in (slice(half), slice(half, None))
        )
        whole, by_chain = pooled(mixtures), np.array([mixture.mean() for mixture in mixtures])
        ratio = by_chain.var(axis=0, ddof=1) / (whole.noise_variance() + whole.means.var(axis=0))
    gain = np.average(late - early, weights=problem.weights[rows])
    error = math.sqrt(ratio.mean() / len(members))
    return bool(gain < _MOST_GAIN + 2 / math.sqrt(len(y)) and error < _MOST_ERROR)


def _left_out(member: Member, problem: Problem) -> Mixture:
    """Return what one network would have predicted without each probe row, were it linear."""
    mixture, y = member.mixture(problem.X[problem.probe_rows]), problem.y[problem.probe_rows]
    mean = mixture.mean()
    leverage = (mixture.means.var(axis=0, ddof=1) / (mixture.scales**2).mean(axis=0)).clip(max=0.95)
    # Leverages add up to the weights that the data decide, which with many rows for each weight
    # are far from all. Any excess is a chain's drift.
    crowding = member.network.n_weights / len(problem.y)
    leverage *= min(1, crowding * min(1, 5 * crowding) / (leverage.mean() + 1e-9))
    means = y - (y - mean) / (1 - leverage) + (mixture.means - mean) / np.sqrt(1 - leverage)
    return mixture._replace(means=means)


def width_factor(problem: Problem, members: list[Member]) -> float:
    """Return by how much, at most 1, to narrow the pooled mixture.

    Where the data have little noise, each chain takes its own misfit for noise. Pooling averages
    that misfit away but counts it twice. So the mixture is narrowed until its 90% intervals cover
    no more than they should of the rows, each left out in turn.
    """
    rows = problem.probe_rows
    y = problem.y[rows]
    mixture = pooled([_left_out(member, problem) for member in members])
    mean, low, high = mixture.mean(), mixture.quantile(0.05), mixture.quantile(0.95)
    needed = np.abs(y - mean) / np.where(y < mean, mean - low, high - mean).clip(1e-300)
    level = min(1.0, 0.9 + math.sqrt(0.09 / len(y)))  # a standard error on the safe side
    factor = np.quantile(needed, level, weights=problem.weights[rows], method="inverted_cdf")
    # The floor on the noise is there on purpose.
    floor = problem.noise_floor(y - mean)
    least = floor / np.sqrt(np.quantile(mixture.noise_variance(), 0.05))
    # With few rows for each weight, leaving one out is only a guess, and a hopeful one.
    crowding = max(member.network.n_weights for member in members) / len(problem.y)
    return float(min(1, max(factor, least, 0.9 * min(1, math.sqrt(crowding)))))


def relevance(problem: Problem, members: list[Member]) -> Floats:
    """Return each column's share in the variation of the mean prediction.

    That is the root mean square, over rows, of the prediction's slope times the input's distance
    from its mean. Slopes are averaged over draws first, so that those from the prior cancel.
    """
    X = problem.X[problem.probe_rows[:: math.ceil(len(problem.probe_rows) / 300)]]
    slopes = np.zeros(X.shape)
    for member in members:
        network = member.network
        for x in member.draws[::5] if member.mode is None else [member.mode]:
            probes = np.zeros((network.n_outputs, len(X)))
            probes[0] = 1
            if problem.n_classes:  # the same random contrast of the classes for every draw
                outputs = network.outputs(x, X, n_jobs=1).reshape(len(X), -1).T
                probes = network._family.probe(outputs, 1.0, np.random.default_rng(0))
            slopes += signals(network, x, X, probes)[0][0].T @ network.layers(x)[0][:, 1:]
    starts = np.flatnonzero(np.diff(problem.source, prepend=-1))
    sizes = np.sqrt((np.add.reduceat(slopes * X.clip(-5, 5), starts, axis=1) ** 2).mean(axis=0))
    return sizes / sizes.sum() if sizes.any() else np.full(len(sizes), 1 / len(sizes))
