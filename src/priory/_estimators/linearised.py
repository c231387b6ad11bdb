"""The recipe of ``method="laplace"``: MacKay's evidence updates around a refitted mode."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from priory._base.limits import check_dense
from priory._base.types import Floats
from priory._estimators.ensemble import Member
from priory._estimators.priors import Prior, Scales
from priory._estimators.problem import WILD, EstimatorNetwork, Problem
from priory._inference.bfgs import climb
from priory._inference.laplace import covariance_root
from priory._inference.optimize import shared_objective
from priory._models.network_posterior import NetworkPosterior

# The hidden widths, and each network's first guess at the scale of its first layer.
_REGRESSION, _CLASSIFICATION = ((16, 8), (4, 2, 1)), ((16,), (1.5, 1.5, 1.5))
_ROUNDS, _ITERATIONS = 8, 40  # of the evidence, and of the search in each, at effort 1
_PAIRS = 128  # of draws from each network
_NEVER = np.zeros(1, bool)


def _root(target: NetworkPosterior, x: Floats, n_threads: int) -> Floats:
    curvature = target._fisher(x, n_threads)
    curvature[np.diag_indices(len(x))] *= 1 + 1e-11  # definite by more than its rounding
    root = covariance_root(curvature)
    if root is None:
        raise ValueError('the curvature is singular to working precision; use method="mcmc"')
    return root


def _refit(
    target: NetworkPosterior, x: Floats, root: Floats, iterations: int, n_threads: int
) -> tuple[Floats, float]:
    """Climb in the coordinates that the last Gaussian makes round; return the mode and the gain."""
    with shared_objective(target, False, n_threads) as whole:

        def objective(z: Floats) -> tuple[float, Floats]:
            value, gradient = whole(x + z @ root)
            return value, root @ gradient

        found = climb(objective, np.zeros(len(x)), np.ones(len(x)), 1e-3, iterations)
    return x + found.x @ root, found.history[-1] - found.history[0]


def _without_wild_rows(problem: Problem, network: Any, rng: np.random.Generator) -> Problem:
    """Drop rows that a fit with heavy tails cannot explain, since normal noise would chase them."""
    robust = problem.network(network.hidden, network.activation, "student")
    prior = Prior.of(robust, problem.source, Scales(2))
    target = problem.posterior(robust, prior.guess[prior.group], problem.rounding, "float32")
    x = problem.warm_start(robust, target._evaluator(), 1, rng, _NEVER)
    kept = np.abs(problem.y - robust.predict(x, problem.X)) < WILD
    return replace(problem, X=problem.X[kept], y=problem.y[kept], weights=problem.weights[kept])


def _draws(x: Floats, root: Floats, rng: np.random.Generator) -> Floats:
    """Return mirrored pairs of draws, from orthogonal noise: their covariance is nearly exact."""
    noise = rng.standard_normal((max(_PAIRS, len(x)), min(_PAIRS, len(x))))
    frame = np.linalg.qr(noise)[0] * math.sqrt(len(noise))
    shifts = (frame if len(x) <= _PAIRS else frame.T) @ root
    return x + np.stack([shifts, -shifts], axis=1).reshape(-1, len(x))


def _fit_one(
    problem: Problem,
    network: EstimatorNetwork,
    scales: Scales,
    effort: float,
    n_threads: int,
    rng: np.random.Generator,
) -> tuple[Member, float]:
    """Return a linearised network, and the nats that its last refit gained."""
    prior, is_regression = Prior.of(network, problem.source, scales), not problem.n_classes
    precisions, total = prior.guess, float(problem.weights.sum())
    noise = max(0.2, problem.rounding) if is_regression else 1.0
    rough = problem.posterior(network, precisions[prior.group], noise, "float32")
    x = problem.warm_start(network, rough._evaluator(), effort, rng, _NEVER)
    target, gain = rough._precise(), 0.0
    iterations = math.ceil(_ITERATIONS * math.sqrt(effort))
    for _ in range(math.ceil(_ROUNDS * math.sqrt(effort))):
        root = _root(target, x, n_threads)
        # How many of a group's weights the data, and not the prior, have decided.
        decided = (prior.counts() - precisions * prior.sums((root**2).sum(axis=0))).clip(0)
        precisions = prior.most_evident(x, decided)
        if is_regression:
            residuals = problem.y - network.predict(x, problem.X, n_jobs=n_threads)
            variance = problem.weights @ residuals**2 / max(total - decided.sum(), 0.1 * total)
            noise = max(math.sqrt(variance), problem.noise_floor(residuals))
        elif network.hidden:
            # Sure logits have no curvature, so under a wider prior the Gaussian spills over the
            # wall beside them, and every prediction drifts to a coin toss.
            precisions = np.maximum(precisions, prior.guess)
        target = target._given(precisions[prior.group], noise)
        x, gain = _refit(target, x, root, iterations, n_threads)
    root = _root(target, x, n_threads)
    draws = _draws(x, root, rng)
    member = Member(network, draws, np.zeros(len(draws), np.int64), noise, mode=x)
    return member, gain


def fit(
    problem: Problem,
    hidden: Any,
    activation: str | None,
    effort: float,
    n_threads: int,
    generators: list[np.random.Generator],
) -> tuple[list[Member], bool]:
    """Return a few linearised networks, and whether their searches had stopped gaining."""
    usual, firsts = _CLASSIFICATION if problem.n_classes else _REGRESSION
    hidden = usual if hidden is None else hidden
    network = problem.network(hidden, activation or "tanh", "gaussian")
    check_dense(network.n_weights, 'method="laplace"', 'use method="mcmc", or fewer hidden units')
    if problem.has_wild_rows:
        problem = _without_wild_rows(problem, network, generators[-1])
    fits = [
        _fit_one(problem, network, Scales(first), effort, n_threads, rng)
        for first, rng in zip(firsts if hidden else [1], generators, strict=False)
    ]
    members, gains = zip(*fits, strict=True)
    # A gain matters more where little of y has been explained so far.
    explained = -np.mean([math.log(member.noise) for member in members])
    allowed = 0.1 if problem.n_classes else np.clip(0.1 * explained, 0.015, 0.1)  # nats a row
    return list(members), bool(np.mean(gains) < 1 + allowed * problem.weights.sum())
