"""Checks a Gaussian against the density that it stands for, by importance weights."""

import numpy as np

from priory._base.target import Target
from priory._base.types import Floats
from priory._core.target import log_densities
from priory._inference.mixture import Mixture
from priory._inference.moves import effective_size, normalised

_FIRST_PAIRS = 12  # of opposite draws, which settle most cases
_FIRST_SPREAD = 1.3  # their root mean square, so that they reach the tails
_EVEN_ENOUGH = 0.2  # the sd of their log weights, below which no more are drawn
_DRAWS = 600  # that are made otherwise
_FEWEST_EFFECTIVE = 30  # of them, below which the Gaussian is reported
_TOO_FEW_FOR_MOMENTS = 10  # below which the report cannot say where it is wrong
_FAR_MEAN = 0.8  # in the Gaussian's sds
_FAR_SD = 1.5  # as a factor


def describe_misfit(target: Target, mean: Floats, root: Floats) -> str | None:
    """Return a clause that says how a Gaussian on the unconstrained scale is far off, if it is."""
    evaluator = target._free_evaluator()
    rng = np.random.default_rng(0)
    with np.errstate(all="ignore"):
        z = rng.standard_normal((_FIRST_PAIRS, len(mean)))
        z *= _FIRST_SPREAD / np.sqrt(np.square(z).mean(axis=0))
        z = np.concatenate([z, -z, np.zeros_like(z[:1])])
        values = np.array([evaluator.log_density(x) for x in mean + z @ root])
        if np.std(values + 0.5 * np.square(z).sum(axis=1)) < _EVEN_ENOUGH:
            return None

        # Heavy tails let the draws reach a density that is wider than the Gaussian.
        proposal = Mixture(np.ones(1), mean[None], root[None])
        points = proposal.draw(_DRAWS, rng)
        log_weights = log_densities(evaluator, points) - proposal.log_density(points)
        log_weights[np.isnan(log_weights)] = -np.inf
        n_effective = effective_size(log_weights) if np.isfinite(log_weights).any() else 0
    too_few = f"{_DRAWS} draws about it are worth only {n_effective:.0f} of the density's"
    if n_effective < _TOO_FEW_FOR_MOMENTS:
        return too_few

    weights = normalised(log_weights)
    names = target._free_layout.names
    by_name = (points - mean) / np.linalg.norm(root, axis=0)
    scores = np.hstack([by_name, (points - mean) @ proposal.inverse_roots[0]])
    shifts = weights @ scores
    ratios = np.sqrt(weights @ np.square(scores - shifts))
    # Each has the Monte Carlo error of the draws allowed for.
    for errors, limit, sizes, fault in (
        (np.abs(np.log(ratios)), np.log(_FAR_SD), ratios, "sd is {:.2g} times the Gaussian's"),
        (np.abs(shifts), _FAR_MEAN, shifts, "mean is {:.2g} of the Gaussian's sds from the mode"),
    ):
        far = np.flatnonzero(errors > limit + 1 / np.sqrt(n_effective))
        if len(far):
            place = f"for {names[far[0]]}" if far[0] < len(names) else "in one direction"
            return f"{place} the density's {fault.format(sizes[far[0]])}"
    return too_few if n_effective < _FEWEST_EFFECTIVE else None
