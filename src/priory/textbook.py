"""Monte Carlo from the ground up: darts, Monty Hall, Bayes' rule and a first Metropolis chain.

`get_proposal`, `accept_proposal` and `get_trace` have the names, arguments and results that
introductory articles give them. The random functions take `rng`; ``np.random.seed`` does not reach
them.
"""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from priory._base.limits import check_memory
from priory._base.types import Floats, Seed
from priory._base.validation import (
    as_count,
    as_finite,
    as_generator,
    as_number,
    as_positive,
    as_vector,
    first,
    place,
)
from priory._inference.metropolis import Metropolis
from priory._inference.sampling import check_size, sample, start_chains
from priory._models.normal import NormalPosterior, as_prior

__all__ = [
    "Estimate",
    "accept_proposal",
    "bayes_rule",
    "estimate_area",
    "get_proposal",
    "get_trace",
    "monty_hall",
]


class Estimate:
    """A Monte Carlo estimate from trials that each hit or miss.

    Parameters
    ----------
    hits : ndarray of bool, of shape (trials,)
        The outcome of each trial.
    scale : float
        What the share of hits is multiplied by, such as the area of a box.

    Attributes
    ----------
    value : float
    standard_error : float
        It falls as one over the square root of the number of trials.
    """

    def __init__(self, hits: NDArray[np.bool_], scale: float = 1.0) -> None:
        self._hits = hits
        self._scale = scale
        count = int(np.count_nonzero(hits))
        share = count / len(hits)
        self.value = scale * count / len(hits)
        self.standard_error = scale * math.sqrt(share * (1 - share) / len(hits))

    @cached_property
    def running(self) -> Floats:
        """The estimate after each trial."""
        return self._scale * np.cumsum(self._hits) / np.arange(1, len(self._hits) + 1)

    def __float__(self) -> float:
        return self.value

    def __repr__(self) -> str:
        return f"Estimate(value={self.value:.6g}, standard_error={self.standard_error:.2g})"


def estimate_area(
    inside: Callable[[Floats], ArrayLike], bounds: ArrayLike, darts: int = 100_000, rng: Seed = None
) -> Estimate:
    """Estimate an area as that of a box times the share of random darts that land inside.

    Parameters
    ----------
    inside : callable
        Takes points of shape (darts, 2) and returns a boolean for each.
    bounds : ((x_low, x_high), (y_low, y_high))
        The box. More pairs give a volume.
    darts : int
    rng : int or Generator, optional

    Returns
    -------
    Estimate
        The area, with its standard error.

    Examples
    --------
    >>> disc = estimate_area(lambda p: (p**2).sum(axis=1) < 1, [(-1, 1), (-1, 1)], rng=0)
    >>> round(disc.value, 1)
    3.1
    """
    box = as_finite("bounds", bounds)
    darts = as_count("darts", darts)
    if box.ndim != 2 or box.shape[1] != 2 or not len(box) or not (box[:, 0] < box[:, 1]).all():
        raise ValueError(f"bounds must be a (low, high) pair for each axis, got {bounds!r}")
    volume = math.prod(high - low for low, high in box.tolist())
    if not 0 < volume < math.inf:
        raise ValueError(f"the box's area is {volume}; rescale bounds")
    check_memory(16 * darts * len(box), "the darts", "throw fewer")
    hits = np.asarray(inside(as_generator(rng).uniform(box[:, 0], box[:, 1], (darts, len(box)))))
    if hits.shape not in ((darts,), (darts, 1)) or not np.isin(hits, (0, 1)).all():
        raise ValueError(
            f"inside must return one boolean for each of the {darts} darts, but returned "
            f"{hits.dtype} of shape {hits.shape}"
        )
    return Estimate(hits.astype(bool).ravel(), volume)


def monty_hall(games: int, switch: bool = True, rng: Seed = None) -> Estimate:
    """Play the Monty Hall game, door by door, and estimate the chance of winning.

    Parameters
    ----------
    games : int
        How many to play.
    switch : bool
        Whether the player changes to the other closed door, after the host has opened one.
    rng : int or Generator, optional

    Returns
    -------
    Estimate
        The share of games won, with its standard error.

    Examples
    --------
    >>> round(monty_hall(100_000, switch=True, rng=0).value, 2)
    0.67
    """
    games = as_count("games", games)
    rng = as_generator(rng)
    if switch not in (True, False):
        raise TypeError(f"switch must be True or False, got {switch!r}")
    check_memory(8 * games, "the games", "play fewer")
    prize, pick = rng.integers(3, size=(2, games), dtype=np.int8)
    # The host opens a door that is neither picked nor winning, and tosses a coin if there are two.
    # The doors are 0, 1 and 2, so the one besides a and b is 3 - a - b.
    either = (pick + rng.integers(1, 3, games, dtype=np.int8)) % 3
    opened = np.where(pick == prize, either, 3 - pick - prize)
    return Estimate((3 - pick - opened if switch else pick) == prize)


def bayes_rule(prior: ArrayLike, likelihood: ArrayLike) -> Floats:
    """Return the posterior probability of each hypothesis.

    Parameters
    ----------
    prior : array_like of shape (hypotheses,)
        Their probabilities before the evidence. They need not sum to one.
    likelihood : array_like of shape (hypotheses,)
        The probability of the evidence under each.

    Returns
    -------
    ndarray of shape (hypotheses,)
        It sums to one.

    Examples
    --------
    >>> bayes_rule(prior=[0.01, 0.99], likelihood=[0.8, 0.096]).round(4)
    array([0.0776, 0.9224])
    """
    before = as_vector("prior", prior)
    evidence = as_vector("likelihood", likelihood, len(before), "hypothesis")
    for name, values in (("prior", before), ("likelihood", evidence)):
        if (values < 0).any():
            index = first(values < 0)
            raise ValueError(f"{name} is {values[index]:g}{place(index)}; it must be 0 or more")
    with np.errstate(divide="ignore"):
        log_joint = np.log(before) + np.log(evidence)
    if log_joint.max() == -math.inf:
        raise ValueError("the likelihood is zero for every hypothesis that the prior allows")
    joint = np.exp(log_joint - log_joint.max())
    return joint / joint.sum()


def get_proposal(
    mean_current: float, std_current: float, proposal_width: float = 0.5, rng: Seed = None
) -> tuple[float, float]:
    """Return the mean and the standard deviation, each moved by a normal step.

    Parameters
    ----------
    mean_current, std_current : float
        Where the chain is.
    proposal_width : float
        The standard deviation of each step.
    rng : int or Generator, optional

    Returns
    -------
    mean, std : float
        The proposal. `std` may be negative, and `accept_proposal` then rejects it.
    """
    current = as_number("mean_current", mean_current), as_number("std_current", std_current)
    width = as_positive("proposal_width", proposal_width)
    mean, std = as_generator(rng).normal(current, width).tolist()
    return mean, std


def accept_proposal(
    mean_proposal: float,
    std_proposal: float,
    mean_current: float,
    std_current: float,
    prior_mean: ArrayLike,
    prior_std: ArrayLike,
    data: ArrayLike,
) -> float:
    """Return the log acceptance ratio: accept if the log of a uniform number is below it.

    Parameters
    ----------
    mean_proposal, std_proposal : float
        Where the chain would go.
    mean_current, std_current : float
        Where it is.
    prior_mean, prior_std : (location, scale)
        The normal prior of each parameter.
    data : array_like of shape (n,)
        The observations, which are normal with that mean and standard deviation.

    Returns
    -------
    float
        The log posterior at the proposal less that at the current point (Metropolis et al., 1953).
        A proposed standard deviation of zero or less gives minus infinity.

    Examples
    --------
    >>> accept_proposal(1.0, -0.2, 1.0, 2.0, (1, 2), (1, 2), data=[0.8, 1.9, 1.2])
    -inf
    """
    values = as_vector("data", data)
    on_mean, on_std = as_prior("prior_mean", prior_mean), as_prior("prior_std", prior_std)

    def log_posterior(mean: float, std: float) -> float:
        if std <= 0:
            return -math.inf
        priors = [(mean - on_mean[0]) / on_mean[1], (std - on_std[0]) / on_std[1]]
        with np.errstate(over="ignore"):
            z = np.append((values - mean) / std, priors)
            return float(-0.5 * z @ z - len(values) * math.log(std))

    current = log_posterior(
        as_number("mean_current", mean_current), as_positive("std_current", std_current)
    )
    if current == -math.inf:
        raise ValueError("the density underflows at mean_current and std_current; rescale the data")
    proposed = as_number("mean_proposal", mean_proposal), as_number("std_proposal", std_proposal)
    return log_posterior(*proposed) - current


def get_trace(data: ArrayLike, samples: int = 5000, rng: Seed = None) -> dict[str, Floats]:
    """Run one Metropolis chain for the mean and standard deviation of normal data.

    It starts at (1, 2), takes steps of width 0.5 under N(1, 2) priors, and keeps every state. That
    width is far too large for a thousand observations; `priory.metropolis` finds its own.

    Parameters
    ----------
    data : array_like of shape (n,)
        The observations.
    samples : int
        The steps to take.
    rng : int or Generator, optional

    Returns
    -------
    dict
        ``"mean"`` and ``"std"``, each of length ``samples + 1``.

    Examples
    --------
    >>> trace = get_trace([0.8, 1.9, 1.2], samples=100, rng=0)
    >>> len(trace["mean"]), float(trace["std"][0])
    (101, 2.0)
    """
    target = NormalPosterior(data)
    start = np.array([1.0, 2.0])
    sampler = Metropolis(ndim=2, warmup=0, thin=1, proposal="width")
    samples = as_count("samples", samples, 0)
    check_size(sampler, target, 1, samples)
    states = start_chains(sampler, target, [start], rng, width=np.full(2, 0.5))
    trace = sample(
        sampler,
        target,
        states,
        samples,
        n_jobs=None,
        executor=None,
        progress=True,
        check_mixing=False,
    )
    return {name: np.append(start[i], trace[name]) for i, name in enumerate(target.names)}
